"""project list, share and claim."""

import os
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import click

from onemind_daemon.cli.command import Group
from onemind_daemon.cli.output import json_option, print_json, print_problems, print_table, say, some_of
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home, absolute, portable


@click.group(cls=Group)
def project() -> None:
    """Choose which repositories' memory the coding agents share.

    Each project's memory stays on its machine until you share it.
    """


@project.command("list")
@json_option
def list_projects(as_json: bool) -> None:
    """List the projects that coding agents have worked in here, and those in the store."""
    from onemind_daemon.local.project_list import projects_of
    from onemind_daemon.local.reader import reader_for

    with reader_for(Home.find()) as reader:
        found = projects_of(reader)
    if as_json:
        print_json(found)
    elif found:
        rows = [
            (each.project, "yes" if each.shared else "no", str(each.notes), ", ".join(map(_shown, each.clones)))
            for each in found
        ]
        print_table(("Project", "Shared", "Notes", "Clones here"), rows)
        print_problems(list(dict.fromkeys(problem for each in found for problem in each.problems)))
    else:
        say("No coding agent has worked in a repository here yet.")
        say("`onemind agent list` shows whether one is attached. If so, start it in a clone.")


def _shown(clone: str) -> str:
    return portable(Path(clone))


@project.command()
@click.argument("pattern")
@click.option("--undo", is_flag=True, help="Stop sharing them. The store keeps what it has got.")
def share(pattern: str, undo: bool) -> None:
    """Share the memory and conversations of the projects that match, on all machines.

    PATTERN is a remote, or a pattern such as 'example.com/acme/*'. A dot means the repository that you are in.
    """
    from onemind_daemon.local.project_list import projects_of
    from onemind_daemon.local.reader import reader_for

    pattern = _as_pattern(pattern)
    has_changed = change_sharing(pattern, undo)
    with reader_for(Home.find()) as reader:
        matching = [each for each in projects_of(reader) if fnmatchcase(each.project, pattern)]
    names = [each.project for each in matching if each.shared != undo]
    if not matching:
        say(f"No project that is known on this machine matches {pattern}. `onemind project list` shows them.")
        if has_changed:
            say(f"Any that does, later or on another machine, {'stays there' if undo else 'is shared'}.")
    elif undo and has_changed:
        say(f"No longer shared: {some_of(names)}.", "Every clone keeps its notes, and so does the store.")
    elif undo:
        say(f"Not shared before, so nothing was changed: {some_of(names)}.")
    else:
        say(*([f"Shared, on every machine: {some_of(names)}."] if names else []))
        if kept := [each.project for each in matching if not each.shared]:
            say(f"Still kept in by an earlier --undo, until you share it by name: {some_of(kept)}.")
        print_problems(list(dict.fromkeys(problem for each in matching if each.shared for problem in each.problems)))


@project.command()
@click.argument("name", metavar="PROJECT")
def claim(name: str) -> None:
    """Say that the notes in a reused folder belong to this project.

    If another project was once cloned into the same folder, OneMind cannot tell whose its notes are, and shares none.
    PROJECT is a remote from `onemind project list`.
    """
    from onemind_daemon.local.projects import Survey
    from onemind_daemon.sync.session import engine_for

    name = _as_pattern(name)
    with engine_for(Home.find()) as engine:
        if not (claimed := (survey := Survey(engine.setup, engine.reader().manifest)).claim(name)):
            cause = f"{name} has no folder here that only it uses, and that another has used before."
            raise Refusal(cause, "See `onemind project list`.")
        survey.save()
        engine.sync()
    say(f"The notes in {some_of([_shown(folder.location) for folder in claimed])} now count as those of {name}.")


def _as_pattern(given: str) -> str:
    """People paste a remote as git shows it."""
    from onemind_daemon.local.projects import project_at
    from onemind_daemon.store.repositories import pattern_of

    if given in (".", "..") or given.startswith(("./", "../", "~")) or os.path.isabs(given):
        if not (found := os.path.isdir(folder := absolute(given)) and project_at(folder)):
            raise Refusal(f"{given} is in no repository.", "See `onemind project list`.")
        return found
    if not (pattern := pattern_of(given)) or pattern.startswith("!") or not pattern.isprintable():
        raise Refusal(f"{given!r} is no pattern for projects.", "Give one such as 'example.com/acme/*'.")
    return pattern


def change_sharing(pattern: str, undo: bool = False) -> bool:
    """Returns whether that has changed anything."""
    from onemind_daemon.bridge.upkeep import keep_up
    from onemind_daemon.store.project_patterns import with_pattern, without_pattern
    from onemind_daemon.sync.session import engine_for

    def change(manifest: dict[str, Any]) -> None:
        manifest["shared_projects"] = wanted

    with engine_for(Home.find()) as engine:
        engine.catch_up(())  # no full pass yet, which would send off what is to stay here
        before = engine.manifest.shared_projects
        if has_changed := (wanted := (without_pattern if undo else with_pattern)(before, pattern)) != list(before):
            engine.edit_manifest(change)
        engine.sync_unless_busy()
        keep_up(engine.reader())
    return has_changed
