"""The content of large and binary files, by digest."""

import contextlib
import os
import re
from pathlib import Path

from onemind_daemon.disk import own_files
from onemind_daemon.disk.reading import Found, leaves, look
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store.machines import machine_folders


class BlobStore:
    def __init__(self, local: Path, store: Path) -> None:
        self._local, self._store = local, store

    def keep(self, data: bytes) -> None:
        self._local.mkdir(exist_ok=True)
        if _read(self._local, digest := digest_of(data)) is None:
            own_files.write(self._local / digest, data, 0o600)

    def _published(self) -> list[Path]:
        return [machine / "blobs" for machine in machine_folders(self._store)]

    def find(self, digest: str) -> bytes | None:
        copies = (_read(folder, digest) for folder in [self._local, *self._published()])
        return next((data for data in copies if data is not None), None)

    def digests(self) -> set[str]:
        names: set[str] = set()
        for folder in [self._local, *self._published()]:
            with contextlib.suppress(OSError):
                names.update(os.listdir(folder))
        return names

    def local_digests(self) -> list[str]:
        return [file.name for file in self._local.glob("[!.]*")]

    def remove_unfinished(self) -> None:
        own_files.remove_unfinished(self._local)

    def secure(self, data: bytes, machine_folder: Path) -> None:
        """Makes sure that this machine and the store have these bytes, before their other source is erased."""
        self.keep(data)
        digest = digest_of(data)
        if all(_read(folder, digest) is None for folder in self._published()):
            self.publish(digest, machine_folder, durable=True)

    def publish(self, digest: str, machine_folder: Path, durable: bool = False) -> None:
        folder = machine_folder / "blobs"
        if _read(folder, digest) is None and (data := _read(self._local, digest)) is not None:
            own_files.make_folder(folder)
            own_files.write(folder / digest, data, durable=durable)

    def move(self, their_folder: Path, our_folder: Path) -> None:
        """One that is not whole stays where it is, and where every machine still looks."""
        for file in sorted(their_folder.glob("blobs/*")):
            if (data := _read(file.parent, file.name)) is not None:
                self.keep(data)
                self.publish(file.name, our_folder)
                own_files.flush(our_folder / "blobs" / file.name)
                if not leaves(their_folder, file):
                    own_files.remove(file)

    def drop(self, digest: str, machine_folder: Path) -> None:
        for folder in (self._local, machine_folder / "blobs"):
            if _read(folder, digest) is not None:
                own_files.remove(folder / digest)


def _read(folder: Path, digest: str) -> bytes | None:
    found = look(folder / digest) if re.fullmatch("[0-9a-f]{32}", digest) else None
    return found.data if isinstance(found, Found) and digest_of(found.data) == digest else None
