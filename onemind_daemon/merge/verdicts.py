"""Closing a conflict. Verdicts made apart never cancel out: where they disagree, text is kept."""

from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.disputes import Conflict, Side
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Kind, Record, Version
from onemind_daemon.merge.writes import Candidate, Source, Write


def is_held(conflict: Conflict) -> bool:
    return conflict.sides[-1].record.kind == Kind.HOLD


def is_claim(conflict: Conflict) -> bool:
    return all(side.record.kind == Kind.CLAIM for side in conflict.sides)


def _deleted_its_lines(conflict: Conflict, side: Side) -> bool:
    return conflict.kind == "edit" and not side.slots and side.text == ""


def text_of(document: Document, conflict: Conflict, side: Side) -> bytes | None:
    """What choosing this side keeps: the disputed lines, or else the whole file. None for a deletion."""
    if side.slots or _deleted_its_lines(conflict, side) or is_claim(conflict):
        return (side.text or "").encode() + b"\n"
    if is_held(conflict):
        hold = conflict.sides[-1].record
        if side.record is hold:
            return document.saved(hold)
        return document.content(hold.base if hold.replaces else document.merged)
    if side.record.kind == Kind.REMOVE:
        return None
    return document.content(document.merged) if isinstance(document, LineDocument) else document.saved(side.record)


def can_keep_both(document: Document, conflict: Conflict) -> bool:
    """Within the one file. A key has one value, and a file one owner."""
    if not isinstance(document, LineDocument) or document.grammar is not MARKDOWN or is_claim(conflict):
        return conflict.kind == "delete"
    shown = set(document.versions.get(document.merged).slots)
    return all(shown.issuperset(side.slots) and not _deleted_its_lines(conflict, side) for side in conflict.sides)


def settle(document: Document, conflict: Conflict, keep: list[Side]) -> None:
    verdict = Record(kind=Kind.VERDICT, conflict=conflict.id)
    if is_held(conflict):
        _settle_hold(document, conflict, keep)
    elif is_claim(conflict):
        verdict.kind, verdict.owner = Kind.CLAIM, keep[0].record.agent
        verdict.replaces = tuple(claim.id for claim in document.disputes.claims())
    elif not isinstance(document, LineDocument):
        chosen = next((side.record for side in keep if side.record.is_write), keep[0].record)
        verdict.kind = Kind.EDIT if chosen.is_write else Kind.REMOVE
        document.with_content(verdict, document.saved(chosen))
        verdict.replaces = tuple(cause.id for cause in conflict.causes)
    elif conflict.kind == "delete":
        verdict.kind = Kind.EDIT if any(side.record.is_write for side in keep) else Kind.REMOVE
        verdict.base = document.merged
    else:
        verdict.kept = tuple(slot for side in keep for slot in side.slots)
        verdict.deleted = {slot: "" for side in conflict.sides for slot in side.slots if slot not in verdict.kept}
    document.append(verdict)


def _settle_hold(document: Document, conflict: Conflict, keep: list[Side]) -> None:
    present, held = conflict.sides
    hold, both = held.record, len(keep) > 1
    if hold.replaces:  # it was only flagged, and is in the file
        if present in keep:
            written = Version(hold.replaces, written=True)
            _apply(document, hold, document.content(hold.base), written, "", only_add=both)
    elif held in keep:
        _apply(document, hold, document.saved(hold), hold.base, hold.agent, only_add=both)


def _apply(document: Document, hold: Record, data: bytes | None, base: Version, agent: str, only_add: bool) -> None:
    """The change from `base` to `data`, carried over whatever has happened since."""
    if not isinstance(document, LineDocument):
        document.overwrite(data, agent)
    elif data is None:
        if not only_add:
            document.overwrite(None, agent)
    elif not document.holds(data, document.merged):
        base = document.merged if document.holds(None, document.merged) else base
        candidates = [Candidate(base)] if base.heads else []
        document.capture(Write(data, candidates, Source.LOCAL, agent, only_adds=only_add, accepts=(hold.id,)))


def settle_as_it_is(document: Document, conflict: Conflict) -> None:
    """Closes the conflict and leaves the merged file alone."""
    if is_held(conflict):
        document.append(Record(kind=Kind.VERDICT, conflict=conflict.id))
    elif isinstance(document, LineDocument) and can_keep_both(document, conflict):
        settle(document, conflict, conflict.sides)
    else:
        shown = set(document.versions.get(document.merged).slots) if isinstance(document, LineDocument) else set()
        settle(document, conflict, [side for side in conflict.sides if shown.issuperset(side.slots)][:1])
