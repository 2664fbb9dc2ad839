"""Whether the sync client keeps the times of files. If it does, an old text with a new time is a new save."""

from onemind_daemon.disk.reading import Found
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Stamp, digest_of
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context

_KEY = "file times kept at"
_HOLDS_S = 86_400
"""The user may change to another sync client."""
_RENEWED_S = 3600


def note_arrival(context: Context, document: Document, stamp: Stamp) -> None:
    """A whole second proves nothing: a client that sets its own time may have been that quick."""
    if stamp.mtime_ns % 10**9 and not are_kept(context, _RENEWED_S):
        theirs = (
            r for r in document.stamped_with(stamp.digest) if not r.is_anonymous and r.machine != context.journal.name
        )
        if any(record.stamp and record.stamp.matches(stamp, 0) for record in theirs):
            context.database.note(_KEY, context.clock.now())


def are_kept(context: Context, within_s: float = _HOLDS_S) -> bool:
    return 0 <= context.clock.now() - context.database.fact(_KEY, float, 0.0) < within_s


def may_be_unset(context: Context, document: Document, found: Found) -> bool:
    """Syncthing renames a file into place before it sets its time. In between, a late delivery looks like an undo."""
    stamp = Stamp(digest_of(found.data), found.mtime_ns)
    if not document.is_in_transit(stamp.digest) or document.stamped_as(stamp) or not are_kept(context):
        return False
    would_undo = not any(document.holds(data, document.merged) for data in (found.data, None))
    return would_undo and not context.timers.over(document.path, stamp, timers.TIME_UNSET)
