"""The facts of a note. Logs, records, tables, code, checklists and quotations hold none."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.form import is_heading, key_of, last_changed
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.outline import Node, Part, is_item, outline
from onemind_daemon.merge.records import ERASED, FORGOTTEN
from onemind_daemon.store import layout
from onemind_daemon.upkeep.titles import DATE, Title, title
from onemind_daemon.upkeep.vocabulary import IDENTITY, PERSONAL, WEEKDAY, WEEKDAY_ZH
from onemind_daemon.upkeep.wording import Words, plain, without_the_user, words_of

_ABOUT_THE_USER = ("MEMORY.md", "PROFILE.md")
_FENCE = re.compile(r"\s*(?:[-*+] |\d+\. )?(`{3,}(?=[^`]*$)|~{3,})(.*)")
_DATED_HEADER = re.compile(rf"(?i:date|日期): *\W?{DATE}")
_NO_FACT = re.compile(
    rf"\[.?\]|[>|<#{{!☐☑✅❌✓✗⬜]|[\[(]?(?:(?:On )?\d?{DATE}|\d\d?:\d\d|\d?\d[-/]\d\d\b)"
    rf"|(?:{WEEKDAY}|{WEEKDAY_ZH})(?:[:,]| ?[-–—])"
    rf"|(?:.*: )?(?i:none|n/a|tbd|todo|unknown|无|暂无|待定|未知|\(.*\)|_.*_|\[.*\]|<.*>)$|.*(?:[?:]$|~~|\| )"
)
"""A task, a quotation, a row, an entry of a log, a blank in a form, a question, or text that is struck out."""
_UNDERLINE = re.compile(r"(?:-{3,}|={3,})\s*")
_ALL_BOLD = re.compile(r"\W{0,4}(\*\*|__)[^*_]+\1[:：]?(?: ?\(.*\))?\s*")
_IDENTITY, _PERSONAL = re.compile(IDENTITY), re.compile(PERSONAL)


@dataclass(frozen=True, eq=False)
class Fact:
    path: str
    index: int
    """Of its line, from 0."""
    line: str
    text: str
    """As `plain` gives it."""
    wording: Words
    titles: tuple[Title, ...]


def may_hold_facts(path: str) -> bool:
    """Not a daily note or an agent's own version of a file. Nor a digest, which is there to repeat the notes."""
    is_note = path.partition("/")[0] in (layout.MEMORY, layout.TEAM) and layout.is_markdown(path)
    return path in _ABOUT_THE_USER or (is_note and not any(each.is_past for each in _titles_of(path)))


def _titles_of(path: str) -> tuple[Title, ...]:
    titles = map(title, path.rpartition(".")[0].split("/")[1:])
    return tuple(map(Title.as_topic, titles) if layout.is_team_context(path) else titles)


def facts_in(path: str, lines: Lines) -> Iterator[Fact]:
    header = MARKDOWN.frontmatter_end(lines)
    if any(map(_DATED_HEADER.match, lines[:header])):
        return
    prose = list(_without_code(lines))
    start = next(
        (index for index in range(header + 1 if header else 0, len(prose)) if prose[index].strip()), len(prose)
    )
    if path in _ABOUT_THE_USER and [index for index, line in enumerate(prose) if line.startswith("# ")] == [start]:
        start += 1  # whatever it calls itself, it is about the user
    stack = [(outline(prose, start), _titles_of(path))]
    while stack:
        parent, above = stack.pop()
        met = Counter[Title]()
        for label, nodes in _passages(parent.children, prose):
            met[label] += 1
            titles, leaves = (*above, label.again(met[label] - 1)), []
            for node in () if label.is_past else nodes:
                line = prose[node.lines[0]]
                if node.part is Part.LINE and not node.children:
                    if _stands_whole(node.lines[0], prose) and not _has_code_below(node.lines[0], lines):
                        leaves.append(node.lines[0])
                elif node.part is not Part.TABLE and not (own := title(plain(line.lstrip("#")))).is_past:
                    met[own] += 1
                    stack.append((node, (*(above if node.part is Part.SECTION else titles), own.again(met[own] - 1))))
            for index in _outside_of_records(leaves, prose):
                text = plain(lines[index])
                if _says_something(text):
                    yield Fact(path, index, lines[index], text, words_of(without_the_user(text)), titles)


def _without_code(lines: Lines) -> Iterator[str]:
    """Code and comments are blank, so the other lines keep their numbers."""
    fence, in_comment = "", False
    for line in lines:
        match = _FENCE.match(line)
        if fence:
            fence = "" if match and match[1].startswith(fence) and not match[2].strip() else fence
        elif in_comment or line.lstrip().startswith("<!--"):
            in_comment = "-->" not in line
        elif match:
            fence = match[1]
        else:
            yield line
            continue
        yield ""


def _passages(nodes: list[Node], lines: Lines) -> Iterator[tuple[Title, list[Node]]]:
    """A line such as `**Staging**` or `On the laptop:` is a title for what follows it."""
    label, passage = "", list[Node]()
    for node in nodes:
        index = node.lines[0]
        is_paragraph = node.part is Part.LINE and not is_item(lines[index])
        is_label = node.part is Part.LINE and not node.children and _is_label(index, lines)
        if is_label or (is_paragraph and label and node.lead and passage and is_item(lines[passage[-1].lines[0]])):
            yield title(label), passage
            label, passage = plain(lines[index]).rstrip(":") * is_label, []
        if not is_label:
            passage.append(node)
    yield title(label), passage


def _is_label(index: int, lines: Lines) -> bool:
    line, below = lines[index], "".join(lines[index + 1 : index + 2])
    if is_item(line):
        return False
    is_above_a_list = is_item(below) and not key_of(line) and not line.rstrip().endswith((".", "。"))
    return (
        is_above_a_list or plain(line).endswith(":") or bool(_ALL_BOLD.fullmatch(line) or _UNDERLINE.fullmatch(below))
    )


def _stands_whole(index: int, lines: Lines) -> bool:
    """Not if it is part of a wrapped sentence, or is indented as code is."""
    line, below = lines[index], "".join(lines[index + 1 : index + 2])
    if line[:1].isspace() and not is_item(line):
        return False
    return not (_goes_on(line, below) or (index and _goes_on(lines[index - 1], line)))


def _has_code_below(index: int, lines: Lines) -> bool:
    """Indented, so that it belongs to this bullet."""
    below = next((lines[at] for at in range(index + 1, len(lines)) if lines[at].strip()), "")
    return below[:1].isspace() and bool(_FENCE.match(below))


def _goes_on(line: str, below: str) -> bool:
    if not line.strip() or not below.strip() or is_heading(line) or is_heading(below) or is_item(below):
        return False
    return not key_of(below) and not line.rstrip().endswith((".", "!", "。", "！"))


def _outside_of_records(indexes: list[int], lines: Lines) -> list[int]:
    """`Name, Phone, Name, Phone` are two people. `Timezone, Editor, Timezone, Editor` is one, as two agents saw her."""
    keys = {index: key for index in indexes if (key := key_of(lines[index]))}
    repeated = {key for key, count in Counter(keys.values()).items() if count > 1}
    if len(repeated) < 2 or all(map(_PERSONAL.fullmatch, repeated)):
        return indexes
    neighbours = Counter((keys[a], keys[b]) for a, b in pairwise(keys) if b == a + 1 and keys[a] != keys[b])
    are_records = any(map(_IDENTITY.fullmatch, repeated)) or max(neighbours.values(), default=0) > 1
    return [index for index in indexes if keys.get(index) not in repeated] if are_records else indexes


def _says_something(text: str) -> bool:
    is_gone = FORGOTTEN in text or ERASED in text
    return any(map(str.isalpha, text)) and not (is_gone or _NO_FACT.match(text) or last_changed(text))
