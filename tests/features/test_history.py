"""log, show, diff, blame, restore, retention and forget."""

import gzip
import os
import shutil
import time
from datetime import UTC, datetime

import pytest

from onemind_daemon.store.clock import Clock
from onemind_daemon.store.erasure import RETENTION_DAYS
from tests.support.command import Pair, write, write_skill
from tests.support.mishaps import holding
from tests.support.world import read

ONE = "# Memory\n\n- lives in Lisbon\n"
TWO = ONE + "- has a cat called Miso\n"
THREE = TWO.replace("Lisbon", "Porto")
SECRET = 'sk-live-"quoted"-0123456789'


@pytest.fixture
def pair(hosts):
    made = Pair(hosts)
    for folder, text in ((made.ann, ONE), (made.bob, TWO), (made.ann, THREE)):
        write(folder / "MEMORY.md", text)
        made.settle()
    return made


def test_the_log_is_the_same_everywhere_and_shows_each_version(pair):
    log = pair.desk.json("log", "MEMORY.md")
    assert log == pair.laptop.json("log", pair.bob / "MEMORY.md")
    assert [(entry["machine"], entry["agent"]) for entry in log] == [
        ("desk", "ann"),
        ("laptop", "bob"),
        ("desk", "ann"),
    ]
    assert [pair.laptop.run("show", "MEMORY.md", "--at", entry["id"]).stdout for entry in log] == [THREE, TWO, ONE]
    assert pair.desk.json("log", "--limit", "1") == log[:1]
    assert "no history" in pair.desk.refused("log", "../MEMORY.md")
    assert "neither" in pair.desk.refused("show", "MEMORY.md", "--at", "whenever")


def test_diff_and_blame(pair):
    def changes(*options):
        return [line for line in pair.desk.run("diff", "MEMORY.md", *options).stdout.splitlines()[3:] if line[0] != " "]

    assert changes() == ["-- lives in Lisbon", "+- lives in Porto"]
    _, second, first = (entry["id"] for entry in pair.desk.json("log", "MEMORY.md"))
    assert changes("--to", second) == changes("--from", first, "--to", second) == ["+- has a cat called Miso"]
    blamed = {line["text"]: (line["machine"], line["agent"]) for line in pair.laptop.json("blame", "MEMORY.md")}
    assert (blamed["- lives in Porto"], blamed["- has a cat called Miso"]) == (("desk", "ann"), ("laptop", "bob"))


def test_a_restore_reaches_everyone_and_can_be_undone(pair):
    newest, *_, first = pair.desk.json("log", "MEMORY.md")
    for entry, text in ((first, ONE), (newest, THREE)):
        pair.laptop.run("restore", "MEMORY.md", "--to", entry["id"])
        assert read(pair.bob / "MEMORY.md") == pair.agreed("MEMORY.md") == text


@pytest.mark.parametrize("to", [None, "the deletion", "the last entry before it"])
def test_a_deleted_skill_is_restored_whole(pair, to):
    text = read(write_skill(pair.desk.store, "pdf"))
    write(pair.desk.store / "skills/pdf/run.sh", b"\0binary").chmod(0o755)
    pair.settle()
    before = pair.desk.json("log", "skills/pdf")[0]["id"]
    shutil.rmtree(pair.desk.store / "skills/pdf")
    pair.settle()
    entry = {"the deletion": pair.desk.json("log", "skills/pdf")[0]["id"], "the last entry before it": before}.get(to)
    pair.laptop.run("restore", "skills/pdf", *(["--to", entry] if entry else []))
    pair.settle()
    assert (read(pair.desk.store / "skills/pdf/SKILL.md"), read(pair.desk.store / "skills/pdf/run.sh")) == (
        text,
        "\0binary",
    )
    assert os.access(pair.desk.store / "skills/pdf/run.sh", os.X_OK)


def test_the_whole_store_goes_back_to_a_time(pair):
    write(pair.ann / "memory/old.md", "- old\n")
    pair.settle()
    then = datetime.now(UTC).isoformat()
    (pair.ann / "memory/old.md").unlink()
    write(pair.ann / "memory/new.md", "- new\n")
    write(pair.bob / "MEMORY.md", THREE + "- a mistake of some length\n")
    pair.settle()
    pair.desk.run("restore", ".", "--to", then)
    assert [pair.agreed(path) for path in ("MEMORY.md", "memory/old.md", "memory/new.md")] == [THREE, "- old\n", None]


@pytest.mark.parametrize(
    ("path", "still_there"),
    [
        ("MEMORY.md", True),
        ("MEMORY.md", False),
        ("memory/env.txt", True),
        ("memory/env.txt", False),
        ("memory/dump.bin", False),
    ],
)
def test_forget_removes_a_secret_from_every_machine(pair, path, still_there):
    clean = THREE + "\0" * path.endswith(".bin")
    write(pair.bob / path, f"{clean}- the key is {SECRET}, mind\n")
    pair.settle()
    if not still_there:
        write(pair.bob / path, clean)
        pair.settle()
    assert "laptop" in pair.desk.run("forget", stdin=SECRET + "\n").stdout
    assert pair.agreed(path) == clean + "- the key is [forgotten], mind\n" * still_there
    assert holding(pair.desk.user.parent, "0123456789") == []
    assert not pair.conflicts()


def test_forget_clears_each_machines_search_index(pair):
    write_skill(pair.desk.store, "deploy", "Log in with walrus0123456789.")
    pair.settle()
    for host in (pair.desk, pair.laptop):
        assert host.json("skills", "search", "walrus0123456789")[0]["name"] == "deploy"
    pair.desk.run("forget", "walrus0123456789")
    pair.settle()
    assert holding(pair.desk.user.parent, "walrus") == []


def test_forget_can_take_over_from_a_machine_that_is_gone(hosts, pair):
    write(pair.bob / "MEMORY.md", f"{THREE}- {SECRET}\n- a line to keep, by bob\n")
    pair.settle()
    assert pair.desk.json("forget", SECRET)["still_held_by"] == ["laptop"]
    assert pair.desk.json("forget", SECRET, "--take-over", "laptop")["still_held_by"] == []
    assert holding(pair.desk.user, "0123456789") == []
    newcomer = hosts("new", store=pair.desk.store).init()
    assert newcomer.json("blame", "MEMORY.md")[-1]["agent"] == "bob"
    assert pair.agreed("MEMORY.md") == f"{THREE}- [forgotten]\n- a line to keep, by bob\n"
    assert holding(pair.desk.user.parent, "0123456789") == []


def test_forget_refuses_text_that_would_match_too_much(pair):
    assert "too short" in pair.desk.refused("forget", "in")


def test_old_text_expires_once_a_machine_that_was_away_has_returned(world):
    a = world.machine("a")
    ann = a.add("ann")
    a.save(ann / "MEMORY.md", TWO + "- an old worry, long settled\n")
    a.save(ann / "memory/scan.bin", b"\0first scan")
    a.sync()
    b = world.machine("b")
    bob = b.add("bob")
    world.settle()
    a.save(ann / "MEMORY.md", TWO)
    a.save(ann / "memory/scan.bin", b"\0second scan")
    b.append(bob / "MEMORY.md", "- written far from any network\n")
    a.sync(), b.sync()

    for days in (RETENTION_DAYS + 2, 2):
        world.time += days * 86_400
        a.sync()
    assert all(holding(a.store, text) for text in ("old worry", "first scan"))
    for _ in range(3):
        world.settle()
        world.time += 2 * 86_400
    assert not any(holding(a.store, text) for text in ("old worry", "first scan"))
    assert world.agreed("MEMORY.md") == TWO + "- written far from any network\n"
    assert world.agreed("memory/scan.bin") == "\0second scan"
    assert read(world.machine("c").add("cy") / "MEMORY.md") == read(ann / "MEMORY.md")
    assert not world.conflicts()


@pytest.fixture
def days_pass(monkeypatch):
    def pass_days(days):
        nonlocal ahead
        ahead += days * 86_400

    ahead = 0
    monkeypatch.setattr(Clock, "now", lambda _: time.time() + ahead)  # commands are forked, and inherit this
    return pass_days


def test_every_kind_of_deleted_text_expires_on_both_machines(pair, days_pass):
    write(pair.ann / "memory/gone.md", "- a whole note that goes\n")
    write(pair.bob / "memory/list.md", "- stays for good\n- struck out on a phone\n")
    pair.desk.run("team", "write", "health", "slept well", "--agent", "ann")
    pair.settle()
    (pair.ann / "memory/gone.md").unlink()
    write(pair.desk.store / "memory/.list.tmp", "- stays for good\n").replace(pair.desk.store / "memory/list.md")
    write(pair.bob / "team-context/health.md", "a trespass that is turned down\n")
    pair.settle()
    pair.desk.run("resolve", "--keep", "1")
    pair.settle()
    texts = ("Lisbon", "a whole note", "struck out", "a trespass")
    for days, kept in ((RETENTION_DAYS - 4, True), (2, True), (4, True), (2, False)):
        days_pass(days)
        pair.settle()
        for store in (pair.desk.store, pair.laptop.store):
            assert [bool(holding(store, text)) for text in texts] == [kept] * 4
    assert [pair.agreed(path) for path in ("MEMORY.md", "memory/list.md")] == [THREE, "- stays for good\n"]
    assert not pair.conflicts()


def test_a_deleted_file_stays_in_history_while_an_absent_machine_may_have_edited_it(pair, days_pass):
    (pair.ann / "MEMORY.md").unlink()
    write(pair.bob / "MEMORY.md", THREE + "- written far from any network\n")
    for _ in range(3):
        pair.desk.run("sync"), pair.laptop.run("sync")
        days_pass(RETENTION_DAYS)
    assert pair.agreed("MEMORY.md") == THREE + "- written far from any network\n"


def test_a_long_journal_is_compressed_and_survives_damage(pair):
    text = THREE + "".join(f"- note number {number}\n" for number in range(500))
    write(pair.ann / "MEMORY.md", text + f"- {SECRET}\n")
    pair.desk.run("sync")
    (packed,) = pair.desk.store.rglob("*.jsonl.gz")
    packed.write_bytes(packed.read_bytes()[:-9])
    write(packed.with_name("1-bomb.jsonl.gz"), gzip.compress(b"\n" * 2**25))
    pair.settle()
    assert pair.laptop.json("blame", "MEMORY.md")[-1]["agent"] == "ann"
    assert pair.laptop.json("forget", SECRET)["still_held_by"] == ["desk"]


def test_forget_reaches_a_segment_that_was_away_for_one_pass(host):
    write(host.add("ann") / "MEMORY.md", "- the safe opens with tulip-walrus\n")
    host.run("sync")
    (name,) = (name for name in holding(host.store, "walrus") if "journal" in name)
    away = (host.store / name).rename(host.user / "away")
    host.run("sync")
    away.rename(host.store / name)
    host.run("sync")
    said = host.run("forget", "tulip-walrus").stdout
    host.run("sync")
    assert holding(host.store, "walrus") == [], said


def test_text_does_not_expire_while_a_replica_here_still_has_it(world):
    a = world.machine("a")
    a.save(a.store / "MEMORY.md", TWO)
    ann, bob = a.add("ann") / "MEMORY.md", a.add("bob") / "MEMORY.md"
    with open(bob, "a") as held_open:
        a.save(ann, ONE)
        a.sync()
        world.time += (RETENTION_DAYS + 2) * 86_400
        a.sync()
        held_open.write("- added at long last\n")
    assert world.agreed("MEMORY.md") == ONE + "- added at long last\n"
    world.time += 2 * 86_400
    a.sync()
    assert not holding(a.store, "Miso")


def test_taking_over_leaves_a_journal_file_that_has_not_arrived_whole(pair):
    write(pair.bob / "MEMORY.md", f"{THREE}- {SECRET}\n")
    pair.settle()
    theirs = next(machine["id"] for machine in pair.desk.json("machine", "list") if not machine["this"])
    torn = write(pair.desk.store / f"_onemind/machines/{theirs}/journal/1-a.jsonl", '{"id":"x","kind":"ed')
    assert pair.desk.json("forget", SECRET, "--take-over", "laptop")["still_held_by"] == []
    assert torn.exists()


def test_the_log_quotes_facts_and_settings_and_not_what_holds_them(host):
    write(host.user / "herm/memories/MEMORY.md", "Lives in Lisbon.")
    host.add("herm", "--framework", "hermes"), host.run("bridge", "keep", "whole")
    said = [entry["summary"] for entry in host.json("log")]
    assert "created: - Lives in Lisbon." in said and 'set bridge.detail to "whole"' in said
    assert not [each for each in said if "{}" in each or "[]" in each]
