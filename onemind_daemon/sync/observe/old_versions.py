"""Whether a save is an earlier version of its file over again, and how many saves it would undo."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.form import key_of, unticked
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.infer.commonplace import is_skeleton
from onemind_daemon.merge.infer.moved_notes import without_links
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import ERASED, Record, Version, digest_of
from onemind_daemon.store import layout
from onemind_daemon.text.encoding import decode

_MOST_TRIED = 200


class OldVersion(Struct, frozen=True):
    version: Version
    time: float
    undoes: int
    """The later saves that have left a mark on the file. 0 for an everyday reset, and for a deleted file."""


def old_version(document: Document, data: bytes, had: Version) -> OldVersion | None:
    """`had` is what `data` replaces."""
    if isinstance(document, LineDocument):
        return _by_lines(document, data, had)
    document.reach_content(digest := digest_of(data))
    history = document.loaded_history
    if not any(record.digest == digest for record in history.records.values()) or document.holds(data, had):
        return None
    writes = sorted((record for record in history.up_to(had.heads) if record.is_write), key=lambda r: r.order)
    digests = [write.digest for write in writes]
    if digest not in digests:
        return None
    last = len(digests) - 1 - digests[::-1].index(digest)
    undone = set(digests[last:]) - set(digests[: last + 1])  # a setting that goes round and round brings nothing new
    return OldVersion(writes[last].version, writes[last].time, 0 if document.holds(None, had) else len(undone))


def _by_lines(document: LineDocument, data: bytes, had: Version) -> OldVersion | None:
    lines = document.grammar.split(decode(data)[0])
    is_known = all(map(document.has_had_text, lines[::-1]))
    if not lines or not (is_known or document.has_had_text(ERASED)) or document.holds(data, had):
        return None
    if is_known and all(map(document.is_older_text, lines[::-1])):
        document.load_all()  # or else it is no older than the checkpoint
    # The digest of a plain file also finds a version whose text has been erased.
    stamped, history = document.stamped_with(digest_of(data)), document.loaded_history
    past = history.horizon(had.heads)
    found = next(((r, r.version) for r in reversed(stamped) if history.within(past, r)), None)
    if not found and is_known:
        tried = islice(_possible(document, lines, had), _MOST_TRIED)
        found = next(((record, version) for record, version in tried if document.holds(data, version)), None)
    return OldVersion(found[1], found[0].time, _undone(document, lines, had)) if found else None


def _possible(document: LineDocument, lines: Lines, had: Version) -> Iterator[tuple[Record, Version]]:
    """The versions from when all these lines had been written, and none of those that are missing."""
    weave, present, now = document.loaded.weave, set(lines), document.loaded.get(had)
    earliest = max(min(map(weave.born, weave.like(line)), default=0) for line in present)
    lacked = (weave.born(slot) for slot, line in zip(now.slots, now.lines, strict=True) if line not in present)
    latest = min(lacked, default=float("inf"))
    for record in document.loaded_history.up_to(had.heads) if earliest <= latest else ():
        if earliest <= record.clock <= latest:
            if len(record.parents) > 1:
                yield record, Version(record.parents)
            if record.is_write:
                yield record, Version((record.id,))
            if record.is_write and record.base.heads != record.parents:
                yield record, record.version


def _undone(document: LineDocument, lines: Lines, had: Version) -> int:
    """A line that came and went again counts for nothing, or emptying a list of tasks would undo many saves."""
    weave, present, now = document.loaded.weave, set(lines), document.loaded.get(had)
    lacked = [slot for slot, line in zip(now.slots, now.lines, strict=True) if line not in present]
    back = present.difference(now.lines)
    if not now.lines or list(map(without_links, lines)) == list(map(without_links, now.lines)):
        return 0  # an editor mends links back when a note gets its old name again
    if list(map(unticked, lines)) == list(map(unticked, now.lines)):
        return 0  # a checklist is begun anew
    if not back and document.path not in layout.TOP_FILES and all(map(is_skeleton, lines)):
        return 0  # a list of tasks is emptied
    if len(lacked) == len(back) == 1 and key_of(min(back)) == key_of(weave.slots[lacked[0]].text) != "":
        return 0  # a status may come round to an earlier value
    saves, queue = set[str](), [weave.slots[slot].record for slot in lacked]
    for deleter in sorted(weave.deleters.values(), key=lambda record: record.order, reverse=True) if back else ():
        if deleted := back.intersection(weave.slots[slot].text for slot in deleter.deleted if slot in weave.slots):
            back -= deleted
            saves.add(deleter.id)
    followed = set[str]()
    while queue:  # and the saves that those had rewritten
        if (save := queue.pop()).id not in followed:
            followed.add(save.id)
            replaced = (weave.slots[slot] for slot in save.deleted if slot in weave.slots)
            queue += [slot.record for slot in replaced if slot.text not in present]
    return max(1, len(saves | followed))
