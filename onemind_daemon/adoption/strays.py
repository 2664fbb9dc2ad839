"""Files that a hand-made set-up shares, and that lie outside what OneMind carries by itself, such as a CONTACTS.md."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adoption.old_tools import BOOKKEEPING
from onemind_daemon.adoption.past import version_behind, versions_of
from onemind_daemon.disk import system
from onemind_daemon.disk.door import Door
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.merge.writes import Candidate, Write
from onemind_daemon.store import layout
from onemind_daemon.store.home import absolute
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.secret_lines import as_it_travels
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync.engine import Engine

_IN_WORKSPACE = "{WORKSPACE}/"


@dataclass
class Stray:
    name: str
    """At the top of the workspaces."""
    original: Path
    """In the store."""
    path: str
    """The shared file that it would be."""
    agents: list[Agent] = field(default_factory=list)
    is_linked: bool = True
    """False if some agent only has a file of that name. A save may have broken its link, or it may be its own."""
    is_carried: bool = False


def find_strays(store: Path, manifest: Manifest, agents: list[Agent]) -> list[Stray]:
    strays: dict[tuple[str, Path, bool], Stray] = {}
    for agent in agents:
        for file in _candidates(agent):
            original, is_linked = _original_of(file, store)
            if not original or not isinstance(found := look(absolute(file)), Found):
                continue
            relative = original.relative_to(store).as_posix()
            path = relative if layout.is_shared(relative) else f"config/{relative}"
            is_untouched = not is_linked and ADAPTERS[agent.framework].stock(file.name, found.data)
            if layout.is_shared(path) and not (is_untouched or manifest.ignores(relative) or manifest.ignores(path)):
                is_linked = is_linked or _shares_to(agent, manifest).get(file.name) == path
                is_linked = is_linked or found.data == original.read_bytes()
                stray = strays.setdefault((file.name, original, is_linked), Stray(file.name, original, path))
                stray.agents.append(agent)
                stray.is_linked = is_linked
    return list(strays.values())


def others_in(store: Path, strays: list[Stray]) -> list[str]:
    """What else lies at the top of the store."""
    ours = {*layout.AREAS, layout.OWN, *(stray.original.name for stray in strays)}
    names = sorted(os.listdir(store)) if store.is_dir() else []
    return [name for name in names if layout.is_content(name) and name not in ours]


def _candidates(agent: Agent) -> Iterator[Path]:
    adapter = ADAPTERS[agent.framework]
    for name in sorted(filter(layout.is_content, os.listdir(agent.folder))):
        if name not in (*adapter.areas, *BOOKKEEPING) and not adapter.is_private(name):
            yield agent.folder / name


def _original_of(file: Path, store: Path) -> tuple[Path | None, bool]:
    """The file in the store that this one stands for, and whether it is a link to it."""
    if not file.is_file():
        return None, False
    if system.link_target(file):
        return (absolute(file), True) if absolute(file).is_relative_to(store) else (None, False)
    for other in (*store.glob("*"), *store.glob("*/*")) if file.stat().st_nlink > 1 else ():
        with contextlib.suppress(OSError):
            if other.samefile(file):
                return other, True
    return (store / file.name if (store / file.name).is_file() else None), False


def _shares_to(agent: Agent, manifest: Manifest) -> dict[str, str]:
    """By their places in its workspace, the shared files that name it."""
    shares = (share for share in manifest.shares if agent.name in (*(share.agents or ()), *share.carried_for))
    return {
        share.to.removeprefix(_IN_WORKSPACE): share.source for share in shares if share.to.startswith(_IN_WORKSPACE)
    }


def carry(engine: Engine, stray: Stray) -> None:
    """The original stays where it is, for the machines that have yet to move in."""
    document, copies = engine.document(stray.path), {}
    for location in (stray.original, *(agent.folder / stray.name for agent in stray.agents)):
        if not isinstance(found := look(absolute(location)), Found):
            continue
        copies[location] = found
        if not any(document.holds(found.data, version) for version, _ in versions_of(document)):
            data = found.data if location == stray.original else as_it_travels(stray.path, found.data)
            base = version_behind(document, data, ADAPTERS[stray.agents[0].framework])
            document.capture(Write(data, [Candidate(base)] if base else []))
    engine.spread([stray.path])
    copies.pop(stray.original, None)
    for location, found in copies.items():
        if system.link_target(location):
            Door().unlink(location)
        else:
            Door().remove(location, found, Rescue(engine.home).keep)
    engine.edit_manifest(partial(_add_share, stray))
    engine.spread([stray.path])


def _add_share(stray: Stray, content: dict[str, Any]) -> None:
    wanted, shares = {"from": stray.path, "to": _IN_WORKSPACE + stray.name}, content.setdefault("shares", [])
    if not (share := next((share for share in shares if wanted.items() <= share.items()), None)):
        shares.append(share := wanted | {"agents": []})
    if share.get("agents") is not None:
        names = (*share.get("carried_for", ()), *(agent.name for agent in stray.agents))
        share["carried_for"] = list(dict.fromkeys(names))


def remove_templates(engine: Engine, agent: Agent) -> None:
    """A fresh install has its own CONTACTS.md where the shared one belongs."""
    adapter = ADAPTERS[agent.framework]
    for name in (name for name, path in _shares_to(agent, engine.manifest).items() if engine.history.has(path)):
        if (
            "/" not in name
            and isinstance(found := look(agent.folder / name), Found)
            and adapter.stock(name, found.data)
        ):
            Door().remove(agent.folder / name, found, Rescue(engine.home).keep_recent)
