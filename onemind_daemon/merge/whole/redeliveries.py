"""Ann's script reaches Bob's store before her journal does, and Bob records it as `seen`. That is no new write.

Nor is an older script that a machine which was behind wrote out again, or a conflict copy of a known one.
"""

from bisect import bisect, insort
from collections import defaultdict
from operator import attrgetter

from onemind_daemon.merge.graph import Graph, Horizon
from onemind_daemon.merge.records import REWRITTEN_MTIME_S, Kind, Record, Stamp

_ORDER = attrgetter("order")


class Redeliveries:
    def __init__(self, history: Graph) -> None:
        self._history = history
        self._writes: dict[str, list[Record]] = defaultdict(list)
        self._alike: dict[str, list[Record]] = defaultdict(list)
        """Writes and puts, by digest."""
        self._stamped: dict[tuple[str, int], list[Record]] = defaultdict(list)
        self._beside: dict[str, list[Record]] = defaultdict(list)
        """For each anonymous record, the concurrent ones with the same content."""
        self._copied: set[str] = set()

    def add(self, record: Record) -> None:
        if not (record.is_write or (record.kind == Kind.PUT and record.stamp)):
            return
        alike = self._alike[record.stamp.digest if record.stamp else record.digest]
        for other in () if not alike or self._history.knows_all_before(record) else alike:
            if (record.is_anonymous or other.is_anonymous) and not self._history.knows(record, other):
                self._beside[record.id].append(other)
                self._beside[other.id].append(record)
        alike.append(record)
        if record.stamp:
            self._stamped[_second(record.stamp)].append(record)
        if record.is_write:
            insort(self._writes[record.digest], record, key=_ORDER)
        if record.additive:
            self._copied.add(record.digest)

    def involves(self, record: Record) -> bool:
        """Whether it may be a redelivery, or may show that an earlier record was one."""
        same_second = self._stamped.get(_second(record.stamp), ()) if record.stamp else ()
        return record.digest in self._copied or any(other.is_anonymous for other in (record, *same_second))

    def origins(self, seen: Record, horizon: Horizon) -> list[Record]:
        """The writes that `seen` only repeats."""
        if not (seen.is_anonymous and seen.stamp):
            return []
        within = self._history.within
        sources = self._sources(seen, seen.stamp, horizon)
        writes = [write for source in sources for write in self._writes_in(source, seen.digest)]
        if seen.additive and all(write.additive for write in writes):
            writes = [write for write in self._writes[seen.digest] if within(horizon, write)]
        return [write for write in writes if write.seniority < seen.seniority]

    def is_doubtful(self, seen: Record, horizon: Horizon) -> bool:
        """Its content was also written elsewhere. Even if the times differ, it may be a late file and no undo."""
        history, beside = self._history, self._beside.get(seen.id, ()) if seen.is_anonymous else ()
        writes = (w for other in beside if history.within(horizon, other) for w in self._writes_in(other, seen.digest))
        return any(not write.is_anonymous or history.knows(seen, write) for write in writes)

    def _sources(self, seen: Record, stamp: Stamp, horizon: Horizon) -> list[Record]:
        """The records of that very file. Some sync clients change its time, and then a near one has to do."""

        def matching(records: list[Record], leeway_s: float | None = None) -> list[Record]:
            known = (record for record in records if record is not seen and self._history.within(horizon, record))
            return [record for record in known if record.stamp and record.stamp.matches(stamp, leeway_s)]

        exact = matching(self._stamped[_second(stamp)])
        if not all(record.is_anonymous for record in exact):
            return exact
        return exact + [r for r in matching(self._beside[seen.id], REWRITTEN_MTIME_S) if not (exact and r.is_anonymous)]

    def _writes_in(self, source: Record, digest: str) -> list[Record]:
        """A put stands for the latest writes that it knew of and that have its content, and for later copies."""
        if source.is_write:
            return [source]
        knows, writes, latest = self._history.knows, self._writes[digest], list[Record]()
        for index in reversed(range(bisect(writes, source.order, key=_ORDER))):
            write = writes[index]
            if any(knows(later, write) and not later.additive for later in latest):
                break
            if knows(source, write):
                latest.append(write)
        return latest


def _second(stamp: Stamp) -> tuple[str, int]:
    return stamp.digest, stamp.mtime_ns // 10**9
