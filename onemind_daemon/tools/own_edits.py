"""The user's own rewrite of a note. Like an agent's `memory_write`, it names the version that it was made from."""

from onemind_daemon.errors import Refusal
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.writes import Candidate, Write
from onemind_daemon.store import layout
from onemind_daemon.store.secret_lines import secrets_in
from onemind_daemon.sync.engine import Engine
from onemind_daemon.tools.memory_files import base_named, checked_text, text_of


def note_at(engine: Engine, path: str) -> Document:
    if not (layout.is_shared(path) and layout.is_markdown(path) and engine.document(path).merged.heads):
        raise Refusal(f"{path} is no note in the store.", "Give a path such as MEMORY.md.")
    return engine.document(path)


def save(engine: Engine, path: str, text: str, version: str) -> str:
    """Returns what came of it, in a sentence. No owner and no guard holds the user back."""
    note_at(engine, path)
    engine.catch_up([path])
    engine.require_store()
    document, data = engine.document(path), checked_text(text)
    base = base_named(engine, document, version)
    if any(secret.value not in text_of(document, base) for secret in secrets_in(text)):
        cause = (
            "A line holds a token or a key, which would reach every agent and your sync provider. Nothing was saved."
        )
        raise Refusal(cause, "Take it out.")
    if document.holds(data, base):
        return "There was nothing to save."
    conflicts = {conflict.id for conflict in document.conflicts()}
    document.capture(Write(data, [Candidate(base)]))
    is_merged = not document.holds(data, document.merged)
    if layout.is_team_file(path):
        engine.update_team_header(document, changed=True)
    engine.spread([path])
    if any(conflict.id not in conflicts for conflict in engine.document(path).conflicts()):
        return "Saved. An agent changed the same lines meanwhile, and both texts wait in Review."
    return "Saved, and merged with what was saved meanwhile." if is_merged else "Saved."
