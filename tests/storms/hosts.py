"""The kinds of machine. A new one is a `Host` with its own command, and a line in `HOSTS`.

A storm gives paths to `Host.run` as `Path`, so a kind that spells them otherwise can translate them there.
"""

import sys
from pathlib import Path

from tests.support.command import Host

CHECKOUT = Path(__file__).parents[2]


class Native(Host):
    def __init__(self, root, name, store):
        # With a command of its own, a host does not fork. That would be unsafe beside a client's threads.
        super().__init__(root, name, store, command=[sys.executable, "-m", "onemind_daemon"])
        self.env["PYTHONPATH"] = str(CHECKOUT)


HOSTS = {"native": Native}
