"""What a weave comes to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from onemind_daemon.merge.lines.slots import Slot, depth_first, slots_of
from onemind_daemon.merge.lines.weave import Weave
from onemind_daemon.merge.records import TOP, Kind, Rank, Record, Rivals

_MOST_ADVANCES = 100
"""For more records than this, resolving afresh costs less than advancing through each."""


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
        gone += weave.forgotten | weave.buried
        if self.removed:
            gone += [slot.id for slot in weave.slots.values() if history.within(self.removed, slot.record)]
        self.dead = weave.places(gone)
        self._successors: dict[str, set[str]] = defaultdict(set)
        self._heirs: dict[str, set[str]] = defaultdict(set)
        """Those successors that are about the same thing."""
        self._contested: set[str] = set()
        for record in weave.deleters.values():
            self._note_successors(record)

    def _note_successors(self, record: Record) -> None:
        weave, displaced = self._weave, set(record.displaced)
        # A line that a verdict brings back is a copy, and goes on where the original ended.
        returned = [(weave.slots[copy].after, copy) for copy in weave.copies.intersection(record.kept)]
        for old, new in (*weave.deletions(record).items(), *(returned if record.kind == Kind.VERDICT else ())):
            if new in weave.slots and old in weave.slots:
                (replacements := self._successors[self.home(old)]).add(self.home(new))
                if old not in displaced:
                    self._heirs[self.home(old)].add(self.home(new))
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
        anchors, last = {TOP, *self.lines}, self.lines[-1] if self.lines else TOP
        for run in record.runs:
            comes_first = run.rank == Rank.REPLACEMENT or (
                run.rank == Rank.INSERTION and weave.replaced.isdisjoint(weave.line(run.after))
            )
            if run.after == last:  # no line is shown that it could come after
                comes_first, last = comes_first or run.rank == Rank.SECTION, run.slot(len(run.lines) - 1)
            if not comes_first or run.after not in anchors or any(slot in weave.slots for slot in run.slots()):
                return False
            anchors.update(run.slots())
        return True

    def advance(self, record: Record) -> None:
        """Only for a record that continues this, once the weave has it."""
        self.exists = True
        self.dead |= self._weave.places(record.deleted)
        order = depth_first(slots_of(record), {}, [TOP, *self.lines])
        self.lines = [slot for slot in order[1:] if slot not in self.dead]
        self._note_successors(record)

    def was_removed(self, slots: Sequence[str]) -> bool:
        """Whether any of these lines went when the file was deleted, even if a new file has its name since."""
        records = (self._weave.slots[slot].record for slot in slots)
        return bool(self.removed) and any(self._history.within(self.removed, record) for record in records)

    def _counts(self, write: Record) -> bool:
        """False for a `seen` record that turned out to repeat other records."""
        weave = self._weave
        if write.kind == Kind.EDIT or weave.is_put_back_unchanged(write) or weave.deletions(write):
            return True
        return any(weave.slots[self.home(slot)].record is write for run in write.runs for slot in run.slots())

    def _edits_unknown_to(self, removal: Record) -> list[Record]:
        was_shown = self._history.shown_by(removal.base)
        return [
            write
            for write in self._weave.writes
            if not was_shown(write)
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
        """Ann moves a line while Bob adds one after it. His line follows hers to its new place."""
        for move in self._moves(slot.after):
            if move.id == slot.after or not self._history.knows(move.record, slot.record):
                return move.id
        return self.home(slot.after)

    @cached_property
    def unsettled_rivals(self) -> list[Rivals]:
        settled = {verdict.conflict for verdict in self._weave.verdicts}
        return [fix.rivals for conflict, fix in self._weave.rivalries.items() if fix.rivals and conflict not in settled]

    @cached_property
    def hidden(self) -> set[str]:
        """While two rewrites of a passage are in conflict, agents read one of them."""
        weave = self._weave
        chosen = {slot for verdict in weave.verdicts for slot in verdict.kept}
        return weave.places(slot for rivals in self.unsettled_rivals for slot in rivals.hidden) | (
            weave.copies - chosen
        )

    @cached_property
    def lines(self) -> list[str]:
        dead, members = self.dead | self.hidden, self._weave.members
        return [slot for slot in self.order if slot not in dead and (slot not in members or self.shown(slot) == slot)]

    @property
    def order(self) -> list[str]:
        """Of all slots, dead or alive."""
        return self.tree()[0]

    def tree(self) -> tuple[list[str], dict[str, str]]:
        """That order, and the slots that follow another than the one after which they were written."""
        slots, members = self._weave.slots, self._weave.members
        parents = {slot.id: self._parent(slot) for slot in slots.values() if slot.after in members}
        order = depth_first(slots.values(), parents)
        if len(order) <= len(slots):
            reached = set(order)  # the rest followed one another in a circle, and stay where they were written
            order = depth_first(slots.values(), parents := {s: to for s, to in parents.items() if s in reached})
        return order[1:], parents

    def rival_rewrites(self) -> Iterator[tuple[str, list[Slot], list[Slot]]]:
        """Each line whose replacements end in different live texts, with those replacements and their ends."""
        weave = self._weave
        for original in sorted(self._contested):
            replacements = self._successors[original]
            branches = [self.heirs(first) for first in replacements]
            texts = {frozenset(weave.slots[end].text for end in ends) for ends in branches if ends}
            if len(texts) > 1:
                ends = sorted(set().union(*branches))
                yield original, [weave.slots[slot] for slot in replacements], [weave.slots[slot] for slot in ends]

    def ends_of_rivals(self) -> set[str]:
        """The lines that stand side by side in place of one, be that a conflict or not."""
        ends = ({frozenset(self.heirs(first)) for first in self._successors[old]} for old in self._contested)
        return {end for branches in ends if len(branches - {frozenset()}) > 1 for branch in branches for end in branch}

    def live_ends(self, first: str) -> set[str]:
        """The line itself, or those that have its place now."""
        return self._living(first, self._successors)

    def heirs(self, first: str) -> set[str]:
        """The line itself, or those that say it in other words now."""
        return self._living(first, self._heirs)

    def _living(self, first: str, successors: dict[str, set[str]]) -> set[str]:
        visited, queue = set(), [first]
        while queue:
            if (slot := queue.pop()) not in visited:
                visited.add(slot)
                queue += successors.get(slot, ())
        return visited - self.dead


class ResolvedWeave(Weave):
    """A weave that keeps its resolution from one record to the next, where it can."""

    _resolved: Resolution | None = None

    def extend(self, records: Sequence[Record]) -> None:
        if len(records) > _MOST_ADVANCES:
            self._resolved = None
        for record in records:
            self.add(record)

    def add(self, record: Record) -> bool:
        continued = self._resolved if self._resolved and self._resolved.is_continued_by(record) else None
        if bears_on_lines := super().add(record):
            self._resolved = continued
            if continued:
                continued.advance(record)
        return bears_on_lines

    def resolve(self) -> Resolution:
        self._resolved = self._resolved or Resolution(self)
        return self._resolved
