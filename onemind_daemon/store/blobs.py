"""The content of large and binary files, by digest."""

import re
from pathlib import Path

from onemind_daemon.disk.reading import Found, look
from onemind_daemon.disk.writing import write_own
from onemind_daemon.merge.document import ContentMissing
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store.machines import machine_folders


class BlobStore:
    def __init__(self, local: Path, store: Path) -> None:
        self._local, self._store = local, store

    def keep(self, data: bytes) -> None:
        self._local.mkdir(exist_ok=True)
        if _read(self._local, digest := digest_of(data)) is None:
            write_own(self._local / digest, data, 0o600)

    def fetch(self, digest: str) -> bytes:
        for folder in [self._local, *(machine / "blobs" for machine in machine_folders(self._store))]:
            if (data := _read(folder, digest)) is not None:
                return data
        raise ContentMissing(digest)

    def publish(self, digest: str, machine_folder: Path) -> None:
        folder = machine_folder / "blobs"
        if _read(folder, digest) is None and (data := _read(self._local, digest)) is not None:
            folder.mkdir(exist_ok=True)
            write_own(folder / digest, data, durable=False)

    def drop(self, digest: str, machine_folder: Path) -> None:
        for folder in (self._local, machine_folder / "blobs"):
            if _read(folder, digest) is not None:
                (folder / digest).unlink()


def _read(folder: Path, digest: str) -> bytes | None:
    found = look(folder / digest) if re.fullmatch("[0-9a-f]{32}", digest) else None
    return found.data if isinstance(found, Found) and digest_of(found.data) == digest else None
