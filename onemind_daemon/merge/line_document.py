"""Files that merge line by line: Markdown, and the manifest with one line for each key."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, islice

from msgspec.structs import replace

from onemind_daemon.merge.checkpoint import A_REMOVAL, Checkpoint, Older, bare, name_of_doubted, name_of_text
from onemind_daemon.merge.diff.align import Lines, is_subsequence
from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.diff.grammar import JSON_KEYS, MARKDOWN, Grammar
from onemind_daemon.merge.diff.likeness import words
from onemind_daemon.merge.differences import Blobs
from onemind_daemon.merge.disputes import Conflict
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.doubts import Line, OpenDoubt
from onemind_daemon.merge.infer.apart import Reconciler
from onemind_daemon.merge.infer.duplicates import find_duplicates, within_sections
from onemind_daemon.merge.infer.evidence import Evidence
from onemind_daemon.merge.infer.fit import MANY_LINES, tells
from onemind_daemon.merge.infer.reading import Reading
from onemind_daemon.merge.infer.revise import Reviser
from onemind_daemon.merge.infer.rewrites import is_another_fact
from onemind_daemon.merge.infer.runs import RunCutter
from onemind_daemon.merge.infer.scrubbed_twins import scrubbed_twins
from onemind_daemon.merge.infer.truncation import before_the_cut
from onemind_daemon.merge.infer.wording import reworded
from onemind_daemon.merge.lines.line_conflicts import line_conflicts
from onemind_daemon.merge.lines.remnant import remnant_of
from onemind_daemon.merge.lines.resolution import ResolvedWeave
from onemind_daemon.merge.lines.slots import Slot, slots_of
from onemind_daemon.merge.lines.unedited import Unedited
from onemind_daemon.merge.lines.versions import Base, Versions
from onemind_daemon.merge.records import ERASED, Doubt, Kind, Pen, Record, Run, Version
from onemind_daemon.merge.writes import Candidate, Source, Write
from onemind_daemon.text.encoding import Style, decode
from onemind_daemon.text.lenient_json import Unparsable

_encoded = lru_cache(maxsize=1)(Style.encode)
"""Replicas mostly share one style, and are written one after another."""


@lru_cache(maxsize=1)
def _essences(text: str) -> set[str]:
    return set(map(essence, text.split("\n")))


class LineDocument(Document):
    def __init__(self, path: str, pen: Pen, blobs: Blobs, grammar: Grammar) -> None:
        self.grammar = grammar
        super().__init__(path, pen, blobs)

    def _begin(self, checkpoint: Checkpoint | None) -> None:
        super()._begin(checkpoint)
        self._unedited: Unedited | None = None if checkpoint else Unedited(self._history)
        self._versions = Versions(ResolvedWeave(self._history, checkpoint.lines if checkpoint else None), self.grammar)
        self._versions.weave.extend(checkpoint.records if checkpoint else ())
        self._reviser = Reviser(self._versions, self.grammar, self._stamped)
        self._reconciler = Reconciler(self.path, self._versions)
        self._last_joined: tuple[Lines, str] = ((), "")

    def may_be_cut_at(self, record: Record) -> bool:
        return self._exists(Version((record.id,)))  # a checkpoint keeps no removals

    def _fits(self, record: Record, checkpoint: Checkpoint, older: Older) -> bool:
        return (
            super()._fits(record, checkpoint, older)
            and not self._may_reopen_a_dispute(record, checkpoint.lines.once_disputed, older)
            and not self._may_begin_the_file(record, older)
        )

    def _may_reopen_a_dispute(self, record: Record, disputed: set[str], older: Older) -> bool:
        changed = (*record.deleted, *record.moved.values(), *record.joined, *record.joined.values())
        if disputed and (record.kind == Kind.REMOVE or disputed.intersection(changed)):
            return True
        back = filter(
            None, map(self._weave.slots.get, chain(record.kept if record.conflict else (), *record.spared.values()))
        )
        new = (slot for slot in slots_of(record) if slot.id not in record.moved)
        return any(older.has(name_of_doubted(slot.text)) for slot in chain(new, back))

    def _may_begin_the_file(self, record: Record, older: Older) -> bool:
        """Ann deletes the file and makes it anew. Should Bob's edit beat that, hers is joined to all the old lines."""
        if not record.is_write or (record.base.heads and not (self._weave.removals or older.has(A_REMOVAL))):
            return False
        return not (self._history.covers(record.base) and self.loaded.get(record.base).lines)

    def kept_at(self, cut: Record) -> Checkpoint:
        missed = [line.text for doubt in self.all_doubts_until(cut) for line in (*doubt.dropped, *doubt.ignored)]
        lines = remnant_of(self.loaded.weave_at(Version((cut.id,))), missed)
        return Checkpoint([bare(self._history.records[record]) for record in dict(lines.runs)], lines)

    def all_doubts_until(self, cut: Record) -> list[OpenDoubt]:
        saves = (save for save in self._doubted if save.clock <= cut.clock)
        unanswered = (save for save in saves if not self.disputes.is_closed(save.id, [save]))
        return [doubt for save in unanswered if (doubt := self._what_is_left_of_doubt(save, or_was=True))]

    def present_state(self) -> object:
        return super().present_state(), self.loaded.get(self.merged), self._exists(self.merged)

    def shows(self, line: Line) -> bool:
        return essence(line.text) in _essences(self._text(self.merged))

    @property
    def weave(self) -> ResolvedWeave:
        return self.versions.weave

    @property
    def versions(self) -> Versions:
        """All of them, however long that takes to load."""
        self.load_all()
        return self.loaded

    @property
    def _weave(self) -> ResolvedWeave:
        return self.loaded.weave

    @property
    def loaded(self) -> Versions:
        """At least the recent ones. The first use builds the weave."""
        if unedited := self._unedited:
            self._unedited = None
            for record in unedited.records:
                self._apply(record)
        return self._versions

    def has_had_text(self, line: str) -> bool:
        return bool(self._weave.like(line)) or self.is_older_text(line)

    def is_older_text(self, line: str) -> bool:
        """Whether the file had it before the checkpoint that is in use."""
        return bool(self.older and self.older.has(name_of_text(line)))

    def _apply(self, record: Record) -> None:
        if not (self._unedited and self._unedited.absorbs(record)):
            self._weave.add(record)
            self._reviser.notice(record)
            if self.grammar is MARKDOWN:
                self._reconciler.notice(record)

    def lines(self, version: Version) -> Lines:
        self._reach(version)
        return self._unedited.lines(version) if self._unedited else self.loaded.get(version).lines

    def _text(self, version: Version) -> str:
        """Each replica of a file asks for the same version in turn."""
        if (lines := self.lines(version)) is not self._last_joined[0]:
            self._last_joined = lines, self.grammar.join(lines)
        return self._last_joined[1]

    def _exists(self, version: Version) -> bool:
        if self._unedited:
            return self._unedited.exists(version)
        if self.lines(version):
            return True
        if version.written:
            return any(self._history.records[head].is_write for head in version.heads if head in self._history.records)
        return self.loaded.weave_at(version).resolve().exists

    def content(self, version: Version, like: bytes = b"") -> bytes | None:
        if not self._exists(version):
            return None
        return _encoded(decode(like)[1], self._text(version))

    def holds(self, data: bytes | None, version: Version) -> bool:
        if data is None or not self._exists(version):
            return data is None and not self._exists(version)
        text, wanted = decode(data)[0], self._text(version)
        return text == wanted or self.grammar.join(self.grammar.split(text)) == wanted

    def accounts_for(self, data: bytes, version: Version) -> bool:
        try:
            return self.holds(data, version) or self._holds_but_for_forgotten(data, version)
        except Unparsable:
            return False

    def _holds_but_for_forgotten(self, data: bytes, version: Version) -> bool:
        """Nothing is left of a forgotten line, so any one line of `data` can stand for it."""
        if not (erased := self._erased(version)) or self.has_expired(version):
            return False
        ours = self.grammar.split(decode(data)[0])
        if self.grammar is MARKDOWN:
            known = self.lines(version)
            return len(ours) == len(known) and all(old in (new, ERASED) for new, old in zip(ours, known, strict=True))
        left = set(self.grammar.split(self._text(version)))  # the manifest's text leaves erased keys out
        return left.issubset(ours) and len(ours) - len(left) <= len(erased)

    def has_expired(self, version: Version) -> bool:
        return any(self._weave.forgotten.isdisjoint(self._weave.line(slot)) for slot in self._erased(version))

    def _erased(self, version: Version) -> list[str]:
        """Hidden lines count too: in the manifest, erased lines look like one repeated key."""
        if ERASED not in self.lines(version):
            return []
        lines = self.loaded.get(version)
        return [slot for slot in (*lines.slots, *dict(lines.hidden)) if self._weave.slots[slot].text == ERASED]

    def same(self, one: Version, other: Version) -> bool:
        if one == other or self._unedited:
            return one == other or bool(self.lines(one) and self.lines(other))
        self._reach(one, other)
        first, second = self.loaded.get(one), self.loaded.get(other)
        return bool(first.slots) and (first.slots, first.hidden) == (second.slots, second.hidden)

    def _split(self, write: Write, text: str) -> list[str]:
        if self.grammar is JSON_KEYS and write.candidates:
            return JSON_KEYS.as_recorded(JSON_KEYS.split(text), self.lines(write.candidates[-1].version))
        return self.grammar.split(text)

    @property
    def _evidence(self) -> Evidence:
        return Evidence(self.path, self.loaded, self.grammar, self._reviser.plain_states)

    def _within_reach(self, write: Write, lines: Lines) -> Write:
        """Loads all history, unless the save was surely made from the checkpoint's version or a later one."""
        history, versions = self._history, [candidate.version for candidate in write.candidates]
        is_recent = [bool(version.heads) and history.covers(version) for version in versions]
        if not self.older or (is_recent and all(is_recent) and write.source is Source.LOCAL):
            return write
        if is_recent[-1:] == [True] and all(version.heads for version in versions) and self._is_recent(write, lines):
            candidates = [Candidate(history.or_the_cut(each.version), each.opened) for each in write.candidates]
            return dataclasses.replace(write, candidates=candidates)
        self.load_all()
        return write

    def _is_recent(self, write: Write, lines: Lines) -> bool:
        """It merely adds to the newest version, or its writer opened one after the cut and has several of its lines."""
        newest = write.candidates[-1].version
        if self._evidence.only_adds_new_text(write, lines, newest):
            return not any(
                self.is_older_text(line) for line in set(lines).difference(self.lines(newest)) if line.strip()
            )
        if not any(each.opened and self._history.covers(each.version) for each in write.candidates):
            return False  # then it has such lines by chance, and its writer never had those up to the cut
        recent = (line for line in dict.fromkeys(lines[::-1]) if tells(line) and self._weave.like(line))
        return len(list(islice((line for line in recent if not self.is_older_text(line)), MANY_LINES))) == MANY_LINES

    def base_of(self, write: Write) -> Version:
        write = self._within_reach(write, lines := self._split(write, decode(write.data)[0]))
        reading = self._evidence.read(write, lines, self._evidence.bases(write, lines), additive=False)
        return reading.base.version if reading else Version()

    def capture(self, write: Write) -> Version:
        text = decode(write.data)[0]
        write = self._within_reach(write, lines := self._split(write, text))
        local = write.source is Source.LOCAL
        record = Record(kind=Kind.EDIT if local else Kind.SEEN, agent=write.agent, stamp=write.stamp)
        record.replaces, record.undoes = write.accepts, write.undoes
        record.base_key = write.base_key or ""
        record.additive, record.reason = write.only_adds or write.source is Source.COPY, write.reason
        if text and not self._history.records and not write.candidates:
            RunCutter(record, spent=lambda _: False).cut_new_file(lines)
            return Version((self.append(record).id,))
        bases = self._evidence.bases(write, lines)
        only_adds = write.only_adds or (record.additive and self.grammar is not MARKDOWN and not write.base_key)
        if not local and self.grammar is MARKDOWN and (whole := before_the_cut(text, lines, bases)) is not None:
            lines, record.additive, only_adds = whole, True, True
        if reading := self._evidence.read(write, lines, bases, only_adds):
            self._describe_edit(record, lines, reading)
        else:
            self._cutter(record).cut_new_file(lines)
        self.append(record)
        if local and not record.base_key and (record.base.heads or self.grammar is not MARKDOWN):
            self._join_known_lines(record, bases, is_new_file=not record.base.heads)
        self.review()
        return self.merged if self.same(record.version, self.merged) else record.version

    def _describe_edit(self, record: Record, lines: Lines, reading: Reading) -> None:
        record.base, record.doubt = reading.base.version, reading.doubt
        if reading.base.lines:
            (cutter := self._cutter(record)).cut_edit(lines, reading)
            if record.deleted and record.runs and self.grammar is MARKDOWN:
                staying = [lines[j] for j in (*reading.alignment.same, *reading.alignment.moved)]
                heirless = {reading.base.slots[i] for i in reading.gone_already}
                gone = {slot: self._weave.slots[slot].text for slot in record.deleted if slot not in heirless}
                # Earlier wordings of a line share its names, which would then tell nothing.
                for is_in_base in (True, False):
                    cutter.note_heirs(
                        {s: gone[s] for s in gone if (s not in reading.superseded) == is_in_base}, staying
                    )
                texts = {slot.id: slot.text for slot in slots_of(record)}
                replaced = ((old, texts[record.deleted[old]]) for old in gone if record.deleted[old])
                record.displaced = tuple(old for old, text in replaced if is_another_fact(gone[old], text))
                if record.kind == Kind.SEEN:
                    new = [line for run in record.runs for line in run.lines if not self._weave.like(line)]
                    record.reworded = tuple(sorted(reworded(gone, new, staying)))
        else:
            self._cutter(record).cut_new_file(lines)
            record.deleted = dict.fromkeys(reading.superseded, "")
        # Changing a key settles it: values that were hidden behind the shown one must not surface.
        record.deleted = {slot: "" for slot, shown in reading.base.hidden if shown in record.deleted} | record.deleted

    def _cutter(self, record: Record) -> RunCutter:
        past, slots = self._history.horizon(record.base.heads), self._weave.slots
        in_base = set(self.loaded.get(record.base).slots)

        def spent(run: Run) -> bool:
            if run.slot(0) not in slots:
                return bool(self.older and self.older.has(run.id))
            older = not record.base.written and self._history.within(past, slots[run.slot(0)].record)
            ids = run.slots()
            superseded = any(self._weave.resolve().shown(slot) != slot for slot in ids)
            return older or superseded or not (in_base.isdisjoint(ids) and self._weave.resolve().dead.isdisjoint(ids))

        # A key is set, deleted and set again. A late `seen` record of the first time must not share the new id.
        salt: tuple[str, ...] = ()
        if self.grammar is not MARKDOWN and (record.kind == Kind.EDIT or record.additive):
            salt = (record.stamp.digest,) if record.additive and record.stamp else self._history.heads
        return RunCutter(record, spent, salt)

    def _join_known_lines(self, record: Record, bases: list[Base], is_new_file: bool) -> None:
        """A write may hold lines that its guessed base lacks, and that are in the journal all the same."""
        weave = self._weave
        known = [slot for run in record.runs for text in run.lines for slot in weave.like(text)]
        if all(weave.slots[slot].record is record for slot in known):
            return
        # Two held writes of one agent overlap, and the other may have been accepted first.
        given = (
            set(weave.resolve().lines) if record.replaces or len(bases) <= 1 else {s for b in bases for s in b.slots}
        )
        in_base, dead = set(self.loaded.get(record.base).slots), weave.resolve().dead
        held = self._history.horizon(head for base in bases for head in base.version.heads)

        def eligible(slot: Slot) -> bool:
            if not in_base.isdisjoint(weave.line(slot.id)) or self._reviser.is_put_back(slot, record):
                return False
            # Written through a link, it may have reached another machine before we looked.
            outran = bool(record.stamp) and slot.record.kind == Kind.SEEN and slot.record.machine != record.machine
            if slot.id in dead:  # it is typed anew, unless this write went on from the very file that was seen
                return outran and not self._history.within(held, slot.record) and self._extends(record, slot.record)
            return slot.id in given or outran

        joined = find_duplicates(weave, record, eligible, is_new_file)
        if joined and self.grammar is MARKDOWN:
            joined = within_sections(joined, record, self.loaded.get(self.merged), weave)
        if joined:
            self.append(Record(kind=Kind.FIX, joined=joined))

    def _extends(self, record: Record, seen: Record) -> bool:
        ours, theirs = (self.lines(write.version) for write in (record, seen))
        return bool(record.base.heads) and not seen.agent and is_subsequence(theirs, ours)

    def reword(self, change: Callable[[str], str]) -> None:
        """Each line that changes replaces its own old self, so that machines which do this apart make one line."""
        shown, record = self.loaded.get(self.merged), Record(kind=Kind.EDIT, base=self.merged)
        changed = zip(shown.slots, shown.lines, map(change, shown.lines), strict=True)
        if texts := {slot: new for slot, old, new in changed if new != old}:
            self._cutter(record).cut_rewordings(texts)
            self.append(record)

    def withdraw(self, ours: Version, theirs: Version, agent: str) -> None:
        """Parts two files that were begun apart and joined. Ours goes, with the blank lines that joining them added."""
        weave, resolution = self.weave, self.weave.resolve()
        gone = weave.places(self.loaded.get(ours).slots) - weave.places(self.loaded.get(theirs).slots)
        padding = (s for s in resolution.lines if weave.slots[resolution.home(s)].record.kind == Kind.FIX)
        gone.update(slot for slot in padding if not weave.slots[slot].text)
        deleted = {slot: "" for slot in resolution.lines if slot in gone}
        self.append(Record(kind=Kind.EDIT, agent=agent, base=self.merged, deleted=deleted))

    def undecided(self) -> list[Record]:
        return list(self._reviser.proposing.values())

    def review(self, due: Sequence[Record] = ()) -> None:
        reviser = self._reviser
        for fix in chain(reviser.fixes(due), self._reconciler.fixes()):
            self.append(fix)
            if reviser is not self._reviser:  # that fix has made us load all history
                self.review([record for record in due if record.id in self._reviser.proposing])
                break
        while self.forgets and self.grammar is MARKDOWN and (twins := scrubbed_twins(self._weave)):
            self.append(Record(kind=Kind.FIX, joined=twins))

    def _what_is_left_of_doubt(self, save: Record, or_was: bool = False) -> OpenDoubt | None:
        """With `or_was`, also the lines that later saves have settled."""
        if self._unedited and not save.doubt:
            return None
        weave, doubt = self._weave, save.doubt or Doubt(save.base)
        # Deletions that were found in the store are taken back if a late journal offers another base.
        in_force = weave.deletions(save)
        spared = [slot for slot in save.deleted if slot not in in_force]
        missed = self._reviser.missed_by(save)
        if not (save.doubt or spared or missed) or save.id in self._reviser.proposing:
            return None
        kept = (*doubt.kept, *spared, *missed)
        heirless = [slot for slot in doubt.dropped if not save.deleted.get(slot)]  # no conflict names their rewrites
        doubt = replace(doubt, kept=(*kept, *self._in_later_words((*kept, *heirless, *doubt.earlier), save)))
        resolution, shown = weave.resolve(), _essences("\n".join(self.lines(self.merged)))

        def left(slots: Sequence[str], is_shown: bool) -> list[Line]:
            homes = map(weave.slots.__getitem__, dict.fromkeys(resolution.home(s) for s in slots if s in weave.slots))
            found = (
                home for home in homes if words(home.text) and home.text != ERASED and home.id not in weave.forgotten
            )
            return [Line(s.text, s.record) for s in found if or_was or is_shown == (essence(s.text) in shown)]

        moved = [slot for slot in doubt.ignored if slot in self.loaded.get(doubt.newest).slots]
        ignored = left([slot for slot in doubt.ignored if slot not in moved], False) + left(moved, True)
        lists = left(doubt.kept, True), left(doubt.dropped, False), ignored, left(doubt.applied, True)
        if any(lists) and self._reviser.is_surely_explained(save):
            # Its deletions are taken back. That does not help a line whose file someone deleted for lack of it.
            deleted = weave.places(slot for record in weave.deleters.values() for slot in weave.deletions(record))
            lists = [], left([slot for slot in doubt.dropped if slot not in deleted], False), [], []
        return OpenDoubt(save, doubt, *lists) if any(lists) else None

    def _in_later_words(self, slots: Sequence[str], save: Record) -> list[str]:
        """Whoever rewords a doubted line without having seen the save has settled nothing."""
        weave, resolution = self._weave, self._weave.resolve()
        dead = (resolution.home(slot) for slot in slots if slot in resolution.dead)
        heirs = (weave.slots[end] for slot in dead for end in sorted(resolution.live_ends(slot)))
        own = weave.places(slot for run in save.runs for slot in run.slots())
        return [s.id for s in heirs if s.id not in own and not self._history.shown_by(s.record.base)(save)]

    def _merge_conflicts(self) -> list[Conflict]:
        if self._unedited:
            return []
        in_doubt = {slot for seen in self.undecided() for slot in seen.deleted}
        return line_conflicts(self.path, self.loaded, self.grammar is MARKDOWN, in_doubt)
