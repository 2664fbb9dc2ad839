"""What is left for the user to do or to decide. `up` ends with it, and `status` repeats it until it is done."""

import os
import shlex
import time
from collections.abc import Iterator
from pathlib import PurePath

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.errors import Problem
from onemind_daemon.local import first_steps
from onemind_daemon.local.newcomers import newcomers, usable_name
from onemind_daemon.local.project_list import kept_in_folders
from onemind_daemon.local.reader import Reader
from onemind_daemon.local.setup import Setup
from onemind_daemon.store import layout
from onemind_daemon.store.bad_patterns import fault_of
from onemind_daemon.store.machine_files import patterns_in
from onemind_daemon.store.manifest import AgentEntry
from onemind_daemon.store.settings import Agent

_OUTDATED_PLUGIN = (
    "It still runs the plugin of an earlier release, which leaves its files open to other people's chats."
)


def to_do(reader: Reader, entries: dict[str, AgentEntry]) -> list[Problem]:
    agents, steps = reader.setup.agents, dict[str, list[str]]()
    for agent in (agent for agent in agents if first_steps.is_expected(reader.home, agent)):
        steps.setdefault(ADAPTERS[agent.framework].first_step, []).append(agent.name)
    return [
        *(
            Problem(", ".join(names), "OneMind's tools and briefing are not in use yet.", s)
            for s, names in steps.items()
        ),
        *(
            Problem(str(file), f"OneMind's part for {agent.name} could not be put in.", "`onemind up` says why.")
            for agent in agents
            for file in first_steps.not_connected(reader.home, agent)
        ),
        *(
            Problem(agent.name, _OUTDATED_PLUGIN, ADAPTERS[agent.framework].first_step)
            for agent in agents
            if first_steps.runs_outdated_plugin(reader.home, agent)
        ),
        *closed_agents(agents, entries),
        *new_agents(reader.setup),
        *set(waiting_skills(reader).values()),
        *_old_plugins(agents),
        *(problem for agent in agents for problem in _outside_folders(reader, agent, entries.get(agent.name))),
        *kept_in_folders(reader),
        *_unknown_owners(reader),
        *_left_in_store(reader),
        *_bad_gitignores(reader),
        *reader.files.notices(time.time()),
    ]


def closed_agents(agents: list[Agent], entries: dict[str, AgentEntry]) -> Iterator[Problem]:
    for name, entry in ((agent.name, entries.get(agent.name)) for agent in agents):
        if entry and entry.is_closed_unasked:
            way = "Its settings cannot be read, so others may be able to reach it"
            if entry.open_channel != "unknown":
                way = f"Others can reach it on {entry.open_channel}"
            command = f"onemind agent access {shlex.quote(name)}"
            remedy = f"If only you talk to it, run `{command} only-you`. If others do, `{command} skills-only`."
            yield Problem(name, f"{way}, so it gets none of the shared memory, and keeps its own.", remedy)


def new_agents(setup: Setup) -> Iterator[Problem]:
    for found in newcomers(setup):
        skip = f"onemind agent skip {shlex.quote(usable_name(found.name))}"
        remedy = f"Run `onemind agent discover` to take it in, or `{skip}` to keep it out."
        yield Problem(found.name, f"This agent of {found.framework} is not attached, so it shares nothing.", remedy)


def waiting_skills(reader: Reader) -> dict[str, Problem]:
    """By the ids of their items in `review`. It is one problem, so that many skills make one notification."""
    names = {item.id: item.skill for item in reader.waiting_code() if item.lapses is None}
    message = "Commands that would run unasked reach this machine's coding agents only after your yes."
    problem = Problem(", ".join(names.values()), message, "Run `onemind review`, which shows what would run.")
    return dict.fromkeys(names, problem)


def _old_plugins(agents: list[Agent]) -> Iterator[Problem]:
    for folder in dict.fromkeys(
        each for agent in agents for each in ADAPTERS[agent.framework].old_plugins(agent.folder)
    ):
        remedy = f"Rename its folder to {folder.name}.disabled, and restart. Stop any link checker of your own too."
        yield Problem(str(folder), "This plugin does by hand what OneMind's does, and agents get both.", remedy)


def _outside_folders(reader: Reader, agent: Agent, entry: AgentEntry | None) -> Iterator[Problem]:
    for place, target in ADAPTERS[agent.framework].outside_folders(agent.folder, reader.store).items():
        if entry and not entry.access.gets(place):
            continue
        message = f"This is a link to {target}, so nothing is shared from there or written to it."
        remedy = (
            f"To copy that folder in and share it, run `onemind agent add {shlex.quote(agent.name)} --follow-links`."
        )
        yield Problem(str(agent.folder / place), message, remedy)


def _unknown_owners(reader: Reader) -> Iterator[Problem]:
    """Every write to such a file would be held, that of the agent whom the user meant included."""
    paths = filter(layout.is_team_file, reader.files.files(layout.TEAM))
    owned = [(path, owner) for path in paths if not reader.manifest.ignores(path) for owner in reader.owners(path)]
    for path, owner in (*owned, *reader.manifest.owners.items()):
        if owner not in reader.manifest.agents:
            here = [agent.name for agent in reader.setup.agents]
            agent = shlex.quote(here[0]) if len(here) == 1 else "AGENT"
            other_way = "correct `owners` in manifest.json"
            if (path, owner) in owned:
                other_way = f"run `onemind team transfer {shlex.quote(PurePath(path).stem)} --to {agent}`"
            rename = f"onemind agent rename {agent} {shlex.quote(owner)}"
            remedy = f"If it has yet to join, do nothing. If {agent} is meant, run `{rename}`, or {other_way}."
            yield Problem(path, f"Its owner, {owner}, is no agent, so no agent can write to it.", remedy)


def _bad_gitignores(reader: Reader) -> Iterator[Problem]:
    for path in (path for path in reader.files.files(layout.SKILLS) if path.endswith(f"/{layout.GITIGNORE}")):
        for pattern in filter(fault_of, patterns_in(reader.text(path))):
            remedy = "Correct it. Until then, what it may mean to keep on one machine stays there."
            yield Problem(path, f"The pattern {pattern} {fault_of(pattern)}.", remedy)


def _left_in_store(reader: Reader) -> Iterator[Problem]:
    there = (path for path in reader.files.left_in_store() if os.path.lexists(reader.store / path))
    if paths := [path for path in there if not reader.manifest.asks_for(path)]:
        more = f", as are {len(paths) - 1} more such files" if len(paths) > 1 else ""
        message = f"This belongs to one machine and is no longer synced, but it is still in the store{more}."
        remedy = (
            f'Delete it there, and change any key in it. To share it, add "!{paths[0]}" to `ignore` in the manifest.'
        )
        yield Problem(paths[0], message, remedy)
    if ignored := sorted(set(reader.ignored_in_history()).difference(paths)):
        more = f" So it is with {len(ignored) - 1} more." if len(ignored) > 1 else ""
        message = f"This was shared before it was ignored, so the store still has its text.{more}"
        yield Problem(
            ignored[0], message, "Run `onemind forget --ignored` to erase it there. Agents keep their copies."
        )
