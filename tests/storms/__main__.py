"""Agents on several machines edit one MEMORY.md at once. Is every edit kept, exactly once?

    python -m tests.storms --sync syncthing
    python -m tests.storms --sync lossy --partition --stale
    python -m tests.storms --sync unison --attach mirror,hardlink --kill
    python -m tests.storms --sync sshfs --attach mirror,mirror
    python -m tests.storms --sync lossy --hosts on-demand,on-demand
    WINE_FOLDER=FOLDER python -m tests.storms --sync one-folder --hosts native,wine

Exits with 0 when nothing is lost, doubled, misplaced or brought back, every copy is the same, no conflict is raised,
no conflict copy is left, the sync client still works, and the whole store has been quiet for 10 s.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from tests.storms.clients import CLIENTS, Unfit
from tests.storms.hosts import HOSTS
from tests.storms.storm import Storm


def some_of(choices):
    def parse(text):
        if unknown := set(text.split(",")) - set(choices):
            raise argparse.ArgumentTypeError(f"{', '.join(sorted(unknown))}: choose from {', '.join(choices)}")
        return tuple(text.split(","))

    return parse


def main():
    parser = argparse.ArgumentParser(
        "python -m tests.storms",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("--sync", choices=CLIENTS, required=True)
    add("--hosts", type=some_of(HOSTS), help=f"one machine for each entry (default: {','.join(Storm.hosts)})")
    attach = f"one agent for each entry, on each machine (default: {','.join(Storm.attach)})"
    add("--attach", type=some_of(["mirror", "hardlink", "symlink"]), help=attach)
    add("--edits", type=int, help=f"default: {Storm.edits}")
    add("--seconds", type=int, help=f"over which the edits are spread (default: {Storm.seconds})")
    add("--settle", type=int, help=f"seconds that the machines then get to agree (default: {Storm.settle})")
    add("--seed", type=int, help=f"chooses the edits; the timing is real (default: {Storm.seed})")
    add("--partition", action="store_true", help="cut the second machine off for a while")
    add("--stale", action="store_true", help="agents also save what they read a while ago")
    add("--kill", action="store_true", help="daemons die by SIGKILL meanwhile")
    add("--keep", action="store_true", help="keep the folder also if all went well")
    options = vars(parser.parse_args())

    keep, root = options.pop("keep", False), Path(tempfile.mkdtemp(prefix="storm-")).resolve()
    try:
        result = Storm(**options).run(root)
    except (Unfit, pytest.skip.Exception) as reason:
        shutil.rmtree(root)
        parser.error(str(reason))
    except Exception as error:
        error.add_note(f"The machines and their logs are in {root}")
        raise
    print(result)
    if keep or result.faults:
        print(f"The machines and their logs are in {root}")
    else:
        shutil.rmtree(root)
    return 1 if result.faults else 0


sys.exit(main())
