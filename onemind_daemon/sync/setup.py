"""This machine's settings, and whether the store and the workspaces are there."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.disk.reading import Found, look, reason_of
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home, overlap
from onemind_daemon.store.machines import CARD, read_machines
from onemind_daemon.store.manifest import parse_manifest
from onemind_daemon.store.settings import Agent, Agents, Identity, SettingsFile
from onemind_daemon.text.lenient_json import Unparsable

if TYPE_CHECKING:  # every command reads the settings, and few need the engine
    from onemind_daemon.sync.context import Context


class Setup:
    def __init__(self, home: Home) -> None:
        identity_file, agents_file = SettingsFile(home.identity, Identity), SettingsFile(home.agents, Agents)
        if not home.root.is_dir() or (identity := identity_file.load()) is None:
            raise Refusal("OneMind is not set up on this machine.", "Run `onemind up`, or `onemind init STORE`.")
        self.identity = identity
        self.agents: list[Agent] = []
        listed = (agents_file.load() or Agents()).agents
        self.problems = [file.problem for file in (identity_file, agents_file) if file.problem]
        if overlap(identity.store, home.root):
            raise Refusal(f"The store overlaps OneMind's own folder, {home.root}.", f"Correct {home.identity}.")
        for agent in listed:
            if fault := self.fault_of(agent, home):
                self.problems.append(Problem(str(agent.folder), f"{fault} It is left out.", f"Correct {home.agents}."))
            else:
                self.agents.append(agent)

    def fault_of(self, agent: Agent, home: Home) -> str | None:
        if agent.framework not in ADAPTERS:
            return f"This version does not know the framework {agent.framework!r} of {agent.name}."
        if overlap(agent.folder, self.identity.store):
            return f"The workspace of {agent.name}, {agent.folder}, overlaps the store, {self.identity.store}."
        if agent.folder.is_relative_to(home.root):
            return f"The workspace of {agent.name} lies in OneMind's own folder."
        for other in self.agents:
            if other.name.casefold() == agent.name.casefold() and other.name != agent.name:
                return f"The name {agent.name} differs from {other.name} only by case."
            if other.name != agent.name and in_each_others_way(other, agent):
                return f"The workspace of {agent.name} overlaps that of {other.name}."
        return None


def in_each_others_way(one: Agent, other: Agent) -> bool:
    outer, inner = sorted((one, other), key=lambda agent: agent.folder)
    if not inner.folder.is_relative_to(outer.folder):
        return False
    return not ADAPTERS[outer.framework].may_hold_workspace(inner.folder.relative_to(outer.folder).as_posix())


def check_format(store: Path) -> None:
    """Raises NewerFormat."""
    read_machines(store)
    if isinstance(found := look(store / layout.MANIFEST), Found):
        with contextlib.suppress(Unparsable):
            parse_manifest(found.data)


def check_store(context: "Context", identity: Identity, thorough: bool) -> bool:
    """Notes whether the store is there, and who else uses it. Returns True if it has just come back.

    The store is there if a card that this machine wrote is: an empty mount point has none.
    After the loss of the database, any card will do.
    """
    store, database, machine = identity.store, context.database, context.journal.machine
    last_card = database.fact("card", str, "") or next((known.id for known in read_machines(store)), "")
    was_away = database.fact("store away", bool, False)
    context.online = (store / layout.MACHINES / last_card / CARD).exists()
    if thorough or was_away or not context.online or database.fact("card", str, "") != machine.id:
        context.problems.pop("store", None)
        context.machines = read_machines(store) or context.machines
        database.note("store away", not context.online)
        if not context.online:
            message = "The store is missing or has lost this machine's folder. Changes are kept here meanwhile."
            remedy = "Mount it or start its sync client. If it has moved or was wiped, run `onemind init STORE`."
            context.report("store", store, message, remedy)
        elif not context.dry_run:
            _show_card(context, identity)
    if came_back := context.online and was_away:
        context.states.forget_missing(store)  # it may have come back in part
    return came_back


def _show_card(context: "Context", identity: Identity) -> None:
    machine = context.journal.machine
    try:
        if machine.show_card(identity.store, identity.machine, context.machines):
            context.machines = read_machines(identity.store)
        context.database.note("card", machine.id)
    except OSError as error:
        message = f"The store cannot be written: {reason_of(error)}."
        context.report("store", identity.store, message, "Make it writable, or free some space.")
