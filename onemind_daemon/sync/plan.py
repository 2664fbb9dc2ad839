"""What to do about each replica, given what was observed. Nothing here touches the disk."""

from msgspec import Struct

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.disk.reading import Found, Link
from onemind_daemon.merge.document import Document
from onemind_daemon.store.settings import Attach
from onemind_daemon.sync.policy.guards import is_template
from onemind_daemon.sync.replica import Role, Sighting


class WriteFile(Struct, frozen=True):
    data: bytes
    executable: bool


class LinkFile(Struct, frozen=True):
    hard: bool


class RemoveFile(Struct, frozen=True):
    pass


class SetMode(Struct, frozen=True):
    executable: bool


Action = WriteFile | LinkFile | RemoveFile | SetMode


def plan(document: Document, sighting: Sighting, plain: Sighting) -> Action | None:
    """None if the replica is as it should be."""
    replica, found = sighting.replica, sighting.found
    if replica.role is Role.RELEASED:
        data = plain.data if plain.data is not None else document.content(document.merged)
        return WriteFile(data, document.executable) if sighting.linked and data is not None else None
    if replica.role is Role.WITHDRAWN or document.holds(None, document.merged):
        return RemoveFile() if found and not _holds_something_local(document, sighting) else None
    if replica.role is Role.PLAIN:
        return _plan_plain(document, sighting)
    if replica.attach is Attach.MIRROR:
        return _plan_mirror(document, sighting)
    hard = replica.attach is Attach.HARDLINK
    return None if sighting.linked and hard != isinstance(found, Link) else LinkFile(hard)


def _holds_something_local(document: Document, sighting: Sighting) -> bool:
    view, state = sighting.replica.view, sighting.state
    if sighting.data is None or sighting.linked:
        return False
    last = LastGiven(document.content(state.version), state.view)
    if sighting.replica.role is Role.WITHDRAWN:
        return last.shared is None  # otherwise its shared text must go; the visit rescues the rest
    return last.shared is None or bool(view and view.withholds(sighting.data, last))


def _plan_plain(document: Document, sighting: Sighting) -> Action | None:
    if document.holds(sighting.data, document.merged):
        return _plan_mode(document, sighting)
    return WriteFile(document.content(document.merged, sighting.data or b"") or b"", document.executable)


def _plan_mirror(document: Document, sighting: Sighting) -> Action | None:
    replica, state, view = sighting.replica, sighting.state, sighting.replica.view
    local = None if sighting.linked or is_template(replica, sighting.data or b"") else sighting.data
    if not view and not sighting.linked and document.holds(sighting.data, document.merged):
        return _plan_mode(document, sighting)
    data = document.content(document.merged, local or b"") or b""
    if view:
        last = LastGiven(document.content(state.version, local or b""), state.view)
        if local is not None and not state.refused and last == LastGiven(data, view.key):
            return _plan_mode(document, sighting)
        data = view.to_local(data, local, last)
    unchanged = data == sighting.data and not sighting.linked
    return _plan_mode(document, sighting) if unchanged else WriteFile(data, document.executable)


def _plan_mode(document: Document, sighting: Sighting) -> Action | None:
    differs = isinstance(sighting.found, Found) and sighting.state.mode_settled != document.executable
    return SetMode(document.executable) if differs else None


def describe(action: Action) -> str:
    return {WriteFile: "write", LinkFile: "link", RemoveFile: "remove", SetMode: "chmod"}[type(action)]
