"""Joins what two sides added without knowing of each other, so that it stands once and under its own headings.

Ann and Bob each add "## Pets", with a line below it. The file gets one such heading, with both lines.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.form import essence, key_of, last_changed, unticked
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.outline import Node, Part, is_item, outline
from onemind_daemon.merge.records import ERASED, TOP

NEW = " "


def new_line(text: str) -> str:
    """Stands in place of a slot."""
    return NEW + text


class Side:
    """The merged file, without the lines that only the other side wrote."""

    def __init__(self, slots: Sequence[str], lines: Sequence[str]) -> None:
        self.slots, self.lines = slots, lines
        end = MARKDOWN.frontmatter_end(lines)
        self.top = slots[end] if end else TOP
        self.root = outline(lines, end + 1 if end else 0)

    def slots_at(self, indexes: Sequence[int]) -> list[str]:
        return [self.slots[index] for index in indexes]

    def blanks(self) -> set[str]:
        return {slot for slot, line in zip(self.slots, self.lines, strict=True) if not line.strip()}

    def first(self, node: Node) -> str:
        return self.slots[node.lines[0]]

    def text(self, node: Node) -> str:
        return "\n".join(essence(self.lines[index]) for index in node.lines)


@dataclass
class Arrangement:
    joined: dict[str, str] = field(default_factory=dict)
    """Each of our lines that repeats one of theirs."""
    needless: set[str] = field(default_factory=set)
    """Blank lines, and lines of a template that the other side has filled in."""
    after: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """For a line of theirs, those of ours that are to follow it."""
    restyled: dict[str, str] = field(default_factory=dict)
    """Lines that are to take another form."""


class Arranger:
    def __init__(self, ours: Side, theirs: Side, is_new_file: bool) -> None:
        """Where the two began the file apart, each of our lines gets a place. Otherwise most have theirs already."""
        self._ours, self._theirs, self._is_new_file = ours, theirs, is_new_file
        self._common = set(ours.slots) & set(theirs.slots)
        self._result = Arrangement()

    def arrange(self) -> Arrangement:
        ours, theirs = self._ours.root, self._theirs.root
        if self._is_new_file:  # two files of one name have the same sections, whatever their titles say
            ours, theirs = _under_title(ours), _under_title(theirs)
            if ours.lines and self._ours.text(ours) == self._theirs.text(theirs):
                self._join(ours, theirs)
            elif ours.lines:
                self._result.after[self._end_of(theirs)] += self._own(list(ours.lines))
        self._merge(ours, theirs, relocates=self._is_new_file)
        if self._is_new_file:  # all our text has a place by now, with the blank lines that it needs
            placed = {slot for slots in self._result.after.values() for slot in slots}
            self._result.needless |= self._ours.blanks() - self._common - placed - self._result.joined.keys()
        return self._result

    def _end_of(self, theirs: Node) -> str:
        if theirs.lines:
            return self._theirs.slots[theirs.lines[-1]]
        return self._ours.top if self._theirs.top == TOP else self._theirs.top  # below whichever has frontmatter

    def _merge(self, ours: Node, theirs: Node, relocates: bool) -> None:
        """If it `relocates`, our children go to the end of their parent."""
        by_slot = {self._theirs.first(node): node for node in theirs.children}
        free: dict[str, list[Node]] = defaultdict(list)
        for node in (node for node in theirs.children if self._theirs.first(node) not in self._common):
            free[self._identity(self._theirs.text(node))].append(node)
        before: Node | None = None
        """Their node that our last one was."""
        unmatched: list[Node] = []
        for number, node in enumerate(ours.children):
            if self._ours.first(node) in self._common:
                if before := by_slot.get(self._ours.first(node)):
                    self._merge(node, before, relocates=self._is_new_file)
                continue
            rivals = free[self._identity(self._ours.text(node))]
            follows = theirs.children[theirs.children.index(before) + 1 :] if before and rivals else theirs.children
            next_to = follows[0] if follows and (before or not number) else None
            if before := next((rival for rival in rivals if self._is_same(node, rival, rival is next_to)), None):
                rivals.remove(before)
                self._join(node, before)
                self._merge(node, before, relocates=True)
            elif relocates:
                unmatched.append(node)
        # These come last, or what we add to their last section would follow our new heading.
        for node in unmatched:
            self._place(node, theirs, is_first=node is unmatched[0])

    def _identity(self, text: str) -> str:
        """A ticked box is the same task, and a file has one date of its last change."""
        if last_changed(text):
            return "\0date"
        return unticked(text)

    def _is_same(self, ours: Node, theirs: Node, is_at_same_place: bool) -> bool:
        """`- done` below each side's own task is two lines, and so is `Status: open`."""
        text = self._ours.text(ours)
        if ERASED in text:
            return False
        is_telling = ours.part is not Part.LINE or (likeness.is_distinctive(text) and not key_of(text))
        return self._is_new_file or is_at_same_place or is_telling

    def _join(self, ours: Node, theirs: Node) -> None:
        result, our_text, their_text = self._result, self._ours.text(ours), self._theirs.text(theirs)
        own, their_slots = self._ours.slots_at(ours.lines), self._theirs.slots_at(theirs.lines)
        result.needless.update(self._own(ours.lead))
        if our_text == their_text:
            result.joined |= {new: old for new, old in zip(own, their_slots, strict=True) if new != old}
        elif _progress(our_text) > _progress(their_text):
            result.needless.update(their_slots)
            result.after[their_slots[-1]] += own
        else:
            result.needless.update(own)

    def _place(self, node: Node, parent: Node, is_first: bool) -> None:
        """After their text in that section and, if it is a section itself, after their sections too."""
        theirs, is_section = self._theirs, node.part is Part.SECTION
        if filled := next((child for child in parent.children if self._fills_in(child, node)), None):
            return self._join(node, filled)
        siblings = [c for c in parent.children if c.part is not Part.SECTION or (is_section and c.depth >= node.depth)]
        last = theirs.slots[max(siblings[-1].walk())] if siblings else self._end_of(parent)
        lines = list(node.walk())
        continues_list = siblings and is_item(theirs.lines[siblings[-1].lines[0]]) and is_item(self._ours.text(node))
        if is_first and continues_list:
            self._result.needless.update(self._own(blanks := [i for i in node.lead if not self._ours.lines[i].strip()]))
            lines = [i for i in lines if i not in blanks]
        for slot, line in ((self._ours.slots[i], self._ours.lines[i]) for i in lines):
            self._result.after[last] += [slot] if slot not in self._common else [] if line.strip() else [new_line("")]
        return None

    def _fills_in(self, theirs: Node, ours: Node) -> bool:
        """Whether one is `Mood:`, and the other `Mood: good`."""
        if not self._is_new_file or theirs.children or ours.children or {theirs.part, ours.part} != {Part.LINE}:
            return False
        blank, filled = sorted((self._ours.text(ours), self._theirs.text(theirs)), key=len)
        is_free = self._theirs.first(theirs) not in {*self._common, *self._result.joined.values()}
        return is_free and blank != filled and filled.startswith(blank) and blank.rstrip("*_").endswith((":", "："))

    def _own(self, indexes: Sequence[int]) -> list[str]:
        return [slot for slot in self._ours.slots_at(indexes) if slot not in self._common]


def _under_title(root: Node) -> Node:
    """The heading of the first level that all of a file stands under, if there is one."""
    is_titled = len(root.children) == 1 and (root.children[0].part, root.children[0].depth) == (Part.SECTION, 1)
    return root.children[0] if is_titled else root


def _progress(text: str) -> tuple[tuple[int, ...], bool, int]:
    """Of two states of one line, the greater is the later."""
    return last_changed(text) or (), unticked(text) != text, len(text)
