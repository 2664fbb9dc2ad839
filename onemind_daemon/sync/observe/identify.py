"""Turning the bytes that were found in a replica into a version, and into a record if they are a write."""

from dataclasses import dataclass, replace

from onemind_daemon.adapters.base import LastGiven, View
from onemind_daemon.disk.reading import Found
from onemind_daemon.merge.diff.likeness import is_distinctive
from onemind_daemon.merge.document import Candidate, Document, Source, Write
from onemind_daemon.merge.infer.runs import is_heading
from onemind_daemon.merge.records import REWRITTEN_MTIME_S, Stamp, Version, digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Manifest, parse_manifest
from onemind_daemon.store.settings import Attach
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.policy.admission import Gate
from onemind_daemon.sync.policy.guards import is_template
from onemind_daemon.sync.policy.personas import is_persona
from onemind_daemon.sync.replica import Replica, ReplicaState, Role, Sighting
from onemind_daemon.text.encoding import decode

LINK_OVERLAP_S = 1.0
"""For this long after a linked file changed, one of its writers may still hold what it was before."""
_READ_TO_SAVE_S = 0.25
"""A version that arrived this shortly before a save was probably not read for it."""


@dataclass(frozen=True)
class Held:
    """The version that a file was before it changed."""

    version: Version
    view: str


@dataclass(frozen=True)
class Outcome:
    version: Version
    is_write: bool = False
    withholding: bool = False
    refused: bool = False
    """It is in a hold, and the shared text is to be put back."""


class Capturer:
    """For one visit of one file."""

    def __init__(self, context: Context, document: Document, manifest: Manifest) -> None:
        self._context, self._document = context, document
        self._known_before = document.history.heads
        self._captured_from_links: list[Candidate] = []
        """Another link's writer may have built on these before we looked."""
        self.gate = Gate(context, document, manifest)
        self.wrote_here = False

    def identify(self, sighting: Sighting, found: Found, held: Held, in_place: bool) -> Outcome:
        """Raises Unparsable for a broken manifest."""
        replica = sighting.replica
        if replica.path == layout.MANIFEST:
            parse_manifest(found.data)
        if replica.has_many_writers:
            return self._in_linked_file(sighting, found, held, in_place)
        if replica.view and replica.view.is_partial:
            return self._in_part(replica, replica.view, found, held)
        return self._in_mirror(sighting, found, held)

    def _in_part(self, replica: Replica, view: View, found: Found, held: Held) -> Outcome:
        """The view makes the change to one version, so there is no base to guess."""
        document = self._document
        base = held.version if held.view == view.key else document.merged
        before = document.content(base)
        shared = view.to_shared(found.data, LastGiven(before, held.view, document.all_lines))
        if shared is None or shared == before:
            return Outcome(base)
        candidates = [] if before is None else [Candidate(base)]
        return self._record(replica, Write(shared, candidates, agent=replica.agent), Held(base, held.view))

    def _in_mirror(self, sighting: Sighting, found: Found, held: Held) -> Outcome:
        document, replica = self._document, sighting.replica
        if is_template(replica, found.data) and document.holds(None, held.version):
            return Outcome(Version())
        shared, withholding = found.data, False
        if view := replica.view:
            last = LastGiven(document.content(held.version), held.view)
            withholding = view.withholds(found.data, last)
            if (translated := view.to_shared(found.data, last)) is None:
                return Outcome(held.version, withholding=withholding)
            shared = translated
        if known := self._already_known(shared, sighting.state, held):
            return replace(known, withholding=withholding)
        write = Write(shared, sighting.state.candidates(held.version), agent=replica.agent)
        if not write.candidates and (ancestor := self._ancestor(shared)):
            write = replace(write, candidates=[Candidate(ancestor)], only_adds=True)
        return replace(self._record(replica, write, held), withholding=withholding)

    def _in_linked_file(self, sighting: Sighting, found: Found, held: Held, in_place: bool) -> Outcome:
        context, document, replica, state = self._context, self._document, sighting.replica, sighting.state
        stamp = Stamp(digest_of(found.data), found.mtime_ns)
        in_workspace = replica.role is not Role.PLAIN
        saved_on = held.version if in_workspace or (in_place and not context.shares_mount) else None
        # No sync client delivers into a workspace, so there a nearly equal time is a save of its own.
        if version := document.stamped_as(stamp, 0 if in_workspace else None, saved_on):
            if not in_workspace and self._was_put_back(state, stamp):
                self.gate.hold_return(found.data)
            return Outcome(version)
        if is_template(replica, found.data) and document.holds(None, held.version):
            return Outcome(Version())
        if known := self._already_known(found.data, state, held):
            if replica.role is Role.PLAIN and in_place and known.is_write and known.version == document.merged:
                document.announce(stamp)  # or a machine that is further on would take it for a deletion
            return known
        arrived = replica.role is Role.PLAIN and not in_place and bool(context.others)
        # Content that was here lately may be someone's undo, unless another machine's copy of it is on its way.
        if arrived and (stamp.digest not in state.recent_digests or document.is_in_transit(stamp.digest)):  # noqa: SIM102
            if version := document.stamped_as(stamp, REWRITTEN_MTIME_S):
                return Outcome(version)

        young = float("inf") if context.waits.hurry else found.mtime_ns / 1e9 - _READ_TO_SAVE_S
        candidates = state.candidates(held.version, young)
        if replica.path == layout.MANIFEST:  # a script may write it without reading it, and means what it leaves out
            candidates = [replace(candidate, read=True) for candidate in candidates]
        if replica.role is Role.PLAIN:
            foreign = not in_place or context.shares_mount
        else:
            # Saved over a symlink, it may stand on a state of the plain file that came and went unseen.
            foreign = bool(candidates) and (context.shares_mount or (replica.attach is Attach.SYMLINK and state.linked))
            candidates = candidates and [*candidates[:-1], *self._captured_from_links, candidates[-1]]
        if arrived and document.stamped:
            later = {given.version for given in state.trail if given.at > found.mtime_ns / 1e9}
            candidates = [candidate for candidate in candidates if candidate.version not in later]
        source, wrote_here = Source.UNKNOWN if foreign else Source.LOCAL, self.wrote_here
        outcome = self._record(
            replica, Write(found.data, candidates, source, replica.agent, stamp, found.mtime_ns), held
        )
        self._captured_from_links.append(Candidate(outcome.version, read=False, shown=False))
        self.wrote_here = wrote_here or not arrived
        return replace(outcome, is_write=outcome.is_write and not arrived)

    def _was_put_back(self, state: ReplicaState, stamp: Stamp) -> bool:
        """From the trash, with its old time. But for a while, another machine's last write may still be coming."""
        document, context = self._document, self._context
        if state.digest or not state.trail or not document.holds(None, document.merged):
            return False
        if document.forgets:
            return False  # a hold would write what was forgotten into the journal again
        last_own = state.trail[0].version
        if last_own.written and document.holds(None, last_own) and state.recent_digests[-1:] == [stamp.digest]:
            return True  # the very file that was missed here, as after a rename and back
        return not context.others or context.clock.now() - state.trail[-1].at > timers.JOURNAL_LAG.seconds

    def take_conflict_copy(self, found: Found) -> None:
        if self._document.path == layout.MANIFEST:
            parse_manifest(found.data)
        stamp = Stamp(digest_of(found.data), found.mtime_ns)
        if not self._document.holds(found.data, self._document.merged):
            self._document.capture_copy(Write(found.data, (), Source.COPY, "", stamp, found.mtime_ns))

    def _already_known(self, data: bytes, state: ReplicaState, held: Held) -> Outcome | None:
        document = self._document
        # A file with no known past may simply be behind: after a move, or a lost database.
        others = [] if held.version.heads else document.recent_versions()
        # The merge still shows what a sighting has deleted. A save that puts it back must outlast that deletion.
        merged = [] if document.undecided() and held.version.written else [document.merged]
        for version in (held.version, *merged, *others):
            if document.holds(data, version) and (version not in others or not document.holds(None, document.merged)):
                return Outcome(version, is_write=version != held.version and bool(state.digest))
        return None

    def _ancestor(self, data: bytes) -> Version | None:
        """For a note that was once in step, and was edited while its agent was detached or its path ignored."""
        document = self._document
        if not layout.is_markdown(document.path) or document.holds(None, document.merged) or is_persona(document, data):
            return None
        ours = {line for line in decode(data)[0].splitlines() if is_distinctive(line) and not is_heading(line)}
        texts = {version: decode(document.content(version) or b"")[0] for version in document.recent_versions()}
        shared = {version: len(ours.intersection(text.splitlines())) for version, text in texts.items()}
        best = max(shared, key=shared.__getitem__)
        # Only lines that have since gone need a base: the others are recognised as they are.
        return best if 2 * shared[best] >= len(ours) and shared[best] > shared[next(iter(shared))] else None

    def _record(self, replica: Replica, write: Write, held: Held) -> Outcome:
        self.wrote_here = True
        version = self.gate.admit(replica, replace(write, known_before=self._known_before), held.version)
        return Outcome(version, is_write=True) if version else Outcome(held.version, refused=True)

    def deletion(self, sighting: Sighting) -> Version | None:
        """None if the deletion is held."""
        self.wrote_here = True
        document, held = self._document, sighting.state.version
        return self.gate.admit_deletion(sighting, document.merged if document.same(held, document.merged) else held)
