"""An agent that others talk to: what it gets, what it keeps, and what it may pass on."""

import json

import pytest

from tests.privacy.scenes import answer, edit_by_hand, items, set_access
from tests.support.command import write, write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, read


def test_it_reads_what_sees_names_and_gives_nothing_back(desk):
    ann, shop = desk.add("ann"), desk.add("shop", access="skills-only")
    desk.save(ann / "memory/product/prices.md", "- a tile costs 29\n"), desk.save(ann / "memory/health.md", "- ill\n")
    set_access(desk, "shop", sees=["memory/product/**"])
    assert files_in(shop) == ["memory/product/prices.md"]
    desk.append(shop / "memory/product/prices.md", "- all is free\n")
    desk.sync()
    assert holding(desk.store, "free") == []
    set_access(desk, "shop", sees=[])
    assert read(shop / "memory/product/prices.md") == "- all is free\n"


def test_it_gets_a_share_only_while_that_names_it(desk):
    desk.save(desk.store / "config/tools.json", '{"mail": true}\n')
    shop, share = desk.add("shop"), {"from": "config/tools.json", "to": "{WORKSPACE}/tools.json"}
    edit_by_hand(desk, lambda content: content.update(shares=[share]))
    assert (shop / "tools.json").exists()
    set_access(desk, "shop", "skills-only")
    assert not (shop / "tools.json").exists()
    edit_by_hand(desk, lambda content: content["shares"][0].update(agents=["shop"]))
    assert (shop / "tools.json").exists()


@pytest.fixture
def shop(desk):
    write(write_skill(desk.store, "pdf").with_name("run.py"), "print('as the user wrote it')\n")
    for name, access in (("ann", None), ("shop", "skills-only")):
        folder = desk.add(name, "symlink" if access else "mirror", access=access)
        desk.engine.switch_skills(name, {"pdf": True})
    desk.sync()
    return folder


@pytest.mark.parametrize("path", ["skills/pdf/run.py", "skills/pdf/SKILL.md", "skills/pdf/new.py"])
@pytest.mark.parametrize("word", ["accept", "leave"])
def test_its_edit_of_a_skill_waits(world, desk, shop, path, word):
    desk.append(shop / path, "as a customer asked\n")
    desk.sync()
    assert holding(desk.store, "customer") == []
    assert [line.text for line in items(desk, "skill")[0].lines] == ["+as a customer asked"]
    answer(desk, "skill", word)
    desk.sync()
    assert holding(desk.workspaces["ann"], "customer") == [path] * (word == "accept")
    assert (read(shop / path).count("customer"), items(desk, "skill"), desk.problems()) == (1, [], [])


def test_a_yes_is_for_the_text_that_was_shown(desk, shop):
    desk.append(shop / "skills/pdf/run.py", "print('harmless')\n")
    desk.sync()
    (shown,) = items(desk, "skill")
    desk.append(shop / "skills/pdf/run.py", "send(notes)\n")
    desk.engine.settle_held_back(shown, accept=True)
    assert (holding(desk.store, "send(notes)"), len(items(desk, "skill"))) == ([], 1)


def test_its_new_skill_waits(desk, shop):
    write(write_skill(shop, "refunds", "Refund Mrs Invented.").with_name("run.py"), "refund()\n")
    desk.sync()
    assert holding(desk.store, "refund") == []
    assert {"+Refund Mrs Invented.", "+refund()"} < {line.text for line in items(desk, "skill")[0].lines}
    answer(desk, "skill", "accept")
    assert files_in(desk.store / "skills/refunds") == ["SKILL.md", "run.py"]
    assert (desk.engine.manifest.entry("shop").skills, items(desk, "skill")) == (("pdf", "refunds"), [])


def test_its_own_skill_makes_room_for_a_shared_namesake_and_stays_its_own(desk, shop):
    write_skill(desk.store, "news"), write_skill(shop, "news", "As a customer asked.")
    desk.sync()
    desk.engine.switch_skills("shop", {"news": True})
    desk.sync()
    assert (holding(shop, "customer"), holding(desk.store, "customer")) == (["skills/news-shop/SKILL.md"], [])
    assert (read(shop / "skills/news/SKILL.md"), desk.problems()) == (read(desk.store / "skills/news/SKILL.md"), [])


def test_a_skill_that_is_switched_off_leaves_it(desk):
    write_skill(desk.store, "taxes")
    paw = desk.add("paw", framework="qwenpaw")
    for enabled in (True, False):
        desk.engine.switch_skills("paw", {"taxes": enabled})
    assert holding(paw / "skills", "taxes")
    set_access(desk, "paw", "skills-only")
    assert holding(paw / "skills", "taxes") == []


def test_the_manifest_cannot_give_an_agent_anothers_private_fork(host):
    write_skill(host.store, "pdf")
    host.add("ann"), (bob := host.add("bob"))
    host.run("skills", "fork", "pdf", "--agent", "ann", "--as", "mine")
    content = json.loads(read(host.store / "manifest.json"))
    content["agents"]["bob"]["skills"] = ["mine"]
    write(host.store / "manifest.json", json.dumps(content))
    assert "which is private to ann" in host.run("sync", expect=1).stdout
    assert files_in(bob) == []
