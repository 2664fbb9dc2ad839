"""Shows one desktop notification. It runs as a process of its own, so that a stuck desktop holds nothing up."""

import asyncio
import html
import json
import os
import shutil
import sys

_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
"""The text comes as arguments, so it is never read as code."""


async def show(title: str, message: str) -> None:
    if sys.platform == "darwin":  # desktop-notifier shows nothing there outside an app bundle
        os.execvp("osascript", ["osascript", "-e", _APPLESCRIPT, "--", title, message])
    else:
        from desktop_notifier import DesktopNotifier

        if sys.platform == "linux":
            message = html.escape(message, quote=False)  # notification servers read the body as markup
        shown = asyncio.Event()
        await DesktopNotifier(app_name="OneMind", app_icon=None).send(title, message, on_dispatched=shown.set)
        if not shown.is_set():  # sending raises nothing
            sys.exit(1)


async def check() -> None:
    """Sending hides its failures, so this asks the server a question instead. macOS has none to ask."""
    if sys.platform == "darwin":
        if not shutil.which("osascript"):
            sys.exit("osascript is not on the PATH.")
    else:
        from desktop_notifier import DesktopNotifier

        notifier = DesktopNotifier(app_name="OneMind", app_icon=None)
        if not await notifier.get_capabilities():
            sys.exit("this desktop offers Python no way to show them.")
        if not await notifier.has_authorisation():
            sys.exit("the system does not allow them.")


if __name__ == "__main__":
    asyncio.run(check() if "--check" in sys.argv else show(*json.load(sys.stdin.buffer)))
