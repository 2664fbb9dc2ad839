"""The content of large and binary files, by digest.

Its writer has a blob in its home, and in its own folder of the store. An old version that has left the store lies in
the home's `old-versions`, and `kept.json` tells the other machines so.
"""

import contextlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from onemind_daemon.disk import own_files
from onemind_daemon.disk.reading import Found, is_online_only, leaves, look, names_in
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store.home import Home
from onemind_daemon.store.machines import all_machines, machine_folders

_KEPT = "kept.json"
_DIGEST = re.compile("[0-9a-f]{32}")


class BlobStore:
    def __init__(self, local: Path, store: Path) -> None:
        self._local, self._old, self._store = local, Home(local.parent).old_versions, store

    def keep(self, data: bytes) -> None:
        self._local.mkdir(exist_ok=True)
        if _read(self._local, digest := digest_of(data)) is None:
            own_files.write(self._local / digest, data, 0o600)

    def published(self) -> list[Path]:
        return [machine / "blobs" for machine in machine_folders(self._store)]

    def find(self, digest: str) -> bytes | None:
        return _first(digest, [self._local, self._old, *self.published()])

    def digests(self) -> set[str]:
        return _digests_in([self._local, self._old, *self.published()])

    def digests_in_store(self) -> set[str]:
        return _digests_in(self.published())

    def is_here(self, digest: str) -> bool:
        return bool(_DIGEST.fullmatch(digest)) and any((at / digest).exists() for at in (self._local, self._old))

    def local_digests(self) -> list[str]:
        return sorted(_digests_in([self._local, self._old]))

    def remove_unfinished(self) -> None:
        own_files.remove_unfinished(self._local)

    def secure(self, data: bytes, machine_folder: Path) -> None:
        """Makes sure that this machine and the store have these bytes, before their other source is erased."""
        self.keep(data)
        if _first(digest := digest_of(data), self.published()) is None:
            self.publish(digest, machine_folder, durable=True)

    def publish(self, digest: str, machine_folder: Path, durable: bool = False) -> None:
        folder = machine_folder / "blobs"
        if _read(folder, digest) is None and (data := _first(digest, [self._local, self._old])) is not None:
            own_files.make_folder(folder)
            own_files.write(folder / digest, data, durable=durable)

    def move(self, their_folder: Path, our_folder: Path) -> None:
        """One that is not whole stays where it is, and where every machine still looks."""
        for file in (their_folder / "blobs" / digest for digest in sorted(_digests_in([their_folder / "blobs"]))):
            if (data := _read(file.parent, file.name)) is not None:
                self.keep(data)
                self.publish(file.name, our_folder)
                own_files.flush(our_folder / "blobs" / file.name)
                if not leaves(their_folder, file):
                    own_files.remove(file)

    def drop(self, digest: str, machine_folders: Sequence[Path]) -> None:
        for folder in (self._local, self._old, *(machine / "blobs" for machine in machine_folders)):
            if (_DIGEST.fullmatch(digest) and is_online_only(folder / digest)) or _read(folder, digest) is not None:
                own_files.remove(folder / digest)

    def drop_copies(self, digests: set[str]) -> None:
        """Never from the old versions, or two machines could each rely on the other."""
        for digest in digests & _digests_in([self._local]):
            own_files.remove(self._local / digest)

    def set_aside(self, digest: str) -> bool:
        """Among the old versions. True once a sound copy lies there, so that the store's may go."""
        if _read(self._old, digest) is None:
            if (data := self.find(digest)) is None:
                return False
            self.keep(data)
            self._old.mkdir(exist_ok=True)
            own_files.rename(self._local / digest, self._old / digest)
        own_files.remove(self._local / digest)
        return True

    def withdraw(self, digest: str, machine_folders: Sequence[Path]) -> None:
        """From the store. Only for one that was set aside."""
        for machine in machine_folders:
            if not leaves(machine, file := machine / "blobs" / digest):
                own_files.remove(file)

    def bring_back(self, digest: str, machine_folder: Path) -> None:
        """To the store, and out of the old versions. Another machine's copy will not do: it may be gone already."""
        if (data := self.find(digest)) is not None:
            self.keep(data)
            self.publish(digest, machine_folder, durable=True)
            own_files.remove(self._old / digest)

    def announce(self, digests: Iterable[str], machine_folder: Path) -> None:
        """The old versions that this machine keeps."""
        data, found = msgspec.json.encode(sorted(digests)) + b"\n", look(machine_folder / _KEPT)
        if data != (found.data if isinstance(found, Found) else b"[]\n"):
            own_files.write(machine_folder / _KEPT, data, durable=False)

    def keepers(self) -> dict[str, str]:
        """For each old version that has left the store, the name of a machine that keeps it. A retired one is last."""
        kept = {folder.name: digests for folder in machine_folders(self._store) if (digests := kept_by(folder))}
        machines = sorted(all_machines(self._store) if kept else (), key=lambda machine: not machine.retired)
        return {digest: machine.card.name for machine in machines for digest in kept.get(machine.id, ())}

    def places(self) -> list[Path]:
        """The folders and files that change when a blob comes or goes."""
        in_store = (machine / name for machine in machine_folders(self._store) for name in ("blobs", _KEPT))
        return [self._local, self._old, *in_store]


def kept_by(machine_folder: Path) -> list[str]:
    if isinstance(found := look(machine_folder / _KEPT), Found):
        with contextlib.suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(found.data, type=list[str])
    return []


def _digests_in(folders: Iterable[Path]) -> set[str]:
    return {name for folder in folders for name in names_in(folder) if _DIGEST.fullmatch(name)}


def _first(digest: str, folders: Iterable[Path]) -> bytes | None:
    return next((data for folder in folders if (data := _read(folder, digest)) is not None), None)


def _read(folder: Path, digest: str) -> bytes | None:
    found = look(folder / digest) if _DIGEST.fullmatch(digest) else None
    return found.data if isinstance(found, Found) and digest_of(found.data) == digest else None
