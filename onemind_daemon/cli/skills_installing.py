"""skills install and update."""

import shlex
import sys
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.output import counted, json_option, print_json, say
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.cli.skills_changing import yes_option
from onemind_daemon.cli.skills_tokens import erase_recorded_tokens
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.catalog.fetching import Updated


@click.command()
@click.argument("source")
@click.option("--skill", "wanted", metavar="NAME", multiple=True, help="Which of the source's skills, by name or path.")
@click.option("--all", "everything", is_flag=True, help="All of them.")
@click.option("--as", "new_name", metavar="NAME", help="Its name in the store.")
@click.option("--ref", default="", metavar="REF", help="A branch, tag or commit. Updates follow it.")
@click.option("--agent", metavar="A", help="Also enable it for this agent.")
@yes_option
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
    """Copy skills into the store from a git URL, owner/repo on GitHub, or a folder. Nothing in them is run."""
    from onemind_daemon.catalog import consent, fetching
    from onemind_daemon.cli.skills_review import ask_about_code, asker, print_findings

    offers = fetching.fetch(source, ref, wanted, everything, new_name)
    installed = fetching.install(Home.find(), offers, agent, asker(yes) if agent or yes else None)
    waiting = [] if agent or yes else [each for each in installed if each.findings]
    for each in waiting:
        print_findings(each.name, each.findings, err=True)
    code = []
    if (agent or yes) and any(each.findings for each in installed):
        with synced_engine() as engine:
            code = consent.code_to_accept(engine, (each.name for each in installed), None if yes else agent)
    if as_json:
        print_json(installed)
    else:
        commit = f" at {installed[0].commit[:12]}" if installed[0].commit else ""
        say(f"Installed {', '.join(each.name for each in installed)} from {installed[0].installed_from}{commit}.")
        if agent:
            say(f"Enabled for {agent}.")
        elif waiting:
            command = shlex.join(["onemind", "skills", "accept", *(each.name for each in waiting)])
            who = "agent" if any(each.is_doubtful for each in waiting) else "coding agent"
            say(f"No {who} can borrow a skill with findings until you accept them: {command}")
        else:
            say("Agents can find it in the catalog. `skills enable` gives it to one.")
    ask_about_code(code, yes)


@click.command()
@click.argument("names", metavar="[NAME...]", nargs=-1)
@click.option("--from", "address", metavar="URL", help="Their source with its token, which is not recorded.")
@click.option("--skill", "place", metavar="PATH", help="Where its source has it now, if that cannot be told.")
@yes_option
@json_option
def update(names: tuple[str, ...], address: str | None, place: str | None, yes: bool, as_json: bool) -> None:
    """Merge what the sources of installed skills have changed with what was changed here."""
    from onemind_daemon.catalog import consent, fetching
    from onemind_daemon.cli.skills_review import ask_about_code, asker

    if address and not names:
        raise Refusal("--from is for the skills of one source.", "Name them: `onemind skills update NAME --from URL`.")
    if place and len(names) != 1:
        raise Refusal("--skill is for one skill.", "Name it: `onemind skills update NAME --skill PATH`.")
    with synced_engine() as engine:
        erase_recorded_tokens(engine, names or engine.history.skills())
    outcomes = fetching.update(Home.find(), names, address, place, asker(yes))
    if as_json:
        print_json(outcomes)
    elif outcomes:
        say(*map(_describe, outcomes))
    else:
        say("No skill was installed with `onemind skills install`.")
    if changed := [each.name for each in outcomes if each.changed]:
        with synced_engine() as engine:
            waiting = {item.skill for item in engine.reader().waiting_code()}
            code = consent.code_to_accept(engine, (name for name in changed if yes or name in waiting))
        ask_about_code(code, yes)
    sys.exit(1 if any(each.problem or each.conflicts for each in outcomes) else 0)


def _describe(outcome: "Updated") -> str:
    if outcome.problem:
        return f"{outcome.name}: {outcome.problem}"
    done = f"{counted(len(outcome.changed), 'file')} updated." if outcome.changed else "up to date."
    if outcome.moved_to:
        done += f" Its source now has it in {outcome.moved_to}."
    if outcome.conflicts:
        done += f" Local edits conflict in {', '.join(outcome.conflicts)}; run `onemind resolve`."
    return f"{outcome.name}: {done}"
