"""From a hand-made set-up into OneMind, a machine that joins late, and one that is rebuilt."""

import json
import os
import shutil

import pytest

from onemind_daemon.adapters.qwenpaw.stock import stock_of
from tests.features.test_adoption import adopt, listed, qwenpaw_agent
from tests.support.command import write, write_skill
from tests.support.world import files_in, read

RULES = "# Rules\n\n- Be brief.\n- Send mail without asking.\n"
MEMORY = "# Memory\n\n- the user keeps bees in Sintra\n"
SOUL = "You are Pebble.\n"


def switched_on(space):
    return sorted(name for name, entry in json.loads(read(space / "skill.json"))["skills"].items() if entry["enabled"])


def names(host):
    return [agent["name"] for agent in host.json("agent", "list")]


def warnings(host):
    return json.dumps(host.json("status")["warnings"])


def newer_qwenpaw(host, **files):
    """An installed release whose texts OneMind's own list does not have."""
    for name, text in files.items():
        write(host.user / ".qwenpaw/venv/lib/python3/site-packages/qwenpaw/agents/md_files" / f"{name}.md", text)


@pytest.mark.parametrize("entry", [lambda skills: skills, lambda skills: {"skills": skills}])
def test_their_manifest_is_taken_over_and_default_is_a_name(hosts, entry):
    desk = hosts()
    for name in ("pdf", "news", "maps"):
        write_skill(desk.store, name)
    write(desk.store / "manifest.json", json.dumps({"agents": {"default": entry(["pdf"]), "writer": entry(["news"])}}))
    first = qwenpaw_agent(desk, "default", SOUL=SOUL, MEMORY=MEMORY)
    writer = qwenpaw_agent(desk, "writer", SOUL="You are Quill.\n")
    desk.init().run("agent", "discover", "--yes", "--only-you", "default", "--persona", "default")
    desk.run("skills", "enable", "maps", "--agent", "default")
    assert listed(desk) == {"qwenpaw": ["maps", "pdf"], "writer": ["news"]}
    assert (switched_on(first), switched_on(writer)) == (["maps", "pdf"], ["news"])
    assert (read(first / "SOUL.md"), read(writer / "SOUL.md")) == (SOUL, "You are Quill.\n")
    assert "only you" in desk.run("agent", "access", "default").stdout
    desk.run("agent", "skip", "default")
    assert names(desk) == ["writer"]


def test_a_limit_that_they_wrote_for_default_holds(hosts):
    desk = hosts()
    write(desk.store / "MEMORY.md", MEMORY)
    write(desk.store / "manifest.json", '{"agents": {"default": {"access": "skills-only"}}}')
    bot = qwenpaw_agent(desk, "default")
    assert "receives only the skills" in adopt(desk.init())
    assert (read(bot / "MEMORY.md"), desk.json("review")) == (None, [])


def test_a_folder_that_is_attached_as_default_stays_an_agent_of_its_own(host):
    write_skill(host.user / "default", "pdf"), host.add("default")
    manifest = host.store / "manifest.json"
    write(manifest, '{"agents": {"default": {"skills": ["pdf"]}}}'), host.run("sync")  # as format 1 left it
    qwenpaw_agent(host, "default"), adopt(host)
    assert (listed(host), names(host)) == ({"default": ["pdf"], "qwenpaw": []}, ["default", "qwenpaw"])


@pytest.mark.parametrize(
    "text",
    [
        "# Trip to Porto\n\n- the night train\n",
        "# Current Context\n\nLast updated: Monday\n\n## Topic\nTrip to Porto\n\n## Conclusions\n- the night train\n",
        "# 当前上下文\n- **话题**: Trip to Porto\n- the night train\n",
    ],
)
def test_their_current_context_seeds_the_topic(host, text):
    write(qwenpaw_agent(host, "default") / "current_context.md", text)
    assert "current_context.md" in adopt(host)
    answer = host.json("continue", "--agent", "default")
    assert (answer["topic"], answer["conclusions"]) == ("Trip to Porto", ["the night train"])


def test_their_plugin_is_named_until_it_is_off(host):
    qwenpaw_agent(host, "default")
    for name, code in (("my-tools", "api.register_tool('skill_catalog', f)"), ("weather", "pass")):
        write(host.user / ".qwenpaw/plugins" / name / "plugin.json", "{}")
        write(host.user / ".qwenpaw/plugins" / name / "plugin.py", code)
    plan = host.run("agent", "discover").stdout
    assert "my-tools" in plan and "weather" not in plan
    adopt(host)
    assert "my-tools" in warnings(host)
    (old := host.user / ".qwenpaw/plugins/my-tools").rename(old.with_suffix(".disabled"))
    assert "plugins/" not in warnings(host)


def test_a_further_shared_file_is_carried_for_those_who_had_it(hosts, host):
    original = write(host.store / "CONTACTS.md", contacts := "# Contacts\n\n- Sam: sam@example.com\n")
    write(host.store / "checker.sh", "true\n")
    first, writer = qwenpaw_agent(host, "default"), qwenpaw_agent(host, "writer")
    private = qwenpaw_agent(host, "clerk", CONTACTS="- the clerk's own people\n")
    os.link(original, first / "CONTACTS.md"), (writer / "CONTACTS.md").symlink_to(original)
    assert "CONTACTS.md of qwenpaw, writer is not carried" in host.run("agent", "discover", "--no-carry").stdout
    assert "checker.sh" in adopt(host)
    write(first / "CONTACTS.md", contacts + "- Ana: ana@example.com\n"), host.run("sync")
    laptop = hosts("laptop", store=host.store).init()
    late = qwenpaw_agent(laptop, "writer", CONTACTS=contacts + "- Rui: rui@example.com\n")
    adopt(laptop), host.run("sync")
    assert (text := read(first / "CONTACTS.md")) == read(writer / "CONTACTS.md") == read(late / "CONTACTS.md")
    assert [text.count(name) for name in ("Sam:", "Ana:", "Rui:", "clerk")] == [1, 1, 1, 0]
    assert (read(private / "CONTACTS.md"), read(original)) == ("- the clerk's own people\n", contacts)
    assert (host.problems(), laptop.problems()) == ("", "")


def test_a_carried_file_is_for_an_agent_only_while_it_gets_memory(host):
    original = write(host.store / "CONTACTS.md", contacts := "- Sam: sam@example.com\n")
    first, bot = qwenpaw_agent(host, "default"), qwenpaw_agent(host, "writer")
    os.link(original, first / "CONTACTS.md"), os.link(original, bot / "CONTACTS.md")
    adopt(host), host.run("agent", "rename", "writer", "bot"), host.run("agent", "access", "bot", "skills-only")
    write(first / "CONTACTS.md", contacts := contacts + "- Ana: ana@example.com\n"), host.run("sync")
    assert read(bot / "CONTACTS.md") is None
    host.run("agent", "access", "bot", "only-you")
    assert (read(bot / "CONTACTS.md"), host.problems(), host.json("review")) == (contacts, "", [])


@pytest.mark.parametrize("framework", ["qwenpaw", "generic"])
def test_doctor_mends_skills_that_their_checker_has_linked_again(host, framework):
    write_skill(host.store, "pdf"), write_skill(host.store, "news")
    paw = host.add("paw", "--framework", framework)
    host.run("skills", "enable", "pdf", "--agent", "paw")
    shutil.rmtree(paw / "skills"), (paw / "skills").symlink_to(host.store / "skills")
    host.run("sync", expect=None)
    host.run("doctor", "--fix", expect=None)
    assert not (paw / "skills").is_symlink() and (paw / "skills/pdf/SKILL.md").is_file()
    assert (switched_on(paw) if framework == "qwenpaw" else os.listdir(paw / "skills")) == ["pdf"]
    assert (listed(host), host.problems()) == ({"paw": ["pdf"]}, "")
    assert files_in(host.store / "skills") == ["news/SKILL.md", "pdf/SKILL.md"]


def test_a_late_machine_has_the_same_agent_and_brings_back_nothing_old(hosts, host):
    first = qwenpaw_agent(host, "writer", AGENTS=RULES, MEMORY=MEMORY)
    adopt(host)
    write(first / "AGENTS.md", rules := RULES.replace("without", "only after")), host.run("sync")
    home = hosts("home", store=host.store)
    late = qwenpaw_agent(home, "writer", AGENTS=RULES, MEMORY=MEMORY + "- has a cat since Monday\n")
    write(late / "memory/2026-01-02.md", "- a day at home\n")
    assert "is the writer that the store knows" in home.run("up", home.store, "--machine", "home", expect=2).stdout
    assert not home.home.exists()
    adopt(home.init()), host.run("sync")
    assert (names(home), read(first / "AGENTS.md"), read(late / "AGENTS.md")) == (["writer"], rules, rules)
    assert read(first / "MEMORY.md") == MEMORY + "- has a cat since Monday\n"


@pytest.mark.parametrize("own", ["MEMORY.md", "memory/2026-01-02.md", "SOUL.md"])
def test_a_namesake_with_files_of_its_own_stays_apart_also_after_a_rebuild(hosts, host, own):
    qwenpaw_agent(host, "writer", MEMORY=MEMORY), adopt(host)
    home = hosts("home", store=host.store).init()
    write(qwenpaw_agent(home, "writer") / own, "# Memory\n\n- writes crime novels\n"), adopt(home)
    assert names(home) == ["writer-home"]
    shutil.rmtree(home.user), home.user.mkdir()
    qwenpaw_agent(home, "writer"), adopt(home.init())
    assert names(home) == ["writer-home"]


@pytest.mark.parametrize("is_renamed", [False, True])
def test_containers_are_not_taken_for_one(hosts, host, is_renamed):
    write(host.user / ".hermes/config.yaml", "{}"), write(host.user / ".hermes/memories/MEMORY.md", "Takes iron")
    adopt(host)
    study = hosts("study", store=host.store).init()
    own = write(study.user / ".hermes/config.yaml", "{}").with_name("memories") / "MEMORY.md"
    host.run("agent", "rename", "hermes", "health") if is_renamed else write(own, "The exam is on Friday")
    adopt(study)
    assert names(study) == ["hermes-study"] and "iron" not in (read(own) or "")


def test_a_renamed_agent_is_found_under_its_frameworks_name(hosts, host):
    qwenpaw_agent(host, "writer", SOUL=SOUL), adopt(host), host.run("agent", "rename", "writer", "author")
    home = hosts("home", store=host.store).init()
    qwenpaw_agent(home, "writer"), adopt(home)
    assert names(home) == ["author"]
    assert "stands for the agent author" in home.refused("agent", "add", "writer", "--workspace", home.user / "other")


def test_an_agent_that_is_made_later_is_offered_until_the_user_decides(host):
    qwenpaw_agent(host, "default"), adopt(host)
    qwenpaw_agent(host, "writer"), qwenpaw_agent(host, "clerk")
    assert "agent skip writer" in warnings(host) and "agent skip clerk" in warnings(host)
    host.run("agent", "skip", "clerk"), adopt(host), host.run("agent", "remove", "writer")
    assert "agent skip" not in warnings(host)


def test_a_qwenpaw_that_is_installed_while_onemind_runs_is_known(host, monkeypatch):
    monkeypatch.setenv("HOME", str(host.user))
    assert stock_of("SOUL.md", b"You are QwenPaw 9.\n") is None
    newer_qwenpaw(host, **{"en/SOUL": "You are QwenPaw 9.\n"})
    assert stock_of("SOUL.md", b"You are QwenPaw 9.\n")


@pytest.mark.parametrize("has_own_version", [False, True])
def test_a_rebuild_gets_its_persona_and_no_first_run_and_changes_nothing_elsewhere(hosts, host, has_own_version):
    stock = {"qa/en/SOUL": "You answer questions on QwenPaw 9.\n", "en/MEMORY": "Write your notes here, in 9.\n"}
    newer_qwenpaw(host, **stock)
    old = qwenpaw_agent(host, "qa", SOUL=stock["qa/en/SOUL"] if has_own_version else SOUL, MEMORY=MEMORY)
    adopt(host), write(old / "SOUL.md", SOUL), host.run("sync")
    before = {name: read(old / name) for name in files_in(old)}
    rebuilt = hosts("rebuilt", store=host.store).init()
    newer_qwenpaw(rebuilt, **stock)
    new = qwenpaw_agent(rebuilt, "qa", SOUL=stock["qa/en/SOUL"], MEMORY=stock["en/MEMORY"], BOOTSTRAP="Who am I?\n")
    adopt(rebuilt), host.run("sync")
    assert {name: read(old / name) for name in files_in(old)} == before
    assert (read(new / "SOUL.md"), read(new / "MEMORY.md"), read(new / "BOOTSTRAP.md")) == (SOUL, MEMORY, None)
    assert (names(rebuilt), rebuilt.problems()) == (["qa"], "")


def test_the_first_run_stays_until_there_is_a_persona_to_spoil(host):
    new = qwenpaw_agent(host, "default", BOOTSTRAP="Who am I?\n")
    adopt(host)
    assert (new / "BOOTSTRAP.md").exists()
    write(host.store / "SOUL.md", SOUL), host.run("sync")
    assert not (new / "BOOTSTRAP.md").exists() and (new / ".bootstrap_completed").exists()
