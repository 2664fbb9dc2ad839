"""manifest.json: merging by keys, access, ignore and skills."""

import contextlib
import json
import shutil
from unittest import mock

import pytest

from onemind_daemon.errors import Refusal
from onemind_daemon.store.database import Database
from onemind_daemon.store.manifest import Access, Manifest, NewerFormat, parse_manifest
from onemind_daemon.sync.manifest_edits import switch_skills
from tests.simulation.bad_days import Crash
from tests.support.command import write_skill
from tests.support.mishaps import without_key
from tests.support.world import files_in, read

MEMORY = "# Memory\n\n- the user lives in Lisbon\n"


def manifest(machine):
    return json.loads(read(machine.store / "manifest.json"))


def edit_manifest(machine, change):
    content = manifest(machine)
    change(content)
    machine.save(machine.store / "manifest.json", json.dumps(content), by_rename=True)


def switch(machine, agent, **skills):
    machine.sync()
    machine.engine.edit_manifest(switch_skills(agent, skills))


@pytest.fixture
def a(world):
    machine = world.machine("a")
    machine.save(machine.store / "MEMORY.md", MEMORY)
    for name in ("pdf", "news", "maps"):
        write_skill(machine.store, name)
    return machine


def test_edits_to_different_keys_and_list_items_all_hold(world, a):
    a.add("ann")
    switch(a, "ann", pdf=True)
    b = world.machine("b")
    world.settle()
    edit_manifest(a, lambda m: m["agents"]["ann"].update(skills=["news"]))
    edit_manifest(b, lambda m: (m["agents"]["ann"]["skills"].append("maps"), m.update(mine={"kept": [1, 2]})))
    world.settle()
    assert manifest(a) == manifest(b)
    assert (sorted(manifest(a)["agents"]["ann"]["skills"]), manifest(a)["mine"]) == (["maps", "news"], {"kept": [1, 2]})
    assert not world.conflicts()


def test_two_values_for_one_key_are_a_conflict(world, a):
    a.add("ann")
    b = world.machine("b")
    world.settle()
    edit_manifest(a, lambda m: m["agents"]["ann"].update(framework="hermes"))
    edit_manifest(b, lambda m: m["agents"]["ann"].update(framework="openclaw"))
    world.settle()
    assert manifest(a) == manifest(b)
    assert [conflict.path for conflict in world.conflicts()] == ["manifest.json"]


def test_a_skill_enabled_on_two_machines_is_disabled_in_one_go(world, a):
    ann = a.add("ann")
    b = world.machine("b")
    world.settle()
    switch(a, "ann", pdf=True)
    switch(b, "ann", news=True, pdf=True)
    world.settle()
    switch(b, "ann", pdf=False)
    world.settle()
    assert manifest(a)["agents"]["ann"]["skills"] == ["news"]
    assert files_in(ann / "skills") == ["news/SKILL.md"]


@pytest.mark.parametrize(
    ("broken", "line"),
    [('{\n"agents": {\n"ann": oops}}', 3), ('{\n"agents":\n{"ann":\n{"access": "ful"}}}', 4), ("[]", 1), ("", 1)],
)
def test_a_broken_manifest_keeps_the_last_good_one_in_force(a, broken, line):
    ann = a.add("ann")
    switch(a, "ann", pdf=True)
    a.save(a.store / "manifest.json", broken)
    a.stop()
    a.append(ann / "MEMORY.md", "- syncing goes on\n")
    a.sync()
    (problem,) = a.problems()
    assert f"manifest.json, line {line}:" in problem.message
    assert (read(a.store / "manifest.json"), files_in(ann / "skills")) == (broken, ["pdf/SKILL.md"])
    assert "syncing goes on" in read(a.store / "MEMORY.md")
    with pytest.raises(Refusal, match="line"):
        switch(a, "ann", news=True)


def test_a_bom_crlf_and_trailing_commas_change_nothing(a):
    ann = a.add("ann")
    text = '\ufeff{\r\n"version": 1,\r\n"agents": {"ann": {"skills": ["pdf",],},}, // mine\r\n}'
    a.save(a.store / "manifest.json", text)
    a.sync()
    assert (files_in(ann / "skills"), a.problems()) == (["pdf/SKILL.md"], [])
    assert without_key(read(a.store / "manifest.json")) == text


def test_a_deleted_manifest_comes_back(a):
    a.add("ann")
    before = manifest(a)
    (a.store / "manifest.json").unlink()
    a.sync()
    assert manifest(a) == before


@pytest.mark.parametrize("attach", ["mirror", "symlink"])
def test_a_read_only_agent_receives_updates_and_keeps_its_edits(a, attach):
    ann = a.add("ann", attach, access=Access.READ_ONLY)
    a.append(ann / "MEMORY.md", "- a private thought\n")
    a.save(ann / "memory/own.md", "own notes\n")
    a.swap(a.store / "MEMORY.md", "Lisbon", "Porto")
    a.sync()
    assert read(ann / "MEMORY.md") == MEMORY.replace("Lisbon", "Porto") + "- a private thought\n"
    assert read(ann / "memory/own.md") == "own notes\n"
    assert not any(b"private" in (data := path.read_bytes()) or b"own notes" in data for path in stored(a))


def stored(machine):
    return [path for path in machine.store.rglob("*") if path.is_file()]


def test_a_skills_only_agent_has_no_memory_in_either_direction(a):
    ann = a.add("ann", access=Access.SKILLS_ONLY)
    a.save(ann / "memory/customers.md", "customer secrets\n")
    switch(a, "ann", pdf=True)
    assert files_in(ann) == ["memory/customers.md", "skills/pdf/SKILL.md"]
    assert not any(b"customer" in path.read_bytes() for path in stored(a))


@pytest.mark.parametrize("attach", ["mirror", "hardlink", "symlink"])
def test_lowering_access_takes_the_shared_memory_out_of_the_workspace(a, attach):
    ann = a.add("ann", attach)
    edit_manifest(a, lambda m: m["agents"]["ann"].update(access="skills-only"))
    a.sync()
    assert (files_in(ann), read(a.store / "MEMORY.md")) == ([], MEMORY)


@pytest.mark.parametrize("attach", ["mirror", "hardlink", "symlink"])
def test_an_ignored_path_never_leaves_its_workspace(a, attach):
    a.save(a.store / "memory/private/old.md", "shared before the rule\n")
    ann, bob = a.add("ann", attach), a.add("bob")
    edit_manifest(a, lambda m: m.update(ignore=["memory/private/**"]))
    a.sync()
    a.save(ann / "memory/private/diary.md", "dear diary\n")
    a.append(ann / "memory/private/old.md", "dear diary\n")
    a.sync()
    assert not any(b"dear diary" in path.read_bytes() for path in stored(a))
    assert read(bob / "memory/private/old.md") == "shared before the rule\n"
    assert read(ann / "memory/private/old.md") == "shared before the rule\ndear diary\n"


@pytest.mark.parametrize(
    ("attach", "linked"), [("auto", False), ("symlink", True), ("mirror", False), ("hardlink", False)]
)
def test_skills_come_and_go_with_the_manifest(a, attach, linked):
    a.save(a.store / "skills/pdf/scripts/split.py", "print()\n")
    ann = a.add("ann", attach)
    switch(a, "ann", pdf=True)
    assert (ann / "skills/pdf").is_symlink() == linked
    assert files_in(ann / "skills/pdf") == ["SKILL.md", "scripts/split.py"]
    a.append(ann / "skills/pdf/SKILL.md", "An improvement.\n")
    switch(a, "ann", pdf=False)
    assert not list((ann / "skills").iterdir())
    assert "An improvement." in read(a.store / "skills/pdf/SKILL.md")
    assert not a.problems()


@pytest.mark.parametrize("attach", ["auto", "symlink"])
def test_deleting_a_skill_in_a_workspace_only_disables_it(a, attach):
    a.save(a.store / "skills/pdf/scripts/split.py", "print()\n")
    ann = a.add("ann", attach)
    switch(a, "ann", pdf=True, news=True)
    (ann / "skills/pdf").unlink() if attach == "symlink" else shutil.rmtree(ann / "skills/pdf")
    a.sync()
    assert manifest(a)["agents"]["ann"]["skills"] == ["news"]
    assert files_in(a.store / "skills/pdf") == ["SKILL.md", "scripts/split.py"]
    assert not (ann / "skills/pdf").exists()


def die_in_sync(machine, commits):
    commit, left = Database.commit, iter(range(commits))

    def fatal(*args, **options):
        if next(left, None) is None:
            raise Crash
        commit(*args, **options)

    machine.step(full=False)
    with mock.patch.object(Database, "commit", fatal), contextlib.suppress(Crash):
        machine.sync()
    machine.stop()


@pytest.mark.parametrize("commits", range(12))
def test_a_deleted_skill_stays_off_wherever_the_daemon_dies(a, commits):
    ann = a.add("ann")
    switch(a, "ann", pdf=True, news=True)
    shutil.rmtree(ann / "skills/pdf")
    die_in_sync(a, commits)
    a.sync()
    assert (manifest(a)["agents"]["ann"]["skills"], files_in(ann / "skills")) == (["news"], ["news/SKILL.md"])


@pytest.mark.parametrize("commits", range(8))
@pytest.mark.parametrize("on", [True, False])
def test_a_link_that_a_dying_daemon_made_or_removed_is_not_the_agents_choice(world, a, on, commits):
    ann = a.add("ann", "symlink")
    switch(a, "ann", pdf=on)
    b = world.machine("b")
    world.settle()
    switch(b, "ann", pdf=not on)
    world.exchange()
    a.events.clear()
    die_in_sync(a, commits)
    switch(b, "ann", pdf=on)
    world.exchange()
    world.settle()
    assert (manifest(a)["agents"]["ann"]["skills"], (ann / "skills/pdf").is_symlink()) == (["pdf"] * on, on)


def test_enabling_a_skill_over_its_leftovers_keeps_new_files_and_brings_back_no_deleted_one(a):
    a.save(script := a.store / "skills/pdf/split.py", "print()\n")
    ann = a.add("ann")
    switch(a, "ann", pdf=True, news=True)
    (ann / "skills/pdf/SKILL.md").unlink()
    a.sync()
    script.unlink()
    a.save(ann / "skills/pdf/join.py", "print(1)\n")
    switch(a, "ann", pdf=True)
    assert files_in(a.store / "skills/pdf") == files_in(ann / "skills/pdf") == ["SKILL.md", "join.py"]


def test_a_skill_that_an_agent_makes_reaches_its_other_machine(world, a):
    ann = a.add("ann")
    b = world.machine("b")
    there = b.add("ann")
    made = write_skill(ann, "tides")
    world.settle()
    assert read(there / "skills/tides/SKILL.md") == read(made)


def test_a_skill_that_is_enabled_before_it_arrives_is_placed_when_it_does(a):
    ann = a.add("ann")
    edit_manifest(a, lambda m: m["agents"]["ann"].update(skills=["late", "../memory"]))
    a.sync()
    assert "no such skill" in a.problems()[0].message
    write_skill(a.store, "late")
    a.sync()
    assert (files_in(ann / "skills"), a.problems()) == (["late/SKILL.md"], [])


@pytest.mark.parametrize("text", ['```json\n{"version": N}\n```\n', '{"version": "N"}', '{"version": N.0}'])
def test_a_manifest_as_it_was_pasted_or_typed_means_the_same(text):
    assert parse_manifest(text.replace("N", "1").encode()) == Manifest()
    with pytest.raises(NewerFormat):
        parse_manifest(text.replace("N", "2").encode())


def test_what_is_no_number_is_named_with_its_line():
    with pytest.raises(ValueError, match="line 2: NaN is no number"):
        parse_manifest(b'{"bridge":\n{"keep_days": NaN}}')
