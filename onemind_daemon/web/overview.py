"""Machines, agents and problems at a glance."""

from onemind_daemon.bridge.upkeep import keep_up
from onemind_daemon.daemon.status import status_as_last_synced
from onemind_daemon.errors import Problem
from onemind_daemon.history import entries
from onemind_daemon.history.paths import EVERYTHING
from onemind_daemon.web.site import Done, Given, Site, View

_RECENT, _MOST_PROBLEMS = 8, 20


def screen(site: Site, given: Given) -> View:
    status = status_as_last_synced(site.home)
    with site.looking() as engine:
        recent, known = entries.log(engine, EVERYTHING, _RECENT), engine.manifest.agents
    warnings = [] if site.stand_in else status.warnings  # they would be about the user's real agents
    of_conflicts = {Problem.of_conflict(conflict.path, conflict.kind) for conflict in status.conflicts}
    problems = [problem for problem in (*status.problems, *warnings) if problem not in of_conflicts]
    return {
        "status": status,
        "problems": problems[:_MOST_PROBLEMS],
        "more_problems": len(problems[_MOST_PROBLEMS:]),
        "to_decide": status.doubts + sum(status.to_review.values()) + len(site.facts_to_review()),
        "elsewhere": {name: entry for name, entry in known.items() if name not in (a.name for a in status.agents)},
        "recent": recent,
    }


def sync(site: Site, given: Given) -> Done:
    with site.acting() as engine:
        engine.report("bridge", keep_up(engine.reader()))
    return Done("Synced.")
