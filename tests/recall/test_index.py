"""The index gives no stale answer, keeps no text that has gone, and holds up no prompt."""

import contextlib
import json
import os
import shutil
import sqlite3
import threading

import pytest

from onemind_daemon.bridge.chats import Chat
from onemind_daemon.disk import reading
from onemind_daemon.local.reader import reader_for
from onemind_daemon.recall import index, note_entries, notes, search, tidying
from onemind_daemon.recall.question import question_of
from onemind_daemon.recall.sight import Asker
from onemind_daemon.store.home import Home
from onemind_daemon.store.search_index import RECALL
from onemind_daemon.tools import prompt_recall
from tests.recall.scenes import call, note
from tests.support.command import Pair, write
from tests.support.mishaps import holding, lose_database, set_in_manifest

QUESTION, FACT = "What is the code for the bike shed?", "- The bike shed code is 4417"


@pytest.fixture
def home(desk, monkeypatch):
    monkeypatch.setenv("HOME", str(desk.user))
    return Home(desk.home)


def aged(file):
    os.utime(file, (1_700_000_000, 1_700_000_000))


def found(home, words):
    with reader_for(home) as reader:
        return [hit.text for hit in search.search_by_words(reader, question_of(words), Asker(), 10)]


def recalled(home):
    with reader_for(home) as reader:
        return prompt_recall.Listener(reader, Chat("ann", session="session")).recall_for(QUESTION)


def in_sql(file, statement):
    with contextlib.closing(sqlite3.connect(file)) as sql, sql:
        sql.execute(statement)


def test_a_file_that_comes_after_its_record_is_read_although_a_daemon_runs(desk, home, monkeypatch):
    aged(note(desk, "memory/food.md", "- green tea")), desk.run("sync")
    monkeypatch.setattr(Home, "daemon_alive", lambda _: True)
    in_sql(home.database, "UPDATE files SET settled = 0")
    assert found(home, "tea") == ["- green tea"]
    aged(note(desk, "memory/food.md", "- black tea"))
    in_sql(home.database, "UPDATE files SET settled = 1")
    assert found(home, "tea") == ["- black tea"]


def test_two_saves_within_one_tick_of_a_coarse_clock_are_both_found(desk, home, monkeypatch):
    monkeypatch.setattr(reading, "signature_of", lambda status: (1, status.st_size, 10**18, 0))
    monkeypatch.setattr(reading.time, "time_ns", lambda: 10**18 + 10**9)
    for text in ("- green tea", "- black tea"):
        note(desk, "memory/food.md", text)
        assert found(home, "tea") == [text]


def test_a_search_with_an_older_list_of_notes_loses_none_for_good(desk, home, monkeypatch):
    aged(note(desk, "memory/food.md", "- green tea"))
    with reader_for(home) as reader:
        older = list(notes._stamps(reader))
    aged(note(desk, "memory/new.md", "- mint tea"))
    writing, turns = index.Index.writing, iter(range(100))

    def with_the_other_search_before_the_last_turn(self):
        if next(turns) == 2:
            with monkeypatch.context() as patch:
                patch.setattr(notes, "_stamps", lambda _: older)
                assert found(home, "tea") == ["- green tea"]
        return writing(self)

    monkeypatch.setattr(index.Index, "writing", with_the_other_search_before_the_last_turn)
    found(home, "tea")
    assert sorted(found(home, "tea")) == ["- green tea", "- mint tea"]


def test_a_new_bridge_database_is_noticed_although_it_has_the_old_ones_inode(desk, home):
    desk.run("bridge", "record", "took the train", "--agent", "ann")
    assert found(home, "train")
    os.link(home.bridge, inode := desk.user / "inode")
    lose_database(desk, "bridge.db"), shutil.rmtree(next(desk.store.glob("_onemind/machines/*/bridge")))
    write(inode, b"").rename(home.bridge)
    desk.run("bridge", "record", "took the ferry", "--agent", "ann")
    assert found(home, "train or ferry") == ["took the ferry"]


def test_an_erased_event_is_not_found_if_a_crash_has_spared_the_index(desk, home):
    desk.run("bridge", "record", "it is xylophone77", "--agent", "ann")
    assert found(home, "xylophone77")
    spared = (desk.home / RECALL).read_bytes()
    desk.run("forget", "xylophone77", "--yes")
    write(desk.home / RECALL, spared)
    assert found(home, "xylophone77") == []


def test_forget_reaches_the_index_of_a_machine_whose_history_never_had_the_text(hosts):
    pair = Pair(hosts)
    write(pair.ann / "MEMORY.md", "- the vault word is xylophone77\n")
    pair.desk.run("sync"), pair.deliver(only="plain")
    assert call(pair.laptop, "bob", "memory_search", query="vault")
    pair.desk.run("forget", "xylophone77", "--yes"), pair.deliver(), pair.laptop.run("sync")
    assert holding(pair.laptop.home, "xylophone77") == []


@pytest.mark.parametrize("how", ["deleted", "ignored", "rewritten"])
def test_text_that_has_left_the_notes_leaves_the_index_with_no_search(desk, home, how):
    aged(file := note(desk, "memory/diary.md", "- about the xylophone77")), aged(note(desk, "MEMORY.md", "- a kayak"))
    assert found(home, "xylophone77")
    if how == "ignored":
        set_in_manifest(desk, ignore=["diary.md"])
    else:
        file.unlink() if how == "deleted" else write(file, "- nothing\n")
    for _day in range(2 if how == "rewritten" else 1):
        in_sql(desk.home / RECALL, "DELETE FROM facts WHERE key = 'tidied on'")
        with reader_for(home) as reader:
            tidying.tidy_index(reader)
    assert holding(desk.home, "xylophone77") == [] and RECALL in holding(desk.home, "kayak")


def test_an_index_with_a_damaged_entry_is_rebuilt(desk, home):
    note(desk, "MEMORY.md", "- drinks tea"), found(home, "tea")
    in_sql(desk.home / RECALL, "UPDATE facts SET value = x'7b'")
    assert found(home, "tea") == ["- drinks tea"]


def test_a_search_is_answered_when_the_disk_has_no_room_for_the_index(desk, home, monkeypatch):
    def with_no_room(path, *rest, open_index=index.open_index):
        sql = open_index(path, *rest)
        sql.executescript("PRAGMA max_page_count = 1" if path.name == RECALL else "")
        return sql

    note(desk, "MEMORY.md", "- drinks tea", *(f"- fact number {number}" for number in range(200)))
    monkeypatch.setattr(index, "open_index", with_no_room)
    assert found(home, "tea")[0] == "- drinks tea"


def test_a_prompt_leaves_a_huge_note_to_a_search_and_gets_the_rest(desk, home, monkeypatch):
    note(desk, "memory/2020-01-01.md", FACT), note(desk, "memory/log.md", "- " + "filler " * 300_000)
    read, entries_of = [], note_entries.NoteEntries.of
    monkeypatch.setattr(note_entries.NoteEntries, "of", lambda self, path: read.append(path) or entries_of(self, path))
    assert FACT in recalled(home) and read == ["memory/2020-01-01.md"]


def test_a_long_note_that_has_gone_is_taken_out_in_steps_and_not_shown_meanwhile(desk, home, monkeypatch):
    file = note(desk, "memory/food.md", *(f"- tea number {number}" for number in range(1200)))
    assert found(home, "tea")
    file.unlink()
    checks = iter(range(100))
    monkeypatch.setattr(index.Index, "is_out_of_time", property(lambda _: next(checks) >= 3))
    assert found(home, "tea") == []
    with contextlib.closing(index.Index(home)) as left:
        assert 0 < left.size[0] < 1200


def test_a_prompt_goes_through_while_the_store_hangs(desk, home, monkeypatch):
    released, ended = threading.Event(), threading.Event()

    def hang(*_):
        released.wait(60), ended.set()
        raise OSError

    monkeypatch.setattr(search, "follow_notes", hang)
    monkeypatch.setattr(prompt_recall, "_LONGEST_WAIT_S", 0.01)
    others = set(threading.enumerate())
    assert recalled(home) == "" and not ended.is_set()
    (left_behind,) = set(threading.enumerate()) - others
    released.set()
    left_behind.join()  # a command that is forked while it holds a lock of SQLite's would wait for ever


def test_a_fault_in_recall_does_not_cost_the_turn_its_answer(desk):
    (loop := desk.user / "loop.md").symlink_to("loop.md"), note(desk, "memory/shed.md", FACT)
    question = {"version": 1, "ask": "turn", "workspace": str(desk.user / "ann"), "channel": "console"}
    turn = json.loads(desk.run("hook", stdin=json.dumps(question | {"said": QUESTION, "paths": [str(loop)]})).stdout)
    assert turn["own"] and FACT in turn["recalled"]
