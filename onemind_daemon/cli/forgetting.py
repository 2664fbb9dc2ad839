"""forget."""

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
    print_json,
    say,
    some_of,
    yes_option,
)
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.cli.streams import secret_text
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.history.forget import Outcome
    from onemind_daemon.history.sightings import Left, Sightings

_SHOWN_LINES = 10
_SHORTEST_UNASKED = 6
"""Bytes. A shorter text, such as a year, may well stand in many places that its owner has not thought of."""


@click.command(
    cls=Command,
    excludes={"--allow": ["--dry-run", "--take-over"], "--ignored": ["--allow", "--match-case", "--take-over"]},
)
@click.argument("text", required=False)
@yes_option()
@dry_run_option
@click.option("--allow", is_flag=True, help="Let a forgotten text be written again. What was erased stays erased.")
@click.option("--match-case", is_flag=True, help="Leave the text where it has another upper or lower case.")
@click.option("--ignored", is_flag=True, help="In place of a text, erase files that were shared and are now ignored.")
@click.option(
    "--take-over",
    metavar="MACHINE",
    multiple=True,
    help="Also erase it from the history of a machine that is gone, and so cannot do that itself.",
)
@json_option
def forget(
    text: str | None,
    yes: bool,
    dry_run: bool,
    allow: bool,
    match_case: bool,
    ignored: bool,
    take_over: tuple[str, ...],
    as_json: bool,
) -> None:
    """Erase a secret from all files and all history, for good.

    It is erased on every machine, and taken out of later saves too. This cannot be undone. Without TEXT, you type it
    unseen or pipe it in, so that it stays out of your shell's history.
    """
    from onemind_daemon.history.forget import lines_of

    if ignored:
        from onemind_daemon.cli.forgetting_ignored import erase_ignored

        if text is not None:
            raise Refusal("--ignored takes no text. Nothing was changed.", "Leave one of them out.")
        erase_ignored(yes, dry_run, as_json)
        return
    text = secret_text(text, "Text")
    lines = lines_of(text)
    if allow:
        _allow(text, as_json)
    elif dry_run:
        _preview(lines, match_case, take_over, as_json)
        say(*["", "Nothing was changed: it is a dry run."] * (not as_json))
    else:
        if has_terminal() and not (yes or as_json):
            _preview(lines, match_case, take_over, as_json=False)
            confirm(yes=False)
        elif not yes and any(len(line.encode()) < _SHORTEST_UNASKED for line in lines):
            raise Refusal("That text is too short to be erased unseen.", "Look with --dry-run, and then add --yes.")
        elif not yes:
            _require_no_more_than_asked(lines, match_case)
        _forget(text, match_case, take_over, as_json)


def _require_no_more_than_asked(lines: list[str], match_case: bool) -> None:
    """Nobody sees a preview, and what is erased cannot be had again."""
    from onemind_daemon.history.forget import files_with_only_some, phrases_of
    from onemind_daemon.history.sightings import sightings_of
    from onemind_daemon.sync.session import dry_run

    with dry_run(Home.find()) as engine:
        engine.catch_up(())
        found = sightings_of(engine, phrases_of(lines, match_case))
        if files := [each.file for each in found.files if each.in_another_case]:
            cause = f"It also stands in another upper or lower case, in {some_of(files)}. Nothing was changed."
            raise Refusal(cause, "Add --match-case to leave that; or look with --dry-run, and then add --yes.")
        if len(lines) > 1 and (files := files_with_only_some(engine, lines, match_case)):
            cause = f"Only some of those lines stand in {some_of(files)}. Nothing was changed."
            raise Refusal(cause, "Give only the secret lines; or look with --dry-run, and then add --yes.")


def _allow(text: str, as_json: bool) -> None:
    from onemind_daemon.history.forget import allow

    with synced_engine() as engine:
        allow(engine, text)
    if as_json:
        print_json({"allowed": True})
    else:
        say("It can be written again: here now, and on each other machine once that has synced.")


def _preview(lines: list[str], match_case: bool, take_over: tuple[str, ...], as_json: bool) -> None:
    from onemind_daemon.bridge.upkeep import bridge_on_trial
    from onemind_daemon.history.forget import other_machines, phrases_of
    from onemind_daemon.history.sightings import sightings_of
    from onemind_daemon.sync.session import dry_run

    with dry_run(Home.find()) as engine:
        engine.catch_up(())
        other_machines(engine, take_over)
        found = sightings_of(engine, phrases := phrases_of(lines, match_case))
        with bridge_on_trial(engine.reader()) as bridge:
            events = bridge.forget(phrases, lines)
    if as_json:
        print_json({"dry_run": True, **vars(found), "events": events})
    else:
        _show(found, events)


def _show(found: "Sightings", events: int) -> None:
    from onemind_daemon.store.layout import is_markdown

    for each in found.files:
        lines = (line + "  (in another case)" * (line in each.in_another_case) for line in each.lines[:_SHOWN_LINES])
        say(f"Change {each.file}", *(f"    {line}" for line in lines))
        if more := len(each.lines[_SHOWN_LINES:]):
            say(f"    and {counted(more, 'more line')}; --dry-run --json shows all")
    for path, count in found.history.items():
        say(f"Erase {counted(count, 'line' if is_markdown(path) else 'version')} from the history of {path}")
    if events:
        say(f"Erase the text of {counted(events, 'event')} of the bridge")
    if not (found.files or found.history or events):
        say("There is nothing to erase on this machine.")
    if files := [each.file for each in found.files if each.in_another_case]:
        say(f"It also goes in another upper or lower case, from {some_of(files)}. --match-case leaves that.")
    _show_left(found.left)
    say("From then on, the text is taken out of every save.")


def _forget(text: str, match_case: bool, take_over: tuple[str, ...], as_json: bool) -> None:
    from onemind_daemon.bridge import topic
    from onemind_daemon.bridge.channels import bridge_for
    from onemind_daemon.history.forget import forget, lines_of, other_machines, phrases_of
    from onemind_daemon.sync.session import engine_for

    lines = lines_of(text)
    with engine_for(Home.find()) as engine:
        engine.catch_up(())
        other_machines(engine, take_over)
        with bridge_for(engine.reader()) as bridge:
            events = bridge.forget(phrases_of(lines, match_case), lines)
            topic.follow(bridge)
        outcome = forget(engine, text, take_over, match_case)
    still_in = [each.file for each in outcome.left if each.has_it]
    if as_json:
        print_json({"dry_run": False, **vars(outcome), "events": events, "still_in": still_in})
    else:
        _report(outcome, events)
    sys.exit(1 if still_in else 0)


def _report(outcome: "Outcome", events: int) -> None:
    if outcome.paths:
        say(f"Erased it from {counted(len(outcome.paths), 'file')}, and from history: {', '.join(outcome.paths)}.")
    say(*(f"Erased it from {file}." for file in outcome.files))
    if events:
        say("Erased it from the bridge's events.")
    if outcome.paths or outcome.files or events:
        say("Change the secret as well: your sync provider may keep old versions, and a short one can be guessed.")
    elif not any(each.has_it for each in outcome.left):
        say("No file has it.")
    for name in outcome.still_held_by:
        say(f"{name} erases its own copy when it next runs. If it is gone, repeat this with --take-over {name}.")
    _show_left(outcome.left)
    say("It is taken out of every save from now on. `onemind forget --allow` ends that.")


def _show_left(left: "list[Left]") -> None:
    say(*(f"{each.file} {each.why}." for each in left))
