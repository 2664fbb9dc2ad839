"""Doubts: listed, told to the writer, and answered."""

import json

import pytest

from onemind_daemon.store.journal import Journal
from tests.support.command import Pair, wait_until, write
from tests.support.mishaps import days_later, holding, lose_database, set_in_manifest
from tests.support.world import read

BASE = "# Memory\n\n- lives in Lisbon\n- editor: vim\n- plays the oboe\n"
PASSPORT, KAYAK = "- passport expires in March\n", "- owns a kayak\n"
WITHOUT_VIM = BASE.replace("- editor: vim\n", "")


@pytest.fixture
def pair(hosts):
    return Pair(hosts, {"MEMORY.md": BASE})


def in_doubt(pair, bobs, anns):
    """Bob saves, something opens Ann's file, and Ann saves what may have been made from the version before."""
    write(pair.bob / "MEMORY.md", bobs)
    pair.settle()
    write(pair.ann / "MEMORY.md", anns if read(pair.ann / "MEMORY.md") == bobs else None)
    pair.settle()
    (item,) = pair.desk.json("review")
    return item


def kept(pair):
    return in_doubt(pair, BASE + PASSPORT, WITHOUT_VIM)


def dropped(pair):
    return in_doubt(pair, BASE.replace("- editor", PASSPORT + "- editor"), BASE)


def fates(item):
    return [(line["fate"], line["text"]) for line in item["lines"]]


def test_a_doubt_is_listed_everywhere_and_is_no_problem(pair):
    item = kept(pair)
    assert (item["kind"], item["path"], item["agent"]) == ("doubt", "MEMORY.md", "ann")
    assert [(line["text"], line["machine"], line["agent"]) for line in item["lines"]] == [
        (PASSPORT[:-1], "laptop", "bob")
    ]
    lose_database(pair.laptop)
    assert pair.laptop.json("review") == [item]
    assert [entry["id"] for entry in pair.laptop.json("log") if entry["doubt"]] == [item["id"]]
    assert "[doubt]" in pair.laptop.run("log").stdout
    assert "1 doubt " in pair.laptop.run("status").stdout
    assert f"onemind review {item['id']} --answer leave|as-written" in pair.laptop.run("review").stdout
    assert not pair.conflicts()


def test_no_history_is_loaded_to_list_it(pair, monkeypatch):
    kept(pair)
    monkeypatch.setattr(Journal, "document", None)
    assert pair.desk.json("status")["doubts"] == len(pair.desk.json("review")) == 1
    assert "passport" in pair.desk.run("brief", "--agent", "ann").stdout


def test_saving_the_same_again_settles_it(pair):
    kept(pair)
    write(pair.ann / "MEMORY.md", WITHOUT_VIM)
    assert pair.agreed("MEMORY.md") == WITHOUT_VIM
    assert pair.laptop.json("review") == []


@pytest.mark.parametrize(("make", "after_a_month"), [(kept, 0), (dropped, 1)])
def test_only_one_that_kept_all_text_lapses(pair, monkeypatch, make, after_a_month):
    make(pair)
    days_later(monkeypatch, 29)
    assert len(pair.desk.json("review")) == 1
    days_later(monkeypatch, 2)
    assert len(pair.desk.json("review")) == pair.desk.json("status")["doubts"] == after_a_month


@pytest.mark.parametrize("make", [kept, dropped])
def test_forget_erases_its_text(pair, make):
    make(pair)
    pair.desk.run("forget", "passport expires")
    pair.settle()
    assert holding(pair.desk.user.parent, "passport") == []


CASES = {
    "leave": (kept, "leave", WITHOUT_VIM + PASSPORT),
    "as written": (kept, "as-written", WITHOUT_VIM),
    "as written, as it is already": (dropped, "as-written", BASE),
    "bring back": (dropped, "bring-back", BASE.replace("- editor", PASSPORT + "- editor")),
    "a section, with its blank line": (
        lambda pair: in_doubt(pair, f"{BASE}\n## Travel\n{PASSPORT}", WITHOUT_VIM),
        "as-written",
        WITHOUT_VIM,
    ),
    "an ignored line": (
        lambda pair: in_doubt(pair, WITHOUT_VIM + PASSPORT, BASE + "- is left-handed\n"),
        "as-written",
        BASE + "- is left-handed\n",
    ),
    "an ignored order": (
        lambda pair: in_doubt(pair, WITHOUT_VIM + "- editor: vim\n", BASE.replace("Memory", "Facts")),
        "as-written",
        BASE.replace("Memory", "Facts"),
    ),
}


@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize(("make", "answer", "wanted"), CASES.values(), ids=CASES)
def test_an_answer_keeps_what_came_since_and_has_one_result(pair, make, answer, wanted, at_once):
    item = make(pair)
    write(pair.bob / "MEMORY.md", read(pair.bob / "MEMORY.md").replace("- lives", KAYAK + "- lives"))
    pair.settle()
    for host in (pair.desk, pair.laptop)[: 1 + at_once]:
        host.run("review", item["id"][:6], "--answer", answer)
    assert pair.agreed("MEMORY.md") == wanted.replace("- lives", KAYAK + "- lives")
    assert pair.desk.json("review") == pair.laptop.json("review") == pair.conflicts() == []
    assert "no single open item" in pair.desk.refused("review", item["id"], "--answer", answer)


def test_an_answer_is_one_entry_and_can_be_undone(pair):
    item, before = dropped(pair), pair.desk.json("log")
    pair.desk.run("review", item["id"], "--answer", "bring-back")
    answer, *rest = pair.desk.json("log")
    assert (answer["action"], rest) == ("resolve", before)
    assert [line["agent"] for line in pair.desk.json("blame", "MEMORY.md") if "passport" in line["text"]] == ["bob"]
    pair.desk.run("undo", answer["id"])
    assert pair.agreed("MEMORY.md") == BASE


def whole_file_in_doubt(pair, path, first, bobs, anns):
    for folder, text in ((pair.bob, first), (pair.bob, bobs), (pair.ann, anns)):
        read(pair.ann / path)
        read(folder / path)
        write(folder / path, text)
        pair.settle()
    (item,) = pair.laptop.json("review")
    return item


@pytest.mark.parametrize("changed_since", [False, True])
def test_a_whole_files_dropped_version_comes_back_unless_that_would_drop_another(pair, changed_since):
    item = whole_file_in_doubt(pair, path := "memory/run.sh", "echo one\n", "echo walrus\n", "echo tulip\n")
    assert fates(item) == [("dropped", "echo walrus\n")]
    if changed_since:
        write(pair.ann / path, "echo tulip again\n")
        assert "onemind restore" in pair.desk.refused("review", item["id"], "--answer", "bring-back")
    else:
        for host in (pair.desk, pair.laptop):
            host.run("review", item["id"], "--answer", "bring-back")
    assert pair.agreed(path) == ("echo tulip again\n" if changed_since else "echo walrus\n")
    assert (len(pair.desk.json("review")), pair.conflicts()) == (changed_since, [])


def test_a_save_of_a_log_is_taken_as_written_and_a_later_append_stays(pair):
    first, bobs, anns, later = (f'{{"event": "{word}"}}\n' for word in ("start", "walrus", "tulip", "supper"))
    item = whole_file_in_doubt(pair, path := "memory/events.jsonl", first, first + bobs, first + anns)
    write(pair.bob / path, read(pair.bob / path) + later)
    pair.settle()
    pair.desk.run("review", item["id"], "--answer", "as-written")
    assert pair.agreed(path) == first + anns + later


def test_forget_erases_a_whole_files_text(pair):
    whole_file_in_doubt(pair, "memory/run.sh", "echo one\n", "echo walrus-key\n", "echo tulip\n")
    pair.desk.run("forget", "walrus-key")
    pair.settle()
    assert holding(pair.desk.user.parent, "walrus") == []


def test_undoing_the_save_closes_its_doubt(pair):
    pair.laptop.run("undo", kept(pair)["id"])
    assert pair.agreed("MEMORY.md") == BASE + PASSPORT
    assert pair.desk.json("review") == []


def test_one_key_settles_it_at_a_terminal(pair):
    item = in_doubt(pair, BASE + "- passport \x1b[2Jexpires in March\n", WITHOUT_VIM)
    for keys in ("s", "q", "\x1b[Bq"):
        shown = pair.desk.at_a_terminal("review", keys=keys)
        assert "passport \\x1b[2Jexpires" in shown and "[w]" in shown and "[b]" not in shown
        assert pair.desk.json("review") == [item]
    assert "Took the save as written" in pair.desk.at_a_terminal("review", keys="xw")
    assert pair.agreed("MEMORY.md") == WITHOUT_VIM
    assert "Nothing to review" in pair.desk.at_a_terminal("review", keys="")
    assert "no effect without ID" in pair.desk.refused("review", "--answer", "leave")


def test_beside_the_daemon(pair):
    item = kept(pair)
    pair.desk.start()
    assert pair.desk.json("review") == [item]
    pair.desk.run("review", item["id"], "--answer", "as-written")
    assert read(pair.ann / "MEMORY.md") == WITHOUT_VIM
    wait_until(lambda: pair.desk.json("status")["doubts"] == 0)


def turn(host, agent, channel="console", first=False):
    question = {"version": 1, "ask": "brief", "workspace": str(host.user / agent), "channel": channel, "first": first}
    return host.run("hook", stdin=json.dumps(question)).stdout


@pytest.mark.parametrize("first", [True, False])
def test_the_writer_is_told_once_where_only_the_user_listens(pair, first):
    kept(pair)
    assert "your save" not in turn(pair.laptop, "bob", first=first)
    assert "passport" not in turn(pair.desk, "ann", "telegram", first)
    told = turn(pair.desk, "ann", first=first)
    assert "> kept, though your save lacks it: - passport" in told and "save the same again" in told
    assert "your save" not in turn(pair.desk, "ann", first=first)


def test_a_writer_that_has_lost_its_access_is_not_told(pair):
    kept(pair)
    set_in_manifest(pair.desk, agents={"ann": {"skills": [], "access": "skills-only"}, "bob": {"skills": []}})
    assert "passport" not in turn(pair.desk, "ann", first=True)


def test_a_briefing_without_room_for_it_does_not_count(pair):
    kept(pair)
    assert "your save" not in pair.desk.run("brief", "--agent", "ann", "--budget", "500").stdout
    assert "your save" in pair.desk.run("brief", "--agent", "ann").stdout


def test_conflicts_wait_in_review_too(host):
    write(host.store / "MEMORY.md", "- lives in Lisbon\n")
    for folder, town in ((host.add("ann"), "Porto"), (host.add("bob"), "Faro")):
        write(folder / "MEMORY.md", f"- lives in {town}\n")
    listed = host.run("review").stdout
    assert "Nothing to review" not in listed and f"onemind resolve {host.json('conflicts')[0]['id']} --keep" in listed
    assert "Resolved." in host.at_a_terminal("review", keys="1\n")
    assert read(host.store / "MEMORY.md").count("lives in") == 1 and "Nothing to review" in host.run("review").stdout
