"""A seeded simulation of the whole engine, in which skills are made, edited, switched and removed.

    python -m tests.simulation.skill_simulation 0 500     runs seeds 0 to 499, on all cores
    python -m tests.simulation.skill_simulation 17        replays seed 17, telling each step

One agent lives on every machine. Odd seeds have conflict copies, and every other pair deletes from the store.
"""

import json
import os
import shutil
import sys
from collections import Counter, defaultdict

from onemind_daemon.catalog import editing
from onemind_daemon.history import resolve
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.sync.manifest_edits import switch_skills
from tests.simulation.bad_days import MANIFEST, BadDays, Writer
from tests.simulation.seeds import main
from tests.support.world import read


def texts_in(root):
    """By skill, and by name."""
    texts = defaultdict(dict)
    for file in sorted(file for folder in root.glob("skills/*") for file in folder.glob("[!.]*")):
        texts[file.parent.name][file.name] = read(file)
    return texts


def lines_of(*texts):
    return [line for text in texts for line in (text or "").splitlines() if line.startswith("echo")]


def manifest_of(machine):
    return json.loads(read(machine.store / layout.MANIFEST))


def switched_on(manifest):
    return [(agent, skill) for agent, entry in manifest["agents"].items() for skill in entry["skills"]]


class SkillSimulation(BadDays):
    def __init__(self, root, seed, tell=lambda *_: None):
        super().__init__(root, seed, tell)
        self.with_copies, self.with_deletions = seed % 2 == 1, seed % 4 > 1
        self.written, self.retired, self.upheld = set(), set(), set()
        """Lines: all of them, those that someone did away with, and those that may stay all the same."""
        self.removed = set()
        self.meant, self.records = defaultdict(lambda: {False}), defaultdict(set)
        """By agent and skill: what the switch may end as, and the manifest's records that have moved it."""
        self.repeated, self.renamed = set(), []
        """The switches that were made twice over, and those saved by renaming, each with its manifest."""

    def set_up(self):
        manifest, files = json.loads(MANIFEST), {"MEMORY.md": "# Memory\n"}
        manifest["agents"]["rover"] = {}
        for agent, entry in manifest["agents"].items():
            entry["skills"] = self.random.sample(["news", "pdf"], self.random.randint(1, 2))
            self.meant.update({(agent, skill): {True} for skill in entry["skills"]})
        for skill in ("news", "pdf"):
            files |= {f"skills/{skill}/{name}": text for name, text in self.new_skill(skill)}
        self.start_machines(files | {layout.MANIFEST: json.dumps(manifest)})
        for machine in self.world.machines:
            attach = self.random.choice(["mirror", "hardlink", "symlink"])
            self.writers.append(Writer(machine, machine.add("rover", attach), attach))
        self.world.settle()
        self.world.time += 60  # so that no clock is still behind the store's first files
        self.world.keeps_conflict_copies = self.with_copies

    def actions(self):
        writes = {self.create: 1, self.append: 3, self.write_script: 3}
        switches = {self.remove_folder: 1, self.switch_by_command: 2, self.switch_by_hand: 2}
        deletions = {self.delete_script: 1, self.remove_skill: 0.4} if self.with_deletions else {}
        return writes | switches | deletions | {self.rest: 6, self.deliver_half: 9} | self.background()

    def deliver_half(self):
        (source, target), only = self.random.sample(self.world.machines, 2), self.random.choice(["plain", "journal"])
        if self.world.deliver(source, target, only):
            self.tell("deliver", source.name, target.name, "only", only)
            self.crash() if self.random.random() < 0.3 else self.step(target)

    def new_line(self):
        self.written.add(line := f"echo {self.random.getrandbits(40):010x} noted {self.random.getrandbits(40):010x}")
        return f"{line}\n"

    def new_skill(self, name):
        header = f"---\nname: {name}\ndescription: About {name}\n---\n"
        return self.random.sample([("SKILL.md", header + self.new_line()), ("run.sh", self.new_line())], 2)

    def some_skill(self, at_rest=False):
        """A writer, and the folder of one of its skills if it has any."""
        writer = self.random.choice(self.writers)
        if at_rest or writer.attach != "mirror":
            self.step(writer.machine)
            self.world.time += 0.3  # any sooner, and a save through a link is not trusted to have read the file
        folders = [file.parent for file in sorted(writer.workspace.glob("skills/*/SKILL.md"))]
        return writer, self.random.choice(folders or [None])

    def save(self, writer, file, text, may_crash=True):
        by_rename = self.random.random() < 0.5
        self.tell(writer, "by rename" * by_rename, "saves", file.parent.name, file.name, lines_of(text))
        writer.machine.save(file.resolve(), text, by_rename)
        if file.parent.is_symlink():
            self.step(writer.machine)  # only a running daemon protects a symlink
        elif may_crash and self.random.random() < 0.3:
            self.crash()

    def create(self):
        """Another agent may have thought of the name, and then the skill can join under that of its maker."""
        writer, skill = self.random.choice(self.writers), self.random.choice(["maps", f"made{len(self.written)}"])
        agent, machine = writer.workspace.name, self.step(writer.machine)
        if not os.path.lexists(folder := writer.workspace / "skills" / skill):
            heard, files = self.heard_by(machine), self.new_skill(skill)
            for name, text in files:
                # A file saved after its folder was renamed stays behind in the workspace.
                self.save(writer, folder / name, text, may_crash=skill != "maps" or name == files[-1][0])
            self.step(machine)
            (own,) = lines_of(dict(files)["SKILL.md"])
            (skill,) = (name for name, has in texts_in(writer.workspace).items() if own in has.get("SKILL.md", ""))
            self.note_switch(machine, heard, agent, skill, True)

    def append(self):
        writer, folder = self.some_skill()
        if folder:
            old = read(folder / "SKILL.md")
            self.upheld.update(self.retired.intersection(lines_of(old)))  # an edit beats a deletion
            self.save(writer, folder / "SKILL.md", old + self.new_line())

    def write_script(self):
        writer, folder = self.some_skill()
        if folder:
            file = folder / self.random.choice(["run.sh", "run.sh", "more.sh"])
            self.tell(writer, "replaces", old := lines_of(read(file)))
            self.retired.update(old)
            self.save(writer, file, self.new_line())

    def delete_script(self):
        writer, folder = self.some_skill()
        if folder and (file := folder.resolve() / "run.sh").exists():
            self.tell(writer, "deletes", folder.name, old := lines_of(read(file)))
            self.retired.update(old)
            file.unlink()
            writer.machine.events.add(file)
            for _ in range(3):  # until a deletion in the store is believed, a sync client may undo it
                self.rest(writer.machine)

    def heard_by(self, machine):
        return set(machine.engine.document(layout.MANIFEST).history.records)

    def note_switch(self, machine, heard, agent, skill, on):
        """It is contested unless its machine had `heard` of all earlier ones."""
        self.tell(machine.name, "has switched", agent, skill, on)
        key = agent, skill
        if on in self.meant[key] and self.records[key]:
            self.repeated.add(key)
        self.meant[key] = {on} if self.records[key] <= heard else self.meant[key] | {on}
        self.records[key] |= self.heard_by(machine) - heard

    def remove_folder(self):
        writer, folder = self.some_skill(at_rest=True)
        if folder:
            self.tell(writer, "removes the folder", folder.name)
            heard = self.heard_by(writer.machine)
            folder.unlink() if folder.is_symlink() else shutil.rmtree(folder)
            writer.machine.events.add(folder)
            self.deliver_half()
            self.step(writer.machine)
            self.world.time += 1.1
            self.crash()
            self.rest(writer.machine)
            self.note_switch(writer.machine, heard, writer.workspace.name, folder.name, False)

    def some_switch(self, machine):
        """An agent, a skill, and the opposite of what the manifest in this machine's store says."""
        agent = self.random.choice(self.writers).workspace.name
        skill = self.random.choice(machine.engine.history.skills() or ["pdf"])
        return agent, skill, skill not in manifest_of(machine)["agents"][agent]["skills"]

    def switch_by_command(self):
        (machine := self.step()).sync()
        heard, (agent, skill, on) = self.heard_by(machine), self.some_switch(machine)
        machine.engine.edit_manifest(switch_skills(agent, {skill: on}))
        self.note_switch(machine, heard, agent, skill, on)

    def switch_by_hand(self):
        machine, by_rename = self.step(), self.random.random() < 0.5
        self.world.time += 0.3
        file, heard, (agent, skill, on) = (
            machine.store / layout.MANIFEST,
            self.heard_by(machine),
            self.some_switch(machine),
        )
        switch_skills(agent, {skill: on})(content := manifest_of(machine))
        self.tell(machine.name, "by rename" * by_rename, "edits the manifest:", agent, content["agents"][agent])
        machine.save(file, json.dumps(content, indent=2) + "\n", by_rename)
        doubts = list(self.misreadings(machine, agent, skill, on)) if by_rename else []
        history, edited = (
            machine.engine.document(layout.MANIFEST).history,
            machine.engine._context.states.at(file)[1].version,
        )
        earlier = map(history.records.get, self.records[agent, skill] & heard)
        if not all(history.shown_by(edited)(record) for record in earlier if record.is_write):
            doubts.append((skill, not on))  # contested after all: the file was behind its machine's journal
        self.step(machine)
        self.note_switch(machine, heard, agent, skill, on)
        self.renamed += [((agent, skill), content)] * by_rename
        for name, value in doubts:
            self.meant[agent, name].add(value)

    def misreadings(self, machine, agent, skill, on):
        """A manifest that was saved by renaming may have come from anywhere, so only its bytes and time speak."""
        file, name = machine.store / layout.MANIFEST, machine.engine.members.name
        stamped = [record for each in self.world.machines for record in each.engine.document(layout.MANIFEST).stamped]
        if any(record.machine != name and record.stamp.digest == digest_of(file.read_bytes()) for record in stamped):
            yield skill, not on  # another machine's file, delivered late
        earlier = (record for record in stamped if record.id in self.records[agent, skill])
        if not on and any(record.stamp.mtime_ns > file.stat().st_mtime_ns for record in earlier):
            yield skill, True  # by a wrong clock, a file from before the skill was enabled
        if on:  # one skill in place of another, which was enabled elsewhere
            listed = manifest_of(machine)["agents"][agent]["skills"]
            yield from ((other, False) for whose, other in self.meant if whose == agent and other not in listed)

    def remove_skill(self):
        (machine := self.step()).sync()
        if skills := machine.engine.history.skills():
            heard, skill = self.heard_by(machine), self.random.choice(skills)
            self.tell(machine.name, "removes", skill, old := lines_of(*texts_in(machine.store)[skill].values()))
            self.retired.update(old)
            self.removed.add(skill)
            for agent in editing.remove(machine.engine, skill):
                self.note_switch(machine, heard, agent, skill, False)

    def check(self):
        self.world.settle()
        first = self.world.machines[0]
        stored, manifest = texts_in(first.store), manifest_of(first)
        for machine in self.world.machines:
            assert (texts_in(machine.store), manifest_of(machine)) == (stored, manifest), f"{machine.name} disagrees"
        self.check_texts(stored, first)
        enabled = switched_on(manifest)
        assert len(enabled) == len(set(enabled)), f"listed twice: {enabled}"
        # Where its switch was made already, an older manifest reads as an edit that undoes what it lacks.
        older = [switched_on(content) for key, content in self.renamed if key in self.repeated]
        for key in sorted({*enabled, *self.meant}):
            allowed = self.meant[key] | {key in each for each in older}
            assert (key in enabled) in allowed, f"switch undone: {key} should be {allowed}"
        whole = {skill: files for skill, files in stored.items() if "SKILL.md" in files}
        for writer in self.writers:
            given = {skill: files for skill, files in whole.items() if (writer.workspace.name, skill) in enabled}
            has = texts_in(writer.workspace)
            assert not (wrong := [s for s in has | given if has.get(s) != given.get(s)]), f"misplaced: {writer} {wrong}"
        # Enabling a skill may cross with its removal.
        expected = tuple(f"{skill} enabled, and the store has no such skill." for skill in self.removed)
        assert not (problems := [p for p in self.problems() if not p.message.endswith(expected)]), problems

    def check_texts(self, stored, machine):
        found = Counter(lines_of(*(text for files in stored.values() for text in files.values())))
        conflicts = self.world.conflicts()
        sides = [text for conflict in conflicts for text in resolve.question(machine.engine, conflict).texts]
        waiting = set(lines_of(*(text.decode() for text in sides if text)))
        self.tell("in the end", stored, [(conflict.path, conflict.kind) for conflict in conflicts], waiting)
        assert not (lost := self.written - self.retired - waiting - found.keys()), f"lost: {lost}"
        assert not (doubled := found - Counter(self.written)), f"doubled: {doubled}"
        assert not (back := self.retired & found.keys() - self.upheld - waiting), f"brought back: {back}"
        assert all(conflict.path != layout.MANIFEST for conflict in conflicts), "switches were flagged"


if __name__ == "__main__":
    sys.exit(main(SkillSimulation.failure_of, *map(int, sys.argv[1:])))
