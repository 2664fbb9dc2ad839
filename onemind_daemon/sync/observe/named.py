"""The base of a save, where its writer has named it beforehand. `tools/file_tools.py` is the other side."""

import contextlib
from collections.abc import Iterator

from onemind_daemon.adapters.base import LastGiven, ViewObstacle
from onemind_daemon.disk.reading import Found
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Version
from onemind_daemon.store.writers import Intent, Writers, change_key, text_key
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.replica import Snapshot
from onemind_daemon.text.encoding import decode

_WRITTEN_WITHIN_S = 3600
"""A person may be asked to allow the write."""


def named_base(context: Context, document: Document, snapshot: Snapshot, found: Found) -> Version | None:
    """None unless this very save was announced. An announcement serves once."""
    writers = Writers(context.home, document.path)
    if not (intents := [each for each in writers.intents() if str(snapshot.replica.location) in each.locations]):
        return None
    save = _Save(document, snapshot, found)
    for count in range(len(intents), 0, -1):
        if (base := save.base_by(intents[:count])) is not None:
            for intent in () if context.door.is_idle else intents[:count]:
                writers.withdraw(intent.call)
            return base if _is_usable(document, base, snapshot) else None
    return None


def _is_usable(document: Document, base: Version, snapshot: Snapshot) -> bool:
    if not base.heads:  # there was no file, which matters only if one has been delivered since
        return not document.holds(None, snapshot.state.version)
    return document.knows(base) and not document.has_expired(base)


class _Save:
    def __init__(self, document: Document, snapshot: Snapshot, found: Found) -> None:
        self._document, self._snapshot, self._found = document, snapshot, found
        self._text = decode(found.data)[0]

    def base_by(self, intents: list[Intent]) -> Version | None:
        """If it is the save that the last of these announced."""
        intent = intents[-1]
        if self._found.mtime_ns / 1e9 - intent.time > _WRITTEN_WITHIN_S:
            return None
        if intent.after == text_key(self._text):
            return self._base_of(intents)
        patched = (version for version, text in self._held() if change_key(text, self._text) == intent.change)
        return next(patched, None) if intent.change else None

    def _base_of(self, intents: list[Intent]) -> Version | None:
        """A save that was overwritten before the daemon looked passes its base on to the next."""
        wanted = intents[-1].after
        for intent in reversed(intents):
            if intent.after == wanted:
                wanted = intent.before
                if base := intent.base or next((v for v, text in self._held() if text_key(text) == wanted), None):
                    return base
        return None

    def _held(self) -> Iterator[tuple[Version, str]]:
        """The versions that the replica has held since its last save, newest first, as they read there."""
        state, view = self._snapshot.state, self._snapshot.replica.view
        for version in dict.fromkeys([state.version, *(held.version for held in reversed(state.trail))]):
            if (data := self._document.past_content(version)) is not None:
                last = LastGiven(data, state.view)
                with contextlib.suppress(ViewObstacle):
                    yield version, decode(view.to_local(data, self._found.data, last) if view else data)[0]
