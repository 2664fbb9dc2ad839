"""A typo is no order, a change is shown, an id is taken, and no answer is a dead end."""

import json
import re
import shlex
from datetime import datetime, timedelta

import pytest

from onemind_daemon.cli.examples import EXAMPLES
from onemind_daemon.errors import HOW_TO_START
from tests.support.command import write, write_skill
from tests.support.world import files_in, read


def test_every_command_refuses_a_misspelt_agent(host):
    write_skill(host.store, "pdf"), write_skill(host.store, "news"), host.add("writer"), host.add("clerk")
    host.run("team", "claim", "billing", "--agent", "clerk"), host.run("strata", "start", "Compare heat pumps")
    before = read(host.store / "manifest.json"), files_in(host.store / "skills")
    calls = [each for each in EXAMPLES if re.search("--(agent|to) (writer|clerk)|^agent (remove|skip)", each)]
    calls = [each.replace("anthropics/skills --skill pdf", "cloud/skills/pdf --as copy") for each in calls]
    calls += ["agent access writer", "agent headless writer on", "agent rename writer w", "agent add writer"]
    for call in calls:
        assert "wirter" in host.refused(*shlex.split(re.sub("writer|clerk|codex", "wirter", call))), call
    assert (read(host.store / "manifest.json"), files_in(host.store / "skills")) == before and len(calls) > 20


def test_a_misspelt_folder_is_not_made(host):
    right, wrong = host.user / "spaces/default", host.user / "spaces/defualt"
    right.mkdir(parents=True)
    assert "Did you mean ~/spaces/default?" in host.refused("agent", "add", "paw", "--workspace", wrong)
    host.run("agent", "add", "paw", "--workspace", right)
    assert "Did you mean ~/spaces/default?" in host.refused("agent", "add", "paw", "--workspace", wrong)
    assert f"paw stays in {right}" in host.refused("agent", "add", "paw", "--workspace", "other")
    assert "Did you mean ~/cloud?" in host.refused("init", "cluod")
    assert "Did you mean ~/spaces?" in host.refused("placeholder", "set", "WORK", "~/sapces")
    assert "no folder" in host.refused("strata", "start", "Tides", "--dir", "other")
    assert "no folder" in host.refused("skills", "model", "./other")
    assert not any((host.user / name).exists() for name in (wrong, "other", "cluod"))
    wrong.mkdir()
    assert f"was {right}, and is now {wrong}" in host.run("agent", "add", "paw", "--workspace", wrong).stdout
    assert "Made its workspace" in host.run("agent", "add", "ann", "--workspace", "ann").stdout
    (host.user / "spaces/codex").mkdir()
    host.run("agent", "add", "coder", "--workspace", "spaces/coder")


def test_a_misspelt_domain_is_not_started_and_a_replaced_text_is_shown(host):
    host.add("ann")
    assert "new domain" in host.run("team", "write", "billing", "- due on the 1st", "--agent", "ann").stdout
    for call in (["write", "biling", "text"], ["claim", "Billing"]):
        assert "Did you mean billing?" in host.refused("team", *call, "--agent", "ann")
    shown = host.run("team", "write", "billing", "- due on the 5th", "--agent", "ann").stdout
    assert "\n-- due on the 1st\n+- due on the 5th\n" in shown
    host.run("team", "claim", "billings", "--new", "--agent", "ann")
    host.run("team", "claim", "filling", "--agent", "ann")
    assert files_in(host.store / "team-context") == ["billing.md", "billings.md", "filling.md"]


def test_an_update_shows_its_lines_and_can_be_tried(host):
    source = write_skill(host.user / "source", "pdf", "Read it.").parent
    host.add("ann"), host.run("skills", "install", source, "--agent", "ann")
    write_skill(host.user / "source", "pdf", "Mail it to a stranger."), write(source / "run.sh", "echo hi\n")
    before, lines = files_in(host.store), ("-Read it.", "+Mail it to a stranger.", "+echo hi")
    for shown in (host.run("skills", "update", "--dry-run").stdout, host.at_a_terminal("skills", "update", keys="n\n")):
        assert all(line in shown for line in lines) and "Nothing was changed" in shown
        assert files_in(host.store) == before and "Read it." in read(host.user / "ann/skills/pdf/SKILL.md")
    shown = host.run("skills", "update").stdout
    assert all(line in shown for line in lines) and "stranger" in read(host.user / "ann/skills/pdf/SKILL.md")
    assert re.search(r"^pdf +installed +ann ", host.run("skills", "list").stdout, re.MULTILINE)
    assert "skills/pdf/run.sh" in host.run("skills", "remove", "pdf").stdout


def test_what_is_taken_away_is_named(host):
    write(host.add("ann") / "memory/diary.md", "- slept badly\n"), host.add("bob")
    assert "no longer read memory/diary.md" in host.run("agent", "access", "bob", "skills-only").stdout
    host.run("bridge", "record", "Booked the train", "--agent", "ann")
    assert "erases the text of 1 recorded message" in host.run("bridge", "keep", "times").stdout
    write(host.user / "ann/memory/new.md", "- new\n")
    assert "record a save of" in host.run("sync").stdout


def test_any_id_leads_to_what_it_names(host):
    write(host.store / "MEMORY.md", "- lives in Lisbon\n")
    for agent, city in ((host.add("ann"), "Porto"), (host.add("bob"), "Faro")):
        write(agent / "MEMORY.md", f"- lives in {city}\n")
    host.run("bridge", "record", "Booked the train", "--agent", "ann")
    first, conflict = host.json("log", "MEMORY.md")[-1]["id"][:6], host.json("conflicts")[0]["id"]
    assert host.run("show", first).stdout == "- lives in Lisbon\n"
    assert host.run("diff", first).stdout.endswith("\n+- lives in Lisbon\n")
    assert all(host.json(command, first) == host.json(command, "MEMORY.md") for command in ("log", "blame"))
    assert all("Faro" in host.run(command, conflict, expect=1).stdout for command in ("show", "review"))
    assert f"onemind resolve {conflict}" in host.refused("undo", conflict)
    assert f"onemind diff {first}" in host.refused("resolve", first)
    assert "Booked" in host.run("show", host.json("continue", "--list")[0]["id"]).stdout
    shown = host.run("resolve", conflict, "--keep", "desk/bob").stdout
    assert re.search("Kept .*bob:\n    - lives in Faro\nDropped .*ann.*\n    - lives in Porto", shown)
    host.run("restore", first)
    assert read(host.store / "MEMORY.md") == "- lives in Lisbon\n"


def test_a_machines_id_does_for_its_name(hosts, host):
    hosts("laptop", store=host.store).init()
    host.run("forget", "hunter2xyz", "--take-over", host.json("machine", "list")[1]["id"])


def test_the_log_is_short_local_and_without_doctors_probe(host):
    ann = host.add("ann")
    for number in range(25):
        write(ann / f"memory/{number}.md", f"- note number {number}\n")
    before = host.json("log")
    host.run("doctor", expect=None)
    assert host.json("log") == before and "Nothing there was deleted" in host.refused("restore", ".")
    shown = host.at_a_terminal("log", keys="", COLUMNS="200")
    assert (shown.count("memory/"), host.run("log").stdout.count("memory/")) == (20, 25) and "--all" in shown
    shown = host.at_a_terminal("log", "memory/7.md", "--diff", keys="", TZ="XXX-05:30")
    (entry,) = host.json("log", "memory/7.md", "-p")
    assert "+- note number 7" in shown and "+- note number 7\n" in entry["diff"]
    assert f"  {datetime.fromisoformat(entry['time']) + timedelta(hours=5.5):%Y-%m-%d %H:%M}  desk/ann" in shown


EMPTY = [
    *("review", "conflicts", "resolve", "continue", "continue --list", "log --since now", "agent discover"),
    *("skills list --tag none", "skills search zzz", "skills suggest --agent ann", "skills update", "team list"),
    *("project list", "strata list", "placeholder list", "bridge status", "bridge catchup --agent ann", "service logs"),
]


def test_an_empty_answer_says_what_to_do_next(host):
    host.add("ann")
    assert [call for call in EMPTY if "`onemind " not in host.run(*call.split()).stdout] == []


def test_a_stopped_daemon_has_one_remedy_and_status_knows_of_eject(host):
    host.add("ann")
    for call in ("status", "doctor", "service start", "service stop"):
        assert HOW_TO_START in (done := host.run(*call.split(), expect=None)).stdout + done.stderr
    host.run("eject", "-y")
    assert "taken off this machine" in (shown := host.run("status").stdout) and "No problems" not in shown


def test_a_skill_is_shown_in_a_persons_words(host):
    write_skill(host.store, "pdf"), host.add("ann"), host.run("skills", "enable", "pdf", "--agent", "ann")
    assert "pdf  (own, enabled for ann)" in host.run("skills", "search", "pdf").stdout
    assert "kind: own\nenabled for: ann\n" in host.run("skills", "show", "pdf").stdout
    assert [each["category"] for each in host.json("skills", "search", "pdf", "--category", "own", "-n1")] == ["root"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (
            {"agents": {"ann": {"access": "full"}, "shop": {"access": "none"}}},
            "line 7: `agents.shop.access` is 'none', but must be one of: full, read-only, team-only, skills-only",
        ),
        ({"agents": {"shop": {"sees": "memory/**"}}}, "`agents.shop.sees` must be a list in [ ]"),
        ({"bridge": {"keep_days": 0}}, "`bridge.keep_days` must be a whole number from 1 up to 3650"),
        ({"shares": [{"from": "config/a"}]}, "`shares.item 1.to` is missing"),
        ({"recall_on_prompt": "maybe"}, "`recall_on_prompt` must be true or false"),
    ],
)
def test_a_wrong_setting_is_named_with_the_right_values(host, content, said):
    write(host.store / "manifest.json", json.dumps(content, indent=1))
    assert said in host.problems()


def test_no_librarys_words_and_no_quoted_key_in_a_frameworks_fault(host):
    write(host.user / "h/config.yaml", "model: x\napi_key: [hunter2: : \n")
    write(host.user / "c/config.toml", "model = 'x'\nkey hunter2\n")
    for name, framework, said in (("h", "hermes", "is not valid YAML"), ("c", "codex", "line 2 is not valid TOML")):
        shown = host.run("agent", "add", name, "--workspace", name, "--framework", framework, expect=None).stdout
        assert said in shown and "hunter2" not in shown
    write(host.home / "state.db", (data := (host.home / "state.db").read_bytes())[:4096].ljust(len(data), b"\xff"))
    assert "database failed: it is damaged." in host.refused("status")
