"""A daemon that fails says why, and on Windows the keeper starts it again."""

import pytest

from onemind_daemon import keeper
from onemind_daemon.store.home import Home
from onemind_daemon.store.standstills import standstills_for_agents
from tests.support.command import write
from tests.support.world import read


def failures(host):
    return [event for event in host.json("service", "logs") if event["event"] == "gave up"]


def test_a_refusal_is_in_the_log_once_and_the_agents_are_told(host):
    write(host.home / "agents.json", "broken")
    for _ in range(2):
        host.refused("run")
    assert ["agents.json" in event["reason"] for event in failures(host)] == [True]
    assert standstills_for_agents(Home(host.home), list)[1] == {"stopped"}


def test_a_crash_is_in_the_log_with_its_traceback(host, monkeypatch):
    monkeypatch.setattr("onemind_daemon.daemon.loop.Watcher", lambda *_: 1 / 0)
    with pytest.raises(AssertionError, match="Traceback"):
        host.run("run")
    assert ["ZeroDivisionError" in event["exception"] for event in failures(host)] == [True]


def test_a_second_daemon_leaves_the_log_to_the_first(host):
    with Home(host.home).daemon_lock():
        assert "already running" in host.refused("run")
    assert failures(host) == []


def test_the_keeper_restarts_after_each_failure_and_bounds_what_it_keeps(tmp_path, monkeypatch):
    daemon = tmp_path / "onemind_daemon.py"
    plays = iter(
        [
            "print('x' * 3_000_000); raise SystemExit(2)",
            "import no_such_module_写",
            "import os; os.abort()",
            "import sys; print(sys.argv[1:])",
        ]
    )
    write(daemon, next(plays))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(keeper.time, "sleep", lambda _: write(daemon, next(plays)))
    keeper.keep(str(output := tmp_path / "service.log"), ["run"])
    printed = read(output)
    assert all(part in printed for part in ("status 2", "No module named 'no_such_module_写'", "Aborted"))
    assert (printed.count("started again"), printed.splitlines()[-1]) == (3, "['run']")
    assert len(printed) < 2 * keeper.LARGEST_OUTPUT
