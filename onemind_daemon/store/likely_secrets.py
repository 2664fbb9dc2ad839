"""What may be a credential in a line of settings or code. For callers to whom a false alarm costs little."""

import re

from onemind_daemon.store.secrets import unmistakable

# Of any length and however regular, unlike an unmistakable one.
TOKEN = (
    r"(?a)\b(?:sk|pk|rk)[-_][\w-]{16,}|\b(?:gh[pousr]|github_pat|hf)_\w{20,}|\b(?:xox[a-z]|glpat)-[\w-]{10,}"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[\w-]{30,}|(?<![\w-])eyJ[\w-]{10,}+\.[\w-]{10,}+\.[\w-]+"
    r"|-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----|(?<=://)[^\s/:@{}]*:[^\s/@{}]+(?=@)|(?<=Bearer )[\w.~+/=-]{12,}"
)
_ASSIGNMENT = (
    r"""(?i)(?:api[-_ ]?key|access[-_]?key|private[-_]?key|secret(?:[-_]?key)?|token|passw(?:or)?d|credentials?)"""
    r"""["']?\s*[:=]\s*(?:"([^"]{6,})"|'([^']{6,})'|([^\s"',]{6,}))"""
)
_REFERENCE = r"\$?\{\w+\}|\$\w+"


def likely_secrets_in(text: str) -> list[str]:
    assigned = ("".join(groups) for groups in re.findall(_ASSIGNMENT, text))
    tokens = [*(text[start:end] for start, end in unmistakable(text)), *re.findall(TOKEN, text)]
    return list(dict.fromkeys([*tokens, *(value for value in assigned if not re.search(_REFERENCE, value))]))
