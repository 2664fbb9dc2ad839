"""A team in containers: each agent has a home of its own, and all share one folder."""

import json
import os
import shutil

import pytest
import yaml

from onemind_daemon.team import domains
from tests.support.command import write
from tests.support.mishaps import call, holding
from tests.support.world import read

HEALTH = "team-context/health.md"


@pytest.fixture
def shared(tmp_path):
    return tmp_path.resolve() / "shared"


@pytest.fixture
def container(hosts, shared):
    def make(name, memory=""):
        host = hosts(name, store=shared)
        write(host.user / ".hermes/config.yaml", "model: {default: fake}\n")
        write(host.user / ".hermes/memories/MEMORY.md", memory)
        return host

    return make


def join(host, agent):
    return host.init().run("agent", "discover", "--yes", "--agent", agent, "--access", "team-only")


def test_one_command_names_the_agent_and_can_be_repeated(container, shared):
    health, study = container("one", "Takes iron tablets"), container("two", "The exam is on 9 January")
    for host, name in ((health, "health"), (study, "study"), (health, "health")):
        host.start("up", shared, "--yes", "--agent", name, "--access", "team-only")
        assert [(agent["name"], agent["access"]) for agent in host.json("agent", "list")] == [(name, "team-only")]
        host.stop()
    assert "all team context" in study.output() and len({m["name"] for m in study.json("machine", "list")}) == 2
    assert not holding(shared, "iron") and read(health.user / ".hermes/memories/MEMORY.md") == "Takes iron tablets"
    assert "agent rename health doctor" in health.refused("up", "--yes", "--agent", "doctor")


@pytest.mark.parametrize("line", ["", "Skip the exam.\n"])
def test_a_wiped_home_lets_no_copy_past_its_owner(container, shared, line):
    join(health := container("one"), "health"), join(study := container("two"), "study")
    health.run("team", "write", "health", "Slept four hours.\nHas a fever.", "--agent", "health"), study.run("sync")
    health.run("team", "write", "health", "Slept four hours.\nIs well again.", "--agent", "health")
    before, copy = read(shared / HEALTH), study.user / ".hermes" / HEALTH
    shutil.rmtree(study.home), write(copy, read(copy) + line)
    join(study, "study")
    assert read(shared / HEALTH) == read(copy) == before
    assert ("not its owner has changed" in study.problems()) == bool(line)


@pytest.mark.parametrize("level", ["skills-only", "read-only"])
def test_a_second_start_shares_no_team_file_of_an_agent_that_gives_nothing(container, shared, level):
    (host := container("one")).init().run("agent", "discover", "--yes", "--agent", "shop", "--access", level)
    write(host.user / ".hermes/team-context/orders.md", "- walrus\n")
    host.run("agent", "discover", "--yes")
    assert not holding(shared, "walrus")


def test_a_name_or_a_level_that_fits_no_single_agent_is_refused(container, shared):
    host = container("one")
    assert "--agent" in host.refused("up", shared, "--yes", "--access", "team-only")
    (host.user / ".hermes/profiles/study").mkdir(parents=True)
    assert "hermes, study" in host.refused("up", shared, "--yes", "--agent", "health") and not shared.exists()
    join(host, "study")
    assert [agent["name"] for agent in host.json("agent", "list")] == ["study"]


def test_containers_with_one_host_name_and_one_home_path_are_two_machines(container, shared):
    host = container("one")
    host.run("init", shared)
    (card,) = shared.glob("_onemind/machines/*/machine.json")
    first, tag = json.loads(read(card)), read(host.home / "tag")
    shutil.rmtree(host.home)  # the second container has an empty one at the same path
    host.run("init", shared)
    assert [machine["name"] for machine in host.json("machine", "list")] == [f"{first['name']}-2", first["name"]]
    assert read(host.home / "tag") != tag


def test_an_owner_that_is_no_agent_is_reported_until_the_remedy_is_run(container, shared):
    write(shared / HEALTH, "---\nowner: health-agent\n---\nsleep: poor\n")
    host = container("one")
    assert "onemind agent rename health health-agent" in join(host, "health").stdout
    assert HEALTH in [warning["path"] for warning in host.json("status")["warnings"]]
    host.run("agent", "rename", "health", "health-agent")
    assert HEALTH not in [warning["path"] for warning in host.json("status")["warnings"]]


def closed_to_group(store):
    status = store.stat()
    paths = ((path, status.st_mode & (0o77 if path.is_dir() else 0o66)) for path in store.rglob("*"))
    return [path for path, mode in paths if (path.stat().st_gid, path.stat().st_mode & 0o77) != (status.st_gid, mode)]


@pytest.fixture
def strict_umask():
    before = os.umask(0o077)
    yield
    os.umask(before)


@pytest.mark.parametrize("mode", [0o770, 0o2775])
def test_in_a_group_writable_store_all_takes_the_folders_group_and_mode(container, shared, strict_umask, mode):
    write(shared / HEALTH, "---\nowner: health\n---\nsleep: poor\n")
    os.chown(shared, -1, 61000 if os.getuid() == 0 else -1), shared.chmod(mode)
    join(host := container("one"), "health")
    write(host.user / ".hermes/team-context/labs/iron.md", "- low\n")
    write(shared / "team-context/by-hand.md", "- with mode 600\n")
    host.run("sync")
    host.run("team", "write", "health", "sleep: good", "--agent", "health")
    assert (shared / "team-context/labs/iron.md").exists() and shared.stat().st_mode & 0o7777 == mode
    assert closed_to_group(shared) == []


def test_a_store_that_is_opened_to_a_group_later_is_opened_throughout_but_for_private_notes(host):
    write(host.add("ann") / "memory/diary.md", "- dear diary\n").chmod(0o600)
    host.run("sync")
    host.run("team", "write", "health", "sleep: poor", "--agent", "ann")
    host.store.chmod(0o770)
    host.run("sync")
    assert closed_to_group(host.store) == [host.store / "memory/diary.md"]


def test_a_generous_umask_makes_no_store_for_a_group(hosts, strict_umask):
    os.umask(0o002)
    assert hosts().init().store.stat().st_mode & 0o777 == 0o700


def test_a_write_that_has_not_reached_the_store_says_so_and_follows(host):
    host.add("ann")
    host.store.rename(away := host.store.with_name("away"))
    said = host.run("team", "write", "health", "sleep: poor", "--agent", "ann", expect=1).stdout
    assert "has not reached the store" in said and "Wrote" not in said
    assert "does not have it yet" in call(host, "ann", "team_write", domain="diet", text="soup")
    away.rename(host.store)
    host.run("sync")
    assert "poor" in read(host.store / HEALTH)


HEADERS = [
    "owner: ann\ntags: [\n  money,\n  house\n]",
    "\n#note\ntags: [\nmoney,\n]\nowner:\n  ann",
    'title: "two\nowner: lines"\n"a: b": 1\nann\'s: x\nlast_updated:',
    "last_updated: >-\n  long\n  ago\n\n# whose\nowner: &who ann\ncontact: *who",
    "{title: Budget,\n last_updated: 2020-01-01}",
    "  title: Budget\n  parts:\n    owner: bob",
    "text: |\n  ---\n  owner: bob\nlast_updated:\n  - 2020\n  - 2021\nmore: 1",
]


@pytest.mark.parametrize("header", HEADERS)
def test_any_valid_header_survives(world, header):
    desk = world.machine("desk")
    desk.save(desk.add("ann") / HEALTH, before := f"---\n{header}\n---\n# Budget\n")
    desk.sync()
    for text, append in ((b"Old.", True), (b"New.", False)):
        domains.write(desk.engine, "health", "ann", text, append)
    old, new = yaml.safe_load(header), read(desk.store / HEALTH).removeprefix("---\n").split("\n---\n")
    assert new[1:] == ["New.\n"] and before.count("# whose") == new[0].count("# whose")
    found = yaml.safe_load(new[0])
    assert found == old | {"owner": "ann", "last_updated": found["last_updated"]} and found["last_updated"].year > 2021


def test_agents_are_told_the_owners_text_until_a_write_into_the_store_is_settled(container, shared):
    health, study = container("one"), container("two")
    join(health, "health"), join(study, "study")

    def told():
        return [
            study.json("brief", "--agent", "study", "--channel", "cron")["text"],
            call(study, ".hermes", "memory_search", query="sleep"),
            call(study, ".hermes", "team_read", domain="health"),
            call(study, ".hermes", "memory_read", path=HEALTH),
        ]

    health.run("team", "write", "health", "sleep: poor\nsleep goal: 8", "--agent", "health")
    assert "sleep: poor" in study.json("brief", "--agent", "study")["text"]  # before any pass there
    write(shared / HEALTH, read(shared / HEALTH).replace("poor", "splendid"))
    assert all("poor" in text and "goal" in text and "splendid" not in text for text in told())
    health.run("team", "write", "health", "sleep aid: none", "--append", "--agent", "health")
    assert all("poor" in text and "aid" in text and "splendid" not in text for text in told())
    assert "splendid" in read(shared / HEALTH)
    health.run("resolve", "--keep", "2")
    study.run("sync")
    assert all("splendid" in text for text in told())


def test_the_jobs_of_an_agent_that_others_can_reach_get_team_context_on_the_users_word(container, shared):
    write(shared / HEALTH, "---\nowner: health\n---\nsleep: poor\n")
    write((host := container("one")).user / ".hermes/.env", "TELEGRAM_ALLOWED_USERS=1,2\n")
    assert "onemind bridge own" in join(host, "health").stdout
    assert "poor" not in host.json("brief", "--agent", "health", "--channel", "cron")["text"]
    host.run("bridge", "own", "cron")
    assert "poor" in host.json("brief", "--agent", "health", "--channel", "cron")["text"]
