"""The names that sync clients give to the losing side of a conflict."""

import re
from enum import Enum, auto
from functools import cache

from msgspec import Struct


class Copy(Enum):
    CERTAIN = auto()
    """Nobody would choose this name."""
    NUMBERED = auto()
    """Such as `notes 2.md`, which may be an honest name."""
    HOST = auto()
    """Such as `notes-laptop.md`, which may be one too."""
    UNTOUCHABLE = auto()
    """A clash of names rather than of edits; or Resilio's, where removing the copy can delete the real file."""


_IN_BRACKETS = r" ?[(（][^()（）]*(?:{})[^()（）]*(?:\(\d+\))?[)）]"
_WORDINGS = "conflicted copy|Konflikt stehende Kopie|[Cc]opia conflictiva|en conflicto|en conflit"
_WORDINGS += "|的冲突副本|の競合コピー|SFConflict"
_DATED = rf"(?:{_WORDINGS})[^()（）]*\d{{4}}-\d\d-\d\d"
_MARKERS = {
    Copy.UNTOUCHABLE: [
        _IN_BRACKETS.format("Case Conflict|case clash from|Selective Sync Conflict|Unicode Encoding Conflict"),
        r" \(conflicted copy\)",
        r"_[^_]+_\w{3}-\d\d-\d{4,6}-\d{4}_(?:Case|WhiteSpace|TailCharacter)Conflict(?:_\d+)?",  # Synology
        r"\.Conflict\d*",  # Resilio
    ],
    Copy.CERTAIN: [
        r"\.sync-conflict-\d{8}-\d{6}(?:-[A-Z0-9]{7})?",  # Syncthing
        _IN_BRACKETS.format(_DATED),  # Dropbox, Nextcloud, Seafile
        r"_conflict-\d{8}-\d{6}",  # older ownCloud
        r"_[^_]+_\w{3}-\d\d-\d{4,6}-\d{4}_Conflict(?:_\d+)?",  # Synology
        r" \[Conflict(?: \d+)?\]",  # Google Drive
        r"-NSConflict\d*-[^.]+|-冲突-[^._]+_[A-Za-z][^.]*",  # Nutstore
        r"-[^-]+-safeBackup-\d{4}",  # OneDrive for Linux
    ],
    Copy.NUMBERED: [r" \d{1,2}", r" \(\d{1,2}\)"],  # iCloud, Google Drive
}
_RCLONE = re.compile(r"(.+?)(?:\.conflict\d+|\.\.path[12])")


@cache
def _pattern(*markers: str) -> re.Pattern[str]:
    """Compiled when it is first needed, which for most is never."""
    return re.compile(rf"(.+?)(?:{'|'.join(markers)}){{1,4}}(\.[^. ]*)?")


_TELLTALE = re.compile(r"(?i)[ck]onfli|clash|冲突|競合|safeBackup|\.\.path")


class Suspect(Struct, frozen=True):
    kind: Copy
    original: str


def suspect(path: str) -> Suspect | None:
    """By its name alone, or by that of a folder above it."""
    if not _TELLTALE.search(path):
        return None
    originals, kinds = [], set()
    for name in path.split("/"):
        if match := _RCLONE.fullmatch(name):
            name = match[1]
            kinds.add(Copy.CERTAIN)
        for kind in (Copy.UNTOUCHABLE, Copy.CERTAIN):
            if match := _pattern(*_MARKERS[kind]).fullmatch(name):
                name = match[1] + (match[2] or "")
                kinds.add(kind)
        originals.append(name)
    return (
        Suspect(Copy.UNTOUCHABLE if Copy.UNTOUCHABLE in kinds else Copy.CERTAIN, "/".join(originals)) if kinds else None
    )


def lookalike(path: str, hosts: list[str]) -> Suspect | None:
    """A name that a client might have made, and that a person might have too."""
    folder, slash, name = path.rpartition("/")
    patterns = {Copy.NUMBERED: _pattern(*_MARKERS[Copy.NUMBERED])}
    if hosts and "-" in name:
        patterns[Copy.HOST] = _pattern(*(rf"-(?i:{re.escape(host)})(?:-\d+)?" for host in hosts))  # OneDrive
    for kind, pattern in patterns.items():
        if match := pattern.fullmatch(name):
            return Suspect(kind, f"{folder}{slash}{match[1]}{match[2] or ''}")
    return None
