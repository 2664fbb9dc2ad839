"""A plain file goes missing after it has outlived a deletion. That may be the same deletion, arriving late.

So it is put back. But perhaps it only seemed to outlive one: Ann deleted it and made it anew, and her new file came
ahead of her journal. Once the journal says so, whoever deleted it here has meant the new one.
"""

from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import REWRITTEN_MTIME_S, Kind, Record, Version
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.sync.context import Context

_DELETION_TRAVELS_S = 86_400


def may_be_one(context: Context, document: Document) -> bool:
    """Another machine may also have removed it: it held the file's return, since the journal had yet to explain it."""
    if not context.others:
        return False
    document.load_all()  # a checkpoint keeps no holds
    since = context.clock.now() - _DELETION_TRAVELS_S
    early = (hold for hold in document.disputes.early_holds() if hold.time > since and hold.digest)
    return any(document.holds(None, hold.base) for hold in early) or document.has_beaten_removal(since)


def note(document: Document, state: ReplicaState) -> None:
    """Remembers what went missing, if a journal may yet explain that file."""
    last = next((record for record in reversed(document.stamped_with(state.digest)) if record.is_write), None)
    if last and last.is_anonymous:
        state.missed = last.id


def take_deletion(document: Document, state: ReplicaState) -> Version | None:
    """The version that went missing, once it is clear that this was no echo."""
    if not state.missed or not (seen := document.history.records.get(state.missed)):
        return None
    verdicts = (record for record in document.history.records.values() if record.conflict and record.kind != Kind.HOLD)
    if document.holds(None, document.merged) or any(document.history.knows(each, seen) for each in verdicts):
        state.missed = ""  # a person has decided since
    elif (origin := _origin(document, seen)) and not document.has_beaten_removal(since=0):
        state.missed = ""
        return origin.version
    return None


def _origin(document: Document, seen: Record) -> Record | None:
    """Another machine's record of the same file."""
    others = (record for record in document.stamped if record.machine != seen.machine)
    same = (r for r in others if r.stamp and seen.stamp and r.stamp.matches(seen.stamp, REWRITTEN_MTIME_S))
    return min(same, key=lambda record: record.seniority, default=None)
