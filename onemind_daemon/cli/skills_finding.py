"""skills list, search, show, similar and suggest. They only read, and never wait for the daemon."""

import shlex
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from onemind_daemon.catalog.skill import Filter, Listing, Trust, category_named, kind_in_words
from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import json_option, print_json, print_table, print_text, say
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.catalog.catalog import Catalog

_LABELS = {"category": "kind", "enabled": "enabled for", "installed_from": "installed from"}
_NO_MATCH = "No skill matches. `onemind skills list` shows all."

_agent_option = click.option("--agent", metavar="AGENT", help="Show only what this agent may have.")
_limit_option = click.option(
    "--limit",
    "-n",
    type=click.IntRange(1, 10**6),
    metavar="N",
    default=10,
    show_default=True,
    help="Show at most this many.",
)


def open_catalog(agent: str | None = None) -> "Catalog":
    from onemind_daemon.catalog.catalog import Catalog

    return Catalog(Home.find(), agent)


def _filtered(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the filters, and passes them on as `only`."""

    @click.option(
        "--category",
        metavar="KIND",
        default="",
        help="Show only one kind: own (written by you), distilled (written by an agent), installed, reference "
        "(material to look things up in), or enabled.",
    )
    @click.option("--tag", metavar="TAG", multiple=True, help="Show only skills with this tag.")
    @click.option(
        "--capability",
        metavar="NAME",
        multiple=True,
        help="Show only skills that use this tool, or that have shell, python or scripts.",
    )
    @click.option(
        "--trust",
        type=click.Choice([each.value for each in Trust]),
        metavar="LEVEL",
        multiple=True,
        help="Show only skills that are your own, distilled by an agent, or from a trusted or an unknown source.",
    )
    @wraps(command)
    def filtered(
        category: str, tag: tuple[str, ...], capability: tuple[str, ...], trust: tuple[str, ...], **others: Any
    ) -> None:
        command(only=Filter(category_named(category), tag, capability, trust), **others)

    return filtered


@click.command("list", cls=Command)
@_filtered
@_agent_option
@json_option
def list_skills(only: Filter, agent: str | None, as_json: bool) -> None:
    """List the skills, and which agents have each enabled."""
    found = (catalog := open_catalog(agent)).listed(only)
    if as_json:
        print_json(found)
    elif found:
        users = _users_in(catalog, agent)
        rows = [(s.name, kind_in_words(s.category), users(s), ", ".join(s.tags), _summary(s, 80)) for s in found]
        print_table(("Skill", "Kind", "Enabled for", "Tags", "Description"), rows)
        if waiting := catalog.not_lent(found):
            say(f"Some agents cannot borrow these yet. To allow it: onemind skills accept {shlex.join(waiting)}")
    elif only != Filter():
        say(_NO_MATCH)
    else:
        say("No skills here. Add one with `onemind skills new` or `onemind skills install`.")


@click.command(cls=Command)
@click.argument("query", metavar="QUERY", nargs=-1, required=True)
@_filtered
@_agent_option
@_limit_option
@json_option
def search(query: tuple[str, ...], only: Filter, agent: str | None, limit: int, as_json: bool) -> None:
    """Find skills by what you want to do.

    QUERY is a few words. The best matches come first.
    """
    catalog = open_catalog(agent)
    _print_ranked(catalog.search(" ".join(query), only, limit), catalog, agent, as_json)


@click.command(cls=Command)
@click.argument("name")
@_filtered
@_agent_option
@_limit_option
@json_option
def similar(name: str, only: Filter, agent: str | None, limit: int, as_json: bool) -> None:
    """Find skills that are like the skill NAME."""
    catalog = open_catalog(agent)
    _print_ranked(catalog.similar(name, only, limit), catalog, agent, as_json)


@click.command(cls=Command)
@_filtered
@click.option("--agent", required=True, metavar="AGENT", help="The agent to find skills for.")
@_limit_option
@json_option
def suggest(only: Filter, agent: str, limit: int, as_json: bool) -> None:
    """Find skills that are like those an agent has enabled."""
    found = open_catalog(agent).suggest(only, limit)
    if as_json:
        print_json([msgspec.structs.asdict(listing) | {"like": like} for listing, like in found])
    elif found:
        print_table(("Skill", "Like", "Description"), [(each.name, like, _summary(each, 80)) for each, like in found])
    else:
        say(f"Nothing else is like the skills that {agent} has enabled. `onemind skills list` shows all.")


@click.command(cls=Command)
@click.argument("name")
@_agent_option
@json_option
def show(name: str, agent: str | None, as_json: bool) -> None:
    """Print the skill NAME, with where it came from and any warnings."""
    from onemind_daemon.catalog import lending
    from onemind_daemon.catalog.catalog import body_of
    from onemind_daemon.catalog.consent import findings_for, unaccepted
    from onemind_daemon.catalog.files import files_in
    from onemind_daemon.catalog.findings import commands_in
    from onemind_daemon.catalog.installing import commit_in
    from onemind_daemon.cli.skills_review import print_findings
    from onemind_daemon.local.setup import Setup

    catalog = open_catalog(agent)
    listing, manifest = catalog.find(name), catalog.manifest()
    findings = findings_for(listing, manifest)
    is_lent, home = not unaccepted(findings, listing.name, manifest), Home.find()
    findings += (commands := commands_in(files_in(lending.place_of(listing))))
    coders = lending.coding_agents(Setup(home)) if commands else []
    is_accepted = is_lent and all(lending.may_run(listing, home, coder) for coder in coders)
    facts = msgspec.structs.asdict(listing) | {"commit": commit_in(Path(listing.path).parent)}
    if as_json:
        print_json(facts | {"findings": findings, "accepted": is_accepted, "body": body_of(listing)})
        return
    shown = facts | {
        "category": kind_in_words(listing.category),
        "enabled": _users_in(catalog, agent)(listing) or "no agent",
    }
    for key, fact in (pair for pair in shown.items() if pair[1]):
        say(f"{_LABELS.get(key, key)}: {', '.join(fact) if isinstance(fact, tuple) else fact}")
    print_findings(listing.name, findings)
    if not is_accepted:
        who = "Coding agents here cannot load" if is_lent else "No agent can borrow"
        say(f"{who} it until you accept them: onemind skills accept {shlex.quote(listing.name)}")
    print_text(f"\n{body_of(listing)}\n".encode(errors="replace"))


def _users_in(catalog: "Catalog", agent: str | None) -> Callable[[Listing], str]:
    """Names the agents that have a skill enabled."""
    entries = catalog.manifest().agents
    return lambda skill: (
        (agent or ", ".join(name for name in entries if skill.name in entries[name].skills)) * skill.enabled
    )


def _print_ranked(found: Sequence[Listing], catalog: "Catalog", agent: str | None, as_json: bool) -> None:
    """Not as a table, whose library takes longer to load than the search takes."""
    if as_json:
        print_json(found)
        return
    users = _users_in(catalog, agent)
    for each in found:
        enabled = f", enabled for {users(each)}" * each.enabled
        say(f"{each.name}  ({kind_in_words(each.category)}{enabled})", f"    {_summary(each, 115)}")
    if not found:
        say(_NO_MATCH)


def _summary(listing: Listing, width: int) -> str:
    if listing.problem:
        return f"! {listing.problem}"
    return listing.description if len(listing.description) <= width else f"{listing.description[: width - 1]}…"
