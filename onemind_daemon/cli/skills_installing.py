"""skills install and update. Fetching and asking happen before the work lock is taken."""

import contextlib
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.output import counted, json_option, print_json, say
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.cli.skills_changing import yes_option
from onemind_daemon.cli.skills_finding import open_catalog
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout

if TYPE_CHECKING:
    from onemind_daemon.catalog.installing import Offer


@click.command()
@click.argument("source")
@click.option("--skill", "wanted", metavar="NAME", multiple=True, help="Which of the source's skills, by name or path.")
@click.option("--all", "everything", is_flag=True, help="All of them.")
@click.option("--as", "new_name", metavar="NAME", help="Its name in the store.")
@click.option("--ref", default="", metavar="REF", help="A branch, tag or commit. Updates follow it.")
@click.option("--agent", metavar="A", help="Also enable it for this agent.")
@yes_option
@json_option
def install(
    source: str,
    wanted: tuple[str, ...],
    everything: bool,
    new_name: str | None,
    ref: str,
    agent: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Copy skills into the store from a git URL, owner/repo on GitHub, or a folder. Nothing in them is run."""
    from onemind_daemon.catalog import editing, installing, sources
    from onemind_daemon.catalog.findings import findings_in
    from onemind_daemon.cli.skills_review import require_consent

    with sources.opened(sources.Source.parse(source, ref)) as snapshot:
        places = installing.choose(snapshot, wanted, everything)
        if new_name and len(places) > 1:
            raise Refusal("--as names one skill, and several were chosen.", "Choose one with --skill.")
        offers = [installing.offer(snapshot, place, new_name) for place in places]
    findings = {each.name: findings_in(each.files) for each in offers}
    require_consent(findings, yes or not agent)
    with synced_engine() as engine:
        if agent:
            editing.require_switchable(engine, agent)
        installing.install(engine, offers)
        if agent:
            editing.switch(engine, list(findings), agent, enabled=True)
    label, commit = snapshot.source.label, snapshot.commit
    if as_json:
        origin = {"installed_from": label, "commit": commit or None}
        print_json([{"name": name, **origin, "findings": found} for name, found in findings.items()])
    else:
        say(f"Installed {', '.join(findings)} from {label}{f' at {commit[:12]}' if commit else ''}.")
        say(f"Enabled for {agent}." if agent else "Agents can find it in the catalog. `skills enable` gives it to one.")


@dataclass
class _Outcome:
    name: str
    commit: str | None = None
    changed: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    problem: str | None = None

    def __str__(self) -> str:
        if self.problem:
            return f"{self.name}: {self.problem}"
        done = f"{counted(len(self.changed), 'file')} updated." if self.changed else "up to date."
        if self.conflicts:
            done += f" Local edits conflict in {', '.join(self.conflicts)}; run `onemind resolve`."
        return f"{self.name}: {done}"


@click.command()
@click.argument("names", metavar="[NAME...]", nargs=-1)
@yes_option
@json_option
def update(names: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Merge what the sources of installed skills have changed with what was changed here."""
    from onemind_daemon.catalog import installing
    from onemind_daemon.catalog.editing import folder_of

    catalog = open_catalog()
    listings = [catalog.find(name) for name in names] or catalog.listed()
    folders = [Path(each.path).parent for each in listings]
    offers, outcomes = _fetch([folder for folder in folders if names or (folder / layout.RECEIPT).exists()], yes)
    if names and not offers:
        raise Refusal(" ".join(map(str, outcomes)), "Nothing was changed.")
    with synced_engine() as engine:
        for offer in offers:
            changed = installing.update(engine, offer)
            disputed = {path for conflict in engine.history.conflicts() for path in conflict.paths}
            own = sorted(path for path in disputed if path.startswith(f"{folder_of(offer.name)}/"))
            outcomes.append(_Outcome(offer.name, offer.commit or None, changed, own))
    if as_json:
        print_json(outcomes)
    elif outcomes:
        say(*outcomes)
    else:
        say("No skill was installed with `onemind skills install`.")
    sys.exit(1 if any(each.problem or each.conflicts for each in outcomes) else 0)


def _fetch(folders: list[Path], yes: bool) -> tuple[list["Offer"], list[_Outcome]]:
    """One source that fails does not hold up the others."""
    from onemind_daemon.catalog import installing, sources
    from onemind_daemon.catalog.editing import files_in
    from onemind_daemon.catalog.findings import findings_in
    from onemind_daemon.cli.skills_review import require_consent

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
                seen = {(each.message, each.excerpt) for each in findings_in(files_in(folder))}
                fresh = [each for each in findings_in(offer.files) if (each.message, each.excerpt) not in seen]
                require_consent({offer.name: fresh}, yes)
                offers.append(offer)
            except Refusal as refusal:
                failures.append(_Outcome(folder.name, problem=str(refusal)))
    return offers, failures
