"""Brings shared files into step, a batch at a time. Bytes are in the journal before anything replaces them."""

import contextlib
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from onemind_daemon.disk.reading import reason_of
from onemind_daemon.disk.writing import TEMPORARY_PREFIX, Swap
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.file_sync import Visit
from onemind_daemon.sync.layout.placement import Placement

_BATCH = 64
_TO_TIDY = "swaps that were recorded"


class Files:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.copies: dict[str, set[Path]] = defaultdict(set)
        """The conflict copies that wait to be merged into each file."""
        self.came_or_went: set[str] = set()
        self.edited_here: set[str] = set()
        """Files that a command has changed in the journal itself."""

    def tidy_after_crash(self, store: Path) -> None:
        """Only what is in the journal already, or was still to be published."""
        context = self._context
        if not context.dry_run:
            with contextlib.suppress(OSError):
                for location in context.database.fact(_TO_TIDY, list[str], []):
                    Swap(Path(location), context.tag).finish()
                for folder in ("journal", "blobs"):
                    for staged in context.journal.machine.folder(store).glob(f"{folder}/{TEMPORARY_PREFIX}*"):
                        staged.unlink()
            context.database.note(_TO_TIDY, [])

    def reconcile(self, placement: Placement, paths: Iterable[str]) -> None:
        queue = sorted(set(paths))
        for start in range(0, len(queue), _BATCH):
            visits = self._batch(placement, queue[start : start + _BATCH])
            if waiting := [visit for visit in visits if visit.displaces]:
                self._batch(placement, sorted({path for visit in waiting for path in visit.displaces}))
                self._batch(placement, [visit.path for visit in waiting])

    def _batch(self, placement: Placement, paths: list[str]) -> list[Visit]:
        context, journal = self._context, self._context.journal
        visits = []
        for path in paths:
            context.waits.begin(path)
            context.problems.pop(path, None)
            with self._contained(path):
                visit = Visit(context, placement, path, self.copies.get(path, set()))
                visit.observe(wrote_here=path in self.edited_here)
                visit.plan()
                visits.append(visit)
            self.edited_here.discard(path)
        context.database.commit(durable=any(visit.replaces_something for visit in visits))
        begun, recorded = [], []
        for visit in visits:
            with self._contained(visit.path):
                visit.apply_to_mirrors()
                begun.append(visit)
        announced = not any(visit.writes_plain for visit in begun) or self.publish()
        for visit in begun:
            with self._contained(visit.path):
                visit.apply_to_the_rest(plain_allowed=announced)
                existed = journal.has(visit.path)
                visit.record()
                recorded.append(visit)
                if existed != journal.has(visit.path):
                    self.came_or_went.add(visit.path)
        context.database.note(_TO_TIDY, [str(location) for visit in recorded for location in visit.swaps])
        context.database.commit(durable=any(visit.found_late_write for visit in visits))
        for visit in recorded:  # what a failed visit displaced stays aside, for the next one to inspect
            with self._contained(visit.path):
                visit.tidy()
        context.database.note(_TO_TIDY, [])
        for path in paths:
            context.waits.end(path)
        journal.shed()
        return visits

    def publish(self) -> bool:
        context = self._context
        context.problems.pop("publish", None)
        try:
            if context.online and not context.dry_run:
                context.journal.publish()
        except OSError as error:
            message = f"The store cannot be written: {reason_of(error)}. Changes are kept on this machine meanwhile."
            context.report("publish", layout.OWN, message, "Make the store writable, or free some space.")
            return False
        return True

    @contextlib.contextmanager
    def _contained(self, path: str) -> Iterator[None]:
        """One bad file never stops the others."""
        try:
            yield
        except (sqlite3.Error, Refusal):
            raise
        except Exception as error:
            reason = reason_of(error) if isinstance(error, OSError) else repr(error)
            self._context.log("failed", path=path, exc_info=True)
            remedy = "Nothing was lost, and OneMind tries again by itself. Its log has the details."
            self._context.report(path, path, f"{path} could not be synced: {reason}.", remedy)
            self._context.journal.unsettle(path)
