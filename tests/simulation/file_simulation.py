"""A seeded simulation of the whole engine, in which files are replaced, deleted and made again.

    python -m tests.simulation.file_simulation 0 500     runs seeds 0 to 499, on all cores
    python -m tests.simulation.file_simulation 17        replays seed 17, telling each step

Even seeds share a script, which is not merged, and odd ones a note. Every other pair has conflict copies.
From seed 10,000 on the script is several KB long, so that history stores it as differences.
Afterwards a text stands, in the file or in a conflict, unless someone who had it before them did away with it.
"""

import sys
from collections import Counter, defaultdict

from onemind_daemon.history import resolve
from tests.simulation.bad_days import MANIFEST, BadDays
from tests.simulation.seeds import main
from tests.support.world import read

BYSTANDERS = {"MEMORY.md": "# Memory\n", "memory/other.md": "- stays\n", "manifest.json": MANIFEST}
FIRST_BIG_SEED = 10_000
PADDING = "".join(f"# remark {number} of a long script\n" for number in range(160))


class FileSimulation(BadDays):
    def __init__(self, root, seed, tell=lambda *_: None):
        super().__init__(root, seed, tell)
        self.is_note, self.with_copies = seed % 2 == 1, seed % 4 > 1
        self.path = "memory/today.md" if self.is_note else "memory/run.sh"
        self.padding = PADDING if seed >= FIRST_BIG_SEED and not self.is_note else ""
        self.written, self.retired, self.upheld = set(), set(), set()
        """Lines: all of them, those that someone did away with, and those that may stay all the same."""
        self.read_by = defaultdict(set)

    def set_up(self):
        self.start_machines(BYSTANDERS | {self.path: self.new_line() + self.padding})
        self.world.exchange()
        self.world.keeps_conflict_copies = self.with_copies

    def actions(self):
        return {self.write: 3, self.delete: 1, self.resolve: 3, self.rest: 6, self.deliver_half: 9} | self.background()

    def deliver_half(self):
        (source, target), only = self.random.sample(self.world.machines, 2), self.random.choice(["plain", "journal"])
        if self.world.deliver(source, target, only):
            self.tell("deliver", source.name, target.name, "only", only, self.bare(read(target.store / self.path)))
            self.step(target)

    def new_line(self):
        self.written.add(line := f"echo {self.random.getrandbits(40):010x} noted {self.random.getrandbits(40):010x}")
        return f"{line}\n"

    def bare(self, text):
        assert not text or text.endswith(self.padding), f"damaged: {text}"
        return (text or "").removesuffix(self.padding)

    def fresh_copy(self):
        writer = self.random.choice(self.writers)
        if writer.attach != "mirror":
            self.step(writer.machine)
            self.world.time += 0.3  # any sooner, and a save through a link is not trusted to have read the file
        file = writer.workspace / self.path
        self.read_by[writer.workspace].update((text := self.bare(read(file))).splitlines())
        return writer, file, text

    def write(self):
        (writer, file, old), by_rename = self.fresh_copy(), self.random.random() < 0.5
        text = old * self.is_note + self.new_line()
        self.retired.update(set(old.splitlines()) - set(text.splitlines()))
        if self.is_note and self.retired.intersection(old.splitlines()):
            self.upheld |= self.retired  # an edit beats a deletion
        self.read_by[writer.workspace].update(text.splitlines())
        self.tell(writer, "by rename" * by_rename, "writes", text.splitlines(), "over", old.splitlines())
        writer.machine.save(file, text + self.padding, by_rename)
        if writer.attach == "symlink":
            self.step(writer.machine)  # only a running daemon protects a symlink

    def delete(self):
        writer, file, old = self.fresh_copy()
        if old:
            shown = set(old.splitlines())
            # A note that a stale copy has shortened for the moment is still the note that its writer knew.
            meant = self.read_by[writer.workspace] - self.retired | shown if self.is_note else shown
            if self.is_note and self.written - (self.retired - self.upheld) - shown:
                self.upheld |= meant  # an edit that it has not seen beats it
            self.retired |= meant
            self.tell(writer, "deletes", old.splitlines())
            file.unlink()
            writer.machine.events.add(file)
            self.rest(writer.machine)

    def texts_of(self, machine, conflict):
        texts = resolve.question(machine.engine, conflict).texts
        return [set(self.bare((text or b"").decode()).splitlines()) for text in texts]

    def resolve(self):
        machine = self.step()
        if conflicts := machine.conflicts():
            conflict = self.random.choice(conflicts)
            texts, keep = self.texts_of(machine, conflict), self.random.randrange(len(conflict.sides))
            self.tell(machine.name, "resolves", conflict.kind, "keeping", texts[keep], "of", texts)
            self.retired |= set().union(*texts) - texts[keep]
            self.upheld |= set().union(*texts) if self.is_note else texts[keep]
            resolve.resolve(machine.engine, conflict, [keep])

    def check(self):
        found = Counter(self.bare(self.world.agreed(self.path)).splitlines())
        conflicts, machine = self.world.conflicts(), self.world.machines[0]
        waiting = set().union(*(text for conflict in conflicts for text in self.texts_of(machine, conflict)))
        rivals = {
            line for c in conflicts if c.kind != "reset" for side in c.sides for line in (side.text or "").splitlines()
        }
        self.tell("in the end", list(found), [conflict.kind for conflict in conflicts], waiting)
        assert not (lost := self.written - self.retired - waiting - found.keys()), f"lost: {lost}"
        assert not (doubled := found - Counter(self.written)), f"doubled: {doubled}"
        # A conflict shows a deleted note whole, and a script's last rivals.
        assert not (back := self.retired & found.keys() - self.upheld - waiting), f"brought back: {back}"
        assert self.is_note or not (stale := self.retired & rivals - self.upheld), f"flagged needlessly: {stale}"
        assert not self.problems()
        for document in (each.engine.document(self.path) for each in self.world.machines):
            assert not (unreadable := [r.id for r, data in document.contents.read_all() if data is None]), unreadable


if __name__ == "__main__":
    sys.exit(main(FileSimulation.failure_of, *map(int, sys.argv[1:])))
