"""Old versions of big files have a budget in the store. Past it they stay on the machine that wrote them."""

import json
import random
import shutil

import pytest

from onemind_daemon.adoption import leaving
from onemind_daemon.errors import Refusal
from onemind_daemon.history import resolve, review
from onemind_daemon.history.forget import forget
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import usage
from onemind_daemon.store.blobs import BlobStore
from onemind_daemon.store.erasure import RETENTION_DAYS
from onemind_daemon.store.review_items import Answer
from onemind_daemon.sync.policy import budget
from tests.features.test_big_files import days_pass, lose_database
from tests.support.command import Pair, write
from tests.support.mishaps import holding
from tests.support.world import files_in

PATH, LOG, INDEX, MB = "memory/model.bin", "memory/events.jsonl", "memory/index.json", 10**6


def version(number, size=MB):
    return b"\0" + random.Random(number).randbytes(size - 1)


def text(number, lines=8000):
    chance = random.Random(number)
    return "".join(f'{{"n": "{chance.getrandbits(128):x}"}}\n' for _ in range(lines)).encode()


def index(number):
    """One long string with many escaped quotes, over which `forget` must not take quadratic time."""
    return json.dumps({"all": f"{text(number, 2000).decode()} tulip-walrus"}).encode()


def save(machine, data, path=PATH):
    if (file := machine.replicas(path)[1]).exists():
        file.read_bytes()
    machine.save(file, data)
    machine.sync()


def set_budget(machine, megabytes):
    machine.engine.edit_manifest(lambda content: content.update(old_versions_mb=megabytes))


def in_store(machine):
    return {blob.name for blob in machine.store.glob("_onemind/machines/*/blobs/*")}


def digests(*numbers):
    return {digest_of(version(number)) for number in numbers}


def readable(machine, path=PATH):
    file = machine.engine.history.document(path)
    return {digest_of(data) for record, data in file.contents.read_all() if data and not record.is_erased}


def everywhere(world, path=PATH):
    world.settle()
    files = [file for machine in world.machines for file in machine.replicas(path)]
    (data,) = {file.read_bytes() if file.exists() else None for file in files}
    assert not any(machine.engine.history.unsettled() or machine.problems() for machine in world.machines)
    return data


@pytest.fixture
def pair(world):
    """Each has room for two old versions."""
    a = world.machine("a", agents=[("ann", "mirror")])
    set_budget(a, 4)
    b = world.machine("b", agents=[("bob", "mirror")])
    world.settle()
    save(a, version(0))
    world.settle()
    return a, b


def rewrite(machine, *numbers):
    for number in numbers:
        save(machine, version(number))


def test_by_default_fifty_megabytes_stay(world):
    a = world.machine("a", agents=[("ann", "mirror")])
    for number in range(5):
        save(a, bytes([number]).ljust(20 * MB, b"\0"))
    assert len(in_store(a)) == 3
    assert len(readable(a)) == 5


def test_the_newest_stay_in_the_store_and_the_rest_with_their_writer(world, pair):
    a, b = pair
    for number in range(1, 6):
        rewrite(a, number)
        world.settle()
    assert in_store(a) == in_store(b) == readable(b) == digests(3, 4, 5)
    assert readable(a) == digests(*range(6))
    assert set(files_in(a.home.old_versions)) == digests(0, 1, 2)
    assert set(files_in(a.home.blobs)) == digests(3, 4, 5)
    set_budget(b, None)
    world.settle()
    assert in_store(b) == digests(*range(6))
    assert files_in(a.home.old_versions) == []


def test_the_daemon_keeps_the_budget_while_saves_keep_coming(world, pair):
    a, _ = pair
    for number in range(1, 14):
        a.replicas(PATH)[1].read_bytes()
        a.save(a.replicas(PATH)[1], version(number))
        for _ in range(2):
            a.step(full=False)
            world.time += 0.5
    assert not in_store(a) & digests(*range(5))


def test_deleting_a_big_file_frees_its_space(world, pair):
    a, b = pair
    rewrite(a, 1)
    save(a, b"- stays\n", "memory/note.md")
    save(a, icon := version(9, size=5000), "memory/icon.png")
    world.settle()
    for path in (PATH, "memory/icon.png"):
        b.replicas(path)[1].unlink()
    assert everywhere(world) is None
    assert in_store(a) == in_store(b) == {digest_of(icon)}
    assert readable(a) == digests(0, 1)


def test_a_runaway_file_leaves_room_for_the_history_of_small_ones(world, pair):
    a, _ = pair
    for number in (8, 9):
        save(a, version(number, size=5000), "memory/icon.png")
    rewrite(a, 1, 2, 3, 4)
    assert digest_of(version(8, size=5000)) in in_store(a)


def test_many_medium_files_share_the_budget(world, pair):
    a, _ = pair
    for round in range(3):
        for number in range(10):
            a.save(a.replicas(f"memory/{number}.png")[1], version(100 * round + number, size=200_000))
        a.sync()
    assert len(in_store(a)) == 1 + 10 + 10


def test_a_medium_text_that_is_rewritten_in_full_has_the_budget_too(world, pair):
    a, b = pair
    set_budget(a, 0)
    for number in range(4):
        save(a, text(number, lines=2000), LOG)
        world.settle()
    assert len(readable(a, LOG)) == 4
    assert readable(b, LOG) == {digest_of(text(number, lines=2000)) for number in (0, 3)}


def test_a_version_that_another_file_has_stays(world, pair):
    a, _ = pair
    set_budget(a, 0)
    save(a, version(0), "memory/copy.bin")
    rewrite(a, 1, 2)
    assert in_store(a) == digests(0, 2)


def test_an_old_version_stays_until_its_successor_has_arrived(world, pair):
    a, b = pair
    set_budget(a, 0)
    rewrite(b, 1)
    for name in files_in(b.store):
        if "journal-2" in name:
            world.carry(b, a, name)
    a.sync()
    assert in_store(a) == digests(0)
    world.settle()
    assert in_store(a) == digests(1)


def test_both_sides_of_a_conflict_stay_until_it_is_settled(world, pair, monkeypatch):
    a, b = pair
    set_budget(a, 0)
    rewrite(a, 1)
    rewrite(b, 2)
    world.settle()
    assert digests(1, 2) <= in_store(a)
    monkeypatch.setattr(usage, "_LARGE_DISPUTES", MB // 2)
    assert "onemind resolve" in a.engine.reader().warnings_of_size()[0].remedy
    resolve.resolve(b.engine, world.conflicts()[0], [0])
    assert {digest_of(everywhere(world))} == in_store(a)


def test_a_held_write_stays(world, pair):
    a, b = pair
    a.engine.edit_manifest(lambda content: content.update(old_versions_mb=0, owners={PATH: "ann"}))
    world.settle()
    rewrite(b, 1)
    rewrite(a, 2, 3)
    world.settle()
    assert version(1) in resolve.question(a.engine, world.conflicts()[0]).texts


def test_only_a_writers_latest_held_write_is_outside_the_budget(world, pair):
    a, b = pair
    a.engine.edit_manifest(lambda content: content.update(old_versions_mb=0, owners={PATH: "ann"}))
    for number in range(1, 5):
        world.settle()
        rewrite(a, 10 + number)
        world.settle()
        rewrite(b, number)
    world.settle()
    assert in_store(a) == digests(4, 14)
    first, second, third, latest = sorted(world.conflicts(), key=lambda conflict: conflict.sides[-1].time)
    asked = resolve.question(a.engine, first)
    assert (b"kept on b" in asked.texts[1], asked.can_keep_both) == (True, False)
    with pytest.raises(Refusal, match="kept on b"):
        resolve.resolve(a.engine, first, [1])
    for conflict in (first, latest):
        resolve.resolve(a.engine, conflict, [0])
    world.settle()
    assert version(3) in resolve.question(a.engine, third).texts
    resolve.resolve(b.engine, second, [1])
    assert everywhere(world) == version(2)


def rivals_pile_up(world, pair, path, content):
    """Each time both write at once, and the version that is not shown stays as one more side."""
    set_budget(pair[0], 0)
    save(pair[0], content(0), path)
    sizes = []
    for round in range(1, 6):
        world.settle()
        sizes.append(len(in_store(pair[0])))
        for number, machine in enumerate(pair):
            save(machine, content(2 * round + number), path)
    world.settle()
    (conflict,) = pair[0].conflicts()
    assert (len(conflict.sides), len(in_store(pair[0]))) == (6, sizes[2])
    return conflict


@pytest.mark.parametrize("path", [PATH, INDEX])
def test_conflict_after_conflict_keeps_the_budget(world, pair, path):
    content = version if path == PATH else index
    resolve.resolve(pair[0].engine, rivals_pile_up(world, pair, path, content), [0])
    assert digest_of(everywhere(world, path)) in in_store(pair[0])


def test_forget_does_not_wait_for_a_rival_that_has_left(world, pair):
    shown = rivals_pile_up(world, pair, INDEX, index).sides[0].machine
    (winner,) = (machine for machine in pair if machine.name == shown)
    forget(winner.engine, "tulip-walrus", ())
    assert b"tulip-walrus" not in winner.replicas(INDEX)[1].read_bytes()
    world.settle()
    assert holding(world.root, "tulip-walrus") == []


def test_what_a_doubt_has_dropped_has_the_budget_too_and_comes_back_on_its_writers_machine(world, pair):
    a, b = pair
    set_budget(a, 0)
    rewrite(b, 1)
    world.settle()
    rewrite(a, 2)
    world.settle()
    b.save(b.replicas(PATH)[1], version(3))
    b.replicas(PATH)[1].read_bytes()
    world.settle()
    assert in_store(b) == digests(3)
    *_, item = b.engine.reader().review_items(b.clock.now())
    with pytest.raises(Refusal, match="kept on a"):
        review.settle(b.engine, item, Answer.BRING_BACK)
    review.settle(a.engine, review.find(a.engine, item.id), Answer.BRING_BACK)
    assert everywhere(world) == version(2)


def test_two_agents_that_overwrite_each_other_unread_keep_the_budget(world, pair):
    for number in range(1, 13):
        writer = pair[number % 2]
        writer.save(writer.replicas(PATH)[1], version(number))
        writer.replicas(PATH)[1].read_bytes()
        world.settle()
    assert len(world.doubts(PATH)) > 5
    assert in_store(pair[0]) == digests(*range(8, 13))
    assert readable(pair[0]) | readable(pair[1]) == digests(*range(13))


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_machine_that_was_off_catches_up(world, pair, is_deleted):
    a, b = pair
    rewrite(a, 1, 2, 3)
    if is_deleted:
        a.replicas(PATH)[1].unlink()
    a.sync()
    world.deliver(a, b)
    assert not in_store(b) & digests(0)
    assert everywhere(world) == (None if is_deleted else version(3))
    assert not b.home.rescued.exists()
    assert files_in(b.home.blobs) == []


def test_a_machine_holds_on_to_a_version_whose_keeper_is_silent(world, pair):
    a, b = pair
    rewrite(a, 1, 2, 3)
    world.time += 2 * 86_400
    world.deliver(a, b)
    b.sync()
    assert readable(b) == digests(0, 1, 2, 3)


def test_an_edit_of_a_version_that_has_left_is_recorded(world, pair):
    a, b = pair
    b.stop()
    b.save(b.replicas(PATH)[1], version(9))
    rewrite(a, 1, 2, 3)
    world.deliver(a, b)
    world.settle()
    assert set(resolve.question(a.engine, world.conflicts()[0]).texts) == {version(3), version(9)}


@pytest.mark.parametrize("was_running", [True, False])
def test_the_base_of_a_late_edit_comes_back(world, pair, was_running):
    a, b = pair
    set_budget(a, 0)
    save(a, log := text(1), LOG)
    world.settle()
    b.save(b.replicas(LOG)[1], log + b'{"late": 1}\n')
    if was_running:
        b.sync()
    save(a, text(2), LOG)
    assert digest_of(log) not in in_store(a)
    world.deliver(a, b)
    assert everywhere(world, LOG) == text(2) + b'{"late": 1}\n'


def test_two_machines_that_put_one_version_back_do_not_rely_on_each_other(world, pair):
    a, b = pair
    for machine in pair:
        rewrite(machine, 1)
    world.settle()
    rewrite(a, 2)
    world.settle()
    announced = []
    for megabytes in (0, None):
        set_budget(a, megabytes)
        a.sync()
        for name in (name for name in files_in(a.store) if "journal-2" in name or name == "manifest.json"):
            world.carry(a, b, name)
        b.sync()
        announced.append([{kept: kept.read_bytes() for kept in each.store.rglob("kept.json")} for each in pair])
    for source, target, lists in zip(pair, (b, a), announced[0], strict=True):  # what each did first arrives only now
        ((kept, data),) = lists.items()
        world.put(target, name := kept.relative_to(source.store), data, 0)
        (target.store / name).with_name("blobs").joinpath(*digests(1)).unlink()
        target.sync()
    assert digests(1) <= readable(a) | readable(b)


@pytest.mark.parametrize("mishap", ["none", "lost database"])
def test_a_current_version_that_was_deleted_from_the_store_is_put_back(world, pair, mishap):
    a, _ = pair
    rewrite(a, 1)
    if mishap == "lost database":
        world.time += 60
        lose_database(a)
    shutil.rmtree(next(a.store.glob("_onemind/machines/*/blobs")))
    assert everywhere(world) == version(1)


def test_binary_sides_of_conflicts_are_not_read_at_each_look(world, pair, monkeypatch):
    a, b = pair
    a.engine.edit_manifest(lambda content: content.update(old_versions_mb=None, owners={PATH: "ann"}))
    world.settle()
    rewrite(b, 1, 2)
    find, asked = BlobStore.find, set()
    monkeypatch.setattr(BlobStore, "find", lambda self, digest: (asked.add(digest), find(self, digest))[1])
    rewrite(b, 3)
    assert asked & digests(0, 1) == digests(0)


def test_the_base_of_a_difference_stays(world, pair):
    a, _ = pair
    set_budget(a, 0)
    for number in range(3):
        save(a, text(1) + b"{}\n" * number, LOG)
    world.settle()
    world.machine("c", agents=[("cy", "mirror")])
    assert everywhere(world, LOG) == text(1) + b"{}\n{}\n"


def test_many_old_versions_are_moved_a_part_at_a_time(world, pair, monkeypatch):
    a, _ = pair
    set_budget(a, None)
    rewrite(a, *range(1, 6))
    monkeypatch.setattr(budget, "_MOVED_AT_ONCE", 3 * MB)
    a.swap(a.store / "manifest.json", "null", "0")
    counts = set()
    for _ in range(20):
        a.step(full=False)
        world.time += (a.engine.due_in() or 0) + 0.001
        counts.add(len(in_store(a)))
    assert counts == {6, 4, 2, 1}


def test_a_backlog_does_not_flood_the_store(world, pair, monkeypatch):
    a, _ = pair
    (a.store / "_onemind").rename(away := world.root / "away")
    rewrite(a, *range(1, 8))
    away.rename(a.store / "_onemind")
    monkeypatch.setattr(type(a.engine._context.journal.blobs), "withdraw", lambda *_: None)
    a.sync()
    assert in_store(a) == digests(0, 5, 6, 7)
    assert readable(a) == digests(*range(8))


@pytest.mark.parametrize("mishap", ["lost database", "rebuilt", "retired"])
def test_what_an_earlier_id_wrote_is_kept_within_the_budget(world, pair, mishap):
    a, b = pair
    rewrite(a, 1, 2)
    world.settle()
    world.time += 60
    if mishap == "retired":
        world.devices.remove(a)
        a.stop()
        leaving.retire(b.engine, leaving.other_machine(b.store, "", "a"))
    else:
        lose_database(a)
    if mishap == "rebuilt":
        shutil.rmtree(a.home.blobs)
    heir = b if mishap == "retired" else a
    heir.sync()
    set_budget(heir, 0)
    world.settle()
    assert in_store(b) == digests(2)
    assert readable(heir) == digests(0, 1, 2)


def test_a_damaged_local_copy_is_mended_before_the_stores_goes(world, pair):
    a, _ = pair
    (a.home.blobs / digest_of(version(0))).write_bytes(b"torn")
    rewrite(a, 1, 2, 3)
    assert in_store(a) == digests(1, 2, 3)
    assert readable(a) == digests(0, 1, 2, 3)


def test_a_home_that_cannot_take_a_version_leaves_it_in_the_store(world, pair):
    a, _ = pair
    a.home.old_versions.write_text("in the way")
    rewrite(a, 1, 2, 3)
    assert in_store(a) == digests(0, 1, 2, 3)
    assert "could not be moved" in a.problems()[0].message
    a.home.old_versions.unlink()
    assert everywhere(world) == version(3)
    assert in_store(a) == digests(1, 2, 3)


def test_old_versions_expire_in_the_home_too(world, pair):
    a, b = pair
    rewrite(a, 1, 2, 3, 4)
    world.settle()
    days_pass(world, RETENTION_DAYS + 2)
    assert {file.name for folder in ("blobs", "old-versions") for file in world.root.rglob(f"{folder}/*")} == digests(4)
    assert not b.engine.files_with_versions_away()


def test_forget_reaches_the_versions_that_have_left(world, pair):
    a, b = pair
    set_budget(a, 0)
    for number in range(3):
        save(a, text(number) + b'"tulip-walrus"\n', LOG)
    world.settle()
    (left,) = forget(b.engine, "tulip-walrus", ()).left
    assert "kept on a" in left.why
    world.settle()
    assert holding(world.root, "tulip-walrus") == []


def test_commands_say_where_a_version_is(hosts):
    pair = Pair(hosts)
    manifest = pair.desk.store / "manifest.json"
    write(manifest, json.dumps(json.loads(manifest.read_text()) | {"old_versions_mb": 0}))
    for number in range(2):
        (pair.ann / "memory").mkdir(exist_ok=True)
        (pair.ann / PATH).write_bytes(version(number, 2 * MB))
        pair.settle()
    new, old = pair.laptop.json("log", PATH)
    assert (new["kept_on"], old["kept_on"]) == (None, "desk")
    assert "[on desk]" in pair.laptop.run("log").stdout
    for command in (
        ["show", PATH, "--at", old["id"]],
        ["diff", PATH],
        ["undo", new["id"]],
        ["restore", PATH, "--to", old["id"]],
    ):
        result = pair.laptop.run(*command, expect=None)
        assert result.returncode and "is kept on desk" in (said := result.stdout + result.stderr)
        assert "Run this on desk" in said
    status = pair.desk.run("status").stdout
    assert "files 2.0 MB, copies of big files 2.0 MB" in status
    assert f"Largest  {PATH} 4.0 MB" in status
    assert "Local    old versions 2.0 MB" in status
    on_disk = sum((pair.desk.store / name).stat().st_size for name in files_in(pair.desk.store))
    assert 0 <= on_disk - pair.desk.json("status")["store"]["size"]["total"] < 2000
    pair.desk.run("restore", PATH, "--to", old["id"])
    pair.settle()
    assert (pair.bob / PATH).read_bytes() == version(0, 2 * MB)


def test_what_has_no_budget_is_named_once_it_is_large(world, pair, monkeypatch):
    a, _ = pair
    rewrite(a, 1, 2, 3)
    for number in range(3):
        lines = (f"- {random.Random(f'{number} {n}').randbytes(2000).hex(' ', 4)}\n" for n in range(200))
        save(a, "".join(lines), f"memory/{'runaway' if number else 'other'}.md")
    a.engine._context.rescue.keep(a.store / "notes.md", version(9))
    a.sync()
    assert a.engine.reader().warnings_of_size() == []
    monkeypatch.setattr(usage, "_LARGE_JOURNAL", MB // 2)
    monkeypatch.setattr(usage, "_LARGE_HOME", MB // 2)
    named = [warning.path for warning in a.engine.reader().warnings_of_size()]
    assert named == ["memory/runaway.md", PATH, str(a.home.rescued)]
