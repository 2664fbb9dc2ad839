"""Cuts a write into runs, with ids that come out the same wherever the same write is seen."""

from collections.abc import Callable
from itertools import count, groupby, pairwise
from typing import NamedTuple

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.fences import FENCE
from onemind_daemon.merge.diff.form import is_heading
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.likeness import corrects
from onemind_daemon.merge.diff.outline import Part, outline
from onemind_daemon.merge.infer.reading import Reading
from onemind_daemon.merge.infer.wording import Sources
from onemind_daemon.merge.lines.slots import slots_of
from onemind_daemon.merge.records import TOP, Rank, Record, Run, short_id


class RunCutter:
    def __init__(self, record: Record, spent: Callable[[Run], bool], salt: tuple[str, ...] = ()) -> None:
        """`spent` says that earlier lines have a run's id. The text is then added anew, and needs another id."""
        self._record = record
        self._spent, self._salt = spent, salt
        self._runs: dict[str, Run] = {}

    def _add(self, lines: Lines, after: str, rank: int, *identity: str) -> Run:
        identity += self._salt
        runs = (Run(short_id(generation, *identity, *lines), tuple(lines), after, int(rank)) for generation in count())
        run = next(run for run in runs if run.id not in self._runs and not self._spent(run))
        self._runs[run.id] = run
        return run

    def cut_edit(self, lines: Lines, reading: Reading) -> None:
        record, alignment, slots = self._record, reading.alignment, reading.base.slots
        heirless = reading.kept | reading.gone_already
        replaced = {j: i for j, i in alignment.replaced.items() if i not in heirless}
        record.deleted = {slots[i]: "" for i in sorted(alignment.missing - reading.kept)}
        record.deleted |= dict.fromkeys(reading.superseded, "")
        record.kept = tuple(slots[i] for i in sorted(reading.kept))
        after, start = TOP, 0
        end = MARKDOWN.frontmatter_end(lines)
        if end and all(j not in pairs for j in range(end + 1) for pairs in (alignment.same, alignment.moved, replaced)):
            after, start = self._cut_frontmatter(lines, end, Rank.REPLACEMENT), end + 1
        for is_old, stretch in groupby(range(start, len(lines)), lambda j: j in alignment.same or j in replaced):
            indexes = list(stretch)
            if not is_old:
                after = self._cut_insertion(lines, indexes, after, reading)
                continue
            for j in indexes:
                if j in replaced:
                    old = slots[replaced[j]]
                    after = record.deleted[old] = self._add([lines[j]], old, Rank.REPLACEMENT, "for", old).slot(0)
                elif lines[j] != reading.base.lines[alignment.same[j]]:  # in another form: a move to where it is
                    old = slots[alignment.same[j]]
                    record.moved[after := self._add([lines[j]], old, Rank.REPLACEMENT, "form", old).slot(0)] = old
                else:
                    after = slots[alignment.same[j]]
        record.runs = tuple(self._runs.values())

    def cut_rewordings(self, texts: dict[str, str]) -> None:
        """By the slot of the line that each replaces."""
        runs = {old: self._add([text], old, Rank.REPLACEMENT, "for", old) for old, text in texts.items()}
        self._record.runs, self._record.deleted = tuple(runs.values()), {old: run.slot(0) for old, run in runs.items()}

    def note_heirs(self, gone: dict[str, str], staying: Lines) -> None:
        """A line that lives on in a summary, or in other words elsewhere, was replaced and not just deleted."""
        record, sources, weights = self._record, Sources(gone, staying), dict[str, int]()
        for slot in (slot for slot in slots_of(record) if slot.id not in record.moved):
            for old, weight in sources.of(slot.text).items():
                if weight > weights.get(old, 0):
                    record.deleted[old], weights[old] = slot.id, weight
        # The diff may have paired a line's correction with the deleted line above it, which only looks alike.
        texts = {slot.id: slot.text for slot in slots_of(record)}
        taken = {record.deleted[old] for old in weights if corrects(gone[old], texts[record.deleted[old]])}
        record.deleted |= {old: "" for old in gone if old not in weights and record.deleted[old] in taken}

    def _cut_insertion(self, lines: Lines, indexes: list[int], after: str, reading: Reading) -> str:
        """New and moved lines. Returns the last one's slot."""
        moved, slots = reading.alignment.moved, reading.base.slots
        at = _first_section(lines, indexes) if indexes[-1] == len(lines) - 1 else len(indexes)
        anchor = after
        for part, rank in ((indexes[:at], Rank.INSERTION), (indexes[at:], Rank.SECTION)):
            if part:
                sources = {k: slots[moved[j]] for k, j in enumerate(part) if j in moved}
                run = self._add([lines[j] for j in part], anchor, rank, after, *sources.values())
                self._record.moved.update({run.slot(k): source for k, source in sources.items()})
                after = run.slot(len(part) - 1)
        return after

    def _cut_frontmatter(self, lines: Lines, end: int, rank: Rank) -> str:
        """Two machines that each add frontmatter share its `---` lines, and make one block. Returns the last slot."""
        after = opener = self._add(lines[:1], TOP, rank, "opens").slot(0)
        for a, b in pairwise(sorted({1, end, *(entry.start for _, entry in MARKDOWN.entries(lines))})):
            after = self._add(lines[a:b], after, Rank.BODY, "key").slot(b - a - 1)
        return self._add(lines[end : end + 1], opener, Rank.HEADING, "closes").slot(0)

    def cut_new_file(self, lines: Lines) -> None:
        """Headings and frontmatter keys get ids of their own, so that files begun apart share them."""
        after, start = TOP, 0
        if end := MARKDOWN.frontmatter_end(lines):
            after, start = self._cut_frontmatter(lines, end, Rank.FRONTMATTER), end + 1
        above: list[_Heading] = []
        for title, body in _sections(lines[start:]):
            if title:
                level = len(title) - len(title.lstrip("#"))
                before = [heading for heading in above if heading.level <= level]
                above = [heading for heading in before if heading.level < level]
                path = [heading.title for heading in above]
                place, rank = before[-1].slot if before else TOP, Rank.HEADING + 6 - level
                after = self._add([title], place, rank, "heading", *path).slot(0)
                above.append(_Heading(level, title, after))
            padding = next((i for i, line in enumerate(body) if line.strip()), len(body))
            for part in (body[:padding], body[padding:]):
                if part:
                    after = self._add(part, after, Rank.BODY, after).slot(len(part) - 1)
        self._record.runs = tuple(self._runs.values())


def _first_section(lines: Lines, indexes: list[int]) -> int:
    """How many of these lines come before a heading, and before the blank lines above it."""
    nodes = outline([lines[j] for j in indexes]).children
    return next((next(node.walk()) for node in nodes if node.part is Part.SECTION), len(indexes))


class _Heading(NamedTuple):
    level: int
    title: str
    slot: str


def _sections(lines: Lines) -> list[tuple[str, list[str]]]:
    sections: list[tuple[str, list[str]]] = [("", [])]
    fenced = False
    for line in lines:
        fenced ^= bool(FENCE.match(line))
        if is_heading(line) and not fenced:
            sections.append((line, []))
        else:
            sections[-1][1].append(line)
    return sections
