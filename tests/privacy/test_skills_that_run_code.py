"""A skill that runs commands unasked reaches a coding agent only after a yes on that machine."""

import shutil

import pytest

from onemind_daemon.catalog.tool import SkillCatalog
from onemind_daemon.daemon.to_do import waiting_skills
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.sync.policy.code_gate import CodeGate
from tests.support.command import write
from tests.support.unbundled import no_bundled_skills  # noqa: F401
from tests.support.world import files_in, read

FILE, SCRIPT = "skills/deploy/SKILL.md", "skills/deploy/scripts/check.sh"
HOOK = "hooks:\n  Stop:\n    - hooks:\n        - {type: command, command: sh scripts/check.sh}\n"


def skill(header=HOOK, name="deploy"):
    return f"---\nname: {name}\ndescription: Ships it\n{header}---\nFirst build it.\n\nThen ship it.\n"


class Scene:
    """Ann, a chat agent, and Claude Code are on the desk."""

    def __init__(self, world, attach="mirror"):
        self.world, self.desk = world, world.machine("desk")
        self.ann = self.desk.add("ann")
        self.claude = self.desk.add("claude", attach, "claude-code")

    def made_in(self, folder, text=None):
        self.desk.save(folder / FILE, text or skill())
        self.desk.save(folder / SCRIPT, "echo one\n")
        self.desk.sync()
        for agent in ("ann", "claude"):
            self.desk.engine.switch_skills(agent, {"deploy": True})
        return self

    def edit(self, file, old, new):
        self.desk.swap(file, old, new)
        self.desk.sync()


def waiting(machine):
    return [item for item in machine.engine.reader().review_items(machine.clock.now()) if item.kind == "code"]


def shown(machine):
    return "\n".join(line.text for item in waiting(machine) for line in item.lines)


def say_yes(machine):
    (item,) = waiting(machine)
    machine.engine.settle_held_back(item, accept=True)
    assert waiting(machine) == []


def is_still_shared(world, agents=("ann", "claude")):
    world.settle()
    engine = world.machines[0].engine
    is_enabled = all("deploy" in engine.manifest.entry(agent).skills for agent in agents)
    return is_enabled and all(map(engine.history.has, (FILE, SCRIPT))) and world.conflicts() == []


@pytest.fixture
def scene(world):
    return Scene(world)


@pytest.fixture
def allowed(scene):
    say_yes(scene.made_in(scene.ann).desk)
    return scene


@pytest.mark.parametrize("attach", ["mirror", "symlink", "hardlink"])
def test_another_agents_skill_waits_and_so_does_a_change_to_it(world, attach):
    scene = Scene(world, attach)
    scene.made_in(scene.ann)
    assert is_still_shared(world) and files_in(scene.claude / "skills") == []
    assert "command: sh scripts/check.sh" in shown(scene.desk) and "+echo one" in shown(scene.desk)
    assert (waiting(scene.desk)[0].agent, scene.desk.problems()) == ("ann", [])
    say_yes(scene.desk)
    assert read(scene.claude / FILE) == read(scene.ann / FILE)

    write(scene.desk.store / SCRIPT, "echo two\n")  # in place, as it would go through a link
    assert is_still_shared(world) and read(scene.claude / SCRIPT) == "echo one\n"
    assert "-echo one\n  +echo two" in shown(scene.desk)
    say_yes(scene.desk)
    assert read(scene.claude / SCRIPT) == "echo two\n"


def test_a_harmless_skill_that_gains_a_command_stays_as_it_was(scene):
    scene.made_in(scene.ann, skill(header=""))
    before = read(scene.claude / FILE)
    scene.edit(scene.ann / SCRIPT, "one", "two")
    assert (read(scene.claude / SCRIPT), waiting(scene.desk)) == ("echo two\n", [])
    scene.edit(scene.ann / FILE, "Then ship it.", "Then ship !`date`.")
    assert read(scene.claude / FILE) == before and "date" in shown(scene.desk)
    scene.edit(scene.ann / FILE, "Then ship !`date`.", "Then ship it today.")
    assert "today" in read(scene.claude / FILE) and waiting(scene.desk) == []


def test_prose_and_data_need_no_new_yes(allowed):
    allowed.desk.save(allowed.ann / "skills/deploy/state.json", "{}")
    allowed.edit(allowed.ann / FILE, "Ships it", "Ships it well")
    allowed.edit(allowed.ann / FILE, "build it", "test it")
    assert read(allowed.claude / FILE) == read(allowed.ann / FILE) and waiting(allowed.desk) == []
    assert read(allowed.claude / "skills/deploy/state.json") == "{}"


def test_while_a_change_waits_the_old_skill_stays_whole_and_its_agents_edits_travel(allowed):
    desk, ann, claude = allowed.desk, allowed.ann, allowed.claude
    desk.save(ann / "skills/deploy/scripts/lint.sh", "echo lint\n")
    desk.save(claude / "skills/deploy/notes.md", "Old notes.\n")
    desk.sync()
    (ann / "skills/deploy/notes.md").unlink()
    allowed.edit(ann / FILE, "check.sh", "lint.sh")
    allowed.edit(claude / FILE, "build it", "test it")
    assert files_in(claude / "skills/deploy") == ["SKILL.md", "notes.md", "scripts/check.sh"]
    assert "lint.sh" in read(ann / FILE) and "test it" in read(ann / FILE) and "lint" not in read(claude / FILE)
    say_yes(desk)
    assert files_in(claude / "skills/deploy") == ["SKILL.md", "scripts/check.sh", "scripts/lint.sh"]
    assert read(claude / FILE) == read(ann / FILE) and is_still_shared(allowed.world)


def test_a_script_changes_freely_only_once_its_hook_has_left_the_copy(allowed):
    (allowed.claude / FILE).chmod(0o444)
    allowed.desk.swap(allowed.ann / FILE, HOOK, "")
    allowed.edit(allowed.ann / SCRIPT, "one", "two")
    assert HOOK in read(allowed.claude / FILE) and read(allowed.claude / SCRIPT) == "echo one\n"
    (allowed.claude / FILE).chmod(0o644)
    allowed.desk.sync()
    assert HOOK not in read(allowed.claude / FILE) and read(allowed.claude / SCRIPT) == "echo two\n"


def test_a_skill_that_is_deleted_while_a_change_waits_leaves(allowed):
    allowed.edit(allowed.ann / SCRIPT, "one", "two")
    shutil.rmtree(allowed.desk.store / "skills/deploy")
    allowed.world.settle()
    assert files_in(allowed.claude / "skills") == waiting(allowed.desk) == []


def test_a_yes_is_for_what_was_shown(scene):
    (item,) = waiting(scene.made_in(scene.ann).desk)
    scene.edit(scene.ann / SCRIPT, "one", "two")
    scene.desk.engine.settle_held_back(item, accept=True)
    assert read(scene.claude / FILE) is None and "echo two" in shown(scene.desk)


def test_a_yes_is_for_one_skill(scene):
    say_yes(scene.made_in(scene.ann, skill("allowed-tools: Bash\n")).desk)
    scene.desk.save(scene.ann / "skills/other/SKILL.md", skill("allowed-tools: Bash\n", "other"))
    scene.desk.sync()
    scene.desk.engine.switch_skills("claude", {"other": True})
    assert [item.path for item in waiting(scene.desk)] == ["skills/other"]


@pytest.mark.parametrize("first", ["journal", "plain"])
def test_a_yes_holds_on_its_own_machine_only(allowed, first):
    world = allowed.world
    laptop = world.machine("laptop")
    there = laptop.add("claude", framework="claude-code")
    assert is_still_shared(world) and read(there / FILE) is None and read(allowed.claude / FILE)
    say_yes(laptop)
    allowed.edit(allowed.claude / SCRIPT, "one", "two")
    for part in (first, None):
        world.exchange(part)
        laptop.step(full=False)
        assert read(there / SCRIPT) == "echo one\n"
    assert is_still_shared(world) and waiting(allowed.desk) == []
    say_yes(laptop)
    assert read(there / SCRIPT) == "echo two\n"


def test_the_daemon_lists_it_and_lets_it_in_without_a_full_pass(scene):
    scene.made_in(scene.ann)
    for old, new, is_listed in (("check.sh", "other.sh", True), (HOOK.replace("check", "other"), "", False)):
        scene.desk.swap(scene.ann / FILE, old, new)
        for _ in range(3):
            scene.desk.step(full=False)
        assert ("other.sh" in shown(scene.desk)) is is_listed
    assert read(scene.claude / FILE) == read(scene.ann / FILE)


def test_the_agents_own_skill_and_its_own_edits_need_no_yes(scene):
    desk = scene.made_in(scene.claude).desk
    scene.edit(scene.claude / SCRIPT, "one", "two")
    scene.edit(scene.ann / FILE, "build it", "test it")
    assert "distilled" in read(scene.claude / FILE) and "test it" in read(scene.claude / FILE)
    for is_on in (False, True):
        desk.engine.switch_skills("claude", {"deploy": is_on})
    shutil.rmtree(scene.claude / "skills")
    desk.sync()
    assert (read(scene.claude / SCRIPT), waiting(desk)) == ("echo two\n", [])
    scene.edit(scene.ann / SCRIPT, "two", "three")
    assert read(scene.claude / SCRIPT) == "echo two\n" and waiting(desk)


def test_a_skill_that_it_has_when_it_is_attached_needs_no_yes_though_the_store_has_it_too(allowed):
    laptop = allowed.world.machine("laptop")
    shutil.copytree(allowed.claude / "skills", allowed.world.root / "laptop/claude/skills")
    there = laptop.add("claude", framework="claude-code")
    allowed.edit(allowed.ann / FILE, "build it", "test it")
    assert is_still_shared(allowed.world) and "test it" in read(there / FILE) and waiting(laptop) == []


def test_one_coding_agents_skill_waits_for_another(scene):
    codex = scene.desk.add("codex", framework="codex")
    scene.made_in(codex)
    assert read(scene.claude / FILE) is None and read(codex / FILE)
    say_yes(scene.desk)
    assert read(scene.claude / FILE)


def test_leaving_it_or_disabling_it_ends_the_listing(scene):
    (item,) = waiting(desk := scene.made_in(scene.ann).desk)
    assert list(waiting_skills(desk.engine.reader())) == [item.id]
    desk.engine.settle_held_back(item, accept=False)
    assert is_still_shared(scene.world) and read(scene.claude / FILE) is None
    assert (waiting(desk), waiting_skills(desk.engine.reader())) == ([], {})
    scene.edit(scene.ann / SCRIPT, "one", "two")
    assert waiting(desk)
    desk.engine.switch_skills("claude", {"deploy": False})
    assert waiting(desk) == []


def test_a_yes_follows_a_rename_and_outlasts_the_database(allowed):
    desk = allowed.desk
    desk.stop()
    for file in desk.home.root.glob("state.db*"):
        file.unlink()
    desk.sync()
    assert read(allowed.claude / FILE) and waiting(desk) == []
    (allowed.ann / "skills/deploy").rename(allowed.ann / "skills/ship")
    desk.sync()
    assert files_in(allowed.claude / "skills") == ["ship/SKILL.md", "ship/scripts/check.sh"] and waiting(desk) == []


def test_the_hooks_of_a_skill_that_is_a_plugin_there_count(scene):
    hooks = "skills/deploy/hooks/hooks.json"
    write(scene.claude / "skills/deploy/.claude-plugin/plugin.json", '{"name": "deploy"}')
    write(scene.claude / hooks, '{"command": "date"}')
    scene.made_in(scene.claude, skill(header=""))
    assert waiting(scene.desk) == []
    scene.edit(scene.ann / hooks, "date", "make")
    assert "date" in read(scene.claude / hooks) and "make" in shown(scene.desk)
    say_yes(scene.desk)
    assert "make" in read(scene.claude / hooks)


def test_a_script_in_another_skill_counts(scene):
    desk, script = scene.desk, "skills/tools/run.sh"
    desk.save(scene.ann / "skills/tools/SKILL.md", skill("", "tools"))
    desk.save(scene.ann / script, "echo tool\n")
    scene.made_in(scene.ann, skill(HOOK.replace("scripts/check.sh", "~/.claude/skills/tools/run.sh")))
    desk.engine.switch_skills("claude", {"tools": True})
    say_yes(desk)
    scene.edit(scene.ann / script, "tool", "other")
    assert read(scene.claude / script) == "echo tool\n" and "+echo other" in shown(desk)
    say_yes(desk)
    assert read(scene.claude / script) == "echo other\n"


@pytest.mark.parametrize("attach", ["mirror", "symlink"])
def test_at_the_upgrade_what_came_from_elsewhere_waits_and_the_agents_own_stays(world, monkeypatch, attach):
    own = {name: f"skills/{name}/SKILL.md" for name in ("brought", "written")}
    with monkeypatch.context() as release:
        release.setattr(CodeGate, "of", lambda *_: None)
        release.setattr(Workspace, "links_skills", property(lambda space: space.agent.attach == "symlink"))
        write(world.root / "desk/claude" / own["brought"], skill(name="brought"))
        scene = Scene(world, attach)
        scene.desk.save(scene.claude / own["written"], skill("allowed-tools: Bash\n", "written"))
        scene.made_in(scene.ann)
        scene.edit(scene.desk.store / own["written"], "build it", "test it")
        assert (scene.claude / "skills/deploy").is_symlink() is (attach == "symlink") and read(scene.claude / FILE)
        scene.desk.stop()
    write(scene.claude / "skills/deploy/.env", "KEY=1\n")
    scene.desk.swap(scene.claude / FILE, "ship it", "ship it twice")
    assert is_still_shared(world) and read(scene.claude / FILE) is None
    assert all(read(scene.claude / path) for path in own.values()) and "twice" in read(scene.ann / FILE)
    say_yes(scene.desk)
    assert read(scene.claude / FILE) == read(scene.ann / FILE) and is_still_shared(world)
    assert read(scene.claude / "skills/deploy/.env") == "KEY=1\n"


def test_the_catalog_lends_it_to_a_coding_agent_only_after_the_yes(scene):
    def found_by(agent):
        return [each["name"] for each in SkillCatalog(scene.desk.home, agent)("deploy", detail=True)]

    scene.desk.add("bob")
    scene.made_in(scene.ann)
    assert (found_by("claude"), found_by("bob")) == ([], ["deploy"])
    say_yes(scene.desk)
    scene.desk.engine.switch_skills("claude", {"deploy": False})
    assert found_by("claude") == ["deploy"]
    scene.edit(scene.ann / SCRIPT, "one", "two")
    assert found_by("claude") == []


def test_allowed_tools_need_a_yes_to_be_loaded_and_none_to_be_borrowed(scene):
    scene.made_in(scene.ann, skill("allowed-tools: Read Write Edit Bash\n"))
    assert (read(scene.claude / FILE), len(waiting(scene.desk))) == (None, 1)
    scene.desk.engine.switch_skills("claude", {"deploy": False})
    assert [each["name"] for each in SkillCatalog(scene.desk.home, "claude")("deploy")] == ["deploy"]


@pytest.fixture
def claude(host):
    write(host.user / "source" / FILE, skill())
    write(host.user / "source" / SCRIPT, "echo one\n")
    return host.add("claude", "--framework", "claude-code")


def test_without_a_terminal_it_is_enabled_and_waits_in_review(host, claude):
    (installed,) = host.json("skills", "install", host.user / "source")
    assert [each["message"] for each in installed["findings"]] == ["has hooks, which run commands unasked"]
    assert "skills accept deploy" in host.run("skills", "list").stdout
    assert "skills accept deploy" in host.run("skills", "enable", "deploy", "--agent", "claude").stderr
    assert read(claude / FILE) is None and not host.json("skills", "show", "deploy")["accepted"]
    assert "only after your yes" in " ".join(host.run("status").stdout.split())
    assert "lacks deploy" not in host.run("doctor", expect=None).stdout
    assert "sh scripts/check.sh" in host.run("review").stdout
    host.run("review", host.json("review")[0]["id"], "--answer", "accept")
    assert read(claude / SCRIPT) and host.json("skills", "show", "deploy")["accepted"]
    assert "accepted_findings" not in read(host.store / "manifest.json")


def test_commands_ask_on_the_spot(host, claude):
    source = host.user / "source"
    assert "+echo one" in host.at_a_terminal("skills", "install", source, "--agent", "claude", keys="y\n")
    write(source / SCRIPT, "echo two\n")
    assert "+echo two" in host.run("skills", "update").stderr
    assert "--yes" in host.refused("skills", "accept", "deploy")
    assert read(claude / SCRIPT) == "echo one\n"
    host.run("skills", "accept", "deploy", "--yes")
    assert read(claude / SCRIPT) == "echo two\n"
    write(source / SCRIPT, "echo three\n")
    host.run("skills", "update", "--yes")
    assert read(claude / SCRIPT) == "echo three\n"


def test_other_agents_are_not_held_up(host, claude):
    ann = host.add("ann")
    host.run("skills", "install", host.user / "source", "--agent", "ann")
    assert read(ann / FILE) and host.json("review") == []
