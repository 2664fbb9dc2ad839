"""A machine leaves the store: by itself, or because another one retires it."""

from pathlib import Path

from onemind_daemon.adoption.agents import detach
from onemind_daemon.adoption.arrival import segments_in
from onemind_daemon.disk import reading, writing
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import Refusal
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store.home import Home
from onemind_daemon.store.machines import CARD, Machine, all_machines, machine_folders, mark_retired, read_card
from onemind_daemon.store.segments import has_all_of
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.session import engine_for
from onemind_daemon.sync.setup import Setup


def other_machine(store: Path, this_id: str, wanted: str) -> Machine:
    named = [machine for machine in all_machines(store) if wanted in (machine.card.name, machine.id)]
    others = [machine for machine in named if machine.id != this_id]
    if named and not others:
        raise Refusal(f"{wanted} is this machine.", "To leave, run `onemind eject`.")
    if not others:
        raise Refusal(f"No machine is named {wanted}.", "See `onemind machine list`.")
    if len(active := [machine for machine in others if not machine.retired]) > 1:
        raise Refusal(f"Several machines are named {wanted}.", "Give the id that `onemind machine list` shows.")
    return (active or others)[0]


def retire(engine: Engine, machine: Machine) -> None:
    """Its history becomes this machine's to keep. Its card stays, so that it finds the store if it ever returns."""
    engine.require_store()
    store, context = engine.placement.store, engine.context
    ours = context.journal.machine.folder(store)
    folders = [folder for folder in machine_folders(store) if folder != ours and _belongs_to(machine, folder)]
    _require_all_read(engine, folders)
    for folder in folders:
        context.journal.take_over(folder.name)
    _require_all_read(engine, folders)  # one may have arrived in between
    context.journal.publish()
    context.database.commit(durable=True)
    for folder in folders:
        _move_blobs(engine, folder, ours)
        mark_retired(folder, by=ours.name)


def _belongs_to(machine: Machine, folder: Path) -> bool:
    """Also the folders of the ids that it had before."""
    card = read_card(folder / CARD)
    is_earlier = card is not None and card.host == machine.card.host and card.heartbeat <= machine.card.joined
    return folder.name == machine.id or is_earlier


def _require_all_read(engine: Engine, folders: list[Path]) -> None:
    for segment in (file for folder in folders for file in segments_in(folder)):
        found = reading.look(segment)
        if not (isinstance(found, Found) and has_all_of(engine.context.database, segment.name, found)):
            remedy = "Wait for the sync client. If that file is damaged for good, move it out of the store."
            raise Refusal(f"{segment} has not arrived whole, so its machine was not retired.", remedy)


def _move_blobs(engine: Engine, theirs: Path, ours: Path) -> None:
    """One that is not whole stays where it is, and where every machine still looks."""
    blobs = engine.context.journal.blobs
    for file in sorted(theirs.glob("blobs/*")):
        if isinstance(found := reading.look(file), Found) and digest_of(found.data) == file.name:
            blobs.keep(found.data)
            blobs.publish(file.name, ours)
            writing.flush(ours / "blobs" / file.name)
            if not reading.leaves(theirs, file):
                file.unlink()


def detach_all(home: Home, restore_originals: bool) -> list[Agent]:
    return [detach(home, agent.name, restore_originals) for agent in Setup(home).agents]


def sign_off(home: Home) -> bool:
    """Tells the other machines not to wait for this one. Returns whether the store has all of its changes."""
    home.syncthing.unlink(missing_ok=True)
    with engine_for(home) as engine:
        engine.sync()
        journal = engine.context.journal
        if delivered := engine.context.online and not journal.has_outbox():
            mark_retired(journal.machine.folder(engine.placement.store), by=journal.machine.id)
    return delivered
