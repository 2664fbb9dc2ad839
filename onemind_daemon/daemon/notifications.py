"""Telling a person once about each conflict and each agent that was closed, without ever holding up the loop."""

import json
import os
import re
import shlex
import subprocess
import sys
import threading
from collections.abc import Sequence
from queue import SimpleQueue

import msgspec

from onemind_daemon.daemon.to_do import closed_agents, new_agents
from onemind_daemon.errors import Log, Problem
from onemind_daemon.store.settings import Identity
from onemind_daemon.store.summaries import OpenConflict
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.timers import Delay, Timers

POPUP = (sys.executable, "-P", "-m", "onemind_daemon.daemon.popup")

_BURST = Delay(2)
_PATIENCE_S = 20
_LISTED = 4
_SIGNS_OF_A_DESKTOP = ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY")
_SUBJECT = ("notifications",)


def describe(conflict: OpenConflict) -> str:
    names = [side.name for side in conflict.sides]
    writer = names[-1] if conflict.sides[-1].agent else "Someone in the store"
    if len(conflict.paths) > 1:
        return f"{writer} deleted, cut or put back old copies of {len(conflict.paths)} files in {conflict.path}."
    if conflict.kind == "reset":
        return f"{writer} emptied, cut, reset or brought back {conflict.path}."
    if conflict.kind == "owner" and conflict.sides[0].text:
        return f"{' and '.join(names)} both claimed {conflict.path}."
    if conflict.kind == "owner":
        return f"{writer} changed {conflict.path}, which belongs to {conflict.sides[0].agent}."
    if conflict.kind == "delete":
        return f"{names[0]} edited {conflict.path}, and {names[-1]} deleted it."
    return f"{' and '.join(names)} changed {conflict.path} in different ways."


def compose(conflicts: Sequence[OpenConflict]) -> tuple[str, str]:
    lines = [re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", describe(conflict)) for conflict in conflicts[:_LISTED]]
    if len(conflicts) == 1:
        return "OneMind needs a decision", f"{lines[0]}\nNothing was lost. Run: onemind resolve {conflicts[0].id}"
    more = [f"And {len(conflicts) - _LISTED} more."] if len(conflicts) > _LISTED else []
    return f"OneMind needs {len(conflicts)} decisions", "\n".join(
        [*lines, *more, "Nothing was lost. Run: onemind resolve"]
    )


def has_desktop() -> bool:
    return sys.platform != "linux" or not os.environ.keys().isdisjoint(_SIGNS_OF_A_DESKTOP)


def words_of(command: str | Sequence[str]) -> list[str]:
    """Raises ValueError."""
    words = shlex.split(command, posix=os.name != "nt") if isinstance(command, str) else command
    return [os.path.expanduser(word) for word in words]


class Notifier:
    def __init__(self, log: Log, timers: Timers) -> None:
        self._log, self._timers = log, timers
        self._newcomers: list[Problem] = []
        self._popups, self._commands = _Runner(log), _Runner(log)

    def check(self, engine: Engine, is_full_pass: bool = False) -> None:
        self._newcomers = list(new_agents(engine.setup)) if is_full_pass else self._newcomers
        conflicts = engine.history.conflicts()
        closed = {f"closed {each.path}": each for each in closed_agents(engine.setup.agents, engine.manifest.agents)}
        closed |= {f"new {each.path}": each for each in self._newcomers}
        told = engine.history.announced() & {*closed, *(conflict.id for conflict in conflicts)}
        for key in closed.keys() - told:
            told.add(key)
            text = f"{closed[key].message}\n{closed[key].remedy}"
            self._pop_up(f"OneMind needs a decision on {closed[key].path}", text, engine.setup.identity)
        self._timers.begin(_SUBJECT)
        if (new := [c for c in conflicts if c.id not in told]) and self._timers.over(_SUBJECT, None, _BURST):
            told.update(conflict.id for conflict in new)
            self._tell(new, engine.setup.identity)
        self._timers.end(_SUBJECT)
        engine.history.note_announced(told)

    def _pop_up(self, title: str, message: str, identity: Identity) -> None:
        if has_desktop() and identity.notifications is not False:
            self._popups.run(POPUP, json.dumps([title, message]))

    def _tell(self, conflicts: list[OpenConflict], identity: Identity) -> None:
        title, message = compose(conflicts)
        for conflict in conflicts:
            self._log("conflict", id=conflict.id, path=conflict.path, kind=conflict.kind)
        self._pop_up(title, message, identity)
        if command := identity.on_conflict:
            self._commands.run(command, msgspec.json.encode({"message": message, "conflicts": conflicts}).decode())


class _Runner:
    """Runs programs one after another on a thread of its own. Text reaches them on standard input, never a shell."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._queue: SimpleQueue[tuple[str | Sequence[str], str]] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def run(self, command: str | Sequence[str], text: str) -> None:
        self._queue.put((command, text))
        if not self._thread.is_alive():
            self._thread.start()

    def _work(self) -> None:
        while True:
            command, text = self._queue.get()
            try:
                program, quiet = words_of(command), subprocess.DEVNULL
                subprocess.run(
                    program, input=text.encode(), stdout=quiet, stderr=quiet, timeout=_PATIENCE_S, check=True
                )
            except (OSError, ValueError, IndexError, subprocess.SubprocessError) as error:
                self._log("notification failed", reason=str(error))
