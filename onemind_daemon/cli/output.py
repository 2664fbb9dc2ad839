"""Printing. Names and text come from the store, so none of it may steer the terminal."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import click
import msgspec

from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.text.controls import plain as plain

_Function = TypeVar("_Function", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON for a script, and nothing else.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would be done, and change nothing.")


def yes_option(about: str = "Go ahead without asking.") -> Callable[[_Function], _Function]:
    return click.option("--yes", "-y", is_flag=True, help=about)


def say(*lines: object) -> None:
    for line in lines:
        click.echo(plain(line))


def styled(text: str, colour: str | None) -> str:
    """click.echo takes the colour out again for a pipe."""
    return click.style(text, fg=colour) if colour and not os.environ.get("NO_COLOR") else text


def complain(cause: str, remedy: str) -> None:
    click.echo(f"onemind: {plain(cause)}\n{plain(remedy)}", err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(value), indent=2))


def print_text(data: bytes) -> None:
    """Exactly as it is into a pipe or a file; harmless on a terminal."""
    if sys.stdout.isatty():
        say(*data.decode(errors="replace").splitlines())
    else:
        sys.stdout.buffer.write(data)


def print_diff(text: str, indent: str = "") -> None:
    for line in text.splitlines():
        click.echo(indent + styled(plain(line), {"+": "green", "-": "red"}.get(line[:1])))


def who(machine: str, agent: str, chat: str = "") -> str:
    return (f"{machine}/{agent}" if agent else machine) + (f" in {chat}" if chat else "")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A row is one line, unless a terminal is too narrow for it."""
    cells = [list(headings), *([plain(cell) for cell in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    if sys.stdout.isatty() and sum(widths) + 2 * len(widths) - 2 > shutil.get_terminal_size().columns:
        _print_folded(headings, cells[1:])
        return
    for row in cells:
        click.echo(
            "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        )


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _print_folded(headings: Sequence[str], rows: list[list[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        *(Column(heading, overflow="fold", no_wrap=heading == "Id") for heading in headings),
        box=None,
        pad_edge=False,
        header_style="",
    )
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)


def print_problems(problems: Sequence[Problem]) -> None:
    for problem in problems:
        say(f"! {problem.path}", f"    {problem.message}", f"    {problem.remedy}")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def has_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()


def confirm(yes: bool) -> None:
    if yes:
        return
    if not has_terminal():
        raise Refusal("There is no terminal to ask on, so nothing was changed.", "Add --yes to carry out this plan.")
    if not click.confirm("\nGo ahead?"):
        say("Nothing was changed.")
        sys.exit(2)
