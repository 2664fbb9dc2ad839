"""The saves, and going back on them."""

import math
import time

from onemind_daemon.history import entries, paths
from onemind_daemon.history.restore import Restoration, restoration
from onemind_daemon.history.undo import undo_of
from onemind_daemon.store.clock import iso_time, parse_time
from onemind_daemon.sync.engine import Engine
from onemind_daemon.web.site import Done, Given, Page, Site, View, address, page_number

_SAVES = 15


def screen(site: Site, given: Given) -> View:
    number, since = page_number(given), parse_time(given["since"]) if given["since"] else -math.inf
    with site.looking() as engine:
        path = paths.shared_path(engine, given["path"]) if given["path"] else paths.EVERYTHING
        saves = Page.of(entries.log(engine, path, number * _SAVES + 1, given["agent"], since), number, _SAVES)
        diffs = {entry.id: entries.diff_of(engine, entry).splitlines() for entry in saves.items}
        return {"saves": saves, "diffs": diffs, "agents": [*engine.manifest.agents]}


def undo_preview(site: Site, given: Given) -> View:
    since = parse_time(given["since"]) if given["agent"] else time.time()
    with site.looking() as engine:
        outcome = undo_of(engine, given["id"], given["agent"], since).outcome()
    return {"outcome": outcome, "since": iso_time(since)}


def undo(site: Site, given: Given) -> Done:
    with site.acting() as engine:
        plan = undo_of(engine, given["id"], given["agent"], parse_time(given["since"]))
        plan.outcome().require_as_shown(given["shown"])
        plan.carry_out()
    return Done("Taken back, on every machine. This too can be undone.", address("history"))


def restore_preview(site: Site, given: Given) -> View:
    with site.looking() as engine:
        return {"outcome": _restoration(engine, given).outcome}


def restore(site: Site, given: Given) -> Done:
    with site.acting() as engine:
        (plan := _restoration(engine, given)).outcome.require_as_shown(given["shown"])
        plan.carry_out(engine)
    return Done("Restored, on every machine. This can be undone.", address("history", path=given["path"]))


def _restoration(engine: Engine, given: Given) -> Restoration:
    to = entries.moment(engine, given["id"]) if given["id"] else None
    return restoration(engine, paths.shared_path(engine, given["path"]), to)
