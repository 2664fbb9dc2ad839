"""Shows one desktop notification. It runs as a process of its own, so that a stuck desktop holds nothing up."""

import asyncio
import contextlib
import html
import json
import os
import shutil
import subprocess
import sys
from functools import partial

_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
"""The text comes as arguments, so it is never read as code."""
_SENDING_S, _CLICKABLE_S = 15, 900


def show(title: str, message: str, *on_click: str) -> None:
    """It returns once the notification is up. A child stays behind to wait for a click."""
    if sys.platform == "darwin":  # desktop-notifier shows nothing there outside an app bundle
        os.execvp("osascript", ["osascript", "-e", _APPLESCRIPT, "--", title, message])
    else:
        command = [sys.executable, "-X", "utf8", "-P", __file__, "--stay"]
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        assert child.stdin and child.stdout
        with child.stdin:
            json.dump([title, message, *on_click], child.stdin)
        sys.exit(0 if child.stdout.readline() else 1)


async def show_and_stay(title: str, message: str, *on_click: str) -> None:
    from desktop_notifier import DesktopNotifier

    if sys.platform == "linux":
        message = html.escape(message, quote=False)  # notification servers read the body as markup
    shown, answers, loop = asyncio.Event(), asyncio.Queue[bool](), asyncio.get_running_loop()
    clicked, dismissed = (partial(loop.call_soon_threadsafe, answers.put_nowait, each) for each in (True, False))
    notifier = DesktopNotifier(app_name="OneMind", app_icon=None)
    sending = notifier.send(title, message, on_dispatched=shown.set, on_clicked=clicked, on_dismissed=dismissed)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(sending, _SENDING_S)
        if shown.is_set():  # sending raises nothing
            print("shown", flush=True)
            is_clicked = await asyncio.wait_for(answers.get(), _CLICKABLE_S)
            if is_clicked and on_click:
                subprocess.Popen(on_click, stdout=subprocess.DEVNULL)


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
    if "--check" in sys.argv:
        asyncio.run(check())
    elif "--stay" in sys.argv:
        asyncio.run(show_and_stay(*json.load(sys.stdin.buffer)))
    else:
        show(*json.load(sys.stdin.buffer))
