"""`onemind demo`. Whatever it shows after an arrow was read back from the files."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from onemind_daemon.daemon.news import describe
from onemind_daemon.demo.stage import Cloud, Machine
from onemind_daemon.history import resolve
from onemind_daemon.store import layout
from onemind_daemon.store.settings import Attach
from onemind_daemon.store.summaries import OpenConflict
from onemind_daemon.sync.session import engine_for

_MEMORY, _PRICES = "MEMORY.md", "memory/prices.md"


def play() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="onemind-demo-") as folder:
        root = Path(folder).resolve()
        desk, laptop = Machine(root, "desk", "ann"), Machine(root, "laptop", "bob")
        cloud = Cloud(desk, laptop)
        yield "Two machines in a temporary folder: ann works on desk, and bob on laptop."
        desk.store.mkdir(parents=True)
        (desk.store / layout.MANIFEST).write_text(json.dumps({"version": 1, "owners": {_PRICES: "ann"}}), "utf-8")
        desk.set_up(Attach.HARDLINK)
        cloud.deliver()
        laptop.set_up(Attach.MIRROR)
        for number, scene in enumerate((_travel, _heal, _refuse, _disagree), 1):
            title, *lines = scene(desk, laptop, cloud)
            yield from ("", f"{number}. {title}", *(f"   {line}" for line in lines))


def _travel(desk: Machine, laptop: Machine, cloud: Cloud) -> Iterator[str]:
    yield "An edit travels"
    yield "ann writes to MEMORY.md that the user lives in Lisbon."
    desk.save(_MEMORY, "- lives in Lisbon\n")
    cloud.settle()
    yield _shown(laptop, _MEMORY)


def _heal(desk: Machine, laptop: Machine, cloud: Cloud) -> Iterator[str]:
    def link() -> str:
        return "whole" if (desk.workspace / _MEMORY).samefile(desk.store / _MEMORY) else "broken"

    yield "A link heals"
    yield "ann's MEMORY.md is a hard link into the store. Her editor saves a new file over it."
    desk.save(_MEMORY, desk.read(_MEMORY) + "- drinks green tea\n")
    before = link()
    cloud.settle()
    yield f"-> the link was {before}, and now it is {link()}"
    yield _shown(laptop, _MEMORY)


def _refuse(desk: Machine, laptop: Machine, cloud: Cloud) -> Iterator[str]:
    yield "A non-owner is refused"
    yield "ann owns memory/prices.md. bob changes the day rate to 5."
    desk.save(_PRICES, "- day rate: 500\n")
    cloud.settle()
    laptop.save(_PRICES, "- day rate: 5\n")
    conflicts = cloud.settle()
    yield _shown(laptop, _PRICES)
    for conflict in conflicts:
        yield f"-> held for you to decide: {describe(conflict)}"
        _resolve(desk, conflict, keep=0)
    cloud.settle()


def _disagree(desk: Machine, laptop: Machine, cloud: Cloud) -> Iterator[str]:
    yield "A conflict is resolved"
    yield "Offline, ann changes Lisbon to Porto. bob changes it to Faro, and adds a cat."
    desk.save(_MEMORY, desk.read(_MEMORY).replace("Lisbon", "Porto"))
    laptop.save(_MEMORY, laptop.read(_MEMORY).replace("Lisbon", "Faro") + "- has a cat\n")
    for conflict in cloud.settle():
        sides = sorted(f"{side.name} says {(side.text or '').strip()!r}" for side in conflict.sides)
        yield f"-> conflict: {', '.join(sides)}"
        yield "You run `onemind resolve --keep desk`."
        _resolve(desk, conflict, *resolve.choose(conflict, "desk"))
    left = cloud.settle()
    yield from (_shown(machine, _MEMORY) for machine in (desk, laptop))
    yield f"-> open conflicts: {len(left)}"


def _resolve(machine: Machine, conflict: OpenConflict, keep: int) -> None:
    with engine_for(machine.home) as engine:
        engine.sync()
        resolve.resolve(engine, conflict, [keep])


def _shown(machine: Machine, path: str) -> str:
    return f"-> {machine.agent} reads: {'; '.join(line.removeprefix('- ') for line in machine.read(path).splitlines())}"
