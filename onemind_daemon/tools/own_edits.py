"""The user's own changes to the notes. A rewrite names the version that it was made from, as `memory_write` does."""

from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import reader_for
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Version
from onemind_daemon.merge.writes import Candidate, Write
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home
from onemind_daemon.store.secret_lines import secrets_in
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.session import engine_for
from onemind_daemon.text.encoding import given_text
from onemind_daemon.tools.memory_files import base_named, text_of
from onemind_daemon.tools.remember import Memory, sought


def note_at(engine: Engine, path: str) -> Document:
    if not (layout.is_shared(path) and layout.is_markdown(path) and engine.document(path).merged.heads):
        raise Refusal(f"{path} is no note in the store.", "Give a path such as MEMORY.md.")
    return engine.document(path)


def save(engine: Engine, path: str, text: str, version: str) -> tuple[str, str]:
    """Returns where the note is now, and what came of the save. No owner and no guard holds the user back."""
    note_at(engine, path)
    engine.catch_up([path])
    if not engine.is_online:  # the usual refusal says that changes are kept meanwhile, which this one is not
        raise Refusal("The store is missing. Nothing was saved.", "Mount it or start its sync client, and save again.")
    base = _base(engine, document := engine.document(path), version)
    if document.holds(data := _checked(text, text_of(document, base)), base):
        return engine.home_of(document).path, "There was nothing to save."
    conflicts = {conflict.id for conflict in document.conflicts()}
    document.capture(Write(data, [Candidate(base)]))
    is_merged = not document.holds(data, document.merged)
    if layout.is_team_file(path):
        engine.update_team_header(document, changed=True)
    engine.spread([path])
    if (home := engine.home_of(engine.document(path))).path != path:
        return home.path, f"Saved in {home.path}, as the note was renamed meanwhile."
    kinds = {conflict.kind for conflict in home.conflicts() if conflict.id not in conflicts}
    if "delete" in kinds:
        return path, "Saved. The note was deleted or renamed meanwhile, so Review asks whether it is to stay."
    if kinds:
        return path, "Saved. An agent changed the same lines meanwhile, and both texts wait in Review."
    return path, "Saved, and merged with what was saved meanwhile." if is_merged else "Saved."


def remember(home: Home, text: str, section: str, replaces: str, daily: bool) -> dict[str, object]:
    _require_no_new_secret(f"{section}\n{text}")
    if replaces.strip():
        return _correct(home, replaces, section, text)
    with engine_for(home) as engine:
        return Memory(engine, agent="").add(text, daily, section)


def retract(home: Home, text: str, section: str) -> dict[str, object]:
    return _correct(home, text, section, None)


def _correct(home: Home, words: str, section: str, text: str | None) -> dict[str, object]:
    with reader_for(home) as reader:
        old = sought(reader, "", words, section)
    with engine_for(home) as engine:
        return Memory(engine, agent="").replace(old, text)


def _base(engine: Engine, document: Document, version: str) -> Version:
    try:
        return base_named(engine, document, version)
    except Refusal:  # its remedy is for a model
        cause = "The version that you began with has expired, or held text that was forgotten since. Nothing was saved."
        raise Refusal(cause, "Copy your changes, discard the draft, and make them in the note as it is now.") from None


def _checked(text: str, before: str) -> bytes:
    data = given_text(text.encode(errors="replace")).encode()
    if len(data) > layout.LARGEST_MARKDOWN:
        cause = f"A note of over {layout.LARGEST_MARKDOWN >> 20} MB is not synced. Nothing was saved."
        raise Refusal(cause, "Move part of it into another file.")
    _require_no_new_secret(text, before)
    return data


def _require_no_new_secret(text: str, before: str = "") -> None:
    if any(secret.value not in before for secret in secrets_in(text)):
        cause = "A line holds a token or a key, which would reach every agent and your sync provider."
        raise Refusal(f"{cause} Nothing was saved.", "Take it out.")
