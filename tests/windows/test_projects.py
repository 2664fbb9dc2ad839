"""Editors spell a drive `c:`, and terminals `C:`. Claude Code then has two names for one folder."""

import json
import os

import pytest

from onemind_daemon.local.project_list import projects_of
from tests.support.command import write
from tests.support.projects import IN_STORE, INDEX, SHOP, claude_in, clone, with_notes
from tests.support.world import read

pytestmark = pytest.mark.skipif(os.name != "nt", reason="needs Windows")


def test_two_spellings_of_a_clone_are_one_clone_with_one_mirror(world):
    desk = world.machine("desk")
    claude, shop = desk.add("claude", framework="claude-code"), clone(world.root / "work/shop")
    notes = with_notes(claude_in(claude, shop))
    desk.engine.edit_manifest(lambda manifest: manifest.update(shared_projects=[SHOP]))
    desk.sync()
    write(claude / ".claude.json", json.dumps({"projects": {shop.drive.lower() + shop.as_posix()[2:]: {}}}))
    desk.append(notes / "MEMORY.md", "- One\n"), desk.sync()
    desk.swap(notes / "MEMORY.md", "One", "Two"), desk.sync()
    assert (read(desk.store / IN_STORE / "MEMORY.md"), desk.problems()) == (f"{INDEX}- Two\n", [])
    (project,) = projects_of(desk.engine.reader())
    assert (project.clones, project.folders) == ([str(shop)], [str(notes)])
