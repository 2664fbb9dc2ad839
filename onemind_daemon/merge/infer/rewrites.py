"""What two saves that were made apart disagree on. A rewrite is one act, so all of that is one conflict.

Ann condenses ten lines into three. Bob, meanwhile, condenses them otherwise, or corrects or deletes one of them.
"""

from functools import cached_property

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.form import essence, is_same_field, last_changed
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.infer.fit import MANY_LINES
from onemind_daemon.merge.infer.wording import Sources, terms
from onemind_daemon.merge.lines.versions import Versions
from onemind_daemon.merge.records import ERASED, Kind, Rank, Record, Rivals, Run, short_id


def is_another_fact(old: str, new: str) -> bool:
    """Ann deletes `Call Rui about order 4711`, and happens to write `Her cat Miso sees Dr Sousa` where that stood.

    One name is too few to tell: `Moved to Porto` does correct `Lives in Lisbon`.
    """
    ours, theirs = terms(old), terms(new)
    if min(len(ours.names), len(theirs.names)) < 2 or ours.names & theirs.words or theirs.names & ours.words:
        return False
    return not (likeness.share_a_subject(essence(old), essence(new)) or is_same_field(old, new))


class Change:
    """One save, as the lines that it took out and the new lines that stand for them."""

    def __init__(self, versions: Versions, record: Record) -> None:
        self.record, self._versions, self._weave = record, versions, versions.weave
        home, slots = self._weave.resolve().home, self._weave.slots
        # A line that it only dropped in doubt is listed as that, and a doubt is no conflict.
        unsure = {slot for slot in record.doubt.dropped if not record.deleted.get(slot)} if record.doubt else set()
        texts = {home(slot): slots[slot].text for slot in record.deleted if slot in slots and slot not in unsure}
        self.gone = {slot: text for slot, text in texts.items() if likeness.words(text) and text != ERASED}

    @cached_property
    def sources(self) -> dict[str, set[str]]:
        """For each new line, those that it stands for."""
        record, home, base = self.record, self._weave.resolve().home, self._versions.get(self.record.base)
        staying = (line for slot, line in zip(base.slots, base.lines, strict=True) if slot not in record.deleted)
        by_words = Sources(self.gone, staying)
        new = {slot: line for run in record.runs for slot, line in zip(run.slots(), run.lines, strict=True)}
        found = {slot: set(by_words.of(line)) for slot, line in new.items() if slot not in record.moved}
        for old, replacement in record.deleted.items():
            text = None if old in record.displaced else self.gone.get(home(old))
            if replacement in found and text and MARKDOWN.replaces(text, new[replacement], alone=False):
                found[replacement].add(home(old))
        return {slot: olds for slot, olds in found.items() if olds}

    @property
    def is_rewrite(self) -> bool:
        return len(self.sources) >= MANY_LINES or any(len(olds) > 1 for olds in self.sources.values())

    @property
    def size(self) -> tuple[int, tuple[int, str]]:
        return len(set[str]().union(*self.sources.values())), self.record.order

    def heirs(self, olds: set[str]) -> list[str]:
        """The lines that stand for these now."""
        resolution = self._weave.resolve()
        new = (resolution.home(slot) for slot, sources in self.sources.items() if sources & olds)
        return list(dict.fromkeys(end for slot in new for end in sorted(resolution.heirs(slot))))


def rivalry(path: str, versions: Versions, one: Change, other: Change) -> Record | None:
    """A fix that names the disagreement. None if they have none, or only one over a single line."""
    weave = versions.weave

    def texts(change: Change, old: str) -> set[str]:
        return {essence(weave.slots[slot].text) for slot in change.heirs({old})}

    def is_disputed(old: str) -> bool:
        ours, theirs = texts(one, old), texts(other, old)
        if ours == theirs or last_changed(one.gone[old]):
            return False
        return bool(ours and theirs) or (one if ours else other).is_rewrite

    disputed = set(filter(is_disputed, one.gone.keys() & other.gone.keys()))
    if not disputed or (len(disputed) == 1 and not (one.is_rewrite or other.is_rewrite)):
        return None
    lesser, greater = sorted((one, other), key=lambda change: change.size)
    passage = _passage(disputed, lesser, greater)
    both = set(lesser.heirs(passage)) & set(greater.heirs(passage))
    shown, rest = ([slot for slot in change.heirs(passage) if slot not in both] for change in (greater, lesser))
    if not (shown or rest):
        return None
    # Choosing the lesser side must give its whole passage, with the lines that it left alone and the other took out.
    conflict = short_id(path, greater.record.id, lesser.record.id)
    untouched = sorted(passage - lesser.gone.keys())
    copies = [Run(short_id(conflict, old), (greater.gone[old],), old, Rank.REPLACEMENT) for old in untouched]
    hidden = (
        [slot for slot in rest if not _is_news(versions, slot, lesser, shown)]
        if len(rest) > 1 or lesser.is_rewrite
        else []
    )
    taken_back = [run.slot(0) for run in copies]
    sides = (tuple(shown), (*rest, *taken_back))
    rivals = Rivals(
        conflict, (greater.record.id, lesser.record.id), sides, (*hidden, *taken_back), tuple(sorted(passage))
    )
    return Record(kind=Kind.FIX, runs=tuple(copies), rivals=rivals)


def _passage(disputed: set[str], *changes: Change) -> set[str]:
    """The disputed lines, and those that either side has condensed together with them."""
    passage, groups = set(disputed), [olds for change in changes for olds in change.sources.values() if len(olds) > 1]
    while more := set[str]().union(*(olds for olds in groups if olds & passage)) - passage:
        passage |= more
    return passage


def _is_news(versions: Versions, slot: str, change: Change, shown: list[str]) -> bool:
    """Whether the line corrects a name or a number, so that agents should read it meanwhile."""
    slots, olds = versions.weave.slots, [change.gone[old] for old in change.sources.get(slot, ())]
    known = set[str]().union(*(terms(line).words for line in (*olds, *(slots[other].text for other in shown))))
    text = slots[slot].text
    return len(olds) == 1 and likeness.corrects(olds[0], text) and bool(terms(text).names - known)
