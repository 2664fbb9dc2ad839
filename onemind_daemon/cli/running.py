"""run and sync."""

import contextlib
import sys
import time

import click

from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import counted, dry_run_option, json_option, print_json, print_problems, say
from onemind_daemon.cli.progress import counting_files
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.store.home import Home

_SHOWN_CHANGES = 20
_CHANGES = {
    **{event: event for event in ("write", "link", "unlink", "remove", "enable", "disable")},
    "chmod": "change the permissions of",
    "captured": "record a save of",
    "captured deletion": "record the deletion of",
    "held": "hold a save of",
    "merged conflict copy": "merge a conflict copy of",
    "kept both skills": "store under another name the skill",
    "renamed skill": "rename the skill",
    "mirror": "replace by a real folder the link",
    "rescued": "keep a copy of",
}
"""The events of the log that are changes, each in words."""


@click.command(cls=Command)
def run() -> None:
    """Keep syncing in this terminal, until Ctrl-C.

    This is the daemon itself, as a container or the service runs it. To start it for everyday use, run `onemind up`.
    """
    run_in_foreground(Home.find())


def run_in_foreground(home: Home) -> None:
    from onemind_daemon.daemon.logs import note_failure
    from onemind_daemon.daemon.loop import AlreadyRunning, Daemon
    from onemind_daemon.local import other_homes

    if home.identity.exists():
        other_homes.make_known(home)
    try:
        Daemon(home, on_ready=lambda: say(f"OneMind is running; Ctrl-C stops it. Its log is {home.log}.")).run()
    except Exception as error:
        if home.identity.exists() and not isinstance(error, AlreadyRunning):
            note_failure(home.log, error)
        raise


@click.command(cls=Command)
@dry_run_option
@json_option
def sync(dry_run: bool, as_json: bool) -> None:
    """Sync all files once, now, whether or not OneMind is running."""
    from onemind_daemon.bridge.upkeep import keep_up, problems_ahead
    from onemind_daemon.daemon.nudging import nudge
    from onemind_daemon.daemon.to_do import closed_agents
    from onemind_daemon.recall.tidying import tidy_index
    from onemind_daemon.sync import session

    changes: dict[str, dict[str, object]] = {}

    def collect(event: str, **details: object) -> None:
        if event in _CHANGES:
            changes[repr((event, details))] = {"action": event, **details}

    home, engine_for = Home.find(), session.dry_run if dry_run else session.engine_for
    with counting_files("Syncing", collect) as log, engine_for(home, log) as engine:
        engine.sync()
        engine.report("bridge", (problems_ahead if dry_run else keep_up)(engine.reader()))
        conflicts, reader = engine.history.conflicts(), engine.reader()
        if not dry_run:
            tidy_index(reader)
        closed = [*closed_agents(engine.setup.agents, engine.manifest.agents), *reader.files.notices(time.time())]
        problems = engine.problems() + [Problem.of_conflict(conflict.path, conflict.kind) for conflict in conflicts]
    if not dry_run:
        with contextlib.suppress(Refusal):  # `status` reports it
            nudge(home, engine.store, {engine.store})
    if as_json:
        print_json({"dry_run": dry_run, "changes": list(changes.values()), "problems": problems})
    else:
        summary = f"{counted(len(changes), 'change')} {'to make' if dry_run else 'made'}:"
        say(summary if changes else "Nothing to do.")
        for change in list(changes.values())[: None if dry_run else _SHOWN_CHANGES]:
            subject = change.get("location") or change.get("path") or change.get("skill")
            agent = f" ({change['agent']})" if change.get("agent") else ""
            say(f"  {'would ' * dry_run}{_CHANGES[str(change['action'])]} {subject}{agent}")
        if not dry_run and len(changes) > _SHOWN_CHANGES:
            say(f"  and {len(changes) - _SHOWN_CHANGES} more; `onemind log` lists the saves")
        for change in (change for change in changes.values() if change["action"] == "rescued"):
            say(f"What {change['location']} held is not in history, so it is kept as {change['copy']}.")
        print_problems([*closed, *problems])
    sys.exit(1 if problems else 0)
