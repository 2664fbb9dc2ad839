"""What speaks for a lookalike, such as `notes-laptop.md`, being a conflict copy."""

from dataclasses import dataclass
from enum import Enum, auto

from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Record, Stamp
from onemind_daemon.store import layout
from onemind_daemon.store.conflict_names import Copy


class Evidence(Enum):
    AGAINST = auto()
    """A person has duplicated the original."""
    NONE = auto()
    WEAK = auto()
    """Enough to tell the user."""
    STRONG = auto()
    """Enough to merge it, unless another machine's journal soon shows it to be a note."""
    PROOF = auto()


@dataclass(frozen=True)
class Lookalike:
    path: str
    kind: Copy
    data: bytes
    stamp: Stamp
    original: Document | None
    successor: Stamp | None
    """The file that has the original's name now."""

    def is_current(self) -> bool:
        """It is the original's latest file, so a person may just have duplicated or renamed that."""
        document = self.original
        if not document or not (own := writings(document, self.stamp)):
            return False
        # If an earlier file has taken the name back, that was a sync client's doing.
        others = writings(document, self.successor) if self.successor else []
        was_beaten = bool(others) and not any(document.history.knows(other, own[0]) for other in others)
        return document.holds(self.data, document.merged) and not was_beaten

    def evidence(self, was_current: bool) -> Evidence:
        """`was_current` is what `is_current` said when it was first found."""
        document, is_in_folder = self.original, layout.is_shared(self.path)
        if is_in_folder and self.kind is not Copy.WINDOWS_HOST and self._is_duplicate():
            return Evidence.AGAINST
        if document and (own := writings(document, self.stamp)):
            if is_in_folder and was_current:
                return self._of_current_file(document, own[0])
            # A duplicate of today's text may have overtaken the file that it was made from.
            return Evidence.STRONG if is_in_folder and document.holds(self.data, document.merged) else Evidence.PROOF
        if document and self._shares_most_lines(document):
            if not is_in_folder:
                return Evidence.PROOF
            # In a folder, a variant of a note is an everyday thing.
            return Evidence.STRONG if self.kind is Copy.WINDOWS_HOST else Evidence.WEAK
        return Evidence.NONE if self.kind is Copy.NUMBERED else Evidence.WEAK

    def _is_duplicate(self) -> bool:
        leeway_s = 0 if self.stamp.mtime_ns % 10**9 else 1  # some programs drop the fraction when they copy
        return bool(self.successor and self.stamp.matches(self.successor, leeway_s))

    def _of_current_file(self, document: Document, own: Record) -> Evidence:
        """A client moves the loser aside for the winner. But so does a person who keeps `notes 1.md` and writes on."""
        if not self.successor:
            return Evidence.NONE  # it was renamed
        history = document.history
        theirs = (r for r in history.records.values() if r.stamp and not r.is_anonymous and r.machine != own.machine)
        has_rival = any(history.concurrent(own, record) for record in theirs)
        return Evidence.STRONG if has_rival or self.kind in (Copy.HOST, Copy.WINDOWS_HOST) else Evidence.WEAK

    def _shares_most_lines(self, document: Document) -> bool:
        if not layout.is_markdown(document.path):
            return False
        current = document.content(document.merged) or b""
        ours, theirs = ({line for line in data.splitlines() if line.strip()} for data in (current, self.data))
        return 2 * len(ours & theirs) > len(theirs)


def writings(document: Document, stamp: Stamp) -> list[Record]:
    """The records of this very file, by content and time, under the document's name."""
    return [record for record in document.stamped_with(stamp.digest) if record.stamp and record.stamp.matches(stamp)]
