"""Findings as items of `review`: with their writers, and without those that are answered or listed elsewhere."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from onemind_daemon.local.reader import Reader
from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import short_id
from onemind_daemon.store.review_items import ItemKind, ReviewItem, ReviewLine
from onemind_daemon.store.secret_lines import secrets_in
from onemind_daemon.sync.engine import Engine
from onemind_daemon.upkeep.dismissals import Dismissals, Place
from onemind_daemon.upkeep.facts import Fact, facts_in, may_hold_facts
from onemind_daemon.upkeep.findings import Finding, findings_among


class Authorship(Protocol):
    @property
    def agent(self) -> str: ...

    @property
    def machine(self) -> str: ...

    @property
    def time(self) -> float: ...


Blame = Callable[[Engine, LineDocument], Sequence[Authorship]]
"""Who wrote each of a file's lines."""


class _Line(NamedTuple):
    shown: ReviewLine
    place: Place


def findings_in_store(reader: Reader) -> list[Finding]:
    """It reads the plain files, and no history."""
    paths = sorted(filter(may_hold_facts, reader.files.files()))
    return findings_among(fact for path in paths for fact in facts_in(path, MARKDOWN.split(reader.text(path))))


def items_for(engine: Engine, findings: list[Finding], blame: Blame) -> list[ReviewItem]:
    """No line is in two of them."""
    if not findings:
        return []
    lines, dismissals = _lines_of(engine, findings, blame), Dismissals(engine.history)
    items, listed = [], set[Fact]()
    for finding in findings:
        if not listed.isdisjoint(finding.facts) or not all(fact in lines for fact in finding.facts):
            continue
        found = sorted(
            (lines[fact] for fact in finding.facts), key=lambda x: (x.shown.time, x.shown.path, x.shown.line)
        )
        is_a_list = finding.may_be_a_list and len({line.shown.agent for line in found}) == 1
        if not is_a_list and not dismissals.cover(_sides(finding.kind, [line.place for line in found])):
            listed.update(finding.facts)
            items.append(_item(finding.kind, found))
    return sorted(items, key=lambda item: (item.time, item.id))


def _lines_of(engine: Engine, findings: list[Finding], blame: Blame) -> dict[Fact, _Line]:
    """Without those that have changed since they were read, and those of a conflict, a doubt or a secret."""
    by_path: dict[str, set[Fact]] = defaultdict(set)
    for fact in (fact for finding in findings for fact in finding.facts if not secrets_in(fact.line)):
        by_path[fact.path].add(fact)
    doubts = (item for item in engine.history.review_items(engine.clock.now()) if item.kind == ItemKind.DOUBT)
    doubted = {(item.path, essence(line.text)) for item in doubts for line in item.lines}
    lines = {}
    for path in engine.in_batches(sorted(by_path)):
        document = engine.history.document(path)
        assert isinstance(document, LineDocument)
        merged, weave, authors = document.versions.get(document.merged), document.weave, blame(engine, document)
        disputed = weave.places(slot for each in document.conflicts() for side in each.sides for slot in side.slots)
        for fact in by_path[path]:
            if list(merged.lines[fact.index : fact.index + 1]) != [fact.line]:
                continue
            home, author = weave.resolve().home(merged.slots[fact.index]), authors[fact.index]
            if home not in disputed and (path, essence(fact.line)) not in doubted:
                shown = ReviewLine(fact.line, author.agent, author.machine, author.time, path=path, line=fact.index + 1)
                lines[fact] = _Line(shown, Place(path, home, fact.wording, weave.slots[home].record.time))
    return lines


def _sides(kind: ItemKind, places: list[Place]) -> list[list[Place]]:
    """To say one of two rivals once more raises no new question about the two."""
    if kind is ItemKind.DUPLICATE:
        return [[place] for place in places]
    by_wording = defaultdict(list)
    for place in places:
        by_wording[place.wording].append(place)
    return list(by_wording.values())


def _item(kind: ItemKind, lines: list[_Line]) -> ReviewItem:
    """Its id is the same on every machine, and changes with its lines or their order. So `keep-2` means one thing."""
    id, newest = short_id(kind, *(f"{line.place.path} {line.place.home}" for line in lines)), lines[-1].shown
    return ReviewItem(id, kind, newest.path, newest.agent, newest.machine, newest.time, [line.shown for line in lines])
