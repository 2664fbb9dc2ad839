"""Two machines share Codex's settings through dotfiles. `agent remove` on one takes out the hooks of both.

The other puts them back, once. Entries that go missing while no machine gives up the agent were taken out by the user.
"""

from collections.abc import Iterable

from msgspec import Struct

from onemind_daemon.adapters.patches import ConfigPatch, Launcher
from onemind_daemon.disk.reading import reason_of
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Workspace

_NEWS_TAKES_S = 86_400
"""The dotfiles may arrive this long before the store tells of the removal."""


class _Watch(Struct):
    machines: set[str] = set()
    """The others that have had the agent while its entries were in place here."""
    missing_since: float = 0


def put_back_entries(context: Context, spaces: Iterable[Workspace]) -> None:
    if context.door.is_idle or not context.online:
        return
    for space in (space for space in spaces if space.adapter.is_coding and space.reachable):
        key, now = f"settings in {space.folder}", context.clock.now()
        watch = context.database.fact(key, _Watch, _Watch())
        present = {machine.card.name for machine in context.others if space.name in machine.card.agents}
        if not (watch.machines or present):
            continue
        patches = space.adapter.patches(space.agent, Launcher(context.home.root))
        entries = [patch for patch in patches if patch.path.is_relative_to(space.folder)]
        if all(entry.was_left_in() for entry in entries):
            watch = _Watch(watch.machines | present)
        elif not watch.machines - present:
            watch = _Watch(watch.machines, watch.missing_since or now)
        else:
            if now - (watch.missing_since or now) < _NEWS_TAKES_S:
                _install(context, entries)
            watch = _Watch()
        context.database.note(key, watch)


def _install(context: Context, entries: list[ConfigPatch]) -> None:
    for patch in entries:
        try:
            patch.install(context.door, context.rescue)
        except (Refusal, OSError) as error:
            cause = error.cause if isinstance(error, Refusal) else f"It cannot be written: {reason_of(error)}."
            message = f"Another machine has taken out OneMind's part, which this one needs. {cause}"
            context.tell(Problem(str(patch.path), message, "Remove the cause, then run `onemind up`."))
