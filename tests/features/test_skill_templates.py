"""A skill's hidden templates are installed and travel. Its other hidden files stay where they are."""

import pytest

from tests.support.command import write, write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, read

TEMPLATES = [".env.example", "assets/.editorconfig", "assets/.eslintrc.json", "assets/.github/workflows/ci.yml"]
PRIVATE = [
    *(".env", ".git/config", ".github/workflows/release.yml", ".clawhub/origin.json", ".cache/.editorconfig"),
    *("assets/.env", "assets/.env.local", "assets/.npmrc", "assets/.github/token.json", "assets/.eslintrc.json.swp"),
]


def scaffold(root):
    folder = write_skill(root, "scaffold").parent
    for name in (*TEMPLATES, *PRIVATE):
        write(folder / name, "template\n" if name in TEMPLATES else "walrus\n")
    write(folder / "assets/out/.gitkeep", "")
    return folder


def test_they_are_installed(host):
    ann = host.add("ann")
    host.run("skills", "install", scaffold(host.user / "work"), "--agent", "ann")
    assert (holding(ann / "skills/scaffold", "template\n"), holding(host.store, "walrus")) == (TEMPLATES, [])
    assert read(ann / "skills/scaffold/assets/out/.gitkeep") == ""


def test_they_travel_with_their_edits_and_deletions(world):
    desk = world.machine("desk")
    folder = scaffold(desk.add("ann"))
    write(desk.workspaces["ann"] / "memory/.editorconfig", "walrus\n")
    desk.sync()
    there = world.machine("laptop").add("ann") / "skills/scaffold"
    desk.save(folder / "assets/.editorconfig", "root = true\n")
    desk.step(full=False)
    world.exchange(), world.machines[1].sync()
    assert read(there / "assets/.editorconfig") == "root = true\n"
    (folder / ".env.example").unlink()
    world.settle()
    assert files_in(there) == sorted([*TEMPLATES[1:], "SKILL.md", "assets/out/.gitkeep"])
    assert (holding(desk.store, "walrus"), desk.problems()) == ([], [])


@pytest.mark.parametrize("name", [".env.example", "assets/.github/workflows/ci.yml"])
def test_a_token_in_one_is_kept_back(world, name):
    desk, key = world.machine("desk"), "sk-ant-api03-" + "Ab3dEf9hIj2lMn0pQr5tUv8xYz" * 3
    write(scaffold(desk.add("ann")) / name, f"KEY={key}\n")
    desk.sync()
    assert (read(desk.store / "skills/scaffold" / name), holding(desk.store, key)) == ("KEY=[masked]\n", [])
