"""The memory of the project that a coding agent is working in, for its briefing and its tools.

Until the user shares the project, the tools work on the agent's own memory folder, and the engine never sees the text.
"""

import contextlib
import os
import sqlite3
import time
from pathlib import Path

from onemind_daemon.adapters.terminal.project_notes import PROJECT_NOTES
from onemind_daemon.bridge.chats import Chat
from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import Refusal
from onemind_daemon.local.projects import Directories, note_visit, notes_in
from onemind_daemon.local.reader import Reader, reader_for
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home
from onemind_daemon.store.project_book import Use
from onemind_daemon.store.settings import Agent
from onemind_daemon.text.encoding import decode

INDEX = "MEMORY.md"
_STARTING_S = 60
"""An index that is younger than this may have come after its program had looked for it."""


def _coder(reader: Reader, name: str) -> Agent | None:
    return agent if (agent := reader.local(name)) and agent.framework in PROJECT_NOTES else None


def arrive(reader: Reader, chat: Chat, is_start: bool) -> None:
    """For a hook. In a new clone, the first session is to have the memory already."""
    if not (chat.directory and (agent := _coder(reader, chat.agent))):
        return
    use, is_new = note_visit(reader.setup, agent, chat.directory)
    if is_new and is_start and PROJECT_NOTES[agent.framework].loads_index and _is_shared(reader, use):
        from onemind_daemon.sync.session import engine_for

        with contextlib.suppress(Refusal, OSError, sqlite3.Error), engine_for(reader.home) as engine:
            engine.follow_visits()


def place_for(home: Home, name: str, directory: Path) -> str | Path:
    """The project's folder in the store if it is shared, and otherwise the agent's own."""
    with reader_for(home) as reader:
        if not (agent := _coder(reader, name)):
            cause = f"{name} is no coding agent on this machine, so it works in no project. Nothing was changed."
            raise Refusal(cause, "Use the shared memory.")
        if _is_shared(reader, use := note_visit(reader.setup, agent, directory)[0]):
            return layout.project_folder(use.project)
    if use.fault or not use.memory:
        cause = f"This project is not shared, and its memory folder {use.fault or 'is not known'}. Nothing was changed."
        raise Refusal(cause, "Tell the user, and do not save it in the shared memory instead.")
    return Path(use.memory)


def _is_shared(reader: Reader, use: Use) -> bool:
    return bool(use.project) and reader.manifest.shares_project(use.project)


def text_at(file: Path) -> str:
    return decode(found.data)[0] if isinstance(found := reading.look(file), Found) else ""


def _at_work(reader: Reader, chat: Chat) -> tuple[Agent, Use] | None:
    if not (chat.directory and (agent := _coder(reader, chat.agent))):
        return None
    return agent, Directories(reader.setup).use_of(PROJECT_NOTES[agent.framework](agent.folder), str(chat.directory))


def own_folder(reader: Reader, chat: Chat) -> str:
    """Where the agent keeps its notes on the work at hand, if those are not shared."""
    found = _at_work(reader, chat)
    return found[1].memory if found and not (found[1].fault or _is_shared(reader, found[1])) else ""


def loaded_index(reader: Reader, chat: Chat) -> list[Path]:
    """The file, if the agent's own program has put it before the model."""
    if not (found := _at_work(reader, chat)) or not found[1].memory:
        return []
    notes, index = PROJECT_NOTES[found[0].framework], Path(found[1].memory, INDEX)
    with contextlib.suppress(OSError):
        if notes.loads_index and (notes.loads_after_hook or time.time() - os.path.getmtime(index) > _STARTING_S):
            return [index]
    return []


def unloaded_index(reader: Reader, chat: Chat) -> list[str]:
    """The lines that a briefing must give, with one for each note that the index does not name."""
    if not (found := _at_work(reader, chat)):
        return []
    agent, use = found
    if _is_shared(reader, use):
        folder = layout.project_folder(use.project)
        text, notes = reader.text(f"{folder}/{INDEX}"), [p.split("/", 2)[2] for p in reader.markdown_in(folder)]
    elif use.memory and not PROJECT_NOTES[agent.framework].loads_index:
        text, notes = text_at(Path(use.memory, INDEX)), sorted(notes_in(use.memory))
    else:
        return []
    if loaded := loaded_index(reader, chat):
        known = set(text_at(loaded[0]).replace("\\@", "@").splitlines())
        return [line for line in text.splitlines() if line not in known]
    return [*text.splitlines(), *(f"- {note}" for note in notes if note != INDEX and note not in text)]
