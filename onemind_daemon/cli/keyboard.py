"""Choosing among answers at a terminal."""

import os
import sys
from collections.abc import Collection, Sequence

import click


def one_of(question: str, answers: Sequence[str], default: str) -> str:
    """Asks until one of them is typed."""
    while (answer := str(click.prompt(f"{question} ({', '.join(answers)})", default=default)).strip()) not in answers:
        click.echo(f"Type one of: {', '.join(answers)}.")
    return answer


def number_up_to(highest: int, default: int = 1) -> int:
    while (answer := str(click.prompt("Number", default=str(default))).strip()) not in map(str, range(1, highest + 1)):
        click.echo(f"Type a number from 1 to {highest}.")
    return int(answer)


def one_key_of(keys: Collection[str]) -> str | None:
    """Waits for one of them, without Enter. None for Ctrl-C or Ctrl-D."""
    try:
        while (key := _next_key()) not in keys:
            if key in ("", "\x04"):
                return None
    except (KeyboardInterrupt, EOFError):
        return None
    return key


def _next_key() -> str:
    if sys.platform == "win32":
        return click.getchar()
    import termios
    import tty

    # click would throw away a key that was pressed just before it asks.
    before = termios.tcgetattr(keyboard := sys.stdin.fileno())
    try:
        tty.setcbreak(keyboard, termios.TCSANOW)
        return os.read(keyboard, 1).decode(errors="replace")
    finally:
        termios.tcsetattr(keyboard, termios.TCSANOW, before)
