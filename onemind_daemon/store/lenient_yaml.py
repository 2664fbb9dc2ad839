"""Frontmatter as its author meant it. Every scalar stays the text that was typed, and no line spoils another."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import yaml

LARGEST = 64 * 1024
DEEPEST = 16
MOST_ALIASES = 16

Value = str | list["Value"] | dict[str, "Value"]

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_KEY = re.compile(r"""(["']?)(\w[\w.-]*)\1[ \t]*(?::(?!//)|：)""")
_PROSE_KEYS = ("description", "compatibility")
_TWICE = "{} stands twice. Strict loaders reject that, or take the last."


class OverLimit(Exception):
    """Says which limit."""


@dataclass(frozen=True)
class Remark:
    """A place where a strict loader would fail, or read something else."""

    line: int
    message: str


@dataclass(frozen=True)
class Entry:
    key: str
    lines: range
    """Without the blank lines and comments that follow it."""
    typed: str
    """What stands after the colon on the key's own line."""


def entries(lines: Sequence[str]) -> Iterator[Entry]:
    """The keys at the lowest indentation."""
    indent = min((indent_of(line) for line in lines if has_content(line)), key=len, default="")
    starts = [(at, match) for at, line in enumerate(lines) if (match := _KEY.match(line.removeprefix(indent)))]
    for (start, match), stop in zip(starts, [*(at for at, _ in starts[1:]), len(lines)], strict=False):
        while not lines[stop - 1].strip() or lines[stop - 1].removeprefix(indent).startswith("#"):
            stop -= 1
        yield Entry(match[2], range(start, stop), match.string[match.end() :].strip())


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def has_content(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def parse(lines: Sequence[str], first_line: int) -> tuple[dict[str, Value], list[Remark]]:
    """Keys come back in lower case. Raises OverLimit."""
    if sum(map(len, lines)) > LARGEST:
        raise OverLimit(f"its frontmatter is larger than {LARGEST >> 10} KB")
    remarks: list[Remark] = []
    return _mapping(lines, first_line, remarks, depth=1), remarks


def is_mapping(lines: Sequence[str]) -> bool:
    """As they stand, and within the limits."""
    try:
        return sum(map(len, lines)) <= LARGEST and isinstance(_load(lines), dict)
    except OverLimit:
        return False


def _mapping(lines: Sequence[str], first_line: int, remarks: list[Remark], depth: int) -> dict[str, Value]:
    _check_depth(depth)
    whole = _load(lines)
    strict = whole if isinstance(whole, dict) else {}
    fields: dict[str, Value] = {}
    remarks_before = len(remarks)
    for entry in entries(lines):
        key, line, own_lines = entry.key.lower(), first_line + entry.lines.start, [lines[at] for at in entry.lines]
        alone = strict or _load(own_lines)
        value = alone.get(entry.key) if isinstance(alone, dict) else None
        if key in fields:
            remarks.append(Remark(line, _TWICE.format(key)))
        value = _as_meant(entry, value, own_lines[1:], line, remarks, depth)
        earlier = fields.get(key)
        fields[key] = earlier | value if isinstance(earlier, dict) and isinstance(value, dict) else value
    if not strict and len(remarks) == remarks_before and any(map(has_content, lines)):
        remarks.append(Remark(first_line, "This is not a valid YAML mapping, so strict loaders reject the skill."))
    return {key.lower(): value for key, value in strict.items()} | fields


def _as_meant(
    entry: Entry, loaded: Value | None, further: Sequence[str], line: int, remarks: list[Remark], depth: int
) -> Value:
    """`loaded` is what YAML makes of the entry, if anything."""
    key = entry.key.lower()
    if loaded is None:
        if not entry.typed and key not in _PROSE_KEYS and any(entries(further)):
            return _mapping([each.expandtabs(2) for each in further], line + 1, remarks, depth + 1)
        remarks.append(Remark(line, f"{key} is not valid YAML, so strict loaders reject the skill. Quote it."))
        return _as_typed(entry, further)
    if _is_misread(key, loaded, entry, further):
        remarks.append(Remark(line, f"YAML takes part of {key} for a comment or other syntax. Quote it."))
        return _as_typed(entry, further)
    if isinstance(loaded, dict):
        remarks += _repeated_keys(further, line + 1)
    return loaded


def _repeated_keys(lines: Sequence[str], first_line: int) -> Iterator[Remark]:
    seen = set()
    for entry in entries(lines):
        if entry.key in seen:
            yield Remark(first_line + entry.lines.start, _TWICE.format(entry.key))
        seen.add(entry.key)


def _is_misread(key: str, value: Value, entry: Entry, further: Sequence[str]) -> bool:
    text = " ".join([entry.typed, *further]).strip()
    if text.startswith(("'", '"', "|", ">")):
        return False
    if key not in _PROSE_KEYS:
        return isinstance(value, str) and bool(re.search(r"(^|\s)#\w", entry.typed))
    return isinstance(value, dict) or bool(re.search(r"^[!#]|\s#", text))


def _as_typed(entry: Entry, further: Sequence[str]) -> Value:
    rest = [line.strip() for line in further if line.strip()]
    if not entry.typed and rest and all(line.startswith("- ") for line in rest):
        return [line[2:] for line in rest]
    text = " ".join(rest if re.fullmatch(r"([|>][-+\d]*)?", entry.typed) else [entry.typed, *rest])
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if is_quoted else text


def _load(lines: Sequence[str]) -> Value | None:
    """The base loader builds only text, lists and mappings, whatever tags the YAML bears."""
    text = textwrap.dedent("\n".join(lines))
    depth = aliases = 0
    try:
        for event in yaml.parse(text, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            _check_depth(depth)
            if aliases > MOST_ALIASES:
                raise OverLimit(f"its frontmatter has more than {MOST_ALIASES} aliases")
        loaded: Value | None = yaml.load(text, _LOADER)
    except (yaml.YAMLError, ValueError):
        return None
    return loaded


def _check_depth(depth: int) -> None:
    if depth > DEEPEST:
        raise OverLimit(f"its frontmatter is nested more than {DEEPEST} deep")
