"""What is wrong with a call, in our own words, and which call may have been meant."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

import click

from onemind_daemon.cli.command import WrongCall, spelt, typed_for
from onemind_daemon.cli.examples import examples_of

_OTHER_WORDS = {
    "up": "start launch setup install join connect daemon",
    "status": "info state health",
    "doctor": "check test verify fix repair",
    "ui": "web open browse dashboard",
    "recall": "search ask find query grep memory",
    "remember": "add save note learn correct edit",
    "retract": "remove",
    "forget": "erase purge redact",
    "log": "history changes logs",
    "show": "cat read view",
    "undo": "revert rollback",
    "restore": "revert rollback recover checkout",
    "resolve": "merge",
    "review": "doubts inbox approve",
    "continue": "resume handover chats conversations",
    "sync": "push pull apply refresh",
    "eject": "uninstall leave",
    "agent add": "attach adopt",
    "agent remove": "detach",
    "service stop": "down quit kill pause",
    "service restart": "upgrade reload",
    "machine retire": "remove",
    "placeholder set": "add",
    "placeholder unset": "remove",
    "project share": "add unshare",
    "skills install": "add",
    "skills remove": "uninstall",
    "skills update": "upgrade",
    "team read": "show cat",
    "team claim": "new add",
}
"""By command, what people type who are used to other tools."""
_SYNONYMS = {"ls": "list", "rm": "remove", "delete": "remove", "create": "new", "mv": "rename"}
_NOT_COMMANDS = {"help": "onemind --help", "version": "onemind --version"}


def all_commands(group: click.Command, context: click.Context, above: str = "") -> Iterator[tuple[str, click.Command]]:
    """Each with its words, such as `skills list`."""
    if not isinstance(group, click.Group):
        return
    for name in group.list_commands(context):
        if (command := group.get_command(context, name)) and not command.hidden:
            yield f"{above}{name}", command
            yield from all_commands(command, context, f"{above}{name} ")


def no_such_command(context: click.Context, typed: str) -> WrongCall:
    cause, word = f"`{context.command_path} {typed}` is not a command.", _SYNONYMS.get(typed.lower(), typed.lower())
    if word in _NOT_COMMANDS:
        return WrongCall(cause, f"Run `{_NOT_COMMANDS[word]}`.")
    root, within = context.find_root(), f"{context.info_name} " if context.parent else ""
    commands = dict(all_commands(root.command, root))
    fitting = [name for name in commands if word in (name.split()[-1], *_OTHER_WORDS.get(name, "").split())]
    beside = [name.removeprefix(within) for name in commands if name.rpartition(" ")[0] == within.strip()]
    misspelt = [within + name for name in get_close_matches(word, beside, cutoff=0.7)]
    meant = [name for name in fitting if name.startswith(within)] or fitting or misspelt
    width = max(map(len, meant), default=0)
    lines = [f"  onemind {name:{width}}  {commands[name].short_help}" for name in meant]
    return WrongCall(cause, *["You may mean:"] * bool(meant), *lines, f"`{context.command_path} --help` lists all.")


def reworded(error: click.UsageError, context: click.Context, values: dict[str, Any]) -> click.UsageError:
    """`values` has what was typed for each parameter."""
    call = f"`{context.command_path}`"
    if isinstance(error, click.NoSuchOption):
        return WrongCall(f"{call} has no option {error.option_name}.", _instead_of(error, context))
    if isinstance(error, click.BadOptionUsage):
        return WrongCall(f"{error.option_name} cannot be written that way.", _see_help(context))
    if not (isinstance(error, click.BadParameter) and (parameter := error.param)):
        return error
    if isinstance(error, click.MissingParameter):
        is_choice = isinstance(parameter.type, click.Choice)
        missing = _wanted(parameter) if is_choice else spelt(parameter)
        return WrongCall(f"{call} needs {missing}.", f"For example: {examples_of(context)[0]}")
    wrong = [each for each in typed_for(parameter, values) if each not in getattr(parameter.type, "choices", ())]
    return WrongCall(f"{spelt(parameter)} cannot be {wrong[0]!r}.", f"Give {_wanted(parameter)}.")


def _instead_of(error: click.NoSuchOption, context: click.Context) -> str:
    if error.option_name == "--home":
        return "Put it first: `onemind --home DIR COMMAND`."
    if isinstance(context.command, click.Group):
        return f"An option comes after its command. {_see_help(context)}"
    guess = f"Did you mean {' or '.join(error.possibilities)}? " if error.possibilities else ""
    return guess + _see_help(context)


def _see_help(context: click.Context) -> str:
    return f"See `{context.command_path} --help`."


def _wanted(parameter: click.Parameter) -> str:
    if isinstance(kind := parameter.type, click.Choice):
        return f"one of: {', '.join(kind.choices)}"
    if isinstance(kind, click.IntRange):
        return f"a whole number from {kind.min} " + ("up" if kind.max is None else f"to {kind.max}")
    return "a folder that you can open" if isinstance(kind, click.Path) else "a number"
