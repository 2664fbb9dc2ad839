"""Shows what deserves a look in an installed skill, before an agent gets it."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import click

from onemind_daemon.catalog.editing import File, files_in, files_of, is_installed
from onemind_daemon.catalog.findings import Finding, findings_in
from onemind_daemon.catalog.skill import Listing
from onemind_daemon.cli.output import counted, has_terminal, plain
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.access import require_agent
from onemind_daemon.sync.engine import Engine

_MOST_SHOWN = 20


def findings_for(listing: Listing) -> list[Finding]:
    if not listing.installed_from:
        return []
    file = Path(listing.path)
    files = files_in(file.parent) if file.name == layout.SKILL_FILE else {file.name: File(file.read_bytes())}
    return findings_in(files)


@contextlib.contextmanager
def engine_to_enable(names: Iterable[str], agent: str, yes: bool) -> Iterator[Engine]:
    """Once the user has consented to what was found in these skills. The lock is let go for the question."""
    with synced_engine() as engine:
        findings = _findings_to_enable(engine, names, agent)
        if not any(findings.values()):
            yield engine
            return
    require_consent(findings, yes)
    with synced_engine() as engine:
        yield engine


def _findings_to_enable(engine: Engine, names: Iterable[str], agent: str) -> dict[str, list[Finding]]:
    """For those of the skills that were installed, and that the agent does not have yet."""
    require_agent(engine.manifest, agent)
    lacking = set(engine.history.skills()) - set(engine.manifest.entry(agent).skills)
    skills = {name: files_of(engine, name) for name in names if name in lacking}
    return {name: findings_in(files) for name, files in skills.items() if is_installed(files)}


def print_findings(name: str, findings: Sequence[Finding], err: bool = False) -> None:
    if not findings:
        return
    lines = [f"{name} has {counted(len(findings), 'finding')}. This check is a hint, not a guarantee."]
    lines += [f"  {each.path}:{each.line} {each.message}: {each.excerpt}" for each in findings[:_MOST_SHOWN]]
    if len(findings) > _MOST_SHOWN:
        lines.append("  ... --json lists the rest.")
    click.echo("\n".join(map(plain, lines)), err=err)


def require_consent(findings: Mapping[str, Sequence[Finding]], yes: bool) -> None:
    """Call it outside the work lock: it may ask."""
    for name, found in findings.items():
        print_findings(name, found, err=True)
    doubtful = ", ".join(name for name, found in findings.items() if found)
    if not doubtful or yes:
        return
    if not (has_terminal() and click.confirm("Go on all the same?", err=True)):
        raise Refusal(f"Nothing was changed, because of the findings in {doubtful}.", "Read them; to go on, add --yes.")
