"""What the line merge needs to know about a kind of file."""

import re
from collections.abc import Iterator

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import Alignment, Lines, align
from onemind_daemon.merge.diff.fences import with_own_fences
from onemind_daemon.merge.diff.form import essence, is_same_field
from onemind_daemon.merge.diff.json_keys import JsonKeys
from onemind_daemon.merge.diff.new_sections import with_own_sections
from onemind_daemon.merge.diff.separators import with_moved_separators

Entry = tuple[str, range]
"""A key that may stand only once in a file, and the lines that hold it."""


def is_signed(line: str) -> bool:
    """An entry of a list that one agent keeps. It ends in a comment that names the agent."""
    return line.endswith(" -->")


class Markdown:
    _KEY = re.compile(r"""(["']?)([^\s#:"'-][^:"']*)\1\s*:(?:\s|$)""")

    def split(self, text: str) -> list[str]:
        return text.removesuffix("\n").split("\n") if text else []

    def join(self, lines: Lines) -> str:
        return "\n".join(lines) + "\n" if lines else ""

    def entries(self, lines: Lines) -> Iterator[Entry]:
        end = self.frontmatter_end(lines)
        starts = [(match[2], i) for i in range(1, end) if (match := self._KEY.match(lines[i]))]
        for (key, start), (_, stop) in zip(starts, [*starts[1:], ("", end)], strict=False):
            yield key, range(start, stop)

    def frontmatter_end(self, lines: Lines) -> int:
        """The index of the closing `---`, or 0."""
        if len(lines) < 3 or lines[0].rstrip() != "---" or not (self._KEY.match(lines[1]) or lines[1][:2] == "# "):
            return 0
        end = next((i for i in range(2, len(lines)) if lines[i].rstrip() == "---"), 0)
        is_yaml = all(line[:1] in " \t#-" or self._KEY.match(line) for line in lines[1:end])
        return end if is_yaml else 0

    def align(self, old: Lines, new: Lines) -> Alignment:
        """A line that has only changed its form is the same line."""
        found = align(old, new, self.replaces)
        added = (line for j, line in enumerate(new) if j not in found.same and j not in found.moved)
        if (missing := found.missing) and not {essence(old[i]) for i in missing}.isdisjoint(map(essence, added)):
            found = align(list(map(essence, old)), list(map(essence, new)), self.replaces)
        return with_moved_separators(with_own_sections(with_own_fences(found, old, new), old, new), old, new)

    def replaces(self, old: str, new: str, alone: bool) -> bool:
        """Whether `new` is a rewrite of `old`, given that the writer saw `old`."""
        if is_signed(old) and is_signed(new):  # one may only be making room for the other
            old, new, alone = old.rpartition("<!--")[0] or old, new.rpartition("<!--")[0] or new, False
        if not (old.strip() and new.strip()):
            return False
        return alone or is_same_field(old, new) or likeness.similar(old, new)

    def corrects(self, old: str, new: str, neighbours: Lines) -> bool:
        """Whether `new` is so like `old` that the writer must have seen it."""
        key, *keys = (match and match[2] for match in map(self._KEY.match, (new, old, *neighbours)))
        if key and key == keys[0] and keys.count(key) == 1 and "---" in neighbours:
            return True  # a frontmatter key has only one value
        if not likeness.corrects(old, new):
            return False
        # In a log whose lines all follow one pattern, being alike proves nothing.
        share = likeness.shared_share(old, new)
        return all(likeness.shared_share(neighbour, new) < share for neighbour in neighbours)


Grammar = Markdown | JsonKeys

MARKDOWN = Markdown()
JSON_KEYS = JsonKeys()


def aligned(old: Lines, new: Lines, grammar: Grammar) -> Alignment:
    return grammar.align(old, new) if isinstance(grammar, Markdown) else align(old, new, grammar.replaces)
