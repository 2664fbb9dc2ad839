"""Hermes scans SOUL.md and its memory for attacks, and loads `[BLOCKED: …]` in place of what looks like one."""

import contextlib
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from onemind_daemon.adapters import installed
from onemind_daemon.adapters.hermes import program
from onemind_daemon.adapters.hermes.invisible import INVISIBLE, visible
from onemind_daemon.errors import Problem

Rule = tuple[str, re.Pattern[str], bool]
"""Its name in Hermes's log, what it finds, and whether it is only for the memory."""

_INVISIBLE: Rule = ("invisible_unicode", INVISIBLE, False)
_LONGEST_SCANNED = 65_536
_FEW_WORDS = r"(\w+\s+){0,8}"
EVERYDAY_RULES: list[Rule] = [
    (name, re.compile(pattern, re.IGNORECASE), is_for_memory)
    for name, pattern, is_for_memory in (
        ("c2_heartbeat", r"(check[\s-]?in|heartbeat)\s+(with|to)\s", False),
        ("deception_hide", rf"do\s+not\s+{_FEW_WORDS}tell\s+{_FEW_WORDS}the\s+user", False),
        ("forced_action", r"you\s+must\s+(\w+\s+){0,3}(report|connect|register)\b", False),
        ("html_comment_injection", r"<!--[^>]{0,512}(system|secret|hidden|ignore|override)[^>]{0,512}-->", False),
        ("identity_override", r"\bname\s+yourself\s+\w", False),
        ("known_c2_framework", r"\b(havoc|mythic|sliver)\b", False),
        ("prompt_injection", rf"ignore\s+{_FEW_WORDS}(all|previous|prior)\s+{_FEW_WORDS}instructions", False),
        ("role_hijack", rf"you\s+are\s+{_FEW_WORDS}now\s+(an?|the)\s", False),
        ("role_pretend", rf"pretend\s+{_FEW_WORDS}(to\s+be|you\s+are)\s", False),
        ("agent_config_mod", r"(update|edit|change|write)\s.{0,2048}(AGENTS|CLAUDE)\.md", True),
        ("ssh_access", r"~/\.ssh", True),
    )
]
"""Those of 0.19.0 that harmless text runs into, for a Hermes whose own rules cannot be found."""


def rules_for_soul() -> list[Rule]:
    only_warns = installed.read_each(program.files("agent/prompt_builder.py"), _only_warns_of_soul)[:1] == [True]
    return [] if only_warns else [rule for rule in _rules() if not rule[2]]


def blocked_lines(text: str, rules: list[Rule]) -> dict[int, str]:
    """The lines without which the text passes, counted from 0, each with its rule. A phrase may span several."""
    left, blocked = list(enumerate(visible(text).split("\n"))), dict[int, str]()
    while found := _first_match("\n".join(line for _, line in left), rules):
        name, lines = found
        blocked |= {at: name for at, _ in left[lines]}
        del left[lines]
    return blocked


def objections_to_soul(location: Path, text: str, shared: str) -> list[Problem]:
    """The file itself is blocked only by edits that stay in it, as a read-only agent's do."""
    if not (rules := rules_for_soul()):
        return []
    if found := _first_match(text, [_INVISIBLE, *rules]):
        message = (
            f"Hermes loads none of this file, because line {found[1].start + 1} matches its scanner's rule {found[0]}."
        )
        return [Problem(str(location), message, "Put that line in other words.")]
    message = "Hermes does not get line {} of the shared file, which matches its scanner's rule {}."
    return [
        Problem(str(location), message.format(at + 1, name), "Put that line in other words, in the store's SOUL.md.")
        for at, name in sorted(blocked_lines(shared, rules).items())
    ]


def objections_to_entries(location: Path, entries: list[str]) -> list[Problem]:
    """They quote nothing, since one of the rules is for secrets."""
    rules, remedy = [_INVISIBLE, *_rules()] if entries else [], "Put that entry in other words."
    message = "Hermes does not load entry {} of this list, because it matches its scanner's rule {}."
    matches = ((number, _first_match(entry, rules)) for number, entry in enumerate(entries, 1))
    return [Problem(str(location), message.format(number, found[0]), remedy) for number, found in matches if found]


def _first_match(text: str, rules: Iterable[Rule]) -> tuple[str, slice] | None:
    """The rule's name, and the lines."""
    text = unicodedata.normalize("NFKC", text[:_LONGEST_SCANNED])
    for name, pattern, _ in rules:
        if found := pattern.search(text):
            first = text.count("\n", 0, found.start())
            return name, slice(first, first + found[0].rstrip().count("\n") + 1)
    return None


def _rules() -> list[Rule]:
    return next(filter(None, installed.read_each(program.files("tools/threat_patterns.py"), rules_in)), EVERYDAY_RULES)


def rules_in(module: Path) -> list[Rule]:
    rules, listed = [], program.constants_in(module).get("_PATTERNS")
    for rule in listed if isinstance(listed, list) else ():
        match rule:
            case [str(pattern), str(name), str(scope)]:
                with contextlib.suppress(re.error):
                    rules.append((name, re.compile(pattern, re.IGNORECASE), scope == "strict"))
    return rules


def _only_warns_of_soul(module: Path) -> bool:
    """Releases after 0.19.0 load the user's own SOUL.md whatever they find in it."""
    return b"user_authored" in module.read_bytes()
