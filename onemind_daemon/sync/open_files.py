"""Open files: those in place, and those just displaced, into which a slow writer may still write."""

import os
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path

from onemind_daemon.disk import system
from onemind_daemon.disk.reading import OpenFile, Signature, signature_of
from onemind_daemon.merge.records import Version
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.replicas import ReplicaState

_MOST_OPEN = 256
LINGER_S = 3.0


@dataclass
class Displaced:
    file: OpenFile
    location: str
    digest: str
    version: Version
    view: str
    until: float
    signature: Signature | None = None
    """As it was last read, if no writer had it open."""


class OpenFiles:
    def __init__(self, clock: Clock) -> None:
        system.allow_open_files(16 * _MOST_OPEN)
        self._clock = clock
        self._in_place: OrderedDict[Path, OpenFile] = OrderedDict()
        self._displaced: dict[str, list[Displaced]] = {}

    def take(self, location: Path) -> OpenFile | None:
        return self._in_place.pop(location, None)

    def keep(self, location: Path, file: OpenFile) -> None:
        if not file.lasts or file.is_remote:  # a network mount cannot tell whether it is still the same file
            file.close()
            return
        if earlier := self.take(location):
            earlier.close()
        self._in_place[location] = file
        if len(self._in_place) > _MOST_OPEN:
            self._in_place.popitem(last=False)[1].close()

    def linger(self, path: str, location: Path, file: OpenFile, state: ReplicaState) -> None:
        until = self._clock.elapsed() + LINGER_S
        self._displaced.setdefault(path, []).append(
            Displaced(file, os.path.normcase(location), state.digest, state.version, state.view, until)
        )

    def displaced(self, path: str, location: Path) -> list[Displaced]:
        """Those that may have been written to since they were last read."""
        place = os.path.normcase(location)  # text is far quicker to compare than a path
        here = (old for old in self._displaced.get(path, ()) if old.location == place)
        return [old for old in here if old.signature != signature_of(old.file.status())]

    def extend(self, old: Displaced) -> None:
        old.until = self._clock.elapsed() + LINGER_S

    def expire(self, path: str) -> None:
        """Call it after the displaced files of `path` were read."""
        lingering = self._displaced.pop(path, [])
        crowded = sum(map(len, self._displaced.values())) > _MOST_OPEN
        for old in lingering:
            if crowded or not old.file.lasts or old.until <= self._clock.elapsed():
                old.file.close()
            else:
                self._displaced.setdefault(path, []).append(old)

    def lingers(self, path: str) -> bool:
        return path in self._displaced

    def lingering(self) -> list[str]:
        return list(self._displaced)

    def hand_over(self, successor: "OpenFiles") -> None:
        successor._displaced, self._displaced = self._displaced, {}

    def close_below(self, folder: Path) -> None:
        """What they hold is then not taken for the last content of the files that come to be there."""
        prefix = os.path.join(folder, "")
        for location in [location for location in self._in_place if str(location).startswith(prefix)]:
            self._in_place.pop(location).close()

    def close_those_in_place(self) -> None:
        while self._in_place:
            self._in_place.popitem()[1].close()

    def close(self) -> None:
        self.close_those_in_place()
        for old in (old for olds in self._displaced.values() for old in olds):
            old.file.close()
        self._displaced.clear()
