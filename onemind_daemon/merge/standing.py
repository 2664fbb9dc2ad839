"""Which changes to a whole file stand. A function of the set of records, whatever their order."""

from collections import OrderedDict, defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from onemind_daemon.merge.echoes import Echoes
from onemind_daemon.merge.history import History, Horizon
from onemind_daemon.merge.records import Kind, Record, Version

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
        replaces: dict[str, set[str]] = {c.id: set() for c in changes if c.additive or c.id not in origins}
        for change in changes:
            if self._echoes.is_doubtful(change, horizon):
                continue
            # Machines that saw one save of a phone's may each have seen another before it. Any other echo is void.
            twins = (o for o in origins.get(change.id, ()) if o.is_anonymous and o.stamp == change.stamp)
            for write in (change, *twins):
                if write.id in replaces:
                    replaces[write.id] |= self._replaced_by(change, origins, copies) - {write.id}
        self._break_circles(replaces)
        standing = replaces.keys() - set().union(*replaces.values())
        return _ranked([change for change in changes if change.id in standing])

    def _replaced_by(self, change: Record, origins: _ById, copies: _ById) -> set[str]:
        """What it names, the writes that those repeat, and the conflict copies of either."""
        history, olds = self._history, set(change.replaces)
        for old in olds & origins.keys():
            # A copy may be matched by its content alone, and so also by writes that came after this change.
            is_copy = history.records[old].additive
            olds.update(origin.id for origin in origins[old] if not (is_copy and history.knows(origin, change)))
        # What a sighting replaces is a guess, which a conflict copy of that text proves wrong.
        found = (copy for old in olds for copy in copies.get(old, ()))
        return olds | {copy.id for copy in found if not change.is_anonymous or history.knows(change, copy)}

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
