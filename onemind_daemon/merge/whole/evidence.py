"""Lets `choose_base` weigh the save of a whole file, by the lines of a text or the keys of a JSON file."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.diff.grammar import JSON_KEYS, MARKDOWN, Grammar
from onemind_daemon.merge.differences import as_text
from onemind_daemon.merge.graph import Graph
from onemind_daemon.merge.infer.base import choose_base
from onemind_daemon.merge.infer.fit import tells
from onemind_daemon.merge.infer.reading import Reading
from onemind_daemon.merge.lines.versions import Base
from onemind_daemon.merge.records import Version, digest_of
from onemind_daemon.merge.writes import Candidate
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.lenient_json import Unparsable

_MOST_BYTES = 1024 * 1024
_BLOCK = 4096


def read_save(path: str, data: bytes, held: Sequence[tuple[Candidate, bytes]], history: Graph) -> Reading:
    """`held` are the versions that the writer may have had, oldest first, each with its content."""
    grammar, (lines, *others) = _as_lines(path, [data, *(content for _, content in held)])
    bases = [
        Base(candidate.version, _slots(theirs), theirs, opened=candidate.opened or not age)
        for age, ((candidate, _), theirs) in enumerate(zip(held, others, strict=True))
    ]
    return choose_base(lines, bases, grammar, _Past(bases, history))


def takes_out_entries(path: str, before: bytes, after: bytes) -> bool:
    """Whether a key of a JSON file is gone, or a line of any other."""
    grammar, sides = _as_lines(path, [before, after])
    old, new = ({key for key, _ in JSON_KEYS.entries(lines)} if grammar is JSON_KEYS else set(lines) for lines in sides)
    return not old <= new


def brings_back_lines(path: str, earlier: list[bytes], last: bytes, save: bytes) -> bool:
    """Whether the save has a line of an earlier version that the last one no longer had."""
    _, sides = _as_lines(path, [save, last, *earlier])
    new, kept, *olds = ({essence(line) for line in lines if tells(line)} for lines in sides)
    return any(new & old - kept for old in olds)


def _as_lines(path: str, contents: list[bytes]) -> tuple[Grammar, list[list[str]]]:
    """A file that is no text, or differs too much to be compared, is one line."""
    if max(map(len, contents)) > 16 * _BLOCK:
        contents = _without_common_start(contents)
    if max(map(len, contents)) > _MOST_BYTES or any(as_text(data) is None for data in contents):
        return MARKDOWN, [[digest_of(data)] for data in contents]
    texts = [decode(data)[0] for data in contents]
    with suppress(Unparsable):
        if path.lower().endswith(".json"):
            return JSON_KEYS, [JSON_KEYS.split(text) if text else [] for text in texts]
    return MARKDOWN, list(map(MARKDOWN.split, texts))


def _without_common_start(contents: list[bytes]) -> list[bytes]:
    """So that an append to a long log costs no more than one to a short log."""
    first, same = contents[0], 0
    while same < len(first) and all(data.startswith(first[same : same + _BLOCK], same) for data in contents):
        same += _BLOCK
    cut = first.rfind(b"\n", 0, min(same, *map(len, contents))) + 1
    return [data[cut:] for data in contents] if first[:1] not in b"\xff\xfe\0" else contents  # UTF-16 needs its mark


def _slots(lines: list[str]) -> list[str]:
    """Such a file's lines have no ids, so equal lines of two versions count as one."""
    counts, slots = Counter[str](), []
    for line in lines:
        counts[line] += 1
        slots.append(f"{counts[line]} {line}")
    return slots


class _Past:
    def __init__(self, bases: list[Base], history: Graph) -> None:
        self._bases, self._history = bases, history
        self._ages = {slot: age for age, base in reversed(list(enumerate(bases))) for slot in base.slots}

    def born(self, slot: str) -> int:
        return self._ages[slot]

    def has_had(self, version: Version, slot: str) -> bool:
        records, past = self._history.records, self._history.horizon(version.heads)
        heads = self._bases[self._ages[slot]].version.heads
        return all(self._history.within(past, records[head]) for head in heads if head in records)
