"""A seeded simulation of the whole engine, in which agents edit one memory.

    python -m tests.simulation.memory_simulation 0 500     runs seeds 0 to 499, on all cores
    python -m tests.simulation.memory_simulation 17        replays seed 17, telling each step

Afterwards the design's promises must hold.
Odd seeds add an owned file, rival rewrites, verdicts, and months in which old text expires.
Every fourth adds a phone that has no daemon, and a sync client that keeps conflict copies.
"""

import sys
from collections import Counter, defaultdict

from onemind_daemon.history import resolve
from onemind_daemon.merge.records import ERASED
from onemind_daemon.store.erasure import RETENTION_DAYS
from tests.simulation.bad_days import MANIFEST, BadDays
from tests.simulation.seeds import main
from tests.support.world import read

FILE = "MEMORY.md"
START = "# Memory\n\n## Facts\n\n- lives in Lisbon\n- done\n\n---\n\n## Log\n\n- started\n- done\n"
OWNED = "team-context/health.md"
DISPUTED = "memory/plans.md"
PLANS = [f"- plan {name}: undecided" for name in ("one", "two", "three")]
WORDS = "apple bridge candle delta ember fjord garnet harbor island juniper kettle lantern meadow nickel 会议 纪要"


class Simulation(BadDays):
    def __init__(self, root, seed, tell=lambda *_: None):
        super().__init__(root, seed, tell)
        self.with_disputes, self.with_phone = seed % 2, seed % 4 == 2
        self.owned = {}
        """Each line written to the owned file, and whether its writer was the owner."""
        self.accepted, self.rewrites, self.overruled = set(), set(), set()
        self.wanted = Counter(START.splitlines())
        self.deletable = []
        self.gone, self.written_on = set(), {}
        self.either_way = set()
        """Deleted lines that may stay: with another save before the daemon looked, the bytes cannot tell."""
        self.unobserved = defaultdict(list)
        """By machine: the deletions since its daemon last completed a step, and None for each other save."""

    def set_up(self):
        files = {FILE: START, "manifest.json": MANIFEST}
        if self.with_disputes:
            files |= {OWNED: "---\nowner: agent0\n---\n- sleeps well\n", DISPUTED: "\n\n".join(PLANS) + "\n"}
        self.start_machines(files)
        if self.with_phone:
            self.phone = self.world.phone()
        self.world.exchange()
        self.world.keeps_conflict_copies = self.with_phone
        assert self.world.held(FILE) == START

    def actions(self):
        actions = {self.add_line: 5, self.add_section: 2, self.delete: 2, self.hold_buffer: 1}
        actions |= {self.move: 1, self.correct: 1} | self.background()
        if self.with_disputes:
            actions |= {self.write_owned: 3, self.rewrite_plan: 2, self.resolve: 2, self.season_passes: 0.3}
        if self.with_phone:
            actions |= {self.write_on_phone: 2, self.sync_phone: 2}
        return actions

    def unique_line(self):
        words = " ".join(self.random.sample(WORDS.split(), 2))
        return f"- {self.random.getrandbits(40):010x} {words} {self.random.getrandbits(40):010x}"

    def save(self, writer, lines, deleted=None):
        by_rename = self.random.random() < 0.5
        self.tell(writer, "by rename" * by_rename, lines)
        writer.machine.save(writer.workspace / FILE, "".join(f"{line}\n" for line in lines), by_rename)
        writer.buffer = None
        self.either_way.update(filter(None, self.unobserved[writer.machine]))
        self.unobserved[writer.machine].append(deleted)
        if writer.attach == "symlink":
            self.step(writer.machine)  # only a running daemon protects a symlink

    def with_lines(self, lines, new):
        at = self.random.choice([len(lines), len(lines), lines.index("## Facts") + 2, lines.index("## Log") + 2])
        return [*lines[:at], *new, *lines[at:]]

    def insert(self, new):
        writer = self.random.choice(self.writers)
        lines = (writer.buffer or read(writer.workspace / FILE)).splitlines()
        self.wanted.update(new)
        self.written_on.update(dict.fromkeys(new, writer.machine))
        self.save(writer, self.with_lines(lines, new))

    def add_line(self):
        self.deletable.append(self.unique_line())
        self.insert(self.deletable[-1:])

    def add_section(self):
        self.insert([f"### {self.unique_line()[2:]}", "", "```", self.unique_line(), "```", "- done", ""])

    def delete(self):
        writer, lines = self.fresh_copy()
        if present := [line for line in self.deletable if lines.count(line) == 1]:
            line = self.retire(present)
            self.tell("deleting", line)
            self.save(writer, [other for other in lines if other != line], deleted=line)

    def fresh_copy(self):
        """A writer, and what it reads once its daemon has seen all earlier saves."""
        writer = self.random.choice(self.writers)
        if writer.attach != "mirror" or self.unobserved[writer.machine]:
            self.step(writer.machine)  # a line that comes and goes unseen leaves only an old version, saved anew
        if writer.attach != "mirror":
            self.world.time += 0.3  # any sooner, and a save through a link is not trusted to have read the file
        return writer, read(writer.workspace / FILE).splitlines()

    def move(self):
        writer, lines = self.fresh_copy()
        if present := [line for line in self.deletable if lines.count(line) == 1]:
            rest = [other for other in lines if other != present[-1]]
            if (moved := self.with_lines(rest, present[-1:])) != lines:
                self.tell("moving", present[-1])
                self.save(writer, moved)

    def correct(self):
        writer, lines = self.fresh_copy()
        if present := [line for line in self.deletable if lines.count(line) == 1]:
            old = self.retire(present)
            new = f"{old} (checked)"
            self.wanted[new] = 1
            self.tell("correcting", old)
            self.save(writer, [new if line == old else line for line in lines], deleted=old)

    def retire(self, present):
        self.deletable.remove(line := self.random.choice(present))
        self.gone.add(line)
        del self.wanted[line]
        return line

    def hold_buffer(self):
        writer = self.random.choice([writer for writer in self.writers if writer.attach == "mirror"])
        writer.buffer = read(writer.workspace / FILE)

    def step(self, machine=None):
        self.unobserved[super().step(machine)] = []

    def write_on_phone(self):
        line, file = self.unique_line(), self.phone.store / FILE
        self.tell("the phone adds", line)
        self.wanted[line] += 1
        self.phone.save(file, "".join(f"{line}\n" for line in self.with_lines(read(file).splitlines(), [line])))

    def sync_phone(self):
        hub = self.world.machines[0]
        self.tell("deliver", "phone", hub.name, FILE)
        self.world.deliver(self.phone, hub, only="plain")
        self.world.deliver(hub, self.phone, only="plain")

    def some_mirror(self):
        writer = self.random.choice([writer for writer in self.writers if writer.attach == "mirror"])
        return writer.machine, writer.workspace

    def write_owned(self):
        (machine, workspace), line = self.some_mirror(), self.unique_line()
        self.tell(machine.name, workspace.name, "writes to the owned file", line)
        self.owned[line] = workspace.name == "agent0"
        machine.append(workspace / OWNED, f"{line}\n")

    def rewrite_plan(self):
        machine, workspace = self.some_mirror()
        if undecided := [plan for plan in PLANS if plan in read(workspace / DISPUTED)]:
            plan = self.random.choice(undecided)
            self.rewrites.add(line := plan.replace("undecided", f"{self.random.getrandbits(24):06x}"))
            self.tell(machine.name, workspace.name, "rewrites", line)
            machine.swap(workspace / DISPUTED, plan, line)

    def resolve(self):
        machine = self.random.choice(self.world.machines)
        self.step(machine)
        # A flag on a write ahead of its journal closes by itself; reverting one would rightly undo accepted lines.
        if conflicts := [c for c in machine.conflicts() if c.kind != "owner" or c.sides[1].agent]:
            conflict = self.random.choice(conflicts)
            keep = self.random.randrange(len(conflict.sides))
            self.tell(machine.name, "resolves", conflict.id, "keeping", conflict.sides[keep])
            if conflict.kind == "owner":
                (self.accepted if keep else self.overruled).update(conflict.sides[1].text.splitlines())
            else:
                self.overruled.update(side.text for i, side in enumerate(conflict.sides) if i != keep)
            resolve.resolve(machine.engine, conflict, [keep])

    def season_passes(self):
        for writer in self.writers:
            writer.buffer = None  # no editor stays open for longer than history is kept
        for days in (RETENTION_DAYS + 2, 1.1, 1.1):  # machines say what they have read, and erase, once a day
            self.world.time += days * 86_400
            for machine in self.random.sample(self.world.machines, self.random.randint(2, len(self.world.machines))):
                machine.step(full=True)
                self.unobserved[machine] = []
                self.deliver()
                self.deliver()
        self.tell("time", self.world.time)

    def check_disputes(self, conflicts):
        waiting = {line for conflict in conflicts for side in conflict.sides for line in (side.text or "").splitlines()}
        found = Counter(self.world.held(OWNED).splitlines())
        assert found["owner: agent0"] == 1
        for line, by_owner in self.owned.items():
            assert found[line] == (by_owner or line in self.accepted), f"owned: {line}"
            assert found[line] or line in waiting | self.overruled, f"lost without a verdict: {line}"
        plans = self.world.held(DISPUTED).splitlines()
        assert self.rewrites - self.overruled <= set(plans), f"lost: {self.rewrites - self.overruled - set(plans)}"
        for plan in PLANS:
            versions = [line for line in plans if line.startswith(plan.removesuffix("undecided"))]
            assert versions, f"verdicts cancelled out: {plan}"
            assert len(versions) == 1 or waiting.issuperset(versions) or self.overruled & {*versions}, (
                f"unflagged: {plan}"
            )

    def has_expired(self, line):
        """Limit 9: its text had left history by the time that another machine's sighting of it came."""
        machine = self.written_on[line]
        own = [r for r in machine.engine.document(FILE).history.records.values() if r.machine == machine.name]
        texts = {text for record in own for run in record.runs for text in run.lines}
        return ERASED in texts and line not in texts

    def check(self):
        found = Counter(self.world.agreed(FILE).splitlines())
        for line in self.either_way | set(filter(self.has_expired, self.gone & found.keys())):
            found[line] -= 1
        found = +found
        assert not self.wanted - found, f"lost: {self.wanted - found}"
        assert not self.gone & found.keys(), f"brought back: {self.gone & found.keys()}"
        assert not found - self.wanted, f"doubled: {found - self.wanted}"
        conflicts = self.world.conflicts()
        assert not [conflict for conflict in conflicts if conflict.path == FILE]
        assert not self.problems()
        if self.with_disputes:
            self.check_disputes(conflicts)


if __name__ == "__main__":
    sys.exit(main(Simulation.failure_of, *map(int, sys.argv[1:])))
