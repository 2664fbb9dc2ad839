"""agent add, discover, list, access, headless, rename, remove and skip."""

import os
import sys
from pathlib import Path

import click

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adoption.access import Level
from onemind_daemon.cli.command import Group
from onemind_daemon.cli.leaving import ORIGINALS_OR_NOTES, notes_option, wants_notes_taken
from onemind_daemon.cli.output import (
    confirm,
    has_terminal,
    json_option,
    print_json,
    print_problems,
    say,
    some_of,
    yes_option,
)
from onemind_daemon.cli.questions import NEEDS, Questions, access_option, answer_flags, follow_links_option
from onemind_daemon.cli.reports import print_agents
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.daemon.status import read_status
from onemind_daemon.errors import Refusal
from onemind_daemon.local.setup import Setup
from onemind_daemon.store.access import require_agent
from onemind_daemon.store.home import Home, absolute, portable
from onemind_daemon.store.limits import present_name
from onemind_daemon.store.names import DEFAULT, QWENPAW
from onemind_daemon.store.settings import Agent, Attach

_LEVELS = click.Choice([level.value for level in Level])


@click.group(cls=Group)
def agent() -> None:
    """Add and remove agents, and say what each may see."""


@agent.command()
@click.argument("name")
@click.option(
    "--workspace",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder that holds the agent's files. Leave it out if OneMind or a framework knows the agent.",
)
@click.option(
    "--framework",
    type=click.Choice(list(ADAPTERS)),
    metavar="NAME",
    help=f"The program that runs the agent: {', '.join(ADAPTERS)}. For a new folder, the default is generic.",
)
@click.option(
    "--attach",
    type=click.Choice([kind.value for kind in Attach]),
    metavar="KIND",
    help="How shared files appear in the workspace: as copies that are kept in step (auto, the default, or mirror), "
    "or as links into the store (hardlink or symlink).",
)
@access_option
@follow_links_option
def add(
    name: str, workspace: Path | None, framework: str | None, attach: str | None, access: str | None, follow_links: bool
) -> None:
    """Give an agent the shared memory, and merge its notes into that.

    NAME stands for the agent on all your machines. Run it again for the same agent if its workspace has moved, or to
    change --attach.
    """
    from onemind_daemon.adoption.agents import Terms
    from onemind_daemon.adoption.machine import check_name
    from onemind_daemon.cli.adopting import adopt, show_to_do

    check_name(name, "an agent")
    home = Home.find()
    name = _name_to_attach(home, name, workspace, framework)
    old = _attached(home, name) or (Agent(name, portable(absolute(workspace))) if workspace else _found(name))
    folder = absolute(workspace or old.folder)
    usual = Attach.AUTO if workspace and old.folder == folder else old.attach
    new = Agent(name, portable(folder), framework or old.framework, Attach(attach or usual))
    before, is_missing = _attached(home, name), not os.path.lexists(folder)
    if is_missing and not (before and before.folder == folder):
        _require_meant(home, new, before)
    adopt(home, new, Terms(Level(access) if access else None, follows_links=follow_links))
    say(*[f"  Made its workspace, {folder}."] * is_missing)
    if before:
        changes = {
            "workspace": (before.folder, folder),
            "framework": (before.framework, new.framework),
            "--attach": (before.attach, new.attach),
        }
        say(*(f"  Its {what} was {was}, and is now {now}." for what, (was, now) in changes.items() if was != now))
    show_to_do(home)


def _require_meant(home: Home, new: Agent, before: Agent | None) -> None:
    """Its workspace does not exist. One that is made by a slip would leave the agent's real files unsynced."""
    from onemind_daemon.adoption.slips import misspelling_in

    def is_likely(_: Path, meant: Path) -> bool:
        if new.name in new.folder.parts and new.name not in meant.parts:
            return False  # the folder is named for the agent, and nobody makes the same slip twice
        return meant.is_dir() and not Setup(home).fault_of(Agent(new.name, str(meant), new.framework))

    if slip := misspelling_in(new.folder, is_likely):
        raise slip.refusal()
    if before:
        cause = f"{new.folder} does not exist, so {new.name} stays in {before.folder}."
        raise Refusal(cause, "Check the path. To move the agent there, move its folder first, or make an empty one.")


def _name_to_attach(home: Home, name: str, workspace: Path | None, framework: str | None) -> str:
    """A name that was given up leads to its agent, but must not hand that agent's memory to some other folder."""
    from onemind_daemon.local.reader import reader_for

    with reader_for(home) as reader:
        is_qwenpaws = name == DEFAULT and (framework == QWENPAW or not workspace) and not reader.local(name)
        present = (reader.manifest.with_qwenpaw() if is_qwenpaws else reader.manifest).name_of(name)
        is_its_folder = (here := reader.local(present)) and (not workspace or absolute(workspace) == here.folder)
    if present != name and not (is_qwenpaws or is_its_folder):
        remedy = f"If this is that agent, add it as {present}. If not, choose another name."
        raise Refusal(f"{name} stands for the agent {present}. Nothing was changed.", remedy)
    return present


def _attached(home: Home, name: str) -> Agent | None:
    return next((known for known in Setup(home).agents if known.name == name), None)


def _name_here(home: Home, name: str) -> str:
    return name if _attached(home, name) else present_name(home, name)


def _found(name: str) -> Agent:
    from onemind_daemon.local.newcomers import usable_name

    home, discovered = Home.find(), (each for adapter in ADAPTERS.values() for each in adapter.discover())
    found = {present_name(home, usable_name(each.name)): each for each in discovered}
    name = QWENPAW if name == DEFAULT and name not in found else name
    if name not in found:
        remedy = f"Its frameworks have: {', '.join(found) or 'none'}. Any other needs `agent add` with --workspace."
        raise Refusal(f"This machine has no agent named {name}. Nothing was changed.", remedy)
    return Agent(name, portable(found[name].workspace), found[name].framework)


@agent.command(needs=NEEDS)
@yes_option("Take in the agents that are found, without asking.")
@json_option
@answer_flags
def discover(yes: bool, as_json: bool, questions: Questions) -> None:
    """Find new agents on this machine, and offer to take them in."""
    from onemind_daemon.adoption.plan import Planner
    from onemind_daemon.cli import adopting

    home, questions.may_ask = Home.find(), not (yes or as_json) and has_terminal()
    plan = Planner(home, Setup(home).identity, questions).plan()
    found = [agent_plan.agent for agent_plan in plan.agents if not agent_plan.is_attached]
    if not as_json and plan.is_empty:
        say("No new agents were found.", adopting.NO_AGENTS)
    elif not as_json:
        adopting.show_plan(plan, home)
        if not yes and not has_terminal():
            say("", "Add --yes to adopt them.")
        yes = yes or (has_terminal() and click.confirm("\nGo ahead?"))
    if yes:
        adopting.carry_out(plan, home, quiet=as_json)
    if as_json:
        print_json(
            [{"name": a.name, "framework": a.framework, "workspace": str(a.folder), "adopted": yes} for a in found]
        )
    else:
        adopting.show_absent(plan)
        adopting.show_to_do(home)


@agent.command("list")
@json_option
def list_agents(as_json: bool) -> None:
    """List this machine's agents."""
    agents = read_status(Home.find()).agents
    if as_json:
        print_json(agents)
    else:
        print_agents(agents)


def _attached_names(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    chosen = context.find_root().params.get("home")
    try:
        agents = Setup(Home(absolute(chosen)) if chosen else Home.find()).agents
    except Refusal:
        return []
    return [known.name for known in agents if known.name.startswith(typed)]


@agent.command(excludes={"--sees": ["--sees-nothing"]})
@click.argument("name", shell_complete=_attached_names)
@click.argument("level", metavar="[LEVEL]", required=False, type=_LEVELS)
@click.option(
    "--sees",
    metavar="PATTERN",
    multiple=True,
    help="Let it read these notes even where it gets no memory. This replaces the earlier patterns.",
)
@click.option("--sees-nothing", is_flag=True, help="Take away all the notes that --sees has given it.")
def access(name: str, level: str | None, sees: tuple[str, ...], sees_nothing: bool) -> None:
    """Show or change what an agent gets, on every machine.

    \b
    Without LEVEL, it shows what the agent NAME gets now. LEVEL is one of:
      only-you     All memory, notes and skills. Nobody but you talks to it.
      full         The same, but a chat that others can reach gets none of that.
      read-only    It reads everything, and shares nothing that it writes.
      team-only    Team context and its skills. Its memory stays its own.
      skills-only  Only its skills. For an agent that other people talk to.
    """
    from onemind_daemon.adoption.agents import change_access
    from onemind_daemon.tools.reach import described, shift_of

    chosen, patterns = Level(level) if level else None, sees if sees or sees_nothing else None
    with synced_engine() as engine:
        require_agent(engine.manifest, name := engine.manifest.name_of(name))
        shift = shift_of(engine.reader(), name, chosen, patterns)
        if chosen or patterns is not None:
            change_access(engine, name, chosen, patterns)
        say(f"{name} {described(engine.manifest.entry(name))}.")
    for verb, paths in (("can now", shift.gained), ("can no longer", shift.lost)):
        say(*[f"It {verb} read {some_of(paths)}."] * bool(paths))
    say(*shift.effects)


@agent.command()
@click.argument("name", shell_complete=_attached_names)
@click.argument("switch", type=click.Choice(["on", "off"]))
def headless(name: str, switch: str) -> None:
    """Say whether a coding agent's runs without a terminal are your own.

    Those are runs such as `claude -p`. With on, the agent NAME uses OneMind's tools without asking, and such runs hear
    of your other conversations. Leave it off if a bot runs that program for other people. It holds for this machine.
    """
    from onemind_daemon.adoption.connections import allow_headless

    home = Home.find()
    problems = allow_headless(home, name := _name_here(home, name), switch == "on")
    if switch == "on":
        say(f"Runs of {name} without a terminal count as yours, and hear of your other conversations.")
        say(*["It uses OneMind's tools without asking."] * (not problems))
    else:
        say(f"Runs of {name} without a terminal hear of no other conversation. OneMind grants it no permission.")
    print_problems(problems)
    sys.exit(1 if problems else 0)


@agent.command()
@click.argument("old", shell_complete=_attached_names)
@click.argument("new")
@yes_option("If NEW exists, make the two one without asking.")
def rename(old: str, new: str, yes: bool) -> None:
    """Rename an agent on all machines.

    The agent OLD keeps its skills, persona, domains and access under the name NEW. If NEW exists, the two become one
    agent. It has the persona of NEW, and no more access than either had.
    """
    from onemind_daemon.adoption import renaming
    from onemind_daemon.tools.reach import described

    with synced_engine() as engine:
        is_joining = renaming.joins_another(engine, old, new)
    if is_joining:
        say(f"There is an agent named {new}. {old} becomes part of it on every machine, and that cannot be undone.")
        say(f"It keeps the persona of {new}, and gets the memory and skills of both, as far as both may have them.")
        confirm(yes)
    with synced_engine() as engine:
        renaming.rename_agent(engine, old, new)
        say(f"{old} is now {new}, and {described(engine.manifest.entry(new))}.")
        say(*["Your other machines follow when they next sync."] * engine.has_other_machines)


@agent.command(excludes=ORIGINALS_OR_NOTES)
@click.argument("name", shell_complete=_attached_names)
@click.option("--restore-originals", is_flag=True, help="Put back the files that it had before it was attached.")
@notes_option
def remove(name: str, restore_originals: bool, take_notes: bool | None) -> None:
    """Stop syncing an agent on this machine.

    The agent NAME keeps ordinary files that work without OneMind, and the store keeps all that it wrote.
    """
    _remove(home := Home.find(), _name_here(home, name), restore_originals, take_notes, by_default=False)


@agent.command()
@click.argument("name", shell_complete=_attached_names)
@notes_option
def skip(name: str, take_notes: bool | None) -> None:
    """Keep an agent out, so that OneMind stops offering to take it in.

    If the agent NAME is attached, it is removed. `onemind agent add` takes it in after all.
    """
    from onemind_daemon.adoption import agents

    home = Home.find()
    unwanted = _attached(home, _name_here(home, name)) or _found(present_name(home, name))
    if _attached(home, name := unwanted.name):
        _remove(home, name, False, take_notes, by_default=True)
    agents.skip(home, name, unwanted.folder)
    say(f"{name} stays out. `onemind agent add {name}` takes it in.")


def _remove(home: Home, name: str, restore_originals: bool, take_notes: bool | None, by_default: bool) -> None:
    from onemind_daemon.adoption.agents import detach
    from onemind_daemon.local.reader import is_away

    was_away = any(is_away(home, known) for known in Setup(home).agents if known.name == name)
    is_taking = not restore_originals and wants_notes_taken(home, [name], take_notes, by_default, may_ask=True)
    removed = detach(home, name, restore_originals, is_taking)
    say(f"Detached {name}. Its files are in {removed.folder}.")
    if was_away:
        say("That folder is missing, so any links and plugins in it remain. Once it is back, add and remove it again.")
    if restore_originals:
        say(f"They are the originals. What they replaced is in {home.originals / 'earlier'}.")
