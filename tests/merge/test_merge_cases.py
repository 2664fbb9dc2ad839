"""Markdown edited on two machines at once, and from a phone."""

import os
from dataclasses import dataclass
from pathlib import Path

import frontmatter
import pytest
import yaml

from onemind_daemon.store.erasure import RETENTION_DAYS
from tests.support.mishaps import holding
from tests.support.world import Machine, files_in, read

FILE = "MEMORY.md"
TEA, LISBON, MONDAYS = "- drinks green tea every morning\n", "- lives in Lisbon\n", "- ships releases on Mondays\n"
START = f"# Memory\n\n{TEA}{LISBON}{MONDAYS}"
CAT, BIKE, PIANO = "- has a cat called Miso\n", "- cycles to the office\n", "- is learning the piano\n"


@dataclass
class Pair:
    a: Machine
    b: Machine
    at_a: Path
    at_b: Path


@pytest.fixture
def two(world):
    def start(text=START, attach="mirror"):
        a = world.machine("a")
        a.save(a.store / FILE, text)
        at_a = a.add("ann", attach) / FILE
        b = world.machine("b")
        at_b = b.add("bob", attach) / FILE
        assert world.agreed(FILE) == text
        return Pair(a, b, at_a, at_b)

    return start


@pytest.fixture(params=["mirror", "hardlink", "symlink"])
def attach(request):
    return request.param


def both_save(world, pair, on_a, on_b):
    pair.a.save(pair.at_a, on_a)
    pair.b.save(pair.at_b, on_b)
    return world.agreed(FILE)


def test_sections_with_the_same_rules_and_fences_stay_whole(world, two, attach):
    one, other = (f"\n---\n\n## Notes on {line}\n\n```sh\n{line}\n```\n" for line in ("make test", "git push"))
    merged = both_save(world, two(attach=attach), START + one, START + other)
    assert merged in (START + one + other, START + other + one)
    assert not world.conflicts()


def test_a_heading_that_both_add_stands_once_over_both_their_blocks(world, two, attach):
    heading, (one, other) = "\n---\n\n## Session notes\n", (f"\n```sh\n{line}\n```\n" for line in ("make", "git push"))
    merged = both_save(world, two(attach=attach), START + heading + one, START + heading + other)
    assert merged in (START + heading + one + other, START + heading + other + one)
    assert not world.conflicts()


def test_both_append_done_at_one_place_and_it_stands_once(world, two, attach):
    assert both_save(world, two(attach=attach), START + "- done\n", START + "- done\n") == START + "- done\n"


def test_both_append_done_after_their_own_task_and_each_keeps_its_own(world, two):
    merged = both_save(world, two(), f"{START}{CAT}- done\n", f"{START}{BIKE}- done\n")
    assert f"{CAT}- done\n" in merged
    assert f"{BIKE}- done\n" in merged


def test_done_appended_after_seeing_the_other_done_stands_twice(world, two, attach):
    pair = two(attach=attach)
    pair.a.append(pair.at_a, "- done\n")
    world.settle()
    pair.b.append(pair.at_b, "- done\n")
    assert world.agreed(FILE) == START + "- done\n- done\n"


def test_one_repeated_line_of_several_is_deleted(world, two, attach):
    text = f"{TEA}- done\n{LISBON}- done\n{MONDAYS}- done\n"
    merged = both_save(world, two(text, attach), f"{TEA}- done\n{LISBON}{MONDAYS}- done\n", text + CAT)
    assert merged == f"{TEA}- done\n{LISBON}{MONDAYS}- done\n{CAT}"


@pytest.mark.parametrize("where", ["here", "elsewhere", "phone"])
def test_a_deleted_line_can_be_added_again(world, two, attach, where):
    pair, phone = two(attach=attach), world.phone()
    pair.a.swap(pair.at_a, LISBON, "")
    assert LISBON not in world.agreed(FILE)
    device, path = {"here": (pair.a, pair.at_a), "elsewhere": (pair.b, pair.at_b)}.get(
        where, (phone, phone.store / FILE)
    )
    device.save(path, START)
    assert world.agreed(FILE) == START


REORDERED = f"# Memory\n\n{LISBON}{MONDAYS}{TEA}"


def test_a_reorder_does_not_undo_a_deletion(world, two):
    assert both_save(world, two(), REORDERED, START.replace(TEA, "")) == f"# Memory\n\n{LISBON}{MONDAYS}"


def test_an_addition_follows_a_reorder(world, two):
    detail = "  - never after four o'clock\n"
    assert both_save(world, two(), REORDERED, START.replace(TEA, TEA + detail)) == REORDERED + detail


def test_a_rewrite_follows_a_reorder(world, two):
    assert both_save(world, two(), REORDERED, START.replace("green", "black")) == REORDERED.replace("green", "black")
    assert not world.conflicts()


@pytest.mark.parametrize("other", [(MONDAYS, TEA, LISBON), (LISBON, TEA, MONDAYS), (MONDAYS, LISBON, TEA)])
def test_two_reorders_double_nothing(world, two, other):
    merged = both_save(world, two(), REORDERED, "# Memory\n\n" + "".join(other))
    assert sorted(merged.splitlines()) == sorted(START.splitlines())
    assert not world.conflicts()


def test_a_total_rewrite_keeps_a_concurrent_addition(world, two):
    summary = "# About the user\n\nTea drinker, based in Portugal.\n"
    merged = both_save(world, two(), summary, START + CAT)
    assert merged.replace(CAT, "") == summary
    assert CAT in merged


@pytest.mark.parametrize("by_rename", [False, True])
def test_a_person_deletes_the_newest_line_in_the_store(world, two, attach, by_rename):
    pair = two(attach=attach)
    pair.b.append(pair.at_b, CAT)
    world.settle()
    pair.a.save(pair.a.store / FILE, START, by_rename)
    assert world.agreed(FILE) == START


@pytest.mark.parametrize("journal_first", [False, True])
def test_an_old_version_arrives_late(world, two, journal_first):
    pair = two()
    pair.b.append(pair.at_b, CAT)
    pair.b.sync()
    old = (pair.b.store / FILE).read_bytes(), world.state(pair.b, FILE)[0]
    for line in (BIKE, PIANO):
        pair.a.append(pair.at_a, line)
        pair.a.sync()
    if journal_first:
        world.deliver(pair.b, pair.a, only="journal")
        pair.a.sync()
    world.put(pair.a, FILE, *old)
    pair.a.sync()
    assert sorted(read(pair.at_a).splitlines()) == sorted((START + CAT + BIKE + PIANO).splitlines())
    assert sorted(world.agreed(FILE).splitlines()) == sorted((START + CAT + BIKE + PIANO).splitlines())


def test_a_phones_edit_is_seen_by_three_machines(world, two):
    two()
    world.machine("c").add("cy")
    world.settle()
    phone = world.phone()
    edited = START.replace(TEA, "").replace("Lisbon", "Lisbon, by the river") + f"\n{CAT}- ok\n"
    phone.save(phone.store / FILE, edited)
    world.exchange()
    assert world.agreed(FILE) == edited
    assert not world.conflicts()


def test_a_phone_edits_a_stale_version(world, two):
    pair, phone = two(), world.phone()
    for line in (CAT, BIKE):
        pair.a.append(pair.at_a, line)
        pair.a.sync()
    phone.save(phone.store / FILE, START.replace(TEA, PIANO + TEA).replace(MONDAYS, ""))
    assert world.agreed(FILE) == f"# Memory\n\n{PIANO}{TEA}{LISBON}{CAT}{BIKE}"


@pytest.mark.parametrize("journal_first", [False, True])
def test_a_state_that_no_daemon_recorded_arrives(world, two, journal_first):
    pair = two(attach="symlink")
    pair.b.append(pair.at_b, CAT)
    between = (pair.b.store / FILE).read_bytes(), world.state(pair.b, FILE)[0]
    pair.b.append(pair.at_b, BIKE)
    pair.b.sync()
    if journal_first:
        world.deliver(pair.b, pair.a, only="journal")
        pair.a.sync()
    world.put(pair.a, FILE, *between)
    pair.a.sync()
    assert world.agreed(FILE) == START + CAT + BIKE


def test_the_same_rewrite_twice_is_no_conflict(world, two, attach):
    moved = START.replace("Lisbon", "Porto")
    assert both_save(world, two(attach=attach), moved, moved + CAT) == moved + CAT
    assert not world.conflicts()


def test_neighbouring_rewrites_are_no_conflict(world, two, attach):
    merged = both_save(world, two(attach=attach), START.replace("Lisbon", "Porto"), START.replace("Mondays", "Fridays"))
    assert merged == START.replace("Lisbon", "Porto").replace("Mondays", "Fridays")
    assert not world.conflicts()


def test_different_rewrites_are_one_conflict_until_either_is_deleted(world, two, attach):
    pair = two(attach=attach)
    merged = both_save(world, pair, START.replace("Lisbon", "Porto"), START.replace("Lisbon", "Faro"))
    assert sorted(merged.splitlines()) == sorted([*START.replace("Lisbon", "Porto").splitlines(), "- lives in Faro"])
    (conflict,) = world.conflicts()
    assert (conflict.path, conflict.kind) == (FILE, "edit")
    assert {(side.machine, side.text) for side in conflict.sides} == {
        ("a", "- lives in Porto"),
        ("b", "- lives in Faro"),
    }

    pair.b.swap(pair.at_b, "- lives in Faro\n", "")
    assert world.agreed(FILE) == START.replace("Lisbon", "Porto")
    assert not world.conflicts()


@pytest.mark.parametrize("age_s", [5, 86_400])
def test_a_stale_buffer_saved_twice_deletes_nothing(world, two, age_s):
    pair = two()
    for line in (CAT, BIKE, PIANO):
        pair.b.append(pair.at_b, line)
        world.settle()
    world.time += age_s
    for buffer in (START + "- first thought of the day\n", START + "- first thought of the day\n- and a second one\n"):
        pair.a.save(pair.at_a, buffer, by_rename=True)
        assert sorted(world.agreed(FILE).splitlines()) == sorted((buffer + CAT + BIKE + PIANO).splitlines())


def test_a_buffer_outlasts_more_versions_than_are_remembered(world, two):
    pair = two()
    lines = [f"- observation number {number} of many\n" for number in range(120)]
    for number, line in enumerate(lines):
        pair.b.append(pair.at_b, line)
        pair.b.sync()
        world.deliver(pair.b, pair.a)
        pair.a.sync()
        if number == 30:
            buffer = read(pair.at_a)
    pair.a.save(pair.at_a, CAT + buffer)
    assert world.agreed(FILE) == CAT + START + "".join(lines)


def test_a_machine_returns_after_the_journal_was_packed(world, two):
    pair = two()
    pair.b.save(pair.at_b, START.replace(TEA, CAT + TEA).replace(MONDAYS, ""))
    pair.b.sync()
    lines = [f"- entry {number} while the other was away\n" for number in range(100)]
    for line in lines:
        pair.a.append(pair.at_a, line)
        pair.a.sync()
    assert len(files_in(pair.a.store / "_onemind")) < 50
    assert world.agreed(FILE) == f"# Memory\n\n{CAT}{TEA}{LISBON}" + "".join(lines)


@pytest.mark.parametrize("arrival", ["", START[:30], START[:-35]])
def test_an_empty_or_truncated_arrival_deletes_nothing(world, two, attach, arrival):
    pair = two(attach=attach)
    pair.a.save(pair.a.store / FILE, arrival, by_rename=True)
    assert world.agreed(FILE) == START


def test_a_long_file_cut_at_a_line_end_deletes_nothing(world, two):
    text = "".join(f"- fact number {number} worth keeping\n" for number in range(40))
    pair = two(text)
    pair.a.save(pair.a.store / FILE, "".join(text.splitlines(keepends=True)[:5]), by_rename=True)
    assert world.agreed(FILE) == text


@pytest.mark.parametrize("second", ["machine", "phone"])
def test_two_devices_start_the_same_daily_note(world, two, second):
    pair, phone, note = two(), world.phone(), "memory/2026-01-02.md"
    template = "---\nkind: daily\n---\n# 2026-01-02\n\n## Morning\n\n{}\n## Evening\n\n{}"
    pair.a.save(pair.a.workspaces["ann"] / note, template.format(TEA, CAT))
    pair.a.sync()
    device, folder = (pair.b, pair.b.workspaces["bob"]) if second == "machine" else (phone, phone.store)
    device.save(folder / note, template.format(BIKE, PIANO))
    merged = world.agreed(note)
    morning, evening = merged.split("## Evening")
    assert morning.startswith("---\nkind: daily\n---\n# 2026-01-02\n\n## Morning\n\n")
    assert [merged.count(part) for part in ("---", "# 2026", "## Morning")] == [2, 1, 1]
    assert (morning.count(TEA), morning.count(BIKE), evening.count(CAT), evening.count(PIANO)) == (1, 1, 1, 1)
    assert not world.conflicts()


HEADED = "---\ntitle: Notes\nstatus: draft\ntags:\n  - home\n---\n" + START


def test_edits_to_different_frontmatter_keys_both_hold(world, two):
    merged = both_save(world, two(HEADED), HEADED.replace("Notes", "Diary"), HEADED.replace("draft", "final"))
    assert frontmatter.loads(merged).metadata == {"title": "Diary", "status": "final", "tags": ["home"]}
    assert not world.conflicts()


@pytest.mark.parametrize("edit", [("status: draft", "status: {}"), ("tags:", "owner: {}\ntags:")])
def test_edits_to_one_frontmatter_key_still_parse_and_are_a_conflict(world, two, edit):
    pair, (old, new) = two(HEADED), edit
    merged = both_save(world, pair, HEADED.replace(old, new.format("one")), HEADED.replace(old, new.format("two")))
    keys = [key.value for key, _ in yaml.compose(merged.split("---\n")[1]).value]
    assert len(keys) == len(set(keys))
    (conflict,) = world.conflicts()
    assert {side.text.split(": ")[1] for side in conflict.sides} == {"one", "two"}

    pair.a.swap(pair.at_a, ": one" if ": one" in merged else ": two", ": three")
    assert world.agreed(FILE) == HEADED.replace(old, new.format("three"))
    assert not world.conflicts()


@pytest.mark.parametrize(
    ("line", "corrected"),
    [
        ("- the dentist is on Tuesday at ten\n", "- the dentist is on Thursday at eleven\n"),
        ("- 用户喜欢在早上喝绿茶\n", "- 用户喜欢在早上喝红茶\n"),
    ],
)
def test_correcting_another_agents_newest_line_replaces_it(world, two, attach, line, corrected):
    pair = two(attach=attach)
    pair.b.append(pair.at_b, line)
    world.settle()
    pair.a.swap(pair.at_a, line, corrected)
    assert world.agreed(FILE) == START + corrected


def test_alike_lines_of_one_log_are_not_taken_for_corrections(world, two):
    log = "# Log\n\n- nightly backup finished on host one\n"
    pair = two(log)
    pair.b.append(pair.at_b, "- nightly backup finished on host two\n")
    world.settle()
    pair.a.save(pair.at_a, log + "- nightly backup finished on host six\n")
    assert world.agreed(FILE).count("nightly") == 3


def test_deleting_all_that_has_come_since_ones_own_save_is_a_doubt_until_it_is_repeated(world, two):
    pair = two()
    for line in (CAT, BIKE):
        pair.b.append(pair.at_b, line)
        world.settle()
    pair.a.swap(pair.at_a, f"{MONDAYS}{CAT}{BIKE}", "")
    assert world.agreed(FILE) == START.replace(MONDAYS, "") + CAT + BIKE
    assert [line.text + "\n" for doubt in world.doubts(FILE) for line in doubt.kept] == [CAT, BIKE]
    pair.a.swap(pair.at_a, f"{CAT}{BIKE}", "")
    assert (world.agreed(FILE), world.doubts(FILE)) == (START.replace(MONDAYS, ""), [])


def test_a_repeated_save_spares_a_line_that_came_after_the_doubt(world, two):
    pair = two()
    pair.b.append(pair.at_b, CAT)
    world.settle()
    pair.b.append(pair.at_b, BIKE)
    pair.b.sync()
    world.deliver(pair.b, pair.a)
    pair.a.swap(pair.at_a, f"{MONDAYS}{CAT}", "")
    pair.a.sync()
    pair.a.save(pair.at_a, START.replace(MONDAYS, ""))
    assert BIKE in world.agreed(FILE)


def test_a_deletion_spares_a_line_that_the_writer_never_read(world, two):
    pair = two()
    buffer = read(pair.at_a)
    pair.b.append(pair.at_b, CAT)
    pair.b.sync()
    world.deliver(pair.b, pair.a)
    pair.a.step()
    pair.a.save(pair.at_a, buffer.replace(TEA, ""), by_rename=True)
    assert world.agreed(FILE) == START.replace(TEA, "") + CAT


def test_a_line_kept_out_of_doubt_can_be_deleted_once_more(world, two):
    pair = two()
    pair.b.append(pair.at_b, CAT)
    world.settle()
    pair.a.swap(pair.at_a, CAT, PIANO)
    assert CAT in world.agreed(FILE)
    pair.a.swap(pair.at_a, CAT, "")
    assert world.agreed(FILE) == START + PIANO


def test_machines_on_one_mount_record_a_linked_write_once(world):
    a = world.machine("a")
    a.save(a.store / FILE, START)
    linked = a.add("ann", "symlink") / FILE
    b = world.machine("b", store=a.store)
    b.add("bob")
    world.settle()
    a.append(linked, CAT)
    b.step()
    a.append(linked, BIKE)
    a.step()
    assert world.agreed(FILE) == START + CAT + BIKE


@pytest.mark.parametrize("mtime", ["rounded", "rewritten"])
def test_a_client_that_changes_mtimes_loses_nothing(world, two, mtime):
    pair = two()
    pair.b.append(pair.at_b, CAT)
    pair.b.sync()
    data, time_ns = (pair.b.store / FILE).read_bytes(), world.state(pair.b, FILE)[0]
    pair.a.append(pair.at_a, BIKE)
    world.deliver(pair.b, pair.a, only="journal")
    pair.a.sync()
    world.put(pair.a, FILE, data, time_ns // 10**9 * 10**9 if mtime == "rounded" else int(pair.a.clock.now() * 1e9))
    assert sorted(world.agreed(FILE).splitlines()) == sorted((START + CAT + BIKE).splitlines())


def test_another_machine_decides_a_deletion_whose_observer_never_returns(world, two):
    pair = two()
    pair.b.save(pair.b.store / FILE, START.replace(TEA, ""), by_rename=True)
    for _ in range(2):
        pair.b.step()
        world.time += 1
    world.deliver(pair.b, pair.a, only="journal")
    pair.a.step()
    assert TEA in read(pair.at_a)
    world.time += 60
    pair.a.step()
    assert read(pair.at_a) == START.replace(TEA, "")


def test_a_stale_rewrite_is_a_conflict_and_one_that_builds_on_the_other_is_not(world, two):
    pair = two()
    pair.b.swap(pair.at_b, "Lisbon", "Porto")
    pair.b.swap(pair.at_b, "Mondays", "Fridays")
    world.settle()
    pair.a.swap(pair.at_a, "Porto", "Porto now")
    assert "Lisbon" not in world.agreed(FILE)
    assert not world.conflicts()

    buffer = read(pair.at_a)
    pair.b.swap(pair.at_b, "green", "black")
    pair.b.sync()
    world.deliver(pair.b, pair.a)
    pair.a.sync()
    pair.a.save(pair.at_a, buffer.replace("green", "mint"))
    assert all(kind in world.agreed(FILE) for kind in ("black", "mint"))
    assert len(world.conflicts()) == 1


def test_a_deletion_is_not_taken_for_a_reorder_of_the_version_before(world, two, attach):
    pair = two(attach=attach)
    reordered = f"# Memory\n\n{MONDAYS}{TEA}{LISBON}"
    pair.a.save(pair.at_a, reordered + CAT)
    assert world.agreed(FILE) == reordered + CAT
    pair.b.save(pair.at_b, reordered)
    assert world.agreed(FILE) == reordered


@pytest.mark.parametrize(
    ("other", "times"), [(f"# Todo\n{TEA}{MONDAYS}", 0), (f"# Todo\n{TEA}{MONDAYS}- Bob\n{BIKE}", 1)]
)
def test_a_short_line_that_is_moved_beside_a_new_one_is_still_the_same_line(world, two, other, times):
    pair = two(f"# Todo\n- Bob\n{TEA}{MONDAYS}")
    assert both_save(world, pair, f"# Todo\n{TEA}{MONDAYS}- Bob\n{CAT}", other).count("Bob") == times


@pytest.mark.parametrize("attach", ["symlink", "hardlink"])
def test_a_line_typed_through_a_link_is_not_one_that_came_and_went_elsewhere(world, two, attach):
    pair = two(attach=attach)
    pair.b.save(pair.b.store / FILE, START.replace(TEA, CAT + TEA), by_rename=True)
    pair.b.sync()
    pair.b.save(pair.at_b, START)
    pair.b.sync()
    pair.a.save(pair.at_a, START + CAT + BIKE)
    world.deliver(pair.b, pair.a, only="journal")
    assert world.agreed(FILE) == START + CAT + BIKE


def test_a_reorder_can_be_undone_after_a_line_was_deleted(world, two):
    pair = two()
    pair.a.save(pair.at_a, f"# Memory\n\n{MONDAYS}{TEA}")
    world.agreed(FILE)
    pair.b.save(pair.at_b, undone := f"# Memory\n\n{TEA}{MONDAYS}")
    assert world.agreed(FILE) == undone


def test_a_line_seen_ahead_of_its_journal_stays_deleted_however_late_that_record_comes(world, two):
    pair = two()
    for line in (BIKE, CAT):
        pair.a.append(pair.at_a, line)
        pair.a.sync()
    world.deliver(pair.a, pair.b, only="plain")
    pair.b.sync()
    pair.a.save(pair.at_a, START + BIKE)
    pair.a.sync()
    for days in (RETENTION_DAYS + 2, 2):
        world.time += days * 86_400
        pair.a.sync()
    assert holding(pair.a.store, CAT.strip())
    assert world.agreed(FILE) == START + BIKE


def test_a_deletion_through_a_link_is_not_taken_for_the_state_of_a_second_ago(world, two):
    pair = two(attach="hardlink")
    pair.a.append(pair.at_a, CAT)
    os.utime(pair.at_a, (whole_second := round(pair.a.clock.now()), whole_second))
    pair.a.sync()
    pair.a.append(pair.at_a, BIKE)
    pair.a.sync()
    pair.a.save(pair.at_a, START + CAT, by_rename=True)
    assert world.agreed(FILE) == START + CAT


@pytest.mark.parametrize("after", [TEA, "Vienna\n"], ids=["elsewhere", "where the phone adds next"])
def test_a_phone_does_not_delete_what_was_added_to_its_file_before_the_daemon_looked(world, two, after):
    pair, phone = two(attach="symlink"), world.phone()
    phone.append(phone.store / FILE, CAT + "- takes the night train to Vienna\n")
    world.deliver(phone, pair.a)
    pair.a.swap(pair.at_a, after, after + BIKE)
    pair.a.sync()
    phone.append(phone.store / FILE, PIANO)
    world.deliver(phone, pair.a)
    merged = world.agreed(FILE)
    assert [merged.count(line) for line in (CAT, BIKE, PIANO)] == [1, 1, 1]


def seen_elsewhere_first(world, pair, text):
    """Saved through a hard link, and delivered before a's daemon has looked."""
    pair.a.save(pair.at_a, text)
    world.deliver(pair.a, pair.b, only="plain")
    pair.b.sync()


@pytest.mark.parametrize("only", ["journal", None])
def test_a_deletion_through_a_link_holds_though_another_machine_saw_it_first(world, two, only):
    pair = two(attach="hardlink")
    pair.a.append(pair.at_a, CAT + BIKE)
    pair.a.sync()
    seen_elsewhere_first(world, pair, START + BIKE)
    pair.b.append(pair.at_b, PIANO)
    pair.b.sync()
    world.deliver(pair.b, pair.a, only)
    assert world.agreed(FILE) == START + BIKE + PIANO


@pytest.mark.parametrize("later", [START + BIKE, START + CAT.replace("Miso", "Mochi") + BIKE, START + BIKE + CAT])
def test_a_save_through_a_link_that_others_have_built_on_is_not_made_again(world, two, later):
    pair = two(attach="hardlink")
    seen_elsewhere_first(world, pair, START + CAT + BIKE)
    world.time += 60
    pair.b.save(pair.at_b, later)
    pair.b.sync()
    world.deliver(pair.b, pair.a)
    assert world.agreed(FILE) == later
    assert not world.conflicts()
