"""log, show, diff, blame and restore."""

import re
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import (
    confirm,
    dry_run_option,
    has_terminal,
    json_option,
    plain,
    print_diff,
    print_json,
    print_table,
    print_text,
    say,
    who,
    yes_option,
)
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.errors import Refusal
from onemind_daemon.store.clock import TIME_HELP, iso_time, local_time, parse_time
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.history.entries import Entry

_SCREENFUL = 20
_path_argument = click.argument("path", metavar="PATH|ID")


@click.command(cls=Command, excludes={"--all": ["--limit"]})
@click.argument("path", metavar="[PATH|ID]", default=".")
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Show only the newest N saves. At a terminal, the default is {_SCREENFUL}.",
)
@click.option("--all", "everything", is_flag=True, help="Show all saves, at a terminal too.")
@click.option("--diff", "-p", "with_diffs", is_flag=True, help="Show the lines that each save changed.")
@click.option("--agent", metavar="AGENT", default="", help="Show only this agent's saves.")
@click.option("--since", metavar="TIME", help=f"Show only the saves from then on. {TIME_HELP}")
@json_option
def log(
    path: str, limit: int | None, everything: bool, with_diffs: bool, agent: str, since: str | None, as_json: bool
) -> None:
    """List who saved what, newest first.

    PATH is a file or a folder in the store or in a workspace, and the ID of a save stands for its file. Without
    either, it lists the saves to the whole store.
    """
    from onemind_daemon.history import entries, paths

    start = float("-inf") if since is None else parse_time(since)
    fills_a_screen = sys.stdout.isatty() and not (limit or everything or as_json)
    with synced_engine() as engine:
        found = entries.log(
            engine, paths.path_or_save(engine, path)[0], _SCREENFUL + 1 if fills_a_screen else limit, agent, start
        )
        has_more = fills_a_screen and len(found) > _SCREENFUL
        found = found[:_SCREENFUL] if has_more else found
        keepers = entries.keepers_of(engine, found)
        diffs = {entry.id: entries.diff_of(engine, entry) for entry in found if with_diffs}
    if as_json:
        listed = [asdict(e) | {"time": iso_time(e.time), "kept_on": keepers.get(e.id)} for e in found]
        print_json(
            [each | {"diff": diffs[e.id]} if with_diffs else each for e, each in zip(found, listed, strict=True)]
        )
        return
    rows = [_row(entry, keepers.get(entry.id)) for entry in found]
    if not rows:
        say(
            "No save matches. `onemind log` lists all."
            if agent or since
            else "Nothing was saved yet. See `onemind status`."
        )
    elif with_diffs:
        for entry, row in zip(found, rows, strict=True):
            say("  ".join(row))
            print_diff(re.sub(r"\A--- .*\n\+\+\+ .*\n", "", diffs[entry.id]), indent="    ")
    else:
        print_table(("Id", "Time", "By", "Action", "Path", "Change"), rows)
    if has_more:
        say("", f"These are the newest {_SCREENFUL}. For more, add --limit N or --all.")
    if any(entry.id in keepers for entry in found):
        say("", "A version marked [on MACHINE] has left the store. Run `show`, `diff`, `restore` or `undo` there.")


def _row(entry: "Entry", keeper: str | None) -> tuple[str, ...]:
    marks = f"[on {keeper}] " * bool(keeper) + "[doubt] " * entry.doubt + "[undone] " * entry.undone
    by = who(entry.machine, entry.agent, entry.chat)
    return entry.id, local_time(entry.time), by, entry.action, entry.path, marks + entry.summary


@click.command(cls=Command)
@_path_argument
@click.option("--at", metavar="ID|TIME", help=f"Show it as it was after that save, or at that time. {TIME_HELP}")
@json_option
def show(path: str, at: str | None, as_json: bool) -> None:
    """Print a file as it is, or as it was.

    PATH is a file in the store or in a workspace. With an ID from `onemind log`, you see the file after that save.
    """
    from onemind_daemon.history import entries, paths
    from onemind_daemon.text.encoding import decode

    with synced_engine() as engine:
        file, save = paths.file_or_save(engine, path)
        moment = entries.moment(engine, at) if at else save or float("inf")
        data = entries.note_at(engine, engine.history.document(file), moment)
    if data is None:
        raise Refusal(f"{file} did not exist then.", f"Choose another entry of `onemind log {file}`.")
    if as_json:
        print_json({"path": file, "text": decode(data)[0]})
    else:
        print_text(data)


@click.command(cls=Command)
@_path_argument
@click.option("--from", "start", metavar="ID|TIME", help=f"Compare from this save or time on. {TIME_HELP}")
@click.option("--to", "end", metavar="ID|TIME", help="Compare up to this save or time. Default: now.")
@json_option
def diff(path: str, start: str | None, end: str | None, as_json: bool) -> None:
    """Show what changed in a file.

    With a PATH you see its latest change, and with an ID from `onemind log`, what that save changed.
    """
    from onemind_daemon.history import entries, paths

    with synced_engine() as engine:
        file, save = paths.file_or_save(engine, path)
        text = entries.diff(engine, engine.history.document(file), start, end or (save.id if save else None))
    if as_json:
        print_json({"path": file, "diff": text})
    elif not text:
        click.echo(plain(f"No line differs. `onemind log {file} --diff` shows each change."), err=True)
    elif sys.stdout.isatty():
        print_diff(text)
    else:
        print_text(text.encode())


@click.command(cls=Command)
@_path_argument
@json_option
def blame(path: str, as_json: bool) -> None:
    """Show which agent, on which machine, wrote each line.

    PATH is a Markdown file in the store or in a workspace. The ID of a save stands for its file.
    """
    from onemind_daemon.history import entries, paths

    with synced_engine() as engine:
        file, _ = paths.file_or_save(engine, path)
        lines = entries.blame(engine, engine.history.document(file))
    if as_json:
        print_json([asdict(line) | {"time": iso_time(line.time)} for line in lines])
    elif lines:
        rows = [(line.id, local_time(line.time), who(line.machine, line.agent, line.chat), line.text) for line in lines]
        print_table(("Id", "Time", "By", "Line"), rows)
    else:
        say(f"{file} is empty, or was deleted. `onemind log {file}` shows what happened to it.")


@click.command(cls=Command)
@_path_argument
@click.option("--to", metavar="ID|TIME", help=f"Go back to this save or time. {TIME_HELP}")
@yes_option()
@dry_run_option
@json_option
def restore(path: str, to: str | None, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Take a file, a folder or the whole store back to how it was.

    PATH is a file, a folder such as skills/pdf, or . for the whole store. Without --to, what was last deleted there
    comes back. An ID from `onemind log` takes its file back to that save.

    All that was written since is dropped; to keep that, use `onemind undo`. It shows the changes, at a terminal asks
    first, and can be undone.
    """
    from onemind_daemon.cli.undoing import show_changes
    from onemind_daemon.history import entries, paths
    from onemind_daemon.history.restore import restoration
    from onemind_daemon.sync import session

    asks, undo_id = has_terminal() and not (yes or dry_run or as_json), None
    with (session.dry_run if dry_run else session.engine_for)(Home.find()) as engine:
        engine.sync_unless_busy()
        path, save = paths.path_or_save(engine, path)
        moment = entries.moment(engine, to) if to else save
        outcome = (plan := restoration(engine, path, moment)).outcome
        if not (asks or dry_run):
            undo_id = plan.carry_out(engine)
    if not as_json:
        show_changes(outcome.changes)
        say(*(f"Left {left.path}: {left.why}." for left in outcome.left))
    if asks and outcome.changes:
        confirm(yes=False)
        with synced_engine() as engine:
            (plan := restoration(engine, path, moment)).outcome.require_as_shown(outcome.digest)
            undo_id = plan.carry_out(engine)
    if as_json:
        print_json({"id": undo_id, "dry_run": dry_run, "changes": outcome.changes, "left": outcome.left})
    elif outcome.changes:
        say(
            "",
            f"Done. `onemind undo {undo_id}` takes this back." if undo_id else "Nothing was changed: it is a dry run.",
        )
    elif not outcome.left:
        say("It is that way already.")
    sys.exit(1 if outcome.left else 0)
