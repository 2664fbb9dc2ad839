"""What history knows of an agent, and of the files that a workspace brings."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.base import Adapter, LastGiven, View
from onemind_daemon.adapters.personas import describes_the_agent
from onemind_daemon.disk import reading
from onemind_daemon.merge.diff.likeness import is_distinctive
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Version
from onemind_daemon.store import layout
from onemind_daemon.store.history import History
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.secret_lines import as_it_travels
from onemind_daemon.store.settings import Agent
from onemind_daemon.text.encoding import decode

_MOST_VERSIONS = 200
"""Of a long history, only this many at its start and at its end are compared."""


def versions_of(document: Document) -> Iterator[tuple[Version, bytes]]:
    """The newest first."""
    saves = [record.id for record in reversed(document.history.records.values()) if record.is_write]
    saves[_MOST_VERSIONS:-_MOST_VERSIONS] = []
    for version in (document.merged, *(Version((save,)) for save in saves)):
        if (data := document.past_content(version)) is not None:
            yield version, data


def shelf_of(history: History, path: str) -> list[bytes]:
    return [data for _, data in versions_of(history.document(path))] if history.has(path) else []


def version_behind(document: Document, data: bytes, adapter: Adapter) -> Version | None:
    """The fullest version that `data` only adds to. A template, or a bare title, is behind anybody's file."""
    lines, name = _lines(data), document.path.rpartition("/")[2]
    found = (
        (len(theirs), version)
        for version, old in versions_of(document)
        if (theirs := _lines(old)) <= lines
        and any(is_distinctive(line) and not line.startswith("#") for line in theirs)
        and not adapter.stock(name, old)
    )
    return max(found, key=lambda each: each[0], default=(0, None))[1]


def was_adopted(history: History, manifest: Manifest, name: str) -> bool:
    """An entry that a person wrote beforehand is about whichever agent comes first under that name."""
    entry, names = manifest.entry(name), manifest.names_of(name)
    saves = history.document(layout.MANIFEST).history.records.values()
    is_listed = entry.listed_skills is not None
    return is_listed and (entry.framework != Adapter.framework or any(save.agent in names for save in saves))


class Belongings:
    """The persona, memory and notes in a workspace, without what came with its framework."""

    def __init__(self, history: History, manifest: Manifest, agent: Agent) -> None:
        self._history, self._manifest, self._agent, self._adapter = history, manifest, agent, ADAPTERS[agent.framework]
        self.known, self.unknown = list[str](), list[str]()
        places = ((path, self._adapter.place_of(path)) for path in layout.TOP_FILES)
        for path, place in ((path, place) for path, place in places if place):
            self._sort(path, place)
        # Where those are known, new notes beside them are no sign of another agent.
        if not self.known and not self.unknown and (folder := self._adapter.place_of(layout.MEMORY)):
            for place, _ in reading.walk(agent.folder, folder, layout.is_content, lambda *_: None):
                self._sort(self._adapter.path_at(place) or "", place)
            self.unknown = [] if self.known else self.unknown

    def _sort(self, path: str, place: str) -> None:
        file, adapter = self._agent.folder / place, self._adapter
        if not layout.is_markdown(path) or self._manifest.ignores(path) or adapter.machine_file(path, file):
            return
        if (data := _read(file)).strip() and not adapter.stock(path, data):
            (self.known if self._is_known(path, place, as_it_travels(path, data)) else self.unknown).append(path)

    def _is_known(self, path: str, place: str, data: bytes) -> bool:
        names, own = self._manifest.names_of(self._agent.name), layout.own_version(self._agent.name, path)
        document = self._history.document(own if self._history.has(own) else path)
        if view := self._adapter.view(place, self._agent.name):
            shared = view.fitted(names, None).to_shared(data, LastGiven(None, all_lines=document.all_lines))
            if not (data := shared or b"") or view.is_partial:
                return not data
        if describes_the_agent(path, data):
            show = partial((view or View()).to_local, local=None, last=LastGiven(None))
            return any(_lines(show(data)) == _lines(show(old)) for _, old in versions_of(document))
        is_all_there = _lines(data) <= {line.strip() for line in document.all_lines()}
        return is_all_there or version_behind(document, data, self._adapter) is not None


def _read(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _lines(data: bytes) -> set[str]:
    return {line.strip() for line in decode(data)[0].splitlines()} - {""}
