"""How many of an agent's saves by rename fail on Windows beside the daemon.

    .ci/wine FOLDER benchmarks/windows_saves.py [SAVES]

Windows refuses to rename a file over one that any program has open.
"""

import os
import random
import sys
import tempfile
import time
from pathlib import Path

from onemind_daemon.service import control
from onemind_daemon.store.home import Home
from tests.support.command import Host, wait_until
from tests.support.world import files_in, read


def save_often(files: list[Path], saves: int, rng: random.Random) -> tuple[list[str], int]:
    """The lines that were saved, and how many saves failed. Two agents take turns at random."""
    saved = []
    for number in range(saves):
        time.sleep(rng.uniform(0, 0.3))
        file, line = rng.choice(files), f"- fact {number} is {rng.getrandbits(48):012x}"
        draft = file.with_name("draft.tmp")
        try:
            draft.write_bytes(file.read_bytes() + f"{line}\n".encode())
            os.replace(draft, file)
        except OSError as error:
            print(f"save {number}: {error.strerror}")
            draft.unlink(missing_ok=True)
        else:
            saved.append(line)
    return saved, saves - len(saved)


def main(saves: int = 300) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        host = Host(Path(folder).resolve(), "desk").init()
        (host.store / "MEMORY.md").write_bytes(b"# Memory\n")
        files = [host.add(name) / "MEMORY.md" for name in ("ann", "bob")]
        host.start()
        try:
            saved, failed = save_often(files, saves, random.Random(1))
            wait_until(lambda: read(files[0]) == read(files[1]) == read(host.store / "MEMORY.md"))
            lost = len(set(saved) - set(read(files[0]).splitlines()))
            control.stop_daemon(Home(host.home))
            left = sum(name.endswith(".tmp") for name in files_in(host.user))
        finally:
            host.stop()
    print(f"Of {saves} saves {failed} failed, and {lost} are missing. {left} temporary files are left.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
