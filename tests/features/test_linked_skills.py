"""Skills that are links to somewhere else are shared, and their originals are only ever read."""

import os
import shutil

import pytest

from onemind_daemon.daemon.watcher import Watched, folders_to_watch
from onemind_daemon.store.settings import Agent, Agents, Attach, SettingsFile
from tests.support.command import write, write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, idle, read

STEPS = "Ask for the topic first.\nKeep each note short.\nFile it by date."
SKILL = "skills/notes/SKILL.md"


def link(place, target):
    place.parent.mkdir(parents=True, exist_ok=True)
    place.symlink_to(os.path.relpath(target, place.parent))


def texts(folder):
    return {name: read(folder / name) for name in files_in(folder)}


@pytest.fixture
def desk(world):
    return world.machine("desk")


@pytest.fixture
def original(world):
    folder = write_skill(world.root / "dotfiles", "notes", STEPS).parent
    write(folder / "scripts/file.sh", "echo one\n").chmod(0o755), write(folder / ".env", "KEY=walrus\n")
    return folder


def link_skill(workspace, original, how):
    if how == "all skills":
        link(workspace / "skills", original.parent)
    elif how == "its folder":
        link(workspace / "skills/notes", original)
    else:
        for name in ("SKILL.md", "scripts", ".env"):
            link(workspace / "skills/notes" / name, original / name)


@pytest.mark.parametrize(
    ("how", "is_later"),
    [("all skills", False), *((how, is_later) for how in ("its folder", "its files") for is_later in (False, True))],
)
def test_it_is_shared_and_changes_to_its_original_follow(world, desk, original, how, is_later):
    if is_later:
        desk.add("ann")
    link_skill(ann := world.root / "desk/ann", original, how)
    desk.sync() if is_later else desk.add("ann")
    bob = desk.add("bob")
    desk.engine.switch_skills("bob", {"notes": True})
    assert (read(bob / SKILL), read(ann / "skills/notes/.env")) == (read(original / "SKILL.md"), "KEY=walrus\n")
    desk.swap(bob / SKILL, "first.", "first, and politely."), desk.sync()
    desk.swap(original / "SKILL.md", "by date", "by year"), desk.save(original / "scripts/file.sh", "echo two\n")
    desk.save(original / "scripts/more/new.sh", "echo new\n")
    before = texts(original)
    idle(world, 5)
    assert read(bob / SKILL).endswith(STEPS.replace("first.", "first, and politely.").replace("date", "year") + "\n")
    assert texts(bob / "skills/notes/scripts") == {"file.sh": "echo two\n", "more/new.sh": "echo new\n"}
    assert Watched(original / "scripts" if how == "its files" else original, True) in folders_to_watch(desk.engine)
    desk.engine.switch_skills("ann", {"notes": False})
    assert (texts(original), (ann / SKILL).exists(), holding(desk.store, "walrus")) == (before, False, [])
    assert (desk.conflicts(), desk.problems()) == ([], [])


def test_the_plan_names_it(host):
    link_skill(host.user / ".claude", write_skill(host.user / "dotfiles", "notes").parent, "its files")
    write(host.user / ".claude/settings.json", "{}")
    said = host.run("agent", "discover", "--yes").stdout
    assert "shares 1 skill: notes" in said and f"links become real files: {SKILL}" in said


@pytest.mark.parametrize("how", ["its folder", "its files"])
def test_a_link_in_it_that_leads_elsewhere_still_works_and_shares_nothing(world, desk, original, how):
    diary = write(world.root / "diary/2026.md", "- dear diary\n").parent
    link_skill(ann := world.root / "desk/ann", original, how)
    link((original if how == "its folder" else ann / "skills/notes") / "diary", diary)
    desk.add("ann")
    assert (read(ann / "skills/notes/diary/2026.md"), holding(desk.store, "dear")) == ("- dear diary\n", [])
    assert read(desk.store / SKILL)


def test_nothing_is_written_through_a_link_in_the_copy(world, desk, original):
    diary = write(world.root / "diary/2026.md", "- dear diary\n").parent
    link(original / "more", diary), link_skill(desk.add("ann"), original, "its folder"), desk.sync()
    (original / "more").unlink(), write(original / "more/tags.md", "- tea\n"), desk.sync()
    assert files_in(diary) == ["2026.md"]


@pytest.mark.parametrize("pause", [0, 60])
def test_an_installer_that_links_it_again_has_made_an_update(world, desk, original, pause):
    link_skill(ann := desk.add("ann"), original, "its folder"), desk.sync()
    desk.save(desk.store / "skills/notes/topics.md", "- tea\n"), desk.sync()
    shutil.rmtree(ann / "skills/notes"), shutil.rmtree(original / "scripts")
    desk.events.add(ann / "skills/notes"), idle(world, pause)
    desk.append(original / "SKILL.md", "Sign it.\n")
    link_skill(ann, original, "its folder"), desk.events.add(ann / "skills/notes"), idle(world, 60)
    assert texts(desk.store / "skills") == {"notes/SKILL.md": read(original / "SKILL.md"), "notes/topics.md": "- tea\n"}
    assert (files_in(original), desk.conflicts(), desk.problems()) == ([".env", "SKILL.md"], [], [])


def test_two_agents_with_one_original_get_its_change_once(world, desk, original):
    for agent in ("ann", "bob"):
        link_skill(world.root / "desk" / agent, original, "its folder"), desk.add(agent)
    desk.append(original / "SKILL.md", "Sign it.\n")
    assert (world.agreed(SKILL), desk.conflicts()) == (read(original / "SKILL.md"), [])


def test_an_original_that_has_gone_takes_nothing_along(desk, original):
    link_skill(desk.add("ann"), original, "its folder"), desk.sync()
    (original / "SKILL.md").unlink(), (original / "scripts/file.sh").unlink(), desk.sync()
    assert files_in(desk.store / "skills/notes") == ["SKILL.md", "scripts/file.sh"]


def test_a_link_to_another_agents_skill_lets_no_held_edit_through(world, desk):
    write_skill(desk.store, "notes", STEPS)
    shop = desk.add("shop", access="skills-only")
    desk.engine.switch_skills("shop", {"notes": True})
    link_skill(world.root / "desk/ann", shop / "skills/notes", "its folder"), desk.add("ann")
    desk.append(shop / SKILL, "As a customer asked.\n"), desk.sync()
    assert holding(desk.store, "customer") == []


def test_its_support_folder_comes_along(world, desk, original):
    desk.append(original / "SKILL.md", "See ../_shared/tags.md.\n")
    write(original.parent / "_shared/tags.md", "- tea\n")
    link_skill(world.root / "desk/ann", original, "all skills"), desk.add("ann")
    desk.append(original.parent / "_shared/tags.md", "- coffee\n"), desk.sync()
    assert read(desk.store / "skills/_shared/tags.md") == "- tea\n- coffee\n"


def test_an_ignored_one_stays_a_link(desk, original):
    desk.engine.edit_manifest(lambda content: content.update(ignore=["skills/notes/"]))
    link_skill(ann := desk.add("ann"), original, "its folder"), desk.sync()
    assert ((ann / "skills/notes").is_symlink(), holding(desk.store, "topic")) == (True, [])


def is_real(file):
    return file.resolve() == file and file.stat().st_nlink == 1


@pytest.mark.parametrize("is_later", [False, True])
def test_openclaw_gets_a_real_file_for_a_hand_made_hard_link(world, desk, is_later):
    soul, vault = write(world.root / "desk/claw/SOUL.md", "Be brief.\n"), world.root / "SOUL.md"
    if is_later:
        desk.add("claw", framework="openclaw")
    os.link(soul, vault)
    desk.sync() if is_later else desk.add("claw", framework="openclaw")
    assert is_real(soul) and read(soul) == read(vault) == read(desk.store / "SOUL.md") == "Be brief.\n"


@pytest.mark.parametrize(
    ("framework", "attach"), [("openclaw", "symlink"), ("openclaw", "hardlink"), ("qwenpaw", "symlink")]
)
@pytest.mark.parametrize("had_links", [False, True])
def test_a_framework_gets_no_link_that_it_refuses(desk, framework, attach, had_links):
    write(desk.store / "SOUL.md", "Be kind.\n"), write_skill(desk.store, "notes")
    ann = desk.add("ann", attach, "generic" if had_links else framework)
    desk.engine.switch_skills("ann", {"notes": True})
    if had_links:  # as an earlier release left it
        desk.stop()
        SettingsFile(desk.home.agents, Agents).save(Agents((Agent("ann", str(ann), framework, Attach(attach)),)))
        desk.sync()
    assert is_real(ann / "SOUL.md") and is_real(ann / SKILL) and not desk.problems()
    assert "out of its prompt" in desk.engine.setup.agents[0].fallback
