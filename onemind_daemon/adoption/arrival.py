"""Whether a store that other machines made has been downloaded in full."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.downloads import PATIENCE_S, downloads
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import Refusal, Standstill
from onemind_daemon.merge.records import Kind, Record
from onemind_daemon.store import layout
from onemind_daemon.store.machines import CARD, machine_folders, read_card
from onemind_daemon.store.manifest import Manifest, parse_manifest
from onemind_daemon.store.online_only import problem_of_downloads
from onemind_daemon.store.segments import records_in, segments_in
from onemind_daemon.text.lenient_json import Unparsable

QUIET_S = 30.0
"""After this long with no progress, a part is taken to be gone for good. Nothing but the manifest is worth more."""
_DOWNLOADING = re.compile(r"[.~]syncthing[.~].*\.tmp|\..*\.~[0-9a-f]+|.*\.(partial|!sync)")


@dataclass(frozen=True)
class Arrival:
    missing: list[str]
    here: int
    """How many files have arrived."""


def wait_for_store(store: Path, show: Callable[[Arrival], None]) -> list[str]:
    """Returns what never came. Without the manifest, which says who may see what, it waits for ever.

    Refuses if the sync client will not download what is online only.
    """
    last, since = None, 0.0
    while (arrival := arrival_of(store)).missing:
        if arrival != last:
            show(arrival)
            last, since = arrival, time.monotonic()
        elif online_only := problem_of_downloads():
            if isinstance(online_only, Standstill) and time.monotonic() - since > PATIENCE_S:
                raise Refusal(f"{online_only.path}: {online_only.message}", online_only.remedy)
        elif layout.MANIFEST not in arrival.missing and time.monotonic() - since > QUIET_S:
            break
        time.sleep(0.5)
    return arrival.missing


def arrival_of(store: Path) -> Arrival:
    areas = (*layout.AREAS, "_onemind")
    files = {path for area in areas for path, _ in reading.walk(store, area, _may_be_on_its_way, lambda *_: None)}
    missing = {path for path in files if _DOWNLOADING.fullmatch(path.rpartition("/")[2])}
    for path in sorted(path for path in files - missing if reading.is_online_only(store / path)):
        downloads.start(store / path)
        missing.add(path)
    if machines := machine_folders(store):
        missing.update(_still_to_come(store, machines, files))
    return Arrival(sorted(missing), len(files - missing))


def _still_to_come(store: Path, machines: list[Path], files: set[str]) -> Iterator[str]:
    """What the parts that have arrived say there should be."""
    if (manifest := _manifest(store)) is None:
        yield layout.MANIFEST
        manifest = Manifest()
    records: list[Record] = []
    for folder in machines:
        if not read_card(folder / CARD):
            yield f"{layout.MACHINES}/{folder.name}/{CARD}"
        for name, _ in segments_in(folder):
            if isinstance(found := reading.look(folder / name), Found) and (whole := records_in(name, found.data)):
                records += whole
            else:
                yield f"{layout.MACHINES}/{folder.name}/{name}"
    expected = {*_expected_files(records), *_enabled_skills(manifest)}
    yield from (path for path in expected - files if not manifest.ignores(path))
    yield from (f"the history of {path}" for path in _gaps(records))


def _may_be_on_its_way(name: str) -> bool:
    return layout.may_travel(name) or bool(_DOWNLOADING.fullmatch(name))


def _manifest(store: Path) -> Manifest | None:
    """One that is merely wrong has arrived: the plan will say what to correct."""
    if not isinstance(found := reading.look(store / layout.MANIFEST), Found) or not found.data.strip(b"\0"):
        return None
    try:
        return parse_manifest(found.data)
    except Unparsable:
        return Manifest()


def _expected_files(records: list[Record]) -> set[str]:
    written = {record.path for record in records if record.stamp and layout.is_shared(record.path)}
    return written - {record.path for record in records if record.kind == Kind.REMOVE}


def _enabled_skills(manifest: Manifest) -> Iterator[str]:
    return (layout.skill_file(skill) for entry in manifest.agents.values() for skill in entry.skills)


def _gaps(records: list[Record]) -> set[str]:
    ids = {record.id for record in records}
    broken = {record.path for record in records if not ids.issuperset(record.parents)}
    return broken | ({layout.MANIFEST} - {record.path for record in records})
