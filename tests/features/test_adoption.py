"""Adopting what people already have, through the command."""

import json
import os
from pathlib import Path

import pytest

from tests.support.command import write, write_skill
from tests.support.world import files_in, read

TEMPLATE = (Path(__file__).parents[1] / "data/qwenpaw-MEMORY.md").read_text()


def qwenpaw_agent(host, name, enabled=(), **files):
    registry = host.user / ".qwenpaw/config.json"
    workspace = host.user / ".qwenpaw/workspaces" / name
    content = json.loads(read(registry) or '{"agents": {"profiles": {}}}')
    content["agents"]["profiles"][name] = {"id": name, "workspace_dir": str(workspace)}
    write(registry, json.dumps(content))
    write(workspace / "agent.json", '{"token": "stays-local"}')
    write(workspace / "skill.json", json.dumps({"skills": {skill: {"enabled": True} for skill in enabled}}))
    for stem, text in files.items():
        write(workspace / f"{stem}.md", text)
    return workspace


def adopt(host):
    return host.run("agent", "discover", "--yes").stdout


def listed(host):
    agents = json.loads(read(host.store / "manifest.json"))["agents"]
    return {name: sorted(entry["skills"]) for name, entry in agents.items()}


def test_up_shows_its_plan_and_changes_nothing_without_a_yes(hosts):
    host = hosts()
    workspace = qwenpaw_agent(host, "default", MEMORY="- likes tea\n", SOUL="Be brief.\n")
    write(workspace / "memory/2026-01-02.md", "- a day\n")
    write_skill(workspace, "pdf")
    done = host.run("up", host.store, expect=2)
    assert all(part in done.stdout for part in ("MEMORY.md", "1 note", "SOUL.md", "pdf", "unencrypted", "will read"))
    assert "--yes" in done.stderr
    assert os.listdir(host.user) == [".qwenpaw"]


def test_memories_merge_and_templates_are_not_piled_on(host):
    workspaces = [
        qwenpaw_agent(host, "default", MEMORY=TEMPLATE),
        qwenpaw_agent(
            host, "one", MEMORY="# Memory\n\n## People\n\n- Sam\n- likes strong green tea\n\n## Places\n\n- Faro\n"
        ),
        qwenpaw_agent(
            host, "two", MEMORY="# Memory\n\n## People\n\n- Sam\n- has a cat\n\n## Work\n\n- ships on Mondays\n"
        ),
        qwenpaw_agent(host, "three", MEMORY=TEMPLATE.replace("\n", "\r\n")),
    ]
    adopt(host)
    (merged,) = {read(folder / "MEMORY.md") for folder in (host.store, *workspaces)}
    sections = [sorted(filter(None, section.splitlines())) for section in merged.split("## ")]
    assert sections == [
        ["# Memory"],
        ["- Sam", "- has a cat", "- likes strong green tea", "People"],
        ["- Faro", "Places"],
        ["- ships on Mondays", "Work"],
    ]
    assert not any(b"stays-local" in (host.store / name).read_bytes() for name in files_in(host.store))


def test_different_personas_stay_each_agents_own(hosts, host):
    poet = qwenpaw_agent(host, "default", SOUL="You are a poet.\n", PROFILE="## Identity\n\n- Name: Lark\n")
    clerk = qwenpaw_agent(host, "clerk", SOUL="You are a clerk.\n", PROFILE="## Identity\n\n- Name: Quill\n")
    adopt(host)
    write(clerk / "SOUL.md", "You are a careful clerk.\n")
    host.run("sync")
    assert (read(poet / "SOUL.md"), read(host.store / "SOUL.md")) == ("You are a poet.\n",) * 2
    assert "Quill" not in read(poet / "PROFILE.md")
    assert read(hosts("laptop", store=host.store).init().add("clerk") / "SOUL.md") == "You are a careful clerk.\n"


def test_an_own_version_made_in_the_store_takes_over_and_gives_way_again(host):
    write(host.store / "SOUL.md", "Shared.\n")
    ann = host.add("ann")
    own = write(host.store / "agents/ann/SOUL.md", "Only Ann's.\n")
    host.run("sync")
    assert (read(ann / "SOUL.md"), read(host.store / "SOUL.md")) == ("Only Ann's.\n", "Shared.\n")
    own.unlink()
    host.run("sync")
    assert (read(ann / "SOUL.md"), read(host.store / "SOUL.md")) == ("Shared.\n", "Shared.\n")


@pytest.fixture
def namesakes(hosts, host):
    qwenpaw_agent(host, "default", SOUL="You are a poet.\n")
    adopt(host)
    laptop = hosts("laptop", store=host.store).init()
    return laptop, qwenpaw_agent(laptop, "default", SOUL="You are a clerk.\n")


def test_with_yes_a_namesake_with_another_persona_is_another_agent(host, namesakes):
    laptop, workspace = namesakes
    adopt(laptop)
    assert sorted(listed(host)) == ["qwenpaw", "qwenpaw-laptop"]
    assert (read(workspace / "SOUL.md"), read(host.store / "SOUL.md")) == ("You are a clerk.\n", "You are a poet.\n")


def test_a_person_may_say_that_they_are_one_agent(host, namesakes):
    laptop, workspace = namesakes
    assert "same agent" in laptop.at_a_terminal("agent", "discover", keys="y\n1\ny\n")
    assert (list(listed(host)), read(workspace / "SOUL.md")) == (["qwenpaw"], "You are a poet.\n")
    assert [read(path) for path in (host.store / "agents/qwenpaw").iterdir()] == ["You are a clerk.\n"]


def test_a_new_agent_keeps_its_enabled_set_and_a_listed_one_gets_the_manifests(hosts, host):
    first = qwenpaw_agent(host, "default", enabled=["pdf"])
    write_skill(first, "pdf"), write_skill(first, "news")
    adopt(host)
    laptop = hosts("laptop", store=host.store).init()
    second = qwenpaw_agent(laptop, "default", enabled=["maps", "news"])
    write_skill(second, "maps"), write_skill(second, "news")
    adopt(laptop)
    assert listed(host) == {"qwenpaw": ["pdf"]}
    assert sorted(os.listdir(host.store / "skills")) == ["maps", "news", "pdf"]
    assert [name for name, entry in json.loads(read(second / "skill.json"))["skills"].items() if entry["enabled"]] == [
        "pdf"
    ]


def test_one_skill_name_with_different_content_keeps_both(host):
    for name, body in (("default", "One way."), ("two", "Another way."), ("zed", "Another way.")):
        write_skill(qwenpaw_agent(host, name, enabled=["pdf"]), "pdf", body)
    assert "pdf-two" in adopt(host)
    assert listed(host) == {"qwenpaw": ["pdf"], "two": ["pdf-two"], "zed": ["pdf-two"]}
    assert "One way." in read(host.store / "skills/pdf/SKILL.md")
    assert "Another way." in read(host.store / "skills/pdf-two/SKILL.md")


def test_access_set_beforehand_keeps_an_agents_memory_out(host):
    write(host.store / "MEMORY.md", "- private to the user\n")
    write(host.store / "manifest.json", '{"version": 1, "agents": {"support": {"access": "skills-only"}}}')
    support = qwenpaw_agent(host, "support", enabled=["faq"], MEMORY="- a customer\n", SOUL="Polite.\n")
    write_skill(support, "faq")
    adopt(host)
    assert (read(support / "MEMORY.md"), read(host.store / "MEMORY.md")) == (
        "- a customer\n",
        "- private to the user\n",
    )
    assert (listed(host), (host.store / "SOUL.md").exists()) == ({"support": []}, False)
    assert [(item["kind"], item["path"]) for item in host.json("review")] == [("skill", "skills/faq")]


@pytest.mark.parametrize("skills", ["the whole folder", "one by one"])
def test_a_hand_made_symlink_set_up_is_taken_over_in_place(host, skills):
    for name in ("MEMORY.md", "SOUL.md", "memory/2026-01-02.md"):
        write(host.store / name, f"- in {name}\n")
    write_skill(host.store, "pdf")
    workspace = qwenpaw_agent(host, "default", enabled=["pdf"])
    if skills == "one by one":
        (workspace / "skills").mkdir()
    for name in ("MEMORY.md", "SOUL.md", "memory", "skills" if skills == "the whole folder" else "skills/pdf"):
        (workspace / name).symlink_to(host.store / name)
    adopt(host)
    assert not [path for path in workspace.rglob("*") if path.is_symlink()]
    for name in ("MEMORY.md", "SOUL.md", "memory/2026-01-02.md"):
        assert read(workspace / name) == read(host.store / name) == f"- in {name}\n"
    assert (listed(host), files_in(workspace / "skills"), host.problems()) == (
        {"qwenpaw": ["pdf"]},
        ["pdf/SKILL.md"],
        "",
    )


def test_the_originals_can_be_restored(host):
    write(host.store / "MEMORY.md", "- from the store, at some length\n")
    write(host.store / "memory/other.md", "- other\n")
    workspace = qwenpaw_agent(host, "default", enabled=["pdf"], MEMORY="- my own memory, at some length\n")
    write_skill(workspace, "pdf")
    before = {name: read(workspace / name) for name in files_in(workspace)}
    adopt(host)
    host.run("agent", "remove", "qwenpaw", "--restore-originals")
    host.run("sync")
    assert {name: read(workspace / name) for name in files_in(workspace) if name[0] != "."} == before
    assert "my own memory" in read(host.store / "MEMORY.md")


@pytest.mark.parametrize("attach", ["auto", "hardlink", "symlink"])
def test_a_removed_agent_keeps_real_files(host, attach):
    write(host.store / "MEMORY.md", "- hello\n")
    write_skill(host.store, "pdf")
    ann = host.add("ann", "--attach", attach)
    host.run("skills", "enable", "pdf", "--agent", "ann")
    host.run("agent", "remove", "ann")
    assert files_in(ann) == ["MEMORY.md", "skills/pdf/SKILL.md"]
    assert not [path for path in ann.rglob("*") if path.is_symlink() or (path.is_file() and path.stat().st_nlink > 1)]
    write(ann / "MEMORY.md", "- on its own now\n")
    host.run("sync")
    assert read(host.store / "MEMORY.md") == "- hello\n"


def test_removing_a_junction_removes_only_the_junction(host, monkeypatch):
    """No Windows here: a symlink stands in, and denies being one, as a junction does."""
    monkeypatch.setattr("pathlib.Path.is_symlink", lambda _: False)
    skill = write_skill(host.store, "pdf")
    ann = host.add("ann", "--attach", "symlink")
    host.run("skills", "enable", "pdf", "--agent", "ann")
    assert os.readlink(ann / "skills/pdf") == str(skill.parent)
    host.run("skills", "disable", "pdf", "--agent", "ann")
    assert (os.listdir(ann / "skills"), skill.exists()) == ([], True)
