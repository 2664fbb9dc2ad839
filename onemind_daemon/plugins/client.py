"""Asks OneMind. This runs in the framework's interpreter, so it needs nothing but the standard library."""

import json
import logging
import os
import subprocess
from pathlib import Path
from typing import Any

_PATIENCE_S = {"call": 120}
_USUAL_PATIENCE_S = 10
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class Unanswered(Exception):
    pass


def ask(what: str, **details: object) -> Any:
    try:
        command = json.loads(Path(__file__).with_name("onemind.json").read_bytes())["command"]
        question = json.dumps({"version": 1, "ask": what, **details}).encode()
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


def is_inside(workspace: object, path: str) -> bool:
    """Only such a file can be shared, and asking about every other would slow the agent down."""
    return any(Path(spelt(path)).is_relative_to(spelt(str(workspace))) for spelt in (os.path.abspath, os.path.realpath))


def whole_file(path: str, text: object) -> dict[str, object]:
    return {"path": path, "text": str(text or "")}


def edit(path: str, old: object, new: object, everywhere: object = False) -> dict[str, object]:
    replacement = {"old": str(old or ""), "new": str(new or ""), "everywhere": everywhere in (True, "true")}
    return {"path": path, "edits": [replacement]}
