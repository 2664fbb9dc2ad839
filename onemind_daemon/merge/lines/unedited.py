"""A file that was written once and never edited, as most skills are. It needs no weave."""

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.graph import Graph
from onemind_daemon.merge.records import Kind, Record, Version


class Unedited:
    def __init__(self, history: Graph) -> None:
        self.records: list[Record] = []
        self._history = history
        self._creation: Record | None = None
        self._lines: list[str] = []

    def absorbs(self, record: Record) -> bool:
        """False if the file needs a weave from now on."""
        if record.is_write and not (self._creation or record.base.heads or record.deleted or record.moved):
            self._creation, self._lines = record, [line for run in record.runs for line in run.lines]
        elif record.kind not in (Kind.PUT, Kind.MODE, Kind.READERS, Kind.CLAIM):
            return False
        self.records.append(record)
        return True

    def exists(self, version: Version) -> bool:
        if self._creation is None or version.written:
            return self._creation is not None and version.heads[:1] == (self._creation.id,)
        history, creation = self._history, self._creation
        return creation.id in version.heads or history.within(history.horizon(version.heads), creation)

    def lines(self, version: Version) -> Lines:
        return self._lines if self.exists(version) else ()
