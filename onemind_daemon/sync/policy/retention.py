"""Once a day, old deleted text leaves this machine's part of the journal."""

from onemind_daemon.store.erasure import RETENTION_DAYS, Cutoffs, erase_expired
from onemind_daemon.sync.context import Context

_DAY_S = 86_400


def expire_daily(context: Context) -> None:
    database, journal, now = context.database, context.journal, context.clock.now()
    if not context.online or abs(now - database.fact("expired at", float, 0.0)) < _DAY_S:
        return
    database.note("expired at", now)
    before, cutoffs = database.fact("cutoffs", Cutoffs, Cutoffs()), _cutoffs(context, now)
    database.note("cutoffs", cutoffs)
    # Only files with a change that has come of age since the last time need to be loaded.
    paths = database.fact("expiry put off", set[str], set())
    paths.update(journal.paths_with_deletions(before.final, cutoffs.final))
    paths.update(journal.paths_with_deletions(before.revocable, cutoffs.revocable))
    # A replica that is behind still has the text, which would pass for new once history has lost it.
    behind = paths.intersection(journal.unsettled())
    database.note("expiry put off", paths)  # all of them, should this be cut short
    for path in sorted(paths - behind):
        if not erase_expired(journal, journal.document(path), journal.own_records(path), cutoffs):
            behind.add(path)
        journal.shed()
    database.note("expiry put off", behind)


def _cutoffs(context: Context, now: float) -> Cutoffs:
    """By what was heard a day ago or more: a machine's card can arrive ahead of its journal."""
    final = now - RETENTION_DAYS * _DAY_S
    heard = context.database.fact("heard", dict[str, float], {})
    context.database.note("heard", {machine.id: machine.last_heard for machine in context.others})
    return Cutoffs(final, min([final, *(heard.get(machine.id, 0) - 30 * _DAY_S for machine in context.others)]))
