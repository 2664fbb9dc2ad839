"""The frontmatter of a SKILL.md: reading it, and changing single lines of it."""

import json
import re
from codecs import BOM_UTF8
from dataclasses import dataclass, field
from enum import StrEnum

from onemind_daemon.store import lenient_yaml
from onemind_daemon.store.lenient_yaml import OverLimit, Remark, Value, entries, has_content, indent_of
from onemind_daemon.text.encoding import decode, flaw_in

_FENCE = re.compile(r"(```+|~~~+)\s*(ya?ml|markdown|md)?")
_RULE = re.compile(r"-{3,}")
_CLOSING = re.compile(r"-{3,}|\.\.\.|```+|~~~+")


class Kind(StrEnum):
    INSTALLED = "installed"
    DISTILLED = "distilled"
    REFERENCE = "reference"
    ROOT = "root"


@dataclass(frozen=True)
class Header:
    body: str
    fields: dict[str, Value] = field(default_factory=dict)
    line_of: dict[str, int] = field(default_factory=dict)
    remarks: list[Remark] = field(default_factory=list)

    def text(self, key: str) -> str:
        """A top-level field, as one line."""
        return " ".join(" ".join(_texts(self.fields.get(key))).split())

    def marker(self, key: str) -> str:
        return next((text.strip() for value in self._everywhere(key) for text in _texts(value) if text.strip()), "")

    def items(self, key: str) -> list[str]:
        """From lists and comma strings alike."""
        texts = (text.strip("[] ") for value in self._everywhere(key) for text in _texts(value))
        parts = (part.strip("#'\" \t") for text in texts for part in re.split(r"[,，、;\n]|\s#", text))
        return list(dict.fromkeys(filter(None, parts)))

    @property
    def metadata(self) -> dict[str, Value]:
        return metadata if isinstance(metadata := self.fields.get("metadata"), dict) else {}

    @property
    def source(self) -> str:
        return "" if (source := self.marker("installed_from")) in ("null", "~") else source

    @property
    def kind(self) -> Kind:
        if self.source:
            return Kind.INSTALLED
        if self.marker("distilled").lower() in ("true", "yes", "on", "1"):
            return Kind.DISTILLED
        return Kind.REFERENCE if self.marker("status").lower() == "reference" else Kind.ROOT

    def _everywhere(self, key: str) -> list[Value]:
        places = (self.metadata, self.fields, self.metadata.get("hermes"))
        return [place[key] for place in places if isinstance(place, dict) and key in place]


def _texts(value: Value | None) -> list[str]:
    """It goes no deeper than this, so aliases cannot multiply."""
    texts = []
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str):
            texts.append(item)
        elif isinstance(item, dict):  # a list item with an unquoted colon
            texts += [f"{key}: {text}" for key, text in item.items() if isinstance(text, str)]
    return texts


@dataclass(frozen=True)
class _Place:
    """Indices of lines: the fields are those from `start` to `stop`."""

    start: int
    stop: int
    body: int
    oddity: str = ""


def _locate(lines: list[str]) -> _Place | None:
    return _sound(lines) or _loosely_typed(lines)


def _sound(lines: list[str]) -> _Place | None:
    """Between two rules, where python-frontmatter finds it."""
    from frontmatter.default_handlers import YAMLHandler

    handler, text = YAMLHandler(), "\n".join(lines)
    if not handler.detect(text):
        return None
    try:
        fields, _ = handler.split(text)
    except ValueError:
        return None
    stop = _skip_blank(lines, 1, blanks=None) - 1 + fields.count("\n")  # it leaves out blank lines after the rule
    may_have_ended = any(_is_at(lines, at, _CLOSING) or _is_at(lines, at, _FENCE) for at in range(1, stop))
    return None if may_have_ended and not lenient_yaml.is_mapping(lines[1:stop]) else _Place(1, stop, stop + 1)


def _skip_blank(lines: list[str], at: int, blanks: str | None = "\ufeff \t\r") -> int:
    return next((i for i in range(at, len(lines)) if lines[i].strip(blanks)), len(lines))


def _is_at(lines: list[str], at: int, pattern: re.Pattern[str]) -> bool:
    return at < len(lines) and bool(pattern.fullmatch(lines[at].lstrip("\ufeff").rstrip()))


def _without_opening(lines: list[str], first: int) -> _Place | None:
    if first == len(lines) or not re.match(r"(name|description):", lines[first]):
        return None
    stop = next((i for i in range(first, len(lines)) if not lines[i].strip() or _is_at(lines, i, _RULE)), len(lines))
    return _Place(first, stop, stop + 1, "The frontmatter has no opening ---")


def _loosely_typed(lines: list[str]) -> _Place | None:
    first = _skip_blank(lines, 0)
    fenced = _is_at(lines, first, _FENCE)
    if not fenced and not _is_at(lines, first, _RULE):
        return _without_opening(lines, first)
    second = _skip_blank(lines, first + 1)
    opening = second if fenced and _is_at(lines, second, _RULE) else first
    fenced_inside = _is_at(lines, opening + 1, _FENCE)
    start = opening + (2 if fenced_inside else 1)
    if not (stop := next((i for i in range(start, len(lines)) if _is_at(lines, i, _CLOSING)), 0)):
        stop = next((i for i in range(start, len(lines)) if not lines[i].strip()), len(lines))
        return _Place(start, stop, stop, "The frontmatter has no closing ---")
    if fenced or fenced_inside:
        following = _skip_blank(lines, stop + 1)
        closes_twice = start - first > 1 and _is_at(lines, following, _CLOSING)
        body = following + 1 if closes_twice else stop + 1
        return _Place(start, stop, body, "A code fence surrounds the frontmatter")
    return _Place(start, stop, stop + 1, "Blank lines precede the frontmatter" if first else "")


def read(text: str) -> Header:
    """Raises OverLimit."""
    lines = text.split("\n")
    if not (place := _locate(lines)):
        return Header(text)
    own = lines[place.start : place.stop]
    fields, remarks = lenient_yaml.parse(own, place.start + 1)
    if not fields:
        return Header(text)
    if place.oddity:
        remarks.insert(0, Remark(1, f"{place.oddity}, so strict loaders find none."))
    line_of = {entry.key.lower(): place.start + entry.lines.start + 1 for entry in entries(own)}
    return Header("\n".join(lines[place.body :]).strip("\n"), fields, line_of, remarks)


def with_metadata(data: bytes, values: dict[str, str]) -> bytes | None:
    """With these under `metadata`, as flat strings: the one form that the Agent Skills validator accepts.

    None if it is not text, if there is no frontmatter, or if the change would alter the meaning of anything else.
    """
    return _edited(data, values, name=None)


def with_name(data: bytes, name: str) -> bytes | None:
    return _edited(data, {}, name)


def _edited(data: bytes, values: dict[str, str], name: str | None) -> bytes | None:
    text, style = decode(data)
    if flaw_in(text):
        return None
    lines = text.split("\n")
    if not (place := _locate(lines)) or place.body == place.stop:  # unclosed, it may be half of a save
        return None
    own = lines[place.start : place.stop]
    if name:
        own = _with_entry(own, "name", name)
    for key, value in values.items():
        own = _with_marker(own, key, value)
    edited = [*lines[: place.start], *own, *lines[place.stop :]]
    try:
        before, after = read(text), read("\n".join(edited))
    except OverLimit:
        return None
    others = before.fields.keys() - {"metadata", *values, *(["name"] if name else [])}
    intact = before.fields and all(after.text(key) == before.text(key) for key in others)
    if not intact or any(after.marker(key) != value for key, value in values.items()):
        return None
    raw = data.removeprefix(style.mark).split(b"\n")
    if style.mark not in (b"", BOM_UTF8) or len(raw) != len(lines):
        return style.encode("\n".join(edited))
    # Line by line, so that even a file with mixed line ends keeps every byte.
    known, ending = dict(zip(lines, raw[: place.stop], strict=False)), style.newline.removesuffix("\n")
    header = [known.get(line, line.encode(errors="replace") + ending.encode()) for line in own]
    return style.mark + b"\n".join([*raw[: place.start], *header, *raw[place.stop :]])


def _with_marker(lines: list[str], key: str, value: str) -> list[str]:
    top = {entry.key: entry for entry in entries(lines)}
    if not (metadata := top.get("metadata")):
        return [*lines, "metadata:", f"  {key}: {spelt(value)}"]
    start, stop = metadata.lines.start + 1, metadata.lines.stop
    if metadata.typed == "{}":
        return [*lines[: start - 1], "metadata:", f"  {key}: {spelt(value)}", *lines[start:]]
    first = next(filter(has_content, lines[start:stop]), "")
    if has_content(metadata.typed) or first.lstrip().startswith(("{", "[", "-")):
        return _with_entry(lines, key, value)  # JSON takes no further line, and the validator rejects it as it is
    return [*lines[:start], *_with_entry(lines[start:stop], key, value, indent_of(first) or "  "), *lines[stop:]]


def _with_entry(lines: list[str], key: str, value: str, indent: str = "") -> list[str]:
    at = {entry.key: entry.lines for entry in entries(lines)}.get(key, range(len(lines), len(lines)))
    return [*lines[: at.start], f"{indent}{key}: {spelt(value)}", *lines[at.stop :]]


def spelt(value: str) -> str:
    """As YAML that every loader reads back as this very text."""
    if re.fullmatch(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[^\W\d][\w./:-]*\w", value) and "---" not in value:
        return value
    quoted = "".join(
        each if each.isprintable() else ascii(each)[1:-1] for each in json.dumps(value, ensure_ascii=False)
    )
    return quoted.replace("---", r"--\x2d")  # the validator splits at any ---
