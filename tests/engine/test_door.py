"""No byte leaves a file unless it can be had again, and a read-only file is left alone."""

import json
import os

import pytest

from onemind_daemon.disk.door import Door, Kept, NewFile
from onemind_daemon.disk.reading import look
from onemind_daemon.history import resolve
from onemind_daemon.history.forget import forget
from onemind_daemon.store.erasure import RETENTION_DAYS
from onemind_daemon.store.manifest import Access
from tests.support.command import Pair, write, write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, read

OLD = {
    "memory/note.md": "# Note\n- the old boiler code is 4471\n",
    "memory/run.sh": "echo the old boiler code is 4471\n",
}
NEW = {"memory/note.md": "# Note\n- we have a heat pump now\n", "memory/run.sh": "echo we have a heat pump now\n"}

WAYS_OUT = {
    "swap": lambda door, file, keep: door.swap(file, look(file), NewFile(b"new", 0o644, 0), keep),
    "removal by swap": lambda door, file, keep: door.swap(file, look(file), None, keep),
    "edit": lambda door, file, keep: door.edit(file, look(file), b"new", keep),
    "put": lambda door, file, keep: door.put(file, None, keep),
    "remove": lambda door, file, keep: door.remove(file, look(file), keep),
}


@pytest.mark.parametrize("way", WAYS_OUT)
@pytest.mark.parametrize("proof", [None, Kept(b"other bytes")], ids=["none", "of other bytes"])
def test_the_door_stays_shut_without_proof(tmp_path, way, proof):
    file = write(tmp_path / "own/file", "mine")
    with pytest.raises(OSError, match="no proof"):
        WAYS_OUT[way](Door(), file, lambda *_: proof)
    assert (read(file), files_in(file.parent)) == ("mine", ["file"])


@pytest.mark.parametrize("way", WAYS_OUT)
def test_the_door_stays_shut_for_a_read_only_file(tmp_path, way):
    (file := write(tmp_path / "own/file", "mine")).chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        WAYS_OUT[way](Door(), file, lambda _, data: Kept(data))
    assert (read(file), files_in(file.parent)) == ("mine", ["file"])


@pytest.fixture(params=OLD)
def expired(request, world):
    """A machine, a file whose first text has left history, and the time that the file had with that text."""
    path, desk = request.param, world.machine("desk")
    desk.save(desk.store / path, OLD[path])
    mtime_ns, ann = (desk.store / path).stat().st_mtime_ns, desk.add("ann")
    for text in (OLD[path] + NEW[path], NEW[path]):  # to replace it at one go is a doubt, which keeps its text
        desk.save(ann / path, text)
        desk.sync()
    for _ in range(2):
        world.time += (RETENTION_DAYS + 2) * 86_400
        desk.sync()
    assert not holding(desk.store, "4471")
    return desk, path, mtime_ns


@pytest.mark.parametrize("as_copy", [False, True], ids=["put back", "as a conflict copy"])
def test_an_old_file_that_returns_after_its_text_has_expired_is_held(world, expired, as_copy):
    desk, path, mtime_ns = expired
    name = path.replace(".", ".sync-conflict-20260101-120000-ABCDEFG.") if as_copy else path
    world.put(desk, name, OLD[path].encode(), mtime_ns)
    assert (world.agreed(path), files_in(desk.store / "memory")) == (NEW[path], [path.removeprefix("memory/")])
    (conflict,) = desk.conflicts()
    resolve.resolve(desk.engine, conflict, [1])
    assert world.agreed(path) == OLD[path]


def test_an_expired_file_that_a_new_agent_brings_is_not_taken_for_one_that_is_behind(world, expired):
    desk, path, _ = expired
    desk.save(world.root / "desk/bob" / path, OLD[path])
    desk.add("bob")
    assert holding(desk.store / "_onemind", "4471")


def test_what_history_cannot_take_is_rescued(world, expired):
    """A file from which something was forgotten is never held, since that could write the secret to the store."""
    desk, path, mtime_ns = expired
    forget(desk.engine, "heat pump", take_over=())
    world.put(desk, path, OLD[path].encode(), mtime_ns)
    assert "4471" not in world.agreed(path)
    assert list(map(read, desk.home.originals.glob("rescued/*"))) == [OLD[path]]
    forget(desk.engine, "boiler code", take_over=())
    assert not holding(desk.home.originals, "boiler")


@pytest.mark.parametrize("attach", ["mirror", "hardlink", "symlink"])
def test_everyday_changes_need_no_rescue(world, attach):
    desk = world.machine("desk")
    ann, bob = desk.add("ann", attach), desk.add("bob")
    for texts in (OLD, NEW):
        for path, text in texts.items():
            desk.save(bob / path, text.replace("\n", "\r\n"))
        desk.sync()
    forget(desk.engine, "heat pump", take_over=())
    (ann / "memory/note.md").unlink()
    desk.sync()
    assert (files_in(bob), files_in(desk.home.originals / "rescued")) == (["memory/run.sh"], [])


@pytest.mark.parametrize("change", ["edit", "deletion"])
@pytest.mark.parametrize("where", ["bob", "store"])
def test_a_read_only_replica_is_left_alone_and_named_until_it_is_writable(world, where, change):
    desk, path = world.machine("desk"), "memory/note.md"
    desk.save(desk.store / path, OLD[path])
    ann, _, cy = desk.add("ann"), desk.add("bob"), desk.add("cy")
    (locked := world.root / "desk" / where / path).chmod(0o444)
    desk.save(ann / path, NEW[path]) if change == "edit" else (ann / path).unlink()
    desk.sync()
    assert (read(locked), read(cy / path)) == (OLD[path], read(ann / path))
    assert [(problem.path, "read-only" in problem.message) for problem in desk.problems()] == [(str(locked), True)]
    locked.chmod(0o644)
    assert (world.agreed(path), desk.problems()) == (NEW[path] if change == "edit" else None, [])


def test_read_only_settings_are_left_alone_and_named(host):
    write_skill(host.store, "pdf")
    (switches := write(host.user / "paw/skill.json", '{"skills": {}}')).chmod(0o444)
    (instructions := write(host.user / "coder/CLAUDE.md", "mine\n")).chmod(0o444)
    host.add("paw", "--framework", "qwenpaw")
    said = host.run("agent", "add", "coder", "--workspace", instructions.parent, "--framework", "claude-code").stdout
    host.run("skills", "enable", "pdf", "--agent", "paw")
    assert (read(switches), read(instructions)) == ('{"skills": {}}', "mine\n")
    assert "CLAUDE.md cannot be written: it is read-only" in said
    assert f"{switches}: The skills of paw could not be updated: it is read-only" in host.problems()


def test_comments_and_unknown_keys_stay_in_the_local_settings(host):
    host.add("ann")
    agents, identity = host.home / "agents.json", host.home / "machine_identity.json"
    write(agents, read(agents).replace('"name": "ann",', '"name": "ann", // writes the blog\n      "colour": "red",'))
    write(identity, "// the one under the desk\n" + read(identity))
    host.add("bob")
    host.add("ann", "--attach", "hardlink")
    host.run("init", "--machine", "tower")
    assert '"name": "ann", // writes the blog\n      "colour": "red",' in read(agents)
    assert read(identity).startswith("// the one under the desk\n")
    status = host.json("status")
    assert (status["machine"], [agent["attach"] for agent in status["agents"]]) == ("tower", ["hardlink", "auto"])


def test_comments_stay_in_skill_json_and_its_copies_are_bounded(host):
    write_skill(host.store, "pdf")
    switches = write(host.user / "paw/skill.json", '{\n  // ask before changing\n  "skills": {}\n}\n')
    host.add("paw", "--framework", "qwenpaw")
    for switch in ["disable", "enable"] * 7:
        host.run("skills", switch, "pdf", "--agent", "paw")
    comment = "  // ask before changing\n"
    assert json.loads(read(switches).replace(comment, ""))["skills"]["pdf"]["enabled"] and comment in read(switches)
    assert len(list(host.home.glob("originals/recent/*/*-skill.json"))) == 10


def test_settings_that_are_links_stay_links(host):
    host.add("ann")
    (host.home / "agents.json").rename(real := host.user / "dotfile.json")
    os.symlink(real, host.home / "agents.json")
    host.add("bob")
    assert ((host.home / "agents.json").is_symlink(), '"bob"' in read(real)) == (True, True)


def test_a_read_only_agent_that_takes_notes_does_not_fill_the_rescue_folder(world):
    desk = world.machine("desk")
    desk.save(desk.store / "MEMORY.md", "# Memory\n")
    ann, cy = desk.add("ann"), desk.add("cy", access=Access.READ_ONLY)
    for number in range(15):
        for workspace, kind in ((cy, "private"), (ann, "shared")):
            desk.append(workspace / "MEMORY.md", f"- {kind} note number {number} of the day\n")
            desk.sync()
    assert read(cy / "MEMORY.md").count("private note") == 15
    assert len(list(desk.home.originals.glob("re*/**/*-MEMORY.md"))) == 10


def test_a_skill_with_a_read_only_file_can_be_disabled_and_enabled_again(host):
    write_skill(host.user / "ann", "pdf").chmod(0o444)
    write(host.user / "ann/skills/pdf/run.py", "1\n")
    ann = host.add("ann")
    host.run("skills", "disable", "pdf", "--agent", "ann")
    assert (files_in(ann / "skills"), "read-only" in host.problems()) == (["pdf/SKILL.md"], True)
    host.run("skills", "enable", "pdf", "--agent", "ann")
    assert (files_in(ann / "skills"), host.problems()) == (["pdf/SKILL.md", "pdf/run.py"], "")


def test_a_read_only_persona_that_would_give_way_is_named_before_the_agent_is_attached(hosts):
    pair, own = Pair(hosts, {"SOUL.md": "You are calm.\n"}), "You are a pirate.\n"
    write(pair.laptop.user / "ann/SOUL.md", own).chmod(0o444)
    assert "Make it writable" in pair.laptop.refused("agent", "add", "ann", "--workspace", pair.laptop.user / "ann")
    assert read(pair.laptop.user / "ann/SOUL.md") == own
    assert pair.agreed("SOUL.md") == "You are calm.\n"


def spoil(file, how):
    file.chmod(0o444) if how == "read-only" else write(file, file.read_bytes() + "- 花生\n".encode("gbk"))


@pytest.mark.parametrize("how", ["read-only", "not text"])
def test_a_removed_agent_keeps_no_hard_link_into_the_store(host, how):
    write(host.store / "MEMORY.md", "# Memory\n")
    spoil(file := host.add("ann", "--attach", "hardlink") / "MEMORY.md", how)
    before = file.read_bytes(), file.stat().st_mode
    host.run("agent", "remove", "ann")
    assert (file.read_bytes(), file.stat().st_mode, file.stat().st_nlink) == (*before, 1)


@pytest.mark.parametrize("how", ["read-only", "not text"])
@pytest.mark.parametrize("where", ["ann", "cloud"])
def test_forget_names_a_file_that_keeps_the_secret_and_mending_that_publishes_none(host, where, how):
    write(host.store / "MEMORY.md", text := "# Memory\n- the password is tulip-walrus\n")
    ann, bob = host.add("ann"), host.add("bob")
    spoil(file := host.user / where / "MEMORY.md", how)
    assert f"{file} could not be changed" in host.run("forget", "tulip-walrus", expect=1).stdout
    file.chmod(0o644)
    write(file, text + "- 花生\n")
    host.run("sync")
    assert (
        read(ann / "MEMORY.md") == read(bob / "MEMORY.md") == text.replace("tulip-walrus", "[forgotten]") + "- 花生\n"
    )
    assert not holding(host.user, "tulip-walrus")


def test_forget_leaves_the_secret_in_no_copy_on_another_machine(hosts):
    pair = Pair(hosts, {"MEMORY.md": "# Memory\n- the password is tulip-walrus\n"})
    cy = pair.laptop.add("cy", "--access", "read-only")
    write(cy / "MEMORY.md", "- a thought of cy's own\n" + read(cy / "MEMORY.md"))
    pair.settle()
    pair.desk.run("forget", "tulip-walrus")
    pair.settle()
    assert holding(pair.laptop.home, "cy's own") and not holding(pair.laptop.user, "tulip-walrus")
