"""The tool that agents call."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from onemind_daemon.catalog import following, shelf
from onemind_daemon.catalog.tool import DESCRIPTION, SkillCatalog
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home
from tests.support.command import wait_until, write, write_skill
from tests.support.unbundled import no_bundled_skills  # noqa: F401


@pytest.fixture
def tool(host, monkeypatch):
    monkeypatch.setenv("HOME", str(host.user))
    write_skill(host.store, "pdf", "Merge and split documents.")
    write_skill(host.store, "news", "Summarise the headlines.")
    host.add("ann"), host.add("bob")
    host.run("skills", "enable", "pdf", "--agent", "ann")
    return SkillCatalog(Home(host.home), "ann")


def names(found):
    return [each["name"] for each in found]


def test_an_agent_borrows_a_skill_that_it_has_not_enabled(host, tool):
    assert DESCRIPTION.index("own enabled") < DESCRIPTION.index("this catalog") < DESCRIPTION.index("internet")
    assert tool("summarising a headline") == [
        {
            "name": "news",
            "description": "About news",
            "category": "root",
            "enabled": False,
            "path": str(host.store / "skills/news/SKILL.md"),
            "tags": [],
            "installed_from": None,
            "trust": "own",
        }
    ]
    assert [each["body"] for each in tool("news", detail=True)] == ["Summarise the headlines."]


def test_enabled_is_the_callers_own(host, tool):
    assert names(tool()) == ["pdf", "news"]
    assert names(tool(category="enabled")) == ["pdf"]
    assert SkillCatalog(Home(host.home), "bob")(category="enabled") == []


def test_a_warm_tool_sees_every_change(host, tool):
    assert tool("giraffe") == []
    write_skill(host.store, "zoo", "Feed the giraffe.")
    assert names(tool("giraffe")) == ["zoo"]
    write_skill(host.store, "zoo", "Feed the penguin.")
    assert (tool("giraffe"), names(tool("penguin"))) == ([], ["zoo"])
    host.run("skills", "enable", "zoo", "--agent", "ann")
    assert tool("penguin")[0]["enabled"]
    shutil.rmtree(host.store / "skills/zoo")
    assert tool("penguin") == []


def test_in_a_large_store_new_folders_and_journalled_edits_show_at_once(host, tool, monkeypatch):
    monkeypatch.setattr(following, "SMALL_STORE", 0)
    monkeypatch.setattr(following, "SURVEY_EVERY_S", 10**6)
    monkeypatch.setattr(shelf, "CLOCK_TICK_NS", 0)
    (host.store / "skills/zoo").mkdir()
    assert tool("giraffe") == []
    write_skill(host.store, "zoo", "Feed the giraffe.")
    assert names(tool("giraffe")) == ["zoo"]
    host.start()
    write_skill(host.user / "ann", "pdf", "Add a watermark.")
    assert names(wait_until(lambda: tool("watermark"))) == ["pdf"]


def test_it_answers_while_the_work_lock_is_held(host, tool):
    with Home(host.home).work_lock(), ThreadPoolExecutor(4) as pool:
        assert [names(found) for found in pool.map(tool, ["pdf"] * 8, timeout=60)] == [["pdf"]] * 8


def test_replies_fit_a_prompt(host, tool):
    for number in range(60):
        header = f"description: {'wordy ' * 2000}\ntags: {', '.join(map(str, range(500)))}"
        write(host.store / f"skills/long-{number}/SKILL.md", f"---\n{header}\n---\n{'wordy ' * 9000}")
    assert len(json.dumps(tool("wordy"))) < 6000
    assert len(json.dumps(tool())) < 15_000
    assert len(json.dumps(detailed := tool("wordy", detail=True))) < 20_000
    assert "the rest is in the file" in detailed[0]["body"]


@pytest.mark.parametrize(
    "query", ['pdf"', "pdf AND (", "name:pdf*", "NEAR(pdf", "-pdf ^", "pdf\0", "pdf \udcff", "pdf " * 400]
)
def test_a_query_is_text(tool, query):
    assert names(tool(query))[0] == "pdf"


def test_bad_calls_are_refused(host, tool):
    with pytest.raises(Refusal, match="Use one of: installed, distilled"):
        tool(category="nonsense")
    with pytest.raises(Refusal, match="must be text"):
        tool(query=7)
    with pytest.raises(Refusal, match="no agent named anne"):
        SkillCatalog(Home(host.home), "anne")()
    host.store.rename(host.user / "away")
    with pytest.raises(Refusal, match="is missing"):
        tool()


def test_a_broken_manifest_leaves_the_last_good_one_in_force(host, tool):
    write(host.store / "manifest.json", "{broken")
    assert names(tool(category="enabled")) == ["pdf"]
