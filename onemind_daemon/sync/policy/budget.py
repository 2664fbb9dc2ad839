"""Old versions of big files have a budget in the store. Past it they stay on the machine that wrote them.

Each machine sees to its own folder, within an equal share. It waits for no other, since one that is away would then
fill the store. That is safe: a version leaves only for this machine's home, and returns when something needs it again.
"""

import contextlib
import math
import os
from collections import Counter
from collections.abc import Set
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.disk.reading import reason_of
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import short_id
from onemind_daemon.store import layout, record_index, usage
from onemind_daemon.store.blobs import kept_by
from onemind_daemon.store.checkpoints import records_since
from onemind_daemon.store.database import Database
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.usage import MB, Measured, sizes_in, total_in
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.policy.calendar import DAY_S
from onemind_daemon.sync.timers import Delay

_BIG = MB
"""A deleted file's versions of this size leave the store at once. Smaller ones count like any old version."""
_MOVED_AT_ONCE = 100 * MB
"""Each blob counts a megabyte more than its size, for its flush."""
_GATHER = Delay(5)
"""So that a burst of saves costs one listing of the blobs, and a record travels ahead of the removal that it allows."""
_FILES, _PROGRESS, _SUBJECT = "blobs of", "budget", ("budget",)


class _File(Struct, frozen=True):
    """One that has had blobs or differences."""

    path: str
    row: int = 0
    """Its records up to here are reflected."""
    versions: list[str] = []
    """Their digests, the newest first."""
    current: list[str] = []
    """The blobs from any of which the version that is shown can be read."""
    disputes: list[str] = []
    """The ids of each writer's latest records that are in a conflict."""
    disputed: list[list[str]] = []
    """As `current`, for each version that those need."""
    is_deleted: bool = False

    @property
    def in_use(self) -> list[list[str]]:
        return [self.current, *self.disputed]

    def waits_for(self, in_store: set[str]) -> bool:
        """Until the current version has arrived, an old one is the last that can be read."""
        return bool(self.current) and in_store.isdisjoint(self.current)


class _Progress(Struct, frozen=True):
    row: int = 0
    """The records up to here are reflected in what is noted of each file."""
    erasures: int = 0
    circumstances: str = ""


class Budget:
    def __init__(self, context: Context) -> None:
        self._context, self._database, self._blobs = context, context.database, context.journal.blobs

    def keep(self, manifest: Manifest, is_full_pass: bool) -> None:
        """Call it after publishing. Mostly it finds that nothing has changed."""
        context, database, megabytes = self._context, self._database, manifest.old_versions_mb
        context.timers.begin(_SUBJECT)
        if context.online:
            share = math.inf if megabytes is None else megabytes * MB // (1 + len(context.others))
            done = database.fact(_PROGRESS, _Progress, _Progress())
            changed, row = self._changed_since(done.row)
            if not changed:
                database.note(_PROGRESS, replace(done, row=row))
            if (changed or done.circumstances != self._circumstances(share)) and self._is_time(bool(changed)):
                self._note_files(changed, row, was_erased=done.erasures != context.journal.erasures)
                self._carry_out(share, row)
            if is_full_pass:
                usage.note_journal(database)
        context.timers.end(_SUBJECT)

    def _changed_since(self, row: int) -> tuple[set[str], int]:
        """The files with blobs that have later records, and the last row."""
        files = record_index.files_after(self._database, row)
        changed = {path for path, _, may_have_blob in files if may_have_blob or self._is_noted(path)}
        return changed, max((last for _, last, _ in files), default=row)

    def _is_noted(self, path: str) -> bool:
        return self._database.has_fact(f"{_FILES}/{path}")

    def _circumstances(self, share: float) -> str:
        """It changes when a blob comes or goes, and once a day."""
        context, times = self._context, []
        for place in (*self._blobs.places(), context.home.rescued):
            with contextlib.suppress(OSError):
                times.append(os.stat(place).st_mtime_ns)
        return short_id(share, context.journal.id, context.journal.erasures, context.clock.now() // DAY_S, *times)

    def _is_time(self, has_changed: bool) -> bool:
        """The store must first have the records that replace a version."""
        context, has_blobs = self._context, has_changed or self._database.has_facts_below(_FILES)
        return (not has_blobs or context.timers.over(_SUBJECT, None, _GATHER)) and not context.journal.has_outbox()

    def _note_files(self, changed: set[str], row: int, was_erased: bool) -> None:
        """An erasure, here or elsewhere, puts new blobs in place of old ones. So such files are read afresh."""
        journal, present, in_store = self._context.journal, self._blobs.digests(), self._blobs.digests_in_store()
        known = {file.path: file for file in self._database.facts_below(_FILES, _File)}
        anew = {path for path, file in known.items() if was_erased or file.waits_for(in_store)}
        for path in sorted(changed | anew):
            document, before = journal.document(path), known.get(path, _File(path))
            if path in anew:
                document.load_all()
                before = _File(path)
            file = _brought_up_to_date(before, self._database, document, present, row)
            self._database.note(f"{_FILES}/{path}", file)
            journal.shed()
            self._context.breathe()

    def _carry_out(self, share: float, row: int) -> None:
        context, files, is_done = self._context, self._database.facts_below(_FILES, _File), True
        context.timers.begin(_SUBJECT)  # the next change waits anew
        context.problems.pop(_SUBJECT, None)
        if self._changed_since(row)[0]:  # a command has had its turn meanwhile
            context.timers.wake(_SUBJECT, 0)
            return
        try:
            if not context.door.is_idle:
                self._bring_back_what_is_needed(files)
                if not (is_done := self._fit(files, share)):
                    context.timers.wake(_SUBJECT, 0)
                self._drop_spare_copies(files)
        except OSError as error:
            message = f"Old versions could not be moved between the store and this machine: {reason_of(error)}."
            context.report(_SUBJECT, layout.OWN, f"{message} Nothing was lost.", "Free some space on both.")
            is_done = False
        usage.note(self._database, self._measure(files))
        circumstances = self._circumstances(share) if is_done else ""
        self._database.note(_PROGRESS, _Progress(row, context.journal.erasures, circumstances))

    def _bring_back_what_is_needed(self, files: list[_File]) -> None:
        """Bob's laptop returns with an edit of a version that has left the store. Whoever has that puts it back."""
        journal, in_store = self._context.journal, self._blobs.digests_in_store()
        # Another's blob that nobody says they keep may have been erased, by a `forget` that has yet to arrive.
        kept = self._blobs.keepers().keys() | sizes_in(self._context.home.old_versions).keys()
        for file in files:
            missing = (digest for blobs in file.in_use if in_store.isdisjoint(blobs) for digest in blobs)
            for digest in filter(self._blobs.is_here, missing):
                if digest in kept or self._was_written_here(file.path, digest):
                    self._blobs.bring_back(digest, journal.segments.folder_of(journal.id))

    def _was_written_here(self, path: str, digest: str) -> bool:
        journal = self._context.journal
        return any(
            r.digest == digest and r.machine == journal.name and r.text is None for r in journal.records_at(path)
        )

    def _fit(self, files: list[_File], share: float) -> bool:
        """Returns False if there is more to move than one step has time for."""
        blobs, folders, in_store = self._blobs, self._context.journal.own_folders(), self._blobs.digests_in_store()
        published = {digest: size for folder in folders for digest, size in sizes_in(folder / "blobs").items()}
        set_aside = sizes_in(self._context.home.old_versions)
        staying = _in_use(files).union(*(file.versions for file in files if file.waits_for(in_store)))
        ours = {digest: size for digest, size in (published | set_aside).items() if digest not in staying}
        fitting, beyond = _divide(files, ours, share)
        to_move = sorted(beyond & published.keys()) + sorted(fitting & set_aside.keys())
        costs = accumulate((ours[digest] + MB for digest in to_move), initial=0)
        now = [digest for digest, cost in zip(to_move, costs, strict=False) if cost < _MOVED_AT_ONCE]
        leaving = [digest for digest in now if digest in beyond and blobs.set_aside(digest)]
        returning = fitting.intersection(now)
        known = {digest for file in files for digest in file.versions}
        blobs.announce(known & ({*set_aside, *leaving} - returning), folders[0])
        for digest in leaving:
            blobs.withdraw(digest, folders)
        for digest in sorted(returning):
            blobs.bring_back(digest, folders[0])
        return now == to_move or not (leaving or returning)

    def _drop_spare_copies(self, files: list[_File]) -> None:
        """Of others' old versions, which this machine held while its replicas rested on them."""
        journal, now = self._context.journal, self._context.clock.now()
        alive = (other for other in self._context.others if now - other.last_heard < DAY_S)  # or ours may be the last
        kept = {digest for other in alive for digest in kept_by(journal.segments.folder_of(other.id))}
        behind = set(journal.unsettled() if kept else ())
        spare = kept.intersection(digest for file in files for digest in file.versions) - _in_use(files)
        spare -= self._blobs.digests_in_store().union(*(file.versions for file in files if file.path in behind))
        self._blobs.drop_copies(spare)

    def _measure(self, files: list[_File]) -> Measured:
        home, folders, in_use = self._context.home, self._blobs.published(), _in_use(files)
        in_store, here = Counter[str](), sizes_in(home.old_versions)
        for folder in folders:
            in_store.update(sizes_in(folder))
        deleted_first = sorted(files, key=lambda file: not file.is_deleted)  # a moved file counts under its new name
        owners = {digest: file.path for file in deleted_first for digest in file.versions}

        def by_path(sizes: dict[str, int]) -> Counter[str]:
            found = Counter[str]()
            for digest in sizes.keys() & owners.keys():
                found[owners[digest]] += sizes[digest]
            return found

        needed = sum(in_store[digest] for digest in in_use)
        current = sum(in_store[digest] for digest in {digest for file in files for digest in file.current})
        return Measured(
            current=current,
            disputed=needed - current,
            old_versions=in_store.total() - needed,
            bridge=total_in(folder.with_name(layout.BRIDGE) for folder in folders),
            largest=dict(by_path(in_store).most_common(10)),
            old_versions_here=sum(here.values()),
            largest_here=next((path for path, _ in by_path(here).most_common(1)), ""),
            rescued=total_in([home.rescued]),
            rest_of_home=total_in([home.root, home.blobs]),
        )


def files_with(database: Database, digests: Set[str]) -> set[str]:
    files = database.facts_below(_FILES, _File) if digests else ()
    return {file.path for file in files if not digests.isdisjoint(file.versions)}


def _brought_up_to_date(file: _File, database: Database, document: Document, present: set[str], row: int) -> _File:
    """It loads a long history only when a dispute begins."""
    is_whole = not document.loaded_history.incomplete  # the blob of a record that waits for its parents is left alone
    records = records_since(database, file.path, file.row) if is_whole else document.loaded_history.records.values()
    writes = (record for record in records if record.digest and record.text is None)
    new = [write.digest for write in writes if not write.difference or write.digest in present]
    if (disputes := sorted(record.id for record in document.latest_in_dispute())) != file.disputes:
        file = replace(file, disputes=disputes, disputed=document.disputed_blobs(present))
    return replace(
        file,
        row=row if is_whole else 0,
        versions=list(dict.fromkeys([*reversed(new), *file.versions])),
        current=document.present_blobs(present),
        is_deleted=document.holds(None, document.merged),
    )


def _in_use(files: list[_File]) -> set[str]:
    return {digest for file in files for blobs in file.in_use for digest in blobs}


def _divide(files: list[_File], sizes: dict[str, int], share: float) -> tuple[set[str], set[str]]:
    """The old versions that fit in the share, and the rest.

    Small and recent ones come first, so that one runaway file does not push out all the others' history.
    """
    weights: dict[str, float] = {}
    for file in files:
        for age, digest in enumerate((digest for digest in file.versions if digest in sizes), 1):
            is_freed = file.is_deleted and sizes[digest] >= _BIG and share < math.inf
            weights[digest] = min(weights.get(digest, math.inf), math.inf if is_freed else age * sizes[digest])
    fitting = set()
    for digest in sorted(weights, key=lambda digest: (weights[digest], digest)):
        if weights[digest] < math.inf and sizes[digest] <= share:
            fitting.add(digest)
            share -= sizes[digest]
    return fitting, weights.keys() - fitting
