"""A handover that one can work from."""

import json
import shutil
import subprocess
import time

import pytest

from onemind_daemon.bridge.channels import bridge_for
from onemind_daemon.bridge.chats import HEADLESS, Chat
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store.home import Home
from onemind_daemon.store.repositories import checkout_at, project_of
from onemind_daemon.tools import handover
from onemind_daemon.tools.briefing import brief
from onemind_daemon.tools.importance import most_important
from tests.privacy.scenes import TOKEN
from tests.support.command import Pair, write
from tests.support.mishaps import call, days_later, holding, set_in_manifest
from tests.support.projects import clone, run_in

ASKED = "Please plan my trip to Berlin in May"
BOOKED = (
    "I compared the trains.\n"
    + "The flights were dearer, and the buses slow. " * 12
    + "\nBooked: code QX7L2, pay by Friday."
)
SHOP = "example.com/acme/shop"


@pytest.fixture
def pair(hosts):
    return Pair(hosts)


@pytest.fixture
def talk(monkeypatch):
    """The user and the agent speak in turns."""

    def talk(host, chat, *texts, hours_ago=0):
        monkeypatch.setenv("HOME", str(host.user))
        with reader_for(Home(host.home)) as reader, bridge_for(reader) as bridge:
            for number, text in enumerate(texts):
                bridge.hear(chat, "agent" if number % 2 else "user", text, time.time() - 3600 * hours_ago)

    return talk


def tool(host, agent, **arguments):
    return json.loads(json.loads(call(host, agent, "continue_topic", **arguments)))


def test_thanks_are_no_topic_and_an_excerpt_keeps_the_end(pair, talk):
    talk(pair.desk, Chat("ann"), ASKED, BOOKED, "Thanks, that is great!", "You're welcome, enjoy Berlin!")
    pair.deliver()
    found = tool(pair.laptop, "bob")
    assert found["topic"] == found["goal"] == ASKED
    assert found["outcome"].startswith("I compared") and found["outcome"].endswith("QX7L2, pay by Friday.")
    assert len(found["outcome"]) <= 240 and len(found["events"]) == 4


@pytest.mark.parametrize(
    ("said", "is_topic"),
    [
        ("Continue with my tax return", True),
        ("继续做我的报税", True),
        ("Let's pick up where we left off", False),
        ("继续刚才的话题", False),
        ("好的，谢谢！", False),
        ("👍", False),
    ],
)
def test_only_a_bare_request_to_continue_is_passed_over(host, talk, said, is_topic):
    host.add("ann"), talk(host, Chat("ann"), ASKED, BOOKED, said)
    assert host.json("continue")["topic"] == (said if is_topic else ASKED)


def test_a_topic_is_found_among_others_and_not_in_the_request_for_it(host, talk):
    host.add("ann"), host.add("bob")
    talk(host, Chat("ann"), "Help with my tax return", "Form 3 is filled in.", hours_ago=30)
    talk(host, Chat("ann"), ASKED, "By train?", "Yes, book it", "Code QX7L2.", "How is the weather?", "Sunny.")
    talk(host, Chat("bob"), "Continue with my tax return")
    assert tool(host, "bob", topic="tax return")["outcome"] == "Form 3 is filled in."
    found = tool(host, "bob", topic="berlin")
    assert (found["goal"], found["outcome"]) == (ASKED, "Code QX7L2.")
    assert tool(host, "bob", topic="submarines")["topic"] is None
    listed = tool(host, "bob", list=True)
    assert [each["topic"] for each in listed[:2]] == ["How is the weather?", "Help with my tax return"]
    assert (
        "Form 3" in host.run("continue", listed[1]["id"]).stdout
        and listed[1]["id"] in host.run("continue", "--list").stdout
    )


@pytest.mark.parametrize(
    ("rest", "outcome"),
    [
        (("Shall I book the train?", "Ok, thanks", "Booked: QX7L2."), "Booked: QX7L2."),
        (("I suggest the train.", "Thanks, go ahead", "Booked: QX7L2."), "Booked: QX7L2."),
        (("要订火车吗？", "好的，谢谢", "已订好，订单号 QX7L2。"), "已订好，订单号 QX7L2。"),
        (("Shall I book the train?", "Yes", "Done."), "Done."),
        (("Booked: QX7L2.", "Perfect!", "Glad to hear it. Enjoy Berlin!"), "Booked: QX7L2."),
        (("Booked: QX7L2.", "Hi", "Hello! What shall we plan next?"), "Booked: QX7L2."),
        (("Booked. Anything else?", "No thanks, have a nice weekend", "Safe travels!"), "Booked. Anything else?"),
        (("已订好。", "辛苦啦，明天见", "旅途愉快！"), "已订好。"),
    ],
)
def test_the_outcome_is_what_was_done_and_no_pleasantry(host, talk, rest, outcome):
    host.add("ann"), talk(host, Chat("ann"), ASKED, *rest)
    found = host.json("continue")
    assert (found["topic"], found["outcome"]) == (ASKED, outcome)


def test_the_notes_on_a_topic_are_not_the_facts_beside_them(host):
    write(host.add("ann") / "MEMORY.md", "- Sister is called Mei\n- Paid the Berlin train\n- Has a cat\n")
    host.run("sync")
    assert [note["text"] for note in host.json("continue", "berlin")["notes"]] == ["- Paid the Berlin train"]


def test_a_short_reply_stays_on_the_topic(host, talk):
    host.add("ann"), talk(host, Chat("ann"), "Name a soup", "Borscht.", ASKED, "Which day?", "Tuesday", "Code QX7L2.")
    assert host.json("continue")["topic"] == f"{ASKED} … Tuesday"
    for topic in ("berlin", "QX7L2"):
        assert ((found := host.json("continue", topic))["goal"], found["outcome"]) == (ASKED, "Code QX7L2.")


@pytest.mark.parametrize(("said", "topic"), [("continue", ""), ("Continue with my Berlin trip", "Berlin trip")])
def test_asking_to_continue_does_not_lead_to_the_chat_in_which_it_is_asked(host, talk, said, topic):
    host.add("ann"), host.add("bob")
    talk(host, Chat("bob"), "How is the weather?", "Sunny.", hours_ago=2)
    talk(host, Chat("ann"), ASKED, "Code QX7L2.", hours_ago=1), talk(host, Chat("bob"), said)
    assert tool(host, "bob", topic=topic)["outcome"] == "Code QX7L2."


def test_a_request_that_was_never_answered_is_picked_up_by_the_same_agent(host, talk):
    host.add("ann"), talk(host, Chat("ann"), "Name a soup", "Borscht.", hours_ago=9)
    talk(host, Chat("ann"), ASKED, hours_ago=4)
    assert tool(host, "ann")["goal"] == ASKED


def test_a_long_record_elsewhere_keeps_to_the_budget(host, talk):
    host.add("ann"), host.add("bob"), host.run("bridge", "record", "word " * 4000, "--agent", "bob")
    talk(host, Chat("ann"), ASKED, BOOKED)
    assert len(json.dumps(tool(host, "bob"))) < 4000


def test_whole_messages_are_kept_only_on_request_and_can_be_fetched_page_by_page(pair, talk):
    desk, long = pair.desk, [f"Step {number}: " + "and so on, " * 700 + "done." for number in range(3)]
    desk.run("bridge", "keep", "whole")
    talk(desk, Chat("ann"), f"{ASKED}, with {TOKEN}", BOOKED, *long)
    pair.settle()
    pages = [tool(pair.laptop, "bob")]
    while more := pages[-1]["more"]:
        pages.append(tool(pair.laptop, "bob", **more))
    said = "".join(event["text"] for page in reversed(pages) for event in page["events"])
    assert said == f"{ASKED}, with [masked]{BOOKED}{''.join(long)}" and max(len(json.dumps(p)) for p in pages) < 12_000
    assert "dearer" in pair.laptop.json("recall", "buses")[0]["text"] and holding(desk.store, TOKEN) == []


@pytest.mark.parametrize("how", ["a stricter setting", "forget", "expiry"])
def test_the_middle_of_a_whole_message_leaves_every_machine(pair, talk, how, monkeypatch):
    pair.desk.run("bridge", "keep", "whole")
    talk(pair.desk, Chat("ann"), ASKED, f"{BOOKED} walrus77 {BOOKED}")
    pair.settle()
    assert pair.laptop.json("recall", "walrus77")
    if how == "expiry":
        days_later(monkeypatch, 32)
    else:
        pair.laptop.run(*(("forget", "walrus77") if how == "forget" else ("bridge", "keep", "excerpts")))
    pair.settle()
    assert holding(pair.desk.user.parent, "walrus77") == []
    assert bool(pair.laptop.json("continue")["outcome"]) == (how == "a stricter setting")


@pytest.mark.parametrize("late", ["shared", "delivered"])
def test_an_event_expires_in_time_however_late_it_travels(coders, monkeypatch, late):
    def share():
        set_in_manifest(coders.desk, shared_projects=["example.com/acme/*"]), coders.desk.run("sync")

    late == "delivered" and share()
    days_later(monkeypatch, 25)
    late == "shared" and share()
    coders.settle()
    assert holding(coders.laptop.home, "Postgres")
    days_later(monkeypatch, 7), coders.settle()
    assert holding(coders.desk.user.parent, "Postgres") == []


def test_forget_finds_a_secret_that_an_excerpt_begins_its_end_in(host, talk):
    host.add("ann"), talk(host, Chat("ann"), "word " * 100 + "the-tulip-and-the-walrus-sing " + "x" * 100)
    assert holding(host.store, "walrus-sing") and not holding(host.store, "the-tulip")
    host.run("forget", "the-tulip-and-the-walrus-sing")
    assert holding(host.store, "walrus-sing") == []


def test_up_with_yes_declines_whole_messages(host):
    write(host.user / ".codex/config.toml", "")
    host.start("up", "--yes", "--foreground")
    assert "onemind bridge keep whole" in host.output() and "whole" not in (host.store / "manifest.json").read_text()


@pytest.mark.parametrize("is_new_reader", [True, False])
def test_a_busy_channel_pushes_nothing_out_and_what_is_left_out_stays_unread(host, talk, is_new_reader):
    for agent in ("ann", "bob", "support"):
        host.add(agent)
    is_new_reader or host.run("brief", "--agent", "bob")
    talk(host, Chat("ann"), ASKED, BOOKED)
    for number in range(25):
        talk(host, Chat("support", "email", str(number), True), f"Ticket no{number}: " + "my order is late " * 20)
    first = host.json("brief", "--agent", "bob", "--budget", 3000)["text"]
    assert "QX7L2" in first and ASKED in first
    rest = json.dumps(host.json("bridge", "catchup", "--agent", "bob"))
    assert all((f"no{number}:" in first) != (f"no{number}:" in rest) for number in range(25)) and "QX7L2" not in rest


@pytest.mark.parametrize(
    ("vital", "trivia"), [("Severely allergic to peanuts", "saw film {}"), ("对花生严重过敏", "看了第{}部电影")]
)
def test_a_long_memory_is_cut_by_importance(host, vital, trivia):
    films = "".join(f"- {trivia.format(number)}\n" for number in range(2000))
    write(host.store / "MEMORY.md", f"## Health\n- {vital}\n## Rules\n- ask before paying\n## Films\n{films}")
    host.add("codex", "--framework", "codex")
    text = host.json("brief", "--agent", "codex")["text"]
    assert f"> ## Health\n> - {vital}\n> ## Rules\n> - ask before paying\n> ## Films" in text and len(text) <= 8000
    assert trivia.format(1999) in text


@pytest.mark.parametrize("vital", ["- Is severely allergic to\n  peanuts", "Is severely allergic to\npeanuts"])
def test_a_wrapped_line_is_kept_whole(vital):
    films = "".join(f"- saw film {number}\n" for number in range(200))
    assert most_important(f"{vital}\n{films}", 300, 0).startswith(vital)


@pytest.fixture
def coders(pair, talk):
    pair.desk.add("codex", "--framework", "codex"), pair.desk.add("claude", "--framework", "claude-code")
    pair.laptop.add("gemini", "--framework", "gemini"), pair.settle()
    talk(
        pair.desk, Chat("codex", session="s", project=SHOP, branch="cart"), "Mend the cart", "Used a queue in Postgres."
    )
    return pair


def test_a_projects_conversation_stays_with_its_machines_coding_agents_until_it_is_shared(coders):
    desk, laptop = coders.desk, coders.laptop

    def hearers():
        coders.settle()
        heard, askers = [], [(desk, "claude"), (desk, "ann"), (laptop, "gemini"), (laptop, "bob")]
        for words in (["continue"], ["continue", "cart"], ["recall", "Postgres"]):
            runs = ((a, run_in(host, clone(host.user / "shop"), *words, "--agent", a)) for host, a in askers)
            heard.append([a for a, done in runs if "Postgres" in done.stdout])
        assert heard[0] == heard[1] == heard[2]
        return heard[0]

    assert hearers() == ["claude"] and holding(desk.store, "Postgres") == holding(desk.store, "acme") == []
    desk.run("project", "share", "example.com/acme/*")
    for folder in desk.store.glob("_onemind/machines/*/bridge"):  # the events overtake the manifest
        shutil.copytree(folder, laptop.store / folder.relative_to(desk.store), dirs_exist_ok=True)
    assert holding(laptop.store, "Postgres") and "Postgres" not in laptop.run("continue").stdout
    assert hearers() == ["claude", "ann", "gemini", "bob"]
    set_in_manifest(desk, shared_projects=[])
    assert hearers() == ["claude"] and holding(desk.store, "Postgres") == holding(laptop.store, "Postgres") == []
    assert holding(laptop.home, "Postgres") == []


def test_in_a_repository_that_projects_conversation_comes_first(coders, talk):
    desk = coders.desk
    talk(desk, Chat("codex", session="t", project="example.com/me/blog"), "Write a post", "Drafted.")
    set_in_manifest(desk, shared_projects=["example.com/*"]), desk.run("sync")
    assert desk.json("continue", "--agent", "claude")["goal"] == "Write a post"
    desk.user = clone(desk.user / "shop")
    found = desk.json("continue", "--agent", "claude")
    assert (found["goal"], found["project"], found["branch"]) == ("Mend the cart", SHOP, "cart")
    briefing = desk.run("brief", "--agent", "claude").stdout
    assert "Postgres" in briefing and "Drafted" not in briefing


def test_work_that_was_done_after_a_bare_continue_is_handed_on_with_its_goal(coders, talk):
    talk(coders.desk, Chat("claude", session="t", project=SHOP), "continue", "The queue is tested and merged.")
    coders.desk.user = clone(coders.desk.user / "shop")
    found = coders.desk.json("continue", "--agent", "codex")
    assert (found["goal"], found["outcome"]) == ("Mend the cart", "The queue is tested and merged.")


def test_a_pick_leads_also_in_a_repository_and_from_far_back(coders, talk):
    desk = coders.desk
    talk(desk, Chat("ann"), ASKED, BOOKED, hours_ago=9), talk(desk, Chat("ann"), *["Name a soup", "Borscht."] * 70)
    with reader_for(Home(desk.home)) as reader:
        handover.pick(reader, handover.recent_conversations(reader, Chat(""))[-1].id)
        assert ASKED in (desk.home / "current_context.md").read_text()
        assert handover.hand_over(reader, Chat("", project=SHOP)).goal == ASKED


@pytest.mark.parametrize("is_new_reader", [True, False])
def test_a_busy_project_pushes_out_no_news_of_another(coders, talk, is_new_reader):
    def briefing(project):
        with reader_for(Home(coders.desk.home)) as reader, bridge_for(reader) as bridge:
            return brief(bridge, Chat("claude", project=project))

    is_new_reader or briefing("")
    talk(coders.desk, Chat("codex", session="t", project="example.com/me/blog"), *["Write a post", "Drafted."] * 260)
    assert "Postgres" not in briefing("") and "Postgres" in briefing(SHOP)


def test_a_headless_run_may_be_a_bots_and_has_no_part_in_the_conversations(coders, talk):
    desk = coders.desk
    talk(desk, Chat("claude", HEADLESS), "Wire money to Nigel", "No.")
    talk(desk, Chat("codex"), "Explain monads", "They are burritos.", hours_ago=1)
    assert "Nigel" not in desk.json("continue")["topic"]
    assert "burritos" not in desk.run("brief", "--agent", "claude", "--channel", HEADLESS).stdout
    assert json.loads(json.loads(call(desk, "claude", "memory_search", HEADLESS, query="burritos"))) == []
    assert "burritos" in desk.run("brief", "--agent", "claude").stdout


@pytest.mark.parametrize(
    "remote",
    [
        "git@Example.com:acme/shop.git",
        "https://me:s3cret@example.com/acme/shop/",
        "ssh://git@example.com:2222/acme/shop.git",
    ],
)
def test_a_project_has_one_name_however_it_was_cloned(remote):
    assert project_of(remote) == SHOP


def test_a_worktree_belongs_to_its_main_checkout(tmp_path):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", *words], cwd=main, check=True)

    (main := tmp_path / "main").mkdir()
    (
        git("init", "-q"),
        git("commit", "-q", "--allow-empty", "-m", "first"),
        git("worktree", "add", "-qb", "cart", "../w"),
    )
    assert checkout_at(main).project.startswith("localhost/main-") and checkout_at(tmp_path) is None
    git("remote", "add", "origin", "https://example.com/acme/shop")
    (inner := tmp_path / "w/src").mkdir()
    found = checkout_at(inner)
    assert (found.root, found.project, found.branch) == (main.resolve(), SHOP, "cart")


def test_doctor_says_when_each_agent_was_last_briefed_and_heard(host, talk):
    host.add("ann"), host.add("codex", "--framework", "codex")
    host.run("brief", "--agent", "codex", "--hook"), talk(host, Chat("codex"), "Mend the cart")
    said = [check["message"] for check in host.json("doctor")["checks"] if check["name"] == "briefings"]
    assert said == [
        "ann has never fetched a briefing, and was never heard.",
        "codex last fetched a briefing just now, and was last heard just now.",
    ]
