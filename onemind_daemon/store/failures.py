"""A failure of the disk or of a database, as a person is told of it."""

import sqlite3

import msgspec

from onemind_daemon.disk.system import privacy_remedy
from onemind_daemon.errors import Refusal
from onemind_daemon.store.database import is_corruption

_OF_A_DATABASE = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_BUSY: "another program is using it",
    sqlite3.SQLITE_LOCKED: "another program is using it",
    sqlite3.SQLITE_READONLY: "it may not be written",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened",
    sqlite3.SQLITE_IOERR: "the disk is full, or has failed",
}


def cause_of(error: Exception) -> str:
    """A clause in our own words, where the error is a library's."""
    if isinstance(error, sqlite3.Error):
        unknown = f"it gave an unexpected answer ({error})"
        known = _OF_A_DATABASE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, unknown)
        return "it is damaged" if is_corruption(error) else known
    if isinstance(error, OSError):
        return f"{error.filename}: " * bool(error.filename) + str(error.strerror or error)
    if isinstance(error, msgspec.DecodeError):
        return "it is not the JSON that OneMind expects"
    return str(error)


def refusal_for(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, sqlite3.Error):
        remedy = (
            "Run `onemind sync` until it is rebuilt from the store" if is_corruption(error) else "Check the free space"
        )
        return Refusal(f"The local database failed: {cause_of(error)}.", f"Nothing was lost. {remedy}, and try again.")
    remedy = (
        isinstance(error, OSError) and privacy_remedy(error)
    ) or "Nothing was lost. Remove the cause and try again."
    return Refusal(f"{cause_of(error)}.", remedy)
