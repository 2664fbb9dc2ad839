"""What the bridge reads from the records that Hermes and QwenPaw keep of their conversations."""

import contextlib
import json
import sqlite3
import time
from datetime import datetime

import pytest

from tests.support.command import Pair, wait_until, write
from tests.support.mishaps import days_later, lose_database, set_in_manifest
from tests.support.records import HermesRecords, QwenPawRecords
from tests.support.world import read


@pytest.fixture
def pair(hosts):
    return Pair(hosts)


def record(host, text, agent="ann", channel="telegram"):
    host.run("bridge", "record", text, "--agent", agent, "--channel", channel)


def unread(host, agent="bob", *options):
    return [event["text"] for event in host.json("bridge", "catchup", "--agent", agent, *options)["events"]]


def published(host):
    return "".join(read(file) for file in sorted(host.store.glob("_onemind/machines/*/bridge/*")))


def test_the_daemon_follows_a_frameworks_records(pair):
    records = HermesRecords(pair.desk)
    pair.desk.start()
    records.say("a task for a child", session="c")
    records.say("when do we harvest the honey?")
    records.say("who brings the smoker on Sunday?", session="g")
    records.say("in July", role="assistant")
    wait_until(lambda: "in July" in (read(pair.desk.home / "current_context.md") or ""))
    assert "in July" in published(pair.desk) and "child" not in published(pair.desk)
    assert pair.desk.json("bridge", "status")["other_chats"] == [{"channel": "signal", "chat": "8", "title": "Club"}]
    assert "smoker" not in read(pair.desk.home / "current_context.md")
    assert not list(pair.desk.store.rglob("current_context*"))


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"detail": "times"}, [""]),
        ({"detail": "off"}, []),
        ({"exclude_channels": ["Signal"]}, []),
        ({"exclude_agents": ["hermes"]}, []),
    ],
)
def test_the_rules_keep_text_out_of_the_store(pair, rules, expected):
    records = HermesRecords(pair.desk)
    set_in_manifest(pair.desk, bridge=rules)
    records.say("a private worry")
    assert unread(pair.desk, "ann") == expected
    set_in_manifest(pair.desk, bridge={})
    pair.settle()
    assert "worry" not in published(pair.desk) and "Bees" not in published(pair.desk)


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("fault", ["is locked", "is missing", "no such column", "cannot be read"])
def test_a_database_that_cannot_be_read_is_one_problem_and_the_rest_carries_on(pair, fault, running):
    records = HermesRecords(pair.desk)
    records.say("before")
    pair.desk.run("sync")
    if running:
        pair.desk.start()
    whole = records.path.read_bytes()
    with contextlib.closing(sqlite3.connect(records.path, isolation_level=None)) as other:
        if fault == "is locked":
            other.execute("BEGIN EXCLUSIVE")
            other.execute("PRAGMA cache_size = 1")
            other.execute("CREATE TABLE big AS SELECT randomblob(1000000)")
        elif fault == "is missing":
            records.path.unlink()
        elif fault == "no such column":
            other.execute("ALTER TABLE messages RENAME content TO body")
        else:
            write(records.path, "garbage" * 1000)
        (problem,) = wait_until(lambda: pair.desk.json("status")["problems"])
        assert problem["path"] == str(records.path)
        assert fault in problem["message"]
        record(pair.desk, "by hand")
        assert unread(pair.desk, "ann") == ["before", "by hand"]
    write(records.path, whole)
    records.say("after")
    assert unread(pair.desk, "ann") == ["after"]
    wait_until(lambda: not pair.desk.problems())


@pytest.mark.parametrize("cause", ["a deleted session", "a lost bridge.db"])
def test_what_was_said_while_the_bridge_was_off_stays_out(pair, cause):
    records = HermesRecords(pair.desk)
    set_in_manifest(pair.desk, bridge={"detail": "off"})
    records.say("a private worry")
    pair.desk.run("sync")
    set_in_manifest(pair.desk, bridge={})
    records.say("a throwaway question")
    pair.desk.run("sync")
    assert "worry" not in published(pair.desk)
    if cause == "a deleted session":
        records.run("DELETE FROM messages WHERE id = 2")
    else:
        lose_database(pair.desk, "bridge.db")
    pair.desk.run("sync")
    assert "worry" not in published(pair.desk)


def test_expired_events_are_not_delivered_again(pair, monkeypatch):
    records = HermesRecords(pair.desk)
    records.say("long ago")
    assert unread(pair.desk, "ann") == ["long ago"]
    days_later(monkeypatch, 40)
    records.say("a throwaway question")
    assert unread(pair.desk, "ann") == ["a throwaway question"]
    records.run("DELETE FROM messages WHERE id = 2")
    assert unread(pair.desk, "ann") == []


def test_compaction_makes_no_events(pair):
    """As hermes_state.archive_and_compact does it: the kept turns are inserted again, with a new time."""
    records = HermesRecords(pair.desk)
    insert = "INSERT INTO messages (session_id, role, content, timestamp) VALUES ('s', 'user', 'when is harvest?', {})"
    records.run(insert.format(time.time() - 60))
    assert unread(pair.desk, "ann") == ["when is harvest?"]
    records.run("UPDATE messages SET compacted = 1;" + insert.format(time.time()))
    assert unread(pair.desk, "ann") == []


@pytest.mark.parametrize("fault", ["is missing", "no such column", "chats.json cannot be read", "never had a history"])
def test_qwenpaws_records_when_they_are_not_as_expected(host, fault):
    paw, now = host.add("paw", "--framework", "qwenpaw"), datetime.now().isoformat()
    host.add("ann")
    chat = {"session_id": "s", "channel": "telegram", "name": "Bees", "last_finished_at": now}
    write(paw / "chats.json", json.dumps({"chats": [chat]}))
    if fault == "never had a history":
        (event,) = host.json("bridge", "catchup", "--agent", "ann")["events"]
        assert (event["title"], event["text"], host.problems()) == ("Bees", "", "")
        return
    with contextlib.closing(sqlite3.connect(paw / "history.db", isolation_level=None)) as history:
        history.execute(
            "CREATE TABLE conversation_history (seq, session_id, kind, role, content, metadata, created_at)"
        )
        history.execute("INSERT INTO conversation_history VALUES (1, 's', 'model_turn', '', 'In July.', '', ?)", (now,))
        assert unread(host, "ann") == ["In July."]
        if fault == "no such column":
            history.execute("ALTER TABLE conversation_history RENAME content TO body")
    if fault == "is missing":
        (paw / "history.db").unlink()
    elif fault.startswith("chats"):
        write(paw / "chats.json", "{")
    (problem,) = host.json("status")["problems"]
    assert fault in problem["message"]
    record(host, "by hand")
    assert unread(host, "ann") == ["by hand"]


def test_a_later_schema_is_read_while_it_has_the_columns_that_are_needed(host):
    hermes, paw = HermesRecords(host), QwenPawRecords(host.add("paw", "--framework", "qwenpaw"))
    host.add("ann")
    hermes.run("UPDATE schema_version SET version = 99")
    hermes.say("said to Hermes", a_later_column=1)
    paw.run("PRAGMA user_version = 9")
    paw.say("said to QwenPaw")
    assert (unread(host, "ann"), host.problems()) == (["said to Hermes", "said to QwenPaw"], "")


def test_an_answer_that_qwenpaw_finishes_after_a_look_is_recorded_once(host):
    records, call = QwenPawRecords(host.add("paw", "--framework", "qwenpaw")), {"type": "tool_call"}
    host.add("ann")
    records.say("When is the train?")
    reply = records.say("Let me look.", call, role="assistant")
    records.say("Meanwhile, elsewhere.", session="t")
    assert unread(host, "ann") == ["When is the train?", "Meanwhile, elsewhere."]
    records.extend(reply, "Let me look.", call, "At nine.")
    assert (unread(host, "ann"), unread(host, "ann")) == (["At nine."], [])
