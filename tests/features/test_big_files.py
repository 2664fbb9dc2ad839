"""Big text files are stored as differences. Retention, `forget` and the commands must cope with their chains."""

import hashlib
import random
import shutil

import pytest

from onemind_daemon.adoption import leaving
from onemind_daemon.errors import Refusal
from onemind_daemon.history import resolve, review
from onemind_daemon.history.forget import forget
from onemind_daemon.merge.records import Kind, Record, digest_of
from onemind_daemon.store.erasure import RETENTION_DAYS
from onemind_daemon.store.review_items import Answer
from tests.support.command import Pair, write
from tests.support.mishaps import holding
from tests.support.world import files_in, read

PATH, HEAD, SECRET = "memory/events.txt", "an old worry\n", "tulip-walrus"


@pytest.fixture(params=[300, 5000], ids=["inline", "blob"])
def log(request):
    return "".join(hashlib.sha256(b"%d" % n).hexdigest() + "\n" for n in range(request.param))


@pytest.fixture
def pair(world, log):
    a = world.machine("a", agents=[("ann", "mirror")])
    a.save(a.store / PATH, HEAD + log)
    a.save(a.store / "MEMORY.md", "- stays\n")
    a.sync()
    b = world.machine("b", agents=[("bob", "mirror")])
    world.settle()
    return a, b


def save(machine, text):
    """As its writer meant it. What an open doubt names would not expire."""
    (file := machine.replicas(PATH)[1]).read_bytes()
    machine.save(file, text)
    machine.sync()
    for item in machine.engine.history.review_items(machine.clock.now()):
        review.settle(machine.engine, item, Answer.LEAVE)


def document(machine):
    return machine.engine.history.document(PATH)


def versions(machine):
    """Those that are not erased. Raises if one cannot be read."""
    file = document(machine)
    return {file.saved(r).decode() for r in file.history.records.values() if r.digest and not r.is_erased}


def newcomer(machine):
    """It has nothing but the journal."""
    world = machine.world
    shutil.copytree(machine.store / "_onemind", (store := world.root / f"new{world.time}") / "_onemind")
    new = world.machine(f"new{int(world.time)}", store=store)
    new.sync()
    world.devices.remove(new)
    found = versions(new)
    new.stop()
    return found


def days_pass(world, days, *machines):
    """With only `machines` running, and apart; by default with all of them in touch."""
    for step in (days, 2, 2):
        world.time += step * 86_400
        for machine in machines:
            machine.sync()
        if not machines:
            world.settle()


def size(folder):
    return sum((folder / name).stat().st_size for name in files_in(folder))


def test_appends_in_turn_cost_little(world, pair, log):
    before, text = size(pair[0].store), HEAD + log
    for n in range(6):
        save(pair[n % 2], text := text + f"line {n}\n")
        world.settle()
    assert world.held(PATH) == text
    assert size(pair[0].store) - before < 6 * 1200
    assert [len(files_in(machine.home.blobs)) for machine in pair] == [len(log) > 2**18] * 2


def test_replaced_text_expires_and_later_versions_stay(world, pair, log):
    a, b = pair
    save(b, log + "a passing thought\n")
    world.settle()
    save(a, log + "one\n")
    world.settle()
    days_pass(world, 100)
    save(b, log + "one\ntwo\n")
    world.settle()
    days_pass(world, RETENTION_DAYS - 100)
    assert holding(world.root, HEAD[:-1]) == holding(world.root, "passing thought") == []
    assert versions(a) == versions(b) == newcomer(a) == {log + "one\n", log + "one\ntwo\n"}
    days_pass(world, 100)
    assert versions(a) == versions(b) == newcomer(a) == {log + "one\ntwo\n"}
    assert {blob.name for blob in world.root.glob("[ab]/**/blobs/*")} == {digest_of(f"{log}one\ntwo\n".encode())}


def test_a_save_that_two_machines_recorded_expires_too(world, pair, log):
    a, b = pair
    save(a, log + "a passing thought\n")
    world.deliver(a, b, only="plain")
    b.sync()
    world.settle()
    assert any(record.kind == Kind.SEEN and record.difference for record in document(a).history.records.values())
    save(a, log)
    world.settle()
    days_pass(world, RETENTION_DAYS)
    assert holding(world.root, "passing thought") == []
    assert newcomer(a) == {log}


def test_a_base_waits_for_a_machine_that_is_away(world, pair, log):
    a, b = pair
    save(a, log + "at home\n")
    save(b, away := HEAD + log + "far from any network\n")
    days_pass(world, 2 * RETENTION_DAYS, a)
    world.deliver(b, a, only="journal")
    days_pass(world, 40, a)  # it never runs again
    assert {away, log + "at home\n"} <= newcomer(a)


def test_a_retired_machine_that_returns_makes_its_write_whole(world, pair, log):
    a, b = pair
    save(a, log + "at home\n")
    save(b, away := HEAD + log + "far from any network\n")
    leaving.retire(a.engine, leaving.other_machine(a.store, "", "b"))
    days_pass(world, RETENTION_DAYS, a)
    assert holding(a.store, HEAD[:-1]) == []
    world.exchange("journal")
    days_pass(world, 2)
    assert versions(a) == newcomer(a) == {away, log + "at home\n"}


def test_a_retired_machines_versions_stay(world, pair, log):
    _, b = pair
    save(b, log)
    world.settle()
    leaving.retire(b.engine, leaving.other_machine(b.store, "", "a"))
    assert newcomer(b) == {HEAD + log, log}


def test_nothing_expires_that_an_unreadable_version_may_need(world, pair, log):
    a, _ = pair
    world.devices.pop().stop()
    leaving.retire(a.engine, leaving.other_machine(a.store, "", "b"))
    save(a, log)
    file = document(a)
    hold = file.with_content(Record(kind=Kind.HOLD, conflict="open", reason="reset"), (log + "held\n").encode())
    hold.digest = digest_of(whole := (log + "held, and damaged on its way\n").encode())
    file.append(hold)
    save(a, log[::-1])
    days_pass(world, RETENTION_DAYS)
    assert holding(a.store, HEAD[:-1])
    a.engine._context.journal.secure_blob(whole)
    days_pass(world, 2)
    assert not holding(a.store, HEAD[:-1])


@pytest.mark.parametrize("still_there", [True, False])
def test_forget_finds_a_secret_that_no_record_holds_in_one_piece(world, pair, log, still_there):
    a, b = pair
    for machine, text in ((a, "tulip-\n"), (b, f"{SECRET}\n"), (a, f"{SECRET}\n" * still_there + "more\n")):
        save(machine, log + text)
        world.settle()
    assert not any(holding(folder, SECRET) for folder in a.store.glob("_onemind"))
    assert forget(a.engine, SECRET, ()).paths == [PATH]
    assert world.agreed(PATH) == (now := log + "[forgotten]\n" * still_there + "more\n")
    assert holding(world.root, "walrus") == []
    assert versions(a) == versions(b) == newcomer(b) == {HEAD + log, log + "tulip-\n", now}


def test_forget_in_a_base_spares_a_write_that_was_made_meanwhile(world, pair, log):
    a, b = pair
    save(b, log + "mended on b\n")
    forget(a.engine, HEAD, ())
    world.settle()
    assert holding(world.root, HEAD[:-1]) == []
    assert versions(a) == versions(b) == newcomer(a) == {"[forgotten]\n" + log, log + "mended on b\n"}


@pytest.mark.parametrize("log", [5000], indirect=True)
def test_forget_waits_for_a_base_that_has_not_arrived(world, pair, log):
    a, b = pair
    save(a, f"{log}{SECRET}\n")
    world.settle()
    next(b.store.rglob("blobs/*")).unlink()
    with pytest.raises(Refusal, match="has not arrived"):
        forget(b.engine, SECRET, ())


def test_rival_writes_are_shown_and_resolved(world, pair, log):
    for machine in pair:
        save(machine, f"{machine.name} was here\n{log}")
    world.settle()
    (conflict,) = world.conflicts()
    before = size(pair[0].store)
    assert sorted(side.text[:10] for side in conflict.sides) == ["a was here", "b was here"]
    resolve.resolve(pair[0].engine, conflict, [1])
    assert world.agreed(PATH) == f"{conflict.sides[1].machine} was here\n{log}"
    assert size(pair[0].store) - before < 2000


def test_show_diff_and_restore(hosts, log):
    pair, texts = Pair(hosts), [log, log + "one\n", log + "one\ntwo\n"]
    for folder, text in zip((pair.ann, pair.bob, pair.ann), texts, strict=True):
        write(folder / PATH, text)
        pair.settle()
    entries = [entry["id"] for entry in reversed(pair.laptop.json("log", PATH))]
    assert [pair.laptop.run("show", PATH, "--at", entry).stdout for entry in entries] == texts
    assert pair.laptop.run("diff", PATH).stdout.splitlines()[-2:] == [" one", "+two"]
    pair.laptop.run("restore", PATH, "--to", entries[1])
    assert pair.agreed(PATH) == read(pair.ann / PATH) == texts[1]


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_absences_every_version_is_readable_or_erased(world, pair, seed):
    chance, machines = random.Random(seed), [*pair, world.machine("c", agents=[("cy", "mirror")])]
    world.settle()
    for step in range(40):
        one, other = chance.sample(machines, 2)
        match chance.choice(["save", "save", "deliver", "deliver", "deliver", "wait", "settle"]):
            case "save":
                save(one, read(one.replicas(PATH)[1])[65 * chance.randrange(2) :] + f"step {step}\n")
            case "deliver":
                world.deliver(one, other, chance.choice([None, "journal", "plain"]))
                other.sync()
            case "wait":
                days_pass(world, chance.choice([20, 100, 200]), one, other)
            case "settle":
                days_pass(world, chance.choice([1, 100]))
    days_pass(world, 2)
    current = {world.agreed(PATH)} | {
        text.decode() for c in world.conflicts() for text in resolve.question(pair[0].engine, c).texts
    }
    assert current <= newcomer(pair[0])
    days_pass(world, RETENTION_DAYS)
    assert [*map(versions, machines), newcomer(pair[0])] == [current] * 4


def lose_database(machine):
    machine.stop()
    for file in machine.home.database.parent.glob(f"{machine.home.database.name}*"):
        file.unlink()


def test_a_machine_that_lost_its_database_drops_its_copy_of_what_was_forgotten(world, pair, log):
    a, b = pair
    save(b, log + "mended on b\n")
    world.settle()
    forget(a.engine, HEAD, ())
    lose_database(b)
    world.deliver(a, b, only="journal")
    world.settle()
    assert holding(world.root, HEAD[:-1]) == []


def test_forget_reaches_another_machines_record_of_the_same_save(world, pair, log):
    a, b = pair
    save(a, f"{HEAD}{log}{SECRET}\n")
    world.deliver(a, b, only="plain")
    b.sync()
    forget(a.engine, SECRET, ())
    assert world.agreed(PATH) == f"{HEAD}{log}[forgotten]\n"
    assert holding(world.root, SECRET) == []


@pytest.mark.parametrize("log", [300], indirect=True)
@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_forget_finds_a_secret_in_wide_text(world, pair, log, codec):
    a, b = pair
    for text in (f"\ufeff{SECRET}\n{log}", f"\ufeff{SECRET}\n{log}{SECRET}"):
        save(a, text.encode(codec))
    world.settle()
    assert forget(a.engine, SECRET, ()).paths == [PATH]
    world.settle()
    assert b.replicas(PATH)[1].read_bytes() == f"\ufeff[forgotten]\n{log}[forgotten]".encode(codec)
    assert holding(world.root, SECRET) == holding(world.root, SECRET.encode(codec).decode()) == []


def test_held_writes_of_a_note_cost_little_and_expire_one_by_one(world, log):
    a = world.machine("a", agents=[("ann", "mirror"), ("cy", "mirror")])
    a.save(a.store / (path := "team-context/plan.md"), f"---\nowner: ann\n---\n{log}")
    a.sync()
    b = world.machine("b", agents=[("bob", "mirror")])
    shared, sizes = world.agreed(path), []
    for machine, agent in ((a, "cy"), (b, "bob"), (a, "cy")):
        machine.append(machine.workspaces[agent] / path, f"wish {len(sizes)}\n")
        assert world.agreed(path) == shared
        sizes.append(size(a.store))
    assert sizes[2] - sizes[0] < 2000

    def wishes():
        return {resolve.question(b.engine, c).texts[1].decode().removeprefix(shared): c for c in world.conflicts()}

    resolve.resolve(b.engine, wishes()["wish 0\n"], [0])
    world.settle()
    days_pass(world, RETENTION_DAYS)
    assert holding(world.root, "wish 0") == []
    lose_database(b)
    world.settle()
    assert wishes().keys() == {"wish 1\n", "wish 2\n"}
