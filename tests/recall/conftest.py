import time

import pytest


@pytest.fixture
def desk(hosts):
    host = hosts().init()
    host.add("ann"), host.add("bob")
    return host


@pytest.fixture
def midday(desk):
    """A time zone in which the day does not turn between writing yesterday's note and asking for it."""
    desk.env["TZ"] = zone = f"NOON{time.gmtime().tm_hour - 12:+}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        yield
    time.tzset()
