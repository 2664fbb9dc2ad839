"""Whether a workspace, or its notes, came back from a backup as a whole.

Deleting or saving a file leaves it in the same folder, and makes that folder's time the present. A restore puts another
folder in its place, or sets the folder's time back.
"""

from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.store import layout
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.sync.replica import Replica, Role


def note_folders(replica: Replica, state: ReplicaState) -> None:
    """Not in the store, where sync clients do both every day, nor for a skill, where installers do."""
    if replica.role is Role.WORKSPACE and not layout.skill_of(replica.path):
        state.folders = _identities(replica.root, replica.location)


def was_restored(root: Path, location: Path, state: ReplicaState) -> bool:
    """For a file that has vanished, or gone back to an old version. One that returns may only have been moved back."""
    if not (state.digest and state.folders):
        return False
    pairs = zip(state.folders, _identities(root, location), strict=True)
    return any(then and now and then != now for then, now in pairs) or reading.was_copied_over(location)


def _identities(root: Path, location: Path) -> list[str]:
    return [reading.identity_of(folder) for folder in (root, root / location.relative_to(root).parts[0])]
