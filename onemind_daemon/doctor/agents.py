"""Checks that each agent gets what it should."""

import shlex
import sqlite3
from collections.abc import Iterator
from functools import partial

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adoption import connections
from onemind_daemon.adoption.agents import attach
from onemind_daemon.adoption.links import hand_made, links_in
from onemind_daemon.catalog.tool import SkillCatalog
from onemind_daemon.disk.door import IdleDoor
from onemind_daemon.doctor.findings import Finding, Patient, failed, ok, or_else, skipped
from onemind_daemon.local.reader import is_away, reader_for
from onemind_daemon.store import layout, search_index, skill_folders
from onemind_daemon.store.failures import cause_of
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.settings import Agent


def links(patient: Patient) -> list[Finding]:
    faults = (fault for agent in patient.setup.agents for fault in _link_faults(patient, agent))
    return or_else(faults, "Every link is of a kind that its framework loads.")


def _link_faults(patient: Patient, agent: Agent) -> Iterator[Finding]:
    if is_away(patient.home, agent):
        remedy = f"Mount it. If it has moved, run `onemind agent add {shlex.quote(agent.name)} --workspace DIR`."
        yield failed(f"The workspace of {agent.name}, {agent.folder}, is missing or empty.", remedy)
        return
    linked = hand_made(agent, patient.store, patient.manifest)
    for relative in (relative for relative in linked if (agent.folder / relative).exists()):
        yield failed(
            f"{agent.folder / relative} is a hand-made link, so OneMind cannot keep it in step.",
            f"Stop whatever makes that link, then run `onemind agent add {shlex.quote(agent.name)}`.",
            partial(attach, patient.home, agent),
        )
    for relative, target in links_in(agent):
        if target.is_relative_to(patient.store) and not target.exists():
            message = f"The link {agent.folder / relative} leads nowhere."
            yield failed(message, "Let the store arrive, then run `onemind sync`.", patient.sync)


def skills(patient: Patient) -> list[Finding]:
    present = (agent for agent in patient.setup.agents if not is_away(patient.home, agent))
    faults = (fault for agent in present for fault in _skill_faults(patient, agent))
    return or_else(faults, "Every agent has the skills that the manifest lists.")


def _skill_faults(patient: Patient, agent: Agent) -> Iterator[Finding]:
    adapter, manifest = ADAPTERS[agent.framework], patient.manifest
    shared = {name for name in skill_folders.skills_in(patient.store) if not manifest.ignores(layout.skill_file(name))}
    entry = manifest.entry(agent.name)
    homes = skill_folders.homes(entry)
    wanted = {homes.get(name, name) for name in shared.intersection(entry.skills)}
    # Of two enabled namesakes, either may have the folder on this machine.
    others = skill_folders.homes(entry, lambda name: name not in entry.skill_folders)
    if all(skill_folders.is_skill(agent.folder, others[name]) for name in others.keys() & set(entry.skills)):
        wanted = {others.get(name, name) for name in shared.intersection(entry.skills)}
    enabled = {folder for folder in shared | wanted if skill_folders.is_skill(agent.folder, folder)}
    if adapter.switches_file:
        try:
            with adapter.switches(agent.folder, IdleDoor(), Rescue(patient.home)) as switches:
                enabled &= {name for name, on in switches.enabled.items() if on} if switches else enabled
        except BlockingIOError:
            yield failed(f"{adapter.switches_file} of {agent.name} is locked.", "Try again, or restart the framework.")
            return
    with reader_for(patient.home) as reader:
        waiting = {homes.get(item.skill, item.skill) for item in reader.waiting_code() if adapter.is_coding}
    for names, fault in ((wanted - enabled - waiting, "lacks"), (enabled - wanted, "has, against the manifest,")):
        if names:
            message = f"{agent.folder / (adapter.switches_file or layout.SKILLS)} {fault} {', '.join(sorted(names))}."
            yield failed(
                message, "Run `onemind sync`. A change made in the framework enters the manifest.", patient.sync
            )


def plugins(patient: Patient) -> list[Finding]:
    home, faults = patient.home, []
    for agent in (agent for agent in patient.setup.agents if not is_away(patient.home, agent)):
        if absent := [patch.path for patch in connections.patches_of(home, agent) if not patch.is_in_place()]:
            message = f"{agent.name} lacks its tools: OneMind's part of {absent[0]} is missing or out of date."
            faults.append(failed(message, "Run `onemind up`.", partial(connections.connect, home, agent)))
    return or_else(faults, "Every plugin, hook and MCP entry is in place.")


def catalog(patient: Patient) -> Iterator[Finding]:
    """Asks the very tool that agents call."""
    if not (patient.setup.agents and patient.status.store.reachable):
        yield skipped("It needs an agent and the store.")
        return
    remedy = f"Delete {patient.home.root / search_index.CATALOG}, a cache."
    rebuild = partial(search_index.discard, patient.home.root, search_index.CATALOG)
    try:
        tool = SkillCatalog(patient.home, patient.setup.agents[0].name)
        name = next((str(skill["name"]) for skill in tool()), "")
        found = [skill["name"] for skill in tool(name)]
    except sqlite3.Error as error:
        yield failed(f"The catalog does not answer: {cause_of(error)}.", remedy, rebuild)
        return
    if not name:
        yield ok("It answers, and lists no skills.")
    elif name in found:
        yield ok(f"It finds {name}.")
    else:
        yield failed(f"The catalog lists {name}, and its search does not find it.", remedy, rebuild)
