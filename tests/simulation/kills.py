"""Kills the real daemon at random moments while two agents and a person write, and checks that nothing is lost.

python -m tests.simulation.kills 200
"""

import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.command import Host, wait_until, write
from tests.support.world import read


def survive(host, kills, seed=0):
    chance, written = random.Random(seed), ["# Memory"]
    write(host.store / "MEMORY.md", "# Memory\n")
    folders = [host.add("ann"), host.add("bob"), host.add("cy", "--attach", "hardlink"), host.store]
    for _ in range(kills):
        with subprocess.Popen([*host.command, "run"], env=host.env, stdout=subprocess.PIPE) as daemon:
            if chance.random() < 0.7:
                daemon.stdout.readline()  # otherwise it dies while it starts, or recovers
            until = time.monotonic() + chance.uniform(0, 0.5)
            while time.monotonic() < until:
                written.append(f"- {chance.getrandbits(64):016x} is entry {chance.getrandbits(64):016x}")
                with open(chance.choice(folders) / "MEMORY.md", "a") as file:
                    file.write(f"{written[-1]}\n")
                time.sleep(chance.expovariate(15))  # a random moment is the point here
            daemon.kill()
    host.start()

    def differences():
        found = [Counter(read(folder / "MEMORY.md").splitlines()) for folder in folders]
        return [
            (+(Counter(written) - lines), +(lines - Counter(written))) for lines in found if lines != Counter(written)
        ]

    try:
        wait_until(lambda: not differences())
    finally:
        assert not differences(), f"lost and doubled: {differences()[0]}"
    wait_until(lambda: not host.problems())
    wait_until(lambda: not list(host.user.rglob(".~onemind-*")))
    return len(written) - 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        machine = Host(Path(root).resolve(), "desk").init()
        try:
            print(f"{survive(machine, *map(int, sys.argv[1:]))} lines came through {sys.argv[1]} kills, each once")
        finally:
            machine.stop()
