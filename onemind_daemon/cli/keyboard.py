"""Answering with one key, without Enter."""

import os
import sys
from collections.abc import Collection

import click


def one_key_of(keys: Collection[str]) -> str | None:
    """Waits for one of them. None for Ctrl-C or Ctrl-D."""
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
