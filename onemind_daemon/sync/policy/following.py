"""Ann renames a note while Bob edits it. His edit follows it, and the old name goes again.

Where that could cost any text, both files stay, and the edit against the deletion is a conflict as ever.
"""

import contextlib

from onemind_daemon.merge.diff.align import is_subsequence
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.infer.moved_notes import Note, are_rivals, carried_over
from onemind_daemon.merge.records import Record, Version
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.policy.admission import owners_of
from onemind_daemon.sync.policy.moves import MOVE_TAKES_S
from onemind_daemon.text.encoding import decode


def follow_move(context: Context, document: Document, manifest: Manifest) -> str:
    """Returns the path of the file that got the edit, if one did."""
    moves = document.disputes.moves
    if not moves or document.holds(None, document.merged) or document.undecided():
        return ""
    move = max(moves, key=lambda record: record.order)
    with contextlib.suppress(ContentMissing):
        edits, home = _edits_left_behind(document, move), home_of(context, document)
        if not edits or any(edit.moved_from for edit in edits):
            return ""  # that is the note moving back, and its other name is about to go
        if not home or home is document or manifest.ignores(home.path):
            return ""
        agents = {edit.agent for edit in edits if edit.agent} or {""}
        if (owners := owners_of(home, manifest)) and not agents.issubset(owners):
            return ""
        if (data := _with_edit(context, document, move, home)) is not None:
            home.overwrite(data, agents.pop() if len(agents) == 1 else "")
            with document.marking(moved_to=move.moved_to):
                document.remove(document.merged, move.agent)
            context.log("followed move", path=document.path, to=home.path)
            return home.path
    return ""


def _edits_left_behind(document: Document, move: Record) -> list[Record]:
    history = document.history
    for conflict in (conflict for conflict in document.conflicts() if conflict.kind == "delete"):
        edits = [cause for cause in conflict.causes if cause.is_write]
        if edits and any(c is move or not history.knows(c, move) for c in conflict.causes if not c.is_write):
            had = history.shown_by(move.base)
            return [r for r in history.records.values() if r.is_write and not had(r)] or edits
    if layout.skill_of(document.path):
        return []  # a later save is the skill getting its name back, or a new one
    # Bob had the note open, and saved it with an addition after it had gone. Whoever moved it means a new note.
    later = [record for record in history.records.values() if record.is_write and history.knows(record, move)]
    if len(later) != 1 or not layout.is_markdown(document.path) or (save := later[0]).moved_from or save.undoes:
        return []
    if not save.agent or save.agent == move.agent or abs(save.time - move.time) > MOVE_TAKES_S:
        return []
    old, new = _lines(document, move.base), _lines(document, document.merged)
    return [save] if old != new and is_subsequence(old, new) else []


def home_of(context: Context, document: Document) -> Document | None:
    """Where a moved note is now, as it may have moved on. None while it has yet to arrive, or if it was deleted."""
    passed = {document.path}
    while move := max(document.disputes.moves, key=lambda record: record.order, default=None):
        if move.moved_to in passed or not layout.is_shared(move.moved_to):
            break
        passed.add(move.moved_to)
        document = context.journal.document(move.moved_to)
        if not document.holds(None, document.merged):
            return document
    return None


def _with_edit(context: Context, document: Document, move: Record, home: Document) -> bytes | None:
    if not (layout.is_markdown(document.path) and layout.is_markdown(home.path)):
        edited = document.content(document.merged)
        return edited if any(home.holds(data, home.merged) for data in (edited, document.content(move.base))) else None
    base, edited_lines = _lines(document, move.base), _lines(document, document.merged)
    if not is_subsequence(base, edited_lines) and not _is_certain(context, document, move):
        return None
    sides = base, edited_lines, _lines(home, home.merged)
    return None if are_rivals(*sides) else MARKDOWN.join(carried_over(*sides)).encode()


def _is_certain(context: Context, document: Document, move: Record) -> bool:
    """The note arrived as it left, but for its links. One that is only much like it may be another."""
    if layout.skill_of(document.path):
        return True  # its whole folder was matched, and SKILL.md bears the new name
    target = context.journal.document(move.moved_to)
    left = {_gist(document, each.base) for each in document.disputes.moves if each.moved_to == move.moved_to}
    arrivals = (record for record in target.history.records.values() if record.moved_from == document.path)
    return any(_gist(target, Version((arrival.id,))) in left for arrival in arrivals)


def _gist(document: Document, version: Version) -> str:
    return Note.of(document.path, document.content(version) or b"", is_markdown=True).gist


def _lines(document: Document, version: Version) -> list[str]:
    return MARKDOWN.split(decode(document.content(version) or b"")[0])
