"""Unusual sources: skills that move, large files, other hashes, and links as browsers give them."""

import hashlib
import json
import os
import shutil

import pytest

from tests.support.command import write, write_skill
from tests.support.unbundled import no_bundled_skills  # noqa: F401
from tests.support.upstream import STEPS, Upstream, swap
from tests.support.world import read

FONT = b"\0a large font"


@pytest.fixture
def source(tmp_path, host):
    (made := Upstream(tmp_path)).stand_in_for_github(host)
    return made


@pytest.fixture
def ours(host, source):
    host.run("skills", "install", "acme/tools")
    return host.store / "skills/pdf"


def move(source, place):
    (source.folder / place).mkdir(parents=True, exist_ok=True)
    for file in list(source.skill.iterdir()):
        file.rename(source.folder / place / file.name)
    source.skill = source.folder / place


@pytest.mark.parametrize(
    ("place", "name"), [("office/pdf", "pdf"), (".", "pdf"), ("skills/forms", "pdf"), ("skills/forms", "forms")]
)
def test_an_update_follows_a_skill_that_has_moved(host, source, ours, place, name):
    swap(ours / "SKILL.md", "First,", "Our own step.\n\nFirst,")
    move(source, place)
    swap(source.skill / "SKILL.md", "name: pdf", f"name: {name}")
    swap(source.skill / "SKILL.md", "Last,", "At last,")
    source.commit()
    assert host.json("skills", "update")[0]["moved_to"] == place
    text = read(ours / "SKILL.md")
    assert "Our own step." in text and "At last," in text and "name: pdf\n" in text


def test_a_mere_move_is_recorded_and_so_is_one_with_a_new_text(host, source, ours):
    move(source, "office/pdf"), source.commit()
    assert "now has it in office/pdf" in host.run("skills", "update").stdout
    assert json.loads(read(ours / "onemind-install.json"))["place"] == "office/pdf"
    move(source, "new/skills/pdf"), write_skill(source.folder / "new", "pdf", "All new."), source.commit()
    host.run("skills", "update")
    assert read(ours / "SKILL.md").endswith("All new.\n")


@pytest.mark.parametrize("has_old_receipt", [False, True])
def test_a_dropped_skill_is_not_taken_for_its_namesake_or_its_sibling(host, source, has_old_receipt):
    write_skill(source.folder / "other", "pdf", "Another."), write_skill(source.folder, "docx", STEPS), source.commit()
    host.run("skills", "install", "acme/tools", "--skill", "skills/pdf")
    if has_old_receipt:
        swap(host.store / "skills/pdf/onemind-install.json", ',"namesakes":["other/skills/pdf"]', "")
    shutil.rmtree(source.skill), source.commit()
    assert "no longer has skills/pdf" in host.refused("skills", "update", "pdf")
    assert STEPS in read(host.store / "skills/pdf/SKILL.md")


def test_of_two_new_places_the_user_names_one(host, source, ours):
    shutil.copytree(source.skill, source.folder / "b/pdf"), move(source, "a/pdf")
    write(source.folder / "b/pdf/run.sh", "echo b\n"), source.commit()
    assert "a/pdf, b/pdf" in host.refused("skills", "update", "pdf")
    assert "one skill" in host.refused("skills", "update", "--skill", "b/pdf")
    host.run("skills", "update", "pdf", "--skill", "b/pdf")
    assert read(ours / "run.sh") == "echo b\n" and "up to date" in host.run("skills", "update").stdout


def point_to_font(source, size=None):
    digest = hashlib.sha256(FONT).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {size or len(FONT)}\n"
    write(source.skill / "font.ttf", pointer), source.commit()


def stand_in_for_git_lfs(host, script):
    """It comes ahead of one that is installed."""
    write(host.user / "bin/git-lfs", f"#!/bin/sh\n{script}\n").chmod(0o755)
    host.env["PATH"] = f"{host.user / 'bin'}{os.pathsep}{host.env['PATH']}"


def test_a_large_file_is_installed_and_not_its_pointer(host, source):
    point_to_font(source)
    font = write(host.user / "font", FONT)
    stand_in_for_git_lfs(host, f'grep -q ^oid && git config remote.origin.url | grep -q acme/tools && cat "{font}"')
    host.run("skills", "install", "acme/tools")
    assert (host.store / "skills/pdf/font.ttf").read_bytes() == FONT


def test_a_large_file_that_cannot_be_had_is_refused(host, source):
    point_to_font(source)
    for script in ("exit 1", "cat"):
        stand_in_for_git_lfs(host, script)
        assert "git-lfs is installed" in host.refused("skills", "install", "acme/tools")
    assert "git lfs pull" in host.refused("skills", "install", source.skill)
    point_to_font(source, size=2**30)
    assert "100 MB" in host.refused("skills", "install", "acme/tools")
    assert not (host.store / "skills/pdf").exists()


def test_a_repository_with_sha_256(host, source):
    shutil.rmtree(source.folder / ".git")
    source.git("init", "--quiet", "--object-format=sha256")
    first = source.commit()
    assert host.json("skills", "install", "acme/tools")[0]["commit"] == first
    swap(source.skill / "run.sh", "echo 1", "echo one")
    second = source.commit()
    assert host.json("skills", "update")[0]["commit"] == second
    assert host.json("skills", "install", "acme/tools", "--ref", first[:8], "--as", "old")[0]["commit"] == first


def test_a_short_commit(host, source):
    first = source.git("rev-parse", "HEAD")
    swap(source.skill / "run.sh", "echo 1", "echo one"), source.commit()
    assert host.json("skills", "install", "acme/tools", "--ref", first[:7])[0]["commit"] == first
    host.run("skills", "install", f"https://github.com/acme/tools/tree/{first[:7]}/skills/pdf", "--as", "linked")
    assert [(each["commit"], each["changed"]) for each in host.json("skills", "update")] == [(first, [])] * 2
    assert "no single commit" in host.refused("skills", "install", "acme/tools", "--ref", "0123abc")


@pytest.mark.parametrize(
    "words",
    [
        ["tree/fix/fonts/my%20office/skills/news"],
        ["blob/fix%2Ffonts/my%20office/skills/news/SKILL.md?plain=1"],
        ["tree/refs/heads/fix/fonts/my office/"],
        ["tree/any/other/my%20office/skills/news", "--ref", "fix/fonts"],
        ["tree/fix/fonts", "--skill", "news"],
    ],
)
def test_a_link_with_a_space_and_a_slash_in_its_branch(host, source, words):
    source.git("checkout", "--quiet", "-b", "fix/fonts")
    file = write_skill(source.folder / "my office", "news")
    source.commit(), source.git("checkout", "--quiet", "main")
    host.run("skills", "install", f"https://github.com/acme/tools/{words[0]}", *words[1:])
    source.git("checkout", "--quiet", "fix/fonts")
    swap(file, "well", "better"), source.commit(), source.git("checkout", "--quiet", "main")
    assert [each["changed"] for each in host.json("skills", "update")] == [["skills/news/SKILL.md"]]


def test_a_link_to_nothing_is_refused(host, source):
    for link, cause in (("main/gone", "no SKILL.md in main/gone"), ("gone/skills", "git failed"), ("a:b", "no branch")):
        assert cause in host.refused("skills", "install", f"https://github.com/acme/tools/tree/{link}")
