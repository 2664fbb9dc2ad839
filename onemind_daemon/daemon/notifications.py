"""Telling a person once of each conflict, each agent that needs a decision, each standstill and its end.

There is no queue. The log, the desktop and `on_conflict` each have a list of what has got through to them, and are
sent what holds now and is not on it. So a failure is tried again, also after a restart, and nothing stale is sent.
It has a thread of its own: it holds nothing up, and goes on when the loop cannot.
"""

import contextlib
import math
import threading
from collections.abc import Callable, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.adapters.patches import Launcher
from onemind_daemon.daemon.couriers import POPUP, Courier, has_desktop
from onemind_daemon.daemon.episodes import Episodes
from onemind_daemon.daemon.lookout import Lookout
from onemind_daemon.daemon.news import News, compose, details_of, screen_for, topic_of
from onemind_daemon.daemon.presence import STUCK, pause_of_daemon
from onemind_daemon.daemon.to_do import closed_agents, new_agents, waiting_skills
from onemind_daemon.disk import own_files
from onemind_daemon.errors import Log, Problem, Standstill
from onemind_daemon.local.setup import Setup
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.settings import Identity
from onemind_daemon.store.standstills import Episode
from onemind_daemon.store.summaries import OpenConflict
from onemind_daemon.sync.engine import Engine

HUNG_S = 90.0
"""Just short of systemd's watchdog, so that it is told even if each restart hangs again."""
HELD_UP_S = 600.0
_BURST_S = 2.0
UNEXPLAINED_S = 120.0
"""A whole file that is several saves ahead of its journal looks like their rival, until the last of them arrives."""
_TICK_S, IDLE_TICK_S = 0.25, 5.0
_LAST_ERRAND_S = 1.0
_LOG, _DESKTOP, _COMMAND = "log", "desktop", "on_conflict"


class _FromLoop(Struct, frozen=True):
    identity: Identity
    decisions: dict[str, News] | None = None
    """By key. None until the engine has made a step."""
    standstills: list[Standstill] = []
    pause: Standstill | None = None


class Notifier:
    def __init__(self, setup: Setup, log: Log, clock: Clock, silent_for: Callable[[], float]) -> None:
        self._home, self._log, self._clock = setup.home, log, clock
        self._from_loop, self._silent_for = _FromLoop(setup.identity), silent_for
        self._step_since: float | None = None
        self._newcomers: list[Problem] | None = None
        self._stirred, self._stopping = threading.Event(), False
        self.lookout = Lookout(setup.home, log, clock, self._stirred.set)
        self._episodes = Episodes(setup.home, clock)
        self._couriers = {name: Courier(name, log, clock) for name in (_DESKTOP, _COMMAND)}
        self._told = self._read_told()
        self._burst_ends: float | None = None
        self._first_met: dict[str, float] = {}
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> "Notifier":
        self._thread.start()
        self.lookout.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._stirred.set()
        self._thread.join(3 * _LAST_ERRAND_S)

    def note_step(self) -> None:
        """Before each step, and whenever it gets somewhere."""
        self._step_since = self._clock.elapsed()

    def check(self, engine: Engine, is_full_pass: bool = False) -> None:
        """After each step that succeeded, and between the batches of a long one."""
        if is_full_pass or self._newcomers is None:
            self._newcomers = list(new_agents(engine.setup))
        decisions: dict[str, News] = {conflict.id: conflict for conflict in engine.history.conflicts()}
        closed = closed_agents(engine.setup.agents, engine.manifest.agents)
        decisions |= {f"closed {each.path}": each for each in closed}
        decisions |= {f"new {each.path}": each for each in self._newcomers}
        decisions |= {f"code {id}": each for id, each in waiting_skills(engine.reader()).items()}
        standstills = [problem for problem in engine.problems() if isinstance(problem, Standstill)]
        self._hear(_FromLoop(engine.setup.identity, decisions, standstills))
        self.lookout.follow(engine.store, engine.members.id)

    def note_pause(self, reason: str) -> None:
        """After each step that failed. What the engine found before still holds."""
        self._hear(replace(self._from_loop, pause=pause_of_daemon(self._home, reason)))

    def _hear(self, from_loop: _FromLoop) -> None:
        self._step_since = None
        if from_loop != self._from_loop:
            self._from_loop = from_loop
            self._stirred.set()

    def _work(self) -> None:
        is_busy = False
        while not self._stopping:
            self._stirred.wait(_TICK_S if is_busy else IDLE_TICK_S)
            self._stirred.clear()
            try:
                is_busy = self.tell()
            except Exception:
                is_busy = False
                self._log("failed", exc_info=True)
        self.wait_for_couriers(_LAST_ERRAND_S)  # or what they deliver would be sent again after the restart
        self.tell()

    def wait_for_couriers(self, seconds: float) -> None:
        for courier in self._couriers.values():
            courier.wait(seconds)

    def tell(self) -> bool:
        """Sends what is due. Returns whether there is more to come."""
        from_loop, beyond = self._from_loop, self.lookout.findings
        found = [*filter(None, [from_loop.pause, self._stuck()]), *from_loop.standstills, *beyond.standstills]
        self._episodes.observe(found, beyond.unknown if from_loop.decisions is not None else list(self._episodes.last))
        episodes = {f"{kind} {each.since:.0f} {each.ended:.0f}": each for kind, each in self._episodes.last.items()}
        news = episodes | (from_loop.decisions or {})
        told = {name: set(self._told.get(name, ())) for name in (_LOG, *self._couriers)}
        told[_LOG] |= self._write_to_log({key: each for key, each in news.items() if key not in told[_LOG]})
        logged = {key: each for key, each in news.items() if key in told[_LOG]}
        waiting = [self._send(name, logged, told[name], from_loop.identity) for name in self._couriers]
        self._keep_told(told if from_loop.decisions is None else {name: told[name] & news.keys() for name in told})
        return any(waiting) or len(logged) < len(news) or not self._episodes.is_steady

    def _stuck(self) -> Standstill | None:
        since, remedy = self._step_since, "Then it goes on by itself; otherwise run `onemind service restart`."
        if self._silent_for() > HUNG_S:
            message, advice = "The daemon hangs.", "If a network mount has stopped answering, bring it back."
        elif since is not None and self._clock.elapsed() - since > HELD_UP_S:
            message, advice = "The daemon is held up.", "End any `onemind` command that is suspended or waits for you."
        else:
            return None
        return Standstill(str(self._home.root), message, f"{advice} {remedy}", STUCK)

    def _write_to_log(self, news: dict[str, News]) -> set[str]:
        """Returns the keys of what it wrote. Conflicts wait a moment, so that a burst makes one notification."""
        now = self._clock.elapsed()
        self._first_met = {key: self._first_met.get(key, now) for key, each in news.items() if _may_be_early(each)}
        news = {key: each for key, each in news.items() if now >= self._first_met.get(key, -math.inf) + UNEXPLAINED_S}
        conflicts = {key for key, each in news.items() if isinstance(each, OpenConflict)}
        burst_ends = now + _BURST_S if self._burst_ends is None else self._burst_ends
        self._burst_ends = burst_ends if conflicts and now < burst_ends else None
        due = {key: each for key, each in news.items() if key not in conflicts or self._burst_ends is None}
        for each in due.values():
            if isinstance(each, OpenConflict):
                self._log("conflict", id=each.id, path=each.path, kind=each.kind)
            elif isinstance(each, Episode):
                self._log("standstill over" if each.ended else "standstill", **details_of(each))
        return set(due)

    def _send(self, name: str, news: dict[str, News], told: set[str], identity: Identity) -> bool:
        """Adds to `told` what has got through. Returns whether anything has yet to."""
        if (courier := self._couriers[name]).is_out:
            return True
        told.update(courier.take_receipts())
        if not (command := _command_of(name, identity)):
            told.update(key for key, each in news.items() if topic_of(each) == "end")  # no news, once it is turned on
            return False
        untold = {key: each for key, each in news.items() if key not in told}
        if name == _COMMAND:  # it is promised conflicts or standstills
            untold = {key: each for key, each in untold.items() if not isinstance(each, Problem)}
        if untold and not self._stopping:
            topic = topic_of(next(iter(untold.values())))
            chosen = {key: each for key, each in untold.items() if topic_of(each) == topic}
            letter = compose(list(chosen.values()), identity.machine)
            on_click = Launcher(self._home.root).command("ui", "--notified-of", screen_for(list(chosen.values())))
            text = msgspec.json.encode((letter.title, letter.message, *on_click) if name == _DESKTOP else letter)
            courier.send(command, text, set(chosen))
        return bool(untold)

    def _read_told(self) -> dict[str, set[str]]:
        try:
            return msgspec.json.decode(self._home.announced.read_bytes(), type=dict[str, set[str]])
        except (OSError, msgspec.DecodeError, UnicodeError):
            return {}

    def _keep_told(self, told: dict[str, set[str]]) -> None:
        if (told := {name: keys for name, keys in told.items() if keys}) != self._told:
            self._told = told
            with contextlib.suppress(OSError):
                own_files.write(self._home.announced, msgspec.json.encode(told, order="deterministic"), 0o600)


def _may_be_early(news: News) -> bool:
    """One side was found in the store, on another machine than the one that wrote the other."""
    if not isinstance(news, OpenConflict) or news.kind != "binary":
        return False
    return any(not side.agent for side in news.sides) and len({side.machine for side in news.sides}) > 1


def _command_of(courier: str, identity: Identity) -> str | Sequence[str] | None:
    if courier == _COMMAND:
        return identity.on_conflict or None
    return POPUP if has_desktop() and identity.notifications is not False else None
