"""Second thoughts about `seen` records, as the journals that explain them arrive.

Any machine may write a fix. It joins lines, confirms deletions or takes them back. No fix undoes a join,
and a deletion that was taken back stays so. That is why machines that judge differently still come to rest.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from onemind_daemon.merge.diff.align import stretches
from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.diff.grammar import MARKDOWN, Grammar, aligned
from onemind_daemon.merge.diff.likeness import is_distinctive, words
from onemind_daemon.merge.graph import Horizon
from onemind_daemon.merge.infer.base import choose_base
from onemind_daemon.merge.infer.duplicates import find_duplicates, without_foreign_ending
from onemind_daemon.merge.infer.plain_states import PlainStates
from onemind_daemon.merge.infer.wording import reworded
from onemind_daemon.merge.lines.slots import Slot, slots_of
from onemind_daemon.merge.lines.versions import Base, Versions
from onemind_daemon.merge.records import ERASED, REWRITTEN_MTIME_S, Kind, Record


class Reviser:
    def __init__(self, versions: Versions, grammar: Grammar, stamped: list[Record]) -> None:
        self._weave, self._history = versions.weave, versions.weave.history
        self._versions, self._grammar, self._stamped = versions, grammar, stamped
        self.plain_states = PlainStates(versions, stamped)
        self._guesses: list[Record] = []
        self.proposing: dict[str, Record] = {}
        self._doubted: dict[str, Record] = {}
        """The guesses that newer records may prove wrong, and that are to be looked at again."""
        self._found: list[Record] = []
        """The saves that were found in the store, by their files' times."""
        self._missed: dict[str, list[Record]] = defaultdict(list)
        """For each of those, the earlier ones that its machine did not know of."""

    def notice(self, record: Record) -> None:
        if record.is_anonymous and record.stamp and self._grammar is MARKDOWN:
            self._notice_found(record)
        if len(self._history.heads) > 1 and (record.runs or record.stamp):
            self._doubted.update({g.id: g for g in self._guesses if not self._history.knows(record, g)})
        # A new file, or a held write that was accepted, may repeat what another machine has let in meanwhile.
        is_new_file = not record.base.heads and self._grammar is not MARKDOWN  # Markdown is joined by its headings
        if record.kind == Kind.SEEN or (record.kind == Kind.EDIT and (record.replaces or is_new_file)):
            self._guesses.append(record)
            if record.kind == Kind.SEEN or len(self._history.heads) > 1:
                self._doubted[record.id] = record
        if record.kind == Kind.SEEN and record.deleted.keys() - record.reworded:
            self.proposing[record.id] = record
        for decided in record.confirmed:
            self.proposing.pop(decided, None)

    def _notice_found(self, seen: Record) -> None:
        at = bisect(self._found, _mtime(seen), key=_mtime)
        for later in self._found[at:]:
            self._missed[later.id].append(seen)
        if not self._history.knows_all_before(seen):
            self._missed[seen.id] += (other for other in self._found[:at] if not self._history.knows(seen, other))
        self._found.insert(at, seen)

    def missed_by(self, seen: Record) -> list[str]:
        """A phone adds a line, and deletes it again. The laptop finds only the first file, the desktop the second.

        Two phones might have made the same files, so the line stays, as a doubt about the second.
        """
        earlier = (
            save for save in self._missed.get(seen.id, ()) if _mtime(save) < _mtime(seen) and not self.origin(save)
        )
        added = (slot for save in earlier for slot in slots_of(save) if slot.id not in save.moved)
        lacked = [slot for slot in added if not self._weave.has_had(seen.version, slot.id)]
        own = set(map(essence, self._versions.get(seen.version).lines)) if lacked else set()
        return [slot.id for slot in lacked if essence(slot.text) not in own]

    def is_put_back(self, slot: Slot, record: Record) -> bool:
        """A phone deletes a line, and types it again before we confirm that. Joined, the new line would go too."""
        is_proposed = self._any_deletes(self.proposing.values(), slot)
        return is_proposed and self._any_deletes(self._history.unfold(record.base)[0].values(), slot)

    def _any_deletes(self, records: Iterable[Record], slot: Slot) -> bool:
        return any(not record.deleted.keys().isdisjoint(self._weave.line(slot.id)) for record in records)

    def fixes(self, due: Sequence[Record]) -> Iterator[Record]:
        """The caller appends each fix before the next is worked out."""
        deciding = {record.id: record for record in due}
        records, self._doubted = sorted((self._doubted | deciding).values(), key=lambda r: r.order), {}
        for record in records:
            if record.id in deciding or self._may_change(record):
                yield from self._revise(record, record.id in deciding)

    def _may_change(self, record: Record) -> bool:
        """Revising is costly, and can only take back deletions or join lines whose text stands elsewhere too."""
        weave = self._weave
        if record.id in self.proposing or (record.kind == Kind.SEEN and (weave.deletions(record) or not record.runs)):
            return True
        return any(set(weave.like(slot.text)).difference(weave.line(slot.id)) for slot in slots_of(record))

    def _revise(self, record: Record, due: bool) -> Iterator[Record]:
        written = self._versions.get(record.version)
        origin = self.origin(record)
        base, deleted = self._versions.get(record.base), set(record.deleted)
        if origin:
            base, deleted = self._versions.get(origin.version), set()
        elif record.stamp and record.kind == Kind.SEEN and self._has_late_bases(record):
            base, deleted = self._guess_again(record, written)
        known = self._lines_of_base(record, written, base, bool(origin)) if base.version != record.base else {}
        if joined := self._without_retyped(known):
            yield Record(kind=Kind.FIX, joined=joined)

        fix = Record(kind=Kind.FIX, joined=self._duplicates(record, written, base))
        if record.id in self.proposing and (due or origin):
            fix.confirmed[record.id] = tuple(slot for slot in record.deleted if slot in deleted)
        if record.kind == Kind.SEEN and (spared := self._revocable(record) - deleted):
            fix.spared[record.id] = tuple(sorted(spared))
        elif origin and self._grammar is MARKDOWN and self._weave.is_put_back_unchanged(record):
            fix.spared[record.id] = ()  # or it would beat a deletion of the file
        if fix.joined or fix.spared or fix.confirmed:
            yield fix

    def _revocable(self, seen: Record) -> set[str]:
        """A line is erased only once its deletion is beyond dispute, and without its text we would judge worse."""
        slots = self._weave.slots
        return {slot for slot in self._weave.deletions(seen) if slot in slots and slots[slot].text != ERASED}

    def origin(self, seen: Record) -> Record | None:
        """The record of the machine that made this very file, or that knew the version which it names."""
        if not (seen.is_anonymous and seen.stamp):
            return None
        alike = (record for record in self._stamped if record.stamp and record.stamp.digest == seen.stamp.digest)
        for record in sorted(alike, key=lambda record: abs(_mtime(record) - _mtime(seen))):
            if record.kind == Kind.PUT and self._history.knows(record, seen):
                continue  # that file was merged from this very save, so it cannot be its origin
            is_sure = not record.is_anonymous or self._reads_it_better(record, seen)
            if is_sure and (_is_near(record, seen) or (not seen.base_key and self._history.concurrent(record, seen))):
                return record
        return None

    def _reads_it_better(self, record: Record, seen: Record) -> bool:
        """Two machines found one manifest. Whoever knew the base that it names read it right, else who saw less change.

        But nobody saves in order to change nothing. Of two editors with that key, the last to save is likelier open.
        """

        def unlikeliness(save: Record) -> tuple[bool, int, int]:
            changes = len(save.deleted) + sum(len(run.lines) for run in save.runs)
            continued = self._history.records.get(save.base.heads[0]) if save.base.written else None
            return not changes, changes, -continued.clock if continued else 0

        return bool(record.base_key) and (not seen.base_key or unlikeliness(record) < unlikeliness(seen))

    def is_surely_explained(self, seen: Record) -> bool:
        """Two saves far apart in time may merely both have gone back to one text."""
        return bool((origin := self.origin(seen)) and _is_near(origin, seen, REWRITTEN_MTIME_S))

    def _needs_no_guess(self, seen: Record) -> bool:
        """A manifest names its base, or is a daemon's own, whose journal will say which lines it has.

        A skill is switched on and off many times, and joined to the wrong time a switch would be undone.
        A key that stands twice does no harm: it is shown once, and deleted as one.
        """
        return self._grammar is not MARKDOWN and bool(seen.base_key or seen.additive)

    def _has_late_bases(self, seen: Record) -> bool:
        """Whether we have since learnt of plain files that it may have been made from."""
        if self._needs_no_guess(seen) or (seen.agent and not seen.runs):
            return False  # or it was made here, of lines that were all known here
        return any(self._history.concurrent(record, seen) for record in self._stamped)

    def _guess_again(self, seen: Record, written: Base) -> tuple[Base, set[str]]:
        """The best base, given the plain files that have come to light since, and the deletions that still stand.

        If one of those files fits the save as well and never had a deleted line, that deletion is taken back.
        None is added: a file may be so like this save only because it was made from it.
        """
        weave, first = self._weave, self._versions.get(seen.base)
        states = self.plain_states.among([first], written.lines, unaware_of=seen)
        bases = [base for base in states if base is first or not weave.resolve().was_removed(base.slots)]
        known = set(map(essence, written.lines)).intersection(map(essence, filter(words, first.lines)))
        as_good = [base for base in bases if base is not first and known.issubset(map(essence, base.lines))]
        weighed = {record.version for record in self._stamped if self._history.knows(seen, record)}
        late = [base for base in as_good if base.version not in weighed]
        gone = {slot: weave.slots[slot].text for slot in seen.deleted if slot in weave.slots}
        new = [slot.text for slot in slots_of(seen) if slot.id not in seen.moved]
        unseen = {slot for slot in gone if not all(weave.has_had(base.version, slot) for base in late)}
        if unseen and self._grammar is MARKDOWN:
            unseen -= reworded(gone, new, set(written.lines).difference(new))
        return choose_base(written.lines, bases, self._grammar, weave).base, seen.deleted.keys() - unseen

    def _lines_of_base(self, record: Record, written: Base, base: Base, is_origin: bool) -> dict[str, str]:
        """Lines that were recorded as new, and that the better base already had."""
        # One that is already a line of the base is left, or two lines of the base would become one.
        own = (
            {slot for run in record.runs for slot in run.slots()} - self._weave.places(base.slots) - record.moved.keys()
        )
        if self._grammar is not MARKDOWN:  # a key stands once, and wherever its object does
            places = dict(zip(base.lines, base.slots, strict=True))
            keys = zip(written.slots, written.lines, strict=True)
            return {ours: places[key] for ours, key in keys if ours in own and key in places and key != ERASED}
        if is_origin and len(written.slots) == len(base.slots):  # by place, since some text may have expired
            return {ours: theirs for ours, theirs in zip(written.slots, base.slots, strict=True) if ours in own}
        return self._aligned_lines(own, written, base)

    def _aligned_lines(self, own: set[str], written: Base, base: Base) -> dict[str, str]:
        """Short lines read alike all over a file, so they are joined only beside one that is certain."""
        present, joined = self._weave.places(written.slots), dict[str, str]()
        alignment = aligned(base.lines, written.lines, self._grammar)
        for block in stretches(dict(sorted((alignment.same | alignment.moved).items()))):
            ours, theirs = block[0]
            if (ours or theirs) and not self._weave.same_line(written.slots[ours], base.slots[theirs]):
                is_telling = any(written.slots[j] in own and is_distinctive(written.lines[j]) for j, _ in block)
                block = without_foreign_ending(block, written.lines) if is_telling else []
            pairs = [(written.slots[j], base.slots[i]) for j, i in block if base.lines[i] != ERASED]
            joined |= {new: old for new, old in pairs if new in own and old not in present}
        return joined

    def _duplicates(self, record: Record, written: Base, base: Base) -> dict[str, str]:
        history, weave = self._history, self._weave
        saves, past = history.unfold(base.version)
        present, dead = {*written.slots, *base.slots}, weave.resolve().dead

        def eligible(slot: Slot) -> bool:
            """The writer may have had it, though the base does not."""
            if history.knows(slot.record, record) or not present.isdisjoint(weave.line(slot.id)):
                return False
            if self.is_put_back(slot, record):
                return False
            if record.kind == Kind.EDIT:
                return slot.id not in dead and history.concurrent(slot.record, record)
            if self._needs_no_guess(record) and slot.record.stamp != record.stamp:
                return False
            return slot.id not in dead or not self._deleted_for(slot, saves, past)

        return self._without_retyped(find_duplicates(weave, record, eligible, new_file=not record.base.heads))

    def _without_retyped(self, joined: dict[str, str]) -> dict[str, str]:
        """Joined to a line that its writer knew to be deleted, a line would be deleted too."""
        slots, dead = self._weave.slots, self._weave.resolve().dead

        def is_retyped(old: Slot, writer: Record) -> bool:
            was_gone = old.id in dead and self._deleted_for(old, *self._history.unfold(writer.base))
            return was_gone or self.is_put_back(old, writer)

        return {ours: theirs for ours, theirs in joined.items() if not is_retyped(slots[ours], slots[theirs].record)}

    def _deleted_for(self, slot: Slot, saves: dict[str, Record], past: Horizon) -> bool:
        """Whether the line had come and gone for the writer, so that writing it again brings it back."""
        if self._any_deletes(saves.values(), slot) or any(save.kind == Kind.REMOVE for save in saves.values()):
            return True
        return any(self._history.within(past, self._weave.slots[member].record) for member in self._weave.line(slot.id))


def _mtime(seen: Record) -> int:
    return seen.stamp.mtime_ns if seen.stamp else 0


def _is_near(one: Record, other: Record, leeway_s: float | None = None) -> bool:
    return bool(one.stamp and other.stamp and one.stamp.matches(other.stamp, leeway_s))
