"""From what was observed of one file to what is to be done about it. Nothing here reads or changes anything."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import ClassVar

from msgspec import Struct

from onemind_daemon.adapters.base import LastGiven, ViewObstacle
from onemind_daemon.disk.reading import Found, Link
from onemind_daemon.errors import Problem
from onemind_daemon.merge.records import Version
from onemind_daemon.store.settings import Attach
from onemind_daemon.sync import timers
from onemind_daemon.sync.replica import Role, Snapshot, not_text
from onemind_daemon.sync.timers import Wait, Waited
from onemind_daemon.text.encoding import NotText


class Observation(Struct, frozen=True, kw_only=True):
    plain: Snapshot
    snapshots: list[Snapshot]
    """Of the replicas that can be worked on, the plain file's first."""
    merged: Version
    exists: bool
    executable: bool
    flaw: NotText | None = None
    """Format 1 stored stray bytes in it."""
    merged_copies: dict[Path, Found] = {}
    uncleared: Collection[Path] = ()
    """The replicas beside which a crash has left a displaced file."""
    held_open: Collection[Path] = ()
    """Those that Windows would not let us replace."""
    wrote_here: bool = False
    has_old_key: bool = False
    """It is the manifest, and the plain file is a hand edit that still names the version before it."""
    undecided: bool = False
    """A save in the store lacks lines, and another machine's journal may yet explain why."""
    turn: int | None = None
    """How many machines come before this one in writing a merge to the store. None if it is alone."""
    waited: Waited


class WriteFile(Struct, frozen=True):
    verb: ClassVar[str] = "write"
    data: bytes
    executable: bool


class CopyLinkTarget(WriteFile, frozen=True):
    """An agent that renames one of our symlinks means the file. It becomes one, to be captured as new."""


class LinkFile(Struct, frozen=True):
    verb: ClassVar[str] = "link"
    hard: bool


class RemoveFile(Struct, frozen=True):
    verb: ClassVar[str] = "remove"


class SetMode(Struct, frozen=True):
    verb: ClassVar[str] = "chmod"
    executable: bool


Action = WriteFile | LinkFile | RemoveFile | SetMode


class Change(Struct, frozen=True):
    snapshot: Snapshot
    action: Action


class InStep(Struct, frozen=True):
    snapshot: Snapshot


class RemoveCopy(Struct, frozen=True):
    location: Path
    found: Found


Step = Change | InStep | RemoveCopy | Wait | Problem


def plan(seen: Observation) -> list[Step]:
    """A replica that gets neither a `Change` nor an `InStep` is looked at again later."""
    steps: list[Step] = []
    of_plain: Change | InStep | None = None
    for snapshot in seen.snapshots:
        steps += _steps_for(seen, snapshot, of_plain)
        if snapshot is seen.plain:
            of_plain = next((step for step in steps if isinstance(step, Change | InStep)), None)
    is_still_missing = seen.exists and seen.plain.data is None and not of_plain
    for location, found in () if is_still_missing else seen.merged_copies.items():
        steps.append(_read_only(location) if found.is_read_only else RemoveCopy(location, found))
    return steps


def _steps_for(seen: Observation, snapshot: Snapshot, of_plain: Change | InStep | None) -> Iterator[Step]:
    replica, found = snapshot.replica, snapshot.found
    if seen.flaw and isinstance(found, Found) and not (replica.is_leaving or replica.is_partial):
        yield not_text(replica, seen.flaw)
        return
    try:
        action = _action_for(seen, snapshot, of_plain)
    except ViewObstacle as obstacle:
        yield Problem(str(replica.location), *obstacle.args)
        return
    if action is None:
        yield InStep(snapshot)
    elif not (isinstance(action, LinkFile) and not of_plain):
        yield from _change_when_due(seen, snapshot, action)


def _change_when_due(seen: Observation, snapshot: Snapshot, action: Action) -> Iterator[Step]:
    location, found = snapshot.replica.location, snapshot.found
    if isinstance(found, Found) and found.is_read_only:
        yield _read_only(location)
    elif isinstance(found, Found) and found.in_flux:  # its writer would go on writing into a file that has no name
        yield (wait := seen.waited.wait((location, "open"), timers.SAVE_IN_PROGRESS))
        if wait.is_over:
            yield held_open(location)
    elif location not in (*seen.uncleared, *seen.held_open) and not snapshot.name_is_taken:
        waits = _waits_of_plain(seen) if snapshot is seen.plain else None
        yield from waits or ()
        if waits is None or any(wait.is_over for wait in waits):
            yield Change(snapshot, action)


def held_open(location: Path) -> Problem:
    message = "A program holds this file open, so updates to it wait."
    return Problem(str(location), message, "Close it there. The other copies go on meanwhile.")


def _read_only(location: Path) -> Problem:
    message = f"{location.name} is read-only, so it is left as it is, and changes to it wait."
    return Problem(str(location), message, "Make it writable to let them in.")


def _waits_of_plain(seen: Observation) -> list[Wait] | None:
    """It is written once any of these is over; at once for None. They only limit conflict copies."""
    is_renamed_away = seen.merged_copies and not seen.plain.found  # one client renames both sides of a conflict
    if seen.turn is None or seen.has_old_key or is_renamed_away:
        return None
    if seen.wrote_here or seen.waited.is_running("local change"):
        return [seen.waited.wait("local change", timers.LOCAL_CHANGE)]
    if seen.undecided:
        return []
    calm = seen.waited.wait((seen.merged, seen.plain.state.digest), timers.quiet(seen.turn))
    return [calm, seen.waited.wait("starved", timers.STARVED)]


def _action_for(seen: Observation, snapshot: Snapshot, of_plain: Change | InStep | None) -> Action | None:
    """None if the replica is as it should be."""
    replica = snapshot.replica
    if target := snapshot.target_of_renamed_link:
        return CopyLinkTarget(target.data, target.executable)
    if replica.role is Role.RELEASED:
        data = snapshot.wanted if seen.plain.data is None else seen.plain.data
        return WriteFile(data, seen.executable) if snapshot.linked and data is not None else None
    if replica.role is Role.WITHDRAWN or not seen.exists:
        return _removal_of(seen, snapshot) if snapshot.found else None
    if replica.attach is Attach.MIRROR:
        data = _content_for(snapshot)
        data = snapshot.data if data is None and snapshot.is_refused_hard_link else data
        return _mode_for(seen, snapshot) if data is None else WriteFile(data, seen.executable)
    return _link_for(snapshot, of_plain)


def _link_for(snapshot: Snapshot, of_plain: Change | InStep | None) -> LinkFile | None:
    hard = snapshot.replica.attach is Attach.HARDLINK
    is_about_to_break = hard and isinstance(of_plain, Change) and isinstance(of_plain.action, WriteFile)
    is_whole = snapshot.linked and hard != isinstance(snapshot.found, Link)
    return None if is_whole and not is_about_to_break else LinkFile(hard)


def _removal_of(seen: Observation, snapshot: Snapshot) -> Action | None:
    """The door has the rest rescued, if history lacks any of it."""
    if (rest := snapshot.remainder) is None:
        return RemoveFile()
    return None if rest == snapshot.data and not snapshot.linked else WriteFile(rest, seen.executable)


def _content_for(snapshot: Snapshot) -> bytes | None:
    """None if it has the right content."""
    state, view, local, data = snapshot.state, snapshot.replica.view, snapshot.own_data, snapshot.wanted
    if view and data is not None:
        last = LastGiven(snapshot.previous, state.view)
        is_due = (
            state.refused or view.is_due(data, local) or (snapshot.excerpt and snapshot.excerpt.is_due(data, local))
        )
        if local is not None and not is_due and last == LastGiven(data, view.key):
            return None
        data = view.to_local(data, local, last)
    return None if data == snapshot.data and not snapshot.linked else data


def _mode_for(seen: Observation, snapshot: Snapshot) -> SetMode | None:
    state, found = snapshot.state, snapshot.found
    if not isinstance(found, Found):
        return None
    is_too_open = snapshot.closed & ~found.closed and state.closed_settled != snapshot.closed
    return SetMode(seen.executable) if is_too_open or state.mode_settled != seen.executable else None
