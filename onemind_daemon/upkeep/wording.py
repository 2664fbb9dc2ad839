"""What a line says, without the way in which it is written."""

import re
import unicodedata

from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.diff.likeness import UNSPACED
from onemind_daemon.store import signed_entries

Words = tuple[str, ...]

_MARKUP = re.compile(r"""<!--[^<>]*-->|\*\*|__|[`"“”「」《》]|(?<!\w)\*(?=\w)|(?<=\w)\*(?!\w)|(?<=\d),(?=\d{3}\b)""")
_SPACE_IN_CHINESE = re.compile(rf"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])(?<!: )")
_THE_USER = re.compile(r"(?i)(?:the )?user(?:'s)? (?=\w)|用户的?(?=\w)")
_LETTER = rf"[^\W{UNSPACED}]"
_WORD = re.compile(rf"(?:[-./]+(?={_LETTER}))?{_LETTER}+(?:[-.:/@]{_LETTER}+)*|[^\s,.;:!'()\[\]。、—–-]")
"""A sign that changes the meaning is part of a word, or one itself: `-5`, `1.5`, `C#`, `<`."""
_FILLERS = frozenset(("a", "an", "the", "is", "are", "是", "为", "的"))


def plain(line: str) -> str:
    """`Timezone: UTC` for `- **Timezone**: UTC.`"""
    text = signed_entries.text_of(line) or essence(line).lstrip().removeprefix("- ")
    text = unicodedata.normalize("NFKC", text.replace("：", ": ").replace("’", "'"))
    text = " ".join(_MARKUP.sub("", text).split()).rstrip(".!;,。 ")
    return text if text.isascii() else _SPACE_IN_CHINESE.sub("", text)


def without_the_user(text: str) -> str:
    """One agent writes `User prefers tea`, and another `Prefers tea`."""
    return text[match.end() :] if (match := _THE_USER.match(text)) else text


def words_of(text: str) -> Words:
    found = _WORD.findall(text.replace("'s ", " "))
    # The A in `Vitamin A` is no article.
    return tuple(
        word.casefold() for at, word in enumerate(found) if word.lower() not in _FILLERS or (at and word == "A")
    )


def stems_of(text: str) -> Words:
    return tuple(word.removesuffix("s") or word for word in words_of(text))


def wording_of(line: str) -> Words:
    return words_of(without_the_user(plain(line)))
