"""Finding and reading skills, and switching them for each agent."""

from onemind_daemon.catalog import consent, editing, lending
from onemind_daemon.catalog.catalog import body_of
from onemind_daemon.catalog.files import files_in
from onemind_daemon.catalog.findings import commands_in
from onemind_daemon.errors import Refusal
from onemind_daemon.merge.records import short_id
from onemind_daemon.tools.skill_tokens import erase_recorded_tokens
from onemind_daemon.web.site import Done, Given, Page, Site, View, page_number

_SKILLS = 20


def screen(site: Site, given: Given) -> View:
    catalog, number = site.catalog, page_number(given)
    found = catalog.search(given["q"], limit=number * _SKILLS + 1) if given["q"].strip() else catalog.listed()
    return {"skills": Page.of(found, number, _SKILLS), "agents": catalog.manifest().agents}


def one(site: Site, given: Given) -> View:
    listing, manifest = site.catalog.find(given["name"]), site.catalog.manifest()
    findings = consent.findings_for(listing, manifest)
    waiting = consent.unaccepted(findings, listing.name, manifest)
    return {
        "skill": listing,
        "body": body_of(listing),
        "findings": [*findings, *commands_in(files_in(lending.place_of(listing)))],
        "accepts": _digest({listing.name: waiting}) if waiting else "",
        "agents": manifest.agents,
    }


def switch(site: Site, given: Given) -> Done:
    """A yes to findings is for those that the skill's own screen has shown."""
    name, agent, is_on = given["name"], given["agent"], given["state"] == "on"

    def were_shown(findings: consent.Findings) -> bool:
        if _digest(findings) != given["accepts"]:
            cause = f"Nothing was changed, because of the findings in {name}."
            raise Refusal(cause, "Open the skill, read them, and switch it on there.")
        return True

    with consent.engine_to_enable(site.home, [name], [agent], were_shown) if is_on else site.acting() as engine:
        erased = erase_recorded_tokens(engine, [name])
        editing.switch(engine, [name], [agent], is_on)
        waits = is_on and bool(consent.code_to_accept(engine, [name], [agent]))
    said = [f"{'Enabled' if is_on else 'Disabled'} {name} for {agent}.", *erased]
    return Done(" ".join([*said, *["It runs commands, so it waits for your yes in Review."] * waits]))


def _digest(findings: consent.Findings) -> str:
    return short_id(sorted(each.id for found in findings.values() for each in found))
