"""Hermes's files as a member of the shared mind. test_real_agents.py runs the real one."""

import json
import random

import pytest
import yaml

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.adapters.hermes.memory import EntryList
from tests.support.command import wait_until, write, write_skill
from tests.support.mishaps import lose_database, set_in_manifest
from tests.support.world import files_in, read

SHARED = "# Memory\n\n- lives in Lisbon\n"


def entries(*texts):
    return "\n§\n".join(texts)


@pytest.fixture
def home(host):
    write(host.store / "MEMORY.md", SHARED)
    write(host.user / ".hermes/config.yaml", "model: x  # mine\n")
    host.add("ann")
    return host.user / ".hermes"


def adopt(host):
    return [agent["name"] for agent in host.json("agent", "discover", "--yes")]


def test_profiles_are_found_and_each_keeps_its_own_entries(host, home):
    write(home / "memories/MEMORY.md", entries("has a cat", "packing list:\n- boots\n\n- map"))
    write(home / "profiles/health/memories/USER.md", "allergic to nuts")
    write(host.store / "PROFILE.md", "## Identity\nI am Lark.\n")
    assert adopt(host) == ["hermes", "health"]
    memory = read(host.user / "ann/MEMORY.md")
    assert (
        memory.startswith(SHARED) and "- has a cat <!-- hermes:" in memory and "list:<br>- boots<br><br>- map" in memory
    )
    assert "Lark" in read(host.store / "PROFILE.md") and "allergic to nuts" in read(host.store / "PROFILE.md")
    assert read(home / "memories/MEMORY.md") == entries("has a cat", "packing list:\n- boots\n\n- map")
    assert (read(home / "profiles/health/memories/MEMORY.md"), read(home / "memories/USER.md")) == ("", "")
    assert (adopt(host), host.problems()) == ([], "")


def test_making_room_deletes_only_what_hermes_wrote(host, home):
    own, ann = write(home / "memories/MEMORY.md", entries("has a cat", "runs on Mondays")), host.user / "ann/MEMORY.md"
    adopt(host)
    write(ann, read(ann).replace("on Mondays", "on Mondays and Fridays") + "- added last, by ann\n")
    host.run("sync")
    assert read(own) == "has a cat"
    write(own, "")
    host.run("sync")
    assert "has a cat" not in read(ann)
    assert all(text in read(ann) for text in ("Lisbon", "Mondays and Fridays", "added last"))
    assert not host.json("conflicts")


def test_a_deleted_list_deletes_nothing(host, home):
    own = write(home / "memories/MEMORY.md", "has a cat")
    adopt(host)
    own.unlink()
    host.run("sync")
    assert (read(own), read(host.store / "MEMORY.md").count("Lisbon")) == ("has a cat", 1)


def test_its_entries_follow_it_to_another_machine(world):
    a = world.machine("a")
    first = a.add("hermes", framework="hermes") / "memories/MEMORY.md"
    b = world.machine("b")
    second = b.add("hermes", framework="hermes") / "memories/MEMORY.md"
    a.save(first, entries("has a cat", "known to both"))
    b.save(second, entries("keeps bees", "known to both"))
    world.settle()
    for own in (first, second):
        assert sorted(read(own).split("\n§\n")) == ["has a cat", "keeps bees", "known to both"]
    a.swap(first, "has a cat", "has two cats")
    world.settle()
    assert ("has two cats" in read(second), "has a cat" in read(b.store / "MEMORY.md")) == (True, False)
    assert not world.conflicts()


def test_any_list_survives_the_round_trip():
    chance, view = random.Random(1), EntryList("hermes")
    parts = [
        "- ",
        "a",
        "§",
        " ",
        "\n",
        "<!-- x:00000000 -->",
        "<br>",
        "<br/>",
        "<br",
        "## Noted by hermes",
        "周报",
        "---",
        "\t",
        "b",
    ]
    shared = SHARED.encode()
    for _ in range(500):
        texts = ["x" + "".join(chance.choices(parts, k=6)).replace("§", "§.") + "y" for _ in range(chance.randrange(4))]
        texts = ["\n".join(line.rstrip() for line in text.split("\n")) for text in texts]
        shared = view.to_shared(local := entries(*texts).encode(), LastGiven(shared, view.key))
        assert shared.startswith(SHARED.encode())
        assert view.to_shared(local, LastGiven(shared, view.key)) == shared
        assert set(view.to_local(shared, None, LastGiven(None)).decode().split("\n§\n")) == (set(texts) or {""})


def lock_as_hermes_does(file):
    fcntl = pytest.importorskip("fcntl")
    fcntl.flock(file, fcntl.LOCK_EX)


def test_the_list_is_replaced_only_under_hermess_lock(host, home):
    own, ann = write(home / "memories/MEMORY.md", entries("has a cat", "keeps bees")), host.user / "ann/MEMORY.md"
    adopt(host)
    host.start()
    with open(own.with_name("MEMORY.md.lock"), "a") as lock:
        lock_as_hermes_does(lock)
        write(ann, "".join(line for line in read(ann).splitlines(True) if "cat" not in line))
        wait_until(lambda: "cat" not in read(host.store / "MEMORY.md"))
        assert read(own) == entries("has a cat", "keeps bees")
        write(own.with_name(".mem.tmp"), entries("has a cat", "keeps bees", "added meanwhile")).replace(own)
    wait_until(lambda: read(own) == entries("keeps bees", "added meanwhile"))
    wait_until(lambda: "added meanwhile" in read(ann))


@pytest.mark.parametrize("access", ["read-only", "skills-only"])
def test_a_restricted_hermes_keeps_its_list_to_itself(host, home, access):
    own = write(home / "memories/MEMORY.md", "has a cat")
    adopt(host)
    host.run("agent", "add", "hermes", "--workspace", home, "--framework", "hermes", "--access", access)
    write(own, entries("has a cat", "a private thought"))
    host.run("sync")
    assert (read(own), "private" in read(host.store / "MEMORY.md")) == (
        entries("has a cat", "a private thought"),
        False,
    )
    assert ("Lisbon" in host.run("brief", "--agent", "hermes").stdout) == (access == "read-only")


def test_a_hand_made_link_to_the_shared_memory_is_undone(host, home):
    (home / "memories").mkdir()
    (home / "memories/MEMORY.md").symlink_to(host.store / "MEMORY.md")
    adopt(host)
    assert (read(home / "memories/MEMORY.md"), read(host.store / "MEMORY.md")) == ("", SHARED)


def test_skills_in_categories_are_shared_unless_hermes_manages_them(host, home):
    for name in ("jam", "bundled"):
        write(home / f"skills/food/{name}/SKILL.md", f"---\nname: {name}\ndescription: d\n---\n")
    write(home / "skills/.bundled_manifest", "bundled:0123\n")
    write_skill(host.store, "pdf")
    assert "out of their category folders, and shares them: jam" in host.run("agent", "discover", "--yes").stdout
    host.run("skills", "enable", "pdf", "--agent", "hermes")
    host.run("skills", "disable", "jam", "--agent", "hermes")
    assert files_in(host.store / "skills") == ["jam/SKILL.md", "pdf/SKILL.md"]
    assert files_in(home / "skills") == [".bundled_manifest", "food/bundled/SKILL.md", "pdf/SKILL.md"]


@pytest.mark.parametrize(
    "config",
    [
        "",
        "# only a comment",
        "model: x  # mine\r\nflag: off\r\n",
        "\ufeffplugins:\n  enabled: [other]  # mine\nflag: off\n",
        "plugins:\n    enabled:\n    - other  # mine\n\n# mine too\nflag: 'off'\n",
        "plugins:\n  # mine\n  disabled: [x]\n",
        "# mine\nplugins:\nflag: off\n",
    ],
)
def test_the_config_keeps_its_comments_and_values(host, home, config):
    def without_plugins(text):
        return (yaml.safe_load(text or "") or {}) | {"plugins": None}

    file = write(home / "config.yaml", config)
    adopt(host)
    assert "onemind" in yaml.safe_load(read(file))["plugins"]["enabled"]
    assert json.loads(read(home / "plugins/onemind/onemind.json"))["command"][-1] == "hook"
    for _ in range(2):
        text = read(file) or ""
        assert (text.count("#"), "\r" in text) == (config.count("#"), "\r" in config)
        assert without_plugins(text) == without_plugins(config)
        host.run("agent", "remove", "hermes", expect=None)
    assert ("onemind" in text, (home / "plugins/onemind").exists()) == (False, False)


def test_a_broken_config_is_left_alone_and_files_sync_all_the_same(host, home):
    write(home / "config.yaml", "model: [unclosed\n")
    write(home / "memories/MEMORY.md", "has a cat")
    shown = host.run("agent", "discover", "--yes").stdout
    assert "config.yaml cannot be edited" in shown and "Its settings cannot be read, so others may" in shown
    host.run("agent", "access", "hermes", "only-you")
    assert (read(home / "config.yaml"), "has a cat" in read(host.store / "MEMORY.md")) == ("model: [unclosed\n", True)


@pytest.mark.parametrize("away", ["removed", "read-only", "lost database"])
@pytest.mark.parametrize("added", [(), ("is learning Greek", "plays the oboe", "dislikes olives", "cycles to work")])
def test_a_deleted_entry_stays_deleted_when_hermes_returns(host, home, away, added):
    own, ann = write(home / "memories/MEMORY.md", entries("has a cat", "keeps bees")), host.user / "ann/MEMORY.md"
    adopt(host)
    again = ("agent", "add", "hermes", "--workspace", home, "--framework", "hermes", "--access")
    if away == "removed":
        host.run("agent", "remove", "hermes")
    elif away == "read-only":
        host.run(*again, "read-only")
    write(host.store / "MEMORY.md", "".join(line for line in read(ann).splitlines(True) if "cat" not in line))
    host.run("sync")
    write(own, entries("has a cat", "keeps bees", *added))
    lose_database(host) if away == "lost database" else host.run(*again, "full")
    host.run("sync")
    assert (read(ann).count("has a cat"), read(ann).count("keeps bees")) == (0, 1)


def test_a_lost_database_doubles_no_entry(host, home):
    texts = ("Server:\nport 22\n\nuser bo", "has a cat", "Laptop:\nport 22\n\nuser al")
    own, ann = write(home / "memories/MEMORY.md", entries(*texts)), host.user / "ann/MEMORY.md"
    adopt(host)
    write(ann, read(ann).replace("- has a cat", "- ann was here\n- has a cat") + "- last\n")
    host.run("sync")
    before = read(ann)
    write(own, entries(*reversed(texts)))
    host.run("sync")
    lose_database(host)
    host.run("sync")
    assert read(ann) == before


def test_hermes_can_remove_one_long_entry(host, home):
    steps = "Deploying:\n" + "\n".join(f"{n}. step number {n} of the deployment" for n in range(10))
    own = write(home / "memories/MEMORY.md", entries("has a cat", steps))
    adopt(host)
    write(own, "has a cat")
    host.run("sync", expect=None)
    assert (read(own), host.json("conflicts")) == ("has a cat", [])


@pytest.mark.parametrize("meanwhile", ["locked", "removed"])
def test_a_forgotten_secret_does_not_come_back_from_hermess_list(host, home, meanwhile):
    own = write(home / "memories/MEMORY.md", entries("has a cat", "the safe opens with tulip-walrus"))
    adopt(host)
    with open(own.with_name("MEMORY.md.lock"), "a") as lock:
        lock_as_hermes_does(lock) if meanwhile == "locked" else host.run("agent", "remove", "hermes")
        said = host.run("forget", "tulip-walrus", expect=int(meanwhile == "locked")).stdout
        assert (f"{own} could not be changed" in said) == (meanwhile == "locked")
        write(own, read(own) + "\n§\nkeeps bees")
    host.run("sync") if meanwhile == "locked" else adopt(host)
    assert "walrus" not in read(host.store / "MEMORY.md")


def test_an_own_version_of_the_profile_leaves_hermes_its_entries(host, home):
    own = write(home / "memories/USER.md", "allergic to nuts")
    adopt(host)
    write(host.store / "agents/hermes/PROFILE.md", "## Identity\nI am Lark.\n")
    host.run("sync")
    assert "nuts" in read(own) + host.run("brief", "--agent", "hermes").stdout


def test_a_read_only_hermes_is_told_the_entries_that_its_list_lacks(hosts):
    desk = hosts().init()
    write(desk.user / "hermes/memories/MEMORY.md", "has a cat")
    desk.add("hermes", "--framework", "hermes")
    laptop = hosts("laptop", store=desk.store).init()
    own = laptop.add("hermes", "--framework", "hermes", "--access", "read-only") / "memories/MEMORY.md"
    assert "has a cat" in (read(own) or "") + laptop.run("brief", "--agent", "hermes").stdout


def test_a_crlf_list_with_a_mark_and_a_held_entry(host, home):
    own = write(home / "memories/MEMORY.md", "\ufeffhas a cat\r\n§\r\nlist:\r\nboots\r\n")
    adopt(host)
    assert read(host.store / "MEMORY.md").count("<!--") == 2
    set_in_manifest(host, owners={"MEMORY.md": "ann"})
    host.run("sync")
    write(own, entries("has a cat", "list:\nboots", "keeps bees"))
    host.run("sync", expect=None)
    (conflict,) = host.json("conflicts")
    host.run("resolve", conflict["id"], "--keep", "desk/hermes")
    assert read(own) == entries("has a cat", "list:\nboots", "keeps bees")


def test_removing_one_profile_leaves_a_shared_config_to_the_other(host, home):
    (home / "profiles/health").mkdir(parents=True)
    (home / "profiles/health/config.yaml").symlink_to("../../config.yaml")
    adopt(host)
    host.run("agent", "remove", "health")
    assert "onemind" in read(home / "config.yaml")


def test_a_skill_is_not_placed_over_a_category_of_its_name(host, home):
    write(home / "skills/github/review/SKILL.md", "---\nname: review\n---\n")
    write(home / "skills/.bundled_manifest", "review:0123\n")
    write_skill(host.store, "github")
    adopt(host)
    host.run("skills", "enable", "github", "--agent", "hermes")
    assert "a folder of other skills" in host.problems()
    host.run("skills", "disable", "github", "--agent", "hermes")
    assert (files_in(home / "skills/github"), files_in(host.store / "skills")) == (
        ["review/SKILL.md"],
        ["github/SKILL.md"],
    )
