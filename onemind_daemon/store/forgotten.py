"""What this machine keeps of forgotten text, to know it if it returns: salted digests, which never leave it.

They lie in a file of their own, because the database is a cache, and erased text cannot be learnt a second time.
"""

import contextlib
import json
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.disk import own_files
from onemind_daemon.disk.reading import Found, look, signature_of
from onemind_daemon.merge.records import ERASED, Record
from onemind_daemon.store.home import Home
from onemind_daemon.store.phrases import ANY_CASE, Phrases
from onemind_daemon.store.scrubbing import scrubbed, searchable
from onemind_daemon.text.encoding import decode

if TYPE_CHECKING:
    from onemind_daemon.merge.document import Document


class _Stored(Struct, frozen=True):
    version: int = 1
    phrases: Phrases = Phrases()
    lines: dict[str, str] = {}
    """The digest of each erased line, with the key of a phrase in it. Format 1 gave no keys."""
    allowed: frozenset[str] = frozenset()
    """The keys of the phrases that a person wants to use again."""


class Forgotten:
    def __init__(self, home: Home, is_idle: bool = False) -> None:
        """An idle one writes nothing."""
        self._file, self._is_idle, self._stored = home.forgotten, is_idle, _Stored()
        self._signature = self._signature_now()
        self.is_damaged = (found := look(self._file)) is not None
        if isinstance(found, Found):
            with contextlib.suppress(msgspec.DecodeError, UnicodeError):
                self._stored, self.is_damaged = msgspec.json.decode(found.data, type=_Stored), False

    @property
    def phrases(self) -> Phrases:
        return self._stored.phrases

    def changed_elsewhere(self) -> bool:
        """A `forget` that was interrupted may have changed nothing else."""
        return self._signature != self._signature_now()

    def _signature_now(self) -> tuple[int, ...]:
        try:
            return signature_of(self._file.stat())[:3]
        except OSError:
            return ()

    def scrubbed(self, path: str, data: bytes) -> bytes:
        return scrubbed(self.phrases, path, data)

    def with_lines_erased(self, data: bytes, most: int | None = None) -> bytes:
        """With the lines that history has erased as it has them now."""
        if not self._stored.lines:
            return data
        text, style = decode(data)
        lines = text.split("\n")
        found = [at for at, line in enumerate(lines) if self.phrases.digest(line.encode()) in self._stored.lines]
        for at in found[:most]:
            lines[at] = ERASED
        return style.encode("\n".join(lines)) if found[:most] else data

    def add(self, lines: Iterable[str], match_case: bool = False) -> None:
        phrases = self._salted()
        for line in lines:
            phrases = phrases.plus(os.urandom(7).hex() + ("" if match_case else ANY_CASE), line)
        self._save(replace(self._stored, phrases=phrases))

    def allow(self, keys: Sequence[str]) -> None:
        lines = {digest: key for digest, key in self._stored.lines.items() if key not in keys}
        self._save(_Stored(phrases=self.phrases.minus(keys), lines=lines, allowed=self._stored.allowed.union(keys)))

    def learn(self, document: "Document") -> None:
        """From this machine's own copy of what the `forget` records name. So call it before that is erased."""
        stored, records = self._stored, document.history.records
        # One with a base has erased an ignored file, whose lines may well stand in other files.
        names = {name for forget in document.forgets if not forget.base.heads for name in forget.erased}
        runs = (run for record in records.values() for run in record.runs)
        slots = (pair for run in runs for pair in zip(run.slots(), run.lines, strict=True))
        texts = {slot: text.encode() for slot, text in slots if slot in names and text != ERASED}
        phrases, keys = self._salted(), {}
        for span in (span for forget in document.forgets for span in forget.spans):
            keys[span.name] = span.key
            if span.key not in stored.allowed and span.key not in phrases.keys:
                text = texts.get(span.name) or _content_of(document, records.get(span.name))
                for line in _readings(text[span.start : span.end]):
                    phrases = phrases.plus(span.key, line)
        lines = {
            phrases.digest(text): key
            for slot, text in texts.items()
            if (key := keys.get(slot, "")) not in stored.allowed
        }
        if lines or phrases.known != stored.phrases.known:
            self._save(replace(stored, phrases=phrases, lines=lines | stored.lines))

    def _salted(self) -> Phrases:
        return self.phrases if self.phrases.salt else Phrases(os.urandom(16).hex())

    def _save(self, stored: _Stored) -> None:
        if stored != self._stored and not self._is_idle:
            own_files.write(self._file, msgspec.json.encode(stored), 0o600)
            self.is_damaged, self._signature = False, self._signature_now()
        self._stored = stored


def _content_of(document: "Document", record: Record | None) -> bytes:
    is_there = record and record.digest and not record.is_erased
    return searchable(document.contents.read(record) or b"") if record and is_there else b""


def _readings(found: bytes) -> list[str]:
    """It may have stood in JSON. A span that names anything but part of one line teaches nothing."""
    lines: list[str] = []
    with contextlib.suppress(ValueError):
        lines.append(found.decode())
        for _ in range(2):
            lines.append(json.loads(f'"{lines[-1]}"').encode().decode())
    return [line for line in lines if line.splitlines() == [line.strip()]]
