"""Telling a note under a new name, also where an editor has mended its links on the way."""

import posixpath
import re
from collections import defaultdict

from msgspec import Struct

from onemind_daemon.merge.diff.align import Lines, common_lines
from onemind_daemon.merge.diff.form import is_heading
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.overlay import overlay
from onemind_daemon.merge.records import digest_of
from onemind_daemon.text.encoding import decode

_LINK_TARGET = re.compile(r"(?<=\[\[)[^\[\]|\n]+|(?<=\]\()(?![a-z]+:)[^()\n]+|(?<=\]: )(?![a-z]+:)\S+$")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MOST_COMPARED = 100


def without_links(line: str) -> str:
    return _LINK_TARGET.sub("", line)


def _without_folders(line: str) -> str:
    return _LINK_TARGET.sub(lambda target: posixpath.basename(target[0]), line)


class Note(Struct, frozen=True):
    path: str
    digest: str
    gist: str
    """The digest of its text without the targets of its links."""
    lines: frozenset[str] = frozenset()
    """Those that say something, without the targets of their links."""
    title: str = ""

    @classmethod
    def of(cls, path: str, data: bytes, is_markdown: bool) -> "Note":
        if not is_markdown:
            return cls(path, digest_of(data), digest_of(data))
        lines = [without_links(line) for line in decode(data)[0].splitlines()]
        telling = frozenset(line for line in lines if any(map(str.isalnum, line)) and not is_heading(line))
        gist = digest_of("\n".join(lines).encode(errors="surrogatepass"))
        return cls(path, digest_of(data), gist, telling, next(filter(is_heading, lines), ""))

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    def likeness(self, other: "Note") -> float:
        """0 unless they may be one note. Notes that were begun from one template are alike too, so the bar is high."""
        days = [set(_DAY.findall(note.name)) for note in (self, other)]
        if self.title != other.title or (all(days) and days[0] != days[1]):
            return 0
        is_namesake = self.name == other.name
        if self.gist == other.gist and (self.lines or is_namesake or self.digest == other.digest):
            return 4 + 2 * is_namesake + (self.digest == other.digest)
        shared = len(self.lines & other.lines) / max(len(self.lines), len(other.lines), 1)
        return shared + is_namesake if shared >= (0.5 if is_namesake else 0.8) else 0


class Notes:
    """Those that have lately come, or lately gone. Each is matched once."""

    def __init__(self, notes: list[Note]) -> None:
        self._left = {note.path: note for note in notes}
        self._alike: dict[str, list[Note]] = defaultdict(list)
        for note in self._left.values():
            self._alike[note.gist].append(note)
            self._alike[note.name].append(note)

    def __bool__(self) -> bool:
        return bool(self._left)

    def match(self, note: Note) -> str:
        """The path of the one that is this note under another name, if any is."""
        few = self._left.values() if len(self._left) <= _MOST_COMPARED else ()
        others = (*self._alike[note.gist], *self._alike[note.name], *few)
        scores = ((note.likeness(o), o.path) for o in others if o.path in self._left and o.path != note.path)
        score, path = max(scores, default=(0, ""))
        return self._left.pop(path).path if score else ""


def are_rivals(base: Lines, edited: Lines, moved: Lines) -> bool:
    """Whether both have rewritten one line, and differently. A mended link is no rewrite."""
    old, *sides = ([without_links(line) for line in lines] for lines in (base, edited, moved))
    ours, theirs = ({i: new[j] for j, i in MARKDOWN.align(old, new).replaced.items()} for new in sides)
    return any(ours[i] != theirs[i] for i in ours.keys() & theirs.keys())


def carried_over(base: Lines, edited: Lines, moved: Lines) -> list[str]:
    """`moved`, with the changes that turned `base` into `edited` under its old name."""
    pairs = common_lines(list(map(_without_folders, base)), list(map(_without_folders, moved)))
    mended = {base[i]: moved[j] for j, i in pairs.items()}
    return overlay([mended.get(line, line) for line in base], [mended.get(line, line) for line in edited], moved)
