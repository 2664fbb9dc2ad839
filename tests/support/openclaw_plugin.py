"""OpenClaw's state folder, and our plugin in it under Node, without OpenClaw."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support.command import write

CONFIG = """\
// mine
{
  agents: {entries: {main: {workspace: '~/.openclaw/workspace'}, support: {}, unborn: {}}},
  plugins: {
    allow: ['telegram'], // only these
  },
}
"""


def lay_out(host):
    write(host.store / "PROFILE.md", "- lives in Lisbon\n")
    for name in ("workspace", "workspace-support"):
        (host.user / ".openclaw" / name).mkdir(parents=True)
    return write(host.user / ".openclaw/openclaw.json", CONFIG).parent


def adopt(host):
    return [agent["name"] for agent in host.json("agent", "discover", "--yes")]


def under_node(state, script, given):
    if not (node := shutil.which("node")):
        pytest.skip("Node is not installed")
    words = [node, "--input-type=module", "-e", script, state / "extensions/onemind/index.js", json.dumps(given)]
    env = {"HOME": str(state.parent), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    return json.loads(subprocess.run(words, env=env, capture_output=True, check=True, timeout=120).stdout)
