"""One save can leave several records. Other machines find it in the store too, and a header update may follow it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from onemind_daemon.errors import Refusal
from onemind_daemon.history.renames import with_origins
from onemind_daemon.merge.graph import Graph
from onemind_daemon.merge.records import ERASED, Kind, Record
from onemind_daemon.merge.whole.combining import can_combine
from onemind_daemon.store import layout, team_header
from onemind_daemon.store.manifest import Manifest

_SHOWN = (Kind.EDIT, Kind.SEEN, Kind.REMOVE, Kind.MODE, Kind.HOLD, Kind.CLAIM, Kind.VERDICT, Kind.FORGET)
_TEAM_HEADER = re.compile(rf"---|({team_header.OWNER}|{team_header.LAST_UPDATED}): .*")
_SKILL_MARK = re.compile(r"""metadata:|.*\bdistilled: "true".*""")
_AT_ONCE_S, _SAME_PASS_S = 1, 60


@dataclass(eq=False)
class Save:
    record: Record
    """Its writer's own, whose id the log shows."""
    time: float
    """Never before that of a record which it knew of, whatever the clocks said."""
    others: list[Record] = field(default_factory=list)
    is_undone: bool = False

    @property
    def records(self) -> list[Record]:
        return [self.record, *self.others]

    def records_of(self, path: str) -> list[Record]:
        """A move has records in two files, and so may an answer."""
        return [record for record in self.records if record.path == path]


def saves_in(records: Iterable[Record]) -> list[Save]:
    """Newest first. The files with which `doctor` tests are nobody's saves."""
    by_path = defaultdict(list)
    for record in sorted(with_origins(records), key=lambda record: record.order):
        by_path[record.path].append(record)
    files = {path: _OneFile(each).saves() for path, each in by_path.items() if not layout.is_probe(path)}
    joined = {save for saves in files.values() for save in _join_moves(saves, files)}
    saves = [save for saves in files.values() for save in saves if save not in joined]
    saves = _with_answers_joined(saves)
    saves.sort(key=lambda save: (save.time, save.record.order), reverse=True)
    undone: set[str] = set()
    for save in saves:
        save.is_undone = any(record.id in undone for record in save.records)
        undone.update(() if save.is_undone else (id for record in save.records for id in record.undoes))
    return saves


def require_known(agent: str, saves: list[Save], manifest: Manifest) -> None:
    """A misspelt name must not pass for an agent that did nothing."""
    if agent not in (known := {*manifest.agents, *(save.record.agent for save in saves)} - {""}):
        raise Refusal(f"There is no agent named {agent}.", f"The store has: {', '.join(sorted(known)) or 'none'}.")


def is_combination(record: Record) -> bool:
    """OneMind's own joining of rival versions of a log or a JSON file. Nobody saved it."""
    is_nobodys = record.kind == Kind.EDIT and not (record.agent or record.stamp or record.conflict or record.act)
    return is_nobodys and record.format > 1 and len(record.replaces) > 1 and can_combine(record.path)


def _join_moves(saves: list[Save], files: dict[str, list[Save]]) -> Iterator[Save]:
    """A move is a removal and a first write, which stands for both. Yields the saves that became parts of others."""
    last_write = None
    for save in saves:
        removal, there = save.record, files.get(save.record.moved_to, [])
        last_write = save if removal.is_write else last_write
        if not (arrivals := [each for each in there if each.record.moved_from == removal.path]):
            continue
        arrival = arrivals[min((abs(each.record.time - removal.time), n) for n, each in enumerate(arrivals))[1]]
        if not arrival.records_of(removal.path):
            arrival.time = max(arrival.time, save.time)
        elif last_write:  # that edit came late, so it was repeated under the new name, and the old one removed again
            for repeat in (each for each in there if each is not arrival and _repeats(each, last_write, removal)):
                last_write.others += repeat.records
                yield repeat
        arrival.others += save.records
        yield save


def _with_answers_joined(saves: list[Save]) -> list[Save]:
    """An answer about facts in several files has a verdict in each. The first stands for all."""
    answers = [save for save in saves if save.record.kind == Kind.VERDICT and not save.record.undoes]
    by_id, joined = {record.id: save for save in answers for record in save.records}, set()
    for save in answers:
        if (first := by_id.get(save.record.act, save)) is not save and first not in joined:
            first.others += save.records
            joined.add(save)
    return [save for save in saves if save not in joined]


def _repeats(save: Save, late: Save, removal: Record) -> bool:
    is_at_once = save.record.machine == removal.machine and 0 <= removal.time - save.record.time < _AT_ONCE_S
    return is_at_once and save.record.kind == Kind.EDIT and save.record.agent == late.record.agent


class _OneFile:
    def __init__(self, records: list[Record]) -> None:
        self._records, self._graph = records, Graph()
        self._alike: dict[str, list[Record]] = defaultdict(list)
        """Writes by the digest of their plain file, and removals under the empty one."""
        self._acts: dict[str, Record] = {}
        self._effects: dict[object, Record] = {}
        for record in records:
            self._graph.add(record)
        for record in self._graph.records.values():
            if record.stamp or record.kind == Kind.REMOVE:
                self._alike[record.stamp.digest if record.stamp else ""].append(record)

    def saves(self) -> list[Save]:
        times: dict[str, float] = {}
        for record in self._records:
            times[record.id] = max([record.time, *(times.get(parent, 0) for parent in record.parents)])
        shown = [record for record in self._records if record.kind in _SHOWN and not is_combination(record)]
        part_of = {record.id: main.id for record in shown if (main := self._is_part_of(record))}
        saves = {record.id: Save(record, times[record.id]) for record in shown if record.id not in part_of}
        for record in (record for record in shown if record.id in part_of):
            whole, passed = record.id, set()
            while whole in part_of and whole not in passed:
                passed.add(whole)
                whole = part_of[whole]
            if whole in saves:  # or else it only repeats a plain file that some machine wrote
                saves[whole].others.append(record)
        return list(saves.values())

    def _is_part_of(self, record: Record) -> Record | None:
        """People may have noted the id of any record of format 1, so each of those stays an entry."""
        if record.format == 1 or record.id not in self._graph.records:
            return None
        if record.act:
            first = self._acts.setdefault(record.act, record)
            if first is record:  # two machines may have done the very same
                twin = self._effects.get(effect := _effect_of(record), record)
                first = self._effects[effect] = twin if self._graph.concurrent(twin, record) else record
            return None if first is record else first
        return self._as_move(record) or self._first_sighting(record) or self._cause(record)

    def _as_move(self, record: Record) -> Record | None:
        """A removal that was recorded before the note came under its new name is recorded again, as a move."""
        removals = self._alike[""] if record.kind == Kind.REMOVE and not record.moved_to else ()
        return next((other for other in removals if other.moved_to and other.base == record.base), None)

    def _first_sighting(self, record: Record) -> Record | None:
        if record.kind == Kind.REMOVE and not record.agent:
            same = [other for other in self._alike[""] if self._graph.concurrent(other, record)]
        elif record.kind == Kind.SEEN and (stamp := record.stamp):
            same = [
                other
                for other in self._alike[stamp.digest]
                if (other.stamp and other.stamp.matches(stamp, leeway_s=0) and other is not record)
                or (record.is_anonymous and self._graph.concurrent(other, record))
            ]
            # Two machines each find a conflict copy, and write out what it came to. That is not where it came from.
            found = [other for other in same if other.kind == Kind.SEEN]
            same = [r for r in same if r.kind != Kind.PUT or not any(self._graph.knows(r, seen) for seen in found)]
        else:
            return None
        first = min(
            [record, *same], key=lambda r: (not r.moved_to, not r.agent, r.is_anonymous, not r.act, r.seniority)
        )
        return None if first is record else first

    def _cause(self, record: Record) -> Record | None:
        """The record that made OneMind itself write this one."""
        before = record
        while len(before.parents) == 1 and (before is record or before.kind in (Kind.FIX, Kind.PUT, Kind.READERS)):
            before = self._graph.records[before.parents[0]]
        if before is record or before.machine != record.machine or record.agent not in ("", before.agent):
            return None
        if record.kind == Kind.MODE:
            follows = before.is_write and record.parents == (before.id,) and record.time - before.time < _AT_ONCE_S
        else:
            follows = before.kind in _SHOWN and _is_bookkeeping(record, record.time - before.time)
        return before if follows else None


def _effect_of(record: Record) -> object:
    return record.undoes or (record.conflict, record.digest, *record.deleted, *(run.id for run in record.runs))


def _is_bookkeeping(record: Record, delay: float) -> bool:
    """OneMind keeps a team file's header, and marks a skill that an agent has made."""
    is_skill = record.path == layout.skill_file(layout.skill_of(record.path) or "")
    pattern = _TEAM_HEADER if layout.is_team_file(record.path) else _SKILL_MARK if is_skill else None
    if not (pattern and record.kind == Kind.EDIT and record.runs and all(record.deleted.values())):
        return False
    lines = (line for run in record.runs for line in run.lines)
    return delay < _SAME_PASS_S and all(pattern.fullmatch(x) or (x == ERASED and delay < _AT_ONCE_S) for x in lines)
