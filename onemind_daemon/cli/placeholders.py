"""placeholder set, unset and list."""

import os

import click
from msgspec.structs import replace

from onemind_daemon.adoption.slips import misspelling_in
from onemind_daemon.cli.command import Group
from onemind_daemon.cli.output import json_option, print_json, print_problems, print_table, say
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.cli.streams import secret_text
from onemind_daemon.errors import Refusal
from onemind_daemon.local.setup import Setup
from onemind_daemon.store.home import Home, absolute
from onemind_daemon.store.placeholders import BUILT_IN, PLACEHOLDER, is_folder_to_tell, values_of
from onemind_daemon.store.settings import Identity, SettingsFile


@click.group(cls=Group)
def placeholder() -> None:
    """Set values that differ between machines, such as a path.

    A shared template says {PROJECTS}, for example, and each machine fills in its own value.
    """


@placeholder.command("set")
@click.argument("name")
@click.argument("value", required=False)
def set_value(name: str, value: str | None) -> None:
    """Give a placeholder its value on this machine.

    NAME is in capitals, such as PROJECTS. The value never leaves this machine. Without VALUE, you type it unseen or
    pipe it in, so that a key stays out of your shell's history.
    """
    name = _checked(name)
    text = secret_text(value, name).rstrip("\n")
    if value is None and not text:
        raise Refusal(f"No value was given for {{{name}}}. Nothing was changed.", "Put it after the name.")
    if "\n" in text:
        raise Refusal("A placeholder's value is one line of text. Nothing was changed.", "Give a single line.")
    is_missing = is_folder_to_tell(name, os.path.expanduser(text)) and not os.path.exists(absolute(text))
    if slip := is_missing and misspelling_in(absolute(text)):
        raise slip.refusal()
    was_set = Setup(Home.find()).identity.placeholders.get(name, text) != text
    _change(name, text, f"Set {{{name}}} on this machine{', in place of its earlier value' * was_set}.")
    say(*[f"{text} does not exist yet."] * is_missing)


@placeholder.command()
@click.argument("name")
def unset(name: str) -> None:
    """Take a placeholder's value away on this machine.

    Files in which NAME is filled in already stay as they are.
    """
    if (name := _checked(name)) not in Setup(Home.find()).identity.placeholders:
        raise Refusal(f"This machine has no placeholder {{{name}}}.", "See `onemind placeholder list`.")
    _change(name, None, f"{{{name}}} has no value on this machine any more.")


@placeholder.command("list")
@json_option
def list_values(as_json: bool) -> None:
    """List this machine's placeholders. Only paths are shown, since other values may be keys."""
    identity = Setup(Home.find()).identity
    values = values_of(identity, None)
    shown = {name: values[name] if is_folder_to_tell(name, values[name]) else None for name in identity.placeholders}
    if as_json:
        print_json([{"name": name, "value": value} for name, value in shown.items()])
    else:
        print_table(["Name", "Value"], ([name, value or "(not shown)"] for name, value in shown.items()))
        say(*["To add one, run `onemind placeholder set NAME VALUE`."] * (shown.keys() == {"CLOUD"}))


def _checked(name: str) -> str:
    if not PLACEHOLDER.fullmatch(f"{{{(name := name.strip('{}'))}}}"):
        raise Refusal(f"{name!r} cannot be the name of a placeholder.", "Use capitals, digits and _, as in PROJECTS.")
    if name == "CLOUD":
        raise Refusal("{CLOUD} is the store's folder.", "To point to another, run `onemind init FOLDER`.")
    if name in BUILT_IN:
        raise Refusal(f"{{{name}}} is built in, and has its value by itself.", "Choose another name.")
    return name


def _change(name: str, value: str | None, done: str) -> None:
    with (home := Home.find()).work_lock():
        identity = Setup(home).identity
        values = {key: each for key, each in (identity.placeholders | {name: value}).items() if each is not None}
        SettingsFile(home.identity, Identity).save(replace(identity, placeholders=values))
    with synced_engine() as engine:
        waiting = [problem for problem in engine.problems() if "onemind placeholder" in problem.remedy]
    say(done)
    print_problems(waiting)
