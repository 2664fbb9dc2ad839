"""Lets a write into the journal as it is, or holds it for a person. Either way its bytes are kept."""

from dataclasses import replace

from onemind_daemon.disk.reading import Found, look
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Kind, Reason, Record, Version, digest_of, short_id
from onemind_daemon.merge.writes import Candidate, Source, Write
from onemind_daemon.store import layout, team_header
from onemind_daemon.store.manifest import Manifest, Policy
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.policy import guards, moves, personas
from onemind_daemon.sync.policy.forgetting import without_forgotten
from onemind_daemon.sync.replica import Replica


def owners_of(document: Document, manifest: Manifest) -> list[str]:
    """More than one only while two claims are in conflict."""
    claimed = dict.fromkeys(map(manifest.name_of, document.disputes.owners()))
    return list(claimed or filter(None, [manifest.owner_of(document.path)]))


def unenforceable(agent: str, owner: str) -> tuple[str, str]:
    message = f"Its owner is {owner}, and through a link nothing can stop {agent} from writing to it."
    return message, f"Run `onemind agent add {agent}` again with `--attach auto`."


def update_team_header(
    context: Context, document: Document, manifest: Manifest, changed: bool, agent: str = ""
) -> None:
    owners, data = owners_of(document, manifest), document.content(document.merged)
    if owners and data is not None:
        updated_at = context.clock.now() if changed else None
        document.overwrite(team_header.with_values(data, owners[0], updated_at), agent)


def hold_old_copy(context: Context, document: Document, agent: str, data: bytes | None, base: Version) -> None:
    """All that has gone back in one workspace, or in the store, is one conflict."""
    conflict = short_id("old copy", agent, context.journal.name if agent else "")
    _hold(context, document, Record(kind=Kind.HOLD, reason=Reason.RESET.value, agent=agent, base=base), conflict, data)


def _hold(context: Context, document: Document, hold: Record, conflict: str, data: bytes | None) -> None:
    held = {each.sides[-1].record.digest for each in document.conflicts() if each.id == conflict}
    if ("" if data is None else digest_of(data)) not in held:
        hold.conflict = conflict
        document.append(document.with_content(hold, data))
    context.log("held", path=document.path, agent=hold.agent, reason=hold.reason)


class Admission:
    """For one look at one file."""

    def __init__(self, context: Context, document: Document, manifest: Manifest) -> None:
        self._context, self._document, self._manifest = context, document, manifest
        self._path = document.path
        self._writer = ""
        self._before: Version | None = None
        """The file before the first write that an agent made to it in this look."""

    @property
    def owners(self) -> list[str]:
        return owners_of(self._document, self._manifest)

    def may_write(self, replica: Replica) -> bool:
        return not (replica.agent and self.owners) or replica.agent in self.owners

    def admit(self, replica: Replica, write: Write, had: Version) -> Version | None:
        """None if the write is held."""
        document = self._document
        write = without_forgotten(self._context, document, write)
        trespass = not self.may_write(replica)
        if trespass and self._manifest.policy is Policy.HOLD:
            self._hold(Reason.OWNER, write.data, document.base_of(write), write.agent)
            return None
        if self._is_template_over_text(replica, write, had):
            self._hold(Reason.RESET, write.data, had, write.agent)
            return None
        if self._is_cut(replica, write, had):
            self.hold_cut(replica, write.data, had)
            return None
        if write.agent and not write.candidates and personas.stays_own(document, write, self._manifest):
            personas.keep_as_own(self._context, self._path, write.agent, write.data)
            return None
        if write.agent:
            self._before, self._writer = self._before or document.merged, write.agent
        self._context.log("captured", path=self._path, agent=write.agent)
        write = replace(write, reason=self._reason_to_flag(replica, trespass))
        is_new = document.holds(None, document.merged)
        source = moves.source_of(self._context, replica.root, self._path, write.data) if is_new else ""
        if source and write.candidates:  # it has its old name again, and is no edit of what had that name before
            write = replace(write, candidates=[Candidate(document.merged)])
        with document.marking(moved_from=source, is_inherited=not write.candidates and self._is_inherited(replica)):
            version = document.capture(write)
        if source:
            moves.finish_late(self._context, source, self._path)
        return self._flagging(trespass, version)

    def _is_inherited(self, replica: Replica) -> bool:
        limits = self._context.limits
        if not (limits and limits.history_since and limits.has_given(replica.root, self._path)):
            return False
        return isinstance(found := look(replica.location), Found) and limits.is_from_an_earlier_store(found.mtime_ns)

    def admit_deletion(self, replica: Replica, base: Version) -> Version | None:
        trespass = not self.may_write(replica)
        target = moves.target_of(self._context, self._path)
        if not target and (folder := guards.wiped_folder(self._context, replica)):
            self._hold(Reason.RESET, None, base, replica.agent, short_id("wiped", replica.agent, folder.name))
        elif trespass and self._manifest.policy is Policy.HOLD:
            self._hold(Reason.OWNER, None, base, replica.agent)
        else:
            self._context.log("captured deletion", path=self._path, agent=replica.agent)
            if target:
                moves.note_origin(self._context, self._path, target, replica.agent)
            with self._document.marking(moved_to=target):
                version = self._document.remove(base, replica.agent, self._reason_to_flag(replica, trespass))
            return self._flagging(trespass, version)
        return None

    def hold_return(self, data: bytes) -> None:
        """An old file is back as it was. Only a person can tell their own undo from a sync client's slip."""
        if not self._document.forgets:  # a hold would write what was forgotten into the journal again
            hold_old_copy(self._context, self._document, "", data, self._document.merged)

    def hold_cut(self, replica: Replica, data: bytes, had: Version) -> None:
        conflict = guards.conflict_for_cut(self._context, replica, self._conflict_id(Reason.RESET, data, replica.agent))
        self._hold(Reason.RESET, data, had, replica.agent, conflict)

    def _reason_to_flag(self, replica: Replica, trespass: bool) -> str:
        """A write straight into the store may be the user's own, so it stands, and is only flagged."""
        unattributed = not replica.agent and self.owners and not self._document.holds(None, self._document.merged)
        return Reason.OWNER if trespass or unattributed else ""

    def _flagging(self, trespass: bool, version: Version) -> Version:
        for write in self._document.disputes.unflagged() if trespass else ():
            if write.agent:
                self.flag(write)
        return version

    def _is_template_over_text(self, replica: Replica, write: Write, had: Version) -> bool:
        return bool(replica.top_name and guards.is_stock(replica, write.data) and self._document.content(had))

    def _is_cut(self, replica: Replica, write: Write, had: Version) -> bool:
        document = self._document
        if self._path == layout.MANIFEST or not (before := document.past_content(had)):
            return False
        is_cut_short = guards.is_cut_short(before, write.data)
        if not is_cut_short and not guards.is_truncation(self._path, before, write.data):
            return False
        if write.source is Source.UNKNOWN and not write.agent and self._is_half_delivered(before, write.data):
            return False
        if is_cut_short:
            return True
        # A short file may only be a stale one, which deletes nothing that its writer never saw.
        # A short note may also have been begun apart, which a memory that the store has long had is not.
        based_on = document.past_content(document.base_of(write)) or (
            before if replica.top_name and not write.agent else b""
        )
        return not write.data.strip() or guards.is_truncation(self._path, based_on, write.data)

    def _is_half_delivered(self, before: bytes, data: bytes) -> bool:
        """A sync client can pick a file up in the middle of a save. The merge lets that delete nothing."""
        context = self._context
        may_be_in_transit = bool(context.others) and not context.timers.hurry and layout.is_markdown(self._path)
        return may_be_in_transit and before.startswith(data) and not data.endswith(b"\n")

    def _hold(self, reason: Reason, data: bytes | None, base: Version, agent: str, conflict: str = "") -> None:
        owner = self.owners[0] if reason is Reason.OWNER else ""
        hold = Record(kind=Kind.HOLD, reason=reason.value, agent=agent, base=base, owner=owner)
        _hold(self._context, self._document, hold, conflict or self._conflict_id(reason, data, agent), data)

    def flag(self, write: Record) -> None:
        document = self._document
        data = document.content(Version((write.id,), written=True))
        hold = Record(
            kind=Kind.HOLD, reason=Reason.OWNER.value, agent=write.agent, base=write.base, replaces=(write.id,)
        )
        hold.conflict, hold.owner = self._conflict_id(Reason.OWNER, data, write.agent), next(iter(self.owners), "")
        document.append(document.with_content(hold, data))
        self._context.log("flagged", path=self._path, agent=write.agent)

    def _conflict_id(self, reason: Reason, data: bytes | None, agent: str) -> str:
        """The same on every machine that meets the same write."""
        return short_id(self._path, reason, agent, None if data is None else digest_of(data))

    def keep_team_header(self) -> None:
        """Only the machine on which an agent wrote updates the header, so this cannot loop."""
        document = self._document
        if not layout.is_team_file(self._path):
            return
        data = document.content(document.merged)
        named = team_header.value_of(data, team_header.OWNER)
        if not self.owners and layout.is_name(named) and not document.loaded_history.incomplete:
            document.claim(named)
        if self._before is not None:
            before = document.content(self._before)
            # A file that joins with a date of its own keeps it.
            dated = before is None and bool(team_header.value_of(data, team_header.LAST_UPDATED))
            changed = team_header.substance(before) != team_header.substance(data) and not dated
            update_team_header(self._context, document, self._manifest, changed, self._writer)
