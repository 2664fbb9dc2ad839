"""The real `qwenpaw app` on one machine and the real `hermes` on another. Only the model is scripted."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from onemind_daemon.catalog.shelf import BUNDLED
from tests.support.command import Host, wait_until, write, write_skill
from tests.support.frameworks import Hermes, QwenPaw, python_with
from tests.support.scripted_model import ScriptedModel
from tests.support.strata_script import coordinator, worker
from tests.support.syncthing import syncing
from tests.support.world import read

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("agents")]


class Mind:
    """At the office, QwenPaw. At home, Hermes with a profile `study`."""

    def __init__(self, root, stack):
        self.env = dict(os.environ)  # the real home, for the installer's cache
        self.model = stack.enter_context(ScriptedModel().serving())
        self.office, self.home = Host(root, "office"), Host(root, "home")
        self.hermes, self.study = Hermes(self.home, self.model), Hermes(self.home, self.model, "study")
        self.paw = QwenPaw(self.office, stack).init()
        stack.enter_context(syncing(root, [self.office.store, self.home.store]))
        write_skill(self.office.store, "beekeeping", "Smoke the hive first.")
        for host in (self.office, self.home):
            wait_until((host.store / "skills/beekeeping/SKILL.md").exists, 180)
            stack.callback(host.stop)
            host.start("up", host.store, "--machine", host.name, "--yes")
        self.paw.start_app(self.model)


@pytest.fixture(scope="module")
def mind(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Mind(tmp_path_factory.mktemp("mind").resolve(), stack)


def test_a_chat_on_telegram_is_in_hermess_next_briefing_once(mind):
    mind.model.on("Let us plan", "We settled on the night train to Porto.")
    mind.paw.chat("Let us plan the trip; my password is hunter2hunter2", "telegram:42", "telegram")
    wait_until(lambda: "night train" in json.dumps(mind.home.json("continue", "--agent", "hermes")), 180)
    mind.model.on("please continue", ("continue_topic", {}), "Done.")
    mind.hermes.chat("please continue")
    first, second = mind.model.requests["please continue"]
    assert first.text.count("Let us plan the trip") == first.text.count("night train to Porto") == 1
    assert "telegram, qwenpaw on office" in first.prompt
    assert "Let us plan the trip" in json.loads(second.results[0])["topic"]
    assert "hunter2" not in second.text
    mind.model.on("hello again", "Hello.")
    mind.hermes.chat("hello again")
    assert "You are the agent hermes" in mind.model.last("hello again").prompt
    assert "Porto" not in mind.model.last("hello again").text


def test_what_hermes_was_told_reaches_the_console_and_no_other_chat(mind):
    mind.model.on("I fear", "Noted.")
    mind.hermes.chat("I fear the dentist's bill")
    wait_until(lambda: "dentist" in json.dumps(mind.office.json("continue", "--agent", "qwenpaw")), 180)
    mind.model.on("what is new", ("continue_topic", {}), "Done.")
    mind.paw.chat("what is new", "group7", "discord")
    assert "dentist" not in mind.model.last("what is new").text
    assert "Others may be in this chat" in mind.model.last("what is new").results[0]
    mind.paw.chat("what is new", "c1")
    assert "dentist" in mind.model.requests["what is new"][-2].text
    assert "dentist" in mind.model.last("what is new").results[0]

    mind.office.run("bridge", "own", "discord", "dm9")
    mind.paw.chat("what is new", "dm9", "discord")
    assert "dentist" in mind.model.requests["what is new"][-2].text


def test_memory_travels_both_ways(mind):
    mind.model.on("note this", ("memory", {"action": "add", "target": "memory", "content": "The cat is Miso."}), "Ok.")
    mind.hermes.chat("note this")
    copies = mind.paw.workspace / "MEMORY.md", mind.office.store / "MEMORY.md"  # a search reads the second
    wait_until(lambda: all("The cat is Miso." in (read(copy) or "") for copy in copies), 180)
    steps = ("read_file", {"file_path": "MEMORY.md"}), ("shared_memory_search", {"query": "cats"})
    mind.model.on("recall", *steps, ("remember", {"text": "The dog is Rex."}), "Ok.")
    mind.paw.chat("recall", "c2")
    assert ["The cat is Miso." in result for result in mind.model.last("recall").results] == [True, True, False]

    wait_until(lambda: "Rex" in (read(mind.home.store / "MEMORY.md") or ""), 180)  # Syncthing removes, then renames
    mind.model.on("make room", ("memory", {"action": "remove", "target": "memory", "old_text": "The"}), "Ok.")
    mind.hermes.chat("make room")
    assert "The dog is Rex." in mind.model.last("make room").prompt
    wait_until(lambda: "Miso" not in read(mind.paw.workspace / "MEMORY.md"), 180)
    assert "The dog is Rex." in read(mind.paw.workspace / "MEMORY.md")


def borrow(parameter):
    def read_it(request):
        (found, *_) = json.loads(request.results[0])
        assert (found["name"], found["enabled"]) == ("beekeeping", False)
        return "read_file", {parameter: found["path"]}

    return ("skill_catalog", {"query": "beekeeping"}), read_it, "Done."


def test_each_finds_a_skill_that_it_has_not_enabled_and_reads_it(mind):
    mind.model.on("hive at the office", *borrow("file_path"))
    mind.model.on("hive at home", *borrow("path"))
    mind.paw.chat("hive at the office", "c3")
    mind.hermes.chat("hive at home")
    for cue in ("hive at the office", "hive at home"):
        assert "Smoke the hive first." in mind.model.last(cue).results[1]
        assert "3. only then the internet" in mind.model.last(cue).tools["skill_catalog"]["description"]
        assert set(mind.model.last(cue).tools["skill_catalog"]["parameters"]["properties"]) == {
            "query",
            "category",
            "detail",
        }


def test_the_health_note_reaches_the_study_agent_whose_write_is_refused(mind):
    mind.model.on("I slept", ("team_write", {"domain": "health", "text": "Slept four hours; go easy."}), "Ok.")
    mind.paw.chat("I slept badly", "c4")
    note = mind.study.home / "team-context/health.md"
    wait_until(
        lambda: "four hours" in (read(note) or "") and (mind.home.store / "team-context/health.md").exists(), 180
    )
    writes = [
        ("write_file", {"path": str(note), "content": "Fit as a fiddle."}),
        ("patch", {"mode": "patch", "patch": f"*** Begin Patch\n*** Delete File: {note}\n*** End Patch"}),
        ("team_write", {"domain": "health", "text": "Fit as a fiddle."}),
    ]
    mind.model.on("plan my day", *writes, "Ok.")
    mind.study.chat("plan my day")
    request = mind.model.last("plan my day")
    assert "owned by qwenpaw" in request.prompt and "> Slept four hours; go easy." in request.prompt
    assert ["belongs to qwenpaw" in result for result in request.results] == [True] * 3
    assert ("fiddle" in read(note), mind.home.json("conflicts")) == (False, [])


def test_a_skill_that_hermes_creates_reaches_the_other_machine(mind):
    text = "---\nname: jam\ndescription: Making jam\n---\nBoil it.\n"
    create = {"action": "create", "name": "jam", "content": text}
    mind.model.on("learn", ("skill_manage", create | {"category": "food"}), ("skill_manage", create), "Ok.")
    mind.hermes.chat("learn this")
    assert "without a category" in mind.model.last("learn").results[0]
    wait_until(lambda: "Boil it." in (read(mind.office.store / "skills/jam/SKILL.md") or ""), 180)


def delegate(dispatches):
    return "delegate_task", {"tasks": [{key: each[key] for key in ("goal", "context")} for each in dispatches[:3]]}


def test_hermes_runs_strata_with_real_children_through_an_escalation(mind):
    mind.model.scripts["of a research run, write"] = worker("path")
    mind.model.scripts["compare the hives"] = coordinator({"action": "start", "run": "Hives"}, "path", delegate)
    assert mind.hermes.chat("compare the hives") == "Phase done."
    status = mind.home.json("strata", "status", "Hives")
    assert (status["phase"], status["verdicts"], status["problems"]) == ("done", ["ESCALATE", "PASS"], [])
    assert read(Path(status["path"], "Primary/final.md")) == "Tall hives yield most.\n"
    children = [request for request in mind.model.requests["of a research run, write"] if not request.results]
    roles = [re.search(r"As the (\w+)", child.prompt)[1] for child in children]
    assert sorted(roles) == sorted(["researcher", "analyst", "implementer", "verifier"] * 2)
    for role, child in zip(roles, children, strict=True):
        assert read(BUNDLED / f"strata/references/{role}.md").strip() in child.text
        assert "You are the agent" not in child.text
    assert ["not bees" in child.text for child in children] == [False] * 4 + [True] * 4


def test_qwenpaw_dispatches_one_worker_and_hermes_finishes_the_run(mind):
    def spawn(dispatches):
        return "spawn_subagent", {"task": f"{dispatches[0]['goal']}\n\n{dispatches[0]['context']}"}

    opening = {"action": "start", "run": "Wax", "shared": True}
    mind.model.scripts["of a research run, write"] = worker("file_path")
    mind.model.scripts["look into wax"] = coordinator(opening, "file_path", spawn, most_dispatches=1)
    assert "Phase research." in mind.paw.chat("look into wax", "c7")
    assert "You are the agent" not in mind.model.last("of a research run, write").text

    def delivered():
        return [
            Path(file).name[:18] for run in mind.home.json("strata", "list") for file in run["outputs"] if "Wax" in file
        ]

    assert wait_until(delivered, 180) == ["agent_1_researcher"]
    mind.model.scripts["of a research run, write"] = worker("path")
    mind.home.run("strata", "hand-over", "Wax", "--to", "hermes")
    mind.model.scripts["finish the wax"] = coordinator({"action": "status", "run": "Wax"}, "path", delegate)
    assert mind.hermes.chat("finish the wax") == "Phase done."
    wait_until(lambda: mind.office.json("strata", "status", "Wax")["phase"] == "done", 180)
    assert "research run" not in json.dumps(mind.office.json("continue", "--agent", "qwenpaw"))


def test_both_still_answer_when_onemind_is_broken(mind):
    settings = [folder / "plugins/onemind/onemind.json" for folder in (mind.paw.folder, mind.hermes.home)]
    before = list(map(read, settings))
    mind.model.on("are you there", "Still here.")
    try:
        for file in settings:
            write(file, json.dumps({"command": ["/nowhere/python"]}))
        assert "Still here." in mind.paw.chat("are you there", "c5")
        assert mind.hermes.chat("are you there") == "Still here."
    finally:
        list(map(write, settings, before))
    assert (mind.office.problems(), mind.home.problems()) == ("", "")
    assert "# A comment of the user's" in read(mind.hermes.home / "config.yaml")


def test_the_plugins_work_in_frameworks_that_were_installed_anew(mind, tmp_path, monkeypatch):
    uv = shutil.which("uv", path=str(Path(sys.executable).parent)) or pytest.skip("uv is not installed")
    for framework in ("qwenpaw", "hermes"):
        frozen = subprocess.check_output([uv, "pip", "freeze", "-q", "-p", python_with(framework)])
        python = tmp_path / framework / "bin/python"
        subprocess.run([uv, "venv", "-q", "-p", python_with(framework), tmp_path / framework], check=True)
        subprocess.run([uv, "pip", "install", "-q", "-p", python, "-r", "-"], input=frozen, check=True, env=mind.env)
        monkeypatch.setenv(f"{framework.upper()}_PYTHON", str(python))
    mind.paw.stop_app()
    mind.model.on("hive anew at the office", *borrow("file_path"))
    mind.model.on("hive anew at home", *borrow("path"))
    with contextlib.ExitStack() as stack:
        (paw := QwenPaw(mind.office, stack)).start_app()
        paw.chat("hive anew at the office", "c6")
    mind.hermes.python = python_with("hermes")
    mind.hermes.chat("hive anew at home")
    for cue in ("hive anew at the office", "hive anew at home"):
        assert "You are the agent" in mind.model.last(cue).text
        assert "Smoke the hive first." in mind.model.last(cue).results[1]
