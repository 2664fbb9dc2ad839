"""Brings shared files into step, a batch at a time, so that they share their commits and flushes."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from onemind_daemon.disk.reading import reason_of
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.progress import Progress
from onemind_daemon.sync.context import Context, Round
from onemind_daemon.sync.file_sync import FileSync
from onemind_daemon.sync.layout.placement import Placement
from onemind_daemon.sync.pace import Pace
from onemind_daemon.sync.plan import plan
from onemind_daemon.sync.policy import floods, moves
from onemind_daemon.sync.policy.following import follow_move
from onemind_daemon.sync.proof import keep_after_crash

BATCH = 64
_TO_TIDY = "swaps that were recorded"


def changing_places(path: str) -> tuple[str, ...]:
    """An agent's own version of a file takes the place of the shared one when it comes, and gives it back."""
    name = path.rpartition("/")[2]
    return (path, name) if path.startswith("agents/") and name in layout.TOP_FILES else ()


class Batches:
    def __init__(
        self,
        context: Context,
        placement: Placement,
        copies: dict[str, set[Path]],
        pace: Pace,
        between: Callable[[], None],
        around: Callable[[list[str]], contextlib.AbstractContextManager[None]],
    ) -> None:
        """`between` is called between two batches, and may sync a few other files. Each batch runs in `around`."""
        self._context, self._placement, self._copies = context, placement, copies
        self._pace, self._between, self._around = pace, between, around
        self.came_or_went: set[str] = set()
        self.edited_here: set[str] = set()
        """Files that a command has changed in the journal itself."""

    def tidy_after_crash(self) -> None:
        with contextlib.suppress(OSError):
            self._context.journal.remove_unfinished()
        self.tidy_leftovers()

    def tidy_leftovers(self) -> None:
        """Of swaps that were recorded. A crash has left them, or a virus scanner that held them."""
        context, left = self._context, []
        for location in map(Path, context.database.fact(_TO_TIDY, list[str], [])):
            if (known := context.states.at(location)) and known[1].pending:
                continue  # they may be a later swap's, which the file's own look has yet to inspect
            try:
                context.door.clear(location, partial(keep_after_crash, context))
            except OSError:
                left.append(str(location))
        context.database.note(_TO_TIDY, left)

    def sync(self, paths: Iterable[str]) -> None:
        """However many batches they take, they are one round, and the guards weigh them together."""
        queue = sorted(floods.admitted(self._context, set(paths)))
        if is_long := len(queue) > BATCH:
            urgent = floods.apart_from_floods(queue)
            queue.sort(key=lambda path: path not in urgent)
        self._context.round = whole = Round(queue)
        for start in range(0, len(queue), BATCH):
            if start:
                self._between()
                self._context.round = whole
            if is_long:
                roots = [self._placement.store, *(space.folder for space in self._placement.workspaces.values())]
                moves.prepare(self._context, roots, queue[start : start + BATCH])
            batch = queue[start : start + BATCH]
            with self._pace.undivided(), self._around(batch):
                if waiting := [file for file in self._batch(batch) if file.displaces]:
                    self._batch(sorted({path for file in waiting for path in file.displaces}))
                    self._batch([file.path for file in waiting])
            if is_long:
                self._pace.lead(Progress(min(start + BATCH, len(queue)), len(queue)))

    def _batch(self, paths: list[str]) -> list[FileSync]:
        context = self._context
        files = list(self._prepared(paths))
        context.database.commit(durable=any(file.replaces_something for file in files))
        recorded = list(self._applied(files))
        earlier = context.database.fact(_TO_TIDY, list[str], [])
        self._note_to_tidy(earlier, recorded)
        context.database.commit(durable=any(file.found_late_write for file in files))
        for file in recorded:  # what a failed one displaced stays aside, for the next look to inspect
            with self._contained(file.path):
                file.tidy()
        self._note_to_tidy(earlier, recorded)
        for path in paths:
            context.timers.end(path)
        context.journal.shed()
        return files

    def _note_to_tidy(self, earlier: list[str], files: list[FileSync]) -> None:
        self._context.database.note(_TO_TIDY, sorted({*earlier, *(str(at) for file in files for at in file.swapped)}))

    def _prepared(self, paths: list[str]) -> Iterator[FileSync]:
        for path in paths:
            self._context.timers.begin(path)
            self._context.problems.pop(path, None)
            with self._contained(path):
                file = FileSync(self._context, self._placement, path, self._copies.get(path, set()))
                seen = file.observe(edited_here=path in self.edited_here)
                self.edited_here.discard(path)
                file.prepare([] if self._follows_move(path) else plan(seen))
                yield file

    def _follows_move(self, path: str) -> bool:
        """If so, what was observed is outdated, and both files get another look."""
        context = self._context
        if home := follow_move(context, context.journal.document(path), self._placement.manifest):
            for changed in (path, home):
                self.edited_here.add(changed)
                context.timers.wake(changed, 0)
        return bool(home)

    def _applied(self, files: list[FileSync]) -> Iterator[FileSync]:
        """Mirrors first, since agents wait for them. A plain file is written only once its records are published."""
        journal, begun = self._context.journal, []
        for file in files:
            with self._contained(file.path):
                file.apply_to_mirrors()
                begun.append(file)
        published = not any(file.writes_plain for file in begun) or self.publish()
        for file in begun:
            with self._contained(file.path):
                file.apply_to_the_rest(plain_allowed=published)
                existed = journal.has(file.path)
                file.record()
                if existed != journal.has(file.path):
                    self.came_or_went.add(file.path)
                    for path in changing_places(file.path):
                        journal.unsettle(path)  # they get another look, even after a crash
                    self._wake_old_names(file.path)
                yield file

    def _wake_old_names(self, path: str) -> None:
        """An edit may have been waiting there for this file to arrive."""
        for source in filter(self._context.journal.has, self._context.journal.document(path).disputes.old_names):
            self._context.timers.wake(source, 0)

    def publish(self) -> bool:
        context = self._context
        context.problems.pop("publish", None)
        try:
            if context.online:
                context.journal.publish()
        except OSError as error:
            message = f"The store cannot be written: {reason_of(error)}. Changes are kept on this machine meanwhile."
            remedy = "Make the store writable, or free some space."
            context.report("publish", layout.OWN, message, remedy, standstill="store/unwritable")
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
