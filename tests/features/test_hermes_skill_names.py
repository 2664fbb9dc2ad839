"""Hermes opens neither of two skills with one name, so it is never given two."""

import pytest

from tests.support.command import write, write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, idle, read

BUNDLED = "---\nname: pdf\ndescription: As it came\n---\n"


@pytest.fixture
def desk(world):
    machine = world.machine("desk")
    write_skill(machine.store, "pdf", "The user's way.")
    machine.add("hermes", framework="hermes")
    return machine


def seed(desk, folder, text=BUNDLED):
    skills = desk.workspaces["hermes"] / "skills"
    desk.save(skills / folder / "SKILL.md", text)
    idle(desk.world, 1)
    write(skills / ".bundled_manifest", "pdf:0123\n")
    idle(desk.world, 5)


def loaded(desk):
    return [name for name in files_in(desk.workspaces["hermes"] / "skills") if not name.startswith(".")]


@pytest.mark.parametrize("folder", ["office/pdf", "office/forms/pdf-tools"])
@pytest.mark.parametrize("is_seeded_later", [False, True])
def test_a_bundled_one_gives_way_while_the_shared_one_is_on(desk, folder, is_seeded_later):
    if not is_seeded_later:
        seed(desk, folder)
    desk.engine.switch_skills("hermes", {"pdf": True})
    if is_seeded_later:
        seed(desk, folder)
    assert (loaded(desk), holding(desk.store, "As it came"), desk.problems()) == (["pdf/SKILL.md"], [], [])
    desk.engine.switch_skills("hermes", {"pdf": False})
    skills = desk.workspaces["hermes"] / "skills"
    assert (files_in(skills), read(skills / folder / "SKILL.md")) == (
        [".bundled_manifest", f"{folder}/SKILL.md"],
        BUNDLED,
    )


def test_an_edited_one_is_kept_when_hermes_makes_it_anew(desk):
    seed(desk, "office/pdf", BUNDLED + "My note.\n")
    desk.engine.switch_skills("hermes", {"pdf": True})
    seed(desk, "office/pdf")
    assert (loaded(desk), len(holding(desk.workspaces["hermes"], "My note"))) == (["pdf/SKILL.md"], 1)


@pytest.mark.parametrize("folder", ["office/pdf", "my-forms"])
def test_one_that_the_user_chose_stays_and_is_named(desk, folder):
    write(desk.workspaces["hermes"] / "skills" / folder / "SKILL.md", BUNDLED), desk.sync()
    desk.engine.switch_skills("hermes", {"pdf": True})
    assert (loaded(desk), "which is not placed" in desk.problems()[0].message) == ([f"{folder}/SKILL.md"], True)


def test_one_that_the_user_installs_later_is_named(desk):
    desk.engine.switch_skills("hermes", {"pdf": True})
    write(desk.workspaces["hermes"] / "skills/office/pdf/SKILL.md", BUNDLED), desk.sync()
    assert "can open neither" in desk.problems()[0].message
