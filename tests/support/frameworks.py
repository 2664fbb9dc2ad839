"""The real QwenPaw and Hermes, in a host's temporary home, with telemetry, discovery and update checks off."""

import json
import os
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from tests.support.command import wait_until, write
from tests.support.world import read


def python_with(framework):
    variable = f"{framework.upper()}_PYTHON"
    return Path(os.environ.get(variable) or pytest.skip(f"set {variable} to a Python that has {framework}"))


class QwenPaw:
    def __init__(self, host, stack):
        python, self.folder = python_with("qwenpaw"), host.user / ".qwenpaw"
        self.workspace = self.folder / "workspaces/default"
        self._stack, self._host = stack, host
        self._env = {name: value for name, value in host.env.items() if name != "ONEMIND_HOME"} | {
            "QWENPAW_WORKING_DIR": str(self.folder),
            "QWENPAW_TELEMETRY_DISABLED": "1",
            "QWENPAW_DISABLE_KEYRING": "1",
        }
        self._command = str(python.with_name("qwenpaw"))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        driver = [python, "-P", str(Path(__file__).with_name("qwenpaw_driver.py"))]
        self._driver = stack.enter_context(subprocess.Popen(driver, env=self._env, cwd=host.user, **pipes))

    def init(self):
        self.ask("go_offline")
        command = [self._command, "init", "--defaults", "--accept-security"]
        subprocess.run(command, env=self._env, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=300)
        return self

    def create(self, agent):
        command = [self._command, "agents", "create", "--name", agent, "--agent-id", agent, "--language", "en"]
        subprocess.run(command, env=self._env, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=300)
        return self.folder / "workspaces" / agent

    def ask(self, *request):
        print(json.dumps(request, default=str), file=self._driver.stdin, flush=True)
        return json.loads(self._driver.stdout.readline())

    def start_app(self, model=None):
        """Without a model, it keeps the one that it had."""
        for bootstrap in self.folder.glob("workspaces/*/BOOTSTRAP.md"):
            bootstrap.unlink()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        command, log = [self._command, "app", "--host", "127.0.0.1", "--port", str(self._port)], self.folder / "app.out"
        with open(log, "wb") as out:
            options = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out}
            self._app = app = subprocess.Popen(command, env=self._env, cwd=self._host.user, **options)
        self._stack.callback(self.stop_app)
        wait_until(lambda: app.poll() is not None or "Background startup completed" in read(log), 400)
        if model:
            self._use(model)

    def stop_app(self):
        self._app.terminate()
        self._app.wait(120)

    def _use(self, model):
        provider = {"id": "fake", "name": "fake", "default_base_url": model.url, "api_key": "x"}
        self._send("POST", "models/custom-providers", provider | {"models": [{"id": "fake", "name": "fake"}]})
        self._send("PUT", "models/active", {"provider_id": "fake", "model": "fake", "scope": "global"})

    def chat(self, text, session, channel="console", agent="default"):
        message = {"role": "user", "content": [{"type": "text", "text": text}]}
        body = {"session_id": session, "user_id": "u1", "channel": channel, "input": [message]}
        stream = self._send("POST", "console/chat", body, agent)
        assert '"status":"failed"' not in stream.replace(" ", ""), stream[-2000:]
        return stream

    def _send(self, method, path, body, agent="default"):
        headers = {"Content-Type": "application/json", "X-Agent-Id": agent}
        url = f"http://127.0.0.1:{self._port}/api/{path}"
        request = urllib.request.Request(url, json.dumps(body).encode(), headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=300) as response:
            return response.read().decode()


_HERMES_CONFIG = """\
# A comment of the user's
model: {provider: custom, default: fake, base_url: "URL", api_key: dummy, context_length: 128000}
model_catalog: {enabled: false}
security: {tirith_enabled: false, allow_lazy_installs: false}
lsp: {enabled: false}
curator: {enabled: false}
agent: {environment_probe: false}
approvals: {mode: manual}
auxiliary: {title_generation: {enabled: false}}
platform_toolsets: {cli: [file, terminal, memory, skills, delegation]}
skills: {creation_nudge_interval: 0}
memory: {nudge_interval: 0}
"""


class Hermes:
    def __init__(self, host, model, profile=None):
        self.python, self._host = python_with("hermes"), host
        self.home = host.user / ".hermes" / (f"profiles/{profile}" if profile else "")
        self._url = model.url
        self.command = [self.python.with_name("hermes")]
        self._profile = ["-p", profile] if profile else []
        write(self.home / "config.yaml", _HERMES_CONFIG.replace("URL", model.url))
        self._env = {name: host.env[name] for name in ("HOME", "PATH", "LANG", "PYTHONPATH")} | {
            "HERMES_HOME": str(host.user / ".hermes"),
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "OPENAI_BASE_URL": model.url,
        }

    def chat(self, text, gateway_key=None):
        """With a session key, as the gateway runs a turn on that platform."""
        command = [*self.command, *self._profile, "-z", text]
        if gateway_key:
            command = [self.python, "-P", Path(__file__).with_name("hermes_turn.py"), self._url, gateway_key, text]
        return self._run(command)

    def run_as_job(self, text):
        """Through its scheduler."""
        self._run([*self.command, *self._profile, "cron", "create", "every 1h", text, "--name", "job"])
        return self._run([*self.command, *self._profile, "cron", "run", "job"])

    def stay_offline(self):
        """Fresh caches are the only way to keep it from downloading these."""
        write(self.home / "models_dev_cache.json", '{"x":{"models":{}}}')
        write(self.home / "cache/openrouter_model_metadata.json", '{"x":{"context_length":128000}}')

    def _run(self, command):
        self.stay_offline()
        options = {"env": self._env, "cwd": self._host.user, "stdin": subprocess.DEVNULL, "timeout": 400}
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()
