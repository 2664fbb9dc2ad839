"""One file's records, and which of them knew of which."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from onemind_daemon.merge.records import Record, Version

Horizon = dict[int, int]
"""A set of records closed under ancestry: how far it reaches along each chain."""


class _Place(Struct, frozen=True, gc=False):
    chain: int
    position: int
    beside: Horizon
    """How far the record knows the other chains. A stretch without merges shares one."""
    number: int
    """In the order of admission."""


class Graph:
    """Admits a record once its parents are in.

    Ancestry is answered by cutting the graph into chains as it grows. Chains do not depend on
    machine ids, so the answers stay right when two hosts have written under one id.
    """

    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        self._heads: set[str] = set()
        self._waiting: dict[str, list[Record]] = defaultdict(list)
        self._places: dict[str, _Place] = {}
        self._chains: list[list[Record]] = []
        self.cut_record: Record | None = None
        """The last of the checkpoint, if it begins with one."""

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

    def number_of(self, record: str) -> int:
        """In the order of admission."""
        return self._places[record].number

    def covers(self, version: Version) -> bool:
        """Whether it is the checkpoint's version, or a later one. A save of lines also needs the version below it."""
        if not self.cut_record:
            return True
        first = self.cut + (version.written and not self.cut_record.digest)
        return all(head in self._places and self.number_of(head) >= first for head in version.heads)

    def or_the_cut(self, version: Version) -> Version:
        return Version((self.cut_record.id,)) if self.cut_record and not self.covers(version) else version

    @property
    def cut(self) -> int:
        return self.number_of(self.cut_record.id) if self.cut_record else -1

    def among(self, records: Sequence[Record]) -> Iterator[tuple[str, ...]]:
        """The parents that each would have if there were only these, which are in the order of admission."""
        on_chain: dict[int, list[Record]] = defaultdict(list)
        for record in records:
            reach = self.horizon([record.id])
            known = (next((r for r in reversed(on_chain[chain]) if self.within(reach, r)), None) for chain in reach)
            yield tuple(parent.id for parent in known if parent)
            on_chain[self._places[record.id].chain].append(record)

    def horizon(self, heads: Iterable[str]) -> Horizon:
        reach: Horizon = {}
        for place in filter(None, map(self._places.get, heads)):
            for chain, length in (*place.beside.items(), (place.chain, place.position)):
                reach[chain] = max(reach.get(chain, 0), length)
        return reach

    def within(self, horizon: Horizon, record: Record) -> bool:
        place = self._places[record.id]
        return horizon.get(place.chain, 0) >= place.position

    def knows(self, later: Record, earlier: Record) -> bool:
        ours, theirs = self._places[later.id], self._places[earlier.id]
        return theirs.position <= (ours.position if ours.chain == theirs.chain else ours.beside.get(theirs.chain, 0))

    def count_ancestors(self, record: Record) -> int:
        return sum(self.horizon([record.id]).values()) - 1

    def knows_all_before(self, record: Record) -> bool:
        """Whether it was the only head when it was admitted."""
        return self.count_ancestors(record) == self._places[record.id].number

    def concurrent(self, one: Record, other: Record) -> bool:
        return not self.knows(one, other) and not self.knows(other, one)

    def saves_in(self, version: Version) -> Iterator[Record]:
        """The save that it is, if any, then the save that this was made from, and so on."""
        passed = set()  # only a damaged journal has a circle
        while version.written and version.heads and (save := self.records.get(version.heads[0])):
            if save.id in passed:
                return
            passed.add(save.id)
            yield save
            version = save.base

    def unfold(self, version: Version) -> tuple[dict[str, Record], Horizon]:
        """What someone who holds `version` has seen: saves that were each made from the last, and the merge below.

        That is less than the horizon of the last save, whose machine may have known more than its writer.
        """
        saves = list(self.saves_in(version))
        return {save.id: save for save in saves}, self.horizon((saves[-1].base if saves else version).heads)

    def shown_by(self, version: Version) -> Callable[[Record], bool]:
        saves, below = self.unfold(version)
        return lambda record: self.within(below, record) or record.id in saves

    def up_to(self, heads: Iterable[str], beyond: Horizon | None = None) -> list[Record]:
        """Parents first."""
        stretches = (
            self._chains[chain][(beyond or {}).get(chain, 0) : end] for chain, end in self.horizon(heads).items()
        )
        return list(heapq.merge(*stretches, key=lambda record: self._places[record.id].number))

    def _admit(self, record: Record) -> None:
        chain, beside = self._chain_for(record)
        self._chains[chain].append(record)
        self._places[record.id] = _Place(chain, len(self._chains[chain]), beside, len(self.records))
        self.records[record.id] = record
        self._heads.difference_update(record.parents)
        self._heads.add(record.id)

    def _chain_for(self, record: Record) -> tuple[int, Horizon]:
        """One whose end it knows, or else a new one; and what it knows of the others."""
        if len(record.parents) == 1:
            parent = self._places[record.parents[0]]
            if parent.position == len(self._chains[parent.chain]):
                return parent.chain, parent.beside
        known = self.horizon(record.parents)
        chain = next((chain for chain, length in known.items() if length == len(self._chains[chain])), None)
        if chain is None:
            self._chains.append([])
        return len(self._chains) - 1 if chain is None else chain, known
