"""Every line that a file ever had, as a tree. A function of the set of records, whatever their order."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product

from msgspec import Struct

from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.graph import Graph
from onemind_daemon.merge.lines.slots import Slot, slots_in, slots_of
from onemind_daemon.merge.records import TOP, Kind, Rank, Record, Run, Version


class Remnant(Struct, frozen=True):
    """What a checkpoint keeps of a weave."""

    runs: list[tuple[str, Run]] = []
    """Each with the id of its record."""
    groups: list[list[str]] = []
    """The slots of each line that has several."""
    moves: set[str] = set()
    """The slots that are a line's new place."""
    living: set[str] = set()
    writers: dict[str, set[str]] = {}
    """For each living line that several agents have had a hand in."""
    once_disputed: set[str] = set()
    """The living lines whose change may open an old conflict or doubt again."""


class Weave:
    def __init__(self, history: Graph, start: Remnant | None = None) -> None:
        self.history, self.start = history, start
        self.slots: dict[str, Slot] = {}
        self._by_essence: dict[str, list[str]] = defaultdict(list)
        self.writes: list[Record] = []
        self.removals: list[Record] = []
        self.verdicts: list[Record] = []
        self.forgotten: set[str] = set()
        self.moves: set[str] = set()
        self.members: dict[str, list[str]] = {}
        """For each slot of a line that has several, all of them."""
        self.confirmed: dict[str, set[str]] = defaultdict(set)
        self.spared: dict[str, set[str]] = defaultdict(set)
        self.deleters: dict[str, Record] = {}
        self.rivalries: dict[str, Record] = {}
        """By conflict: the first fix that names it."""
        self.copies: set[str] = set()
        """Lines that a fix wrote for one side of a conflict. Only a verdict shows them."""
        self.replaced: set[str] = set()
        """The slots that a run of rank REPLACEMENT follows."""
        self.buried: set[str] = set()
        """The slots of the `start` that were dead already."""
        self._latest_clock = self._woven = 0
        if start:
            self._begin_with(start)

    def _begin_with(self, start: Remnant) -> None:
        for record, run in start.runs:
            for slot in slots_in([run], self.history.records[record]):
                self._add_slot(slot)
        self.members = {slot: group for group in start.groups for slot in group}
        self.moves, self.buried = set(start.moves), self.slots.keys() - start.living

    def add(self, record: Record) -> bool:
        """Returns whether records of that kind have any bearing on lines."""
        self._latest_clock = max(self._latest_clock, record.clock)
        self._woven += 1
        if record.is_write:
            self.writes.append(record)
            self._add_lines(record)
        elif record.kind == Kind.REMOVE:
            self.removals.append(record)
        elif record.kind == Kind.FIX:
            self._add_lines(record)
            self._add_fix(record)
        elif record.kind == Kind.VERDICT:
            self.deleters[record.id] = record
            self.verdicts.append(record)
        elif record.kind == Kind.FORGET:
            self.forgotten.update(record.erased)
        else:
            return False
        for one, other in [*record.moved.items(), *record.joined.items(), *self._equal_copies(record)]:
            if one in self.slots and other in self.slots and not self.same_line(one, other):
                group = self.line(one) + self.line(other)
                self.members.update(dict.fromkeys(group, group))
        return True

    def _equal_copies(self, record: Record) -> Iterable[tuple[str, str]]:
        """The verdicts on two conflicts may each bring one line back."""
        if record.kind != Kind.VERDICT or not (ours := self._brought_back_by(record)):
            return ()
        # If both sides had met that verdict, its line is an earlier life of this one, and has died since.
        rivals, records = self.slots[ours[0]].record.rivals, self.history.records
        saves = [records[save] for save in (rivals.saves if rivals else ()) if save in records]
        unmet = (verdict for verdict in self.verdicts if not all(self.history.knows(save, verdict) for save in saves))
        pairs = product(ours, (slot for verdict in unmet for slot in self._brought_back_by(verdict)))
        return [(one, other) for one, other in pairs if self.slots[one].text == self.slots[other].text]

    def _brought_back_by(self, verdict: Record) -> list[str]:
        copies = (self.slots[slot] for slot in verdict.kept if slot in self.copies)
        return [copy.id for copy in copies if copy.record.rivals and copy.record.rivals.conflict == verdict.conflict]

    def _add_lines(self, record: Record) -> None:
        self.moves.update(record.moved)
        if record.reworded or (record.kind != Kind.SEEN and record.deleted):
            self.deleters[record.id] = record
        for slot in slots_of(record):
            if slot.after not in self.slots:
                slot.after = TOP
            self._add_slot(slot)

    def _add_slot(self, slot: Slot) -> None:
        known = self.slots.get(slot.id)
        if slot.rank < Rank.INSERTION:
            self.replaced.add(slot.after)
        if known is None:
            self._by_essence[essence(slot.text)].append(slot.id)
        if known is None or slot.record.seniority < known.record.seniority:
            self.slots[slot.id] = slot

    def _add_fix(self, record: Record) -> None:
        if rivals := record.rivals:
            self.copies.update(slot for run in record.runs for slot in run.slots())
            first = self.rivalries.get(rivals.conflict, record)
            self.rivalries[rivals.conflict] = min(first, record, key=lambda fix: fix.order)
        for seen, deleted in record.confirmed.items():
            if seen in self.history.records:
                self.deleters[seen] = self.history.records[seen]
                self.confirmed[seen].update(deleted)
        for seen, slots in record.spared.items():
            self.spared[seen].update(slots)

    def is_followed_by(self, record: Record) -> bool:
        """Whether its writer knew everything that is woven in."""
        return self.history.count_ancestors(record) == self._woven and record.clock > self._latest_clock

    def like(self, text: str) -> list[str]:
        """Every slot that ever had this text, in whatever form."""
        return self._by_essence.get(essence(text), [])

    def line(self, slot: str) -> list[str]:
        return self.members.get(slot) or [slot]

    def places(self, slots: Iterable[str]) -> set[str]:
        """Every slot of the lines that these belong to."""
        return {member for slot in slots for member in self.line(slot)}

    def born(self, slot: str) -> int:
        return min(self.slots[member].record.clock for member in self.line(slot))

    def writers(self, name: str) -> set[str]:
        """The agents that wrote this line, or one of those that it corrects."""
        slot, earlier = self.slots[name], self.start.writers if self.start else {}
        found = {slot.record.agent}
        while slot.id not in earlier and slot.rank == Rank.REPLACEMENT and slot.after in self.slots:
            found.add((slot := self.slots[slot.after]).record.agent)
        return found.union(earlier.get(slot.id, ()))

    def has_had(self, version: Version, slot: str) -> bool:
        places = self.line(slot)
        if any(place in save.kept for save in self.history.saves_in(version) for place in places):
            return False
        return any(map(self.history.shown_by(version), (self.slots[place].record for place in places)))

    def same_line(self, one: str, other: str) -> bool:
        return other in self.line(one)

    def is_put_back_unchanged(self, seen: Record) -> bool:
        """It changes no line, and no fix has found that it was only a late delivery."""
        return not (seen.runs or seen.deleted or seen.id in self.spared)

    def deletions(self, record: Record) -> dict[str, str]:
        """The deletions of this write that are in force."""
        if record.kind in (Kind.EDIT, Kind.FIX):
            return record.deleted
        if record.kind == Kind.VERDICT:
            kept = {slot for other in self.verdicts if self.history.concurrent(other, record) for slot in other.kept}
            return {slot: "" for slot in record.deleted if slot not in kept}
        in_force = self.confirmed.get(record.id, set()).union(record.reworded) - self.spared.get(record.id, set())
        return {slot: new for slot, new in record.deleted.items() if slot in in_force}
