"""Filling in `{NAME}` in templates, and taking the values out again."""

import json
import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from onemind_daemon.store.likely_secrets import likely_secrets_in
from onemind_daemon.store.settings import Agent, Identity
from onemind_daemon.store.spellings import Tail, is_windows_path, pattern_of, unescaped

PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_]\w*)\}")
BUILT_IN = ("AGENT", "HOME", "MACHINE", "WORKSPACE")
_ON_EVERY_MACHINE = ("CLOUD", "HOME", "WORKSPACE")
_MACHINES_OWN_PATH = re.compile(
    r"""(?<![\w}.~-])(?:/(?:home|Users|root|mnt|media|Volumes|srv|opt)/|[A-Za-z]:(?:\\|/(?!/)))[^\s"',;]+"""
)
_ANY_PATH = re.compile(r"""(?<![\w}.~/-])/([\w-]+)/[^\s"',;]+""")
_OF_THE_SYSTEM = re.compile(r"s?bin|lib\w*|usr|etc|dev|proc|sys|run|tmp|var|snap|Applications|Library|System")
_NAME_OF_A_KEY = re.compile(r"(?i)key|token|secret|passw|credential")
_LIKE_A_PASSWORD = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{6,}")
_NO_LONGER_NAME = r"(?![\w.-]|\\u(?!00[0-7])[0-9a-fA-F]{4})"
_TOML_COMMENT_OR_STRING = re.compile(
    "|".join([r"#.*", r'"""(?s:\\.|[^\\])*?"{3,5}', r"'{3}(?s:.)*?'{3,5}", r'"(?:\\.|[^"\\\n])*"', r"'[^'\n]*'"])
)
_ONLY_FOR_WINDOWS = (".bat", ".cmd")
"""There a slash begins an option."""


class Filling(Struct, frozen=True):
    """A placeholder, and where its value stands in a rendered line."""

    placeholder: str
    value: str
    before: str
    after: str


class RenderedLine(Struct, frozen=True):
    template: str
    text: str
    fillings: list[Filling]


def values_of(identity: Identity, agent: Agent | None) -> dict[str, str]:
    values = {name: os.path.expanduser(value) for name, value in identity.placeholders.items()}
    values |= {"MACHINE": identity.machine, "HOME": str(Path.home())}
    return values | ({"WORKSPACE": str(agent.folder), "AGENT": agent.name} if agent else {})


def missing_in(template: str, values: dict[str, str]) -> list[str]:
    """A name in capitals is meant as a placeholder. Others, such as `{user}`, may be the program's own."""
    names = dict.fromkeys(PLACEHOLDER.findall(template))
    return [name for name in names if name.isupper() and name not in values and name not in BUILT_IN]


def how_to_set(names: list[str]) -> str:
    return "Run " + " and ".join(f"`onemind placeholder set {name} VALUE`" for name in names) + "."


def is_path(value: str) -> bool:
    return bool(re.match("/.", value)) or is_windows_path(value)


def is_folder_to_tell(name: str, value: str) -> bool:
    """A key in base64 may begin with a slash too."""
    is_key = _NAME_OF_A_KEY.search(name) or re.fullmatch(r"[A-Za-z0-9+/=]{16,}", value)
    return is_path(value) and not likely_secrets_in(value) and (not is_key or os.path.exists(value))


def local_values_in(line: str, values: dict[str, str]) -> list[str]:
    """Paths of this machine's, and values that may be keys."""
    line = line.replace("\\/", "/")  # as some programs write JSON
    own = (value for name, value in values.items() if is_path(value) or _may_be_a_key(name, value))
    spellings = (found for value in own for found in re.findall(pattern_of(value), line))
    # /data/photos is this machine's if it has /data. Otherwise it may be part of an address, as /api/users is.
    paths = (path for path in _ANY_PATH.finditer(line) if not _OF_THE_SYSTEM.fullmatch(path[1]))
    here = (path[0] for path in paths if os.path.isdir(f"/{path[1]}"))
    return [*spellings, *_MACHINES_OWN_PATH.findall(line), *here]


def _may_be_a_key(name: str, value: str) -> bool:
    is_short_key = _LIKE_A_PASSWORD.fullmatch(value) or (len(value) >= 4 and _NAME_OF_A_KEY.search(name))
    return name not in BUILT_IN and (len(value) >= 12 or bool(is_short_key))


def with_folders_named(line: str, template: str, values: dict[str, str], suffix: str) -> str:
    """`{HOME}/bin` for `/home/ann/bin`. Only by names that every machine with this template has."""
    known = {*_ON_EVERY_MACHINE, *PLACEHOLDER.findall(template)}
    names = {values[name]: name for name in sorted(values, key=known.__contains__) if is_path(values[name])}
    if not (folders := sorted(names, key=len, reverse=True)):
        return line
    longest_first = "|".join(f"({pattern_of(folder)})" for folder in folders)
    named: dict[range, str] = {}
    slashes: list[range] = []
    for match in re.finditer(rf"(?<![\w}}$.~-])(?:{longest_first}){_NO_LONGER_NAME}", line):
        if names[folder := folders[(match.lastindex or 1) - 1]] in known and match[0] not in template:
            named[range(*match.span())] = f"{{{names[folder]}}}"
            slashes += _windows_separators(match, folder, suffix)
    return _as_template(line, named, slashes)


def _windows_separators(spelling: re.Match[str], value: str, suffix: str, was_after: str = "") -> list[range]:
    r"""Those after a folder. In a path that stands as the template has it, such as `/app\.log`, there are none."""
    if not is_windows_path(value) or suffix in _ONLY_FOR_WINDOWS:
        return []
    tail = Tail.after(spelling, value)
    return [] if tail.text.startswith("/") and was_after.startswith(tail.text) else tail.separators()


def _as_template(line: str, placeholders: dict[range, str], slashes: list[range]) -> str:
    """Every system understands `/`."""
    changes = {span: "/" for span in slashes if _is_free(span, placeholders)} | placeholders
    for span in sorted(changes, key=lambda span: -span.start):
        line = line[: span.start] + changes[span] + line[span.stop :]
    return line


def _is_free(span: range, taken: dict[range, str]) -> bool:
    return all(span.stop <= other.start or other.stop <= span.start for other in taken)


def render(template: str, values: dict[str, str], suffix: str) -> list[RenderedLine]:
    """Only known names are filled in, escaped as the file's type and the place in it require."""
    matches = [match for match in PLACEHOLDER.finditer(template) if match[1] in values]
    spelling, written = list(template), {match.start(): values[match[1]] for match in matches}
    for string in _strings_in(template, values, suffix):
        if inside := [match for match in matches if string.start <= match.start() < string.end]:
            for match in inside:
                if is_path(value := values[match[1]]) and not is_windows_path(value):
                    _turn_backslashes(spelling, Tail(template[: string.end], match.end(), string.is_escaped))
            quote = _requote(spelling, string, [values[match[1]] for match in inside])
            written |= {match.start(): _escaped(values[match[1]], quote) for match in inside}
    lines, offset = [], 0
    for line in template.split("\n"):
        pieces, position = [], offset
        for match in (match for match in matches if offset <= match.start() < offset + len(line)):
            value = written[match.start()]
            opening, closing = spelling[match.start()][:-1], spelling[match.end() - 1][1:]
            pieces += [("".join(spelling[position : match.start()]) + opening, ""), (value, match[1]), (closing, "")]
            position = match.end()
        pieces.append(("".join(spelling[position : offset + len(line)]), ""))
        texts = [text for text, _ in pieces]
        fillings = [
            Filling(f"{{{name}}}", values[name], "".join(texts[:i]), "".join(texts[i + 1 :]))
            for i, (text, name) in enumerate(pieces)
            if name and text
        ]
        lines.append(RenderedLine(line, "".join(texts), fillings))
        offset += len(line) + 1
    return lines


class _String(Struct, frozen=True):
    start: int
    end: int
    quote: str
    is_yaml: bool = False

    @property
    def is_escaped(self) -> bool:
        return self.quote.startswith('"')


def _strings_in(template: str, values: dict[str, str], suffix: str) -> Iterator[_String]:
    """The parts of a template that its format has rules for. YAML's block scalars have the quote `|`."""
    if suffix == ".json":
        yield _String(0, len(template), '"')
    elif suffix == ".toml":
        for found in _TOML_COMMENT_OR_STRING.finditer(template):
            if (mark := found[0][0]) != "#":
                yield _String(*found.span(), mark * 3 if found[0].startswith(mark * 3) else mark)
    elif suffix in (".yaml", ".yml"):
        import yaml

        masked = PLACEHOLDER.sub(lambda match: "x" * len(match[0]) if match[1] in values else match[0], template)
        try:
            scalars = [token for token in yaml.scan(masked) if isinstance(token, yaml.ScalarToken)]
        except yaml.YAMLError:
            return
        for scalar in scalars:
            if scalar.start_mark and scalar.end_mark:
                yield _String(scalar.start_mark.index, scalar.end_mark.index, scalar.style or "", is_yaml=True)


def _turn_backslashes(spelling: list[str], tail: Tail) -> None:
    r"""`{PROJECTS}\src` was written for Windows. In `{PROJECTS}/app\.log` the backslash means something else."""
    if tail.plain().startswith("\\"):
        for span in tail.separators():
            spelling[span.start : span.stop] = ["/", *[""] * (len(span) - 1)]


def _requote(spelling: list[str], string: _String, values: list[str]) -> str:
    """Gives a string that its values would break other quotes. Returns the kind that the values are escaped for."""
    start, end, quote = string.start, string.end, string.quote
    if string.is_escaped:
        return '"'
    if string.is_yaml:
        if quote or not any(map(_breaks_bare_yaml, values)):
            return quote
        spelling[start:end] = [_escaped(character, "'") for character in spelling[start:end]]
        spelling[start] = "'" + spelling[start]
        spelling[end - 1] += "'"
        return "'"
    if not any(quote in value for value in values):  # TOML's literal strings have no escapes
        return ""
    inner = [re.sub(r'["\\]', r"\\\g<0>", character) for character in spelling[start + len(quote) : end - len(quote)]]
    spelling[start:end] = [*'"' * len(quote), *inner, *'"' * len(quote)]
    return '"'


def _escaped(value: str, quote: str) -> str:
    if quote == '"':
        return json.dumps(value, ensure_ascii=False)[1:-1]
    return value.replace("'", "''") if quote == "'" else value


def _breaks_bare_yaml(value: str) -> bool:
    looks_typed = r"(?i:y|n|yes|no|on|off|null|~|0\d+)"
    return bool(re.search(rf"""^$|^[\s\-?:!&*|>'"%@`#]|[\s:]$|:\s|\s#|[,\[\]{{}}]|^{looks_typed}$""", value))


def restore(lines: list[str], fillings: list[Filling], suffix: str) -> list[str]:
    """Puts each placeholder back where its value, however spelt, stands in the most similar surroundings."""
    taken: list[dict[range, str]] = [{} for _ in lines]
    slashes: list[list[range]] = [[] for _ in lines]
    for filling in sorted(fillings, key=lambda filling: -len(filling.value)):
        places = [
            (likeness, i, match)
            for i, line in enumerate(lines)
            for match in re.finditer(pattern_of(filling.value), line)
            if _is_free(range(*match.span()), taken[i]) and (likeness := _likeness(filling, match))
        ]
        if places:
            _, i, match = max(places, key=lambda place: place[0])
            taken[i][range(*match.span())] = filling.placeholder
            slashes[i] += _windows_separators(match, filling.value, suffix, filling.after)
    return list(map(_as_template, lines, taken, slashes))


def _likeness(filling: Filling, match: re.Match[str]) -> int:
    """0 where the value is only part of a longer word that was not there before."""
    score, line = 1, match.string
    before = [_comparable(text)[::-1] for text in (filling.before, line[: match.start()])]
    after = [_comparable(text) for text in (filling.after, line[match.end() :])]
    for was, now in (before, after):
        if re.match(r"[\w.-]", now) and now[:1] != was[:1]:
            return 0
        score += sum(1 for _ in takewhile(bool, map(str.__eq__, was, now)))
    return score


def _comparable(text: str) -> str:
    return unescaped(text).replace("\\", "/")
