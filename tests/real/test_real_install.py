"""The wheel, and an install from a git URL, each in a fresh environment outside the checkout."""

import contextlib
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from tests.support.command import wait_until, write
from tests.support.world import read
from tests.web.conftest import Server

pytestmark = pytest.mark.real

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def private_home():
    """pip needs the user's own index settings. The machine under test gets a home of its own regardless."""


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_onemind_runs(tmp_path, hosts, source):
    if source == "git" and not (shutil.which("git") and (CHECKOUT / ".git").exists()):
        pytest.skip("needs git, and a clone")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip = tmp_path / "venv/bin/pip"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT)
    run(pip, "install", next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{CHECKOUT.as_uri()}", cwd=tmp_path)

    host = hosts(command=[str(tmp_path / "venv/bin/onemind")])
    host.start("up", "--yes")
    ann, bob = host.add("ann"), host.add("bob")
    write(ann / "MEMORY.md", "- installed, and working\n")
    wait_until(lambda: read(bob / "MEMORY.md") == "- installed, and working\n")
    for platform in ("linux", "macos", "windows"):
        assert str(tmp_path / "venv/bin") in host.run("service", "install", "--print", "--platform", platform).stdout
    assert host.json("doctor")["ok"]
    with contextlib.closing(Server(host, "ui", "--port", 0)) as server:
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        for address, text in (("memory", b"installed, and working"), ("static/page.js", b"draft")):
            with fetch(server.address + address) as page:
                assert text in page.read()
    assert (host.problems(), host.stop()) == ("", 0)
