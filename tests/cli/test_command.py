"""The command's manners, and its refusals."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support.command import write, write_skill
from tests.support.world import files_in, read


def snapshot(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


@pytest.mark.parametrize("args", ["status", "sync", "run", "conflicts", "agent list", "agent add a --workspace w"])
def test_before_init_every_command_says_how_to_begin(hosts, args):
    host = hosts()
    assert "onemind up" in host.refused(*args.split())
    assert not list(host.user.iterdir())


def test_init_without_a_store_uses_a_local_folder_and_can_be_repeated(hosts):
    host = hosts()
    host.run("init")
    write(host.add("ann") / "MEMORY.md", "- hello\n")
    host.run("init")
    assert read(host.user / "OneMind/MEMORY.md") == "- hello\n"
    assert json.loads(read(host.home / "machine_identity.json"))["placeholders"] == {"CLOUD": "~/OneMind"}


def test_status_shows_machines_agents_and_no_problems(hosts, host):
    host.add("ann")
    other = hosts("laptop", store=host.store).init()
    status = host.json("status")
    assert (status["machine"], status["daemon"]["running"], status["problems"]) == ("desk", False, [])
    assert [(agent["name"], agent["framework"], agent["links"]) for agent in status["agents"]] == [
        ("ann", "generic", "ok")
    ]
    assert [machine["name"] for machine in status["machines"]] == ["desk", other.name]
    assert "just now" in host.run("status").stdout


def test_status_and_a_dry_run_change_nothing(host):
    ann = host.add("ann")
    host.add("bob")
    write(ann / "MEMORY.md", "- hello\n")
    before = snapshot(host.store), snapshot(host.user / "bob")
    assert str(host.user / "bob/MEMORY.md") in host.run("sync", "--dry-run").stdout
    assert {agent["links"] for agent in host.json("status")["agents"]} == {"behind"}
    planned = host.json("sync", "--dry-run")["changes"]
    assert (snapshot(host.store), snapshot(host.user / "bob")) == before
    assert host.json("sync")["changes"] == planned
    assert host.run("sync").stdout == "Nothing to do.\n"


def test_a_conflict_is_listed_and_its_text_cannot_steer_the_terminal(host):
    write(host.store / "MEMORY.md", "- lives in Lisbon\n")
    for agent, text in ((host.add("ann"), "- lives in Porto\x1b[2J\n"), (host.add("bob"), "- lives in [red]Faro\n")):
        write(agent / "MEMORY.md", text)
    host.run("sync", expect=1)
    (conflict,) = host.json("conflicts")
    assert (conflict["path"], conflict["kind"]) == ("MEMORY.md", "edit")
    assert {(side["machine"], side["agent"]) for side in conflict["sides"]} == {("desk", "ann"), ("desk", "bob")}
    shown = host.run("conflicts", expect=1).stdout
    assert "\x1b" not in shown
    assert "[red]Faro" in shown
    assert "conflict" in host.run("status", expect=1).stdout


def test_skills_enable_and_disable_apply_before_they_return(host):
    write_skill(host.store, "pdf")
    ann = host.add("ann")
    host.run("skills", "enable", "pdf", "--agent", "ann")
    assert (ann / "skills/pdf/SKILL.md").exists()
    assert json.loads(read(host.store / "manifest.json"))["agents"]["ann"]["skills"] == ["pdf"]
    assert "pdf" in host.refused("skills", "enable", "pfd", "--agent", "ann")
    assert "ann" in host.refused("skills", "enable", "pdf", "--agent", "anne")
    host.run("skills", "disable", "pdf", "--agent", "ann")
    assert not (ann / "skills/pdf").exists()


@pytest.mark.parametrize("workspace", ["cloud", "cloud/inside", ".", "ann/inside", "onemind/inside"])
def test_a_workspace_that_overlaps_is_refused(host, workspace):
    host.add("ann")
    assert "own" in host.refused("agent", "add", "bob", "--workspace", workspace)
    assert [agent["name"] for agent in host.json("agent", "list")] == ["ann"]


@pytest.mark.parametrize("store", ["ann/store", ".", "onemind/store"])
def test_a_store_that_overlaps_is_refused(host, store):
    host.add("ann")
    assert "overlap" in host.refused("init", store)


@pytest.mark.parametrize("name", ["../x", "a/b", "", ".hidden", "x\x1b"])
def test_a_name_that_is_no_folder_name_is_refused(host, name):
    assert "name" in host.refused("agent", "add", name, "--workspace", "w")
    assert "name" in host.refused("init", "--machine", name)


@pytest.mark.parametrize("file", ["_onemind/machines/future/machine.json", "manifest.json"])
def test_a_newer_format_pauses_this_machine_which_goes_on_capturing(hosts, host, file):
    ann, bob, as_it_was = host.add("ann"), host.add("bob"), read(host.store / file)
    write(host.store / file, '{"format": 3, "version": 2, "name": ["another", "shape"]}')
    before = snapshot(host.store)
    for text in ("- not yet\n", "- nor this one\n"):
        write(ann / "MEMORY.md", text)
        assert "paused" in host.run("sync", expect=1).stdout
    host.run("bridge", "record", "hello", "--agent", "ann", expect=None)
    assert "Upgrade" in host.run("status", expect=1).stdout
    assert "Upgrade" in host.refused("agent", "add", "cy", "--workspace", "cy")
    assert "Upgrade" in hosts("new").refused("init", host.store)
    assert (snapshot(host.store), read(bob / "MEMORY.md")) == (before, "- nor this one\n")
    write(host.store / file, as_it_was) if as_it_was else (host.store / file).unlink()
    host.run("sync")
    assert read(host.store / "MEMORY.md") == "- nor this one\n"
    assert host.run("show", "MEMORY.md", "--at", host.json("log", "MEMORY.md")[-1]["id"]).stdout == "- not yet\n"


def test_a_broken_identity_keeps_the_last_good_one_in_force(host):
    ann = host.add("ann")
    write(host.home / "machine_identity.json", '{\n  "machine": "desk",\n  "placeholders": oops\n}')
    write(ann / "MEMORY.md", "- hello\n")
    host.run("sync", expect=1)
    assert read(host.store / "MEMORY.md") == "- hello\n"
    assert "machine_identity.json, line 3" in host.problems()


def test_an_identity_as_an_editor_saves_it_is_read(host):
    write(host.home / "machine_identity.json", '\ufeff{"machine": "书房",\r\n"placeholders": {"CLOUD": "~/cloud",},}')
    assert (host.json("status")["machine"], host.problems()) == ("书房", "")


def test_the_store_holds_no_absolute_path(host):
    write_skill(ann := host.add("ann"), "pdf")
    write(ann / "MEMORY.md", "- hello\n")
    host.run("sync")
    assert not [name for name, data in snapshot(host.store).items() if str(host.user.parent).encode() in data]


def test_hard_links_fall_back_with_a_reason_across_volumes(hosts, scratch, tmp_path):
    if scratch.stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs /dev/shm as a second volume")
    host = hosts(store=scratch).init()
    write(host.store / "MEMORY.md", "- hello\n")
    assert "different volumes" in host.run("agent", "add", "ann", "--workspace", "ann", "--attach", "hardlink").stdout
    assert read(host.user / "ann/MEMORY.md") == "- hello\n"
    assert host.json("agent", "list")[0]["attach"] == "mirror"


@pytest.mark.parametrize("copy", ["of the files", "of the whole disk"])
def test_a_cloned_machine_takes_an_id_of_its_own(hosts, host, copy):
    ann = host.add("ann")
    write(ann / "MEMORY.md", "- before the copy was made\n")
    host.run("sync")
    (original,) = os.listdir(host.store / "_onemind/machines")
    if copy == "of the files":
        clone = hosts("clone", store=host.store)
        for folder in ("onemind", "ann"):
            shutil.copytree(host.user / folder, clone.user / folder)
        (clone.user / "cloud").symlink_to(host.store)
    else:
        image = {path: path.read_bytes() for path in (host.home / "state.db", ann / "MEMORY.md")}
    write(ann / "MEMORY.md", "- before the copy was made\n- written by the original\n")
    host.run("sync")
    if copy == "of the whole disk":
        clone = host
        for path, data in image.items():
            Path(path).write_bytes(data)
    write(clone.user / "ann/MEMORY.md", "- written by the clone\n- before the copy was made\n")
    clone.run("sync")
    host.run("sync")
    assert read(ann / "MEMORY.md") == "- written by the clone\n- before the copy was made\n- written by the original\n"
    (ours,) = [machine["id"] for machine in clone.json("status")["machines"] if machine["this"]]
    assert ours != original


def test_moving_to_a_synced_folder_takes_the_history_along(hosts, host):
    write(host.add("ann") / "memory/note.md", "- hello\n")
    host.run("sync")
    host.run("init", synced := host.user / "Dropbox/OneMind")
    assert read(hosts("laptop", store=synced).init().add("bob") / "memory/note.md") == "- hello\n"
    assert (host.problems(), read(host.store / "memory/note.md")) == ("", "- hello\n")


def test_a_deletion_in_the_store_during_a_pause_stays(host):
    note = write(host.store / "memory/note.md", "- goes\n")
    ann, card = host.add("ann"), write(host.store / "_onemind/machines/future/machine.json", '{"format": 3}')
    host.run("sync", expect=1)
    note.unlink(), card.unlink()
    host.run("sync")
    assert (note.exists(), read(ann / "memory/note.md")) == (False, None)


def test_a_database_with_damaged_pages_is_rebuilt_as_the_message_says(host):
    write(host.store / "MEMORY.md", "- first\n")
    ann, data = host.add("ann"), (host.home / "state.db").read_bytes()
    write(host.home / "state.db", data[:4096].ljust(len(data), b"\xff"))
    assert all("until it is rebuilt" in host.refused(command) for command in ("status", "sync"))
    write(ann / "MEMORY.md", "- first\n- second\n")
    host.run("sync")
    assert read(host.store / "MEMORY.md") == "- first\n- second\n"
