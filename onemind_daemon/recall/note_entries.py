"""A note's passages, each with its writer and its time."""

import contextlib
import time
from datetime import date, datetime
from functools import cached_property

from onemind_daemon.adapters.personas import identity_section
from onemind_daemon.history.writers import writes_of
from onemind_daemon.local.reader import Reader
from onemind_daemon.merge.diff.align import common_lines
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.records import Kind, Record
from onemind_daemon.recall.index import Entry
from onemind_daemon.recall.passages import passages_in
from onemind_daemon.recall.periods import day_in
from onemind_daemon.store import layout
from onemind_daemon.store.clock import LATEST_TIME
from onemind_daemon.store.forgotten import Forgotten
from onemind_daemon.team.telling import Told, told_of_team


class NoteEntries:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._forgotten = reader, Forgotten(reader.home)

    def of(self, path: str) -> list[Entry]:
        lines = MARKDOWN.split(self._text(path))
        writes = self._writes(path, lines)
        persona = range(len(lines))[identity_section(lines)] if lines and path == "PROFILE.md" else range(0)
        entries = []
        for place, passage in enumerate(passages_in(lines, with_frontmatter=not layout.is_team_file(path))):
            write = max((writes[index] for index in passage.lines), key=lambda record: record.time)
            when = _on(day_in(path) or day_in(passage.heading), min(max(write.time, 0), LATEST_TIME))
            about = write.agent, write.machine, when, passage.lines[0] in persona
            entries.append(Entry(path, place, passage.lines[0] + 1, passage.heading, passage.text, *about))
        return entries

    @cached_property
    def _team(self) -> dict[str, Told]:
        return told_of_team(self._reader)

    def _text(self, path: str) -> str:
        """A file may have forgotten text until the next pass, and the index must never."""
        text = self._team.get(path, Told("", [])).text if layout.is_team_file(path) else self._reader.text(path)
        return self._forgotten.scrubbed(path, text.encode(errors="replace")).decode()

    def _writes(self, path: str, lines: list[str]) -> list[Record]:
        """For each line. One that no pass has seen yet was written when its file was."""
        reader, unseen = self._reader, Record(kind=Kind.SEEN, time=time.time())
        with contextlib.suppress(OSError):
            unseen.time = (reader.store / path).stat().st_mtime
        unseen.machine, document = reader.setup.identity.machine, reader.document(path)
        merged = document.loaded.get(document.merged)
        writes = writes_of(reader, document, merged.slots)
        known = common_lines(merged.lines, lines)
        return [writes[known[index]] if index in known else unseen for index in range(len(lines))]


def _on(day: date | None, written: float) -> float:
    """A note that is named for a day is about that day, whenever it was written."""
    if not day or day == date.fromtimestamp(max(written, 86_400)):
        return written
    return datetime(day.year, day.month, day.day, 12).timestamp()
