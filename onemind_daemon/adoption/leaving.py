"""A machine leaves the store: by itself, or because another one retires it."""

from pathlib import Path

from onemind_daemon.adoption.agents import detach
from onemind_daemon.disk import own_files
from onemind_daemon.errors import Refusal
from onemind_daemon.local import other_homes
from onemind_daemon.local.setup import Setup
from onemind_daemon.store.home import Home
from onemind_daemon.store.machines import CARD, Machine, all_machines, machine_folders, read_card
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.session import engine_for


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
    engine.require_store()
    ids = [folder.name for folder in machine_folders(engine.store) if _belongs_to(machine, folder)]
    engine.members.retire([id for id in ids if id != engine.members.id])


def _belongs_to(machine: Machine, folder: Path) -> bool:
    """Also the folders of the ids that it had before."""
    card = read_card(folder / CARD)
    return folder.name == machine.id or bool(card and machine.card.is_successor_of(card))


def detach_all(home: Home, restore_originals: bool, take_notes: bool) -> list[Agent]:
    return [detach(home, agent.name, restore_originals, take_notes) for agent in Setup(home).agents]


def sign_off(home: Home) -> bool:
    """Tells the other machines not to wait for this one. Returns whether the store has all of its changes."""
    own_files.remove(home.syncthing)
    other_homes.withdraw(home)
    with engine_for(home) as engine:
        engine.sync()
        if delivered := engine.is_online and not engine.members.has_outbox():
            engine.members.retire([engine.members.id])
    return delivered
