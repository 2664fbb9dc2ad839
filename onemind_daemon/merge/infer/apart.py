"""Looks again at saves that were made without knowing of each other, once a machine has both.

Any machine may write the fixes. Machines that have the same records write the same ones.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import combinations, groupby, pairwise

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.form import essence, is_bare_date, last_changed
from onemind_daemon.merge.infer.parents import Parents
from onemind_daemon.merge.infer.rewrites import Change, rivalry
from onemind_daemon.merge.infer.sections import NEW, Arrangement, Arranger, Side
from onemind_daemon.merge.lines.slots import Slot
from onemind_daemon.merge.lines.versions import Base, Versions
from onemind_daemon.merge.records import TOP, Kind, Rank, Record, Run, Version, short_id
from onemind_daemon.text.ordering import in_order


class Reconciler:
    def __init__(self, path: str, versions: Versions) -> None:
        self._path, self._versions = path, versions
        self._weave, self._history = versions.weave, versions.weave.history
        self._latest: list[Record] = []
        """The writes that no other has built on."""
        self._pending: list[Record] = []
        """Those that missed another, and that no machine is known to have looked at since."""

    def notice(self, record: Record) -> None:
        if record.is_write:
            is_shown = self._history.shown_by(record.base)
            self._latest = [*(write for write in self._latest if not is_shown(write)), record]
            self._pending = [*self._pending, record] if len(self._latest) > 1 else []
        elif record.kind == Kind.PUT and self._pending and self._history.knows_all_before(record):
            self._pending = []

    def fixes(self) -> Iterator[Record]:
        """The caller appends each fix before the next is worked out."""
        pending, self._pending = [record for record in self._pending if record.kind == Kind.EDIT], []
        if not pending:
            return
        self._had: Callable[[str], Callable[[Record], bool]] = cache(self._known_to)
        edits = [write for write in self._weave.writes if write.kind == Kind.EDIT]
        pairs = [(save, other) for save in pending for other in edits if self._are_apart(save, other)]
        for record in self._with_additions_to_join(pending, pairs):
            yield from self._arranged(record)
        for latest in sorted(self._latest, key=lambda save: save.order) if len(self._latest) > 1 else ():
            yield from self._under_their_parents(latest)
        yield from self._rivalries(pairs)
        yield from self._older_dates()

    def _known_to(self, save: str) -> Callable[[Record], bool]:
        record = self._history.records[save]
        return self._history.shown_by(Version() if self._begins_the_file(record) else record.base)

    def _begins_the_file(self, save: Record) -> bool:
        """Also after a deletion. Should an edit beat that, the old file is back beside the new one."""
        return not save.base.heads or bool(self._weave.removals and not self._versions.get(save.base).lines)

    def _are_apart(self, one: Record, other: Record) -> bool:
        return one is not other and not self._had(one.id)(other) and not self._had(other.id)(one)

    @property
    def _merged(self) -> Base:
        return self._versions.get(Version(self._history.heads))

    def _with_additions_to_join(self, pending: list[Record], pairs: list[tuple[Record, Record]]) -> list[Record]:
        """Each file that was begun beside another, and of two saves that added one text the later."""
        weave, merged = self._weave, self._merged
        first = min(weave.writes, key=lambda write: write.order)
        saves = {save.id: save for save in (*pending, *(other for _, other in pairs)) if save is not first}
        found = {name: save for name, save in saves.items() if self._begins_the_file(save)}
        writers: dict[str, set[str]] = defaultdict(set)
        for slot, line in zip(merged.slots, merged.lines, strict=True):
            writers[line].add(weave.slots[slot].record.id)
        by_essence: dict[str, set[str]] = defaultdict(set)
        for line, ids in writers.items():
            by_essence[essence(line)] |= ids
        repeats = [ids for line, ids in by_essence.items() if len(ids) > 1 and likeness.words(line)]
        for pair in (pair for pair in pairs if found.keys().isdisjoint(save.id for save in pair)):
            if any(pair[0].id in ids and pair[1].id in ids for ids in repeats):
                later = max(pair, key=lambda save: save.order)
                found[later.id] = later
        return sorted(found.values(), key=lambda record: record.order)

    def _arranged(self, record: Record) -> Iterator[Record]:
        merged = self._merged
        ours, theirs = self._sides(record, merged)
        arrangement = Arranger(ours, theirs, is_new_file=self._begins_the_file(record)).arrange()
        # Two skills of one name that have no line in common are about to be parted.
        are_namesakes = self._path.endswith("/SKILL.md") and not (record.base.heads or arrangement.joined)
        if arrangement == Arrangement() or are_namesakes:
            return
        order = _in_new_order(merged, arrangement)
        needless = sorted(arrangement.needless | _doubled_blanks(order, ours, theirs))
        if arrangement.joined or needless:
            yield Record(kind=Kind.FIX, joined=arrangement.joined, deleted=dict.fromkeys(needless, ""))
        if (moves := self._moves([slot for slot in order if slot not in needless])).runs:
            yield moves

    def _under_their_parents(self, save: Record) -> Iterator[Record]:
        weave, merged, others = self._weave, self._merged, [other for other in self._latest if other is not save]
        if save.kind != Kind.EDIT or any(map(self._begins_the_file, self._latest)):
            return

        def is_new(slot: str) -> bool:
            writer = weave.slots[slot].record
            return not all(writer is other or self._had(other.id)(writer) for other in others)

        arrangement = Parents(weave, merged, self._versions.get(save.version), is_new).arrange()
        if arrangement.after and (moves := self._moves(_in_new_order(merged, arrangement))).runs:
            yield moves
        for slot, text in arrangement.restyled.items():
            run = Run(short_id("form", slot, text), (text,), slot, Rank.REPLACEMENT)
            yield Record(kind=Kind.FIX, runs=(run,), moved={run.slot(0): slot})

    def _sides(self, record: Record, merged: Base) -> tuple[Side, Side]:
        """Ours is the record's, with what was built on it. Both have what it was built on."""
        weave, was_there = self._weave, self._had(record.id)
        is_ours = cache(lambda save: save == record.id or self._had(save)(record))
        writers: dict[str, set[bool]] = defaultdict(set)
        for write in (write for write in weave.writes if not was_there(write)):
            for slot in (slot for run in write.runs for slot in run.slots() if slot not in write.moved):
                writers[slot].add(is_ours(write.id))

        def side(is_our_side: bool) -> Side:
            def belongs(slot: str) -> bool:
                places = [place for place in weave.line(slot) if place not in weave.moves]
                return any(is_our_side in writers.get(place, (is_our_side,)) for place in places)

            kept = [(slot, line) for slot, line in zip(merged.slots, merged.lines, strict=True) if belongs(slot)]
            return Side([slot for slot, _ in kept], [line for _, line in kept])

        return side(True), side(False)

    def _moves(self, order: list[str]) -> Record:
        """The fewest that bring the lines into that order."""
        weave, fix = self._weave, Record(kind=Kind.FIX)
        place = {slot: index for index, slot in enumerate(self._merged.slots)}
        shown = (weave.resolve().shown(slot) for slot in order)
        wanted = [slot for slot in shown if slot.startswith(NEW) or slot in place]
        staying = {wanted[j] for _, j in in_order([(place[s], j) for j, s in enumerate(wanted) if s in place])}
        after = TOP
        for stays, stretch in groupby(wanted, staying.__contains__):
            slots = list(stretch)
            if not stays:
                lines = tuple(weave.slots[slot].text if slot in place else slot.removeprefix(NEW) for slot in slots)
                fix.runs += (run := Run(short_id("arranged", after, *slots), lines, after),)
                fix.moved |= {new: old for new, old in zip(run.slots(), slots, strict=True) if old in place}
            after = slots[-1]
        return fix

    def _rivalries(self, pairs: list[tuple[Record, Record]]) -> Iterator[Record]:
        change = cache(lambda save: Change(self._versions, self._history.records[save]))
        changing = ((one, other) for one, other in pairs if one.deleted and other.deleted)
        for one, other in sorted({tuple(sorted(save.id for save in pair)) for pair in changing}):
            if self._is_in_doubt(change(one).record, change(other).record):
                continue
            fix = rivalry(self._path, self._versions, change(one), change(other))
            if fix and fix.rivals and fix.rivals.conflict not in self._weave.rivalries:
                yield fix

    def _is_in_doubt(self, *pair: Record) -> bool:
        """One may have been made from the other, and a doubt is no conflict."""
        return any(one.doubt and self._history.shown_by(one.doubt.newest)(other) for one, other in (pair, pair[::-1]))

    def _older_dates(self) -> Iterator[Record]:
        """Two values of a last-changed date are no disagreement: the later stands."""
        rewrites = [ends for _, _, ends in self._weave.resolve().rival_rewrites()]
        for passage in (*filter(_are_dates, rewrites), *self._dates_side_by_side()):
            *rest, _ = sorted(passage, key=lambda slot: (last_changed(slot.text) or (), slot.text, slot.id))
            yield Record(kind=Kind.FIX, deleted={slot.id: "" for slot in rest})

    def _dates_side_by_side(self) -> Iterator[list[Slot]]:
        """Two saves have each added one, with only blank lines between. Further apart, each may date its own entry."""
        slots = [self._weave.slots[slot] for slot in self._merged.slots]
        filled = (i for i, slot in enumerate(slots) if slot.text.strip())
        for is_date, group in groupby(filled, lambda i: is_bare_date(slots[i].text)):
            dates = list(group) if is_date else []
            if dates[1:] and all(self._are_apart(slots[i].record, slots[j].record) for i, j in combinations(dates, 2)):
                yield slots[dates[0] : dates[-1] + 1]


def _are_dates(slots: Iterable[Slot]) -> bool:
    return all(last_changed(slot.text) for slot in slots)


def _in_new_order(merged: Base, arrangement: Arrangement) -> list[str]:
    placed = {*arrangement.joined, *(slot for slots in arrangement.after.values() for slot in slots)}
    order = [
        each for slot in (TOP, *merged.slots) if slot not in placed for each in (slot, *arrangement.after.get(slot, ()))
    ]
    return [slot for slot in order[1:] if slot not in arrangement.needless]


def _doubled_blanks(order: list[str], ours: Side, theirs: Side) -> set[str]:
    """Our blank lines that have come to stand beside one of theirs."""
    our_blanks, their_blanks = ours.blanks() - theirs.blanks(), theirs.blanks() - ours.blanks()
    pairs = (pair for pair in pairwise(order) if not their_blanks.isdisjoint(pair))
    return our_blanks.intersection(slot for pair in pairs for slot in pair)
