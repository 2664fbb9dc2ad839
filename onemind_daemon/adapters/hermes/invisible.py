"""One invisible character, such as the joiner in an emoji, makes Hermes refuse a whole file or entry.

So its copies lack them, and they are put back into what it saves.
"""

import re
from difflib import SequenceMatcher

from onemind_daemon.adapters.base import LastGiven, View
from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import common_lines
from onemind_daemon.text.encoding import decode

INVISIBLE = re.compile("[\u200b-\u200d\u202a-\u202e\u2060\u2062-\u2064\u2066-\u2069\ufeff]+")


def visible(text: str) -> str:
    return INVISIBLE.sub("", text)


def restored(edited: str, original: str) -> str:
    """`edited` was made from `visible(original)`. Each invisible character returns if it still has its neighbours."""
    if not INVISIBLE.search(original):
        return edited
    old, new = f"\0{visible(original)}\0", f"\0{edited}\0"  # so that the ends are neighbours too
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    for run in reversed(list(INVISIBLE.finditer(original))):
        before = len(visible(original[: run.start()]))
        for at in (block.b + before - block.a for block in blocks if block.a <= before < block.a + block.size - 1):
            edited = edited[:at] + run[0] + edited[at:]
    return edited


class Visible(View):
    key = "visible"
    hides_text = True

    def is_due(self, shared: bytes, local: bytes | None) -> bool:
        return bool(INVISIBLE.search(decode(local or b"")[0]))

    def to_local(self, shared: bytes, local: bytes | None, last: LastGiven) -> bytes:
        text, style = decode(shared)
        return style.encode(visible(text)) if INVISIBLE.search(text) else shared

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        given = decode(last.shared or b"")[0].split("\n")
        if not any(map(INVISIBLE.search, given)):
            return local
        text, style = decode(local)
        lines = text.split("\n")
        same = common_lines(list(map(visible, given)), lines)
        kept = set(same.values())
        others = {visible(line): line for at, line in enumerate(given) if at not in kept and visible(line).strip()}
        whole = (given[same[at]] if at in same else _made_from(others, line) for at, line in enumerate(lines))
        return style.encode("\n".join(whole))


def _made_from(originals: dict[str, str], line: str) -> str:
    """For a line that was moved, edited or added. The originals are by what Hermes saw of them."""
    if line in originals:
        return originals[line]
    alike = (whole for shown, whole in originals.items() if shown != whole and likeness.similar(shown, line))
    return restored(line, next(alike, ""))
