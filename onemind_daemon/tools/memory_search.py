"""The answer of `memory_search`: as much text as fits, with little around it."""

from pathlib import Path

import msgspec

from onemind_daemon.bridge.chats import Chat
from onemind_daemon.bridge.events import NOT_OWN
from onemind_daemon.local.projects import project_at
from onemind_daemon.local.reader import Reader
from onemind_daemon.recall.periods import day_in
from onemind_daemon.recall.question import Question
from onemind_daemon.recall.search import Hit, search
from onemind_daemon.recall.sight import ANY_PROJECT, Asker
from onemind_daemon.store.access import require_agent
from onemind_daemon.tools.project_memory import own_folder
from onemind_daemon.tools.scope import Scope, scope_of

_BUDGET, _MOST_HITS = 4000, 40
_JOINS_AMONG = 3
"""A passage joins its neighbour's entry only if that is one of the last few, so that the best stay in front."""


def asker_in(reader: Reader, chat: Chat, scope: Scope | None) -> Asker:
    """In a repository a coding agent finds that project's memory, and outside any, that of all."""
    project = project_at(chat.directory) or ANY_PROJECT
    only, folder = (scope.allows, "") if scope else (None, own_folder(reader, chat))
    return Asker(chat.agent, chat.channel, only, project=project, session=chat.session, own_folder=folder)


def hits_for(
    reader: Reader, question: Question, agent: str, limit: int, only_look: bool = False, directory: Path | None = None
) -> list[Hit]:
    """For the user. With an agent, what that one would find in the user's own chat."""
    if not agent:
        return search(reader, question, Asker(), limit, only_look)
    require_agent(reader.manifest, agent)
    chat = Chat(reader.manifest.name_of(agent), directory=directory)
    return search(reader, question, asker_in(reader, chat, scope_of(reader, chat)), limit, only_look)


def answer(reader: Reader, question: Question, asker: Asker) -> list[dict[str, object]]:
    """Neighbours share an entry if there is not room for one each."""
    hits = search(reader, question, asker, _MOST_HITS)
    if _size_of(entries := [_entry_of([hit]) for hit in hits]) <= _BUDGET:
        return entries
    runs: list[list[Hit]] = []
    sizes: list[int] = []
    for hit in hits:
        recent = range(max(len(runs) - _JOINS_AMONG, 0), len(runs))
        at = next((at for at in recent if _adjoins(hit, runs[at])), len(runs))
        run = sorted([hit, *(runs[at] if at < len(runs) else ())], key=lambda each: each.place)
        size = _size_of(_entry_of(run)) + 1
        if sum(sizes) - sum(sizes[at : at + 1]) + size < _BUDGET:
            runs[at : at + 1], sizes[at : at + 1] = [run], [size]
    return list(map(_entry_of, runs))


def _size_of(value: object) -> int:
    return len(msgspec.json.encode(value).decode())


def _adjoins(hit: Hit, run: list[Hit]) -> bool:
    (source, first), (_, last) = run[0].place, run[-1].place
    is_alike = (hit.heading, hit.agent, hit.machine) == (run[0].heading, run[0].agent, run[0].machine)
    return hit.place in ((source, first - 1), (source, last + 1)) and is_alike and hit.day == run[0].day


def _entry_of(run: list[Hit]) -> dict[str, object]:
    """It leaves out what the path says already, and a writer who is not known."""
    hit, day = run[0], day_in(run[0].path)
    about = {
        "heading": hit.heading.removeprefix(str(day)).removeprefix(" > ") if day else hit.heading,
        "by": hit.agent and f"{hit.machine}/{hit.agent}",
        "date": "" if day else str(hit.day),
        "note": "" if hit.own else NOT_OWN,
    }
    known = {key: value for key, value in about.items() if value}
    return {"path": hit.path, "line": hit.line, **known, "text": "\n".join(each.text for each in run)}
