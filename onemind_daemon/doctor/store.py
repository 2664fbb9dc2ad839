"""Checks of the store, and of what carries it."""

import os
import tempfile
import time
from collections.abc import Iterator
from functools import partial

from onemind_daemon.adoption.arrival import arrival_of
from onemind_daemon.adoption.sync_clients import is_yet_to_be_pinned
from onemind_daemon.daemon.status import Status
from onemind_daemon.disk import cloud
from onemind_daemon.disk.reading import TEMPORARY_PREFIX, reason_of
from onemind_daemon.disk.system import privacy_remedy
from onemind_daemon.doctor.findings import Finding, Patient, Verdict, failed, ok, or_else, skipped, warning
from onemind_daemon.errors import Problem, Standstill
from onemind_daemon.store import layout
from onemind_daemon.store.machines import read_machines
from onemind_daemon.store.online_only import how_to_pin

_CLOCK_TOLERANCE_S = 120


def writable(patient: Patient) -> Iterator[Finding]:
    store = patient.store
    try:
        if store.exists():
            os.listdir(store)
        if not patient.status.store.reachable or not store.is_dir():
            remedy = "Mount it or start its sync client. If it has moved, run `onemind init STORE`."
            yield failed(f"The store, {store}, is missing or has lost this machine's folder.", remedy)
            return
        own = [f"{layout.MACHINES}/{machine.id}" for machine in patient.status.machines if machine.this]
        for folder in ("", *layout.FOLDERS, *own):
            if (store / folder).is_dir():
                _time_of_a_write(patient, folder)
    except OSError as error:
        remedy = privacy_remedy(error) or "Make it writable for this user, or free some space."
        yield failed(f"The store, {store}, cannot be written: {reason_of(error)}.", remedy)
    else:
        yield ok(f"{store} can be written.")


def _time_of_a_write(patient: Patient, folder: str) -> float:
    with tempfile.NamedTemporaryFile(
        buffering=0, prefix=TEMPORARY_PREFIX, suffix=".tmp", dir=patient.store / folder
    ) as file:
        file.write(b"probe")
        os.fsync(file.fileno())
        return os.stat(file.name).st_mtime


def current(patient: Patient) -> list[Finding]:
    status, faults = patient.status, []
    if not status.store.reachable:
        return [skipped("The store is missing.")]
    if missing := arrival_of(patient.store).missing:
        message = f"Parts of the store have not arrived: {len(missing)}, such as {missing[0]}."
        faults.append(failed(message, "Let the sync client finish, and have it keep the folder on this device."))
    if status.store.unsynced:
        faults.append(failed("There are changes that have not been synced.", "Run `onemind sync`.", patient.sync))
    return or_else(faults, "The store has arrived in full, and has this machine's changes.")


def sync_client(patient: Patient) -> list[Finding]:
    status = patient.status
    findings = [warning(each.message, each.remedy) for each in status.warnings if _is_silence(each, status)]
    findings += [failed(each.message, each.remedy) for each in status.problems if _is_of_sync_client(each)]
    if status.syncthing and not status.syncthing.connected:
        findings.append(warning("Syncthing is connected to no other device.", "Start it on another machine."))
    elif status.store.carrier == "Syncthing" and not patient.home.syncthing.exists():
        message = "OneMind cannot see Syncthing's errors, or a folder that is paused on another device."
        findings.append(warning(message, "Run `onemind syncthing on`."))
    carrier = status.store.carrier
    if is_yet_to_be_pinned(patient.store):
        message = f"{carrier} may make the store's files online only. They cannot be synced while you are offline."
        pin = partial(cloud.client.pin, patient.store)
        findings.append(Finding(Verdict.WARNING, message, how_to_pin(), pin))
    return or_else(findings, f"{carrier} carries the store." if carrier else "No sync client was recognised.")


def _is_silence(problem: Problem, status: Status) -> bool:
    return any(machine.state == "silent" and machine.name == problem.path for machine in status.machines)


def _is_of_sync_client(problem: Problem) -> bool:
    return isinstance(problem, Standstill) and problem.kind.startswith(("syncthing", "store/unheard", "online only"))


def clocks(patient: Patient) -> list[Finding]:
    """A machine whose clock is behind looks like one that was off. It sees the difference in its own check."""
    if not patient.status.store.reachable:
        return [skipped("The store is missing.")]
    this = {machine.id for machine in patient.status.machines if machine.this}
    others = [machine.card for machine in read_machines(patient.store) if machine.id not in this]
    ahead = {card.name: max(0, card.heartbeat - time.time()) for card in others}
    if os.access(patient.store, os.W_OK):
        ahead["the store's file server"] = _time_of_a_write(patient, "") - time.time()
    remedy = "Turn on network time on both. Merging does not depend on clocks, but history's times and retention do."
    faults = (
        failed(f"The clock of {name} is {abs(gap) / 60:.0f} minutes {'ahead' if gap > 0 else 'behind'}.", remedy)
        for name, gap in ahead.items()
        if abs(gap) > _CLOCK_TOLERANCE_S
    )
    return or_else(faults, "No clock is seen to differ from this one.")


def other_problems(patient: Patient) -> list[Finding]:
    status = patient.status
    problems = (each for each in status.problems if not _is_of_sync_client(each))
    warnings = (each for each in status.warnings if not _is_silence(each, status))
    findings = [failed(f"{each.path}: {each.message}", each.remedy) for each in problems]
    findings += [warning(f"{each.path}: {each.message}", each.remedy) for each in warnings]
    return or_else(findings, "`status` reports none.")
