"""Which replicas each shared file has on this machine."""

from dataclasses import dataclass
from pathlib import Path

from onemind_daemon.store.manifest import Manifest
from onemind_daemon.sync.replica import Replica, ReplicaState, Role
from onemind_daemon.sync.workspace import Workspace


@dataclass
class Placement:
    store: Path
    manifest: Manifest
    workspaces: dict[str, Workspace]
    shares: dict[Path, Replica]

    def plain(self, path: str) -> Replica:
        return Replica(path, self.store / path, self.store, Role.PLAIN)

    def replicas(self, path: str, known: dict[Path, ReplicaState]) -> tuple[list[Replica], list[Path]]:
        """The replicas outside the store, and the known locations that are of no further concern."""
        replicas = [replica for workspace in self.workspaces.values() if (replica := workspace.replica_of(path))]
        replicas += [share for share in self.shares.values() if share.path == path]
        wanted = {self.store / path, *(replica.location for replica in replicas)}
        strays = []
        for location in known.keys() - wanted:
            workspace = self.workspaces.get(known[location].agent)
            if workspace and (departing := workspace.departure(path, location)):
                replicas.append(departing)
            else:
                strays.append(location)
        return replicas, strays

    def reachable(self, replica: Replica) -> bool:
        workspace = self.workspaces.get(replica.agent)
        return workspace.reachable if workspace and workspace.folder == replica.root else replica.root.is_dir()
