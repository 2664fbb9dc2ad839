"""Files that are not merged, when they outrun their journal, repeat an earlier text, or come from a phone."""

import shutil

import pytest

from onemind_daemon.history import resolve
from onemind_daemon.history.forget import forget
from tests.support.mishaps import holding
from tests.support.world import idle, read

SCRIPT, NOTE, DAY = "memory/tools/backup.sh", "memory/plans.md", 86_400
COPY = "memory/tools/backup.sync-conflict-20260101-000000-ABCDEFG.sh"


@pytest.fixture
def pair(world):
    a = world.machine("a")
    a.save(a.store / SCRIPT, "one\n")
    a.save(a.store / NOTE, "# Plans\n\n- visit the lighthouse in spring\n")
    a.save(a.store / "MEMORY.md", "- stays\n")
    ann = a.add("ann")
    b = world.machine("b")
    bob = b.add("bob")
    world.settle()
    world.time += 7200
    return a, ann, b, bob


def outcome(world, path=SCRIPT):
    return world.agreed(path), [sorted(str(side.text) for side in c.sides) for c in world.conflicts()]


def months_pass(world):
    for days in (100, 100, 2, 2):
        world.time += days * DAY
        world.settle()


def take_turns(world, pair, turns):
    """Each writer has the last text before it. Only the journals lag."""
    a, ann, b, bob = pair
    for who, text in turns:
        here, folder, there = (a, ann, b) if who == "a" else (b, bob, a)
        world.time += 5
        here.save(folder / SCRIPT, text + "\n")
        here.sync()
        world.deliver(here, there, only="plain")
        there.sync()
        assert world.held(SCRIPT) == text + "\n"


def test_going_back_while_journals_lag_keeps_the_file(world, pair):
    take_turns(world, pair, [("b", "on"), ("a", "off"), ("b", "auto"), ("b", "on")])
    assert outcome(world) == ("on\n", [])


def test_flipping_in_turns_is_no_conflict(world, pair):
    take_turns(world, pair, [("b", "on"), ("a", "off"), ("b", "on")])
    assert outcome(world) == ("on\n", [])


def test_a_rival_that_repeats_an_earlier_text_is_kept(world, pair):
    a, ann, b, bob = pair
    take_turns(world, pair, [("b", "on")])
    a.save(ann / SCRIPT, "from a\n")
    a.sync()
    for text in ("off\n", "on\n"):
        b.save(bob / SCRIPT, text)
        b.sync()
    world.exchange("journal")
    assert outcome(world)[1] == [["from a\n", "on\n"]]


def test_a_circle_of_three_keeps_both_last_writes(world, pair):
    a, ann, b, bob = pair
    for device, text in ((a, "on\n"), (b, "off\n")):
        device.save(device.store / SCRIPT, text, by_rename=True)
        device.sync()
    for device, folder, text in ((a, ann, "auto\n"), (a, ann, "off\n"), (b, bob, "on\n")):
        device.save(folder / SCRIPT, text)
        device.sync()
    text, conflicts = outcome(world)
    assert text in ("on\n", "off\n") and conflicts and {"on\n", "off\n"} <= {*conflicts[0]}


@pytest.mark.parametrize("blob", ["", "\0"], ids=["text", "blob"])
def test_retention_spares_what_a_redelivery_replaced(world, pair, blob):
    a, ann, b, _ = pair
    a.save(ann / SCRIPT, "two\n")
    a.sync()
    world.deliver(a, b, only="journal")
    a.save(ann / SCRIPT, f"three{blob}\n")
    a.sync()
    read(a.store / SCRIPT)  # as a sync client does
    a.sync(), b.sync()
    world.deliver(b, a, only="plain")
    a.sync()
    assert world.agreed(SCRIPT) == f"three{blob}\n"
    months_pass(world)
    newcomer = read(a.add("cy") / SCRIPT)
    assert newcomer == f"three{blob}\n"


def test_retention_spares_a_side_that_a_copy_rescued(world, pair):
    a, *_ = pair
    for text in ("two\n", "three\n"):
        a.save(a.store / SCRIPT, text, by_rename=True)
        a.sync()
    a.save(a.store / COPY, "two\n")
    assert outcome(world)[1] == [["three\n", "two\n"]]
    months_pass(world)
    assert sorted(resolve.question(a.engine, a.conflicts()[0]).texts) == [b"three\n", b"two\n"]


def test_a_copy_of_an_expired_text_shows_its_own(world, pair):
    a, *_ = pair
    for text in ("two\n", "three\n"):
        a.save(a.store / SCRIPT, text, by_rename=True)
        world.settle()
    months_pass(world)
    a.save(a.store / COPY, "two\n")
    assert outcome(world)[1] == [["three\n", "two\n"]]


def phone_saves(world, phone, text, *machines):
    world.time += 30
    phone.save(phone.store / SCRIPT, text)
    for machine in machines:
        world.deliver(phone, machine, only="plain")
        machine.sync()


def test_a_phones_undo_that_two_machines_see_holds(world, pair):
    a, _, b, _ = pair
    phone = world.phone()
    for text in ("on\n", "off\n", "on\n"):
        phone_saves(world, phone, text, a, b)
        world.time += 700
    assert outcome(world) == ("on\n", [])


@pytest.mark.parametrize("ids", range(2))
def test_a_machine_that_missed_one_of_a_phones_saves_undoes_nothing(world, pair, ids):
    a, _, b, _ = pair
    phone = world.phone()
    world.ids.seed(100 + ids)
    phone_saves(world, phone, "two\n", a)
    phone_saves(world, phone, "three\n", a, b)
    assert outcome(world) == ("three\n", [])


@pytest.mark.parametrize("ids", range(2))
def test_a_save_in_the_store_does_not_replace_what_its_own_machine_never_had(world, pair, ids):
    a, ann, b, _ = pair
    world.ids.seed(100 + ids)
    a.save(ann / SCRIPT, "from a\n")
    a.sync()
    b.save(b.store / SCRIPT, "from b\n", by_rename=True)
    b.sync()
    read(a.store / SCRIPT)  # as a sync client does
    world.deliver(b, a, only="plain")
    a.sync()
    assert outcome(world)[1] == [["from a\n", "from b\n"]]


@pytest.mark.parametrize("first", [0, 1])
def test_a_phones_undo_holds_when_a_third_machine_writes_it_out(world, pair, first):
    a, ann, b, _ = pair
    c = world.machine("c")
    c.add("cy")
    a.save(ann / SCRIPT, "two\n")
    world.settle()
    phone = world.phone()
    world.time += 3600
    phone_saves(world, phone, "one\n", a, b)
    world.deliver((a, b)[first], c, only="journal")
    c.sync()
    assert outcome(world) == ("one\n", [])


@pytest.mark.parametrize("ids", range(2))
def test_a_copy_rescues_whichever_machine_recorded_it_first(world, pair, ids):
    a, _, b, _ = pair
    world.ids.seed(100 + ids)
    b.save(b.store / SCRIPT, "from the phone\n", by_rename=True)
    b.sync()
    read(b.store / SCRIPT)
    world.put(a, COPY, b"from the phone\n", world.state(b, SCRIPT)[0])
    a.sync()
    b.save(b.store / SCRIPT, "from the tablet\n", by_rename=True)
    b.sync()
    world.exchange("journal")
    assert outcome(world)[1] == [["from the phone\n", "from the tablet\n"]]


def test_a_copy_that_comes_ahead_of_its_rival_is_kept(world, pair):
    a, *_ = pair
    a.save(a.store / SCRIPT, "from the phone\n", by_rename=True)
    world.settle()
    world.put(a, COPY, b"from the phone\n", world.state(a, SCRIPT)[0])
    a.step()
    world.time += 2
    a.save(a.store / SCRIPT, "from the tablet\n", by_rename=True)
    assert outcome(world)[1] == [["from the phone\n", "from the tablet\n"]]


@pytest.mark.parametrize("path", [SCRIPT, NOTE])
def test_a_phone_can_delete_a_file_whose_deletion_was_once_beaten(world, pair, path):
    _, ann, b, bob = pair
    (ann / path).unlink()
    b.append(bob / path, "- one more thing to remember\n")
    world.settle()
    assert [conflict.kind for conflict in world.conflicts()] == ["delete"]
    phone = world.phone()
    world.time += 7 * DAY
    world.settle()
    (phone.store / path).unlink()
    assert world.agreed(path) is None


@pytest.mark.parametrize("path", [SCRIPT, NOTE])
def test_a_file_can_be_put_back_from_the_trash(world, pair, path):
    a, *_ = pair
    text, trashed = read(a.store / path), (a.store / path).rename(world.root / "trash")
    assert world.agreed(path) is None
    world.time += DAY
    (a.store / path).parent.mkdir(exist_ok=True)
    trashed.rename(a.store / path)
    world.settle()
    (conflict,) = world.conflicts()
    resolve.resolve(a.engine, conflict, [1])
    assert world.agreed(path) == text


def test_a_file_that_is_put_back_does_not_return_a_forgotten_text_to_history(world, pair):
    a, *_ = pair
    trashed = (a.store / NOTE).rename(world.root / "trash")
    world.settle()
    forget(a.engine, "visit the lighthouse", ())
    world.settle()
    world.time += DAY
    trashed.rename(a.store / NOTE)
    assert world.agreed(NOTE) is None
    assert holding(a.store, "lighthouse") == []


def test_a_text_that_was_replaced_by_way_of_its_seen_record_expires(world, pair):
    plan = "a plan to visit the lighthouse"
    take_turns(world, pair, [("b", f"an old worry\n{plan}"), ("a", plan)])
    world.settle()
    months_pass(world)
    assert holding(pair[0].store, "an old worry") == []


def run(world, seconds):
    """Running daemons, with their delays, and a prompt sync client."""
    for _ in range(seconds):
        world.time += 1
        for each in world.machines:
            each.step()
        world.exchange()


def kept(world, *paths):
    texts = [world.agreed(path) for path in paths]
    engine = world.machines[0].engine
    return texts + [(t or b"").decode() for c in world.conflicts() for t in resolve.question(engine, c).texts]


@pytest.mark.parametrize("after", [5, 20, 60])
@pytest.mark.parametrize("path", [SCRIPT, NOTE])
def test_a_rename_and_back_in_the_store_loses_nothing(world, pair, path, after):
    a, *_ = pair
    other, text = path.replace(".", "-old."), read(a.store / path)
    (a.store / path).rename(a.store / other)
    run(world, after)
    (a.store / other).rename(a.store / path)
    run(world, 40)
    assert any(text in (found or "") for found in kept(world, path, other))


def test_a_phones_undo_holds_when_another_machine_saw_only_its_first_save(world, pair):
    a, _, b, _ = pair
    phone = world.phone()
    phone_saves(world, phone, "on\n", a, b)
    for text in ("off\n", "on\n"):
        world.time += 700
        phone_saves(world, phone, text, b)
    assert outcome(world) == ("on\n", [])


def test_a_phones_undo_is_kept_while_the_first_writers_journal_lags(world, pair):
    _, _, b, _ = pair
    phone = world.phone()
    take_turns(world, pair, [("a", "on")])
    world.deliver(b, phone, only="plain")
    for text in ("off\n", "on\n"):
        world.time += 700
        phone_saves(world, phone, text, b)
    assert "on\n" in kept(world, SCRIPT)


def test_a_skill_that_is_deleted_and_made_again_raises_nothing(world, pair):
    a, *_ = pair
    for _ in range(3):
        for name in ("SKILL.md", "run.sh"):
            a.save(a.store / "skills/trip" / name, "---\nname: trip\ndescription: a trip\n---\nGo.\n")
        world.settle()
        assert not world.conflicts() and read(pair[2].store / "skills/trip/run.sh")
        shutil.rmtree(a.store / "skills/trip")
        world.settle()
        world.time += 3600


def test_a_phones_undo_is_kept_when_the_machine_that_sees_it_has_no_journal_yet(world, pair):
    a, ann, b, _ = pair
    phone = world.phone()
    for text in ("on\n", "off\n"):
        a.save(ann / SCRIPT, text)
        a.sync()
    world.deliver(a, phone, only="plain")
    world.time += DAY
    phone_saves(world, phone, "on\n", b)
    assert "on\n" in kept(world, SCRIPT)


def test_an_agent_can_write_the_text_of_a_copy_that_was_once_rejected(world, pair):
    a, ann, b, bob = pair
    a.save(a.store / COPY, "on\n")
    world.settle()
    (conflict,) = world.conflicts()
    resolve.resolve(a.engine, conflict, [[side.text for side in conflict.sides].index("one\n")])
    for text in ("two\n", "three\n", "four\n"):
        b.save(bob / SCRIPT, text)
        b.sync()
    assert world.agreed(SCRIPT) == "four\n"
    world.time += DAY
    a.save(ann / SCRIPT, "on\n")
    assert "on\n" in kept(world, SCRIPT)


@pytest.fixture
def rewritten(world, pair):
    """Bob has rewritten the script, in two saves that each show what they were made from."""
    b, bob = pair[2:]
    for old, new in (("one\n", "one\ncd /srv\n"), ("one\ncd /srv\n", "cd /srv\ntar c .\n")):
        b.swap(bob / SCRIPT, old, new)
        world.settle()
    return pair


@pytest.fixture
def newer(world, rewritten):
    """Ann has changed the script that Bob wrote, and her version has reached him."""
    a, ann, b, bob = rewritten
    a.swap(ann / SCRIPT, "tar c .\n", "tar c .\nsync the disks\n")
    world.settle()
    return b, bob / SCRIPT


def doubted(world):
    return [line.text for doubt in world.doubts(SCRIPT) for line in doubt.dropped]


def test_a_save_with_a_line_of_the_newest_version_replaces_it_silently(world, newer):
    b, file = newer
    b.save(file, "cd /home\nsync the disks\n")
    assert (outcome(world), doubted(world)) == (("cd /home\nsync the disks\n", []), [])


def test_a_save_over_a_version_that_nothing_opened_is_its_rival(world, newer):
    b, file = newer
    b.save(file, "cd /home\ntar c .\n", by_rename=True)
    assert (outcome(world)[1], doubted(world)) == ([["cd /home\ntar c .\n", "cd /srv\ntar c .\nsync the disks\n"]], [])


@pytest.mark.parametrize("text", ["cd /home\ntar c .\n", "\0a picture"])
def test_a_save_that_may_have_missed_a_version_lists_it_for_as_long_as_it_takes(world, newer, text):
    b, file = newer
    missed = read(file)  # by an indexer
    b.save(file, text)
    assert (outcome(world), doubted(world)) == ((text, []), [missed])
    months_pass(world)
    assert doubted(world) == [missed]
    b.save(file, missed)
    assert (outcome(world), doubted(world)) == ((missed, []), [])


def test_forget_reaches_the_text_of_a_doubt(world, newer):
    b, file = newer
    read(file)
    b.save(file, "cd /home\ntar c .\n")
    world.settle()
    forget(b.engine, "sync the disks", ())
    world.settle()
    assert (doubted(world), holding(b.store, "sync the disks")) == ([], [])


def test_deleting_ones_own_new_file_is_no_rival_to_anothers_of_that_name(world, pair):
    a, ann, b, bob = pair
    a.save(ann / "memory/new.sh", "from a\n")
    b.save(bob / "memory/new.sh", "from b\n")
    b.sync()
    (bob / "memory/new.sh").unlink()
    assert outcome(world, "memory/new.sh") == ("from a\n", [])


def test_a_file_can_be_deleted_while_a_copy_of_it_waits(world, pair):
    a, *_ = pair
    world.put(a, COPY, b"one\n", world.state(a, SCRIPT)[0])
    a.step()
    (a.store / SCRIPT).unlink()
    assert outcome(world) == (None, [])


@pytest.mark.parametrize("ids", range(2))
def test_a_deletion_is_not_quietly_undone_by_a_version_that_only_one_machine_knew(world, pair, ids):
    (a, ann, b, _), path = pair, "memory/new.sh"
    world.ids.seed(100 + ids)
    a.save(ann / path, "tar c .\n")
    a.sync()
    read(a.store / path)
    a.save(a.store / path, "tar c .\nsleep 9\n", by_rename=True)
    a.sync()
    world.deliver(a, b, only="plain"), b.sync()
    world.deliver(b, a, only="journal"), a.sync()
    (ann / path).unlink()
    world.settle()
    assert world.agreed(path) is None or [conflict.kind for conflict in world.conflicts()] == ["delete"]


@pytest.mark.parametrize("ids", range(2))
def test_an_edit_in_the_store_is_a_rival_of_a_deletion_although_the_deleter_found_it_too(world, pair, ids):
    a, ann, b, _ = pair
    world.ids.seed(100 + ids)
    (ann / SCRIPT).unlink()
    a.sync()
    b.save(b.store / SCRIPT, "one\ntwo\n", by_rename=True)
    b.sync()
    world.deliver(b, a, only="plain"), a.sync()
    assert outcome(world) == ("one\ntwo\n", [["None", "one\ntwo\n"]])


@pytest.mark.parametrize(("text", "is_listed"), [("cd /srv\ntar c .\nsleep 9\n", True), ("cd /srv\nsleep 9\n", False)])
def test_a_save_after_a_deletion_is_a_doubt_if_it_brings_back_an_older_line(world, rewritten, text, is_listed):
    a, ann, b, bob = rewritten
    a.swap(ann / SCRIPT, "tar c .", "zip -r all")
    world.settle()
    (ann / SCRIPT).unlink()
    assert outcome(world) == (None, [])
    b.save(bob / SCRIPT, text)
    assert (outcome(world), doubted(world)) == ((text, []), ["cd /srv\nzip -r all\n"] * is_listed)


def test_a_save_that_ends_a_conflict_with_a_deletion_lists_the_edit_that_went_with_it(world, pair):
    a, ann, b, bob = pair
    a.append(ann / SCRIPT, "two\n")
    a.sync()
    a.swap(ann / SCRIPT, "one\n", "")
    a.sync()
    (ann / SCRIPT).unlink()
    b.append(bob / SCRIPT, "three\n")
    assert outcome(world) == ("one\nthree\n", [["None", "one\nthree\n"]])
    b.append(bob / SCRIPT, "four\n")
    assert (outcome(world), doubted(world)) == (("one\nthree\nfour\n", []), ["two\n"])


def test_a_conflict_copy_that_is_written_out_is_no_new_save_elsewhere(world, pair):
    """Bob's daemon takes the copy of his text for a rival, and shows it once he deletes Ann's."""
    a, ann, b, bob = pair
    b.swap(bob / SCRIPT, "one", "two")
    world.settle()
    shutil.copy2(b.store / SCRIPT, kept := b.store.parent / "kept")
    a.swap(ann / SCRIPT, "two", "three")
    a.sync()
    world.deliver(a, b, only="plain")
    b.sync()
    b.events.add(kept.rename(b.store / COPY))
    b.sync()
    (bob / SCRIPT).unlink()
    b.sync()
    assert read(b.store / SCRIPT) == "two\n"
    world.deliver(b, a, only="plain")
    a.sync()
    assert outcome(world) == (None, [])


@pytest.mark.parametrize("age_s", [0, 30 * DAY])
def test_a_first_save_that_keeps_nothing_of_a_script_lists_it(world, pair, age_s):
    a, _, b, bob = pair
    a.save(a.store / (path := "memory/new.sh"), "sync the disks\n")
    a.sync()
    world.settle()
    world.time += age_s
    world.agreed(path)  # which opens Bob's file, as an indexer does
    b.save(bob / path, "tar c .\n")
    assert world.agreed(path) == "tar c .\n"
    assert [line.text for doubt in world.doubts(path) for line in doubt.dropped] == ["sync the disks\n"]


def test_a_script_that_two_devices_began_is_listed_when_the_sync_client_replaces_it(world, pair):
    a, phone = pair[0], world.phone()
    a.save(a.store / (path := "memory/new.sh"), "sync the disks\n")
    a.sync()
    world.time += 20
    phone.save(phone.store / path, "tar c .\n")
    assert world.agreed(path) == "tar c .\n"
    assert [line.text for doubt in world.doubts(path) for line in doubt.dropped] == ["sync the disks\n"]


@pytest.mark.parametrize("other", ["none", "with the first", "before the deletion", "with the deletion", "late"])
def test_a_rename_that_arrives_as_a_copy_and_then_a_deletion_deletes_nothing(world, pair, other):
    a, ann, *_ = pair
    time = world.state(a, SCRIPT)[0]

    def bring(when):
        if other == when:
            world.put(a, SCRIPT + ".conflict2", b"two\n", time + 10**12)

    world.put(a, SCRIPT + ".conflict1", b"one\n", time), bring("with the first"), idle(world, 1)
    bring("before the deletion"), idle(world, 1)
    (a.store / SCRIPT).unlink(), a.events.add(a.store / SCRIPT), bring("with the deletion"), idle(world, 40)
    was_there = (ann / SCRIPT).exists()
    bring("late")
    text, conflicts = outcome(world)
    assert was_there and "one\n" in (text, *(side for sides in conflicts for side in sides))
