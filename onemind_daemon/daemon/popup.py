"""Shows one desktop notification. It runs as a process of its own, so that a stuck desktop holds nothing up."""

import asyncio
import html
import json
import sys


async def show(title: str, message: str) -> None:
    from desktop_notifier import DesktopNotifier

    if sys.platform == "linux":
        message = html.escape(message, quote=False)  # notification servers read the body as markup
    await DesktopNotifier(app_name="OneMind", app_icon=None).send(title=title, message=message)


if __name__ == "__main__":
    asyncio.run(show(*json.load(sys.stdin)))
