"""log, show, diff, blame and restore."""

import sys
from dataclasses import asdict

import click

from onemind_daemon.cli.output import confirm, has_terminal, json_option, print_json, print_table, print_text, say, who
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.errors import Refusal
from onemind_daemon.store.clock import TIME_HELP, iso_time, parse_time
from onemind_daemon.store.home import Home

_WHEN = f"An id from `onemind log`, or a time. {TIME_HELP}"


@click.command()
@click.argument("path", default=".")
@click.option("--limit", "-n", type=click.IntRange(min=1), help="Show only the newest entries.")
@click.option("--agent", metavar="NAME", default="", help="Show only this agent's saves.")
@click.option("--since", metavar="TIME", help=f"Show only the saves from then on. {TIME_HELP}")
@json_option
def log(path: str, limit: int | None, agent: str, since: str | None, as_json: bool) -> None:
    """List the saves to a file, a folder or the whole store, newest first."""
    from onemind_daemon.history import entries, paths

    start = float("-inf") if since is None else parse_time(since)
    with synced_engine() as engine:
        found = entries.log(engine, paths.shared_path(engine, path), limit, agent, start)
        keepers = entries.keepers_of(engine, found)
    if as_json:
        print_json([asdict(e) | {"time": iso_time(e.time), "kept_on": keepers.get(e.id)} for e in found])
        return
    rows = []
    for entry in found:
        change = "[doubt] " * entry.doubt + "[undone] " * entry.undone + entry.summary
        change = f"[on {keepers[entry.id]}] {change}" if entry.id in keepers else change
        rows.append(
            (
                entry.id,
                iso_time(entry.time),
                who(entry.machine, entry.agent, entry.chat),
                entry.action,
                entry.path,
                change,
            )
        )
    print_table(("Id", "Time", "By", "Action", "Path", "Change"), rows)
    if any(entry.id in keepers for entry in found):
        say("", "A version marked [on MACHINE] has left the store. Run `show`, `diff`, `restore` or `undo` there.")


@click.command()
@click.argument("path")
@click.option("--at", metavar="ID", help=f"{_WHEN} Default: now.")
@json_option
def show(path: str, at: str | None, as_json: bool) -> None:
    """Print a file as it was."""
    from onemind_daemon.history import entries, paths
    from onemind_daemon.text.encoding import decode

    with synced_engine() as engine:
        document = engine.history.document(paths.shared_file(engine, path))
        data = entries.note_at(engine, document, entries.moment(engine, at) if at else float("inf"))
    if data is None:
        raise Refusal(f"{document.path} did not exist then.", f"Choose an earlier entry of `onemind log {path}`.")
    if as_json:
        print_json({"path": document.path, "text": decode(data)[0]})
    else:
        print_text(data)


@click.command()
@click.argument("path")
@click.option("--from", "start", metavar="ID", help=f"{_WHEN} Default: just before --to.")
@click.option("--to", "end", metavar="ID", help="Default: now.")
@json_option
def diff(path: str, start: str | None, end: str | None, as_json: bool) -> None:
    """Show what changed in a file. With no options, its latest change."""
    from onemind_daemon.history import entries, paths

    with synced_engine() as engine:
        document = engine.history.document(paths.shared_file(engine, path))
        text = entries.diff(engine, document, start, end)
    if as_json:
        print_json({"path": document.path, "diff": text})
    else:
        print_text(text.encode())


@click.command()
@click.argument("path")
@json_option
def blame(path: str, as_json: bool) -> None:
    """Show which agent, on which machine, wrote each line."""
    from onemind_daemon.history import entries, paths

    with synced_engine() as engine:
        lines = entries.blame(engine, engine.history.document(paths.shared_file(engine, path)))
    if as_json:
        print_json([asdict(line) | {"time": iso_time(line.time)} for line in lines])
    else:
        rows = [(line.id, iso_time(line.time), who(line.machine, line.agent, line.chat), line.text) for line in lines]
        print_table(("Id", "Time", "By", "Line"), rows)


@click.command()
@click.argument("path")
@click.option("--to", metavar="ID", help=f"{_WHEN} Without it, what was last deleted there comes back.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Without a terminal it never does.")
@click.option("--dry-run", is_flag=True, help="Show what would be done, and change nothing.")
@json_option
def restore(path: str, to: str | None, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Take a file, a folder or the whole store back to how it was.

    PATH is a file, a folder such as skills/pdf, or . for the whole store. It shows the changes, and can be undone.
    """
    from onemind_daemon.cli.undoing import show_changes
    from onemind_daemon.history import entries, paths
    from onemind_daemon.history.restore import restoration
    from onemind_daemon.sync import session

    asks, undo_id = has_terminal() and not (yes or dry_run or as_json), None
    with (session.dry_run if dry_run else session.engine_for)(Home.find()) as engine:
        engine.sync_unless_busy()
        path, moment = paths.shared_path(engine, path), entries.moment(engine, to) if to else None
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
