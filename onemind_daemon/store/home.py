"""This machine's own folder: nothing in it is ever synced."""

import contextlib
import os
import stat
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from onemind_daemon.disk import system
from onemind_daemon.errors import Refusal

if TYPE_CHECKING:
    from onemind_daemon.store.work_lock import WorkLock

_OTHERS = stat.S_IRWXG | stat.S_IRWXO


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def find(cls) -> "Home":
        """The one that a command works on. Refuses another user's, who could not write to what this one leaves."""
        if (owner := (home := cls._chosen()).other_owner()) is not None:
            name = system.user_name(owner)
            remedy = f"Run OneMind as {name}. If that folder is meant to be yours, take it over with `chown -R`."
            raise Refusal(f"{home.root} belongs to {name}, not to you. Nothing was changed.", remedy)
        return home

    @classmethod
    def _chosen(cls) -> "Home":
        return cls(absolute(chosen)) if (chosen := os.environ.get("ONEMIND_HOME")) else cls.usual()

    @classmethod
    def usual(cls) -> "Home":
        from platformdirs import user_data_path

        return cls(absolute(user_data_path("onemind", appauthor=False)))

    def other_owner(self) -> int | None:
        """Whose it is, if not this user's. One that is yet to be made goes by the folder above it."""
        if sys.platform == "win32":
            return None
        place = next(folder for folder in (self.root, *self.root.parents) if os.path.exists(folder))
        user, owner, is_set_up = os.geteuid(), place.stat().st_uid, os.path.exists(self.identity)
        if user == owner or (is_set_up and user == self.identity.stat().st_uid):
            return None
        if user == 0:  # a container's volume has the owner that it has on the host
            is_free = not is_set_up and os.path.ismount(place) and place != absolute("~")
        else:  # a disk that knows no owners shows everything as root's
            is_free = os.access(place, os.W_OK | os.X_OK) and (not is_set_up or owner == 0)
        return None if is_free else owner

    def create(self) -> None:
        """A folder that holds other things keeps its mode, since other people may depend on it."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if all(self.identity.stem in name for name in os.listdir(self.root)):
            with contextlib.suppress(PermissionError):
                self.root.chmod(0o700)

    def is_private(self) -> bool:
        return os.name == "nt" or not self.root.stat().st_mode & _OTHERS

    def tighten_modes(self) -> None:
        """The folder keeps others out; this keeps its files private if they are copied. Originals keep their modes.

        A umask would be simpler, but would also apply to the store and the workspaces.
        """
        with contextlib.suppress(OSError):
            if os.name != "nt" and self.identity.exists() and self.is_private():
                for entry in self.root.iterdir():
                    with contextlib.suppress(OSError):
                        if (mode := entry.lstat().st_mode) & _OTHERS and not stat.S_ISLNK(mode):
                            entry.chmod(stat.S_IMODE(mode) & ~_OTHERS)

    @property
    def identity(self) -> Path:
        return self.root / "machine_identity.json"

    @property
    def agents(self) -> Path:
        return self.root / "agents.json"

    @property
    def other_homes(self) -> Path:
        return self.root / "other-homes"

    @property
    def tag(self) -> Path:
        return self.root / "tag"

    @property
    def limits(self) -> Path:
        return self.root / "limits.json"

    @property
    def allowed_code(self) -> Path:
        return self.root / "allowed-code.json"

    @property
    def projects(self) -> Path:
        return self.root / "projects.json"

    @property
    def visits(self) -> Path:
        return self.root / "visits"

    @property
    def first_steps(self) -> Path:
        return self.root / "first-steps"

    @property
    def waiting(self) -> Path:
        return self.root / "waiting"

    @property
    def database(self) -> Path:
        return self.root / "state.db"

    @property
    def bridge(self) -> Path:
        return self.root / "bridge.db"

    @property
    def current_context(self) -> Path:
        return self.root / "current_context.md"

    @property
    def blobs(self) -> Path:
        return self.root / "blobs"

    @property
    def old_versions(self) -> Path:
        """The blobs that have left the store."""
        return self.root / "old-versions"

    @property
    def forgotten(self) -> Path:
        return self.root / "forgotten.json"

    @property
    def writers(self) -> Path:
        return self.root / "writers"

    @property
    def originals(self) -> Path:
        return self.root / "originals"

    @property
    def rescued(self) -> Path:
        return self.originals / "rescued"

    @property
    def log(self) -> Path:
        return self.root / "onemind.log"

    @property
    def daemon_file(self) -> Path:
        """Written once the daemon has made its first pass."""
        return self.root / "daemon.json"

    @property
    def standstills(self) -> Path:
        return self.root / "standstills.json"

    @property
    def sync_client(self) -> Path:
        """Names the one that the daemon has seen running."""
        return self.root / "sync-client"

    @property
    def announced(self) -> Path:
        return self.root / "announced.json"

    @property
    def remade(self) -> Path:
        """Exists once this machine's folder in the store, or its journal's, has been deleted and made again."""
        return self.root / "remade"

    @property
    def stop_request(self) -> Path:
        return self.root / "daemon.stop"

    @property
    def service_output(self) -> Path:
        """What the daemon prints, where the service manager has no log of its own."""
        return self.root / "service.log"

    @property
    def syncthing(self) -> Path:
        return self.root / "syncthing.json"

    @property
    def pass_lock(self) -> Path:
        """Held for the whole of a long pass, also while that lets others have the work lock."""
        return self.root / "pass.lock"

    def work_lock(self) -> "WorkLock":
        from onemind_daemon.store.work_lock import WorkLock

        return WorkLock(self.root)

    def daemon_lock(self) -> contextlib.AbstractContextManager[None]:
        """Raises BlockingIOError if it is held."""
        return system.locked(self.root / "daemon.lock")

    def daemon_alive(self) -> bool:
        return system.is_locked(self.root / "daemon.lock")


def absolute(path: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def portable(path: Path) -> str:
    """With `~` where it applies, so that settings survive a renamed home folder."""
    home = absolute("~")
    return f"~/{path.relative_to(home).as_posix()}" if home in path.parents else str(path)


def overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)
