"""What stays with its writer until a person says yes: secrets, and skills written by an agent that gets no memory."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import chain

from msgspec.structs import replace

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import digest_of, short_id
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.review_items import ItemKind, ReviewItem, ReviewLine
from onemind_daemon.store.secret_lines import Secret, has_secret, secrets_in, with_masks
from onemind_daemon.store.settings import Attach
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.kept_back import KeptBack
from onemind_daemon.sync.layout.views import Rendered
from onemind_daemon.sync.policy.moves import may_move
from onemind_daemon.sync.replica import Replica, Role, Snapshot
from onemind_daemon.text.encoding import decode, flaw_in

_LONGEST_SECRET_LINE = 300


def choose_view(context: Context, document: Document, snapshot: Snapshot, data: bytes) -> None:
    """For bytes that may be a save. Most have no secret, and are spared the cost of a view."""
    replica = snapshot.replica
    # One that becomes a link would take along what it has kept back, so it stays a mirror until that is settled.
    if snapshot.state.withholding and replica.role is not Role.PLAIN:
        replica = replace(replica, attach=Attach.MIRROR)
    if context.accepted and replica.is_private and is_accepted(context, replica, data):
        snapshot.replica = replace(replica, view=None)
    elif not (replica.has_many_writers or replica.is_private or isinstance(replica.view, Rendered | KeptBack)):  # noqa: SIM102
        if has_secret(data):

            def may_travel(secret: Secret) -> bool:
                # A note that is being renamed still has its old name too.
                others = (context.journal.document(path) for path in _missing_notes(context, replica))
                is_shared = any(secret.value in _shared_text(each) for each in chain([document], others))
                return is_shared or secret.id_in(replica.path) in context.accepted

            snapshot.replica = replace(replica, view=KeptBack(replica.view, replica.path, may_travel))


def _missing_notes(context: Context, replica: Replica) -> Iterator[str]:
    for path in filter(layout.is_markdown, context.round.paths if may_move(replica.path) else ()):
        place = may_move(path) and replica.adapter and replica.adapter.place_of(path)
        if place and context.journal.has(path) and not (replica.root / place).exists():
            yield path


def is_accepted(context: Context, replica: Replica, data: bytes) -> bool:
    return replica.role is Role.WORKSPACE and edit_id(replica.agent, replica.path, data) in context.accepted


def edit_id(agent: str, path: str, data: bytes) -> str:
    """It changes with the file, so a yes is for what the person saw."""
    return short_id(agent, path, digest_of(data))


def changes_in(old: bytes, new: bytes) -> list[str]:
    """As a person is shown them."""
    before, after = (with_masks(decode(data)[0]) for data in (old, new))
    if flaw_in(before + after):
        return [f"({len(new)} bytes that are no text)"]
    lines = list(unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm=""))[2:]
    return [line for line in lines if not line.startswith("@@")]


def list_for_review(context: Context, document: Document, snapshots: list[Snapshot], manifest: Manifest) -> None:
    items = list(() if manifest.ignores(document.path) else _secrets_in_store(context, document))
    for snapshot in snapshots:
        if snapshot.state.withholding and snapshot.data is not None and not snapshot.replica.is_leaving:
            items += _held_in(context, document, snapshot, manifest)
    context.journal.note_held_back(document.path, list({item.id: item for item in items}.values()))


def _held_in(context: Context, document: Document, snapshot: Snapshot, manifest: Manifest) -> Iterator[ReviewItem]:
    replica, data, path = snapshot.replica, snapshot.data or b"", document.path
    shared = document.content(document.merged)

    def item(id: str, kind: ItemKind, texts: list[str]) -> ReviewItem:
        writer = replica.agent, context.journal.name, context.clock.now()
        return ReviewItem(id, kind, path, *writer, [ReviewLine(text, *writer) for text in texts], is_held=True)

    if isinstance(replica.view, KeptBack):
        text, secrets = replica.view.kept(data, LastGiven(shared, snapshot.state.view, document.all_lines))
        yield from (item(secret.id_in(path), ItemKind.SECRET, [_masked_line(text, secret)]) for secret in secrets)
    elif layout.skill_of(path) and not manifest.entry(replica.agent).access.gets_memory:  # noqa: SIM102
        if changes := changes_in(shared or b"", data):
            yield item(edit_id(replica.agent, path, data), ItemKind.SKILL, changes)


def _secrets_in_store(context: Context, document: Document) -> Iterator[ReviewItem]:
    """Through a link, from a phone, or from before they were kept back. Skills are full of made-up ones."""
    if not isinstance(document, LineDocument) or layout.skill_of(document.path):
        return
    for secret in secrets_in(text := _shared_text(document)):
        listed = (item for item in context.journal.held_back(document.path) if not item.is_held)
        if known := next((item for item in listed if item.id == secret.id_in(document.path)), None):
            yield known  # to find its writer takes all of history
            continue
        start = secret.value.partition("\n")[0]
        holding = (r for r in document.weave.writes if any(start in line for run in r.runs for line in run.lines))
        if save := min(holding, key=lambda record: record.seniority, default=None):
            writer = save.agent, save.machine, save.time
            lines = [ReviewLine(_masked_line(text, secret), *writer)]
            yield ReviewItem(secret.id_in(document.path), ItemKind.SECRET, document.path, *writer, lines)


def _masked_line(text: str, secret: Secret) -> str:
    """A password may stand beside the token, so it is masked as a chat is."""
    from onemind_daemon.store.masking import masked

    return masked(with_masks(text).split("\n")[secret.lines[0]].strip()[:_LONGEST_SECRET_LINE])


def _shared_text(document: Document) -> str:
    return decode(document.content(document.merged) or b"")[0]
