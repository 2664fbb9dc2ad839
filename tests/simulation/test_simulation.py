import re

import pytest

from onemind_daemon.disk import system
from onemind_daemon.merge.infer import evidence, revise
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.lines import slots, weave
from tests.simulation import merge_simulation
from tests.simulation.file_simulation import FIRST_BIG_SEED, FileSimulation
from tests.simulation.memory_simulation import Simulation

MET_A_FAULT = [74, 112, 130, 266, 406, 413, 424, 502, 962, 1314, 3594, 3704, 8317, 9024, 9034, 9044, 9689, 11223]
MET_A_FAULT += [426, 2832, 4474, 4629, 5357, 6546, 6851, 10492, 11666, 12974, 13702, 15021, 15289, 15374, 15476, 18116]
MET_A_FAULT += [777, 13132, 14950, 16451, 18353]


@pytest.mark.parametrize("seed", [*range(50), *MET_A_FAULT])
def test_the_laws_hold(scratch, seed):
    """The large seeds each met a fault. Replay one with `python -m tests.simulation.memory_simulation SEED`."""
    Simulation(scratch, seed).run()


class WithGaps(Simulation):
    def crash(self):
        """Its agents edit only a file that is there, so a daemon that died between two renames restarts at once."""
        super().crash()
        for machine in self.world.machines:
            if any((self.world.root / machine.name).rglob(".*.new.tmp")):
                self.step(machine), self.step(machine)  # one clears up, and the next places the file


@pytest.mark.parametrize("seed", [2, 18])
def test_the_laws_hold_where_a_swap_takes_two_renames(scratch, monkeypatch, seed):
    """In each of these, a crash comes between the two."""
    monkeypatch.setattr(system, "exchange", lambda *_: False)
    WithGaps(scratch, seed).run()


@pytest.mark.parametrize("seed", [*range(40), 47, 200, 262, 296, 356, 584, 766, 878, 927, 1024, 1574, 1978])
def test_no_file_is_lost_or_brought_back(scratch, seed):
    """The large seeds each met a fault of their own. The simulation says how to replay one."""
    FileSimulation(scratch, seed).run()


@pytest.mark.parametrize("seed", range(FIRST_BIG_SEED, FIRST_BIG_SEED + 16, 2))
def test_no_big_script_is_lost_or_brought_back(scratch, seed):
    FileSimulation(scratch, seed).run()


@pytest.mark.parametrize("seed", [*range(200), 350, 522, 588, 604, 677, 941, 1348, 1485, 3443])
def test_the_laws_hold_in_the_merge_alone(seed):
    """The large seeds each met a fault of their own."""
    merge_simulation.Simulation(seed).run()


def test_a_seed_replays_exactly(scratch):
    stories = [[], []]
    for number, story in enumerate(stories):
        Simulation(scratch / str(number), 7, lambda *words, story=story: story.append([*map(str, words)])).run()
    assert stories[0] == stories[1]
    assert len(stories[0]) > 50


CHOOSE = evidence.choose_base
BREAKAGES = {
    "a stale save deletes what it never saw": (
        (evidence, "choose_base", lambda lines, bases, *rest: CHOOSE(lines, bases[-1:], *rest)),
        "lost",
    ),
    "a line that was seen twice stays two": ((revise.Reviser, "fixes", lambda *_: ()), "doubled"),
    "a deletion has no effect": ((weave.Weave, "deletions", lambda *_: {}), "brought back|unflagged"),
    "lines stand in their order of arrival": ((slots.Slot, "sibling_key", lambda slot, _: slot.rank), "quiet|MEMORY"),
    "rival rewrites are not flagged": ((LineDocument, "_merge_conflicts", lambda _: []), "unflagged"),
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_it_catches_a_broken_merge(monkeypatch, breakage):
    patch, symptom = BREAKAGES[breakage]
    monkeypatch.setattr(*patch)
    assert any(re.search(symptom, failure) for failure in filter(None, map(Simulation.failure_of, range(40))))
