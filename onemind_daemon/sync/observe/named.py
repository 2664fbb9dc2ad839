"""The base of a save, where its writer has named it."""

from onemind_daemon.disk.reading import Found
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Version
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.replica import Snapshot


def named_base(context: Context, document: Document, snapshot: Snapshot, found: Found) -> Version | None:
    return None
