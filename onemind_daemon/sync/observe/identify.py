"""Turning the bytes that were found in a replica into a version, and into a record if they are a save."""

from dataclasses import dataclass, replace

from onemind_daemon.adapters.base import LastGiven, View
from onemind_daemon.disk.reading import Found
from onemind_daemon.merge.diff.form import is_heading
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.likeness import is_distinctive
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import REWRITTEN_MTIME_S, Stamp, Version, digest_of
from onemind_daemon.merge.writes import Candidate, Source, Write
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Manifest, parse_manifest
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.store.settings import Attach
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.excerpt import Excerpt, as_addition
from onemind_daemon.sync.observe import file_times, late_files
from onemind_daemon.sync.observe.held_back import choose_view
from onemind_daemon.sync.observe.manifest_base import has_old_key, with_named_base
from onemind_daemon.sync.observe.named import named_base
from onemind_daemon.sync.policy import guards
from onemind_daemon.sync.policy.admission import Admission
from onemind_daemon.sync.policy.forgetting import without_forgotten
from onemind_daemon.sync.policy.personas import is_persona
from onemind_daemon.sync.replica import Replica, Role, Snapshot
from onemind_daemon.text.encoding import decode, require_text

LINK_OVERLAP_S = 1.0
"""For this long after a linked file changed, one of its writers may still hold what it was before."""
_READ_TO_SAVE_S = 0.25
"""A version that arrived this shortly before a save was probably not read for it."""
_YOUNG_S = 3600
"""For this long after a new file came, an agent may begin it too, having last looked before that."""
_TRAVELS_S = 86_400
"""A file that comes within this long of being begun is new. Machines sleep, and their clocks differ."""


@dataclass(frozen=True)
class Previous:
    """What a file was before it changed."""

    version: Version
    view: str


@dataclass(frozen=True)
class Outcome:
    version: Version
    is_write: bool = False
    withholding: bool = False
    refused: bool = False
    """It is in a hold, and the shared text is to be put back."""


class Identifier:
    """For one look at one file."""

    def __init__(self, context: Context, document: Document, manifest: Manifest) -> None:
        self._context, self._document = context, document
        self._captured_from_links: list[Candidate] = []
        """Another link's writer may have built on these before we looked."""
        self.admission = Admission(context, document, manifest)
        self.wrote_here = False

    def identify(self, snapshot: Snapshot, found: Found, previous: Previous, in_place: bool) -> Outcome:
        """Raises Unparsable for a broken manifest, and for Markdown that is not text."""
        self._validate(found.data)
        choose_view(self._context, self._document, snapshot, found.data)
        replica = snapshot.replica
        if replica.has_many_writers:
            return self._in_linked_file(snapshot, found, previous, in_place)
        if replica.view and replica.view.is_partial:
            return self._in_part(replica, replica.view, found, previous)
        excerpt = None if replica.is_private or snapshot.state.cut else snapshot.excerpt
        if excerpt and excerpt.may_be_one(found.data):
            outcome = self._in_excerpt(snapshot, excerpt, found, previous)
            if outcome.version.heads and not outcome.refused:
                excerpt.note(outcome.version, found.data, is_save=True)
            return outcome
        return self._in_mirror(snapshot, found, previous)

    def conflict_copy(self, found: Found, plain: ReplicaState) -> Version:
        document = self._document
        self._validate(found.data)
        if document.holds(found.data, document.merged):
            return document.merged
        stamp = Stamp(digest_of(found.data), found.mtime_ns)
        write = Write(found.data, (), Source.COPY, "", stamp, found.mtime_ns)
        write = without_forgotten(self._context, document, write)
        if document.path == layout.MANIFEST:
            named = with_named_base(document, replace(write, candidates=[Candidate(plain.version)]), plain, True)
            write = named if named.base_key else write
        version = document.capture_copy(write)
        if document.has_expired(version):
            self.admission.hold_return(found.data)
        return version

    def deletion(self, replica: Replica, had: Version) -> Version | None:
        """None if the deletion is held."""
        self.wrote_here = True
        document = self._document
        base = document.merged if document.same(had, document.merged) else had
        return self.admission.admit_deletion(replica, base)

    def _validate(self, data: bytes) -> None:
        if self._document.path == layout.MANIFEST:
            parse_manifest(data)
        elif layout.is_markdown(self._document.path):
            require_text(data)

    def _in_part(self, replica: Replica, view: View, found: Found, previous: Previous) -> Outcome:
        """The view makes the change to one version, so there is no base to guess."""
        document = self._document
        base = previous.version if LastGiven(None, previous.view).is_of(view) else document.merged
        before = document.content(base)
        last = LastGiven(before, previous.view, document.all_lines)
        shared, withholding = view.to_shared(found.data, last), view.withholds(found.data, last)
        if shared is None or document.holds(shared, base):
            return Outcome(base, withholding=withholding)
        outcome = self._record(replica, Write(shared, [] if before is None else [Candidate(base)]), base)
        return replace(outcome, withholding=withholding)

    def _in_excerpt(self, snapshot: Snapshot, excerpt: Excerpt, found: Found, previous: Previous) -> Outcome:
        """What was left out is put back as one version had it, so the merge may choose only bases that agree."""
        document, replica, had, data = self._document, snapshot.replica, previous.version, found.data
        view, named = replica.view or excerpt, named_base(self._context, document, snapshot, found)
        candidates = [Candidate(named)] if named else candidates_of(snapshot.state, had)
        origin = excerpt.trace(data, [each.version for each in candidates], is_named=bool(named))
        base = origin.version if origin else document.merged
        last = LastGiven(document.content(base), previous.view)
        shared, withholding = view.to_shared(data, last), view.withholds(data, last)
        if shared is None or (replica.is_template(data) and not origin):
            return Outcome(had, withholding=withholding)
        if origin and guards.is_wipe(replica, MARKDOWN.join(excerpt.lines_of(origin)).encode(), data):
            self.wrote_here = True
            self.admission.hold_cut(replica, shared, base)
            return Outcome(had, withholding=withholding, refused=True)
        bases = [
            each for each in candidates if each.version == base or excerpt.is_safe_base(each.version, data, shared)
        ]
        if document.holds(shared, base) and (not origin or bases[-1].version == base):
            return Outcome(base, withholding=withholding)
        write = Write(shared, bases) if origin else Write(shared, [Candidate(base)], only_adds=True)
        return replace(self._record(replica, write, base), withholding=withholding)

    def _in_mirror(self, snapshot: Snapshot, found: Found, previous: Previous) -> Outcome:
        document, replica, had = self._document, snapshot.replica, previous.version
        if replica.is_template(found.data) and document.holds(None, had):
            return Outcome(Version())
        shared, withholding = found.data, False
        if view := replica.view:
            edited = self._most_like(view, found.data, candidates_of(snapshot.state, had)) if view.hides_text else had
            last = LastGiven(document.past_content(edited), previous.view)
            withholding = view.withholds(found.data, last)
            if (translated := view.to_shared(found.data, last)) is None:
                return Outcome(had, withholding=withholding)
            shared = translated
            if view.hides_text and self._is_wiped(replica, view, last, found.data, shared):
                self.wrote_here = True
                self.admission.hold_cut(replica, shared, had)
                return Outcome(had, withholding=withholding, refused=True)
        if known := self._already_known(shared, snapshot.state, had):
            return replace(known, withholding=withholding)
        if named := named_base(self._context, document, snapshot, found):
            return replace(self._record(replica, Write(shared, [Candidate(named)]), had), withholding=withholding)
        candidates = candidates_of(snapshot.state, had)
        is_first = bool(candidates) and not snapshot.state.has_written
        knows_of_it = is_first and replica.top_name  # its framework puts it in every prompt
        write = Write(shared, candidates, is_first=is_first, may_predate=bool(candidates) and not knows_of_it)
        came_at = next((held.at for held in snapshot.state.trail), 0)
        write = replace(write, is_young=write.is_first and not replica.top_name and self._has_just_begun(came_at))
        if not write.candidates and (ancestor := self._ancestor(shared, replica.agent)):
            write = replace(write, candidates=[Candidate(ancestor)], only_adds=True)
        return replace(self._record(replica, write, had), withholding=withholding)

    def _is_wiped(self, replica: Replica, view: View, last: LastGiven, data: bytes, shared: bytes) -> bool:
        """By what its writer saw. With the hidden text put back, the guards would take it for an edit."""
        if not last.shared or shared in (data, last.shared):
            return False
        return guards.is_wipe(replica, view.to_local(last.shared, None, LastGiven(None)), data)

    def _most_like(self, view: View, data: bytes, candidates: list[Candidate]) -> Version:
        """As the view shows them. Of equals, the newest. A file with no known past may be a version, unedited."""

        def differing_lines(version: Version) -> int:
            shown = view.to_local(self._document.past_content(version) or b"", None, LastGiven(None))
            return len(set(decode(shown)[0].splitlines()) ^ set(decode(data)[0].splitlines()))

        if not candidates:
            recent = self._document.merged, *self._document.recent_versions()
            return next((version for version in recent if not differing_lines(version)), Version())
        return min((each.version for each in reversed(candidates)), key=differing_lines)

    def _has_just_begun(self, came_at: float = 0) -> bool:
        """`came_at` is when it reached a mirror.

        A note that no agent is known to have begun does not count, since a wrong guess would keep both texts.
        """
        first = next(iter(self._document.loaded_history.records.values()), None)
        if not first or (not first.agent and layout.is_markdown(first.path)):
            return False
        begun = first.stamp.mtime_ns / 1e9 if first.stamp else first.time
        return self._context.clock.now() - max(begun, min(came_at, begun + _TRAVELS_S)) < _YOUNG_S

    def _in_linked_file(self, snapshot: Snapshot, found: Found, previous: Previous, in_place: bool) -> Outcome:
        """In the plain file, or where a link to it was. Its writer may be anyone, on any machine."""
        context, document, replica, state = self._context, self._document, snapshot.replica, snapshot.state
        stamp, had, is_plain = (
            Stamp(digest_of(found.data), found.mtime_ns),
            previous.version,
            replica.role is Role.PLAIN,
        )
        if arrived := is_plain and not in_place and bool(context.others):
            file_times.note_arrival(context, document, stamp)
        if known := self._written_before(snapshot, found, stamp, had, in_place):
            return known
        if replica.is_template(found.data) and document.holds(None, had):
            return Outcome(Version())
        # A hand edit that changes nothing is recorded too: it needs its own key, and its editor may save again.
        is_hand_edit = replica.path == layout.MANIFEST and has_old_key(found.data)
        if not is_hand_edit and (known := self._already_known(found.data, state, had)):
            if is_plain and in_place and known.is_write and known.version == document.merged:
                document.announce(stamp)  # or a machine that is further on would take it for a deletion
            return known
        may_be_retimed = arrived and not file_times.are_kept(context)
        # Content that was here lately may be someone's undo, unless another machine's copy of it is on its way.
        if may_be_retimed and (stamp.digest not in state.recent_digests or document.is_in_transit(stamp.digest)):  # noqa: SIM102
            if known := self._as_stamped(found, stamp, document.stamped_as(stamp, REWRITTEN_MTIME_S)):
                return known
        return self._save_in_linked_file(snapshot, stamp, found, had, in_place, arrived)

    def _written_before(
        self, snapshot: Snapshot, found: Found, stamp: Stamp, had: Version, in_place: bool
    ) -> Outcome | None:
        """A file with this very content and time is in the journal."""
        if snapshot.replica.role is not Role.PLAIN:
            # No sync client delivers into a workspace, so there a nearly equal time is a save of its own.
            return self._as_stamped(found, stamp, self._document.stamped_as(stamp, 0, had))
        saved_on = had if in_place and not self._context.shares_mount else None
        is_exact = saved_on and stamp.mtime_ns % 10**9  # it was written here, and nothing has rounded its time
        known = self._as_stamped(found, stamp, self._document.stamped_as(stamp, 0 if is_exact else None, saved_on))
        if known and late_files.is_put_back(self._context, self._document, snapshot.state, found.data, stamp):
            self.admission.hold_return(found.data)
        return known

    def _as_stamped(self, found: Found, stamp: Stamp, version: Version | None) -> Outcome | None:
        document = self._document
        if version and document.has_expired(version):
            if not document.is_in_transit(stamp.digest):
                self.admission.hold_return(found.data)  # from a backup, and the only copy of its text
        elif version and document.path == layout.MANIFEST and not document.accounts_for(found.data, version):
            return None  # format 1 recorded it without its comments
        return Outcome(version) if version else None

    def _save_in_linked_file(
        self, snapshot: Snapshot, stamp: Stamp, found: Found, had: Version, in_place: bool, arrived: bool
    ) -> Outcome:
        """`arrived` says that a sync client may have brought it."""
        context, replica, state = self._context, snapshot.replica, snapshot.state
        candidates = self._candidates_in_linked_file(state, had, stamp.mtime_ns / 1e9, arrived)
        if named := named_base(context, self._document, snapshot, found):
            candidates, foreign = [Candidate(named)], False
        elif replica.role is Role.PLAIN:
            foreign = not in_place or context.shares_mount
        else:
            # Saved over a symlink, it may stand on a state of the plain file that came and went unseen.
            foreign = bool(candidates) and (context.shares_mount or (replica.attach is Attach.SYMLINK and state.linked))
            candidates = candidates and [*candidates, *self._captured_from_links]
        source, wrote_here = Source.UNKNOWN if foreign else Source.LOCAL, self.wrote_here
        write = Write(found.data, candidates, source, stamp=stamp, mtime_ns=stamp.mtime_ns)
        if arrived and not named and not replica.top_name and self._has_just_begun():
            write = replace(write, is_first=True, is_young=True)  # another device may have begun it too
        if replica.path == layout.MANIFEST:
            write = with_named_base(self._document, write, state, arrived)
        outcome = self._record(replica, write, had)
        self._captured_from_links.append(Candidate(outcome.version, opened=False))
        self.wrote_here = wrote_here or not arrived
        return replace(outcome, is_write=outcome.is_write and not arrived)

    def _candidates_in_linked_file(
        self, state: ReplicaState, had: Version, saved_at: float, arrived: bool
    ) -> list[Candidate]:
        candidates = candidates_of(
            state, had, float("inf") if self._context.timers.hurry else saved_at - _READ_TO_SAVE_S
        )
        if arrived:  # another device opens a file of its own
            candidates = [replace(candidate, opened=True) for candidate in candidates]
        later = (
            {held.version for held in state.trail if held.at > saved_at}
            if arrived and self._document.was_ever_stamped
            else ()
        )
        return [candidate for candidate in candidates if candidate.version not in later]

    def _already_known(self, data: bytes, state: ReplicaState, had: Version) -> Outcome | None:
        document = self._document
        # Deletions found in the store apply only once confirmed. A save that puts such a line back is recorded
        # although the merge still has the line, or confirming would delete it.
        merged = [] if document.undecided() and had.written else [document.merged]
        # A file with no known past may simply be behind: after a move, or a lost database.
        # A deleted one comes back all the same, unless it is a project's, whose folders join with nobody's say.
        may_be_behind = (state.agent and layout.project_in(document.path)) or not document.holds(None, document.merged)
        earlier = document.recent_versions() if may_be_behind and not had.heads else []
        for version in (had, *merged, *earlier):
            if document.holds(data, version) and (version == had or not document.has_expired(version)):
                return Outcome(version, is_write=version != had and bool(state.digest))
        return None

    def _ancestor(self, data: bytes, agent: str) -> Version | None:
        """For a note that was once in step, and was edited while its agent was detached or its path ignored."""
        document = self._document
        if not layout.is_markdown(document.path) or document.holds(None, document.merged) or is_persona(document, data):
            return None
        ours = {line for line in decode(data)[0].splitlines() if is_distinctive(line) and not is_heading(line)}
        base = document.base_of(Write(data, [Candidate(version) for version in reversed(document.recent_versions())]))
        then, now = (
            ours.intersection(decode(document.content(v) or b"")[0].splitlines()) for v in (base, document.merged)
        )
        # A newcomer needs a base only for lines that have since gone. Its others are recognised as they are.
        is_back = any(record.agent == agent for record in document.history.records.values())
        return base if 2 * len(then) >= len(ours) and (len(then) > len(now) or (is_back and then)) else None

    def _record(self, replica: Replica, write: Write, had: Version) -> Outcome:
        self.wrote_here = True
        write = replace(as_addition(write) if replica.top_name else write, agent=replica.agent)
        version = self.admission.admit(replica, write, had)
        return Outcome(version, is_write=True) if version else Outcome(had, refused=True)


def candidates_of(state: ReplicaState, had: Version, unread_since: float = float("inf")) -> list[Candidate]:
    """The versions that the replica's writer may have started from, oldest first. The file last `had` one of them."""
    if not had.heads:
        return []  # the file was missing, so this one can only add
    found = [Candidate(held.version, held.opened and held.at < unread_since) for held in state.trail]
    return [*found, Candidate(had)] if all(held.version != had for held in state.trail) else found
