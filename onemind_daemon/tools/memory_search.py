"""Finding passages in the shared memory, notes and team context. It reads the files, and so needs no index."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from onemind_daemon.catalog.words import terms, words
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import Reader
from onemind_daemon.store import layout
from onemind_daemon.team.telling import told_of_team
from onemind_daemon.tools.scope import Scope

_MATCHES = 8
_LONGEST_PASSAGE = 600
_PASSAGE = re.compile(r"^[^\n]*\S.*(?:\n(?![-*#]|\d+\.)[^\n]*\S.*)*", re.MULTILINE)
"""A bullet, a heading or a paragraph."""


@dataclass(frozen=True)
class Passage:
    path: str
    line: int
    text: str


def search(reader: Reader, agent: str, query: str, scope: Scope | None = None) -> list[Passage]:
    """Rare words count most. Among equals, memory comes before notes, and newer notes before older ones."""
    if not (wanted := set(terms(query))):
        raise Refusal("There is nothing to look for in that query.", "Give a word or two of what you seek.")
    paths = [reader.version_for(agent, name) for name in ("MEMORY.md", "PROFILE.md")]
    team = told_of_team(reader)
    paths += [*sorted({*reader.markdown_in(layout.TEAM), *team}), *reversed(reader.markdown_in("memory"))]
    if scope:
        paths = list(filter(scope.allows, [*layout.TOP_FILES, *paths[2:]]))
    stems = [term[: max(len(term) - 1, 2)] for term in wanted]  # a stem's last letter may differ from the word's

    def may_match(text: str) -> bool:
        folded = text.casefold() if text.isascii() else " ".join(words(text))
        return any(stem in folded for stem in stems)

    found = []
    for path in paths:
        text = team[path].text if path in team else reader.text_for(agent, path)
        if not may_match(text):
            continue
        for match in _PASSAGE.finditer(text):
            if may_match(match[0]) and (hits := wanted.intersection(terms(match[0]))):
                found.append((hits, path, match))
    frequency = Counter(term for hits, *_ in found for term in hits)
    rarity = {term: math.log(1 + len(found) / passages) for term, passages in frequency.items()}
    found.sort(key=lambda each: -round(sum(rarity[term] for term in each[0]), 6))
    return [
        Passage(path, match.string.count("\n", 0, match.start()) + 1, _around(match[0], stems))
        for _, path, match in found[:_MATCHES]
    ]


def _around(text: str, stems: list[str]) -> str:
    if len(text) <= _LONGEST_PASSAGE:
        return text
    first = min((at for stem in stems if (at := text.lower().find(stem)) >= 0), default=0)
    start = max(0, first - _LONGEST_PASSAGE // 4)
    return f"{'…' if start else ''}{text[start : start + _LONGEST_PASSAGE]}…"
