"""Secrets that only the words around them give away, in English and Chinese: "the door code is 4410".

A label says what kind of value to expect. The value is the one that follows it, or an odd word in the same sentence.
"""

import re
from collections.abc import Iterator
from enum import Enum

from onemind_daemon.store.secrets import Span, looks_random


class Kind(Enum):
    PHRASE = "several plain words"
    PASSWORD = "anything, even a plain word"
    CODE = "digits"
    KEY = "something that is no word"
    HINT = "as a key or a code, but the label mostly means something else"


_CODES = (
    "verification|security|confirmation|auth|authentication|authenticator|one[- ]time|2fa|mfa|sms|login|access|backup"
    "|recovery|reset|unlock|lock|alarm|door|gate|garage|safe|entry|keypad|lockbox|activation|secret"
)
_LABELS = {  # in English, and in Chinese
    Kind.PHRASE: (r"pass ?phrase|(?:seed|recovery|secret|backup|wallet) (?:phrase|words)|mnemonic", "助[记記][词詞]"),
    Kind.PASSWORD: (
        r"[a-z]{0,12}pass?w[a-z]{1,4}|passcode|p/?wd?|pswd?|psk|(?<=_)pass|pass(?=\W{0,3}[:=])|identified by|mima"
        r"|security (?:question|answer)|maiden name|(?:store|key)pass",
        "密[码碼]|口令|暗号|(?:密保|安全问题)(?:问题)?的?答案|提取码|访问码",
    ),
    Kind.CODE: (
        rf"(?:{_CODES})[ _-]?codes?|pin(?: ?code| number)?|t?otp|2fa|cv[vc]2?|puk|combination|combo|ssn"
        r"|social(?= is| security)|authenticator|unlocks? with|digits on the back"
        r"|(?:keypad|padlock|lockbox|(?:bike|door) lock)(?= is|:)",
        "(?:验证|驗證|校验|动态|動態|安全|门禁|門禁|解锁|开锁|取件|恢复|备用)[码碼]|锁屏|解锁|卡密|背面.{0,2}位",
    ),
    Kind.KEY: (
        r"(?:api|access|secret|private|licen[cs]e|product|recovery|app|ssh|wi-?fi)[ _-]?keys?|(?<=_)(?:key|salt|pepper)"
        r"|[a-z]{0,12}(?:secret|token)|credentials?|creds|bearer|session_?id|cookie|sig(?:nature)?(?==)",
        "[密秘私][钥鑰]|金鑰|令牌|凭证|(?:授权|授權|激活|注册)[码碼]|序列号",
    ),
    Kind.HINT: (
        r"key|pass|code|auth|(?:log|sign) ?in(?:to)?|user(?:name)?|encrypted|sudo|wi-?fi",
        "账号|帐号|帳號|用户名|登录|(?<![代号號编編误誤态页尺源条])[码碼]",
    ),
}
_LABEL = "(?ai)" + "|".join(
    f"(?P<{kind.name}>(?<![a-z])(?:{english})(?![a-z])|{chinese})" for kind, (english, chinese) in _LABELS.items()
)
_OTHER_CODES = r"(?i)(?:zip|post|postal|area|country|error|status|exit|return|source|with|tax|product|sort)[ _-]?$"

_MARKUP = r"""[ \t*_`"'”」】)\]）]{0,6}+"""
_FOR_WHAT = r"(?: (?:for|of|to|on|at|in)(?: [^\s:=]{1,60}){1,5}?| ?[(（][^()（）\n]{1,40}[)）])??"
_IS = r"(?:is|are|was|['’]s|(?<=')s|(?:will|should) be|(?:(?:was |is )?(?:changed|set|reset) )?to)(?: now| still)?\b"
_IS_IN_CHINESE = r"[\u4e00-\u9fff]{0,4}?(?:是|为|為|改成了?|换成了?|设成了?|如下)"
_SETS = r"""=>|->|:=|[:：=>|→]|[-–—](?= )|(?<=['"]),(?= ?['"])"""
_LINK = (
    rf"(?ai){_FOR_WHAT}{_MARKUP}(?:(?:{_IS}|{_IS_IN_CHINESE}) ?[:：]?|(?P<sets>{_SETS}))"
    r"(?:\*{1,2}(?=\s)|\*\*)?\s{0,8}+(?:```\w{0,10}\n|\*\*)?"
)
_NO_LINK = rf"{_MARKUP}\s{{0,2}}"

_QUOTED = r""""([^"\n]{1,200})"|'([^'\n]{1,200})'|`([^`\n]{1,200})`|[“「‘]([^”」’\n]{1,200})[”」’]"""
_WORD = r"[!#-&(-;=?-_a-~]{1,500}"  # printable ASCII without quotes and angle brackets
_DIGITS = r"(?a)[#*]?\d{1,12}(?:(?:[ -]|, ?|\n)\d{1,12}){0,40}[#*]?(?![\w%]|[.:/]\d)|[零〇一二三四五六七八九幺两]{4,20}"
_SPELT_OUT = r"(?a)(?<![\w+).:/-])(?<!\d )(?:\d(?:[ -]\d){3,7}|\d{3}[ -]\d{3})(?![\w%]|[ .,:/-]\d)"
"""A code as it is read aloud. No date, sum or phone number has quite that shape."""
_GROUPS = (
    r"(?a)(?:(?:\w{4}[ -]){3,15}\w{4}|(?:\w{5}[ -]){3,15}\w{5}|\w{4,6}-\w{4,6}(?:,?\s\w{4,6}-\w{4,6}){1,20})(?!\w)"
)
_CHINESE = r"[\u4e00-\u9fff][\u4e00-\u9fff0-9A-Za-z]{1,30}"
_CHINESE_PROSE = "多少|什么|什麼|啥|哪|几|怎|吗|嗎|呢|不|没|沒|错|錯|对|的|了|请|需要|必|一样|默认|空"
_WORDS = r"(?:(?:\d\d?[.)、] ?)?(?:[A-Za-z]{2,12}|[\u4e00-\u9fff])(?:[ ,、，\n-]{1,3}|\b)){3,24}"
_SENTENCE_END = r"[.!?](?:\s|$)|[。！？]|\n\n"
_BEFORE, _AFTER = 50, 100

_REFERENCE = r"\$?\{+\w+\}*|\$[A-Z_]+|%\w+%|\[masked\]?|[*xX.•]+|(?:os|process)\.env.*"
_HARMLESS = (
    r"(?i).*://.*|[^@]+@[\w-]+(?:\.[a-z]{2,})+|[\w.-]+\.[a-z]{2,5}|[~.]*/.*|[\w.-]+(?:/[\w.-]+)+\.\w{1,4}|.*\w\(.*"
    r"|v?\d+(?:[.:/-]\d+)+\w{0,2}|[\d.,]+-?[a-z]{1,7}|(?:sha|md|aes|rsa|utf|base|oauth|python|ed|wpa|ipv|gpt)-?[\d.]+\w?"
)
# What people say about a password, or go on with, in place of giving it.
_PROSE = frozenset(
    re.findall(
        r"\w+",
        """manager managers policy rules field prompt protected protection login page box hash hashing hint link help
        again today yesterday tomorrow first instead anymore too though then thanks change changes recovery strength
        a an the my your his her our their its it this that these those not no never too very so also still now just
        only in on at to of for from with by as and or but if when what which where how why who is are was be been being
        i you we they he she there here same different wrong incorrect invalid correct right fine ok okay good bad weak
        strong long short empty blank missing required optional needed expired changed reset set stored saved hidden
        lost gone secure safe case something nothing none null true false string str probably always already about
        really quite pretty like more less below above unknown important easy hard get make use see log login open
        access unlock protect sign expire change have has had will would can could should do does did please one""",
    )
)


def announced(text: str) -> Iterator[Span]:
    for label in re.finditer(_LABEL, text):
        kind = Kind[label.lastgroup or ""]
        if label[0].lower() == "code" and re.search(_OTHER_CODES, text[max(0, label.start() - 10) : label.start()]):
            continue
        if value := _value_after(text, label.end(), kind):
            yield value
        yield from _odd_words_near(text, label, kind)


def _value_after(text: str, at: int, kind: Kind) -> Span | None:
    link = re.compile(_LINK).match(text, at)
    gap = link or re.compile(_NO_LINK).match(text, at)
    at = gap.end() if gap else at
    is_set = bool(link and link["sets"])
    takes_words = bool(link) and (kind in (Kind.PASSWORD, Kind.PHRASE) or (kind is Kind.KEY and is_set))
    if quoted := re.compile(_QUOTED).match(text, at):
        value = quoted[quoted.lastindex or 0]
        is_secret = takes_words or kind is Kind.CODE or _is_odd(value, kind)
        return quoted.span(quoted.lastindex or 0) if is_secret and not re.fullmatch(_REFERENCE, value) else None
    if value_at := _groups_at(text, at, kind) or _phrase_at(text, at, kind, is_set):
        return value_at
    if kind is Kind.PASSWORD and (value_at := _password_at(text, at, is_linked=bool(link))):
        return value_at
    return _word_at(text, at, kind, takes_words)


def _groups_at(text: str, at: int, kind: Kind) -> Span | None:
    groups = re.compile(_GROUPS).match(text, at)
    if groups and kind is not Kind.HINT and _PROSE.isdisjoint(groups[0].lower().split()):
        return groups.span()
    digits, fewest = re.compile(_DIGITS).match(text, at), {Kind.KEY: 8, Kind.HINT: 4}.get(kind, 3)
    return digits.span() if digits and sum(map(str.isalnum, digits[0])) >= fewest else None


def _phrase_at(text: str, at: int, kind: Kind, is_set: bool) -> Span | None:
    if kind is not Kind.PHRASE or not (found := re.compile(_WORDS).match(text, at)):
        return None
    words = found[0].lower().split()
    is_prose = len(_PROSE.intersection(words)) * 4 >= len(words)
    return (at, at + len(found[0].rstrip(" ,、，\n-"))) if is_set or not is_prose else None


def _password_at(text: str, at: int, is_linked: bool) -> Span | None:
    """It may have spaces in it, so it runs to the first word of ordinary prose."""
    if is_linked and (chinese := re.compile(_CHINESE).match(text, at)):
        return None if re.search(_CHINESE_PROSE, chinese[0]) else chinese.span()
    end = at
    for word in re.compile(rf"{_WORD}| {{2}}|[^ ]").finditer(text, at, at + _AFTER * 6):
        value = _trimmed(word[0])
        is_another_field = end > at and (word[0].endswith(":") or "=" in word[0] or word[0].startswith("-"))
        if not re.fullmatch(_WORD, value) or value.lower() in _PROSE or re.fullmatch(_REFERENCE, value):
            break
        if is_another_field or word.start() > at + _AFTER:
            break
        end = word.start() + len(value)
        if value != word[0] or _is_odd(value, Kind.KEY):
            break
    # With no "is" or colon, only a single word that ends the line is taken, as in a .netrc.
    stands_alone = text[at - 1 : at] == " " and " " not in text[at:end] and text[end : end + 1] in ("", "\n")
    return (at, end) if end - at >= 4 and (is_linked or stands_alone) else None


def _word_at(text: str, at: int, kind: Kind, takes_words: bool) -> Span | None:
    word = re.compile(_WORD).match(text, at)
    if not word or re.fullmatch(_REFERENCE, value := _trimmed(word[0])):
        return None
    is_plain = takes_words and len(value) >= 4 and value.lower() not in _PROSE and not value.isdigit()
    return (at, at + len(value)) if is_plain or _is_odd(value, kind) else None


def _odd_words_near(text: str, label: re.Match[str], kind: Kind) -> Iterator[Span]:
    start, stop = max(0, label.start() - _BEFORE), label.end() + _AFTER
    ends = re.compile(_SENTENCE_END)
    start = max((end.end() for end in ends.finditer(text, start, label.start())), default=start)
    stop = end.start() if (end := ends.search(text, label.end(), stop)) else stop
    if kind in (Kind.PASSWORD, Kind.CODE):
        spelt_out = re.compile(_SPELT_OUT).finditer(text, start, stop + _AFTER)
        yield from (digits.span() for digits in spelt_out if digits.start() < stop)
    for first, last in ((start, label.start()), (label.end(), stop + _AFTER)):  # the last word may run past `stop`
        for word in re.compile(_WORD).finditer(text, first, last):
            touches_label = label[0].isascii() and (word.end() == label.start() or word.start() == label.end())
            value = _trimmed(word[0].lstrip("*([:=,"))
            if word.start() < stop and not touches_label and _is_odd(value, kind):
                at = word.start() + word[0].index(value)
                yield at, at + len(value)


def _trimmed(word: str) -> str:
    """Without the punctuation of the sentence or the markup around it."""
    return word.removesuffix("**").rstrip(".,;:)]}?|")


def _is_odd(word: str, kind: Kind) -> bool:
    """Whether it could be a secret of that kind, and is no word, date, address or file name."""
    if re.fullmatch(r"\d+[#*]?", word):
        return kind in (Kind.PASSWORD, Kind.CODE) and len(word) >= 4 and not re.fullmatch(r"(?:19|20)\d\d", word)
    if len(word) < 6 or not re.search("[A-Za-z]", word) or re.fullmatch(f"{_HARMLESS}|{_REFERENCE}", word):
        return False
    has_digit, has_symbol = re.search(r"\d", word), re.search(r"[!@#$%^&*+]\w", word)
    if kind is Kind.HINT:
        return bool(has_digit) and len(word) >= 8 and bool(has_symbol or looks_random(word))
    return bool(has_digit or has_symbol) or len(re.findall("[a-z][A-Z]", word)) * 5 >= len(word)
