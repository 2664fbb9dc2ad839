"""Which changes to a whole file stand. A function of the set of records, whatever their order."""

from collections import OrderedDict, defaultdict

from onemind_daemon.merge.history import History, Horizon
from onemind_daemon.merge.records import Kind, Record, Stamp, Version

_CACHED = 256


class Standing:
    def __init__(self, history: History) -> None:
        self._history = history
        self.changes: list[Record] = []
        self._writes: dict[str, list[Record]] = defaultdict(list)
        self._puts: dict[str, list[Record]] = defaultdict(list)
        self._sighted: set[str | Stamp | None] = set()
        """What would make a later write the origin of a sighting: its stamp, or a conflict copy's digest."""
        self._cache: OrderedDict[tuple[str, ...], list[Record]] = OrderedDict()

    def add(self, record: Record) -> None:
        if record.is_write:
            self._writes[record.digest].append(record)
        elif record.kind == Kind.PUT and record.stamp:
            self._puts[record.stamp.digest].append(record)
        if record.is_anonymous:
            self._sighted.add(record.digest if record.additive else record.stamp)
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
        """For the everyday record, which can have no bearing on a sighting, so that history need not be read."""
        if not _is_change(record):
            return before
        bears_on_sighting = record.digest in self._sighted or record.stamp in self._sighted
        if bears_on_sighting or not {change.id for change in before}.issuperset(record.replaces):
            return None
        return _ranked([record, *(change for change in before if change.id not in record.replaces)])

    def _worked_out(self, horizon: Horizon) -> list[Record]:
        changes = [change for change in self.changes if self._history.within(horizon, change)]
        echoes = {
            seen.id: origins for seen in changes if seen.is_anonymous and (origins := self._origins(seen, horizon))
        }
        copies = [copy for copy in changes if copy.additive and copy.id in echoes]
        changes = [change for change in changes if change.id not in echoes]
        replaces = {change.id: self._replaced_by(change, copies, echoes) for change in changes}
        # Two machines that flip a file between two texts can each seem to have replaced the other's write.
        replaced = {old for new, olds in replaces.items() for old in olds if new not in replaces.get(old, ())}
        return _ranked([change for change in changes if change.id not in replaced])

    def _origins(self, seen: Record, horizon: Horizon) -> list[str]:
        """The writes that a sighting only repeats, since it met a file in the store ahead of the journal.

        That is a write on its way, an older one that a machine which was behind wrote out again, or a conflict copy.
        """
        history = self._history
        puts = (put for put in self._puts[seen.digest] if history.within(horizon, put))
        written_out = history.horizon(put.id for put in puts if history.concurrent(put, seen))

        def explains(write: Record) -> bool:
            is_that_file = seen.additive or write.stamp == seen.stamp
            return is_that_file or history.concurrent(write, seen) or history.within(written_out, write)

        earlier = (write for write in self._writes[seen.digest] if write.seniority < seen.seniority)
        return [write.id for write in earlier if history.within(horizon, write) and explains(write)]

    def _replaced_by(self, change: Record, copies: list[Record], echoes: dict[str, list[str]]) -> set[str]:
        """What a sighting replaces is a guess, which a conflict copy of that text proves wrong."""
        replaced = {write for old in change.replaces for write in echoes.get(old, [old])}
        rescues = (copy for copy in copies if change.is_anonymous and not self._history.knows(change, copy))
        return replaced.difference(*(echoes[copy.id] for copy in rescues))


def _is_change(record: Record) -> bool:
    return record.is_write or record.kind == Kind.REMOVE


def _ranked(changes: list[Record]) -> list[Record]:
    return sorted(changes, key=lambda change: (change.is_write, bool(change.replaces), change.order), reverse=True)
