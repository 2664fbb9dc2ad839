"""A copy of the manifest names the version that it was made from."""

import json
import random

import pytest

from onemind_daemon.merge.diff.grammar import JSON_KEYS
from onemind_daemon.merge.diff.json_keys import BASE_KEY
from onemind_daemon.sync.manifest_edits import switch_skills
from onemind_daemon.text.json_edits import put_first
from onemind_daemon.text.lenient_json import parse_object
from tests.support.command import write_skill
from tests.support.world import read
from tests.text.test_json_edits import any_value, typed_by_hand

MANIFEST = "manifest.json"
either_way_of_saving = pytest.mark.parametrize("by_rename", [False, True])


@pytest.fixture
def a(world):
    machine = world.machine("a")
    for name in ("pdf", "news", "maps", "tides"):
        write_skill(machine.store, name)
    machine.add("ann")
    switch(machine, pdf=True)
    return machine


@pytest.fixture
def b(world, a):
    machine = world.machine("b")
    world.settle()
    a.step(), machine.step()
    return machine


def switch(machine, **skills):
    machine.sync()
    machine.engine.edit_manifest(switch_skills("ann", skills))


def opened(device):
    return json.loads(read(device.store / MANIFEST))


def save(device, buffer, by_rename=True, **skills):
    switch_skills("ann", skills)(buffer)
    device.world.time += 1
    device.save(device.store / MANIFEST, json.dumps(buffer), by_rename)
    if device in device.world.machines:
        device.sync()


def enabled(world):
    world.settle()
    assert not world.conflicts() and not any(m.engine.document(MANIFEST).doubts() for m in world.machines)
    (text,) = {read(machine.store / MANIFEST) for machine in world.machines}
    return sorted(json.loads(text)["agents"]["ann"]["skills"])


@either_way_of_saving
def test_a_stale_buffer_changes_only_what_was_changed_in_it(world, a, b, by_rename):
    buffer = opened(a)
    switch(b, news=True)
    world.settle()
    switch(a, maps=True)
    save(a, buffer, by_rename, pdf=False)
    assert enabled(world) == ["maps", "news"]


@either_way_of_saving
def test_a_fresh_buffer_can_replace_the_newest_switch(world, a, b, by_rename):
    switch(b, news=True)
    world.settle()
    save(a, opened(a), by_rename, news=False, maps=True)
    assert enabled(world) == ["maps", "pdf"]


@either_way_of_saving
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"news": True}, {"news": False}, ["pdf"]),
        ({"pdf": False}, {"pdf": True}, ["pdf"]),
        ({"news": True, "maps": True}, {"news": False}, ["maps", "pdf"]),
    ],
)
def test_an_editor_saves_twice_from_one_buffer(world, a, b, by_rename, first, second, expected):
    save(a, buffer := opened(a), by_rename, **first)
    switch(b, tides=True)
    world.settle()
    save(a, buffer, by_rename, **second)
    assert enabled(world) == [*expected, "tides"]


def test_a_second_save_corrects_the_value_that_the_first_set(world, a):
    entry = (buffer := opened(a))["agents"]["ann"]
    for entry["access"] in ("read-only", "skills-only"):
        save(a, buffer)
    assert (enabled(world), opened(a)["agents"]["ann"]["access"]) == (["pdf"], "skills-only")


@either_way_of_saving
def test_two_buffers_of_one_version_both_count(world, a, by_rename):
    one, other = opened(a), opened(a)
    save(a, one, by_rename, news=True)
    save(a, other, by_rename, maps=True)
    assert enabled(world) == ["maps", "news", "pdf"]


def test_a_buffer_from_many_versions_ago_is_known(world, a):
    buffer = opened(a)
    for number in range(61):
        save(a, opened(a), news=number % 2 == 0)
    save(a, buffer, pdf=False)
    assert enabled(world) == ["news"]


def test_a_phone_names_its_base_too(world, a, b):
    buffer = opened(phone := world.phone())
    switch(a, news=True)
    world.settle()
    save(phone, buffer, pdf=False, maps=True)
    assert enabled(world) == ["maps", "news"]


def test_a_manifest_ahead_of_its_journal_takes_nothing_away_meanwhile(world, a, b):
    a.engine.edit_manifest(lambda content: content.update(ignore=["memory/private/**"]))
    switch(b, news=True)
    world.deliver(b, a, "plain")
    a.sync()
    assert (a.engine.manifest.ignore, a.engine.document(MANIFEST).doubts()) == (("memory/private/**",), [])
    save(a, opened(a), news=False)
    assert enabled(world) == ["pdf"]


@pytest.mark.parametrize("key", [None, "", 7, "oops", ["x"], "00000000-000000000000"])
def test_a_manifest_with_no_key_of_ours_means_what_it_says_and_gets_one(world, a, key):
    switch(a, news=True)
    save(a, {"agents": {}} | ({} if key is None else {BASE_KEY: key}), maps=True)
    assert (enabled(world), a.problems()) == (["maps"], [])
    buffer = opened(a)
    switch(a, tides=True)
    save(a, buffer, maps=False)
    assert enabled(world) == ["tides"]


def test_a_read_only_manifest_goes_without_a_key(a):
    a.save(file := a.store / MANIFEST, text := '{"agents": {"ann": {"skills": ["news"]}}}')
    file.chmod(0o444)
    a.sync()
    assert (read(file), a.problems(), a.engine.manifest.entry("ann").skills) == (text, [], ("news",))


def test_the_key_moves_no_comment_and_changes_no_setting():
    for seed in range(500):
        chance = random.Random(seed)
        text = typed_by_hand(chance, any_value(chance, 3, dict))
        keyed = put_first(text, BASE_KEY, "k")
        assert parse_object(keyed) == parse_object(text) | {BASE_KEY: "k"}, seed
        assert JSON_KEYS.split(keyed) == JSON_KEYS.split(text) or not parse_object(text), seed


def test_a_conflict_copy_names_its_base_too(world, a):
    a.sync()
    switch_skills("ann", {"pdf": False, "news": True})(buffer := opened(a))
    a.save(a.store / "manifest.sync-conflict-20260101-000000-ABCDEFG.json", json.dumps(buffer))
    world.settle()
    assert opened(a)["agents"]["ann"]["skills"] == ["news"]


def save_while_the_daemon_runs(machine, buffer, **skills):
    switch_skills("ann", skills)(buffer)
    machine.world.time += 0.5
    machine.save(machine.store / MANIFEST, json.dumps(buffer, indent=2) + "\n", by_rename=True)
    machine.step()


def test_whoever_opens_a_hand_edit_can_take_it_back(world, a, b):
    save_while_the_daemon_runs(a, buffer := opened(a), news=True, pdf=False)
    assert opened(a)[BASE_KEY] != buffer[BASE_KEY]
    world.deliver(a, b)
    b.step()
    save_while_the_daemon_runs(b, opened(b), news=False, maps=True)
    assert enabled(world) == ["maps"]


def test_a_stale_buffer_does_not_undo_the_hand_edits_of_another_machine(world, a, b):
    stale, buffer = opened(b), opened(a)
    for skill in ("news", "maps"):
        save_while_the_daemon_runs(a, buffer, **{skill: True})
        world.deliver(a, b)
        b.step()
    save_while_the_daemon_runs(b, stale, maps=True)
    assert enabled(world) == ["maps", "news", "pdf"]


def test_saving_a_buffer_again_unchanged_changes_nothing(world, a, b):
    save(a, buffer := opened(a), news=True)
    switch(a, news=False, maps=True)
    save(a, buffer)
    assert enabled(world) == ["maps", "pdf"]


def test_taking_a_hand_edit_back_does_not_wait_for_other_files(world, a, b):
    save_while_the_daemon_runs(a, buffer := opened(a), news=True)
    a.append(a.store / "skills/maps/SKILL.md", "Fold it up.\n")
    save_while_the_daemon_runs(a, buffer, news=False)
    save_while_the_daemon_runs(a, buffer, maps=True)
    assert enabled(world) == ["maps", "pdf"]


def test_a_buffer_s_last_save_is_known_after_many_other_changes(world, a):
    save(a, buffer := opened(a), news=True)
    for number in range(20):
        switch(a, news=False, tides=number % 2 == 0)
    save(a, buffer, maps=True)
    assert enabled(world) == ["maps", "pdf"]


def test_a_hand_edit_that_only_repeats_a_command_gets_its_own_key(world, a, b):
    buffer = opened(a)
    switch(a, news=True)
    save_while_the_daemon_runs(a, buffer, news=True)
    assert opened(a)[BASE_KEY] != buffer[BASE_KEY]
    world.settle()
    switch(b, news=False)
    assert enabled(world) == ["pdf"]


def test_a_switch_by_hand_is_not_taken_for_the_old_one_that_a_late_manifest_shows(world, a, b):
    switch(a, pdf=False)
    buffer = opened(a)
    switch(a, maps=True)
    world.deliver(a, b, "plain")
    b.step()
    switch(b, news=True)
    world.deliver(b, a, "plain")
    a.step()
    save(a, buffer, by_rename=False, pdf=True)
    assert enabled(world) == ["maps", "news", "pdf"]


def test_a_manifest_ahead_of_its_journal_is_not_joined_to_an_earlier_switch(world, a, b):
    c = world.machine("c")
    world.settle()
    switch(a, news=True, tides=True, pdf=False)
    switch(a, news=False)
    world.deliver(a, c, "journal")
    switch(a, news=True, tides=False, pdf=True, maps=True)
    world.deliver(a, b, "plain")
    b.sync()
    for machine in (a, c):
        world.deliver(b, machine, "journal")
        machine.sync()
    assert enabled(world) == ["maps", "news", "pdf"]


def test_a_buffer_that_takes_its_save_back_means_that_on_every_machine(world, a, b):
    text = read(file := a.store / MANIFEST)
    save_while_the_daemon_runs(a, opened(a), news=True)
    world.deliver(a, b)
    b.step()
    world.time += 1
    a.save(file, text, by_rename=True)
    a.step()
    world.deliver(a, b, "plain")
    b.step()
    assert enabled(world) == ["pdf"]


def test_a_save_that_fits_two_machines_editors_is_read_as_the_later_one_s(world, a, b):
    ours, theirs = opened(a), opened(b)
    save(b, theirs, news=True)
    world.settle()
    save(a, ours, pdf=False)
    switch_skills("ann", {"pdf": True})(ours)
    world.time += 1
    a.save(a.store / MANIFEST, json.dumps(ours), by_rename=True)
    world.carry(a, b, MANIFEST)
    a.sync(), b.sync()
    assert enabled(world) == ["news", "pdf"]
