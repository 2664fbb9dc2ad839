"""review."""

import time

import click
import msgspec

from onemind_daemon.cli.keyboard import one_key_of
from onemind_daemon.cli.output import counted, has_terminal, json_option, plain, print_json, say, styled, who
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store.clock import ago, iso_time
from onemind_daemon.store.home import Home
from onemind_daemon.store.review_items import Answer, Fate, ItemKind, ReviewItem, answers_to
from onemind_daemon.store.waiting import Waiting

_SHOWN_LINES = 20
_FATES = {
    Fate.KEPT: ("The save lacks this, and it was kept:", "green"),
    Fate.DROPPED: ("The save lacks this, and it was dropped:", "red"),
    Fate.IGNORED: ("Another save had deleted or moved this. This one has it as before, which was ignored:", "red"),
    Fate.APPLIED: ("Another save had deleted or moved this. This one has it as before, which was applied:", "green"),
}
_WHY_HELD: dict[str, str] = {
    ItemKind.SECRET: "This looks like a token or a key, so it stays with its writer. Accept it to share it:",
    ItemKind.SKILL: "Others can talk to this agent, so this stays its own. Accept it to share it:",
    ItemKind.CHAT: "Others may be in that chat, so this is not saved yet. Accept it to save it, or leave it out:",
    ItemKind.GRANT: "The manifest came to share more, and nobody was seen to ask for it. Accept it to allow it:",
}
_IN_THE_STORE = "This looks like a token or a key, and it is in the store. `onemind forget` erases it:"
_ANSWERS = {
    Answer.LEAVE: ("l", "leave it as it is", "Left as it is."),
    Answer.ACCEPT: ("a", "accept it", "Accepted."),
    Answer.AS_WRITTEN: ("w", "take the save as written", "Took the save as written."),
    Answer.BRING_BACK: ("b", "bring back what it dropped", "Brought back what it dropped."),
}
"""Each with its key, what the prompt calls it, and what is said afterwards."""
_SKIP, _QUIT = "s", "q"


@click.command()
@click.argument("item_id", metavar="[ID]", required=False)
@click.option("--answer", type=click.Choice([each.value for each in Answer]), help="Settle that item without asking.")
@json_option
def review(item_id: str | None, answer: str | None, as_json: bool) -> None:
    """Go through doubtful saves and all that waits for your yes, and settle each with one key."""
    if answer and not item_id:
        raise Refusal("An answer is for one item. Nothing was changed.", "Name its id; `onemind review` lists them.")
    items = _open_items(item_id)
    if answer:
        _settle(items[0], Answer(answer), as_shown=False)
    if as_json:
        print_json(list(map(_as_json, items)))
    elif answer:
        say(_ANSWERS[Answer(answer)][2])
    elif not items:
        say("Nothing to review.")
    elif has_terminal():
        _walk_through(items)
    else:
        for item in items:
            _show(item)
            say(f"Run: onemind review {item.id} --answer {'|'.join(answers_to(item))}", "")


def _open_items(wanted: str | None) -> list[ReviewItem]:
    """A running daemon keeps the list current."""
    if (home := Home.find()).daemon_alive() and wanted is None:
        with reader_for(home) as reader:
            return reader.review_items(time.time())
    from onemind_daemon.history.review import find

    with synced_engine() as engine:
        return engine.reader().review_items(engine.clock.now()) if wanted is None else [find(engine, wanted)]


def _as_json(item: ReviewItem) -> object:
    fields = msgspec.to_builtins(item)
    del fields["grant"]
    for timed in (fields, *fields["lines"]):
        timed["time"] = iso_time(timed["time"])
    return fields | {"lapses": item.lapses and iso_time(item.lapses), "answers": answers_to(item)}


def _walk_through(items: list[ReviewItem]) -> None:
    for number, item in enumerate(items, 1):
        _show(item, f"({number} of {len(items)})  ")
        answers = {_ANSWERS[answer][0]: answer for answer in answers_to(item)}
        choices = [f"[{key}] {_ANSWERS[answer][1]}" for key, answer in answers.items()]
        say("  ".join([*choices, f"[{_SKIP}] skip", f"[{_QUIT}] quit"]))
        if (key := one_key_of({*answers, _SKIP, _QUIT}) or _QUIT) == _QUIT:
            return
        try:
            if key != _SKIP:
                _settle(item, answers[key], as_shown=True)
            say("Skipped." if key == _SKIP else _ANSWERS[answers[key]][2], "")
        except Refusal as refusal:
            say(refusal.cause, refusal.remedy, "")


def _settle(item: ReviewItem, answer: Answer, as_shown: bool) -> None:
    from onemind_daemon.history import review

    with synced_engine() as engine:
        current = review.find(engine, item.id)
        if as_shown and any(line not in item.lines for line in current.lines):
            raise Refusal("It changed while you were looking at it.", "Run `onemind review` again.")
        if not (save := Waiting(engine.home).saves().get(item.id)):
            review.settle(engine, current, answer)
            return
    if answer is Answer.ACCEPT:
        from onemind_daemon.tools import requests

        requests.accept(engine.home, save)
    Waiting(engine.home).remove(item.id)


def _show(item: ReviewItem, place: str = "") -> None:
    saved = f"saved by {who(item.machine, item.agent, item.chat)} {ago(item.time)}"
    say(f"{place}{item.id}  {item.kind}  {item.path}, {saved}")
    if item.kind != ItemKind.DOUBT:  # all of it, since that is what a yes lets through
        say(f"  {_WHY_HELD[item.kind] if item.is_held else _IN_THE_STORE}", *(f"    {x.text}" for x in item.lines))
        return
    for fate, (heading, colour) in _FATES.items():
        rows = [(text, line) for line in item.lines_that_were(fate) for text in line.text.splitlines()]
        say(*[f"  {heading}"] * bool(rows))
        for text, line in rows[:_SHOWN_LINES]:
            click.echo(f"    {styled(plain(text), colour)}  ({plain(who(line.machine, line.agent))}, {ago(line.time)})")
        if more := len(rows[_SHOWN_LINES:]):
            say(f"    and {counted(more, 'more line')}; see `onemind review {item.id} --json`")
