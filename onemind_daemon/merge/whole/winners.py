"""Which changes to a whole file stand. A function of the set of records, whatever their order."""

from collections import OrderedDict, defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from onemind_daemon.merge.graph import History, Horizon
from onemind_daemon.merge.records import Kind, Record, Version
from onemind_daemon.merge.whole.redeliveries import Echoes

_CACHED = 256
_ById = dict[str, list[Record]]


class Standing:
    def __init__(self, history: History) -> None:
        self._history = history
        self.changes: list[Record] = []
        self._echoes = Echoes(history)
        self._cache: OrderedDict[tuple[str, ...], list[Record]] = OrderedDict()

    def add(self, record: Record) -> None:
        self._echoes.add(record)
        if _is_change(record):
            self.changes.append(record)
        if (before := self._cache.get(record.parents)) is not None and (after := self._advanced(before, record)):
            self._remember((record.id,), after)

    def at(self, version: Version) -> list[Record]:
        """The changes that nothing has replaced, the one to show first."""
        heads = tuple(head for head in version.heads if head in self._history.records)
        if version.written:
            return [self._history.records[head] for head in heads]
        return self._remember(heads, self._cache.get(heads) or self._worked_out(self._history.horizon(heads)))

    def _remember(self, heads: tuple[str, ...], standing: list[Record]) -> list[Record]:
        self._cache[heads] = standing
        self._cache.move_to_end(heads)
        if len(self._cache) > _CACHED:
            self._cache.popitem(last=False)
        return standing

    def _advanced(self, before: list[Record], record: Record) -> list[Record] | None:
        """For the everyday record, which has no bearing on a sighting, so that history need not be read."""
        if self._echoes.involves(record) or any(change.additive for change in before):
            return None
        if not {change.id for change in before}.issuperset(record.replaces):
            return None
        if not _is_change(record):
            return before
        return _ranked([record, *(change for change in before if change.id not in record.replaces)])

    def _worked_out(self, horizon: Horizon) -> list[Record]:
        changes = sorted((c for c in self.changes if self._history.within(horizon, c)), key=lambda c: c.order)
        origins = {seen.id: found for seen in changes if (found := self._echoes.origins(seen, horizon))}
        copies = _copies_of(changes, origins)
        twins = _twins_of(changes, origins)
        replaces = {
            change.id: self._replaced_by(change, self._named(twins[change.id], origins, horizon), origins, copies)
            for change in changes
            if change.additive or change.id not in origins  # any other echo is void
        }
        self._break_circles(replaces)
        standing = replaces.keys() - set().union(*replaces.values())
        return _ranked([change for change in changes if change.id in standing])

    def _named(self, twins: list[Record], origins: _ById, horizon: Horizon) -> set[str]:
        """Machines that saw one save may each have had another text before it.

        A phone's earlier save may have passed some of them by. An agent's goes only if all of them had it.
        """
        history = self._history
        named = {old for twin in twins if not self._echoes.is_doubtful(twin, horizon) for old in twin.replaces}

        def all_had(old: str) -> bool:
            writes = [history.records[old], *origins.get(old, ())]
            had = (any(history.knows(twin, write) for write in writes) for twin in twins)
            return all(write.is_anonymous for write in writes) or all(had)

        return named if len(twins) == 1 else set(filter(all_had, named & history.records.keys()))

    def _replaced_by(self, change: Record, named: set[str], origins: _ById, copies: _ById) -> set[str]:
        """Those that are named, the writes that they repeat, and the conflict copies of either."""
        history, olds = self._history, set(named)
        for old in olds & origins.keys():
            # A copy may be matched by its content alone, and so also by writes that came after this change.
            is_copy = history.records[old].additive
            olds.update(origin.id for origin in origins[old] if not (is_copy and history.knows(origin, change)))
        # What a sighting replaces is a guess, which a conflict copy of that text proves wrong.
        found = (copy for old in olds for copy in copies.get(old, ()))
        olds |= {copy.id for copy in found if not change.is_anonymous or history.knows(change, copy)}
        return olds - {change.id}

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


def _twins_of(changes: list[Record], origins: _ById) -> _ById:
    """Each change, with the other machines' sightings of the very file that it saw."""
    twins = {change.id: [change] for change in changes}
    for seen in changes:
        for origin in () if seen.additive else origins.get(seen.id, ()):
            if origin.is_anonymous and origin.stamp == seen.stamp:
                twins[origin.id].append(seen)
    return twins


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
