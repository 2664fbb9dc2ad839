import pytest

from onemind_daemon.merge.whole.document import WholeDocument
from onemind_daemon.sync.skills import plan
from tests.simulation.skill_simulation import SkillSimulation

ONCE_FAILING = [39, 56, 57, 87, 176, 211, 239, 266, 295, 470, 512, 696, 759, 782]
ONCE_FAILING += [1110, 1180, 1203, 1217, 1302, 1372, 1867, 1878]


@pytest.mark.parametrize("seed", [*range(6), *ONCE_FAILING])
def test_no_skill_or_switch_is_lost(scratch, seed):
    """Replay a failure with `python -m tests.simulation.skill_simulation SEED`."""
    SkillSimulation(scratch, seed).run()


BREAKAGES = {
    "rival scripts are not flagged": ((WholeDocument, "_merge_conflicts", lambda _: []), "lost"),
    "deleting a script has no effect": (
        (WholeDocument, "remove", lambda document, *_: document.merged),
        "brought back",
    ),
    "deleting a folder switches nothing off": ((plan, "releases", lambda _: ()), "switch undone"),
    "a disabled skill stays in the workspace": ((plan, "withdrawals", lambda _: ()), "misplaced"),
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_it_catches_a_broken_engine(monkeypatch, breakage):
    patch, symptom = BREAKAGES[breakage]
    monkeypatch.setattr(*patch)
    assert any(symptom in failure for failure in filter(None, map(SkillSimulation.failure_of, range(2, 40))))
