"""Which lines of a long memory an agent must have, if it cannot have all."""

import re

from onemind_daemon.merge.diff.excerpts import Passages
from onemind_daemon.merge.diff.form import is_heading
from onemind_daemon.merge.diff.grammar import MARKDOWN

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


def most_important(text: str, room: int, margin: int) -> str:
    """Lines stay in their order, under their headings. Each costs `margin` more than its length.

    A line counts by its own words and its heading's. Among equals the later one stays, since it is mostly the newer.
    """
    lines = [line for line in MARKDOWN.split(text) if line.strip()]
    cues = [re.compile(cue, re.IGNORECASE) for cue in _CUES]
    ranks, of_heading = {}, 0.0
    for at, line in enumerate(lines):
        own = next((len(cues) - level for level, cue in enumerate(cues) if cue.search(line)), 0)
        of_heading = own - 0.5 if is_heading(line) else of_heading
        ranks[line] = max(own, of_heading) + at / (2 * len(lines))
    passages = Passages(lines, ranks.__getitem__)
    passages.chosen.clear()  # frontmatter is for programs
    passages.fill(room, lambda line: len(line) + margin)
    return "\n".join(lines[at] for at in sorted(passages.chosen))
