"""A replica that leaves keeps its base. So what its agent changes meanwhile is an ordinary save when it returns."""

import os
from pathlib import Path

from msgspec.structs import replace

from onemind_daemon.adapters.base import LastGiven, View
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.overlay import overlay
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Version, digest_of, short_id
from onemind_daemon.store.replicas import UNREAD, Cut, HeldVersion, Parked, ReplicaState
from onemind_daemon.store.settings import Attach
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.policy import unsharing
from onemind_daemon.sync.replica import Replica, Role, Snapshot
from onemind_daemon.text.encoding import decode

_CUT = "cut down"
"""As the key of a view, it differs from every other, so the file is written anew."""


def park(context: Context, document: Document, snapshot: Snapshot, before: bytes | None, had: Version) -> None:
    """`before` is what the file held at the start of this look, and `had` its version then."""
    replica, state, data = snapshot.replica, snapshot.state, snapshot.data
    if replica.role is Role.RELEASED and data is not None and state.version.heads:
        context.states.park(replica.location, Parked(replica.path, state))
    elif replica.keeps_own_part and data is not None and not replica.is_template(data):
        version = had if had.heads else document.merged
        left = ReplicaState(digest=UNREAD, version=version, trail=[HeldVersion(version, context.clock.now())])
        if isinstance(document, LineDocument):
            left.cut, left.view = Cut(version, [short_id(line) for line in _lines(data)]), _CUT
        context.states.park(replica.location, Parked(replica.path, left))
    elif replica.anchor and before and state.withholding and not replica.is_private and not context.door.is_idle:
        # A skill that is switched off must leave, and with it the line that was kept back.
        copy = context.rescue.keep(replica.location, before).copy
        left = ReplicaState(digest=digest_of(before), version=had, withholding=True, closed=0o044)
        context.states.park(replica.location, Parked(replica.path, left, str(copy)))
    elif replica.anchor and before:
        context.states.unpark(replica.location)  # a copy of an earlier file of that name must not return in its place


def unpark(context: Context, document: Document, replica: Replica) -> ReplicaState | None:
    """For a replica that has no state."""
    parked = context.states.unpark(replica.location) if replica.role is Role.WORKSPACE else None
    if not parked or parked.path != replica.path or replica.is_private or not has_base(document, parked.state):
        return None
    if parked.copy:
        context.door.copy(Path(parked.copy), replica.location)
    return parked.state if os.path.isfile(replica.location) else None  # a missing one would be a deletion


def has_base(document: Document, state: ReplicaState) -> bool:
    """Whether history still has the version that a replica left with."""
    return not (document.has_expired(state.version) or unsharing.was_erased(document, state.version))


def rejoining(document: Document, replica: Replica, cut: Cut) -> Replica:
    view = _Rejoining(replica.view or View(), document.content(cut.version) or b"", cut.lines)
    return replace(replica, view=view, attach=Attach.MIRROR)


class _Rejoining(View):
    """The file was cut down to its agent's own lines. What it lacks of the whole, it has not deleted."""

    def __init__(self, inner: View, whole: bytes, left: list[str]) -> None:
        self._inner, self._whole, self.key = inner, whole, inner.key
        known = {short_id(line): line for line in _lines(whole)}
        self._left = [known[digest] for digest in left if digest in known]

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        edited = _lines(self._inner.to_shared(local, LastGiven(MARKDOWN.join(self._left).encode())) or b"")
        return (
            self._whole
            if edited == self._left
            else MARKDOWN.join(overlay(self._left, edited, _lines(self._whole))).encode()
        )

    def to_local(self, shared: bytes, local: bytes | None, last: LastGiven) -> bytes:
        return self._inner.to_local(shared, local, last)


def _lines(data: bytes) -> list[str]:
    return MARKDOWN.split(decode(data)[0])
