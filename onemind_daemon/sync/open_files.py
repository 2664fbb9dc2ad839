"""Open files: those in place, and those just displaced, into which a slow writer may still write."""

from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path

from onemind_daemon.disk.reading import Pin, Signature, signature_of
from onemind_daemon.merge.records import Version
from onemind_daemon.store.clock import Clock
from onemind_daemon.sync.replica import ReplicaState

MOST_PINS = 256
LINGER_S = 3.0


@dataclass
class Displaced:
    pin: Pin
    location: Path
    digest: str
    version: Version
    view: str
    until: float
    signature: Signature | None = None
    """As it was last read, if no writer had it open."""


class Pins:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._in_place: OrderedDict[Path, Pin] = OrderedDict()
        self._displaced: dict[str, list[Displaced]] = {}

    def take(self, location: Path) -> Pin | None:
        return self._in_place.pop(location, None)

    def keep(self, location: Path, pin: Pin) -> None:
        if not Pin.LASTS:
            pin.close()
            return
        if earlier := self.take(location):
            earlier.close()
        self._in_place[location] = pin
        if len(self._in_place) > MOST_PINS:
            self._in_place.popitem(last=False)[1].close()

    def linger(self, path: str, location: Path, pin: Pin, state: ReplicaState) -> None:
        until = self._clock.elapsed() + LINGER_S
        self._displaced.setdefault(path, []).append(
            Displaced(pin, location, state.digest, state.version, state.view, until)
        )

    def displaced(self, path: str, location: Path) -> list[Displaced]:
        """Those that may have been written to since they were last read."""
        changed = (old for old in self._displaced.get(path, ()) if old.signature != signature_of(old.pin.status()))
        return [old for old in changed if old.location == location]

    def extend(self, old: Displaced) -> None:
        old.until = self._clock.elapsed() + LINGER_S

    def expire(self, path: str) -> None:
        """Call it after the displaced files of `path` were read."""
        lingering = self._displaced.pop(path, [])
        crowded = not Pin.LASTS or sum(map(len, self._displaced.values())) > MOST_PINS
        for old in lingering:
            if crowded or old.until <= self._clock.elapsed():
                old.pin.close()
            else:
                self._displaced.setdefault(path, []).append(old)

    def lingers(self, path: str) -> bool:
        return path in self._displaced

    def lingering(self) -> list[str]:
        return list(self._displaced)

    def hand_over(self, successor: "Pins") -> None:
        successor._displaced, self._displaced = self._displaced, {}

    def close(self) -> None:
        for pin in [*self._in_place.values(), *(old.pin for olds in self._displaced.values() for old in olds)]:
            pin.close()
        self._in_place.clear()
        self._displaced.clear()
