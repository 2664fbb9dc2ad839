"""A note as passages: each bullet, paragraph, row of a table or block of code, under its headings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from onemind_daemon.merge.diff.form import is_heading
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.outline import Node, Part, is_item, outline
from onemind_daemon.store import signed_entries

_LONGEST, _LONGEST_HEADING, _DEEPEST = 800, 80, 5
_PIECE = re.compile(
    rf"(?s).{{1,{_LONGEST}}}$|.{{200,{_LONGEST}}}(?:\n|[.!?] |[。！？])|.{{200,{_LONGEST}}} |.{{{_LONGEST}}}"
)
"""A long text is cut after a line or a sentence, or else after a word."""
_COMMENT = re.compile(r"\s*<!--[^>]*-->\s*")


@dataclass(frozen=True)
class Passage:
    lines: range
    """By their indexes in the note."""
    heading: str
    """Those above it, and the bullets or the table's header that it stands under, as in `Bugs > Safari`."""
    text: str


def passages_in(lines: list[str], with_frontmatter: bool = True) -> Iterator[Passage]:
    if with_frontmatter and (end := MARKDOWN.frontmatter_end(lines)):
        yield from _passages(lines, list(range(1, end)), "")
    for node, heading in blocks_in(lines):
        if node.part in (Part.LINE, Part.CODE) or not node.children:
            yield from _passages(lines, node.lines, heading)


def blocks_in(lines: list[str]) -> Iterator[tuple[Node, str]]:
    """In order, each with its `Passage.heading`."""
    end = MARKDOWN.frontmatter_end(lines)
    stack = [(node, tuple[str, ...]()) for node in _joined(outline(lines, end and end + 1).children, lines)][::-1]
    while stack:
        node, above = stack.pop()
        yield node, " > ".join(filter(None, above))
        if node.children:
            inside = (*above, _as_heading(lines[node.lines[0]]))[-_DEEPEST:]
            stack += [(child, inside) for child in reversed(_joined(node.children, lines))]


def _joined(nodes: list[Node], lines: list[str]) -> list[Node]:
    """Each paragraph and each bullet as one node, however it is wrapped."""

    def goes_on(node: Node) -> bool:
        line = lines[node.lines[0]]
        return node.part is Part.LINE and not (node.lead or is_item(line) or line.startswith("|"))

    joined: list[Node] = []
    for node in nodes:
        if joined and goes_on(node) and joined[-1].part is Part.LINE and not joined[-1].children:
            joined[-1].lines += node.lines
            continue
        joined.append(node)
        while node.part is Part.LINE and node.children and goes_on(node.children[0]):
            node.lines += node.children.pop(0).lines
    return joined


def _passages(lines: list[str], indexes: list[int], heading: str) -> Iterator[Passage]:
    first = indexes[0]
    for piece in pieces_of("\n".join(as_read(lines[index]) for index in indexes)):
        if text := piece.strip():
            start = first + piece[: piece.index(text)].count("\n")
            yield Passage(range(start, start + text.count("\n") + 1), heading, text)
        first += piece.count("\n")


def pieces_of(text: str) -> list[str]:
    return [text] if len(text) <= _LONGEST else _PIECE.findall(text)


def as_read(line: str) -> str:
    """Without the marks that programs leave for themselves."""
    if signature := signed_entries.signature_on(line):
        return line.replace(signature, "").rstrip()
    return "" if _COMMENT.fullmatch(line) else line


def title_of(heading: str) -> str:
    """`C#` for `## C# ##`."""
    return re.sub(r"^#+|\s#+$", "", heading.strip()).strip()


def _as_heading(line: str) -> str:
    text = title_of(line) if is_heading(line) else re.sub(r"^\s*(?:[-*+•]|\d+[.)])\s+", "", as_read(line))
    text = " ".join(text.replace("**", "").split()).rstrip(":：")
    return text if len(text) <= _LONGEST_HEADING else f"{text[: _LONGEST_HEADING - 1]}…"
