"""An id that one command has printed, and that was given to another. People cannot tell ids apart by their looks."""

import re
from collections.abc import Iterator

import click
from click.core import ParameterSource

from onemind_daemon.bridge.channels import bridge_for
from onemind_daemon.bridge.chats import Chat
from onemind_daemon.errors import Refusal, UnknownId
from onemind_daemon.store.home import Home
from onemind_daemon.store.machines import all_machines
from onemind_daemon.sync.session import engine_for
from onemind_daemon.tools.reviewing import open_items

_OPENERS = ("show", "review", "resolve")
"""Given only an id, each of these opens whatever it names."""


def follow(context: click.Context, unknown: UnknownId) -> None:
    """Opens what the id names, or refuses with the command that does."""
    found = _named_by(unknown.id) if re.fullmatch("[0-9a-f]{4,}", unknown.id) else iter(())
    what, words = next((each for each in found if each[1][0] != context.info_name), ("", []))
    if not what:
        raise Refusal(unknown.cause, unknown.remedy) from None
    options = (each.name or "" for each in context.command.params if isinstance(each, click.Option))
    is_alone = all(context.get_parameter_source(name) is not ParameterSource.COMMANDLINE for name in options)
    root = context.find_root()
    if not (is_alone and context.info_name in _OPENERS and words[0] in ("resolve", "review", "continue")):
        remedy = f"It is the id of {what}: see `onemind {' '.join(words)}`."
        raise Refusal(unknown.cause, f"{remedy} {unknown.remedy}" if words[0] == "diff" else remedy) from None
    assert isinstance(root.command, click.Group)
    command = root.command.get_command(root, words[0])
    assert command
    with command.make_context(words[0], words[1:], parent=root) as inner:
        command.invoke(inner)


def _named_by(beginning: str) -> Iterator[tuple[str, list[str]]]:
    """What it is, and the call that opens it."""
    with engine_for(home := Home.find()) as engine:
        conflicts, save = engine.history.conflicts(), engine.history.record_beginning(beginning)
        machines = all_machines(engine.store)
        with bridge_for(engine.reader()) as bridge:
            conversations = bridge.conversations(Chat(""))
    for what, command, ids in (
        ("a conflict", "resolve", [each.id for each in conflicts]),
        ("an item to review", "review", [each.id for each in open_items(home)]),
        ("a conversation", "continue", [each.id for each in conversations]),
        ("a save", "diff", [save.id] if save else []),
    ):
        if len(matching := [id for id in ids if id.startswith(beginning)]) == 1:
            yield what, [command, *matching]
    if any(machine.id.startswith(beginning) for machine in machines):
        yield "a machine", ["machine", "list"]
