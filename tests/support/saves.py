"""What became of a host's saves."""

from onemind_daemon.store.home import Home
from onemind_daemon.sync.session import engine_for


def doubts(host, path="MEMORY.md"):
    with engine_for(Home(host.home)) as engine:
        return engine.document(path).doubts()
