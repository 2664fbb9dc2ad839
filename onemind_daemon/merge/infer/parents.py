"""A new line keeps the meaning that its place gave it, whatever the other side did to that place meanwhile.

Bob adds a task under "## Tasks". Ann moves the task above it to "## Cancelled", or deletes the section. His task stays
under "## Tasks". The same goes for a sub-item under its item, a line in its code block, and a row under its columns.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import takewhile

from onemind_daemon.merge.diff.form import is_heading, is_separator
from onemind_daemon.merge.diff.outline import Node, Part, is_item, outline
from onemind_daemon.merge.infer.sections import Arrangement, new_line
from onemind_daemon.merge.lines.resolution import ResolvedWeave
from onemind_daemon.merge.lines.versions import Base
from onemind_daemon.merge.records import ERASED, TOP, Kind


class _Tree:
    """A version's outline. Each line goes by its first place, so that it has one name in every version."""

    def __init__(self, base: Base, home: Callable[[str], str]) -> None:
        self.base, self.names, self.root = base, list(map(home, base.slots)), outline(base.lines)
        self.parents: dict[Node, Node] = {}
        stack = [self.root]
        while stack:
            self.parents |= dict.fromkeys((node := stack.pop()).children, node)
            stack += node.children
        self.nodes = {self.name(node): node for node in (self.root, *self.parents)}

    def name(self, node: Node) -> str:
        return self.names[node.lines[0]] if node.lines else TOP

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}


class Parents:
    def __init__(self, weave: ResolvedWeave, merged: Base, written: Base, is_new: Callable[[str], bool]) -> None:
        """`written` is one side's version, and `is_new` says which of its lines the other side did not have."""
        self._weave, self._resolution, self._is_new = weave, weave.resolve(), is_new
        self._merged, self._written = (_Tree(base, self._resolution.home) for base in (merged, written))
        self._result = Arrangement()

    def arrange(self) -> Arrangement:
        for parent in (self._written.root, *self._written.parents):
            if parent.part is Part.CODE:
                self._keep_inside(parent, parent.lines[1:-1], opening=parent.lines[:1], closing=parent.lines[-1:])
            elif now := self._in_merge(parent):
                self._keep_under(parent, now)
            elif parent.part is not Part.LINE:
                inside = [i for child in parent.children if child.part is not Part.SECTION for i in child.walk()]
                self._keep_inside(parent, inside, opening=parent.lines, closing=[])
        return self._result

    def _in_merge(self, node: Node) -> Node | None:
        """Also if its line has been reworded or, for a heading, typed anew elsewhere."""
        name = self._written.name(node)
        names = [name] if name in self._merged.nodes else sorted(self._resolution.live_ends(name))
        found = next(filter(None, map(self._merged.nodes.get, names)), None)
        if found or node.part is not Part.SECTION:
            return found
        title = self._written.base.lines[node.lines[0]]
        sections = (each for each in self._merged.parents if self._merged.base.lines[each.lines[0]] == title)
        return next((each for each in sections if self._merged.name(each) not in self._written.index), None)

    def _keep_under(self, parent: Node, now: Node) -> None:
        merged, neighbour = self._merged, None
        last = merged.base.slots[max([*now.lines, *now.children[0].lead])] if now.lines and now.children else None
        last = last or (merged.base.slots[now.lines[-1]] if now.lines else TOP)
        for child in parent.children:
            if child.part is Part.SECTION or not (node := self._in_merge(child)):
                continue
            name = self._written.name(child)
            if not self._is_new(name) or name != merged.name(node) or self._has_moved_since(child):
                neighbour = child
            elif merged.parents[node] is now:
                self._fit_to_columns(child, parent, now)
            elif not self._stands_beside(neighbour, node):
                last = self._below_its_lead(child, last)
                self._result.after[last] += [merged.base.slots[i] for i in self._with_separators(node, last)]
            if merged.parents[node] is now:
                last = merged.base.slots[max(node.walk())]

    def _below_its_lead(self, child: Node, slot: str) -> str:
        """What was written below a blank line or a rule stays below it, if that still follows `slot`."""
        merged, at = self._merged, self._merged.index.get(self._resolution.home(slot), -1)
        for name in (self._written.names[i] for i in child.lead):
            at += merged.index.get(name) == at + 1 and not self._is_new(name)
        return merged.base.slots[at] if at >= 0 else TOP

    def _with_separators(self, node: Node, after: str) -> list[int]:
        """The lines that move. A paragraph takes its own blank line along, the one above it.

        From below one blank line to below another, any passage takes the one that ends it.
        """
        names, texts = self._merged.names, self._merged.base.lines
        lines = [i for i in node.walk() if i not in node.lead]

        def is_own(i: int) -> bool:
            return names[i] in self._written.index and self._is_new(names[i])

        above = next((texts[i] for i in reversed(range(lines[0])) if not is_own(i)), None)
        if above is not None and is_separator(above) and after != TOP and is_separator(self._weave.slots[after].text):
            below = range(lines[-1] + 1, len(texts))
            return [*lines, *takewhile(lambda i: is_separator(texts[i]) and is_own(i), below)]
        return lines if is_item(texts[lines[0]]) else [*filter(is_own, node.lead), *lines]

    def _stands_beside(self, neighbour: Node | None, node: Node) -> bool:
        """Ann has put a heading above both, or taken one out. That is meant for all that stands there."""
        now = neighbour and not self._has_moved_since(neighbour) and self._in_merge(neighbour)
        return bool(now and self._merged.parents[now] is self._merged.parents[node])

    def _has_moved_since(self, node: Node) -> bool:
        slot = self._written.base.slots[node.lines[0]]
        shown = self._weave.slots[self._resolution.shown(slot)]
        return shown.id != slot and shown.after not in self._weave.line(slot)  # or it has only changed its form

    def _keep_inside(self, parent: Node, inside: list[int], opening: list[int], closing: list[int]) -> None:
        """If only new lines are left of a section, a table or a code block, they get its frame back."""
        merged, written = self._merged, self._written
        left = [written.names[i] for i in inside if written.base.lines[i].strip() and written.names[i] in merged.index]
        if not left or self._in_merge(parent) or not all(map(self._is_new, left)):
            return
        # A deletion that was only found in the store may yet be taken back.
        places = self._weave.line(written.name(parent))
        if not any(r.kind == Kind.EDIT and r.deleted.keys() & places for r in self._weave.deleters.values()):
            return
        if ERASED in (frame := [written.base.lines[i] for i in (*opening, *closing)]):
            return
        first, last = merged.index[left[0]], merged.index[left[-1]]
        if frame[0] in merged.base.lines[max(first - len(opening), 0) : first]:
            return  # it is back already
        is_before_heading = last + 1 < len(merged.names) and is_heading(merged.base.lines[last + 1])
        self._result.after[merged.base.slots[first - 1] if first else TOP] += map(new_line, frame[: len(opening)])
        ending = frame[len(opening) :] or [""] * is_before_heading
        self._result.after[merged.base.slots[last]][:0] = map(new_line, ending)  # an inner frame closes first

    def _fit_to_columns(self, row: Node, table: Node, now: Node) -> None:
        if table.part is not Part.TABLE or now.part is not Part.TABLE:
            return
        then, values = (list(_cells(self._written.base.lines[node.lines[0]])) for node in (table, row))
        columns = list(_cells(self._merged.base.lines[now.lines[0]]))
        if columns != then and len(values) == len(then) == len(set(then)) and set(then) <= set(columns):
            cells = dict(zip(then, values, strict=True))
            slot = self._merged.base.slots[self._merged.index[self._written.name(row)]]
            self._result.restyled[slot] = f"| {' | '.join(cells.get(column, '') for column in columns)} |"


def _cells(row: str) -> Iterator[str]:
    return (cell.strip() for cell in row.strip().removeprefix("|").removesuffix("|").split("|"))
