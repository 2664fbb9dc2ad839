"""Attaching an agent's workspace, and letting it go again."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.base import Adapter
from onemind_daemon.adapters.distiller import Distiller
from onemind_daemon.adoption import connections, links, strays
from onemind_daemon.adoption.access import Level, decide
from onemind_daemon.adoption.past import shelf_of, was_adopted
from onemind_daemon.adoption.personas import Fate, Persona, read_personas
from onemind_daemon.disk import own_files, reading
from onemind_daemon.disk.door import Door
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import Log, Problem, Refusal, silent
from onemind_daemon.local import first_steps
from onemind_daemon.local.other_homes import why_taken
from onemind_daemon.local.reader import is_away, open_channel_of
from onemind_daemon.local.setup import Setup, with_links_that_load
from onemind_daemon.store import layout, names
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.home import Home, absolute, portable
from onemind_daemon.store.manifest import Access
from onemind_daemon.store.originals import Originals
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.settings import Agent, Agents, Attach, SettingsFile
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.session import dry_run, engine_for


@dataclass(frozen=True)
class Terms:
    """What the user has said of an agent that is to be attached."""

    level: Level | None = None
    follows_links: bool = False
    """A folder of notes that is a link to somewhere else is copied in, and shared."""


_NOTHING_SAID = Terms()


def attach(
    home: Home, agent: Agent, terms: Terms = _NOTHING_SAID, log: Log = silent, clock: Clock | None = None
) -> Agent:
    """Also changes an attached agent's workspace or kind of link. Returns the agent as it was attached."""
    setup, settings = Setup(home), SettingsFile(home.agents, Agents)
    if fault := setup.fault_of(agent):
        raise Refusal(fault, "Give each agent a name and a folder of its own, outside the store.")
    if all(old.folder != agent.folder for old in setup.agents) and (refusal := why_taken(home, agent)):
        raise refusal
    with home.work_lock():
        settings.save(known := settings.load() or Agents())  # refuses now, before any change, if the file is broken
        listed = known.agents
        with engine_for(home, log, clock=clock) as engine:
            engine.sync()
            engine.require_store()
            engine.require_manifest()
            agent.folder.mkdir(parents=True, exist_ok=True)
            agent = with_links_that_load(replace(agent, fallback=_link_obstacle(agent, setup) or ""))
            is_known = was_adopted(engine.history, engine.manifest, agent.name)
            _enter_in_manifest(engine, agent, terms.level)
            had_notes = all(old.name != agent.name for old in listed) and engine.arrivals.may_have_notes(agent)
            Originals(home.originals).save(agent.name, agent.folder, _touched(agent), had_notes)
            links.clear_the_way(agent, setup.identity.store, engine.manifest, terms.follows_links)
            before = next((old for old in listed if old.name == agent.name), None)
            if not before or before.folder != agent.folder:
                _take_in(engine, agent, before, is_known)
            elif before.framework == agent.framework:
                agent = replace(agent, headless=before.headless)
            engine.arrivals.refill(agent)
        by_name = {old.name: old for old in listed} | {agent.name: agent}
        if before and (before.folder, before.framework) != (agent.folder, agent.framework):
            _disconnect_earlier(home, before, list(by_name.values()), log)
        skipped = {
            name: at for name, at in known.skipped.items() if name != agent.name and absolute(at) != agent.folder
        }
        settings.save(Agents(tuple(by_name.values()), skipped))
        with engine_for(home, log, clock=clock) as engine:
            if before:
                engine.sync()
            else:
                engine.adopt(agent.name)
        for problem in connections.connect(home, agent):
            log("not connected", problem=problem)
        if not before:
            first_steps.expect(home, agent)
    return agent


def _disconnect_earlier(home: Home, earlier: Agent, staying: list[Agent], log: Log) -> None:
    """Its hooks would go on speaking for the agent. A failure here must not keep the new workspace out."""
    try:
        if earlier.framework in ADAPTERS:
            connections.disconnect(home, earlier, [agent for agent in staying if agent.framework in ADAPTERS])
    except (Refusal, OSError) as error:
        message = f"OneMind's entries in the earlier workspace of {earlier.name} remain: {error}"
        log("not connected", problem=Problem(str(earlier.folder), message, "Remove them by hand."))


def _enter_in_manifest(engine: Engine, agent: Agent, level: Level | None) -> None:
    """Before any of its files is touched."""
    # Without a framework of its own, `default` would come to mean QwenPaw's first agent.
    is_worth_noting = agent.framework != Adapter.framework or agent.name == names.DEFAULT
    if engine.manifest.entry(agent.name).framework == Adapter.framework and is_worth_noting:
        engine.edit_manifest(partial(_note_framework, agent))
    if level:
        change_access(engine, agent.name, level)
    elif channel := engine.manifest.entry(agent.name).is_undecided and open_channel_of(agent):
        engine.close_to_strangers(agent.name, channel)


def change_access(engine: Engine, name: str, level: Level | None, sees: Sequence[str] | None = None) -> None:
    was_closed = engine.manifest.entry(name).access is not Access.FULL
    engine.edit_manifest(partial(decide, name, level, sees))
    if was_closed and engine.manifest.entry(name).access is Access.FULL and (agent := engine.reader().local(name)):
        _move_skills_up(agent)
    engine.sync()


def _note_framework(agent: Agent, content: dict[str, Any]) -> None:
    names.entry_in(content, agent.name)["framework"] = agent.framework


def _take_in(engine: Engine, agent: Agent, before: Agent | None, is_known: bool) -> None:
    if before:
        engine.arrivals.note_departure(before)
    moved_from = before if before and engine.arrivals.has_moved(agent) else None
    if not moved_from:
        _settle_personas(engine, agent, is_known)
        strays.remove_templates(engine, agent)
    if not moved_from and engine.manifest.entry(agent.name).access is Access.FULL:
        _move_skills_up(agent)
    engine.arrivals.forget(agent)
    engine.arrivals.recognise_files(agent, moved_from)


def _touched(agent: Agent) -> list[str]:
    adapter = ADAPTERS[agent.framework]
    return [*adapter.areas, *filter(None, (adapter.switches_file, adapter.first_run_file, adapter.first_run_mark))]


def _move_skills_up(agent: Agent) -> None:
    for folder in ADAPTERS[agent.framework].nested_skills(agent.folder):
        with contextlib.suppress(FileExistsError):
            Door().move(folder, agent.folder / layout.SKILLS / folder.name)


def _link_obstacle(agent: Agent, setup: Setup) -> str | None:
    if agent.attach in (Attach.HARDLINK, Attach.SYMLINK):
        return own_files.link_obstacle(setup.identity.store, agent.folder, hard=agent.attach is Attach.HARDLINK)
    return None


def _settle_personas(engine: Engine, agent: Agent, is_known: bool) -> None:
    """Before the first pass, which would otherwise merge them like memories."""
    manifest, shelf = engine.manifest, partial(shelf_of, engine.history)
    entry, may_share = manifest.entry(agent.name), manifest.may_share_persona(agent.name)
    for persona in read_personas(agent.folder, ADAPTERS[agent.framework], agent.name, is_known, shelf, may_share):
        if entry.access is not Access.FULL or manifest.ignores(persona.name):
            continue
        if persona.fate is Fate.OWN:
            engine.arrivals.keep_persona(agent, persona.name, persona.data, in_use=True)
        elif persona.fate is Fate.OUTVOTED:
            _give_way(engine, agent, persona)


def _give_way(engine: Engine, agent: Agent, persona: Persona) -> None:
    found = reading.look(persona.location)
    if isinstance(found, Found) and found.is_read_only:
        cause = f"{persona.location} is read-only, and the store has another {persona.name} for {agent.name}."
        raise Refusal(cause, "Make it writable so that it can be replaced, or add the agent under another name.")
    if persona.edited:
        engine.arrivals.keep_persona(agent, persona.name, persona.data, in_use=False)
    if isinstance(found, Found) and found.data == persona.data:
        Door().edit(persona.location, found, None, Rescue(engine.home).keep_recent)


def skip(home: Home, name: str, workspace: Path) -> None:
    """For one that is not attached."""
    settings = SettingsFile(home.agents, Agents)
    with home.work_lock():
        known = settings.load() or Agents()
        settings.save(replace(known, skipped=known.skipped | {name: portable(workspace)}))


def notes_of_others(home: Home, name: str) -> list[str]:
    """The files in an agent's workspace that hold shared text which it did not write."""
    changed: list[str] = []

    def note(event: str, **details: object) -> None:
        if event in ("write", "remove") and details.get("agent") == name:
            changed.append(str(details["path"]))

    with dry_run(home, note) as engine:
        engine.sync()
        changed.clear()
        engine.take_notes_from(name)
    return sorted(path for path in set(changed) if not layout.skill_of(path))


def detach(home: Home, name: str, restore_originals: bool, take_notes: bool = False) -> Agent:
    """Leaves real files that work without OneMind. The store keeps all that the agent contributed."""
    setup, settings, originals = Setup(home), SettingsFile(home.agents, Agents), Originals(home.originals)
    with home.work_lock():
        known = settings.load() or Agents()
        agent = next((agent for agent in known.agents if agent.name == name), None)
        if agent is None:
            raise Refusal(f"This machine has no agent named {name}.", "See `onemind agent list`.")
        if restore_originals and is_away(home, agent):
            raise Refusal(f"The workspace of {name}, {agent.folder}, is missing or empty.", "Mount it, then try again.")
        if restore_originals and not originals.of(name).is_dir():
            raise Refusal(f"No originals of {name} are kept on this machine.", "Leave out --restore-originals.")
        with engine_for(home) as engine:
            engine.sync()
            if links.links_into(agent, engine.store):
                engine.require_store()
        connections.disconnect(home, agent, [other for other in setup.agents if other.name != name])
        first_steps.note_done(home, agent)
        if take_notes:
            with engine_for(home) as engine:
                engine.sync()
                engine.take_notes_from(name)
        links.let_go_of_store(agent, engine.store, Rescue(home).keep)
        settings.save(replace(known, agents=tuple(other for other in known.agents if other is not agent)))
        with engine_for(home) as engine:
            engine.arrivals.note_departure(agent)
            engine.arrivals.forget(agent)
        if restore_originals:
            _restore(originals, agent)
            with engine_for(home) as engine:
                engine.arrivals.note_originals_restored(agent)
        originals.retire(name)
    return agent


def _restore(originals: Originals, agent: Agent) -> None:
    """What the workspace holds now is moved aside, not deleted: ignored files exist nowhere else."""
    aside = originals.new_folder(f"{agent.name}-before-restore")
    names, adapter = _touched(agent), ADAPTERS[agent.framework]
    if isinstance(adapter, Distiller) and not originals.speak_for(agent.name, adapter.own_digest):
        names.remove(adapter.own_digest)  # it may have had one, and there is no copy to put back
    for name in names:
        if os.path.lexists(agent.folder / name):
            Door().move_away(agent.folder / name, aside / name)
        Door().copy(originals.of(agent.name) / name, agent.folder / name)
