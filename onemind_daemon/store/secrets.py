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


def secrets_in(text: str) -> list[str]:
    assigned = ("".join(groups) for groups in _ASSIGNMENT.findall(text))
    return _TOKEN.findall(text) + [value for value in assigned if not _REFERENCE.search(value)]
