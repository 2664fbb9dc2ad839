"""A Markdown text as a tree: sections under their headings, items under their bullets, rows under their table."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.fences import FENCE
from onemind_daemon.merge.diff.form import essence, is_heading, is_separator, is_table_rule


class Part(Enum):
    SECTION = auto()
    TABLE = auto()
    """Its header and the rule below that. The rows are its children."""
    CODE = auto()
    LINE = auto()


@dataclass(eq=False)
class Node:
    part: Part
    lines: list[int]
    """By their indexes in the text."""
    lead: list[int] = field(default_factory=list)
    """The blank lines and rules above it."""
    depth: int = 0
    """A heading's level, or a line's indentation."""
    children: list["Node"] = field(default_factory=list)

    def walk(self) -> Iterator[int]:
        """All its lines and those below it, in order."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield from (*node.lead, *node.lines)
            stack += reversed(node.children)


def outline(lines: Lines, start: int = 0) -> Node:
    """The root has no lines of its own. Blank lines at the very end are in no node."""
    sections, items, lead = [Node(Part.SECTION, [])], list[Node](), list[int]()
    while start < len(lines):
        if is_separator(lines[start]):
            lead.append(start)
            start += 1
            continue
        node = _node_at(lines, start)
        node.lead, lead, start = lead, [], node.lines[-1] + 1
        if node.part is Part.SECTION:
            sections, items = [section for section in sections if section.depth < node.depth], []
        while items and not _is_inside(node, items[-1], lines):
            items.pop()
        (items or sections)[-1].children.append(node)
        (sections if node.part is Part.SECTION else items).append(node)
    return sections[0]


def with_those_above(root: Node) -> Iterator[tuple[Node, tuple[Node, ...]]]:
    stack: list[tuple[Node, tuple[Node, ...]]] = [(node, ()) for node in reversed(root.children)]
    while stack:
        node, above = stack.pop()
        yield node, above
        if node.children:
            stack += [(child, (*above, node)) for child in reversed(node.children)]


def contexts(lines: Lines) -> list[tuple[str, ...]]:
    """For each line, the headings and bullets that it stands under, and then the line itself or its code block."""
    found: list[tuple[str, ...]] = [()] * len(lines)
    paths: dict[Node, tuple[str, ...]] = {}
    for node, above in with_those_above(outline(lines)):
        paths[node] = (*(paths[above[-1]] if above else ()), "\n".join(essence(lines[at]) for at in node.lines))
        for at in node.lines:
            found[at] = paths[node]
    return found


def _node_at(lines: Lines, start: int) -> Node:
    line = lines[start]
    indentation = len(line) - len(line.lstrip())
    if is_heading(line):
        return Node(Part.SECTION, [start], depth=len(line) - len(line.lstrip("#")))
    if fence := FENCE.match(line):
        ends = (end for end in range(start + 1, len(lines)) if lines[end].lstrip().startswith(fence[1]))
        return Node(Part.CODE, list(range(start, next(ends, start) + 1)), depth=indentation)
    if line.startswith("|") and start + 1 < len(lines) and is_table_rule(lines[start + 1]):
        return Node(Part.TABLE, [start, start + 1])
    return Node(Part.LINE, [start], depth=indentation)


def _is_inside(node: Node, parent: Node, lines: Lines) -> bool:
    if parent.part is Part.TABLE:
        return node.part is Part.LINE and not node.lead and lines[node.lines[0]].startswith("|")
    return node.depth > parent.depth and is_item(lines[parent.lines[0]])


def is_item(line: str) -> bool:
    return essence(line).lstrip().startswith("- ")
