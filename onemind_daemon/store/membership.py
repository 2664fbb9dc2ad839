"""A machine enters a store, or is retired from it. Whoever stays then keeps its part of the journal."""

from pathlib import Path

from onemind_daemon.disk import own_files
from onemind_daemon.disk.reading import names_in
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout, record_index
from onemind_daemon.store.database import Database
from onemind_daemon.store.journal import Journal
from onemind_daemon.store.machines import mark_retired, read_machines

EXPIRED_UNTIL = "expired until"
"""A machine erases old text from its own records alone. So when it takes on others', it must go through all again."""


class Membership:
    """This machine among the others. Each keeps its own part of the journal, in a folder named by its id."""

    def __init__(self, journal: Journal, database: Database) -> None:
        self._journal, self._database, self._store, self.name = journal, database, journal.store, journal.name

    @property
    def id(self) -> str:
        return self._journal.id

    @property
    def _folder(self) -> Path:
        return self._journal.machine.folder(self._store)

    def has_outbox(self) -> bool:
        return self._journal.has_outbox()

    def enter_store(self, agents: tuple[str, ...]) -> None:
        """Every record that this store lacks is published again."""
        self._journal.show_card([machine for machine in read_machines(self._store) if machine.id != self.id], agents)
        self._journal.segments.take_on_missing()
        self._database.forget(EXPIRED_UNTIL)

    def retire(self, machines: list[str]) -> None:
        """Their history becomes this machine's to keep. Their cards stay, so that they can come back."""
        others, ours = [machine for machine in machines if machine != self.id], self._folder
        self._require_all_read(others)
        for machine in others:
            self.take_over(machine)
        self._require_all_read(others)  # a segment may have arrived in between
        self._journal.publish()
        self._database.commit(durable=True)
        for machine in others:
            self._journal.blobs.move(ours.with_name(machine), ours)
        for machine in machines:
            mark_retired(ours.with_name(machine), by=self.id)

    def _require_all_read(self, machines: list[str]) -> None:
        for segment in (segment for machine in machines for segment in self._journal.segments.unread_of(machine)):
            remedy = "Wait for the sync client. If that file is damaged for good, move it out of the store."
            raise Refusal(f"{segment} has not arrived whole, so its machine was not retired.", remedy)

    def take_over(self, machine: str) -> None:
        """Moves another machine's history into this one's folder, as far as it has not been erased. Its events go."""
        theirs = self._folder.with_name(machine)
        self._journal.segments.take_over(machine)
        self._database.forget(EXPIRED_UNTIL)
        for digest in names_in(theirs / "blobs"):
            if not record_index.needs_blob(self._database, digest):
                self._journal.blobs.drop(digest, [theirs])
        own_files.remove_folder(theirs / layout.BRIDGE)
        self._journal.scrub()
