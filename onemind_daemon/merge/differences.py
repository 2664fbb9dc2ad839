"""A big text file's write, stored as its difference from an earlier write.

Differences form a chain, down to a text that is stored in full. A blob with any link's digest can stand in for all
below that link, which is how erasure cuts a chain.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Protocol

from onemind_daemon.merge.diff.spans import shared_spans
from onemind_daemon.merge.records import Difference, Record, digest_of
from onemind_daemon.text.encoding import decode

_SMALLEST = 4096
"""Bytes. A smaller text is always stored in full, and is never a difference's base."""
_LARGEST_INLINE = 256 * 1024
_LARGEST_DIFFERENCE = 4 * 1024 * 1024
_RECORD_COST, _PART_COST = 300, 16
"""About how many bytes a record takes in the journal besides its text, and a part of a difference."""
CODECS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")

_Part = bytes | tuple[int, int]
"""New text, or the start and end of some bytes of the base."""


class Blobs(Protocol):
    def keep(self, data: bytes) -> None: ...

    def find(self, digest: str) -> bytes | None: ...

    def digests(self) -> Container[str]:
        """Of all blobs that seem to be there."""


class Contents:
    """Stores and reads what one file's records hold: inline text, a blob, or a difference."""

    def __init__(self, records: Mapping[str, Record], blobs: Blobs) -> None:
        self._records, self._blobs = records, blobs

    def store(self, record: Record, data: bytes, bases: Sequence[Record]) -> None:
        record.digest, text = digest_of(data), as_text(data)
        if text is not None and len(data) >= _SMALLEST:
            record.difference = next(filter(None, (self._difference(base, data) for base in bases)), None)
        if record.difference:
            return
        if text is not None and len(data) <= _LARGEST_INLINE and codec_of(data) == "utf-8":
            record.text = text
        else:
            self._blobs.keep(data)

    def _difference(self, base: Record, data: bytes) -> Difference | None:
        """None once the chain would cost more than a full copy. That bounds both the copies and the time to read."""
        if base.is_erased or not (found := self._rebuilt(base)):
            return None
        old, full_copy, chain = found
        if not is_big_text(old):
            return None
        difference = Difference(base.id, tuple(_parts(old, data)), codec_of(data))
        cost, spent = _cost(difference), sum(_cost(link.difference) for link in chain[1:] if link.difference)
        if cost > min(len(data) // 2, len(data) - spent, _LARGEST_DIFFERENCE):
            return None
        if chain[0].text is None:
            self._blobs.keep(full_copy)  # another machine may erase its blob before it learns that we need it
        return difference

    def read(self, record: Record) -> bytes | None:
        """None if something that it needs has not arrived, or is damaged."""
        if record.text is not None:
            return record.text.encode()
        found = self._rebuilt(record)
        return found[0] if found else None

    def read_all(self, records: Sequence[Record] | None = None) -> Iterator[tuple[Record, bytes | None]]:
        """Quicker than reading each: a difference is mostly from the record just before."""
        last_id, last = "", None
        for record in (r for r in self._records.values() if r.digest) if records is None else records:
            follows = record.difference and record.difference.base == last_id
            last_id, last = record.id, (last and follows and _applied(last, [record])) or self.read(record)
            yield record, last

    def chain(self, record: Record) -> list[Record]:
        """The record and all that it rests on, oldest first. Clocks fall along it, so it has no circle."""
        chain = [record]
        while record.difference and (base := self._records.get(record.difference.base)):
            if base.is_erased or base.clock >= record.clock:
                break
            chain.append(record := base)
        return chain[::-1]

    def _rebuilt(self, record: Record) -> tuple[bytes, bytes, list[Record]] | None:
        """The content, the full copy that it was built from, and the chain from that copy's record on."""
        chain = self.chain(record)
        for start in self._starts(chain):
            text = chain[start].text
            full_copy = self._blobs.find(chain[start].digest) if text is None else text.encode()
            links = chain[start + 1 :]
            if full_copy is not None and (data := _applied(full_copy, links) if links else full_copy) is not None:
                return data, full_copy, chain[start:]
        return None

    def _starts(self, chain: list[Record]) -> Iterator[int]:
        yield 0
        if len(chain) > 1:  # its writer has erased the oldest link, and our copy of that record does not say so
            digests = self._blobs.digests()
            yield from (index for index in range(len(chain) - 1, 0, -1) if chain[index].digest in digests)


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
    return _RECORD_COST + _PART_COST * len(difference.parts) + new_text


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


def _applied(data: bytes, links: Sequence[Record]) -> bytes | None:
    """Joins the differences in pairs until one is left, so a long chain copies the text no more than a short one."""
    layers: list[list[_Part]] = []
    size = len(data)
    for link in links:
        if not (told := link.difference) or told.codec not in CODECS:
            return None
        layers.append([part.encode(told.codec) if isinstance(part, str) else part for part in told.parts])
        if not _fits(layers[-1], size):
            return None
        size = sum(map(_size, layers[-1]))
    while len(layers) > 1:
        joined = [_joined(first, second) for first, second in zip(layers[::2], layers[1::2], strict=False)]
        layers = joined + layers[2 * len(joined) :]
    result = b"".join(part if isinstance(part, bytes) else data[part[0] : part[1]] for part in layers[0])
    return result if digest_of(result) == links[-1].digest else None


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
