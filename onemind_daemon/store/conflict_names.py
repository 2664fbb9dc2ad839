"""The names that sync clients give to the losing side of a conflict."""

import re
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cache

from msgspec import Struct


class Copy(Enum):
    CERTAIN = auto()
    """Nobody would choose this name."""
    UNPLACED = auto()
    """Certainly a copy, but of which file? `a-b-c-safeBackup-0001.md` may be of `a.md`, or of `a-b.md`."""
    UNTOUCHABLE = auto()
    """A clash of names rather than of edits; or Resilio's, where removing the copy can delete the real file."""
    NUMBERED = auto()
    """Such as `notes 2.md`. This and the following are lookalikes, which may be honest names."""
    DATED = auto()
    """Such as `notes (Bob 2026-01-02).md`: Dropbox's form, in a language that is not listed here."""
    HOST = auto()
    """Such as `notes-laptop.md`."""
    WINDOWS_HOST = auto()
    """Such as `notes-DESKTOP-AB12CD3.md`, with the name that Windows gives to a new computer."""


class Suspect(Struct, frozen=True):
    kind: Copy
    original: str


_IN_BRACKETS = r" ?[(（][^()（）]*(?:{})[^()（）]*(?:\(\d+\))?[)）]"
_DATE = r"\d{4}-\d\d-\d\d"
_WORDINGS = (
    "conflicted copy",
    "conflicting copy",  # Maestral
    "SFConflict",  # Seafile
    "Konflikt stehende Kopie",
    "copia conflictiva",
    "en conflicto",
    "en conflit",
    "copia in conflitto",
    "c(?:ó|o\u0301)pia em conflito",
    "exemplaar met conflict",
    "modstridende kopi",
    "конфликтующая копия",
    "的冲突副本",
    "衝突的複本",
    "の競合コピー",
    "충돌된 사본",
)
_MARKERS = {
    Copy.UNTOUCHABLE: [
        _IN_BRACKETS.format("Case Conflict|case clash from|Selective Sync Conflict|Unicode Encoding Conflict"),
        r" \(conflicted copy\)",
        r"_[^_]+_\w{3}-\d\d-\d{4,6}-\d{4}_(?:Case|WhiteSpace|TailCharacter)Conflict(?:_\d+)?",  # Synology
        r"\.Conflict\d*",  # Resilio
    ],
    Copy.CERTAIN: [
        r"\.sync-conflict-\d{8}-\d{6}(?:-[A-Z0-9]{7})?",  # Syncthing
        _IN_BRACKETS.format(rf"(?i:{'|'.join(_WORDINGS)})[^()（）]*{_DATE}"),  # Dropbox, Nextcloud, Seafile
        rf" \(conflict(?: #\d+)?_on_{_DATE}(?:_was_deleted)?\)",  # Unison
        r"_conflict-\d{8}-\d{6}",  # older ownCloud
        r"_[^_]+_\w{3}-\d\d-\d{4,6}-\d{4}_Conflict(?:_\d+)?",  # Synology
        r" \[Conflict(?: \d+)?\]",  # Google Drive
        r"-NSConflict\d*-[^.]+|-冲突-[^._]+_[A-Za-z][^.]*",  # Nutstore
    ],
    Copy.NUMBERED: [r" \d{1,2}", r" \(\d{1,2}\)"],  # iCloud, Google Drive
    Copy.DATED: [rf" ?[(（][^()（）]+ {_DATE}(?: \d+| \(\d+\))?[)）]"],
    Copy.WINDOWS_HOST: [r"-(?:DESKTOP-[A-Z0-9]{7}|LAPTOP-[A-Z0-9]{8})(?:-\d+)?"],  # OneDrive
}
_EXTENSION = r"(\.[^. ]*)?"
_RCLONE = r"(.+)(?:\.conflict\d+|\.\.path[12])"
_SAFE_BACKUP = rf"(.+?-.+?)-safeBackup-\d{{4}}(?:-.+-safeBackup-\d{{4}})?{_EXTENSION}"  # OneDrive for Linux
_TELLTALE = re.compile(r"(?i)[ck]onfli|clash|modstrid|конфли|冲突|衝突|競合|충돌|safeBackup|\.\.path")


@cache
def _pattern(*markers: str) -> re.Pattern[str]:
    """Compiled when it is first needed, which for most is never."""
    return re.compile(rf"(.+?)(?:{'|'.join(markers)}){_EXTENSION}")


def is_rclone_copy(name: str) -> bool:
    """rclone renames both sides of a conflict, so the file itself goes missing too."""
    return bool(re.fullmatch(_RCLONE, name))


def suspect(path: str, hosts: Sequence[str] = (), exists: Callable[[str], bool] = lambda _: False) -> Suspect | None:
    """By its name alone, or by that of a folder above it. `hosts` and `exists` only help to tell the original."""
    if not _TELLTALE.search(path):
        return None
    folder, kinds = "", set()
    for name in path.split("/"):
        while inner := _unmarked(name) or _of_safe_backup(folder, name, hosts, exists):  # a copy may be of a copy
            name = inner.original
            kinds.add(inner.kind)
        folder += f"{name}/"
    kind = next((kind for kind in (Copy.UNTOUCHABLE, Copy.UNPLACED, Copy.CERTAIN) if kind in kinds), None)
    return Suspect(kind, folder.removesuffix("/")) if kind else None


def _unmarked(name: str) -> Suspect | None:
    if match := re.fullmatch(_RCLONE, name):
        return Suspect(Copy.CERTAIN, match[1])
    for kind in (Copy.UNTOUCHABLE, Copy.CERTAIN):
        if match := _pattern(*_MARKERS[kind]).fullmatch(name):
            return Suspect(kind, match[1] + (match[2] or ""))
    return None


def _of_safe_backup(folder: str, name: str, hosts: Sequence[str], exists: Callable[[str], bool]) -> Suspect | None:
    """`NAME-HOST-safeBackup-0001`, where both NAME and HOST may have hyphens."""
    if "-safeBackup-" not in name or not (match := re.fullmatch(_SAFE_BACKUP, name)):
        return None
    both, known_hosts = match[1], {host.casefold() for host in hosts}
    cuts = [at for at in reversed(range(1, len(both) - 1)) if both[at] == "-"]
    readings = {both[:at] + (match[2] or ""): both[at + 1 :].casefold() in known_hosts for at in cuts}
    by_host = [original for original, is_host in readings.items() if is_host]
    likely = [original for original in by_host or readings if exists(folder + original)] or by_host[-1:]
    kind = Copy.CERTAIN if likely or len(readings) == 1 else Copy.UNPLACED
    return Suspect(kind, next(iter(likely or readings)))


def lookalike(path: str, hosts: Sequence[str], exists: Callable[[str], bool]) -> Suspect | None:
    """A name that a client might have made, and that a person might have too.

    `a 1 2.md` is taken for a copy of `a 1.md`, unless only `a.md` exists.
    """
    folder, slash, name = path.rpartition("/")
    markers = {kind: _MARKERS[kind] for kind in (Copy.WINDOWS_HOST, Copy.NUMBERED, Copy.DATED)}
    if hosts and "-" in name:
        markers[Copy.HOST] = [rf"-(?i:{re.escape(host)})(?:-\d+)?" for host in hosts]  # OneDrive
    patterns, readings = {kind: _pattern(*each) for kind, each in markers.items()}, list[Suspect]()
    while found := next(((k, match) for k, pattern in patterns.items() if (match := pattern.fullmatch(name))), None):
        kind, match = found
        name = match[1] + (match[2] or "")
        readings.append(Suspect(kind, folder + slash + name))
    return next((reading for reading in readings if exists(reading.original)), readings[0] if readings else None)
