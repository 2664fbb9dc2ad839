"""Text as editors really save it: byte-order marks, Windows line ends, stray bytes."""

import codecs
import re

from msgspec import Struct

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}

# A byte that is not UTF-8 is carried as a private-use character, which JSON can hold and a surrogate cannot.
_TO_PRIVATE = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_FROM_PRIVATE = {private: escape for escape, private in _TO_PRIVATE.items()}
_PRIVATE = re.compile("[\U0010fe80-\U0010feff]")


class Style(Struct, frozen=True):
    """How one replica spells its text. It is kept when that replica is rewritten, and never shared."""

    mark: bytes = b""
    newline: str = "\n"

    def encode(self, text: str) -> bytes:
        text = text.replace("\n", self.newline)
        codec = _MARKS.get(self.mark, "utf-8")
        if codec == "utf-8" and not text.isascii() and _PRIVATE.search(text):
            return self.mark + text.translate(_FROM_PRIVATE).encode(errors="surrogateescape")
        return self.mark + text.encode(codec)


def decode(data: bytes) -> tuple[str, Style]:
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    try:
        text = data[len(mark) :].decode(_MARKS.get(mark, "utf-8"))
    except UnicodeDecodeError:
        mark = mark if mark == codecs.BOM_UTF8 else b""
        text = data[len(mark) :].decode(errors="surrogateescape").translate(_TO_PRIVATE)
    if "\r" not in text:
        return text, Style(mark)
    if "\n" not in text:
        return text.replace("\r", "\n"), Style(mark, "\r")
    newline = "\r\n" if 2 * text.count("\r\n") >= text.count("\n") else "\n"
    return re.sub(r"(?<!\r)\r+(\n|\Z)", "\n", text), Style(mark, newline)


def with_line_end(text: str) -> str:
    """So that more can be appended."""
    return f"{text}\n" if text and not text.endswith("\n") else text
