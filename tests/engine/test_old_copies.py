"""A backup, a return through git and a full disk roll nobody back, and ordinary work is not mistaken for them."""

import shutil
import subprocess

import pytest

from onemind_daemon.history import resolve
from onemind_daemon.history.forget import forget
from onemind_daemon.store.writers import Intent, Writers, text_key
from tests.support.command import write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, read

FILE, SCRIPT, LATER = "MEMORY.md", "skills/pdf/run.py", "memory/later.md"
START = "# Memory\n\n- lives in Lisbon\n- drinks green tea\n"


@pytest.fixture
def desk(world):
    desk = world.machine("desk", agents=[("ann", "mirror"), ("cy", "mirror")])
    ann = desk.workspaces["ann"]
    write_skill(ann, "pdf")
    for path, text in {FILE: START, SCRIPT: "print(0)\n", "memory/gone.md": "- deleted later\n"}.items():
        desk.save(ann / path, text)
    desk.sync()
    world.machine("laptop", agents=[("bob", "mirror")])
    world.settle()
    return desk


@pytest.fixture
def ann(desk):
    return desk.workspaces["ann"]


def save(machine, file, text):
    machine.save(file, text)
    machine.sync()


def work(world, desk, saves=3):
    ann = desk.workspaces["ann"]
    desk.save(ann / LATER, "- a note from after the backup\n")
    (ann / "memory/gone.md").unlink()
    for number in range(1, saves + 1):
        desk.append(ann / FILE, f"- new fact {number}\n")
        save(desk, ann / SCRIPT, f"print({number})\n")
    world.time += 60
    world.settle()


def shared(folder):
    return {path: read(folder / path) for path in files_in(folder) if path.startswith(("MEMORY", "memory", "skills"))}


def restore(device, backup, folder, keep_times=False, remove_later=True):
    for path in set(shared(folder)) - set(shared(backup)) if remove_later else ():
        (folder / path).unlink()
    for path, text in shared(backup).items():
        if keep_times:
            device.world.put(device, folder / path, text.encode(), (backup / path).stat().st_mtime_ns)
        else:
            device.save(folder / path, text, by_rename=True)


def decide(world, accept):
    (conflict,) = world.conflicts()
    resolve.resolve(world.machines[-1].engine, conflict, [int(accept)])
    world.settle()
    assert not world.conflicts()


@pytest.mark.parametrize("accept", [False, True])
@pytest.mark.parametrize("saves", [1, 3])
@pytest.mark.parametrize("keep_times", [False, True])
@pytest.mark.parametrize("where", ["workspace", "store"])
def test_a_restored_folder_is_one_decision(world, desk, ann, where, keep_times, saves, accept):
    folder = ann if where == "workspace" else desk.store
    backup = shutil.copytree(folder, world.root / "backup")
    work(world, desk, saves)
    present = shared(folder)
    restore(desk, backup, folder, keep_times)
    world.settle()
    assert shared(ann) == shared(desk.store) == shared(world.machines[1].store) == present
    decide(world, accept)
    assert shared(ann) == shared(world.machines[1].store) == (shared(backup) if accept else present)


def test_a_restore_that_a_running_daemon_meets_file_by_file(world, desk, ann):
    backup = shutil.copytree(ann, world.root / "backup")
    work(world, desk, saves=1)
    present = shared(ann)
    for path in ("skills/pdf/SKILL.md", SCRIPT, FILE, "memory/gone.md", LATER):
        desk.save(ann / path, read(backup / path)) if (backup / path).exists() else (ann / path).unlink()
        if not path.endswith("SKILL.md"):
            desk.step()
            world.time += 0.3
    for _ in range(3):
        desk.step()
        world.time += 1
    world.settle()
    assert shared(ann) == shared(desk.store) == present
    assert len(world.conflicts()) == 1


@pytest.mark.parametrize("accept", [False, True])
def test_a_return_through_git_that_also_removes_a_later_skill(world, desk, ann, accept):
    def git(*words):
        identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
        subprocess.run(["git", *identity, *words], cwd=ann, check=True, capture_output=True, env={"HOME": str(ann)})

    git("init"), git("add", "."), git("commit", "-m", "before")
    before = shared(ann)
    desk.save(write_skill(ann, "tides").with_name("tides.py"), "print('high')\n")
    work(world, desk)
    present = shared(ann)
    git("stash", "--include-untracked")
    world.settle()
    assert shared(ann) == shared(desk.store) == present
    decide(world, accept)
    assert shared(ann) == (before if accept else present)
    assert read(desk.store / "skills/tides/tides.py") == "print('high')\n"


@pytest.mark.parametrize("path", [FILE, SCRIPT])
@pytest.mark.parametrize(("saves", "is_held"), [(1, False), (2, False), (3, True)])
def test_one_file_may_take_back_two_saves(world, desk, ann, path, saves, is_held):
    old = read(ann / path)
    work(world, desk, saves)
    present = read(ann / path)
    save(desk, ann / path, old)
    world.settle()
    assert (read(world.machines[1].store / path), len(world.conflicts())) == ((present, 1) if is_held else (old, 0))


def test_an_old_version_with_other_line_ends_is_held_too(world, desk, ann):
    work(world, desk)
    save(desk, ann / FILE, START.replace("\n", "\r\n"))
    assert (read(desk.store / FILE).count("new fact"), len(desk.conflicts())) == (3, 1)


@pytest.mark.parametrize(
    ("path", "texts"),
    [
        (FILE, [f"{START}The lamp is {state}\n" for state in ("on", "off") * 4]),
        (FILE, [f"{START}- status: {state}\n" for state in ("idle", "planning", "working", "testing") * 2]),
        (SCRIPT, [f"DEBUG = {state}\n" for state in (True, False) * 4]),
        (FILE, [START + tasks for tasks in ("- buy milk\n", "- buy milk\n- call Rui\n", "- call Rui\n", "")]),
    ],
    ids=["two values", "a status", "a setting", "a list that empties"],
)
def test_coming_round_again_is_ordinary_work(desk, ann, path, texts):
    for text in texts:
        save(desk, ann / path, text)
        assert (read(desk.store / path), desk.conflicts()) == (text, [])


def test_a_stale_buffer_is_left_to_the_merge_and_saving_it_again_means_it(world, desk, ann):
    cy, own = desk.workspaces["cy"] / FILE, START + "- cy was here\n"
    save(desk, cy, own)
    work(world, desk, saves=4)
    assert read(cy).count("new fact") == 4
    save(desk, cy, own)
    assert (read(cy).count("new fact"), desk.conflicts()) == (4, [])
    save(desk, cy, own)
    assert (world.agreed(FILE), world.conflicts()) == (own, [])


def test_a_rollback_that_was_meant_is_not_held_where_its_files_outrun_its_journal(world, desk, ann):
    backup, laptop = shutil.copytree(ann, world.root / "backup"), world.machines[1]
    work(world, desk)
    restore(desk, backup, ann)
    world.settle()
    resolve.resolve(desk.engine, desk.conflicts()[0], [1])
    world.deliver(desk, laptop, only="plain")
    laptop.sync()
    world.settle()
    assert (shared(laptop.store), world.conflicts()) == (shared(backup), [])


@pytest.mark.parametrize("copy", [shutil.copy2, shutil.copy], ids=["old times", "new times"])
@pytest.mark.parametrize("rewound", [0, 1], ids=["where it was written", "elsewhere"])
def test_a_store_that_was_rewound_with_its_journal_gets_everything_back(world, desk, rewound, copy):
    machine = world.machines[rewound]
    backup = shutil.copytree(machine.store, world.root / "backup")
    work(world, desk)
    present = shared(machine.store)
    shutil.rmtree(machine.store)
    shutil.copytree(backup, machine.store, copy_function=copy)
    machine.sync()
    assert (shared(machine.store), machine.conflicts()) == (present, [])
    shutil.copytree(machine.store / "_onemind", world.root / "only-journal/_onemind")
    newcomer = world.machine("new", store=world.root / "only-journal")
    newcomer.sync()
    assert shared(newcomer.store) == present
    world.devices.pop().stop()
    (machine.store / LATER).unlink()
    assert (world.agreed(LATER), world.conflicts()) == (None, [])


def test_packed_journal_files_that_go_before_their_pack_comes_are_no_rewind(world, desk, ann):
    laptop = world.machines[1]
    work(world, desk)
    for number in range(64):
        save(desk, ann / "memory/count.md", f"- counted to {number}\n")
    gone = set(files_in(laptop.store)) - set(files_in(desk.store))
    assert gone and all(world.carry(desk, laptop, name) for name in gone)
    laptop.sync()
    world.settle()
    (laptop.store / LATER).unlink()
    assert world.agreed(LATER) is None


def facts(pattern, count=150):
    return START + "".join(pattern.format(number) + "\n" for number in range(count))


ENGLISH, CHINESE = facts("- fact number {} that matters a great deal"), facts("- 第{}条记录，非常重要的事情")
CUTS = {
    "in mid-line": (ENGLISH, ENGLISH.encode()[:-150]),
    "of a save that added a line": (ENGLISH, ENGLISH.replace("tea\n", "tea\n- has a cat\n").encode()[:-150]),
    "with a block, at a line's end": (
        ENGLISH,
        (b" " * 4096 + ENGLISH.encode()[: ENGLISH.index("- fact number 85")])[-4096:],
    ),
    "through a character": (CHINESE, CHINESE.encode()[:-185]),
    "with Windows's line ends": (ENGLISH, ENGLISH.replace("\n", "\r\n").encode()[:-150]),
}


@pytest.mark.parametrize("accept", [False, True])
@pytest.mark.parametrize("cut", CUTS)
def test_a_save_that_was_cut_short_is_held(world, desk, ann, cut, accept):
    text, left = CUTS[cut]
    save(desk, ann / FILE, text)
    save(desk, ann / FILE, left)
    assert world.agreed("memory/gone.md") and read(ann / FILE).splitlines() == text.splitlines()
    decide(world, accept)
    assert read(desk.store / FILE).splitlines() == (left.decode(errors="ignore") if accept else text).splitlines()


def test_the_bytes_of_a_file_that_was_cut_through_a_character_are_kept(desk, ann):
    text, left = CUTS["through a character"]
    save(desk, ann / FILE, text)
    save(desk, ann / FILE, left)
    assert left in [file.read_bytes() for file in desk.home.originals.glob("rescued/*")]


def test_files_that_a_full_disk_cut_together_are_one_decision(world, desk, ann):
    texts = {FILE: ENGLISH, SCRIPT: facts("print({})"), LATER: CHINESE}
    for path, text in texts.items():
        save(desk, ann / path, text)
    for path, size in ((FILE, 4096), (SCRIPT, -35), (LATER, 0)):
        desk.save(ann / path, texts[path].encode()[:size])
    world.settle()
    assert {path: read(ann / path) for path in texts} == texts
    assert [conflict.paths for conflict in world.conflicts()] == [sorted(texts)]


@pytest.mark.parametrize(
    ("line", "things"),
    [
        (
            "- The user has mentioned once again, in a long conversation, that she likes {}",
            ("kayaks", "Porto", "chess"),
        ),
        ("- 用户在一次很长的对话里又提到她喜欢{}", ("皮划艇", "波尔图", "国际象棋")),
    ],
    ids=["English", "Chinese"],
)
def test_a_tidy_that_keeps_the_words_goes_through_however_short(world, desk, ann, line, things):
    save(desk, ann / LATER, "".join(line.format(thing) + "\n" for thing in things * 20))
    save(desk, ann / LATER, tidy := line.format(", ".join(things)) + "\n")
    assert (world.agreed(LATER), world.conflicts()) == (tidy, [])


@pytest.mark.parametrize("where", ["workspace", "store"])
@pytest.mark.parametrize("ending", ["- call Anna about the lease\n- call Ann", "- call Anna"])
def test_a_last_line_without_a_newline_is_a_line(world, desk, ann, where, ending):
    file = (ann if where == "workspace" else desk.store) / FILE
    for text in ("- call Anna about the lease\n", ending):
        desk.save(file, START + text, by_rename=True)
        world.settle()
    assert read(world.machines[1].workspaces["bob"] / FILE) == f"{START}{ending}\n"
    assert not world.conflicts()


def test_a_save_that_a_plugin_announced_is_meant(world, desk, ann):
    work(world, desk)
    intent = Intent("call", desk.clock.now(), [str(ann / FILE)], text_key(read(ann / FILE)), text_key(START), "", None)
    Writers(desk.home, FILE).intend(intent)
    save(desk, ann / FILE, START)
    assert (world.agreed(FILE), world.conflicts()) == (START, [])


def test_an_old_copy_does_not_put_a_forgotten_secret_back_into_the_store(world, desk, ann):
    for path in (FILE, SCRIPT):
        desk.append(ann / path, "- the safe opens with tulip-walrus\n")
    desk.sync()
    backup = shutil.copytree(ann, world.root / "backup")
    work(world, desk)
    forget(desk.engine, "tulip-walrus", ())
    present = shared(ann)
    restore(desk, backup, ann)
    world.settle()
    assert (shared(ann), holding(desk.store, "walrus")) == (present, [])


def test_an_accepted_old_copy_is_in_conflict_with_a_summary_that_was_made_meanwhile(world, desk, ann):
    facts = ["- Her cat Miso sees Dr Sousa\n", "- Call Rui about order 4711\n", "- Flight TP532 goes to Berlin\n"]
    laptop, summary = world.machines[1], "- Miso sees Dr Sousa; Rui has order 4711"
    for fact in facts:
        save(desk, ann / FILE, read(ann / FILE) + fact)
    world.settle()
    save(desk, ann / FILE, START)
    resolve.resolve(desk.engine, *desk.conflicts(), [1])
    laptop.swap(laptop.workspaces["bob"] / FILE, facts[0] + facts[1], f"{summary}\n")
    assert world.agreed(FILE) == f"{START}{summary}\n"
    (conflict,) = world.conflicts()
    assert (conflict.kind, [side.text for side in conflict.sides]) == ("edit", [summary, ""])


@pytest.mark.parametrize("accept", [False, True])
@pytest.mark.parametrize("path", [FILE, SCRIPT])
@pytest.mark.parametrize("where", [0, 1], ids=["where it was written", "elsewhere"])
def test_an_old_version_that_a_person_copies_into_the_store_is_held(world, desk, where, path, accept):
    machine = world.machines[where]
    backup = shutil.copy2(machine.store / path, world.root / "backup")
    work(world, desk, saves=1)
    present = read(machine.store / path)
    world.time += 60
    world.put(machine, path, backup.read_bytes(), backup.stat().st_mtime_ns)
    world.settle()
    assert {read(each.store / path) for each in world.machines} == {present}
    decide(world, accept)
    assert {read(each.store / path) for each in world.machines} == {read(backup) if accept else present}


def test_on_a_single_machine_such_a_copy_is_held_at_once(world):
    desk = world.machine("desk", agents=[("ann", "mirror")])
    save(desk, desk.workspaces["ann"] / FILE, START)
    backup = shutil.copy2(desk.store / FILE, world.root / "backup")
    save(desk, desk.workspaces["ann"] / FILE, present := START + "- has a cat\n")
    shutil.copy2(backup, desk.store / FILE)
    assert (world.agreed(FILE), len(world.conflicts())) == (present, 1)


def test_a_file_that_a_sleeping_laptop_delivers_a_day_after_its_journal_is_only_late(world, desk, ann):
    laptop = world.machines[1]
    save(laptop, laptop.workspaces["bob"] / FILE, late := START + "- has a cat\n")
    world.deliver(laptop, desk, only="journal"), desk.sync()
    save(desk, ann / FILE, present := read(ann / FILE) + "- keeps bees\n")
    world.time += 86_400
    world.put(desk, FILE, late.encode(), (laptop.store / FILE).stat().st_mtime_ns)
    assert (world.agreed(FILE), world.conflicts()) == (present, [])
