"""A line with a token or a key stays with its writer."""

import json

import pytest

from tests.privacy.scenes import MEMORY, OPEN_CHANNEL, TOKEN, answer, in_a_direct_chat, items
from tests.support.command import write, write_skill
from tests.support.mishaps import call, holding, lose_database
from tests.support.world import read

LINE = f"- deploy with {TOKEN}\n"
BODY = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW"
KEY = "-----BEGIN OPENSSH " + f"PRIVATE KEY-----\n{BODY}\n{BODY[::-1]}\n-----END OPENSSH " + "PRIVATE KEY-----\n"


@pytest.fixture
def pair(world, desk):
    ann = desk.add("ann")
    bob = world.machine("laptop").add("bob")
    world.settle()
    return ann, bob


def leaks(world, *folders):
    stores = [machine.store for machine in world.machines]
    return [name for folder in (*stores, *folders) for text in (TOKEN[4:], BODY) for name in holding(folder, text)]


@pytest.mark.parametrize("secret", [LINE, KEY])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_rest_travels_both_ways_and_the_line_stays_where_it_is(world, desk, pair, secret, newline):
    ann, bob = pair
    desk.save(ann / "MEMORY.md", (MEMORY + secret + "- has a cat\n").replace("\n", newline))
    world.settle()
    assert read(bob / "MEMORY.md") == MEMORY + "- has a cat\n"
    world.machines[1].swap(bob / "MEMORY.md", "Lisbon", "Porto")
    world.settle()
    assert read(ann / "MEMORY.md") == (MEMORY.replace("Lisbon", "Porto") + secret + "- has a cat\n").replace(
        "\n", newline
    )
    assert (leaks(world, bob), desk.problems(), world.conflicts()) == ([], [], [])
    assert [[line.text.count("[masked]") for line in item.lines] for item in items(desk, "secret")] == [[1]]


def test_a_person_can_release_it(world, desk, pair):
    desk.append(pair[0] / "MEMORY.md", LINE)
    desk.sync()
    answer(desk, "secret", "accept")
    assert (world.agreed("MEMORY.md"), items(desk, "secret")) == (MEMORY + LINE, [])


def test_one_that_is_left_stays_and_is_not_listed_again(world, desk, pair):
    desk.append(pair[0] / "MEMORY.md", LINE)
    desk.sync()
    answer(desk, "secret", "leave")
    desk.append(pair[0] / "MEMORY.md", "- has a cat\n")
    world.settle()
    assert (leaks(world), items(desk, "secret"), LINE in read(pair[0] / "MEMORY.md")) == ([], [], True)


def test_taking_it_out_ends_the_matter(world, desk, pair):
    desk.append(pair[0] / "MEMORY.md", LINE)
    desk.sync()
    desk.save(pair[0] / "MEMORY.md", MEMORY)
    assert (world.agreed("MEMORY.md"), items(desk, "secret")) == (MEMORY, [])


def test_it_outlasts_the_deletion_of_its_note_and_brings_nothing_back(world, desk, pair):
    ann, bob = pair
    desk.save(ann / "memory/ops.md", "- the build is green\n" + LINE)
    world.settle()
    (bob / "memory/ops.md").unlink()
    world.settle(), desk.stop(), world.settle()
    assert (read(ann / "memory/ops.md"), read(bob / "memory/ops.md"), leaks(world)) == (LINE, None, [])


def test_a_script_travels_with_a_mask_in_its_place(world, desk, pair):
    ann, bob = pair
    script = write_skill(ann, "deploy").with_name("run.py")
    desk.save(script, f'KEY = "{TOKEN}"\nprint(1)\n')
    world.settle()
    (laptop := world.machines[1]).engine.switch_skills("bob", {"deploy": True})
    assert read(bob / "skills/deploy/run.py") == 'KEY = "[masked]"\nprint(1)\n'
    laptop.swap(bob / "skills/deploy/run.py", "print(1)", "print(2)")
    world.settle()
    assert (read(script), leaks(world, bob)) == (f'KEY = "{TOKEN}"\nprint(2)\n', [])
    laptop.swap(bob / "skills/deploy/run.py", "KEY", "SECRET")
    world.settle()
    assert TOKEN in read(script) and "was changed elsewhere" in desk.problems()[0].message


def test_it_stays_in_a_hermes_list(world, desk, pair):
    memory = desk.add("hermes", framework="hermes") / "memories/MEMORY.md"
    desk.save(memory, entries := f"likes tea\n§\ndeploys with {TOKEN}\n§\nhas a cat")
    world.settle()
    world.machines[1].append(pair[1] / "MEMORY.md", "- plays chess\n")
    world.settle()
    assert (read(memory), leaks(world, *pair), len(items(desk, "secret"))) == (entries, [], 1)
    assert "has a cat" in read(pair[1] / "MEMORY.md")


def test_adoption_takes_none_into_the_store(world, desk):
    desk.save(desk.store / "SOUL.md", "You are Paw.\n")
    folder = world.root / "desk/ann"
    for name in ("MEMORY.md", "SOUL.md", "memory/only.md"):
        desk.save(folder / name, ("You are Ann.\n" if name == "SOUL.md" else "") + LINE)
    desk.add("ann")
    assert (leaks(world), holding(folder, TOKEN)) == ([], ["MEMORY.md", "SOUL.md", "memory/only.md"])


def test_a_save_that_is_held_takes_none_into_the_store(world, desk, pair):
    desk.engine.edit_manifest(lambda content: content.update(owners={"MEMORY.md": "bob"}))
    desk.append(pair[0] / "MEMORY.md", LINE + "- has a cat\n")
    world.settle()
    assert (leaks(world), read(pair[0] / "MEMORY.md"), len(world.conflicts())) == ([], MEMORY + LINE, 1)


def test_one_that_is_in_the_store_already_is_pointed_out_and_never_shown(host):
    write(host.store / "MEMORY.md", MEMORY + LINE)
    ann = host.add("ann")
    (item,) = host.json("review")
    assert (item["kind"], item["answers"], TOKEN[4:] in json.dumps(item)) == ("secret", ["leave"], False)
    assert "onemind forget" in host.run("review").stdout and LINE in read(ann / "MEMORY.md")


def test_a_value_typed_in_a_placeholders_place_stays(host):
    identity = json.loads(read(host.home / "machine_identity.json"))
    identity["placeholders"]["MAPS"] = "old"
    write(host.home / "machine_identity.json", json.dumps(identity))
    write(host.store / "config/tools.yaml", "region: eu\nmaps: {MAPS}\n")
    ann, content = host.add("ann"), json.loads(read(host.store / "manifest.json"))
    content["shares"] = [{"from": "config/tools.yaml", "to": "{WORKSPACE}/tools.yaml", "render": True}]
    write(host.store / "manifest.json", json.dumps(content))
    host.run("sync")
    write(ann / "tools.yaml", typed := "region: us\nmaps: a brand new value of its own\n")
    host.run("sync", expect=1)
    assert (read(host.store / "config/tools.yaml"), read(ann / "tools.yaml")) == ("region: us\nmaps: {MAPS}\n", typed)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("remember", {}), ("memory_write", {"path": "memory/ops.md"}), ("team_write", {"domain": "ops"})],
)
def test_one_that_is_handed_to_a_tool_waits_too(host, tool, arguments):
    host.add("ann"), (bob := host.add("bob"))
    assert "holds a token" in call(host, "ann", tool, text=f"- has a cat\n{LINE}", **arguments)
    assert holding(host.store, TOKEN) == [] and holding(bob, "has a cat")
    (item,) = host.json("review")
    assert item["kind"] == "secret" and TOKEN[4:] not in json.dumps(item)
    host.run("review", item["id"], "--answer", "accept")
    assert holding(bob, TOKEN) == holding(bob, "has a cat")


def test_a_token_added_to_a_shared_line_does_not_delete_that_line_for_others(desk):
    ann, bob = desk.add("ann"), desk.add("bob")
    desk.append(bob / "MEMORY.md", "- deploy from the main branch, never on Fridays\n")
    desk.sync()
    desk.swap(ann / "MEMORY.md", "on Fridays", f"on Fridays, with {TOKEN}")
    desk.sync()
    assert "never on Fridays" in read(bob / "MEMORY.md")


def test_renaming_a_note_keeps_a_line_that_was_released(desk):
    ann, bob = desk.add("ann"), desk.add("bob")
    desk.save(ann / "memory/ops.md", text := "- the build is green\n" + LINE)
    desk.sync()
    answer(desk, "secret", "accept")
    desk.sync()
    (bob / "memory/ops.md").rename(bob / "memory/deploy.md")
    desk.sync()
    assert read(ann / "memory/deploy.md") == text


def test_a_skill_that_is_switched_off_and_on_keeps_its_writers_token(desk):
    ann = desk.add("ann")
    desk.save(script := write_skill(ann, "deploy", f"Use {TOKEN}").with_name("run.py"), f'KEY = "{TOKEN}"\n')
    desk.sync()
    for enabled in (False, True):
        desk.engine.switch_skills("ann", {"deploy": enabled}), desk.sync()
    assert holding(script.parent, TOKEN) == ["SKILL.md", "run.py"]


@pytest.mark.parametrize(("own", "how"), [("SKILL.md", "database lost"), ("SKILL.md", "added"), ("run.py", "added")])
def test_a_skill_is_not_doubled_for_a_token_that_is_kept_back(host, how, own):
    ann = host.add("ann")
    folder = write_skill(ann, "deploy").parent
    write(folder / own, (read(folder / own) or "") + f"{TOKEN}\n")
    host.run("sync")
    lose_database(host) if how == "database lost" else (host.run("agent", "remove", "ann"), host.add("ann"))
    host.run("sync", expect=None)
    assert [each.name for each in (host.store / "skills").iterdir()] == ["deploy"]


def test_a_script_that_another_renames_keeps_its_writers_token(desk):
    ann, bob = desk.add("ann"), desk.add("bob")
    desk.save(write_skill(ann, "deploy").with_name("run.py"), f'KEY = "{TOKEN}"\nprint(1)\n')
    desk.sync(), desk.engine.switch_skills("bob", {"deploy": True}), desk.sync()
    (bob / "skills/deploy/run.py").rename(bob / "skills/deploy/main.py")
    desk.sync()
    (notice,) = desk.engine.reader().files.notices(desk.clock.now())
    assert notice.path.endswith("run.py") and holding(desk.home.originals / "rescued", TOKEN)


def test_a_yes_to_a_chats_save_is_no_yes_to_its_token(host):
    paw = host.add("paw", "--framework", "qwenpaw", "--access", "full")
    write(paw / "agent.json", OPEN_CHANNEL)
    in_a_direct_chat(host, paw, "remember", text=f"deploys on Fridays\nwith {TOKEN}")
    (item,) = host.json("review")
    host.run("review", item["id"], "--answer", "accept")
    assert holding(host.store, TOKEN) == []


def test_one_skill_in_two_agents_stays_one_although_its_token_stays_behind(host):
    for agent in ("ann", "bob"):
        write(write_skill(host.user / agent, "mail").with_name("run.py"), f'KEY = "{TOKEN}"\n')
        host.add(agent)
    assert [folder.name for folder in (host.store / "skills").iterdir()] == ["mail"]
