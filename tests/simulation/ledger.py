"""Checks after every step of the engine, and after every crash in one, that bytes which left a file can be had again.

It does not ask the door. It compares the files before and after, and looks in the history that was committed.
"""

import contextlib
import os
from unittest import mock

from onemind_daemon.disk.reading import Found, look
from onemind_daemon.merge.records import Kind, Version, digest_of
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.conflict_names import suspect
from onemind_daemon.store.database import Database
from onemind_daemon.store.idle_journal import IdleJournal
from onemind_daemon.store.replicas import ReplicaStates
from onemind_daemon.sync import loop
from onemind_daemon.sync.policy import retention


def contents(*roots):
    """By root and path. `look` leaves access times alone, which the engine takes as evidence."""
    found = {}
    for root in roots:
        for folder, folders, names in os.walk(root):
            folders[:] = [name for name in folders if name != "_onemind"]
            for location in (f"{folder}/{name}" for name in names):
                if isinstance(file := look(location), Found) and file.data:
                    found[root, location[len(str(root)) + 1 :]] = file.data
    return found


class Ledger:
    def __init__(self, setup):
        self.setup, self.roots = setup, [setup.identity.store, *(agent.folder for agent in setup.agents)]
        self.before, self.earlier = contents(*self.roots), Database.copy_in_memory(setup.home.database)

    def check(self):
        now, home = contents(*self.roots), self.setup.home
        left = {place: data for place, data in self.before.items() if now.get(place) != data}
        self.before = now
        on_disk = {*now.values(), *contents(home.originals).values()} if left else ()
        if gone := {(path, data): root for (root, path), data in left.items() if data not in on_disk}:
            with contextlib.closing(Database.copy_in_memory(home.database)) as committed:
                journal = IdleJournal(self.roots[0], "ledger", committed, home.blobs, Clock())
                for (path, data), root in gone.items():
                    names = [path, *self.files_at(root / path)]
                    is_kept = any(self.is_in_history(journal, name, data) for name in names)
                    assert is_kept or self.has_moved(journal, path, data), f"bytes were lost: {root / path} held {data}"

    def files_at(self, place):
        """A skill may have another name in the store. A temporary file is of one that lies beside it."""
        replicas = self.earlier.execute("SELECT location, path FROM replicas")
        if place.name.startswith(".~onemind-"):
            return [path for location, path in replicas if os.path.dirname(location) == str(place.parent)]
        return [path for location, path in replicas if location == str(place)]

    def has_moved(self, journal, path, data):
        """A new skill whose name is taken gets another."""
        namesakes = (other for other in journal.files("skills") if other.split("/")[2:] == path.split("/")[2:])
        return any(self.is_in_history(journal, other, data) for other in namesakes)

    def is_in_history(self, journal, path, data):
        document = journal.document(path := suspect(path).original if suspect(path) else path)
        states, digest = ReplicaStates(self.earlier).of(path).values(), digest_of(data)
        records = list(reversed(document.history.records.values()))
        # The likeliest come first, since each costs a replay.
        versions = [state.version for state in states if state.digest == digest]
        versions += [Version((record.id,), written=True) for record in records if record.is_write]
        versions += [version for state in states for version in (state.version, *(h.version for h in state.trail))]
        versions += [state.pending.version for state in states if state.pending]
        versions += [Version((record.id,), written) for record in records for written in (True, False)]
        versions += [Version(record.parents) for record in records]
        held = (document.saved(record) for record in records if record.kind == Kind.HOLD)
        return any(gives_back(document, version, data) for version in versions) or data in held


def gives_back(document, version, data):
    with contextlib.suppress(ContentMissing):
        return document.content(version) == data or (document.path == "manifest.json" and document.holds(data, version))
    return False


@contextlib.contextmanager
def no_byte_is_lost():
    step, expire, ledgers = loop.Loop.step, retention._expire, []

    def checked_step(engine, hints):
        ledgers.append(ledger := Ledger(engine.setup))
        try:
            step(engine, hints)
        finally:
            with contextlib.closing(ledger.earlier):
                ledgers.pop().check()

    def checked_expiry(*arguments):
        """Old text may leave history in the very step in which it leaves its last file."""
        ledgers[-1].check()
        return expire(*arguments)

    with mock.patch.object(loop.Loop, "step", checked_step), mock.patch.object(retention, "_expire", checked_expiry):
        yield
