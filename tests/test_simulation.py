import pytest
from simulation import Simulation


@pytest.mark.parametrize("seed", range(60))
def test_the_promises_hold(scratch, seed):
    """Replay a failure with `python tests/simulation.py SEED`."""
    Simulation(scratch, seed).run()


def test_a_seed_replays_exactly(scratch):
    stories = [[], []]
    for number, story in enumerate(stories):
        Simulation(scratch / str(number), 7, lambda *words, story=story: story.append(words)).run()
    assert stories[0] == stories[1]
    assert len(stories[0]) > 50
