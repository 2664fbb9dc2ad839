"""The planners work on observations alone: none of these paths exists, and there is no database."""

import os
from copy import deepcopy
from pathlib import Path

import pytest
from msgspec.structs import replace

from onemind_daemon.disk.reading import Found
from onemind_daemon.merge.records import Version
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.store.settings import Attach
from onemind_daemon.sync import plan as files
from onemind_daemon.sync.layout.workspace import Placed
from onemind_daemon.sync.replica import Replica, Role, Snapshot
from onemind_daemon.sync.skills import plan as skills
from onemind_daemon.sync.skills.plan import Entry, Skill
from onemind_daemon.sync.timers import Wait, Waited


def snapshot(root, role=Role.WORKSPACE, attach=Attach.MIRROR, **facts):
    found = Found(b"old\n", os.stat_result((0o100644, *[0] * 9)), in_flux=False)
    return Snapshot(
        Replica("MEMORY.md", Path(root, "MEMORY.md"), Path(root), role, attach), ReplicaState(), found, **facts
    )


@pytest.fixture
def behind():
    """The plain file, a mirror and a hard link, none of which has the newest text."""
    plain, mirror = snapshot("/no/store", Role.PLAIN, wanted=b"new\n"), snapshot("/no/ann", wanted=b"new\n")
    snapshots = [plain, mirror, snapshot("/no/bob", attach=Attach.HARDLINK, linked=True)]
    return files.Observation(
        plain=plain, snapshots=snapshots, merged=Version(), exists=True, executable=False, waited=Waited(100)
    )


def actions(steps):
    return [(step.snapshot.replica.root.name, step.action.verb) for step in steps if isinstance(step, files.Change)]


def test_alone_every_replica_is_changed_at_once_and_the_observation_is_not(behind):
    before = deepcopy(behind)
    assert actions(files.plan(behind)) == [("store", "write"), ("ann", "write"), ("bob", "link")]
    assert behind == before


def test_among_other_machines_the_plain_file_waits_its_turn(behind):
    steps = files.plan(seen := replace(behind, turn=1))
    assert actions(steps) == [("ann", "write")]
    since = {step.cause: step.since for step in steps if isinstance(step, Wait)}
    assert actions(files.plan(replace(seen, waited=Waited(104, since)))) == [("ann", "write")]
    assert len(actions(files.plan(replace(seen, waited=Waited(105, since))))) == 3


def observed(*found, **facts):
    usual = {
        "wanted": {skill.name for skill in found},
        "as_links": False,
        "adopted": True,
        "store_is_there": True,
        "switches": None,
    }
    usual |= {"entries_left": 1, "waited": Waited(100, {"missing": 90}), "manifest": Manifest()}
    return skills.Observation(agent="ann", folder=Path("/no/ann/skills"), skills=list(found), **usual | facts)


def test_a_skill_is_mirrored_unless_links_were_asked_for():
    pdf = Skill("pdf", "pdf", None, Entry.NOTHING, is_shared=True, in_store=True)
    assert list(skills.placements(observed(pdf))) == [skills.Mirror("pdf", "pdf")]
    assert list(skills.placements(observed(pdf, as_links=True))) == [skills.Link("pdf")]
    linked = replace(pdf, placed=Placed.LINK, entry=Entry.OUR_LINK)
    assert list(skills.withdrawals(observed(linked))) == [skills.ReplaceLink("pdf")]
    assert list(skills.withdrawals(observed(linked, as_links=True))) == []


@pytest.mark.parametrize(
    ("deleted", "left", "is_a_choice"), [(1, 0, True), (2, 1, True), (2, 0, False), (10, 5, False)]
)
def test_deleting_skills_switches_them_off_unless_it_is_a_wipe(deleted, left, is_a_choice):
    gone = [Skill(f"s{n}", f"s{n}", Placed.FILES, Entry.NOTHING, True, True, was_deleted=True) for n in range(deleted)]
    _, *releases = skills.releases(observed(*gone, entries_left=left))
    assert releases == [skills.Release(skill.name, switch_off=is_a_choice, was_removed=True) for skill in gone]
