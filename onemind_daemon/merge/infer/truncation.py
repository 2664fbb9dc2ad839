"""Markdown that turns up in the store, looks like a deletion, and is not one."""

from collections.abc import Sequence

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.infer.commonplace import is_skeleton, may_be_of_a_template
from onemind_daemon.merge.infer.reading import Reading
from onemind_daemon.merge.infer.wording import terms
from onemind_daemon.merge.lines.versions import Base

SEVERAL_LINES = 3
_LARGE_CUT = 10
"""Lines. A file that lacks this many at its end, and most of itself, is taken to be truncated."""
STRAY_BYTES = "".join(map(chr, range(0x10FE00, 0x10FF00)))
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
    """Many editors end a file without a newline, so that alone says nothing."""
    if any(lines_cut_off(lines, base.lines) > 1 for base in bases):
        return lines[:-1]
    # We have never seen that line. It is a cut if all before it is as it was, and the file's end is gone.
    old = bases[-1].lines
    return lines if set(old).issuperset(lines[:-1]) and lacks_the_end(lines, old) else None


def lines_cut_off(lines: Lines, old: Lines) -> int:
    """If `lines` stop in the middle of one of the `old`: how many of those are missing, counting that one."""
    *whole, last = lines
    last = last.rstrip(STRAY_BYTES)
    is_prefix = whole == list(old[: len(whole)])
    places = [len(whole)] if is_prefix else [i + 1 for i, line in enumerate(old) if line == whole[-1]]
    for place in places:
        if place < len(old) and old[place].startswith(last) and old[place] != last:
            rest = [line for line in old[place:] if line.strip()]
            if is_prefix or set(whole).isdisjoint(rest[-SEVERAL_LINES:]):
                return len(rest)
    return 0


def lacks_the_end(lines: Lines, old: Lines) -> bool:
    end = [line for line in old if line.strip()][-SEVERAL_LINES:]
    return len(end) == SEVERAL_LINES and set(lines).isdisjoint(end)


def begun_apart(lines: Lines, reading: Reading, is_daily: bool) -> bool:
    """Two files that have only their skeleton in common, like one day's note begun on two devices."""
    alignment, old = reading.alignment, reading.base.lines
    shared = {*alignment.same, *alignment.moved}
    if len(shared) in (len(lines), len(old)):
        return False
    changed = ((old[i], lines[j]) for j, i in alignment.replaced.items())
    # In a day's note, two lines with different times are two entries, however alike they are.
    if any(MARKDOWN.corrects(a, b, ()) and not (is_daily and _are_two_entries(a, b)) for a, b in changed):
        return False
    header = range(end + 1 if (end := MARKDOWN.frontmatter_end(lines)) else 0)
    return all(j in header or (may_be_of_a_template if is_daily else is_skeleton)(lines[j]) for j in shared)


def _are_two_entries(one: str, other: str) -> bool:
    return terms(one).times != terms(other).times and terms(one).words != terms(other).words
