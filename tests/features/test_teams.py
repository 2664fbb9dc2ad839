"""A team in containers: each agent has a home of its own, and all share one folder."""

import json
import shutil

import pytest

from tests.support.command import write
from tests.support.mishaps import holding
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
