"""Listing, reading, writing and handing over domains. Each catches up on the files that it needs."""

from dataclasses import dataclass
from itertools import filterfalse

from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.merge.document import Document
from onemind_daemon.store import layout, team_header
from onemind_daemon.store.access import require_reader, require_writer
from onemind_daemon.store.clock import iso_time, seconds_of
from onemind_daemon.sync.engine import Engine
from onemind_daemon.team.telling import owners_text
from onemind_daemon.text.encoding import decode, given_text, with_line_end

STALE_AFTER_DAYS = 7


@dataclass(frozen=True)
class Domain:
    domain: str
    path: str
    owner: str | None
    last_updated: str | None
    stale: bool


@dataclass(frozen=True)
class Page:
    path: str
    text: str


def path_of(domain: str) -> str:
    name = domain.removeprefix(f"{layout.TEAM}/").removesuffix(".md")
    if not layout.is_name(name):
        raise Refusal(f"{domain!r} cannot be the name of a domain.", "Use letters, digits and hyphens, as in health.")
    return f"{layout.TEAM}/{name}.md"


def list_domains(engine: Engine, stale_after_days: float) -> list[Domain]:
    _catch_up_on_all(engine)
    domains = []
    paths = filter(layout.is_team_file, engine.history.files(layout.TEAM))
    for path in filterfalse(engine.manifest.ignores, paths):
        document = engine.document(path)
        updated = _last_updated(document)
        stale = engine.clock.now() - seconds_of(updated) > stale_after_days * 86_400
        owner = next(iter(engine.owners_of(document)), None)
        domains.append(Domain(path.split("/")[1].removesuffix(".md"), path, owner, updated, stale))
    return domains


def _catch_up_on_all(engine: Engine) -> None:
    """Only a look into the folders finds the files that the journal does not know yet."""
    engine.catch_up(())
    roots = [engine.store, *(agent.folder for agent in engine.setup.agents)]
    engine.spread(engine.history.files(layout.TEAM), hints=[root / layout.TEAM for root in roots])


def _last_updated(document: Document) -> str:
    """The header's date or, if it has none or someone has since edited the file in the store, the journal's."""
    stated = seconds_of(team_header.value_of(document.content(document.merged), team_header.LAST_UPDATED))
    if (cut := document.loaded_history.cut_record) and (stated or 0) < cut.time:
        document.load_all()
    writes = [record for record in document.loaded_history.records.values() if record.is_write]
    if stated:
        return iso_time(max([stated, *(write.time for write in writes if write.reason)]))
    return iso_time(max((write.time for write in writes), default=0))


def _existing(engine: Engine, domain: str) -> Document:
    if not engine.history.has(path := path_of(domain)):
        raise Refusal(f"There is no domain named {domain}.", "See `onemind team list`.")
    return engine.document(path)


def read(engine: Engine, domain: str, agent: str | None) -> Page:
    engine.catch_up([path_of(domain)])
    if agent:
        require_reader(engine.manifest, agent, layout.TEAM)
        if text := owners_text(engine.document(path_of(domain)), engine.manifest):
            return Page(path_of(domain), text)
    document = _existing(engine, domain)
    return Page(document.path, decode(document.content(document.merged) or b"")[0])


def _owned_by(engine: Engine, domain: str, agent: str, chat: str = "") -> Document:
    """Claims the domain if nobody has."""
    path = path_of(domain)
    engine.catch_up([path])
    require_writer(engine.manifest, agent, path)
    document = engine.document(path)
    owners = engine.owners_of(document)
    if owners and agent not in owners:
        remedy = f"Ask {owners[0]}, or run `onemind team transfer {domain} --to {agent}`."
        raise Refusal(f"{path} belongs to {owners[0]}. Nothing was changed.", remedy)
    if not owners:
        with document.marking(chat=chat):
            document.claim(agent, agent)
    return document


def claim(engine: Engine, domain: str, agent: str) -> None:
    document = _owned_by(engine, domain, agent)
    if is_new := document.holds(None, document.merged):
        document.overwrite(team_header.with_values(b"", agent, engine.clock.now()), agent)
    _publish(engine, document, changed=is_new)


def write(engine: Engine, domain: str, agent: str, text: bytes, append: bool, chat: str = "") -> list[Problem]:
    """Returns what keeps it from the other machines. It is saved all the same, and travels once that is mended."""
    if not text.strip():
        raise Refusal(
            "There is no text to write. Nothing was changed.", "Give it as an argument, or on standard input."
        )
    text = given_text(text).encode()
    document = _owned_by(engine, domain, agent, chat)
    before = document.content(document.merged) or b""
    if append:
        data = with_line_end(decode(before)[0]).encode() + text
    elif team_header.header(text):
        data = text
    else:
        data = team_header.header(before) + text
    changed = team_header.substance(data) != team_header.substance(before)
    with document.marking(chat=chat):
        document.overwrite(team_header.with_values(data, agent, engine.clock.now() if changed else None), agent)
    engine.spread([document.path])
    return engine.obstacles_to(document.path)


def transfer(engine: Engine, domain: str, to: str) -> None:
    engine.catch_up([path_of(domain)])
    require_writer(engine.manifest, to := engine.manifest.name_of(to), layout.TEAM)
    document = _existing(engine, domain)
    if document.disputes.owners() != [to]:
        document.claim(to)
    _publish(engine, document, changed=False)


def _publish(engine: Engine, document: Document, changed: bool) -> None:
    engine.update_team_header(document, changed)
    engine.spread([document.path])
