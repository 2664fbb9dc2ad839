"""strata start, next, status, list, hand-over, accept and keep."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.output import counted, json_option, print_json, print_problems, print_table, say
from onemind_daemon.store.home import Home, absolute

if TYPE_CHECKING:
    from onemind_daemon.strata.reports import Status
    from onemind_daemon.tools.research import Research

_run_argument = click.argument("run")
_agent_option = click.option("--agent", default="", metavar="A", help="The coordinator.")
_dir_option = click.option(
    "--dir",
    "directory",
    default=".",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The working directory.",
)


def _research(directory: Path, agent: str = "") -> "Research":
    from onemind_daemon.bridge.chats import Chat
    from onemind_daemon.tools.caller import Caller
    from onemind_daemon.tools.research import Research

    return Research(Caller(Home.find(), Chat(agent), absolute(directory)))


def _show(status: "Status") -> None:
    verdicts = f" (verdicts: {', '.join(status.verdicts)})" if status.verdicts else ""
    say(status.path, f"Phase: {status.phase}{verdicts}", *(f"Missing: {file}" for file in status.missing))
    print_problems(status.problems)
    say(status.instruction)


@click.group()
def strata() -> None:
    """The books of research runs that the skill `strata` coordinates. RUN is a run's path or name.

    \b
    onemind skills enable strata --agent writer
    onemind strata start "Compare heat pumps" --shared --agent writer
    """


@strata.command()
@click.argument("topic")
@click.option("--shared", is_flag=True, help="Put it in the store, so that it can be finished elsewhere.")
@_dir_option
@_agent_option
@json_option
def start(topic: str, shared: bool, directory: Path, agent: str, as_json: bool) -> None:
    """Make the folders of a new run."""
    started = _research(directory, agent).start(topic, shared)
    if as_json:
        print_json(started)
    else:
        _show(started)


@strata.command("next")
@_run_argument
@_dir_option
@_agent_option
@json_option
def next_step(run: str, directory: Path, agent: str, as_json: bool) -> None:
    """Say what is due, with the exact text for each worker."""
    due = _research(directory, agent).next(run)
    if as_json:
        print_json(due.shown())
    else:
        _show(due.status)
        for dispatch in due.dispatches:
            say("", f"Goal: {dispatch.goal}", "Context:", *dispatch.context.splitlines())
    sys.exit(1 if due.status.problems else 0)


@strata.command()
@_run_argument
@_dir_option
@json_option
def status(run: str, directory: Path, as_json: bool) -> None:
    """Show a run's phase, and what is missing or malformed."""
    found = _research(directory).status(run)
    if as_json:
        print_json(found)
    else:
        _show(found)
    sys.exit(1 if found.problems else 0)


@strata.command("list")
@_dir_option
@json_option
def list_runs(directory: Path, as_json: bool) -> None:
    """List the shared runs, and those in the working directory."""
    found = _research(directory).listed()
    if as_json:
        print_json(found)
    elif found:
        print_table(
            ("Topic", "Phase", "Coordinator", "Path"), [(r.topic, r.phase, r.coordinator, r.path) for r in found]
        )
    else:
        say("No runs yet. Start one with `onemind strata start TOPIC`.")


@strata.command("hand-over")
@_run_argument
@click.option("--to", required=True, metavar="A", help="The new coordinator.")
@_dir_option
@_agent_option
def hand_over(run: str, to: str, directory: Path, agent: str) -> None:
    """Give a run to another agent."""
    say(f"{_research(directory, agent).hand_over(run, to).path} belongs to {to}.")


@strata.command()
@_run_argument
@_dir_option
@_agent_option
def accept(run: str, directory: Path, agent: str) -> None:
    """Take the changes to a run's finished files."""
    _show(found := _research(directory, agent).accept(run))
    sys.exit(1 if found.problems else 0)


@strata.command()
@_run_argument
@_dir_option
def keep(run: str, directory: Path) -> None:
    """Put a finished run's Primary/ into the catalog. The files that it links to go with it."""
    kept = _research(directory).keep(run)
    print_problems(kept.problems)
    say(f"Copied {counted(kept.files, 'file')}.", f"Kept as {kept.path}.")
