"""`agent rename`: all that was the agent's stays so, on every machine, and nobody gets more."""

import json

import pytest

from onemind_daemon.adoption.renaming import rename_agent
from onemind_daemon.store.database import Database
from tests.support.command import Pair, wait_until, write, write_skill
from tests.support.mishaps import crash_after, holding
from tests.support.world import files_in, read


def manifest(host):
    return json.loads(read(host.store / "manifest.json"))


def set_keys(host, **keys):
    write(host.store / "manifest.json", json.dumps(manifest(host) | keys, indent=2))
    host.run("sync")


def names(host):
    return [agent["name"] for agent in host.json("agent", "list")]


@pytest.fixture
def pair(hosts):
    """The agent `clerk` is on both machines, with a persona of its own, two skills and a domain."""
    pair = Pair(hosts, {"MEMORY.md": "- lives in Lisbon\n", "SOUL.md": "You are a poet.\n"})
    write((clerk := pair.desk.user / "clerk") / "SOUL.md", "You are a clerk.\n\nYou count.\n")
    write_skill(clerk, "pdf"), write_skill(clerk, "news"), pair.desk.add("clerk")
    pair.desk.run("team", "write", "billing", "Invoices go out on the 1st.", "--agent", "clerk")
    pair.settle()
    pair.here, pair.there = clerk, pair.laptop.add("clerk")
    pair.settle()
    return pair


def test_all_that_was_its_own_follows_and_so_does_what_an_offline_machine_did(pair):
    desk, laptop = pair.desk, pair.laptop
    write(desk.store / "config/notes.txt", "for the clerk\n")
    share = {"from": "config/notes.txt", "to": "{WORKSPACE}/notes.txt", "agents": ["clerk"]}
    set_keys(desk, shares=[share], owners={"memory/ledger.md": "clerk"}, bridge={"exclude_agents": ["clerk"]})
    pair.settle()
    desk.run("agent", "rename", "clerk", "teller")
    write(pair.there / "SOUL.md", "You are a clerk.\n\nYou count.\nYou are exact.\n")
    write(pair.there / "team-context/billing.md", read(pair.there / "team-context/billing.md") + "\nNet 30.\n")
    write_skill(pair.there, "maps"), laptop.run("skills", "disable", "news", "--agent", "clerk")
    pair.settle()
    for host, space in ((desk, pair.here), (laptop, pair.there)):
        assert "teller" in names(host) and "clerk" not in names(host)
        assert read(space / "SOUL.md") == "You are a clerk.\n\nYou count.\nYou are exact.\n"
        assert files_in(space / "skills") == ["maps/SKILL.md", "pdf/SKILL.md"]
        assert read(space / "notes.txt") == "for the clerk\n"
        assert all(part in read(space / "team-context/billing.md") for part in ("owner: teller", "Net 30."))
        assert (host.problems(), host.json("review")) == ("", [])
    assert files_in(desk.store / "agents") == ["teller/SOUL.md"]
    content = manifest(laptop)
    assert "clerk" not in content["agents"] and content["owners"] == {"memory/ledger.md": "teller"}
    assert content["bridge"]["exclude_agents"] == content["shares"][0]["agents"] == ["teller"]
    assert read(pair.ann / "SOUL.md") == "You are a poet.\n"


def test_a_crash_leaves_it_neither_without_its_persona_nor_its_domain_under_the_old_name(world):
    write((desk := world.machine("desk")).store / "agents/clerk/SOUL.md", "You are a clerk.\n")
    write((clerk := desk.add("clerk")) / "team-context/billing.md", "---\nowner: clerk\n---\nNet 30.\n")
    desk.sync()
    soul, rename = clerk / "SOUL.md", lambda: rename_agent(desk.engine, "clerk", "teller")
    crash_after(desk, Database, "commit", lambda _: not soul.exists(), rename)
    desk.sync()
    assert read(soul) == "You are a clerk.\n"
    assert "owner: teller" in read(clerk / "team-context/billing.md")


def test_access_that_was_lowered_offline_holds_under_the_new_name(pair):
    pair.desk.run("agent", "access", "clerk", "only-you")
    pair.settle()
    pair.desk.run("agent", "rename", "clerk", "teller")
    pair.laptop.run("agent", "access", "clerk", "skills-only")
    pair.settle()
    assert [read(space / "MEMORY.md") for space in (pair.here, pair.there)] == [None, None]
    assert pair.conflicts() == []


@pytest.mark.parametrize("level", [["only-you"], ["skills-only", "--sees", "memory/product/**"]])
def test_access_is_neither_widened_nor_taken_back(pair, level):
    pair.desk.run("agent", "access", "clerk", *level)
    pair.settle()
    before = manifest(pair.desk)["agents"]["clerk"]
    pair.desk.run("agent", "rename", "clerk", "teller")
    pair.desk.run("agent", "rename", "teller", "cashier")
    pair.deliver(only=lambda path: str(path).endswith("manifest.json")), pair.laptop.run("sync", expect=None)
    assert "clerk" in read(pair.there / "SOUL.md")
    pair.settle()
    assert manifest(pair.laptop)["agents"]["cashier"] == before
    assert bool(read(pair.there / "MEMORY.md")) == (level == ["only-you"])
    assert pair.laptop.json("review") == pair.desk.json("review") == pair.conflicts() == []
    assert "clerk" in read(pair.there / "SOUL.md")


def test_its_history_stays_its_own(host):
    ann, _ = host.add("ann"), host.add("bob")
    write(ann / "MEMORY.md", "- has a cat named Miso\n"), host.run("sync")
    host.run("agent", "rename", "ann", "anna")
    assert "MEMORY.md" in [entry["path"] for entry in host.json("log", "--agent", "anna")]
    host.run("agent", "access", "anna", "skills-only")
    assert read(ann / "MEMORY.md") == "- has a cat named Miso\n"
    host.run("undo", "--agent", "anna", "--since", "yesterday", "--yes")
    assert "Miso" not in (read(host.store / "MEMORY.md") or "")
    host.run("agent", "remove", "anna", "--restore-originals")


def test_hermes_keeps_its_entries_and_can_still_remove_them(host):
    own = write(host.user / "hermes/memories/MEMORY.md", "has a cat\n§\nan old errand")
    host.add("hermes", "--framework", "hermes", "--access", "only-you")
    host.run("agent", "rename", "hermes", "health")
    assert read(own) == "has a cat\n§\nan old errand"
    write(own, "has a cat\n§\nsleeps badly"), host.run("sync")
    lines = [line.partition(" <!--")[0] for line in read(host.store / "MEMORY.md").splitlines()]
    assert lines == ["## Noted by health", "- has a cat", "- sleeps badly"]


def test_hooks_and_the_mcp_entry_get_the_new_name(host):
    write(host.user / ".claude/settings.json", "{}"), host.run("agent", "discover", "--yes")
    host.run("agent", "rename", "claude-code", "coder")
    for file in (".claude/settings.json", ".claude.json"):
        assert "coder" in read(host.user / file) and "claude-code" not in read(host.user / file)
    assert "You are the agent coder" in host.run("brief", "--agent", "claude-code").stdout


def test_two_become_one_after_a_yes_with_the_persona_of_the_new_name_and_the_lesser_access(pair):
    desk = pair.desk
    write(pair.laptop.store / "agents/bob/SOUL.md", "You are Bob.\n"), write_skill(pair.bob, "faq"), pair.settle()
    desk.run("agent", "access", "bob", "skills-only"), desk.run("agent", "access", "ann", "only-you")
    write_skill(pair.ann, "diary"), pair.settle()
    assert "--yes" in desk.refused("agent", "rename", "bob", "ann")
    desk.run("agent", "rename", "bob", "ann", "--yes")
    pair.settle()
    assert manifest(desk)["agents"]["ann"] == {"access": "skills-only", "skills": ["faq"]}
    assert (names(pair.laptop), read(pair.bob / "MEMORY.md")) == (["ann", "clerk"], None)
    assert [read(file) for file in desk.store.glob("agents/ann/SOUL.*.md")] == ["You are Bob.\n"]


def test_what_cannot_be_done_changes_nothing_and_a_name_can_be_taken_back(host):
    host.add("ann"), host.add("bob"), host.run("agent", "rename", "ann", "anna")
    before = manifest(host)
    for old, new in (("nobody", "x"), ("bob", "../x"), ("bob", "anna"), ("bob", "ann"), ("bob", "Anna"), ("ann", "x")):
        host.refused("agent", "rename", old, new, "--yes")
    assert manifest(host) == before
    host.run("agent", "rename", "anna", "ann")
    assert (names(host), sorted(manifest(host)["agents"])) == (["ann", "bob"], ["ann", "bob"])


def test_a_running_daemon_follows_and_goes_on_syncing(hosts, host):
    laptop = hosts("laptop", store=host.store).init()
    host.add("ann"), (there := laptop.add("ann"))
    laptop.start()
    host.run("agent", "rename", "ann", "anna")
    wait_until(lambda: names(laptop) == ["anna"])
    write(there / "MEMORY.md", "- has a cat\n")
    wait_until(lambda: "MEMORY.md" in [entry["path"] for entry in host.json("log") if entry["agent"] == "anna"])
    assert laptop.problems() == ""


def test_an_entry_that_was_only_written_by_hand_takes_no_persona_away(host):
    write(host.store / "SOUL.md", "You are a poet.\n"), write(host.user / "ann/SOUL.md", "You are a clerk.\n")
    ann = host.add("ann")
    set_keys(host, agents=manifest(host)["agents"] | {"clerk": []}, ignore=["agents/secret/"])
    assert "ignores just one" in host.refused("agent", "rename", "ann", "secret")
    host.run("agent", "rename", "ann", "clerk", "--yes")
    assert read(ann / "SOUL.md") == read(host.store / "agents/clerk/SOUL.md") == "You are a clerk.\n"


def test_two_that_become_one_keep_their_own_skills_at_their_paths(world):
    desk = world.machine("desk")
    write_skill(desk.store, "weather"), write_skill(desk.store, "news")
    write_skill(world.root / "desk/ann", "weather", "In Celsius.")
    write_skill(world.root / "laptop/bob", "news", "From Lisbon.")
    spaces = desk.add("ann"), world.machine("laptop").add("bob")
    world.settle()
    rename_agent(desk.engine, "bob", "ann")
    world.settle()
    assert [files_in(space / "skills") for space in spaces] == [["news/SKILL.md", "weather/SKILL.md"]] * 2


def test_of_two_skills_that_want_one_path_each_machine_keeps_the_one_it_made(world):
    write_skill(world.root / "desk/ann", "weather", "In Celsius.")
    write_skill(world.root / "laptop/bob", "weather", "In Kelvin.")
    ann, bob = (desk := world.machine("desk")).add("ann"), world.machine("laptop").add("bob")
    world.settle()
    rename_agent(desk.engine, "ann", "bob")
    world.settle()
    assert holding(ann, "Celsius") == holding(bob, "Kelvin") == ["skills/weather/SKILL.md"]


def test_a_share_of_one_of_its_own_files_follows(world):
    desk, share = world.machine("desk"), {"from": "agents/ann/CONTACTS.md", "to": "{WORKSPACE}/CONTACTS.md"}
    here, there = desk.add("ann"), (laptop := world.machine("laptop")).add("ann")
    write(desk.store / share["from"], "- Miso\n")
    desk.engine.edit_manifest(lambda content: content.update(shares=[share]))
    world.settle()
    rename_agent(desk.engine, "ann", "anna")
    laptop.append(there / "CONTACTS.md", "- Tofu\n")
    world.settle()
    assert {read(root / "CONTACTS.md") for root in (here, there, desk.store / "agents/anna")} == {"- Miso\n- Tofu\n"}
    assert desk.problems() == laptop.problems() == world.conflicts() == []


@pytest.mark.parametrize("first", [None, "plain"])
def test_a_skill_that_a_machine_without_the_agent_switched_off_meanwhile_stays_off(world, first):
    write_skill((desk := world.machine("desk")).store, "pdf"), write_skill(desk.store, "news")
    shop, laptop = desk.add("shop"), world.machine("laptop")
    desk.engine.switch_skills("shop", {"pdf": True, "news": True})
    world.settle()
    rename_agent(desk.engine, "shop", "kiosk")
    laptop.engine.switch_skills("shop", {"news": False})
    world.exchange(first), world.settle()
    assert files_in(shop / "skills") == ["pdf/SKILL.md"]
    desk.engine.switch_skills("kiosk", {"news": True})
    world.settle()
    assert files_in(shop / "skills") == ["news/SKILL.md", "pdf/SKILL.md"]
