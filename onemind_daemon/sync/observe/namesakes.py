"""Two unrelated skills that were given one name on two machines stay two.

The machine that made the later one moves it to another name, with its scripts and its agents' switches. That is one
act, which takes back what the machine saved under the old name. In its agents' workspaces it keeps its folder.
"""

import contextlib
import json
import os
from collections.abc import Iterator
from itertools import count

from msgspec import Struct

from onemind_daemon.merge.diff.form import essence, is_heading
from onemind_daemon.merge.diff.likeness import words
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.lines.slots import slots_of
from onemind_daemon.merge.records import Kind, Record, Version
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.merge.whole.document import WholeDocument
from onemind_daemon.store import layout
from onemind_daemon.store.machines import FORMAT
from onemind_daemon.sync import manifest_edits
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.observe import parted_skills
from onemind_daemon.sync.replica import Snapshot
from onemind_daemon.sync.timers import Delay
from onemind_daemon.text.encoding import decode

_OTHER_FILES_READ = Delay(0.05, hurried=0.01)
"""The skill's other files are read in the same pass as its SKILL.md, and may hold saves."""
_DELETION_BELIEVED = Delay(20, hurried=0.3, retry=0.2)
_AWAITED_S = 7 * 86_400
"""Changes to a skill wait for the machine that is to part it, unless that has been silent for this long."""


def keep_apart(context: Context, document: Document, snapshots: list[Snapshot]) -> list[Snapshot]:
    """Returns the replicas that must be left alone for now, so that our agents are not handed the other skill."""
    if not (name := layout.skill_of(document.path)):
        return []
    with contextlib.suppress(ContentMissing):
        parted_skills.pass_on(context, name, document)
    is_awaited = False
    for ours, theirs in _namesakes_in(context, document):
        if _gives_way(context, ours) and document.path == layout.skill_file(name):
            delay = _DELETION_BELIEVED if _has_lost_a_file(context, name) else _OTHER_FILES_READ
            if context.timers.over(document.path, "namesake", delay):
                _part(context, name, ours, theirs)
            return snapshots
        is_awaited |= _will_give_way(context, ours) and not document.forgets
    return [each for each in snapshots if is_awaited and each.found and not each.replica.is_leaving]


def were_parted(context: Context, name: str, new_name: str) -> bool:
    old, new = (context.journal.document(layout.skill_file(each)).history.records for each in (name, new_name))
    return bool({record.act for record in old.values() if record.act} & {record.act for record in new.values()})


def may_belong_to_two(context: Context, document: Document) -> bool:
    """Whether the file's rival versions may be those of two skills, which are yet to be parted."""
    return any(_namesakes_in(context, document))


def _namesakes_in(context: Context, document: Document) -> Iterator[tuple["_Side", "_Side"]]:
    """The skills that are yet to be parted, if this file of theirs has rival versions."""
    if name := layout.skill_of(document.path):
        has_two_winners = isinstance(document, WholeDocument) and len(document.winner_ids()) > 1
        has_rivals = has_two_winners or (isinstance(document, LineDocument) and len(_starts(document)) > 1)
        if has_rivals and isinstance(main := context.journal.document(layout.skill_file(name)), LineDocument):
            yield from _unrelated(main)


class _Side:
    """One machine's own file, as far as it got before it met the other's."""

    def __init__(self, document: LineDocument, start: Record, rival: Record | None) -> None:
        self.document, self.start, history = document, start, document.history
        their_lines = _telling(document.content(rival.version)) if rival else set()
        their_lines -= _telling(document.content(start.version))
        writes = document.weave.writes
        early = [w for w in writes if w.is_anonymous and w is not start and their_lines & _written_by(w)]
        foreign = [rival, *early] if rival else []  # their plain file may have come ahead of its journal
        shown = ((write, history.shown_by(write.version)) for write in writes if history.knows(write, start))
        saves = [write for write, shows in shown if shows(start) and not any(map(shows, foreign))] or [start]
        last = max(saves, key=lambda save: (not save.is_anonymous, save.order))
        has_met = any(history.knows(save, other) for save in saves for other in foreign)
        self.version = last.version if has_met else Version(tuple(save.id for save in saves))
        self.data = document.content(self.version) or b""


def _unrelated(document: LineDocument) -> Iterator[tuple[_Side, _Side]]:
    """Each beginning of the file, with an earlier one that it knew nothing of and has nothing to do with."""
    history, starts = document.history, _starts(document)
    if len(starts) > 1:  # of three, one may have moved already
        taken_back = {save for record in history.records.values() for save in record.undoes}
        starts = [start for start in starts if start.id not in taken_back]
    for age, later in enumerate(starts):
        for earlier in (start for start in starts[:age] if start.machine != later.machine):
            # A skill that is yet to be parted is not placed, so an agent may miss one that its machine knows.
            is_unaware = history.concurrent(later, earlier) or (bool(later.agent) and not later.base.heads)
            if is_unaware and not _was_taken_as_one(document, later, earlier):
                ours, theirs = _Side(document, later, earlier), _Side(document, earlier, later)
                if not is_one_skill(ours.data, theirs.data):
                    yield ours, theirs


def _starts(document: LineDocument) -> list[Record]:
    """The writes that began the file as it is now, without those that only found another machine's."""
    history = document.history
    removals = [record for record in history.records.values() if record.kind == Kind.REMOVE]

    def is_start(write: Record) -> bool:
        return not write.base.heads or (bool(removals) and document.holds(None, write.base))

    writes = [record for record in history.records.values() if record.is_write and record.runs and is_start(record)]
    alive = [write for write in writes if not any(history.knows(removal, write) for removal in removals)]
    return sorted((w for w in alive if not _repeats_another(document, w)), key=lambda write: write.seniority)


def _repeats_another(document: LineDocument, write: Record) -> bool:
    if not (write.is_anonymous and write.stamp):
        return False
    alike = (r for r in document.stamped if r.stamp and r.stamp.digest == write.stamp.digest)
    return write.additive or any(record.seniority < write.seniority for record in alike)


def _was_taken_as_one(document: LineDocument, later: Record, earlier: Record) -> bool:
    """The later one's machine has since edited the two as one, or parted them."""
    history = document.history
    edits = (r for r in history.records.values() if r.kind == Kind.EDIT and r.machine == later.machine)
    shown = (history.shown_by(edit.base) for edit in edits if history.knows(edit, earlier))
    return any(shows(earlier) and shows(later) for shows in shown)


def is_one_skill(one: bytes, other: bytes) -> bool:
    """They were installed from one source, or most lines of the shorter are in both."""
    ours, theirs = _Gist.of(one), _Gist.of(other)
    if not (ours.lines and theirs.lines) or (ours.source and ours.source == theirs.source):
        return True
    return 2 * len(ours.lines & theirs.lines) > min(len(ours.lines), len(theirs.lines))


def likeness(one: bytes, other: bytes) -> float:
    """The share of the longer SKILL.md's lines that both have. A private fork is like no shared skill."""
    ours, theirs = _Gist.of(one), _Gist.of(other)
    if ours.private_to != theirs.private_to:
        return 0
    return share_in_common(ours.lines, theirs.lines)


def share_in_common(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one), len(other), 1)


def telling_lines(skill_file: bytes) -> set[str]:
    """Those by which one skill is told from another."""
    return _Gist.of(skill_file).lines


class _Gist(Struct, frozen=True):
    lines: set[str] = set()
    source: str = ""
    private_to: str = ""

    @classmethod
    def of(cls, skill_file: bytes) -> "_Gist":
        from onemind_daemon.store import lenient_yaml, skill_header

        try:
            header = skill_header.read(decode(skill_file)[0])
        except lenient_yaml.OverLimit:
            return cls()
        text = f"{header.text('description')}\n{header.body}"
        return cls(_telling(text.encode()), header.source, header.marker("private_to"))


def _telling(data: bytes | None) -> set[str]:
    return {essence(line) for line in decode(data or b"")[0].split("\n") if words(line) and not is_heading(line)}


def _written_by(write: Record) -> set[str]:
    return {essence(line) for run in write.runs for line in run.lines}


def _gives_way(context: Context, ours: _Side) -> bool:
    """What was found in the store is surely this machine's only if no third one could have made it."""
    is_ours = ours.start.machine == context.journal.name
    return is_ours and (not ours.start.is_anonymous or len(context.others) == 1)


def _has_lost_a_file(context: Context, name: str) -> bool:
    """Its deletion is yet to be recorded, and moving the skill now would bring it back."""
    paths = context.journal.files(f"{layout.SKILLS}/{name}")
    replicas = (replica for path in paths for replica in context.states.of(path).items())
    return any(state.digest and not os.path.lexists(location) for location, state in replicas)


def _will_give_way(context: Context, side: _Side) -> bool:
    """Another machine made it, and can be expected to move it."""
    lately = context.clock.now() - _AWAITED_S
    awake = (m.card.name for m in context.others if m.last_heard > lately and m.card.format == FORMAT)
    return not side.start.is_anonymous and side.start.machine in awake


def _part(context: Context, name: str, ours: _Side, theirs: _Side) -> None:
    journal = context.journal
    documents = list(map(journal.document, journal.files(f"{layout.SKILLS}/{name}")))
    own_saves = tuple(save.id for document in documents for save in _saves_on(journal.name, document))

    def annotate(record: Record) -> None:
        """So `undo` takes what keeps the name for the other maker's work alone."""
        record.undoes = own_saves if record.path == ours.document.path else ()

    with journal.one_act(annotate):
        _move_out(context, name, documents, ours, theirs)


def _saves_on(machine: str, document: Document) -> Iterator[Record]:
    """Since the file was last deleted."""
    history = document.history
    removals = [record for record in history.records.values() if record.kind == Kind.REMOVE]
    saves = (r for r in history.records.values() if r.is_write and r.machine == machine and not r.is_anonymous)
    return (save for save in saves if not any(history.knows(removal, save) for removal in removals))


def _move_out(context: Context, name: str, documents: list[Document], ours: _Side, theirs: _Side) -> None:
    journal, agent = context.journal, ours.start.agent
    names = (f"{name}-{agent or journal.name}" + (f"-{number}" if number > 1 else "") for number in count(1))
    new_name = next(other for other in names if not journal.files_ever_at(f"{layout.SKILLS}/{other}"))
    for document in documents:
        data = _withdraw(ours, theirs) if document.path == ours.document.path else _take_from(document, journal.name)
        if data is not None:
            moved = journal.document(layout.in_skill(new_name, document.path))
            moved.overwrite(data, agent)
            moved.set_executable(document.executable, agent)
            context.timers.wake(document.path, 0)
            context.timers.wake(moved.path, 0)
    for user, only_here in _enabled_here(context, name, agent):
        keeps_both = user == theirs.start.agent or not only_here  # one agent may live on both machines
        folder = manifest_edits.in_force(context).entry(user).skill_folders.get(name, name)
        manifest_edits.edit(context, manifest_edits.keep_in_folder(user, new_name, folder))
        manifest_edits.edit(context, manifest_edits.switch_skills(user, {new_name: True, name: keeps_both}))
    context.timers.wake(layout.MANIFEST, 0)
    context.log("kept both skills", agent=agent, skill=name, renamed=new_name)


def _take_from(document: Document, machine: str) -> bytes | None:
    """Takes that machine's version out of one of the skill's other files. None if it has none."""
    if isinstance(document, WholeDocument):
        # What was only found in the store may be the other skill's file, ahead of its journal.
        for write, is_ours_alone in sorted(document.begun_on(machine), key=lambda found: found[0].is_anonymous):
            try:
                data = document.saved(write)
            except ContentMissing:
                return None
            if is_ours_alone:
                document.remove(write.version, "")
            return data
    elif isinstance(document, LineDocument):
        starts = _starts(document)
        if start := next((start for start in starts if start.machine == machine), None):
            if rival := next((other for other in starts if other.machine != machine), None):
                return _withdraw(_Side(document, start, rival), _Side(document, rival, start))
            data = document.content(document.merged)
            document.overwrite(None)
            return data
    return None


def _withdraw(ours: _Side, theirs: _Side) -> bytes:
    """Returns our file, without the lines that were deleted on our machine while it showed both."""
    document, weave = ours.document, ours.document.weave
    edits = (save for save in weave.writes if save.kind == Kind.EDIT and save.machine == ours.start.machine)
    deleted = weave.places(slot for save in edits for slot in save.deleted)
    lines = [weave.slots[slot].text for slot in document.versions.get(ours.version).slots if slot not in deleted]
    document.withdraw(ours.version, theirs.version, "")
    return document.grammar.join(lines).encode()


def _enabled_here(context: Context, name: str, maker: str) -> list[tuple[str, bool]]:
    """The agents for which this machine enabled the skill, each with whether no other machine did.

    Its `maker` may have had the name enabled already, for the other skill.
    """
    document, found = context.journal.document(layout.MANIFEST), []
    assert isinstance(document, LineDocument)
    weave, dead = document.weave, document.weave.resolve().dead
    for agent in manifest_edits.in_force(context).agents:
        line = document.grammar.split(json.dumps({"agents": {agent: {"skills": [name]}}}))[-1]
        alive = set(weave.like(line)) - dead
        # Two machines that make the same switch from the same version write one line.
        saves = [save for save in weave.writes if any(slot.id in alive for slot in slots_of(save))]
        machines = {save.machine for save in [each for each in saves if not each.is_anonymous] or saves}
        if context.journal.name in machines or (machines and agent == maker):
            found.append((agent, machines == {context.journal.name}))
    return found
