"""A seeded simulation of the whole engine, in which skills are made, edited, switched and removed.

    python -m tests.simulation.skill_simulation 0 500     runs seeds 0 to 499, on all cores
    python -m tests.simulation.skill_simulation 17        replays seed 17, telling each step

One agent lives on every machine. Odd seeds have conflict copies, and every other pair deletes from the store.
Agents edit as in the file simulation, and people edit the manifest from fresh and from stale buffers.
"""

import json
import os
import shutil
import sys
from collections import Counter, defaultdict

from onemind_daemon.catalog import editing
from onemind_daemon.history import resolve
from onemind_daemon.merge.diff.json_keys import BASE_KEY
from onemind_daemon.store import layout
from onemind_daemon.sync.manifest_edits import switch_skills
from tests.simulation.bad_days import MANIFEST, BadDays, Writer
from tests.simulation.seeds import main
from tests.simulation.wordings import Wordings, ids_in, listed_in
from tests.support.world import read

POPULAR = "maps"
"""A name that several agents think of."""


def texts_in(root):
    """By skill, and by name."""
    texts = defaultdict(dict)
    for file in sorted(file for folder in root.glob("skills/*") for file in folder.glob("[!.]*")):
        texts[file.parent.name][file.name] = read(file)
    return texts


def manifest_of(machine):
    return json.loads(read(machine.store / layout.MANIFEST))


def switched_on(manifest):
    return [(agent, skill) for agent, entry in manifest["agents"].items() for skill in entry["skills"]]


class SkillSimulation(BadDays):
    def __init__(self, root, seed, tell=lambda *_: None):
        super().__init__(root, seed, tell)
        self.with_copies, self.with_deletions = seed % 2 == 1, seed % 4 > 1
        self.with_indexer = seed % 5 < 2
        self.wordings, self.retired, self.upheld = Wordings(self.random), set(), set()
        """The ids of the lines that someone took out, and of those that an edit has saved from a deletion."""
        self.deleted, self.removed = set(), set()
        """The lines that went with their whole file, and the skills that were removed."""
        self.meant, self.records = defaultdict(lambda: {False}), defaultdict(set)
        """By agent and skill: what the switch may end as, and the manifest's records that have moved it."""
        self.buffers, self.manifests = {}, {}
        """What is open in an editor: texts by their files, and manifests by their machines."""
        self.namesakes = {}
        """The maker of each skill with the popular name, by a line that only it has."""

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
        writes = {self.create: 1, self.edit: 6, self.open_buffer: 2, self.open_manifest: 1}
        switches = {self.remove_folder: 1, self.switch_by_command: 2, self.switch_by_hand: 2}
        deletions = {self.delete_script: 1, self.remove_skill: 0.4} if self.with_deletions else {}
        return writes | switches | deletions | {self.rest: 6, self.deliver_half: 9} | self.background()

    def deliver_half(self):
        (source, target), only = self.random.sample(self.world.machines, 2), self.random.choice(["plain", "journal"])
        if self.world.deliver(source, target, only):
            self.tell("deliver", source.name, target.name, "only", only)
            self.crash() if self.random.random() < 0.3 else self.step(target)

    def step(self, machine=None):
        machine = super().step(machine)
        for root in (machine.store, *machine.workspaces.values()) if self.with_indexer else ():
            texts_in(root)
        return machine

    def new_skill(self, name):
        purpose = f"Purpose {len(self.wordings.written)}."
        header = f"---\nname: {name}\ndescription: {purpose}\n---\nIts {purpose}\n"
        one, other = (f"{self.wordings.new_line()}\n" for _ in range(2))
        return self.random.sample([("SKILL.md", header + one), ("run.sh", other)], 2)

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
        self.tell(writer, "by rename" * by_rename, "saves", file.parent.name, file.name, ids_in(text))
        writer.machine.save(file.resolve(), text, by_rename)
        if file.parent.is_symlink() or file.is_symlink():
            self.step(writer.machine)  # only a running daemon protects a symlink
        elif may_crash and self.random.random() < 0.3:
            self.crash()

    def create(self):
        """Another agent may have thought of the name, and then the skill can end up under that of its maker."""
        writer = self.random.choice(self.writers)
        skill = self.random.choice([POPULAR, f"made{len(self.wordings.written)}"])
        agent, machine = writer.workspace.name, self.step(writer.machine)
        if not os.path.lexists(folder := writer.workspace / "skills" / skill):
            heard, files = self.heard_by(machine), self.new_skill(skill)
            for name, text in files:
                # A file saved after its folder was renamed stays behind in the workspace.
                self.save(writer, folder / name, text, may_crash=skill != POPULAR or name == files[-1][0])
            self.step(machine)
            if skill == POPULAR:
                self.namesakes[dict(files)["SKILL.md"].splitlines()[4]] = writer
            else:
                self.note_switch(machine, heard, agent, skill, True)

    def some_file(self):
        writer, folder = self.some_skill()
        return writer, folder and folder / self.random.choice(["SKILL.md"] * 3 + ["run.sh", "run.sh", "more.sh"])

    def open_buffer(self):
        """Only a mirror says who saved it, and so what that writer has had."""
        writer, file = self.some_file()
        if file and writer.attach == "mirror" and not file.parent.name.startswith(POPULAR):
            self.buffers[file] = writer, read(file)
            self.tell(writer, "opens", file.parent.name, file.name, ids_in(read(file)))

    def edit(self):
        if self.buffers and self.random.random() < 0.4:
            file = self.random.choice(list(self.buffers))
            writer, old = self.buffers[file]
        else:
            writer, file = self.some_file()
            old = file and read(file)
        self.buffers.pop(file, None)
        if file and (file.parent / "SKILL.md").exists():
            rest = [line for line in (old or "").splitlines() if not ids_in(line)]
            lines = self.wordings.edited([line for line in (old or "").splitlines() if ids_in(line)])
            self.tell(writer, "has read", ids_in(old))
            self.retired.update(set(ids_in(old)) - set(ids_in(*lines)))
            self.upheld.update(self.deleted.intersection(ids_in(old)))  # an edit beats a deletion
            self.save(writer, file, "".join(f"{line}\n" for line in (*rest, *lines)))

    def delete_script(self):
        writer, folder = self.some_skill()
        if folder and (file := folder.resolve() / "run.sh").exists():
            self.tell(writer, "deletes", folder.name, old := ids_in(read(file)))
            self.note_deletion(old)
            self.buffers.pop(folder / file.name, None)
            file.unlink()
            writer.machine.events.add(file)
            for _ in range(3):  # until a deletion in the store is believed, a sync client may undo it
                self.rest(writer.machine)

    def note_deletion(self, lines):
        self.deleted.update(set(lines) - self.retired)
        self.retired.update(lines)

    def heard_by(self, machine):
        return set(machine.engine.document(layout.MANIFEST).history.records)

    def note_switch(self, machine, heard, agent, skill, on, had=None):
        """It is contested unless its maker `had` all earlier ones. A command has all that its machine has `heard`."""
        self.tell(machine.name, "has switched", agent, skill, on)
        key, records = (agent, skill), machine.engine.document(layout.MANIFEST).history.records
        self.meant[key] = {on} if self.records[key] <= (heard if had is None else had) else self.meant[key] | {on}
        self.records[key] |= {name for name in records.keys() - heard if records[name].is_write}

    def remove_folder(self):
        writer, folder = self.some_skill(at_rest=True)
        if folder and not folder.name.startswith(POPULAR):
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

    def skills_of(self, machine):
        """Those whose name means one skill on all machines."""
        return [skill for skill in machine.engine.history.skills() if not skill.startswith(POPULAR)]

    def some_switch(self, machine, manifest):
        """An agent, a skill, and the opposite of what that manifest says."""
        agent = self.random.choice(self.writers).workspace.name
        skill = self.random.choice(self.skills_of(machine) or ["pdf"])
        return agent, skill, skill not in manifest["agents"][agent]["skills"]

    def switch_by_command(self):
        (machine := self.step()).sync()
        heard, (agent, skill, on) = self.heard_by(machine), self.some_switch(machine, manifest_of(machine))
        machine.engine.edit_manifest(switch_skills(agent, {skill: on}))
        self.note_switch(machine, heard, agent, skill, on)

    def open_manifest(self, machine=None):
        """Notes the records that it shows."""
        machine = self.step(machine)
        history = machine.engine.document(layout.MANIFEST).history
        shows = history.shown_by(machine.engine._context.states.at(machine.store / layout.MANIFEST)[1].version)
        self.manifests[machine] = manifest_of(machine), {name for name, r in history.records.items() if shows(r)}
        self.tell(machine.name, "opens the manifest")

    def switch_by_hand(self):
        machine, by_rename = self.step(), self.random.random() < 0.5
        if machine not in self.manifests or self.random.random() < 0.3:
            self.open_manifest(machine)
        self.world.time += 0.3
        (content, had), heard = self.manifests[machine], self.heard_by(machine)
        agent, skill, on = self.some_switch(machine, content)
        switch_skills(agent, {skill: on})(content)
        self.tell(machine.name, "by rename" * by_rename, "edits the manifest:", agent, content["agents"][agent])
        machine.save(machine.store / layout.MANIFEST, json.dumps(content, indent=2) + "\n", by_rename)
        self.step(machine)
        self.note_switch(machine, heard, agent, skill, on, had)
        had |= self.heard_by(machine) - heard

    def remove_skill(self):
        (machine := self.step()).sync()
        if skills := self.skills_of(machine):
            heard, skill = self.heard_by(machine), self.random.choice(skills)
            self.tell(machine.name, "removes", skill, old := ids_in(*texts_in(machine.store)[skill].values()))
            self.note_deletion(old)
            self.removed.add(skill)
            for agent in editing.remove(machine.engine, skill):
                self.note_switch(machine, heard, agent, skill, False)

    def check(self):
        self.world.settle()
        first = self.world.machines[0]
        stored, manifest = texts_in(first.store), manifest_of(first)
        for machine in self.world.machines:
            theirs = manifest_of(machine) | {BASE_KEY: manifest[BASE_KEY]}  # each may name the same version its own way
            assert (texts_in(machine.store), theirs) == (stored, manifest), f"{machine.name} disagrees"
        self.check_texts(stored, first)
        enabled = switched_on(manifest)
        assert len(enabled) == len(set(enabled)), f"listed twice: {enabled}"
        for key in sorted(key for key in {*enabled, *self.meant} if not key[1].startswith(POPULAR)):
            assert (key in enabled) in self.meant[key], f"switch undone: {key} should be {self.meant[key]}"
        for purpose, writer in self.namesakes.items():
            own = [
                text for files in texts_in(writer.workspace).values() if purpose in (text := files.get("SKILL.md", ""))
            ]
            assert [text.count("Its Purpose") for text in own] == [1], f"blended or taken away: {writer} {own}"
        whole = {skill: files for skill, files in stored.items() if "SKILL.md" in files}
        for writer in self.writers:
            given = {skill: files for skill, files in whole.items() if (writer.workspace.name, skill) in enabled}
            has = self.by_stored_name(writer, given, manifest["agents"][writer.workspace.name].get("skill_folders", {}))
            assert not (wrong := [s for s in has | given if has.get(s) != given.get(s)]), f"misplaced: {writer} {wrong}"
        # Enabling a skill may cross with its removal.
        expected = tuple(f"{skill} enabled, and the store has no such skill." for skill in self.removed)
        assert not (problems := [p for p in self.problems() if not p.message.endswith(expected)]), problems

    def by_stored_name(self, writer, given, folders):
        """A skill is in the folder that the manifest says, unless an enabled namesake is."""
        found, has = {}, texts_in(writer.workspace)
        for folder, files in has.items():
            rivals = [skill for skill in given if folders.get(skill, skill) == folder]
            skill = next((skill for skill in rivals if given[skill] == files), folder.removesuffix("-shared"))
            assert skill not in found and folders.get(skill, skill) in has, f"out of place: {writer} {folder}"
            found[skill] = files
        return found

    def check_texts(self, stored, machine):
        found = Counter(ids_in(*(text for files in stored.values() for text in files.values())))
        conflicts = self.world.conflicts()
        sides = [text for conflict in conflicts for text in resolve.question(machine.engine, conflict).texts]
        documents = list(map(machine.engine.document, machine.engine.history.files_ever_at(layout.SKILLS)))
        doubts = [(document, doubt) for document in documents for doubt in self.world.doubts(document.path)]
        # A doubt about a whole file shows the save beside the other version, and so also what only the save has.
        sides += [document.saved(doubt.save) for document, doubt in doubts]
        listed = listed_in(doubt for _, doubt in doubts).union(ids_in(*(text.decode() for text in sides if text)))
        written = self.wordings.written
        self.tell("in the end", stored, [(conflict.path, conflict.kind) for conflict in conflicts], listed)
        assert not (lost := written - self.retired - listed - found.keys()), f"lost: {lost}"
        assert not (doubled := found - Counter(written)), f"doubled: {doubled}"
        assert not (back := self.retired & found.keys() - self.upheld - listed), f"brought back: {back}"
        assert not self.world.doubts(layout.MANIFEST), "the manifest's base was doubted"
        assert all(conflict.path != layout.MANIFEST for conflict in conflicts), "switches were flagged"


if __name__ == "__main__":
    sys.exit(main(SkillSimulation.failure_of, *map(int, sys.argv[1:])))
