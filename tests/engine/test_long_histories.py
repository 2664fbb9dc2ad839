"""A file with a long history goes by a checkpoint. That must change nothing but the time that it takes."""

from unittest import mock

import pytest

from onemind_daemon.history import entries, resolve
from onemind_daemon.history.forget import forget
from onemind_daemon.merge import verdicts
from onemind_daemon.merge.cutting import checkpoint_at, cut_history
from onemind_daemon.merge.records import Doubt, Kind, Record, digest_of
from onemind_daemon.merge.writes import Candidate, Write
from onemind_daemon.store import checkpoints
from onemind_daemon.sync.policy.admission import hold_old_copy
from onemind_daemon.sync.session import engine_for
from onemind_daemon.team import domains
from onemind_daemon.team.telling import owners_text
from onemind_daemon.tools.remember import Memory
from tests.simulation import checkpoint_simulation
from tests.simulation.file_simulation import FIRST_BIG_SEED, FileSimulation
from tests.simulation.memory_simulation import Simulation
from tests.support.mishaps import holding
from tests.support.world import Machine, read

NOTE, LOG = "MEMORY.md", "memory/events.jsonl"


@pytest.fixture(autouse=True)
def _short_histories_count_as_long(monkeypatch):
    monkeypatch.setattr(checkpoints, "LONG", 24)
    monkeypatch.setattr(checkpoints, "RECENT", 12)


@pytest.fixture
def loads(monkeypatch):
    """The files whose whole history had to be loaded after all."""
    paths, real = [], checkpoints.OlderRecords.all_records
    monkeypatch.setattr(checkpoints.OlderRecords, "all_records", lambda self: paths.append(self._path) or real(self))
    return paths


def fact(number):
    return f"- parcel P{number:03} went to shelf S{number:03}\n"


@pytest.fixture
def aged(world):
    """Ann has written 24 facts, and has always deleted the oldest once there were ten."""
    desk = world.machine("desk", agents=[("ann", "mirror"), ("bob", "mirror")])
    laptop = world.machine("laptop", agents=[("cy", "mirror")])
    ann = desk.workspaces["ann"]
    for number in range(24):
        world.time += 60
        desk.save(ann / NOTE, "# Parcels\n" + "".join(map(fact, range(max(0, number - 9), number + 1))))
        desk.save(ann / LOG, "".join(f'{{"n": {n}, "text": "{"x" * 400}"}}\n' for n in range(number + 1)))
        desk.sync()
    world.settle()
    desk.stop()
    laptop.stop()
    return desk, laptop


def test_everyday_work_on_two_machines_loads_no_old_records(world, aged, loads):
    desk, laptop = aged
    ann, bob, cy = *desk.workspaces.values(), laptop.workspaces["cy"]
    desk.append(bob / NOTE, fact(30))
    desk.append(ann / LOG, '{"n": 30}\n')
    laptop.swap(cy / NOTE, fact(16), "- parcel P016 was lost\n")
    world.settle()
    desk.swap(ann / NOTE, fact(14), "")
    desk.sync()
    world.deliver(desk, laptop, only="plain")
    laptop.sync()
    facts = "".join(map(fact, [*range(15, 24), 30])).replace(fact(16), "- parcel P016 was lost\n")
    assert (world.agreed(NOTE), world.held(LOG).count("\n")) == ("# Parcels\n" + facts, 25)
    assert [entry.summary for entry in entries.log(desk.engine, NOTE, limit=1)] == [
        "removed 1: - parcel P014 went to shelf S014"
    ]
    assert (loads, bool(desk.engine.document(NOTE).older), bool(laptop.engine.document(LOG).older)) == ([], True, True)


def test_the_checkpoint_of_a_log_does_not_grow_with_its_appends(world, aged):
    desk, _ = aged
    for number in range(40):
        desk.append(desk.workspaces["ann"] / LOG, f'{{"n": {number}}}\n')
        desk.sync()
    desk.stop()
    log = desk.engine.document(LOG)
    assert log.content(log.merged).decode() == read(desk.workspaces["ann"] / LOG)
    assert log.older and len(log.loaded_history.records) < 3 * checkpoints.RECENT


def test_a_copy_from_before_the_checkpoint_is_still_known_for_one(world, aged):
    desk, _ = aged
    before = world.held(NOTE)
    desk.save(desk.workspaces["ann"] / NOTE, "# Parcels\n" + "".join(map(fact, range(4))))
    assert (world.agreed(NOTE), [conflict.kind for conflict in world.conflicts()]) == (before, ["reset"])


def test_a_stale_save_from_before_the_checkpoint_deletes_nothing(world, aged):
    desk, _ = aged
    before = world.held(NOTE)
    desk.save(desk.workspaces["bob"] / NOTE, "# Parcels\n" + fact(0) + "- the gate sticks\n")
    assert sorted(world.agreed(NOTE).splitlines()) == sorted([*before.splitlines(), "- the gate sticks"])


def test_lines_from_before_the_checkpoint_that_a_writer_never_opened_stay(world, aged):
    desk, _ = aged
    had = desk.engine.document(NOTE).merged
    age(world, desk, desk.workspaces["ann"] / NOTE, 40)
    age(world, desk, desk.workspaces["ann"] / NOTE, 60)
    document = desk.engine.document(NOTE)
    save = "# Parcels\n" + "".join(map(fact, [*range(14, 24), 71, 72, 73]))
    before = document.content(document.merged)
    document.capture(Write(save.encode(), [Candidate(had), Candidate(document.merged, opened=False)], agent="bob"))
    assert document.content(document.merged) == before


def test_retention_leaves_nothing_in_a_checkpoint(world, aged):
    desk, _ = aged
    desk.swap(desk.workspaces["ann"] / NOTE, fact(20), "")
    for _ in range(4):
        world.settle()
        world.time += 100 * 86_400
    world.settle()
    assert holding(desk.home.root, "P020") == []


def test_a_line_that_was_deleted_before_the_checkpoint_can_be_written_again(world):
    desk = world.machine("desk", agents=[("ann", "mirror")])
    file = desk.workspaces["ann"] / NOTE
    for text in ("", fact(0), *(fact(number) for number in range(1, 20))):
        desk.save(
            file,
            "- first\n- second\n"
            if not text
            else f"- first\n{text * (text == fact(0))}- second\n{text * (text != fact(0))}",
        )
        desk.sync()
    desk.stop()
    desk.swap(file, "- first\n", "- first\n" + fact(0))
    assert world.agreed(NOTE) == f"- first\n{fact(0)}- second\n{fact(19)}"
    assert (
        world.machine("laptop").engine.document(NOTE).content(desk.engine.document(NOTE).merged) == read(file).encode()
    )


def test_a_doubt_from_before_the_checkpoint_is_still_listed_and_can_be_settled(world, aged):
    desk, laptop = aged
    ann, bob = desk.workspaces.values()
    stale = read(ann / NOTE)
    desk.append(bob / NOTE, "- has a cat\n")
    world.agreed(NOTE)
    desk.save(ann / NOTE, stale + "- the gate sticks\n")
    for number in range(40, 56):
        desk.sync()
        desk.append(bob / NOTE, fact(number))
    world.settle()
    laptop.stop()
    document = laptop.engine.document(NOTE)
    (doubt,) = document.doubts()
    assert ([line.text for line in doubt.kept], doubt.save.id in document.loaded_history.records) == (
        ["- has a cat"],
        True,
    )
    assert not document.loaded_history.covers(doubt.save.version)
    desk.swap(bob / NOTE, "- has a cat\n", "")
    world.settle()
    assert world.doubts(NOTE) == []


@pytest.mark.parametrize("scope", [".", NOTE, "memory"])
def test_the_latest_entries_of_the_log_are_those_of_the_whole_log(world, aged, scope):
    whole = entries.log(engine := aged[1].engine, scope)
    for limit in (1, 2, 5, 20, 100):
        assert entries.log(engine, scope, limit) == whole[:limit]
    assert entries.log(engine, scope, since=whole[7].time) == [each for each in whole if each.time >= whole[7].time]
    assert entries.log(engine, scope, 3, agent="ann") == [each for each in whole if each.agent == "ann"][:3]


def test_forget_leaves_nothing_in_a_checkpoint(world, aged):
    desk, laptop = aged
    forget(desk.engine, "parcel P014", ())
    world.settle()
    assert [holding(machine.home.root, "P014") for machine in (desk, laptop)] == [[], []]
    assert not laptop.engine.document(NOTE).is_older_text(fact(14).strip())


def test_a_file_from_which_something_was_forgotten_gets_a_checkpoint_again(world, aged, loads):
    desk, laptop = aged
    forget(desk.engine, "parcel P014", ())
    for number in range(40, 60):
        if number == 59:
            world.settle()
            desk.stop()
            laptop.stop()
            loads.clear()
        desk.append(desk.workspaces["ann"] / NOTE, fact(number))
        desk.sync()
    assert (fact(59) in world.agreed(NOTE), loads, bool(laptop.engine.document(NOTE).older)) == (True, [], True)


def age(world, machine, file, start):
    """Enough saves for a new checkpoint, which every machine then goes by."""
    for number in range(start, start + 14):
        machine.append(file, fact(number))
        machine.sync()
    world.settle()
    for each in world.machines:
        each.stop()


def assert_as_with_all_history(machine, path=NOTE):
    state = (document := machine.engine.document(path)).present_state()
    document.load_all()
    assert state == document.present_state()


def test_an_agent_with_an_excerpt_makes_no_save_of_another_load_old_records(world, aged, loads):
    desk, _ = aged
    desk.save(desk.store.parent / "openclaw.json", '{"agents": {"defaults": {"bootstrapMaxChars": 300}}}')
    (desk.store.parent / "claw").mkdir()
    excerpt, ann = desk.add("claw", framework="openclaw", access="only-you") / NOTE, desk.workspaces["ann"] / NOTE
    age(world, desk, ann, 40)
    loads.clear()
    desk.append(ann, fact(60))
    desk.sync()
    assert (fact(60) in read(excerpt), fact(14) in read(excerpt), loads) == (True, False, [])


def test_taking_a_line_back_and_a_rare_append_to_a_log_load_no_old_records(world, aged, loads):
    desk, _ = aged
    ann, bob = desk.workspaces.values()
    before = read(ann / NOTE)
    for text in (before + "- wrong file\n", before):
        desk.save(ann / NOTE, text)
        desk.sync()
    desk.append(bob / LOG, '{"n": 30}\n')
    assert (world.agreed(NOTE), world.held(LOG).count("\n"), loads) == (before, 25, [])


def test_a_profile_a_team_file_and_a_listed_secret_load_no_old_records(world, loads):
    desk = world.machine("desk", agents=[("ann", "mirror")])
    desk.save(desk.store / NOTE, f"- token ghp_{'a1B2c3D4e5F6' * 3}\n")
    domains.claim(desk.engine, "ops", "ann")
    for number in range(15):
        desk.stop()
        loads.clear()
        for name in (NOTE, "PROFILE.md"):
            desk.append(desk.workspaces["ann"] / name, fact(number))
        desk.sync()
        domains.write(desk.engine, "ops", "ann", fact(number).encode(), append=True)
    assert len(domains.list_domains(desk.engine, 30)) == len(desk.engine.history.held_back(NOTE)) == 1
    assert fact(14) in owners_text(desk.engine.document(domains.path_of("ops")), desk.engine.manifest)
    assert (loads, len(checkpoints.paths(desk.engine.history._database))) == ([], 3)


def test_a_daemon_that_catches_up_with_a_command_loads_no_old_records(world, aged, loads):
    desk, _ = aged
    for number in range(40, 60):
        desk.append(desk.workspaces["ann"] / NOTE, fact(number))
        desk.sync()
    with engine_for(desk.home, clock=desk.clock) as engine:
        Memory(engine, "ann").add("the gate sticks", daily=False)
    assert ("- the gate sticks" in world.agreed(NOTE), loads) == (True, [])


def test_a_hold_that_is_a_difference_from_an_old_one_can_be_read(world, aged, monkeypatch):
    desk, laptop = aged
    text = "".join(map(fact, range(200, 400)))
    document = desk.engine.document(NOTE)
    hold_old_copy(desk.engine._context, document, "ann", text.encode(), document.merged)
    verdicts.settle_as_it_is(document, document.conflicts()[0])
    age(world, desk, desk.workspaces["ann"] / NOTE, 40)
    (document := desk.engine.document(NOTE)).load_all()
    hold_old_copy(desk.engine._context, document, "bob", (text + fact(1)).encode(), document.merged)
    world.settle()
    laptop.stop()
    assert laptop.engine.document(NOTE).conflicts()[0].sides[1].text == text + fact(1)


@pytest.fixture
def doubted(world, aged):
    """Ann's stale save lacks Bob's cat."""
    desk, _ = aged
    ann, bob = desk.workspaces.values()
    stale = read(ann / NOTE)
    desk.append(bob / NOTE, "- has a cat\n")
    world.agreed(NOTE)
    desk.save(ann / NOTE, stale + "- the gate sticks\n")
    world.settle()
    return desk


def test_a_doubt_of_the_cut_itself_can_be_answered(world, doubted):
    document = doubted.engine.document(NOTE)
    (doubt,) = document.doubts()
    older = checkpoints.OlderRecords(doubted.engine.history._database, doubt.save)
    document.resume(checkpoint_at(document, doubt.save), (), older)
    document.append(Record(kind=Kind.VERDICT, conflict=doubt.save.id))
    assert document.doubts() == []


def test_machines_agree_on_an_old_doubt_whose_line_is_written_anew(world, doubted):
    bob = doubted.workspaces["bob"] / NOTE
    doubted.swap(bob, "- has a cat\n", "")
    doubted.sync()
    age(world, doubted, bob, 40)
    doubted.append(bob, "- has a cat\n")
    world.settle()
    assert_as_with_all_history(world.machines[1])


def test_machines_agree_on_two_facts_in_place_of_one_that_later_come_to_clash(world, aged):
    desk, laptop = aged
    ann, old = desk.workspaces["ann"] / NOTE, "- Marta Silva lives in Lisbon\n"
    desk.save(ann, read(ann).replace(fact(20), old + fact(20)) + fact(30) + fact(31))
    world.settle()
    desk.swap(ann, old, "- Tom Becker drives a Volvo\n")
    laptop.swap(laptop.workspaces["cy"] / NOTE, old, "- Ines Costa plays her Steinway\n")
    world.settle()
    age(world, desk, ann, 40)
    assert world.conflicts() == []
    desk.swap(ann, "- Tom Becker drives", "- Ines says Tom Becker drives")
    world.settle()
    assert_as_with_all_history(laptop)


def test_a_doubt_about_a_whole_file_that_shows_only_after_a_later_save_is_listed(world, aged):
    desk, _ = aged
    document = desk.engine.document(LOG)
    newest, (theirs,) = document.merged, document.winner_ids()
    save = Record(kind=Kind.EDIT, base=newest, replaces=(theirs,), doubt=Doubt(newest, kept=(theirs,)))
    document.append(document.with_content(save, b'{"n": 30}\n'))
    if cut := cut_history(document, 0, lambda: desk.engine.history._blank(LOG)):
        document.resume(cut.checkpoint, cut.later, document.older)
    document.overwrite(b'{"n": 31}\n')
    assert [doubt.save.id for doubt in document.doubts()] == [save.id]


def test_a_line_that_a_verdict_brings_back_a_second_time_stands(world, aged):
    desk, laptop = aged
    ann, cy = desk.workspaces["ann"] / NOTE, laptop.workspaces["cy"] / NOTE
    job, trip = (
        "- She works at Acme as a data engineer\n- Her manager is Tom Becker\n",
        "- She goes to Berlin on {} May\n",
    )
    desk.append(ann, job + trip.format(12))
    for day in (12, 19):
        world.settle()
        desk.swap(ann, job + trip.format(day), f"- Acme, under Tom Becker; Berlin {day} May\n")
        laptop.swap(cy, trip.format(day), trip.format(day + 7))
        world.settle()
        (conflict,) = world.conflicts()
        resolve.resolve(laptop.engine, conflict, resolve.choose(conflict, "laptop"))
        assert job + trip.format(day + 7) in world.agreed(NOTE)
        assert_as_with_all_history(laptop)
        age(world, desk, ann, 20 * day)


def test_the_log_is_right_about_an_old_edit_that_has_only_just_arrived(world, aged):
    desk, laptop = aged
    desk.swap(ann := desk.workspaces["ann"] / NOTE, fact(16) + fact(17), "")
    for number in range(40, 60):
        desk.sync()
        desk.append(ann, fact(number))
    desk.sync()
    laptop.swap(laptop.workspaces["cy"] / NOTE, fact(17), "")
    laptop.sync()
    world.deliver(laptop, desk, only="journal")
    desk.engine.history.read_store()
    for limit in (1, 2, 3):
        assert entries.log(desk.engine, NOTE, limit) == entries.log(desk.engine, NOTE)[:limit]


def cut_now(machine, path, recent=0):
    """The document goes by a checkpoint that leaves about that many records after the cut, if one can be made."""
    history, document = machine.engine.history, machine.engine.document(path)
    document.has_outgrown_checkpoint = True
    with mock.patch.object(checkpoints, "RECENT", recent):
        checkpoints.renew_if_due(history._database, document, lambda: history._blank(path))
    history._database.commit()
    machine.stop()
    return machine.engine.document(path)


def test_a_file_that_is_deleted_and_made_anew_beside_an_edit_is_not_doubled(world, aged):
    desk, _ = aged
    document = desk.engine.document(NOTE)
    had, text = document.merged, document.content(document.merged)
    document.remove(had, "ann")
    document.overwrite(text, "ann")
    document.capture(Write(text + fact(30).encode(), [Candidate(had)], agent="bob"))
    assert document.content(document.merged) == text + fact(30).encode()


def test_an_accepted_save_with_no_base_is_joined_alike_on_another_machine(world, aged):
    ours, theirs = (machine.engine.document(NOTE) for machine in aged)
    with aged[0].engine.history.one_act() as records:
        ours.capture(Write(f"- the gate sticks\n{fact(20)}{fact(30)}".encode(), agent="bob", accepts=("hold",)))
    theirs.add(records[0])
    theirs.review()
    assert theirs.content(theirs.merged) == ours.content(ours.merged)


@pytest.mark.parametrize("recent", range(4))
def test_a_file_that_was_deleted_for_a_while_is_missing_in_that_version(world, aged, recent):
    desk, _ = aged
    document = desk.engine.document(NOTE)
    document.remove(document.merged, "ann")
    deleted = document.merged
    document.overwrite(b"# Parcels\n", "ann")
    document.close_to(0o004)
    assert cut_now(desk, NOTE, recent).content(deleted) is None


def test_a_doubt_comes_back_with_its_line_when_a_guessed_deletion_is_taken_back(world, doubted):
    document = doubted.engine.document(NOTE)
    (doubt,) = document.doubts()
    document.close_to(0o004)
    document.close_to(0)
    cat = doubt.doubt.kept[0]
    seen = document.append(Record(kind=Kind.SEEN, base=document.merged, deleted={cat: ""}))
    document.append(Record(kind=Kind.FIX, confirmed={seen.id: (cat,)}))
    document = cut_now(doubted, NOTE, recent=2)
    document.append(Record(kind=Kind.FIX, spared={seen.id: (cat,)}))
    assert [each.save.id for each in document.doubts()] == [doubt.save.id, seen.id]


@pytest.mark.parametrize("recent", [0, 4])
def test_a_doubt_shows_a_version_that_arrives_after_the_checkpoint_was_made(world, aged, recent):
    desk, _ = aged
    document, late = desk.engine.document(LOG), b'{"n": 30}\n'
    replaced = tuple(document.winner_ids())
    theirs = document.append(Record(kind=Kind.EDIT, base=document.merged, replaces=replaced, digest=digest_of(late)))
    save = Record(kind=Kind.EDIT, base=document.merged, replaces=(theirs.id,))
    save.doubt = Doubt(document.merged, dropped=(theirs.id,))
    document.append(document.with_content(save, b'{"n": 31}\n'))
    document.overwrite(b'{"n": 32}\n')
    document = cut_now(desk, LOG, recent)
    desk.engine.history.blobs.keep(late)
    assert [line.text for doubt in document.doubts() for line in doubt.dropped] == [late.decode()]


@pytest.mark.parametrize(
    "damage",
    [
        "data = substr(data, 1, 100)",
        "data = CAST(replace(CAST(data AS TEXT), 'P014', 'P814') AS BLOB)",
        "data = 7",
        "row = row + 1000",
    ],
)
def test_a_damaged_checkpoint_is_replaced(world, aged, damage):
    desk, _ = aged
    before = world.held(NOTE)
    desk.append(desk.workspaces["ann"] / NOTE, fact(30))
    desk.sync()
    desk.engine.history._database.execute(f"UPDATE checkpoints SET {damage}")
    desk.engine.history._database.commit()
    desk.stop()
    document = desk.engine.document(NOTE)
    assert document.content(document.merged).decode() == before + fact(30)
    desk.append(desk.workspaces["ann"] / NOTE, fact(31))
    assert world.agreed(NOTE) == before + fact(30) + fact(31)
    desk.stop()
    assert desk.engine.document(NOTE).older


def test_the_checkpoint_of_another_release_is_not_used(world, aged, monkeypatch):
    monkeypatch.setattr(checkpoints, "__version__", "another")
    assert not aged[0].engine.document(NOTE).older


def test_a_daemon_does_not_go_on_with_a_checkpoint_that_a_command_has_dropped(world, aged):
    desk, laptop = aged
    laptop.append(laptop.workspaces["cy"] / NOTE, fact(30))
    laptop.sync()
    for number in range(40, 60):
        desk.append(desk.workspaces["ann"] / NOTE, fact(number))
        desk.sync()
    desk.stop()
    assert desk.engine.document(NOTE).older
    with engine_for(desk.home, clock=desk.clock) as engine:
        engine.history.drop_checkpoint(NOTE)
        engine.history._database.commit()
    assert world.agreed(NOTE).count(fact(30)) == 1
    assert_as_with_all_history(desk)


def test_an_append_to_a_log_loads_no_old_records_once_something_was_forgotten(world, aged, loads):
    desk, _ = aged
    forget(desk.engine, "parcel P014", ())
    world.settle()
    for machine in aged:
        machine.stop()
    loads.clear()
    desk.append(desk.workspaces["ann"] / LOG, '{"n": 30}\n')
    assert (world.agreed(LOG).count("\n"), loads) == (25, [])
    desk.append(desk.store / LOG, '{"n": "parcel P014"}\n')
    assert "P014" not in world.agreed(LOG)
    assert [holding(machine.home.root, "P014") for machine in aged] == [[], []]


@pytest.mark.parametrize("seed", [*range(3), 52, 63])
def test_a_checkpoint_changes_no_verdict_or_deletion(seed):
    checkpoint_simulation.WildSimulation(seed).run(steps=60)


@pytest.mark.parametrize("seed", [*range(20), 87])
def test_a_checkpoint_changes_no_merge(seed):
    before = checkpoint_simulation.counts[True]
    checkpoint_simulation.Simulation(seed).run(steps=45)
    assert checkpoint_simulation.counts[True] > before


@pytest.mark.parametrize(
    ("simulation", "seed"),
    [*((Simulation, s) for s in range(6)), *((FileSimulation, s) for s in (*range(6), FIRST_BIG_SEED))],
)
def test_the_laws_hold_on_bad_days_too(monkeypatch, scratch, simulation, seed):
    monkeypatch.setattr(checkpoints, "LONG", 4)
    monkeypatch.setattr(checkpoints, "RECENT", 2)
    step = Machine.step

    def step_and_compare(machine, full=True):
        step(machine, full)
        history = machine.engine.history
        for path in checkpoints.paths(history._database):
            checkpoints.load(history._database, short := history._blank(path))
            state = short.present_state()
            short.load_all()
            assert state == short.present_state()

    monkeypatch.setattr(Machine, "step", step_and_compare)
    simulation(scratch, seed).run()
