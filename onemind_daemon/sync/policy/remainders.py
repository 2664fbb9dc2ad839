"""What stays in a workspace's file when the shared text leaves it."""

from collections.abc import Collection
from itertools import groupby

from msgspec.structs import replace

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.errors import Problem
from onemind_daemon.merge.diff.fences import FENCE
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.likeness import is_distinctive
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.infer.authors import Authors, rewordings
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.originals import Originals
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.excerpt import without_notice
from onemind_daemon.sync.replica import Replica, Role, Snapshot
from onemind_daemon.text.encoding import decode


def remainder_of(context: Context, document: Document, snapshot: Snapshot) -> bytes | None:
    """None if the file goes."""
    replica, state, data = snapshot.replica, snapshot.state, snapshot.data
    if replica.keeps_own_part:
        data = document.content(document.merged) or b"" if data is None else data
        return _own_part(context, document, replica, data, snapshot.previous)
    if data is None or snapshot.linked:
        return None
    if snapshot.previous is None:  # it never held shared text, unless a deleted file is back, and is held
        return None if state.refused and state.version.heads else data
    # One line would be a broken skill. So a skill's file is rescued whole, and returns if the skill was only renamed.
    view = None if replica.role is Role.WITHDRAWN or replica.anchor else replica.view
    return view.remainder(data, LastGiven(snapshot.previous, state.view)) if view else None


def _own_part(context: Context, document: Document, replica: Replica, data: bytes, given: bytes | None) -> bytes | None:
    brought = Originals(context.home.originals).brought(replica.agent, replica.relative)
    authors = _authors(context, replica.agent)
    if replica.is_template(data) or data == brought:
        _note_if_still_shared(context, document, replica, data)
        return data
    if not isinstance(document, LineDocument):
        digests = {digest_of(data), *(record.digest for record in document.history.records.values() if record.is_write)}
        return data if all(map(authors.owns_content, digests)) else None
    # What its framework has generated in the file may quote others' notes.
    view = replica.adapter and replica.adapter.view(replica.relative, replica.agent)
    text, style = decode((view and view.to_shared(data, LastGiven(given))) or data)
    is_stock = brought is not None and replica.is_template(brought)
    if (lines := without_notice(MARKDOWN.split(text))) != MARKDOWN.split(text):
        text = MARKDOWN.join(lines)
    own = set(() if is_stock else _lines(brought))
    others = {
        x for x in (*lines, *_lines(given)) if x.strip() and x not in own and authors.is_anothers(document.path, x)
    }
    # A read-only agent's own persona never held the shared one, and so rewords none of it.
    if replica.top_name not in layout.PERSONA_FILES or any(map(is_distinctive, others.intersection(lines))):
        others |= rewordings(others.difference(lines), set(lines).difference(_lines(given), own))
    if others.isdisjoint(lines):
        _note_if_still_shared(context, document, replica, data)
        return style.encode(text)
    if not (kept := _without(others, lines)):
        return brought if is_stock else None
    has_title = replica.top_name and lines[0].startswith("# ") and lines[0] in others
    return style.encode(MARKDOWN.join([lines[0], "", *kept] if has_title else kept))


def _without(others: set[str], lines: list[str]) -> list[str]:
    """A code block keeps its fences while anything is left in it."""
    kept: list[str] = []
    is_in_block = False
    for line in lines:
        if FENCE.match(line):
            is_empty, is_in_block = is_in_block and FENCE.match(kept[-1]), not is_in_block
            kept.pop() if is_empty else kept.append(line)
        elif line not in others and (line.strip() or not (is_in_block and FENCE.match(kept[-1]))):
            kept.append(line)
    runs = groupby(kept, lambda line: not line.strip())
    return MARKDOWN.split("\n".join(line for is_blank, run in runs for line in ([""] if is_blank else run)).strip("\n"))


def _authors(context: Context, agent: str) -> Authors:
    if (authors := context.round.authors.get(agent)) is None:
        areas = (*layout.TOP_FILES, *layout.MIND_FOLDERS, layout.PROJECTS)
        records = (record for area in areas for record in context.journal.records_at(area))
        names = context.limits.manifest.names_of(agent) if context.limits else [agent]
        if have_others_written_notes(context, names):  # a digest may repeat any of those
            records = (replace(r, is_inherited=True) if r.path.startswith(f"{layout.DIGEST}/") else r for r in records)
        authors = context.round.authors[agent] = Authors(records, names, context.journal.name)
    return authors


def have_others_written_notes(context: Context, names: Collection[str]) -> bool:
    """`names` are those of one agent."""
    writes = (record for record in context.journal.records_at(layout.MEMORY) if record.is_write)
    return any(write.agent not in names or write.is_inherited for write in writes)


def _note_if_still_shared(context: Context, document: Document, replica: Replica, data: bytes) -> None:
    """It may be the user's own assistant, closed only until they answer. So the others do not lose it unasked."""
    if document.path in layout.CHARACTER_FILES and document.holds(data, document.merged):
        message = f"This is the persona of {replica.agent}, and agents without one of their own still get it."
        remedy = "If they should not, edit it or delete it in the store."
        context.tell(Problem(document.path, message, remedy))


def _lines(data: bytes | None) -> list[str]:
    return MARKDOWN.split(decode(data or b"")[0])
