"""Filling in `{NAME}` in templates, and taking the values out again."""

import json
import os
import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from onemind_daemon.store.likely_secrets import likely_secrets_in
from onemind_daemon.store.settings import Agent, Identity

PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_]\w*)\}")
BUILT_IN = ("AGENT", "HOME", "MACHINE", "WORKSPACE")
_ON_EVERY_MACHINE = ("CLOUD", "HOME", "WORKSPACE")
_PATH = re.compile(r"/.|[A-Za-z]:[\\/]|\\\\.")
_MACHINES_OWN_PATH = re.compile(
    r"""(?<![\w}.~-])(?:/(?:home|Users|root|mnt|media|Volumes|srv|opt)/|[A-Za-z]:(?:\\|/(?!/)))[^\s"',;]+"""
)
_ANY_PATH = re.compile(r"""(?<![\w}.~/-])/([\w-]+)/[^\s"',;]+""")
_OF_THE_SYSTEM = re.compile(r"s?bin|lib\w*|usr|etc|dev|proc|sys|run|tmp|var|snap|Applications|Library|System")
_NAME_OF_A_KEY = re.compile(r"(?i)key|token|secret|passw|credential")
_LIKE_A_PASSWORD = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{6,}")

Escape = Callable[[str], str]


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
    return bool(_PATH.match(value))


def is_folder_to_tell(name: str, value: str) -> bool:
    """A key in base64 may begin with a slash too."""
    is_key = _NAME_OF_A_KEY.search(name) or re.fullmatch(r"[A-Za-z0-9+/=]{16,}", value)
    return is_path(value) and not likely_secrets_in(value) and (not is_key or os.path.exists(value))


def local_values_in(line: str, values: dict[str, str]) -> list[str]:
    """Paths of this machine's, and values that may be keys."""
    line = line.replace("\\/", "/")  # as some programs write JSON
    own = (value for name, value in values.items() if is_path(value) or _may_be_a_key(name, value))
    spellings = {each for value in own for each in (value, _in_double_quotes(value), value.replace("\\", "/"))}
    # /data/photos is this machine's if it has /data. Otherwise it may be part of an address, as /api/users is.
    paths = (path for path in _ANY_PATH.finditer(line) if not _OF_THE_SYSTEM.fullmatch(path[1]))
    here = (path[0] for path in paths if os.path.isdir(f"/{path[1]}"))
    return [*(each for each in spellings if each in line), *_MACHINES_OWN_PATH.findall(line), *here]


def _may_be_a_key(name: str, value: str) -> bool:
    is_short_key = _LIKE_A_PASSWORD.fullmatch(value) or (len(value) >= 4 and _NAME_OF_A_KEY.search(name))
    return name not in BUILT_IN and (len(value) >= 12 or bool(is_short_key))


def with_folders_named(line: str, template: str, values: dict[str, str], suffix: str) -> str:
    """`{HOME}/bin` for `/home/ann/bin`. Only by names that every machine with this template has."""
    escape = _in_double_quotes if suffix in (".json", ".toml") else str
    known = {*_ON_EVERY_MACHINE, *PLACEHOLDER.findall(template)}
    names = {escape(values[name]): name for name in sorted(values, key=known.__contains__) if is_path(values[name])}
    if not names:
        return line
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))

    def named(match: re.Match[str]) -> str:
        return f"{{{names[match[0]]}}}" if names[match[0]] in known and match[0] not in template else match[0]

    return re.sub(rf"(?<![\w}}$.~-])(?:{longest_first})(?![\w.-])", named, line)


def render(template: str, values: dict[str, str], suffix: str) -> list[RenderedLine]:
    """Only known names are filled in, escaped as the file's type and the place in it require."""
    matches = [match for match in PLACEHOLDER.finditer(template) if match[1] in values]
    escapes: dict[int, Escape] = {
        match.start(): _in_double_quotes if suffix in (".json", ".toml") else str for match in matches
    }
    spelling = list(template)
    if suffix in (".yaml", ".yml"):
        escapes |= dict(_yaml_escapes(template, matches, values, spelling))
    lines, offset = [], 0
    for line in template.split("\n"):
        pieces, position = [], offset
        for match in (match for match in matches if offset <= match.start() < offset + len(line)):
            value = escapes[match.start()](values[match[1]])
            opening, closing = spelling[match.start()][:-1], spelling[match.end() - 1][1:]
            pieces += [("".join(spelling[position : match.start()]) + opening, ""), (value, match[0]), (closing, "")]
            position = match.end()
        pieces.append(("".join(spelling[position : offset + len(line)]), ""))
        texts = [text for text, _ in pieces]
        fillings = [
            Filling(name, text, "".join(texts[:i]), "".join(texts[i + 1 :]))
            for i, (text, name) in enumerate(pieces)
            if name and text
        ]
        lines.append(RenderedLine(line, "".join(texts), fillings))
        offset += len(line) + 1
    return lines


def _in_double_quotes(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]


def _yaml_escapes(
    template: str, matches: list[re.Match[str]], values: dict[str, str], spelling: list[str]
) -> Iterator[tuple[int, Escape]]:
    """Also puts quotes into `spelling` around a bare scalar that its values would break."""
    import yaml

    masked = PLACEHOLDER.sub(lambda match: "x" * len(match[0]) if match[1] in values else match[0], template)
    try:
        scalars = [token for token in yaml.scan(masked) if isinstance(token, yaml.ScalarToken)]
    except yaml.YAMLError:
        return
    for scalar in scalars:
        start, end = scalar.start_mark.index, scalar.end_mark.index
        inside = [match for match in matches if start <= match.start() < end]
        style = scalar.style
        if scalar.plain and any(_breaks_bare_yaml(values[match[1]]) for match in inside):
            style = "'"
            spelling[start:end] = [character.replace("'", "''") for character in spelling[start:end]]
            spelling[start] = "'" + spelling[start]
            spelling[end - 1] += "'"
        if style in ("'", '"'):
            escape = _in_double_quotes if style == '"' else lambda value: value.replace("'", "''")
            yield from ((match.start(), escape) for match in inside)


def _breaks_bare_yaml(value: str) -> bool:
    looks_typed = r"(?i:y|n|yes|no|on|off|null|~|0\d+)"
    return bool(re.search(rf"""^$|^[\s\-?:!&*|>'"%@`#]|[\s:]$|:\s|\s#|[,\[\]{{}}]|^{looks_typed}$""", value))


def restore(lines: list[str], fillings: list[Filling]) -> list[str]:
    """Puts each placeholder back where its value stands in the most similar surroundings, if anywhere."""
    taken: dict[int, dict[range, str]] = {i: {} for i in range(len(lines))}
    for filling in sorted(fillings, key=lambda filling: -len(filling.value)):
        places = [
            (_likeness(filling, line, span), i, span)
            for i, line in enumerate(lines)
            for match in re.finditer(re.escape(filling.value), line)
            if (span := range(*match.span())) and all(set(span).isdisjoint(other) for other in taken[i])
        ]
        likeness, i, span = max(places, key=lambda place: place[0], default=(0, 0, range(0)))
        if likeness:
            taken[i][span] = filling.placeholder
    restored = []
    for i, line in enumerate(lines):
        for span in sorted(taken[i], key=lambda span: -span.start):
            line = line[: span.start] + taken[i][span] + line[span.stop :]
        restored.append(line)
    return restored


def _likeness(filling: Filling, line: str, span: range) -> int:
    """0 where the value is only part of a longer word that was not there before."""
    score = 1
    for was, now in ((filling.before[::-1], line[: span.start][::-1]), (filling.after, line[span.stop :])):
        if re.match(r"[\w.-]", now) and now[:1] != was[:1]:
            return 0
        score += sum(1 for _ in takewhile(bool, map(str.__eq__, was, now)))
    return score
