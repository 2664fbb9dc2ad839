"""Finding a fact in a note, and the place for a new one. Nothing here touches a file."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from onemind_daemon.errors import Refusal
from onemind_daemon.merge.diff.outline import Node, Part, is_item
from onemind_daemon.recall.passages import as_read, blocks_in
from onemind_daemon.recall.terms import terms_of_note

_BULLET = re.compile(r"\s*(?:(?:[-*+•]|\d{1,3}[.)])\s+)?")
UNCHANGED = "Nothing was changed."


@dataclass(frozen=True)
class Fact:
    """A bullet with the lines that it is wrapped over, or any other one line."""

    path: str
    lines: range
    heading: str
    text: str

    def __str__(self) -> str:
        place = ", ".join(filter(None, (self.path, self.heading)))
        return (
            f'"{textwrap.shorten(self.text, 200, placeholder=" …") if " " in self.text else self.text[:200]}" ({place})'
        )

    def is_under(self, section: str) -> bool:
        """A heading, several as in `Bugs > Safari`, or a file's path."""
        return not section.strip() or f" > {_path_of(section)} > " in f" > {_path_of(f'{self.path}>{self.heading}')} > "


def gist(text: str) -> str:
    """The same for `- Likes tea.` and `* likes **tea**`."""
    text = unicodedata.normalize("NFKC", text[len(_bullet_of(text)) :]).replace("**", "").replace("\\@", "@")
    return " ".join(text.casefold().split()).rstrip(".。")


def _bullet_of(line: str) -> str:
    return match[0] if (match := _BULLET.match(line)) else ""


def _path_of(headings: str) -> str:
    return " > ".join(gist(part.strip("# ")).rstrip(":") for part in headings.split(">") if part.strip("# "))


def facts_in(path: str, lines: list[str]) -> Iterator[Fact]:
    for node, heading in blocks_in(lines):
        if node.part is Part.LINE:
            for own in [node.lines] if is_item(lines[node.lines[0]]) else [[at] for at in node.lines]:
                if text := "\n".join(as_read(lines[at]) for at in own).strip():
                    yield Fact(path, range(own[0], own[-1] + 1), heading, text)


def find_run(facts: list[Fact], text: str) -> Fact | None:
    """Where `text` stands already. With bullets of its own it is several facts in a row."""
    bullet = _with_bullet("- ", text)
    wanted, gists = [gist(fact.text) for fact in facts_in("", bullet)], [gist(fact.text) for fact in facts]
    has_code = any(node.part is not Part.LINE for node, _ in blocks_in(bullet))
    places = (at for at in range(len(facts)) if wanted and gists[at : at + len(wanted)] == wanted and not has_code)
    return next(map(facts.__getitem__, places), None)


def has_words(fact: Fact, words: str) -> bool:
    """Whole ones, so that `cat` is not in `location`."""
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(gist(words))}(?![a-z0-9])", gist(fact.text)))


def most_like(words: str, facts: list[Fact]) -> list[Fact]:
    """Those that have any of the words."""
    wanted = set(terms_of_note(words))
    shared = {fact: len(wanted.intersection(terms_of_note(fact.text))) for fact in facts}
    return sorted(filter(shared.get, facts), key=lambda fact: -shared[fact])


def in_place_of(fact: Fact, lines: list[str], text: str) -> list[str]:
    """The lines for `text`, with the old fact's bullet and indentation."""
    if (old := lines[fact.lines[0]]).startswith("|") and not text.startswith("|"):
        raise Refusal(f"{fact} is a row of a table. {UNCHANGED}", "Give the whole new row, with its | marks.")
    return _with_bullet(_bullet_of(old), text)


def _with_bullet(bullet: str, text: str) -> list[str]:
    return (bullet + textwrap.indent(text, " " * len(bullet))[len(bullet) :]).split("\n")


def with_fact(lines: list[str], text: str, section: str) -> list[str]:
    """At the end of that section, which is made if it is missing, or else of the file."""
    bullet, names = _with_bullet("- ", text), [" ".join(n.strip("# ").split()) for n in section.split(">")]
    if not (names := list(filter(None, names))):
        return [*lines, *bullet]
    sections = [(node, above) for node, above in blocks_in(lines) if node.part is Part.SECTION]
    found = ((count, _section(sections, lines, names[:count])) for count in range(len(names), 0, -1))
    count, parent = next(((count, node) for count, node in found if node), (0, None))
    if parent and count == len(names):
        own = (at for child in parent.children if child.part is not Part.SECTION for at in child.walk())
        end = max(own, default=parent.lines[0]) + 1
        is_in_list = is_item(lines[end - 1]) or lines[end - 1].startswith(" ")
        new = bullet if is_in_list else ["", *bullet]
    else:
        end, depth = (max(parent.walk()) + 1, parent.depth) if parent else (len(lines), 1)
        headings = (f"{'#' * min(level, 6)} {name}" for level, name in enumerate(names[count:], depth + 1))
        new = [*(line for heading in headings for line in ("", heading)), "", *bullet]
        new = new if end and lines[end - 1].strip() else new[1:]
    return [*lines[:end], *new, *lines[end:]]


def _section(sections: list[tuple[Node, str]], lines: list[str], names: list[str]) -> Node | None:
    paths = {node: f"{above} > {lines[node.lines[0]].strip('# ')}".removeprefix(" > ") for node, above in sections}
    wanted = f" > {_path_of('>'.join(names))}"
    matching = {path: node for node, path in paths.items() if f" > {_path_of(path)}".endswith(wanted)}
    if len(matching) > 1:
        raise Refusal(f"Several sections have that heading. {UNCHANGED}", f"Name one of: {'; '.join(matching)}.")
    return next(iter(matching.values()), None)
