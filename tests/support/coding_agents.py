"""The real Claude Code, Codex and Gemini CLI, in a host's temporary home, with telemetry and update checks off.

with CodersModel().serving() as model:
    codex = Codex(host, model)  # its folder now exists, so `agent discover` finds it
    model.on("note this", codex.call("remember", text="Has a cat"), "Done.")
    codex.run("note this", cwd=clone)
    model.last("note this").text
"""

import contextlib
import json
import os
import re
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.command import write
from tests.support.scripted_model import Request, ScriptedModel

_KEY = "a-key-for-the-scripted-model"
_PATIENCE_S = int(os.environ.get("CODING_AGENTS_PATIENCE", 120))


def _text(content):
    """Of a string, a block, or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    return content.get("text", "") if isinstance(content, dict) else content or ""


def _request(system, messages, tools):
    """In the form of chat completions. All that a program adds around a prompt counts as part of it."""
    joined = [{"role": "system", "content": system}]
    for role, text in messages:
        if role not in ("assistant", "tool"):
            role = "system" if len(joined) > 1 and joined[-1]["role"] in ("tool", "system") else "user"
        if role == joined[-1]["role"] == "user":
            text = f"{joined.pop()['content']}\n{text}"
        joined.append({"role": role, "content": text})
    return Request({"messages": joined, "tools": [{"function": tool} for tool in tools if "name" in tool]})


def _events(*events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


class CodersModel(ScriptedModel):
    """It also speaks Anthropic's Messages, OpenAI's Responses and Google's generateContent."""

    def respond(self, path, body):
        apis = {"messages": self._messages, "responses": self._responses, "streamGenerateContent": self._content}
        api = apis.get(re.split("[/:]", path.partition("?")[0])[-1])
        return api(body) if api else super().respond(path, body)

    def _step(self, *parts):
        """Text, or else a call's id, name and arguments."""
        reply = self.reply(_request(*parts))
        call = reply.get("tool_calls", [None])[0]
        return reply["content"], call and (call["id"], call["function"]["name"], call["function"]["arguments"])

    def _messages(self, body):
        said = [
            ("tool", _text(block["content"])) if block.get("type") == "tool_result" else (message["role"], _text(block))
            for message in body["messages"]
            for block in (
                message["content"] if isinstance(message["content"], list) else [{"text": message["content"]}]
            )
        ]
        text, call = self._step(_text(body.get("system")), said, body.get("tools", ()))
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
        if call:
            block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": call[2]}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": os.urandom(8).hex(), "type": "message", "role": "assistant", "model": body["model"]}
        return _events(
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        )

    def _responses(self, body):
        said = [
            ("tool", _text(item["output"])) if "output" in item else (item["role"], _text(item.get("content")))
            for item in body["input"]
            if "output" in item or "role" in item
        ]
        tools = [inner for tool in body.get("tools", ()) for inner in tool.get("tools", [tool])]
        text, call = self._step(body.get("instructions", ""), said, tools)
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        if call:
            namespace, _, name = call[1].rpartition(".")
            item = {"type": "function_call", "call_id": call[0], "name": name, "arguments": call[2]}
            item |= {"namespace": namespace} if namespace else {}
        return _events(
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r"}},
        )

    def _content(self, body):
        said = [
            ("tool", "\n".join(map(str, part["functionResponse"]["response"].values())))
            if "functionResponse" in part
            else ("assistant" if content["role"] == "model" else "user", _text(part))
            for content in body["contents"]
            for part in content["parts"]
        ]
        tools = [inner for tool in body.get("tools", ()) for inner in tool.get("functionDeclarations", ())]
        text, call = self._step(_text(body.get("systemInstruction", {}).get("parts")), said, tools)
        part = {"functionCall": {"name": call[1], "args": json.loads(call[2])}} if call else {"text": text}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': {'totalTokenCount': 2}})}\n\n"


class CodingAgent:
    """`$CODING_AGENTS` is the folder that has the three programs, and their Node if they need another."""

    name: str
    program: str
    folder: str
    tool_prefix: str
    ready: str
    """What its screen shows once it takes a prompt."""
    unasked: tuple[str, ...] = ()
    """The options with which it runs those of OneMind's tools that only read."""

    def __init__(self, host, model):
        programs = os.environ.get("CODING_AGENTS") or pytest.skip("set CODING_AGENTS to a folder with the programs")
        self.host, self.home, self.url = host, host.user / self.folder, model.url.removesuffix("/v1")
        self.command = [shutil.which(self.program, path=programs)]
        (temporary := host.user / "tmp").mkdir(exist_ok=True)
        self.env = {name: host.env[name] for name in ("HOME", "LANG", "PYTHONPATH")} | {
            "PATH": os.pathsep.join([programs, host.env["PATH"]]),
            "TMPDIR": str(temporary),
            "TERM": "xterm-256color",
            "HTTPS_PROXY": self.url,  # whatever it still tries ends at the scripted model
            "NO_PROXY": "127.0.0.1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "METADATA_SERVER_DETECTION": "none",
        }

    def call(self, tool, **arguments):
        """A step of a script that calls one of OneMind's tools."""
        return self.tool_prefix + tool, arguments

    def headless(self, prompt):
        return ["-p", prompt]

    def trust(self, folder):
        """Answers what it would ask at its first start there."""

    def run(self, prompt, *options, cwd=None):
        """One turn without a terminal. Returns what it printed."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with self._started([*self.headless(prompt), *options], cwd, text=True, **streams) as process:
            printed, complaints = process.communicate(timeout=_PATIENCE_S)
        assert process.returncode == 0, printed + complaints
        return printed.strip()

    @contextlib.contextmanager
    def at_a_terminal(self, *options, cwd=None):
        import termios

        keyboard, terminal = os.openpty()
        termios.tcsetwinsize(terminal, (50, 160))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        with open(keyboard, "r+b", 0) as device, self._started(options, cwd, **streams):
            os.close(terminal)
            (screen := Screen(device)).wait_for(self.ready)
            yield screen

    @contextlib.contextmanager
    def _started(self, words, cwd, **streams):
        self.trust(cwd := Path(cwd or self.host.user))
        with subprocess.Popen([*self.command, *words], env=self.env, cwd=cwd, start_new_session=True, **streams) as p:
            try:
                yield p
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(p.pid, signal.SIGKILL)


class Screen:
    _CODES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]P_].*?(\x07|\x1b\\)|.)|\s")

    def __init__(self, device):
        self._device, self.shown = device, ""

    def say(self, prompt):
        """Pasted, since a line end among quickly typed keys would be taken for part of the text."""
        self.shown = ""
        self._device.write(f"\x1b[200~{prompt}\x1b[201~".encode())
        self.wait_for(prompt[-20:])
        pasted = time.monotonic()
        self.wait_until(lambda: time.monotonic() > pasted + 0.3)  # Gemini takes an earlier one for part of the paste
        self.press("\r")

    def press(self, keys):
        self._device.write(keys.encode())

    def wait_for(self, text):
        """Without regard to spaces, which these programs often draw by moving the cursor."""
        self.wait_until(lambda: self._CODES.sub("", text) in self._CODES.sub("", self.shown))

    def wait_until(self, check):
        """Goes on reading, since a program whose output nobody takes comes to a halt."""
        deadline = time.monotonic() + _PATIENCE_S
        while not check():
            assert time.monotonic() < deadline, self._CODES.sub("", self.shown)[-2000:]
            if select.select([self._device], [], [], 0.05)[0]:
                self.shown += (part := self._device.read(65536).decode(errors="replace"))
                if "\x1b[6n" in part:  # where the cursor is
                    self.press("\x1b[1;1R")
                if "\x1b[c" in part:  # what kind of terminal this is
                    self.press("\x1b[?62c")


class ClaudeCode(CodingAgent):
    name, program, folder, tool_prefix, ready = "claude-code", "claude", ".claude", "mcp__onemind__", "❯"
    unasked = ("--allowedTools=mcp__onemind__continue_topic,mcp__onemind__memory_search",)

    def __init__(self, host, model):
        super().__init__(host, model)
        self.env |= {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": _KEY}
        switches = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        self.env |= dict.fromkeys((*switches, "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"), "1")
        write(self.home / "settings.json", '{"permissions": {"defaultMode": "default"}}\n')
        state = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [_KEY[-20:]]}}
        write(host.user / ".claude.json", json.dumps(state | {"hasSeenAutoDefaultNudge": True}))

    def trust(self, folder):
        state = json.loads((file := self.host.user / ".claude.json").read_bytes())
        state.setdefault("projects", {}).setdefault(str(folder), {})["hasTrustDialogAccepted"] = True
        write(file, json.dumps(state, indent=2))


_CODEX_CONFIG = """\
model = "fake"
model_provider = "scripted"
check_for_update_on_startup = false
analytics = { enabled = false }
feedback = { enabled = false }
otel = { metrics_exporter = "none" }
features = { plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false }
tui = { show_tooltips = false, animations = false }

[model_providers.scripted]
name = "scripted"
base_url = "URL/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
"""


class Codex(CodingAgent):
    name, program, folder, tool_prefix, ready = "codex", "codex", ".codex", "mcp__onemind.", "fake default"

    def __init__(self, host, model):
        super().__init__(host, model)
        self.env["SCRIPTED_KEY"] = _KEY
        self.command.append("--dangerously-bypass-hook-trust")
        write(self.home / "config.toml", _CODEX_CONFIG.replace("URL", self.url))

    def headless(self, prompt):
        return ["exec", "--skip-git-repo-check", prompt]

    def trust(self, folder):
        text, table = (file := self.home / "config.toml").read_text(), f"[projects.{json.dumps(str(folder))}]"
        if table not in text:
            write(file, f'{text}\n{table}\ntrust_level = "trusted"\n')


class Gemini(CodingAgent):
    name, program, folder, tool_prefix, ready = "gemini", "gemini", ".gemini", "mcp_onemind_", "Type your message"
    unasked = ("--allowed-tools=mcp_onemind_continue_topic,mcp_onemind_memory_search",)

    def __init__(self, host, model):
        super().__init__(host, model)
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.url, "GEMINI_API_KEY": _KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        self.command += ["-m", "gemini-2.5-flash"]
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "tools": {"useRipgrep": False},
        }
        write(self.home / "settings.json", json.dumps(settings, indent=2))


PROGRAMS = (ClaudeCode, Codex, Gemini)
