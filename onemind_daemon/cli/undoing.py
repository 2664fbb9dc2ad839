"""undo."""

import sys
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.output import confirm, counted, has_terminal, json_option, plain, print_json, say, styled
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.clock import TIME_HELP, iso_time, parse_time
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.history.undo import Change, Outcome

_SHOWN_LINES = 20
_ACTIONS = {"edit": "Change", "delete": "Delete", "restore": "Bring back", "mode": "Change the mode of"}
_ACTIONS |= {"reopen": "List again in `review` the facts of", "dismiss": "Stop listing in `review` the facts of"}


@click.command()
@click.argument("save_id", metavar="[ID]", required=False)
@click.option("--agent", metavar="NAME", help="Take back all that this agent did, on every machine.")
@click.option("--since", metavar="TIME", help=f"How far back, with --agent. {TIME_HELP}")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Without a terminal it never does.")
@click.option("--dry-run", is_flag=True, help="Show what would be done, and change nothing.")
@json_option
def undo(save_id: str | None, agent: str | None, since: str | None, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Take back one save of `log`, or all of one agent's. What others did since stays. This too can be undone."""
    from onemind_daemon.history.choosing import all_saves, by_agent, by_id
    from onemind_daemon.history.undo import Undo
    from onemind_daemon.sync import session

    if (agent or since) if save_id else not (agent and since):
        remedy = "Give either an id from `onemind log`, or both --agent and --since."
        raise Refusal("It is not clear what to take back. Nothing was changed.", remedy)
    start = parse_time(since) if since else 0
    asks, home, undo_id = has_terminal() and not (yes or dry_run or as_json), Home.find(), None
    with (session.dry_run if dry_run else session.engine_for)(home) as engine:
        engine.sync_unless_busy()
        saves = all_saves(engine)
        chosen = by_id(engine, saves, save_id) if save_id else by_agent(engine, saves, agent or "", start)
        outcome = (plan := Undo(engine, saves, chosen)).outcome()
        if not (asks or dry_run):
            undo_id = plan.carry_out()
    if not as_json:
        _show(outcome, f" by {agent} since {iso_time(start)}" if agent else "")
    if asks and outcome.changes:
        confirm(yes=False)
        undo_id = _carry_out_as_shown(outcome)
    if as_json:
        print_json({"id": undo_id, "dry_run": dry_run, **vars(outcome)})
    elif outcome.changes:
        say(
            "",
            f"Done. `onemind undo {undo_id}` takes this back." if undo_id else "Nothing was changed: it is a dry run.",
        )
    sys.exit(1 if outcome.left else 0)


def _carry_out_as_shown(shown: "Outcome") -> str | None:
    """The daemon went on while the person read the plan."""
    from onemind_daemon.history.choosing import all_saves
    from onemind_daemon.history.undo import Undo

    with synced_engine() as engine:
        saves, ids = all_saves(engine), set(shown.saves)
        plan = Undo(engine, saves, [save for save in saves if save.record.id in ids and not save.is_undone])
        if plan.outcome().changes != shown.changes:
            raise Refusal("The files changed while you were looking. Nothing was undone.", "Run `onemind undo` again.")
        return plan.carry_out()


def _show(outcome: "Outcome", whose: str) -> None:
    from onemind_daemon.history.wording import setting

    if not outcome.saves:
        say(f"There is no save{whose} to take back." if whose else "That save was taken back already.")
    elif outcome.changes:
        say(f"Taking back {counted(len(outcome.saves), 'save')}{whose}:")
    elif not outcome.left:
        say("Nothing of that is left to take back.")
    for change in outcome.changes:
        say(f"{_ACTIONS[change.action]} {change.path}")
        rows = _rows(change)
        for text, colour in rows[:_SHOWN_LINES]:
            click.echo(f"    {styled(plain(text), colour)}")
        if more := len(rows[_SHOWN_LINES:]):
            say(f"    and {counted(more, 'more line')}; --dry-run --json shows all")
    for left in outcome.left:
        line = setting(left.line, True) if left.line and left.path == layout.MANIFEST else left.line
        say(f"Cannot take back {'a line of ' * bool(line)}{left.path}: {left.why}.", *[f"    {line}"] * bool(line))


def _rows(change: "Change") -> list[tuple[str, str | None]]:
    from onemind_daemon.history.wording import setting

    if change.path == layout.MANIFEST:
        return [(setting(line, line in change.added), None) for line in (*change.removed, *change.added)]
    kinds = (("remove", change.removed, "red"), ("add", change.added, "green"), ("move", change.moved, None))
    return [(f"{verb:6}  {line}", colour) for verb, lines, colour in kinds for line in lines if line.strip()]
