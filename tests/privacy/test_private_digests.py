"""A digest repeats the notes that it was made from, so it goes no further than they do."""

import json
import shutil

import pytest

from onemind_daemon.disk.door import Door
from onemind_daemon.history.forget import forget
from onemind_daemon.store.manifest import AgentEntry, Manifest
from tests.privacy.scenes import TOKEN, answer, edit_by_hand, qwenpaw_on, set_access
from tests.support.command import write
from tests.support.dreams import NODE, SOURCE, node, received, stored
from tests.support.mishaps import crash_after, holding, lose_database, set_in_manifest
from tests.support.world import files_in, read

TEA, KETTLES = node("The user drinks green tea."), "digest/wiki/kettles.md"
CLINIC = "memory/2026-01-02/clinic.md"


@pytest.fixture
def paw(desk):
    """It has distilled a note of another agent's."""
    paw = desk.add("paw", "auto", "qwenpaw")
    desk.save(desk.add("ann") / SOURCE, "- had tea\n")
    desk.save(paw / NODE, TEA)
    desk.sync()
    return paw


def ignore(machine, *patterns):
    edit_by_hand(machine, lambda content: content.update(ignore=list(patterns)))


def told(machine):
    return " ".join(f"{problem.message} {problem.remedy}" for problem in machine.problems())


@pytest.mark.parametrize("level", ["read-only", "team-only", "skills-only"])
def test_only_a_full_agent_gives_its_digest_and_only_a_reader_gets_the_others(world, desk, paw, level):
    desk.save(world.root / "desk/shop" / NODE, own := node("Refunds take 14 days."))
    shop = desk.add("shop", "auto", "qwenpaw", access=level)
    desk.sync()
    assert read(shop / NODE) == own and not holding(desk.store, "Refunds")
    assert read(shop / received()) == (TEA if level == "read-only" else None)
    set_access(desk, "shop", "full")
    assert read(paw / received("shop@desk")) == own


@pytest.mark.parametrize(
    "sees", [["digest/paw@desk/wiki/**"], ["digest/wiki/**"], ["digest/*", "!digest/personal/"]], ids=str
)
def test_sees_opens_what_it_names(desk, paw, sees):
    desk.save(paw / KETTLES, node("Kettles boil water."))
    shop = desk.add("shop", access="skills-only")
    set_access(desk, "shop", sees=sees)
    assert [place for place in files_in(shop) if "digest" in place] == [received(place=KETTLES)]


def test_seeing_the_notes_opens_no_digest():
    assert not Manifest(agents={"shop": AgentEntry(sees=("memory/**",))}).lets_see("shop", stored())


@pytest.mark.parametrize(
    "pattern", ["digest/", "digest/wiki/", "/digest/wiki/*.md", "**/digest/wiki", KETTLES, "digest/paw@desk/wiki/**"]
)
def test_ignore_takes_the_stores_spelling_and_the_workspaces(desk, paw, pattern):
    ignore(desk, pattern)
    desk.save(paw / KETTLES, node("Kettles boil water."))
    desk.sync()
    assert not holding(desk.store, "Kettles") and holding(paw, "Kettles") and told(desk) == ""


def test_an_ignored_daily_note_keeps_the_digest_in_from_its_first_save(desk, paw):
    ignore(desk, "clinic.md")
    desk.save(paw / CLINIC, "- the biopsy is on the 9th\n")
    desk.swap(paw / NODE, "the user said so", "coffee is banned until the biopsy")  # its link is yet to be added
    desk.step(full=False)
    desk.sync()
    assert not holding(desk.store, "biopsy") and "biopsy" in read(paw / NODE) and read(desk.store / stored()) == TEA
    assert '"!digest/paw@desk/" to share it' in told(desk)
    ignore(desk, "clinic.md", "digest/paw@desk/")
    assert told(desk) == ""
    ignore(desk)
    assert read(desk.store / stored()) == read(paw / NODE) and "biopsy" in read(paw / NODE) and not desk.conflicts()


@pytest.mark.parametrize("then", ["nothing", "its pattern goes", "the database is lost"])
def test_a_digest_stays_in_after_the_note_is_deleted_until_the_user_lets_it_go(host, then):
    paw = host.add("paw", "--framework", "qwenpaw")
    set_in_manifest(host, ignore=["clinic.md"])
    write(paw / CLINIC, "- the biopsy is on the 9th\n"), write(paw / NODE, node("The biopsy is soon."))
    host.run("sync", expect=None)
    (paw / CLINIC).unlink()
    if then == "its pattern goes":
        set_in_manifest(host, ignore=[])
    elif then == "the database is lost":
        lose_database(host)
    host.run("sync", expect=None)
    assert not holding(host.store, "biopsy") and "its digest stays in its workspace" in host.problems()
    set_in_manifest(host, ignore=["clinic.md", "!digest/paw@desk/"])
    host.run("sync")
    assert holding(host.store / "digest", "biopsy")
    set_in_manifest(host, ignore=["clinic.md"])
    host.run("sync")
    assert host.problems() == ""


def test_a_note_that_comes_and_goes_between_two_full_passes_keeps_the_digest_in(desk, paw):
    ignore(desk, "clinic.md")
    desk.save(paw / CLINIC, "- the biopsy is on the 9th\n")
    desk.engine.step([paw / CLINIC])
    (paw / CLINIC).unlink()
    desk.save(paw / KETTLES, node("The biopsy is soon."))
    desk.sync()
    assert not holding(desk.store, "biopsy")


def test_notes_from_another_folder_keep_the_digest_in_until_they_are_shared(desk, paw):
    desk.save(paw / "agent.json", json.dumps({"running": {"reme_light_memory_config": {"daily_dir": "journal"}}}))
    desk.save(diary := paw / "journal/2026-01-05.md", "- the biopsy is on the 9th\n")
    desk.save(paw / KETTLES, node("The biopsy is soon."))
    desk.sync()
    desk.save(paw / "agent.json", "{}")
    desk.sync()
    assert not holding(desk.store, "biopsy")
    diary.rename(paw / "memory" / diary.name)
    desk.sync()
    assert holding(desk.store / "digest", "biopsy")


def test_a_file_that_cites_an_ignored_note_stays_when_the_rest_travels(desk, paw):
    ignore(desk, "clinic.md")
    desk.save(paw / CLINIC, "- the biopsy is on the 9th\n")
    desk.save(paw / "digest/personal/health.md", node("The user awaits a biopsy.", SOURCE, f"{CLINIC}#Dates"))
    desk.save(paw / KETTLES, node("Kettles boil water."))
    desk.sync()
    assert not holding(desk.store, "Kettles")
    ignore(desk, "clinic.md", "!digest/paw@desk/")
    desk.sync()
    assert holding(desk.store / "digest", "Kettles") and not holding(desk.store, "biopsy") and told(desk) == ""


def test_an_ignored_note_that_the_job_does_not_read_stops_nothing(desk, paw):
    ignore(desk, "memory/private/")
    desk.save(paw / "memory/private/clinic.md", "- the biopsy is on the 9th\n")
    desk.save(paw / KETTLES, node("Kettles boil water."))
    desk.sync()
    assert holding(desk.store / "digest", "Kettles") and told(desk) == ""


@pytest.mark.parametrize("notes", ["ignored", "behind a link", "in another folder"])
def test_adoption_neither_plans_nor_shares_a_digest_of_unshared_notes(host, notes):
    elsewhere = {"running": {"reme_light_memory_config": {"daily_dir": "journal"}}}
    paw = qwenpaw_on(host, json.dumps(elsewhere if notes == "in another folder" else {}))
    write(paw / NODE, TEA)
    if notes == "ignored":
        write(paw / CLINIC, "- the biopsy is on the 9th\n"), set_in_manifest(host, ignore=["memory/2026-*"])
    elif notes == "behind a link":
        (paw / "memory").symlink_to(write(host.user / "vault/2026-01-02.md", "- had tea\n").parent)
    said = host.run("agent", "discover", "--yes", expect=None).stdout
    assert "qwenpaw" in said and "shares 1 note" not in said
    assert not holding(host.store, "green tea") and "its digest stays in its workspace" in host.problems()


def test_a_secret_stays_with_its_writer_until_it_is_accepted(desk, paw):
    desk.append(paw / NODE, f"- Orders go out with {TOKEN}\n- The shop is in Porto.\n")
    desk.sync()
    assert not holding(desk.store, TOKEN) and "Porto" in read(desk.store / stored()) and TOKEN in read(paw / NODE)
    answer(desk, "secret", "accept")
    assert TOKEN in read(desk.store / stored())


def test_forget_reaches_every_copy_and_a_file_that_was_kept_in(world, desk, paw):
    ignore(desk, "digest/wiki/")
    desk.save(paw / KETTLES, node("A kettle is for green tea."))
    forget(desk.engine, "green tea", ())
    assert not holding(world.root, "green tea") and "The user drinks" in read(desk.workspaces["ann"] / received())


@pytest.mark.parametrize("level", ["skills-only", "team-only"])
def test_lowering_takes_a_digest_of_others_notes_and_raising_returns_it_as_it_was(desk, paw, level):
    ignore(desk, "digest/wiki/")
    desk.save(paw / KETTLES, kettles := node("Kettles boil water."))
    mode = (paw / NODE).stat().st_mode
    set_access(desk, "paw", level)
    assert files_in(paw / "digest") == [] and read(desk.store / stored()) == TEA
    desk.save(paw / "digest/wiki/refunds.md", refunds := node("Refunds take 14 days."))
    desk.append(desk.store / stored(), "- It was said again.\n")
    desk.sync()
    assert files_in(paw / "digest") == ["wiki/refunds.md"]
    set_access(desk, "paw", "full")
    assert [read(paw / at) for at in (KETTLES, "digest/wiki/refunds.md")] == [kettles, refunds]
    assert read(paw / NODE) == TEA + "- It was said again.\n" and (paw / NODE).stat().st_mode == mode
    assert not desk.conflicts() and not holding(desk.store, "Kettles")


def test_a_crash_while_it_is_taken_out_deletes_nothing(desk, paw):
    def is_the_digest(_, location, *__):
        return location == paw / NODE

    crash_after(desk, Door, "edit", is_the_digest, lambda: set_access(desk, "paw", "skills-only"))
    set_access(desk, "paw", "full")
    assert read(paw / NODE) == read(desk.store / stored()) == TEA


def test_lowering_takes_what_the_same_agent_distilled_on_another_machine(world, desk, paw):
    other = (laptop := world.machine("laptop")).add("paw", "auto", "qwenpaw")
    world.settle()
    assert read(other / received()) == TEA
    set_access(laptop, "paw", "skills-only")
    world.settle()
    assert not holding(other, "green tea") and not holding(paw, "green tea") and read(desk.store / stored()) == TEA


def test_taking_the_notes_from_an_agent_that_leaves_takes_its_digest(desk, paw):
    desk.engine.take_notes_from("paw")
    assert not holding(paw, "green tea") and read(desk.store / stored()) == TEA


def test_lowering_leaves_what_it_brought(world, desk, paw):
    desk.save(world.root / "desk/shop" / NODE, own := node("Refunds take 14 days."))
    shop = desk.add("shop", "auto", "qwenpaw")
    set_access(desk, "shop", "skills-only")
    assert read(shop / NODE) == own and not holding(shop, "green tea")


def test_lowering_leaves_the_digest_of_an_agent_that_wrote_all_the_notes(desk):
    paw = desk.add("paw", "auto", "qwenpaw")
    desk.save(paw / SOURCE, "- had tea\n"), desk.save(paw / NODE, TEA)
    set_access(desk, "paw", "skills-only")
    assert read(paw / NODE) == TEA


def test_an_ignored_daily_note_counts_where_memory_is_a_link_into_the_store(desk, paw):
    ignore(desk, "clinic.md")
    shutil.rmtree(paw / "memory"), (paw / "memory").symlink_to(desk.store / "memory")
    desk.save(paw / CLINIC, "- the biopsy is on the 9th\n")
    desk.save(paw / KETTLES, node("The biopsy is soon."))
    desk.sync()
    assert holding(desk.store / "digest", "biopsy") == []
