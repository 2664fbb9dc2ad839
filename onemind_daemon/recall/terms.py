"""The terms of notes and of questions about them. Notes tell of the past, and are short in Chinese."""

import re
from collections.abc import Iterable

from onemind_daemon.search import words

_IRREGULAR = """ate:eat became:become began:begin bought:buy broke:break brought:bring built:build came:come
caught:catch children:child chose:choose chosen:choose drank:drink drew:draw driven:drive drove:drive eaten:eat
fell:fall felt:feel flew:fly flown:fly forgot:forget found:find gave:give given:give gone:go grew:grow heard:hear
held:hold kept:keep knew:know lent:lend lost:lose made:make met:meet paid:pay ran:run rode:ride said:say sang:sing
saw:see seen:see sent:send slept:sleep sold:sell spent:spend spoke:speak swam:swim taken:take taught:teach
thought:think threw:throw told:tell took:take went:go won:win wore:wear written:write wrote:write"""
_PLAIN_FORMS = {form: word for pair in _IRREGULAR.split() for form, word in [words.terms(pair)]}
_ASKING = "again anything ever get go happen kind know many mention much recall remember remind say tell thing type"
_AS_TYPED = "arent cant didnt doesnt dont hows im isnt ive pls plz thats theres wasnt whats whens wheres whos wont"
_ASKING_TERMS = frozenset(words.terms(f"{_ASKING} {_AS_TYPED}"))
_CHINESE_FILLER = (
    "为什么|什么|怎么样|怎么办|怎么|怎样|如何|哪里|哪儿|哪个|哪些|多少|时候|是不是|有没有|我们|你们|他们|这个|那个|一下|一个|"
    "告诉|记得|知道|关于|可以|发生|帮我|请问|来着|"
    "[的了吗呢吧啊呀嘛啦哦是在有和与我你他她它这那就都也还又再很把被给谁几哪啥咋请做干过个些想要]"
)
_UNSPACED_RANGES = list(zip(words.UNSPACED[::3], words.UNSPACED[2::3], strict=True))
_TYPOGRAPHY = str.maketrans(dict.fromkeys("‘’“”–—…", " "))
"""A phone puts these in an English text, which is read much faster if it is ASCII."""


def terms_of_note(text: str) -> list[str]:
    """In a script without spaces, many a word is one character. So those count, beside each pair."""
    text = text.translate(_TYPOGRAPHY)
    found = [_PLAIN_FORMS.get(term, term) for term in words.terms(text)]
    return found if text.isascii() else found + _characters(text)


def terms_of_question(text: str) -> list[str]:
    """Each once. The words with which one asks say nothing of what is sought."""
    found = dict.fromkeys(terms_of_note(text))
    if not any(map(is_unspaced, found)):
        return [term for term in found if term not in _ASKING_TERMS]
    asking = {term for word in re.findall(_CHINESE_FILLER, text) for term in terms_of_note(word)}
    telling = set(terms_of_note(re.sub(_CHINESE_FILLER, " ", text)))
    # A pair with one such character may be a word all the same, as 目的 is.
    pairs = {term for term in found if is_unspaced(term) and not telling.isdisjoint(term)}
    return [term for term in found if term in telling - _ASKING_TERMS or term in pairs - asking]


def is_unspaced(term: str) -> bool:
    return not term.isascii() and any(first <= term[0] <= last for first, last in _UNSPACED_RANGES)


def is_character(term: str) -> bool:
    return len(term) == 1 and is_unspaced(term)


def length_in_words(terms: Iterable[str]) -> float:
    """Of a note. A word of two characters makes about four terms."""
    return sum(0.25 if is_unspaced(term) else 1 for term in terms)


def _characters(text: str) -> list[str]:
    return [character for word in words.words(text) if len(word) > 1 and is_unspaced(word) for character in word]
