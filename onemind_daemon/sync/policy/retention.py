"""Once a day, this machine says what it has read, and old deleted text leaves its part of the journal."""

import contextlib
import math
from pathlib import Path

from onemind_daemon.errors import Refusal
from onemind_daemon.merge.graph import Graph
from onemind_daemon.merge.records import Record
from onemind_daemon.store import acknowledgements, record_index
from onemind_daemon.store.acknowledgements import Acknowledgements, Heads
from onemind_daemon.store.erasure import RETENTION_DAYS, erase_expired, outlive_bases
from onemind_daemon.store.machines import all_machines
from onemind_daemon.store.membership import EXPIRED_UNTIL
from onemind_daemon.store.segments import segments_in
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.policy.calendar import DAY_S, Calendar


def expire_daily(context: Context, store: Path) -> None:
    database, now = context.database, context.clock.now()
    calendar = database.fact("calendar", Calendar, Calendar())
    if not context.online or context.door.is_idle or abs(now - calendar.now) < DAY_S:
        return
    _take_over_from_leavers(context, store)
    last_rows = record_index.last_rows(database)
    new_since = calendar.last_row
    calendar.turn(now, max(last_rows.values(), default=0))
    deletions = record_index.deletions(database)
    before, cutoff = database.fact(EXPIRED_UNTIL, float, -math.inf), calendar.surely_past - RETENTION_DAYS * DAY_S
    # Only files with a deletion that has come of age since the last time need to be loaded.
    due = database.fact("expiry put off", set[str], set())
    for path, row, time in deletions:
        if any(date < cutoff and (before <= date or row > new_since) for date in (time, calendar.date_of(row, time))):
            due.add(path)
    calendar.forget_before(min(before, cutoff))
    database.note("calendar", calendar)
    database.note(EXPIRED_UNTIL, cutoff)
    database.note("expiry put off", due)  # all of them, should this be cut short
    # A replica that is behind still has the text, which would pass for new once history has lost it.
    behind = set(context.journal.unsettled())
    if context.others:
        _acknowledge(context, {path: last_rows[path] for path, _, _ in deletions if path not in behind})
    database.note("expiry put off", due - _expire(context, due - behind, calendar, cutoff))


def _take_over_from_leavers(context: Context, store: Path) -> None:
    """Only its keeper erases old text from a journal, so a machine that has left needs an heir. The lowest id is it."""
    journal = context.journal
    leavers = [each.id for each in all_machines(store) if each.retired and each.id != journal.id]
    with_history = [id for id in leavers if any(segments_in(journal.segments.folder_of(id)))]
    if with_history and all(journal.id < other.id for other in context.others):
        with contextlib.suppress(Refusal, OSError):  # some of it has yet to arrive, so tomorrow will do
            context.members.retire(with_history)


def _acknowledge(context: Context, last_rows: dict[str, int]) -> None:
    """These files' replicas are in step with all that this machine has read."""
    journal, read = context.journal, context.database.fact("read", dict[str, tuple[int, Heads]], {})
    for path, row in last_rows.items():
        if path not in read or read[path][0] != row:
            read[path] = row, journal.document(path).merged.heads
            journal.shed()
    context.database.note("read", read)
    with contextlib.suppress(OSError):  # a store that cannot be written is reported elsewhere
        acknowledgements.publish(journal.segments.folder_of(journal.id), (heads for _, heads in read.values()))


def _expire(context: Context, paths: set[str], calendar: Calendar, cutoff: float) -> set[str]:
    """Returns those in which nothing has to wait."""
    journal, done = context.journal, set[str]()
    others = Acknowledgements(journal.segments.folder_of(machine.id) for machine in context.others if paths)
    earlier = journal.segments.earlier_records() if paths else set()
    for path in sorted(paths):
        document = journal.document(path)
        history, rows = document.history, record_index.rows_of(context.database, path)
        old = {id for id, record in history.records.items() if calendar.date_of(rows[id], record.time) < cutoff}
        final = _final(history, old, others)
        if len(claiming := [record for record in history.records.values() if record.time < cutoff]) > len(final):
            outlive_bases(journal, document, claiming)
        is_erased = erase_expired(journal, document, journal.own_records(path) | (earlier & rows.keys()), final)
        if is_erased and len(final) == len(old) and not history.incomplete:
            done.add(path)
        journal.shed()
    return done


def _final(history: Graph, old: set[str], others: Acknowledgements) -> list[Record]:
    """Whatever its time says, no record is older than its parents."""
    final: dict[str, Record] = {}
    acknowledged = others.beyond_dispute(history)
    for record in history.records.values():
        if record.id in old and history.within(acknowledged, record) and all(p in final for p in record.parents):
            final[record.id] = record
    return list(final.values())
