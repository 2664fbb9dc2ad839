"""One line that reaches the journal by two ways stands once."""

import json
import random
from itertools import count

import pytest

from onemind_daemon.history.resolve import resolve
from onemind_daemon.merge.diff.align import align
from onemind_daemon.merge.diff.grammar import JSON_KEYS, MARKDOWN
from onemind_daemon.merge.graph import Graph
from onemind_daemon.merge.infer.duplicates import find_duplicates
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.lines.weave import Weave
from onemind_daemon.merge.records import Kind, Record, Run, Stamp, digest_of
from onemind_daemon.merge.writes import Candidate, Source, Write
from onemind_daemon.store.erasure import RETENTION_DAYS
from tests.support.world import read

FILE, OWNED = "MEMORY.md", "team-context/health.md"
START = "# Memory\n\n- lives in Lisbon\n"
CAT, BIKE, PIANO = "- has a cat called Miso\n", "- cycles to the office\n", "- is learning the piano\n"


@pytest.fixture
def machines(world):
    a = world.machine("a", agents=[("ann", "hardlink"), ("cy", "mirror")])
    a.save(a.store / FILE, START)
    a.save(a.store / OWNED, "---\nowner: bob\n---\n- sleeps well\n")
    a.sync()
    b = world.machine("b", agents=[("bob", "mirror")])
    world.settle()
    return a, b


@pytest.mark.parametrize("apart", [False, True])
def test_two_held_writes_that_overlap_are_both_accepted(world, machines, apart):
    a, b = machines
    before = read(file := a.workspaces["cy"] / OWNED)
    for added in (CAT, CAT + BIKE):
        a.save(file, before + added)
        world.settle()
    for machine, conflict in zip((a, b if apart else a), world.conflicts(), strict=True):
        resolve(machine.engine, conflict, [1])
    text = world.agreed(OWNED)
    assert (text.count(CAT), text.count(BIKE)) == (1, 1)


def test_a_line_that_travelled_and_was_deleted_before_its_own_daemon_looked_stays_deleted(world, machines):
    a, b = machines
    a.stop()
    a.append(a.workspaces["ann"] / FILE, CAT)
    world.deliver(a, b)
    b.sync()
    b.swap(b.workspaces["bob"] / FILE, CAT, "")
    b.sync()
    world.deliver(b, a)
    a.append(a.workspaces["ann"] / FILE, BIKE)
    assert world.agreed(FILE) == START + BIKE


def test_a_moved_section_takes_its_own_fences_along():
    one, two, three, new = ([f"### part {n}", "", "```", f"step {n}", "```", "- done", ""] for n in range(4))
    alignment = align([*one, *two, *three], [*new, *two, *three, *one], MARKDOWN.replaces)
    assert alignment.moved == dict(zip(count(21), range(7)))
    assert not alignment.dropped


def test_a_new_section_does_not_take_the_fences_of_one_that_is_missing():
    gone, new = ([f"### part {n}", "", "```", f"step {n}", "```", "- done", ""] for n in range(2))
    staying = [CAT, BIKE]
    assert not align([*gone, *staying], [*staying, *new], MARKDOWN.replaces).moved


def test_a_short_line_moves_by_itself():
    assert align(["- milk", CAT, BIKE], [CAT, BIKE, "- milk"], MARKDOWN.replaces).moved == {2: 0}


def test_two_lines_whose_text_has_expired_are_not_taken_for_one(world, machines):
    a, b = machines
    a.append(a.store / FILE, BIKE)
    a.sync()
    b.save(b.store / FILE, START + CAT, by_rename=True)
    b.sync()
    for machine, agent, line in ((a, "cy", BIKE), (b, "bob", CAT)):
        machine.swap(machine.workspaces[agent] / FILE, line, line.replace("\n", " every day\n"))
        machine.sync()
    world.time += (RETENTION_DAYS + 2) * 86_400
    a.sync(), b.sync()
    a.stop(), b.stop()
    assert world.agreed(FILE).count("every day") == 2
    assert not world.conflicts()


@pytest.mark.parametrize("seed", range(24))
def test_a_skill_that_is_disabled_ahead_of_the_manifests_journal_is_the_one_that_goes(seed):
    chance, ids = random.Random(seed), count()
    a, b, c = (LineDocument("", lambda r: setattr(r, "id", f"{next(ids):06}"), None, JSON_KEYS) for _ in range(3))

    def send(source, target):
        for record in list(source.history.records.values()):
            target.add(record)
        target.review()

    a.capture(Write(b'{"agents": {"ann": {"skills": ["x"]}, "bob": {"skills": []}}, "ignore": []}'))
    send(a, b), send(a, c)
    for number in range(6):
        content = json.loads((writer := chance.choice([a, b])).content(writer.merged))
        entry = content["agents"].setdefault(chance.choice(["ann", "bob", "cy"]), {"skills": []})
        entry.update(chance.choice([{"skills": [*entry["skills"], f"skill{number}"]}, {f"key{number}": number}]))
        writer.overwrite(json.dumps(content).encode())
    send(b, a)
    a.announce(stamp := Stamp(digest_of(data := a.content(a.merged)), 10**18))
    c.capture(Write(data, [Candidate(c.merged)], Source.UNKNOWN, stamp=stamp, mtime_ns=stamp.mtime_ns))
    wanted = json.loads(data)
    for entry in wanted["agents"].values():
        del entry["skills"][-1:]
    c.overwrite(json.dumps(wanted).encode())
    send(a, c), send(c, a)
    assert json.loads(a.content(a.merged)) == wanted


def test_a_line_that_was_seen_only_after_it_moved_stands_once(world, machines):
    a, b = machines
    a.append(file := a.workspaces["ann"] / FILE, PIANO)
    world.settle()
    a.append(file, CAT)
    a.sync()
    a.save(file, moved := START.replace("- lives", CAT + "- lives") + PIANO)
    world.deliver(a, b, only="plain")
    b.sync()
    a.save(file, moved + BIKE)
    assert world.agreed(FILE) == moved + BIKE


def test_the_end_of_a_section_is_no_duplicate_of_anothers_though_the_same_lines_follow():
    history = Graph()
    weave = Weave(history)
    for name in ("one", "other"):
        lines = (f"### the {name} section", "```", f"the {name} command to run", "```", "", CAT, BIKE)
        history.add(record := Record(id=name, kind=Kind.SEEN, runs=(Run(name, lines),)))
        weave.add(record)
    assert find_duplicates(weave, record, lambda _: True, new_file=False) == {"other.5": "one.5", "other.6": "one.6"}


def test_dropping_one_of_two_duplicates_that_were_joined_meanwhile_deletes_nothing():
    ids = count()
    note = LineDocument(FILE, lambda record: setattr(record, "id", f"{next(ids):06}"), None, MARKDOWN)
    note.overwrite((CAT + BIKE + CAT).encode())
    first, _, second = note.versions.get(doubled := note.merged).slots
    note.append(Record(kind=Kind.FIX, joined={second: first}))
    note.capture(Write((CAT + BIKE + PIANO).encode(), [Candidate(doubled)]))
    assert note.content(note.merged).decode().count(CAT) == 1
    note.capture(Write((CAT + BIKE).encode(), [Candidate(doubled)]))
    assert note.content(note.merged).decode().count(CAT) == 1
