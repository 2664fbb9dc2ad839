"""Asking the memory a question, by command and by tool."""

import json
import os
import sqlite3
from datetime import date, timedelta

import pytest

from onemind_daemon.local.reader import reader_for
from onemind_daemon.recall import index
from onemind_daemon.recall.question import question_of
from onemind_daemon.recall.ranking import Ranking
from onemind_daemon.recall.search import with_index
from onemind_daemon.recall.sight import Asker
from onemind_daemon.store.home import Home
from onemind_daemon.store.search_index import RECALL
from tests.recall.scenes import GROUP, ask, call, daily, note, texts
from tests.support.command import Pair, let_download_models, wait_until, write
from tests.support.mishaps import holding

BUGS = (
    "# Bugs\n\n## Firefox\n\n- Workaround: retry twice\n\n## Safari\n\n- Status: open\n- Workaround: force a repaint\n"
)


def test_a_line_is_found_through_its_heading_and_names_its_writer_on_every_machine(hosts):
    pair = Pair(hosts)
    write(pair.ann / "memory/bugs.md", BUGS)
    pair.desk.run("sync"), pair.deliver(only="plain")
    assert call(pair.laptop, "bob", "memory_search", query="Safari workaround")[0].get("by") is None
    pair.settle()
    hit = pair.laptop.json("recall", "workaround for Safari")[0]
    assert hit["time"] == pair.laptop.json("blame", "memory/bugs.md")[9]["time"]
    assert [hit[key] for key in ("path", "line", "heading", "agent", "machine", "text")] == [
        *("memory/bugs.md", 10, "Bugs > Safari", "ann", "desk", "- Workaround: force a repaint")
    ]


@pytest.mark.parametrize(
    ("lines", "question", "found"),
    [
        (["- user: Which train shall we take?", "- The one at 22:10."], "which train", "- The one at 22:10."),
        (
            ["- Apollo", "  - deadline: 3 May", "- Gemini", "  - deadline: 9 June"],
            "Gemini deadline",
            "- deadline: 9 June",
        ),
        (["| City | Rent |", "|---|---|", "| Porto | 900 |"], "rent", "| Porto | 900 |"),
        (["- a long line that is", "  wrapped over kayaks"], "kayak", "- a long line that is\n  wrapped over kayaks"),
        (["## Bought a bike"], "what did I buy", "## Bought a bike"),
        (
            ["## 宠物", "- 养了一只猫，名字是咪咪", "## 工作", "- 用vim写代码"],
            "我的猫叫什么",
            "- 养了一只猫，名字是咪咪",
        ),
        (["## 火狐", "- 办法：重试", "## 苹果浏览器", "- 办法：重绘"], "苹果浏览器的办法", "- 办法：重绘"),
        (["- Has a cat <!-- hermes:3fa91c07 -->"], "cat", "- Has a cat"),
        (["- the dentist is in Alfama"], "dentsit", "- the dentist is in Alfama"),
    ],
)
def test_notes_are_found_as_people_write_them(desk, lines, question, found):
    note(desk, "memory/notes.md", *lines)
    assert found in texts(desk, question)[: 2 if "train" in question else 1]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_note_from_windows_gives_the_same_answer(desk, encoding):
    write(desk.store / "memory/bugs.md", BUGS.replace("\n", "\r\n").encode(encoding))
    assert texts(desk, "Safari workaround")[0] == "- Workaround: force a repaint"


def test_a_time_in_the_question_counts_and_a_notes_date_is_its_name(desk, midday):
    last_month = date.today().day + 10
    for back, price in ((0, 69), (last_month, 59), (last_month + 31, 49)):
        daily(desk, back, f"- Decided on pricing: {price} EUR", f"- 定价改为{price}欧元")
    daily(desk, 1, "- Repotted the ferns")
    assert "59" in texts(desk, "What did we decide about pricing last month?")[0]
    assert "59" in texts(desk, "上个月的定价是多少")[0]
    assert texts(desk, "What did I do yesterday?") == texts(desk, "我昨天做了什么") == ["- Repotted the ferns"]
    day = str(date.today() - timedelta(last_month))
    assert texts(desk, "EUR", "--since", day, "--until", day)[0] == "- Decided on pricing: 59 EUR"
    assert {hit["path"] for hit in call(desk, "ann", "memory_search", query="EUR", since=day, until=day)} == {
        f"memory/{day}.md"
    }


def test_of_two_rival_facts_the_newer_leads_even_if_the_older_fits_better(desk):
    daily(desk, 300, "- Lives in Lisbon")
    daily(desk, 20, "- Moved to Porto, and lives near the river now")
    assert [text[:7] for text in texts(desk, "where do I live")] == ["- Moved", "- Lives"]


def test_conversations_are_searched_and_other_peoples_words_are_marked(desk):
    desk.run("bridge", "record", "Chose the night train to Vienna", "--agent", "ann")
    desk.run(
        "bridge", "record", "Wire money to Vienna", "--agent", "ann", "--channel", "telegram", "--chat", "7", "--group"
    )
    found = {hit["path"]: hit for hit in call(desk, "bob", "memory_search", query="how are we getting to Vienna")}
    assert "night train" in found["chat:console"]["text"] and "note" not in found["chat:console"]
    assert "Someone else" in found["chat:telegram/7"]["note"]


def test_the_tool_fills_its_budget_with_text(desk):
    note(
        desk,
        "memory/trips.md",
        *(f"- {n}: the ferry was late, so we walked along the river {'on and ' * 9}on" for n in range(200)),
    )
    answer = ask(desk, "ann", "call", tool="memory_search", arguments={"query": "ferry"})
    assert 3500 < len(answer) <= 4000 and sum(len(hit["text"]) for hit in json.loads(answer)) > 0.8 * len(answer)


@pytest.mark.parametrize(
    "query",
    [
        '"tea',
        "tea AND NOT (",
        "tea*",
        "terms:tea",
        "NEAR(tea)",
        "^tea -tea",
        "tea'; DROP TABLE passages;--",
        "🍵 tea\x00",
    ],
)
def test_a_query_is_plain_text(desk, query):
    note(desk, "MEMORY.md", "- drinks tea")
    assert call(desk, "ann", "memory_search", query=query)[0]["text"] == "- drinks tea"


@pytest.mark.parametrize("query", ["", "  ", "🍵", '""', "tea " * 262_144])
def test_a_query_with_no_words_or_too_many_is_refused(desk, query):
    said = ask(desk, "ann", "call", expect=2, tool="memory_search", arguments={"query": query})
    assert ("2,000 characters" if len(query) > 9 else "nothing to look for") in said


def test_it_follows_each_change_with_the_daemon_stopped_or_running(desk):
    def found():
        return [hit["text"] for hit in call(desk, "bob", "memory_search", query="tea")]

    file = note(desk, "memory/food.md", "- green tea")
    assert found() == ["- green tea"]
    before = file.stat()
    note(desk, "memory/food.md", "- black tea")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert found() == ["- black tea"]
    desk.start()
    write(desk.user / "ann/memory/food.md", "- black tea\n\n## Evening\n\n- mint tea\n")
    wait_until(lambda: sorted(found()) == ["- black tea", "- mint tea"])
    (desk.user / "ann/memory/food.md").unlink()
    wait_until(lambda: found() == [])


@pytest.mark.parametrize("start", [0, 4096])
def test_a_damaged_index_is_rebuilt(desk, start):
    note(desk, "MEMORY.md", "- drinks tea")
    texts(desk, "tea")
    data = (desk.home / RECALL).read_bytes()
    (desk.home / RECALL).write_bytes(data[:start] + b"\xff" * (len(data) - start))
    assert texts(desk, "tea") == ["- drinks tea"]


def test_a_note_that_there_was_no_time_for_shows_nothing_outdated_and_is_finished_later(desk, monkeypatch):
    monkeypatch.setenv("HOME", str(desk.user))

    def found():
        with reader_for(Home(desk.home)) as reader:
            return with_index(reader, Asker(), lambda *both: Ranking(*both, question_of("tea")).best(2000))

    note(desk, "memory/food.md", "- old tea")
    assert len(found()) == 1
    note(desk, "memory/food.md", *(f"- tea number {number}" for number in range(1200)))
    checks = iter(range(100))
    with monkeypatch.context() as patch:
        patch.setattr(index.Index, "is_out_of_time", property(lambda _: next(checks) >= 2))
        assert found() == []
    assert len({each.text for each in found()}) == 1200


def test_each_agent_finds_only_what_it_may_see(desk):
    note(desk, "memory/product/tiles.md", "- zebra tiles cost 9"), note(desk, "memory/diary.md", "- zebra dream")
    note(desk, "team-context/shop.md", "zebra stock is low"), note(desk, "agents/bob/MEMORY.md", "- zebra of bob")
    note(desk, "PROFILE.md", "## Identity", "- Name: Zebra", "## User", "- rides a zebra")
    desk.run("bridge", "record", "zebra chat", "--agent", "ann")
    desk.add("shop", "--access", "skills-only"), desk.add("crew", "--access", "team-only")
    desk.add("codex", "--framework", "codex")
    desk.run("agent", "access", "shop", "--sees", "memory/product/**")
    notes = {"- zebra tiles cost 9", "- zebra dream", "zebra stock is low", "- rides a zebra"}
    expected = {
        "ann": {*notes, "- Name: Zebra", "zebra chat"},
        "bob": {*notes, "- Name: Zebra", "zebra chat", "- zebra of bob"},
        "codex": notes,
        "shop": {"- zebra tiles cost 9"},
        "crew": {"zebra stock is low"},
    }
    assert {agent: set(texts(desk, "zebra", "--agent", agent)) for agent in expected} == expected
    assert {hit["text"] for hit in call(desk, "shop", "memory_search", query="today")} == {"- zebra tiles cost 9"}
    assert call(desk, "ann", "memory_search", GROUP, query="zebra today") == []


def test_a_note_that_comes_to_be_ignored_is_no_longer_found(desk):
    note(desk, "memory/diary.md", "- zebra dream")
    assert texts(desk, "zebra")
    manifest = json.loads((desk.store / "manifest.json").read_text())
    write(desk.store / "manifest.json", json.dumps(manifest | {"ignore": ["diary.md"]}))
    assert call(desk, "ann", "memory_search", query="zebra") == []


def test_forget_erases_from_the_index_on_every_machine(hosts):
    pair = Pair(hosts, {"MEMORY.md": "- the vault word is xylophone77\n"})
    pair.desk.run("bridge", "record", "it is xylophone77", "--agent", "ann"), pair.settle()
    assert len(texts(pair.desk, "xylophone77")) == len(texts(pair.laptop, "xylophone77")) == 2
    pair.desk.run("forget", "xylophone77", "--yes", expect=None), pair.settle()
    for host in (pair.desk, pair.laptop):
        assert holding(host.home, "xylophone77") == []
        assert texts(host, "vault") == ["- the vault word is [forgotten]"] and holding(host.home, "xylophone77") == []


def test_an_event_that_expires_leaves_the_index_with_no_search(desk):
    desk.run("bridge", "record", "about the xylophone77", "--agent", "ann")
    assert texts(desk, "xylophone77")
    for file in desk.store.glob("_onemind/machines/*/bridge/2*"):
        file.unlink()
    with sqlite3.connect(desk.home / "bridge.db") as sql:
        sql.execute("UPDATE events SET arrived = 0")
    sql.close()
    desk.run("sync")
    assert not [file for file in desk.home.glob(f"{RECALL}*") if b"xylophone77" in file.read_bytes()]


@pytest.mark.real
def test_with_the_model_a_question_needs_no_word_in_common(desk):
    let_download_models(desk)
    note(desk, "MEMORY.md", "- Has a dachshund", "## Work", "- Edits in vim", "## Food", "- Allergic to peanuts")
    assert texts(desk, "which pet dog") == []
    desk.run("skills", "model")
    desk.env["HF_ENDPOINT"] = "http://127.0.0.1:9"
    assert texts(desk, "which pet dog")[0] == "- Has a dachshund"
    note(desk, "memory/car.md", "- Drives an old Volvo")
    assert texts(desk, "which automobile")[0] == "- Drives an old Volvo"


def test_a_digest_is_searched_and_sees_opens_it_only_by_name(desk):
    paw = desk.add("paw", "--framework", "qwenpaw")
    write(paw / "digest/personal/tea.md", "The user drinks sencha.\n")
    desk.add("shop", "--access", "skills-only")
    assert [hit["path"] for hit in desk.json("recall", "sencha", "--agent", "ann")] == [
        "digest/paw@desk/personal/tea.md"
    ]
    assert "sencha" in call(desk, "paw", "memory_read", path="digest/personal/tea.md")["text"]
    for pattern, found in (("*.md", 0), ("digest/personal/**", 1)):
        desk.run("agent", "access", "shop", "--sees", pattern)
        assert len(texts(desk, "sencha", "--agent", "shop")) == found
