"""run and sync."""

import contextlib
import sys

import click

from onemind_daemon.cli.output import counted, json_option, print_json, print_problems, say
from onemind_daemon.cli.progress import counting_files
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.store.home import Home

_CHANGES = {"captured", "captured deletion", "write", "link", "unlink", "remove", "chmod", "enable", "disable"}


@click.command()
def run() -> None:
    """Run the daemon in the foreground, until Ctrl-C."""
    run_in_foreground(Home.find())


def run_in_foreground(home: Home) -> None:
    from onemind_daemon.daemon.loop import Daemon

    Daemon(home, on_ready=lambda: say(f"OneMind is running; Ctrl-C stops it. Its log is {home.log}.")).run()


@click.command()
@click.option("--dry-run", is_flag=True, help="Show what would be done, and change nothing.")
@json_option
def sync(dry_run: bool, as_json: bool) -> None:
    """Make one full pass, without the daemon's delays."""
    from onemind_daemon.bridge.upkeep import keep_up
    from onemind_daemon.daemon.nudging import nudge
    from onemind_daemon.store.journal import open_conflicts
    from onemind_daemon.sync.session import engine_for

    changes: dict[str, dict[str, object]] = {}

    def collect(event: str, **details: object) -> None:
        if event in _CHANGES:
            changes[repr((event, details))] = {"action": event, **details}

    home = Home.find()
    with counting_files("Syncing", collect) as log, engine_for(home, log, dry_run) as engine:
        engine.sync()
        engine.report("bridge", keep_up(engine.reader(), dry_run))
        conflicts = open_conflicts(engine.context.database)
        problems = engine.problems() + [Problem.of_conflict(conflict.path, conflict.kind) for conflict in conflicts]
    if not dry_run:
        with contextlib.suppress(Refusal):  # `status` reports it
            nudge(home, engine.placement.store, {engine.placement.store})
    if as_json:
        print_json({"dry_run": dry_run, "changes": list(changes.values()), "problems": problems})
    else:
        for change in changes.values() if dry_run else ():
            subject = change.get("location") or change.get("path") or change.get("skill")
            agent = f" ({change['agent']})" if change.get("agent") else ""
            say(f"would {str(change['action']).replace('captured', 'capture')} {subject}{agent}")
        summary = f"{counted(len(changes), 'change')} {'to make' if dry_run else 'made'}."
        say(summary if changes else "Nothing to do.")
        print_problems(problems)
    sys.exit(1 if problems else 0)
