"""One machine keeps its store and workspaces on exFAT, which ignores case. The other tells names apart."""

import os
import shutil
import subprocess

import pytest

from onemind_daemon.disk.reading import is_spelt_otherwise
from tests.support.command import write_skill
from tests.support.world import World, files_in, read

pytestmark = pytest.mark.real


def as_root(*words):
    sudo = ["sudo", "--non-interactive"] if os.getuid() else []
    return subprocess.run([*sudo, *words], capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture
def volume(scratch, tmp_path):
    if not (shutil.which("mount.exfat-fuse") and shutil.which("mkfs.exfat") and os.path.exists("/dev/fuse")):
        pytest.skip("needs exfat-fuse and exfatprogs")
    image, folder = tmp_path / "exfat.img", scratch / "folding"
    folder.mkdir()
    with open(image, "wb") as file:
        file.truncate(32 << 20)
    try:
        as_root("mkfs.exfat", image)
        device = as_root("losetup", "--find", "--show", image)
    except subprocess.CalledProcessError as error:
        pytest.skip(f"needs root and a loop device: {error.stderr}")
    try:
        as_root("mount.exfat-fuse", "-o", f"uid={os.getuid()}", device, folder)
        yield folder
        as_root("umount", "--lazy", folder)
    finally:
        as_root("losetup", "--detach", device)


def is_real(path):
    """FUSE shows a file that was replaced while it is open under a name of its own, for a while."""
    return ".fuse_hidden" not in path


def content(device, path):
    file = device.store / path
    return file.read_bytes() if file.is_file() and not is_spelt_otherwise(device.store, file) else None


class CarefulWorld(World):
    """Like Syncthing, its client goes by exact names, and holds back a file whose name the target has otherwise."""

    def differing(self, source, target):
        return list(filter(is_real, super().differing(source, target)))

    def carry(self, source, target, path):
        theirs, ours = content(source, path), content(target, path)
        key = (frozenset((source.name, target.name)), path)
        agreed = self._synced.get(key)
        if theirs == ours:
            self._synced[key] = theirs
        if theirs in (ours, agreed) or (theirs is None and ours != agreed):
            return False
        if theirs is None:
            (target.store / path).unlink()
            for folder in (target.store / path).parents:
                if content(source, path) or os.listdir(folder):
                    break
                folder.rmdir()
        elif any(is_spelt_otherwise(target.store, step) for step in (target.store / path / "x").parents):
            return False
        else:
            self.put(target, path, theirs, (source.store / path).stat().st_mtime_ns)
        self._synced[key] = theirs
        return True


@pytest.fixture
def world(scratch, volume):
    made = CarefulWorld(scratch)
    yield made
    made.close()


@pytest.fixture
def linux(world):
    machine = world.machine("linux")
    machine.add("ann")
    return machine


@pytest.fixture
def mac(world, linux, volume):
    """Its own folder is on the ordinary file system."""
    store = volume / "store"
    shutil.copytree(linux.store, store, copy_function=shutil.copyfile)
    (world.root / "mac").mkdir()
    machine = world.machine("mac", store=store)
    for agent in ("bob", "eve"):
        (volume / agent).mkdir()
        (world.root / "mac" / agent).symlink_to(volume / agent)
        machine.add(agent)
    world.settle()
    return machine


def notes(folder):
    return {name: read(folder / "memory" / name) for name in files_in(folder / "memory") if is_real(name)}


def folders(machine):
    return [machine.store, *machine.workspaces.values()]


def settle(world):
    """Also past the time for which a deletion in the store is held."""
    world.settle()
    world.time += 60
    world.settle()


def messages(machine):
    return " ".join(problem.message for problem in machine.problems())


CLASHES = [("Notes.md", "notes.md"), ("\u00c9t\u00e9.md", "\u00e9t\u00e9.md")]


@pytest.mark.parametrize(("one", "other"), CLASHES)
@pytest.mark.parametrize("made", ["together", "in turn", "one on each machine"])
def test_clashing_names_are_reported_and_neither_overwrites_the_other(world, linux, mac, one, other, made):
    ann, bob = linux.workspaces["ann"], mac.workspaces["bob"]
    both = {one: "- the first\n", other: "- the second\n"}
    linux.save(ann / "memory" / other, both[other])
    if made == "in turn":
        settle(world)
    linux.save((bob if made == "one on each machine" else ann) / "memory" / one, both[one])
    settle(world)
    assert all(notes(folder) == both for folder in folders(linux))
    assert all(len(held := notes(folder)) == 1 and held.items() < both.items() for folder in folders(mac))
    assert all("case or Unicode form" in messages(machine) for machine in (linux, mac))

    (seen,) = notes(bob)
    mac.append(bob / "memory" / seen, "- from the mac\n")
    both[seen] += "- from the mac\n"
    for name in both:
        settle(world)
        linux.append(ann / "memory" / name, f"- more in {name}\n")
        both[name] += f"- more in {name}\n"
    settle(world)
    assert notes(ann) == both
    assert all(notes(folder).items() < both.items() for folder in folders(mac))

    (ann / "memory" / seen).rename(ann / "memory/renamed.md")
    both["renamed.md"] = both.pop(seen)
    settle(world)
    assert [notes(folder) for machine in (linux, mac) for folder in folders(machine)] == [both] * 5
    assert (linux.problems(), mac.problems(), world.conflicts()) == ([], [], [])


@pytest.mark.parametrize("where", ["ann", "bob", "linux", "mac"])
@pytest.mark.parametrize(("old", "new"), [("Notes.md", "notes.md"), ("notes.md", "Notes.md")])
def test_a_rename_that_changes_only_case_reaches_everyone(world, linux, mac, where, old, new):
    places = linux.workspaces | mac.workspaces | {"linux": linux.store, "mac": mac.store}
    linux.save(places["ann"] / "memory" / old, "- a note\n")
    settle(world)
    (places[where] / "memory" / old).rename(places[where] / "memory" / new)
    settle(world)
    assert [notes(folder) for folder in places.values()] == [{new: "- a note\n"}] * 5
    assert (linux.problems(), mac.problems(), world.conflicts()) == ([], [], [])


def test_a_folder_whose_case_changes_loses_and_doubles_nothing(world, linux, mac):
    """It may get its old spelling back, from a machine on which the old folder lingers."""
    ann = linux.workspaces["ann"]
    linux.save(ann / "memory/Trip/plan.md", "- a plan\n")
    settle(world)
    (ann / "memory/Trip").rename(ann / "memory/trip")
    settle(world)
    assert list(notes(ann).values()) == ["- a plan\n"]
    assert all(notes(folder) == notes(ann) for machine in (linux, mac) for folder in folders(machine))


def test_files_stay_in_their_own_folders_when_those_clash(world, linux, mac):
    ann = linux.workspaces["ann"]
    both = {"Trip/plan.md": "- a plan\n", "trip/costs.md": "- the costs\n"}
    for name, text in both.items():
        linux.save(ann / "memory" / name, text)
    settle(world)
    assert notes(ann) == both
    assert all("case or Unicode form" in messages(machine) for machine in (linux, mac))


def test_skills_whose_names_clash_stay_two(world, linux, mac):
    ann, bob = linux.workspaces["ann"], mac.workspaces["bob"]
    write_skill(ann, "pdf", "From ann.")
    write_skill(bob, "PDF", "From bob.")
    settle(world)
    assert "From ann." in read(linux.store / "skills/pdf/SKILL.md") and "From ann." in read(ann / "skills/pdf/SKILL.md")
    assert "From bob." in read(linux.store / "skills/PDF/SKILL.md") and "From bob." in read(bob / "skills/PDF/SKILL.md")
    assert all("case or Unicode form" in messages(machine) for machine in (linux, mac))


def test_skills_whose_names_clash_keep_their_own_scripts(world, linux, mac):
    ann, bob = linux.workspaces["ann"], mac.workspaces["bob"]
    linux.save(write_skill(ann, "pdf", "From ann.").with_name("fill.py"), "fill()\n")
    mac.save(write_skill(bob, "PDF", "From bob.").with_name("sign.py"), "sign()\n")
    settle(world)
    assert files_in(linux.store / "skills") == ["PDF/SKILL.md", "PDF/sign.py", "pdf/SKILL.md", "pdf/fill.py"]


def test_an_agent_that_spells_the_memory_in_lower_case_loses_nothing(world, linux, mac):
    ann, bob = linux.workspaces["ann"], mac.workspaces["bob"]
    linux.save(ann / "MEMORY.md", "- lives in Lisbon\n")
    settle(world)
    (bob / "MEMORY.md").rename(bob / "memory.md")
    mac.append(bob / "memory.md", "- has a cat\n")
    settle(world)
    assert world.agreed("MEMORY.md") == "- lives in Lisbon\n- has a cat\n"
