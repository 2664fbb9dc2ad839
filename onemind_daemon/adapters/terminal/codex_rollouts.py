"""Who has started a thread of Codex, and its latest turn. Its hooks do not say, but its record of the thread does."""

import contextlib
import mmap
import re
from pathlib import Path

import msgspec
from msgspec import Struct

from onemind_daemon.adapters.terminal.runs import Run

_FRONT_ENDS = ("codex-tui", "codex_cli_rs", "codex_vscode", "Codex Desktop")
"""Any other client of its server may be a bot."""
_TRIGGER = b'"turn_trigger":'


class _Thread(Struct):
    id: str = ""
    cwd: str = ""
    originator: str = ""
    source: object = None
    thread_source: str | None = None


class _FirstLine(Struct):
    payload: _Thread


def run_in(rollout: str | Path) -> Run | None:
    """None for a thread that Codex has started by itself."""
    with contextlib.suppress(OSError, ValueError, msgspec.DecodeError), open(rollout, "rb") as file:
        thread = msgspec.json.decode(file.readline(), type=_FirstLine).payload
        if isinstance(thread.source, dict) or thread.thread_source not in (None, "user"):
            return None
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
            latest = whole[at + len(_TRIGGER) : at + 80] if (at := whole.rfind(_TRIGGER)) >= 0 else b""
        # `codex exec resume` goes on with a thread from the terminal, and `codex resume` with one from a script.
        is_resumed = thread.originator == "codex_exec" and bool(re.match(rb'\s*"user"', latest))
        is_attended = (thread.originator in _FRONT_ENDS or is_resumed) and not re.match(rb'\s*"exec"', latest)
        return Run(is_attended, thread.id, thread.cwd)
    return Run()


def rollout_of(home: Path, thread: str) -> Path | None:
    is_id = re.fullmatch(r"[\w-]+", thread)
    return next(home.glob(f"sessions/*/*/*/rollout-*-{thread}.jsonl"), None) if is_id else None
