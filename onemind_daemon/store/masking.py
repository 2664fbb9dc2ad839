"""Masks what looks like a secret in a chat. A heuristic: it prevents accidents, and promises nothing."""

import re
import string
from collections.abc import Iterator

from onemind_daemon.store import likely_secrets
from onemind_daemon.store.announced_secrets import announced
from onemind_daemon.store.secrets import Span, looks_random, merged, unmistakable

MASK = "[masked]"

_IN_WORD = r"[\w!@#$%^&*]{0,40}"
_KEYED = r"([#*]?\d{3}(?: ?\d){1,7}[#*]?)(?![\w%]|[.,:]\d)"
# The secret is the group, if there is one.
_SHAPES = (
    likely_secrets.TOKEN,
    r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z0-9 ]{0,50}-----|\Z)",
    r"(?a)(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])",  # a US social security number
    r"(?a)(?<!\w)[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx](?!\w)",  # a Chinese identity number
    r"(?a)(?<![\w-])(?=[A-Z-]{0,30}\d)(?=[\d-]{0,30}[A-Z])[A-Z\d]{4,6}(?:-[A-Z\d]{4,6}){3,}",  # a licence key
    r"\b(?:mysql\w*|mariadb)\b[^\n]{0,80}? -p(\S+)",
    r"\b(?:sshpass|docker login|mongosh)\b[^\n]{0,80}? -p ?(\S+)",
    r"\b(?:zip|unzip)\b[^\n|;&]{0,80}? -P ?(\S+)",
    r"\b(?:7z[az]?|rar|unrar) [a-z] (?:[^\n|;&]{0,80}? )??-h?p(\S+)",
    r"\bldap[a-z]{3,6}\b[^\n|;&]{0,120}? -w ?(\S+)",
    r"\b(?:smb|rpc)client\b[^\n]{0,80}? -U ?[^\s%]{1,80}%(\S+)",
    r"\bhtpasswd -[a-zA-Z]{0,3}b[a-zA-Z]{0,3} \S{1,200} \S{1,80} (\S+)",
    r":([^\s:'\"]{1,80})['\"]? ?\| ?(?:sudo )?chpasswd\b",
    r"\bWIFI:(?:[A-Z]:[^;\n]{0,80};){0,4}P:((?:\\.|[^;\\\n]){1,80})",  # the text of a QR code
    # A user and a password as two arguments.
    r"""(?i)(?:auth|login|credentials?) ?=? ?[(\[] ?['"][^'"\n]{1,80}['"], ?['"]([^'"\n]{1,80})['"] ?[)\]]""",
    # Digits that are said to open something.
    rf"(?ai)\b(?:use|enter|type|press|dial|(?:punch|key|type|put) in) {_KEYED} (?:to|and it(?: will|'ll)?) "
    r"(?:get (?:in|into|through)|opens?|unlocks?|disarm|verify|(?:log|sign) ?in(?:to)?)\b",
    rf"(?ai)\b(?:opens|disarms) with {_KEYED}",
    rf"(?a)(?:按|输入?){_KEYED}[就才即]?(?:能|可以?)?(?:打?开(?![发始])|进(?!行)|解锁|登录)",
    r"\bredis-cli\b[^\n]{0,80}? -a (\S+)",
    r"(?<!\S)(?:-u|--user)[ =]['\"]?[^\s:]{1,80}:([^\s'\"]+)",
    r"(?i)\bAuthorization['\"]?: ['\"]?(?:basic|bearer|token) ([\w.~+/=-]{8,})",
    # An app password: four groups of letters, one of which has no vowel.
    r"(?a)(?<![\w-])(?=(?:[a-z]{4}[ -]){0,3}[b-df-hj-np-tv-xz]{4}\b)[a-z]{4}(?:[ -][a-z]{4}){3}(?![\w-])",
    r"(?ai)(?:card|visa|卡)\D{0,12}(\d{4}(?:[ -]?\d{4}){3}(?:[ -]?\d{1,3})?)(?!\d)",  # even if mistyped
    # Letters, digits and a symbol in one word are how people meet the rules for a password.
    rf"(?a)(?<![^\s'\"`(:\x80-\U0010ffff])(?=[\w!@#$%^&*]{{7,40}}+(?![=/]|[.-]\w))(?={_IN_WORD}\d)(?={_IN_WORD}[a-z]{{2}})"
    rf"(?={_IN_WORD}(?:\w[!@#$%^&]\w|\d[a-z]*[!@#$%^&]))[A-Za-z0-9][\w!@#$%^&*]+",
    # Six digits that are no round sum.
    r"(?a)(?:\b(?:is|says|shows|it's) |[是为])(?!\d{3} ?000)(\d{3} ?\d{3})(?![\w%元人个]|[ .,-]\d)",
    # A message that is one odd word or six digits mostly answers a request for a password or a code.
    r"(?a)\A\s*+(\d{6}|(?=\S*[a-z])(?=\S*[A-Z])(?=\S*\d)[\w!@#$%^&*?+-]{8,40})\s*\Z",
)
_FULL_WIDTH = {ord(each) + 0xFEE0: each for each in string.ascii_letters + string.digits + "#@="}
"""As a Chinese keyboard may type them."""
_LONG_WORD = r"(?a)[\w+/=%-]{20,}"
_DIGIT_GROUPS = r"(?a)(?<![\w.])\d{3,19}(?:[ .-]{1,3}\d{1,7}(?!\d)){0,8}"
_SMALL_WORDS = r"(?ai)(?<![\w'])[a-z]{3,8}(?:(?:,?\s{1,3}|,)(?:\d\d?[.)] ?)?[a-z]{3,8}(?![\w'])){11,}"
# Hardly a sentence of twelve words does without one of these, and the word list of wallets has none.
_GRAMMAR = (
    "(?i)the|and|for|with|are|was|were|not|but|your|from|its|his|her|our|has|had|been|would|could|should|them|their"
    "|these|those|some|does|did|who|how|why|than|which|really"
)


def masked(text: str) -> str:
    narrow = text.translate(_FULL_WIDTH)
    found = [
        span for find in (unmistakable, announced, _shapes, _random_words, _cards, _seeds) for span in find(narrow)
    ]
    parts: list[str] = []
    at = 0
    for start, end in merged(found):
        parts += text[at:start], MASK
        at = end
    return "".join(parts) + text[at:]


def _shapes(text: str) -> Iterator[Span]:
    return (found.span(found.lastindex or 0) for shape in _SHAPES for found in re.finditer(shape, text))


def _random_words(text: str) -> Iterator[Span]:
    """Paths, links and names are long too, but their parts are short or regular."""
    for found in re.finditer(_LONG_WORD, text):
        parts = (part for part in re.split("[/_=%-]", found[0]) if len(part) >= 16 and re.search("[A-Za-z]", part))
        if any(looks_random(part) and len(re.findall(r"\d+", part)) > (len(part) < 28) for part in parts):
            yield found.span()


def _cards(text: str) -> Iterator[Span]:
    """Other numbers may stand next to a card's, so every run of the groups is tried."""
    for found in re.finditer(_DIGIT_GROUPS, text):
        groups = list(re.compile("[0-9]+").finditer(text, *found.span()))
        for first, opening in enumerate(groups):
            digits = ""
            for group in groups[first:] if len(opening[0]) >= 4 else ():
                if _is_card(digits := digits + group[0]):
                    yield opening.start(), group.end()


def _is_card(digits: str) -> bool:
    """By its issuer's range, its length and Luhn's check."""
    if not re.fullmatch(r"(?:2[2-7]|[3-6]\d)\d{12,17}", digits):
        return False
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1])) % 10 == 0


def _seeds(text: str) -> Iterator[Span]:
    for found in re.finditer(_SMALL_WORDS, text):
        run: list[Span] = []
        for word in (*re.compile("[A-Za-z]+").finditer(text, *found.span()), None):
            if word and not re.fullmatch(_GRAMMAR, word[0]):
                run.append(word.span())
                continue
            if len({text[start:end] for start, end in run}) >= 10 and len(run) >= 12:  # its words hardly repeat
                yield run[0][0], run[-1][1]
            run = []
