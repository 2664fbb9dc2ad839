"""Workspaces and stores that are unmounted, have moved, or come back."""

import os
import shutil

import pytest

from tests.support.command import Pair, write, write_skill
from tests.support.mishaps import holding, set_in_manifest
from tests.support.world import files_in, read

MEMORY = "# Memory\n- the user lives in Lisbon\n- the user drinks green tea\n- the user has a grey cat\n"


def emptied(folder):
    """As a mount point looks while its disk is away."""
    folder.rename(away := folder.with_name("away"))
    folder.mkdir()
    return away


def move(host, ann):
    ann.rename(new := host.user / "moved")
    return new


def test_doctor_leaves_an_unmounted_workspace_alone(host):
    write(host.store / "MEMORY.md", MEMORY)
    write(host.store / "memory/a.md", "- a note\n")
    ann = host.add("ann")
    emptied(ann)
    host.run("doctor", expect=None)
    host.run("sync", expect=None)
    assert (files_in(ann), read(host.store / "MEMORY.md")) == ([], MEMORY)


@pytest.mark.parametrize("sync_first", [False, True])
def test_doctor_fix_on_an_unmounted_workspace_deletes_nothing(host, sync_first):
    write(host.store / "MEMORY.md", MEMORY)
    write(host.store / "memory/a.md", "- a note\n")
    ann = host.add("ann", "--framework", "claude-code")
    emptied(ann)
    if sync_first:
        host.run("sync", expect=None)
    host.run("doctor", "--fix", expect=None)
    host.run("sync", expect=None)
    assert (read(host.store / "MEMORY.md"), files_in(ann)) == (MEMORY, [])


def test_up_on_an_unmounted_workspace_deletes_nothing(host):
    write(host.store / "MEMORY.md", MEMORY)
    write(host.store / "memory/a.md", "- a note\n")
    ann = host.add("ann", "--framework", "claude-code")
    shutil.move(ann, host.user / "away")
    host.start("up", "--yes", "--foreground")
    host.run("sync", expect=None)
    host.stop()
    assert (read(host.store / "MEMORY.md"), ann.exists()) == (MEMORY, False)


def test_doctor_with_an_unmounted_workspace_deletes_nothing_elsewhere(hosts):
    pair = Pair(
        hosts, {"MEMORY.md": MEMORY, "SOUL.md": "Be kind.\n", **{f"memory/{n}.md": f"- {n}\n" for n in range(3)}}
    )
    before = files_in(pair.bob)
    emptied(pair.ann)
    pair.desk.run("doctor", expect=None)
    pair.settle()
    assert files_in(pair.bob) == before, pair.conflicts()


@pytest.mark.parametrize("first", ["sync", "daemon"])
def test_doctor_after_the_unmount_was_noticed_deletes_nothing(host, first):
    write(host.store / "MEMORY.md", MEMORY)
    write(host.store / "memory/a.md", "- a note\n")
    emptied(host.add("ann"))
    host.run("sync", expect=None) if first == "sync" else host.start()
    assert "has become empty" in host.problems()
    host.run("doctor", expect=None)
    host.run("sync", expect=None)
    assert read(host.store / "MEMORY.md") == MEMORY


@pytest.mark.parametrize(
    "words",
    [
        ("doctor", "--fix"),
        ("bridge", "record", "x", "--agent", "ann", "--channel", "c"),
        ("strata", "start", "T", "--shared"),
        ("eject", "--yes"),
        ("skills", "new", "x"),
    ],
)
def test_unmounted_store_is_left_alone(host, words):
    write(host.store / "MEMORY.md", MEMORY)
    ann = host.add("ann", "--attach", "mirror")
    emptied(host.store)
    host.run(*words, expect=None)
    host.run("sync", expect=None)
    assert (os.listdir(host.store), read(ann / "MEMORY.md")) == ([], MEMORY)


def test_a_moved_workspace_does_not_bring_back_a_deleted_note(host):
    for name in "abc":
        write(host.store / f"memory/{name}.md", f"- the note that is called {name}\n")
    new = move(host, host.add("ann"))
    (host.store / "memory/a.md").unlink()
    host.run("sync", expect=None)
    host.run("agent", "add", "ann", "--workspace", new)
    assert read(host.store / "memory/a.md") is None


def test_a_moved_workspace_does_not_bring_back_a_removed_skill(host):
    write_skill(host.store, "pdf")
    ann = host.add("ann", "--attach", "mirror")
    host.run("skills", "enable", "pdf", "--agent", "ann")
    new = move(host, ann)
    host.run("skills", "remove", "pdf")
    host.run("agent", "add", "ann", "--workspace", new)
    assert read(host.store / "skills/pdf/SKILL.md") is None


def test_a_moved_workspace_keeps_an_edit_an_edit(host):
    write(host.store / "MEMORY.md", MEMORY)
    new = move(host, host.add("ann"))
    write(new / "MEMORY.md", edited := MEMORY.replace("Lisbon", "Porto").replace("- the user has a grey cat\n", ""))
    host.run("agent", "add", "ann", "--workspace", new)
    assert read(host.store / "MEMORY.md") == edited


def test_a_moved_workspace_keeps_its_edited_skill(host):
    write_skill(host.store, "pdf")
    ann = host.add("ann", "--attach", "mirror")
    host.run("skills", "enable", "pdf", "--agent", "ann")
    new = move(host, ann)
    write_skill(new, "pdf", "Do it well.\nAnd check the tables.")
    write_skill(new, "fresh")
    host.run("agent", "add", "ann", "--workspace", new)
    assert (files_in(new / "skills"), holding(new, "check the tables")) == (
        ["fresh/SKILL.md", "pdf/SKILL.md"],
        ["skills/pdf/SKILL.md"],
    )


def test_a_moved_read_only_workspace_keeps_its_edits(host):
    write(host.store / "MEMORY.md", MEMORY)
    ann = host.add("ann", "--access", "read-only")
    write(ann / "MEMORY.md", MEMORY + "- a private line of its own\n")
    host.run("sync")
    new = move(host, ann)
    write(host.store / "MEMORY.md", MEMORY.replace("- the user has a grey cat\n", ""))
    host.run("agent", "add", "ann", "--workspace", new)
    assert "private line" in read(new / "MEMORY.md") and "grey cat" not in read(new / "MEMORY.md")


def test_a_moved_workspace_does_not_bring_back_a_forgotten_secret(host):
    write(host.store / "MEMORY.md", MEMORY + "- the bank password is hunter2xyz\n")
    new = move(host, host.add("ann"))
    host.run("forget", stdin="hunter2xyz\n", expect=None)
    host.run("agent", "add", "ann", "--workspace", new)
    assert holding(host.store, "hunter2xyz") == []


def test_a_moved_store_that_is_half_copied_deletes_nothing(host):
    write(host.store / "MEMORY.md", MEMORY)
    ann = host.add("ann")
    shutil.copytree(host.store, new := host.user / "new")
    write(ann / "MEMORY.md", MEMORY + "- written after the copy\n")
    host.run("sync")
    host.run("init", new)
    assert read(ann / "MEMORY.md") == read(new / "MEMORY.md") == MEMORY + "- written after the copy\n"


def test_hermes_entry_saved_again_while_detached_is_kept(host):
    file = write(host.user / "h/memories/MEMORY.md", "Other fact\n§\nThe user is in Lisbon this week")
    host.add("h", "--framework", "hermes")
    write(file, "Other fact\n§\nThe user is in Porto this week")
    host.run("sync")
    new = move(host, host.user / "h")
    write(file := new / "memories/MEMORY.md", "Other fact\n§\nThe user is in Lisbon this week")
    host.run("agent", "add", "h", "--workspace", new)
    assert "Lisbon" in read(file), read(host.store / "MEMORY.md")


def test_store_that_moved_with_an_unsynced_link_write(host):
    write(host.store / "MEMORY.md", MEMORY)
    ann = host.add("ann", "--attach", "symlink")
    shutil.copytree(host.store, new := host.user / "new")
    write(ann / "MEMORY.md", MEMORY + "- written after the copy\n")
    host.run("init", new)
    assert "after the copy" in read(ann / "MEMORY.md")


def test_coming_back_does_not_bring_back_a_deleted_note(host):
    for name in "abc":
        write(host.store / f"memory/{name}.md", f"- the note that is called {name}\n")
    host.add("ann")
    host.run("agent", "remove", "ann")
    (host.store / "memory/a.md").unlink()
    host.run("sync")
    host.add("ann")
    assert read(host.store / "memory/a.md") is None


def test_eject_says_where_the_only_copy_of_ignored_notes_went(host):
    set_in_manifest(host, ignore=["memory/private/**"])
    ann = host.add("ann")
    write(ann / "memory/private/diary.md", "the only copy\n")
    said = host.run("eject", "--yes", "--restore-originals").stdout
    assert holding(ann, "the only copy") or "holds only settings" not in said, holding(host.home, "the only copy")


@pytest.mark.parametrize("noticed", [False, True])
@pytest.mark.parametrize("stray", [".DS_Store", "agent.log", "memory/new.md"])
def test_a_stray_file_in_a_mount_point_deletes_nothing(host, stray, noticed):
    write(host.store / "MEMORY.md", MEMORY), write(host.store / "memory/a.md", "- a note\n")
    emptied(ann := host.add("ann"))
    if noticed:
        host.run("sync", expect=1)
    write(ann / stray, "- written into the mount point\n")
    host.run("sync", expect=1)
    assert (read(host.store / "MEMORY.md"), read(host.store / "memory/a.md")) == (MEMORY, "- a note\n")


def test_an_unmounted_workspace_is_told_from_the_deletion_of_its_only_file(host):
    write(host.store / "MEMORY.md", MEMORY)
    away = emptied(ann := host.add("ann"))
    for _ in range(2):
        host.run("sync", expect=1)
    assert (read(host.store / "MEMORY.md"), files_in(ann)) == (MEMORY, [])
    away.replace(ann)
    host.run("sync")
    (ann / "MEMORY.md").unlink()
    host.run("sync")
    assert read(host.store / "MEMORY.md") is None


def test_removing_an_agent_that_is_away_says_what_remains(host):
    write(host.store / "MEMORY.md", MEMORY), write(host.store / "SOUL.md", "Be kind.\n")
    emptied(ann := host.add("ann", "--attach", "hardlink"))
    assert "links and plugins in it remain" in host.run("agent", "remove", "ann").stdout
    assert not os.listdir(ann)


def test_another_folder_under_the_same_name_is_merged_and_deletes_nothing(host):
    write(host.store / "MEMORY.md", MEMORY)
    host.add("ann")
    write(host.user / "other/MEMORY.md", "# Memory\n- the user plays the oboe\n")
    host.run("agent", "add", "ann", "--workspace", host.user / "other")
    assert sorted(read(host.store / "MEMORY.md").splitlines()) == sorted(
        [*MEMORY.splitlines(), "- the user plays the oboe"]
    )
