"""One user keeps work and home apart, with a second OneMind on the same machine."""

import copy

import pytest

from tests.features.test_adoption import qwenpaw_agent
from tests.support.command import write
from tests.support.mishaps import holding
from tests.support.world import read


def test_an_agent_of_one_store_stays_out_of_the_other(hosts):
    second = copy.deepcopy(first := hosts())
    second.store, second.env["ONEMIND_HOME"] = first.user / "work", str(first.user / "second")
    del first.env["ONEMIND_HOME"]
    qwenpaw_agent(first, "default", MEMORY="- the biopsy is on the 9th\n")
    write(first.user / ".claude/CLAUDE.md", "Use tabs.\n")
    first.init().run("agent", "discover", "--yes")
    plugin = read(settings := first.user / ".qwenpaw/plugins/onemind/onemind.json")
    qwenpaw_agent(first, "clerk")
    write(first.user / ".codex/config.toml", "")

    assert "Left to another store" in second.init().run("agent", "discover", "--yes").stdout
    status = second.json("status")
    assert [agent["name"] for agent in status["agents"]] == ["codex"] and "not attached" not in str(status)
    assert "agent remove claude-code" in second.refused("agent", "add", "coder", "--workspace", "~/.claude")
    assert "one plugin" in second.refused("agent", "add", "clerk")
    assert "other store, ~/work" in first.refused("agent", "add", "codex")
    assert holding(second.store, "biopsy") == [] and read(settings) == plugin

    first.run("agent", "remove", "claude-code", "--take-notes"), second.run("agent", "add", "claude-code")
    assert holding(second.store, "biopsy") == []


@pytest.mark.parametrize("slip", ["moved", "moved/OneMind/memory/work"])
def test_a_new_store_is_made_neither_around_nor_in_another(host, slip):
    (host.user / "moved").mkdir()
    host.store.rename(host.user / "moved/OneMind")
    assert "Did you mean ~/moved/OneMind?" in host.refused("init", slip)
    assert not (host.user / slip / "_onemind").exists()
