"""Turning links in a workspace into real files: those of a hand-made set-up, and our own when an agent leaves."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from onemind_daemon.disk import reading, system, writing
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.originals import copy_tree
from onemind_daemon.sync.workspace import AREAS


def links_in(workspace: Path) -> Iterator[tuple[str, Path]]:
    for area in AREAS:
        for relative, _ in reading.walk(workspace, area, layout.is_content, lambda *_: None):
            if target := system.link_target(workspace / relative):
                yield relative, target


def hand_made(workspace: Path, store: Path, manifest: Manifest) -> list[str]:
    """The links that are in OneMind's way. A link to the same file or skill in the store is one that it knows."""
    in_the_way = []
    for relative, target in links_in(workspace):
        is_skill = layout.is_skill_folder(relative)
        usable = target == store / relative and (is_skill or not target.is_dir())
        ours = (
            relative in AREAS or target.is_relative_to(store) or (is_skill and (target / layout.SKILL_FILE).is_file())
        )
        if ours and (not usable or manifest.ignores(relative)):
            in_the_way.append(relative)
    return in_the_way


def cut_from_the_mind(workspace: Path, store: Path) -> None:
    """Removes the links through which a skills-only agent would read and write the shared memory."""
    for relative, target in list(links_in(workspace)):
        if target.is_relative_to(store) and relative.partition("/")[0] != layout.SKILLS:
            if relative in layout.CHARACTER_FILES:
                make_real(workspace / relative)
            else:
                writing.remove_link(workspace / relative)


def follow_store(workspace: Path, old: Path, new: Path) -> None:
    """Points links into the store at its new place."""
    for relative, target in list(links_in(workspace)):
        if target == old / relative:
            writing.remove_link(workspace / relative)
            if layout.is_skill_folder(relative):
                system.link_folder(new / relative, workspace / relative)
            else:
                (workspace / relative).symlink_to(new / relative)


def make_real(link: Path) -> None:
    """Replaces a link by a copy of what it leads to, which itself stays untouched."""
    staged = link.with_name(f"{writing.TEMPORARY_PREFIX}copy.tmp")
    shutil.rmtree(staged) if staged.is_dir() else staged.unlink(missing_ok=True)
    if link.exists():
        copy_tree(Path(os.path.realpath(link)), staged)
    writing.remove_link(link)
    if os.path.lexists(staged):
        system.rename_if_free(staged, link)
