"""What becomes of the shared notes in a workspace whose agent leaves."""

import click

from onemind_daemon.cli.output import has_terminal, say, some_of
from onemind_daemon.store.home import Home

notes_option = click.option(
    "--take-notes/--leave-notes",
    default=None,
    help="Take what other agents wrote out of the workspace, or leave it there. The store keeps it either way.",
)
ORIGINALS_OR_NOTES = {"--restore-originals": ["--take-notes"]}


def wants_notes_taken(home: Home, agents: list[str], answer: bool | None, by_default: bool, may_ask: bool) -> bool:
    """Also says which they are. The store keeps them either way."""
    from onemind_daemon.adoption.agents import notes_of_others

    found = {name: paths for name in agents if (paths := notes_of_others(home, name))}
    say(*(f"{name} has text from your other agents in {some_of(paths)}." for name, paths in found.items()))
    if found and answer is None and may_ask and has_terminal():
        return click.confirm("Take that out? What an agent wrote itself stays, and the store keeps all.", by_default)
    if is_taking := by_default if answer is None else answer:
        say(*["That is taken out. What an agent wrote itself stays."] * bool(found))
    else:
        say(*["That stays behind. With --take-notes it would be taken out."] * bool(found))
    return is_taking
