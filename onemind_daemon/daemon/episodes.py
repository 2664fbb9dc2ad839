"""When a standstill has lasted long enough to be announced, and when it has been gone for long enough."""

from collections.abc import Collection

from msgspec.structs import replace

from onemind_daemon.errors import Standstill
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.home import Home
from onemind_daemon.store.standstills import Episode, is_hidden, keep_episodes, read_episodes

STEADY_S = 15.0
"""A sync client that restarts, or a mount that comes a little after the login, is no news."""
_RELAPSE_WITHIN_S = 2 * 3600
_MOST_RELAPSES = 4
_KEPT_S = 7 * 86_400
"""For so long, an end may still be announced."""


class Episodes:
    def __init__(self, home: Home, clock: Clock) -> None:
        self._home, self._clock = home, clock
        self.last = read_episodes(home)
        """By kind."""
        self._turning: dict[str, float] = {}
        """Since when each kind has been otherwise than was last announced."""

    @property
    def is_steady(self) -> bool:
        return not self._turning

    def observe(self, found: list[Standstill], unknown: Collection[str]) -> None:
        now, elapsed = self._clock.now(), self._clock.elapsed()
        present = {standstill.kind: standstill for standstill in reversed(found)}
        episodes = {kind: each for kind, each in self.last.items() if not each.ended or now - each.ended < _KEPT_S}
        turning, self._turning = self._turning, {}
        for kind in sorted({*present, *episodes}):
            last, standstill = episodes.get(kind), present.get(kind)
            lasted = elapsed - turning.get(kind, elapsed)
            if last and not last.ended:
                if standstill:
                    episodes[kind] = replace(last, standstill=standstill, is_lifting=False)
                elif not is_hidden(kind, found, unknown):
                    # What keeps coming back must stay away ever longer, up to an hour, so it is soon told no more.
                    is_over = lasted >= STEADY_S * 4**last.relapses
                    episodes[kind] = replace(last, is_lifting=True, ended=now - lasted if is_over else 0)
                    self._turning |= {} if is_over else {kind: elapsed - lasted}
            elif standstill and lasted >= STEADY_S:
                relapses = last.relapses + 1 if last and now - last.ended < _RELAPSE_WITHIN_S else 0
                episodes[kind] = Episode(standstill, now - lasted, relapses=min(relapses, _MOST_RELAPSES))
            elif standstill:
                self._turning[kind] = elapsed - lasted
        if episodes != self.last:
            keep_episodes(self._home, episodes)
        self.last = episodes
