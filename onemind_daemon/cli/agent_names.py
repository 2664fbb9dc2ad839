"""Wherever a command takes --agent, an earlier name of that agent will do, and so will QwenPaw's `default`."""

import click

from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home


def accept_earlier_names(command: click.Command) -> None:
    for option in (each for each in command.params if {"--agent", "--before-edit-by"}.intersection(each.opts)):
        option.callback = option.callback or _present_name
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        accept_earlier_names(inner)


def _present_name(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if not name:
        return name
    from onemind_daemon.store.limits import present_name

    try:
        return present_name(Home.find(), name)
    except Refusal:
        return name  # the command says so in its own way
