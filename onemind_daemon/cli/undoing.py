"""undo."""

import sys
from functools import partial
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import (
    confirm,
    counted,
    dry_run_option,
    has_terminal,
    json_option,
    plain,
    print_json,
    say,
    styled,
    yes_option,
)
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.clock import TIME_HELP, local_time, parse_time
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.history.undo import Change, Outcome

_SHOWN_FILES, _SHOWN_LINES = 100, 20
_COLOURS = {"remove": "red", "add": "green"}


@click.command(cls=Command)
@click.argument("save_id", metavar="[ID]", required=False)
@click.option("--agent", metavar="AGENT", help="Take back all that this agent did since --since, on every machine.")
@click.option("--since", metavar="TIME", help=f"Go back this far in the agent's saves. {TIME_HELP}")
@click.option("--brought", is_flag=True, help="Include what the agent brought along, if it was adopted since then.")
@yes_option()
@dry_run_option
@json_option
def undo(
    save_id: str | None, agent: str | None, since: str | None, brought: bool, yes: bool, dry_run: bool, as_json: bool
) -> None:
    """Take back one save, or all of an agent's, and keep what came after.

    ID is from `onemind log`. It shows the changes, and at a terminal asks first. An undo can be undone too.
    """
    from onemind_daemon.history.undo import undo_of
    from onemind_daemon.sync import session

    if (agent or since or brought) if save_id else not (agent and since):
        remedy = "Give either an id from `onemind log`, or both --agent and --since."
        raise Refusal("It is not clear what to take back. Nothing was changed.", remedy)
    start = parse_time(since) if since else 0
    plan_with = partial(undo_of, id=save_id or "", agent=agent or "", since=start, with_brought=brought)
    asks, home, undo_id = has_terminal() and not (yes or dry_run or as_json), Home.find(), None
    with (session.dry_run if dry_run else session.engine_for)(home) as engine:
        engine.sync_unless_busy()
        outcome = (plan := plan_with(engine)).outcome()
        if not (asks or dry_run):
            undo_id = plan.carry_out()
    if not as_json:
        _show(outcome, f" by {agent} since {local_time(start)}" if agent else "")
    if asks and outcome.changes:
        confirm(yes=False)
        with synced_engine() as engine:
            (plan := plan_with(engine)).outcome().require_as_shown(outcome.digest)
            undo_id = plan.carry_out()
    if as_json:
        print_json({"id": undo_id, "dry_run": dry_run, **vars(outcome)})
    elif outcome.changes:
        say(
            "",
            f"Done. `onemind undo {undo_id}` takes this back." if undo_id else "Nothing was changed: it is a dry run.",
        )
    sys.exit(1 if outcome.left else 0)


def _show(outcome: "Outcome", whose: str) -> None:
    from onemind_daemon.history.wording import setting

    if not outcome.saves:
        say(
            f"There is no save{whose} to take back. See `onemind log`."
            if whose
            else "That save was taken back already."
        )
    elif outcome.changes:
        say(f"Taking back {counted(len(outcome.saves), 'save')}{whose}:")
    elif not outcome.left:
        say("Nothing of that is left to take back.")
    show_changes(outcome.changes)
    for left in outcome.left:
        line = setting(left.line, True) if left.line and left.path == layout.MANIFEST else left.line
        say(f"Cannot take back {'a line of ' * bool(line)}{left.path}: {left.why}.", *[f"    {line}"] * bool(line))


def show_changes(changes: list["Change"]) -> None:
    for change in changes[:_SHOWN_FILES]:
        say(change.title)
        for verb, line in change.rows[:_SHOWN_LINES]:
            click.echo(f"    {styled(plain(f'{verb:6}  {line}' if verb else line), _COLOURS.get(verb))}")
        if more := len(change.rows[_SHOWN_LINES:]):
            say(f"    and {counted(more, 'more line')}; --dry-run --json shows all")
    if more := len(changes[_SHOWN_FILES:]):
        say(f"And {counted(more, 'more file')}; --dry-run --json shows all.")
