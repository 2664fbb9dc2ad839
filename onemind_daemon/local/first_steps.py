"""What the user has yet to do for a newly attached agent, such as restarting its gateway. Its first call ends that."""

import os
from collections.abc import Callable
from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.patches import Launcher
from onemind_daemon.disk import own_files
from onemind_daemon.local.setup import Setup
from onemind_daemon.merge.records import short_id
from onemind_daemon.store.home import Home
from onemind_daemon.store.settings import Agent

_OUTDATED = ".outdated"


def expect(home: Home, agent: Agent) -> None:
    if ADAPTERS[agent.framework].first_step and (marker := _marker(home, agent)):
        marker.parent.mkdir(exist_ok=True)
        own_files.write(marker, b"", durable=False)


def is_expected(home: Home, agent: Agent) -> bool:
    return any(home.first_steps.glob("*")) and bool((marker := _marker(home, agent)) and marker.exists())


def note_done(home: Home, agent: Agent) -> None:
    if is_expected(home, agent) and (marker := _marker(home, agent)):
        own_files.remove(marker)


def note_call(home: Home, is_caller: Callable[[Agent], bool]) -> None:
    for agent in filter(is_caller, Setup(home).agents if any(home.first_steps.glob("*")) else ()):
        note_done(home, agent)


def note_plugin(home: Home, agent: Agent, is_outdated: bool) -> None:
    """A gateway goes on running the plugin that it started with, whatever an upgrade has written since."""
    if is_outdated and (marker := _marker(home, agent)):
        marker.parent.mkdir(exist_ok=True)
        own_files.write(marker.with_suffix(_OUTDATED), b"", durable=False)
    elif runs_outdated_plugin(home, agent) and (marker := _marker(home, agent)):
        own_files.remove(marker.with_suffix(_OUTDATED))


def runs_outdated_plugin(home: Home, agent: Agent) -> bool:
    marker = _marker(home, agent) if any(home.first_steps.glob(f"*{_OUTDATED}")) else None
    return bool(marker and marker.with_suffix(_OUTDATED).exists())


def note_connected(home: Home, agent: Agent, is_whole: bool) -> None:
    if is_whole:
        own_files.remove(_mark_of_failure(home, agent))
    else:
        (mark := _mark_of_failure(home, agent)).parent.mkdir(exist_ok=True)
        own_files.write(mark, b"", durable=False)


def not_connected(home: Home, agent: Agent) -> list[Path]:
    """The files that could not be given OneMind's part, and still lack it."""
    if not _mark_of_failure(home, agent).exists():
        return []
    patches = ADAPTERS[agent.framework].patches(agent, Launcher(home.root))
    return list(dict.fromkeys(patch.path for patch in patches if not patch.is_in_place()))


def _mark_of_failure(home: Home, agent: Agent) -> Path:
    return home.root / "not-connected" / short_id(agent.workspace)


def _marker(home: Home, agent: Agent) -> Path | None:
    """Agents that share one plugin share one marker."""
    patches = ADAPTERS[agent.framework].patches(agent, Launcher(home.root))
    return home.first_steps / short_id(os.fspath(patches[0].path)) if patches else None
