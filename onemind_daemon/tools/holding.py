"""Puts a tool's save before the user in `review`, instead of carrying it out."""

import time
from dataclasses import dataclass
from typing import Any

from onemind_daemon.errors import Refusal
from onemind_daemon.store.review_items import ItemKind
from onemind_daemon.store.waiting import Waiting, WaitingSave
from onemind_daemon.tools.caller import Caller

_MOST_FROM_A_CHAT, _MOST_IN_ALL, _LONGEST = 20, 500, 200_000
"""Anyone may be typing, and must not be able to fill the disk or bury the user's own items."""
_WHY = {
    ItemKind.CHAT: "Not saved yet. Others may be in this chat, so it waits",
    ItemKind.SECRET: "A line holds a token or a key. Any others were saved, and that one waits",
}
_UNTIL = "until the user accepts it in `onemind review`. Until then no agent gets it. Do not repeat the call."


@dataclass(frozen=True)
class Save:
    path: str
    lines: list[str]
    """What the user is shown. It must be all that a yes lets through."""
    tool: str
    arguments: dict[str, Any]


def hold(caller: Caller, save: Save, kind: ItemKind = ItemKind.CHAT) -> dict[str, object]:
    """Returns the tool's answer."""
    if not any(line.strip() for line in save.lines):
        raise Refusal("There is nothing new to save. Nothing was changed.", "Give the text.")
    if sum(len(str(value)) for value in save.arguments.values()) > _LONGEST:
        raise Refusal("That is too long to put before the user. Nothing was saved.", "Save a summary.")
    waiting, chat = Waiting(caller.home), caller.chat.name
    others = [other for other in waiting.saves().values() if other.kind is kind]
    if len(others) >= _MOST_IN_ALL or sum(other.chat == chat for other in others) >= _MOST_FROM_A_CHAT:
        cause = "Too many saves are waiting for the user. Nothing was saved."
        raise Refusal(cause, "They can go through them with `onemind review`.")
    waiting.add(WaitingSave(kind=kind, agent=caller.agent, chat=chat, time=time.time(), **vars(save)))
    return {"path": save.path, "waiting": True, "note": f"{_WHY[kind]} {_UNTIL}"}
