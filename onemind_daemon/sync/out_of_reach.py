"""Files that cannot be had just now: online only, or held open by a program on Windows. Only they wait."""

from onemind_daemon.disk import sharing
from onemind_daemon.errors import Standstill
from onemind_daemon.store.online_only import problem_of_downloads
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.plan import held_open

_SUBJECT = ("out of reach",)
_ASK_AGAIN_S = 0.5


def released(context: Context) -> set[str]:
    """The shared files of which a replica was held open, and is no longer. No event says that."""
    free = [location for location in context.held_open if not sharing.is_held_open(location)]
    return {context.held_open.pop(location) for location in free}


def report(context: Context) -> bool:
    """Returns whether downloads have just stopped standing still. While they do, only an arrival needs a step."""
    stood_still = any(isinstance(problem, Standstill) for problem in context.problems.get(_SUBJECT, ()))
    context.timers.begin(_SUBJECT)
    lasting = [location for location in context.held_open if context.timers.over(_SUBJECT, location, timers.HELD_OPEN)]
    context.timers.end(_SUBJECT)
    online_only = problem_of_downloads()
    context.problems[_SUBJECT] = [*map(held_open, lasting), *filter(None, [online_only])]
    stands_still = isinstance(online_only, Standstill)
    if (context.held_open or (online_only and not stands_still)) and not context.timers.hurry:
        context.timers.wake(_SUBJECT, _ASK_AGAIN_S)
    return stood_still and not stands_still
