"""Each check fails on a broken set-up, and passes after its remedy. See also test_real_nudging and test_privacy."""

import json
import sqlite3
import subprocess
import sys
import time

import pytest

from onemind_daemon.doctor import host as host_checks
from tests.features.test_adoption import qwenpaw_agent
from tests.features.test_notifications import desktop, session  # noqa: F401
from tests.support.command import Pair, write, write_skill
from tests.support.service_manager import standing_in
from tests.support.world import files_in, read


def faults(host, *options):
    report = json.loads((done := host.run("doctor", "--json", *options, expect=None)).stdout)
    failed = [check for check in report["checks"] if check["status"] == "failed"]
    assert done.returncode == bool(failed) == (not report["ok"])
    assert all(check["remedy"] for check in failed)
    return {check["name"]: f"{check['message']} {check['remedy']}" for check in failed}


def verdicts(host, name):
    return [check["status"] for check in host.json("doctor")["checks"] if check["name"] == name]


def configure(host, **settings):
    identity = json.loads(read(host.home / "machine_identity.json"))
    write(host.home / "machine_identity.json", json.dumps(identity | settings))


@pytest.fixture
def paw(host):
    write(host.store / "MEMORY.md", "- hello\n")
    workspace = qwenpaw_agent(host, "paw", enabled=["pdf"])
    write_skill(workspace, "pdf")
    host.run("agent", "discover", "--yes")
    return workspace


@pytest.mark.parametrize("running", [False, True])
def test_a_sound_machine_passes_and_the_probe_leaves_nothing(hosts, running):
    pair = Pair(hosts, {"MEMORY.md": "- hello\n"})
    host = pair.desk
    folders = [pair.ann, *(host.add(kind, "--attach", kind) for kind in ("hardlink", "symlink"))]
    folders += [host.add("herm", "--framework", "hermes"), host.add("quiet", "--access", "read-only")]
    pair.settle()
    before = [files_in(folder) for folder in (*folders, pair.bob)]
    if running:
        host.start()
    for _ in range(2):
        checks = {check["name"]: check for check in host.json("doctor")["checks"]}
        assert [check for check in checks.values() if check["status"] == "failed"] == []
        assert checks["round trip"]["message"].endswith("ann, hardlink, symlink, herm.")
    host.stop()
    pair.settle()
    assert [files_in(folder) for folder in (*folders, pair.bob)] == before
    assert not [name for name in files_in(host.store) if "probe" in name] and not pair.conflicts()


def break_link(host, paw):
    (paw / "SOUL.md").symlink_to(write(host.user / "dotfiles/SOUL.md", "Be kind.\n"))


BREAKAGES = {
    "privacy": lambda host, paw: host.home.chmod(0o755),
    "links": break_link,
    "skills": lambda host, paw: write(paw / "skill.json", '{"skills": {"pdf": {"enabled": false}}}'),
    "plugins": lambda host, paw: (host.user / ".qwenpaw/plugins/onemind/plugin.py").unlink(),
    "current": lambda host, paw: write(paw / "MEMORY.md", "- hello\n- not synced yet\n"),
}


@pytest.mark.parametrize("check", BREAKAGES)
def test_doctor_alone_repairs_nothing_and_fix_does(host, paw, check):
    BREAKAGES[check](host, paw)
    assert check in faults(host)
    assert "--fix" in host.run("doctor", expect=1).stdout
    assert "fixed" in host.run("doctor", "--fix").stdout
    assert not faults(host)
    assert json.loads(read(paw / "skill.json"))["skills"]["pdf"]["enabled"]
    assert read(host.store / "MEMORY.md") == read(paw / "MEMORY.md")


def test_a_store_that_has_moved(host, paw):
    host.store.rename(moved := host.user / "moved")
    assert "onemind init STORE" in faults(host, "--fix")["store"]
    host.run("init", moved)
    assert not faults(host)


def test_a_workspace_that_has_moved(host):
    host.add("ann").rename(moved := host.user / "moved")
    assert "onemind agent add ann --workspace DIR" in faults(host, "--fix")["links"]
    host.run("agent", "add", "ann", "--workspace", moved)
    assert not faults(host)


def test_a_store_that_has_not_arrived_in_full(host, paw):
    part = write(host.store / "memory/.syncthing.note.md.tmp", "- hal")
    assert "have not arrived" in faults(host)["current"]
    part.unlink()
    assert not faults(host)


def test_a_catalog_that_does_not_answer(host, paw):
    assert not faults(host)
    with sqlite3.connect(next(host.home.glob("catalog*.db"))) as index:
        index.execute("DROP TABLE skills")
    assert "does not answer" in faults(host)["catalog"]
    assert not faults(host, "--fix")


def test_a_daemon_that_hears_nothing_fails_the_round_trip(host, paw):
    write(paw / "memory/note.md", "- a note\n"), host.run("sync")
    sound = host.command
    deaf = (
        "from onemind_daemon.daemon import watcher; watcher.Watcher.on_any_event = lambda *_: None;"
        "from onemind_daemon.doctor import findings; findings.PATIENCE_S = 1;"
        "from onemind_daemon.cli import main; main()"
    )
    host.command = [sys.executable, "-c", deaf]
    host.start()
    assert "did not reach the store" in faults(host)["round trip"]
    host.stop()
    host.command = sound
    host.start()
    assert not faults(host)
    assert not [name for name in files_in(paw) if "probe" in name]


def test_too_few_inotify_watches(host, paw, tmp_path, monkeypatch):
    monkeypatch.setattr(host_checks, "INOTIFY_LIMITS", tmp_path)
    write(tmp_path / "max_user_watches", "8\n")
    assert "sysctl fs.inotify.max_user_watches=524288" in faults(host)["watching"]
    write(tmp_path / "max_user_watches", "524288\n")
    assert not faults(host)


def test_a_headless_machine_is_warned_until_it_has_a_command_that_runs(host):
    assert verdicts(host, "notifications") == ["warning"]
    configure(host, on_conflict="~/tell-me --loudly")
    assert "on_conflict" in faults(host)["notifications"]
    write(host.user / "tell-me", "#!/bin/sh\n").chmod(0o755)
    assert verdicts(host, "notifications") == ["ok"]


@pytest.mark.real
def test_a_desktop_without_a_notification_server(host, desktop, scratch):  # noqa: F811
    rules = '<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/></policy>'
    bare = write(scratch / "bus.conf", f"<busconfig><listen>unix:dir={scratch}</listen>{rules}</busconfig>")
    command = ["dbus-daemon", f"--config-file={bare}", "--nofork", "--print-address"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bus:
        try:
            host.env["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()
            assert "org.freedesktop.Notifications" in faults(host)["notifications"]
        finally:
            bus.terminate()
    host.env |= desktop
    assert verdicts(host, "notifications") == ["ok"]


def test_a_service_that_is_down_or_starts_another_python(host):
    assert verdicts(host, "service") == ["warning"]
    with standing_in(host):
        host.run("service", "install")
        host.run("service", "stop")
        assert "is not running" in faults(host)["service"]
        assert not faults(host, "--fix") and verdicts(host, "service") == ["ok"]
        unit = host.user / ".config/systemd/user/onemind.service"
        write(unit, read(unit).replace(sys.executable, "/removed/python"))
        assert "service install" in faults(host)["service"]
        assert not faults(host, "--fix") and sys.executable in read(unit)


def test_a_clock_that_is_ahead(hosts, host):
    laptop = hosts("laptop", store=host.store).init()
    (id,) = [machine["id"] for machine in host.json("machine", "list") if not machine["this"]]
    card = host.store / "_onemind/machines" / id / "machine.json"
    write(card, json.dumps(json.loads(read(card)) | {"heartbeat": int(time.time()) + 7200}))
    assert "laptop is 120 minutes ahead" in faults(host)["clocks"]
    laptop.run("sync")  # with its clock put right
    assert not faults(host)


def test_an_open_conflict(host):
    write(host.store / "MEMORY.md", "- lives in Lisbon\n")
    for folder, town in ((host.add("ann"), "Porto"), (host.add("bob"), "Faro")):
        write(folder / "MEMORY.md", f"- lives in {town}\n")
    assert "onemind resolve" in faults(host, "--fix")["problems"]
    host.run("resolve", host.json("conflicts")[0]["id"], "--keep", "desk/ann")
    assert not faults(host)


@pytest.mark.parametrize("is_running", [False, True])
def test_its_probes_leave_nothing_to_decide(host, is_running):
    host.add("ann"), host.add("bob")
    host.start() if is_running else None
    assert (verdicts(host, "round trip"), host.problems(), host.json("review")) == (["ok"], "", [])


def test_what_is_left_to_do_names_its_agent_and_is_not_blamed_on_the_sync_client(host):
    host.add("herm", "--framework", "hermes", "--access", "only-you")
    warned = {each["name"]: each["message"] for each in host.json("doctor")["checks"] if each["status"] == "warning"}
    assert "sync client" not in warned and warned["problems"].startswith("herm: OneMind's tools")
