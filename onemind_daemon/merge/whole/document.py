"""Files that are not merged by lines: scripts, settings, binaries. Rival versions that disagree are a conflict."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from msgspec.structs import replace

from onemind_daemon.merge.checkpoint import Checkpoint, bare
from onemind_daemon.merge.differences import as_text
from onemind_daemon.merge.disputes import Conflict, Side
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.doubts import Line, OpenDoubt
from onemind_daemon.merge.infer.reading import Reading
from onemind_daemon.merge.records import Doubt, Kind, Record, Version, digest_of, short_id
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.merge.whole.combining import can_combine, combine, combine_all, is_log
from onemind_daemon.merge.whole.evidence import brings_back_lines, read_save, takes_out_entries
from onemind_daemon.merge.whole.winners import Winners
from onemind_daemon.merge.writes import Candidate, Source, Write
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.spelling import read_alike

_FEW = 6
"""Of the versions that a writer may have had, the oldest and this many of the latest are compared with its save."""


class _Reading(NamedTuple):
    base: Version
    """The save replaces it, and is a rival of anything newer."""
    doubt: Doubt | None = None
    also_had: tuple[str, ...] = ()
    """Older writes that the save may have been made from. They go too, should the base not replace them."""


class WholeDocument(Document):
    def _begin(self, checkpoint: Checkpoint | None) -> None:
        super()._begin(checkpoint)
        self._winners = Winners(self._history)
        if cut := self._history.cut_record:
            self._winners.add(cut)
        self._tried: list[Record] = []
        """The rivals that were last combined, or found to disagree."""

    def _apply(self, record: Record) -> None:
        self._winners.add(record)

    def _winners_at(self, version: Version) -> list[Record]:
        self._reach(version)
        return self._winners.at(version)

    def may_be_cut_at(self, record: Record) -> bool:
        is_known = record.is_write and not (record.is_anonymous or record.is_erased)
        if not is_known or self._winners.at(Version((record.id,))) != [record]:
            return False
        # While a doubted content stands, its doubt lists less than it will once that is replaced.
        doubts = [(save, save.doubt) for save in self._doubted if save.doubt]
        named = (self._history.records.get(name) for save, d in doubts for name in (save.id, *d.kept, *d.dropped))
        return all(write.digest != record.digest for write in named if write)

    def unfinished(self) -> list[Record]:
        """A checkpoint keeps a doubt's text, so that must be here."""
        records, unread = self._history.records, list[Record]()
        for doubt in (doubt for doubt in self.doubts() if self._history.covers(doubt.save.version)):
            named = filter(None, map(records.get, (*doubt.doubt.kept, *doubt.doubt.dropped)))
            if any(write.is_write and self._contents.read(write) is None for write in named):
                unread.append(doubt.save)
        return [*super().unfinished(), *unread]

    def kept_at(self, cut: Record) -> Checkpoint:
        chain = self._contents.short_chain(cut)
        links = [replace(bare(link), text=link.text, difference=link.difference) for link in chain]
        return Checkpoint([*links[:-1], replace(links[-1], stamp=cut.stamp, replaces=cut.replaces)])

    def present_state(self) -> object:
        return super().present_state(), [winner.id for winner in self._winners_at(self.merged)]

    def shows(self, line: Line) -> bool:
        return any(winner.digest == line.record.digest for winner in self._winners_at(self.merged))

    def winner_ids(self) -> set[str]:
        return {change.id for change in self._winners_at(self.merged)}

    def superseded_by(self, records: list[Record]) -> set[str]:
        """The writes that had lost their place once `records` were made, and have not won it back."""
        self.load_all()
        winners = [*self._winners_at(Version(tuple(r.id for r in records))), *self._winners_at(self.merged)]
        named = {old for record in records if record.kind not in (Kind.HOLD, Kind.CLAIM) for old in record.replaces}
        # Where several machines recorded one save, its successor names only one of those records.
        unnamed = {r.id for r in records if r.is_write and all(r.digest != winner.digest for winner in winners)}
        return (named | unnamed) - {winner.id for winner in winners}

    def _difference_bases(self) -> list[Record]:
        """Only winners, since a replaced write may be about to expire."""
        return [change for change in self._winners_at(self.merged) if change.is_write]

    def _digest(self, version: Version) -> str:
        return next((change.digest for change in self._winners_at(version)), "")

    def _replaceable(self, version: Version) -> tuple[str, ...]:
        winners = self._winners_at(version)
        return tuple(c.id for c in winners if c.digest == winners[0].digest or not c.is_write)

    def content(self, version: Version, like: bytes = b"") -> bytes | None:
        shown = next(iter(self._winners_at(version)), None)
        if not shown or not shown.is_write:
            return None
        return self.saved(shown)

    def holds(self, data: bytes | None, version: Version) -> bool:
        return self._digest(version) == ("" if data is None else digest_of(data))

    def accounts_for(self, data: bytes, version: Version) -> bool:
        if not self.holds(data, version):
            return False
        try:
            return self._is_forgotten(self._digest(version)) or self.content(version) == data
        except ContentMissing:
            return False

    def regain(self, data: bytes, version: Version) -> bool:
        shown = self._winners_at(version)[:1]
        if not shown or self.same(version, self.merged) or not self.holds(data, version):
            return False
        if self._contents.read(shown[0]) is None and not self._is_forgotten(shown[0].digest):
            self._contents.regain(data)
        return self.accounts_for(data, version)

    def records_showing(self, version: Version) -> list[Record]:
        return self._winners_at(version)

    def _forks(self, disputed: list[Record]) -> list[Record]:
        rivals = [winner for winner in self._winners_at(self.merged) if can_combine(self.path) and winner in disputed]
        return [fork for n in range(1, len(rivals)) for fork in self._winners.forks(rivals[:n], rivals[n])]

    def has_expired(self, version: Version) -> bool:
        shown = self._winners_at(version)[:1]
        return any(write.is_erased and not self._is_forgotten(write.digest) for write in shown)

    def _is_forgotten(self, digest: str) -> bool:
        records = self._history.records
        return any(records[name].digest == digest for name in self.forgotten if name in records)

    def base_of(self, write: Write) -> Version:
        return self._read(write).base

    def _read(self, write: Write) -> _Reading:
        if not write.candidates or write.source is Source.COPY:
            begins_anew = write.source is not Source.COPY and not self._digest(self.merged)
            return _Reading(self.merged if begins_anew else Version())
        distinct = self._distinct(self._within_reach(write))
        newest = next((each for each in reversed(distinct) if each.opened), distinct[0]).version
        if not self._digest(newest) or (len(distinct) == 1 and not write.is_first):
            return _Reading(newest)
        weighed = [Candidate(Version())] if write.is_first else []  # its writer may not know that there is such a file
        for age, each in enumerate(distinct):
            if not age or each.version == newest or age >= len(distinct) - _FEW:
                weighed.append(Candidate(each.version, each.opened or each.version == newest))
        reading = self._weigh(write.data, weighed)
        if (reading.kept and not reading.base.opened) or (reading.doubt and newest == weighed[0].version):
            return _Reading(newest)  # nothing opened what came after it
        if not reading.doubt:
            return _Reading(reading.base.version)
        versions = [each.version for each in weighed]
        between = weighed[versions.index(reading.base.version) : versions.index(newest)]
        older = [each.version for each in between if each.opened or each.version == reading.base.version]
        shows_older = reading.doubt.ignored or reading.doubt.applied
        also_had = next(iter(older), versions[versions.index(newest) - 1]) if shows_older else Version()
        return self._in_doubt(write.data, older, newest, also_had)

    def _within_reach(self, write: Write) -> Sequence[Candidate]:
        """Bob seldom adds to a log. If he has all that it gained since the cut, no older version need be weighed."""
        history, newest = self._history, write.candidates[-1]
        cut, are_recent = history.cut_record, [history.covers(each.version) for each in write.candidates]
        if cut and is_log(self.path) and are_recent[-1] and not all(are_recent):
            then, now = self._evidence_in(cut.version), self._evidence_in(newest.version)
            if then != now and now.startswith(then) and write.data.startswith(now):
                return [Candidate(history.or_the_cut(each.version), each.opened) for each in write.candidates]
        return write.candidates

    def _weigh(self, data: bytes, candidates: Sequence[Candidate]) -> Reading:
        held = [(candidate, self._evidence_in(candidate.version)) for candidate in candidates]
        return read_save(self.path, data, held, self._history)

    def _in_doubt(self, data: bytes, older: list[Version], newest: Version, also_had: Version) -> _Reading:
        """What came since an `older` version stays if it can be combined with the save. Otherwise the save stands."""
        theirs = self._replaceable(newest)
        may_combine = can_combine(self.path) and not self._merge_conflicts()  # or the doubt would join that conflict
        for base in (base for base in older if may_combine and (base.heads or is_log(self.path))):
            if combine(self.path, self._evidence_in(base), self._evidence_in(newest), data) not in (None, data):
                return _Reading(base, Doubt(newest, kept=theirs))
        # An older version may still stand as a rival. The save was perhaps made from it, and then means to replace it.
        rivals = sorted(self.winner_ids().intersection(name for base in older for name in self._replaceable(base)))
        return _Reading(newest, Doubt(newest, dropped=(*rivals, *theirs)), (*rivals, *self._replaceable(also_had)))

    def _distinct(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        opened = {self._replaceable(each.version) for each in candidates if each.opened}
        versions = {self._replaceable(each.version): each.version for each in candidates}
        return [Candidate(version, writes in opened) for writes, version in versions.items()]

    def _evidence_in(self, version: Version) -> bytes:
        try:
            return self.content(version) or b""
        except ContentMissing:
            return self._digest(version).encode()

    def capture(self, write: Write) -> Version:
        record = Record(kind=Kind.EDIT if write.source is Source.LOCAL else Kind.SEEN)
        record.base, record.doubt, also_had = self._read(write)
        record.agent, record.stamp, record.reason = write.agent, write.stamp, write.reason
        record.undoes = write.undoes
        record.replaces = tuple(dict.fromkeys((*self._replaceable(record.base), *also_had)))
        record.additive = write.source is Source.COPY
        if undone := self._undone_with_a_deletion(write, record.replaces):
            doubt = record.doubt or Doubt(record.base)
            record.doubt = Doubt(doubt.newest, doubt.kept, (*undone, *doubt.dropped))
        self.append(self.with_content(record, write.data))
        if record.doubt and record.doubt.kept and self._has_a_sure_base(record):
            self._put_back_what_stays(record, record.doubt)
        return record.version

    def _undone_with_a_deletion(self, write: Write, replaces: tuple[str, ...]) -> list[str]:
        """Ann takes a line out, and later deletes the file. Bob's save brings back the file, and that line too.

        Returns the deleted versions that lacked such a line, for a doubt to list.
        """
        records, winners = self._history.records, self._winners
        removals = (records[name] for name in replaces if not records[name].is_write)
        deleted = {old: records[old] for removal in removals for old in removal.replaces if old in records}

        def is_undone(last: Record) -> bool:
            had = (winners.at(each.version)[:1] for each in write.candidates)
            forks = {fork.id: fork for shown in had for fork in winners.forks(shown, last)}.values()
            earlier = [self._evidence_in(fork.version) for fork in forks]
            return brings_back_lines(self.path, earlier, self._evidence_in(last.version), write.data)

        return [name for name, last in deleted.items() if last.is_write and is_undone(last)]

    def _put_back_what_stays(self, save: Record, doubt: Doubt) -> None:
        """At once, since `combine_rivals` may find a reason not to, and the doubt would then be a conflict."""
        base, newest = (self._winners_at(version)[:1] for version in (save.base, doubt.newest))
        with suppress(ContentMissing):
            data = combine_all(self.path, [*newest, save], lambda *_: base, self._content_to_combine)
            if data is not None:
                self._record_combination(data, (save.id, *doubt.kept))

    def _what_is_left_of_doubt(self, save: Record) -> OpenDoubt | None:
        if not save.doubt or not all(origin.is_anonymous for origin in self._winners.origins(save)):
            return None
        records, winners = self._history.records, self._winners_at(self.merged)
        standing = {winner.digest for winner in winners}

        def left(names: tuple[str, ...]) -> list[Line]:
            writes = [records[name] for name in names if name in records and records[name].is_write]
            if any(write.is_erased or write.id in self.forgotten for write in writes):
                return []
            first = {w.digest: w for w in sorted(writes, key=lambda write: write.seniority, reverse=True)}.values()
            return [Line(self._shown_text(write), next(iter(self._winners.origins(write)), write)) for write in first]

        kept = [] if save.digest in standing else left(save.doubt.kept)
        dropped = [line for line in left(save.doubt.dropped) if line.record.digest not in standing]
        return OpenDoubt(save, save.doubt, kept, dropped) if kept or dropped else None

    def _shown_text(self, write: Record) -> str:
        if (data := self._contents.read(write)) is None:
            return f"({ContentMissing(self, write).reason})"
        return f"({len(data)} bytes that are no text)" if as_text(data) is None else decode(data)[0]

    def combine_rivals(self) -> None:
        """Two appends to a log, or changes to different keys of a JSON file, are no conflict."""
        winners = self._winners_at(self.merged)
        if (
            not can_combine(self.path)
            or self._tried == winners
            or [c.kind for c in self._merge_conflicts()] != ["binary"]
        ):
            return
        writes = [winner for winner in winners if winner.is_write]
        lineages = [self._winners.lineage([write]) for write in writes]
        apart = {name: c for each in lineages for name, c in each.items() if not all(name in e for e in lineages)}
        if not all(map(self._has_a_sure_base, apart.values())):
            return  # its machine's journal may yet say
        if any(map(self._has_beaten_a_deletion, apart.values())):
            return  # what it kept of the deleted file would pass for an addition
        try:
            data = combine_all(self.path, writes, self._winners.forks, self._content_to_combine)
        except ContentMissing:
            return
        self._tried = winners
        if data is not None:
            self._record_combination(data, tuple(winner.id for winner in winners))

    def join_spellings(self) -> None:
        """Rivals that differ only in line ends or blank lines are no conflict. A shell chokes on CRLF, so LF wins."""
        winners = self._winners_at(self.merged)
        if [conflict.kind for conflict in self._merge_conflicts()] != ["binary"]:
            return
        with suppress(ContentMissing):
            contents = [self._content_to_combine(winner) for winner in winners if winner.is_write]
            texts = [data for data in contents if data is not None]
            if texts == contents and all(read_alike(texts[0], other) for other in texts[1:]):
                choose = max if self.path.lower().endswith((".bat", ".cmd")) else min
                data = choose(texts, key=lambda text: (text.count(b"\r\n"), len(text), text))
                self._record_combination(data, tuple(winner.id for winner in winners))

    def was_respelt(self, save: Version) -> bool:
        """Whether that save has given way only to another spelling of itself, by `join_spellings`."""
        own, now = self._winners_at(save), self._winners_at(self.merged)
        if len(own) != 1 or not now or not all(len(c.replaces) > 1 and own[0].id in c.replaces for c in now):
            return False
        is_joined = not any(change.agent or change.conflict or change.is_anonymous for change in now)
        return is_joined and read_alike(self._evidence_in(save), self._evidence_in(self.merged))

    def _record_combination(self, data: bytes, rivals: tuple[str, ...]) -> None:
        self.append(self.with_content(Record(kind=Kind.EDIT, base=self.merged, replaces=rivals), data))

    def _has_beaten_a_deletion(self, change: Record) -> bool:
        records = self._history.records
        return len({records[old].is_write for old in change.replaces if old in records}) > 1

    def _has_a_sure_base(self, change: Record) -> bool:
        """What a file that was found in the store lacks would be lost, were it taken to be made from a newer one."""
        if not change.is_anonymous or self._winners.origins(change):
            return True
        if change.additive or change.is_erased:
            return False
        data, base = self._evidence_in(change.version), self._winners_at(change.base)[:1]
        if not base:  # it may be an edit of the file that was here, from a machine whose clock is behind
            return data.startswith(self._evidence_in(Version(change.parents)))
        if data.startswith(before := self._evidence_in(change.base)):
            return True
        earlier = [old for old in self._winners.lineage(base).values() if old.digest not in ("", base[0].digest)]
        versions = [old.version for old in sorted(earlier, key=lambda old: old.order)[-_FEW:]] or [Version()]
        reading = self._weigh(data, [Candidate(version) for version in (*versions, change.base)])
        is_shown = not reading.doubt and reading.base.version == change.base
        return is_shown and not takes_out_entries(self.path, before, data)

    def _content_to_combine(self, change: Record) -> bytes | None:
        return None if change.is_erased or change.id in self.forgotten else self.saved(change) or b""

    def begun_on(self, machine: str) -> list[tuple[Record, bool]]:
        """The winning writes that go back to a file which that machine began, each with whether no other did."""
        self.load_all()
        writes = (winner for winner in self._winners_at(self.merged) if winner.is_write)
        makers = ((write, {root.machine for root in self._winners.beginnings_of(write)}) for write in writes)
        return [(write, len(machines) == 1) for write, machines in makers if machine in machines]

    def left_behind_by(self, removal: Record) -> list[Record]:
        """The removal's machine took away a file that it had begun. These are other versions of it, which still win."""
        if removal.is_write or len(self.winner_ids()) < 2:
            return []
        self.load_all()
        winners = self._winners
        taken = winners.beginnings_of(removal)
        own = (write for write, is_its_alone in self.begun_on(removal.machine) if is_its_alone)
        unaware = (w for w in own if not (w.act or w.conflict or removal.id in winners.lineage([w])))
        return [write for write in unaware if any(root in taken for root in winners.beginnings_of(write))]

    def digests_before(self, change: Record) -> list[str]:
        """Of the writes that it was made from, the latest first."""
        self.load_all()
        older = (old for old in self._winners.lineage([change]).values() if old.is_write and old is not change)
        return [old.digest for old in sorted(older, key=lambda old: old.order, reverse=True)]

    def capture_copy(self, write: Write) -> Version:
        """The copy is a rival, unless a winner has its content or someone replaced it knowingly."""
        self.load_all()
        settled = {old for change in self._winners.changes if not change.is_anonymous for old in change.replaces}
        settled |= self.winner_ids()
        digest = digest_of(write.data)
        if repeated := [c for c in self._winners.changes if c.id in settled and c.digest == digest]:
            return max(repeated, key=lambda change: (not change.is_erased, change.order)).version
        return self.capture(write)

    def same(self, one: Version, other: Version) -> bool:
        return self._replaceable(one) == self._replaceable(other)

    def _merge_conflicts(self) -> list[Conflict]:
        if len(winners := self._winners_at(self.merged)) < 2:
            return []
        rivals = [c for c in self._without_repeated_deletions(winners) if not self._deletes_a_namesake(c, winners)]
        first_of = {change.digest: change for change in reversed(rivals)}
        if len(first_of) < 2 or (rivals[0].conflict and len({change.conflict for change in rivals}) == 1):
            return []  # of two opposite verdicts one is shown, and the other is in history
        kind = "binary" if all(change.is_write for change in rivals) else "delete"
        sides = [Side(change, change.text) for change in rivals if first_of[change.digest] is change]
        return [Conflict(short_id(self.path, *sorted(first_of)), kind, sides, winners)]

    def _without_repeated_deletions(self, winners: list[Record]) -> list[Record]:
        """Two machines record one deletion, and a new file replaces one of the records. The other is no rival."""
        answered = {old for c in self._winners.changes if not c.is_write and c not in winners for old in c.replaces}
        return [c for c in winners if c.is_write or not answered.issuperset(c.replaces)]

    def _deletes_a_namesake(self, change: Record, winners: list[Record]) -> bool:
        """Ann and Bob each begin a file of one name. That Bob deletes his says nothing against hers."""
        writes = [winner for winner in winners if winner.is_write]
        if change.is_write or not writes or any(write.additive for write in writes):
            return False
        deleted, standing = (self._winners.with_other_readings(side) for side in ([change], writes))
        forks = (fork for one, other in product(standing, deleted) for fork in self._winners.forks([one], other))
        return not any(fork.is_write for fork in forks)
