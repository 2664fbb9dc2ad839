"""skills enable and disable."""

from difflib import get_close_matches

import click

from onemind_daemon.cli.output import say
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.errors import Refusal

_names_argument = click.argument("names", metavar="NAME...", nargs=-1, required=True)
_agent_option = click.option("--agent", required=True, metavar="A", help="An agent on any machine.")


@click.group()
def skills() -> None:
    """Choose each agent's skills."""


@skills.command()
@_names_argument
@_agent_option
def enable(names: tuple[str, ...], agent: str) -> None:
    """Give an agent skills from the store."""
    _switch(names, agent, enabled=True)


@skills.command()
@_names_argument
@_agent_option
def disable(names: tuple[str, ...], agent: str) -> None:
    """Switch skills off for one agent. They stay in the store."""
    _switch(names, agent, enabled=False)


def _switch(names: tuple[str, ...], agent: str, enabled: bool) -> None:
    from onemind_daemon.sync.manifest_edits import switch_skills

    with synced_engine() as engine:
        manifest = engine.placement.manifest
        _require("agent", agent, list(manifest.agents))
        known = engine.context.journal.skills() + ([] if enabled else list(manifest.entry(agent).skills))
        for name in names:
            _require("skill", name, known)
        engine.edit_manifest(switch_skills(agent, dict.fromkeys(names, enabled)))
    say(f"{'Enabled' if enabled else 'Disabled'} {', '.join(names)} for {agent}.")


def _require(kind: str, name: str, known: list[str]) -> None:
    if name not in known:
        close = get_close_matches(name, known, 3) or sorted(known)[:10]
        remedy = f"Did you mean one of these: {', '.join(close)}?" if close else f"The store has no {kind}s yet."
        raise Refusal(f"There is no {kind} named {name}. Nothing was changed.", remedy)
