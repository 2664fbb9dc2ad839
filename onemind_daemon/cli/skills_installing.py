"""skills install and update."""

import shlex
import sys
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import (
    confirm,
    counted,
    dry_run_option,
    has_terminal,
    json_option,
    print_diff,
    print_json,
    say,
)
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.cli.skills_changing import accept_option
from onemind_daemon.cli.skills_tokens import erase_recorded_tokens
from onemind_daemon.errors import Refusal
from onemind_daemon.local.setup import Setup
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.catalog.fetching import Updated


@click.command(cls=Command, excludes={"--all": ["--skill"]})
@click.argument("source")
@click.option(
    "--skill",
    "wanted",
    metavar="NAME",
    multiple=True,
    help="If the source has several skills, take this one, by its name or its path there.",
)
@click.option("--all", "everything", is_flag=True, help="Take all the skills that the source has.")
@click.option("--as", "new_name", metavar="NAME", help="Give it another name in the store.")
@click.option(
    "--ref", default="", metavar="REF", help="Take it from this git branch, tag or commit. Updates follow that."
)
@click.option("--agent", metavar="AGENT", help="Also enable it for this agent.")
@accept_option
@json_option
def install(
    source: str,
    wanted: tuple[str, ...],
    everything: bool,
    new_name: str | None,
    ref: str,
    agent: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Copy skills into the store from GitHub, a git URL or a folder.

    SOURCE is owner/repo on GitHub, a git URL, or a folder. Nothing in the skills is run.
    """
    from onemind_daemon.catalog import consent, fetching
    from onemind_daemon.cli.skills_review import ask_about_code, asker, print_findings

    Setup(home := Home.find())  # refuses before anything is downloaded, if this machine has no store
    offers = fetching.fetch(source, ref, wanted, everything, new_name)
    installed = fetching.install(home, offers, agent, asker(yes) if agent or yes else None)
    waiting = [] if agent or yes else [each for each in installed if each.findings]
    for each in waiting:
        print_findings(each.name, each.findings, err=True)
    code = []
    if (agent or yes) and any(each.findings for each in installed):
        with synced_engine() as engine:
            code = consent.code_to_accept(
                engine, (each.name for each in installed), [agent] if agent and not yes else []
            )
    if as_json:
        print_json(installed)
    else:
        commit = f" at {installed[0].commit[:12]}" if installed[0].commit else ""
        say(f"Installed {', '.join(each.name for each in installed)} from {installed[0].installed_from}{commit}.")
        if agent:
            say(f"Enabled for {agent}.")
        elif waiting:
            command = shlex.join(["onemind", "skills", "accept", *(each.name for each in waiting)])
            who = "agent can borrow" if any(each.is_doubtful for each in waiting) else "coding agent can load"
            say(f"No {who} a skill with findings until you accept them: {command}")
        else:
            command = shlex.join(["onemind", "skills", "enable", *(each.name for each in installed)])
            say(f"Agents can find it in the catalog. `{command} --agent AGENT` gives it to one.")
    ask_about_code(code, yes)


@click.command(cls=Command)
@click.argument("names", metavar="[NAME...]", nargs=-1)
@click.option(
    "--from", "address", metavar="URL", help="For a private source, its URL with your token. The token is not kept."
)
@click.option("--skill", "place", metavar="PATH", help="If the skill has moved within its source, its new path there.")
@accept_option
@dry_run_option
@json_option
def update(
    names: tuple[str, ...], address: str | None, place: str | None, yes: bool, dry_run: bool, as_json: bool
) -> None:
    """Fetch new versions of installed skills, and keep your own edits.

    Without NAME, it updates all of them. It shows each changed line, and at a terminal asks first.
    """
    from onemind_daemon.catalog import consent, fetching
    from onemind_daemon.cli.skills_review import ask_about_code, asker
    from onemind_daemon.sync import session

    if address and not names:
        raise Refusal("--from is for the skills of one source.", "Name them: `onemind skills update NAME --from URL`.")
    if place and len(names) != 1:
        raise Refusal("--skill is for one skill.", "Name it: `onemind skills update NAME --skill PATH`.")
    home, asks = Home.find(), has_terminal() and not (yes or dry_run or as_json)
    if not dry_run:
        with synced_engine() as engine:
            erase_recorded_tokens(engine, names or engine.history.skills())
    fetched = fetching.update_of(home, names, address, place, asker(yes or dry_run))
    with (session.dry_run if asks or dry_run else session.engine_for)(home) as engine:
        outcomes = fetched.carry_out(engine)
    if not as_json:
        print_diff("".join(each.diff for each in outcomes))
    if asks:
        confirm(yes=not any(each.changed for each in outcomes))
        with session.engine_for(home) as engine:
            outcomes = fetched.carry_out(engine)
    if as_json:
        print_json(outcomes)
    elif outcomes:
        say(*(_describe(each, dry_run) for each in outcomes), *["Nothing was changed: it is a dry run."] * dry_run)
    else:
        say("No skill was installed with `onemind skills install`.")
    if changed := [each.name for each in outcomes if each.changed and not dry_run]:
        with synced_engine() as engine:
            waiting = {item.skill for item in engine.reader().waiting_code()}
            code = consent.code_to_accept(engine, (name for name in changed if yes or name in waiting))
        ask_about_code(code, yes)
    sys.exit(1 if any(each.problem or each.conflicts for each in outcomes) else 0)


def _describe(outcome: "Updated", dry_run: bool) -> str:
    if outcome.problem:
        return f"{outcome.name}: {outcome.problem}"
    done = (
        f"{counted(len(outcome.changed), 'file')} {'to update' if dry_run else 'updated'}."
        if outcome.changed
        else "up to date."
    )
    if outcome.moved_to:
        done += f" Its source now has it in {outcome.moved_to}."
    if outcome.conflicts:
        done += f" Local edits conflict in {', '.join(outcome.conflicts)}" + (
            "." if dry_run else "; run `onemind resolve`."
        )
    return f"{outcome.name}: {done}"
