"""review."""

import click
import msgspec

from onemind_daemon.cli import resolving
from onemind_daemon.cli.command import Command
from onemind_daemon.cli.keyboard import one_key_of
from onemind_daemon.cli.output import counted, has_terminal, json_option, plain, print_json, say, styled, who
from onemind_daemon.errors import Refusal
from onemind_daemon.store.clock import ago, iso_time
from onemind_daemon.store.home import Home
from onemind_daemon.store.review_items import Fate, ItemKind, ReviewItem, answers_to
from onemind_daemon.tools.review_wording import FATES, choices_for, why_listed

_SHOWN_LINES = 20
_SKIP, _QUIT = "s", "q"


@click.command(cls=Command, needs={"--answer": "ID"})
@click.argument("item_id", metavar="[ID]", required=False)
@click.option(
    "--answer",
    metavar="ANSWER",
    help="Settle the item without asking: leave it, accept what waits, take a save as-written, bring-back what "
    "a save dropped, or keep-N to keep only the Nth fact.",
)
@json_option
def review(item_id: str | None, answer: str | None, as_json: bool) -> None:
    """Go through conflicts, unclear saves, clashing facts, and all that waits for a yes.

    At a terminal, one key settles each item. With ID, it shows only that item.
    """
    from onemind_daemon.tools.reviewing import open_items, settle

    items = [settle(Home.find(), item_id, answer)] if item_id and answer else open_items(Home.find(), item_id)
    if as_json:
        print_json(list(map(_as_json, items)))
    elif answer:
        _show(items[0])
        say(choices_for(items[0])[answer].outcome)
    else:
        _go_through(items, with_conflicts=not item_id)


def _go_through(items: list[ReviewItem], with_conflicts: bool) -> None:
    conflicts = resolving.open_questions() if with_conflicts else []
    for conflict in conflicts:
        resolving.ask(conflict)
    if not items and not conflicts:
        say("Nothing to review. `onemind log` shows what the agents have saved.")
    elif has_terminal():
        _walk_through(items)
    else:
        for item in items:
            _show(item)
            say(f"Run: onemind review {item.id} --answer {'|'.join(answers_to(item))}", "")


def _as_json(item: ReviewItem) -> object:
    fields = msgspec.to_builtins(item)
    del fields["grant"]
    for line in () if item.is_about_facts else fields["lines"]:
        del line["path"], line["line"]
    for timed in (fields, *fields["lines"]):
        timed["time"] = iso_time(timed["time"])
    return fields | {"lapses": item.lapses and iso_time(item.lapses), "answers": answers_to(item)}


def _walk_through(items: list[ReviewItem]) -> None:
    from onemind_daemon.tools.reviewing import settle

    for number, item in enumerate(items, 1):
        _show(item, f"({number} of {len(items)})  ")
        choices, offered = choices_for(item), answers_to(item)
        answers = {
            choice.key: answer for answer, choice in choices.items() if answer in offered and len(choice.key) == 1
        }
        prompts = [f"[{key}] {choices[answer].prompt}" for key, answer in answers.items()]
        say("  ".join([*prompts, f"[{_SKIP}] skip", f"[{_QUIT}] quit"]))
        if (key := one_key_of({*answers, _SKIP, _QUIT}) or _QUIT) == _QUIT:
            return
        try:
            if key != _SKIP:
                settle(Home.find(), item.id, answers[key], shown=item)
            say("Skipped." if key == _SKIP else choices[answers[key]].outcome, "")
        except Refusal as refusal:
            say(refusal.cause, refusal.remedy, "")


def _show(item: ReviewItem, place: str = "") -> None:
    if item.is_about_facts:  # every line, since an answer may take any of them out
        say(f"{place}{item.id}  {item.kind}", f"  {why_listed(item)}")
        for number, line in enumerate(item.lines, 1):
            where = f"{line.path}:{line.line}, {who(line.machine, line.agent)}, {ago(line.time)}"
            say(f"    {number}  {line.text.strip()}  ({where})")
        return
    saved = f"saved by {who(item.machine, item.agent, item.chat)} {ago(item.time)}"
    say(f"{place}{item.id}  {item.kind}  {item.path}, {saved}")
    if item.kind != ItemKind.DOUBT:  # all of it, since that is what a yes lets through
        say(f"  {why_listed(item)}", *(f"    {x.text}" for x in item.lines))
        return
    for fate, heading in FATES.items():
        colour = "green" if fate in (Fate.KEPT, Fate.APPLIED) else "red"
        rows = [(text, line) for line in item.lines_that_were(fate) for text in line.text.splitlines()]
        say(*[f"  {heading}"] * bool(rows))
        for text, line in rows[:_SHOWN_LINES]:
            click.echo(f"    {styled(plain(text), colour)}  ({plain(who(line.machine, line.agent))}, {ago(line.time)})")
        if more := len(rows[_SHOWN_LINES:]):
            say(f"    and {counted(more, 'more line')}; see `onemind review {item.id} --json`")
