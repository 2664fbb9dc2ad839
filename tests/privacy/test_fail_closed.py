"""The manifest shares more only when a person asks for it."""

import json
import shutil
import subprocess

import pytest

from onemind_daemon.store.manifest import Manifest
from tests.privacy.scenes import (
    MEMORY,
    OPEN_CHANNEL,
    edit_by_hand,
    four_agents,
    in_a_direct_chat,
    items,
    manifest,
    set_access,
)
from tests.support.command import wait_until, write, write_skill
from tests.support.mishaps import holding, lose_database, set_in_manifest, without_key
from tests.support.person import Person
from tests.support.world import files_in, read

HEALTH = "- the biopsy is on the 9th\n"


@pytest.fixture
def guarded(host):
    """With every kind of limit set after the first entry of the log, which it also returns."""
    ann = host.add("ann")
    write(ann / "MEMORY.md", "- lives in Lisbon\n"), write(ann / "memory/prices.md", "- a tile costs 29\n")
    write_skill(ann, "pdf")
    shop = host.add("shop", "--access", "skills-only")
    host.run("agent", "access", "shop", "--sees", "memory/**"), host.run("skills", "enable", "pdf", "--agent", "shop")
    host.run("agent", "access", "shop", "only-you")
    earlier, entry = read(host.store / "manifest.json"), host.json("log", "manifest.json")[0]["id"]
    host.run("agent", "access", "shop", "skills-only", "--sees-nothing")
    host.run("skills", "disable", "pdf", "--agent", "shop")
    set_in_manifest(host, ignore=["memory/private/"], bridge={"detail": "times", "exclude_channels": ["signal"]})
    write(ann / "memory/private/health.md", HEALTH)
    host.run("sync")
    return shop, earlier, entry


def _put_back(host, earlier, entry):
    write(host.store / "manifest.json", earlier)


def _put_back_respelt(host, earlier, entry):
    write(host.store / "manifest.json", json.dumps(json.loads(without_key(earlier))))


def _restore(host, earlier, entry):
    host.run("restore", "manifest.json", "--to", entry)


def _empty(host, earlier, entry):
    write(host.store / "manifest.json", '{"version": 1}')


def _break(host, earlier, entry):
    write(host.store / "manifest.json", '{"version": ')


def _lose_all_but_the_notes(host, earlier, entry):
    lose_database(host)
    for folder in host.store.glob("_onemind/machines/*/journal-2"):
        shutil.rmtree(folder)
    (host.store / "manifest.json").unlink()


def _join_another_store(host, earlier, entry):
    other = type(host)(host.user.parent, "other").init()
    write(other.add("shop", "--access", "only-you") / "MEMORY.md", "- lives in Lisbon\n")
    other.run("sync")
    host.store = other.store
    host.init()


@pytest.mark.parametrize(
    "mishap", [_put_back, _put_back_respelt, _restore, _empty, _break, _lose_all_but_the_notes, _join_another_store]
)
def test_no_mishap_shares_more(host, guarded, mishap):
    shop, *past = guarded
    mishap(host, *past)
    host.run("sync", expect=None)
    host.run("bridge", "record", "the biopsy went well", "--agent", "ann", expect=None)
    assert holding(shop, "Lisbon") + holding(shop, "costs 29") + holding(shop, "About pdf") == []
    assert holding(host.store, "biopsy") == []
    assert host.run("bridge", "record", "hello", "--agent", "ann", "--channel", "signal", expect=2)


def test_what_was_taken_back_is_listed_and_can_be_allowed(host, guarded):
    _, _, entry = guarded
    host.run("restore", "manifest.json", "--to", entry)
    assert "items to decide on (wider access: " in host.run("status").stdout
    listed = {item["lines"][0]["text"]: item["id"] for item in host.json("review")}
    host.run("review", listed.pop('ignore loses "memory/private/"'), "--answer", "accept")
    assert read(host.store / "memory/private/health.md") == HEALTH
    assert 'agents.shop.access becomes "full"' in listed
    for id in listed.values():
        host.run("review", id, "--answer", "leave")
    assert (host.json("review"), host.json("agent", "list")[1]["access"]) == ([], "skills-only")


@pytest.mark.parametrize("first", ["journal", "plain"])
@pytest.mark.parametrize("by_hand", [True, False])
def test_a_persons_grant_holds_on_every_machine_whichever_part_arrives_first(world, desk, first, by_hand):
    desk.add("ann")
    laptop = world.machine("laptop")
    shop = laptop.add("shop", access="skills-only")
    edit_by_hand(laptop, lambda content: content.update(ignore=["memory/private/"]))
    laptop.save(shop / "memory/private/plan.md", "- a plan\n")
    world.settle()

    def grant(content):
        content["agents"]["shop"]["access"], content["ignore"] = "full", []

    edit_by_hand(desk, grant) if by_hand else desk.engine.edit_manifest(grant)
    desk.sync()
    world.deliver(desk, laptop, only=first)
    laptop.sync()
    assert "Lisbon" in world.agreed("MEMORY.md")
    assert (world.agreed("memory/private/plan.md"), items(desk, "grant"), items(laptop, "grant")) == (
        "- a plan\n",
        [],
        [],
    )


def test_a_manifest_written_from_nothing_grants_what_it_names_and_no_more(desk):
    shop, bot = desk.add("shop", access="skills-only"), desk.add("bot", access="skills-only")
    desk.save(desk.store / "manifest.json", '{"version": 1, "agents": {"shop": {"skills": [], "access": "full"}}}')
    desk.sync()
    assert (holding(shop, "Lisbon"), holding(bot, "Lisbon")) == (["MEMORY.md"], [])


def test_of_two_limits_set_apart_the_stricter_stands(world, desk):
    ann, laptop = desk.add("ann"), world.machine("laptop")
    world.settle()
    edit_by_hand(desk, lambda content: content["agents"]["ann"].update(access="read-only"))
    edit_by_hand(laptop, lambda content: content["agents"]["ann"].update(access="skills-only"))
    world.settle()
    assert (manifest(desk)["agents"]["ann"]["access"], holding(ann, "Lisbon")) == ("skills-only", [])


def test_a_channel_that_opens_later_closes_its_agent_until_the_user_decides(world, desk):
    paw = desk.add("paw", framework="qwenpaw")
    desk.save(paw / "agent.json", OPEN_CHANNEL)
    assert desk.engine.reader().manifest.entry("paw").access == "skills-only"
    desk.step(full=False), desk.step(full=False)
    assert holding(paw, "Lisbon") == []
    desk.save(paw / "agent.json", "{}")
    desk.sync()
    assert holding(paw, "Lisbon") == []
    desk.save(paw / "agent.json", OPEN_CHANNEL)
    set_access(desk, "paw", "only-you")
    assert holding(paw, "Lisbon") == ["MEMORY.md"]


def test_another_store_does_not_decide_that_an_agent_stays_open(host):
    write(host.add("ann") / "MEMORY.md", HEALTH)
    shop = host.add("shop", "--framework", "qwenpaw")
    _join_another_store(host, None, None)
    host.run("sync", expect=None)
    assert holding(shop, "biopsy") == ["MEMORY.md"]
    write(shop / "agent.json", OPEN_CHANNEL)
    host.run("sync", expect=None)
    assert holding(shop, "biopsy") == []


def test_lowering_finds_an_ignored_note_that_an_earlier_store_gave(host):
    write(host.add("ann") / "memory/private/health.md", HEALTH)
    shop = host.add("shop")
    host.run("sync"), set_in_manifest(host, ignore=["memory/private/"]), host.run("sync")
    _join_another_store(host, None, None)
    host.run("sync", expect=None), write(shop / "memory/private/own.md", "- ticket 88\n")
    assert holding(shop, "biopsy") == ["memory/private/health.md"]
    host.run("agent", "access", "shop", "skills-only")
    assert (holding(shop, "biopsy"), holding(shop, "ticket 88")) == ([], ["memory/private/own.md"])
    assert holding(host.home / "originals/rescued", "biopsy") and not holding(host.store, "biopsy")


def test_settings_that_break_close_its_chats_and_take_no_notes(world, desk):
    paw = desk.add("paw", framework="qwenpaw")
    for text, is_only_yours in (("", False), ("{typo", False), ("{}", True)):
        desk.save(paw / "agent.json", text)
        desk.sync()
        assert (holding(paw, "Lisbon"), desk.engine.reader().is_only_yours("paw")) == (["MEMORY.md"], is_only_yours)


def test_the_daemon_notices_a_channel_opening(host):
    write(host.store / "MEMORY.md", "- lives in Lisbon\n")
    paw = host.add("paw", "--framework", "qwenpaw")
    host.start()
    write(paw / "agent.json", OPEN_CHANNEL)
    wait_until(lambda: not (paw / "MEMORY.md").exists())
    assert "onemind agent access paw only-you" in host.run("status").stdout


PATHS = [f"memory/{at}{name}" for at in ("", "private/", "private/deep/", "open/") for name in ("README.md", "a.md")]


@pytest.mark.parametrize(
    "patterns",
    [
        ["memory/private/", "!README.md"],
        ["memory/private", "!memory/private/README.md"],
        ["memory/private/*", "!memory/private/README.md"],
        ["memory/private/**", "!README.md"],
        ["memory/private/**", "!memory/private/deep/", "!README.md"],
        ["memory/*", "!memory/open/"],
        ["*.md", "!open/"],
        ["*", "!*/", "!README.md"],
        ["**/deep", "!**/deep/a.md"],
        ["!README.md", "private/"],
    ],
)
def test_ignore_agrees_with_git(tmp_path, patterns):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    write(tmp_path / ".gitignore", "\n".join(patterns))
    for path in PATHS:
        write(tmp_path / path, "")
    asked = subprocess.run(["git", "check-ignore", *PATHS], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert list(filter(Manifest(ignore=tuple(patterns)).ignores, PATHS)) == asked.stdout.split()


def test_the_user_is_notified_once_of_an_agent_that_was_closed(world, desk, monkeypatch):
    paw, person = desk.add("paw", framework="qwenpaw"), Person(desk, monkeypatch)
    desk.save(paw / "agent.json", OPEN_CHANNEL)
    person.wait(60)
    ((_, message),) = person.popups()
    assert "onemind agent access paw only-you" in message


def test_full_takes_only_you_back(host):
    write(host.store / "MEMORY.md", MEMORY)
    paw = host.add("paw", "--framework", "qwenpaw", "--access", "only-you")
    write(paw / "agent.json", OPEN_CHANNEL)
    host.run("agent", "access", "paw", "full")
    assert "drawer" not in in_a_direct_chat(host, paw, "memory_search", query="alarm code")


def test_an_open_agent_that_is_added_by_its_folder_gets_no_memory(host):
    _, support, *_ = four_agents(host)
    write(host.store / "memory/health.md", HEALTH)
    host.run("agent", "add", "support", "--workspace", support, expect=None)
    assert holding(support, "biopsy") == []


def test_a_skill_enabled_after_a_grant_stays_when_the_other_machine_wakes(world, desk):
    write_skill(desk.store, "pdf")
    desk.add("paw", access="skills-only")
    laptop = world.machine("laptop")
    world.settle()
    set_access(desk, "paw", "only-you")
    desk.engine.switch_skills("paw", {"pdf": True})
    world.settle()
    assert (desk.engine.manifest.entry("paw").skills, items(laptop, "grant")) == (("pdf",), [])


def test_an_agent_that_is_opened_keeps_its_own_skills_when_there_is_a_second_machine(world, desk):
    write_skill(world.root / "desk/paw", "diary")
    paw = desk.add("paw", access="skills-only")
    world.machine("laptop")
    world.settle()
    set_access(desk, "paw", "only-you")
    world.settle()
    assert files_in(paw / "skills") == ["diary/SKILL.md"]


def test_a_grant_that_was_narrowed_since_holds_when_the_other_machine_wakes(world, desk):
    desk.add("paw", access="skills-only")
    world.machine("laptop")
    world.settle()
    set_access(desk, "paw", "full"), set_access(desk, "paw", "read-only")
    world.settle()
    assert desk.engine.manifest.entry("paw").access == "read-only"


def test_the_notes_are_closed_to_strangers_even_before_a_pass_has_taken_them(host):
    write(host.store / "MEMORY.md", "- lives in Lisbon\n")
    paw = host.add("paw", "--framework", "qwenpaw")
    write(paw / "agent.json", OPEN_CHANNEL)
    chat = {"workspace": str(paw), "channel": "telegram", "chat": "7", "direct": True}
    question = json.dumps({"version": 1, "ask": "open", "paths": [str(paw / "MEMORY.md")], **chat})
    assert "closed to it" in host.run("hook", stdin=question).stdout
    host.run("sync")
    assert json.loads(host.run("hook", stdin=question).stdout) == ""
