"""Installing and updating skills from their sources. Fetching and asking happen before the work lock is taken."""

import contextlib
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from onemind_daemon.catalog import addresses, consent, editing, installing, sources
from onemind_daemon.catalog.catalog import Catalog
from onemind_daemon.catalog.consent import Ask, new_findings, require_consent
from onemind_daemon.catalog.files import files_with_support
from onemind_daemon.catalog.findings import Finding, commands_in, findings_in
from onemind_daemon.catalog.installing import Offer
from onemind_daemon.errors import Refusal
from onemind_daemon.local.before import Before
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.skill_commands import CodeKind
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.session import engine_for


@dataclass(frozen=True)
class Installed:
    name: str
    installed_from: str
    commit: str | None
    findings: list[Finding]

    @property
    def is_doubtful(self) -> bool:
        """Whether a finding keeps it from all agents, and not just from coding agents."""
        return any(each.message not in tuple(CodeKind) for each in self.findings)


@dataclass(frozen=True)
class Updated:
    name: str
    commit: str | None = None
    changed: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    problem: str | None = None
    moved_to: str | None = None
    """Its new place in its source."""
    diff: str = ""


class _Pending(NamedTuple):
    offer: Offer
    accepted: list[Finding]
    """Those that the person has just said yes to."""
    has_moved: bool


@dataclass(frozen=True)
class Update:
    """What the sources have now. Nothing changes until `carry_out`."""

    pending: list[_Pending]
    failures: list[Updated]

    def carry_out(self, engine: Engine) -> list[Updated]:
        engine.sync_unless_busy()
        outcomes = list(self.failures)
        for offer, accepted, has_moved in self.pending:
            consent.accept(engine, {offer.name: accepted})
            folders = [editing.folder_of(name) for name in (offer.name, *(each.name for each in offer.support))]
            before = Before(engine.history, [path for folder in folders for path in engine.history.files(folder)])
            changed = installing.update(engine, offer)
            disputed = {path for conflict in engine.history.conflicts() for path in conflict.paths}
            own = sorted(path for path in disputed if layout.skill_of(path) == offer.name or path in changed)
            moved_to, diff = (offer.place or ".") if has_moved else None, "".join(map(before.diff, changed))
            outcomes.append(Updated(offer.name, offer.commit or None, changed, own, moved_to=moved_to, diff=diff))
        return outcomes


def fetch(source: str, ref: str, wanted: Sequence[str], everything: bool, new_name: str | None) -> list[Offer]:
    with sources.opened(sources.Source.parse(source, ref)) as snapshot:
        places = installing.choose(snapshot, wanted, everything)
        if new_name and len(places) > 1:
            raise Refusal("--as names one skill, and several were chosen.", "Choose one with --skill.")
        return [installing.offer(snapshot, place, new_name) for place in places]


def install(home: Home, offers: list[Offer], agent: str | None, ask: Ask | None) -> list[Installed]:
    """Without `ask`, nobody accepts their findings, and so no agent can borrow a skill that has some.

    Commands that run unasked are only reported here: see `consent.code_to_accept`.
    """
    findings = {each.name: findings_in(each.files_with_support) for each in offers}
    if agent:
        for each in offers:
            editing.require_not_anothers(each.name, each.files, agent)
    if ask:
        require_consent(findings, ask)
    with engine_for(home) as engine:
        engine.sync_unless_busy()
        if agent:
            editing.require_switchable(engine, agent)
        if doubtful := {name: found for name, found in findings.items() if found}:
            engine.require_manifest()
        installing.install(engine, offers)
        consent.note_accepted(engine, {name: [each.id for each in found if ask] for name, found in doubtful.items()})
        if agent:
            editing.switch(engine, [each.name for each in offers], [agent], enabled=True)
    return [
        Installed(each.name, each.source.label, each.commit or None, [*findings[each.name], *commands_in(each.files)])
        for each in offers
    ]


def update_of(home: Home, names: Sequence[str], address: str | None, place: str | None, ask: Ask) -> Update:
    """For the named skills, or all that were installed. One source that fails does not hold up the others.

    `address` is their source with its token, for this once. `place` is where the source has the skill now.
    """
    catalog = Catalog(home)
    folders = [Path(each.path).parent for each in [catalog.find(name) for name in names] or catalog.listed()]
    installed = [folder for folder in folders if names or (folder / layout.RECEIPT).exists()]
    offers, outcomes = _offers_for(installed, address, place, catalog.manifest(), ask)
    if names and not offers:
        raise Refusal(" ".join(f"{each.name}: {each.problem}" for each in outcomes), "Nothing was changed.")
    return Update(offers, outcomes)


def _offers_for(
    folders: list[Path], address: str | None, place: str | None, manifest: Manifest, ask: Ask
) -> tuple[list[_Pending], list[Updated]]:
    offers, failures = list[_Pending](), []
    snapshots: dict[sources.Source, sources.Snapshot] = {}
    with contextlib.ExitStack() as stack:
        for folder in dict.fromkeys(folders):
            try:
                if not (receipt := installing.receipt_in(folder)):
                    raise Refusal("It is a fork, or OneMind did not install it.", "Install its source with --as NAME.")
                if (source := _source_of(receipt, address)) not in snapshots:
                    snapshots[source] = _open(stack, source, folder.name)
                snapshot = snapshots[source]
                at = (
                    installing.choose(snapshot, [place], False)[0]
                    if place
                    else installing.present_place(snapshot, receipt, folder)
                )
                offer = installing.offer(snapshot, at, folder.name)
                installing.require_room_for_support(folder.parent, [*(each.offer for each in offers), offer])
                found = new_findings(files_with_support(folder), offer.files_with_support)
                new = consent.unaccepted(found, offer.name, manifest)
                require_consent({offer.name: new}, ask)
                offers.append(_Pending(offer, new, has_moved=at != receipt.place))
            except Refusal as refusal:
                failures.append(Updated(folder.name, problem=str(refusal)))
    return offers, failures


def _source_of(receipt: installing.Receipt, address: str | None) -> sources.Source:
    recorded = sources.Source.parse(addresses.public(receipt.source), receipt.ref)
    if not address:
        return recorded
    given = sources.Source.parse(address, receipt.ref)
    if _repository(given) != _repository(recorded):
        remedy = "Give --from the same address with its token, or install the other source with --as NAME."
        raise Refusal(f"It was installed from {recorded.label}, and not from {given.label}.", remedy)
    return replace(given, label=recorded.label)


def _repository(source: sources.Source) -> str:
    return addresses.public(source.address).rstrip("/").removesuffix(".git")


def _open(stack: contextlib.ExitStack, source: sources.Source, name: str) -> sources.Snapshot:
    try:
        return stack.enter_context(sources.opened(source))
    except Refusal as refusal:
        if not source.address.startswith("http") or source.address != addresses.public(source.address):
            raise
        remedy = (
            f"If the source needs a token, run `onemind skills update {shlex.quote(name)} --from URL` with the token"
            " in the URL, or give it to git's credential helper. OneMind keeps none."
        )
        raise Refusal(refusal.cause, f"{remedy} Otherwise check the connection, and that the source exists.") from None
