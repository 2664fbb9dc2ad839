"""Text is UTF-8, or what its byte-order mark says, and holds no NUL. Its line ends may be of any kind."""

import codecs
import re

from msgspec import Struct

from onemind_daemon.errors import Refusal
from onemind_daemon.text.lenient_json import Unparsable

SAVE_AS_UTF8 = "Correct that line, and save the file as UTF-8."

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",  # before UTF-16, whose mark it begins with
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}

# Format 1 let bytes that are no text into the journal, as private-use characters. They are still given back.
_STRAY_BYTES = 0x10FE00
_AS_BYTES = {_STRAY_BYTES + byte: 0xDC00 + byte for byte in range(0x80, 0x100)}
_NO_TEXT = re.compile("[\0\U0010fe00-\U0010feff]")


def _as_stray_byte(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(_STRAY_BYTES + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("stray-bytes", _as_stray_byte)


class NotText(Unparsable):
    pass


class Style(Struct, frozen=True):
    """How one replica spells its text. It is kept when that replica is rewritten, and never shared."""

    mark: bytes = b""
    newline: str = "\n"

    @property
    def codec(self) -> str:
        return _MARKS.get(self.mark, "utf-8")

    def encode(self, text: str) -> bytes:
        text = text.replace("\n", self.newline)
        if self.codec == "utf-8" and _may_have_strays(text):
            return self.mark + text.translate(_AS_BYTES).encode(errors="surrogateescape")
        return self.mark + text.encode(self.codec)


def javascript_length(text: str) -> int:
    """An emoji counts twice."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "replace")) // 2


def require_text(data: bytes) -> str:
    """For bytes that come from outside. Raises NotText, with the first line that is none."""
    text = decode(data)[0]
    if fault := flaw_in(text):
        raise fault
    return text


def given_text(data: bytes) -> str:
    """`require_text`, for what a command or a tool is handed."""
    try:
        return require_text(data)
    except NotText as flaw:
        raise Refusal(f"The text was not taken: {flaw}. Nothing was changed.", "Give it as UTF-8.") from None


def _may_have_strays(text: str) -> bool:
    """Quicker than a search."""
    return not text.isascii() and b"\xf4\x8f" in text.encode(errors="surrogatepass")


def flaw_in(text: str) -> NotText | None:
    if not (_may_have_strays(text) or "\0" in text) or not (found := _NO_TEXT.search(text)):
        return None
    reason = "it holds a NUL byte, as PowerShell's >> writes them" if found[0] == "\0" else "it is not UTF-8 text"
    return NotText(reason, text.count("\n", 0, found.start()) + 1)


def decode(data: bytes) -> tuple[str, Style]:
    """For bytes that have passed `require_text`, or that history holds. Every line end becomes a newline."""
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    text = data[len(mark) :].decode(_MARKS.get(mark, "utf-8"), "stray-bytes")
    if "\r" not in text:
        return text, Style(mark)
    if "\n" not in text:
        return text.replace("\r", "\n"), Style(mark, "\r")
    newline = "\r\n" if 2 * text.count("\r\n") >= text.count("\n") else "\n"
    return re.sub(r"(?<!\r)\r+(\n|\Z)", "\n", text), Style(mark, newline)


def with_line_end(text: str) -> str:
    """So that more can be appended."""
    return f"{text}\n" if text and not text.endswith("\n") else text
