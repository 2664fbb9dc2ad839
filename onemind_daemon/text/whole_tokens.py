"""Whether some bytes of a text stand on their own, or are only part of a longer word or number."""

import re
import unicodedata

_AROUND = 16
"""Bytes. Enough for any escape, and for a few characters of any script."""

_WITHOUT_SPACES = (
    "[\u0e00-\u0eff\u0f00-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)
"""Chinese, Japanese, Thai and their neighbours. Korean has spaces, but joins its particles to the word."""
_ESCAPE = re.compile(r"(?:\\[nrtbf]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|\x1b\[[0-9;]*m)\Z")
_DECIMAL_POINT = re.compile(r"\d\.\d")


def is_whole(data: bytes, start: int, end: int) -> bool:
    """482913 is whole in "code:482913." and in "密码是482913", and not in 9148291307 or 51.482913."""
    parts = data[max(start - _AROUND, 0) : start], data[start:end], data[end : end + _AROUND]
    before, inside, after = (part.decode(errors="replace") for part in parts)
    if _are_joined(before, inside) and not _ESCAPE.search(before):
        return False
    return not _are_joined(inside, after) or bool(_ESCAPE.search(inside))


def _are_joined(left: str, right: str) -> bool:
    is_one_number = _DECIMAL_POINT.search(left[-2:] + right[:1]) or _DECIMAL_POINT.search(left[-1:] + right[:2])
    return bool(is_one_number) or (_is_of_a_word(left[-1:]) and _is_of_a_word(right[:1]))


def _is_of_a_word(character: str) -> bool:
    """An underscore is not, since Markdown puts it around words. Nor is the selector that ends many an emoji."""
    if not character or re.match(_WITHOUT_SPACES, character) or "\ufe00" <= character <= "\ufe0f":
        return False
    return character.isalnum() or unicodedata.category(character) in ("Mn", "Mc")
