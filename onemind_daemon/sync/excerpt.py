"""Where a framework would cut a shared file, its agent gets an excerpt that fits, with all of its own lines in it.

Ann's excerpt lacks a line of Bob's, and so does her next save. That deletes nothing: her replica remembers what each
text that it held left out, and those lines are put back before the save is merged.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from math import inf
from operator import sub, xor
from pathlib import Path

from onemind_daemon.adapters.base import LastGiven, View
from onemind_daemon.merge.diff.align import Lines, common_lines, is_subsequence
from onemind_daemon.merge.diff.excerpts import Passages, restored
from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.likeness import is_distinctive, words
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Version
from onemind_daemon.merge.writes import Write
from onemind_daemon.store.replicas import ReplicaState, Shown
from onemind_daemon.text.encoding import decode, javascript_length

_MARK = "OneMind shows only part of this file"
_NOTICE = f"<!-- {_MARK}, so that your own notes fit. {{}} finds the rest. Your saves cannot harm it. -->"
_ANY_NOTICE = re.compile(rf"^ *<!-- *{_MARK}.*?(?:--> *|$)", re.MULTILINE)
_OWN, _BROUGHT = inf, 2.0**60
"""Ranks. Below these, a newer line ranks higher."""
_MOST_OLDER = 12
"""Of the texts from before the agent's last save, which another of its sessions may still hold."""


def without_notice(lines: Iterable[str]) -> list[str]:
    """What an agent has written about the notice, or right behind it, is its own text."""
    return [rest for line in lines if (rest := _ANY_NOTICE.sub("", line) if _MARK in line else line) or not line]


def has_notice(data: bytes) -> bool:
    return _MARK in (text := decode(data)[0]) and bool(_ANY_NOTICE.search(text))


def as_addition(write: Write) -> Write:
    """An excerpt may be saved where none was given: through a link, or as a copy. It says nothing of what it lacks."""
    if not has_notice(write.data):
        return write
    data = decode(write.data)[1].encode(MARKDOWN.join(without_notice(_lines(write.data))))
    return replace(write, data=data, only_adds=True)


class Excerpt(View):
    """Goes around a mirror's own view, for one look. It changes nothing while the file fits."""

    def __init__(
        self,
        inner: View | None,
        document: LineDocument,
        state: ReplicaState,
        limit: int,
        search_tool: str,
        names: Sequence[str],
        brought: Callable[[], bytes | None],
    ) -> None:
        """`names` are all that its agent has had."""
        self._names = names
        self._inner, self._document, self._state = inner or View(), document, state
        self._limit, self._notice, self._brought = limit, _NOTICE.format(search_tool), brought
        self.key, self.is_private = self._inner.key, self._inner.is_private
        self._origins: dict[bytes, list[Shown]] = {}
        self._left_out: set[str] = set()
        self._essences_of = cache(lambda shown: _essences(self.lines_of(shown)))
        self._put_back = cache(self._put_back_hidden)  # one look asks several times

    def lock_file(self, location: Path) -> Path | None:
        return self._inner.lock_file(location)

    def may_be_one(self, local: bytes) -> bool:
        """The notice tells where the database was lost, or the file is from a backup."""
        return bool(self._state.shown) or has_notice(local)

    def is_due(self, shared: bytes, local: bytes | None) -> bool:
        return not self._fits(shared) or self.may_be_one(local or b"")

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        return self._inner.to_shared(self._restored(local, last), last)

    def withholds(self, local: bytes, last: LastGiven) -> bool:
        return self.is_private and self._inner.withholds(self._restored(local, last), last)

    def to_local(self, shared: bytes, local: bytes | None, last: LastGiven) -> bytes:
        edited = self._restored(local, last) if local is not None and self.is_private else local
        whole = self._inner.to_local(shared, edited, last)
        lines = _lines(whole)
        shown = lines if self._fits(whole) else self._cut(lines, decode(whole)[1].newline)
        self._left_out = {*(Counter(lines) - Counter(shown)), ""}
        if local is not None and shown == _lines(local):
            return local
        return whole if shown == lines else decode(whole)[1].encode(MARKDOWN.join(shown))

    def _fits(self, data: bytes) -> bool:
        if len(data) <= self._limit:
            return True
        text, style = decode(data)
        return javascript_length(text.rstrip().replace("\n", style.newline)) <= self._limit

    def _cut(self, lines: Lines, newline: str) -> list[str]:
        def size(line: str) -> int:
            return javascript_length(line + newline)

        passages = Passages(lines, self._rank)
        passages.take_all(_OWN)
        own = sum(size(lines[at]) for at in passages.chosen)
        passages.fill(self._limit - size(self._notice), size)
        shown = [lines[at] for at in sorted(passages.chosen)]
        pushes_out = own <= self._limit + len(newline) < own + size(self._notice)  # then only the briefing tells
        if len(shown) < len(lines) and not pushes_out:
            end = MARKDOWN.frontmatter_end(shown)
            shown.insert(end + 1 if end or "".join(shown[:1]).startswith("# ") else 0, self._notice)
        return shown

    def _rank(self, line: str) -> float:
        """A line stays the agent's own when someone corrects it. One that history lacks is kept back for it."""
        weave = self._document.loaded.weave
        alike, dead = weave.like(line), weave.resolve().dead
        slots = [weave.slots[slot] for slot in [slot for slot in alike if slot not in dead] or alike]
        if not slots or any(not weave.writers(slot.id).isdisjoint(self._names) for slot in slots):
            return _OWN
        return _BROUGHT if line in self._lines_brought else min(slot.record.clock for slot in slots)

    @cached_property
    def _lines_brought(self) -> set[str]:
        """History names only the first of two agents that came with the same text."""
        return set(_lines(self._brought()))

    def note(self, version: Version, local: bytes, is_save: bool = False) -> None:
        """Remembers what the file leaves out of that version. Call it before the file is written."""
        state, data = self._state, self._document.content(version) or b""
        if not state.shown and self._fits(data) and not self.may_be_one(local):
            return
        whole = _lines(data)
        lacking = _lacking(whole, _lines(local))
        if self.is_private:  # what else it lacks, its agent has deleted for itself
            lacking = {at for at in lacking if whole[at] in self._left_out}
        held = {version, *(each.version for each in state.trail)}
        new = Shown.of(version, lacking, is_save)
        known = state.shown or [Shown(each.version) for each in state.trail]
        known = [*(each for each in known if each != new), new]
        older = [each for each in known if each.version not in held][:-_MOST_OLDER]
        state.shown = [each for each in known if each not in older] if any(each.hidden for each in known) else []
        self._origins.clear()

    def trace(self, local: bytes, versions: Sequence[Version], is_named: bool = False) -> Shown | None:
        """Works out which text a save was made from, given the versions that it may be of.

        Of texts that explain it equally well, the newest that shows no change to the oldest.
        """
        saved = _essences(_lines(local))
        known = [each for each in self._state.shown if not (is_named and each.is_save)]
        texts = {each: self._essences_of(each) for each in known}
        likely = [each for each in known if each.version in versions]
        if not likely:
            self._origins[local] = []
            return None
        best = min(likely, key=lambda each: len(saved - texts[each]))

        def may_be_origin(each: Shown) -> bool:
            """Ann's other session may hold a text from before her last save, but that takes better evidence."""
            worse_by = min(len(differ(saved, texts[each])) - len(differ(saved, texts[best])) for differ in (sub, xor))
            if each in likely:
                return worse_by <= 0
            if is_named or worse_by < 0:
                return not is_named
            if len(new := texts[best] - texts[each]) < 2 or new <= saved:
                return False
            shown_since = new & _essences(self._lines_at(each.version))
            return len(shown_since) > 1 and not shown_since & saved

        self._origins[local] = list(filter(may_be_origin, known))
        equals = (each for each in reversed(likely) if saved & texts[each] == saved & texts[best])
        return next(each for each in equals if is_subsequence(self.lines_of(each), self._lines_at(best.version)))

    def is_safe_base(self, version: Version, local: bytes, shared: bytes) -> bool:
        """Whether `shared`, taken as an edit of that version, would change only what its writer could see."""
        whole, saved = self._lines_at(version), set(_lines(shared))
        known = [each for each in self._state.shown if each.version == version]
        has_hidden = all(saved.issuperset(whole[start:stop]) for each in known for start, stop in each.hidden)
        return bool(known) and has_hidden and saved.difference(_lines(local)).issubset(whole)

    def lines_of(self, shown: Shown) -> list[str]:
        lines = list(self._lines_at(shown.version))
        for start, stop in reversed(shown.hidden):
            del lines[start:stop]
        return lines

    def _lines_at(self, version: Version) -> Lines:
        return self._document.lines(version)

    def _restored(self, local: bytes, last: LastGiven) -> bytes:
        if not self.may_be_one(local):
            return local
        whole, edited = _lines(last.shared), without_notice(_lines(local))
        if last.shared is None:
            return decode(local)[1].encode(MARKDOWN.join(edited))
        known = self._origins.get(local, self._state.shown)
        # The newest first: mostly the file is untouched, and old versions take long to load.
        if any(self._lines_at(each.version) == whole and self.lines_of(each) == edited for each in reversed(known)):
            return last.shared
        if local not in self._origins:
            self.trace(local, [each.version for each in self._state.trail])
        return self._put_back(local, last.shared, tuple(self._origins[local]))

    def _put_back_hidden(self, local: bytes, shared: bytes, origins: tuple[Shown, ...]) -> bytes:
        whole, edited = _lines(shared), without_notice(_lines(local))
        if origins:
            hidden = {at for origin in origins for at in self._hidden_by(origin, whole)}
        else:  # nothing says what it left out, so it can only add, and only what the file has never had
            present, has_had = _essences(whole), self._document.has_had_text
            edited = [x for x in edited if essence(x) in present or not (is_distinctive(x) and has_had(x))]
            hidden = set(range(len(whole))).difference(common_lines(whole, edited).values())
        return decode(local)[1].encode(MARKDOWN.join(restored(whole, hidden, edited)))

    def _hidden_by(self, origin: Shown, whole: Lines) -> set[int]:
        """As lines of `whole`, which may be another version."""
        theirs, hidden = self._lines_at(origin.version), origin.lines
        if theirs == whole or not hidden:
            return hidden
        pairs, texts = common_lines(theirs, whole), {theirs[at] for at in hidden}
        return {at for at, line in enumerate(whole) if (pairs[at] in hidden if at in pairs else line in texts)}


def _lacking(whole: Lines, local: Lines) -> set[int]:
    """A line that only stands elsewhere is not lacking. One that stands there less often is."""
    found = set(common_lines(whole, local).values())
    fewer = Counter(whole) - Counter(local)
    return {at for at, line in enumerate(whole) if at not in found and (line in fewer or not is_distinctive(line))}


def _essences(lines: Iterable[str]) -> set[str]:
    return {essence(line) for line in lines if words(line)}


def _lines(data: bytes | None) -> list[str]:
    return MARKDOWN.split(decode(data or b"")[0])
