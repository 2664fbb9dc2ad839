"""The logon task's own command line, started as Task Scheduler would: without a console, and with no output."""

import contextlib
import os
import subprocess
from xml.etree import ElementTree

import psutil
import pytest

from onemind_daemon.daemon.presence import daemon_status
from onemind_daemon.service import control, service_for
from onemind_daemon.store.home import Home
from tests.support.command import wait_until, write
from tests.support.world import read
from tests.windows.joining import joined

pytestmark = pytest.mark.skipif(os.name != "nt", reason="needs Windows")


@contextlib.contextmanager
def started(home, env):
    service = service_for(home)
    write(service.file, service.definition().encode(service.encoding))
    task = ElementTree.parse(service.file)
    line = " ".join(task.findtext(f".//{{*}}{part}") for part in ("Command", "Arguments"))
    assert "pythonw.exe" in line
    keeper = subprocess.Popen(line, env=env, creationflags=subprocess.DETACHED_PROCESS)
    try:
        yield keeper
    finally:
        keeper.kill()
        control.stop_daemon(home)


def test_it_says_why_it_cannot_start_outlives_a_crash_and_ends_when_it_is_stopped(hosts):
    host = joined(hosts(), "it's 记忆")
    home = Home(host.home)
    host.env["USERNAME"] = "ann"
    broken = write(host.user / "broken/structlog.py", "raise ImportError('half installed: 写')")
    env = host.env | {"PYTHONPATH": f"{broken.parent};{host.env['PYTHONPATH']}"}
    with started(home, env) as keeper:
        wait_until(lambda: "started again" in (read(home.service_output) or ""))
        assert "ImportError: half installed: 写" in host.run("service", "logs").stdout

        write(home.agents, "broken")
        broken.unlink()
        wait_until(lambda: "agents.json" in (read(home.log) or ""))

        home.agents.unlink()
        psutil.Process(first := wait_until(lambda: daemon_status(home).pid)).kill()
        wait_until(lambda: daemon_status(home).pid not in (None, first))

        control.stop_daemon(home)
        assert keeper.wait(60) == 0
