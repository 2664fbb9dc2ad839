"""The daemon's log: one JSON event to a line, in a file that cannot outgrow a few megabytes."""

import contextlib
import json
import logging
import os
import time
from collections.abc import Iterator
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

import structlog

from onemind_daemon.errors import Log, Refusal
from onemind_daemon.store.standstills import GAVE_UP

LARGEST_LOG = 2 * 1024 * 1024


class _PrivateFiles(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        return open(self.baseFilename, "a", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600))


def open_log(path: Path) -> Log:
    logging.raiseExceptions = False  # a full disk must not fill the terminal with tracebacks
    logger = logging.Logger("onemind")
    logger.addHandler(_PrivateFiles(path, maxBytes=LARGEST_LOG, backupCount=1))
    processors: list[structlog.typing.Processor] = [
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ]
    log: Log = structlog.wrap_logger(logger, processors).bind().info
    return log


def note_failure(path: Path, error: Exception) -> None:
    """Why the daemon gives up. A service that fails in the same way at each start says so once."""
    is_bug = not isinstance(error, Refusal | OSError)
    reason = repr(error) if is_bug else str(error)
    with contextlib.suppress(OSError):
        if all((last.get("event"), last.get("reason")) != (GAVE_UP, reason) for last in read_log(path, 1, False)):
            open_log(path)(GAVE_UP, reason=reason, exc_info=error if is_bug else None)


def read_log(path: Path, last: int, follow: bool) -> Iterator[dict[str, object]]:
    """The last events and, with `follow`, all later ones, across the file's rotation."""
    earlier = path.with_name(f"{path.name}.1")
    seen = _whole_lines(path)
    yield from _events([*_whole_lines(earlier), *seen][-last:] if last else [])
    while follow:
        time.sleep(0.25)
        if (lines := _whole_lines(path))[: len(seen)] == seen:
            yield from _events(lines[len(seen) :])
        else:
            yield from _events([*_whole_lines(earlier)[len(seen) :], *lines])
        seen = lines


def _whole_lines(path: Path) -> list[bytes]:
    try:
        return path.read_bytes().split(b"\n")[:-1]
    except FileNotFoundError:
        return []


def _events(lines: list[bytes]) -> Iterator[dict[str, object]]:
    for line in lines:
        with contextlib.suppress(ValueError, TypeError):
            yield dict(json.loads(line))
