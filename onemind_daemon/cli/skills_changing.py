"""skills enable, disable, accept, new, fork and remove."""

import shlex

import click

from onemind_daemon.cli.output import say
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.cli.skills_finding import open_catalog
from onemind_daemon.cli.skills_tokens import erase_recorded_tokens
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home

_names_argument = click.argument("names", metavar="NAME...", nargs=-1, required=True)
_agent_option = click.option("--agent", required=True, metavar="A", help="An agent on any machine.")
yes_option = click.option("--yes", is_flag=True, help="Accept the findings, and commands that would run unasked.")


@click.command()
@_names_argument
@_agent_option
@yes_option
def enable(names: tuple[str, ...], agent: str, yes: bool) -> None:
    """Give an agent skills from the store. An installed skill is checked first."""
    from onemind_daemon.catalog import editing
    from onemind_daemon.catalog.consent import code_to_accept, engine_to_enable
    from onemind_daemon.cli.skills_review import ask_about_code, asker

    with engine_to_enable(Home.find(), names, agent, asker(yes)) as engine:
        erase_recorded_tokens(engine, names)
        editing.switch(engine, list(names), agent, enabled=True)
        code = code_to_accept(engine, names, agent)
    say(f"Enabled {', '.join(names)} for {agent}.")
    ask_about_code(code, yes)


@click.command()
@_names_argument
@_agent_option
def disable(names: tuple[str, ...], agent: str) -> None:
    """Switch skills off for one agent. They stay in the store."""
    from onemind_daemon.catalog import editing

    with synced_engine() as engine:
        erase_recorded_tokens(engine, names)
        editing.switch(engine, list(names), agent, enabled=False)
    say(f"Disabled {', '.join(names)} for {agent}.")


@click.command()
@_names_argument
@yes_option
def accept(names: tuple[str, ...], yes: bool) -> None:
    """Show what was found in skills, and with your yes let agents have them."""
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


@click.command()
@click.argument("name")
@click.option("--description", metavar="TEXT", help="What it does, and when to use it.")
@click.option("--tag", "tags", metavar="TAG", multiple=True)
@click.option("--agent", metavar="A", help="Also enable it for this agent.")
def new(name: str, description: str | None, tags: tuple[str, ...], agent: str | None) -> None:
    """Start a skill in the store."""
    from onemind_daemon.catalog import editing

    with synced_engine() as engine:
        editing.create(engine, name, description or f"Say what {name} does, and when to use it.", list(tags), agent)
        say(f"Created {engine.store / layout.skill_file(name)}. Now write its steps.")


@click.command()
@click.argument("name")
@_agent_option
@click.option("--as", "new_name", metavar="NAME", help="The copy's name. The default is NAME-AGENT.")
@yes_option
def fork(name: str, agent: str, new_name: str | None, yes: bool) -> None:
    """Give an agent a private copy in place of a skill. Neither follows the other."""
    from onemind_daemon.catalog import editing
    from onemind_daemon.catalog.consent import code_to_accept, engine_to_enable
    from onemind_daemon.cli.skills_review import ask_about_code, asker
    from onemind_daemon.search.words import words

    new_name = new_name or "-".join([name, *words(agent)])
    with engine_to_enable(Home.find(), [name], agent, asker(yes)) as engine:
        erase_recorded_tokens(engine, [name])
        editing.fork(engine, name, agent, new_name)
        code = code_to_accept(engine, [new_name], agent)
    say(f"{agent} now has {new_name} in place of {name}.")
    ask_about_code(code, yes)


@click.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a skill from the store and from every agent. It stays in history."""
    from onemind_daemon.catalog import editing

    with synced_engine() as engine:
        erase_recorded_tokens(engine, [name])
        users = editing.remove(engine, name)
    say(f"Removed {name}, and disabled it for {', '.join(users)}." if users else f"Removed {name}.")
    say(f"To bring it back: onemind restore {shlex.quote(editing.folder_of(name))}")
