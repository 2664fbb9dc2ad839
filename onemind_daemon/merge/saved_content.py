"""The bytes that a file's records hold whole: each write of a file that does not merge by lines, and each hold."""

from collections.abc import Container
from functools import cached_property
from itertools import islice

from onemind_daemon.errors import Refusal
from onemind_daemon.merge.checkpoint import Checkpoint
from onemind_daemon.merge.differences import Blobs, Contents
from onemind_daemon.merge.loaded_records import LoadedRecords
from onemind_daemon.merge.records import Record, Version


class ContentMissing(Exception):
    """A record is here, but not its content: a blob has not arrived or has left, or a difference is damaged."""

    def __init__(self, document: "SavedContent", record: Record) -> None:
        super().__init__(record.digest)
        self._document, self._record = document, record

    @cached_property
    def _keeper(self) -> str:
        return self._document.loaded_contents.kept_elsewhere().get(self._record.id, "")

    @property
    def reason(self) -> str:
        where = f"has left the store, and is kept on {self._keeper}" if self._keeper else "has not arrived yet"
        return f"that version {where}"

    @property
    def remedy(self) -> str:
        if self._keeper:
            return f'Run this on {self._keeper}, or have it put back with "old_versions_mb": null in manifest.json.'
        return f"Wait for the sync client, or try on {self._record.machine}, which wrote it."

    def refusal(self) -> Refusal:
        return Refusal(f"{self._record.path}: {self.reason}.", self.remedy)


class SavedContent(LoadedRecords):
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        super().__init__()

    def _begin(self, checkpoint: Checkpoint | None) -> None:
        super()._begin(checkpoint)
        self._contents = Contents(self._history.records, self._blobs)

    @property
    def contents(self) -> Contents:
        self.load_all()
        return self._contents

    @property
    def loaded_contents(self) -> Contents:
        """Of the records in `loaded_history`."""
        return self._contents

    def with_content(self, record: Record, data: bytes | None) -> Record:
        if data is not None:
            self._contents.store(record, data, self._difference_bases())
        return record

    def _difference_bases(self) -> list[Record]:
        """Of a file that merges by lines, only a hold is stored whole. The next one is mostly much like it."""
        records = reversed(self._history.records.values())
        return list(islice((record for record in records if record.digest and not record.is_erased), 1))

    def saved(self, record: Record) -> bytes | None:
        """The content of a hold, or of a whole file's write. None for a deletion."""
        if not record.digest:
            return None
        if (data := self._contents.read(record)) is None and self.older:
            data = self.contents.read(self.history.records[record.id])  # a checkpoint knows only one way to it
        if data is None:
            raise ContentMissing(self, record)
        return data

    def regain(self, data: bytes, version: Version) -> bool:
        """A replica still holds a version that has left the store. Returns whether history has taken it from there."""
        return False

    def records_showing(self, version: Version) -> list[Record]:
        """Those whose whole content makes up that version."""
        return []

    def keep_here(self) -> None:
        """So that this machine can go on reading the present version, whatever leaves the store."""
        for record in self.records_showing(self.merged):
            self._contents.keep_here(record)

    def present_blobs(self, present: Container[str]) -> list[str]:
        """Those from any of which the version that is shown can be read."""
        return next((self._contents.sources(record, present) for record in self.records_showing(self.merged)), [])
