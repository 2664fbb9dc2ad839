"""Which changes to a whole file nothing has replaced. A function of the set of records, whatever their order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from onemind_daemon.merge.cache import Cache
from onemind_daemon.merge.graph import Graph, Horizon
from onemind_daemon.merge.records import Kind, Record, Version
from onemind_daemon.merge.whole.redeliveries import Redeliveries

_ById = dict[str, list[Record]]


class Winners:
    def __init__(self, history: Graph) -> None:
        self._history = history
        self.changes: list[Record] = []
        self._redeliveries = Redeliveries(history)
        self._cache: Cache[tuple[str, ...], list[Record]] = Cache()

    def add(self, record: Record) -> None:
        self._redeliveries.add(record)
        if _is_change(record):
            self.changes.append(record)
        if (before := self._cache.get(record.parents)) is not None and (after := self._advanced(before, record)):
            self._cache.keep((record.id,), after)

    def at(self, version: Version) -> list[Record]:
        """The one to show comes first."""
        heads = tuple(head for head in version.heads if head in self._history.records)
        if version.written:
            return [self._history.records[head] for head in heads]
        return self._cache.keep(heads, self._cache.get(heads) or self._worked_out(self._history.horizon(heads)))

    def origins(self, change: Record) -> list[Record]:
        """The writes that it only repeats, as far as is known now."""
        return self._redeliveries.origins(change, self._history.horizon(self._history.heads))

    def lineage(self, changes: Iterable[Record]) -> dict[str, Record]:
        """These changes, and all that they were made from."""
        found, queue = dict[str, Record](), list(changes)
        while queue:
            if (change := queue.pop()).id not in found:
                found[change.id] = change
                queue += self._sources(change)
        return found

    def forks(self, some: Sequence[Record], other: Record) -> list[Record]:
        """The latest changes that both `other` and some of the rest were made from."""
        ours = self.lineage(some)
        common = [change for change in self.lineage([other]).values() if change.id in ours]
        older = {source.id for change in common for source in self._sources(change)}
        return [change for change in common if change.id not in older]

    def with_other_readings(self, changes: list[Record]) -> list[Record]:
        """Several machines may each have found one save in the store. Adds what any of them took for its base."""
        records, lineage = self._history.records, self.lineage(changes)
        repeats = (c for c in self.changes if any(o.is_anonymous and o.id in lineage for o in self.origins(c)))
        return [*changes, *(records[old] for seen in repeats for old in seen.replaces if old in records)]

    def beginnings_of(self, change: Record) -> list[Record]:
        """The writes that began the file which it goes back to. Equal content counts for more than a guessed base."""
        beginnings = list(filter(self._is_beginning, self.changes))
        found, met, queue = list[Record](), set[str](), [change]
        while queue:
            if (change := queue.pop()).id not in met:
                met.add(change.id)
                found += (same := [each for each in beginnings if each.digest == change.digest])
                queue += [] if same else self._sources(change)
        return found

    def _is_beginning(self, write: Record) -> bool:
        """Two machines' stores may each have been given the same text, such as a licence."""
        if not write.is_write or write.additive or any(old.is_write for old in self.at(write.base)[:1]):
            return False
        return all(origin.is_anonymous and origin.stamp != write.stamp for origin in self.origins(write))

    def _sources(self, change: Record) -> list[Record]:
        records = self._history.records
        return self.origins(change) or [records[old] for old in change.replaces if old in records]

    def _advanced(self, before: list[Record], record: Record) -> list[Record] | None:
        """The winners after an everyday record, without reading history. None for any other record."""
        if self._redeliveries.involves(record) or any(change.additive for change in before):
            return None
        if not {change.id for change in before}.issuperset(record.replaces):
            return None
        if not _is_change(record):
            return before
        return _ranked([record, *(change for change in before if change.id not in record.replaces)])

    def _worked_out(self, horizon: Horizon) -> list[Record]:
        changes = sorted((c for c in self.changes if self._history.within(horizon, c)), key=lambda c: c.order)
        origins = {seen.id: found for seen in changes if (found := self._redeliveries.origins(seen, horizon))}
        copies = _copies_of(changes, origins)
        duplicates = _duplicates_of(changes, origins)
        replaces = {
            change.id: self._replaced_by(change, self._named(duplicates[change.id], origins, horizon), origins, copies)
            for change in changes
            if change.additive or change.id not in origins  # a redelivery has no effect, unless it is a conflict copy
        }
        for combination, repeated in self._repeats(changes, origins):
            for change in (change for change in changes if not repeated.isdisjoint(replaces.get(change.id, ()))):
                if change.digest != combination.digest and not self._history.knows(combination, change):
                    replaces[change.id].add(combination.id)
        self._break_circles(replaces)
        winners = replaces.keys() - set().union(*replaces.values())
        return _ranked([change for change in changes if change.id in winners])

    def _named(self, duplicates: list[Record], origins: _ById, horizon: Horizon) -> set[str]:
        """What a save replaces. Several machines may have recorded it, each with another version before it.

        It replaces a phone's version if any of them had that, and an agent's only if each of them did.
        """
        history = self._history
        trusted = (seen for seen in duplicates if not self._redeliveries.is_doubtful(seen, horizon))
        named = {old for seen in trusted for old in seen.replaces}

        def all_had(old: str) -> bool:
            writes = [history.records[old], *origins.get(old, ())]
            had = (any(history.knows(seen, write) for write in writes) for seen in duplicates)
            return all(write.is_anonymous for write in writes) or all(had)

        return named if len(duplicates) == 1 else set(filter(all_had, named & history.records.keys()))

    def _replaced_by(self, change: Record, named: set[str], origins: _ById, copies: _ById) -> set[str]:
        """Those that are named, the writes that they repeat, and the conflict copies of either."""
        history, olds = self._history, set(named)
        for old in olds & origins.keys():
            # A copy may be matched by its content alone, and so also by writes that came after this change.
            is_copy = history.records[old].additive
            olds.update(origin.id for origin in origins[old] if not (is_copy and history.knows(origin, change)))
        # What a `seen` record replaces is a guess. If the sync client kept that text as a conflict copy, it was wrong.
        found = (copy for old in olds for copy in copies.get(old, ()))
        olds |= {copy.id for copy in found if not change.is_anonymous or history.knows(change, copy)}
        return olds - {change.id}

    def _repeats(self, changes: list[Record], origins: _ById) -> list[tuple[Record, set[str]]]:
        """Where one rival has all of the other's changes, their combination only repeats it, and goes when it goes."""
        records, found = self._history.records, dict[str, set[str]]()
        for change in (c for c in changes if c.kind == Kind.EDIT and not (c.agent or c.stamp or c.conflict)):
            for old in (old for old in change.replaces if old in records and records[old].digest == change.digest):
                same = found.setdefault(change.id, set())
                same.update([old], found.get(old, ()), (origin.id for origin in origins.get(old, ())))
        return [(records[name], same) for name, same in found.items()]

    def _break_circles(self, replaces: dict[str, set[str]]) -> None:
        """Machines that flip a file between a few texts can each seem to have replaced the other's write."""
        while True:
            try:
                return TopologicalSorter({new: sorted(olds) for new, olds in replaces.items()}).prepare()
            except CycleError as circle:
                links = list(pairwise(circle.args[1]))
            guessed = [(old, new) for old, new in links if old not in self._history.records[new].replaces]
            for old, new in guessed or links:
                replaces[new].discard(old)


def _duplicates_of(changes: list[Record], origins: _ById) -> _ById:
    """Each change, with other machines' `seen` records of the very same file."""
    duplicates = {change.id: [change] for change in changes}
    for seen in changes:
        for origin in () if seen.additive else origins.get(seen.id, ()):
            if origin.is_anonymous and origin.stamp == seen.stamp:
                duplicates[origin.id].append(seen)
    return duplicates


def _copies_of(changes: list[Record], origins: _ById) -> _ById:
    copies: _ById = defaultdict(list)
    for copy in changes:
        for origin in origins.get(copy.id, ()) if copy.additive else ():
            copies[origin.id].append(copy)
    return copies


def _is_change(record: Record) -> bool:
    return record.is_write or record.kind == Kind.REMOVE


def _ranked(changes: list[Record]) -> list[Record]:
    return sorted(changes, key=lambda change: (change.is_write, bool(change.replaces), change.order), reverse=True)
