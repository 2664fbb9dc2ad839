"""review."""

from typing import NamedTuple

import click
import msgspec

from onemind_daemon.cli.keyboard import one_key_of
from onemind_daemon.cli.output import counted, has_terminal, json_option, plain, print_json, say, styled, who
from onemind_daemon.errors import Refusal
from onemind_daemon.store.clock import ago, iso_time
from onemind_daemon.store.home import Home
from onemind_daemon.store.review_items import Answer, Fate, ItemKind, ReviewItem, answers_to, keeping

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
    ItemKind.CODE: "This would run unasked in a coding agent. Accept it to let this machine's coding agents have it:",
}
_IN_THE_STORE = "This looks like a token or a key, and it is in the store. `onemind forget` erases it:"
_ABOUT_FACTS: dict[str, str] = {
    ItemKind.DUPLICATE: "These say the same:",
    ItemKind.CONTRADICTION: "These seem to disagree:",
}
_ANSWERS = {
    Answer.LEAVE: ("l", "leave it as it is", "Left as it is."),
    Answer.ACCEPT: ("a", "accept it", "Accepted."),
    Answer.AS_WRITTEN: ("w", "take the save as written", "Took the save as written."),
    Answer.BRING_BACK: ("b", "bring back what it dropped", "Brought back what it dropped."),
}
_SKIP, _QUIT = "s", "q"


class _Choice(NamedTuple):
    key: str
    prompt: str
    outcome: str


@click.command()
@click.argument("item_id", metavar="[ID]", required=False)
@click.option("--answer", help=f"Settle that item without asking: {', '.join(Answer)}, or keep-N for its Nth line.")
@json_option
def review(item_id: str | None, answer: str | None, as_json: bool) -> None:
    """Go through doubtful saves, repeated and rival facts, and all that waits for your yes. One key settles each."""
    from onemind_daemon.tools.reviewing import open_items, settle

    if answer and not item_id:
        raise Refusal("An answer is for one item. Nothing was changed.", "Name its id; `onemind review` lists them.")
    items = [settle(Home.find(), item_id, answer)] if item_id and answer else open_items(Home.find(), item_id)
    if as_json:
        print_json(list(map(_as_json, items)))
    elif answer:
        say(_choices(items[0])[answer].outcome)
    elif not items:
        say("Nothing to review.")
    elif has_terminal():
        _walk_through(items)
    else:
        for item in items:
            _show(item)
            say(f"Run: onemind review {item.id} --answer {'|'.join(answers_to(item))}", "")


def _choices(item: ReviewItem) -> dict[str, _Choice]:
    """By their answers."""
    if not item.is_about_facts:
        return {answer: _Choice(*words) for answer, words in _ANSWERS.items()}
    all_of_them = "both" if len(item.lines) == 2 else "all"
    choices = {keeping(n): _Choice(str(n), f"keep only {n}", f"Kept only {n}.") for n in range(1, len(item.lines) + 1)}
    return choices | {Answer.LEAVE: _Choice("l", f"leave {all_of_them}", f"Left {all_of_them} as they are.")}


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
        choices, offered = _choices(item), answers_to(item)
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
        say(f"{place}{item.id}  {item.kind}", f"  {_ABOUT_FACTS[item.kind]}")
        for number, line in enumerate(item.lines, 1):
            where = f"{line.path}:{line.line}, {who(line.machine, line.agent)}, {ago(line.time)}"
            say(f"    {number}  {line.text.strip()}  ({where})")
        return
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
