"""Text that is put back, or saved just as the merge changes under it."""

import json
import shutil
from unittest import mock

import pytest

from onemind_daemon.disk.swap import Swap
from onemind_daemon.sync.manifest_edits import switch_skills
from tests.simulation.bad_days import Crash
from tests.support.command import write_skill
from tests.support.world import files_in, read

FIRST, SECOND = "- the user lives in Lisbon\n", "- the cat is called Miso\n"


@pytest.fixture
def pair(world):
    a = world.machine("a")
    a.save(a.store / "MEMORY.md", FIRST + SECOND)
    for name in ("pdf", "news", "maps"):
        write_skill(a.store, name)
    a.add("ann"), a.add("bob")
    switch(a, "ann", pdf=True, news=True)
    b = world.machine("b")
    world.settle()
    return a, b


def switch(machine, agent, **skills):
    machine.sync()
    machine.engine.edit_manifest(switch_skills(agent, skills))


def by_hand(machine, agent, by_rename=False, **skills):
    content = json.loads(read(file := machine.store / "manifest.json"))
    switch_skills(agent, skills)(content)
    machine.world.time += 1
    machine.save(file, json.dumps(content), by_rename)
    machine.step()


def enabled(world, agent):
    world.settle()
    return sorted(json.loads(read(world.machines[0].store / "manifest.json"))["agents"][agent]["skills"])


@pytest.mark.parametrize("by_rename", [False, True])
@pytest.mark.parametrize("disabled", [["pdf"], ["pdf", "news"]])
def test_a_skill_that_a_command_disabled_is_enabled_by_hand(world, pair, disabled, by_rename):
    a, _ = pair
    for name in disabled:
        switch(a, "ann", **{name: False})
    by_hand(a, "ann", by_rename, pdf=True)
    assert "pdf" in enabled(world, "ann")


@pytest.mark.parametrize("by_rename", [False, True])
def test_a_line_that_is_put_back_before_its_deletion_is_believed_stays(world, pair, by_rename):
    a, _ = pair
    for text, renames in ((FIRST, True), (FIRST + SECOND, by_rename)):
        world.time += 2
        a.save(a.store / "MEMORY.md", text, renames)
        a.step()
    assert world.agreed("MEMORY.md") == FIRST + SECOND


def test_a_skill_that_is_enabled_again_is_not_the_one_that_was_seen_before(world, pair):
    a, b = pair
    switch(a, "bob", maps=True)
    world.deliver(a, b, "plain")
    b.step()
    switch(a, "bob", maps=False)
    switch(a, "bob", maps=True)
    assert enabled(world, "bob") == ["maps"]


def test_a_line_that_is_typed_again_is_not_joined_to_a_seen_record_of_the_first(world, pair):
    a, b = pair
    for text in (FIRST + SECOND + "- tea is taken at five\n", FIRST + SECOND):
        a.save(a.store / "MEMORY.md", text, by_rename=True)
        a.sync()
        if "tea" in text:
            world.deliver(a, b, "plain")
            b.step()
    a.append(a.workspaces["ann"] / "MEMORY.md", "- tea is taken at five\n")
    assert "tea" in world.agreed("MEMORY.md")


def test_a_save_that_equals_the_merge_deletes_nothing_elsewhere(world, pair):
    a, b = pair
    switch(b, "bob", maps=True)
    world.deliver(b, a, "journal")
    a.step()
    switch(b, "ann", maps=True)
    by_hand(a, "bob", maps=True)
    world.deliver(a, b, "plain")
    b.sync()
    assert "maps" in enabled(world, "ann")


def test_a_script_that_a_crash_kept_from_an_agent_is_not_replaced_by_its_own(world, pair):
    a, _ = pair
    a.save(a.store / "skills/pdf/run.sh", "theirs\n")
    with mock.patch.object(Swap, "create", side_effect=Crash), pytest.raises(Crash):
        a.sync()
    a.stop()
    a.save(a.workspaces["ann"] / "skills/pdf/run.sh", "mine\n")
    world.settle()
    assert [conflict.kind for conflict in world.conflicts()] == ["binary"]


def test_a_new_script_does_not_bring_back_the_folder_of_a_deleted_skill(pair):
    a, _ = pair
    shutil.rmtree(a.workspaces["ann"] / "skills/pdf")
    a.save(a.store / "skills/pdf/run.sh", "echo\n")
    a.sync()
    assert files_in(a.workspaces["ann"] / "skills") == ["news/SKILL.md"]
