"""Where a text stands on this machine: what `forget` would erase, and what it would leave. It changes nothing."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from onemind_daemon.disk.reading import Found, Unreadable, look
from onemind_daemon.errors import Refusal
from onemind_daemon.local.in_sight import files_below, roots_of
from onemind_daemon.local.reader import Reader
from onemind_daemon.merge.differences import as_text
from onemind_daemon.merge.records import FORGOTTEN
from onemind_daemon.store import layout, own_copies
from onemind_daemon.store.forgetting import scrubbed_shared
from onemind_daemon.store.phrases import Phrases
from onemind_daemon.store.scrubbing import replaced, searchable
from onemind_daemon.store.segments import unpacked
from onemind_daemon.sync.engine import Engine

_CONTEXT = 50
"""Bytes on either side."""


@dataclass(frozen=True)
class Sighting:
    file: str
    """A shared path, or the location of a file that is not shared."""
    copies: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    """As they will read."""
    in_another_case: list[str] = field(default_factory=list)
    """Those of the lines that have it in another upper or lower case than was given."""


@dataclass(frozen=True)
class Left:
    file: str
    why: str
    has_it: bool = True
    """False if that is not known, or if it has only a longer word with the text in it."""


@dataclass(frozen=True)
class Sightings:
    files: list[Sighting]
    history: dict[str, int]
    """By shared path, how many lines or whole versions hold it."""
    left: list[Left]


def sightings_of(engine: Engine, phrases: Phrases) -> Sightings:
    search = _Search(engine.reader(), phrases)
    search.look_everywhere()
    counts, unsearched = _in_history(engine, phrases)
    return Sightings(list(search.files.values()), counts, search.left() + unsearched)


def _in_history(engine: Engine, phrases: Phrases) -> tuple[dict[str, int], list[Left]]:
    counts, unsearched = {}, []
    for path, traces in engine.traces_of(phrases):
        if traces.must_wait:
            cause = f"{path} holds it, and has not arrived whole. Nothing was changed."
            raise Refusal(cause, "Wait for the sync client.")
        if traces.hits:
            counts[path] = len(traces.hits)
        for name in sorted(traces.keepers):
            why = f"has old versions that are kept on {name}, and could not be searched. Run this there too"
            unsearched.append(Left(path, why, has_it=False))
    return counts, unsearched


class _Search:
    def __init__(self, reader: Reader, phrases: Phrases) -> None:
        self._reader, self._phrases = reader, phrases
        self.files: dict[str, Sighting] = {}
        self._left: dict[str, list[Left]] = defaultdict(list)

    def left(self) -> list[Left]:
        return [each for same in self._left.values() for each in dict.fromkeys(same)]

    def look_everywhere(self) -> None:
        reader, setup = self._reader, self._reader.setup
        files = {file for path in reader.files.files() for file in reader.replicas_of(path)}  # shares lie anywhere
        for root in roots_of(setup):
            for file, found in files_below(setup, root):
                files.discard(file)
                self._look_at(file, found)
        for file in sorted(files):
            if isinstance(share := look(file), Found):
                self._look_at(file, share)
        if isinstance(settings := look(setup.home.identity), Found) and self._phrases.find(settings.data):
            self._leave(str(setup.home.identity), "has it in a setting. Take it out by hand")
        for agent in filter(reader.is_away, setup.agents):
            self._leave(str(agent.folder), "is away. It will be searched when it is back", has_it=False)

    def _look_at(self, file: Path, found: Found | Unreadable) -> None:
        phrases, shared = self._phrases, self._reader.replica_at(file)
        name = shared or str(file)
        if phrases.find(file.name.encode(errors="replace")) or (shared and phrases.find(shared.encode())):
            self._leave(self._masked(name), "has it in its name. Rename it; history keeps the old name")
        if isinstance(found, Unreadable):
            self._leave(name, f"could not be searched: {found.reason}", has_it=False)
        elif not (hits := phrases.find(text := searchable(unpacked(file.name, found.data)))):
            if any(phrases.find_anywhere(text)):
                self._leave(name, "has it only inside a longer word or number, which stays", has_it=False)
        elif as_text(found.data) is None and not own_copies.is_masked_in_place(self._reader.home, file):
            why = "could not be changed: it is binary, or not UTF-8. Delete or mend it, then run this again"
            self._leave(str(file) if layout.is_markdown(name) else name, why)
        elif shared == layout.MANIFEST and scrubbed_shared(phrases, shared, found.data) == found.data:
            self._leave(name, "has it in a rule. Take it out by hand, then run this again")
        else:
            sighting = self.files.setdefault(name, Sighting(name))
            sighting.copies.append(str(file))
            lines = [_excerpt(text, hit.start, hit.end, phrases) for hit in hits]
            sighting.lines[:] = dict.fromkeys([*sighting.lines, *lines])
            others = (line for line, hit in zip(lines, hits, strict=True) if hit.key)
            sighting.in_another_case[:] = dict.fromkeys([*sighting.in_another_case, *others])

    def _leave(self, file: str, why: str, has_it: bool = True) -> None:
        self._left[why].append(Left(file, why, has_it))

    def _masked(self, name: str) -> str:
        return replaced(data := name.encode(errors="replace"), self._phrases.find(data)).decode()


def _excerpt(text: bytes, start: int, end: int, phrases: Phrases) -> str:
    """Cut only after all of the line is masked, or half of a second occurrence could show."""
    first, last = text.rfind(b"\n", 0, start) + 1, text.find(b"\n", end)
    before, after = text[first:start], text[end : last if last >= 0 else len(text)]
    before, after = (
        replaced(side, phrases.find(side)) for side in (before[-100 * _CONTEXT :], after[: 100 * _CONTEXT])
    )
    line = before[-_CONTEXT:] + FORGOTTEN.encode() + after[:_CONTEXT]
    return "…" * (len(before) > _CONTEXT) + line.decode(errors="ignore").strip() + "…" * (len(after) > _CONTEXT)
