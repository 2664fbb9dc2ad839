"""The demo's two machines after some days of use, for `onemind demo --ui`."""

import contextlib
import tempfile
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from onemind_daemon.adoption.access import Level
from onemind_daemon.adoption.agents import Terms, attach
from onemind_daemon.bridge.channels import bridge_for
from onemind_daemon.bridge.chats import Chat
from onemind_daemon.catalog import editing
from onemind_daemon.demo.stage import Cloud, Machine, StageClock
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store.settings import Agent, Attach
from onemind_daemon.sync.session import engine_for

_MEMORY = """\
# Memory

## Home

- Lives in Lisbon
- Timezone: Europe/Lisbon
- Severely allergic to peanuts

## Work

- Runs a small tile shop
- Refunds are accepted for 14 days
"""
_NOTES = (
    ("Pricing", "Decided on 59 EUR a square metre for the blue tiles"),
    ("Supplier", "The kiln in Aveiro needs three weeks for a new glaze"),
    ("旅行", "五月去柏林，坐夜车"),
)
_SKILLS = {
    "invoices": "Write and send an invoice for an order.",
    "tile-quote": "Work out how many tiles a room needs, and their price.",
    "train-times": "Find trains and compare their fares.",
}
_TRIP = (
    "Plan my trip to Berlin in May",
    "The night train by way of Paris costs 189 EUR, and the flight 240. Shall I book the train?",
    "Yes, book it",
    "Booked: code QX7L2. Pay by Friday.",
)


@contextlib.contextmanager
def lived_in() -> Iterator[tuple[Machine, Cloud]]:
    with tempfile.TemporaryDirectory(prefix="onemind-demo-") as folder:
        root = Path(folder).resolve()
        (clock := StageClock()).hours_ago = 7 * 24
        desk, laptop = Machine(root, "desk", "ann", clock), Machine(root, "laptop", "bob", clock)
        cloud = Cloud(desk, laptop)
        desk.set_up(Attach.MIRROR)
        attach(desk.home, Agent("support", str(root / "desk/support")), Terms(Level.SKILLS_ONLY), clock=clock)
        cloud.deliver()
        laptop.set_up(Attach.MIRROR)
        cloud.settle()
        _add_skills(desk)
        _write_notes(desk, laptop, cloud, clock)
        _talk(desk, laptop)
        cloud.settle()
        yield desk, cloud


def _add_skills(desk: Machine) -> None:
    with engine_for(desk.home, clock=desk.clock) as engine:
        engine.sync()
        for (name, description), agent in zip(_SKILLS.items(), ("ann", "support", "bob"), strict=True):
            editing.create(engine, name, description, [], agent)


def _talk(desk: Machine, laptop: Machine) -> None:
    talks = (
        (desk, Chat("ann", "telegram", "-204"), ("Do you ship tiles to Madrid?", "Yes, within five days.")),
        (desk, Chat("ann"), ("Draft the newsletter about the blue tiles", "The draft is ready, in three paragraphs.")),
        (laptop, Chat("bob"), _TRIP),
    )
    for hours_ago, (machine, chat, texts) in zip((30, 6, 2), talks, strict=True):
        with reader_for(machine.home) as reader, bridge_for(reader) as bridge:
            for number, text in enumerate(texts):
                bridge.hear(chat, "agent" if number % 2 else "user", text, time.time() - 3600 * hours_ago + number)


def _write_notes(desk: Machine, laptop: Machine, cloud: Cloud, clock: StageClock) -> None:
    def change(machine: Machine, old: str, new: str) -> None:
        machine.save("MEMORY.md", machine.read("MEMORY.md").replace(old, new))

    def sync_at(hours_ago: float) -> None:
        clock.hours_ago = hours_ago
        cloud.settle()

    desk.save("MEMORY.md", _MEMORY)
    for age, machine, (heading, line) in zip((6, 4, 3), (desk, laptop, desk), _NOTES, strict=True):
        machine.save(f"memory/{date.today() - timedelta(age)}.md", f"## {heading}\n\n- {line}\n")
        sync_at(24 * age)
    change(laptop, "peanuts\n", "peanuts\n- Has a cat called Miso\n")
    sync_at(50)
    change(laptop, "14 days\n", "14 days\n- Prefers trains to planes\n- Refunds are accepted for 30 days\n")
    sync_at(5)
    change(desk, "in Lisbon", "in Porto")
    change(laptop, "in Lisbon", "in Faro")
    sync_at(0.3)
    clock.hours_ago = 0
