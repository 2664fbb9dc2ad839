"""Conflicts between two real daemons over the real Syncthing."""

import pytest

from tests.support.command import wait_until, write
from tests.support.syncthing import have_same_files, syncing
from tests.support.world import files_in, read

pytestmark = pytest.mark.real

START = "# Memory\n\n- lives in Lisbon\n- drinks green tea every morning\n"


def test_conflicts_have_one_id_and_close_everywhere(hosts, tmp_path):
    desk, laptop = both = hosts("desk"), hosts("laptop")
    for path, text in {"MEMORY.md": START, "memory/run.sh": "echo one\n", "memory/old.md": "- old\n"}.items():
        write(desk.store / path, text)
    ann = desk.init().add("ann")
    with syncing(tmp_path / "first", [desk.store, laptop.store]):
        wait_until(lambda: have_same_files(laptop.store / "_onemind", desk.store / "_onemind"), 120)
        bob = laptop.init().add("bob")
        wait_until(lambda: have_same_files(laptop.store, desk.store), 120)

    for host, folder, town in ((desk, ann, "Porto"), (laptop, bob, "Faro")):
        host.start()
        write(folder / "MEMORY.md", START.replace("Lisbon", town))
        write(folder / "memory/run.sh", f"echo {town}\n")
    write(bob / "memory/old.md", "- old\n- and still wanted\n")
    (ann / "memory/old.md").unlink()
    wait_until(lambda: not (desk.store / "memory/old.md").exists() and "wanted" in read(laptop.store / "memory/old.md"))

    with syncing(tmp_path / "second", [desk.store, laptop.store]):

        def listed(host):
            return {conflict["kind"]: conflict["id"] for conflict in host.json("conflicts")}

        wait_until(lambda: listed(desk).keys() == {"edit", "binary", "delete"} and listed(desk) == listed(laptop), 120)
        for conflict in listed(desk).values():
            desk.run("resolve", conflict, "--keep", "laptop")
        wanted = [START.replace("Lisbon", "Faro"), "echo Faro\n", "- old\n- and still wanted\n"]

        def settled():
            folders, paths = (ann, bob, desk.store, laptop.store), ("MEMORY.md", "memory/run.sh", "memory/old.md")
            # Syncthing keeps its own temporary file for a day if a copy is removed while it is being fetched.
            names = [name for host in both for name in files_in(host.store) if ".syncthing." not in name]
            copies = [name for name in names if "sync-conflict" in name]
            agree = all([read(folder / path) for path in paths] == wanted for folder in folders)
            return agree and not copies and not listed(desk) and not listed(laptop)

        wait_until(settled, 120)
