"""What the hooks of Claude Code, Codex and Gemini CLI record, and whom they tell. The events are as the real ones."""

import json
import os
import subprocess
import sys
import time

import pytest

from onemind_daemon.bridge.channels import bridge_for
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store.home import Home
from tests.privacy.scenes import TOKEN
from tests.support.command import write
from tests.support.mishaps import holding
from tests.support.projects import SHOP, SSH, clone, run_in, set_remote

FINISHED = "<task-notification>\n<task-id>a1</task-id>\n<status>completed</status>\n</task-notification>"
MONITORED = "<task-notification>\n<task-id>a1</task-id>\n<summary>Monitor event</summary>\n</task-notification>"
FAKE_GEMINI = """\
import os, subprocess, sys
with open(os.environ["EVENT"]) as event, open(os.environ["REPLY"], "w") as reply:
    sys.exit(subprocess.call(os.environ["HOOK"], shell=True, stdin=event, stdout=reply))
"""


class Coder:
    """Calls the hooks as its program would, at a terminal."""

    def __init__(self, host, name):
        self.host, self.name, self.home = host, name, host.add(name, "--framework", name)
        self.common = {"session_id": "s1", "cwd": str(host.user)}
        host.env["CLAUDE_CODE_ENTRYPOINT"] = "cli"
        if name == "codex":
            self.thread()

    def thread(self, *triggers, originator="codex-tui", **more):
        lines = [{"payload": {"id": "s1", "cwd": self.common["cwd"], "originator": originator, **more}}]
        lines += [{"payload": {"turn_attribution": {"turn_trigger": each}}} for each in triggers]
        file = self.home / "sessions/2026/01/02/rollout-2026-01-02T10-00-00-s1.jsonl"
        self.common["transcript_path"] = str(write(file, "".join(f"{json.dumps(line)}\n" for line in lines)))

    def send(self, event, *words, **fields):
        given = json.dumps(self.common | {"hook_event_name": event} | fields)
        done = self.host.run(*(words or ("hook", "--event-of", self.name)), stdin=given)
        assert done.stderr == ""
        return json.loads(done.stdout).get("hookSpecificOutput", {}).get("additionalContext", "")

    def start(self, *options, **fields):
        return self.send("SessionStart", "brief", *options, "--agent", self.name, "--hook", **fields)

    def ask(self, prompt, **fields):
        return self.send("BeforeAgent" if self.name == "gemini" else "UserPromptSubmit", prompt=prompt, **fields)

    def answer(self, text, **fields):
        if self.name == "gemini":
            return self.send("AfterAgent", prompt_response=text, **fields)
        return self.send("Stop", last_assistant_message=text, **fields)


def events(host):
    with reader_for(Home(host.home)) as reader, bridge_for(reader) as bridge:
        return list(bridge.stream.after(0))


def said(host):
    return [event.text for event in events(host)]


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini"])
def test_both_sides_are_recorded_with_session_project_and_branch(host, name):
    write(host.user / "shop/.git/HEAD", "ref: refs/heads/cart\n")
    write(host.user / "shop/.git/config", '[remote "origin"]\n\turl = git@example.com:acme/shop.git\n')
    coder = Coder(host, name)
    coder.common["cwd"] = str(host.user / "shop")
    coder.ask(f"Mend the cart with {TOKEN}"), coder.answer("It was a rounding error.")
    assert [(e.role, e.text, e.session, e.project, e.branch) for e in events(host)] == [
        ("user", "Mend the cart with [masked]", "s1", "example.com/acme/shop", "cart"),
        ("agent", "It was a rounding error.", "s1", "example.com/acme/shop", "cart"),
    ]
    assert holding(host.home, TOKEN) == holding(host.store, "rounding") == []


@pytest.mark.parametrize("later", ["blog", "a worktree that was removed", "."])
def test_a_session_stays_in_a_project_that_is_not_shared_wherever_its_model_goes(host, later):
    claude, shop = Coder(host, "claude-code"), clone(host.user / "shop")
    clone(host.user / "blog", "git@example.com:me/blog"), host.run("project", "share", "example.com/me/*")
    claude.ask("Mend the cart", cwd=str(shop))
    claude.common["cwd"] = str(host.user / later)
    claude.answer("It was a rounding error."), claude.ask("Test the rounding too")
    assert {(event.project, event.branch) for event in events(host)} == {(SHOP, "main")}
    claude.ask("Write a post", session_id="s2")
    assert len(said(host)) == 4 and holding(host.store, "rounding") == [] and holding(host.store, "Write a post")


def test_word_that_the_model_leaves_stays_in_the_project_that_it_has_entered(host):
    Coder(host, "claude-code").ask("Mend the cart", cwd=str(clone(host.user / "shop")))
    host.run("bridge", "record", "It was a rounding error.", "--agent", "claude-code")  # where its MCP server began
    assert [event.project for event in events(host)] == [SHOP, SHOP] and holding(host.store, "rounding") == []


def test_a_session_that_enters_a_project_is_one_conversation(host):
    claude, shop = Coder(host, "claude-code"), clone(host.user / "shop")
    claude.ask("Mend the cart"), claude.answer("It was a rounding error.", cwd=str(shop))
    found = host.json("continue")
    assert (found["goal"], found["outcome"], found["project"]) == ("Mend the cart", "It was a rounding error.", SHOP)
    assert holding(host.store, "rounding") == []


@pytest.mark.parametrize("how", ["it gets a remote", "it is shared as it is"])
def test_a_repository_without_a_remote_keeps_its_conversations_until_it_is_shared(host, how):
    claude, new = Coder(host, "claude-code"), clone(host.user / "New [1]", remote="")
    host.run("project", "share", SHOP)
    claude.ask("Add up the salaries", cwd=str(clone(host.user / "job/New [1]", remote="")), session_id="s2")
    claude.ask("Mend the cart", cwd=str(new))
    assert holding(host.store, "Mend") == []
    set_remote(new, SSH) if how == "it gets a remote" else run_in(host, new, "project", "share", ".")
    claude.answer("It was a rounding error.", cwd=str(new))
    assert holding(host.store, "Mend") and holding(host.store, "rounding") and holding(host.store, "salaries") == []


@pytest.mark.parametrize("own_folder", [".svn", ".hg"])
def test_a_checkout_of_another_system_keeps_its_conversations_until_it_is_shared(host, own_folder):
    claude, payroll = Coder(host, "claude-code"), host.user / "payroll"
    (payroll / own_folder).mkdir(parents=True), (payroll / "src").mkdir()
    claude.ask("Add up the salaries", cwd=str(payroll / "src"))
    assert holding(host.store, "salaries") == []
    run_in(host, payroll, "project", "share", ".")
    claude.answer("They come to 9,000.", cwd=str(payroll / "src"))
    assert holding(host.store, "salaries")


def test_dotfiles_in_the_home_folder_take_in_no_conversation(host):
    claude = Coder(host, "claude-code")
    (taxes := clone(host.user, "git@example.com:me/dotfiles") / "taxes").mkdir()
    claude.ask("Add up the receipts", cwd=str(taxes))
    assert [(event.project, event.branch) for event in events(host)] == [("", "")]


def test_a_prompt_that_is_never_answered_is_in_the_store(host):
    Coder(host, "claude-code").ask("Port the parser to Rust \ud83d")
    assert host.json("continue")["goal"] == "Port the parser to Rust ?"
    assert holding(host.store, "Port the parser")


def test_a_search_does_not_find_the_prompt_that_is_being_answered(host):
    def found(agent):
        return [hit["text"] for hit in host.json("recall", "quince", "--agent", agent)]

    claude, _ = Coder(host, "claude-code"), Coder(host, "codex")
    claude.ask("Which port has the quince service?")
    assert found("claude-code") == [] and found("codex") == ["user: Which port has the quince service?"]
    claude.answer("I do not know.")
    assert found("claude-code")[0] == "user: Which port has the quince service?"


def test_without_a_second_process_the_hook_records_by_itself(host, monkeypatch):
    real, test = os.fork, os.getpid()

    def fork():
        if os.getpid() != test:
            raise BlockingIOError
        return real()

    coder = Coder(host, "claude-code")
    monkeypatch.setattr(os, "fork", fork)
    coder.ask("Mend the cart")
    assert said(host) == ["Mend the cart"]


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("gemini", "<hook_context># OneMind\nYou are the agent gemini</hook_context>\n\nMend it"),
        ("gemini", "Mend it\n--- Content from referenced files ---\nContent from @a:\nx\n--- End of content ---"),
        ("gemini", "User steering update:\n<user_input>\nMend it\n</user_input>\nInternal instruction: Re-evaluate"),
        ("claude-code", "<ide_opened_file>The user opened a.py</ide_opened_file>\nMend it"),
        ("codex", "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nMend it\n"),
    ],
)
def test_what_a_program_adds_to_a_prompt_is_not_the_users(host, name, prompt):
    Coder(host, name).ask(prompt)
    assert said(host) == ["Mend it"]


def test_notices_and_scheduled_prompts_are_not_recorded_but_the_outcome_of_a_task_is(host):
    write(host.store / "memory/2026-01-02.md", "- the deploy of the quince service needs a ticket\n")
    claude, loop = Coder(host, "claude-code"), {"session_crons": [{"prompt": "Check the deploy"}]}
    claude.ask("Run the tests"), claude.ask(MONITORED), claude.answer("Started them.", **loop)
    for notice in (MONITORED, '<teammate-message teammate_id="a">quince service deploy</teammate-message>'):
        assert claude.ask(notice) == ""
        claude.answer("Noted.", **loop), claude.answer("Noted, as another hook insists.", **loop)
    claude.ask("Check the deploy"), claude.answer("Nothing new.")
    claude.ask(FINISHED), claude.answer("All 12 pass.")
    claude.ask("<div> is not centred")
    assert said(host) == ["Run the tests", "Started them.", "All 12 pass.", "<div> is not centred"]


def test_codexs_own_work_is_not_heard_and_uses_up_no_news(host):
    codex = Coder(host, "codex")
    host.run("agent", "headless", "codex", "on")
    Coder(host, "claude-code").ask("Explain monads")
    memories = {"transcript_path": None, "cwd": str(codex.home / "memories_v2")}
    assert (codex.start(**memories), codex.ask("Consolidate what is known of monads", **memories)) == ("", "")
    codex.ask("A job for a child", agent_id="a2")
    codex.thread(source={"subagent": "review"})
    assert (codex.start(), codex.ask("Review the changes")) == ("", "")
    assert "monads" in codex.start(transcript_path=None)
    codex.ask("Keep nothing of this", transcript_path=None), codex.answer("No.", transcript_path=None)
    codex.thread("user")
    assert "monads" in codex.start()
    assert said(host) == ["Explain monads"]


@pytest.mark.parametrize(
    ("originator", "triggers", "channel"),
    [
        ("codex-tui", ["user"], "console"),
        ("codex_vscode", [], "console"),
        ("codex_exec", ["exec"], "headless"),
        ("codex-tui", ["user", "exec"], "headless"),
        ("codex_exec", ["exec", "user"], "console"),
        ("some-bot", ["user"], "headless"),
    ],
)
def test_codexs_record_tells_who_started_the_turn(host, originator, triggers, channel):
    codex = Coder(host, "codex")
    codex.thread(*triggers, originator=originator)
    codex.ask("Mend the cart")
    codex.ask("And the till", transcript_path=str(host.user / "gone"))
    assert [event.channel for event in events(host)] == [channel, "headless"]


@pytest.mark.parametrize(
    ("words", "is_piped", "channel"),
    [([], False, "console"), (["-p", "x"], False, "headless"), (["--acp"], False, "headless"), ([], True, "headless")],
)
def test_geminis_process_tells_whether_it_is_at_a_terminal(host, words, is_piped, channel):
    home = Coder(host, "gemini").home
    write(home / "tmp/shop/logs.json", json.dumps([{"sessionId": "s1", "message": "/fix the cart"}]))
    event = {"hook_event_name": "BeforeAgent", "session_id": "s1", "prompt": "You are a fixer of the cart"}
    event["transcript_path"] = str(home / "tmp/shop/chats/session-1.jsonl")
    (hook,) = json.loads((home / "settings.json").read_text())["hooks"]["BeforeAgent"][0]["hooks"]
    files = {"EVENT": str(write(host.user / "event", json.dumps(event))), "REPLY": str(host.user / "reply")}
    keyboard, terminal = os.openpty()
    streams = {"stdin": subprocess.DEVNULL if is_piped else terminal, "stdout": terminal}
    command = [sys.executable, write(host.user / "bin/gemini", FAKE_GEMINI), *words]
    subprocess.run(command, env=host.env | files | {"HOOK": hook["command"]}, check=True, timeout=60, **streams)
    os.close(keyboard), os.close(terminal)
    expected = "/fix the cart" if channel == "console" else event["prompt"]
    assert [(event.channel, event.text) for event in events(host)] == [(channel, expected)]


@pytest.mark.parametrize("entrypoint", ["sdk-cli", "sdk-ts", ""])
def test_a_headless_run_hears_of_other_conversations_only_after_the_yes(host, entrypoint):
    codex, claude, question = Coder(host, "codex"), Coder(host, "claude-code"), "Which port has the quince service?"
    codex.ask("Move the quince service to another port"), codex.answer("The quince service has port 8417.")
    host.env["CLAUDE_CODE_ENTRYPOINT"] = entrypoint
    assert "8417" not in claude.start() + claude.ask(question)
    host.run("agent", "headless", "claude-code", "on")
    assert "8417" in claude.ask(question, session_id="s2") and "8417" in claude.start(session_id="s3")
    host.run("agent", "headless", "claude-code", "off")
    assert "8417" not in claude.ask(question, session_id="s4")
    assert "8417" in claude.start("--channel", "console")


@pytest.mark.parametrize("given", ["", "[]", "{", '{"hook_event_name": "Stop", "cwd": 5}', '{"prompt": "x"}'])
def test_no_event_blocks_a_prompt(host, given):
    Coder(host, "codex")
    for agent in ("codex", "nobody"):
        assert "decision" not in host.run("hook", "--event-of", agent, stdin=given).stdout
    assert said(host) == []


def test_a_bridge_that_cannot_be_opened_does_not_cost_the_recall(host, monkeypatch):
    def refuse(_):
        raise PermissionError("no bridge")

    write(host.store / "memory/2026-01-02.md", "- the key of the bike shed is under the blue pot\n")
    Coder(host, "claude-code")
    monkeypatch.setattr("onemind_daemon.tools.terminal_hooks.bridge_for", refuse)
    event = {"hook_event_name": "UserPromptSubmit", "prompt": "Where is the key of my bike shed?"}
    done = host.run("hook", "--event-of", "claude-code", stdin=json.dumps(event))
    assert "blue pot" in done.stdout and "no bridge" in done.stderr


def test_codex_is_never_given_more_bytes_than_its_entry_takes(host):
    write(
        host.store / "MEMORY.md", "".join(f"- 第{n}条：用户喜欢在周末去山里徒步并且拍摄野生动物\n" for n in range(240))
    )
    codex = Coder(host, "codex")
    (hook,) = json.loads((codex.home / "hooks.json").read_text())["hooks"]["SessionStart"][0]["hooks"]
    reply = subprocess.check_output(hook["command"], shell=True, env=host.env, input=json.dumps(codex.common).encode())
    whole = json.loads(reply)["hookSpecificOutput"]["additionalContext"]
    assert whole.count("徒步") == 240 and 10_000 < len(whole.encode()) <= 4 * hook["additionalContextLimit"]
    for_the_last_release = codex.start()
    assert 9000 < len(for_the_last_release.encode()) <= 10_000
    assert for_the_last_release.endswith("(End of the briefing.)\n")


@pytest.mark.parametrize(
    ("name", "transcript"),
    [
        ("claude-code", "projects/-shop/s1.jsonl"),
        ("codex", "sessions/2026/01/02/rollout-2026-01-02T10-00-00-s1.jsonl"),
        ("gemini", "tmp/shop/chats/session-1.jsonl"),
    ],
)
def test_doctor_warns_when_a_hook_is_being_skipped(host, name, transcript):
    def warns_if_used(seconds_from_now):
        file = coder.home / transcript
        os.utime(file if file.exists() else write(file, ""), (time.time() + seconds_from_now,) * 2)
        return "may be skipping" in json.dumps(host.json("doctor"))

    coder = Coder(host, name)
    assert (warns_if_used(-3600), warns_if_used(5)) == (False, True)
    coder.start()
    assert (warns_if_used(5), warns_if_used(600)) == (False, True)
    coder.ask("Mend the cart")
    assert (warns_if_used(600), warns_if_used(86_400)) == (False, True)
