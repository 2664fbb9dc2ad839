"""Asks OneMind. This runs in the framework's interpreter, so it needs nothing but the standard library."""

import json
import logging
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

_PATIENCE_S = {"call": 120}
_USUAL_PATIENCE_S = 10
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_PERSONA = ("SOUL.md", "AGENTS.md")
_NO_ANSWER = (
    "OneMind cannot tell who is in this chat, so the user's files are closed to it. They can run `onemind doctor`."
)


class Unanswered(Exception):
    pass


def ask(what: str, **details: object) -> Any:
    try:
        command = json.loads(Path(__file__).with_name("onemind.json").read_bytes())["command"]
        question = json.dumps({"version": 1, "ask": what, **details}, ensure_ascii=False).encode(errors="replace")
        patience = _PATIENCE_S.get(what, _USUAL_PATIENCE_S)
        done = subprocess.run(
            command, input=question, capture_output=True, timeout=patience, check=False, creationflags=_NO_WINDOW
        )
        if done.returncode:
            raise Unanswered(" ".join(done.stderr.decode(errors="replace").split())[-600:])
        return json.loads(done.stdout)
    except (OSError, ValueError, LookupError, TypeError, subprocess.SubprocessError) as error:
        raise Unanswered(f"OneMind is not available: {error}") from None


def ask_quietly(what: str, **details: object) -> Any:
    """None if OneMind is broken or gone: the agent must answer all the same."""
    try:
        return ask(what, **details)
    except Unanswered as error:
        logging.getLogger("onemind").warning("%s", error)
        return None


def call(tool: str, arguments: object, **caller: object) -> str:
    try:
        return str(ask("call", tool=tool, arguments=arguments, **caller))
    except Unanswered as error:
        return json.dumps({"error": str(error)}, ensure_ascii=False)


@dataclass
class Turn:
    """Where the model is speaking, and what is closed to it there. `tools.hook.Turn` explains the fields."""

    chat: dict[str, object]
    briefing: str = ""
    """With what was recalled for this turn's message."""
    own: bool = False
    limited: bool = True
    closed: str = _NO_ANSWER
    hidden: list[str] = field(default_factory=list)
    owes_first: bool = False
    """No turn of this session has been briefed yet, so the next one that is counts as the first."""

    def objection(self, what: str, **details: object) -> str:
        """Why a tool is turned down, if it is. Where others may be listening, no answer means no."""
        answer = ask_quietly(what, **self.chat, **details)
        return str(answer) if answer is not None else _NO_ANSWER if self.limited else ""


def begin_turn(
    chat: dict[str, object], last: Turn | None, is_local: bool, paths: Sequence[str] = (), **details: object
) -> Turn:
    is_first = bool(details["first"] or (last and last.owes_first))
    turn = _turn_in(chat, last, is_local, paths, **details | {"first": is_first})
    return replace(turn, owes_first=is_first and not details["briefed"])


def _turn_in(
    chat: dict[str, object], last: Turn | None, is_local: bool, paths: Sequence[str], **details: object
) -> Turn:
    """Without an answer, a chat stays as it last was. A new one is closed, unless it is at the machine itself."""
    if (answer := ask_quietly("turn", **chat, paths=list(paths), **details)) is not None:
        briefing = "\n".join(filter(None, (answer["briefing"], answer["recalled"])))
        return Turn(chat, briefing, *(answer[key] for key in ("own", "limited", "closed", "hidden")))
    if last and last.chat == chat:
        return replace(last, briefing="")
    if is_local:
        return Turn(chat, own=True, limited=False, closed="")
    return Turn(chat, hidden=[path for path in paths if os.path.basename(path) not in _PERSONA])


def words_in(message: object) -> str:
    """A message with an image is a list of parts."""
    if isinstance(message, list):
        return "\n".join(str(part.get("text") or "") for part in message if isinstance(part, dict))
    return str(message or "")


def is_inside(workspace: object, path: str) -> bool:
    """Only such a file can be shared, and asking about every other would slow the agent down."""
    return any(Path(spelt(path)).is_relative_to(spelt(str(workspace))) for spelt in (os.path.abspath, os.path.realpath))


def whole_file(path: str, text: object) -> dict[str, object]:
    return {"path": path, "text": str(text or "")}


def edit(path: str, old: object, new: object, everywhere: object = False) -> dict[str, object]:
    replacement = {"old": str(old or ""), "new": str(new or ""), "everywhere": everywhere in (True, "true")}
    return {"path": path, "edits": [replacement]}
