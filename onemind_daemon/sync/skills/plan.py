"""From what was observed of one agent's skills to what is to be done. Nothing here reads or changes anything.

There are four stages, since each has to see what the one before has done to the files.
"""

from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from onemind_daemon.adapters.built_in_skills import BuiltIn
from onemind_daemon.errors import Problem
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Access, Manifest
from onemind_daemon.sync import timers
from onemind_daemon.sync.layout.workspace import Placed
from onemind_daemon.sync.policy.admission import unenforceable
from onemind_daemon.sync.policy.guards import MASS_DELETION
from onemind_daemon.sync.timers import Wait, Waited


class Entry(Enum):
    """What is at a skill's place in the workspace."""

    NOTHING = auto()
    OUR_LINK = auto()
    OTHER_LINK = auto()
    SKILL = auto()
    CATEGORY = auto()
    """A folder of other skills."""
    TAKEN = auto()
    """By another shared skill, which has yet to leave."""
    LEFTOVERS = auto()
    """Anything else, such as a folder without a SKILL.md."""


class Skill(Struct, frozen=True):
    name: str
    """In the store."""
    folder: str
    """Where it is in the workspace or, if it is not placed, where it belongs."""
    placed: Placed | None
    entry: Entry
    is_shared: bool
    in_store: bool
    was_deleted: bool = False
    was_swept: bool = False
    """It came from elsewhere, and was deleted by a copy over the whole of `skills/`, which knew nothing of it."""
    lacks_a_file: bool = False
    """The agent may have deleted one of its other files, which is believed only after a moment."""
    must_move: bool = False
    """It belongs in another folder, or an enabled namesake belongs in this one."""
    is_replaced: bool = False
    """It is built in, and its files are no longer those that were placed."""
    private_to: str = ""
    """The other agent whose private fork it is."""


class Reinstall(Struct, frozen=True):
    stamp: str
    """Of its files, which may still be coming."""
    was_on: bool


class Newcomer(Struct, frozen=True):
    """A skill in the workspace that stands for no shared one yet."""

    folder: str
    name: str
    """Of the shared skill that belongs in its folder, whether or not there is one."""
    stored_as: str = ""
    """The name under which it can join the store."""
    is_link: bool = False
    flaw: Problem | None = None
    built_in: BuiltIn | None = None
    is_held: bool = False
    """It differs from all that the store has, its agent gets no memory, and no person has accepted it."""
    is_accepted: bool = False
    reinstall: Reinstall | None = None
    """It is a version of the skill that was last in its folder."""


class Observation(Struct, frozen=True, kw_only=True):
    agent: str
    folder: Path
    skills: list[Skill]
    newcomers: list[Newcomer] = []
    renamed: dict[str, str] = {}
    """The new folder of each skill that the agent has renamed."""
    rivals: dict[str, Path] = {}
    """By skill, another of its name, beside which the framework would open neither."""
    manifest: Manifest
    wanted: set[str]
    """Those that are shared, and that the manifest gives to this agent."""
    as_links: bool
    store_is_there: bool
    adopted: bool
    is_known_elsewhere: bool = False
    """At adoption: another machine has had this agent first."""
    switches: dict[str, bool] | None
    """The framework's own, by folder, if it has any. Then a skill that is off keeps its files."""
    entries_left: int | None
    """Counted only once a skill is missing. None if the folder itself is gone."""
    waited: Waited


class Action(Struct, frozen=True):
    name: str


class Release(Action, frozen=True):
    """What is left of it is the agent's own."""

    switch_off: bool
    was_removed: bool = False
    """From the workspace, perhaps by an installer."""


class Join(Action, frozen=True):
    folder: str
    placed: Placed
    switch_on: bool
    is_new: bool = False
    """It is not merely this agent's copy of a skill that it has enabled."""
    instead_of: str = ""
    """The namesake that is switched off for it."""
    is_reinstall: bool = False


class GiveWay(Action, frozen=True):
    """The framework's unedited files make room for the user's version."""


class MoveAside(Action, frozen=True):
    """It stays the agent's own, and makes room for the shared skill of its name."""

    new_name: str


class Mirror(Action, frozen=True):
    folder: str
    has_leftovers: bool = False


class Link(Action, frozen=True):
    pass


class ReplaceLink(Action, frozen=True):
    """By a mirror."""


class Withdraw(Action, frozen=True):
    is_link: bool
    is_switched_off: bool = False


Step = Action | Wait | Problem


def releases(seen: Observation) -> Iterator[Step]:
    """An agent that deletes a skill switches it off for itself, and deletes nothing. After a wipe all come back."""
    missing = []
    for skill in (skill for skill in seen.skills if skill.placed and skill.name not in seen.renamed):
        if not skill.is_shared:
            yield Release(skill.name, switch_off=False)
        elif skill.placed is Placed.LINK and skill.entry not in (Entry.NOTHING, Entry.OUR_LINK):
            yield Release(skill.name, switch_off=False, was_removed=True)
        elif skill.was_deleted:
            missing.append(skill)
        elif skill.is_replaced:
            yield Release(skill.name, switch_off=False)
    if missing:
        yield (wait := seen.waited.wait("missing", timers.MISSING))
        stored = sum(skill.in_store for skill in missing)
        is_wipe = seen.entries_left is None or stored >= MASS_DELETION or (stored > 1 and not seen.entries_left)
        for skill in missing if wait.is_over else ():
            yield Release(skill.name, skill.in_store and not (is_wipe or skill.was_swept), was_removed=True)


def joins(seen: Observation) -> Iterator[Step]:
    has_a_say = seen.manifest.entry(seen.agent).access is Access.FULL
    for found in seen.newcomers:
        is_namesake = found.stored_as != found.name
        is_unedited = is_namesake and found.built_in is BuiltIn.UNEDITED
        if not (has_a_say or found.name in seen.wanted or found.is_link or found.is_accepted):
            continue
        if found.flaw:
            yield found.flaw
        elif is_unedited and found.name in seen.wanted:
            yield GiveWay(found.folder)
        elif found.built_in is BuiltIn.OTHER_EDITION or (is_unedited and not _is_chosen(seen, found)):
            yield Join(found.name, found.folder, Placed.BUILT_IN, _is_chosen(seen, found))
        elif found.is_held:
            yield from [MoveAside(found.folder, found.stored_as)] * is_namesake
        elif found.reinstall:
            yield (wait := seen.waited.wait((found.folder, found.reinstall.stamp), timers.UNPACKING))
            is_on = found.is_accepted or (has_a_say and (found.reinstall.was_on or _is_chosen(seen, found)))
            if wait.is_over or found.is_accepted:
                yield Join(found.name, found.folder, Placed.FILES, is_on, is_reinstall=True)
        else:
            yield _join(seen, found, has_a_say)


def _is_chosen(seen: Observation, found: Newcomer) -> bool:
    """At adoption, a manifest that lists the agent wins."""
    may_choose = seen.adopted or seen.manifest.entry(seen.agent).listed_skills is None
    return may_choose and (seen.switches is None or seen.switches.get(found.folder, False))


def _join(seen: Observation, found: Newcomer, has_a_say: bool) -> Join:
    is_wanted = found.name in seen.wanted
    is_new = has_a_say and not (found.is_link or (seen.adopted and is_wanted) or found.folder in seen.renamed.values())
    # A list that was written by hand means the skill that the agent has under that name. So does an edit of one.
    is_meant = found.built_in is BuiltIn.EDITED if seen.adopted else not seen.is_known_elsewhere
    instead_of = found.name if has_a_say and is_wanted and is_meant and found.stored_as != found.name else ""
    is_on = _is_chosen(seen, found) or found.is_accepted or bool(instead_of)
    return Join(
        found.stored_as, found.folder, Placed.LINK if found.is_link else Placed.FILES, is_on, is_new, instead_of
    )


def withdrawals(seen: Observation) -> Iterator[Step]:
    for skill in (skill for skill in seen.skills if skill.placed and skill.placed is not Placed.BUILT_IN):
        belongs = skill.name in seen.wanted and skill.in_store and not skill.must_move
        if skill.placed in (Placed.LINK, Placed.UNLINKING):
            if not belongs:
                yield Withdraw(skill.name, is_link=True)
            elif seen.store_is_there and (not seen.as_links or skill.placed is Placed.UNLINKING):
                yield ReplaceLink(skill.name)
        elif belongs and skill.placed is Placed.LEAVING and skill.entry in (Entry.SKILL, Entry.LEFTOVERS):
            yield Mirror(skill.name, skill.folder)  # it was enabled again before all its files had gone
        elif not _keeps_its_files(seen, skill):
            # Once its SKILL.md is gone, a missing file no longer counts as deleted.
            if skill.lacks_a_file:
                yield (wait := seen.waited.wait(("lacks a file", skill.name), timers.MISSING))
                if not wait.is_over:
                    continue
            is_link = skill.placed is Placed.LEAVING and skill.entry is Entry.OUR_LINK
            yield Withdraw(skill.name, is_link, skill.placed is Placed.FILES and skill.in_store and not skill.must_move)


def _keeps_its_files(seen: Observation, skill: Skill) -> bool:
    if not skill.in_store:
        return skill.entry is Entry.SKILL
    if skill.must_move:
        return False
    may_stay_off = seen.switches is not None and seen.manifest.entry(seen.agent).access.gets_memory
    return skill.placed is Placed.FILES and (skill.name in seen.wanted or (may_stay_off and not skill.private_to))


def placements(seen: Observation) -> Iterator[Step]:
    for skill in seen.skills:
        if skill.private_to:
            message = f"{seen.agent} has the skill {skill.name} enabled, which is private to {skill.private_to}."
            yield Problem(layout.MANIFEST, message, f"Run `onemind skills disable {skill.name} --agent {seen.agent}`.")
        step = _placement(seen, skill) if skill.name in seen.wanted and not skill.placed else None
        if step:
            yield step
        if skill.placed is Placed.LINK or isinstance(step, Link):  # noqa: SIM102
            if (owner := seen.manifest.owner_of(layout.skill_file(skill.name))) and owner != seen.agent:
                yield Problem(str(seen.folder / skill.name), *unenforceable(seen.agent, owner))


def _placement(seen: Observation, skill: Skill) -> Step | None:
    name, folder, agent = skill.name, skill.folder, seen.agent
    if not skill.in_store:
        remedy = f"Wait for the sync client, or run `onemind skills disable {name} --agent {agent}`."
        return Problem(
            layout.MANIFEST, f"{agent} has the skill {name} enabled, and the store has no such skill.", remedy
        )
    if (rival := seen.rivals.get(name)) and skill.entry is not Entry.SKILL:
        message = (
            f"This has the name of the shared skill {name}, which is not placed, since {agent} could open neither."
        )
        return Problem(
            str(rival), message, f"Remove or rename it, or run `onemind skills disable {name} --agent {agent}`."
        )
    match skill.entry:
        case Entry.OTHER_LINK:
            message = f"{folder} is a link to somewhere else, so the shared skill of that name is not placed."
            return Problem(str(seen.folder / folder), message, "Remove the link, or disable the skill.")
        case Entry.CATEGORY:
            message = f"{folder} is a folder of other skills, so the shared skill of that name is not placed."
            return Problem(str(seen.folder / folder), message, "Rename the folder, or disable the skill.")
        case Entry.NOTHING:
            return Link(name) if seen.as_links and folder == name else Mirror(name, folder)
        case Entry.OUR_LINK if folder == name:
            return Link(name) if seen.as_links else ReplaceLink(name)
        case Entry.LEFTOVERS:
            return Mirror(name, folder, has_leftovers=True)
    return None  # the skill that is there has yet to join, or to leave
