"""A long history, cut down to what still bears on the file, so that everyday work need not load all of it.

A checkpoint is made at a *cut*: a record that knows all before it, and that all after it know. It is a local cache, and
changes no result. Whatever names something from before the cut makes the document load its whole history again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.doubts import FATES, Line, OpenDoubt
from onemind_daemon.merge.graph import Graph
from onemind_daemon.merge.lines.weave import Remnant
from onemind_daemon.merge.records import Kind, Record, Run, Version

_STILL_IN_FORCE = (Kind.EDIT, Kind.SEEN, Kind.CLAIM, Kind.MODE, Kind.READERS, Kind.FORGET)
A_REMOVAL = "a removal"
"""The name that every removal of the file gives."""


class Checkpoint(Struct, frozen=True):
    records: list[Record]
    """The few that still matter, with their ancestry among themselves. The last is the cut."""
    lines: Remnant = Remnant()
    doubts: list[OpenDoubt] = []
    shown: set[str] = set()
    """Which of the doubts' lines were in the file. A line that has come or gone since is settled."""

    def records_with_lines(self) -> list[Record]:
        runs: dict[str, list[Run]] = defaultdict(list)
        for record, run in self.lines.runs:
            runs[record].append(run)
        return [replace(record, runs=tuple(runs[record.id])) for record in self.records]

    def open_doubts(self, is_shown: Callable[[Line], bool]) -> list[OpenDoubt]:
        def unchanged(lines: Sequence[Line]) -> Iterator[Line]:
            return (line for line in lines if is_shown(line) == (line.text in self.shown))

        return [left for doubt in self.doubts if (left := with_lines(doubt, unchanged)).lines]


class Older(Protocol):
    """What a checkpoint leaves out."""

    def has(self, name: str) -> bool:
        """Whether it is among the `names_given_by` a record up to the cut, or names a line that one of them doubted."""

    def all_records(self) -> Iterable[Record]: ...


def name_of_text(line: str) -> str:
    return f"line {essence(line)}"


def name_of_doubted(line: str) -> str:
    """A doubt goes by its lines' texts. So one that is settled opens again if such a line is written anew."""
    return f"doubted {essence(line)}"


def names_given_by(record: Record) -> Iterator[str]:
    yield from filter(None, (record.id, record.conflict, record.digest, record.stamp.digest if record.stamp else ""))
    if record.kind == Kind.REMOVE:
        yield A_REMOVAL
    if record.rivals:
        yield record.rivals.conflict
    for run in record.runs:
        yield run.id
        yield from map(name_of_text, run.lines)


def names_used_by(record: Record) -> set[str]:
    """Of the records, lines, conflicts and contents that it has a bearing on."""
    names = {*_records_named_by(record), record.conflict, record.digest, *record.kept, *record.deleted}
    names.update(record.moved.values(), record.joined, record.joined.values())
    names.update(name for run in record.runs for name in (run.id, run.after))
    if record.stamp and record.kind == Kind.SEEN:
        names.add(record.stamp.digest)
    if doubt := record.doubt:
        names.update(doubt.earlier, *(getattr(doubt, fate) for fate in FATES))
    if rivals := record.rivals:
        names.update([rivals.conflict], *rivals.sides, rivals.hidden, rivals.passage)
    return names - {""}


def _records_named_by(record: Record) -> Iterator[str]:
    yield from (*record.parents, *record.base.heads, *record.replaces, *record.confirmed, *record.spared)
    yield from record.doubt.newest.heads if record.doubt else ()
    yield from record.rivals.saves if record.rivals else ()
    yield from [record.difference.base] if record.difference else ()


def fits(record: Record, checkpoint: Checkpoint, history: Graph, older: Older) -> bool:
    """Whether what the checkpoint left out has no bearing on it. `history` begins with that checkpoint."""
    if not record.parents or begins_anew(record) or record.kind == Kind.FORGET:
        return False
    for version in (record.base, *([record.doubt.newest] if record.doubt else [])):
        if not history.covers(version) and all(head in history.records for head in version.heads):
            return False
    if checkpoint.records[-1].id in (record.conflict, *record.confirmed, *record.spared):
        return False  # the cut is kept as a version to build on, without its own changes and its doubt
    names = (name for name in names_used_by(record) if name not in checkpoint.lines.living)
    outside = (name for name in names if name not in history.records or history.number_of(name) < history.cut)
    return not any(older.has(name.partition(".")[0]) for name in outside)


def possible_cuts(history: Graph) -> list[int]:
    """By their places in the order of admission, latest first: those past which no later record reaches."""
    records, cuts = list(history.records.values()), []
    reach = len(records)
    for number in range(len(records) - 1, history.cut, -1):
        record = records[number]
        if number <= reach and history.knows_all_before(record):
            cuts.append(number)
        named = (history.number_of(name) for name in _records_named_by(record) if name in history.records)
        reach = min([reach, *named]) if record.parents and not begins_anew(record) else -1
    return cuts


def begins_anew(record: Record) -> bool:
    """It knows nothing of the file, so it may repeat any part of it."""
    return record.is_write and not (record.base.heads or record.replaces)


def with_own_ancestry(history: Graph, records: Iterable[Record]) -> list[Record]:
    """Parents first. Each knows the same others of them as it did."""
    kept = sorted({record.id: record for record in records}.values(), key=lambda record: history.number_of(record.id))
    return [replace(record, parents=parents) for record, parents in zip(kept, history.among(kept), strict=True)]


def bare(record: Record) -> Record:
    """Who wrote it and when, with none of its changes to the text."""
    return Record(
        id=record.id,
        kind=record.kind if record.kind in _STILL_IN_FORCE else Kind.FIX,
        path=record.path,
        parents=record.parents,
        clock=record.clock,
        machine=record.machine,
        agent=record.agent,
        time=record.time,
        base=Version(record.parents if record.base.heads else ()),
        moved_from=record.moved_from,
        digest=record.digest if record.is_write else "",
        replaces=record.replaces if record.kind == Kind.CLAIM else (),
        executable=record.executable,
        closed=record.closed,
        owner=record.owner,
        erased=record.erased,
        spans=record.spans,
    )


def with_lines(doubt: OpenDoubt, change: Callable[[Sequence[Line]], Iterable[Line]]) -> OpenDoubt:
    return replace(doubt, **{fate: list(change(getattr(doubt, fate))) for fate in FATES})
