"""Who may borrow a skill: nobody while a finding is not accepted, and no coding agent while its code has no yes."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from onemind_daemon import __version__
from onemind_daemon.catalog.files import Files, files_in, mentions_in
from onemind_daemon.catalog.index import Index
from onemind_daemon.catalog.shelf import CLOCK_TICK_NS
from onemind_daemon.catalog.skill import Listing
from onemind_daemon.disk import reading
from onemind_daemon.local.setup import Setup
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout, skill_support
from onemind_daemon.store.home import Home
from onemind_daemon.store.manifest import Manifest


def place_of(listing: Listing) -> Path:
    """The skill's folder, or the loose file."""
    file = Path(listing.path)
    return file.parent if file.name == layout.SKILL_FILE else file


def is_checked(listing: Listing, manifest: Manifest) -> bool:
    """Any one sign that it was installed will do, since an agent can edit the header and delete the receipt."""
    is_marked = bool(listing.installed_from) or listing.name in manifest.accepted_findings
    return is_marked or os.path.lexists(place_of(listing) / layout.RECEIPT)


def may_lend(listing: Listing, manifest: Manifest, index: Index) -> bool:
    if not is_checked(listing, manifest):
        return True
    place, accepted = place_of(listing), set(manifest.accepted_findings.get(listing.name, ()))

    def mentions_of(name: str) -> set[str]:
        return _remembered(place.with_name(name), index, mentions_in) or set()

    support = skill_support.folders_read_in(place.parent.parent, mentions_of(place.name), mentions_of)
    findings = (_remembered(folder, index, _finding_ids) for folder in (place, *map(place.with_name, support)))
    return all(found is not None and found <= accepted for found in findings)


def coding_agents(setup: Setup) -> list[str]:
    from onemind_daemon.adapters import ADAPTERS

    return [agent.name for agent in setup.agents if ADAPTERS[agent.framework].is_coding]


def may_run(listing: Listing, home: Home, agent: str, is_borrowed: bool = False) -> bool:
    """Whether this coding agent may have all that the skill runs unasked. Not while part of it cannot be read."""
    from onemind_daemon.local.reader import reader_for
    from onemind_daemon.store.skill_code import Examined, examine, what_runs
    from onemind_daemon.store.skill_commands import CodeKind

    place, failures = place_of(listing), list[str]()

    def read(inner: str) -> Examined | None:
        if isinstance(found := reading.look(place / inner), reading.Found):
            return examine(inner, found.data)
        if isinstance(found, reading.Unreadable):
            failures.append(inner)
        return None

    walked = reading.walk(place.parent, place.name, layout.may_travel, lambda at, _: failures.append(at))
    runs = what_runs(list(filter(layout.travels_in_a_skill, (path.partition("/")[2] for path, _ in walked))), read)
    # `allowed-tools` runs nothing, and allows nothing unless the framework itself has loaded the skill.
    is_inert = is_borrowed and {code.kind for code in runs.code} <= {CodeKind.ALLOWED_TOOLS, CodeKind.SCRIPT}
    if failures or is_inert or not runs.code:
        return not failures
    with reader_for(home) as reader:
        return runs.ids <= reader.allowed_code(agent, listing.name)


def _finding_ids(files: Files) -> set[str]:
    from onemind_daemon.catalog.findings import findings_in

    return {finding.id for finding in findings_in(files)}


def _remembered(place: Path, index: Index, find: Callable[[Files], set[str]]) -> set[str] | None:
    """None while part of the folder cannot be read. Reading it all is slow, so the index keeps the answer."""
    key = f"{place} {find.__name__}"
    failures: list[str] = []
    signatures = sorted(reading.walk(place.parent, place.name, layout.may_travel, lambda at, _: failures.append(at)))
    stamp = digest_of(repr((__version__, signatures)).encode())
    if failures:
        return None
    if (known := index.findings_at(key, stamp)) is not None:
        return known
    started = time.time_ns()
    if len(files := files_in(place)) < sum(not (place.parent / path).is_symlink() for path, _ in signatures):
        return None
    found = find(files)
    if not any(0 <= started - modified < CLOCK_TICK_NS for _, (_, _, modified, _) in signatures):
        index.note_findings(key, stamp, found)  # or else a further write could bear the same time
    return found
