r"""The ways in which programs spell one value: `D:\写`, `d:/写` and, in JSON, `D:\\\u5199` are the same folder."""

import json
import re
from collections.abc import Collection, Iterable
from functools import cache

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\.")
_BY_NUMBER = r"\\u[0-9a-fA-F]{4}"
_ESCAPE = re.compile(rf"(?:{_BY_NUMBER})+|\\[\\/]")
_START_OF_A_NAME = r"(?![nrt]\b)[\w.*{~@']|$"  # a lone \n is a line end to some shell
_SEPARATOR = {
    False: rf"/|\\{{1,2}}(?={_START_OF_A_NAME})",
    True: rf"""\\?/|\\\\(?={_START_OF_A_NAME}|"|\\[uUx])""",
}
"""By whether backslashes are escapes there."""


def is_windows_path(value: str) -> bool:
    return bool(_WINDOWS_PATH.match(value))


@cache
def pattern_of(value: str) -> str:
    """Matches each spelling, and has no groups."""
    if not is_windows_path(value):
        return "".join(map(_pattern_of_character, value))
    separator = "(?:{}|{})".format(*map(_pattern_of_character, "/\\"))
    names = ("".join(map(_pattern_of_character, name)) for name in re.split(r"[\\/]", value))
    not_in_an_address = "(?<!:)" if value.startswith("\\") else ""  # \\nas\notes is not https://nas/notes
    return f"{not_in_an_address}(?i:{separator.join(names)})"


def _pattern_of_character(character: str) -> str:
    halves = re.findall("....", character.encode("utf-16-be", "surrogatepass").hex())
    by_number = ["".join(rf"\\u{half}" for half in halves), rf"\\U{ord(character):08x}", rf"\\x{ord(character):02x}"]
    short = {"/": "\\/", "'": "''"}.get(character) or json.dumps(character, ensure_ascii=False)[1:-1]
    return f"(?:{'|'.join(map(re.escape, dict.fromkeys([short, character])))}|(?i:{'|'.join(by_number)}))"


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: str(json.loads(f'"{escape[0]}"')), text)


@cache
def _tail_pattern(is_escaped: bool) -> re.Pattern[str]:
    letter = r"""[^\s\\/"':;,=<>|]|'{1,2}(?=\w)""" + (r"|\\[uUx]" if is_escaped else "")
    # A name may hold spaces, as "OneDrive - Work" does. A program's suffix, an option or a comment ends the path.
    name = rf"(?:(?!\.[a-z]{{2,3}} )(?:{letter})| (?={letter})(?!#|-\S))+"
    separator = f"(?:{_SEPARATOR[is_escaped]})"
    return re.compile(f"(?:{separator}(?! ){name})*{separator}?", re.MULTILINE)


class Tail:
    r"""The rest of a path: `\src\app` after `D:\work` or `{PROJECTS}`."""

    def __init__(self, text: str, start: int, is_escaped: bool) -> None:
        found = _tail_pattern(is_escaped).match(text, start)
        self.text, self._start, self._is_escaped = found[0] if found else "", start, is_escaped

    @classmethod
    def after(cls, spelling: re.Match[str], value: str) -> "Tail":
        """The value's own backslashes show whether they are escapes here. If it has none, the quotes do."""
        line, start = spelling.string, spelling.start()
        if "\\" in spelling[0]:
            is_escaped = _folded(spelling[0]) != _folded(value)
        else:
            is_escaped = re.sub(r"\\.", "", line[:start]).count('"') % 2 == 1
        return cls(line, spelling.end(), is_escaped)

    def separators(self) -> list[range]:
        """Their places in the whole text."""
        found = re.finditer(r"\\?/|\\\\" if self._is_escaped else r"/|\\{1,2}", self.text)
        return [range(self._start + each.start(), self._start + each.end()) for each in found]

    def plain(self) -> str:
        return unescaped(self.text) if self._is_escaped else self.text


def _folded(path: str) -> str:
    return path.replace("\\", "/").replace("''", "'").lower()


def spelt_like(lines: Iterable[str], models: Iterable[str], paths: Collection[str]) -> list[str]:
    """A line that differs from a model only in how it spells those paths, and what lies in them, becomes the model."""
    longest_first, known = sorted(paths, key=len, reverse=True), dict.fromkeys(models)
    if not (longest_first and known):
        return list(lines)
    any_path = re.compile("|".join(f"({pattern_of(path)})" for path in longest_first))

    def meaning(line: str) -> tuple[str, ...]:
        pieces: list[str] = []
        position = 0
        while spelling := any_path.search(line, position):
            tail = Tail.after(spelling, path := longest_first[(spelling.lastindex or 1) - 1])
            inside = tail.plain().replace("\\", "/") if is_windows_path(path) else tail.plain()
            pieces += [line[position : spelling.start()], path, inside]
            position = spelling.end() + len(tail.text)
        return (*pieces, line[position:])

    by_meaning = {meaning(model): model for model in known}
    return [line if line in known else by_meaning.get(meaning(line), line) for line in lines]
