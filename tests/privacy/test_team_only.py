"""A team-only agent gets and gives team context, and nothing else of the memory."""

import json

import pytest

from onemind_daemon.store.manifest import parse_manifest
from tests.privacy.scenes import MEMORY, TOKEN, answer, items, manifest, set_access
from tests.privacy.test_chats import CONSOLE, GROUP, NOTES, ask, call, everything_told, waiting
from tests.support.command import write, write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, read

STUDY, DIET = "team-context/study.md", "team-context/diet.md"
IRON = "- takes iron tablets\n"


@pytest.fixture
def team(world):
    desk = world.machine("desk")
    ann = desk.add("ann")
    desk.save(ann / "MEMORY.md", MEMORY), desk.save(ann / "SOUL.md", "You are Ann.\n")
    desk.save(ann / STUDY, "---\nowner: ann\n---\n- the exam is on Friday\n")
    desk.save(world.root / "desk/doc/MEMORY.md", IRON)
    return desk, ann, desk.add("doc", access="team-only")


def test_domains_travel_both_ways_and_nothing_else_does(team):
    desk, ann, doc = team
    desk.save(doc / DIET, "---\nowner: doc\n---\n- no coffee\n"), desk.save(doc / "memory/blood.md", "- low iron\n")
    desk.append(doc / STUDY, "- skip it\n")
    write_skill(doc, "iron")
    desk.sync()
    assert files_in(doc) == ["MEMORY.md", "memory/blood.md", "skills/iron/SKILL.md", DIET, STUDY]
    assert "no coffee" in read(ann / DIET) and read(doc / "MEMORY.md") == IRON
    assert not holding(desk.store, "iron") + holding(ann, "iron") and len(items(desk, "skill")) == 1
    assert [conflict.kind for conflict in desk.conflicts()] == ["owner"] and "skip" not in read(doc / STUDY)


def test_raising_it_pools_its_memory_and_lowering_takes_the_rest_back(team):
    desk, ann, doc = team
    set_access(desk, "doc", "full")
    assert "iron" in read(ann / "MEMORY.md") and "Lisbon" in read(doc / "MEMORY.md")
    set_access(desk, "doc", "team-only")
    assert files_in(doc) == ["MEMORY.md", STUDY] and "Friday" in read(doc / STUDY) and not holding(doc, "Lisbon")
    desk.append(doc / "MEMORY.md", "- lives in Lisbon\n")  # it has learnt that by itself
    desk.sync()
    assert "Lisbon" in read(doc / "MEMORY.md") and "iron" in read(doc / "MEMORY.md")


def test_team_context_is_taken_back_also_after_the_loss_of_the_database(team):
    desk, ann, doc = team
    set_access(other := desk.world.machine("laptop"), "doc", "skills-only")
    desk.stop()
    for file in desk.home.root.glob("state.db*"):
        file.unlink()
    desk.world.deliver(other, desk)
    desk.sync()
    assert files_in(doc) == ["MEMORY.md"] and read(doc / "MEMORY.md") == IRON and "Friday" in read(ann / STUDY)


@pytest.mark.parametrize(("old", "new"), [("read-only", "team-only"), ("team-only", "read-only")])
def test_an_old_manifest_with_the_other_level_gives_what_neither_forbids(team, old, new):
    desk, _, doc = team
    set_access(desk, "doc", old)
    earlier = read(desk.store / "manifest.json")
    set_access(desk, "doc", new)
    assert manifest(desk)["agents"]["doc"]["access"] == new and not items(desk, "grant")
    desk.save(desk.store / "manifest.json", json.dumps(json.loads(earlier) | {"_based_on": None}), by_rename=True)
    desk.sync()
    assert manifest(desk)["agents"]["doc"]["access"] == "skills-only" and files_in(doc) == ["MEMORY.md"]
    answer(desk, "grant", "accept")
    assert manifest(desk)["agents"]["doc"]["access"] == old


def test_a_read_only_and_a_team_only_agent_that_become_one_get_what_neither_forbids():
    content = {"agents": {"ann": {"access": "read-only"}, "doc": {"access": "team-only"}}, "renamed": {"doc": "ann"}}
    assert parse_manifest(json.dumps(content).encode()).entry("ann").access == "skills-only"


@pytest.fixture
def desk(host):
    for path, text in NOTES.items():
        write(host.store / path, text.replace("PRIVATE", "TEAM") if path.startswith("team") else text)
    write_skill(host.store, "alarms", "PRIVATE steps.")
    host.add("ann"), host.add("paw", "--framework", "qwenpaw", "--access", "team-only")
    host.run("bridge", "record", "a PRIVATE talk about the alarm", "--agent", "ann")
    return host


def test_its_own_chat_gets_team_context_alone_and_a_group_not_even_that(desk):
    assert "PRIVATE" not in everything_told(desk, CONSOLE)
    for told in (ask(desk, "brief", {"channel": "cron"}), call(desk, CONSOLE, "memory_search", query="alarm")):
        assert "TEAM alarm" in told
    told = everything_told(desk, GROUP)
    assert "PRIVATE" not in told and "TEAM" not in told and ask(desk, "turn", GROUP)["closed"]
    own, shared = str(desk.user / "paw/team-context/health.md"), str(desk.store / "MEMORY.md")
    refused = [bool(ask(desk, "open", chat, paths=[path])) for chat in (CONSOLE, {}, GROUP) for path in (own, shared)]
    assert refused == [False, True, False, True, True, True]


def test_its_tools_write_team_context_alone(desk):
    call(desk, CONSOLE, "team_write", domain="diet", text=f"- no coffee\n- log in with {TOKEN}\n")
    call(desk, CONSOLE, "memory_write", path="team-context/menu.md", text="- soup\n")
    call(desk, GROUP, "team_write", domain="diet", text="- only cake")
    for tool, more in (("remember", {}), ("bridge_record", {}), ("memory_write", {"path": "memory/new.md"})):
        assert "team-only" in call(desk, CONSOLE, tool, text=IRON, **more)
    assert read(desk.store / DIET).endswith("---\n- no coffee\n") and (desk.store / "team-context/menu.md").exists()
    assert not holding(desk.store, "iron") and [item["path"] for item in waiting(desk)] == [DIET]
