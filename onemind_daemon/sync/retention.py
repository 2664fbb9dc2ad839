"""Once a day, old deleted text leaves this machine's part of the journal."""

from onemind_daemon.store.erasure import RETENTION_DAYS, erase_expired
from onemind_daemon.sync.context import Context

_DAY_S = 86_400


def expire_daily(context: Context) -> None:
    database, now = context.database, context.clock.now()
    last = database.fact("expired at", float, 0.0)
    if context.dry_run or not context.online or abs(now - last) < _DAY_S:
        return
    database.note("expired at", now)
    # Only files with a change that has come of age since the last time need to be loaded.
    aged = """SELECT DISTINCT path FROM records WHERE json_extract(CAST(line AS TEXT), '$.time') BETWEEN ? AND ?
              AND (instr(line, CAST('"deleted"' AS BLOB)) OR instr(line, CAST('"replaces"' AS BLOB)))"""
    for path in database.column(aged, *(time - RETENTION_DAYS * _DAY_S for time in (min(last, now), now))):
        own = database.column("SELECT id FROM records WHERE path = ? AND segment IS NOT ''", path)
        erase_expired(context.journal, context.journal.document(path), set(own), now)
        context.journal.shed()
