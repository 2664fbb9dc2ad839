"""team list, read, write, claim and transfer."""

import os
import sys
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.output import json_option, print_json, print_problems, print_table, print_text, say
from onemind_daemon.cli.streams import piped_text
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.sync.engine import Engine

_domain_argument = click.argument("domain")
_agent_option = click.option("--agent", required=True, metavar="A", help="The agent on whose behalf this is done.")


def _engine() -> AbstractContextManager["Engine"]:
    from onemind_daemon.sync.session import engine_for

    return engine_for(Home.find())


@click.group()
def team() -> None:
    """Team context: a file for each domain, which all agents read and only its owner writes."""


@team.command("list")
@click.option("--stale-after", metavar="DAYS", type=float, default=7, show_default=True)
@json_option
def list_domains(stale_after: float, as_json: bool) -> None:
    """List the domains, their owners, and which are stale."""
    from onemind_daemon.team import domains

    with _engine() as engine:
        found = domains.list_domains(engine, stale_after)
    if as_json:
        print_json(found)
    elif found:
        rows = [(d.domain, d.owner or "nobody", d.last_updated, "stale" if d.stale else "") for d in found]
        print_table(("Domain", "Owner", "Last updated", ""), rows)
    else:
        say("No team context yet. Start with `onemind team claim DOMAIN --agent A`.")


@team.command()
@_domain_argument
@click.option("--agent", metavar="A", help="As this agent is told it: the owner's text, if it may see it.")
@json_option
def read(domain: str, agent: str | None, as_json: bool) -> None:
    """Print a domain's file."""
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
    """Write TEXT, or standard input, as the domain's owner. An unowned domain is claimed."""
    from onemind_daemon.team import domains

    data = piped_text().encode() if text in (None, "-") else os.fsencode(text or "")
    with _engine() as engine:
        obstacles = domains.write(engine, domain, agent, data, append)
    if obstacles:
        say(f"{domains.path_of(domain)} is saved on this machine, but has not reached the store. It will follow.")
        print_problems(obstacles)
        sys.exit(1)
    say(f"Wrote {domains.path_of(domain)}.")


@team.command()
@_domain_argument
@_agent_option
def claim(domain: str, agent: str) -> None:
    """Make an agent the owner of a domain that has none."""
    from onemind_daemon.team import domains

    with _engine() as engine:
        domains.claim(engine, domain, agent)
    say(f"{domains.path_of(domain)} belongs to {agent}.")


@team.command()
@_domain_argument
@click.option("--to", required=True, metavar="A", help="The new owner.")
def transfer(domain: str, to: str) -> None:
    """Hand a domain to another agent."""
    from onemind_daemon.team import domains

    with _engine() as engine:
        domains.transfer(engine, domain, to)
    say(f"{domains.path_of(domain)} belongs to {to}.")
