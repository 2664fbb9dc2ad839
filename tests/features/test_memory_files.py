"""The tools `memory_read` and `memory_write`."""

import json

import pytest

from tests.support.command import write, write_skill
from tests.support.mishaps import call, days_later, set_in_manifest
from tests.support.saves import doubts
from tests.support.world import files_in, read

MEMORY = "# Memory\n- Lives in Lisbon\n- Drinks green tea\n- 周报 is due on Fridays\n"


def answer(host, agent, tool, **arguments):
    """A refusal comes as text."""
    said = call(host, agent, tool, **arguments)
    return json.loads(json.loads(said)) if said.startswith('"') else said


def version_of(host, path="MEMORY.md", agent="ann"):
    return answer(host, agent, "memory_read", path=path)["version"]


def rewrite(host, text, version, path="MEMORY.md", agent="ann"):
    return answer(host, agent, "memory_write", path=path, text=text, version=version)


@pytest.fixture
def bob(host):
    write(host.store / "MEMORY.md", MEMORY)
    host.add("ann")
    return host.add("bob")


def test_a_rewrite_of_the_newest_version_stands_as_written(host, bob):
    write(bob / "MEMORY.md", MEMORY + "- Has a cat\n")
    page = answer(host, "ann", "memory_read", path="MEMORY.md")
    assert page["text"] == MEMORY + "- Has a cat\n"
    said = rewrite(host, "# Memory\n- A tea drinker in Lisbon\n- Plays chess\n", page["version"])
    assert said == {"path": "MEMORY.md", "version": version_of(host), "missed": {"added": [], "removed": []}}
    assert (read(bob / "MEMORY.md"), doubts(host)) == ("# Memory\n- A tea drinker in Lisbon\n- Plays chess\n", [])
    rewrite(host, "# Memory\n- Plays chess\n", said["version"])
    assert read(bob / "MEMORY.md") == "# Memory\n- Plays chess\n"


def test_what_others_saved_since_is_merged_and_told(host, bob):
    version = version_of(host)
    write(bob / "MEMORY.md", MEMORY.replace("- Drinks green tea\n", "") + "- Has a cat\n")
    said = rewrite(host, MEMORY.replace("Lisbon", "Porto"), version)
    merged = "# Memory\n- Lives in Porto\n- 周报 is due on Fridays\n- Has a cat\n"
    assert said["missed"] == {"added": ["- Has a cat"], "removed": ["- Drinks green tea"]}
    assert (said["text"], read(bob / "MEMORY.md"), said["version"]) == (merged, merged, version_of(host))
    assert (doubts(host), host.json("conflicts")) == ([], [])


def test_an_old_version_named_again_doubles_nothing(host, bob):
    version = version_of(host)
    rewrite(host, MEMORY + "- Plays chess\n", version)
    call(host, "bob", "remember", text=(cat := "Has a ginger cat that is called Miso"))
    rewrite(host, MEMORY.replace("- Lives", f"- {cat}\n- Lives") + "- Plays chess\n- Runs on Sundays\n", version)
    lines = [*MEMORY.splitlines(), f"- {cat}", "- Plays chess", "- Runs on Sundays"]
    assert sorted(read(bob / "MEMORY.md").splitlines()) == sorted(lines)


def test_a_rival_rewrite_is_told_as_a_conflict(host, bob):
    version = version_of(host)
    write(bob / "MEMORY.md", MEMORY.replace("Lisbon", "Braga"))
    assert "same lines" in rewrite(host, MEMORY.replace("Lisbon", "Porto"), version)["conflict"]
    assert len(host.json("conflicts")) == 1


def test_a_version_that_is_unknown_foreign_or_missing_changes_nothing(host, bob):
    foreign = rewrite(host, "- a roof\n", version_of(host, "memory/plans.md"), "memory/plans.md")["version"]
    assert read(bob / "memory/plans.md") == "- a roof\n"
    for version in ("v123", "v", "+", foreign, "new", "", None):
        assert "Call memory_read" in rewrite(host, "- only this\n", version)
    assert read(bob / "MEMORY.md") == MEMORY


def test_a_version_from_before_a_forget_cannot_bring_the_secret_back(host, bob):
    write(bob / "MEMORY.md", MEMORY + "- The safe opens with 7351942\n")
    version = version_of(host)
    host.run("forget", "7351942")
    assert "no longer kept" in rewrite(host, MEMORY + "- The safe opens with 7351942\n- More\n", version)
    rewrite(host, MEMORY + "- More\n", version_of(host))
    assert read(bob / "MEMORY.md") == MEMORY + "- More\n"


def test_a_version_whose_text_has_expired_is_refused(host, bob, monkeypatch):
    version = version_of(host)
    write(bob / "MEMORY.md", tidied := MEMORY.replace("- Drinks green tea\n", ""))
    host.run("sync")
    for days in (400, 2, 2):  # one pass does not believe such a leap of the clock
        days_later(monkeypatch, days)
        host.run("sync")
    assert "no longer kept" in rewrite(host, MEMORY + "- More\n", version)
    assert read(bob / "MEMORY.md") == tidied


def test_a_wipe_is_refused_or_held(host, bob):
    long = write(bob / "MEMORY.md", "".join(f"- Fact number {n} of many\n" for n in range(60))).read_text()
    assert "would wipe" in rewrite(host, " \n", version_of(host))
    assert host.json("conflicts") == []
    assert "held for the user" in rewrite(host, "- ok\n", version_of(host))
    assert (read(bob / "MEMORY.md"), len(host.json("conflicts"))) == (long, 1)


def test_only_markdown_that_the_workspace_receives_is_reached(host, bob):
    write(host.store / "agents/bob/SOUL.md", "Bob's own\n"), write(host.store / "memory/private/diary.md", "- mine\n")
    write_skill(host.store, "pdf"), write(host.store / "config/notes.md", "x\n"), write(host.user / "out.md", "x\n")
    set_in_manifest(host, ignore=["memory/private/**"])
    host.run("sync")
    before = files_in(host.store)
    escapes = ["../out.md", "memory/../../out.md", "memory\\..\\..\\out.md", str(host.user / "out.md"), "", "memory"]
    others = ["agents/bob/SOUL.md", "memory/private/diary.md", "skills/pdf/SKILL.md", "config/notes.md"]
    for path in (*escapes, *others, "manifest.json", "memory/a.txt", "memory/.hidden.md"):
        assert "no Markdown file that ann receives" in answer(host, "ann", "memory_read", path=path)
        assert "no Markdown file that ann receives" in rewrite(host, "- x\n", "new", path)
    for path in ("memory/what?.md", "memory/a.sync-conflict-20260101-000000-ABCDEFG.md", f"memory/{'x' * 300}.md"):
        assert "cannot be named" in rewrite(host, "- x\n", "new", path)
    assert files_in(host.store) == before
    host.run("skills", "enable", "pdf", "--agent", "ann")
    assert "Do it well." in answer(host, "ann", "memory_read", path="skills/pdf/SKILL.md")["text"]


def test_an_agent_with_a_persona_of_its_own_reads_and_writes_that(host, bob):
    write(host.store / "SOUL.md", "Be kind.\n"), write(host.store / "agents/bob/SOUL.md", "Be brief.\n")
    page = answer(host, "bob", "memory_read", path="SOUL.md")
    assert (page["path"], page["text"]) == ("agents/bob/SOUL.md", "Be brief.\n")
    assert "no version of" in rewrite(host, "Be rude.\n", version_of(host, "SOUL.md"), "SOUL.md", "bob")
    rewrite(host, "Be very brief.\n", page["version"], page["path"], "bob")
    assert (read(bob / "SOUL.md"), read(host.store / "SOUL.md")) == ("Be very brief.\n", "Be kind.\n")


def test_access_and_owners_hold(host, bob):
    host.add("support", "--access", "skills-only"), host.add("guest", "--access", "read-only")
    assert "skills-only access" in answer(host, "support", "memory_read", path="MEMORY.md")
    assert "read-only access" in rewrite(host, "- x\n", version_of(host, agent="guest"), agent="guest")
    host.run("team", "write", "health", "Slept well.", "--agent", "bob")
    path = "team-context/health.md"
    assert "belongs to bob" in rewrite(host, "Fit.\n", version_of(host, path), path)
    assert "owner: bob" in rewrite(host, "Slept badly.\n", version_of(host, path), path, "bob")["text"]
    assert (read(bob / "MEMORY.md"), host.json("conflicts")) == (MEMORY, [])
