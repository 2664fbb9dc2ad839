"""The real OpenClaw in a host's temporary home, with all that would reach a network switched off."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import uuid

from tests.support.command import wait_until, write
from tests.support.scripted_model import ScriptedModel, text_of
from tests.support.world import read

_OFFLINE = (
    "DO_NOT_TRACK OPENCLAW_OFFLINE OPENCLAW_NO_AUTO_UPDATE OPENCLAW_DISABLE_BONJOUR OPENCLAW_SKIP_CHANNELS "
    "OPENCLAW_SKIP_CANVAS_HOST OPENCLAW_SKIP_GMAIL_WATCHER"
)


class Model(ScriptedModel):
    """OpenClaw follows each prompt with a message of its own, which would be taken for the prompt."""

    def respond(self, path, body):
        messages = [each for each in body.get("messages", ()) if not text_of(each).startswith("<<<BEGIN_OPENCLAW_")]
        return super().respond(path, body | {"messages": messages})


def tool(name, **arguments):
    """A step of a script. OpenClaw offers most tools through this one."""
    return "tool_call", {"id": name, "args": arguments}


def _settings(model, port, log):
    fake = {"id": "fake", "name": "fake", "input": ["text", "image"], "contextWindow": 200_000}
    provider = {"baseUrl": model.url, "apiKey": "x", "api": "openai-completions", "models": [fake]}
    return {
        "models": {"mode": "replace", "catalogRefresh": {"enabled": False}, "providers": {"fake": provider}},
        "agents": {"defaults": {"model": {"primary": "fake/fake"}, "skipBootstrap": True}},
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "port": port,
            "auth": {"mode": "token", "token": uuid.uuid4().hex},
            "controlUi": {"enabled": False},
        },
        "plugins": {"allow": ["memory-core"]},  # others look for model servers and devices
        "memory": {"search": {"provider": "none"}},
        "browser": {"enabled": False},
        "discovery": {"mdns": {"mode": "off"}},
        "telemetry": {"enabled": False},
        "update": {"checkOnStart": False},
        "logging": {"file": str(log)},
    }


class OpenClaw:
    def __init__(self, host, model):
        self._host, self.state = host, host.user / ".openclaw"
        self.workspace = self.state / "workspace"
        self.workspace.mkdir(parents=True)
        (temporary := host.user / "tmp").mkdir()
        with socket.create_server(("127.0.0.1", 0)) as free:
            settings = _settings(model, free.getsockname()[1], temporary / "openclaw.log")
        write(self.state / "openclaw.json", json.dumps(settings, indent=2))
        env = {name: host.env[name] for name in ("HOME", "PATH", "LANG", "PYTHONPATH")}
        env |= dict.fromkeys(_OFFLINE.split(), "1") | {
            "TMPDIR": str(temporary),
            "OPENCLAW_NO_RESPAWN": "1",
            "OPENCLAW_EXEC_SHELL_SNAPSHOT": "0",
            "NODE_COMPILE_CACHE": os.environ.get("NODE_COMPILE_CACHE", str(temporary)),
        }
        self._options = {"env": env, "cwd": host.user, "stdin": subprocess.DEVNULL}

    def run(self, *words):
        done = subprocess.run(["openclaw", *words], capture_output=True, text=True, timeout=120, **self._options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def chat(self, text):
        """One turn with no Gateway."""
        return self.run("agent", "--local", "--agent", "main", "--message", text)

    @contextlib.contextmanager
    def gateway(self):
        with (
            open(log := self._host.user / "gateway.out", "wb") as out,
            subprocess.Popen(
                ["openclaw", "gateway"], stdout=out, stderr=out, start_new_session=True, **self._options
            ) as process,
        ):
            try:
                wait_until(lambda: process.poll() is not None or "[gateway] ready" in read(log), 120)
                assert process.poll() is None, read(log)
                yield self
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def call(self, method, **params):
        return json.loads(
            self.run("gateway", "call", method, "--json", "--timeout", "60000", "--params", json.dumps(params))
        )

    def send(self, text, **more):
        """As the web chat does. It does not wait for the answer."""
        return self.call(
            "chat.send", sessionKey="agent:main:main", message=text, idempotencyKey=uuid.uuid4().hex, **more
        )
