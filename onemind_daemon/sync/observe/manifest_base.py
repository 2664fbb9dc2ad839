"""The manifest in the store carries a key that names its version, so an edited copy says what it was made from.

The key is no line of the merge. It reads `LAST-DIGEST`: the id of the latest save in that version, and a digest of its
content. Only the digest must fit for a key to stay, so machines that agree on the content leave one another's alone.

A hand edit still carries the key of its base. It gets its own at once, or whoever opened it would name that base too.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from onemind_daemon.merge.diff.grammar import JSON_KEYS
from onemind_daemon.merge.diff.json_keys import BASE_KEY
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Record, Version, digest_of
from onemind_daemon.merge.writes import Candidate, Write
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.json_edits import put_first
from onemind_daemon.text.lenient_json import parse_object

_KEY = re.compile(r"[0-9a-f]{8}-[0-9a-f]{12}")
_MOST_NAMED_SAVES = 64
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


def has_old_key(data: bytes) -> bool:
    return bool(key := _key_in(data)) and not _fits(key, data)


def note_if_named(document: Document, state: ReplicaState) -> None:
    """The editor that saved the plain file may save again from the same buffer, however much happens meanwhile."""
    if _named_saves(document, state.digest):
        state.named_digests = [*state.named_digests[-_MOST_NAMED_SAVES + 1 :], state.digest]


def saves_with_old_key(document: Document, data: bytes | None) -> list[Record]:
    """The records of the hand edit that `data` is, if its key names a version that we know."""
    return [save for save in _named_saves(document, digest_of(data or b"")) if not _fits(save.base_key, data)]


def _named_saves(document: Document, digest: str) -> list[Record]:
    return [save for save in document.stamped if save.base_key and save.stamp and save.stamp.digest == digest]


def with_named_base(document: Document, write: Write, state: ReplicaState, arrived: bool) -> Write:
    """`state` is that of the plain file before this save. `arrived` says that a sync client may have brought it."""
    if not write.candidates:
        return write
    key = _key_in(write.data)
    if bases := key and _bases_with(document, key, write.data, state):
        ours = _values(write.data)
        base = min(bases, key=lambda version: _count_changes(ours, _values(document.content(version))))
        return replace(write, candidates=[Candidate(base)], base_key=key)
    if not (key and arrived):
        return replace(write, candidates=[Candidate(state.version)], base_key="")  # it means what it says
    # It is ahead of its journal. If nobody has edited it, that journal will say what was taken out.
    return replace(write, only_adds=_fits(key, write.data))


def _bases_with(document: Document, key: str, data: bytes, state: ReplicaState) -> list[Version]:
    """What a buffer with this key may hold, newest first: its last save, or the version that was opened."""
    saves = [r for r in document.stamped if r.base_key == key and r.stamp and r.stamp.digest in state.named_digests]
    continued = {earlier.stamp for save in saves for earlier in document.history.saves_in(save.base)}
    last = sorted((save for save in saves if save.stamp not in continued), key=lambda save: save.order, reverse=True)
    # Nobody saves in order to change nothing: a buffer that is back where it began takes its last save back.
    named = None if last and _fits(key, data) else _version_named(document, key, state)
    return [save.version for save in last] + ([named] if named else [])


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


def _count_changes(save: dict[str, str], base: dict[str, str]) -> int:
    return len({name for name, _ in save.items() ^ base.items()})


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
    """Machines that each found one hand edit give it the same key, so their files are no rivals."""
    return digest_of((save.stamp.digest if save.stamp else save.id).encode())[:8]
