"""skills enable, disable, accept, new, fork and remove."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import say, some_of, yes_option
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.cli.skills_finding import open_catalog
from onemind_daemon.cli.skills_tokens import erase_recorded_tokens
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.store.manifest import Manifest

_names_argument = click.argument("names", metavar="NAME...", nargs=-1, required=True)
_agents_option = click.option(
    "--agent", "agents", required=True, multiple=True, metavar="AGENT", help="Do it for this agent, on any machine."
)
accept_option = yes_option("Do not ask, even about warnings in a skill, or commands that it would run by itself.")


@click.command(cls=Command)
@_names_argument
@_agents_option
@accept_option
def enable(names: tuple[str, ...], agents: tuple[str, ...], yes: bool) -> None:
    """Switch skills on for an agent.

    NAME is from `onemind skills list`. An installed skill is checked first, and you see any warnings.
    """
    from onemind_daemon.catalog import editing
    from onemind_daemon.catalog.consent import code_to_accept, engine_to_enable
    from onemind_daemon.cli.skills_review import ask_about_code, asker

    with engine_to_enable(Home.find(), names, agents, asker(yes)) as engine:
        erase_recorded_tokens(engine, names)
        before = engine.manifest
        editing.switch(engine, list(names), agents, enabled=True)
        code = code_to_accept(engine, names, agents)
    _report(before, names, agents, enabled=True)
    ask_about_code(code, yes)


@click.command(cls=Command)
@_names_argument
@_agents_option
def disable(names: tuple[str, ...], agents: tuple[str, ...]) -> None:
    """Switch skills off for an agent.

    NAME is from `onemind skills list`. The skills stay in the store, and other agents keep them.
    """
    from onemind_daemon.catalog import editing

    with synced_engine() as engine:
        erase_recorded_tokens(engine, names)
        before = engine.manifest
        editing.switch(engine, list(names), agents, enabled=False)
    _report(before, names, agents, enabled=False)


def _report(before: "Manifest", names: Sequence[str], agents: Sequence[str], enabled: bool) -> None:
    state = "enabled" if enabled else "disabled"
    for agent in agents:
        same = [name for name in names if (name in before.entry(agent).skills) == enabled]
        if changed := [name for name in names if name not in same]:
            say(f"{state.capitalize()} {', '.join(changed)} for {agent}.")
        say(*(f"{name} was {state} for {agent} already." for name in same))


@click.command(cls=Command)
@_names_argument
@accept_option
def accept(names: tuple[str, ...], yes: bool) -> None:
    """Read the warnings about a skill, and let agents have it all the same.

    OneMind checks installed skills for risky steps, such as running a download. Until you accept what it found in
    NAME, agents cannot borrow that skill.
    """
    from onemind_daemon.catalog import consent
    from onemind_daemon.cli.skills_review import ask_about_code, asker

    catalog = open_catalog()
    manifest, listings = catalog.manifest(), [catalog.find(name) for name in names]
    findings = {
        each.name: consent.unaccepted(consent.findings_for(each, manifest), each.name, manifest) for each in listings
    }
    consent.require_consent(findings, asker(yes))
    with synced_engine() as engine:
        erase_recorded_tokens(engine, list(findings))
        consent.accept(engine, findings)
        code = consent.code_to_accept(engine, findings)
    if not ask_about_code(code, yes):
        raise Refusal("Commands that would run unasked were not accepted.", "Read them; to go on, add --yes.")
    accepted = {name for name, found in findings.items() if found} | {item.skill for item in code}
    say(
        *(
            f"Accepted the findings in {name}." if name in accepted else f"{name} has no findings left to accept."
            for name in findings
        )
    )


@click.command(cls=Command)
@click.argument("name")
@click.option("--description", metavar="TEXT", help="Say what it does, and when to use it. Agents choose by this.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Give it a keyword by which it can be found.")
@click.option("--agent", metavar="AGENT", help="Also enable it for this agent.")
def new(name: str, description: str | None, tags: tuple[str, ...], agent: str | None) -> None:
    """Start a skill of your own in the store.

    NAME is in small letters and hyphens. You get a SKILL.md to write its steps in.
    """
    from onemind_daemon.catalog import editing

    with synced_engine() as engine:
        editing.create(engine, name, description or f"Say what {name} does, and when to use it.", list(tags), agent)
        say(f"Created {engine.store / layout.skill_file(name)}. Now write its steps.")


@click.command(cls=Command)
@click.argument("name")
@click.option("--agent", required=True, metavar="AGENT", help="The agent that gets the copy.")
@click.option(
    "--as", "new_name", metavar="NAME", help="Give the copy this name. Default: the skill's and the agent's, joined."
)
@accept_option
def fork(name: str, agent: str, new_name: str | None, yes: bool) -> None:
    """Give an agent its own copy of a skill.

    The copy takes the place of NAME for that agent. Later changes to one do not reach the other.
    """
    from onemind_daemon.catalog import editing
    from onemind_daemon.catalog.consent import code_to_accept, engine_to_enable
    from onemind_daemon.cli.skills_review import ask_about_code, asker
    from onemind_daemon.search.words import words

    new_name = new_name or "-".join([name, *words(agent)])
    with engine_to_enable(Home.find(), [name], [agent], asker(yes)) as engine:
        erase_recorded_tokens(engine, [name])
        editing.fork(engine, name, agent, new_name)
        code = code_to_accept(engine, [new_name], [agent])
    say(f"{agent} now has {new_name} in place of {name}.")
    ask_about_code(code, yes)


@click.command(cls=Command)
@click.argument("name")
def remove(name: str) -> None:
    """Remove a skill from the store, and from every agent.

    NAME stays in history, so `onemind restore` can bring it back.
    """
    from onemind_daemon.catalog import editing

    with synced_engine() as engine:
        erase_recorded_tokens(engine, [name])
        files = engine.history.files(editing.folder_of(name))
        users = editing.remove(engine, name)
    say(f"Removed {name}, and disabled it for {', '.join(users)}." if users else f"Removed {name}.")
    say(*[f"Deleted {some_of(files)}."] * bool(files))
    say(f"To bring it back: onemind restore {shlex.quote(editing.folder_of(name))}")
