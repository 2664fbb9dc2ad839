"""Whether a passage bears on a prompt. A search lists its best however poor they are; here silence is the default."""

import re
from collections.abc import Callable
from itertools import pairwise

from onemind_daemon.recall.ranking import Found
from onemind_daemon.recall.terms import is_character, is_unspaced, length_in_words, terms_of_note, terms_of_question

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
_SENTENCE_END = re.compile(r"[.!?;]\s|\n")
_AS_IN_ASCII = str.maketrans({"，": ", ", **dict.fromkeys("。！？；", "\n")})
_PERSONAL = re.compile(r"\b(my|our|we|(did|am|was|have|had) i|do i (have|need|like|prefer)|remind me)\b(?![-_])")
_PERSONAL_CHINESE, _ON_MY_BEHALF = ("我", "咱", "上次", "之前", "来着"), ("帮我", "给我")
_ASKING_FOR_A_FACT = ("what", "where", "who", "which", "什么", "啥", "哪", "谁")

_MOST, _HALF, _SOME = 0.6, 0.45, 0.3
"""Shares of a clause, whose words are weighed by their rarity."""
_TWO_WORDS, _THREE_WORDS = 1.5, 3
"""Three Chinese characters say about as much as two words."""
_LONG_CLAUSE, _SHORT_PASSAGE = 8, 20
_EVERYDAY_WEIGHT, _CLOSE_BEHIND = 0.25, 0.6


class Relevance:
    def __init__(self, prompt: str, weight: Callable[[str], float], is_rare: Callable[[str], bool]) -> None:
        """`prompt` is without its words of time."""
        self._sentences = {
            sentence: [_Clause(text, weight, is_rare) for text in {sentence, *sentence.split(", ")}]
            for sentence in _SENTENCE_END.split(prompt.translate(_AS_IN_ASCII))
        }
        self._best_scores: dict[str, float] = {}
        whole = _Clause(prompt, weight, is_rare)
        is_vague = _length(whole.telling) <= 1 if whole.is_personal else not terms_of_question(prompt)
        self._time_is_the_clue = is_vague and any(word in prompt.lower() for word in _ASKING_FOR_A_FACT)
        """As in "Where did we eat last Friday?"."""

    def holds_for(self, found: Found) -> bool:
        """Ask about the best passages first. One that is far behind a sentence's first has only caught a stray word."""
        if found.older_rival and self.holds_for(found.older_rival):  # a fact never goes without its correction
            return True
        if found.is_then and found.score and self._time_is_the_clue:
            return True
        met = [text for text, clauses in self._sentences.items() if any(each.is_met_by(found) for each in clauses)]
        to_beat = [self._best_scores.setdefault(text, found.score) for text in met]
        return any(found.score >= _CLOSE_BEHIND * best for best in to_beat)


class _Clause:
    """A sentence of the prompt, or a part of one between commas."""

    def __init__(self, text: str, weight: Callable[[str], float], is_rare: Callable[[str], bool]) -> None:
        terms, self.is_personal = terms_of_question(text), _is_personal(text)
        everyday = {part for term in _EVERYDAY_TERMS.intersection(terms) for part in (term, *_characters_of(term))}
        everyday.update(term for term in terms if term.isascii() and len(term) <= (2 if term.isdigit() else 1))
        words = [term for term in terms if not _characters_of(term)]
        self._worth = {word: weight(word) * (_EVERYDAY_WEIGHT if word in everyday else 1) for word in words}
        self.telling = {word for word in words if word not in everyday}
        self._pairs = {term for term in terms if _characters_of(term) and self._worth.keys() >= set(term)}
        rare = {term for term in (self.telling | self._pairs) - everyday if is_rare(term) and not is_character(term)}
        self._rare, self._names = rare, rare.intersection(terms_of_note(" ".join(_names_in(text))))
        self._phrases = {phrase for phrase in pairwise(terms) if rare.issuperset(phrase)}

    def is_met_by(self, found: Found) -> bool:
        """The fewer words they share, the more of the clause those must be. Less will do with a cue: "my", a name."""
        own, above = found.terms.split(), found.context.split()
        met = self._met_among({*own, *above})
        if not (count := _length(self.telling & met.keys(), met)):
            return False
        share = sum(self._worth[word] * part for word, part in met.items()) / sum(self._worth.values())
        has_phrase = not self._phrases.isdisjoint([*pairwise(own), *pairwise(above)])
        has_cue = self.is_personal or has_phrase or not self._names.isdisjoint(met)
        is_its_subject = not self._rare.isdisjoint([*own[:1], *above])
        if self.is_personal and not self._names.isdisjoint(own[:1]):
            return True
        if count < _TWO_WORDS:
            return share >= _HALF if has_cue and is_its_subject else share >= _MOST and (has_cue or is_its_subject)
        if count >= _THREE_WORDS:
            return has_cue or len(self._worth) < _LONG_CLAUSE or share >= _MOST / 3
        is_in_passing = not is_its_subject and length_in_words(own) > _SHORT_PASSAGE
        return share >= _SOME if has_cue else share >= _MOST and not is_in_passing

    def _met_among(self, terms: set[str]) -> dict[str, float]:
        """A character may be part of any word. It counts in full if its neighbour is there too, or if it has none."""
        doubtful = set("".join(self._pairs)) - set("".join(self._pairs & terms))
        return {word: 0.4 if word in doubtful else 1 for word in self._worth.keys() & terms}


def _length(words: set[str], parts: dict[str, float] | None = None) -> float:
    """In words, of two characters each where there are no spaces."""
    return sum((parts[word] if parts else 1) / (2 if is_character(word) else 1) for word in words)


def _characters_of(term: str) -> str:
    """If it is a pair of them."""
    return term if len(term) == 2 and is_unspaced(term) else ""


def _is_personal(text: str) -> bool:
    """It is about the user's own affairs, so the notes are likelier to have the answer."""
    for words in _ON_MY_BEHALF:
        text = text.replace(words, "")
    return bool(_PERSONAL.search(text.lower())) or any(word in text for word in _PERSONAL_CHINESE)


def _names_in(text: str) -> list[str]:
    """Words with a capital inside a sentence, and letters with digits."""
    return re.findall(r"(?<=\w[ (])[A-Z]\w+|\b(?=\w*\d)(?=\w*[A-Za-z])\w{4,}", text)
