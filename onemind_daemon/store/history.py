"""The side of the journal that features may use. The engine keeps the rest to itself."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Record
from onemind_daemon.store.review_items import ReviewItem
from onemind_daemon.store.summaries import OpenConflict


class Documents(Protocol):
    def document(self, path: str) -> Document: ...


class History(Documents, Protocol):
    """The shared files, now and in the past. A `path` of None stands for the whole store."""

    def one_act(self, annotate: Callable[[Record], None] | None = None) -> AbstractContextManager[list[Record]]: ...

    def has(self, path: str) -> bool: ...

    def files(self, folder: str | None = None) -> list[str]: ...

    def files_ever_at(self, path: str | None) -> list[str]: ...

    def skills(self) -> list[str]: ...

    def conflicts(self) -> list[OpenConflict]: ...

    def review_items(self, now: float) -> list[ReviewItem]: ...

    def records_at(self, path: str | None) -> list[Record]: ...

    def latest_records(self, path: str | None, count: int | None) -> tuple[list[Record], float]: ...

    def record_beginning(self, id: str) -> Record | None: ...

    def dismissals(self) -> list[Record]: ...
