"""The manifest in the store carries a key that names its version, so an edited copy says what it was made from.

The key is no line of the merge. It reads `LAST-DIGEST`: the id of the latest save in that version, and a digest of its
content. Only the digest must fit for a key to stay, so machines that agree on the content leave one another's alone.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from onemind_daemon.merge.diff.grammar import JSON_KEYS
from onemind_daemon.merge.diff.json_keys import BASE_KEY
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Kind, Record, Version, digest_of
from onemind_daemon.merge.writes import Candidate, Write
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.json_edits import put_first
from onemind_daemon.text.lenient_json import parse_object

_KEY = re.compile(r"[0-9a-f]{8}-[0-9a-f]{12}")
_VERSIONS_WITH_ONE_SAVE = 24
"""How far beyond its latest save a key's version is looked for. Only fixes and announcements come in between."""


def with_key(document: Document, data: bytes) -> bytes:
    """`data` is the merged manifest, as someone typed it or as it is printed. All else in it stays as it is."""
    if _fits(_key_in(data), data):
        return data
    saves = (record for record in document.history.records.values() if record.is_write)
    key = f"{_short_id(max(saves, key=lambda save: save.order))}-{_digest(data)}"
    text, style = decode(data)
    keyed = style.encode(put_first(text, BASE_KEY, key))
    return keyed if _fits(key, keyed) else data  # in an empty manifest the key would take over the comments


def with_named_base(document: Document, write: Write, state: ReplicaState, arrived: bool) -> Write:
    """`state` is that of the plain file before this save. `arrived` says that a sync client may have brought it."""
    if not write.candidates:
        return write
    key = _key_in(write.data)
    named = _version_named(document, key, state) if key else None
    if base := key and (_earlier_save(document, key, write.data, state, arrived) or named):
        return replace(write, candidates=[Candidate(base)], base_key=key)
    if not (key and arrived):
        return replace(write, candidates=[Candidate(state.version)], base_key="")  # it means what it says
    # It is ahead of its journal. If nobody has edited it, that journal will say what was taken out.
    return replace(write, only_adds=_fits(key, write.data))


def _version_named(document: Document, key: str, state: ReplicaState) -> Version | None:
    """Of versions that read the same, the newest is meant: a line that two machines added must go in one edit."""
    held = [state.version, *(each.version for each in reversed(state.trail))]
    for versions in (held, _versions_ending_with(document, key.partition("-")[0])):
        if found := next((version for version in versions if _fits(key, document.content(version))), None):
            return found
    return None


def _versions_ending_with(document: Document, short_id: str) -> Iterator[Version]:
    history = document.history
    for save in (record for record in history.records.values() if record.is_write and _short_id(record) == short_id):
        later = sorted((record for record in document.stamped if history.knows(record, save)), key=lambda r: r.order)
        yield from (record.version for record in later[:_VERSIONS_WITH_ONE_SAVE])
        yield from (Version((save.id,)), document.merged)


def _earlier_save(document: Document, key: str, data: bytes, state: ReplicaState, arrived: bool) -> Version | None:
    """An editor saves twice from one buffer, so both saves carry one key. So do saves from two copies of the file."""
    earlier = (r for r in document.stamped if r.base_key == key and r.stamp and r.stamp.digest in state.recent_digests)
    for save in sorted(earlier, key=lambda record: record.order, reverse=True):
        if not arrived and save.kind == Kind.EDIT and save.stamp and save.stamp.digest == state.digest:
            return save.version  # it was made here, and the file still was that save
        ours, theirs, first = _values(data), _values(document.content(save.version)), _first_base(document, save)
        from_theirs, from_first = _differing(ours, theirs), _differing(ours, first)
        builds_on_it = from_first - from_theirs and len(from_theirs) <= len(from_first)
        # Another machine's third value for a setting is a disagreement, and this machine's is a correction.
        corrects_one = not arrived and _differing(theirs, first) & from_first
        if builds_on_it or corrects_one or ours == first:
            return save.version
    return None


def _differing(one: dict[str, str], other: dict[str, str]) -> set[str]:
    return {name for name, _ in one.items() ^ other.items()}


def _first_base(document: Document, save: Record) -> dict[str, str]:
    """What the buffer held when it was opened."""
    *_, first = (each for each in document.history.saves_in(save.version) if each.base_key == save.base_key)
    return _values(document.content(first.base))


def _values(data: bytes | None) -> dict[str, str]:
    lines = JSON_KEYS.split(decode(data or b"{}")[0])
    return {name: lines[at.start] for name, at in JSON_KEYS.entries(lines)}


def _key_in(data: bytes) -> str:
    """Empty also for one that is damaged."""
    key = parse_object(decode(data)[0]).get(BASE_KEY)
    return key if isinstance(key, str) and _KEY.fullmatch(key) else ""


def _fits(key: str, data: bytes | None) -> bool:
    return bool(key and data and key.endswith(_digest(data)))


def _digest(data: bytes) -> str:
    return digest_of(json.dumps(sorted(JSON_KEYS.split(decode(data)[0]))).encode())[:12]


def _short_id(save: Record) -> str:
    return digest_of(save.id.encode())[:8]
