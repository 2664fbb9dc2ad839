"""The journal of a dry run. It takes records like any other, and nothing of it reaches the disk."""

from collections.abc import Sequence
from pathlib import Path

from onemind_daemon.merge.records import digest_of
from onemind_daemon.store.blobs import BlobStore
from onemind_daemon.store.journal import Journal
from onemind_daemon.store.machines import Machine


class _BlobsInMemory(BlobStore):
    def __init__(self, local: Path, store: Path) -> None:
        super().__init__(local, store)
        self._kept: dict[str, bytes] = {}

    def keep(self, data: bytes) -> None:
        self._kept[digest_of(data)] = data

    def find(self, digest: str) -> bytes | None:
        return self._kept[digest] if digest in self._kept else super().find(digest)

    def publish(self, digest: str, machine_folder: Path, durable: bool = False) -> None:
        pass

    def drop(self, digest: str, machine_folders: Sequence[Path]) -> None:
        pass


class IdleJournal(Journal):
    _blob_store = _BlobsInMemory
    is_idle = True

    def has_outbox(self) -> bool:
        return False

    def publish(self) -> None:
        pass

    def show_card(self, machines: list[Machine], agents: tuple[str, ...]) -> bool:
        return False

    def remove_unfinished(self) -> None:
        pass
