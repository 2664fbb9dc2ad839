import pytest

from tests.privacy.scenes import MEMORY


@pytest.fixture
def desk(world):
    machine = world.machine("desk")
    machine.save(machine.store / "MEMORY.md", MEMORY)
    return machine
