"""A change to a file that is put together from line ids, and then written as one record.

A deleted line cannot live again, so it comes back as a copy. The copy's id follows from the line's own: two machines
that bring it back at once write one line, and a later change can tell which line it stands for.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from onemind_daemon.merge.diff.align import Lines, align
from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.likeness import is_distinctive, words
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import ERASED, TOP, Kind, Rank, Record, Run, short_id


def copy_of(slot: str) -> str:
    """The slot in which that line comes back."""
    return f"{short_id('back', slot)}.0"


class Draft:
    """Its methods take any slot of a line. `order` names each line by one of them, its key."""

    def __init__(self, document: LineDocument) -> None:
        self.document, self._weave, self._resolution = document, document.weave, document.weave.resolve()
        self._shown = {self._resolution.home(slot): slot for slot in self._resolution.lines}
        self.order = dict.fromkeys(self._shown)
        self._replaced: dict[str, str] = {}
        """Each line that has come, with the shown one in whose place it stands."""
        self._latest: dict[str, str] = {}
        self._placed: set[str] = set()
        self._stand_ins: dict[str, str] = {}
        """Lines that need not come back, each with the one that someone has typed anew."""
        self._texts: dict[str, str] = {}
        """Of lines that get another form, and of those that were written under another of the note's names."""
        self.deletions: dict[str, list[tuple[Record, str]]] = defaultdict(list)
        """For each line, the records that deleted it, and what each put in its place."""
        for record in self._weave.deleters.values():
            for old, new in self._weave.deletions(record).items():
                if old in self._weave.slots:
                    self.deletions[self._resolution.home(old)].append((record, new if new in self._weave.slots else ""))

    @property
    def lines(self) -> list[str]:
        return list(map(self.text, self.order))

    @property
    def lines_before(self) -> list[str]:
        return [self._weave.slots[slot].text for slot in self._shown.values()]

    def text(self, key: str) -> str:
        return self._texts[key] if key in self._texts else self._weave.slots[self._resolution.shown(key)].text

    def key(self, slot: str) -> str:
        key = self._latest.get(slot) or self._latest.setdefault(slot, self._latest_copy(slot))
        return self._stand_ins.get(key, key)

    def _latest_copy(self, slot: str) -> str:
        passed = set()  # only a damaged journal has a circle
        while slot in self._resolution.dead and slot not in passed:
            passed.add(slot)
            copies = (copy for copy in map(copy_of, self._weave.line(slot)) if copy in self._weave.slots)
            slot = min(copies, default=slot)
        return self._resolution.home(slot)

    def find(self, slot: str, rewritten: bool = False) -> str | None:
        """The line, if the draft has it in any form. If it may be `rewritten`, then also in other words."""
        if (first := self.key(slot)) in self.order:
            return first
        queue, passed = [first], set()
        while queue:
            key = queue.pop()
            if key not in passed and (rewritten or essence(self.text(key)) == essence(self.text(first))):
                if key in self.order:
                    return key
                passed.add(key)
                queue += [self.key(new) for _, new in self.deletions.get(key, ()) if new]
        return None

    def is_erased(self, slot: str) -> bool:
        key = self.key(slot)
        return self.text(key) == ERASED or not self._weave.forgotten.isdisjoint(self._weave.line(key))

    def remove(self, keys: Iterable[str | None]) -> None:
        for key in filter(None, keys):
            self.order.pop(key, None)

    def restyle(self, slot: str) -> None:
        """Gives the line the form that it has in this one of its slots."""
        if slot in self._weave.slots and (key := self.find(slot)) and (text := self._weave.slots[slot].text) != ERASED:
            self._texts[key] = text

    def swap(self, pairs: dict[str, str]) -> None:
        """Each of these keys gives its place to another line."""
        forms, pairs = pairs.values(), {old: self.key(new) for old, new in pairs.items()}
        for old, new in pairs.items():
            self._replaced[new] = self._replaced.pop(old, old)
            if old in self._placed:
                self._placed.add(new)
        self.order = dict.fromkeys(pairs.get(key, key) for key in self.order)
        for slot in forms:
            self.restyle(slot)

    def put(self, slots: Collection[str], version: Sequence[str]) -> None:
        """Brings these lines back, or moves them, to where they stand among the slots of `version`."""
        if not slots:
            return
        wanted = {self.find(slot) or self.key(slot) for slot in slots}
        known = {self.find(slot) or self.key(slot): slot for slot in version}
        known = {key if key in wanted else self.find(key, rewritten=True) or key: slot for key, slot in known.items()}
        coming = wanted - self.order.keys()
        self.remove(wanted)
        landmarks, groups, anchor = self._landmarks(known), defaultdict(list), TOP
        for key in known:
            if key in wanted:
                groups[anchor].append(key)
            elif key in landmarks:
                anchor = key
        following = defaultdict(list)
        retyped = _Retyped(self, known.keys())
        for anchor, group in groups.items():
            stand_ins = retyped.among(anchor, [key for key in group if key in coming])
            self._stand_ins |= stand_ins
            for key in group:
                if key in stand_ins:
                    anchor = stand_ins[key]
                else:
                    following[anchor].append(key)
                    self._placed.add(key)
        self._insert(following)
        for key in (coming & known.keys()) - self._stand_ins.keys():
            self.restyle(known[key])

    def _landmarks(self, known: dict[str, str]) -> set[str]:
        """The lines that tell where others belong. One that was moved away from both its neighbours does not."""
        then, now = [key for key in known if key in self.order], [key for key in self.order if key in known]
        before, after = (dict(zip(now, others, strict=False)) for others in ([TOP, *now], [*now[1:], TOP]))
        return {
            key
            for previous, key, following in zip([TOP, *then], then, [*then[1:], TOP], strict=False)
            if previous == before[key] or following == after[key] or self._shown.get(key) == known[key]
        }

    def _insert(self, following: dict[str, list[str]]) -> None:
        order = (key for anchor in (TOP, *self.order) for key in (anchor, *following.get(anchor, ())))
        self.order = dict.fromkeys(key for key in order if key != TOP)

    def follow(self, before: Lines, after: Lines, overrule: bool) -> list[str]:
        """Makes a change that the note had under another name, where its lines have other ids.

        Returns the lines that it leaves because they read differently here, unless it is to `overrule` that.
        """
        keys, replaces = list(self.order), self.document.grammar.replaces
        here, change = align(before, self.lines, replaces), align(before, after, replaces)
        alike = {i: keys[j] for j, i in (here.same | here.moved).items()}
        places = alike | {i: keys[j] for j, i in here.replaced.items()}
        ours = places if overrule else alike
        following, swaps, anchor = defaultdict(list), {}, TOP
        for j, text in enumerate(after):
            key = short_id("from elsewhere", len(self._weave.removals), len(self._weave.slots), j, text)
            self._texts[key] = text
            if (i := change.replaced.get(j)) in ours:
                anchor = swaps[ours[i]] = key
            elif (i := change.same.get(j, i)) is not None:
                anchor = places.get(i, anchor)
            elif j not in change.moved or change.moved[j] in places:
                following[anchor].append(places[change.moved[j]] if j in change.moved else key)
        self.swap(swaps)
        moved = [key for group in following.values() for key in group]
        self.remove([*moved, *(ours.get(i) for i in change.dropped)])
        self._placed.update(moved)
        self._insert(following)
        return [before[i] for i in sorted(change.missing) if i in places and i not in ours]

    @property
    def is_changed(self) -> bool:
        return self.lines != self.lines_before

    def record(self) -> Record:
        record = Record(kind=Kind.EDIT, base=self.document.merged)
        record.deleted = {slot: "" for key, slot in self._shown.items() if key not in self.order}
        runs, after = [], TOP
        for key in self.order:
            shown, old = self._shown.get(key), self._shown.get(self._replaced.get(key, key))
            if shown and key not in self._placed and self.text(key) == self._weave.slots[shown].text:
                after = shown
                continue
            if shown:
                record.moved[slot := f"{short_id('moved back', shown, after, self.text(key))}.0"] = old = shown
            else:
                slot = copy_of(key)
                record.deleted |= {old: slot} if old in record.deleted else {}
            after, rank = (old, Rank.REPLACEMENT) if old and key not in self._placed else (after, Rank.INSERTION)
            runs.append(Run(slot.removesuffix(".0"), (self.text(key),), after, int(rank)))
            after = slot
        record.runs = tuple(runs)
        return record


class _Retyped:
    """Finds the lines that someone has typed anew since they were deleted. Bringing those back would double them."""

    def __init__(self, draft: Draft, known: Collection[str]) -> None:
        self._draft = draft
        self._newer = {key: None for key in draft.order if key not in known}
        self._next = dict(zip([TOP, *draft.order], draft.order, strict=False))
        self._by_name = {self._name(key): key for key in self._newer}

    def _name(self, key: str) -> str:
        """A key of a JSON file stands once, whatever its value."""
        text, grammar = self._draft.text(key), self._draft.document.grammar
        return essence(text) if grammar is MARKDOWN else next((name for name, _ in grammar.entries([text])), text)

    def _newer_after(self, key: str) -> Iterator[str]:
        while (key := self._next.get(key, TOP)) in self._newer:
            yield key

    def among(self, anchor: str, keys: list[str]) -> dict[str, str]:
        """`keys` belong after `anchor`. A short line counts only there, and a blank one only beside another."""
        text, found = self._draft.text, dict[str, str]()
        near = {self._name(key): key for key in self._newer_after(anchor)}
        for key in (key for key in keys if words(text(key))):
            anywhere = is_distinctive(text(key)) or self._draft.document.grammar is not MARKDOWN
            twin = near.get(self._name(key)) or (self._by_name.get(self._name(key)) if anywhere else None)
            if twin in self._newer and twin not in found.values():
                found[key] = twin
        previous = anchor
        for key, following in zip(keys, [*keys[1:], TOP], strict=False):
            twin = self._next.get(previous, TOP)
            is_beside = previous != anchor or following in found
            if not words(text(key)) and is_beside and twin in self._newer and text(twin) == text(key):
                found[key] = twin
            previous = found.get(key, anchor)
        for twin in found.values():
            self._newer.pop(twin, None)
        return found
