import pytest

FILE = "memory/note.md"


@pytest.fixture
def apart(world):
    """Two machines change one note without knowing of each other, or begin it so. Returns the merged text."""

    def play(start, anns, bobs):
        machines = [world.machine(name, agents=[(agent, "mirror")]) for name, agent in (("a", "ann"), ("b", "bob"))]
        files = [machine.replicas(FILE)[1] for machine in machines]
        if start:
            machines[0].save(files[0], start)
            assert world.agreed(FILE) == start
        for machine, file, text in zip(machines, files, (anns, bobs), strict=True):
            machine.save(file, text)
        return world.agreed(FILE)

    return play
