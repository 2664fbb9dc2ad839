"""strata start, next, status, list, hand-over, accept and keep."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.command import Group
from onemind_daemon.cli.output import counted, json_option, print_json, print_problems, print_table, say
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home, absolute

if TYPE_CHECKING:
    from onemind_daemon.strata.reports import Status
    from onemind_daemon.tools.research import Research

_run_argument = click.argument("run")
_agent_option = click.option(
    "--agent", default="", metavar="AGENT", help="The agent that calls this, and coordinates the run."
)
_dir_option = click.option(
    "--dir",
    "directory",
    default=".",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for runs that are not shared. Default: the one that you are in.",
)


def _research(directory: Path, agent: str = "", *others: str) -> "Research":
    """`others` are further agents that the call names."""
    from onemind_daemon.bridge.chats import Chat
    from onemind_daemon.local.reader import reader_for
    from onemind_daemon.store.access import require_agent
    from onemind_daemon.tools.caller import Caller
    from onemind_daemon.tools.research import Research

    if (home := Home.find()).identity.exists():  # a run that is not shared needs no store
        with reader_for(home) as reader:
            for name in filter(None, (agent, *others)):
                require_agent(reader.manifest, name)
    if not absolute(directory).is_dir():
        raise Refusal(f"There is no folder {directory}. Nothing was changed.", "Check --dir, or make that folder.")
    return Research(Caller(home, Chat(agent), absolute(directory)))


def _show(status: "Status") -> None:
    verdicts = f" (verdicts: {', '.join(status.verdicts)})" if status.verdicts else ""
    say(status.path, f"Phase: {status.phase}{verdicts}", *(f"Missing: {file}" for file in status.missing))
    print_problems(status.problems)
    say(status.instruction)


@click.group(cls=Group)
def strata() -> None:
    """Keep track of a research run that an agent shares out among workers.

    The agent calls these commands itself, once it has the skill: `onemind skills enable strata --agent AGENT`.
    """


@strata.command()
@click.argument("topic")
@click.option("--shared", is_flag=True, help="Put it in the store, so that it can be finished elsewhere.")
@_dir_option
@_agent_option
@json_option
def start(topic: str, shared: bool, directory: Path, agent: str, as_json: bool) -> None:
    """Start a run on a TOPIC, and make its folders."""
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
    """Say what is due in a run, with the exact text for each worker.

    RUN is its topic or its path, from `onemind strata list`.
    """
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
    """Show a run's phase, and what is missing or malformed.

    RUN is its topic or its path, from `onemind strata list`.
    """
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
    """List the shared runs, and those in the folder that you are in."""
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
@click.option("--to", required=True, metavar="AGENT", help="The agent that is to coordinate it.")
@_dir_option
@_agent_option
def hand_over(run: str, to: str, directory: Path, agent: str) -> None:
    """Give a run to another agent.

    RUN is its topic or its path, from `onemind strata list`.
    """
    say(f"{_research(directory, agent, to).hand_over(run, to).path} belongs to {to}.")


@strata.command()
@_run_argument
@_dir_option
@_agent_option
def accept(run: str, directory: Path, agent: str) -> None:
    """Accept changes that were made to a run's finished files.

    RUN is its topic or its path, from `onemind strata list`.
    """
    _show(found := _research(directory, agent).accept(run))
    sys.exit(1 if found.problems else 0)


@strata.command()
@_run_argument
@_dir_option
def keep(run: str, directory: Path) -> None:
    """Put a finished run's report where all agents can find it.

    The report goes into the skill catalog, with the files that it links to. RUN is its topic or its path.
    """
    kept = _research(directory).keep(run)
    print_problems(kept.problems)
    say(f"Copied {counted(kept.files, 'file')}.", f"Kept as {kept.path}.")
