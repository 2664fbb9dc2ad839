"""Which lines of a long memory an agent must have, if it cannot have all."""

import re

from onemind_daemon.merge.diff.excerpts import Passages
from onemind_daemon.merge.diff.form import is_heading
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.outline import is_item

_CUES = (
    (
        r"allerg|anaphyl|epipen|intoleran|co?eliac|diabet|insulin|epilep|asthma|pregnan|medica|wheelchair|blood type"
        r"|emergency|过敏|糖尿病|癫痫|哮喘|怀孕|服药|用药|血型|紧急"
    ),
    r"\b(?:important|critical|never|always|must|do not|don't|warning|rules?)\b|⚠|重要|必须|务必|不要|禁止|绝不|规则",
    (
        r"\b(?:name is|call me|lives? in|works? (?:at|as)|time ?zone|speaks|pronouns|prefer\w*|vegan|vegetarian|wife"
        r"|husband|partner|son|daughter|deadline|about (?:me|the user))\b|名字|称呼|住在|时区|偏好|习惯|素食|截止"
    ),
)
"""Health and safety; then standing orders; then who the user is."""
_MOST_WRAPPED = 6
"""A longer run of lines is a list without bullets."""


def most_important(text: str, room: int, margin: int) -> str:
    """Lines stay in their order, under their headings. Each costs `margin` more than its length.

    A line counts by its own words and its heading's. Among equals the later one stays, since it is mostly the newer.
    """
    statements, cues = _statements_in(text), list(map(re.compile, _CUES))
    ranks, of_heading = dict[str, float](), 0.0
    for at, statement in enumerate(statements):
        said = " ".join(statement).lower()
        own = next((len(cues) - level for level, cue in enumerate(cues) if cue.search(said)), 0)
        of_heading = own - 0.5 if is_heading(statement[0]) else of_heading
        rank = max(own, of_heading) + at / (2 * len(statements))
        ranks |= {line: max(rank, ranks.get(line, 0)) for line in statement}
    lines = [line for statement in statements for line in statement]
    passages = Passages(lines, ranks.__getitem__)
    passages.chosen.clear()  # frontmatter is for programs
    passages.fill(room, lambda line: len(line) + margin)
    return "\n".join(lines[at] for at in sorted(passages.chosen))


def _statements_in(text: str) -> list[list[str]]:
    """The lines of each. One that is indented below a bullet, or begins in lower case, goes on with the line above."""
    statements, above = list[list[str]](), ""
    for line in MARKDOWN.split(text):
        is_wrapped = line.startswith((" ", "\t")) or line[:1].islower()
        can_go_on = above.strip() and not is_heading(above) and len(statements[-1]) < _MOST_WRAPPED
        if line.strip() and is_wrapped and can_go_on and not is_item(line):
            statements[-1].append(line)
        elif line.strip():
            statements.append([line])
        above = line
    return statements
