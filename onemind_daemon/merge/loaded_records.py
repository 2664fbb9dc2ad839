"""Which of a file's records are in memory: all of them, or a checkpoint and those after it."""

from collections.abc import Iterable

from onemind_daemon.merge.checkpoint import Checkpoint, Older, fits
from onemind_daemon.merge.graph import Graph
from onemind_daemon.merge.records import Record, Version


class LoadedRecords:
    def __init__(self) -> None:
        self.older: Older | None = None
        """Set while it goes by a checkpoint."""
        self.records_since_checkpoint = 0
        self.has_outgrown_checkpoint = False
        self._begin(None)

    def _begin(self, checkpoint: Checkpoint | None) -> None:
        """Starts afresh. A subclass sets up here all that it works out from records."""
        self._checkpoint = checkpoint
        self._history = Graph()
        for record in checkpoint.records if checkpoint else ():
            self._history.add(record)
            self._history.cut_record = record

    def resume(self, checkpoint: Checkpoint, later: Iterable[Record], older: Older) -> None:
        """The `later` records are known to fit it."""
        self._begin(checkpoint)
        self.older = older
        for record in later:
            self._admit(record)

    def load_all(self) -> None:
        """A graph or a weave that a caller already holds stays as it was, and gets no further records."""
        if older := self.older:
            self.older = None
            self._begin(None)
            for record in older.all_records():
                self._admit(record)

    def _reach(self, *versions: Version) -> None:
        """Loads all, if one of them is older than the checkpoint."""
        if self.older and not all(map(self._history.covers, versions)):
            self.load_all()

    def reach_content(self, digest: str) -> None:
        """Loads all, if the file had that content before the checkpoint."""
        if self.older and self.older.has(digest):
            self.load_all()

    @property
    def history(self) -> Graph:
        """All of it, however long that takes to load."""
        self.load_all()
        return self._history

    @property
    def loaded_history(self) -> Graph:
        """The first record and all recent ones are in it."""
        return self._history

    @property
    def merged(self) -> Version:
        return Version(self._history.heads)

    def knows(self, version: Version) -> bool:
        """Whether its records have arrived."""
        self._reach(version)
        return all(head in self._history.records for head in version.heads)

    def add(self, record: Record) -> None:
        if record.id in self._history.records:
            return
        if self.older and not self.fits(record):
            if self.older.has(record.id):
                return  # a daemon that catches up goes through records that its checkpoint has taken in
            self.has_outgrown_checkpoint = True
            self.load_all()
        self.records_since_checkpoint += 1
        self._admit(record)

    def fits(self, record: Record) -> bool:
        return not (self.older and self._checkpoint) or self._fits(record, self._checkpoint, self.older)

    def _fits(self, record: Record, checkpoint: Checkpoint, older: Older) -> bool:
        return fits(record, checkpoint, self._history, older)

    def first_misfit(self, later: Iterable[Record]) -> Record | None:
        """Adds those that come before it."""
        for record in later:
            if not self.fits(record):
                return record
            self.add(record)
        return None

    def _admit(self, record: Record) -> None:
        for admitted in self._history.add(record):
            self._note(admitted)
            self._apply(admitted)

    def _note(self, record: Record) -> None:
        """A document indexes it. A checkpoint's own records are noted too."""

    def _apply(self, record: Record) -> None:
        """A document merges its change into the file."""
