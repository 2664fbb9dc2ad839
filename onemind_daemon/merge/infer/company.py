"""What a save's traces of some lines say about the other lines that came with them.

Ann has condensed most of what Bob added, so she has had the rest too. But if she has only a few of his facts, the user
may have told those to both, and she has never seen the others.
"""

import re
from collections import Counter

from onemind_daemon.merge.infer.fit import MANY_LINES, tells
from onemind_daemon.merge.infer.wording import Fresh, Trace, terms

_MORE_THAN_BOTH_HEAR = 6
"""The user does not tell this many facts to two agents between two of their saves."""
_SENTENCE_END = re.compile(r"[.;!?]\s|[。；！？]")


def weighed_together(came: dict[str, str], alone: dict[str, Trace], fresh: Fresh, known: set[str]) -> dict[str, Trace]:
    """By slot, the traces of the lines that `came` with one version. `alone` is that of each line by itself."""
    touched = [line for line in came.values() if (terms(line).words - known) & fresh.words]
    is_much = list(alone.values()).count(Trace.SURE) >= MANY_LINES
    is_much = is_much or (2 * len(touched) >= len(came) and fresh.is_beyond_chance(touched, known))
    facts = sum(map(tells, touched)) if is_much else 0
    if facts >= _MORE_THAN_BOTH_HEAR:
        return dict.fromkeys(came, Trace.SURE)
    restated = _restated(came, fresh, known) if is_much else set()

    def trace_of(slot: str, line: str) -> Trace:
        if alone[slot] is Trace.SURE or slot in restated:
            return Trace.LIKELY if _has_a_sentence_with_no_trace(line, fresh, known) else Trace.SURE
        if facts < MANY_LINES:
            return alone[slot]
        return Trace.LIKELY if tells(line) and terms(line).words - known else Trace.SURE

    return {slot: trace_of(slot, line) for slot, line in came.items()}


def _restated(came: dict[str, str], fresh: Fresh, known: set[str]) -> set[str]:
    """The lines of which the save has a name or two words. A word that several of them have speaks for none."""
    counts = Counter(word for line in came.values() for word in terms(line).words - known)
    own = {word for word in fresh.words if counts[word] == 1}
    return {slot for slot, line in came.items() if terms(line).names & own or len(terms(line).words & own) > 1}


def _has_a_sentence_with_no_trace(line: str, fresh: Fresh, known: set[str]) -> bool:
    news = (terms(sentence).words - known for sentence in _SENTENCE_END.split(line))
    return any(len(words) > 1 and words.isdisjoint(fresh.words) for words in news)
