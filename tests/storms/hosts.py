"""The kinds of machine. A new one is a `Host` with its own command, and a line in `HOSTS`."""

import contextlib
import os
import random
import shutil
import sys
from pathlib import Path

import pytest

from onemind_daemon.store.home import Home
from tests.storms.clients import repeating
from tests.storms.files import stamps
from tests.support import cloud
from tests.support.command import Host, wait_until

CHECKOUT = Path(__file__).parents[2]


class Native(Host):
    def __init__(self, root, name, store, module="onemind_daemon"):
        # With a command of its own, a host does not fork. That would be unsafe beside a client's threads.
        super().__init__(root, name, store, command=[sys.executable, "-m", module])
        self.env["PYTHONPATH"] = str(CHECKOUT)

    def mishaps(self, rng: random.Random):
        """What befalls it while the agents edit."""
        return contextlib.nullcontext()


class Wine(Native):
    """Its daemon is a Windows program. Wine takes the paths as they are."""

    def __init__(self, root, name, store):
        super().__init__(root, name, store)
        if not ((folder := os.environ.get("WINE_FOLDER")) and shutil.which("wine")):
            pytest.skip("Set WINE_FOLDER to the folder in which .ci/wine has set Wine up")
        self.command = [str(CHECKOUT / ".ci/wine"), folder, "-m", "onemind_daemon"]

    def kill(self):
        pid = self.json("status")["daemon"]["pid"]
        Host(self.user, "", command=self.command[:2]).run("-c", f"import os; os.kill({pid}, 9)")
        self.daemon.wait()
        self.daemon = None

    def stop(self):
        """A signal would end only the script."""
        if self.daemon:
            wait_until(lambda: self.daemon.poll() is not None or Home(self.home).stop_request.touch())
        return super().stop()


class OnDemand(Native):
    """Its sync client makes files online only at random, and is offline now and then."""

    as_stub = False

    def __init__(self, root, name, store):
        super().__init__(root, name, store, module="tests.support.cloud")
        self.env["EVICTION_RACE_S"] = "1"

    @contextlib.contextmanager
    def mishaps(self, rng):
        def evict_some():
            files = sorted(path for path in stamps(self.store) if not path.name.startswith("."))
            for path in {Path("MEMORY.md"), *rng.choices(files, k=5)} if files else ():
                with contextlib.suppress(FileNotFoundError):
                    cloud.evict(self.store / path, self.as_stub)
            cloud.set_state(self.user, cloud.OFFLINE if rng.random() < 0.2 else cloud.ONLINE)

        with repeating(evict_some, lambda: rng.uniform(0.1, 1)):
            yield
        cloud.set_state(self.user, cloud.ONLINE)


class WithStubs(OnDemand):
    """As iCloud until macOS 14. The other clients would carry its stubs, so it goes with one folder alone."""

    as_stub = True


HOSTS = {"native": Native, "wine": Wine, "on-demand": OnDemand, "stubs": WithStubs}
