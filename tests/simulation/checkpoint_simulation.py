"""The merge's simulation, with machines that go by checkpoints of only a few records back.

    python -m tests.simulation.checkpoint_simulation 0 1000

After each step, each machine must show just what its whole history comes to, and each save must have the outcome that
it has with the whole history. The three laws must hold as well.
"""

import copy
import sys
from collections import Counter

import msgspec

from onemind_daemon.merge import verdicts
from onemind_daemon.merge.checkpoint import Checkpoint
from onemind_daemon.merge.cutting import cut_history
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Kind, Record
from tests.simulation import merge_simulation
from tests.simulation.seeds import main

counts = Counter()
"""Of the comparisons, by whether the machine was going by a checkpoint."""


class Machine(merge_simulation.Machine):
    def __init__(self, name, simulation):
        super().__init__(name, simulation)
        self.whole, self.names = self.blank(), set()

    def blank(self):
        return LineDocument("MEMORY.md", self.pen, None, MARKDOWN)

    def capture(self, write):
        if not self.document.older:
            return super().capture(write)
        twin = merge_simulation.Machine(self.name, copy.copy(self.simulation))
        twin.simulation.random = copy.copy(self.simulation.random)  # so that its records get the same ids
        for record in self.arrived.values():
            twin.document.add(record)
        twin.capture(write)
        version = super().capture(write)
        assert self.document.present_state() == twin.document.present_state(), f"{self.name} misreads a save"
        return version

    def has(self, name):
        return name in self.names

    def all_records(self):
        return list(map(copy.copy, self.arrived.values()))  # as if read anew

    def records(self):
        self.catch_up()
        return self.whole.history.records

    def catch_up(self):
        for record in self.arrived.values():
            self.whole.add(record)

    def cut(self, recent):
        if cut := cut_history(self.document, recent, self.blank):
            self.names = {*cut.names, *(self.names if self.document.older else ())}
            stored = msgspec.json.encode((cut.checkpoint, cut.later))
            self.document = self.blank()
            self.document.resume(*msgspec.json.decode(stored, type=tuple[Checkpoint, list[Record]]), self)

    def compare(self):
        self.catch_up()
        counts[bool(self.document.older)] += 1
        assert self.document.present_state() == self.whole.present_state(), f"{self.name} is misled by its checkpoint"


class Simulation(merge_simulation.Simulation):
    machine = Machine

    def actions(self):
        return super().actions() | {self.meet: 3}

    def meet(self, *_):
        self.tell("all meet, and make checkpoints")
        self.settle()
        for machine in self.machines:
            machine.write_plain()
            machine.cut(self.random.choice([0, 0, 3, 8]))

    def step(self):
        super().step()
        for machine in self.machines:
            machine.compare()


class WildSimulation(Simulation):
    """Also verdicts, deletions of the file, and old lines that are typed again. The laws know nothing of those."""

    def actions(self):
        return super().actions() | {self.judge: 3, self.retype: 2, self.delete_file: 0.1}

    def judge(self, machine, _):
        document = machine.document
        if (conflicts := document.conflicts()) and (conflict := self.random.choice(conflicts)).kind == "edit":
            verdicts.settle(document, conflict, self.random.sample(conflict.sides, self.random.choice([1, 1, 2])))
        elif conflicts:
            verdicts.settle_as_it_is(document, conflict)
        elif doubts := document.doubts():
            document.append(Record(kind=Kind.VERDICT, conflict=self.random.choice(doubts).save.id))
        machine.refresh()

    def retype(self, machine, _):
        lines = machine.read()
        if gone := [note for note in self.laws.notes if note not in lines]:
            machine.save([*lines, self.random.choice(gone)])

    def delete_file(self, machine, _):
        lines, document = machine.read(), machine.document
        document.remove(document.merged, "agent")
        document.overwrite(MARKDOWN.join(lines[: len(lines) // 2 + 1]).encode(), "agent")
        machine.refresh()

    def check(self):
        self.settle()
        for machine in self.machines:
            machine.compare()


def failure_of(seed, tell=lambda *_: None):
    try:
        Simulation(seed, tell).run(steps=45)
        WildSimulation(seed, tell).run(steps=60)
    except Exception as error:
        return f"seed {seed}: {error!r}"[:300]
    return None


if __name__ == "__main__":
    sys.exit(main(failure_of, *map(int, sys.argv[1:])))
