"""Installing and updating skills from their sources. Fetching and asking happen before the work lock is taken."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from onemind_daemon.catalog import editing, installing, sources
from onemind_daemon.catalog.catalog import Catalog
from onemind_daemon.catalog.consent import Ask, new_findings, require_consent
from onemind_daemon.catalog.findings import Finding, findings_in
from onemind_daemon.catalog.installing import Offer
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home
from onemind_daemon.sync.session import engine_for


@dataclass(frozen=True)
class Installed:
    name: str
    installed_from: str
    commit: str | None
    findings: list[Finding]


@dataclass(frozen=True)
class Updated:
    name: str
    commit: str | None = None
    changed: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    problem: str | None = None


def fetch(source: str, ref: str, wanted: Sequence[str], everything: bool, new_name: str | None) -> list[Offer]:
    with sources.opened(sources.Source.parse(source, ref)) as snapshot:
        places = installing.choose(snapshot, wanted, everything)
        if new_name and len(places) > 1:
            raise Refusal("--as names one skill, and several were chosen.", "Choose one with --skill.")
        return [installing.offer(snapshot, place, new_name) for place in places]


def install(home: Home, offers: list[Offer], agent: str | None, ask: Ask) -> list[Installed]:
    """Consent is needed only to enable them for an agent too."""
    installed = [
        Installed(each.name, each.source.label, each.commit or None, findings_in(each.files)) for each in offers
    ]
    if agent:
        require_consent({each.name: each.findings for each in installed}, ask)
    with engine_for(home) as engine:
        engine.sync()
        if agent:
            editing.require_switchable(engine, agent)
        installing.install(engine, offers)
        if agent:
            editing.switch(engine, [each.name for each in offers], agent, enabled=True)
    return installed


def update(home: Home, names: Sequence[str], ask: Ask) -> list[Updated]:
    """The named skills, or all that were installed. One source that fails does not hold up the others."""
    catalog = Catalog(home)
    folders = [Path(each.path).parent for each in [catalog.find(name) for name in names] or catalog.listed()]
    offers, outcomes = _offers_for([folder for folder in folders if names or (folder / layout.RECEIPT).exists()], ask)
    if names and not offers:
        raise Refusal(" ".join(f"{each.name}: {each.problem}" for each in outcomes), "Nothing was changed.")
    with engine_for(home) as engine:
        engine.sync()
        for offer in offers:
            changed = installing.update(engine, offer)
            disputed = {path for conflict in engine.history.conflicts() for path in conflict.paths}
            own = sorted(path for path in disputed if layout.skill_of(path) == offer.name)
            outcomes.append(Updated(offer.name, offer.commit or None, changed, own))
    return outcomes


def _offers_for(folders: list[Path], ask: Ask) -> tuple[list[Offer], list[Updated]]:
    offers, failures = [], []
    snapshots: dict[sources.Source, sources.Snapshot] = {}
    with contextlib.ExitStack() as stack:
        for folder in dict.fromkeys(folders):
            try:
                if not (receipt := installing.receipt_in(folder)):
                    raise Refusal("It is a fork, or OneMind did not install it.", "Install its source with --as NAME.")
                if (source := sources.Source.parse(receipt.source, receipt.ref)) not in snapshots:
                    snapshots[source] = stack.enter_context(sources.opened(source))
                offer = installing.offer(snapshots[source], receipt.place, folder.name)
                require_consent({offer.name: new_findings(editing.files_in(folder), offer.files)}, ask)
                offers.append(offer)
            except Refusal as refusal:
                failures.append(Updated(folder.name, problem=str(refusal)))
    return offers, failures
