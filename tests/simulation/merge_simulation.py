"""A seeded simulation of the merge alone, with no disk. It is quick enough for many more seeds, and for wilder edits.

    python -m tests.simulation.merge_simulation 0 100000     runs seeds 0 to 99,999, on all cores
    python -m tests.simulation.merge_simulation 17           replays seed 17, telling each step

One save may make several changes. Even seeds are played as on Windows, where it is not known who opened a file.
Records arrive in part and in any order,
and plain files ahead of them. Afterwards the three laws must hold.
"""

import random
import sys

from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Stamp, digest_of
from onemind_daemon.merge.writes import Source, Write
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.sync.observe.identify import candidates_of
from tests.simulation.laws import Laws
from tests.simulation.seeds import main

START = [["# Memory", ""], ["## Facts", ""], ["- done"], ["---"], ["## Log", ""], ["- done"]]


class Machine:
    """One agent's mirror and the plain file, each with the versions that it was given."""

    def __init__(self, name, simulation):
        self.name, self.simulation = name, simulation
        self.document = LineDocument("MEMORY.md", self.pen, None, MARKDOWN)
        self.mirror, self.plain = ReplicaState(), ReplicaState()
        self.buffer = self.plain_file = None
        self.arrived = {}

    def pen(self, record):
        record.id, record.machine = f"{self.simulation.random.getrandbits(56):014x}", self.name
        self.arrived[record.id] = record

    def records(self):
        return self.document.history.records

    def lines(self):
        return MARKDOWN.split(self.document.content(self.document.merged).decode())

    def read(self):
        self.mirror.note_read(True)
        return self.lines()

    def refresh(self):
        self.document.review()
        if not self.document.same(self.mirror.version, self.document.merged):
            self.mirror.received(self.document.merged, self.simulation.time)
            self.mirror.note_read(not self.simulation.knows_opening)

    def capture(self, write):
        return self.document.capture(write)

    def save(self, lines):
        if self.document.merged.heads and lines == self.lines():
            self.buffer = None
            return  # the file has not changed
        write = Write(MARKDOWN.join(lines).encode(), candidates_of(self.mirror, self.mirror.version), agent="agent")
        self.mirror.wrote(self.capture(write), self.simulation.time, 0)
        self.buffer = None
        self.refresh()

    def write_plain(self):
        data = self.document.content(self.document.merged)
        self.plain_file = data, Stamp(digest_of(data), self.simulation.time * 10**10 + 1)
        self.plain.received(self.document.merged, self.simulation.time)
        self.document.announce(self.plain_file[1])

    def receive_plain(self, data, stamp):
        document, plain = self.document, self.plain
        version = document.stamped_as(stamp) or (document.merged if document.holds(data, document.merged) else None)
        write = Write(data, candidates_of(plain, plain.version), Source.UNKNOWN, "", stamp, stamp.mtime_ns)
        plain.received(version or self.capture(write), self.simulation.time)
        self.plain_file = data, stamp
        self.refresh()

    def receive(self, records):
        for record in records:
            self.arrived[record.id] = record
            self.document.add(record)
        self.refresh()


class Simulation:
    machine = Machine

    def __init__(self, seed, tell=lambda *_: None):
        self.random, self.tell, self.time = random.Random(seed), tell, 0
        self.knows_opening = seed % 2 == 1
        self.machines = [self.machine(f"m{number}", self) for number in range(self.random.randint(2, 4))]
        self.laws = Laws(self.random, [line for block in START for line in block])

    def run(self, steps=30):
        self.set_up()
        for self.time in range(1, steps + 1):
            self.step()
        self.check()

    def actions(self):
        return {self.edit: 6, self.hold_buffer: 1, self.deliver: 4, self.deliver_plain: 2, self.decide: 1}

    def step(self):
        actions = self.actions()
        self.random.choices(list(actions), list(actions.values()))[0](*self.random.sample(self.machines, 2))

    def set_up(self):
        first, laws = self.machines[0], self.laws
        blocks = [*START, laws.new_note(), laws.new_note(), laws.new_section()]
        first.save([line for block in blocks for line in block])
        first.write_plain()
        for machine in self.machines[1:]:
            machine.receive(first.records().values())
            machine.receive_plain(*first.plain_file)

    def edit(self, machine, _):
        before = machine.buffer or machine.read()
        changes = self.laws.edit(lines := before.copy())
        if lines != before:
            self.tell(machine.name, changes, "stale" * bool(machine.buffer), lines)
            machine.save(lines)

    def hold_buffer(self, machine, _):
        machine.buffer = machine.read()

    def deliver(self, source, target):
        records = [r for r in source.records().values() if r.id not in target.records()]
        arrived = self.random.sample(records, round(len(records) * self.random.choice([0.5, 1, 1])))
        self.tell("deliver", source.name, target.name, *(record.id[:4] for record in arrived))
        target.receive(arrived)

    def deliver_plain(self, source, target):
        self.tell("deliver the plain file", source.name, target.name)
        if not source.document.undecided() and not source.document.holds(source.plain_file[0], source.document.merged):
            source.write_plain()
        if source.plain_file[1].mtime_ns > target.plain_file[1].mtime_ns:
            target.receive_plain(*source.plain_file)

    def decide(self, machine, _):
        """The journal is overdue, so the deletions that were seen are believed."""
        self.tell("decide", machine.name)
        machine.document.review(machine.document.undecided())
        machine.refresh()

    def settle(self):
        for _ in range(12):
            records = {key: r for machine in self.machines for key, r in machine.records().items()}
            for machine in self.machines:
                machine.receive(records.values())
                self.decide(machine, None)
            if all(len(machine.records()) == len(records) for machine in self.machines):
                return list(records.values())
        raise AssertionError("the journal never went quiet")

    def check(self):
        records, newcomer = self.settle(), Machine("newcomer", self)
        for record in self.random.sample(records, len(records)):
            newcomer.document.add(record)
        lines = newcomer.lines()
        assert all(machine.lines() == lines for machine in self.machines), "the machines disagree"
        self.laws.check(newcomer.document)


def failure_of(seed, tell=lambda *_: None):
    try:
        Simulation(seed, tell).run()
    except Exception as error:
        return f"seed {seed}: {error!r}"[:300]
    return None


if __name__ == "__main__":
    sys.exit(main(failure_of, *map(int, sys.argv[1:])))
