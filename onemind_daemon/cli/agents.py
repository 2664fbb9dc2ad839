"""agent add, discover, list and remove."""

from pathlib import Path

import click

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.cli.output import has_terminal, json_option, print_json, say
from onemind_daemon.cli.reports import print_agents
from onemind_daemon.daemon.status import read_status
from onemind_daemon.errors import Refusal
from onemind_daemon.local.setup import Setup
from onemind_daemon.store.home import Home, absolute, portable
from onemind_daemon.store.manifest import Access
from onemind_daemon.store.settings import Agent, Attach


@click.group()
def agent() -> None:
    """Attach agents' workspaces, and let them go."""


@agent.command()
@click.argument("name")
@click.option("--workspace", required=True, metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--framework", type=click.Choice(list(ADAPTERS)), help="Default: generic, or what it was.")
@click.option(
    "--attach", type=click.Choice([kind.value for kind in Attach]), help="Default: auto, or what it was before a move."
)
@click.option("--access", type=click.Choice([level.value for level in Access]), help="Set it in the manifest first.")
def add(name: str, workspace: Path, framework: str | None, attach: str | None, access: str | None) -> None:
    """Attach a folder as an agent's workspace. NAME is the agent's identity on every machine.

    For an agent that is attached already, it changes the kind of link, or points to a workspace that has moved.
    """
    from onemind_daemon.adoption.machine import check_name
    from onemind_daemon.cli.adopting import adopt

    check_name(name, "an agent")
    home, folder = Home.find(), portable(absolute(workspace))
    old = next((known for known in Setup(home).agents if known.name == name), Agent(name, folder))
    usual = Attach.AUTO if old.folder == absolute(workspace) else old.attach
    new = Agent(name, folder, framework or old.framework, Attach(attach or usual))
    adopt(home, new, Access(access) if access else None)


@agent.command()
@click.option("--yes", "-y", is_flag=True, help="Adopt what is found, without asking.")
@json_option
def discover(yes: bool, as_json: bool) -> None:
    """Find this machine's agents, and show what adopting them would do."""
    from onemind_daemon.cli import adopting

    home = Home.find()
    plan = adopting.make_plan(home, Setup(home).identity, may_ask=not (yes or as_json))
    found = [agent_plan.agent for agent_plan in plan.agents]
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
@click.option("--restore-originals", is_flag=True, help="Put back the files that it had before it was attached.")
def remove(name: str, restore_originals: bool) -> None:
    """Detach an agent. It keeps real files that work without OneMind."""
    from onemind_daemon.adoption.agents import detach
    from onemind_daemon.local.reader import is_away

    home = Home.find()
    was_away = any(is_away(home, known) for known in Setup(home).agents if known.name == name)
    removed = detach(home, name, restore_originals)
    say(f"Detached {name}. Its files are in {removed.folder}.")
    if was_away:
        say("That folder is away, so any links and plugins in it remain. Once it is back, add and remove it again.")
    if restore_originals:
        say(f"They are the originals. What they replaced is in {home.originals / 'earlier'}.")
