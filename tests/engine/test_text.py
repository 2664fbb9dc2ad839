"""Markdown that is not text stays untouched and unshared, and its user and its agent are told."""

import codecs

import pytest

from tests.support.command import write
from tests.support.mishaps import holding
from tests.support.world import files_in, read

START = "# Memory\n- 喜欢绿茶\n"
NOT_TEXT = {
    "GBK": (START + "- 对花生过敏\n").encode("gbk"),
    "Latin-1 appended": START.encode() + b"- caf\xe9 at nine\n",
    "PowerShell's >>": START.encode() + "- appended\r\n".encode("utf-16-le"),
    "UTF-16 without its mark": START.encode("utf-16-le"),
}


@pytest.mark.parametrize("attach", ["mirror", "hardlink", "symlink"])
@pytest.mark.parametrize("kind", NOT_TEXT)
def test_a_save_that_is_no_text_waits_until_it_is_mended(world, kind, attach):
    desk = world.machine("desk")
    desk.save(desk.store / "MEMORY.md", START)
    ann, bob = desk.add("ann", attach), desk.add("bob")
    desk.save(ann / "MEMORY.md", NOT_TEXT[kind], by_rename=True)
    desk.append(bob / "MEMORY.md", "- lives in Lisbon by the river\n")
    desk.sync()
    assert (ann / "MEMORY.md").read_bytes() == NOT_TEXT[kind]
    assert read(desk.store / "MEMORY.md") == read(bob / "MEMORY.md") == START + "- lives in Lisbon by the river\n"
    (problem,) = desk.problems()
    line = {"GBK": 2, "UTF-16 without its mark": 1}.get(kind, 3)
    assert (problem.path, f"line {line}:" in problem.message) == (str(ann / "MEMORY.md"), True)
    assert "UTF-8" in problem.remedy
    desk.save(ann / "MEMORY.md", START + "- 对花生过敏\n", by_rename=True)
    assert sorted(world.agreed("MEMORY.md").splitlines()[2:]) == ["- lives in Lisbon by the river", "- 对花生过敏"]
    assert not desk.problems()


@pytest.mark.parametrize("name", ["MEMORY.md", "MEMORY.sync-conflict-20260101-120000-ABCDEFG.md"])
def test_in_the_store_it_is_left_alone_too(world, name):
    desk = world.machine("desk")
    desk.save(desk.store / "MEMORY.md", START)
    ann = desk.add("ann", "hardlink")
    desk.save(desk.store / name, NOT_TEXT["GBK"])
    desk.sync()
    assert ((desk.store / name).read_bytes(), [problem.path for problem in desk.problems()]) == (
        NOT_TEXT["GBK"],
        [name],
    )
    assert desk.engine.document("MEMORY.md").content(desk.engine.document("MEMORY.md").merged) == START.encode()
    assert files_in(ann) == ["MEMORY.md"]


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_says_how_one_replica_is_spelt(world, codec):
    desk = world.machine("desk")
    desk.save(world.root / "desk/ann/MEMORY.md", ("\ufeff" + START).encode(codec))
    ann, bob = desk.add("ann"), desk.add("bob")
    desk.append(bob / "MEMORY.md", "- more\n")
    desk.sync()
    assert (read(bob / "MEMORY.md"), desk.problems()) == (START + "- more\n", [])
    assert (ann / "MEMORY.md").read_bytes() == f"\ufeff{START}- more\n".encode(codec)


def test_adoption_shares_none_of_it_and_the_agent_is_told(host):
    write(host.store / "SOUL.md", "Be brief.\n")
    files = {
        name: "---\nname: 花生\n---\n对花生过敏\n".encode("gbk")
        for name in ("MEMORY.md", "SOUL.md", "skills/nuts/SKILL.md")
    }
    for name, data in files.items():
        write(host.user / "ann" / name, data)
    ann = host.add("ann")
    assert {name: (ann / name).read_bytes() for name in files_in(ann)} == files
    assert [name for name in files_in(host.store) if name[0] != "_"] == ["SOUL.md", "manifest.json"]
    assert host.json("agent", "list")[0]["skills"] == []
    for said in (host.run("status", expect=1).stdout, host.run("brief", "--agent", "ann").stdout):
        assert all(str(ann / name) in said for name in files)
        assert said.count("line 2: it is not UTF-8") == 3


def test_a_command_refuses_it(host):
    host.add("ann")
    assert "line 1" in host.run("team", "write", "health", "--agent", "ann", stdin="a\0b", expect=2).stderr
    assert not holding(host.store, "health")


def test_a_frameworks_file_that_is_no_text_gets_no_second_encoding(host):
    file = write(host.user / "coder/CLAUDE.md", data := codecs.encode("用中文回答\n", "gbk"))
    said = host.run("agent", "add", "coder", "--workspace", file.parent, "--framework", "claude-code").stdout
    assert (file.read_bytes(), "line 1: it is not UTF-8" in said) == (data, True)
