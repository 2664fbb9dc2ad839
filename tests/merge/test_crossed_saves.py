"""Saves that cross one another on their way, or come from a device with no daemon."""

import os

import pytest

from onemind_daemon.merge.records import Kind, Record, Stamp, digest_of
from onemind_daemon.merge.writes import Candidate, Source, Write
from tests.support.turns import Note
from tests.support.world import read

FILE, COPY = "memory/note.md", "memory/note.sync-conflict-20260101-000000-ABCDEFG.md"
START = "# Notes\n- Marta lives in Lisbon\n- The invoice 4711 is open\n"
CAT, BIKE = "- Her cat is called Miso\n", "- Rui cycles to the Baixa office\n"


@pytest.fixture
def desk(world):
    machine = world.machine("desk", agents=[("ann", "mirror"), ("cy", "hardlink")])
    machine.save(machine.store / FILE, START)
    machine.sync()
    return machine


def kept(world):
    return [line.text + "\n" for doubt in world.doubts(FILE) for line in doubt.kept]


def test_a_second_save_that_is_found_with_the_first_can_change_its_lines(world, desk):
    desk.append(file := desk.workspaces["ann"] / FILE, CAT)
    desk.swap(file, "Miso", "Mochi", by_rename=True)
    assert world.agreed(FILE) == START + CAT.replace("Miso", "Mochi")


def test_a_conflict_copy_rewords_a_line_and_lists_one_that_it_lacks(world, desk):
    desk.save(desk.store / COPY, "# Notes\n- The invoice 4711 is paid\n")
    assert world.agreed(FILE) == START.replace("open", "paid")
    assert kept(world) == ["- Marta lives in Lisbon\n"]


def test_a_stale_save_through_a_link_keeps_what_came_while_the_plain_file_was_away(world, desk):
    (desk.store / FILE).rename(desk.store / f"{FILE}.conflict1")
    desk.save(desk.store / f"{FILE}.conflict2", START + CAT)
    assert world.agreed(FILE) == START + CAT
    desk.save(desk.workspaces["cy"] / FILE, START.replace("Lisbon\n", "Lisbon\n" + BIKE), by_rename=True)
    assert CAT in world.agreed(FILE) and BIKE in world.agreed(FILE)


@pytest.mark.parametrize("meanwhile", [2, 40])
def test_a_phone_that_saves_twice_while_it_is_behind_deletes_nothing(world, desk, meanwhile):
    desk.append(desk.workspaces["ann"] / FILE, CAT)
    facts, text = [f"- Parcel {1000 + number} was delivered\n" for number in range(meanwhile)], world.agreed(FILE)
    for fact in facts:
        desk.append(desk.workspaces["ann"] / FILE, fact)
        desk.sync()
    for addition in (BIKE, "- The garden needs 80 bulbs\n"):
        world.put(desk, FILE, (text := text + addition).encode(), int(desk.clock.now() * 1e9))
        desk.sync()
    assert sorted(world.agreed(FILE).splitlines(keepends=True)) == sorted([*text.splitlines(keepends=True), *facts])


def test_a_rewording_that_outruns_its_journal_is_never_shown_beside_the_old_line(world, desk):
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    world.settle()
    desk.swap(desk.workspaces["ann"] / FILE, "open", "paid")
    desk.sync()
    world.deliver(desk, laptop, only="plain")
    laptop.step()
    assert read(laptop.workspaces["bob"] / FILE) == START.replace("open", "paid")


def test_a_stale_save_of_a_deleted_note_doubles_nothing_when_an_edit_brings_it_back(world, desk):
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    world.settle()
    laptop.append(laptop.workspaces["bob"] / FILE, BIKE)
    buffer = read(desk.workspaces["ann"] / FILE)
    os.unlink(desk.workspaces["cy"] / FILE)
    desk.sync()
    desk.save(desk.workspaces["ann"] / FILE, buffer + CAT)
    assert sorted(world.agreed(FILE).splitlines()) == sorted((START + CAT + BIKE).splitlines())


def test_beginning_a_note_that_came_a_moment_ago_keeps_both_and_says_so(world):
    machine = world.machine("desk", agents=[("ann", "mirror"), ("bob", "mirror")])
    machine.save(machine.workspaces["bob"] / FILE, CAT)
    machine.sync()
    read(machine.workspaces["ann"] / FILE)  # an indexer
    machine.save(machine.workspaces["ann"] / FILE, BIKE)
    assert sorted(world.agreed(FILE).splitlines(keepends=True)) == [CAT, BIKE]
    assert kept(world) == [CAT]


def test_two_rewordings_that_only_share_the_old_words_are_a_doubt():
    note = Note("# Notes\n- Ask Tavares whether the 4711 order is late\n", knows_opening=False)
    note.save("bob", "# Notes\n- On Tavares, 4711: cancelled\n")
    note.save("ann", "# Notes\n- On Tavares, 4711: shipped\n")
    assert note.doubted() == {"dropped": ["- On Tavares, 4711: cancelled"]}


def test_a_new_code_block_takes_no_fences_from_one_that_stays(world, desk):
    old, new = "## Backup\n\n```\nrsync -a home nas\n```\n\n", "## Printer\n\n```\nlpadmin -p laser\n```\n\n"
    desk.save(desk.workspaces["ann"] / FILE, old + START)
    desk.sync()
    desk.save(desk.store / COPY, new + START.replace("Lisbon", "Lisbon, in Alfama"))
    assert old in world.agreed(FILE) and new in world.agreed(FILE)


def test_a_late_file_that_changes_no_line_beats_a_deletion_only_until_its_journal_comes():
    document, data = Note(START).document, START.encode()
    before, stamp = document.merged, Stamp(digest_of(data), 1)
    document.remove(before, "ann")
    document.capture(Write(data, [Candidate(before)], Source.UNKNOWN, stamp=stamp))
    assert document.content(document.merged) == data
    document.add(Record(id="late", kind=Kind.PUT, parents=before.heads, clock=2, stamp=stamp))
    document.review()
    assert document.content(document.merged) is None


def test_a_save_through_a_link_can_delete_a_line_that_crossed_its_last_save(world, desk):
    laptop, link = world.machine("laptop"), desk.workspaces["cy"] / FILE
    world.settle()
    desk.append(link, BIKE)
    desk.step()
    world.time += 5
    laptop.save(laptop.store / FILE, START + CAT)
    world.deliver(laptop, desk, "plain")
    desk.save(link, START)
    desk.step(), desk.step()
    world.time += 1
    desk.swap(link, CAT, "", by_rename=True)
    assert world.agreed(FILE) == START


def test_two_saves_that_go_back_to_one_text_hours_apart_do_not_hide_a_doubt(world, desk):
    laptop = world.machine("laptop", agents=[("bob", "hardlink")])
    world.settle()
    desk.save(desk.store / FILE, START + CAT, by_rename=True)
    desk.step()
    world.time += 700
    desk.save(desk.store / COPY, START)
    desk.sync()
    for text in (START + BIKE, START):
        world.time += 3600
        laptop.save(laptop.workspaces["bob"] / FILE, text)
        laptop.sync()
    assert (world.agreed(FILE), kept(world)) == (START + CAT, [CAT])


def test_a_line_that_returns_in_doubt_after_another_save_deleted_it_is_listed():
    note = Note(START, agents=("ann", "bob", "cy"), knows_opening=False)
    paid = note.save("ann", START.replace("open", "paid") + CAT)
    note.document.overwrite(paid.replace("- The invoice 4711 is paid\n", "").encode(), "cy")
    assert "paid" in note.save("bob", START.replace("open", "paid") + BIKE)
    assert note.doubted()["applied"] == ["- The invoice 4711 is paid"]


def test_a_summary_stands_for_a_line_whose_earlier_wordings_were_deleted_meanwhile():
    note = Note(START, agents=("ann", "bob", "cy"))
    wordings = [f"- Invoice 5820 from Acme, order 7741 by Rui, is {state}\n" for state in ("due", "late", "disputed")]
    for line in wordings[:2]:
        note.save("ann", note.read("ann") + line)
        note.save("ann", START)
    text = note.save("ann", START + wordings[2])
    note.read("bob"), note.read("cy")
    note.document.overwrite(text.replace("disputed", "withdrawn").encode(), "cy")
    note.save("bob", START.replace("# Notes\n", "# Notes\n- Ask Rui about 7741 and 5820, Acme (disputed)\n"))
    assert note.document.conflicts()


def test_a_doubt_over_a_dropped_line_lists_the_words_that_another_save_gave_it():
    note = Note(START, knows_opening=False)
    note.save("ann", START + CAT)
    with_cat = note.document.merged
    note.save("bob", START)
    note.document.capture(Write((START + CAT.replace("Miso", "Mochi")).encode(), [Candidate(with_cat)], agent="cy"))
    assert note.doubted()["kept"] == ["- Her cat is called Mochi"]


def test_a_doubt_over_a_summary_lists_what_another_save_made_of_a_line_in_it():
    vet, note = "- The vet for Miso is Sousa, on Mondays", Note(START, knows_opening=False)
    summary = "- Vets are Sousa for Miso, Almeida for Rex, Costa for Tico and Braga for Nina"
    note.save("bob", f"{START}{vet}\n")
    with_vet = note.document.merged
    note.save("bob", f"{START}{summary}\n")
    note.save("ann", START + "- Each week, take Miso to see Sousa\n")
    assert (note.doubted(), note.document.conflicts()) == ({"kept": [summary]}, [])
    corrected = vet.replace("Mondays", "Fridays")
    note.document.capture(Write(f"{START}{corrected}\n".encode(), [Candidate(with_vet)], agent="cy"))
    assert note.doubted() == {"kept": [summary, corrected]}


def test_a_doubt_lists_a_line_once_that_was_reworded_and_worded_back():
    note = Note(START, knows_opening=False)
    for line in (CAT, CAT.replace("Miso", "Mochi"), CAT):
        note.save("bob", START + line)
    note.save("ann", START + BIKE)
    assert note.doubted() == {"kept": [CAT.strip()]}


def test_giving_a_doubted_line_its_earlier_words_back_settles_the_doubt():
    note, mochi = Note(START, knows_opening=False), CAT.replace("Miso", "Mochi")
    note.save("bob", START + CAT), note.save("bob", START + mochi)
    text = note.save("ann", START + BIKE)
    assert note.doubted() == {"kept": [mochi.strip()]}
    note.document.overwrite(text.replace(mochi, CAT).encode(), "bob")
    assert note.doubted() == {}
