"""Repeated and rival facts in `review`: listed, answered, and remembered."""

import subprocess
import sys

import pytest

from onemind_daemon.history.entries import blame
from onemind_daemon.local.setup import Setup
from onemind_daemon.store import checkpoints
from onemind_daemon.store.erasure import RETENTION_DAYS
from onemind_daemon.store.home import Home
from onemind_daemon.store.signed_entries import signed
from onemind_daemon.sync.session import history_in
from onemind_daemon.upkeep import answers
from onemind_daemon.upkeep.items import findings_in_store, items_for
from tests.engine.test_retention import days_pass
from tests.support.command import Pair, write
from tests.support.mishaps import holding, lose_database
from tests.support.world import read

LISBON, BERLIN = "- Timezone: Europe/Lisbon\n", "- Timezone: Europe/Berlin\n"
REST = "- plays the oboe\n- owns a kayak\n- drinks green tea\n"
BASE = f"# Memory\n\n{LISBON}{REST}"
NOTE, NOTES = "memory/preferences.md", "# Preferences\n\n- walks to the office\n- reads on paper\n"


@pytest.fixture
def pair(hosts):
    return Pair(hosts, {"MEMORY.md": BASE, NOTE: NOTES})


def bob_adds(pair, path, text=BERLIN):
    write(pair.bob / path, read(pair.bob / path) + text)
    pair.settle()


def listed(pair):
    pair.settle()
    items = pair.desk.json("review")
    assert items == pair.laptop.json("review")
    return items


def test_each_line_has_its_place_and_its_writer(pair):
    bob_adds(pair, NOTE)
    (item,) = listed(pair)
    assert (item["kind"], item["path"], item["answers"]) == ("contradiction", NOTE, ["leave", "keep-1", "keep-2"])
    assert [(x["text"] + "\n", x["path"], x["line"], x["machine"], x["agent"]) for x in item["lines"]] == [
        (LISBON, "MEMORY.md", 3, "desk", ""),
        (BERLIN, NOTE, 5, "laptop", "bob"),
    ]
    assert item["lines"][0]["time"] <= item["lines"][1]["time"] == item["time"]
    assert f"onemind review {item['id']} --answer leave|keep-1|keep-2" in pair.desk.run("review").stdout
    assert "Answer leave or keep-1 or keep-2" in pair.desk.refused("review", item["id"], "--answer", "keep-3")
    assert (pair.agreed("MEMORY.md"), pair.agreed(NOTE)) == (BASE, NOTES + BERLIN)


@pytest.mark.parametrize(
    ("path", "answer", "at_once"),
    [("MEMORY.md", "keep-1", False), (NOTE, "keep-2", True), ("MEMORY.md", "leave", False), (NOTE, "leave", True)],
)
def test_an_answer_holds_everywhere_is_one_entry_and_can_be_undone(pair, path, answer, at_once):
    def both_files():
        return pair.agreed("MEMORY.md") + read(pair.ann / NOTE)

    bob_adds(pair, path)
    (item,), before, log = listed(pair), both_files(), pair.desk.json("log")
    for host in (pair.desk, pair.laptop)[: 1 + at_once]:
        host.run("review", item["id"][:6], "--answer", answer)
    gone = {"keep-1": BERLIN, "keep-2": LISBON, "leave": ""}[answer]
    assert (both_files(), listed(pair)) == (before.replace(gone, ""), [])
    entry, *rest = pair.laptop.json("log")
    assert (entry["action"], rest) == ("resolve", log) and (gone.strip() or "kept all") in entry["summary"]
    undo = pair.laptop.json("undo", entry["id"])["id"]
    assert (both_files(), [again["lines"] for again in listed(pair)]) == (before, [item["lines"]])
    pair.desk.run("undo", undo)
    assert (both_files(), listed(pair)) == (before.replace(gone, ""), [])


def test_a_fact_in_three_files_is_one_item_and_one_entry(pair):
    team = "team-context/company.md"
    pair.laptop.run("team", "claim", "company", "--agent", "bob")
    pair.laptop.run("team", "write", "company", f"First.\n\n{LISBON}\nLast.", "--agent", "bob")
    bob_adds(pair, NOTE, signed("User's timezone is Europe/Lisbon", "hermes") + "\n")
    (item,), log = listed(pair), pair.desk.json("log")
    assert (item["kind"], len(item["lines"])) == ("duplicate", 3)
    pair.desk.run("review", item["id"], "--answer", "keep-1")
    assert (pair.agreed("MEMORY.md"), pair.agreed(NOTE), pair.conflicts()) == (BASE, NOTES, [])
    assert read(pair.bob / team).endswith("First.\n\nLast.\n")
    entry, *rest = pair.desk.json("log")
    assert rest == log
    pair.desk.run("undo", entry["id"])
    assert [again["lines"] for again in listed(pair)] == [item["lines"]]


def test_undoing_an_answer_that_was_overruled_takes_nothing_out(pair):
    bob_adds(pair, "MEMORY.md")
    (item,) = listed(pair)
    pair.desk.run("review", item["id"], "--answer", "keep-1")
    pair.laptop.run("review", item["id"], "--answer", "keep-2")
    assert listed(pair) == [item]
    pair.desk.run("undo", pair.desk.json("log")[0]["id"])
    assert pair.agreed("MEMORY.md") == BASE + BERLIN


def test_an_item_that_has_changed_is_refused(pair):
    bob_adds(pair, NOTE)
    (item,) = listed(pair)
    write(pair.ann / NOTE, read(pair.ann / NOTE).replace("Berlin", "Madrid"))
    assert "may have changed" in pair.desk.refused("review", item["id"], "--answer", "keep-1")
    assert "Madrid" in pair.agreed(NOTE)


def test_one_key_settles_each_beside_the_daemon(pair):
    bob_adds(pair, NOTE, BERLIN + "- Plays the oboe.\n")
    items = listed(pair)
    pair.desk.start()
    assert pair.desk.json("review") == items
    keys = "".join("2" if item["kind"] == "contradiction" else "l" for item in items)
    shown = pair.desk.at_a_terminal("review", keys=f"3{keys}")
    assert f"2  {BERLIN.strip()}  ({NOTE}:5, laptop/bob" in shown and "[l] leave both" in shown
    assert (read(pair.ann / "MEMORY.md"), pair.desk.json("review")) == (BASE.replace(LISBON, ""), [])


def test_a_dismissal_outlives_the_database(pair):
    bob_adds(pair, NOTE)
    pair.desk.run("review", listed(pair)[0]["id"], "--answer", "leave")
    pair.settle()
    lose_database(pair.desk), lose_database(pair.laptop)
    assert listed(pair) == []


def test_a_dismissal_tells_nothing_of_its_lines(pair):
    bob_adds(pair, NOTE)
    pair.desk.run("review", listed(pair)[0]["id"], "--answer", "leave")
    with history_in(Home(pair.desk.home), Setup(Home(pair.desk.home)).identity) as history:
        (verdict,) = history.dismissals()
        ids = {(r.path, slot) for r in history.records_at(None) for run in r.runs for slot in run.slots()}
    assert set(verdict.dismissal.lines) < ids and not (verdict.runs or verdict.text or verdict.digest)
    pair.desk.run("forget", "Europe/Berlin")
    assert (listed(pair), holding(pair.desk.user.parent, "Berlin")) == ([], [])


def test_nothing_else_looks_for_them():
    modules = ("daemon.loop", "daemon.status", "tools.briefing", "tools.hook", "tools.requests", "cli.reviewing")
    imports = "; ".join(f"import onemind_daemon.{module}" for module in modules)
    check = f"{imports}; import sys; sys.exit('onemind_daemon.upkeep' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


# The rest runs on simulated machines, with time and delivery in the test's hands.


@pytest.fixture
def desk(world):
    desk = world.machine("desk", agents=[("ann", "mirror")])
    save(desk, "MEMORY.md", BASE), save(desk, NOTE, NOTES)
    return desk


@pytest.fixture
def laptop(world, desk):
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    world.settle()
    return laptop


def save(machine, path, text):
    machine.world.time += 3600
    machine.save(machine.replicas(path)[1], text)
    machine.sync()


def change(machine, path, old, new):
    """With no `old`, it appends."""
    text = read(machine.replicas(path)[1])
    save(machine, path, text.replace(old, new) if old else text + new)


def items(machine):
    return items_for(machine.engine, findings_in_store(machine.engine.reader()), blame)


def answer(machine, word):
    (item,) = items(machine)
    answers.settle(machine.engine, item, word)


@pytest.mark.parametrize("first", ["journal", "plain"])
@pytest.mark.parametrize("restyled", [False, True])
@pytest.mark.parametrize("path", ["MEMORY.md", NOTE])
def test_opposite_answers_keep_both_and_ask_again(world, desk, laptop, path, restyled, first):
    change(laptop, path, "", BERLIN)
    world.settle()
    for machine, bullet, word in ((desk, "*", "keep-1"), (laptop, "+", "keep-2")):
        for each in dict.fromkeys(("MEMORY.md", path) * restyled):
            change(machine, each, "- Time", f"{bullet} Time")
        answer(machine, word)
    world.exchange(first)
    desk.sync(), laptop.sync()
    both = world.agreed("MEMORY.md") + world.agreed(NOTE)
    assert (both.count("Lisbon"), both.count("Berlin")) == (1, 1)
    assert len(items(desk)) == 1 and items(desk) == items(laptop)


def rename(machine, old, new):
    machine.world.time += 3600
    machine.replicas(old)[1].rename(machine.replicas(new)[1])
    machine.sync()


def cut_and_paste(machine):
    change(machine, NOTE, BERLIN, "")
    machine.append(machine.replicas("MEMORY.md")[1], BERLIN)


CHANGES = {
    "moved": lambda machine: change(machine, "MEMORY.md", LISBON + REST, f"{REST}\n## Work\n\n{LISBON}"),
    "another bullet": lambda machine: change(machine, NOTE, "- ", "* "),
    "emphasis": lambda machine: change(machine, NOTE, BERLIN, "- **Timezone:** Europe/Berlin.\n"),
    "to another file": cut_and_paste,
    "renamed twice": lambda machine: (
        rename(machine, NOTE, "memory/facts.md"),
        rename(machine, "memory/facts.md", "memory/notes.md"),
    ),
}


@pytest.mark.parametrize("alter", CHANGES.values(), ids=CHANGES)
def test_a_dismissal_follows_its_lines_also_after_their_old_text_has_expired(world, desk, laptop, alter):
    change(laptop, NOTE, "", BERLIN)
    world.settle()
    answer(desk, "leave")
    world.settle()
    alter(laptop)
    world.settle()
    assert findings_in_store(desk.engine.reader()) and items(desk) == items(laptop) == []
    days_pass(world, RETENTION_DAYS + 1), days_pass(world, 2)
    new = world.machine("new", agents=[("cat", "mirror")])
    world.settle()
    assert findings_in_store(new.engine.reader()) and items(desk) == items(laptop) == items(new) == []


def test_a_dismissal_outlives_a_checkpoint(world, desk, monkeypatch):
    monkeypatch.setattr(checkpoints, "LONG", 24)
    monkeypatch.setattr(checkpoints, "RECENT", 6)
    change(desk, "MEMORY.md", "", BERLIN + "- Owns a kayak\n")
    for item in items(desk):
        answers.settle(desk.engine, item, "leave" if item.kind == "contradiction" else "keep-1")
    for number in range(30):
        change(desk, "MEMORY.md", "", f"- entry{number}\n")
    desk.stop()
    assert desk.engine.document("MEMORY.md").older
    assert items(desk) == [] and read(desk.store / "MEMORY.md").count("kayak") == 1


def test_a_dismissal_covers_no_new_value_and_no_new_repeat(desk):
    change(desk, NOTE, "", BERLIN)
    answer(desk, "leave")
    change(desk, NOTE, "", LISBON)
    assert [(item.kind, len(item.lines)) for item in items(desk)] == [("duplicate", 2)]
    answer(desk, "keep-1")
    change(desk, NOTE, "Berlin", "Madrid")
    assert [item.kind for item in items(desk)] == ["contradiction"]


def test_a_dismissal_covers_no_other_lines_with_the_same_words(desk):
    save(desk, NOTE, "".join(f"## {name}\n- Port: 80\n- Port: 81\n" for name in ("Alpha", "Beta")))
    first, second = items(desk)
    answers.settle(desk.engine, first, "leave")
    assert items(desk) == [second]


def test_lines_side_by_side_are_a_list_if_one_agent_wrote_them(world, desk, laptop):
    change(desk, NOTE, "", "- Takes a tablet at 8:00\n- Takes a tablet at 14:00\n")
    change(desk, "MEMORY.md", "", "- Wakes up at 6:30\n")
    world.settle()
    change(laptop, "MEMORY.md", "", "- Wakes up at 7:15\n")
    assert [[line.agent for line in item.lines] for item in items(laptop)] == [["ann", "bob"]]


def test_the_sides_of_a_conflict_are_not_listed_twice(world, desk, laptop):
    change(desk, "MEMORY.md", "Lisbon", "Berlin"), change(laptop, "MEMORY.md", "Lisbon", "Madrid")
    world.settle()
    assert world.conflicts() and findings_in_store(desk.engine.reader()) and items(desk) == []


def test_the_lines_of_a_doubt_are_not_listed_twice(pair):
    bob_adds(pair, "MEMORY.md")
    read(pair.ann / "MEMORY.md")
    write(pair.ann / "MEMORY.md", BASE.replace("- owns a kayak\n", ""))
    (doubt,) = listed(pair)
    pair.desk.run("review", doubt["id"], "--answer", "leave")
    assert [item["kind"] for item in (doubt, *listed(pair))] == ["doubt", "contradiction"]


def test_a_token_in_the_store_is_not_shown(desk):
    line = f"- Deploy token: ghp_{'aB3dE5gH7jK9' * 3}\n"
    desk.append(desk.store / NOTE, line * 2)
    desk.sync()
    assert findings_in_store(desk.engine.reader()) and items(desk) == []
