"""A seeded simulation of the whole engine, in which files are replaced, deleted and made again.

    python -m tests.simulation.file_simulation 0 500     runs seeds 0 to 499, on all cores
    python -m tests.simulation.file_simulation 17        replays seed 17, telling each step

Odd seeds share a note, and even ones a script, a log or a JSON file. Every other pair has conflict copies.
From seed 10,000 on it is a script of several KB, so that history stores it as differences.
Agents add, reword, condense, move and restyle lines, from fresh and from stale buffers, at times beside an indexer.
Afterwards a line stands unless someone who had it took it out, and then it is gone. A conflict or a doubt may list it.
"""

import json
import sys
from collections import Counter, defaultdict

from onemind_daemon.history import resolve
from tests.simulation.bad_days import MANIFEST, BadDays
from tests.simulation.seeds import main
from tests.simulation.wordings import ANY, IN_SUBSTANCE, Wordings, ids_in, listed_in
from tests.support.world import read

BYSTANDERS = {"MEMORY.md": "# Memory\n", "memory/other.md": "- stays\n", "manifest.json": MANIFEST}
FIRST_BIG_SEED = 10_000
PADDING = "".join(f"# remark {number} of a long script\n" for number in range(160))


class FileSimulation(BadDays):
    def __init__(self, root, seed, tell=lambda *_: None):
        super().__init__(root, seed, tell)
        self.is_note, self.with_copies, self.with_indexer = seed % 2 == 1, seed % 4 > 1, seed % 5 < 2
        self.padding = PADDING if seed >= FIRST_BIG_SEED and not self.is_note else ""
        whole = "run.sh" if self.padding else ["run.sh", "log.jsonl", "state.json"][seed // 4 % 3]
        self.path = "memory/today.md" if self.is_note else f"memory/{whole}"
        self.has_form = not self.path.endswith((".json", ".jsonl"))  # in a string, a bullet is content
        self.wordings, self.retired, self.upheld = Wordings(self.random), set(), set()
        """The ids of the lines that someone took out, and of those that someone else has chosen to keep."""
        self.deleted = set()
        """Those that went with the whole file."""
        self.replaced, self.stood = {}, Counter()
        """The texts that someone read and saved over, each with that save; and how often each was written or chosen."""
        self.read_by = defaultdict(set)

    def set_up(self):
        self.start_machines(BYSTANDERS | {self.path: (text := self.spelt([self.wordings.new_line()]))})
        self.note_replaced(None, text)
        self.world.exchange()
        self.world.keeps_conflict_copies = self.with_copies

    def actions(self):
        writes = {self.write: 4, self.open_buffer: 2, self.delete: 1, self.resolve: 3}
        return writes | {self.rest: 6, self.deliver_half: 9} | self.background()

    def step(self, machine=None):
        machine = super().step(machine)
        for file in machine.replicas(self.path) if self.with_indexer else ():
            read(file)
        return machine

    def deliver_half(self):
        (source, target), only = self.random.sample(self.world.machines, 2), self.random.choice(["plain", "journal"])
        if self.world.deliver(source, target, only):
            self.tell("deliver", source.name, target.name, "only", only, ids_in(read(target.store / self.path)))
            self.step(target)

    def spelt(self, lines):
        if self.path.endswith(".json"):
            return json.dumps({"lines": {line.split()[2]: line for line in lines}}, indent=2)
        return "".join(f"{json.dumps(line) if 'log' in self.path else line}\n" for line in lines) + self.padding

    def lines_in(self, text):
        assert not text or text.endswith(self.padding), f"damaged: {text}"
        if text and self.path.endswith(".json"):
            return list(json.loads(text)["lines"].values())
        lines = (text or "").removesuffix(self.padding).splitlines()
        return list(map(json.loads, lines)) if "log" in self.path else lines

    def fresh_copy(self, writer):
        if writer.attach != "mirror":
            self.step(writer.machine)
            self.world.time += 0.3  # any sooner, and a save through a link is not trusted to have read the file
        self.read_by[writer.workspace].update(ids_in(text := read(writer.workspace / self.path)))
        return text

    def open_buffer(self):
        """Only a mirror says who saved it, and so what that writer has had."""
        writer = self.random.choice([writer for writer in self.writers if writer.attach == "mirror"])
        writer.buffer = self.fresh_copy(writer)
        self.tell(writer, "opens", ids_in(writer.buffer))

    def write(self):
        writer, by_rename = self.random.choice(self.writers), self.random.random() < 0.5
        old, is_stale, writer.buffer = writer.buffer or self.fresh_copy(writer), bool(writer.buffer), None
        text = self.spelt(lines := self.wordings.edited(self.lines_in(old), ANY if self.has_form else IN_SUBSTANCE))
        self.note_replaced(old, text)
        self.retired.update(set(ids_in(old)) - set(ids_in(text)))
        if self.deleted.intersection(ids_in(old)):  # an edit beats a deletion
            self.upheld |= self.deleted if self.is_note else self.deleted.intersection(ids_in(text))
        self.read_by[writer.workspace].update(ids_in(text))
        self.tell(writer, "by rename" * by_rename, "writes", lines, "over", "stale" * is_stale, ids_in(old))
        writer.machine.save(writer.workspace / self.path, text, by_rename)
        if writer.attach == "symlink":
            self.step(writer.machine)  # only a running daemon protects a symlink

    def note_replaced(self, old, new):
        """A text that stood twice may have been replaced only once."""
        self.stood[new] += 1
        self.replaced = {t: by for t, by in (self.replaced | {old: new}).items() if t and self.stood[t] == 1}

    def delete(self):
        writer = self.random.choice(self.writers)
        self.step(writer.machine)  # a save that is deleted before any daemon has seen it cannot count
        if shown := set(ids_in(self.fresh_copy(writer))):
            # A note that a stale copy has shortened for the moment is still the note that its writer knew.
            meant = self.read_by[writer.workspace] - self.retired | shown if self.is_note else shown
            if self.wordings.written - (self.retired - self.upheld) - shown or self.retired & shown:
                self.upheld |= meant - self.retired  # an edit that it has not seen beats it
            self.deleted |= meant - (self.retired - self.upheld)
            self.retired, writer.buffer = self.retired | meant, None
            self.tell(writer, "deletes", shown)
            (file := writer.workspace / self.path).unlink()
            writer.machine.events.add(file)
            self.rest(writer.machine)

    def texts_of(self, machine, conflict):
        return [set(ids_in((text or b"").decode())) for text in resolve.question(machine.engine, conflict).texts]

    def resolve(self):
        machine = self.step()
        if conflicts := machine.conflicts():
            conflict = self.random.choice(conflicts)
            texts, keep = self.texts_of(machine, conflict), self.random.randrange(len(conflict.sides))
            self.tell(machine.name, "resolves", conflict.kind, "keeping", texts[keep], "of", texts)
            if not texts[keep]:  # to keep a deletion is to delete the file
                self.deleted |= set().union(*texts) - (self.retired - self.upheld)
            self.retired |= set().union(*texts) - texts[keep]
            self.upheld |= set().union(*texts) if self.is_note else texts[keep]
            self.note_replaced(None, conflict.sides[keep].text)
            resolve.resolve(machine.engine, conflict, [keep])

    def check(self):
        found = Counter(ids_in(*self.lines_in(self.world.agreed(self.path))))
        conflicts, doubts, machine = self.world.conflicts(), self.world.doubts(self.path), self.world.machines[0]
        listed = listed_in(doubts).union(*(text for conflict in conflicts for text in self.texts_of(machine, conflict)))
        # A doubt about a whole file shows the save beside the other version, and so also what only the save has.
        listed.update(
            ids_in(*(machine.engine.document(self.path).saved(d.save).decode() for d in doubts if d.save.digest))
        )
        written = self.wordings.written
        self.tell("in the end", list(found), [conflict.kind for conflict in conflicts], len(doubts), "doubts", listed)
        assert not (lost := written - self.retired - listed - found.keys()), f"lost: {lost}"
        assert not (doubled := found - Counter(written)), f"doubled: {doubled}"
        assert not (back := self.retired & found.keys() - self.upheld - listed), f"brought back: {back}"
        rivals = [side.text for c in conflicts if c.kind != "reset" and not self.is_note for side in c.sides]
        held = {r.text for r in machine.engine.document(self.path).history.records.values() if r.kind == "hold"}
        replaced = {text for text, save in self.replaced.items() if save not in held}
        assert not (stale := replaced.intersection(rivals)), f"flagged needlessly: {stale}"
        assert not self.problems()
        for document in (each.engine.document(self.path) for each in self.world.machines):
            assert not (unreadable := [r.id for r, data in document.contents.read_all() if data is None]), unreadable


if __name__ == "__main__":
    sys.exit(main(FileSimulation.failure_of, *map(int, sys.argv[1:])))
