"""The real Syncthing, with a watcher so slow that only a request to scan can make anything travel."""

import json

import pytest

from tests.cli.test_doctor import faults
from tests.support.command import wait_until, write
from tests.support.syncthing import have_same_files, syncing
from tests.support.world import read

pytestmark = pytest.mark.real


@pytest.mark.parametrize("api", ["http", "https"])
def test_after_opting_in_edits_travel_at_once_and_the_key_stays_here(hosts, tmp_path, api):
    desk, laptop = both = [hosts(name, store=tmp_path / name / "Sync/One Mind") for name in ("desk", "laptop")]
    ann = desk.init().add("ann")
    with syncing(tmp_path / "syncthing", [host.store.parent for host in both], 3000, api) as configs:
        wait_until(lambda: have_same_files(laptop.store, desk.store), 120)
        bob = laptop.init().add("bob")
        for host, config in zip(both, configs, strict=True):
            host.start()
            assert host.json("status")["syncthing"] is None
            assert "connected to device" in host.run("syncthing", "on", "--config", config).stdout
        write(ann / "memory/会议 & co.md", "- there\n")
        wait_until(lambda: read(bob / "memory/会议 & co.md") == "- there\n")
        write(bob / "memory/会议 & co.md", "- there\n- and back\n")
        wait_until(lambda: read(ann / "memory/会议 & co.md") == "- there\n- and back\n")
        assert desk.json("status")["syncthing"]["connected"] == ["device1"]

        desk.stop()
        write(ann / "MEMORY.md", "- by a command\n")
        desk.run("sync")
        wait_until(lambda: read(bob / "MEMORY.md") == "- by a command\n")
        laptop.stop()

        settings = json.loads(read(file := desk.home / "syncthing.json"))
        holders = [
            path for path in desk.user.rglob("*") if path.is_file() and settings["key"].encode() in path.read_bytes()
        ]
        assert (holders, file.stat().st_mode & 0o777) == ([file], 0o600)
        stranger = {"certificate": read(configs[1] / "https-cert.pem")} if api == "https" else {"key": "wrong"}
        write(file, json.dumps(settings | stranger))
        assert "syncthing on" in faults(desk)["sync client"]
        desk.run("syncthing", "on", "--config", configs[0])
        assert "sync client" not in faults(desk)
