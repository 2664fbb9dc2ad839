"""Putting an agent's plugin, hooks and MCP entry in place, and taking them out again."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.fittings import Fitting, Launcher, OwnFile
from onemind_daemon.disk import reading
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home, absolute
from onemind_daemon.store.originals import Originals
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync.layout.mounts import is_away
from onemind_daemon.sync.reader import Reader, reader_for


def fittings_of(home: Home, agent: Agent) -> list[Fitting]:
    return ADAPTERS[agent.framework].fittings(agent, Launcher(home.root))


def touched_by(home: Home, agent: Agent) -> list[Path]:
    return list(dict.fromkeys(f.path.parent if isinstance(f, OwnFile) else f.path for f in fittings_of(home, agent)))


def connect(home: Home, agent: Agent) -> list[Problem]:
    """Safe to repeat. What fails here keeps no file from syncing."""
    if is_away(home, agent):
        return []
    problems, again = [], f"Then run `onemind up`, so that {agent.name} gets its tools."
    with reader_for(home) as reader:
        for fitting in fittings_of(home, agent):
            try:
                _require_unshared(reader, fitting)
                _install(home, fitting)
            except Refusal as refusal:
                problems.append(Problem(str(fitting.path), refusal.cause, f"{refusal.remedy} {again}"))
            except OSError as error:
                message = f"{fitting.path} cannot be written: {reading.reason_of(error)}."
                problems.append(Problem(str(fitting.path), message, f"Remove the cause. {again}"))
    return problems


def disconnect(home: Home, agent: Agent, staying: list[Agent]) -> None:
    """Settings come before the files that they name, so that a failure leaves a working set-up."""
    needed = [_by_real_path(fitting) for other in staying for fitting in fittings_of(home, other)]
    fittings = [fitting for fitting in fittings_of(home, agent) if _by_real_path(fitting) not in needed]
    if is_away(home, agent):
        fittings = [fitting for fitting in fittings if not fitting.path.is_relative_to(agent.folder)]
    with reader_for(home) as reader:
        for fitting in fittings:
            if fitting.has_traces():
                _require_unshared(reader, fitting)
    for fitting in reversed(fittings):
        _remove(home, fitting)


def _install(home: Home, fitting: Fitting) -> None:
    is_new = not os.path.lexists(fitting.path)
    fitting.install(Originals(home.originals).rescue)
    if is_new and not isinstance(fitting, OwnFile):
        mark = _mark_of_making(home, fitting)
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def _remove(home: Home, fitting: Fitting) -> None:
    mark = _mark_of_making(home, fitting)
    fitting.remove(Originals(home.originals).rescue, may_delete=isinstance(fitting, OwnFile) or mark.exists())
    mark.unlink(missing_ok=True)


def _mark_of_making(home: Home, fitting: Fitting) -> Path:
    """It exists if the user had no such file before. One that they had stays, even if it is left empty."""
    return home.originals / "made" / digest_of(os.fsencode(fitting.path))[:16]


def _require_unshared(reader: Reader, fitting: Fitting) -> None:
    """Our part names this machine's paths, and is meant for one agent."""
    for name in (fitting.path, *_hard_links_to(reader, fitting.path)):
        if path := reader.path_at(name):
            cause = f"{fitting.path} is a link to the shared {path}, so it was left as it is."
            raise Refusal(cause, "Remove the link.")


def _hard_links_to(reader: Reader, file: Path) -> Iterator[Path]:
    """Those among the shared files of the store and the workspaces."""
    if not os.path.isfile(file) or (status := file.stat()).st_nlink == 1:
        return
    places = [(reader.store, area) for area in layout.AREAS]
    places += [(agent.folder, area) for agent in reader.setup.agents for area in ADAPTERS[agent.framework].areas]
    for root, area in places:
        for relative, signature in reading.walk(root, area, layout.is_content, lambda *_: None):
            if signature == reading.signature_of(status):
                yield root / relative


def _by_real_path(fitting: Fitting) -> Fitting:
    return replace(fitting, path=absolute(fitting.path))
