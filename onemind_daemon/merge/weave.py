"""Every line that a file ever had, as a tree. A function of the set of records, whatever their order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from onemind_daemon.merge.history import History
from onemind_daemon.merge.records import TOP, Kind, Rank, Record, Run

_CONTINUATION = 3
"""The rank of a run's next line: whatever was put after a line comes before the rest of its run."""
_MOST_ADVANCES = 100
"""For more records than this, resolving afresh costs less than advancing through each."""


@dataclass(slots=True)
class Slot:
    """One place of one line. A line has several once it was moved, or recorded twice."""

    id: str
    text: str
    after: str
    rank: int
    record: Record
    run: Run

    def sibling_key(self, parent: str) -> tuple[int, int, str]:
        rank = Rank.INSERTION if self.rank == _CONTINUATION and parent != self.after else self.rank
        return rank, self.record.clock if rank == Rank.HEADING else -self.record.clock, self.id


def slots_of(record: Record) -> Iterator[Slot]:
    for run in record.runs:
        after, rank = run.after, run.rank
        for slot, text in zip(run.slots(), run.lines, strict=True):
            yield Slot(slot, text, after, rank, record, run)
            after, rank = slot, _CONTINUATION


def depth_first(slots: Iterable[Slot], parents: dict[str, str], roots: Iterable[str] = (TOP,)) -> list[str]:
    """The roots and all that follows them. `parents` overrides a slot's own place."""
    children: dict[str, list[Slot]] = defaultdict(list)
    for slot in slots:
        children[parents.get(slot.id, slot.after)].append(slot)
    order, stack = [], list(roots)[::-1]
    while stack:
        parent = stack.pop()
        order.append(parent)
        if below := children.pop(parent, None):
            if len(below) > 1:
                below.sort(key=lambda slot: slot.sibling_key(parent), reverse=True)
            stack += [slot.id for slot in below]
    return order


class Weave:
    """Collects records; `resolve` says what they come to."""

    def __init__(self, history: History, records: Sequence[Record] = ()) -> None:
        self.history = history
        self.slots: dict[str, Slot] = {}
        self.by_text: dict[str, list[str]] = defaultdict(list)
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
        self.replaced: set[str] = set()
        """The slots that a run of rank REPLACEMENT follows."""
        self._latest_clock = 0
        self._heads: set[str] = set()
        self._resolved: Resolution | None = None
        self.extend(records)

    def extend(self, records: Sequence[Record]) -> None:
        if len(records) > _MOST_ADVANCES:
            self._resolved = None
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        resolved = self._resolved if self._resolved and self._resolved.is_continued_by(record) else None
        self._latest_clock = max(self._latest_clock, record.clock)
        self._heads.difference_update(record.parents)
        self._heads.add(record.id)
        if record.is_write:
            self._add_write(record)
        elif record.kind == Kind.REMOVE:
            self.removals.append(record)
        elif record.kind == Kind.FIX:
            self._add_fix(record)
        elif record.kind == Kind.VERDICT:
            self.deleters[record.id] = record
            self.verdicts.append(record)
        elif record.kind == Kind.FORGET:
            self.forgotten.update(record.erased)
        else:
            return
        for one, other in [*record.moved.items(), *record.joined.items()]:
            if one in self.slots and other in self.slots and not self.same_line(one, other):
                group = self.line(one) + self.line(other)
                self.members.update(dict.fromkeys(group, group))
        self._resolved = resolved
        if resolved:
            resolved.advance(record)

    def _add_write(self, record: Record) -> None:
        self.writes.append(record)
        self.moves.update(record.moved)
        if record.kind == Kind.EDIT and record.deleted:
            self.deleters[record.id] = record
        for slot in slots_of(record):
            known = self.slots.get(slot.id)
            if slot.after not in self.slots:
                slot.after = TOP
            if slot.rank < Rank.INSERTION:
                self.replaced.add(slot.after)
            if known is None:
                self.by_text[slot.text].append(slot.id)
            if known is None or record.order < known.record.order:
                self.slots[slot.id] = slot

    def _add_fix(self, record: Record) -> None:
        for seen, deleted in record.confirmed.items():
            if seen in self.history.records:
                self.deleters[seen] = self.history.records[seen]
                self.confirmed[seen].update(deleted)
        for seen, slots in record.spared.items():
            self.spared[seen].update(slots)

    def is_followed_by(self, record: Record) -> bool:
        """Whether its writer knew everything that is woven in."""
        return self._heads.issubset(record.parents) and record.clock > self._latest_clock

    def line(self, slot: str) -> list[str]:
        return self.members.get(slot) or [slot]

    def same_line(self, one: str, other: str) -> bool:
        return other in self.line(one)

    def deletions(self, record: Record) -> dict[str, str]:
        """The deletions of this write that are in force."""
        if record.kind == Kind.EDIT:
            return record.deleted
        if record.kind == Kind.VERDICT:
            kept = {slot for other in self.verdicts if self.history.concurrent(other, record) for slot in other.kept}
            return {slot: "" for slot in record.deleted if slot not in kept}
        in_force = self.confirmed.get(record.id, set()) - self.spared.get(record.id, set())
        return {slot: new for slot, new in record.deleted.items() if slot in in_force}

    def resolve(self) -> "Resolution":
        self._resolved = self._resolved or Resolution(self)
        return self._resolved


class Resolution:
    """Which lines are alive, and in what order."""

    def __init__(self, weave: Weave) -> None:
        self._weave = weave
        self._history = history = weave.history
        self.overruled = {r.id: edits for r in weave.removals if (edits := self._edits_unknown_to(r))}
        """For each removal that did not take effect, the edits that it had not seen."""
        self.removed = history.horizon(
            head for removal in weave.removals if removal.id not in self.overruled for head in removal.base.heads
        )
        self.exists = any(not history.within(self.removed, write) and self._counts(write) for write in weave.writes)
        gone = [slot for record in weave.deleters.values() for slot in weave.deletions(record)]
        gone += weave.forgotten
        if self.removed:
            gone += [slot.id for slot in weave.slots.values() if history.within(self.removed, slot.record)]
        self.dead = {member for slot in gone for member in weave.line(slot)}
        self._successors: dict[str, set[str]] = defaultdict(set)
        self._contested: set[str] = set()
        for record in weave.deleters.values():
            self._note_successors(record)

    def _note_successors(self, record: Record) -> None:
        weave = self._weave
        for old, new in weave.deletions(record).items():
            if new in weave.slots and old in weave.slots:
                (replacements := self._successors[self.home(old)]).add(self.home(new))
                if len(replacements) > 1:
                    self._contested.add(self.home(old))

    def is_continued_by(self, record: Record) -> bool:
        """Whether this is the everyday edit: the latest of all, with new lines right after lines that are shown.

        Such an edit costs as much as the file is long, and not as much as its history.
        """
        weave, history = self._weave, self._history
        if record.kind != Kind.EDIT or record.moved or record.joined or self.overruled or "lines" not in vars(self):
            return False
        base = history.horizon(record.base.heads)
        if not weave.is_followed_by(record) or not all(history.within(base, removal) for removal in weave.removals):
            return False
        anchors = {TOP, *self.lines}
        for run in record.runs:
            comes_first = run.rank == Rank.REPLACEMENT or (
                run.rank == Rank.INSERTION and weave.replaced.isdisjoint(weave.line(run.after))
            )
            if not comes_first or run.after not in anchors or any(slot in weave.slots for slot in run.slots()):
                return False
            anchors.update(run.slots())
        return True

    def advance(self, record: Record) -> None:
        """Only for a record that continues this, once the weave has it."""
        self.exists = True
        self.dead.update(member for slot in record.deleted for member in self._weave.line(slot))
        order = depth_first(slots_of(record), {}, [TOP, *self.lines])
        self.lines = [slot for slot in order[1:] if slot not in self.dead]
        self._note_successors(record)

    def was_removed(self, slots: Sequence[str]) -> bool:
        """Whether these lines belong to a life of the file that a removal has ended."""
        records = (self._weave.slots[slot].record for slot in slots)
        return bool(self.removed) and any(self._history.within(self.removed, record) for record in records)

    def _counts(self, write: Record) -> bool:
        """False for a `seen` record that turned out to repeat other records."""
        weave = self._weave
        if write.kind == Kind.EDIT or not (write.runs or write.deleted) or weave.deletions(write):
            return True
        return any(weave.slots[self.home(slot)].record is write for run in write.runs for slot in run.slots())

    def _edits_unknown_to(self, removal: Record) -> list[Record]:
        known = self._history.horizon(removal.base.heads)
        return [
            write
            for write in self._weave.writes
            if not self._history.within(known, write)
            and not self._history.within(self._history.horizon(write.base.heads or [write.id]), removal)
            and self._counts(write)
        ]

    def home(self, slot: str) -> str:
        """The line's first place: where it was written, in preference to where it was merely seen."""
        weave = self._weave
        if slot not in weave.members:
            return slot
        places = [weave.slots[member] for member in weave.members[slot]]
        return min(places, key=lambda s: (s.id in weave.moves, s.record.kind == Kind.SEEN, s.record.order, s.id)).id

    def _moves(self, slot: str) -> list[Slot]:
        """The line's moves, newest first."""
        weave = self._weave
        moves = [weave.slots[member] for member in weave.line(slot) if member in weave.moves]
        return sorted(moves, key=lambda move: (move.record.order, move.id), reverse=True)

    def shown(self, slot: str) -> str:
        moves = self._moves(slot)
        return moves[0].id if moves else self.home(slot)

    def _parent(self, slot: Slot) -> str:
        """A line follows its predecessor through every move that was made in ignorance of it."""
        for move in self._moves(slot.after):
            if move.id == slot.after or not self._history.knows(move.record, slot.record):
                return move.id
        return self.home(slot.after)

    @cached_property
    def lines(self) -> list[str]:
        slots, members = self._weave.slots, self._weave.members
        parents = {slot.id: self._parent(slot) for slot in slots.values() if slot.after in members}
        order = depth_first(slots.values(), parents)
        if len(order) <= len(slots):
            reached = set(order)  # the rest followed one another in a circle, and stay where they were written
            order = depth_first(slots.values(), {slot: to for slot, to in parents.items() if slot in reached})
        dead = self.dead
        return [slot for slot in order[1:] if slot not in dead and (slot not in members or self.shown(slot) == slot)]

    def rival_rewrites(self) -> Iterator[tuple[str, list[Slot], list[Slot]]]:
        """Each line whose replacements end in different live texts, with those replacements and their ends."""
        weave = self._weave
        for original in sorted(self._contested):
            replacements = self._successors[original]
            branches = [self._live_ends(first) for first in replacements]
            texts = {frozenset(weave.slots[end].text for end in ends) for ends in branches if ends}
            if len(texts) > 1:
                ends = sorted(set().union(*branches))
                yield original, [weave.slots[slot] for slot in replacements], [weave.slots[slot] for slot in ends]

    def _live_ends(self, first: str) -> set[str]:
        visited, queue = set(), [first]
        while queue:
            if (slot := queue.pop()) not in visited:
                visited.add(slot)
                queue += self._successors.get(slot, ())
        return visited - self.dead
