"""File names, standard input and standard output are UTF-8, whatever the locale or the code page."""

import codecs
import contextlib
import os
import re
import sys
from pathlib import PureWindowsPath

import click

from onemind_daemon.cli.output import has_terminal
from onemind_daemon.errors import Refusal
from onemind_daemon.text.encoding import given_text

_LAUNCHER = re.compile(r"onemind|python[\d.]*|py|uvx?|pipx")


def use_utf8() -> None:
    """May start this program anew: Python settles the encoding of file names before any of our code runs."""
    if sys.platform != "win32" and sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="backslashreplace")


def _piped() -> bytes:
    return sys.stdin.buffer.read() if sys.stdin else b""


def piped_json() -> bytes:
    return _piped().removeprefix(codecs.BOM_UTF8)


def piped_event() -> bytes:
    """Someone who tries a hook's command by hand gives none."""
    return b"" if sys.stdin and sys.stdin.isatty() else piped_json()


def piped_text() -> str:
    data = _piped()
    # Windows PowerShell 5 pipes ASCII, with a ? for every other character, and adds a line end.
    if data.isascii() and b"?" in data and data.endswith(b"\r\n") and _caller() == "powershell":
        raise Refusal(
            "Windows PowerShell pipes a ? in place of each character that is not ASCII, and this text has one. "
            "Nothing was changed.",
            "Give the text without a pipe, or use PowerShell 7.",
        )
    return given_text(data).lstrip("\ufeff")  # PowerShell may send two marks


def _caller() -> str:
    """The name of the program that started this command."""
    import psutil

    with contextlib.suppress(psutil.Error, OSError, IndexError):
        names = (PureWindowsPath(parent.cmdline()[0]).stem.lower() for parent in psutil.Process().parents())
        return next((name for name in names if not _LAUNCHER.fullmatch(name)), "")
    return ""


def secret_text(argument: str | None, prompt: str) -> str:
    """Without the argument it is typed unseen, or piped, and so stays out of the shell's history."""
    if argument is None and not has_terminal():
        return piped_text()
    try:
        return given_text(os.fsencode(argument if argument is not None else _typed_unseen(prompt)))
    except UnicodeDecodeError:
        raise Refusal("The terminal did not send UTF-8. Nothing was changed.", "Set it to UTF-8.") from None


def _typed_unseen(prompt: str) -> str:
    return str(click.prompt(f"{prompt} (what you type is not shown)", hide_input=True))
