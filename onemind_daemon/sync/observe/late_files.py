"""An old plain file is back in the store, with its old time. Did the sync client bring it late, or did a person?"""

from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Stamp
from onemind_daemon.store.machines import HEARTBEAT_S
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context


def is_put_back(context: Context, document: Document, state: ReplicaState, data: bytes, stamp: Stamp) -> bool:
    """True only if it can no longer be in transit. `state` is still that of the file which it has replaced."""
    if document.holds(None, document.merged):
        return _is_back_from_the_trash(context, document, state, stamp)
    if document.holds(data, document.merged) or context.journal.segments.was_rewound(document.path):
        return False
    alike = document.stamped_with(stamp.digest)
    records = [record for record in alike if record.stamp and record.stamp.matches(stamp)]
    history = document.loaded_history
    later = (held for held in state.trail if any(map(history.shown_by(held.version), records)))
    if not (successor := next((held for held in later if not document.holds(data, held.version)), None)):
        return False
    if not context.others:
        return True
    if context.clock.now() - successor.at <= timers.JOURNAL_LAG.seconds:
        return False
    if stamp.mtime_ns / 1e9 > successor.at:
        return False  # its writer's clock is ahead, and a sync client brings the later time again and again
    writers, here = {record.machine for record in records}, context.journal.name
    was_delivered = stamp.digest in state.recent_digests and all(record.machine != here for record in alike)
    # A laptop may send its journal, and fall asleep before it has sent the file.
    may_still_send = (m for m in context.others if m.card.name in writers and m.last_heard < successor.at + HEARTBEAT_S)
    return here in writers or was_delivered or not any(may_still_send)


def _is_back_from_the_trash(context: Context, document: Document, state: ReplicaState, stamp: Stamp) -> bool:
    """For a while, another machine's last write may still be coming."""
    if state.digest or not state.trail:
        return False
    last_own = state.trail[0].version
    if last_own.written and document.holds(None, last_own) and state.recent_digests[-1:] == [stamp.digest]:
        return True  # the very file that was missed here, as after a rename and back
    return not context.others or context.clock.now() - state.trail[-1].at > timers.JOURNAL_LAG.seconds
