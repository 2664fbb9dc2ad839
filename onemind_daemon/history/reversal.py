"""Taking saves back in one file, while keeping what others have done to it since."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile

from onemind_daemon.history.draft import Draft
from onemind_daemon.merge.diff.form import is_heading, last_changed
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import ERASED, Kind, Rank, Record, Version
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.merge.whole.combining import can_combine, combine
from onemind_daemon.store import layout, team_header


class Why(StrEnum):
    CHANGED = "it was changed since"
    DELETED = "it was deleted since"
    MOVED = "it was moved since"
    SHARED = "someone else made that change too"
    HEADING = "others have written under it since"
    ERASED = "the earlier text has expired, or was forgotten"
    NOT_HERE = "the earlier version has not arrived yet"
    IGNORED = "the manifest ignores it"
    OWNER = "an owner is changed with `onemind team transfer`"
    CONFLICT = "it is one side of an open conflict; `onemind resolve` settles that"
    TAKEN = "another file has its old name"
    SKILL = "others have worked on this skill since; `onemind skills remove` removes it"
    NO_SKILL = "that skill is gone"


@dataclass(frozen=True)
class Left:
    """What cannot be taken back: a line or, without one, the file."""

    path: str
    why: str
    line: str = ""


class Reversal(ABC):
    """Nothing changes until `write`."""

    def __init__(self, document: Document) -> None:
        self.document, self.left = document, list[Left]()
        self.exists = self.existed = not document.holds(None, document.merged)
        self.executable = document.executable

    def leave(self, why: str, line: str = "") -> None:
        self.left.append(Left(self.document.path, why, line))

    @property
    @abstractmethod
    def content(self) -> bytes | None: ...

    @property
    @abstractmethod
    def is_changed(self) -> bool: ...

    @property
    def changes_mode(self) -> bool:
        return self.exists and self.executable != self.document.executable

    @abstractmethod
    def reverse(self, records: Sequence[Record]) -> None:
        """The writes and removals of one save, its own first. Call it for later saves first."""

    @abstractmethod
    def write(self) -> None: ...


def carry_over(document: Document, start: Version, end: Version, onto: bytes | None) -> bytes | Why | None:
    """What the change between two versions of a whole file makes of `onto`, or why it cannot be made there.

    Only a log or a JSON file can take it once someone has changed that file. Raises ContentMissing.
    """
    if document.holds(onto, end):
        return onto
    is_unchanged = document.holds(onto, start)
    if not is_unchanged and (onto is None or not can_combine(document.path)):
        return Why.DELETED if onto is None else Why.CHANGED
    old, new = onto if is_unchanged else document.content(start), document.content(end)
    if not (document.holds(old, start) and document.holds(new, end)):
        return Why.ERASED
    if is_unchanged:
        return new
    combined = combine(document.path, old or b"", onto or b"", new or b"")
    return Why.CHANGED if combined is None else combined


class WholeReversal(Reversal):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._data: bytes | None = None
        self._is_touched = False

    @property
    def content(self) -> bytes | None:
        return self._data if self._is_touched else self.document.content(self.document.merged)

    @property
    def is_changed(self) -> bool:
        return self._is_touched and not self.document.holds(self._data, self.document.merged)

    def reverse(self, records: Sequence[Record]) -> None:
        """A save that stands gives way to what it found. One that was combined with others gives up its own part."""
        save, found = records[0], Version(min(records, key=lambda record: record.order).parents)
        try:
            stands = self.document.holds(now := self.content, save.version)
            result = carry_over(self.document, save.version, found if stands else save.base, now)
        except ContentMissing as missing:
            self.leave(f"{missing.reason}. {missing.remedy.removesuffix('.')}")
            return
        if not isinstance(result, Why):
            self.become(result)
        elif not self.document.holds(now, found):
            self.leave(result)

    def become(self, data: bytes | None) -> None:
        self._data, self._is_touched, self.exists = data, True, data is not None

    def write(self) -> None:
        if self.is_changed:
            self.document.overwrite(self._data)


class LineReversal(Reversal):
    def __init__(self, document: LineDocument, void: set[str], records: Sequence[Record]) -> None:
        """`records` are to be taken back. `void` has their ids, and those of all that were taken back before."""
        super().__init__(document)
        self.draft, self._weave, self._graph, self._void = Draft(document), document.weave, document.history, void
        self._versions, self._before = document.versions, dict[str, tuple[bool, list[str]]]()
        for record in sorted(records, key=lambda record: record.order):  # versions are built fastest in this order
            if record.deleted or record.moved or record.kind == Kind.REMOVE or self._may_be_first(record):
                self._state_before(record)
        rivalries = {conflict.id for conflict in document.conflicts()} & self._weave.rivalries.keys()
        self._rivals = {
            s for each in self._weave.resolve().unsettled_rivals if each.conflict in rivalries for s in each.saves
        }
        """Two rewrites of a passage, one of which is hidden meanwhile."""
        self._writers: dict[str, list[Record]] = defaultdict(list)
        for write in (write for write in self._weave.writes if self._stands(write) and not write.is_anonymous):
            for slot in (slot for run in write.runs for slot in run.slots() if slot not in write.moved):
                self._writers[self._weave.resolve().home(slot)].append(write)

    def _may_be_first(self, record: Record) -> bool:
        earlier = (write for write in self._weave.writes if write.id != record.id and self._graph.knows(record, write))
        return bool(self._weave.removals) or not any(earlier)

    def _state_before(self, record: Record) -> tuple[bool, list[str]]:
        """Whether the file existed, and its slots."""
        if record.id not in self._before:
            resolution = self._versions.weave_at(Version(record.parents)).resolve()
            self._before[record.id] = resolution.exists, list(resolution.lines)
        return self._before[record.id]

    def _stands(self, record: Record) -> bool:
        """Whether it is someone else's change, which is to be kept."""
        return record.id not in self._void and not record.undoes

    @property
    def content(self) -> bytes | None:
        return self.draft.document.grammar.join(self.draft.lines).encode() if self.exists else None

    @property
    def is_changed(self) -> bool:
        return self.exists != self.existed or (self.exists and self.draft.is_changed)

    def _leave_line(self, why: Why, slot: str) -> None:
        """Blank lines, and the date of the last change, are not worth a word."""
        if (text := self._weave.slots[slot].text).strip() and not last_changed(text):
            self.leave(why, text)

    def reverse(self, records: Sequence[Record]) -> None:
        if any(record.id in self._rivals for record in records):
            self.leave(Why.CONFLICT)
            return
        for record in sorted(records, key=lambda record: record.order, reverse=True):
            if record.kind == Kind.REMOVE:
                self.bring_back(record)
            elif not (self.exists and self._outlives_removals(record)):
                if record.deleted or record.moved:
                    self.leave(Why.DELETED)
            else:
                self._reverse_edit(record)
                is_first = self._may_be_first(record) and not self._state_before(record)[0]
                self.exists = not (is_first and self._is_empty())

    def _outlives_removals(self, record: Record) -> bool:
        """False if the file was deleted after it, and what has its name now is another."""
        later = (r for r in self._weave.removals if self._stands(r) and self._graph.knows(r, record))
        return all(removal.id in self._weave.resolve().overruled for removal in later)

    def _is_empty(self) -> bool:
        lines, path = self.draft.lines, self.document.path
        if layout.is_team_file(path):
            lines = [line for line in team_header.substance(self.content) if line != "---"]
        return path != layout.MANIFEST and not any(line.strip() for line in lines)

    def bring_back(self, removal: Record) -> None:
        existed, before = self._state_before(removal)
        if removal.moved_to and not existed:  # it only says where the file went
            existed, before = True, list(self._versions.get(removal.base).slots)
        gone = [
            slot for slot in before if not self.draft.find(slot, rewritten=True) and self._may_return(slot, removal)
        ]
        self.draft.put(gone, before)
        self.exists = self.exists or bool(gone) or (existed and not before)

    def _reverse_edit(self, record: Record) -> None:
        draft, deletions = self.draft, self._weave.deletions(record)
        before = self._state_before(record)[1] if record.deleted or record.moved else []
        had = self._weave.places(before)
        olds = {new: old for old, new in deletions.items() if new and old in had}
        added = [slot for run in record.runs for slot in run.slots() if slot not in record.moved]
        going, swaps = {}, {}
        if record.kind == Kind.VERDICT:  # it showed the side that was hidden
            going = {key: slot for slot in record.kept if slot not in had and (key := draft.find(slot))}
        for slot in added:
            old = olds.get(slot)
            is_back = bool(old and draft.key(old) in draft.order)
            if not (key := draft.find(slot)):
                is_changed = draft.find(slot, rewritten=True)
                if (is_changed or old) and not is_back:
                    self._leave_line(Why.CHANGED if is_changed else Why.DELETED, slot)
            elif self._is_also_by_another(slot, record):
                self._leave_line(Why.SHARED, slot)
            elif not old and self._was_moved_since(slot, record):
                self._leave_line(Why.MOVED, slot)
            elif old and not is_back and self._may_return(old, record):
                swaps[key] = old
            elif not (old and draft.is_erased(old)) and not (is_back and old and draft.key(old) == key):
                going[key] = slot
        draft.swap(swaps)
        swapped = set(swaps.values())
        draft.remove(going.keys() - self._headings_in_use(going, record))
        deleted = (old for old, new in deletions.items() if not new and old in had and not draft.find(old))
        returning = [slot for slot in deleted if self._may_return(slot, record)]
        # An undo can rewrite a line and move it, both at once.
        returning += [
            old for new, old in olds.items() if old in swapped and self._weave.slots[new].rank >= Rank.INSERTION
        ]
        draft.put([*returning, *self._moving_back(record)], before)

    def _is_also_by_another(self, slot: str, record: Record) -> bool:
        writers = self._writers.get(self._weave.resolve().home(slot), ())
        return any(not self._graph.knows(writer, record) for writer in writers)

    def _was_moved_since(self, slot: str, record: Record) -> bool:
        moves = (self._weave.slots[each] for each in self._weave.line(slot) if each in self._weave.moves)
        later = (move for move in moves if self._stands(move.record) and self._graph.knows(move.record, record))
        return any(move.rank != Rank.REPLACEMENT for move in later)

    def _may_return(self, slot: str, record: Record) -> bool:
        """Not if someone else has deleted or rewritten it too."""
        if self.draft.is_erased(slot):
            self.leave(Why.ERASED, ERASED)
            return False
        for other, new in self.draft.deletions.get(self.draft.key(slot), ()):
            may_be_the_same_save = other.is_anonymous and not self._graph.knows(other, record)
            if self._stands(other) and (self.draft.find(new, rewritten=True) if new else not may_be_the_same_save):
                if not new:
                    self._leave_line(Why.SHARED, slot)
                return False
        return True

    def _moving_back(self, record: Record) -> Iterator[str]:
        """A line that only got another form counts as moved to where it was. It gets its old form, and stays."""
        for slot, source in record.moved.items():
            if (key := self.draft.find(slot)) and self.draft.text(key) == self._weave.slots[slot].text:
                self.draft.restyle(source)
            if self._weave.slots[slot].rank == Rank.REPLACEMENT:
                continue
            if self._was_moved_since(slot, record):
                self._leave_line(Why.MOVED, slot)
            elif key := self.draft.find(slot, rewritten=True):
                yield key

    def _headings_in_use(self, going: dict[str, str], record: Record) -> set[str]:
        """Ann adds a section, and Bob a line to it. Without her heading, his line would be about something else."""
        draft, kept = self.draft, set[str]()
        if draft.document.grammar is not MARKDOWN or not any(is_heading(draft.text(key)) for key in going):
            return kept
        order, slots = list(draft.order), self._weave.slots
        for index, heading in ((i, key) for i, key in enumerate(order) if key in going and is_heading(draft.text(key))):
            section = takewhile(lambda key: not is_heading(draft.text(key)), order[index + 1 :])
            staying = (slots[key] for key in section if key not in going and key in slots and slots[key].text.strip())
            if any(self._stands(line.record) and self._graph.knows(line.record, record) for line in staying):
                self._leave_line(Why.HEADING, going[heading])
                beside = (order[i] for i in (index - 1, index + 1) if 0 <= i < len(order))
                kept |= {heading, *(key for key in beside if not draft.text(key).strip())}
        return kept

    def write(self) -> None:
        if not self.exists:
            self.document.overwrite(None)
        elif self.is_changed:
            self.document.append(self.draft.record())
