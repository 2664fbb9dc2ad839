"""When a person has to see what was found in a skill before an agent gets it.

Only installed skills are checked. Asking happens outside the work lock, so that the daemon never waits for a person.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from onemind_daemon.catalog.editing import File, Files, files_in, files_of, is_installed
from onemind_daemon.catalog.findings import Finding, findings_in
from onemind_daemon.catalog.skill import Listing
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.access import require_agent
from onemind_daemon.store.home import Home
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


def findings_for(listing: Listing) -> list[Finding]:
    if not listing.installed_from:
        return []
    file = Path(listing.path)
    return findings_in(
        files_in(file.parent) if file.name == layout.SKILL_FILE else {file.name: File(file.read_bytes())}
    )


def new_findings(before: Files, after: Files) -> list[Finding]:
    """An update asks only about what the person has not seen."""
    seen = {(each.message, each.excerpt) for each in findings_in(before)}
    return [each for each in findings_in(after) if (each.message, each.excerpt) not in seen]


@contextlib.contextmanager
def engine_to_enable(home: Home, names: Iterable[str], agent: str, ask: Ask) -> Iterator[Engine]:
    """Once there is consent for those of the skills that the agent does not have yet."""
    with engine_for(home) as engine:
        engine.sync()
        require_agent(engine.manifest, agent)
        lacking = set(engine.history.skills()).difference(engine.manifest.entry(agent).skills)
        skills = {name: files_of(engine, name) for name in names if name in lacking}
        findings = {name: findings_in(files) for name, files in skills.items() if is_installed(files)}
        if not any(findings.values()):
            yield engine
            return
    require_consent(findings, ask)
    with engine_for(home) as engine:
        engine.sync()
        yield engine
