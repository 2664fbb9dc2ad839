"""resolve."""

import sys
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.command import Command
from onemind_daemon.cli.keyboard import one_of
from onemind_daemon.cli.output import has_terminal, plain, say, who
from onemind_daemon.cli.reports import NO_CONFLICTS
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store.clock import ago
from onemind_daemon.store.home import Home
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.summaries import OpenConflict

if TYPE_CHECKING:
    from onemind_daemon.history.resolve import Question
    from onemind_daemon.sync.engine import Engine


@click.command(cls=Command)
@click.argument("conflict_id", metavar="[ID]", required=False)
@click.option(
    "--keep", metavar="SIDE", help="Keep this side without asking: MACHINE, MACHINE/AGENT, its number, or both."
)
def resolve(conflict_id: str | None, keep: str | None) -> None:
    """Choose which side of a conflict to keep, on all machines.

    ID is from `onemind conflicts`. Without it, you are shown each conflict in turn. The side that you do not keep
    stays in history.
    """
    from onemind_daemon.history import resolve as conflicts

    with synced_engine() as engine:
        found = _all_open(engine)
        if conflict_id:
            found = [conflicts.find(engine, conflict_id)]
        if keep and len(found) > 1:
            raise Refusal(f"{len(found)} conflicts are open.", "Name one by its id; `onemind conflicts` lists them.")
        if keep and found:
            kept, question = conflicts.choose(found[0], keep), conflicts.question(engine, found[0])
            conflicts.resolve(engine, found[0], kept)
            _report(question, kept)
            return
        questions = [conflicts.question(engine, conflict) for conflict in found]
    if not questions:
        say(NO_CONFLICTS)
    resolved = [ask(question) for question in questions]
    sys.exit(0 if all(resolved) else 1)


def open_questions() -> list["Question"]:
    from onemind_daemon.history import resolve as conflicts

    with reader_for(Home.find()) as reader:
        if not reader.files.conflicts():  # then the daemon need not wait
            return []
    with synced_engine() as engine:
        return [conflicts.question(engine, conflict) for conflict in _all_open(engine)]


def _all_open(engine: "Engine") -> list[OpenConflict]:
    if engine.reader().progress and any(len(conflict.paths) > 1 for conflict in engine.history.conflicts()):
        engine.sync()  # the pass may still be adding files to it
    return engine.history.conflicts()


def _report(question: "Question", kept: list[int]) -> None:
    conflict, texts = question.conflict, question.sides_in_short()[0]
    say(f"Resolved {conflict.id} in {conflict.path}.")
    for number in sorted(range(len(texts)), key=lambda number: number not in kept):
        side = conflict.sides[number]
        name = "what was there" if side.machine == "shared" else f"the side of {who(side.machine, side.agent)}"
        say(f"Kept {name}:" if number in kept else f"Dropped {name}, which stays in history:")
        say(*(f"    {line}" for line in texts[number]))


def ask(question: "Question") -> bool:
    """Whether it was resolved. Without a terminal, it names the command that would."""
    from onemind_daemon.history import resolve as conflicts

    conflict = question.conflict
    _show(question)
    numbers = [str(number) for number in range(1, len(conflict.sides) + 1)]
    choices = [*numbers, "both"] if question.can_keep_both else numbers
    if not has_terminal():
        say(f"Run: onemind resolve {conflict.id} --keep {'|'.join(choices)}", "")
        return False
    other_ways = ["edit", "skip"] if question.draft else ["skip"]
    answer = one_of("Keep", choices + other_ways, default="skip")
    if answer == "edit" and question.draft and (edited := _edit(question.draft, conflict.path)):
        _apply_edit(conflict, question.draft, edited)
    elif answer in choices:
        keep = [index for index, number in enumerate(numbers) if answer in (number, "both")]
        with synced_engine() as engine:
            conflicts.resolve(engine, conflicts.require_unchanged(engine, conflict), keep)
    else:
        say("Left open.", "")
        return False
    say("Resolved.", "")
    return True


def _apply_edit(conflict: OpenConflict, draft: bytes, edited: bytes) -> None:
    """The editor's file is gone by now, so a text that is turned down is rescued."""
    from onemind_daemon.history import resolve as conflicts

    try:
        with synced_engine() as engine:
            conflicts.resolve_by_edit(engine, conflicts.require_unchanged(engine, conflict), draft, edited)
    except Refusal as refusal:
        copy = Rescue(Home.find()).keep(Path(conflict.path), edited).copy
        raise Refusal(f"{refusal.cause} Your text is in {copy}.", refusal.remedy) from None


def _edit(draft: bytes, path: str) -> bytes | None:
    try:
        return click.edit(draft, extension=PurePosixPath(path).suffix)
    except click.ClickException:
        raise Refusal("The editor failed. The conflict is still open.", "Set $EDITOR to an editor.") from None


def _show(question: "Question") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from onemind_daemon.daemon.news import describe

    conflict = question.conflict
    say(f"{conflict.id}  {describe(conflict)}")
    table = Table(expand=True)
    for number, side in enumerate(conflict.sides, 1):
        heading = "as it is now" if side.machine == "shared" else f"{who(side.machine, side.agent)}, {ago(side.time)}"
        table.add_column(Text(plain(f"{number}  {heading}")), ratio=1, overflow="fold")
    sides, common = question.sides_in_short()
    cells = [[Text(plain(line), "dim" if line in common else "bold") for line in lines] for lines in sides]
    table.add_row(*(Text("\n").join(cell) for cell in cells))
    Console().print(table)
