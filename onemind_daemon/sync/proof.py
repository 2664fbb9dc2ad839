"""What the door asks for before bytes leave a replica: history's word that it has them, or else a rescued copy."""

import contextlib
from copy import copy
from functools import cache
from pathlib import Path

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.disk.door import Keep, Kept
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Version, digest_of
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.replica import Snapshot
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.lenient_json import Unparsable


def keep_of_replica(context: Context, document: Document, snapshot: Snapshot, new: bytes = b"") -> Keep:
    """`new` is what takes its place."""
    state, view, before = snapshot.state, snapshot.replica.view, copy(snapshot.state)

    @cache  # the door asks again once the bytes lie aside
    def keep(location: Path, data: bytes) -> Kept:
        known_as = before.version if digest_of(data) == before.digest else None
        versions = [before.version, state.version, *(held.version for held in reversed(state.trail))]
        with contextlib.suppress(ContentMissing, Unparsable):
            for version in versions if view else [None]:
                last = LastGiven(document.content(version) if version else None, before.view, document.all_lines)
                if not (view and view.withholds(data, last)):
                    shared = view.to_shared(data, last) if view else data
                    if kept := context.journal.vouch(document, data, shared, known_as, versions):
                        return kept
                elif _lines(data) <= _lines(last.shared or b"") | _lines(new):
                    return context.rescue.keep_recent(location, data)  # its own lines are carried over each time
        return rescue(context, location, data)

    return keep


def keep_of_copy(context: Context, document: Document, version: Version) -> Keep:
    return lambda at, data: context.journal.vouch(document, data, data, version, ()) or rescue(context, at, data)


def keep_after_crash(context: Context, location: Path, data: bytes) -> Kept:
    """For what was displaced and recorded, and not yet cleared away."""
    if known := context.states.at(location):
        document = context.journal.document(known[0])
        versions = [*(held.version for held in known[1].trail), *document.recent_versions()]
        if kept := context.journal.vouch(document, data, data, None, versions):
            return kept
    return rescue(context, location, data)


def rescue(context: Context, location: Path, data: bytes) -> Kept:
    kept = context.rescue.keep(location, data)
    context.log("rescued", location=str(location), copy=str(kept.copy))
    return kept


def _lines(data: bytes) -> set[str]:
    return set(decode(data)[0].splitlines())
