"""agent add, discover, list, access, headless, rename, remove and skip."""

import sys
from pathlib import Path

import click

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adoption.access import Level
from onemind_daemon.cli.leaving import notes_option, wants_notes_taken
from onemind_daemon.cli.output import confirm, has_terminal, json_option, print_json, print_problems, say
from onemind_daemon.cli.questions import Questions, answer_flags
from onemind_daemon.cli.reports import print_agents
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.daemon.status import read_status
from onemind_daemon.errors import Refusal
from onemind_daemon.local.setup import Setup
from onemind_daemon.store.access import require_agent
from onemind_daemon.store.bad_patterns import fault_of
from onemind_daemon.store.home import Home, absolute, portable
from onemind_daemon.store.limits import present_name
from onemind_daemon.store.manifest import AgentEntry
from onemind_daemon.store.names import DEFAULT, QWENPAW
from onemind_daemon.store.settings import Agent, Attach

_LEVELS = click.Choice([level.value for level in Level])


@click.group()
def agent() -> None:
    """Attach agents' workspaces, and let them go."""


@agent.command()
@click.argument("name")
@click.option(
    "--workspace", metavar="DIR", type=click.Path(file_okay=False, path_type=Path), help="Default: what it was."
)
@click.option("--framework", type=click.Choice(list(ADAPTERS)), help="Default: generic, or what it was.")
@click.option(
    "--attach", type=click.Choice([kind.value for kind in Attach]), help="Default: auto, or what it was before a move."
)
@click.option("--access", type=_LEVELS, help="Set it in the manifest first.")
@click.option("--follow-links", is_flag=True, help="Share folders of notes that are links to somewhere else.")
def add(
    name: str, workspace: Path | None, framework: str | None, attach: str | None, access: str | None, follow_links: bool
) -> None:
    """Attach a folder as an agent's workspace. NAME is the agent's identity on every machine.

    For an agent that is attached already, it changes the kind of link, or points to a workspace that has moved.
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
    adopt(home, new, Terms(Level(access) if access else None, follows_links=follow_links))
    show_to_do(home)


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


@agent.command()
@click.option("--yes", "-y", is_flag=True, help="Adopt what is found, without asking.")
@json_option
@answer_flags
def discover(yes: bool, as_json: bool, questions: Questions) -> None:
    """Find this machine's agents, and show what adopting them would do."""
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


@agent.command()
@click.argument("name", shell_complete=_attached_names)
@click.argument("level", required=False, type=_LEVELS)
@click.option("--sees", metavar="PATTERN", multiple=True, help="The notes that it may read although it gets no memory.")
@click.option("--sees-nothing", is_flag=True, help="Take all of those away.")
def access(name: str, level: str | None, sees: tuple[str, ...], sees_nothing: bool) -> None:
    """Show or change what an agent gets, on every machine.

    only-you is full access for an agent that nobody else talks to. skills-only is for one that others can reach.
    team-only shares team context, and keeps its memory and persona to itself.
    """
    from onemind_daemon.adoption.agents import change_access

    for pattern in filter(fault_of, sees):
        cause = f"The pattern {pattern} {fault_of(pattern)}. Nothing was changed."
        raise Refusal(cause, "Write it as in a .gitignore: memory/product/**.")
    with synced_engine() as engine:
        require_agent(engine.manifest, name := engine.manifest.name_of(name))
        if level or sees or sees_nothing:
            patterns = sees if sees or sees_nothing else None
            change_access(engine, name, Level(level) if level else None, patterns)
        say(f"{name} {_described(engine.manifest.entry(name))}.")


def _described(entry: AgentEntry) -> str:
    if not entry.access.gets_memory:
        parts = ["its enabled skills", *["all team context"] * entry.access.gets_team, *entry.sees]
        return f"is {entry.access.value}: it gets {', '.join(parts)}"
    return f"has {entry.access.value} access" + ", and only you talk to it" * entry.only_you


@agent.command()
@click.argument("name", shell_complete=_attached_names)
@click.argument("switch", type=click.Choice(["on", "off"]))
def headless(name: str, switch: str) -> None:
    """Say whether a coding agent's runs without a terminal, such as `claude -p`, are your own.

    With on, it uses OneMind's tools without asking, and such runs hear of your other conversations. Leave it off if a
    bot runs that program for other people. It holds for this machine.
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
@click.option("--yes", "-y", is_flag=True, help="If NEW exists, make the two one without asking.")
def rename(old: str, new: str, yes: bool) -> None:
    """Rename an agent on all machines, with its skills, persona, domains and access.

    If NEW exists, the two become one agent. It has the persona of NEW, and no more access than either had.
    """
    from onemind_daemon.adoption import renaming

    with synced_engine() as engine:
        is_joining = renaming.joins_another(engine, old, new)
    if is_joining:
        say(f"There is an agent named {new}. {old} becomes part of it on every machine, and that cannot be undone.")
        say(f"It keeps the persona of {new}, and gets the memory and skills of both, as far as both may have them.")
        confirm(yes)
    with synced_engine() as engine:
        renaming.rename_agent(engine, old, new)
        say(f"{old} is now {new}, and {_described(engine.manifest.entry(new))}.")
        say(*["Your other machines follow when they next sync."] * engine.has_other_machines)


@agent.command()
@click.argument("name", shell_complete=_attached_names)
@click.option("--restore-originals", is_flag=True, help="Put back the files that it had before it was attached.")
@notes_option
def remove(name: str, restore_originals: bool, take_notes: bool | None) -> None:
    """Detach an agent. It keeps real files that work without OneMind."""
    _remove(home := Home.find(), _name_here(home, name), restore_originals, take_notes, by_default=False)


@agent.command()
@click.argument("name", shell_complete=_attached_names)
@notes_option
def skip(name: str, take_notes: bool | None) -> None:
    """Keep an agent out, until `agent add` or a flag of `up` names it. If it is attached, it is removed."""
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
        say("That folder is away, so any links and plugins in it remain. Once it is back, add and remove it again.")
    if restore_originals:
        say(f"They are the originals. What they replaced is in {home.originals / 'earlier'}.")
