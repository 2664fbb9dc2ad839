"""A PATH argument: relative to the store, or the path of any replica."""

import os
import re
from pathlib import Path

from onemind_daemon.errors import Refusal, UnknownId
from onemind_daemon.merge.records import Record
from onemind_daemon.store import layout
from onemind_daemon.store.home import absolute
from onemind_daemon.sync.engine import Engine

EVERYTHING = "."


def files_at(engine: Engine, path: str) -> list[str]:
    """Every file that has a history at or below `path`, deleted ones too."""
    files = engine.history.files_ever_at(None if path == EVERYTHING else path)
    return [file for file in files if not layout.is_probe(file)]


def shared_path(engine: Engine, argument: str) -> str:
    relative = os.path.normpath(argument).replace(os.sep, "/")
    given = Path(os.path.abspath(os.path.expanduser(argument.replace("\0", "?"))))  # no path can have that
    location = absolute(given.parent) / given.name
    options = [relative]
    # In a workspace, SOUL.md may stand for that agent's own version.
    if known := engine.reader().replica_at(location):
        options.insert(0, known)
    for root in (engine.store, *(agent.folder for agent in engine.setup.agents)):
        options += [at.relative_to(root).as_posix() for at in (location, absolute(given)) if at.is_relative_to(root)]
    for option in options:
        if layout.is_spellable(option) and (option == EVERYTHING or files_at(engine, option)):
            return option
    raise UnknownId(
        argument, f"{argument} has no history in the store.", "Give a path such as MEMORY.md; `onemind log` lists them."
    )


def path_or_save(engine: Engine, argument: str) -> tuple[str, Record | None]:
    """The id of a save, or its beginning, stands for the file that was saved."""
    try:
        return shared_path(engine, argument), None
    except UnknownId:
        if save := re.fullmatch("[0-9a-f]{4,}", argument) and engine.history.record_beginning(argument):
            return save.path, save
        raise


def file_or_save(engine: Engine, argument: str) -> tuple[str, Record | None]:
    path, save = path_or_save(engine, argument)
    if not save and files_at(engine, path) != [path]:
        raise Refusal(f"{argument} is a folder.", f"Name one file; `onemind log {argument}` lists them.")
    return path, save
