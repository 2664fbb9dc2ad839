"""What a check is given, and what it answers."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from filelock import Timeout

from onemind_daemon.daemon.status import Status, read_status
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import reader_for
from onemind_daemon.local.setup import Setup
from onemind_daemon.store.home import Home
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.session import engine_for

PATIENCE_S = 20.0


class Verdict(StrEnum):
    OK = "ok"
    FIXED = "fixed"
    WARNING = "warning"
    """It may well be what the user wants."""
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    message: str
    remedy: str = ""
    fix: Callable[[], object] | None = None


def ok(message: str) -> Finding:
    return Finding(Verdict.OK, message)


def skipped(message: str) -> Finding:
    return Finding(Verdict.SKIPPED, message)


def warning(message: str, remedy: str) -> Finding:
    return Finding(Verdict.WARNING, message, remedy)


def failed(message: str, remedy: str, fix: Callable[[], object] | None = None) -> Finding:
    return Finding(Verdict.FAILED, message, remedy, fix)


def or_else(faults: Iterable[Finding], all_is_well: str) -> list[Finding]:
    return list(faults) or [ok(all_is_well)]


class Patient:
    """This machine, as it was when a check first asked."""

    def __init__(self, home: Home) -> None:
        self.home, self.setup = home, Setup(home)
        self.store = self.setup.identity.store

    @cached_property
    def status(self) -> Status:
        return read_status(self.home)

    @cached_property
    def manifest(self) -> Manifest:
        with reader_for(self.home) as reader:
            return reader.manifest

    @contextlib.contextmanager
    def engine(self) -> Iterator[Engine]:
        """A doctor must not hang along with the daemon."""
        try:
            turn = self.home.work_lock().acquire(timeout=PATIENCE_S)
        except Timeout:
            raise Refusal("The daemon, or another command, is stuck.", "Run `onemind service restart`.") from None
        with turn, engine_for(self.home) as engine:
            if progress := engine.reader().progress:
                cause = f"OneMind is busy: it has synced {progress.done:,} of {progress.total:,} files."
                raise Refusal(cause, "Run `onemind doctor` again when `onemind status` shows that it is done.")
            yield engine

    def sync(self) -> None:
        with self.engine() as engine:
            engine.sync()
