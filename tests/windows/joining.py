"""`onemind init` in the test's own process, since each command takes seconds under Wine."""

from onemind_daemon.adoption.machine import join_store
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.home import Home
from onemind_daemon.store.settings import Identity


def joined(host, folder="onemind"):
    host.home = host.user / folder
    host.env["ONEMIND_HOME"] = str(host.home)
    join_store(Home(host.home), Identity(host.name, {"CLOUD": str(host.store)}), Clock())
    return host
