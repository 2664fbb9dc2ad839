"""A failure of the disk or of a database, as a person is told of it."""

import sqlite3

from onemind_daemon.disk.system import privacy_remedy
from onemind_daemon.errors import Refusal
from onemind_daemon.store.database import is_corruption


def refusal_for(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, sqlite3.Error):
        remedy = (
            "Run `onemind sync` until it is rebuilt from the store" if is_corruption(error) else "Check the free space"
        )
        return Refusal(f"The local database failed: {error}.", f"Nothing was lost. {remedy}, and try again.")
    remedy = "Nothing was lost. Remove the cause and try again."
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return Refusal(f"{where}{error.strerror or error}.", privacy_remedy(error) or remedy)
    return Refusal(f"{error}.", remedy)
