"""The daemon's log: one JSON event to a line, in a file that cannot outgrow a few megabytes."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

import structlog

from onemind_daemon.sync.context import Log

LARGEST_LOG = 2 * 1024 * 1024


def open_log(path: Path) -> Log:
    logging.raiseExceptions = False  # a full disk must not fill the terminal with tracebacks
    logger = logging.Logger("onemind")
    logger.addHandler(RotatingFileHandler(path, maxBytes=LARGEST_LOG, backupCount=1, encoding="utf-8"))
    processors: list[structlog.typing.Processor] = [
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ]
    log: Log = structlog.wrap_logger(logger, processors).bind().info
    return log
