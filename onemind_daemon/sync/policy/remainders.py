"""What stays in a workspace's file when the shared text leaves it."""

from collections.abc import Iterable
from itertools import groupby

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.likeness import words
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Record
from onemind_daemon.store.originals import Originals
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.replica import Replica, Role, Snapshot
from onemind_daemon.text.encoding import decode


def remainder_of(context: Context, document: Document, snapshot: Snapshot) -> bytes | None:
    """None if the file goes."""
    replica, state, data = snapshot.replica, snapshot.state, snapshot.data
    if replica.keeps_own_part:
        data = document.content(document.merged) or b"" if data is None else data
        return _own_part(document, replica, data, snapshot.previous) or _first_template(context, replica)
    if data is None or snapshot.linked:
        return None
    if snapshot.previous is None:  # it never held shared text, unless a deleted file is back, and is held
        return None if state.refused and state.version.heads else data
    view = None if replica.role is Role.WITHDRAWN else replica.view
    return view.remainder(data, LastGiven(snapshot.previous, state.view)) if view else None


def _own_part(document: Document, replica: Replica, data: bytes, given: bytes | None) -> bytes | None:
    writes = sorted((record for record in document.history.records.values() if record.is_write), key=lambda r: r.order)
    if replica.is_template(data) or not writes:
        return data
    if not isinstance(document, LineDocument):
        own = {write.digest for write in writes if write.agent == replica.agent}
        return data if all(write.digest in own for write in writes) else None
    # What its framework has generated in the file may quote others' notes.
    view = replica.adapter and replica.adapter.view(_relative(replica), replica.agent)
    text, style = decode((view and view.to_shared(data, LastGiven(given))) or data)
    lines, own = MARKDOWN.split(text), _own_lines(document, writes, replica.agent)
    others = set(document.all_lines()) - own
    reworded = _telling_words(others.intersection(MARKDOWN.split(decode(given or b"")[0])).difference(lines))
    kept = [
        line
        for line in lines
        if not line.strip() or line in own or (line not in others and reworded.isdisjoint(words(line)))
    ]
    if kept == lines:
        return style.encode(text)
    if replica.top_name and lines[0].startswith("# ") and kept[:1] != lines[:1] and any(map(str.strip, kept)):
        kept[:0] = [lines[0], ""]
    body = [line for is_blank, run in groupby(kept, lambda x: not x.strip()) for line in ([""] if is_blank else run)]
    return style.encode(f"{own_text}\n") if (own_text := "\n".join(body).strip("\n")) else None


def _own_lines(document: Document, writes: list[Record], agent: str) -> set[str]:
    """Not those that another had written before, or that put another's line in other words."""
    texts = {slot: line for w in writes for run in w.runs for slot, line in zip(run.slots(), run.lines, strict=True)}
    own, by_others = set[str](), dict[str, Record]()
    for write in (write for write in reversed(writes) if write.agent != agent):
        by_others |= dict.fromkeys((line for run in write.runs for line in run.lines), write)
    for write in (write for write in writes if write.agent == agent):
        reworded = _telling_words({texts.get(slot, "") for slot in write.deleted} - own)
        written = (line for run in write.runs for line in run.lines if reworded.isdisjoint(words(line)))
        own.update(x for x in written if x not in by_others or not document.history.knows(write, by_others[x]))
    return own


def _telling_words(lines: Iterable[str]) -> set[str]:
    return {word for line in lines for word in words(line) if len(word) > 3 or not (word.isascii() and word.isalpha())}


def _first_template(context: Context, replica: Replica) -> bytes | None:
    """The framework's own text, which gave way to the shared one when the agent was attached."""
    found = look(Originals(context.home.originals).of(replica.agent) / _relative(replica)) if replica.top_name else None
    return found.data if isinstance(found, Found) and replica.is_template(found.data) else None


def _relative(replica: Replica) -> str:
    return replica.location.relative_to(replica.root).as_posix()
