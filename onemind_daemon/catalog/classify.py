"""Proposes a kind and tags for a skill that has no tags, from what its own text says."""

import math
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from onemind_daemon.catalog.reader import CannotRead, bytes_at, header_in
from onemind_daemon.catalog.skill import Listing
from onemind_daemon.search.words import terms, words
from onemind_daemon.store import layout
from onemind_daemon.store.skill_header import Header, Kind

_MOST_NARROW = 3
_CONVINCING = 3.0
"""A cue in the name or the description reaches this. One in the body alone must be frequent."""
_LONGEST_CUE = 3
_GITHUB = re.compile(r"(?:github:|(?:https://)?github\.com/)([\w-]+/[\w.-]+?)(?:\.git)?(?:/.*)?")
_DISTILLED = re.compile(r"(?i)\bdistilled from\b|\bsop\b|\bstandard operating procedure\b|沉淀")
_REFERENCE = re.compile(r"(?i)\b(?:cheat[ -]?sheet|glossary|reference (?:material|table|card))\b|速查|术语表")

Cue = tuple[str, ...]


@dataclass(frozen=True)
class Proposal:
    name: str
    path: str
    category: str
    tags: list[str]
    """Empty if the vocabulary has nothing to say about it."""
    metadata: dict[str, str]
    """What would be written."""


class Vocabulary:
    def __init__(self, further: Mapping[str, Iterable[str]]) -> None:
        groups = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text("utf-8"))
        self._broad = {tag: broad for broad, group in groups.items() for tag in group}
        self._cues: dict[str, set[Cue]] = {}
        shipped = ((tag, cues.split(",")) for group in groups.values() for tag, cues in group.items())
        for tag, cues in (*shipped, *further.items()):
            self._cues.setdefault(tag, set()).update(tuple(_singulars(cue)[:_LONGEST_CUE]) for cue in (tag, *cues))

    def tags_for(self, name: str, header: Header) -> list[str]:
        """At least two, or none. A narrow tag brings its broad one."""
        in_name, in_description, in_body = map(_phrases, (name, header.text("description"), header.body))
        length = max(1000, len(header.body))

        def evidence(cues: set[Cue]) -> float:
            named, described, used = (sum(counts[cue] for cue in cues) for counts in (in_name, in_description, in_body))
            return (4 if named else 0) + 3 * math.sqrt(described) + math.log1p(used * 5000 / length)

        scores = self._weighed_by_field({tag: evidence(cues) for tag, cues in self._cues.items()})
        ranked = sorted((tag for tag in scores if scores[tag]), key=lambda tag: -scores[tag])
        floor = max(_CONVINCING, 0.6 * max(scores.values()))
        narrow = [tag for tag in ranked[:_MOST_NARROW] if scores[tag] >= floor] or ranked[:1]
        broad = [self._broad[tag] for tag in narrow if tag in self._broad][:1]
        tags = list(dict.fromkeys([*narrow, *broad] if broad or len(narrow) > 1 else ranked[:2]))
        return tags if len(tags) > 1 else []

    def _weighed_by_field(self, scores: dict[str, float]) -> dict[str, float]:
        """A word such as "image" means what the rest of the text is about."""
        fields: defaultdict[str, float] = defaultdict(float)
        for tag, score in scores.items():
            fields[self._broad.get(tag, tag)] += score
        strongest = max(fields.values()) or 1
        return {
            tag: score * (0.6 + 0.4 * fields[self._broad.get(tag, tag)] / strongest) for tag, score in scores.items()
        }


def _singulars(text: str) -> list[str]:
    """Not stems, which would take "access" for "accessibility"."""
    forms = []
    for word in words(text):
        if word.isascii():
            forms.append(word.removesuffix("s") if len(word) > 3 else word)
        else:
            forms += terms(word)
    return forms


def _phrases(text: str) -> Counter[Cue]:
    found = _singulars(text)
    return Counter(tuple(found[at : at + n]) for n in range(1, _LONGEST_CUE + 1) for at in range(len(found) - n + 1))


def propose(listings: list[Listing], store: Path, further: Mapping[str, Iterable[str]]) -> Iterator[Proposal]:
    vocabulary = Vocabulary(further)
    for listing in listings:
        file = Path(listing.path)
        if listing.tags or file.name != layout.SKILL_FILE or not file.is_relative_to(store):
            continue
        try:
            header = header_in(file.name, bytes_at(file))
        except CannotRead:
            continue
        kind, metadata = _kind_of(listing, header)
        tags = vocabulary.tags_for(listing.name, header)
        if tags:
            metadata["tags"] = ", ".join(tags)
        yield Proposal(listing.name, file.relative_to(store).as_posix(), kind.value, tags, metadata)


def _kind_of(listing: Listing, header: Header) -> tuple[Kind, dict[str, str]]:
    """A source is proposed only where the frontmatter already names one."""
    if listing.category != Kind.ROOT:
        return Kind(listing.category), {}
    if source := _GITHUB.fullmatch(header.marker("source") or header.marker("skill-source")):
        return Kind.INSTALLED, {"installed_from": f"github:{source[1]}"}
    about = f"{listing.name} {header.text('description')}"
    if _DISTILLED.search(about) and not header.marker("distilled"):
        return Kind.DISTILLED, {"distilled": "true"}
    if _REFERENCE.search(about) and not header.marker("status"):
        return Kind.REFERENCE, {"status": "reference"}
    return Kind.ROOT, {}
