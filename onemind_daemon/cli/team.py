"""team list, read, write, claim and transfer."""

import os
import sys
from contextlib import AbstractContextManager
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.command import Group
from onemind_daemon.cli.output import json_option, print_diff, print_json, print_problems, print_table, print_text, say
from onemind_daemon.cli.streams import piped_text
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.clock import local_time, seconds_of
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.sync.engine import Engine

_domain_argument = click.argument("domain")
_agent_option = click.option(
    "--agent", required=True, metavar="AGENT", help="The agent that owns the domain, or is to own it."
)


def _engine() -> AbstractContextManager["Engine"]:
    from onemind_daemon.sync.session import engine_for

    return engine_for(Home.find())


@click.group(cls=Group)
def team() -> None:
    """Keep files that all agents read, and that only their owner writes.

    This is called team context. It has one file for each domain, such as billing or health.
    """


@team.command("list")
@click.option(
    "--stale-after",
    metavar="DAYS",
    type=float,
    default=7,
    show_default=True,
    help="Mark a domain as stale after this many days without a change.",
)
@json_option
def list_domains(stale_after: float, as_json: bool) -> None:
    """List the domains, their owners, and which are stale."""
    from onemind_daemon.team import domains

    with _engine() as engine:
        found = domains.list_domains(engine, stale_after)
    if as_json:
        print_json(found)
    elif found:
        rows = [
            (d.domain, d.owner or "nobody", local_time(seconds_of(d.last_updated)), "stale" if d.stale else "")
            for d in found
        ]
        print_table(("Domain", "Owner", "Last updated", ""), rows)
    else:
        say("No team context yet. Start with `onemind team claim DOMAIN --agent AGENT`.")


@team.command()
@_domain_argument
@click.option("--agent", metavar="AGENT", help="Show only what this agent would be told.")
@json_option
def read(domain: str, agent: str | None, as_json: bool) -> None:
    """Print the file of a DOMAIN."""
    from onemind_daemon.team import domains

    with _engine() as engine:
        page = domains.read(engine, domain, agent)
    if as_json:
        print_json(page)
    else:
        print_text(page.text.encode())


@team.command()
@_domain_argument
@click.argument("text", required=False)
@_agent_option
@click.option("--append", is_flag=True, help="Add to the file instead of replacing its text.")
def write(domain: str, text: str | None, agent: str, append: bool) -> None:
    """Replace or add to the text of a DOMAIN, as its owner.

    Without TEXT, it is read from standard input. If nobody owns the domain, the agent becomes its owner.
    """
    from onemind_daemon.local.before import Before
    from onemind_daemon.team import domains

    data = piped_text().encode() if text in (None, "-") else os.fsencode(text or "")
    with _engine() as engine:
        _require_meant(engine, domain)
        is_new, before = not engine.history.has(path := domains.path_of(domain)), Before(engine.history, [path])
        obstacles = domains.write(engine, domain, agent, data, append)
        print_diff("" if is_new or append else before.diff(path))
    if obstacles:
        say(f"{domains.path_of(domain)} is saved on this machine, but has not reached the store. It will follow.")
        print_problems(obstacles)
        sys.exit(1)
    say(f"Wrote {path}." + f" It is a new domain, and belongs to {agent}." * is_new)


def _require_meant(engine: "Engine", domain: str) -> None:
    """A misspelt name would start a second domain, which nobody reads."""
    from onemind_daemon.adoption.slips import names_like
    from onemind_daemon.team import domains

    engine.catch_up([path := domains.path_of(domain)])
    known = (PurePosixPath(each).stem for each in engine.history.files(layout.TEAM) if layout.is_team_file(each))
    if not engine.history.has(path) and (near := names_like(name := PurePosixPath(path).stem, known)):
        remedy = f"Did you mean {near[0]}? If not, start it with `onemind team claim {name} --new --agent AGENT`."
        raise Refusal(f"There is no domain named {name}. Nothing was changed.", remedy)


@team.command()
@_domain_argument
@_agent_option
@click.option("--new", is_flag=True, help="Start the domain although another has almost the same name.")
def claim(domain: str, agent: str, new: bool) -> None:
    """Make an agent the owner of a DOMAIN that is new, or has none."""
    from onemind_daemon.team import domains

    with _engine() as engine:
        if not new:
            _require_meant(engine, domain)
        domains.claim(engine, domain, agent)
    say(f"{domains.path_of(domain)} belongs to {agent}.")


@team.command()
@_domain_argument
@click.option("--to", required=True, metavar="AGENT", help="The agent that is to own it.")
def transfer(domain: str, to: str) -> None:
    """Hand a DOMAIN to another agent."""
    from onemind_daemon.team import domains

    with _engine() as engine:
        domains.transfer(engine, domain, to)
    say(f"{domains.path_of(domain)} belongs to {to}.")
