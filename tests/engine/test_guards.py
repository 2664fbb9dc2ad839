"""Resets, truncations and wipes are held; and the other ways in which sync tools have lost people's files."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from onemind_daemon.disk import reading
from onemind_daemon.disk.door import Door
from tests.support.command import Pair, write, write_skill
from tests.support.world import files_in, read

FACTS = [f"- fact number {number}, which is worth keeping\n" for number in range(60)]
MEMORY = "# Memory\n\n" + "".join(FACTS)
NOTES = {f"memory/2026-01-{day:02}.md": f"- what happened on day {day}\n" for day in range(1, 15)}
RESETS = {"emptied": "", "cut off": MEMORY[:300], "a stub": "# Memory\n\nNothing yet.\n"}


@pytest.fixture
def pair(hosts):
    return Pair(hosts, {"MEMORY.md": MEMORY} | NOTES)


@pytest.mark.parametrize("where", ["workspace", "store"])
@pytest.mark.parametrize("reset", RESETS)
def test_a_reset_does_not_spread_until_a_person_accepts_it(pair, reset, where):
    write((pair.bob if where == "workspace" else pair.laptop.store) / "MEMORY.md", RESETS[reset])
    assert pair.agreed("MEMORY.md") == MEMORY
    assert [conflict["kind"] for conflict in pair.conflicts()] == ["reset"]
    pair.desk.run("resolve", "--keep", "laptop")
    assert (pair.agreed("MEMORY.md").rstrip("\n"), pair.conflicts()) == (RESETS[reset].rstrip("\n"), [])


@pytest.mark.parametrize("attach", ["auto", "hardlink"])
def test_a_template_written_over_real_memory_is_held(pair, attach):
    paw = pair.desk.add("paw", "--framework", "qwenpaw", "--attach", attach)
    shutil.copyfile(Path(__file__).parents[1] / "data/qwenpaw-MEMORY.md", paw / "MEMORY.md")
    assert pair.agreed("MEMORY.md") == read(paw / "MEMORY.md") == MEMORY
    assert [conflict["kind"] for conflict in pair.conflicts()] == ["reset"]
    pair.laptop.run("resolve", "--keep", "shared")
    assert (pair.agreed("MEMORY.md"), pair.conflicts()) == (MEMORY, [])


def test_normal_tidying_goes_through(pair):
    tidy = "# Memory\n\n## Summary\n\n- most early facts no longer matter\n\n" + "".join(FACTS[5::6])
    write(pair.bob / "MEMORY.md", tidy)
    assert (pair.agreed("MEMORY.md"), pair.conflicts()) == (tidy, [])


def test_a_far_shorter_file_from_long_ago_spares_the_lines_that_its_writer_never_saw(hosts):
    pair = Pair(hosts, {"MEMORY.md": (old := "# Memory\n\n- the very first fact\n")})
    write(pair.ann / "MEMORY.md", old + "".join(FACTS))
    pair.settle()
    write(pair.bob / "MEMORY.md", old + "- a late thought of its own\n")
    assert set(pair.agreed("MEMORY.md").splitlines(keepends=True)) >= {*FACTS, "- a late thought of its own\n"}
    assert not pair.conflicts()


@pytest.mark.parametrize("accept", [False, True])
@pytest.mark.parametrize("wipe", ["a workspace's folder", "the store's folder", "most of the files"])
def test_a_mass_deletion_is_one_conflict_and_the_files_come_back(pair, wipe, accept):
    gone = list(NOTES)[:11] if wipe == "most of the files" else list(NOTES)
    for path in gone:
        ((pair.laptop.store if wipe == "the store's folder" else pair.bob) / path).unlink()
    pair.settle()
    assert {path: read(pair.bob / path) for path in NOTES} == {path: read(pair.ann / path) for path in NOTES} == NOTES
    (conflict,) = pair.conflicts()
    assert (conflict["kind"], conflict["path"], conflict["paths"]) == ("reset", "memory", gone)
    pair.desk.run("resolve", "--keep", "laptop" if accept else "shared")
    pair.settle()
    assert (len(files_in(pair.bob / "memory")), pair.conflicts()) == (len(NOTES) - accept * len(gone), [])


def test_moving_many_files_or_deleting_a_few_is_no_mass_deletion(pair):
    (pair.bob / "memory/archive").mkdir()
    for path in list(NOTES)[:11]:
        (pair.bob / path).rename(pair.bob / path.replace("memory/", "memory/archive/"))
    for path in list(NOTES)[11:]:
        (pair.bob / path).unlink()
    pair.settle()
    assert (files_in(pair.ann / "memory"), pair.conflicts()) == (files_in(pair.bob / "memory"), [])
    assert len(files_in(pair.ann / "memory")) == 11


@pytest.mark.parametrize("attach", ["auto", "mirror"])
@pytest.mark.parametrize("folder_too", [False, True])
def test_wiped_skills_come_back(host, attach, folder_too):
    write(host.store / "MEMORY.md", MEMORY)
    write_skill(host.store, "pdf"), write_skill(host.store, "news")
    ann = host.add("ann", "--attach", attach)
    host.run("skills", "enable", "pdf", "news", "--agent", "ann")
    shutil.rmtree(ann / "skills")
    if not folder_too:
        (ann / "skills").mkdir()
    host.run("sync")
    assert all(
        (folder / "skills" / name / "SKILL.md").exists() for folder in (ann, host.store) for name in ("pdf", "news")
    )


def test_two_saves_that_each_replace_a_link_both_reach_everyone(host):
    write(host.store / "MEMORY.md", MEMORY)
    links = [host.add(name, "--attach", "symlink") / "MEMORY.md" for name in ("ann", "bob")]
    for link in links:
        write(link.with_suffix(".tmp"), f"{MEMORY}- a line by {link.parent.name} alone\n").replace(link)
    host.run("sync")
    assert all(link.is_symlink() and "by ann" in read(link) and "by bob" in read(link) for link in links)


def test_when_linking_fails_the_agents_files_survive(world, monkeypatch):
    a = world.machine("a")
    ann = a.add("ann", "hardlink")
    a.save(a.store / "MEMORY.md", "")
    a.save(ann / "MEMORY.md", MEMORY)

    def refuse(*_, **__):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    a.sync()
    assert read(ann / "MEMORY.md") == read(a.store / "MEMORY.md") == MEMORY
    assert "not permitted" in a.problems()[0].message


def test_a_store_that_links_back_to_the_workspace_empties_nothing(host):
    original = write(host.user / "ann/MEMORY.md", MEMORY)
    (host.store / "MEMORY.md").symlink_to(original)
    host.add("ann", "--attach", "symlink")
    assert (original.is_symlink(), read(original)) == (False, MEMORY)
    assert "link to somewhere else" in host.problems()


def test_without_its_own_state_onemind_removes_nothing_that_an_agent_made(host):
    write_skill(host.store, "pdf")
    ann = host.add("ann", "--attach", "mirror")
    host.run("skills", "enable", "pdf", "--agent", "ann")
    made = [write_skill(ann, "tides"), write(ann / "skills/pdf/notes.txt", "mine\n")]
    (host.home / "state.db").unlink()
    host.run("sync")
    assert all(file.exists() for file in made)
    assert sorted(json.loads(read(host.store / "manifest.json"))["agents"]["ann"]["skills"]) == ["pdf", "tides"]


def test_removing_a_linked_folder_removes_only_the_link(tmp_path):
    inside = write(tmp_path / "real/file", "text")
    (tmp_path / "link").symlink_to(inside.parent)
    Door().unlink(tmp_path / "link"), Door().unlink(inside.parent)
    assert (os.listdir(tmp_path), read(inside)) == (["real"], "text")


def test_a_file_that_cannot_be_read_is_not_empty(world, monkeypatch):
    a = world.machine("a")
    a.save(plain := a.store / "MEMORY.md", MEMORY)
    ann = a.add("ann")
    a.stop()
    opens = os.open

    def failing(path, *args, **options):
        if path == plain:
            raise OSError(errno.EDEADLK, "Resource deadlock avoided")
        return opens(path, *args, **options)

    monkeypatch.setattr(reading.os, "open", failing)
    a.append(ann / "MEMORY.md", "- written meanwhile\n")
    a.save(ann / "memory/other.md", "- carries on\n")
    a.sync()
    assert (read(plain), read(a.store / "memory/other.md")) == (MEMORY, "- carries on\n")
    assert ["cannot be read" in problem.message for problem in a.problems()] == [True]
    monkeypatch.undo()
    assert world.agreed("MEMORY.md") == MEMORY + "- written meanwhile\n"


@pytest.mark.parametrize("size", [0, 300])
def test_a_file_that_the_sync_client_caught_in_mid_save_is_no_conflict(world, size):
    a = world.machine("a")
    a.save(a.store / "MEMORY.md", MEMORY)
    a.add("ann"), world.machine("b")
    world.settle()
    a.save(a.store / "MEMORY.md", MEMORY[:size], by_rename=True)
    for _ in range(2):
        a.step()
        world.time += 1
    assert (world.agreed("MEMORY.md"), world.conflicts()) == (MEMORY, [])
