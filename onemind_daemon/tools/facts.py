"""Finding a fact in a note, and the place for a new one. Nothing here touches a file."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from onemind_daemon.errors import Refusal
from onemind_daemon.merge.diff.form import key_of
from onemind_daemon.merge.diff.outline import Node, Part, is_item
from onemind_daemon.recall.passages import as_read, blocks_in, title_of
from onemind_daemon.recall.terms import terms_of_note
from onemind_daemon.search.words import UNSPACED
from onemind_daemon.store import signed_entries

UNCHANGED = "Nothing was changed."

_BULLET = re.compile(r"\s*(?:(?:[-*+•]|\d{1,3}[.)])\s+)?")
_LEAD = re.compile(r"(?s)(?P<margin>[ \t>]*)(?P<bullet>(?:[-*+•]|\d{1,3}[.)]) +|)(?P<box>\[[ xX]\] +|)")
"""What stands before a line's words, as in `> - [x] `."""
_BETWEEN_HEADINGS = re.compile(r"(?<![-=])>(?!=)")
_BETWEEN_STATEMENTS = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？；])|<br>")
_FULL_LINE = 60
"""An editor may have wrapped a line that is this long."""


@dataclass(frozen=True)
class Fact:
    """One line, with those that it is wrapped over."""

    path: str
    lines: range
    heading: str
    text: str
    parent: int | None
    """The line of the heading, the bullet or the table that it stands under."""
    is_nested: bool
    """It stands under a bullet or in a table, and says nothing without that."""
    has_lines_below: bool

    def __str__(self) -> str:
        text = textwrap.shorten(self.text, 200, placeholder=" …") if " " in self.text else self.text[:200]
        return f'"{text}" ({", ".join(filter(None, (self.path, self.heading)))})'

    @property
    def place(self) -> str:
        """The section that names it best, as in `MEMORY.md > Home`."""
        return f"{self.path} > {self.heading}"

    def is_under(self, section: str) -> bool:
        """A heading, several as in `Bugs > Safari`, or a file's path."""
        return _key_of_section(section) in _key_of_section(self.place)

    def is_right_under(self, section: str) -> bool:
        return _key_of_section(self.place).endswith(_key_of_section(section))


def gist(text: str) -> str:
    """The same for `- Likes tea.` and `* likes **tea**`, and for one of Hermes's entries and its text."""
    text = as_read(_BULLET.sub("", text, count=1)).replace("<br>", " ")
    text = unicodedata.normalize("NFKC", text).replace("**", "").replace("\\@", "@")
    return " ".join(text.casefold().split()).rstrip(".。")


def _headings_in(section: str) -> list[str]:
    return list(filter(None, (" ".join(title_of(part).split()) for part in _BETWEEN_HEADINGS.split(section))))


def _key_of_section(section: str) -> str:
    """`>home>garden>`, so that one key is in another only by whole headings."""
    return "".join(f">{gist(heading).rstrip(':')}" for heading in _headings_in(section)) + ">"


def facts_in(path: str, lines: list[str]) -> Iterator[Fact]:
    parents: dict[Node, Node] = {}
    for node, heading in blocks_in(lines):
        parents |= dict.fromkeys(node.children, node)
        if node.part is not Part.LINE:
            continue
        parent = parents.get(node)
        under = parent.lines[0] if parent else None, bool(parent and parent.part is not Part.SECTION)
        for own in _unwrapped(node.lines, lines):
            if text := "\n".join(as_read(lines[at]) for at in own).strip():
                yield Fact(path, own, heading, text, *under, has_lines_below=bool(node.children))


def _unwrapped(block: list[int], lines: list[str]) -> Iterator[range]:
    """To Markdown, adjacent lines are one paragraph. In notes they are mostly a fact each."""
    start = block[0]
    for at in block[1:]:
        above, line = lines[at - 1].rstrip(), lines[at]
        is_in_bullet = is_item(lines[start]) and line[:1].isspace()
        is_cut_off = above.endswith(",") or (len(above) >= _FULL_LINE and above[-1].isalnum())
        if not is_in_bullet and not (is_cut_off and line[:1].isalnum() and not key_of(line)):
            yield range(start, at)
            start = at
    yield range(start, block[-1] + 1)


def find_run(facts: list[Fact], text: str) -> Fact | None:
    """Where `text` stands already. With bullets of its own it is several facts in a row."""
    bullet = _after_lead("- ", text)
    wanted, gists = [gist(fact.text) for fact in facts_in("", bullet)], [gist(fact.text) for fact in facts]
    if not wanted or any(node.part is not Part.LINE for node, _ in blocks_in(bullet)):
        return None  # code and tables are not compared
    runs = (fact for at, fact in enumerate(facts) if gists[at : at + len(wanted)] == wanted)
    return next((fact for fact in runs if not fact.is_nested), None)


def has_words(text: str, words: str) -> bool:
    """For two gists. Whole words only, so that `cat` is not in `location`, nor `900` in `900,000`."""
    if words not in text:
        return False
    letter = rf"[^\W_{UNSPACED}]"
    boundary = rf"(?!(?<={letter}){letter}|(?<=\d)[.,]\d|(?<=\d[.,])\d)"
    return bool(re.search(boundary + re.escape(words) + boundary, text))


def says_more(fact: Fact, words: str, new_text: str) -> bool:
    """Whether it has a statement that the words do not touch, and that the new text does not repeat."""
    words, new_text = gist(words), gist(new_text)
    statements = (gist(each).rstrip("!?;") for each in _statements_in(fact.text))
    lost = (each for each in statements if each not in words and words not in each and each not in new_text)
    return words != gist(fact.text) and any(len(each.encode()) > len("prof") for each in lost)


def _statements_in(text: str) -> list[str]:
    """A line break ends one too, unless it plainly falls inside a sentence."""
    joined, *rest = text.split("\n")
    for line in rest:
        above = joined.rpartition("<br>")[2]
        goes_on = above.endswith(",") or (line[:1].isspace() and len(above.split()) > 4 and not key_of(line))
        joined += (" " if goes_on else "<br>") + line
    return _BETWEEN_STATEMENTS.split(_BULLET.sub("", joined, count=1))


def most_like(words: str, facts: list[Fact]) -> list[Fact]:
    """Those that have any of the words."""
    wanted = set(terms_of_note(words))
    shared = {fact: len(wanted.intersection(terms_of_note(fact.text))) for fact in facts}
    return sorted(filter(shared.get, facts), key=lambda fact: -shared[fact])


def in_place_of(fact: Fact, lines: list[str], text: str) -> list[str]:
    if (old := lines[fact.lines[0]]).startswith("|") and not text.startswith("|"):
        raise Refusal(f"{fact} is a row of a table. {UNCHANGED}", "Give the whole new row, with its | marks.")
    return _after_lead(old, text)


def _after_lead(model: str, text: str) -> list[str]:
    """The lines for `text`, with the indentation, the bullet and the checkbox of the line `model`."""
    old, new = _LEAD.match(model), _LEAD.match(text.lstrip("> ") if model.startswith(">") else text)
    assert old and new
    # `3. Mai` is no item of a list, unless it takes the place of one that has a number.
    is_list = bool(new["bullet"]) and not new["margin"] and (old["bullet"][:1].isdigit() or not text[0].isdigit())
    first, *rest = new.string.removeprefix(new["bullet"] if is_list else "").split("\n")
    bullet, box = old["bullet"] or (new["bullet"] if is_list else ""), "" if new["box"] else old["box"]
    margin = old["margin"] + ("" if is_list else " " * len(bullet))
    return [old["margin"] + bullet + box + first, *((margin + line).rstrip() for line in rest)]


def with_fact(lines: list[str], text: str, section: str) -> list[str]:
    """At the end of that section, which is made if it is missing, or else of the file."""
    bullet, names = _after_lead("- ", text), _headings_in(section)
    if not names:
        end = _end_of_common_text(lines)
        return [*lines[:end], *bullet, *[""] * (end < len(lines) and bool(lines[end].strip())), *lines[end:]]
    parent, missing = _nearest_section(lines, names)
    if parent and not missing:
        own = (at for child in parent.children if child.part is not Part.SECTION for at in child.walk())
        end = max(own, default=parent.lines[0]) + 1
        is_in_list = is_item(lines[end - 1]) or lines[end - 1].startswith(" ")
        new = bullet if is_in_list else ["", *bullet]
    else:
        end, depth = (max(parent.walk()) + 1, parent.depth) if parent else (len(lines), 1)
        headings = (f"{'#' * min(level, 6)} {name}" for level, name in enumerate(missing, depth + 1))
        new = [*(line for heading in headings for line in ("", heading)), "", *bullet]
        new = new if end and lines[end - 1].strip() else new[1:]
    return [*lines[:end], *new, *lines[end:]]


def _end_of_common_text(lines: list[str]) -> int:
    """Under a last heading such as `Noted by hermes`, another agent's fact would be credited to Hermes."""
    end = len(lines)
    for at in reversed([node.lines[0] for node, _ in blocks_in(lines) if node.part is Part.SECTION]):
        if not signed_entries.is_heading(lines[at]):
            break
        end = at - 1 if at and not lines[at - 1].strip() else at
    return end


def _nearest_section(lines: list[str], names: list[str]) -> tuple[Node | None, list[str]]:
    """For `Home > Kitchen`, that section; or else Home, with the headings that are missing below it."""
    headed = ((node, above) for node, above in blocks_in(lines) if node.part is Part.SECTION)
    sections = {f"{above} > {title_of(lines[node.lines[0]])}".removeprefix(" > "): node for node, above in headed}
    keys = {name: _key_of_section(name) for name in sections}
    for count in range(len(names), 0, -1):
        wanted = _key_of_section(" > ".join(names[:count]))
        matching = [name for name in keys if keys[name].endswith(wanted)]
        matching = [name for name in matching if keys[name] == wanted][-1:] or matching
        if len(matching) > 1:
            raise Refusal(f"Several sections have that heading. {UNCHANGED}", f"Name one of: {'; '.join(matching)}.")
        if matching:
            return sections[matching[0]], names[count:]
    return None, names
