"""Markdown that turns up in the store, looks like a deletion, and is not one."""

from collections.abc import Sequence

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.infer.base import Base, Guess
from onemind_daemon.merge.infer.runs import is_heading

_LARGE_CUT = 10
"""Lines. A file that lacks this many at its end, and most of itself, is taken to be truncated."""


def before_the_cut(text: str, lines: list[str], bases: Sequence[Base]) -> list[str] | None:
    """The whole lines of a file that is empty or cut short; None for any other file."""
    if not text:
        return []
    longer = [base.lines for base in bases if MARKDOWN.join(base.lines).startswith(text) and base.lines != lines]
    if any(len(old) - len(lines) >= max(_LARGE_CUT, len(lines)) for old in longer) and text.endswith("\n"):
        return lines
    if text.endswith("\n") or not bases:
        return None
    last, known = lines[-1].rstrip(_STRAY_BYTES), {line for base in bases for line in base.lines}
    if lines[-1] in known:
        return lines if any(len(old) - len(lines) >= max(_LARGE_CUT, len(lines)) for old in longer) else None
    if any(line.startswith(last) for line in known):
        return lines[:-1]
    # It ends in an unfinished line that we have never seen: a cut, if the file's end is gone too.
    present = set(lines)
    tail = [line for line in bases[-1].lines if line.strip()][-2:]
    return lines if len(tail) == 2 and present.isdisjoint(tail) else None


_STRAY_BYTES = "".join(map(chr, range(0x10FE80, 0x10FF00)))
"""What is left of a character that the cut went through."""


def begun_apart(lines: Lines, guess: Guess) -> bool:
    """Two files that have only their skeleton in common, like one day's note begun on two devices."""
    alignment, old = guess.alignment, guess.base.lines
    shared = {*alignment.same, *alignment.moved}
    if len(shared) in (len(lines), len(old)):
        return False
    if any(MARKDOWN.corrects(old[i], lines[j], ()) for j, i in alignment.replaced.items()):
        return False
    header = range(end + 1 if (end := MARKDOWN.frontmatter_end(lines)) else 0)
    return all(j in header or is_heading(lines[j]) or not lines[j].strip() for j in shared)
