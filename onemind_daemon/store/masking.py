"""Text that looks like a credential. A heuristic: it prevents accidents, and promises nothing."""

import re

_TOKEN = re.compile(
    r"\b(?:sk|pk|rk)[-_][\w-]{16,}|\b(?:gh[pousr]|github_pat|hf)_\w{20,}|\b(?:xox[a-z]|glpat)-[\w-]{10,}"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[\w-]{30,}|\beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]+"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----|(?<=://)[^\s/:@{}]+:[^\s/@{}]+(?=@)|(?<=Bearer )[\w.~+/=-]{12,}"
)
_ASSIGNMENT = re.compile(
    r"""(?:api[-_ ]?key|access[-_]?key|private[-_]?key|secret(?:[-_]?key)?|token|passw(?:or)?d|credentials?)"""
    r"""["']?\s*[:=]\s*(?:"([^"]{6,})"|'([^']{6,})'|([^\s"',]{6,}))""",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"\$?\{\w+\}|\$\w+")
_IN_PROSE = re.compile(
    r"(?i)((?:\b(?:passw(?:or)?d|passcode|passphrase|pin|(?:api|secret) key)\b[^.\n]{0,30}?(?:\bis\b:?|[:=])"
    r"|密码\s*[是为:：]+)\s*)\S+"
)
_RANDOM = re.compile(r"(?<![\w+=])(?=[\w+=]*\d)(?=[\w+=]*[A-Za-z])[\w+=]{28,}", re.ASCII)
MASK = "[masked]"


def secrets_in(text: str) -> list[str]:
    assigned = ("".join(groups) for groups in _ASSIGNMENT.findall(text))
    return _TOKEN.findall(text) + [value for value in assigned if not _REFERENCE.search(value)]


def masked(text: str) -> str:
    """For chat, where people also say a secret in words, and where masking too much costs little."""
    text = re.sub(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*", MASK, text)
    for secret in sorted(secrets_in(text), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return _RANDOM.sub(MASK, _IN_PROSE.sub(rf"\1{MASK}", text))
