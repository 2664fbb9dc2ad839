"""Bob's `report` has moved to `report-bob`, and a save that was made from its files turns up under the old name.

Only the machine that moved it acts on that, so that it is done once.
"""

from collections.abc import Iterator

from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.infer.fit import tells
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Doubt, Kind, Record, Version
from onemind_daemon.merge.whole.document import WholeDocument
from onemind_daemon.merge.writes import Candidate, Write
from onemind_daemon.store import layout
from onemind_daemon.sync.context import Context


def pass_on(context: Context, name: str, document: Document) -> None:
    for parting, moved in _partings(context, name, document):
        before = moved.merged
        if isinstance(document, WholeDocument):
            _pass_on_versions(context, document, parting, moved)
        elif isinstance(document, LineDocument) and isinstance(moved, LineDocument):
            _pass_on_own_save(context, document, parting, moved)
            _doubt_what_saves_lacked(document, parting, moved)
        if moved.merged != before:
            context.timers.wake(moved.path, 0)


def _partings(context: Context, name: str, document: Document) -> Iterator[tuple[Record, Document]]:
    """The records by which this machine took a skill's part out of the file, each with the file that it began."""
    journal = context.journal
    acts = {r.act: r for r in document.history.records.values() if r.act and r.machine == journal.name}
    for other in (other for other in journal.skills() if other.startswith(f"{name}-")) if acts else ():
        moved = journal.document(layout.in_skill(other, document.path))
        first = next(iter(moved.history.records.values()), None)
        if first and first.act in acts and not first.moved_from:
            yield acts[first.act], moved


def _pass_on_versions(context: Context, document: WholeDocument, parting: Record, moved: Document) -> None:
    """An edit of a script belongs to that script's skill, whoever made it."""
    for write in document.left_behind_by(parting):
        data, writes = document.saved(write), {r.digest: r for r in moved.history.records.values() if r.is_write}
        base = next((writes[old] for old in document.digests_before(write) if old in writes), None)
        is_outdated = (write.is_anonymous or not write.replaces) and write.digest in document.digests_before(parting)
        with context.journal.one_act():
            if data is not None and not (is_outdated or moved.holds(data, moved.merged)):
                moved.capture(Write(data, [Candidate(base.version)] if base else [], agent=write.agent))
            document.remove(write.version, "")


def _pass_on_own_save(context: Context, document: LineDocument, parting: Record, moved: Document) -> None:
    """Bob saves a file of his skill just after it has moved, and while his workspace still has the old folder."""
    history = document.history
    save = next((record for record in reversed(history.records.values()) if record.is_write), None)
    if not save or save.act or save.machine != parting.machine or save.is_anonymous or not history.knows(save, parting):
        return
    base, data, theirs = map(document.content, (save.base, save.version, Version(save.parents)))
    if base and data and base != theirs and moved.holds(base, moved.merged):
        with context.journal.one_act():
            moved.overwrite(data, save.agent)
            document.overwrite(theirs)


def _doubt_what_saves_lacked(document: LineDocument, parting: Record, moved: LineDocument) -> None:
    """Ann was shown Bob's lines, and saved without one. She may only have wanted it out of her own skill."""
    weave, history = document.weave, document.history
    for save in weave.writes:
        if save.act or save.additive or history.shown_by(save.base)(parting) or _is_delivery(document, save):
            continue
        was_applied = save.kind == Kind.EDIT and save.machine == parting.machine and history.knows(parting, save)
        lacked = [] if was_applied else list(weave.deletions(save))
        if save.doubt and not document.disputes.is_closed(save.id, [save]):
            lacked += save.doubt.kept
        lines = (weave.slots[slot].text for slot in lacked if slot in weave.slots)
        if texts := set(map(essence, filter(tells, lines))):
            _doubt(moved, texts, save.agent)


def _is_delivery(document: Document, save: Record) -> bool:
    own = (record.stamp for record in document.stamped if not record.is_anonymous)
    return save.is_anonymous and any(stamp and save.stamp and stamp.matches(save.stamp) for stamp in own)


def _doubt(moved: LineDocument, texts: set[str], agent: str) -> None:
    """About the lines that read like that, unless there has been one already."""
    shown = moved.versions.get(moved.merged)
    doubted = moved.weave.places(slot for save in moved.weave.writes if save.doubt for slot in save.doubt.kept)
    lines = zip(shown.slots, shown.lines, strict=True)
    if kept := tuple(slot for slot, line in lines if essence(line) in texts and slot not in doubted):
        moved.append(Record(kind=Kind.EDIT, agent=agent, base=moved.merged, doubt=Doubt(moved.merged, kept)))
