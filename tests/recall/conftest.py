import pytest


@pytest.fixture
def desk(hosts):
    host = hosts().init()
    host.add("ann"), host.add("bob")
    return host
