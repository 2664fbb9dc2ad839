"""Whether a passage bears on a prompt. A search lists its best however poor they are; here silence is the default."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from onemind_daemon.recall.ranking import Found
from onemind_daemon.recall.terms import is_unspaced, terms_of_note, terms_of_question

_EVERYDAY = """actually add already always another answer around ask back bad best better big bit call change check come
continue cool create day different done easy end enough even every example explain few find fine first fix give good
great hello hey hi idea keep last later learn like list little long look lot make may maybe mean might more morning
most must never new next nice night now ok okay old one only other own people perfect plan possible put question
quick read really right run same see set short should show simple small someone something sorry sound start still stop
suggest sure take thank think three time today tomorrow try two useful user way week well without word work write year
yes yet"""
_EVERYDAY_CHINESE = (
    "你好 谢谢 好的 继续 现在 今天 明天 问题 东西 事情 需要 应该 觉得 喜欢 不错 一些 如果 因为 所以 但是 还是 用户 解释"
)
_EVERYDAY_TERMS = frozenset([*terms_of_note(_EVERYDAY), *_EVERYDAY_CHINESE.split()])
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n+|(?<=[。！？；])")
_NAME = re.compile(r"(?<=[^\W_][ ,(] )[A-Z]\w+|(?<=[^\W_][ ,(])[A-Z]\w+|\b(?=\w*\d)(?=\w*[A-Za-z])\w{4,}")
"""A capital inside a sentence, or letters with digits."""
_PERSONAL = re.compile(
    r"(?i)\b(my|our|we|(did|am|was|have|had) I|do I (have|need|like|prefer)|remind me)\b|我|咱|上次|之前"
)
_SHARE, _SHARE_IF_PERSONAL, _EVERYDAY_WEIGHT = 0.6, 0.3, 0.25
_ENOUGH_WORDS, _LONG_SENTENCE = 3, 8


@dataclass(frozen=True)
class _Sentence:
    terms: list[str]
    names: set[str]
    is_personal: bool
    """It is about the user's own affairs, so the notes are likelier to have the answer."""


class Relevance:
    def __init__(self, prompt: str, weight: Callable[[str], float], is_rare: Callable[[str], bool]) -> None:
        self._weight, self._is_rare = weight, is_rare
        self._sentences = [
            _Sentence(
                terms_of_question(text),
                set(terms_of_note(" ".join(_NAME.findall(text)))),
                bool(_PERSONAL.search(text.replace("帮我", "").replace("给我", ""))),
            )
            for text in _SENTENCE_END.split(prompt)
        ]

    def holds_for(self, found: Found) -> bool:
        terms = {*found.terms.split(), *found.context.split()}
        return any(self._answers(sentence, terms.intersection(sentence.terms)) for sentence in self._sentences)

    def _answers(self, sentence: _Sentence, shared: set[str]) -> bool:
        """It has much of what one sentence is about, or three telling words of it, or a rare name."""
        words = {word: self._worth(word, sentence) for word in sentence.terms if not _is_pair(word)}
        met = {word: _how_far_met(word, shared, sentence.terms) for word in words}
        telling = {word: share for word, share in met.items() if share and not _is_everyday(word, sentence)}
        count = sum(share / (2 if is_unspaced(word) else 1) for word, share in telling.items())
        has_name = any(map(self._is_rare, sentence.names & telling.keys()))
        if not telling or (has_name and sentence.is_personal):
            return bool(telling)
        share = sum(words[word] * met[word] for word in words) / sum(words.values())
        if sentence.is_personal or has_name:
            return share >= _SHARE_IF_PERSONAL or count >= _ENOUGH_WORDS
        is_much = share >= _SHARE and (count > 1 or (count == 1 and share == 1))
        return is_much or (count >= _ENOUGH_WORDS and (len(words) < _LONG_SENTENCE or share >= _SHARE / 3))

    def _worth(self, word: str, sentence: _Sentence) -> float:
        return self._weight(word) * (_EVERYDAY_WEIGHT if _is_everyday(word, sentence) else 1)


def _is_pair(term: str) -> bool:
    return len(term) == 2 and is_unspaced(term)


def _is_everyday(word: str, sentence: _Sentence) -> bool:
    if is_unspaced(word):
        return any(word in term for term in _EVERYDAY_TERMS.intersection(sentence.terms))
    return word in _EVERYDAY_TERMS or (word.isdigit() and len(word) < 3)


def _how_far_met(word: str, shared: set[str], terms: list[str]) -> float:
    """A character may be part of any word. It counts in full if its neighbour is there too, or if it has none."""
    if word not in shared:
        return 0
    pairs = [term for term in terms if _is_pair(term) and word in term and all(each in terms for each in term)]
    return 1 if not pairs or not shared.isdisjoint(pairs) else 0.4
