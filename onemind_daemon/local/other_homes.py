"""One user may run a second OneMind, with another store. An agent in both would carry each one's memory to the other.

So they must know of one another. All know where the usual home is, and every other one leaves its address there.
"""

import contextlib
import os
import shlex
from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.patches import Launcher
from onemind_daemon.disk import own_files
from onemind_daemon.disk.door import Door
from onemind_daemon.errors import Refusal
from onemind_daemon.local.setup import Setup, in_each_others_way
from onemind_daemon.merge.records import short_id
from onemind_daemon.store.home import Home, portable
from onemind_daemon.store.settings import Agent


def make_known(home: Home) -> None:
    """A container's user may have no folder to write to. It has no second OneMind either."""
    usual, file = Home.usual(), _address_of(home)
    with contextlib.suppress(OSError):
        if home != usual and not file.exists() and usual.other_owner() is None:
            usual.create()
            file.parent.mkdir(exist_ok=True)
            own_files.write(file, os.fsencode(home.root))


def withdraw(home: Home) -> None:
    with contextlib.suppress(OSError):
        own_files.remove(file := _address_of(home))
        Door().prune(file.parent, Home.usual().root.parent)


def why_taken(home: Home, agent: Agent) -> Refusal | None:
    """None unless another home has this workspace, or the plugin that would serve it."""
    for other in _others(home):
        store = portable(other.identity.store)
        for theirs in other.agents:
            if in_each_others_way(agent, theirs):
                cause = f"{agent.name} belongs to your other store, {store}, and would carry its memory over."
                removal = shlex.join(["onemind", "--home", str(other.home.root), "agent", "remove", theirs.name])
                return Refusal(cause, f"To move it here, first run `{removal} --take-notes`.")
            if (plugin := _plugin_of(home, agent)) and plugin == _plugin_of(other.home, theirs):
                cause = f"{agent.name} has one plugin with {theirs.name}, and that serves your other store, {store}."
                return Refusal(cause, f"For this store, run a second {agent.framework} from another folder.")
    return None


def _others(home: Home) -> list[Setup]:
    usual, found = Home.usual(), []
    roots = {usual.root}
    with contextlib.suppress(OSError):
        roots.update(Path(os.fsdecode(file.read_bytes())) for file in usual.other_homes.iterdir())
    for root in sorted(roots - {home.root}):
        with contextlib.suppress(Refusal, OSError):  # it is gone, or was never set up
            found.append(Setup(Home(root)))
    return found


def _address_of(home: Home) -> Path:
    return Home.usual().other_homes / short_id(home.root)


def _plugin_of(home: Home, agent: Agent) -> Path | None:
    return next((patch.path for patch in ADAPTERS[agent.framework].patches(agent, Launcher(home.root))), None)
