"""A machine's own files stay on it, and no copy is more readable than its source."""

import contextlib
import os
import sqlite3
import stat

import pytest

from tests.privacy.scenes import (
    edit_by_hand,
)
from tests.support.command import write, write_skill
from tests.support.mishaps import holding, set_in_manifest
from tests.support.world import files_in, read


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize(
    "name",
    [".env", "prod.env", "id_rsa", "certs/server.key", "token.json", "gmail_token.pickle", "client_secret_1.json"],
)
def test_credentials_stay_by_their_names(desk, name):
    skill = write_skill(desk.add("ann"), "mail").parent
    desk.save(skill / name, "invented-4471\n")
    desk.sync()
    assert (holding(desk.store, "4471"), holding(skill, "4471"), desk.problems()) == ([], [name], [])
    assert files_in(desk.store / "skills/mail") == ["SKILL.md"]


@pytest.mark.parametrize("name", ["design-tokens.json", "id_rsa.pub", "tokens.md", "tokenizer.json", "venv/howto.md"])
def test_look_alikes_travel(desk, name):
    desk.save(write_skill(desk.add("ann"), "mail").parent / name, "text\n")
    desk.sync()
    assert read(desk.store / "skills/mail" / name) == "text\n"


def test_the_user_can_ask_for_one(desk):
    desk.save(write_skill(desk.add("ann"), "mail").with_name("token.json"), "{}\n")
    desk.sync()
    edit_by_hand(desk, lambda content: content.update(ignore=["!skills/mail/token.json"]))
    assert read(desk.store / "skills/mail/token.json") == "{}\n"


def test_a_skills_gitignore_holds_on_every_machine(world, desk):
    skill = write_skill(desk.add("ann"), "mail").parent
    desk.save(skill / ".gitignore", "# state\ncache/\n*.log\n!keep.log\n")
    for name in ("cache/inbox.json", "run.log", "keep.log"):
        desk.save(skill / name, "on the desk\n")
    desk.sync()
    laptop = world.machine("laptop")
    bob = laptop.add("bob")
    laptop.engine.switch_skills("bob", {"mail": True})
    laptop.save(bob / "skills/mail/cache/inbox.json", "on the laptop\n")
    world.settle()
    assert files_in(desk.store / "skills/mail") == [".gitignore", "SKILL.md", "keep.log"]
    assert read(skill / "cache/inbox.json") == "on the desk\n"


def test_a_file_that_came_with_its_skill_is_placed_although_the_gitignore_names_it(desk):
    skill = write_skill(desk.store, "mail").parent
    write(skill / ".gitignore", "dist/\n"), write(skill / "dist/run.js", "run()\n")
    ann = desk.add("ann")
    desk.engine.switch_skills("ann", {"mail": True})
    desk.sync()
    assert holding(ann, "run()") == ["skills/mail/dist/run.js"]


@pytest.mark.parametrize("attach", ["mirror", "symlink"])
def test_a_virtual_environment_reaches_no_other_agent(desk, attach):
    write_skill(desk.store, "speak")
    ann, bob = desk.add("ann", attach), desk.add("bob")
    for name in ("ann", "bob"):
        desk.engine.switch_skills(name, {"speak": True})
    write(ann / "skills/speak/py/pyvenv.cfg", "home = /usr\n"), write(ann / "skills/speak/py/lib/thing.py", "x = 1\n")
    (ann / "skills/speak/py/lib64").symlink_to("lib")
    desk.sync()
    assert (files_in(bob / "skills"), holding(desk.store / "_onemind", "x = 1")) == (["speak/SKILL.md"], [])
    assert desk.problems() == []


def test_a_database_travels_only_once_it_is_closed(desk):
    ann, bob = desk.add("ann"), desk.add("bob")
    (ann / "memory").mkdir()
    for fact in ("first", "second"):
        with contextlib.closing(sqlite3.connect(ann / "memory/index.sqlite", isolation_level=None)) as database:
            database.executescript(f"pragma journal_mode=wal; create table {fact}(x); pragma wal_checkpoint;")
            desk.sync()
            assert holding(bob, fact) == []
        desk.sync()
        assert (holding(bob, fact), desk.conflicts()) == (["memory/index.sqlite"], [])


def test_timers_and_dumps_of_chats_stay_with_their_framework(desk):
    main, other = desk.add("main", framework="openclaw"), desk.add("other", framework="openclaw")
    (
        desk.save(main / "memory/heartbeat-state.json", '{"mail": 1}\n'),
        desk.save(other / "memory/heartbeat-state.json", "{}"),
    )
    dump = "# Session: 2026-03-01 10:15:00 UTC\n\n## Conversation Summary\n\nuser: the biopsy\nassistant: Noted.\n"
    desk.save(main / "memory/2026-03-01-1015.md", dump)
    desk.sync()
    assert (files_in(desk.store / "memory"), read(other / "memory/heartbeat-state.json")) == ([], "{}")


def test_a_folder_that_a_link_leads_to_is_left_alone_until_the_user_asks(host):
    write(host.user / "diary/2026.md", "- dear diary\n"), write(host.store / "memory/shared.md", "- shared\n")
    (host.user / "ann").mkdir(), (host.user / "ann/memory").symlink_to(host.user / "diary")
    host.add("ann")
    assert (holding(host.store, "diary\\n"), files_in(host.user / "diary")) == ([], ["2026.md"])
    assert "agent add ann --follow-links" in host.run("status").stdout
    host.run("agent", "add", "ann", "--follow-links")
    assert (read(host.store / "memory/2026.md"), host.json("status")["warnings"]) == ("- dear diary\n", [])


def test_a_store_is_private_unless_it_was_made_for_several_or_is_opened_again(hosts):
    desk, nas = hosts().init(), hosts("nas")
    nas.store.mkdir(), nas.store.chmod(0o777)
    assert (mode_of(desk.store), mode_of(nas.init().store)) == (0o700, 0o777)
    desk.store.chmod(0o750)
    desk.run("sync")
    assert mode_of(desk.store) == 0o750


def test_no_copy_on_any_machine_is_more_readable_than_its_source(world, desk):
    ann, bob = desk.add("ann"), world.machine("laptop").add("bob")
    desk.save(ann / "memory/health.md", "- ill\n"), (ann / "memory/health.md").chmod(0o600)
    world.settle()
    (ann / "MEMORY.md").chmod(0o640)
    world.settle()
    world.machines[1].save(bob / "memory/health.md", "- ill\n- better\n", by_rename=True)
    world.settle()
    for path, mode in (("memory/health.md", 0o600), ("MEMORY.md", 0o640)):
        assert {mode_of(replica) for machine in world.machines for replica in machine.replicas(path)} == {mode}


def test_chmod_opens_it_again_for_new_copies(desk):
    ann = desk.add("ann")
    for mode in (0o600, 0o644):
        (ann / "MEMORY.md").chmod(mode)
        desk.sync()
    assert (mode_of(ann / "MEMORY.md"), mode_of(desk.add("bob") / "MEMORY.md")) == (0o644, 0o644)


def test_a_rendered_file_is_as_private_as_its_template(desk):
    ann = desk.add("ann")
    write(desk.store / "config/up.sh", "cd {WORKSPACE}\n").chmod(0o700)
    share = {"from": "config/up.sh", "to": "{WORKSPACE}/up.sh", "render": True}
    edit_by_hand(desk, lambda content: content.update(shares=[share]))
    assert mode_of(ann / "up.sh") == 0o700


def test_the_originals_come_back_with_their_modes(host):
    note = write(host.user / "ann/memory/health.md", "- ill\n")
    note.chmod(0o640), note.parent.chmod(0o710)
    host.add("ann")
    host.run("agent", "remove", "ann", "--restore-originals")
    assert (mode_of(note), mode_of(note.parent)) == (0o640, 0o710)


def test_a_closed_database_travels_although_its_journal_stays(desk):
    ann, bob = desk.add("ann"), desk.add("bob")
    (ann / "memory").mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(ann / "memory/books.db")) as database:
        database.executescript("PRAGMA journal_mode=TRUNCATE; CREATE TABLE books (title);")
    desk.sync()
    assert (bob / "memory/books.db").exists()


def test_a_file_that_leaves_the_gitignore_makes_no_conflict_with_itself(world, desk):
    ann, bob = desk.add("ann"), desk.add("bob")
    folder = write_skill(ann, "s").parent
    desk.save(folder / "data.json", "[1]\n")
    desk.sync(), desk.engine.switch_skills("bob", {"s": True}), desk.sync()
    desk.save(folder / ".gitignore", "*.json\n"), desk.sync(), desk.sync()
    desk.save(folder / "data.json", "[1, 2]\n"), desk.sync()
    desk.save(folder / ".gitignore", "x\n"), desk.sync(), desk.sync()
    assert (read(bob / "skills/s/data.json"), desk.conflicts()) == ("[1, 2]\n", [])


@pytest.mark.parametrize("patterns", [["skills/*", "!skills/mail/"], ["skills/*", "!skills/mail"]])
def test_taking_a_skill_back_in_does_not_share_its_keys(host, patterns):
    ann = host.add("ann")
    set_in_manifest(host, ignore=patterns)
    skill = write_skill(ann, "mail").parent
    write(skill / "token.json", '{"refresh": "invented-4471"}'), write(skill / "venv/pyvenv.cfg", "home = /usr\n")
    write(skill / ".gitignore", "inbox.csv\n"), write(skill / "inbox.csv", "from,subject\n")
    host.run("sync")
    assert files_in(host.store / "skills/mail") == [".gitignore", "SKILL.md"]


def test_a_local_skill_is_installed_without_its_machines_files(host):
    skill = write_skill(host.user / "work", "mail").parent
    write(skill / ".gitignore", "inbox.csv\n"), write(skill / "inbox.csv", "from the clinic\n")
    host.run("skills", "install", skill, "--yes", expect=None)
    assert holding(host.store, "clinic") == []
