"""The standstills beyond the engine: in the sync client, and on other machines.

`status` and the daemon ask alike, but only the daemon watches the client's process.
"""

import os
import shlex
import threading
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from onemind_daemon.daemon import client_process
from onemind_daemon.daemon.presence import SyncthingStatus
from onemind_daemon.errors import Log, Refusal, Standstill
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.home import Home
from onemind_daemon.store.machines import FORMAT, Machine, read_machines

EVERY_S = 10.0
_MACHINE, _SYNCTHING = "machine", "syncthing"


class Findings(Struct):
    standstills: list[Standstill] = []
    unknown: list[str] = []
    """The kinds of which nothing can be told now, as of a device that is off."""
    syncthing: SyncthingStatus | None = None


def look_out(home: Home, store: Path, machines: list[Machine], this_id: str) -> Findings:
    others = [machine for machine in machines if machine.id != this_id]
    findings = _in_syncthing(home, store, this_id, has_others=bool(others))
    findings.standstills += [_pause_of(machine) for machine in others if machine.card.format < FORMAT]
    if not machines:  # the store is away, and without its API all that is known of Syncthing depends on the store
        findings.unknown += [_MACHINE] if home.syncthing.exists() else [_MACHINE, _SYNCTHING]
    return findings


def _pause_of(machine: Machine) -> Standstill:
    name = machine.card.name
    message = f"{name} runs OneMind {machine.card.onemind}, which pauses beside this version. Its saves wait there."
    remedy = f"Upgrade OneMind there, and restart it. If it is gone, run `onemind machine retire {shlex.quote(name)}`."
    return Standstill(name, message, remedy, f"{_MACHINE}/{machine.id}")


def _in_syncthing(home: Home, store: Path, this_id: str, has_others: bool) -> Findings:
    if home.syncthing.exists():
        from onemind_daemon.daemon.syncthing import Syncthing

        try:
            syncthing = Syncthing.load(home, store)
            return Findings(*syncthing.examine(store, this_id)) if syncthing else Findings()
        except Refusal as refusal:
            return Findings([Standstill(str(home.syncthing), refusal.cause, refusal.remedy, _SYNCTHING)])
    # A machine that is alone may well use Syncthing one way, as a backup.
    folders = (store, *store.parents) if has_others else ()
    if folder := next((folder for folder in folders if os.path.lexists(folder / ".stfolder")), None):
        from onemind_daemon.daemon.syncthing_settings import standstills_in_files

        return Findings(standstills_in_files(folder, store, this_id))
    return Findings()


class Lookout:
    """On a thread of its own, so that a slow Syncthing holds nothing up."""

    def __init__(self, home: Home, log: Log, clock: Clock, on_change: Callable[[], None]) -> None:
        self._home, self._log, self._on_change = home, log, on_change
        self._client = client_process.ClientProcess(home, clock)
        self.findings = Findings(unknown=[_MACHINE, _SYNCTHING, client_process.KIND])
        self._place: tuple[Path, str] | None = None
        self._moved = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._work, daemon=True).start()

    def follow(self, store: Path, machine_id: str) -> None:
        if self._place != (store, machine_id):
            self._place = store, machine_id
            self._moved.set()

    def _work(self) -> None:
        failure = ""
        while True:
            self._moved.wait(EVERY_S)
            self._moved.clear()
            try:
                self.look()
            except Exception as error:
                if repr(error) != failure:
                    self._log("failed", exc_info=True)
                failure = repr(error)

    def look(self) -> None:
        if not self._place:
            return
        store, machine_id = self._place
        findings = look_out(self._home, store, machines := read_machines(store), machine_id)
        if not machines:
            findings.unknown.append(client_process.KIND)
        elif any(machine.id != machine_id for machine in machines) and not self._home.syncthing.exists():
            self._client.look(store)
            findings.standstills += filter(None, [self._client.standstill])
            findings.unknown += [client_process.KIND] * self._client.is_in_doubt
        if findings != self.findings:
            self.findings = findings
            self._on_change()
