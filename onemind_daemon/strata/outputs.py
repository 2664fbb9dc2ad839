"""Whether a worker's file has the form that its role demands. Nothing here judges what it says."""

import re
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path

from onemind_daemon.disk.reading import Found, look
from onemind_daemon.store.home import absolute


class Role(StrEnum):
    RESEARCHER = "researcher"
    ANALYST = "analyst"
    IMPLEMENTER = "implementer"
    VERIFIER = "verifier"


class Verdict(StrEnum):
    PASS = "PASS"
    FIX = "FIX"
    ESCALATE = "ESCALATE"


_LAYERS = ("Inventory", "Skeleton", "Wiring", "Load-bearing parts", "Fragile parts", "Negative space", "Risk surface")
_SECTIONS = {
    Role.RESEARCHER: ("Claims", "Sources"),
    Role.ANALYST: _LAYERS,
    Role.IMPLEMENTER: ("Made", "Checks"),
    Role.VERIFIER: ("Checked", "Findings"),
}
_ITEM = re.compile(r"^(?:(?:[-*+]|\d+[.)])(?: +|(?=【))|\d+、)(.*(?:\n +.*)*)", re.MULTILINE)
_LABEL = re.compile(r"(?i)[\[【［] *(confirmed|inferred|已确认|推断|已確認|推斷) *[]】］]")
_DATE = re.compile(r"(?<!\d)\d{4}(-\d\d| ?年 ?\d\d? ?月)")
_CITATION = re.compile(r"`([^`\n]{1,300}?):(\d{1,9})(?:[-–](\d{1,9}))?`|(?<!\S)\(?([\w~./-]{1,300}\.\w+):(\d{1,9})\b")
_ADDRESS = re.compile(r".*://.*|[\d.:T -]+|[^/]*\.(com|org|net|io|dev|local)|[^./\\]*")


def _headings(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    """The position, level and title of each one outside code blocks. A verdict ends a section too."""
    fenced = False
    for at, line in enumerate(lines):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if not fenced and (match := re.match(r"(#+)[ *\d.]*(.*)", line)):
            yield at, len(match[1]), match[2].strip(" *:").casefold()
        elif not fenced and re.match(r"\W*VERDICT\b", line):
            yield at, 0, ""


def section(text: str, title: str) -> str | None:
    lines = text.split("\n")
    headings = list(_headings(lines))
    if not (matching := [heading for heading in headings if heading[2].startswith(title.casefold())]):
        return None
    start, level, _ = min(matching, key=lambda heading: len(heading[2]))
    stop = next((at for at, other, _ in headings if at > start and other <= level), len(lines))
    return "\n".join(lines[start + 1 : stop]).strip()


def verdict_of(text: str) -> Verdict | None:
    last = re.fullmatch(r"\W*VERDICT\W+(PASS|FIX|ESCALATE)\W*", text.rpartition("\n")[2], re.IGNORECASE)
    return Verdict(last[1].upper()) if last else None


def findings_of(text: str) -> str:
    return section(text, "Findings") or ""


def authors_named(findings: str) -> set[int]:
    return {int(number) for number in re.findall(r"(?i)\bagent[ _]?(\d{1,3})(?!\d)", findings)}


def faults(role: Role, text: str) -> Iterator[str]:
    for title in _SECTIONS[role]:
        if section(text, title) is None:
            yield f"it has no section `## {title}`"
    if role is Role.RESEARCHER:
        claims, sources = (_ITEM.findall(section(text, title) or "") for title in ("Claims", "Sources"))
        if not claims or not all(map(_LABEL.search, claims)):
            yield "each claim must be a list item marked [confirmed] or [inferred], in Chinese 【已确认】 or 【推断】"
        if not sources or not all(map(_DATE.search, sources)):
            yield "each source must be a list item with a date as YYYY-MM-DD"
    if role is Role.VERIFIER and (verdict := verdict_of(text)) is not Verdict.PASS:
        if verdict is None:
            yield "its last line must be VERDICT: PASS, VERDICT: FIX or VERDICT: ESCALATE"
        elif not findings_of(text):
            yield f"a verdict of {verdict} needs a finding"


def false_citations(text: str, roots: list[Path]) -> Iterator[str]:
    for quoted, first, last, bare, line in dict.fromkeys(_CITATION.findall(text)):
        file, lines = quoted or bare, [int(number) for number in (first, last, line) if number]
        if not _ADDRESS.fullmatch(file) and "\0" not in file:
            places = (absolute(file if file.startswith("~") else root / file) for root in roots)
            lengths = [len(found.data.splitlines()) for found in map(look, places) if isinstance(found, Found)]
            if min(lines) < 1 or max(lines) > max(lengths, default=0):
                yield f"{file}:{'-'.join(map(str, lines))}"
