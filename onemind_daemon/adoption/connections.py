"""Putting an agent's plugin, hooks and MCP entry in place, and taking them out again."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.patches import ConfigPatch, Launcher, OwnFile
from onemind_daemon.disk import own_files, reading
from onemind_daemon.disk.door import Door
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.local import first_steps
from onemind_daemon.local.reader import Reader, is_away, reader_for
from onemind_daemon.local.setup import Setup
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home, absolute
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.settings import Agent, Agents, SettingsFile
from onemind_daemon.text.encoding import decode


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
    first_steps.note_connected(home, agent, is_whole=not problems)
    return problems


def allow_headless(home: Home, name: str, is_allowed: bool) -> list[Problem]:
    """Says whether a coding agent's runs without a terminal are the user's own, and gives or takes the permission."""
    settings = SettingsFile(home.agents, Agents)
    with home.work_lock():
        known = settings.load() or Agents()
        if not (old := next((agent for agent in Setup(home).agents if agent.name == name), None)):
            raise Refusal(f"This machine has no agent named {name}. Nothing was changed.", "See `onemind agent list`.")
        if not ADAPTERS[old.framework].is_coding:
            remedy = "This is for Claude Code, Codex and Gemini CLI."
            raise Refusal(f"{name} is no coding agent. Nothing was changed.", remedy)
        new = structs.replace(old, headless=is_allowed)
        if old.headless and not is_allowed and is_away(home, old):
            raise Refusal(f"The workspace of {name}, {old.folder}, is away.", "Mount it, then try again.")
        settings.save(structs.replace(known, agents=tuple(new if each == old else each for each in known.agents)))
        if is_allowed:
            return connect(home, new)
        disconnect(home, old, [new])
    return []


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
    while patches:
        patch = patches.pop()
        _remove(home, patch, any(absolute(other.path) == absolute(patch.path) for other in (*patches, *needed)))


def _install(home: Home, patch: ConfigPatch) -> None:
    is_new, note, theirs = not os.path.lexists(patch.path), _note_of_theirs(home, patch), None
    with contextlib.suppress(OSError, ValueError):  # `install` says what is wrong with the file
        theirs = None if note.exists() else patch.theirs_in("" if is_new else decode(patch.path.read_bytes())[0])
    patch.install(Door(), Rescue(home))
    if theirs is not None:
        _write(note, "\n".join(theirs))
    if is_new and not isinstance(patch, OwnFile):
        _write(_mark_of_making(home, patch), "")


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    own_files.write(file, text.encode(), durable=False)


def _remove(home: Home, patch: ConfigPatch, is_file_still_used: bool) -> None:
    mark, note = _mark_of_making(home, patch), _note_of_theirs(home, patch)
    patch = replace(patch, theirs=tuple(note.read_text("utf-8").split()) if note.exists() else ())
    patch.remove(Door(), Rescue(home), may_delete=isinstance(patch, OwnFile) or mark.exists())
    own_files.remove(note)
    if not is_file_still_used:
        own_files.remove(mark)


def _note_of_theirs(home: Home, patch: ConfigPatch) -> Path:
    return _mark_of_making(home, patch).with_suffix(f".{type(patch).__name__}")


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
