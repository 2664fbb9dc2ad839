"""When a person has to see what was found in a skill before an agent gets it, and the record of their yes.

Only installed skills are checked. Asking happens outside the work lock, so that the daemon never waits for a person.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from onemind_daemon.catalog import lending
from onemind_daemon.catalog.editing import files_of, folder_of, is_installed, require_not_anothers
from onemind_daemon.catalog.files import Files, files_with_support, support_of
from onemind_daemon.catalog.findings import Finding, findings_in
from onemind_daemon.catalog.skill import Listing
from onemind_daemon.errors import Refusal
from onemind_daemon.store.access import require_agent
from onemind_daemon.store.home import Home
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.review_items import ReviewItem
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.session import engine_for

Findings = Mapping[str, Sequence[Finding]]
"""By skill."""
Ask = Callable[[Findings], bool]
"""Shows them, and returns whether the person wants to go on."""


def require_consent(findings: Findings, ask: Ask) -> None:
    doubtful = {name: found for name, found in findings.items() if found}
    if doubtful and not ask(doubtful):
        cause = f"Nothing was changed, because of the findings in {', '.join(doubtful)}."
        raise Refusal(cause, "Read them; to go on, add --yes.")


def findings_for(listing: Listing, manifest: Manifest) -> list[Finding]:
    return findings_in(files_with_support(lending.place_of(listing))) if lending.is_checked(listing, manifest) else []


def unaccepted(findings: Iterable[Finding], name: str, manifest: Manifest) -> list[Finding]:
    accepted = set(manifest.accepted_findings.get(name, ()))
    return [each for each in findings if each.id not in accepted]


def new_findings(before: Files, after: Files) -> list[Finding]:
    """An update asks only about what it brings."""
    present = {each.id for each in findings_in(before)}
    return [each for each in findings_in(after) if each.id not in present]


def accept(engine: Engine, findings: Findings) -> None:
    """Records the very findings that were shown, so that whatever was written meanwhile still waits."""
    note_accepted(engine, {name: [each.id for each in found] for name, found in findings.items() if found})


def note_accepted(engine: Engine, ids: Mapping[str, Sequence[str]]) -> None:
    """A skill with no ids gets an empty entry. That marks it as installed, where no edit of the skill reaches."""

    def change(content: dict[str, Any]) -> None:
        accepted = content.setdefault("accepted_findings", {})
        for name, new in ids.items():
            accepted[name] = list(dict.fromkeys([*accepted.get(name, ()), *new]))

    if ids:
        engine.edit_manifest(change)


@contextlib.contextmanager
def engine_to_enable(home: Home, names: Iterable[str], agents: Sequence[str], ask: Ask) -> Iterator[Engine]:
    """Once a person has accepted the findings of these skills, now or before."""
    with engine_for(home) as engine:
        engine.sync_unless_busy()
        manifest = engine.manifest
        for agent in agents:
            require_agent(manifest, agent)
        stored, findings = set(engine.history.skills()), {}
        for name in filter(stored.__contains__, names):
            files = files_of(engine, name)
            for agent in agents:
                require_not_anothers(name, files, agent)
            if name in manifest.accepted_findings or is_installed(files):
                support = support_of(engine.store / folder_of(name), files)
                findings[name] = unaccepted(findings_in(files | support), name, manifest)
        if not any(findings.values()):
            yield engine
            return
    require_consent(findings, ask)
    with engine_for(home) as engine:
        engine.sync_unless_busy()
        accept(engine, findings)
        yield engine


def code_to_accept(engine: Engine, names: Iterable[str], agents: Sequence[str] = ()) -> list[ReviewItem]:
    """What needs a yes before `agents`, or else each coding agent of this machine, may have these skills."""
    agents = list(map(engine.manifest.name_of, agents)) or [each.name for each in engine.setup.agents]
    return [item for name in dict.fromkeys(names) if (item := engine.code_to_accept(name, agents))]


def accept_code(home: Home, items: Iterable[ReviewItem]) -> None:
    """The yes is for what the items show, so whatever was written meanwhile still waits."""
    with engine_for(home) as engine:
        for item in items:
            engine.settle_held_back(item, accept=True)
