"""The templates of a release that came after OneMind's are nobody's persona. test_moving_in.py has QwenPaw's."""

import os

import pytest

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.base import Stock
from tests.support.command import write
from tests.support.world import files_in, read

LATER = "You are the ninth release — be helpful.\n"
HERMES = f"""raise SystemExit
_HEAD = "You were "
DEFAULT_SOUL_MD = ({LATER.strip()!r})
_LEGACY_TEMPLATE_SOULS = (_HEAD + "the eighth.", DEFAULT_SOUL_MD.upper())
"""
OPENCLAW = f"---\nsummary: a template\n---\n\n{LATER}"


@pytest.mark.parametrize(
    ("framework", "file", "text"),
    [
        ("hermes", ".hermes/hermes-agent/hermes_cli/default_soul.py", HERMES),
        ("openclaw", ".npm-global/lib/node_modules/openclaw/docs/reference/templates/SOUL.md", OPENCLAW),
    ],
    ids=["hermes", "openclaw"],
)
def test_a_later_default_is_not_shared_and_gives_way(world, tmp_path, framework, file, text):
    write(tmp_path / "user" / file, text)
    desk = world.machine("desk")
    soul = write(world.root / "new/SOUL.md", LATER)
    ann = desk.add("ann") / "SOUL.md"
    desk.add("new", framework=framework, folder=soul.parent)
    desk.sync()
    assert read(ann) is None
    desk.save(ann, "You are Lark.\n")
    desk.sync()
    assert (read(soul), files_in(desk.store / "agents")) == ("You are Lark.\n", [])


@pytest.mark.skipif(os.name == "nt", reason="commands are links")
@pytest.mark.parametrize(
    ("framework", "command", "file", "text"),
    [
        ("hermes", "bin/hermes", "lib/python3.13/site-packages/hermes_cli/default_soul.py", HERMES),
        ("hermes", "venv/bin/hermes", "hermes_cli/default_soul.py", HERMES),
        ("qwenpaw", "bin/qwenpaw", "lib/python3.13/site-packages/qwenpaw/agents/md_files/en/SOUL.md", LATER),
        ("openclaw", "openclaw.mjs", "docs/reference/templates/SOUL.md", OPENCLAW),
    ],
    ids=["hermes", "checkout", "qwenpaw", "openclaw"],
)
def test_an_install_is_found_by_its_command_without_the_users_path(
    tmp_path, monkeypatch, framework, command, file, text
):
    monkeypatch.setenv("PATH", str(tmp_path / "nowhere"))
    assert ADAPTERS[framework].stock("SOUL.md", LATER.encode()) is None
    write(tmp_path / "program" / file, text)
    write(tmp_path / "program" / command, "").chmod(0o755)
    (tmp_path / "user/.local/bin").mkdir(parents=True)
    (tmp_path / "user/.local/bin" / framework).symlink_to(tmp_path / "program" / command)
    assert ADAPTERS[framework].stock("SOUL.md", LATER.encode()) is Stock.TEMPLATE
    assert ADAPTERS[framework].stock("SOUL.md", f"{LATER}Be brief.\n".encode()) is None


def test_hermess_earlier_defaults_count_and_a_broken_install_is_passed_over(tmp_path):
    module = write(tmp_path / "user/.hermes/hermes-agent/hermes_cli/default_soul.py", HERMES)
    texts = ("You were the eighth.", LATER.replace("—", "--"), "You were")
    assert [bool(ADAPTERS["hermes"].stock("SOUL.md", text.encode())) for text in texts] == [True, True, False]
    os.utime(write(module, "DEFAULT_SOUL_MD = ("), (1, 1))
    assert ADAPTERS["hermes"].stock("SOUL.md", LATER.encode()) is None


def test_what_each_agent_generates_for_itself_stays_with_it(world):
    desk = world.machine("desk")
    generated = {
        "qwenpaw": ("memory/2026-03-01/interests.yaml", "mem_metadata/index.json", "mem_session/dialog/s.jsonl"),
        "hermes": ("memories/MEMORY.md.bak.1790000000", "skills/.usage.json", "skills/.curator_state"),
    }
    files = [
        desk_folder / name
        for framework, names in generated.items()
        for desk_folder in (desk.add(f"{framework}{number}", framework=framework) for number in (1, 2))
        for name in names
    ]
    for night in range(2):
        for file in files:
            desk.save(file, f"{file} in night {night}\n")
        desk.sync()
    assert [read(file) for file in files] == [f"{file} in night 1\n" for file in files]
    assert ([name for name in files_in(desk.store) if "/" in name and name[0] != "_"], world.conflicts()) == ([], [])
