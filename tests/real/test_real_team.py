"""Two real Hermes homes on one folder, as in two containers. As root, each has a user of its own."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.command import Host, wait_until
from tests.support.frameworks import Hermes, python_with
from tests.support.mishaps import holding
from tests.support.scripted_model import ScriptedModel
from tests.support.users import as_user, hand_over, python_for_anyone
from tests.support.world import read

pytestmark = pytest.mark.real
TEAM, USERS = 61000, {"health": 61001, "study": 61002}


@pytest.fixture
def team():
    python = python_with("hermes")
    with contextlib.ExitStack() as stack:
        (root := Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="onemind-"))).resolve()).chmod(0o755)
        (shared := root / "shared").mkdir()
        shared.chmod(0o770)
        model = stack.enter_context(ScriptedModel().serving())
        hosts = {name: Host(root, name, store=shared) for name in USERS}
        agents = {name: Hermes(host, model) for name, host in hosts.items()}
        if os.getuid() == 0:
            os.chown(shared, 0, TEAM)
            ours, theirs = python_for_anyone(sys.executable, root / "ours"), python_for_anyone(python, root / "theirs")
            settings = ["/usr/bin/env", "PYTHONPATH=", f"LD_LIBRARY_PATH={root}/ours/lib:{root}/theirs/lib"]
            for name, user in USERS.items():
                start = [*as_user(user, TEAM), *settings, "sh", "-c", 'umask 077; exec "$@"', "sh"]
                hosts[name].command = [*start, ours, "-m", "onemind_daemon"]
                agents[name].command = [*start, theirs, "-m", "hermes_cli.main"]
                agents[name].stay_offline()
                hand_over(hosts[name].user, user)
        for name, host in hosts.items():
            stack.callback(host.stop)
            host.start("up", shared, "--yes", "--agent", name, "--access", "team-only")
        yield model, hosts, agents


def test_one_writes_its_domain_and_the_others_scheduled_job_reads_it(team):
    model, hosts, agents = team
    health, study = agents.values()
    remember = "memory", {"action": "add", "target": "memory", "content": "Takes iron tablets."}
    model.on("I slept badly", remember, ("team_write", {"domain": "health", "text": "Slept four hours."}), "Ok.")
    health.chat("I slept badly")
    wait_until(lambda: "four hours" in (read(study.home / "team-context/health.md") or ""))

    plan, trespass = ({"domain": domain, "text": "A light day."} for domain in ("study", "health"))
    model.on("plan my day", ("team_write", plan), ("team_write", trespass), ("memory_search", {"query": "iron"}), "Ok.")
    study.run_as_job("plan my day")
    job = model.last("plan my day")
    assert "owned by health" in job.prompt and "> Slept four hours." in job.prompt
    assert "belongs to health" in job.results[1] and job.results[2] == "[]" and "tablets" not in job.text
    wait_until(lambda: "A light day." in (read(health.home / "team-context/study.md") or ""))

    assert read(health.home / "memories/MEMORY.md") == "Takes iron tablets."
    for host in hosts.values():
        assert (host.problems(), len(host.json("machine", "list"))) == ("", 2)
        host.stop()
    assert not holding(hosts["study"].store, "tablets") + holding(hosts["study"].user, "tablets")
