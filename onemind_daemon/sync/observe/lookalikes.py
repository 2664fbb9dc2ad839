"""Files in the store whose name may be a sync client's, or an honest one, such as `notes-laptop.md`.

One is a conflict copy only on evidence, which may come later than the file does. So the file first waits for the other
machines' journals. Then it becomes a note of its own, and that is taken back if the evidence still comes.
"""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.disk import cloud, reading
from onemind_daemon.disk.reading import Found, Unreadable
from onemind_daemon.errors import Problem
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Stamp, digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.conflict_names import Suspect
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.observe.copy_evidence import Evidence, Lookalike, writings

_CLOCKS_DIFFER_S = 600


class _Unproven(Struct, frozen=True):
    """What this machine remembers of a lookalike that it has not merged."""

    path: str
    stamp: Stamp
    found_at: float
    was_current: bool
    has_waited: bool = False


class Lookalikes:
    def __init__(self, context: Context, store: Path) -> None:
        self._context, self._store = context, store
        self._waiting: set[str] = set()

    def waiting(self) -> list[str]:
        """They need another look in each step, since no event tells that their wait is over."""
        for path in list(self._waiting):
            if self._document(path) or not cloud.exists(self._store / path):
                self._stop_waiting(path)
        return sorted(self._waiting)

    def shared_file_of(self, path: str, suspect: Suspect) -> str | None:
        """The original if this is a copy of it, and otherwise its own path. None while that cannot be told."""
        context, original = self._context, suspect.original
        context.problems.pop(("scan", path), None)
        has_original = cloud.exists(self._store / original) or context.journal.has(original)
        is_in_question = (has_original or context.others) and not self._document(path)
        found = reading.look(self._store / path) if is_in_question else None
        if isinstance(found, Unreadable) and has_original:
            self._try_again(path, "It", found)
            return None
        if not isinstance(found, Found):
            self._stop_waiting(path)
            return path
        if reading.is_out_of_reach(rival := reading.look(self._store / original)):
            self._try_again(path, original, rival)
            return None
        successor = _stamp_of(rival) if isinstance(rival, Found) else None
        file = Lookalike(path, suspect.kind, found.data, _stamp_of(found), self._document(original), successor)
        return self._judge(file, original, has_original)

    def _judge(self, file: Lookalike, original: str, has_original: bool) -> str | None:
        context, path, entry = self._context, file.path, self._remembered(file, original)
        evidence, is_news = file.evidence(entry.was_current), has_original and not entry.has_waited
        if is_news and evidence not in (Evidence.AGAINST, Evidence.PROOF) and self._must_wait(path):
            context.database.note(_key(original, path), entry)
            return None
        if evidence not in (Evidence.NONE, Evidence.WEAK):
            self._close(path, original)
            return path if evidence is Evidence.AGAINST else original
        if is_news and evidence is Evidence.WEAK:
            context.tell(_notice(path, original))
        context.database.note(_key(original, path), replace(entry, has_waited=has_original))
        self._stop_waiting(path)
        return path

    def _document(self, path: str) -> Document | None:
        """If that file exists. The journal's summaries lack one whose records have only just arrived."""
        document = self._context.journal.document(path) if self._context.journal.count_records(path) else None
        return document if document and not document.holds(None, document.merged) else None

    def _remembered(self, file: Lookalike, original: str) -> _Unproven:
        fresh = _Unproven(file.path, file.stamp, self._context.clock.now(), file.is_current())
        entry = self._context.database.fact(_key(original, file.path), _Unproven, fresh)
        return entry if entry.stamp == file.stamp else replace(fresh, has_waited=entry.has_waited)

    def _try_again(self, path: str, which: str, found: Unreadable) -> None:
        """It may be online only."""
        message = f"This may be a conflict copy, and is left alone. {which} cannot be read ({found.reason})."
        self._context.report(("scan", path), path, message, "Make it a readable file, kept on this device.")
        if not self._context.timers.hurry:
            self._context.timers.wake(("lookalike", path), timers.JOURNAL_LAG.seconds)
        self._waiting.add(path)

    def _must_wait(self, path: str) -> bool:
        """With no other machine, only the file that beat it may still come."""
        self._waiting.add(path)
        delay = timers.JOURNAL_LAG if self._context.others else timers.MISSING
        return not self._context.timers.over(("lookalike", path), None, delay)

    def _stop_waiting(self, path: str) -> None:
        self._waiting.discard(path)
        self._context.timers.begin(("lookalike", path))
        self._context.timers.end(("lookalike", path))

    def _close(self, path: str, original: str) -> None:
        context = self._context
        self._stop_waiting(path)
        if context.database.has_fact(_key(original, path)):
            context.database.forget(_key(original, path))
            context.tell(_notice(path, original), for_s=0)

    def reconsider(self, originals: Iterable[str]) -> set[str]:
        """Records of these files have arrived. Returns the notes that it removed, as they are copies after all."""
        context, removed = self._context, set()
        for original in originals:
            for entry in context.database.facts_below(_key(original), _Unproven):
                if note := self._document(entry.path):
                    if self._take_back(note, entry, original):
                        removed.add(entry.path)
                elif cloud.exists(self._store / entry.path):
                    self._waiting.add(entry.path)
                else:
                    self._close(entry.path, original)
        return removed

    def _take_back(self, note: Document, entry: _Unproven, original: str) -> bool:
        records = writings(document, entry.stamp) if (document := self._document(original)) else []
        # A later record only shows that someone has since copied this file over the original.
        proof = next((record for record in records if record.time < entry.found_at + _CLOCKS_DIFFER_S), None)
        if not proof or entry.was_current:
            return False
        version = note.stamped_as(entry.stamp)
        # The machine that wrote it had the evidence all along. If it began this note too, then it is a duplicate.
        is_honest = any(
            record.agent or (record.is_anonymous and record.machine == proof.machine)
            for record in note.history.records.values()
        )
        if is_copy := bool(version and note.same(version, note.merged) and not is_honest):
            note.remove(note.merged, "")
            self._context.log("merged conflict copy", path=original, copy=entry.path)
        self._close(entry.path, original)
        return is_copy


def _stamp_of(found: Found) -> Stamp:
    return Stamp(digest_of(found.data), found.mtime_ns)


def _key(original: str, path: str = "") -> str:
    """A lookalike lies beside its original, so its name is enough."""
    return f"lookalikes of {original}:/{path.rpartition('/')[2]}".removesuffix("/")


def _notice(path: str, original: str) -> Problem:
    fate = "is shared as a file of its own" if layout.is_shared(path) else "reaches no agent"
    message = f"This may be a sync client's conflict copy of {original}. Nothing proves that, so it {fate}."
    return Problem(path, message, f"If it is one, move what you need from it into {original}, then delete it.")
