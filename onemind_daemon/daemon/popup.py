"""Shows one desktop notification. It runs as a process of its own, so that a stuck desktop holds nothing up."""

import asyncio
import html
import json
import sys


async def show(title: str, message: str) -> None:
    from desktop_notifier import DesktopNotifier

    if sys.platform == "linux":
        message = html.escape(message, quote=False)  # notification servers read the body as markup
    shown = asyncio.Event()
    await DesktopNotifier(app_name="OneMind", app_icon=None).send(title, message, on_dispatched=shown.set)
    if not shown.is_set():  # sending raises nothing
        sys.exit(1)


async def check() -> None:
    """Sending hides its failures, so this asks the server a question instead."""
    from desktop_notifier import DesktopNotifier

    notifier = DesktopNotifier(app_name="OneMind", app_icon=None)
    if not await notifier.get_capabilities():
        sys.exit("this desktop offers Python no way to show them.")
    if not await notifier.has_authorisation():
        sys.exit("the system does not allow them.")


if __name__ == "__main__":
    asyncio.run(check() if "--check" in sys.argv else show(*json.load(sys.stdin.buffer)))
