"""Putting an agent's plugin, hooks and MCP entry in place, and taking them out again."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.patches import ConfigPatch, Launcher, OwnFile
from onemind_daemon.disk import own_files, reading
from onemind_daemon.disk.door import Door
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.local.reader import Reader, is_away, reader_for
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home, absolute
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.settings import Agent


def patches_of(home: Home, agent: Agent) -> list[ConfigPatch]:
    return ADAPTERS[agent.framework].patches(agent, Launcher(home.root))


def touched_by(home: Home, agent: Agent) -> list[Path]:
    return list(dict.fromkeys(f.path.parent if isinstance(f, OwnFile) else f.path for f in patches_of(home, agent)))


def connect(home: Home, agent: Agent) -> list[Problem]:
    """Safe to repeat. What fails here keeps no file from syncing."""
    if is_away(home, agent):
        return []
    problems, again = [], f"Then run `onemind up`, so that {agent.name} gets its tools."
    with reader_for(home) as reader:
        for patch in patches_of(home, agent):
            try:
                _require_unshared(reader, patch)
                _install(home, patch)
            except Refusal as refusal:
                problems.append(Problem(str(patch.path), refusal.cause, f"{refusal.remedy} {again}"))
            except OSError as error:
                message = f"{patch.path} cannot be written: {reading.reason_of(error)}."
                problems.append(Problem(str(patch.path), message, f"Remove the cause. {again}"))
    return problems


def disconnect(home: Home, agent: Agent, staying: list[Agent]) -> None:
    """Settings come before the files that they name, so that a failure leaves a working set-up."""
    needed = [_by_real_path(patch) for other in staying for patch in patches_of(home, other)]
    patches = [patch for patch in patches_of(home, agent) if _by_real_path(patch) not in needed]
    if is_away(home, agent):
        patches = [patch for patch in patches if not patch.path.is_relative_to(agent.folder)]
    with reader_for(home) as reader:
        for patch in patches:
            if patch.has_traces():
                _require_unshared(reader, patch)
    for patch in reversed(patches):
        _remove(home, patch)


def _install(home: Home, patch: ConfigPatch) -> None:
    is_new = not os.path.lexists(patch.path)
    patch.install(Door(), Rescue(home))
    if is_new and not isinstance(patch, OwnFile):
        mark = _mark_of_making(home, patch)
        mark.parent.mkdir(parents=True, exist_ok=True)
        own_files.write(mark, b"")


def _remove(home: Home, patch: ConfigPatch) -> None:
    mark = _mark_of_making(home, patch)
    patch.remove(Door(), Rescue(home), may_delete=isinstance(patch, OwnFile) or mark.exists())
    own_files.remove(mark)


def _mark_of_making(home: Home, patch: ConfigPatch) -> Path:
    """It exists if the user had no such file before. One that they had stays, even if it is left empty."""
    return home.originals / "made" / digest_of(os.fsencode(patch.path))[:16]


def _require_unshared(reader: Reader, patch: ConfigPatch) -> None:
    """Our part names this machine's paths, and is meant for one agent."""
    for name in (patch.path, *_hard_links_to(reader, patch.path)):
        if path := reader.path_at(name):
            cause = f"{patch.path} is a link to the shared {path}, so it was left as it is."
            raise Refusal(cause, "Remove the link.")


def _hard_links_to(reader: Reader, file: Path) -> Iterator[Path]:
    """Those among the shared files of the store and the workspaces."""
    if not os.path.isfile(file) or (status := file.stat()).st_nlink == 1:
        return
    places = [(reader.store, area) for area in layout.AREAS]
    places += [(agent.folder, area) for agent in reader.setup.agents for area in ADAPTERS[agent.framework].areas]
    for root, area in places:
        for relative, signature in reading.walk(root, area, layout.may_travel, lambda *_: None):
            if signature == reading.signature_of(status):
                yield root / relative


def _by_real_path(patch: ConfigPatch) -> ConfigPatch:
    return replace(patch, path=absolute(patch.path))
