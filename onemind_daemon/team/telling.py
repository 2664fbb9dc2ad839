"""What agents are told of a domain: its owner's text, also while someone else's write stands in the file."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from onemind_daemon.disk.reading import Found, look
from onemind_daemon.local.reader import Reader
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.overlay import overlay
from onemind_daemon.merge.records import Kind, Reason, Record, Version
from onemind_daemon.store import layout, team_header
from onemind_daemon.store.manifest import Manifest, Policy
from onemind_daemon.text.encoding import decode

if TYPE_CHECKING:
    from onemind_daemon.merge.document import Document


@dataclass(frozen=True)
class Told:
    text: str
    owners: list[str]


def told_of_team(reader: Reader) -> dict[str, Told]:
    """By path. The plain files will do, except where one is in dispute, or has changed since the last pass."""
    disputed = {*reader.files.unsettled(), *(c.path for c in reader.files.conflicts() if c.kind == Reason.OWNER)}
    known = sorted({*reader.markdown_in(layout.TEAM), *reader.files.files(layout.TEAM), *disputed})
    paths = [path for path in known if layout.is_team_file(path) and not reader.manifest.ignores(path)]
    doubtful = [path for path in paths if path in disputed or not _is_as_last_seen(reader, path)]
    told = {path: Told(reader.text(path), reader.owners(path)) for path in paths if path not in doubtful}
    if doubtful:
        from onemind_daemon.sync.session import dry_run

        with dry_run(reader.home, may_wait=False) as engine:
            engine.catch_up(doubtful)
            for document in map(engine.history.document, doubtful):
                told[document.path] = Told(owners_text(document, engine.manifest), engine.owners_of(document))
    return {path: told[path] for path in paths if told[path].text}


def _is_as_last_seen(reader: Reader, path: str) -> bool:
    found = look(reader.store / path)
    return isinstance(found, Found) and reader.version_at(reader.store / path, found.data) is not None


def owners_text(document: "Document", manifest: Manifest) -> str:
    """The file without the writes straight into the store that are yet to be settled. With `flag`, they count."""
    data = document.content(document.merged)
    for write in _stray_writes(document) if manifest.policy is Policy.HOLD else ():
        # Not its base: a machine that was behind takes the owner's latest lines for part of that write.
        before, after = Version(write.parents), Version((write.id,), written=True)
        data = _taken_back(data, document.content(before), document.content(after))
    return decode(data or b"")[0]


def _stray_writes(document: "Document") -> list[Record]:
    """The latest first."""
    holds = (cause for each in document.conflicts() if each.kind == Reason.OWNER for cause in each.causes)
    flagged = {id for hold in holds if hold.kind == Kind.HOLD for id in hold.replaces}
    writes = [*filter(None, map(document.loaded_history.records.get, flagged)), *document.disputes.unflagged()]
    return sorted((write for write in writes if not write.agent), key=lambda write: write.order, reverse=True)


def _taken_back(now: bytes | None, before: bytes | None, after: bytes | None) -> bytes | None:
    if now == after:
        return before
    lines, old, new = (MARKDOWN.split(team_header.body(data)) for data in (now, before, after))
    written = set(filter(str.strip, new))
    if (traces := written.difference(old) or written) and traces.isdisjoint(lines):
        return now  # the owner has replaced that text since
    return team_header.header(now or before) + MARKDOWN.join(overlay(new, old, lines)).encode()
