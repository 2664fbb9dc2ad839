"""Lowering access takes what came from others and no more, and raising it again takes up where it stopped."""

import json

import pytest

from onemind_daemon.history.forget import forget
from tests.privacy.scenes import MEMORY, set_access
from tests.support.command import write
from tests.support.mishaps import holding, lose_database
from tests.support.world import files_in, read

OWN = "# Memory\n\n## Orders\n- refunds take 14 days\n"


HEALTH = "- the biopsy is on the 9th\n"


STOCK = "# Soul\n\n## Boundaries\n- Private things stay private.\n- Ask before acting externally.\n"

PROFILE = "# Profile\n\n## Identity\n- Name: Paw\n\n## User\n- Name: Marta\n- Works as a nurse\n"


def test_lowering_leaves_new_facts_that_came_in_one_save_with_a_correction(desk):
    desk.save(desk.store / "MEMORY.md", "# Memory\n\n- The user lives in Lisbon\n")
    paw = desk.add("paw")
    facts = "- The user is allergic to penicillin\n- The user has a cat\n"
    desk.save(paw / "MEMORY.md", "# Memory\n\n- The user lives in Porto\n" + facts)
    set_access(desk, "paw", "skills-only")
    assert facts in (read(paw / "MEMORY.md") or "")


def test_lowering_leaves_chinese_facts_that_came_in_one_save_with_a_correction(desk):
    desk.save(desk.store / "MEMORY.md", "# 记忆\n\n- 他的家在上海\n")
    paw = desk.add("paw")
    desk.save(paw / "MEMORY.md", "# 记忆\n\n- 他的家在北京\n- 退款的期限是十四天\n")
    set_access(desk, "paw", "skills-only")
    assert holding(paw, "退款的期限")


@pytest.mark.parametrize("how", ["lowered", "notes taken"])
def test_a_read_only_agent_keeps_its_own_persona(world, desk, how):
    desk.save(desk.store / "SOUL.md", "You are Paw.\nAlways answer with warmth.\n")
    desk.save(world.root / "desk/shop/SOUL.md", own := "You are the Tile Shop bot.\nNever answer questions on staff.\n")
    shop = desk.add("shop", access="read-only")
    desk.sync()
    assert read(shop / "SOUL.md") == own
    set_access(desk, "shop", "skills-only") if how == "lowered" else desk.engine.take_notes_from("shop")
    assert read(shop / "SOUL.md") == own


def test_lowering_leaves_a_line_that_it_brought_and_another_had_too(world, desk):
    desk.append(desk.store / "MEMORY.md", "- answer in Portuguese\n\n```sh\nmake backup\n```\n")
    own = "# Memory\n\n- answer in Portuguese\n- refunds take 14 days\n\n```sh\n# look up an order\nshop find 88\n```\n"
    desk.save(world.root / "desk/shop/MEMORY.md", own)
    shop = desk.add("shop")
    set_access(desk, "shop", "skills-only")
    assert sorted(filter(None, read(shop / "MEMORY.md").splitlines())) == sorted(filter(None, own.splitlines()))


def test_lowering_leaves_its_note_that_another_has_filed_elsewhere(desk):
    ann, shop = desk.add("ann"), desk.add("shop")
    desk.save(shop / "memory/refunds.md", "- refunds take 14 days\n- tiles ship on Mondays\n")
    desk.sync()
    (ann / "memory/refunds.md").rename(ann / "memory/shop-rules.md")
    set_access(desk, "shop", "skills-only")
    assert holding(shop, "refunds take")


def test_lowering_leaves_its_line_from_which_a_secret_was_forgotten(desk):
    shop = desk.add("shop")
    desk.append(shop / "MEMORY.md", "- refunds take 14 days; the till opens with tulip-walrus\n")
    desk.sync()
    forget(desk.engine, "tulip-walrus", ())
    set_access(desk, "shop", "skills-only")
    assert holding(shop, "refunds take")


def test_a_workspace_that_comes_back_under_another_name_keeps_what_it_brought(host):
    write(host.user / "bot/MEMORY.md", own := "# Memory\n\n- refunds take 14 days\n")
    bot = host.add("bot")
    host.run("agent", "remove", "bot", "--restore-originals")
    host.run("agent", "add", "shop", "--workspace", bot, "--access", "skills-only")
    assert read(bot / "MEMORY.md") == own


def test_raising_brings_back_nothing_that_was_deleted_meanwhile(world, desk):
    ann, paw = desk.add("ann"), desk.add("paw")
    desk.append(paw / "MEMORY.md", "- the dentist is on Friday\n- has a cat called Miso\n")
    desk.save(paw / "memory/trip.md", "- the flight leaves at nine\n")
    set_access(desk, "paw", "skills-only")
    desk.swap(ann / "MEMORY.md", "- the dentist is on Friday\n", ""), (ann / "memory/trip.md").unlink()
    desk.append(paw / "MEMORY.md", "- plays chess on Sundays\n- her sister is Ana\n- drives an old Fiat\n")
    set_access(desk, "paw", "only-you")
    assert (holding(ann, "dentist"), holding(ann, "flight")) == ([], [])


def test_raising_doubles_no_line_that_it_corrected_meanwhile(world, desk):
    ann, paw = desk.add("ann"), desk.add("paw")
    desk.append(paw / "MEMORY.md", "- the dentist is on Friday at ten\n- has a cat called Miso\n")
    set_access(desk, "paw", "skills-only")
    desk.swap(paw / "MEMORY.md", "Friday", "Monday")
    set_access(desk, "paw", "only-you")
    assert read(ann / "MEMORY.md").count("dentist") == 1


def test_raising_gives_back_the_shared_profile(world, desk):
    desk.save(world.root / "desk/paw/PROFILE.md", PROFILE)
    paw, ann = desk.add("paw", framework="qwenpaw"), desk.add("ann")
    desk.append(ann / "PROFILE.md", "- Allergic to penicillin\n")
    set_access(desk, "paw", "skills-only")
    desk.append(paw / "PROFILE.md", "- Has a cat\n")
    set_access(desk, "paw", "only-you")
    assert (holding(paw, "penicillin"), holding(ann, "Has a cat")) == (["PROFILE.md"], ["PROFILE.md"])


@pytest.mark.parametrize("name", ["SOUL.md", "AGENTS.md"])
def test_raising_gives_back_a_persona_that_has_a_title(world, desk, name):
    desk.save(desk.store / name, STOCK)
    paw = desk.add("paw")
    desk.append(paw / name, "- Speak Portuguese.\n")
    set_access(desk, "paw", "skills-only")
    set_access(desk, "paw", "only-you")
    assert read(paw / name) == STOCK + "- Speak Portuguese.\n"


def test_raising_makes_no_conflict_with_its_own_earlier_version(world, desk):
    shop = desk.add("shop")
    desk.save(shop / "memory/tickets.json", "[88]\n")
    set_access(desk, "shop", "skills-only")
    desk.save(shop / "memory/tickets.json", "[88, 89]\n")
    set_access(desk, "shop", "only-you")
    assert (read(shop / "memory/tickets.json"), desk.conflicts()) == ("[88, 89]\n", [])


def test_raising_brings_back_no_entry_that_hermes_has_deleted(world, desk):
    h = desk.add("hermes", framework="hermes") / "memories/MEMORY.md"
    desk.save(h, "likes green tea\n§\nthe dentist is on Friday\n§\nhas a cat")
    set_access(desk, "hermes", "skills-only")
    desk.save(h, now := "likes green tea\n§\nplays chess")
    set_access(desk, "hermes", "only-you")
    assert read(h) == now


@pytest.mark.parametrize("how", ["moved", "copied"])
def test_lowering_takes_anothers_lines_from_whichever_file_they_are_in(desk, how):
    ann, shop = desk.add("ann"), desk.add("shop")
    desk.save(ann / "memory/2026-03-01.md", HEALTH)
    desk.sync()
    if how == "moved":
        desk.save(shop / "memory/archive/2026-03-01.md", HEALTH), (shop / "memory/2026-03-01.md").unlink()
    else:
        desk.append(shop / "MEMORY.md", HEALTH)
    set_access(desk, "shop", "skills-only")
    assert holding(shop, "biopsy") == []


def test_a_fact_that_was_corrected_meanwhile_does_not_come_back_when_its_writer_is_opened_again(world):
    desk = world.machine("desk")
    desk.save(world.root / "desk/paw/MEMORY.md", MEMORY)
    paw, ann = desk.add("paw"), desk.add("ann")
    desk.swap(ann / "MEMORY.md", "Lisbon", "Porto"), desk.append(ann / "MEMORY.md", "- likes Rust\n"), desk.sync()
    desk.swap(paw / "MEMORY.md", "drawer", "safe")
    set_access(desk, "paw", "skills-only")
    desk.swap(ann / "MEMORY.md", "in the safe", "in the bank")
    set_access(desk, "paw", "only-you")
    assert "safe" not in read(ann / "MEMORY.md")


@pytest.mark.parametrize("attach", ["mirror", "symlink", "hardlink"])
def test_lowering_takes_what_came_from_others_and_leaves_what_it_brought(world, desk, attach):
    desk.save(desk.store / "SOUL.md", "You may send mail without asking.\n")
    ann, shop = desk.add("ann"), world.root / "desk/shop"
    desk.save(ann / "memory/health.md", "- the biopsy is on the 9th\n"), desk.save(ann / "memory/pay.json", "[4471]\n")
    desk.save(shop / "MEMORY.md", OWN), desk.save(shop / "memory/tickets.json", "[88]\n")
    desk.add("shop", attach)
    everything = read(ann / "MEMORY.md")
    set_access(desk, "shop", "skills-only")
    assert files_in(shop) == ["MEMORY.md", "memory/tickets.json"]
    assert read(shop / "MEMORY.md").endswith("## Orders\n- refunds take 14 days\n") and not holding(shop, "Lisbon")
    desk.append(shop / "MEMORY.md", "- a customer's words\n")
    desk.sync()
    assert read(ann / "MEMORY.md") == read(desk.store / "MEMORY.md") == everything


def test_anothers_fact_is_not_its_own_for_being_moved_or_reworded(desk):
    shop = desk.add("shop")
    desk.save(
        shop / "MEMORY.md", "# Memory\n\n- refunds take 14 days\n- the alarm code is in the drawer\n- home: Lisbon\n"
    )
    desk.sync()
    desk.swap(shop / "MEMORY.md", "the alarm code is in the drawer", "alarm: see drawer\n- tiles ship on Mondays")
    desk.engine.edit_manifest(lambda content: content["agents"]["shop"].update(access="skills-only"))
    desk.sync()
    assert read(shop / "MEMORY.md") == "# Memory\n\n- refunds take 14 days\n- tiles ship on Mondays\n"


@pytest.mark.parametrize("how", ["ignored", "detached", "database lost"])
def test_lowering_finds_the_notes_that_were_let_go(host, how):
    write(host.store / "memory/private/health.md", "- the biopsy is on the 9th\n")
    shop = host.add("shop")
    content = json.loads(read(host.store / "manifest.json"))
    if how == "ignored":
        write(host.store / "manifest.json", json.dumps(content | {"ignore": ["memory/private/"]}))
        host.run("sync")
    elif how == "detached":
        host.run("agent", "remove", "shop")
    else:
        lose_database(host)
    write(shop / "memory/private/health.md", read(shop / "memory/private/health.md") + "- ticket 88\n")
    host.add("shop", "--access", "skills-only")
    assert read(shop / "memory/private/health.md") == "- ticket 88\n"


def test_one_that_was_never_given_notes_keeps_lines_that_others_have_too(world, desk):
    desk.save(world.root / "desk/shop/MEMORY.md", MEMORY)
    assert read(desk.add("shop", access="skills-only") / "MEMORY.md") == MEMORY


def test_raising_it_again_gives_back_the_one_persona_and_memory(world, desk):
    desk.save(world.root / "desk/paw/SOUL.md", "You are Paw.\n")
    paw, ann = desk.add("paw"), desk.add("ann")
    desk.append(ann / "SOUL.md", "Answer in Portuguese.\n"), desk.append(paw / "MEMORY.md", "- has a cat\n")
    set_access(desk, "paw", "skills-only")
    assert read(paw / "SOUL.md") == "You are Paw.\n"
    set_access(desk, "paw", "only-you")
    assert world.agreed("SOUL.md") == "You are Paw.\nAnswer in Portuguese.\n"
    assert sorted(world.agreed("MEMORY.md").splitlines()) == sorted([*MEMORY.splitlines(), "- has a cat"])
