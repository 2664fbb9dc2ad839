"""A note that goes while another like it comes has moved. Whichever of the two is noticed later makes the match."""

import contextlib
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path

from onemind_daemon.disk import cloud
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.infer.moved_notes import Note, Notes
from onemind_daemon.merge.records import Kind, Reason, Record, Version
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.store import layout, record_index
from onemind_daemon.sync.context import Arrivals, Context
from onemind_daemon.sync.timers import MISSING

MOVE_TAKES_S = 3600
"""How far apart a sync client may deliver its two halves."""
_MOST_WEIGHED = 500
"""Besides one for each file of the round. One new note must not cost the reading of a whole flood."""


def prepare(context: Context, roots: Iterable[Path], batch: list[str]) -> None:
    """Works out what this batch of a long round will ask for. Between batches, that can pause."""
    journal, round, notes = context.journal, context.round, list(filter(may_move, batch))
    if new := [path for path in notes if not journal.has(path)]:
        for root in roots:
            if root not in round.departures and any(cloud.exists(root / path) for path in new):
                round.departures[root] = _departures(context, root)
    if not round.arrivals and any(context.timers.has_waited(path, MISSING) for path in notes):
        round.arrivals = _arrivals(context)


def source_of(context: Context, root: Path, path: str, data: bytes) -> str:
    """The path that a new file had before, if it has moved."""
    if not may_move(path) or not data.strip():
        return ""
    if root not in context.round.departures:
        context.round.departures[root] = _departures(context, root)
    gone = context.round.departures[root]
    return gone.match(_note(path, data)) if gone else ""


def finish_late(context: Context, source: str, target: str) -> None:
    """The old file's removal may have been recorded, or held, before the new file came."""
    document = context.journal.document(source)
    if (removal := _unexplained_removal(document)) and removal.reason != Reason.OWNER:
        if removal.kind == Kind.HOLD:
            document.append(Record(kind=Kind.VERDICT, conflict=removal.conflict))
        with document.marking(moved_to=target):
            document.remove(removal.base, removal.agent)
        context.timers.wake(source, 0)


def is_moving_back(context: Context, root: Path, document: Document) -> bool:
    """The file has its old name again, and the name that it was given has gone."""
    names = (move.moved_to for move in document.disputes.moves if document.holds(None, document.merged))
    return any(context.states.was_there(root / name) and not cloud.exists(root / name) for name in names)


def target_of(context: Context, path: str) -> str:
    """The path that a missing file has now, if it has moved."""
    if skill := layout.skill_of(path):
        return _target_in_renamed_skill(context, skill, path)
    if not may_move(path):
        return ""
    came = context.round.arrivals = context.round.arrivals or _arrivals(context)
    if path not in came.targets:
        notes = _notes(context, {path: context.journal.document(path).merged}) if came.notes else []
        came.targets[path] = came.notes.match(notes[0]) if notes else ""
    return came.targets[path]


def _target_in_renamed_skill(context: Context, skill: str, path: str) -> str:
    """A skill's files go where its SKILL.md has gone."""
    main = context.journal.document(layout.skill_file(skill))
    moves = sorted(main.disputes.moves, key=lambda move: move.order) if main.holds(None, main.merged) else []
    new = layout.skill_of(moves[-1].moved_to) if moves else None
    return target if new and context.journal.has(target := layout.in_skill(new, path)) else ""


def note_origin(context: Context, source: str, target: str, agent: str) -> None:
    """The new file's first record could not say so, if it was made while the old file was still there."""
    document = context.journal.document(target)
    if not any(record.moved_from == source for record in _lately(context, document.history.records.values())):
        document.append(Record(kind=Kind.FIX, agent=agent, moved_from=source))
        context.timers.wake(target, 0)


def may_move(path: str) -> bool:
    """Elsewhere a file's name says what it is for."""
    return path.startswith(f"{layout.MEMORY}/")


def _departures(context: Context, root: Path) -> Notes:
    journal, versions = context.journal, dict[str, Version]()
    latest = _lately(context, record_index.latest_departures(context.database, layout.MEMORY, _rows(context)))
    for path in _worth_weighing(context, (record.path for record in reversed(latest))):
        if removal := _unexplained_removal(journal.document(path)):
            versions[path] = removal.base
    candidates = filter(may_move, [*context.round.paths, *journal.unsettled()])
    for path in _worth_weighing(context, (path for path in candidates if not cloud.exists(f"{root}/{path}"))):
        known = context.states.at(root / path) if journal.has(path) else None
        if known and known[1].digest and not known[1].pending:
            versions[path] = known[1].version
    return Notes(_notes(context, versions))


def _rows(context: Context) -> int:
    """A move writes up to four records, and the round's earlier batches must stay in sight."""
    return record_index.LATEST_ROWS + 4 * len(context.round.paths)


def _worth_weighing(context: Context, paths: Iterable[str]) -> Iterator[str]:
    """The first of them, and all that share a name with a file of the round."""
    names, most = set(map(posixpath.basename, context.round.paths)), _MOST_WEIGHED + len(context.round.paths)
    for number, path in enumerate(dict.fromkeys(paths)):
        if number < most or posixpath.basename(path) in names:
            yield path
            context.breathe()


def _unexplained_removal(document: Document) -> Record | None:
    """The latest, held or not, if it is in force or in question, and does not say where the file went."""
    records = reversed(document.history.records.values())
    removal = next((r for r in records if r.kind in (Kind.REMOVE, Kind.HOLD) and not r.digest), None)
    if not removal or removal.moved_to:
        return None
    is_in_question = any(removal in conflict.causes for conflict in document.conflicts())
    is_in_force = removal.kind == Kind.REMOVE and document.holds(None, document.merged)
    return removal if is_in_question or is_in_force else None


def _arrivals(context: Context) -> Arrivals:
    journal = context.journal

    def exists(path: str) -> bool:
        """A file that came in this very batch has no summary yet."""
        return journal.has(path) or not journal.document(path).holds(None, journal.document(path).merged)

    latest = _lately(context, record_index.latest_arrivals(context.database, layout.MEMORY, _rows(context)))
    targets = {record.moved_from: record.path for record in latest if record.moved_from and exists(record.path)}
    taken = set(targets.values())
    new = filter(exists, _worth_weighing(context, (r.path for r in reversed(latest) if r.path not in taken)))
    return Arrivals(Notes(_notes(context, {path: journal.document(path).merged for path in new})), targets)


def _lately(context: Context, records: Iterable[Record]) -> list[Record]:
    now = context.clock.now()
    return [record for record in records if abs(now - record.time) < MOVE_TAKES_S]


def _notes(context: Context, versions: dict[str, Version]) -> list[Note]:
    notes = []
    for path, version in sorted(versions.items()):
        context.breathe()
        with contextlib.suppress(ContentMissing):
            if (data := context.journal.document(path).content(version)) and data.strip():
                notes.append(_note(path, data))
    return notes


def _note(path: str, data: bytes) -> Note:
    return Note.of(path, data, layout.is_markdown(path))
