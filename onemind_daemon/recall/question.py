"""A question, as far as a search understands it. It is plain text: nothing in it is an operator."""

import math
from datetime import date

from msgspec import Struct

from onemind_daemon.errors import Refusal
from onemind_daemon.recall.periods import Period, dated
from onemind_daemon.recall.terms import terms_of_note, terms_of_question
from onemind_daemon.store.clock import parse_time

LONGEST = 2000


class Question(Struct, frozen=True):
    text: str
    terms: list[str]
    periods: tuple[Period, ...] = ()
    """Passages from then are preferred. Those outside `since` and `until` are left out."""
    since: float = -math.inf
    until: float = math.inf

    def within(self, start: float, end: float) -> tuple[float, float]:
        return max(start, self.since), min(end, self.until)


def question_of(text: str, since: str = "", until: str = "") -> Question:
    if len(text) > LONGEST:
        raise Refusal(f"That question is over {LONGEST:,} characters long.", "Ask in a sentence or a few words.")
    text = text.encode(errors="replace").decode()
    found = dated(text, date.today())
    terms = terms_of_question(f"{found.rest} {found.words}")
    if not terms and not found.periods and not (terms := list(dict.fromkeys(terms_of_note(text)))):
        raise Refusal("There is nothing to look for in that query.", "Give a word or two of what you seek.")
    start = parse_time(since) if since.strip() else -math.inf
    return Question(text, terms, found.periods, start, _end_of(until) if until.strip() else math.inf)


def _end_of(until: str) -> float:
    """A day or a month that is named belongs to the time until it."""
    moment, named = parse_time(until), dated(until, date.today())
    return named.periods[0].bounds[1] if named.periods and not named.rest.strip() else moment
