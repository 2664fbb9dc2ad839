"""A key that was kept back in a skill's file returns to that file when the skill has been renamed elsewhere."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from onemind_daemon.adapters.base import LastGiven, ViewObstacle
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.store import layout
from onemind_daemon.store.replicas import Parked
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.kept_back import KeptBack
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.sync.policy.following import home_of
from onemind_daemon.sync.replica import Replica


def return_kept_lines(context: Context, space: Workspace) -> Iterator[str]:
    """Yields the paths of the files that it has changed. Where it cannot, the rescue folder still has the key."""
    for location, parked in context.states.parked_copies(space.folder / layout.SKILLS).items():
        home = None if context.journal.has(parked.path) else home_of(context, context.journal.document(parked.path))
        replica = space.replica_of(home.path) if home else None
        with contextlib.suppress(ViewObstacle, ContentMissing, OSError):
            if replica and _put_into(context, replica, parked):
                context.states.unpark(location)
                yield replica.path


def _put_into(context: Context, replica: Replica, parked: Parked) -> bool:
    found, copy = look(replica.location), look(Path(parked.copy))
    if not (isinstance(found, Found) and isinstance(copy, Found)):
        return False
    if replica.has_many_writers or found.status.st_nlink > 1:
        return False  # through a link, the key would go into the store
    last = LastGiven(context.journal.document(parked.path).content(parked.state.version))
    data = KeptBack(None, replica.path, may_travel=lambda _: False).to_local(found.data, copy.data, last)
    context.door.edit(replica.location, found, data, context.rescue.keep_recent)
    return True
