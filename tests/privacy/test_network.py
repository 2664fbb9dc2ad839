"""No library reports home. Each test runs in a process of its own, since libraries read their settings on import."""

import json
import os
import subprocess
import sys

from tests.support.command import write

# Notes and stops each use of the network from Python. onnxruntime's own code could not be stopped so, and is not
# loaded unless its switch is set.
WATCH = """
import json, os, sys
attempts = []

def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        attempts.append(event)
        raise OSError("the test allows no network")
    if event == "import" and arguments[0].startswith("onnxruntime"):
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"

sys.addaudithook(watch)
"""


def attempts_of(code, **env):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "ORT_", "OTEL_"))}
    command = [sys.executable, "-c", f"{WATCH}\n{code}\nprint(json.dumps(attempts))"]
    done = subprocess.run(command, env=inherited | env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_loading_a_model_that_is_here_uses_no_network(tmp_path):
    model, commit = tmp_path / "hub/models--acme--small", "a" * 40
    write(model / "refs/main", commit)
    for name in ("onnx/model.onnx", "tokenizer.json"):
        write(model / "snapshots" / commit / name, "")
    code = "from onemind_daemon.search.meaning import model_files; model_files('acme/small', download=False)"
    assert attempts_of(code, HF_HOME=str(tmp_path), ORT_DISABLE_TELEMETRY="0") == []


def test_the_mcp_server_loads_no_exporter_of_traces():
    code = (
        "import onemind_daemon.mcp; from opentelemetry import trace\n"
        "assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)"
    )
    assert attempts_of(code, OTEL_PYTHON_TRACER_PROVIDER="sdk_tracer_provider") == []
