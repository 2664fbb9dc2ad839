"""Logs and JSON files whose rival versions do not disagree."""

import json

import pytest

from onemind_daemon.history import resolve
from onemind_daemon.merge.whole.combining import combine
from tests.support.world import read

LOG, SETTINGS = "memory/log.jsonl", "memory/state.json"


@pytest.mark.parametrize(
    ("base", "one", "other", "expected"),
    [
        ("1 ", "1 2 ", "1 3 ", "1 2 3 "),
        ("1 ", "1 1 1 ", "1 3 ", "1 1 1 3 "),
        ("1 ", "1 2 4 ", "1 2 3 ", "1 2 4 3 "),
        ("1", "1 2", "1 3", "1 2 3"),
        ("1 ", "1 2", "1 3 ", "1 2 3 "),
        ("1 2 ", "", "1 2 3 ", "3 "),
        ("1 2 ", "4 ", "1 2 3 ", "4 3 "),
        ("1 2 3 ", "3 4 ", "2 3 5 ", "3 4 5 "),
        ("1 2 3 ", "1 2 3 4 ", "1 7 3 ", "1 7 3 4 "),
        ("1 ", "1 [2,", "1 3 ", "1 3 [2,"),
        ("1 [2,", "1 [2,2] ", "1 3 [2,", "1 [2,2] 3 "),
        ("1 ", "1 [2,", "1 [3,", None),
        ("1 2 3 ", "1 7 3 ", "1 8 3 ", None),
        ("1 2 ", "1 7 ", "1 8 ", None),
    ],
)
def test_two_versions_of_a_log(base, one, other, expected):
    """A space stands for a line end."""
    result = combine(LOG, *(text.replace(" ", "\n").encode() for text in (base, one, other)))
    assert (result and result.decode().replace("\n", " ")) == expected


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_a_log_keeps_its_encoding_and_line_ends(codec):
    texts = '"茶"\r\n', '"茶"\r\n"米"\r\n', '"茶"\r\n"面"\r\n', '"茶"\r\n"米"\r\n"面"\r\n'
    *versions, expected = (text.encode(codec) for text in texts)
    assert combine(LOG, *versions) == expected


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ('{"a": 2, "n": {"x": 1}}', '{"a": 1, "n": {"x": 1, "y": 2}}', '{"a": 2, "n": {"x": 1, "y": 2}}'),
        ('{"n": {"x": 1}}', '{"a": 1, "n": {"x": 2}}', '{"n": {"x": 2}}'),
        ('{"a": 2, "n": {"x": 1}}', '{\n\t"a": 1,\n\t"n": {"x": 3}\n}', '{\n\t"a": 2,\n\t"n": {"x": 3}\n}'),
        ('{"a": 2, "n": {"x": 1}}', '{"a": 3, "n": {"x": 1}}', None),
        ('{"a": true, "n": {"x": 1}}', '{"a": 3, "n": {"x": 1}}', None),
        ('{"a": 1}', '{"a": 1, "n": {"x": 2}}', None),
        ('{"a": 1, "n": {"x": 1}, "l": [1]}', '{"a": 1, "n": {"x": 1}, "l": [2]}', None),
        ('{"a": 2, "n": {"x": ', '{"a": 1, "n": {"x": 2}}', None),
    ],
)
def test_two_versions_of_a_json_file(one, other, expected):
    for sides in ((one, other), (other, one)):
        result = combine(SETTINGS, b'{"a": 1, "n": {"x": 1}}', *(side.encode() for side in sides))
        assert (result and result.decode()) == expected


def test_both_sides_comments_and_spellings_stay():
    base = '{\n    // prices\n    "tea": 1.00,\n    "n": 0,\n    "rice": 2.00 // old\n}\n'
    one, other = base.replace("1.00,", "1.10, // raised"), base.replace("2.00 // old", "2.50 // 米")
    both = one.replace("2.00 // old", "2.50 // 米")
    assert combine(SETTINGS, base.encode(), one.encode(), other.encode()).decode() == both
    one, other = (base.replace(" // old", f', // old\n    "{key}": 1 // by {key}') for key in "ab")
    text = combine(SETTINGS, base.encode(), one.encode(), other.encode()).decode()
    assert all(part in text for part in ('"a": 1, // by a', '"b": 1 // by b', "// old", "// prices"))


@pytest.fixture
def three(world):
    first = world.machine("a", agents=[("ann", "mirror")])
    first.save(first.store / LOG, "0\n")
    first.save(first.store / SETTINGS, "{}")
    first.sync()
    machines = [first, *(world.machine(name, agents=[(f"{name}ea", "mirror")]) for name in "bc")]
    world.settle()
    return [(machine, *machine.workspaces.values()) for machine in machines]


@pytest.mark.parametrize("with_copies", [False, True])
@pytest.mark.parametrize("only", [None, "plain", "journal"])
def test_three_machines_that_meet_in_pairs_come_to_rest(world, three, only, with_copies):
    world.keeps_conflict_copies = with_copies
    for turn in range(3):
        for number, (machine, folder) in enumerate(three, 1):
            machine.append(folder / LOG, f"{number}{turn}\n")
            settings = json.loads(read(folder / SETTINGS)) | {f"{number}{turn}": turn}
            machine.save(folder / SETTINGS, json.dumps(settings))
            machine.sync()
        for (source, _), (target, _) in zip(three, three[1:] + three[:1], strict=True):
            world.deliver(source, target, only)
        for machine, _ in three:
            machine.sync()
    assert sorted(world.agreed(LOG).split()) == ["0", *(f"{number}{turn}" for number in "123" for turn in "012")]
    assert json.loads(world.agreed(SETTINGS)) == {f"{number}{turn}": turn for number in "123" for turn in range(3)}
    assert not (world.conflicts() or world.doubts(LOG))


def test_two_values_for_one_key_stay_a_conflict(world, three):
    for number, (machine, folder) in enumerate(three):
        machine.save(folder / SETTINGS, json.dumps({"port": number, machine.name: 1}))
    world.settle()
    assert [len(conflict.sides) for conflict in world.conflicts()] == [3]


def test_a_log_that_two_agents_begin_has_both_records(world, three):
    (a, ann), (b, bea), _ = three
    a.save(ann / "memory/new.jsonl", "1\n")
    world.settle()
    b.save(bea / "memory/new.jsonl", "2\n")
    assert (world.agreed("memory/new.jsonl"), world.conflicts()) == ("1\n2\n", [])


@pytest.mark.parametrize("is_indexed", [False, True])
def test_an_append_to_a_stale_copy_keeps_the_record_that_it_missed(world, three, is_indexed):
    (a, ann), (b, bea), _ = three
    a.append(ann / LOG, '"from ann"\n')
    world.settle()
    if is_indexed:
        read(bea / LOG)
    b.save(bea / LOG, '0\n"second"\n', by_rename=True)
    assert (world.agreed(LOG), world.conflicts()) == ('0\n"from ann"\n"second"\n', [])
    assert len(world.doubts(LOG)) == is_indexed


def test_a_comma_that_both_added_does_not_show_that_a_new_key_was_seen(world):
    machine = world.machine("a", agents=[("ann", "mirror"), ("bob", "mirror")])
    plain, anns, bobs = machine.replicas("memory/state.json")
    machine.save(plain, '{\n  "theme": "a dark one"\n}\n')
    for file, key in ((bobs, "font"), (anns, "size")):
        machine.sync()
        file.read_bytes()
        machine.save(file, f'{{\n  "theme": "a dark one",\n  "{key}": 1\n}}\n')
    assert json.loads(world.agreed("memory/state.json")).keys() == {"theme", "font", "size"}


def test_a_short_key_that_both_added_does_not_show_that_another_was_seen(world):
    machine = world.machine("a", agents=[("ann", "mirror"), ("bob", "mirror")])
    plain, anns, bobs = machine.replicas(SETTINGS)
    machine.save(plain, json.dumps({"theme": "dark"}, indent=2))
    for file, key in ((bobs, "font"), (anns, "size")):
        world.agreed(SETTINGS)  # which opens every copy
        machine.save(file, json.dumps({"theme": "dark", "cat": True, key: 1}, indent=2))
    assert json.loads(world.agreed(SETTINGS)) == {"theme": "dark", "cat": True, "font": 1, "size": 1}


def test_a_file_ahead_of_its_journal_does_not_take_back_a_value_that_a_verdict_chose(world, three):
    (a, ann), (b, bea), (c, cea) = three
    a.save(ann / SETTINGS, '{"user": "root", "host": "the first"}')
    world.settle()
    for machine, folder, value in ((a, ann, "the second"), (c, cea, "the third")):
        machine.swap(folder / SETTINGS, "the first", value)
        machine.sync()
    world.deliver(c, a, only="journal")
    a.sync()
    (conflict,) = a.conflicts()
    resolve.resolve(a.engine, conflict, [next(n for n, side in enumerate(conflict.sides) if "second" in side.text)])
    d = world.machine("d", agents=[("dan", "mirror")])  # it never has a file with the first value
    d.swap(d.workspaces["dan"] / SETTINGS, "}", ', "dan": 1}')
    d.sync()
    world.time += 5
    b.swap(bea / SETTINGS, "}", ', "bea": 1}')
    b.sync()
    world.deliver(b, d, only="plain")
    d.sync()
    assert json.loads(world.agreed(SETTINGS)) == {"user": "root", "host": "the second", "dan": 1, "bea": 1}


def test_a_log_from_a_machine_whose_clock_is_behind_gets_no_old_record_back(world):
    a = world.machine("a")
    for text in ('"first"\n', '"old"\n'):
        world.time += 4 * 3600  # a log that is only just begun may have been begun twice
        a.save(a.store / LOG, text)
        a.sync()
    b = world.machine("b", skew=-3600)
    world.settle()
    b.save(b.store / LOG, '"new"\n')
    b.sync()
    world.deliver(b, a, only="plain")
    a.sync()
    assert (world.agreed(LOG), world.conflicts()) == ('"new"\n', [])


def test_a_doubt_is_no_conflict_after_an_edit_has_beaten_a_deletion(world, three):
    (a, ann), (b, bea), (c, cea) = three
    a.append(ann / LOG, '"from ann"\n')
    (cea / LOG).unlink()
    c.sync()
    world.settle()
    a.append(ann / LOG, '"from ann, again"\n')
    world.settle()
    read(bea / LOG)  # by an indexer
    b.save(bea / LOG, '0\n"second"\n', by_rename=True)
    assert (world.agreed(LOG), world.conflicts()) == ('0\n"from ann"\n"from ann, again"\n"second"\n', [])
    assert len(world.doubts(LOG)) == 1


def test_a_write_into_a_replaced_file_is_not_made_from_its_successor(world):
    a = world.machine("a")
    a.save(a.store / LOG, '"first"\n')
    b = world.machine("b")
    world.settle()
    with open(a.store / LOG, "r+") as slow:
        b.save(b.store / LOG, '"first"\n"from b"\n')
        b.sync()
        world.deliver(b, a)
        a.step()
        slow.write('"first"\n"slow"\n')
    assert (world.agreed(LOG), world.conflicts(), world.doubts(LOG)) == ('"first"\n"from b"\n"slow"\n', [], [])


def test_a_combination_that_only_repeats_a_version_goes_with_it(world, three):
    (a, ann), (b, bea), _ = three
    a.append(ann / LOG, "1\n2\n")
    b.append(bea / LOG, "1\n")
    a.sync()
    world.deliver(a, b, only="journal")
    b.sync()
    (ann / LOG).unlink()
    a.sync()
    assert (world.agreed(LOG), world.conflicts()) == (None, [])
