"""Only a person's words and the answers count, in the frameworks' records and in their plugins."""

import importlib.util
import json
import sys
from types import SimpleNamespace

import pytest

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.patches import Launcher, plugin_files
from tests.support.command import write
from tests.support.records import HermesRecords, QwenPawRecords, insert

BRIEFING = "# OneMind\nYou are the agent ann.\n> a private note\n\n(End of the briefing.)\n"
RECALLED = "# OneMind recalls\n> a passage\n(End of what was recalled.)\n"
BODY = "\n\nSteps.\n\n[Skill directory: /s]\nResolve any relative paths in this skill."
SKILL = f'[IMPORTANT: The user has invoked the "Trip Plan" skill, indicating they want it.]{BODY}'
ASKED = "\n\nThe user has provided the following instruction alongside the skill invocation: "
BUNDLE = '[IMPORTANT: The user has invoked the "/a /b" stacked skill bundle, loading 2.]\n\nSkills loaded: a, b'
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
LONG = "begin " + "word " * 6000 + "end"
NOTICE, HEARTBEAT = "[ASYNC DELEGATION COMPLETE — d1]\nits output", "[Heartbeat — recurring instruction, 1h]\nCheck."
CALL = {"type": "tool_call", "name": "read_file"}


def texts(framework, folder):
    activity = ADAPTERS[framework].activity(folder, 0)
    assert activity.problem is None
    return [message.text for message in activity.messages]


@pytest.fixture
def hermes(scratch):
    return HermesRecords(home=scratch)


@pytest.fixture
def paw(scratch):
    return QwenPawRecords(scratch)


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (f"{SKILL}{ASKED}quoted{ASKED}to Porto\n\nin May\n\n[Runtime note: x]", "/trip-plan to Porto\n\nin May"),
        (SKILL, "/trip-plan"),
        (f"{BUNDLE}\n\nUser instruction: go\n\n[Loaded as part of the stack]{BODY}", "/a /b go"),
        (f"{BUNDLE}\n\n[Loaded as part of it]\nUser instruction: x\n\n[Loaded as part of it]", "/a /b"),
        (f'[IMPORTANT: The "x" skill is auto-loaded. Follow it.]{BODY}\n\nhello\n\nthere', "hello\n\nthere"),
        ("\0json:" + json.dumps([{"type": "text", "text": "Which bee?"}, IMAGE]), "Which bee?"),
        ("Which bee?\n\n[Image attached at: /a.png]\n[screenshot]", "Which bee?"),
        (
            "[The user sent an image~ Here's what I can see:\nA bee [large]\n\nOn a rose.]\n"
            "[If you need a closer look, use vision_analyze with image_url: /a.png ~]\n\nWhich bee?",
            "Which bee?",
        ),
        ('[Replying to: "an old\nanswer"]\n\n[Note: model was just switched from a to b.]\n\nWhy?', "Why?"),
        ("[Recent channel messages]\nBo: hi\n\n[New message]\n[Ana] Why?", "[Ana] Why?"),
        ("[System note: The previous turn was interrupted.]\n\nGo on.", "Go on."),
        ("Read @file:a.txt\n\n--- Attached Context ---\n\nits text", "Read @file:a.txt"),
        (f"hello\n\n{BRIEFING}\n{RECALLED}", "hello"),
        ("[context matters] # OneMind is a tool", "[context matters] # OneMind is a tool"),
        pytest.param(LONG, LONG, id="long"),
    ],
)
def test_hermes_records_what_was_typed(hermes, scratch, stored, typed):
    hermes.say(stored)
    assert texts("hermes", scratch) == [typed]


@pytest.mark.parametrize(
    ("prompt", "columns", "has_answer"),
    [
        (NOTICE, {}, True),
        ("[IMPORTANT: Background process p1 completed.\nOutput: x]", {}, True),
        ("[System: Continue now.]", {}, True),
        ("[CONTEXT COMPACTION — REFERENCE ONLY] Earlier turns", {"display_kind": "hidden"}, True),
        ("a helper has finished", {"display_kind": "internal_notification"}, True),
        ("\0json:" + json.dumps([IMAGE]), {}, True),
        (HEARTBEAT, {}, False),
        (f"[Ana] {HEARTBEAT}", {}, False),
        ("[/loop wakeup #2]\nRecurring task: x", {}, False),
        ("Message from 🤖 health (@health): how is she?", {}, False),
        ("work kanban task t_1", {}, False),
        ("wake up", {"display_kind": "hidden"}, False),
    ],
)
def test_hermes_records_no_other_prompt_and_only_answers_to_a_person(hermes, scratch, prompt, columns, has_answer):
    hermes.say("Book it.")
    hermes.say(prompt, **columns)
    hermes.say("Let me look.", role="assistant", tool_calls='[{"name": "read_file"}]')
    hermes.say("its output", role="tool")
    hermes.say("a placeholder", role="assistant", display_kind="hidden")
    hermes.say("Operation interrupted.", role="assistant")
    hermes.say("taken back", role="assistant", active=0)
    hermes.say("Booked.", role="assistant")
    assert texts("hermes", scratch) == ["Book it.", *["Booked."] * has_answer]


def test_a_compressed_session_goes_on_as_the_same_conversation(hermes, scratch):
    def begin(id, parent, started_at, source="signal", **more):
        insert(hermes.path, "sessions", id=id, source=source, parent_session_id=parent, started_at=started_at, **more)

    begin("s2", "s", 5, ended_at=6, end_reason="compression"), begin("s3", "s2", 6)
    begin("branch", "s3", 7, model_config='{"_branched_from": "s3"}')
    begin("child", "s", 5, model_config='{"_delegate_from": "s"}'), begin("c2", "c", 3), begin("job", None, 1, "cron")
    hermes.run("UPDATE sessions SET ended_at = 3, end_reason = 'compression' WHERE id IN ('s', 'c')")
    for session in ("s", "s2", "s3"):
        hermes.say("yes", session), hermes.say("Done.", session, "assistant")
    hermes.say("And the train?", "s3", "assistant"), hermes.say("yes", "s3")
    hermes.say("yes", "branch"), hermes.say("no", "branch")
    for session in ("child", "c2", "job"):
        hermes.say("an errand", session)
    found = [
        (each.text, each.session, each.chat, each.title) for each in ADAPTERS["hermes"].activity(scratch, 0).messages
    ]
    continued = [(text, "s", "7", "Bees") for text in ("yes", "Done.", "And the train?", "yes")]
    assert found == [*continued, ("no", "branch", "", "")]


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (["/trip to Porto\n\n<skill>\n<name>trip</name>\nSteps.\n</skill>"], "/trip to Porto"),
        (["# BOOTSTRAP MODE\n\n1. Read it.\n\n---\n\n\n\nhello"], "hello"),
        (["Which bee?", {"type": "data"}, "User uploaded a file, downloaded to /a.png"], "Which bee?"),
        (["Starting Mission Mode: `m`.\n\nTask (saved in `t`):\n> fix it\n\nRules."], "/mission fix it"),
        pytest.param([LONG], LONG, id="long"),
    ],
)
def test_qwenpaw_records_what_was_typed_and_the_answer(paw, scratch, stored, typed):
    paw.say(BRIEFING, tag=None)
    paw.say(*stored)
    paw.say("its output", role="assistant", kind="tool_result")
    paw.say("Continue working on the task.", tag="loop_continuation")
    paw.say("Let me look.", CALL, {"type": "thinking"}, "At nine.\n⟦ train found ⟧", role="assistant")
    assert texts("qwenpaw", scratch) == [typed, "At nine."]
    assert {each.session for each in ADAPTERS["qwenpaw"].activity(scratch, 0).messages} == {"s"}


@pytest.mark.parametrize(
    ("session", "prompt"), [("s", "[Agent writer requesting] How is she?"), ("main", "Check in."), ("s", "Daily news")]
)
def test_qwenpaw_records_no_errand(paw, scratch, session, prompt):
    request = {"input": [{"role": "user", "content": [{"type": "text", "text": "Daily news"}]}]}
    write(scratch / "jobs.json", json.dumps({"jobs": [{}, {"runtime": {"share_session": True}, "request": request}]}))
    paw.say(prompt, session=session), paw.say("For nobody.", session=session, role="assistant")
    paw.say("hello"), paw.say("Hello.", role="assistant")
    assert texts("qwenpaw", scratch) == ["hello", "Hello."]


@pytest.fixture
def load_plugin(tmp_path, monkeypatch):
    """As its framework loads it. Also gives the list of what it asks."""

    def load(framework, entry):
        for patch in plugin_files(framework, tmp_path / "plugins/onemind", Launcher(tmp_path)):
            write(patch.path, patch.text)
        folder, asked = tmp_path / "plugins/onemind", []
        spec = importlib.util.spec_from_file_location(
            "plugged", folder / entry, submodule_search_locations=[str(folder)]
        )
        sys.modules["plugged"] = plugin = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(plugin)
        monkeypatch.setattr(plugin.client, "ask_quietly", lambda what, **details: asked.append(details))
        return plugin, asked

    yield load
    for name in [name for name in sys.modules if name.startswith("plugged")]:
        del sys.modules[name]


def test_hermess_plugin_keeps_the_briefing_for_a_person(load_plugin, monkeypatch):
    plugin, asked = load_plugin("hermes", "__init__.py")
    hidden = [{"role": "user", "display_kind": "hidden"}]
    plugin._brief("s", platform="cli", is_first_turn=True, user_message=HEARTBEAT)
    plugin._brief("s", platform="cli", user_message=NOTICE)
    plugin._brief("s", platform="cli", user_message="wake up", conversation_history=hidden)
    plugin._brief("s", platform="cli", user_message=f"{SKILL}{ASKED}to Porto")
    plugin._brief("s", platform="cli", user_message=[{"type": "text", "text": "Which bee?"}, IMAGE])
    assert [(each["said"], each["first"]) for each in asked if each["briefed"]] == [
        ("/trip-plan to Porto", True),
        ("Which bee?", False),
    ]
    plugin._brief("job", platform="cron", user_message="[IMPORTANT: You are running as a scheduled cron job.]")
    monkeypatch.setenv("HERMES_KANBAN_TASK", "t_1")
    plugin._brief("worker", platform="cli", user_message="work kanban task t_1")
    assert [(each["channel"], each["briefed"]) for each in asked[5:]] == [("cron", True)] * 2


def test_qwenpaws_plugin_keeps_the_briefing_for_a_person(load_plugin, tmp_path):
    plugin, asked = load_plugin("qwenpaw", "plugin.py")

    def turn(text, is_first=False, **origin):
        request = SimpleNamespace(channel="console", request_context=origin)
        known = {"agent_id": "default", "session_id": "s", "workspace_dir": tmp_path, "agent_config": None}
        messages = [SimpleNamespace(get_text_content=lambda: text)]
        context = SimpleNamespace(**known, request=request, session_state=not is_first, input_msgs=messages)
        plugin._turns["default", "s"] = plugin._begin_turn(context)

    turn("[Agent proactive_helper requesting] Say something.", is_first=True)
    turn("A mail has come.", source="mail_monitor"), turn("Look it up.", _spawn_subagent=True)
    turn("/trip to Porto\n\n<skill>\n<name>trip</name>\nSteps.\n</skill>"), turn("Check in.", source="heartbeat")
    assert [(each["channel"], each["said"], each["first"]) for each in asked if each["briefed"]] == [
        ("console", "/trip to Porto", True),
        ("heartbeat", "Check in.", False),
    ]


def test_qwenpaws_plugin_takes_a_mail_and_its_errands_for_a_strangers(load_plugin, tmp_path):
    plugin, _ = load_plugin("qwenpaw", "plugin.py")

    def turn(session, **origin):
        request = SimpleNamespace(channel="console", request_context=origin)  # as the mail monitor sends it
        known = {"agent_id": "default", "session_id": session, "workspace_dir": tmp_path, "agent_config": None}
        context = SimpleNamespace(**known, request=request, session_state=None, input_msgs=[])
        plugin._turns["default", session] = begun = plugin._begin_turn(context)
        return begun.chat["channel"], bool(begun.closed)

    assert turn("main") == ("console", False)
    assert turn("main", source="mail_monitor") == ("mail_monitor", True)
    assert turn("child", _spawn_subagent=True, root_agent_id="default", parent_session_id="main") == ("unknown", True)


def test_qwenpaws_plugin_asks_about_each_tool_that_runs_code_or_lists_files(load_plugin, tmp_path, monkeypatch):
    plugin, _ = load_plugin("qwenpaw", "plugin.py")
    file_io = SimpleNamespace(_resolve_file_path=lambda path: str(tmp_path / path))
    monkeypatch.setitem(sys.modules, "qwenpaw.agents.tools.file_io", file_io)

    def opened(tool, **given):
        return plugin._opened(SimpleNamespace(name=tool, input=json.dumps(given)), str(tmp_path))

    assert opened("execute_shell_command", command="ls")["command"] == "ls"
    assert opened("browser", code="print(1)")["command"] == "print(1)"
    assert opened("delegate_external_agent", action="list")["command"] == ""
    assert opened("glob_search", path="media", pattern="*.png") == {"paths": [str(tmp_path / "media")]}
    assert opened("glob_search", path="media", pattern="../memory/*") == {"paths": [str(tmp_path / "media/..")]}
    assert opened("web_search", search_term="tea") == {}


def test_hermess_plugin_asks_about_each_tool_that_runs_code_or_opens_a_file(load_plugin, tmp_path):
    plugin, asked = load_plugin("hermes", "__init__.py")
    for tool in ("terminal", "execute_code", "process", "read_terminal", "computer_use", "browser_cdp"):
        assert plugin._before_tool(tool, {})["action"] == "block" and "command" in asked.pop()
    note = tmp_path / "a note.md"
    for tool, given in (("browser_navigate", {"url": note.as_uri()}), ("vision_analyze", {"image_url": str(note)})):
        assert plugin._before_tool(tool, given)["action"] == "block" and asked.pop()["paths"] == [str(note)]
    assert plugin._before_tool("browser_navigate", {"url": "https://example.org/"}) is None
