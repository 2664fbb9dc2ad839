"""Lines that two writers may each come up with, so that having one does not show who has read whom."""

from collections import Counter
from collections.abc import Collection
from itertools import pairwise

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.fences import FENCE, code_blocks
from onemind_daemon.merge.diff.form import essence, is_heading, is_table_rule, key_of
from onemind_daemon.merge.infer.wording import MOST_PAIRS

_SHORT_LINE = 20
"""Letters."""


def commonplace(lines: Lines, added: Collection[str], lacked: Collection[str], version: Lines) -> set[str]:
    """Of the essences that a save has `added`: code, a table's header, `Status: active`, a tick, a changed word.

    A whole code block of the `version` that brought them is not commonplace.
    """
    headers = {essence(line) for line, below in pairwise(lines) if below.startswith("|") and is_table_rule(below)}
    code = {essence(line) for block in _code_in(lines) - _code_in(version) for line in block}
    olds = [Counter(likeness.words(line)) for line in lacked] if len(added) * len(lacked) <= MOST_PAIRS else []

    def changes_one_word(line: str) -> bool:
        new = Counter(likeness.words(line))
        most = 1 if line.isascii() else 2
        return any(old & new and max((old - new).total(), (new - old).total()) <= most for old in olds)

    def is_short_entry(line: str) -> bool:
        return is_short(line) and bool(key_of(line))

    return {x for x in added if x in headers or x in code or FENCE.match(x) or is_short_entry(x) or changes_one_word(x)}


def is_short(line: str) -> bool:
    return likeness.letters(line) <= _SHORT_LINE


def _code_in(lines: Lines) -> set[tuple[str, ...]]:
    return {tuple(lines[opener + 1 : closer]) for opener, closer in code_blocks(lines)}


def is_skeleton(line: str) -> bool:
    return is_heading(line) or not likeness.words(line)


def may_be_of_a_template(line: str) -> bool:
    """An open task, a label that waits for its value, a table's row or a comment."""
    text = essence(line).strip()
    return is_skeleton(line) or text.startswith(("- [ ]", "|", "<!--")) or text.rstrip("*_").endswith((":", "："))
