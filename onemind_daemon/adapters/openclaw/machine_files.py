"""What OpenClaw keeps in `memory/` that is no note: timers, what dreaming works on, and transcripts."""

import re
from pathlib import Path

_STATE = re.compile(r"memory/(heartbeat-state\.json|\.dreams/.+|dreaming/(light|rem|deep)/\d{4}-\d\d-\d\d\.md)")
_DATED = re.compile(r"memory/\d{4}-\d\d-\d\d-[^/]+\.md")
_TRANSCRIPT = re.compile(rb"# Session: \d{4}-\d\d-\d\d \d\d:\d\d:\d\d")


def is_machine_file(path: str, location: Path) -> bool:
    """The `session-memory` hook names a transcript as people name a note, so its first line decides."""
    if not _DATED.fullmatch(path):
        return bool(_STATE.fullmatch(path))
    try:
        if not location.is_file():
            return False
        with location.open("rb") as file:
            return bool(_TRANSCRIPT.match(file.read(64)))
    except OSError:
        return False
