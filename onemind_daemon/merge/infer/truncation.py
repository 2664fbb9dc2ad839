"""Markdown that turns up in the store, looks like a deletion, and is not one."""

from collections.abc import Sequence

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.form import is_heading
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.infer.base import Reading
from onemind_daemon.merge.lines.versions import Base

_LARGE_CUT = 10
"""Lines. A file that lacks this many at its end, and most of itself, is taken to be truncated."""
_STRAY_BYTES = "".join(map(chr, range(0x10FE80, 0x10FF00)))
"""What is left of a character that the cut went through."""


def before_the_cut(text: str, lines: list[str], bases: Sequence[Base]) -> list[str] | None:
    """The whole lines of a file that is empty or cut short; None for any other file."""
    if not text:
        return []
    longer = [base.lines for base in bases if MARKDOWN.join(base.lines).startswith(text) and base.lines != lines]
    if bases and not text.endswith("\n") and all(lines[-1] not in base.lines for base in bases):
        return _before_unfinished_line(lines, bases)
    return lines if any(len(old) - len(lines) >= max(_LARGE_CUT, len(lines)) for old in longer) else None


def _before_unfinished_line(lines: list[str], bases: Sequence[Base]) -> list[str] | None:
    last = lines[-1].rstrip(_STRAY_BYTES)
    if any(line.startswith(last) for base in bases for line in base.lines):
        return lines[:-1]
    # We have never seen that line. It is a cut if the file's end is gone too.
    tail = [line for line in bases[-1].lines if line.strip()][-2:]
    return lines if len(tail) == 2 and set(lines).isdisjoint(tail) else None


def begun_apart(lines: Lines, reading: Reading) -> bool:
    """Two files that have only their skeleton in common, like one day's note begun on two devices."""
    alignment, old = reading.alignment, reading.base.lines
    shared = {*alignment.same, *alignment.moved}
    if len(shared) in (len(lines), len(old)):
        return False
    if any(MARKDOWN.corrects(old[i], lines[j], ()) for j, i in alignment.replaced.items()):
        return False
    header = range(end + 1 if (end := MARKDOWN.frontmatter_end(lines)) else 0)
    return all(j in header or is_heading(lines[j]) or not lines[j].strip() for j in shared)
