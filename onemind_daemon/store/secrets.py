"""Tokens and keys that cannot be anything else. Every save is searched, so each search is linear in the text."""

import functools
import re
import string
from collections.abc import Iterable, Iterator

Span = tuple[int, int]

# A prefix that a vendor reserves for credentials, and the part that is random. Keys that are meant to be published,
# such as Stripe's `pk_`, are left out. A body is bounded, or cannot fail once it is long: that keeps the search linear.
_VENDORS = {
    "Anthropic, OpenAI and those that follow it": (r"sk-", r"[\w-]{30,}"),
    "AWS": (r"A[KS]IA", r"[A-Z2-7]{16}(?![A-Za-z0-9])"),
    "age": (r"AGE-SECRET-KEY-1", r"[A-Z0-9]{58}"),
    "Airtable": (r"pat[A-Za-z0-9]{14}\.", r"[a-f0-9]{64}"),
    "Alibaba Cloud": (r"LTAI", r"[A-Za-z0-9]{16,20}(?![A-Za-z0-9])"),
    "Atlassian": (r"ATATT3", r"[\w-]{100,}"),
    "Brevo": (r"xkeysib-", r"[\w-]{64,}"),
    "Databricks": (r"dapi", r"[a-f0-9]{32}"),
    "DigitalOcean": (r"do[opr]_v1_", r"[a-f0-9]{64}"),
    "Discord": (r"(?=[MNO][\w-]{23,27}\.[\w-]{6}\.)", r"[\w.-]{58,}[\w-]"),
    "Docker": (r"dckr_[po]at_", r"[\w-]{27,}"),
    "Doppler": (r"dp\.(?:pt|ct|sa|st(?:\.[\w-]{1,35})?)\.", r"[A-Za-z0-9]{40,}"),
    "GitHub": (r"gh[pousr]_|github_pat_", r"\w{36,}"),
    "GitLab": (r"gl(?:pat|dt|rt|ptt|oas|cbt)-", r"[\w.-]{19,}[\w-]"),
    "Google": (r"AIza|GOCSPX-|ya29\.", r"[\w.-]{27,}[\w-]"),
    "Grafana": (r"gl(?:sa|c)_", r"\w{32,}"),
    "Groq, xAI, Perplexity, Replicate, NVIDIA": (r"gsk_|xai-|pplx-|r8_|nvapi-", r"[\w-]{37,}"),
    "Hugging Face": (r"hf_", r"[A-Za-z0-9]{34,}"),
    "LangSmith, Pinecone, Tavily": (r"lsv2_(?:pt|sk)_|pcsk_|tvly-", r"[\w-]{32,}"),
    "Linear, Notion, npm, Figma": (r"lin_api_|ntn_|npm_|figd_", r"[\w-]{36,}"),
    "1Password": (r"ops_(?=eyJ)", r"[\w-]{100,}"),
    "Postman": (r"PMAK-", r"[a-f0-9-]{59}"),
    "PyPI": (r"pypi-AgE", r"[\w-]{50,}"),
    "SendGrid": (r"SG\.", r"[\w-]{22}\.[\w-]{43}"),
    "Sentry": (r"sntry[su]_", r"\w{60,}"),
    "Shopify": (r"shp(?:at|ca|pa|ss)_", r"[a-fA-F0-9]{32}"),
    "Slack": (r"xox[abeprs]-|xapp-", r"[A-Za-z0-9-]{24,}"),
    "Stripe": (r"[sr]k_(?:live|test|prod)_|whsec_", r"[A-Za-z0-9]{24,}"),
    "Supabase": (r"sbp_|sb_secret_", r"[\w-]{30,}"),
    "Tailscale": (r"tskey-", r"[\w-]{30,}"),
    "Telegram": (r"(?<=\d{6}:)AA", r"[\w-]{33}(?![\w-])"),
    "Tencent Cloud": (r"AKID", r"[A-Za-z0-9]{32}(?![A-Za-z0-9])"),
    "Vault": (r"hv[sb]\.", r"[\w-]{24,}"),
    "JSON Web Token": (r"(?<![_-])(?=eyJ)", r"[\w-]{12,}+\.eyJ[\w-]{8,}+\.[\w-]{20,}"),
}
_SHORTEST_TOKEN = 20
_TOKEN_CHARACTERS = (string.ascii_letters + string.digits + "_.-").encode()
_SHAPES = bytes(ord("x" if byte in _TOKEN_CHARACTERS else " ") for byte in range(256))

# Each of these starts with a literal, which `re` finds far faster than it tries a pattern.
_IN_CONTEXT = (
    r"AccountKey=([A-Za-z0-9+/]{86}==)",
    r"://hooks\.slack\.com/services/T\w{6,12}/B\w{6,12}/(\w{24})",
    r"://discord(?:app)?\.com/api/webhooks/\d{17,20}/([\w-]{60,})",
)
_URL_PASSWORD = r"""://([^\s/:@"'`]{0,100}+):([^\s/"'`]{1,200})@([\w.-]{1,200}|\[)"""
_KEY_MARK = r"-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
# A key is also pasted indented, quoted, or with `\n` for its line ends.
_KEY_BODY = (
    r"""(?:(?:[\s"'>,]|\\[rn])*+(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}|[A-Za-z0-9+/=]{16,}))++"""
)
_KEY_LAST_LINES = r"[^-]{0,100}"

_STAND_IN_WORDS = "example", "sample", "dummy", "fake", "your", "here", "placeholder", "redacted", "changeme", "xxxx"
_JWT_IO_SUBJECT = "eyJzdWIiOiIxMjM0NTY3ODkw"
_STAND_IN = "|".join(
    (
        *(spelled for word in _STAND_IN_WORDS for spelled in (word, word.upper(), word.title())),
        r"(.)\1{7}|1234567|abcdefg|ABCDEFG|\.\.\.|…",
        _JWT_IO_SUBJECT,
    )
)
_STAND_IN_PASSWORD = r"(?i)pass|pwd|p[a@4]ss?w|secret|token|^[$%:]|[<>{}\[\]]|\$\(|\*\*|%[s(]"
_EXAMPLE_HOST = r"(?i)(?:^|\.)example(?:\.(?:com|org|net))?$|^host(?:name)?$"


def unmistakable(text: str) -> list[Span]:
    """Where the text holds a real token or key, in order. A placeholder or a manual's example is none."""
    return merged((*_vendor_tokens(text), *_tokens_in_context(text), *_url_passwords(text), *_private_keys(text)))


def merged(spans: Iterable[Span]) -> list[Span]:
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def looks_random(word: str) -> bool:
    """Random text keeps changing between digits, capitals and small letters. A name with a version in it does not."""
    changes = len(re.findall(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])|[A-Z](?=[A-Z][a-z])", word[:200]))
    return changes * 8 >= len(word[:200])


@functools.cache
def _vendor_pattern() -> re.Pattern[str]:
    formats = "|".join(f"(?:{prefix})({body})" for prefix, body in _VENDORS.values())
    return re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?:{formats})", re.ASCII)


def _long_words(text: str) -> Iterator[Span]:
    """Few words are as long as a token, and finding those as bytes is many times faster than any pattern."""
    shapes = text.encode("ascii", "replace").translate(_SHAPES) + b" "
    end = 0
    while (start := shapes.find(b"x" * _SHORTEST_TOKEN, end)) >= 0:
        end = shapes.find(b" ", start)
        yield start, end


def _vendor_tokens(text: str) -> Iterator[Span]:
    for start, end in _long_words(text):
        for found in _vendor_pattern().finditer(text, start, end):
            body = found[found.lastindex or 0]
            # An AWS key is so short that it often has no digit.
            if (looks_random(body) or found[0].startswith(("AKIA", "ASIA"))) and not _is_stand_in(body):
                yield found.span()


def _tokens_in_context(text: str) -> Iterator[Span]:
    for pattern in _IN_CONTEXT:
        yield from (found.span(1) for found in re.finditer(pattern, text, re.ASCII) if not _is_stand_in(found[1]))


def _url_passwords(text: str) -> Iterator[Span]:
    for found in re.finditer(_URL_PASSWORD, text):
        user, password, host = found.groups()
        # Manuals write plain words there: `postgres:postgres@`, `user:mysql@`.
        is_word = re.fullmatch(r"[a-z_-]+|[A-Z_-]+|[A-Z][a-z]+", password) and len(password) < 16
        is_example = _is_stand_in(password) or re.search(_STAND_IN_PASSWORD, password) or re.search(_EXAMPLE_HOST, host)
        if len(password) >= 6 and password != user and not is_word and not is_example:
            yield found.span(2)


def _private_keys(text: str) -> Iterator[Span]:
    for mark in re.finditer(_KEY_MARK, text):
        body = re.compile(_KEY_BODY).match(text, mark.end()) if mark[1] == "BEGIN" else None
        if body and len(body[0]) >= 60 and looks_random(body[0]) and not text.startswith(("...", "…"), body.end()):
            closing = re.compile(_KEY_LAST_LINES + _KEY_MARK).match(text, body.end())
            yield mark.start(), closing.end() if closing and closing[1] == "END" else body.end()


def _is_stand_in(body: str) -> bool:
    return bool(re.search(_STAND_IN, body))
