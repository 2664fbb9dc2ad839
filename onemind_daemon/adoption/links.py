"""Turning links in a workspace into real files: those of a hand-made set-up, and our own when an agent leaves."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.disk import reading, system
from onemind_daemon.disk.door import Door, Keep
from onemind_daemon.store import layout, skill_folders, skill_links
from onemind_daemon.store.home import absolute
from onemind_daemon.store.manifest import Access, Manifest
from onemind_daemon.store.settings import Agent


def links_in(agent: Agent) -> Iterator[tuple[str, Path]]:
    for area in ADAPTERS[agent.framework].areas:
        for relative, _ in reading.walk(agent.folder, area, layout.may_travel, lambda *_: None):
            if target := system.link_target(agent.folder / relative):
                yield relative, target


def hand_made(agent: Agent, store: Path, manifest: Manifest, follow_outside: bool = False) -> list[str]:
    """The links that are in OneMind's way. A link to the same file or skill in the store is one that it knows."""
    adapter = ADAPTERS[agent.framework]
    left_alone = () if follow_outside else adapter.outside_folders(agent.folder, store)
    in_the_way, areas = [], [area for area in adapter.areas if area not in left_alone]
    of_skills = _links_of_skills(agent, store)
    for relative, target in links_in(agent):
        is_skill = layout.is_skill_folder(relative)
        usable = target == store / relative and (is_skill or not target.is_dir())
        ours = relative in areas or target.is_relative_to(store) or relative in of_skills
        if ours and (not usable or manifest.ignores(relative)):
            in_the_way.append(relative)
    return in_the_way


def _links_of_skills(agent: Agent, store: Path) -> dict[str, str]:
    """The skill of each link that leads to an original outside the store."""
    return {
        f"{layout.SKILLS}/{name}/{inner}".rstrip("/"): name
        for name in skill_folders.skills_in(agent.folder)
        for inner in skill_links.links_to_original(agent.folder / layout.SKILLS / name, store)
    }


def clear_the_way(agent: Agent, store: Path, manifest: Manifest, follow_outside: bool) -> None:
    """Before an agent's first pass."""
    if not manifest.entry(agent.name).access.gets_memory:
        _cut_from_the_mind(agent, store)
    _cut_from_lists(agent, store)
    # Without switches a skill is on by being there, so a copy of the whole store would switch all of them on.
    is_chosen = manifest.entry(agent.name).listed_skills is not None and not ADAPTERS[agent.framework].switches_file
    skills = agent.folder / layout.SKILLS
    if is_chosen and system.link_target(skills) == store / layout.SKILLS:
        Door().unlink(skills)
    is_shared = partial(_will_be_shared, agent, manifest)
    if (target := system.link_target(skills)) and target.is_dir() and not target.is_relative_to(store):
        _link_one_by_one(skills, target, is_shared)
    of_skills = _links_of_skills(agent, store)
    for relative in hand_made(agent, store, manifest, follow_outside):
        if not (relative in of_skills and is_shared(of_skills[relative])):  # the first pass notes where those led
            Door().make_real(agent.folder / relative)


def _will_be_shared(agent: Agent, manifest: Manifest, skill: str) -> bool:
    has_a_say = manifest.entry(agent.name).access is Access.FULL
    return has_a_say and layout.is_content(skill) and not manifest.ignores(layout.skill_file(skill))


def _link_one_by_one(skills: Path, target: Path, is_shared: Callable[[str], bool]) -> None:
    """`skills` becomes a real folder, with a link for each skill and a copy of all else."""
    door, staged = Door(), skills.with_name(f"{reading.TEMPORARY_PREFIX}skills.tmp")
    door.make_folder(staged)
    for entry in (entry for entry in target.iterdir() if not os.path.lexists(staged / entry.name)):
        is_skill = (entry / layout.SKILL_FILE).is_file() or skill_folders.is_named_as_support(entry.name)
        if system.link_target(entry) or (is_skill and entry.is_dir() and is_shared(entry.name)):
            door.link(absolute(entry), staged / entry.name, is_folder=entry.is_dir())
        else:
            door.copy(entry, staged / entry.name)
    door.unlink(skills)
    door.move(staged, skills)


def _cut_from_the_mind(agent: Agent, store: Path) -> None:
    """Removes the links through which an agent would reach the shared memory. What it does get is mirrored anew."""
    for relative, target in list(links_in(agent)):
        if target.is_relative_to(store) and relative.partition("/")[0] != layout.SKILLS:
            if target == store / layout.own_version(agent.name, relative):
                Door().make_real(agent.folder / relative)
            else:
                Door().unlink(agent.folder / relative)


def _cut_from_lists(agent: Agent, store: Path) -> None:
    """Removes links to a shared file from where the framework expects a format of its own."""
    for relative, target in list(links_in(agent)):
        view = ADAPTERS[agent.framework].view(relative, agent.name)
        if view and view.is_partial and target.is_relative_to(store):
            Door().unlink(agent.folder / relative)


def let_go_of_store(agent: Agent, store: Path, keep: Keep) -> None:
    """Makes a real file of every link into the store, so that nothing which is written later can reach it."""
    adapter = ADAPTERS[agent.framework]
    for relative in links_into(agent, store):
        Door().make_real(agent.folder / relative)
    for area in adapter.areas:
        for relative, _ in reading.walk(agent.folder, area, layout.may_travel, lambda *_: None):
            plain_files = (store / (adapter.path_at(relative) or ""), store / layout.own_version(agent.name, relative))
            if any(
                file.is_file() and os.path.samestat(file.stat(), os.lstat(agent.folder / relative))
                for file in plain_files
            ):
                Door().break_hard_link(agent.folder / relative, keep)


def links_into(agent: Agent, store: Path) -> list[str]:
    return [relative for relative, target in links_in(agent) if target.is_relative_to(store)]


def follow_store(agent: Agent, old: Path, new: Path) -> None:
    """Points links into the store at its new place."""
    for relative, target in list(links_in(agent)):
        if target == old / relative:
            Door().unlink(agent.folder / relative)
            Door().link(new / relative, agent.folder / relative, is_folder=layout.is_skill_folder(relative))
