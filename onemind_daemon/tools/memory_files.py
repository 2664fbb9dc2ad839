"""Reading a shared Markdown file with its version, and rewriting it from that version."""

import os
from collections import Counter

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.base import Adapter, LastGiven, View
from onemind_daemon.bridge.chats import adapter_of
from onemind_daemon.errors import Refusal
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Version
from onemind_daemon.merge.writes import Candidate, Write
from onemind_daemon.store import conflict_names, layout
from onemind_daemon.store.access import require_agent, require_reader, require_writer
from onemind_daemon.sync.engine import Engine
from onemind_daemon.team.telling import owners_text
from onemind_daemon.text.encoding import decode, given_text, with_line_end
from onemind_daemon.tools.scope import Scope

NEW = "new"
"""The version of a file that does not exist."""
ADDITION = "addition"
"""In a version's place: the text goes at the end of the file, since its writer may not read what is there."""
_LARGEST = 5 * 1024 * 1024
"""Half of what a Markdown file may hold, so that it is still shared once others' saves are merged in."""
READ_AGAIN = "Call memory_read, and make your change to the text that it gives."


def read(engine: Engine, agent: str, name: str, scope: Scope | None = None) -> dict[str, object]:
    document = _document(engine, agent, name, scope)
    if scope:
        scope.require(document.path)
    # The owner is to rewrite the file, and so needs it as it is.
    is_told = layout.is_team_file(document.path) and agent not in engine.owners_of(document)
    text = owners_text(document, engine.manifest) if is_told else _shown(engine, agent, document)
    return {"path": document.path, "version": name_of_newest(document), "text": text}


def preview(engine: Engine, agent: str, name: str, text: str, version: str, scope: Scope) -> tuple[str, str, list[str]]:
    """For a write that has to wait: the file, the version to write with, and the lines that come and go."""
    document, has = _document(engine, agent, name, scope), _lines(checked_text(text))
    had: Counter[str] = Counter()
    if scope.allows(document.path):
        had.update(text_of(document, base_named(engine, document, version.strip())).splitlines())
    else:
        version = ADDITION
    change = _missed(had, has)
    lines = [*(f"- {line}" for line in change["removed"]), *(f"+ {line}" for line in change["added"])]
    return document.path, version, lines


def write(engine: Engine, agent: str, name: str, text: str, version: str, chat: str = "") -> dict[str, object]:
    document = _document(engine, agent, name)
    if version == ADDITION:
        text, version = with_line_end(text_of(document, document.merged)) + text, name_of_newest(document)
    path, data = document.path, checked_text(text)
    require_writer(engine.manifest, agent, path)
    if (owners := engine.owners_of(document)) and agent not in owners:
        raise Refusal(f"{path} belongs to {owners[0]}. Nothing was changed.", f"Ask {owners[0]}.")
    missed: dict[str, list[str]] = {"added": [], "removed": []}
    conflicts = {conflict.id for conflict in document.conflicts()}
    if not document.holds(data, document.merged):
        base = base_named(engine, document, version.strip())
        data = _view_of(engine, agent, path).to_shared(data, LastGiven(document.content(base))) or data
        had, has = (Counter(text_of(document, each).splitlines()) for each in (base, document.merged))
        missed = _missed(had, has)
        with document.marking(chat=chat):
            is_admitted = engine.admit(path, Write(data, [Candidate(base)] if base.heads else [], agent=agent), base)
        engine.spread([path])
        if not is_admitted:
            cause = f"{path} was not changed: your text looks like a wipe or an old copy, so it is held for the user."
            raise Refusal(cause, "If you meant it, ask them to accept it with `onemind resolve`.")
        document = engine.home_of(engine.document(path))  # the write may have followed its note
        if document.path != path:
            path, conflicts = document.path, {conflict.id for conflict in document.conflicts()}
            missed = _missed(had, Counter(text_of(document, document.merged).splitlines()) - (_lines(data) - had))
            missed["removed"] = list(filter(_lines(data).__contains__, missed["removed"]))
    answer: dict[str, object] = {"path": path, "version": name_of_newest(document), "missed": missed}
    if not document.holds(data, document.merged):
        answer["note"] = "Saved, and merged with other changes. This version is the text below: build on that."
        answer["text"] = _shown(engine, agent, document)
    if any(conflict.id not in conflicts for conflict in document.conflicts()):
        answer["conflict"] = "Another agent changed the same lines. Both texts are kept until the user chooses."
    return answer


def _lines(data: bytes) -> Counter[str]:
    return Counter(data.decode().splitlines())


def _missed(had: Counter[str], has: Counter[str]) -> dict[str, list[str]]:
    return {"added": list(filter(str.strip, has - had)), "removed": list(filter(str.strip, had - has))}


def checked_text(text: str) -> bytes:
    data = given_text(text.encode(errors="replace")).encode()
    if not data.strip():
        raise Refusal("The text is empty, and would wipe the file. Nothing was changed.", "Give the whole new file.")
    if len(data) > _LARGEST:
        raise Refusal(f"The text is over {_LARGEST >> 20} MB. Nothing was changed.", "Split it into several files.")
    return data


def as_path(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")


def _document(engine: Engine, agent: str, name: str, scope: Scope | None = None) -> Document:
    """`name` is the file's path in the store, or in the agent's workspace. `sees` means the shared file."""
    local = engine.reader().local(agent)
    adapter = ADAPTERS[local.framework] if local else Adapter()
    relative = as_path(name).removeprefix(layout.own_version(agent, ""))
    path, entry = adapter.path_at(relative) or relative, engine.manifest.entry(agent)
    if local and path.startswith(f"{layout.DIGEST}/"):  # its own has a longer name in the store
        path = engine.reader().replica_at(local.folder / relative) or path
    if (folder := layout.skill_of(path)) and folder not in entry.skills:
        path = layout.in_skill(next((s for s in entry.skills if entry.skill_folders.get(s) == folder), folder), path)
    remedy = "Give a path such as MEMORY.md. memory_search shows the paths of what it finds."
    refusal = Refusal(f"{name!r} is no Markdown file that {agent} receives. Nothing was changed.", remedy)
    is_seen = engine.manifest.lets_see(agent, path)
    is_received = adapter.place_of(path) or is_seen or (layout.project_in(path) and adapter.is_coding and not scope)
    if not (layout.is_shared(path) and layout.is_markdown(path) and is_received):
        raise refusal
    has_own_version = path in layout.TOP_FILES and not (scope and is_seen)
    versions = [layout.own_version(agent, path), path] if has_own_version else [path]
    engine.catch_up(versions)
    engine.require_store()
    require_agent(engine.manifest, agent) if scope else require_reader(engine.manifest, agent, path)
    is_enabled = layout.skill_of(path) in engine.manifest.entry(agent).skills
    if engine.manifest.ignores(path) or (path.startswith(f"{layout.SKILLS}/") and not is_enabled):
        raise refusal
    if adapter.is_coding and path in layout.CHARACTER_FILES:
        return engine.document(layout.own_version(agent, path))
    return engine.document(next(filter(engine.history.has, versions), path))


def _view_of(engine: Engine, agent: str, path: str) -> View:
    """A coding agent reads a file here as it does in its workspace."""
    adapter = adapter_of(engine.reader(), agent)
    return (adapter.is_coding and adapter.view(adapter.place_of(path) or "", agent)) or View()


def _shown(engine: Engine, agent: str, document: Document) -> str:
    data = text_of(document, document.merged).encode()
    return _view_of(engine, agent, document.path).to_local(data, None, LastGiven(None)).decode()


def text_of(document: Document, version: Version) -> str:
    return decode(document.content(version) or b"")[0] if version.heads else ""


def name_of_newest(document: Document) -> str:
    """Records' ids belong to one file, so no other file's version can pass for this."""
    return NEW if document.holds(None, document.merged) else f"v{'+'.join(document.merged.heads)}"


def base_named(engine: Engine, document: Document, version: str) -> Version:
    path = document.path
    if version in (NEW, ""):
        if not document.holds(None, document.merged):
            raise Refusal(f"{path} exists, and you named no version of it. Nothing was changed.", READ_AGAIN)
        _require_room(engine, path)
        return document.merged
    base = Version(tuple(sorted(set(version.removeprefix("v").split("+")))))
    if not document.knows(base):
        raise Refusal(f"{version!r} is no version of {path}. Nothing was changed.", READ_AGAIN)
    # A text from before a `forget` would bring back what was forgotten.
    if document.has_expired(base) or not all(map(document.loaded_history.shown_by(base), document.forgets)):
        raise Refusal(f"That version of {path} is no longer kept. Nothing was changed.", READ_AGAIN)
    return base


def _require_room(engine: Engine, path: str) -> None:
    location, folders = engine.store / path, [engine.store / folder for folder in layout.inner_folders(path)]
    is_taken = os.path.lexists(location) or any(os.path.isfile(f) or os.path.islink(f) for f in folders)
    is_too_long = any(len(part.encode()) > 200 for part in path.split("/"))
    if is_taken or is_too_long or layout.windows_forbids(path) or conflict_names.suspect(path):
        raise Refusal(f"A new file cannot be named {path!r}. Nothing was changed.", "Choose a plainer name.")
