"""From what was observed of one agent's skills to what is to be done. Nothing here reads or changes anything.

There are four stages, since each has to see what the one before has done to the files.
"""

from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from onemind_daemon.errors import Problem
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Access, Manifest
from onemind_daemon.sync import timers
from onemind_daemon.sync.layout.workspace import Placed
from onemind_daemon.sync.policy.admission import unenforceable
from onemind_daemon.sync.policy.guards import MASS_DELETION
from onemind_daemon.sync.timers import Wait, Waited


class Entry(Enum):
    """What bears a skill's name in the workspace."""

    NOTHING = auto()
    OUR_LINK = auto()
    OTHER_LINK = auto()
    SKILL = auto()
    CATEGORY = auto()
    """A folder of other skills."""
    LEFTOVERS = auto()
    """Anything else, such as a folder without a SKILL.md."""


class Skill(Struct, frozen=True):
    name: str
    placed: Placed | None
    entry: Entry
    is_shared: bool
    in_store: bool
    was_deleted: bool = False
    lacks_a_file: bool = False
    """The agent may have deleted one of its other files, which is believed only after a moment."""
    stored_as: str = ""
    """The name under which it can join the store, if it is not placed yet and can."""
    flaw: Problem | None = None
    private_to: str = ""
    """The other agent whose private fork it is."""
    is_held: bool = False
    """It differs from all that the store has, its agent gets no memory, and no person has accepted it."""
    is_accepted: bool = False


class Observation(Struct, frozen=True, kw_only=True):
    agent: str
    folder: Path
    skills: list[Skill]
    manifest: Manifest
    wanted: set[str]
    """Those that are shared, and that the manifest gives to this agent."""
    as_links: bool
    store_is_there: bool
    adopted: bool
    switches: dict[str, bool] | None
    """The framework's own, if it has any. Then a skill that is off keeps its files."""
    entries_left: int | None
    """Counted only once a skill is missing. None if the folder itself is gone."""
    waited: Waited


class Action(Struct, frozen=True):
    name: str


class Release(Action, frozen=True):
    """What is left of it is the agent's own."""

    switch_off: bool


class Join(Action, frozen=True):
    stored_as: str
    placed: Placed
    switch_on: bool
    is_new: bool
    """It is not merely this agent's copy of a skill that it has enabled."""


class MoveAside(Action, frozen=True):
    """It stays the agent's own, and makes room for the shared skill of its name."""

    new_name: str


class Mirror(Action, frozen=True):
    has_leftovers: bool = False


class Link(Action, frozen=True):
    pass


class ReplaceLink(Action, frozen=True):
    """By a mirror."""


class Withdraw(Action, frozen=True):
    is_link: bool


Step = Action | Wait | Problem


def releases(seen: Observation) -> Iterator[Step]:
    """An agent that deletes a skill switches it off for itself, and deletes nothing. After a wipe all come back."""
    missing = []
    for skill in (skill for skill in seen.skills if skill.placed):
        if not skill.is_shared or (skill.placed is Placed.LINK and skill.entry not in (Entry.NOTHING, Entry.OUR_LINK)):
            yield Release(skill.name, switch_off=False)
        elif skill.was_deleted:
            missing.append(skill)
    if missing:
        yield (wait := seen.waited.wait("missing", timers.MISSING))
        stored = sum(skill.in_store for skill in missing)
        is_wipe = seen.entries_left is None or stored >= MASS_DELETION or (stored > 1 and not seen.entries_left)
        yield from (Release(skill.name, skill.in_store and not is_wipe) for skill in missing if wait.is_over)


def joins(seen: Observation) -> Iterator[Step]:
    entry = seen.manifest.entry(seen.agent)
    may_choose = seen.adopted or entry.listed_skills is None  # at adoption, a manifest that lists the agent wins
    for skill in seen.skills:
        is_wanted, is_link = skill.name in seen.wanted, skill.entry is Entry.OUR_LINK
        if entry.access is not Access.FULL and not (is_wanted or is_link or skill.is_accepted):
            continue
        if skill.flaw:
            yield skill.flaw
        elif skill.is_held:
            yield from [MoveAside(skill.name, skill.stored_as)] * (skill.stored_as != skill.name)
        elif skill.stored_as:
            is_on = may_choose and (seen.switches is None or seen.switches.get(skill.name, False))
            is_new = not (is_link or entry.access is not Access.FULL or (seen.adopted and is_wanted))
            placed = Placed.LINK if is_link else Placed.FILES
            yield Join(skill.name, skill.stored_as, placed, is_on or skill.is_accepted, is_new)


def withdrawals(seen: Observation) -> Iterator[Step]:
    for skill in (skill for skill in seen.skills if skill.placed):
        belongs = skill.name in seen.wanted and skill.in_store
        if skill.placed in (Placed.LINK, Placed.UNLINKING):
            if not belongs:
                yield Withdraw(skill.name, is_link=True)
            elif seen.store_is_there and (not seen.as_links or skill.placed is Placed.UNLINKING):
                yield ReplaceLink(skill.name)
        elif belongs and skill.placed is Placed.LEAVING and skill.entry in (Entry.SKILL, Entry.LEFTOVERS):
            yield Mirror(skill.name)  # it was enabled again before all its files had gone
        elif not _keeps_its_files(seen, skill):
            # Once its SKILL.md is gone, a missing file no longer counts as deleted.
            if skill.lacks_a_file:
                yield (wait := seen.waited.wait(("lacks a file", skill.name), timers.MISSING))
                if not wait.is_over:
                    continue
            yield Withdraw(skill.name, is_link=skill.placed is Placed.LEAVING and skill.entry is Entry.OUR_LINK)


def _keeps_its_files(seen: Observation, skill: Skill) -> bool:
    if not skill.in_store:
        return skill.entry is Entry.SKILL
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
    name, agent = skill.name, seen.agent
    if not skill.in_store:
        remedy = f"Wait for the sync client, or run `onemind skills disable {name} --agent {agent}`."
        return Problem(
            layout.MANIFEST, f"{agent} has the skill {name} enabled, and the store has no such skill.", remedy
        )
    match skill.entry:
        case Entry.OTHER_LINK:
            message = f"{name} is a link to somewhere else, so the shared skill of that name is not placed."
            return Problem(str(seen.folder / name), message, "Remove the link, or disable the skill.")
        case Entry.CATEGORY:
            message = f"{name} is a folder of other skills, so the shared skill of that name is not placed."
            return Problem(str(seen.folder / name), message, "Rename the folder, or disable the skill.")
        case Entry.NOTHING:
            return Link(name) if seen.as_links else Mirror(name)
        case Entry.OUR_LINK:
            return Link(name) if seen.as_links else ReplaceLink(name)
        case Entry.LEFTOVERS:
            return Mirror(name, has_leftovers=True)
    return None  # the agent's own skill of that name has yet to join


def toggles(
    asserted: dict[str, tuple[bool, int]], switches: dict[str, bool], was_reset: bool, changed_at: dict[str, int]
) -> dict[str, bool]:
    """What a person switched in the framework. It also switches off by itself: on a reset, or if a file was missing."""
    flipped = {name: switches[name] for name, (on, _) in asserted.items() if switches.get(name, on) != on}
    return {name: on for name, on in flipped.items() if on or (not was_reset and asserted[name][1] == changed_at[name])}
