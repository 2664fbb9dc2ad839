"""Wherever a command takes --agent, an earlier name of that agent will do, and so will QwenPaw's `default`."""

import click

from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home


def accept_earlier_names(command: click.Command) -> None:
    for option in (each for each in command.params if {"--agent", "--before-edit-by"}.intersection(each.opts)):
        option.callback = option.callback or _present_names


def _present_names(_context: click.Context, _option: click.Parameter, given: str | tuple[str, ...] | None) -> object:
    if isinstance(given, tuple):
        return tuple(dict.fromkeys(map(_present_name, given)))
    return given and _present_name(given)


def _present_name(name: str) -> str:
    from onemind_daemon.store.limits import present_name

    try:
        return present_name(Home.find(), name)
    except Refusal:
        return name  # the command says so in its own way
