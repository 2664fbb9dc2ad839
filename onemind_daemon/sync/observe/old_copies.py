"""A folder that was restored from a backup, or taken back through git, must not roll everyone else back.

Each file alone may only take back one save, which is ordinary work. So when an old version turns up, all that has
changed in its workspace or store is weighed together, and is held as one conflict. Where git or a restore has plainly
done it, one save is enough.
"""

import contextlib
import os
from collections.abc import Callable
from enum import Enum, auto
from itertools import islice
from pathlib import Path

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import ABSENT, Found, Signature, signature_of
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Kind, Record, Stamp, Version, digest_of
from onemind_daemon.merge.writes import Write
from onemind_daemon.store import layout, record_index
from onemind_daemon.store.home import Home
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.store.writers import Writers, change_key, text_key
from onemind_daemon.sync import manifest_edits, timers
from onemind_daemon.sync.context import Context, Survey
from onemind_daemon.sync.observe import restore_traces
from onemind_daemon.sync.observe.git_traces import WorkTree
from onemind_daemon.sync.observe.identify import Identifier, Outcome, candidates_of
from onemind_daemon.sync.observe.old_versions import OldVersion, old_version
from onemind_daemon.sync.policy import incidents, moves
from onemind_daemon.sync.policy.admission import hold_old_copy
from onemind_daemon.sync.policy.guards import is_workspace_wiped
from onemind_daemon.sync.replica import Replica, Role, Snapshot
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.json_edits import updated
from onemind_daemon.text.lenient_json import Unparsable, parse_object

_MANY_SAVES = 3
_PLAINLY_MANY_SAVES = 20
"""From here on, a survey spares itself the reading of each file's history."""
_SURVEY_LASTS_S = 0.5
_RESTORE_GOES_ON_S = 5.0
"""After the last file of it that we met."""


class Wait(Enum):
    FOR_THE_REST = auto()


class OldCopies:
    """For one look at one file."""

    def __init__(self, context: Context, document: Document, identifier: Identifier) -> None:
        self._context, self._document, self._identifier = context, document, identifier

    def judge(self, snapshot: Snapshot, found: Found) -> Outcome | Wait | None:
        """For new bytes in a replica. None if they are to be identified like any others."""
        context, document, replica, state = self._context, self._document, snapshot.replica, snapshot.state
        data = self._shared(snapshot, found)
        if data is None or not (old := _old_version_in(document, state, data)):
            return None
        if replica.role is Role.PLAIN and context.journal.segments.was_rewound(document.path):
            is_kept = document.accounts_for(data, old.version)
            return Outcome(old.version) if is_kept else Outcome(state.version, refused=True)
        may_be_late = replica.has_many_writers and _is_redelivery(document, found)  # no sync client writes a mirror
        if (may_be_late and document.is_in_transit(digest_of(data))) or self._was_announced(snapshot, found):
            return None
        survey = self._survey(snapshot, old, data, found)
        if not survey.is_rollback:
            may_grow = survey.is_busy and not (document.disputes.moves and document.holds(None, document.merged))
            may_grow &= document.path != layout.MANIFEST  # by its key, an old copy undoes only its own later saves
            must_wait = may_grow and not context.timers.over(document.path, replica.root, timers.RESTORE)
            return Wait.FOR_THE_REST if must_wait else None
        if self._journal_may_explain(replica):
            return Wait.FOR_THE_REST
        if not document.forgets or (document.holds(data, old.version) and not self._is_erased(old)):
            hold_old_copy(context, document, replica.agent, data, state.version)
        self._identifier.wrote_here = True
        return Outcome(state.version, refused=True)

    def _was_announced(self, snapshot: Snapshot, found: Found) -> bool:
        """A model that makes this very save with a tool means it."""
        document, home = self._document, Home(self._context.database.path.parent)
        intents = [i for i in Writers(home, document.path).intents() if str(snapshot.replica.location) in i.locations]
        if not intents:
            return False
        had = document.past_content(snapshot.state.version)
        before, after = (decode(data or b"")[0] for data in (had, found.data))
        return any(each.after == text_key(after) or each.change == change_key(before, after) != "" for each in intents)

    def note_if_rewritten(self, snapshot: Snapshot, found: Found) -> None:
        context, replica = self._context, snapshot.replica
        for _, before in context.states.signatures(replica.location).values():
            if before and before != ABSENT and before[:3] != signature_of(found.status)[:3]:
                context.rewritten[replica.root] = context.clock.elapsed()
                restore_traces.notice(context, replica.location, snapshot.state, before)

    def _is_erased(self, old: OldVersion) -> bool:
        """A hold would write what was forgotten into the journal again."""
        return any(self._document.history.records[head].is_erased for head in old.version.heads)

    def explains_absence(self, snapshot: Snapshot) -> bool | Wait:
        """For a replica that has gone missing. If True, it is to be placed again."""
        context, document, replica = self._context, self._document, snapshot.replica
        if replica.role is Role.PLAIN and context.journal.segments.was_rewound(document.path):
            return True
        survey = self._ongoing(replica, "")
        restore_traces.notice(context, replica.location, snapshot.state)
        is_restored = not survey and bool(snapshot.state.folders) and incidents.is_being_restored(context, replica.root)
        if is_restored and is_workspace_wiped(context, replica):
            return False
        if is_restored and not context.timers.over(document.path, (replica.location, "missing"), timers.MISSING):
            return Wait.FOR_THE_REST  # the restore may yet bring it
        if is_restored and moves.target_of(context, document.path):
            return False  # as when all of `memory/` is moved into a new folder of that name
        if not survey and ((tree := _work_tree_of(replica)) or is_restored):
            survey = self._survey_with(
                _Surveyor(context, replica, tree), replica, besides=None, is_spared=lambda: False
            )
        if not survey or not survey.is_rollback:
            return False
        if self._journal_may_explain(replica):
            return Wait.FOR_THE_REST
        skill = layout.skill_of(document.path)
        if skill and replica.anchor and skill not in survey.skills and not replica.anchor.exists():
            survey.skills.add(skill)
            self._hold_switching_off(replica.agent, survey.skills)
        if skill not in survey.skills:
            hold_old_copy(context, document, replica.agent, None, snapshot.state.version)
        self._identifier.wrote_here = True
        return True

    def _hold_switching_off(self, agent: str, skills: set[str]) -> None:
        """An agent that deletes a skill only switches it off for itself."""
        manifest = self._context.journal.document(layout.MANIFEST)
        with contextlib.suppress(Unparsable):
            content = parse_object(text := (manifest.content(manifest.merged) or b"").decode())
            manifest_edits.switch_skills(agent, dict.fromkeys(skills, False))(content)
            hold_old_copy(self._context, manifest, agent, updated(text, content).encode(), manifest.merged)
            self._context.timers.wake(layout.MANIFEST, 0)

    def _journal_may_explain(self, replica: Replica) -> bool:
        """Someone may have run `restore` or `undo` on another machine."""
        context = self._context
        may_be_delivered = replica.role is Role.PLAIN and bool(context.others)
        return may_be_delivered and not context.timers.over(replica.path, "old copy", timers.JOURNAL_LAG)

    def _shared(self, snapshot: Snapshot, found: Found) -> bytes | None:
        """None if the file is not simply a version of the shared one."""
        replica, state = snapshot.replica, snapshot.state
        if replica.role not in (Role.PLAIN, Role.WORKSPACE) or replica.is_private or not state.version.heads:
            return None
        if not (view := replica.view):
            return found.data
        last = LastGiven(self._document.past_content(state.version), state.view, self._document.all_lines)
        is_comparable = last.is_of(view) and not view.withholds(found.data, last)
        return view.to_shared(found.data, last) if is_comparable else None

    def _ongoing(self, replica: Replica, digest: str) -> Survey | None:
        """The last survey, if it speaks for this file."""
        context, now = self._context, self._context.clock.elapsed()
        if not (survey := context.surveys.get(replica.root)) or not survey.is_rollback:
            survey = incidents.unfinished_rollback(context, replica.root) or survey
        if not survey:
            return None
        context.surveys[replica.root] = survey
        is_covered = survey.files.pop(replica.location, None) == digest
        if survey.is_rollback and (is_covered or now < survey.until):
            survey.files[replica.location], survey.until = digest, max(survey.until, now + _RESTORE_GOES_ON_S)
            return survey
        return survey if is_covered and now < survey.until else None

    def _survey(self, snapshot: Snapshot, old: OldVersion, data: bytes, found: Found) -> Survey:
        replica = snapshot.replica
        restore_traces.notice(self._context, replica.location, snapshot.state)
        if survey := self._ongoing(replica, digest_of(found.data)):
            return survey
        surveyor = _Surveyor(self._context, replica, _work_tree_of(replica))
        surveyor.add_old(replica.location, self._document, old, found)
        return self._survey_with(surveyor, replica, replica.location, lambda: self._merge_spares_it(snapshot, data))

    def _survey_with(
        self, surveyor: "_Surveyor", replica: Replica, besides: Path | None, is_spared: Callable[[], bool]
    ) -> Survey:
        context = self._context
        surveyor.look_below(besides)
        survey = context.surveys[replica.root] = surveyor.result(is_spared)
        survey.is_busy |= context.clock.elapsed() < context.rewritten.get(replica.root, -1) + timers.RESTORE.seconds
        survey.until = context.clock.elapsed() + (_RESTORE_GOES_ON_S if survey.is_rollback else _SURVEY_LASTS_S)
        if survey.is_rollback:
            incidents.note_rollback(context, replica.root, survey)
            for path in surveyor.missing.values():
                context.timers.wake(path, 0)
        return survey

    def _merge_spares_it(self, snapshot: Snapshot, data: bytes) -> bool:
        """A stale buffer is taken to be based on itself, and then undoes nothing."""
        if snapshot.replica.role is Role.PLAIN:
            return False
        base = self._document.base_of(Write(data, candidates_of(snapshot.state, snapshot.state.version)))
        return self._document.holds(data, base)


class _Surveyor:
    def __init__(self, context: Context, replica: Replica, tree: WorkTree | None) -> None:
        self._context, self._root, self._agent, self._tree = context, replica.root, replica.agent, tree
        self._is_store = replica.role is Role.PLAIN
        self._went_back: dict[Path, tuple[str, Version]] = {}
        self._old: list[OldVersion] = []
        self._files: dict[Path, str] = {}
        self._returned: set[str] = set()
        self._redeliveries = self._touched = self._undone = 0
        self.missing: dict[Path, str] = {}

    def add_old(self, location: Path, document: Document, old: OldVersion, found: Found) -> None:
        self._files[location], self._went_back[location] = digest_of(found.data), (document.path, old.version)
        if document.holds(None, document.merged):
            self._returned.add(document.path)
        elif document.path != layout.MANIFEST:  # switching skills brings old versions of it back all the time
            self._old.append(old)
            self._undone += old.undoes
        if self._is_store and _is_redelivery(document, found) and document.path not in self._returned:
            self._redeliveries += 1

    def look_below(self, besides: Path | None) -> None:
        for name, (path, before) in self._context.states.signatures(self._root).items():
            self._context.breathe()
            try:
                now = signature_of(os.lstat(name))
            except OSError:
                now = ABSENT
            if now != before and (location := Path(name)) != besides and (known := self._context.states.at(location)):
                self._look_at(location, path, known[1], before)

    def _look_at(self, location: Path, path: str, state: ReplicaState, before: Signature | None) -> None:
        journal, found = self._context.journal, reading.look(location)
        if found is None and state.digest and not state.pending and journal.has(path):
            self._files[location], self.missing[location] = "", path
            self._went_back[location] = path, Version()
        elif isinstance(found, Found) and digest_of(found.data) == state.digest:
            self._touched += before is not None
        elif isinstance(found, Found) and self._is_plainly_a_rollback():
            self._files[location] = digest_of(found.data)  # its own look will tell whether it is an old version
        elif isinstance(found, Found) and (old := _old_version_in(journal.document(path), state, found.data)):
            self.add_old(location, journal.document(path), old, found)
        else:
            return
        restore_traces.notice(self._context, location, state, before)

    def _is_plainly_a_rollback(self) -> bool:
        return self._undone >= _PLAINLY_MANY_SAVES and self._redeliveries < len(self._files)

    def result(self, merge_spares_it: Callable[[], bool]) -> Survey:
        others = len(self._files) - 1
        if self._redeliveries == len(self._files):
            return Survey(self._files)  # the sync client brings such files every day, and they are simply replaced
        if 0 < (undone := self._undone) < _MANY_SAVES:
            since = min(old.time for old in self._old if old.undoes)
            undone += sum(self._came_after(path, since) for path in self.missing.values())
        is_plain = undone >= _MANY_SAVES or self._was_restored() or self._has_git_undone_others()
        is_rollback = is_plain and bool(others or not merge_spares_it())
        # Git writes its reflog last, so it may be at work and have left no trace yet.
        return Survey(self._files, is_rollback, is_busy=bool(others or self._touched or self._tree))

    def _was_restored(self) -> bool:
        """A skill that is put back counts as reinstalled, which undoes nobody's work."""
        has_notes = not all(layout.skill_of(path) for path, _ in self._went_back.values())
        return has_notes and incidents.is_being_restored(self._context, self._root)

    def _has_git_undone_others(self) -> bool:
        if not (tree := self._tree):
            return False
        skills = {layout.skill_of(path) for path in self.missing.values()}
        is_at_stake = len(skills) > 1 or not all(skills)  # removing one skill only switches it off for this agent
        was_cleaned = is_at_stake and tree.has_cleaned(self._root, [*self.missing, *self._just_deleted()])
        return any(
            ((was_cleaned and location in self.missing) or tree.has_reset(location)) and self._undoes_others(*back)
            for location, back in self._went_back.items()
        )

    def _just_deleted(self) -> list[Path]:
        """Notes that went together may have their looks a moment apart."""
        context = self._context
        removals = record_index.latest_departures(context.database, layout.MEMORY, record_index.LATEST_ROWS)
        paths = {
            r.path for r in removals if r.agent == self._agent and context.clock.now() - r.time < _RESTORE_GOES_ON_S
        }
        return [at for path in paths for at in context.states.of(path) if self._root in at.parents]

    def _undoes_others(self, path: str, version: Version) -> bool:
        """If that file goes back to that version."""
        document, writer = self._context.journal.document(path), (self._agent, self._context.journal.name)
        is_kept = document.history.shown_by(version)
        saves = (r for r in document.history.records.values() if r.is_write or r.kind == Kind.REMOVE)
        return any((s.agent, s.machine) != writer and not is_kept(s) and not _repeats_one(document, s) for s in saves)

    def _came_after(self, path: str, time: float) -> bool:
        """A note that gets its old name back does not count."""
        records = self._context.journal.document(path).history.records.values()
        return all(record.time >= time and record.moved_from not in self._returned for record in records)


def _work_tree_of(replica: Replica) -> WorkTree | None:
    return WorkTree.around(replica.location.parent) if replica.role is Role.WORKSPACE else None


def _repeats_one(document: Document, save: Record) -> bool:
    """A machine found it in the store, ahead of its writer's own record."""
    alike = document.stamped_with(save.stamp.digest) if save.is_anonymous and save.stamp else ()
    return not all(record.is_anonymous for record in alike)


def _old_version_in(document: Document, state: ReplicaState, data: bytes) -> OldVersion | None:
    try:
        old = None if document.holds(data, document.merged) else old_version(document, data, state.version)
    except Unparsable:
        return None
    if not old:
        return None
    # A writer whose save left a doubt settles that by making the same save again.
    saves = (save for held in state.trail[:1] for save in islice(document.loaded_history.saves_in(held.version), 1))
    return None if any(save.doubt and document.holds(data, save.version) for save in saves) else old


def _is_redelivery(document: Document, found: Found) -> bool:
    return bool(document.stamped_as(Stamp(digest_of(found.data), found.mtime_ns)))
