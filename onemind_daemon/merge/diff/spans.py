"""The stretches of bytes that two texts share. It needs no lines, and is quick on texts of many MB."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

_NEEDLE_SIZES = (4096, 1024, 256, 96, 24)
"""Long ones first: in a log whose lines follow one pattern, a short one is found everywhere."""
_NEEDLE_PLACES = (0.47, 0.29, 0.71, 0.13, 0.89, 0.37, 0.61)
"""Uneven, so that they do not all fall on evenly spaced edits."""
_MOST_SPANS = 10_000
_MOST_SEARCHED = 256 * 1024 * 1024
"""Bytes. After half of them it looks only nearby, and what is not found in the end is stored as new text."""


class Span(NamedTuple):
    new_start: int
    old_start: int
    size: int


def shared_spans(old: bytes, new: bytes) -> list[Span]:
    """They ascend in both texts. One span splits what is left in two, and each half is searched in turn."""
    spans: list[Span] = []
    gaps, search = [(range(len(old)), range(len(new)))], _Search(old, new)
    for olds, news in gaps:  # it grows meanwhile, so that the long spans are found before a limit is reached
        if len(spans) < _MOST_SPANS and (span := search.span_in(olds, news)):
            spans.append(span)
            gaps.append((range(olds.start, span.old_start), range(news.start, span.new_start)))
            gaps.append((range(span.old_start + span.size, olds.stop), range(span.new_start + span.size, news.stop)))
    return sorted(spans)


@dataclass
class _Search:
    old: bytes
    new: bytes
    searched: int = 0

    def span_in(self, olds: range, news: range) -> Span | None:
        old, new = self.old, self.new

        def around(i: int, j: int) -> Span:
            back = _longest(min(i - olds.start, j - news.start), lambda a, b: old[i - b : i - a] == new[j - b : j - a])
            on = _longest(min(olds.stop - i, news.stop - j), lambda a, b: old[i + a : i + b] == new[j + a : j + b])
            return Span(j - back, i - back, back + on)

        if (shorter := min(len(olds), len(news))) < _NEEDLE_SIZES[-1]:
            return None
        edge = max(around(olds.start, news.start), around(olds.stop, news.stop), key=lambda span: span.size)
        if 2 * edge.size >= shorter:
            return edge
        for size in _NEEDLE_SIZES:
            if edge.size >= size and 8 * size >= shorter:
                return edge
            # The better of two, since one may have hit a line that was moved far.
            if found := [around(i, j) for i, j in islice(self._needles_found(olds, news, size), 2)]:
                return max(edge, *found, key=lambda span: span.size)
        return edge if edge.size >= _NEEDLE_SIZES[-1] else None

    def _needles_found(self, olds: range, news: range, size: int) -> Iterator[tuple[int, int]]:
        """Where samples of the new text stand in the old one. A place near the expected one is tried first."""
        for share in _NEEDLE_PLACES if size <= min(len(olds), len(news)) else ():
            j, expected = (side.start + int((len(side) - size) * share) for side in (news, olds))
            reach = len(olds) if self.searched < _MOST_SEARCHED // 2 else abs(len(olds) - len(news)) + 2 * size
            start, stop = max(olds.start, expected - reach), min(olds.stop, expected + size + reach)
            for place in range(max(start, expected - _NEEDLE_SIZES[-1]), stop), range(start, expected + size):
                if self.searched < _MOST_SEARCHED:
                    i = self.old.find(self.new[j : j + size], place.start, place.stop)
                    self.searched += len(place) if i < 0 else i - place.start
                    if i >= 0:
                        yield i, j
                        break


def _longest(limit: int, agree: Callable[[int, int], bool]) -> int:
    """How far two texts agree. Comparing them byte by byte would be a hundred times slower."""
    length, step = 0, 64
    while length + step <= limit and agree(length, length + step):
        length, step = length + step, min(2 * step, 1 << 16)
    while step := step // 2:
        if length + step <= limit and agree(length, length + step):
            length += step
    return length
