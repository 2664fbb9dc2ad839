"""A big text file's write, stored as its difference from an earlier write.

Differences form a chain, down to a text that is stored in full. A blob with any link's digest can stand in for all
below that link, which is how erasure cuts a chain.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from onemind_daemon.merge.cache import Cache
from onemind_daemon.merge.diff.spans import shared_spans
from onemind_daemon.merge.records import Difference, Record, digest_of
from onemind_daemon.text.encoding import decode

_SMALLEST = 4096
"""Bytes. A smaller text is always stored in full, and is never a difference's base."""
_LARGEST_INLINE, _LARGEST_INLINE_REWRITE = 256 * 1024, 32 * 1024
"""The journal has no budget, so a file that is rewritten again and again must go into blobs, which have one."""
_LARGEST_DIFFERENCE = 4 * 1024 * 1024
_PART_COST = 16
"""About how many bytes a part of a difference takes in the journal, besides its text."""
CODECS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")

_Part = bytes | tuple[int, int]
"""New text, or the start and end of some bytes of the base."""


class _Recipe(NamedTuple):
    """How a version is made from a full copy, in one step."""

    start: Record
    parts: list[_Part] | None = None
    """None for that copy itself."""
    cost: int = 0
    """Of the differences that it sums up."""


class Blobs(Protocol):
    def keep(self, data: bytes) -> None: ...

    def find(self, digest: str) -> bytes | None: ...

    def digests(self) -> Container[str]:
        """Of all blobs that seem to be there."""

    def keepers(self) -> Mapping[str, str]:
        """For each blob that has left the store, the machine that keeps it."""


class Contents:
    """Stores and reads what one file's records hold: inline text, a blob, or a difference."""

    def __init__(self, records: Mapping[str, Record], blobs: Blobs) -> None:
        self._records, self._blobs = records, blobs
        self._recipes: Cache[str, _Recipe] = Cache(size=3)
        """Of the records that were read last, so that an append does not go through all those before it."""

    def store(self, record: Record, data: bytes, bases: Sequence[Record]) -> None:
        record.digest, text = digest_of(data), as_text(data)
        if text is not None and len(data) >= _SMALLEST:
            record.difference = next(filter(None, (self._difference(base, data) for base in bases)), None)
        if record.difference:
            return
        if (
            text is not None
            and len(data) <= (_LARGEST_INLINE_REWRITE if bases else _LARGEST_INLINE)
            and codec_of(data) == "utf-8"
        ):
            record.text = text
        else:
            self._blobs.keep(data)

    def _difference(self, base: Record, data: bytes) -> Difference | None:
        """None once the chain holds twice the file's size, which bounds the time to read it.

        A log that only grows never gets there, so it is stored in full just once.
        """
        if base.is_erased or not (found := self._rebuilt(base)):
            return None
        old, recipe = found
        if not is_big_text(old):
            return None
        difference = Difference(base.id, tuple(_parts(old, data)), codec_of(data))
        if _cost(difference) > min(len(data) // 2, 2 * len(data) - recipe.cost, _LARGEST_DIFFERENCE):
            return None
        self._keep_start_of(recipe)  # another machine may erase its blob before it learns that we need it
        return difference

    def _keep_start_of(self, recipe: _Recipe) -> None:
        if recipe.start.text is None and (full_copy := self._blobs.find(recipe.start.digest)) is not None:
            self._blobs.keep(full_copy)

    def read(self, record: Record) -> bytes | None:
        """None if something that it needs has not arrived, or is damaged."""
        if record.text is not None:
            return record.text.encode()
        found = self._rebuilt(record)
        return found[0] if found else None

    def read_all(self, records: Sequence[Record] | None = None) -> Iterator[tuple[Record, bytes | None]]:
        for record in (r for r in self._records.values() if r.digest) if records is None else records:
            yield record, self.read(record)

    def chain(self, record: Record, until: Container[str] = ()) -> list[Record]:
        """The record and all that it rests on, oldest first. Clocks fall along it, so it has no circle."""
        chain = [record]
        while record.difference and record.id not in until and (base := self._records.get(record.difference.base)):
            if base.is_erased or base.clock >= record.clock:
                break
            chain.append(record := base)
        return chain[::-1]

    def short_chain(self, record: Record) -> list[Record]:
        """The same with all its differences as one, unless a blob stands in for one of the links."""
        chain, found = self.chain(record), self._rebuilt(record) if record.difference else None
        if not (found and record.difference and found[1].start is chain[0]):
            return chain
        present, codec = self._blobs.digests(), record.difference.codec
        if any(link.digest in present or (link.difference and link.difference.codec != codec) for link in chain[1:]):
            return chain
        with suppress(UnicodeDecodeError):
            parts = tuple(part.decode(codec) if isinstance(part, bytes) else part for part in found[1].parts or ())
            return [chain[0], replace(record, difference=Difference(chain[0].id, parts, codec))]
        return chain

    def sources(self, record: Record, present: Container[str]) -> list[str]:
        """The blobs from any of which it can be read. Empty if the journal alone will do."""
        first, *links = self.chain(record)
        stand_ins = [link.digest for link in links if link.digest in present]
        return [first.digest, *stand_ins] if first.digest and first.text is None else stand_ins

    def keep_here(self, record: Record) -> None:
        """So that this machine can read it, whatever leaves the store."""
        if record.digest and record.text is None and (found := self._rebuilt(record)):
            self._keep_start_of(found[1])

    def regain(self, data: bytes) -> None:
        self._blobs.keep(data)

    def kept_elsewhere(self) -> dict[str, str]:
        """By id, the records whose content is on another machine alone, with that machine's name."""
        if not (keepers := self._blobs.keepers()):
            return {}
        found, present = dict[str, str](), self._blobs.digests()
        for record in self._records.values():
            if record.digest and record.text is None and record.digest not in present:  # noqa: SIM102
                if name := keepers.get(record.digest) or (record.difference and found.get(record.difference.base)):
                    found[record.id] = name
        return found

    def _rebuilt(self, record: Record) -> tuple[bytes, _Recipe] | None:
        for recipe, links in self._ways_to(record):
            text = recipe.start.text
            full_copy = self._blobs.find(recipe.start.digest) if text is None else text.encode()
            found = None if full_copy is None else _followed(recipe, links, full_copy)
            if found and (found[1].parts is None or digest_of(found[0]) == record.digest):
                return found[0], self._recipes.keep(record.id, found[1])
        return None

    def _ways_to(self, record: Record) -> Iterator[tuple[_Recipe, list[Record]]]:
        """Each is a link of its chain that may be readable, with the links after that. The shortest comes first."""
        known, *links = self.chain(record, until=self._recipes)
        if known.id in self._recipes and (links or known.difference):
            yield self._recipes[known.id], links
        chain = self.chain(record)
        yield _Recipe(chain[0]), chain[1:]
        if len(chain) > 1:  # its writer has erased the oldest link, and our copy of that record does not say so
            digests = self._blobs.digests()
            starts = (index for index in range(len(chain) - 1, 0, -1) if chain[index].digest in digests)
            yield from ((_Recipe(chain[index]), chain[index + 1 :]) for index in starts)


def codec_of(data: bytes) -> str:
    return decode(data[:4])[1].codec


def as_text(data: bytes) -> str | None:
    """Exactly: with its byte-order mark, and its line ends as they are."""
    try:
        return None if "\0" in (text := data.decode(codec_of(data))) else text
    except UnicodeDecodeError:
        return None


def is_big_text(data: bytes) -> bool:
    return len(data) >= _SMALLEST and as_text(data) is not None


def _cost(difference: Difference) -> int:
    new_text = sum(len(part.encode()) for part in difference.parts if isinstance(part, str))
    return _PART_COST * len(difference.parts) + new_text


def _parts(old: bytes, new: bytes) -> Iterator[str | tuple[int, int]]:
    def is_mid_character(index: int) -> bool:
        if codec == "utf-8" or index == len(new):
            return index < len(new) and new[index] & 0xC0 == 0x80
        return index % unit > 0 or (unit == 2 and new[index + (codec == "utf-16-le")] & 0xFC == 0xDC)

    done, unit = 0, len(" ".encode(codec := codec_of(new)))
    for span in shared_spans(old, new):
        start, end, shift = span.new_start, span.new_start + span.size, span.old_start - span.new_start
        while is_mid_character(start):
            start += 1
        while is_mid_character(end):
            end -= 1
        if done < start:
            yield new[done:start].decode(codec)
        yield start + shift, end + shift
        done = end
    if done < len(new):
        yield new[done:].decode(codec)


def _followed(recipe: _Recipe, links: Sequence[Record], full_copy: bytes) -> tuple[bytes, _Recipe] | None:
    """The content of the last link, unchecked.

    It joins the differences in pairs until one is left, so a long chain copies the text no more than a short one.
    """
    if recipe.parts is None and not links:
        return full_copy, recipe
    layers, cost = [] if recipe.parts is None else [recipe.parts], recipe.cost
    for link in links:
        if not (told := link.difference) or told.codec not in CODECS:
            return None
        size = sum(map(_size, layers[-1])) if layers else len(full_copy)
        layers.append([part.encode(told.codec) if isinstance(part, str) else part for part in told.parts])
        if not _fits(layers[-1], size):
            return None
        cost += _cost(told)
    while len(layers) > 1:
        joined = [_joined(first, second) for first, second in zip(layers[::2], layers[1::2], strict=False)]
        layers = joined + layers[2 * len(joined) :]
    result = b"".join(part if isinstance(part, bytes) else full_copy[part[0] : part[1]] for part in layers[0])
    return result, _Recipe(recipe.start, layers[0], cost)


def _fits(parts: list[_Part], size: int) -> bool:
    """Spans must ascend. Then no byte of the base is used twice, and no small record unpacks to a huge file."""
    edges = [0, *(edge for part in parts if isinstance(part, tuple) for edge in part), size]
    return edges == sorted(edges)


def _size(part: _Part) -> int:
    return len(part) if isinstance(part, bytes) else part[1] - part[0]


def _joined(first: list[_Part], second: list[_Part]) -> list[_Part]:
    """One difference that does what the two do in turn."""
    parts: list[_Part] = []
    index = offset = 0
    for part in second:
        if isinstance(part, bytes):
            parts.append(part)
            continue
        start, end = part
        while start < end:
            while offset + _size(first[index]) <= start:
                index, offset = index + 1, offset + _size(first[index])
            source = first[index]
            a, b = start - offset, min(end - offset, _size(source))
            parts.append(source[a:b] if isinstance(source, bytes) else (source[0] + a, source[0] + b))
            start = offset + b
    merged: list[_Part] = []
    for kind, group in groupby(parts, type):
        run = list(group)
        merged += [b"".join(part for part in run if isinstance(part, bytes))] if kind is bytes else run
    return merged
