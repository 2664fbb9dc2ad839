"""One file's records, and which of them knew of which."""

from collections import defaultdict
from collections.abc import Iterable

from onemind_daemon.merge.records import Record

Horizon = dict[int, int]
"""A set of records closed under ancestry: how far it reaches along each chain."""


class History:
    """Admits a record once its parents are in.

    Ancestry is answered by cutting the graph into chains as it grows. Chains do not depend on
    machine ids, so the answers stay right when two hosts have written under one id.
    """

    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        self._heads: set[str] = set()
        self._waiting: dict[str, list[Record]] = defaultdict(list)
        self._places: dict[str, tuple[int, int]] = {}
        self._horizons: dict[str, Horizon] = {}
        self._chain_lengths: list[int] = []

    @property
    def heads(self) -> tuple[str, ...]:
        return tuple(sorted(self._heads))

    @property
    def incomplete(self) -> bool:
        """Some record waits for a parent that has not arrived."""
        return bool(self._waiting)

    def add(self, record: Record) -> list[Record]:
        """Returns the records that this one lets in, parents first."""
        admitted, queue = [], [record]
        while queue:
            record = queue.pop()
            if record.id in self.records:
                continue
            if missing := next((parent for parent in record.parents if parent not in self.records), None):
                self._waiting[missing].append(record)
                continue
            self._admit(record)
            admitted.append(record)
            queue += self._waiting.pop(record.id, [])
        return admitted

    def horizon(self, heads: Iterable[str]) -> Horizon:
        reach: Horizon = {}
        for head in heads:
            for chain, length in self._horizons.get(head, {}).items():
                reach[chain] = max(reach.get(chain, 0), length)
        return reach

    def within(self, horizon: Horizon, record: Record) -> bool:
        chain, position = self._places[record.id]
        return horizon.get(chain, 0) >= position

    def knows(self, later: Record, earlier: Record) -> bool:
        return self.within(self._horizons[later.id], earlier)

    def concurrent(self, one: Record, other: Record) -> bool:
        return not self.knows(one, other) and not self.knows(other, one)

    def up_to(self, heads: Iterable[str]) -> list[Record]:
        horizon = self.horizon(heads)
        return [record for record in self.records.values() if self.within(horizon, record)]

    def _admit(self, record: Record) -> None:
        horizon = self.horizon(record.parents)
        chain = next((c for c, length in horizon.items() if length == self._chain_lengths[c]), None)
        if chain is None:
            chain = len(self._chain_lengths)
            self._chain_lengths.append(0)
        self._chain_lengths[chain] += 1
        horizon[chain] = self._chain_lengths[chain]
        self._places[record.id] = (chain, horizon[chain])
        self._horizons[record.id] = horizon
        self.records[record.id] = record
        self._heads.difference_update(record.parents)
        self._heads.add(record.id)
