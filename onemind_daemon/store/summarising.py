"""Writes a document's summary: whether its file exists, its conflicts and its doubts."""

from onemind_daemon.merge.document import Document
from onemind_daemon.merge.doubts import OpenDoubt
from onemind_daemon.store import layout, team_header
from onemind_daemon.store.review_items import DOUBT, LAPSE_DAYS, Fate, ReviewItem, ReviewLine
from onemind_daemon.store.summaries import ConflictSide, OpenConflict, Summaries

_LONGEST_SIDE = 2000


def summarise(summaries: Summaries, document: Document, settled: bool) -> None:
    """Notes what other passes and commands need to know without loading the document."""
    conflicts = [
        OpenConflict(
            conflict.id,
            document.path,
            conflict.kind,
            [
                ConflictSide(s.record.machine, s.record.agent, s.record.time, s.text and s.text[:_LONGEST_SIDE])
                for s in conflict.sides
            ],
        )
        for conflict in document.conflicts()
        if not team_header.is_bookkeeping(document.path, conflict) and not layout.is_receipt(document.path)
    ]
    note_doubts(summaries, document)
    if settled and not document.merged.heads:
        summaries.forget_summary(document.path)
    else:
        summaries.note_summary(document.path, not document.holds(None, document.merged), settled, conflicts)


def note_doubts(summaries: Summaries, document: Document) -> None:
    items = (_as_item(doubt, document.forgotten) for doubt in document.doubts())
    summaries.note_review_items(document.path, [item for item in items if item.lines])


def _as_item(doubt: OpenDoubt, forgotten: set[str]) -> ReviewItem:
    fates = {
        Fate.KEPT: doubt.kept,
        Fate.DROPPED: doubt.dropped,
        Fate.IGNORED: doubt.ignored,
        Fate.APPLIED: doubt.applied,
    }
    lines = [
        ReviewLine(line.text[:_LONGEST_SIDE], line.record.agent, line.record.machine, line.record.time, fate)
        for fate, found in fates.items()
        for line in found
        if line.text.strip() and line.record.id not in forgotten
    ]
    save, has_all_text = doubt.save, all(line.fate in (Fate.KEPT, Fate.APPLIED) for line in lines)
    lapses = save.time + LAPSE_DAYS * 86_400 if has_all_text else None
    return ReviewItem(save.id, DOUBT, save.path, save.agent, save.machine, save.time, lines, lapses)
