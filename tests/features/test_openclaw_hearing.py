"""What our plugin passes on from OpenClaw. The events are those of 2026.9.6, which tests/openclaw drives."""

import contextlib
import json
import sqlite3
import time

import pytest

from tests.support.command import write
from tests.support.mishaps import events_of
from tests.support.openclaw_plugin import adopt, lay_out, under_node

RUNS = """
const { default: plugin } = await import(process.argv[1]);
const hooks = {};
plugin.register({ logger: { warn() {} }, registerTool() {}, on: (at, hook) => (hooks[at] ??= []).push(hook) });
const [added, messages] = [[], []];
for (const [index, { prompt, then = [], calls = [], ...given }] of JSON.parse(process.argv[2]).entries()) {
  const context = { sessionKey: "agent:main:main", sessionId: "s1", runId: `r${index}`, trigger: "user", ...given };
  const fire = (at, event) => Promise.all(hooks[at].map((hook) => hook(event, context)));
  const [answer] = await fire("before_prompt_build", { prompt, messages });
  added.push(Object.values(answer ?? {}).join(""));
  for (const call of calls) await fire("after_tool_call", call);
  for (const message of [{ role: "user", content: added.at(-1) + prompt, idempotencyKey: context.runId }, ...then]) {
    await fire("before_message_write", { message });
    const { provenance, __openclaw, ...inMemory } = message;
    messages.push({ ...inMemory, timestamp: Date.now() });
    for (const now = Date.now(); Date.now() === now; );
  }
  await fire("agent_end", { messages });
}
console.log(JSON.stringify(added));
"""
ENVELOPES = """
const envelopes = await import(process.argv[1].replace(/index.js$/, "envelopes.js"));
const [name, texts] = JSON.parse(process.argv[2]);
console.log(JSON.stringify(texts.map(envelopes[name])));
"""
SKILLS = "Use the following explicitly referenced skills for this request. Read each:\n- tides\n\nUser request:\n"
INFO = 'Conversation info: ⟦openclaw:ctx⟧\n```json\n{"sender": "Ann"}\n```\n\n'
RESET = "A new session was started via /new or /reset. Execute your Session Startup sequence now."
STARTUP = "[Startup context loaded by runtime]\n- a private note\n\n"
TELEGRAM = {"channel": "telegram", "chatId": "42", "senderId": "42"}
GROUP = {"channel": "telegram", "chatId": "-7", "senderId": "9", "sessionKey": "agent:main:telegram:group:-7"}


@pytest.fixture
def state(host):
    return lay_out(host)


@pytest.fixture
def runs(host, state):
    """Gives what the plugin added to each prompt."""
    write(host.store / "memory/2024-05-06.md", "- The key of the bike shed hangs behind the boiler\n")
    host.add("ann"), adopt(host)

    def runs(*given):
        return under_node(state, RUNS, [{"workspaceDir": str(state / "workspace")} | each for each in given])

    runs.envelopes = lambda name, texts: dict(zip(texts, under_node(state, ENVELOPES, [name, [*texts]]), strict=True))
    return runs


def says(text, *parts, **more):
    return {"role": "assistant", "content": [{"type": "text", "text": text}, *parts], **more}


def joins(text, **more):
    return {"role": "user", "content": text, "idempotencyKey": text, **more}


def run(prompt, answer="An answer", **context):
    return {"prompt": prompt, "then": [says(answer)], **context}


def heard(host):
    return [event.text for event in events_of(host) if event.agent != "ann"]


def test_envelopes_are_taken_off(runs):
    requests = {
        "[media attached: /a.png (image/png)]\nWhat is this?": "What is this?",
        "[media attached: 2 files]\n[media attached 1/2: /a]\n[User sent media without caption]": "",
        "[Image]\nUser text:\nWhat is this?\nDescription:\nA goose.\n\nIt is white.": "What is this?",
        "User text:\nHear\n\n[Image]\nDescription:\nA goose.\n\n[Audio]\nTranscript:\nFeed it": "Hear\nFeed it",
        'Sum it up\n\n<file name="a.pdf" mime="application/pdf">\nPages\n</file>': "Sum it up",
        f"Note: The previous agent run was interrupted. Review it.\n\n{SKILLS}/tides at six": "/tides at six",
        f"{INFO}[Thu 2026-12-31 22:05 UTC] Two\n\nlines\n\nContext: ⟦openclaw:ctx⟧\nThe room": "Two\n\nlines",
        "[Queued messages while agent was busy]\n\n---\nQueued #1 (from Ann)\nA\n\n---\nQueued #2\nB": "A\n\nB",
        "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nA task\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>\nHello": "Hello",
        "[Image]\nis the heading that I want": "[Image]\nis the heading that I want",
        f"{INFO}{STARTUP}{RESET}": None,
        f"{STARTUP}{RESET}\n\nUser note for this reset turn (treat as user input):\nBe brief": "Be brief",
        "[System] Your previous reply was not delivered": None,
    }
    assert runs.envelopes("wordsIn", requests) == requests
    answers = dict.fromkeys(("NO_REPLY", "**no_reply**.", '{"action": "NO_REPLY"}', "HEARTBEAT_OK"), "") | {
        "<think>Not for me.</think>\nNO_REPLY": "",
        "<think>Hm.</think><final>[[reply_to:7]] At six.</final>\nMEDIA:/tmp/a.png": "At six.",
        "好的 NO_REPLY": "好的",
        "Write NO_REPLY or a <think> tag in [[notes]]": "Write NO_REPLY or a <think> tag in [[notes]]",
    }
    assert runs.envelopes("answerIn", answers) == answers


def test_the_words_and_the_answers_are_recorded_with_their_session(host, runs):
    asked = "Where is the key of my bike shed?"
    remark = {"type": "text", "text": "Nearly there.", "textSignature": '{"v":1,"phase":"commentary"}'}
    then = [
        says("Let me look.", {"type": "toolCall", "name": "read"}),
        {"role": "toolResult", "content": "The tool's output"},
        joins("A subagent is done", provenance={"kind": "inter_session"}),
        joins("I am a stranger", __openclaw={"senderId": "666"}),
        says("In the cellar.", {"type": "thinking", "thinking": "Hm"}, remark),
        joins("And the pump? \ud83d", __openclaw={"senderId": "42"}),
        says("Beside it."),
    ]
    first, second = runs(
        {"prompt": f"[media attached: /a.png]\n{asked}", "then": then, **TELEGRAM},
        run("[media attached: /key of my bike shed.png]\nA remark on geese", "NO_REPLY", sessionId="s2", **TELEGRAM),
    )
    assert "behind the boiler" in first and "behind the boiler" not in second
    assert [(event.role, event.text, event.session) for event in events_of(host)] == [
        ("user", asked, "s1"),
        ("agent", "In the cellar.", "s1"),
        ("user", "And the pump? \ufffd", "s1"),
        ("agent", "Beside it.", "s1"),
        ("user", "A remark on geese", "s2"),
    ]
    assert {(event.channel, event.chat, event.own) for event in events_of(host)} == {("telegram", "42", True)}


def test_a_turn_that_no_person_began_is_not_heard_and_leaves_the_news_unread(host, runs):
    host.run("bridge", "record", "the biopsy", "--agent", "ann", "--channel", "console")
    asked = "Where is the key of my bike shed?"
    *others, job, own = runs(
        run(asked, trigger="heartbeat"),
        run(asked, trigger="memory"),
        run(asked, inputProvenance={"kind": "inter_session"}),
        run(asked, inputProvenance={"kind": "internal_system"}),
        run(asked, sessionKey="agent:main:subagent:1"),
        run(asked, sessionKey="agent:main:boot:1"),
        run(RESET),
        run(asked, sessionKey="agent:main:cron:7", trigger="cron"),
        run("Any news?", "Some."),
    )
    assert set(others) == {""} and "boiler" not in job and "the biopsy" in own
    assert heard(host) == ["Any news?", "Some."]


def test_the_answer_after_a_subagent_counts_if_a_person_asked_for_the_work(host, runs):
    spawn = {"toolName": "sessions_spawn", "result": {"details": {"childSessionKey": "agent:main:subagent:1"}}}
    report = {"kind": "inter_session", "sourceTool": "subagent_announce", "sourceSessionKey": "agent:main:subagent:1"}
    runs(
        run("Count the geese", "It is under way.", calls=[spawn], **TELEGRAM),
        run("A report", "Of other work.", inputProvenance=report | {"sourceSessionKey": "agent:main:subagent:2"}),
        run("A report", "Twelve.", inputProvenance=report),
    )
    assert heard(host) == ["Count the geese", "It is under way.", "Twelve."]
    assert {event.chat for event in events_of(host)} == {"42"}


def test_a_run_that_is_tried_again_keeps_its_news_and_is_heard_once(host, runs):
    asked = "Where is the key of my bike shed?"
    failed = {"prompt": asked, "then": [says("In the", stopReason="error")], "runId": "r"}
    first, second = runs(failed, run("The previous attempt did not produce an answer.", "In the cellar.", runId="r"))
    assert first == second and "behind the boiler" in second
    assert heard(host) == [asked, "In the cellar."]


def test_a_group_is_not_the_users_own_and_some_chats_are_not_recorded(host, runs, state):
    host.run("agent", "access", "support", "skills-only")
    sends = [{"action": "send", "message": "At noon."}, {"action": "send", "target": "77", "message": "Elsewhere"}]
    runs(
        run("When is lunch?", "NO_REPLY", calls=[{"toolName": "message", "params": each} for each in sends], **GROUP),
        run("A secret", sessionKey="agent:main:dashboard:incognito-1"),
        run("A ticket", sessionKey="agent:support:main", workspaceDir=str(state / "workspace-support")),
        run("Left out", sessionKey="agent:unborn:main", workspaceDir=str(state / "workspace-unborn")),
    )
    assert [(event.text, event.own) for event in events_of(host)] == [("When is lunch?", False), ("At noon.", False)]


def test_no_hook_fails_when_onemind_is_gone(runs, state):
    write(state / "extensions/onemind/onemind.json", json.dumps({"command": [str(state / "gone")]}))
    assert runs(run("Hello")) == [""]


def test_doctor_tells_when_someone_spoke_and_the_plugin_did_not_run(host, runs, state):
    def verdict():
        found = (check["message"] for check in host.json("doctor")["checks"] if check["name"] == "briefings")
        return next(message for message in found if message.startswith("openclaw "))

    def spoken_in(key):
        with contextlib.closing(sqlite3.connect(file)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS session_nodes (session_key, last_interaction_at)")
            database.execute("INSERT INTO session_nodes VALUES (?, ?)", (key, int(time.time() * 1000)))

    file = write(state / "agents/main/agent/openclaw-agent.sqlite", "not a database")
    assert "skipping" not in verdict()
    file.unlink(), spoken_in("agent:main:main:heartbeat")
    assert "skipping" not in verdict()
    spoken_in("agent:main:main")
    assert "It was in use just now, so it may be skipping" in verdict()
    runs(run("Hello"))
    assert verdict() == "openclaw last fetched a briefing just now, and was last heard just now."
