"""A real edit that goes from each workspace to the store, and another that comes back."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.disk import own_files, reading
from onemind_daemon.disk.door import Door
from onemind_daemon.disk.reading import Found
from onemind_daemon.doctor import findings
from onemind_daemon.doctor.findings import Finding, Patient, failed, ok, skipped
from onemind_daemon.local.reader import is_away
from onemind_daemon.merge.records import short_id
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Access
from onemind_daemon.store.settings import Agent


@dataclass(frozen=True)
class _Probe:
    agent: str
    path: str
    in_workspace: Path
    in_store: Path


def round_trip(patient: Patient) -> list[Finding]:
    status = patient.status
    probes = [probe for agent in patient.setup.agents if (probe := _probe_for(patient, agent))]
    if not (probes and status.store.reachable):
        return [skipped("It needs the store, and an agent that shares its notes.")]
    if status.store.unsynced:
        return [skipped("It would also sync the changes that are waiting.")]
    new_folders = {
        at.parent for probe in probes for at in (probe.in_workspace, probe.in_store) if not at.parent.exists()
    }
    try:
        results = list(_travel(patient, probes))
        if new_folders and all(result.verdict is findings.Verdict.OK for result in results):
            results = list(_travel(patient, probes))  # a daemon finds a new folder even if it hears of no change
    finally:
        _clear_away(patient, probes, new_folders)
    return results


def _probe_for(patient: Patient, agent: Agent) -> _Probe | None:
    """Its name is always the same, so that one which an interrupted doctor left is cleared away by the next."""
    manifest, name = patient.manifest, layout.PROBE.format(short_id(patient.setup.identity.machine, agent.name))
    if manifest.entry(agent.name).access is not Access.FULL or is_away(patient.home, agent):
        return None
    adapter = ADAPTERS[agent.framework]
    outside = adapter.outside_folders(agent.folder, patient.store)
    for path in (f"{folder}/{name}" for folder in layout.MIND_FOLDERS if adapter.place_of(folder) not in outside):
        place = adapter.place_of(path)
        if place and not manifest.ignores(path) and not manifest.owner_of(path):
            return _Probe(agent.name, path, agent.folder / place, patient.store / path)
    return None


def _travel(patient: Patient, probes: list[_Probe]) -> Iterator[Finding]:
    remedy = "Run `onemind service restart`. `onemind status` and `onemind service logs` may say more."
    lost_outward = _send(patient, probes, lambda probe: (probe.in_workspace, probe.in_store))
    probes = [probe for probe in probes if probe not in lost_outward]
    lost_inward = _send(patient, probes, lambda probe: (probe.in_store, probe.in_workspace))
    yield from (failed(f"An edit by {probe.agent} did not reach the store.", remedy) for probe in lost_outward)
    yield from (failed(f"An edit in the store did not reach {probe.agent}.", remedy) for probe in lost_inward)
    if arrived := [probe.agent for probe in probes if probe not in lost_inward]:
        yield ok(f"An edit reached the store, and another came back: {', '.join(arrived)}.")


def _send(patient: Patient, probes: list[_Probe], ends: Callable[[_Probe], tuple[Path, Path]]) -> list[_Probe]:
    """Returns those that did not arrive. A running daemon has to notice them by itself."""
    token = os.urandom(8).hex()
    texts = {  # added to what is there, since a text that replaces another this fast would be a doubt
        probe: _text_at(ends(probe)[0]) + f"`onemind doctor` tests {probe.agent}, and removes this. {token}\n".encode()
        for probe in probes
    }
    for probe, text in texts.items():
        source, _ = ends(probe)
        source.parent.mkdir(parents=True, exist_ok=True)
        own_files.write(source, text, durable=False)
    deadline = time.monotonic()
    if patient.home.daemon_alive():
        deadline += findings.PATIENCE_S
    else:
        patient.sync()
    while True:
        lost = [probe for probe in probes if _text_at(ends(probe)[1]) != texts[probe]]
        if not lost or time.monotonic() >= deadline:
            return lost
        time.sleep(0.02)


def _text_at(location: Path) -> bytes:
    return found.data if isinstance(found := reading.look(Path(os.path.realpath(location))), Found) else b""


def _clear_away(patient: Patient, probes: list[_Probe], new_folders: set[Path]) -> None:
    with patient.engine() as engine:
        engine.sync()
        for probe in probes:
            engine.history.document(probe.path).overwrite(None)
        engine.spread(probe.path for probe in probes)
    for probe in probes:
        own_files.remove(probe.in_workspace)  # if it never got into the journal
    for folder in new_folders:
        Door().prune(folder, folder.parent)
