"""Which lines of the shared notes are one agent's own: it wrote them first, and not in place of another's."""

from collections.abc import Collection, Iterable

from onemind_daemon.merge.diff.likeness import is_distinctive, letters, words
from onemind_daemon.merge.records import FORGOTTEN, Record

_CLOCKS_DIFFER_S = 3600


class Authors:
    def __init__(self, records: Iterable[Record], names: Collection[str], machine: str) -> None:
        def time_of(write: Record) -> float:
            """Another machine may find this agent's save in the store, and its clock may be behind."""
            return write.time + _CLOCKS_DIFFER_S * (write.is_anonymous and write.machine != machine)

        self._names = names
        self._is_own: dict[tuple[str, str], bool] = {}
        writes = sorted((record for record in records if record.is_write), key=lambda w: (time_of(w), w.order))
        self._texts = {s: x for w in writes for run in w.runs for s, x in zip(run.slots(), run.lines, strict=True)}
        own_slots: set[str] = set()
        for write in writes:
            own = self._own_lines_in(write, own_slots)
            for slot in (slot for run in write.runs for slot in run.slots()):
                self._is_own.setdefault(_key(write.path, self._texts[slot]), self._texts[slot] in own)
                own_slots.update([slot] if self._texts[slot] in own else ())
            if write.digest:
                self._is_own.setdefault(("", write.digest), self._is_its_work(write))

    def is_anothers(self, path: str, line: str) -> bool:
        """False for a line that history does not have."""
        return not self._is_own.get(_key(path, line), True)

    def owns_content(self, digest: str) -> bool:
        return self._is_own.get(("", digest), True)

    def _is_its_work(self, write: Record) -> bool:
        return write.agent in self._names and not write.is_inherited

    def _own_lines_in(self, write: Record, own_slots: set[str]) -> set[str]:
        if not self._is_its_work(write):  # but `forget` changes a line without taking it from its author
            successors = (self._texts.get(new, "") for old, new in write.deleted.items() if old in own_slots)
            return {line for line in successors if FORGOTTEN in line and not write.agent}
        written = {line for run in write.runs for line in run.lines}
        gone = (self._texts.get(slot, "") for slot in write.deleted)
        return written - rewordings([line for line in gone if self.is_anothers(write.path, line)], written)


def _key(path: str, line: str) -> tuple[str, str]:
    """A short line such as `- done` is new in each file."""
    return "" if is_distinctive(line) else path, line


def rewordings(gone: Collection[str], new: Collection[str]) -> set[str]:
    """For each line that went, the new one that is most like it; and any that is mostly made of their words."""
    if not gone or not new:
        return set()
    said = {line: set(words(line)) for line in sorted(new)}
    found, all_gone = set[str](), {word for line in gone for word in words(line)}
    for old in (set(words(line)) for line in gone):
        shared, best = max((letters(" ".join(old & ours)), line) for line, ours in said.items())
        found.update([best] if shared >= 4 else ())
    return found | {x for x in new if 5 * letters(" ".join(w for w in words(x) if w in all_gone)) > 3 * letters(x)}
