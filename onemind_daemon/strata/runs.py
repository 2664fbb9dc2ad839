"""A run's folder: naming it, making it, and finding it again."""

import contextlib
import os
import unicodedata
from dataclasses import dataclass
from datetime import date
from itertools import chain, count
from pathlib import Path

import msgspec
from msgspec import Struct

from onemind_daemon.disk.door import Door
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.errors import Refusal
from onemind_daemon.store import conflict_names, layout
from onemind_daemon.store.home import absolute
from onemind_daemon.store.settings import Version1, parse
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.lenient_json import Unparsable

PRIMARY, SECONDARY, SOURCES = "Primary", "Secondary", "Search-Scrape Runs"
RECORD, PLAN, FINAL = (f"{PRIMARY}/{name}" for name in ("run.json", "plan.md", "final.md"))
SEALS = "finished.jsonl"

_MONTHS = "January February March April May June July August September October November December"
"""Not the locale's, so that every machine names a run alike."""


class RunRecord(Struct, frozen=True):
    """This is a stored format: see docs/format.md before changing it."""

    version: Version1
    topic: str
    started: str = ""
    coordinator: str = ""
    subject: str = ""
    """The working folder at the start, from which relative citations are followed."""

    def encoded(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


@dataclass(frozen=True)
class Run:
    folder: Path
    record: RunRecord

    @classmethod
    def at(cls, folder: Path) -> "Run":
        remedy = "Wait for the sync client, or correct the file."
        if not isinstance(found := look(folder / RECORD), Found):
            raise Refusal(f"{folder / RECORD} is missing or cannot be read.", remedy)
        try:
            return cls(folder, parse(found.data, RunRecord))
        except Unparsable as error:
            raise Refusal(f"{folder / RECORD}, {error}.", f"{remedy} A later version needs an upgrade.") from None

    def coordinated_by(self, agent: str) -> "Run":
        return Run(self.folder, msgspec.structs.replace(self.record, coordinator=agent))

    def text(self, relative: str) -> str:
        """Empty if it is not there yet."""
        return decode(found.data)[0].strip() if isinstance(found := look(self.folder / relative), Found) else ""

    def set_draft_aside(self) -> None:
        """A report from before the last verdict must not finish the run."""
        if (final := self.folder / FINAL).is_file():
            drafts = (final.with_name(f"draft-{number}.md") for number in count(1))
            Door().move(final, next(draft for draft in drafts if not os.path.lexists(draft)))

    def make_folders(self) -> None:
        """Again on each machine, since some sync clients carry no empty folder."""
        for name in (PRIMARY, SECONDARY, SOURCES):
            (self.folder / name).mkdir(exist_ok=True)


def words_of(text: str, most_bytes: int) -> list[str]:
    letters = (c if unicodedata.category(c)[0] in "LMN" else " " for c in unicodedata.normalize("NFC", text))
    return "".join(letters).strip().encode()[:most_bytes].decode(errors="ignore").split()


def folder_name(topic: str) -> str:
    """Letters, digits and spaces, which every file system and sync client takes."""
    name = " ".join(words_of(topic, 60))
    is_usable = layout.is_content(name) and not layout.windows_forbids(name) and not conflict_names.suspect(name)
    return name if is_usable else f"Run {name}".strip()


def day_folder(day: date) -> Path:
    month = _MONTHS.split()[day.month - 1]
    ending = "th" if day.day in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    return Path(f"{month} {day.year}", f"{month} {day.day}{ending}")


def new_folder(wanted: Path) -> Path:
    wanted.parent.mkdir(parents=True, exist_ok=True)
    numbered = (wanted.with_name(f"{wanted.name} {number}") for number in count(2))
    return next(filter(_make_if_free, chain([wanted], numbered)))


def _make_if_free(folder: Path) -> bool:
    """Another machine's file system may not tell case or Unicode forms apart."""
    with contextlib.suppress(FileExistsError):
        if layout.folded(folder.name) not in map(layout.folded, os.listdir(folder.parent)):
            folder.mkdir()
            return True
    return False


def folders_under(*roots: Path) -> list[Path]:
    months = (month for root in roots for name in _MONTHS.split() for month in root.glob(f"{name} [0-9]*"))
    return sorted({record.parent.parent for month in months for record in month.glob(f"*/*/{RECORD}")})


def find(wanted: str, directory: Path, shared: Path) -> Run:
    """By its path, its path in the store, its folder's name, or its topic."""
    for root in (directory, shared, shared.parent):
        place = absolute(root / os.path.expanduser(wanted))
        if os.path.isdir(place / PRIMARY):
            return Run.at(place)
    name, folders = layout.folded(folder_name(wanted)), folders_under(directory, shared)
    found = [folder for folder in folders if layout.folded(folder.name) == name]
    found = found or [folder for folder in folders if layout.folded(folder.name.rpartition(" on ")[0]) == name]
    if len(found) != 1:
        raise Refusal(f"{wanted} names no single run.", "Give its path; `onemind strata list` shows them.")
    return Run.at(found[0])


def coordinator_of(store: Path, path: str) -> list[str]:
    """As the owner of a file in a shared run."""
    area, *inside = path.split("/")
    with contextlib.suppress(Refusal):
        if area == layout.RUNS and len(inside) > 3:
            return [Run.at(store.joinpath(area, *inside[:3])).record.coordinator]
    return []
