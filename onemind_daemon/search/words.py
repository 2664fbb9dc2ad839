"""Text as search terms: English stems, and pairs of characters for scripts that have no spaces."""

import re
import unicodedata
from functools import lru_cache

from Stemmer import Stemmer

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
_ASCII_WORD = r"\b[cf](?:\+\+|#)|[a-z0-9]+"
_WORD = rf"[{UNSPACED}]+|\b[cf](?:\+\+|#)|[^\W_{UNSPACED}]+"
"""Compiling it takes as long as a search, so text in ASCII does without."""
_ACCENTS = re.compile("[\u0300-\u036f]")
_FILLER = """a about after all also am an and any are as at be because been being but by can could d did do does doing
don each for from get gets had has have he help her here him his how i if in into is it its just let ll m me my need
needs no not of off on onto or our out please re s she should so some t than that the their them then there these they
this those to too up us use used using ve very want was we were what when where whether which while who why will with
would you your"""
_STOP_WORDS = frozenset(_FILLER.split())


def terms(text: str) -> list[str]:
    """In order, with repeats. A term holds no ASCII but letters and digits, so it is never query syntax."""
    return [term for word in words(text) if word not in _STOP_WORDS for term in _terms_of(word)]


def words(text: str) -> list[str]:
    """Without case, accents and full-width forms."""
    if text.isascii():
        return re.findall(_ASCII_WORD, text.lower())
    text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    return re.findall(_WORD, text.casefold())


@lru_cache(maxsize=100_000)
def _terms_of(word: str) -> tuple[str, ...]:
    if not word.isascii() and re.match(f"[{UNSPACED}]", word):
        return tuple(word[at : at + 2] for at in range(max(1, len(word) - 1)))
    stemmer = Stemmer("english", 0)  # cheap to make, and not safe to share between threads
    return (stemmer.stemWord(word.replace("++", "pp").replace("#", "sharp")),)
