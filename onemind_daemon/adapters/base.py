"""What an adapter provides. The defaults describe a `generic` workspace: any folder."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, Protocol

from onemind_daemon.adapters import skill_hubs
from onemind_daemon.adapters.activity import Activity
from onemind_daemon.adapters.audience import Audience
from onemind_daemon.adapters.patches import ConfigPatch, Launcher
from onemind_daemon.disk import system
from onemind_daemon.disk.door import Door
from onemind_daemon.errors import Problem
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.settings import Agent, Attach
from onemind_daemon.text.encoding import decode


@dataclass(frozen=True)
class Discovered:
    name: str
    workspace: Path
    framework: str


@dataclass(frozen=True)
class LoadedSkill:
    folder: Path
    name: str
    """As it states it."""
    is_bundled: bool = False
    """It came with the framework, and lies where no shared skill does."""


class Stock(Enum):
    """Text that came with the framework, and that nobody has edited."""

    TEMPLATE = auto()
    SPECIALIST = auto()
    """The persona of a built-in agent with a job of its own."""


def fingerprint(data: bytes) -> str:
    """By which stock text is recognised."""
    return digest_of(decode(data)[0].strip().encode())[:12]


@dataclass(frozen=True)
class LastGiven:
    """The shared text that a mirror was last in step with, and its view's `key` at that time."""

    shared: bytes | None
    key: str = ""
    all_lines: Callable[[], Iterable[str]] = field(default=tuple, compare=False)
    """Every line that the shared file has ever had. Only partial views are told."""

    def is_of(self, view: "View") -> bool:
        return self.key.partition("\n")[0] == view.key


class ViewObstacle(Exception):
    """The mirror cannot be brought up to date without harm. Takes the cause and the remedy."""


class View:
    """A mirror's translation between shared and local text. An unedited view gives back the shared text."""

    key = ""
    """When it changes, the local text is made anew."""
    is_private = False
    """Nothing that is done to the local file is shared."""
    is_partial = False
    """The local file holds only this agent's part of the shared one, so deleting it deletes nothing."""
    hides_text = False
    """`to_shared` puts back what the local file never had, so it must be given the version that was edited."""

    def fitted(self, names: list[str], room: int | None) -> "View":
        """A partial view for an agent that has had all these names, and whose file may have so many characters."""
        return self

    def key_for(self, *texts: bytes) -> str:
        """What `LastGiven.key` is to say of a file that holds one of these. A partial view adds which part that is."""
        return self.key

    def is_due(self, shared: bytes, local: bytes | None) -> bool:
        """Whether the file is to be made anew, although the shared text is as it was."""
        return False

    def lock_file(self, location: Path) -> Path | None:
        """The framework's own, which is held while the local file is replaced."""
        return None

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        """None if nothing in `local` is to be shared."""
        return local

    def to_local(self, shared: bytes, local: bytes | None, last: LastGiven) -> bytes:
        return shared

    def withholds(self, local: bytes, last: LastGiven) -> bool:
        """Whether someone wrote text in `local` that exists nowhere else."""
        return False

    def remainder(self, local: bytes, last: LastGiven) -> bytes | None:
        """What stays of `local` when the shared file is deleted."""
        return local if self.withholds(local, last) else None


Settings = dict[str, Any]
"""What a person has set for one skill, such as its channels and its keys, in the framework's own terms."""


class Switches(Protocol):
    """A framework's own record of which skills are on, held under its lock."""

    was_reset: bool
    """The framework has rebuilt the record from nothing, so what it says is nobody's choice."""

    @property
    def enabled(self) -> dict[str, bool]:
        """By folder."""

    @property
    def settings(self) -> dict[str, Settings]:
        """For each skill that has any: its channels, its keys and the like. A rebuilt entry has none."""

    def limit_in(self, settings: Settings) -> Settings:
        """The part that keeps a skill to some channels. It holds no secret."""

    def give(self, name: str, settings: Settings) -> None: ...

    def carry_over(self, old: str, new: str, remembered: Settings) -> None:
        """Gives a renamed skill its settings, unless it has others. Those `remembered` stand in for a lost entry."""

    def save(self, enabled: dict[str, bool]) -> None: ...


class Adapter:
    framework = "generic"
    is_coding = False
    """It has a job of its own, so it takes on no chat agent's persona."""
    first_step = ""
    """What the user must do before the framework uses OneMind's plugin or hooks."""
    why_hooks_are_skipped = "See that its settings allow hooks, and start a new session."
    switches_file: str | None = None
    """Without one, a skill is on by being in the workspace."""
    skill_archive = ""
    """A folder in `skills` from which the framework loads nothing. It is needed along with `loaded_skills`."""
    places: tuple[tuple[str, str], ...] = tuple(
        (area, "shared-digest" if area == layout.DIGEST else area)  # a workspace's `digest` may be anything
        for area in (*layout.TOP_FILES, *layout.MIND_FOLDERS, layout.SKILLS)
    )
    """The shared files and folders that a workspace receives, and where. Skills are always in `skills`."""
    loaded_files: tuple[str, ...] = ()
    """The places of the memory and the profile, if the framework puts them into every prompt."""
    briefed_files: tuple[str, ...] = ()
    """Shared files that reach the model only through the briefing."""
    search_tool = "memory_search"
    """The name under which its agents get that tool."""
    activity_files: tuple[str, ...] = ()
    """At the top of the workspace. One of them changes whenever there is new `activity`."""
    chat_records: tuple[str, ...] = ()
    """Patterns for the names, at the top of the workspace, that hold its conversations and its copies of notes."""
    first_run_file = ""
    """At the top of a new workspace. It has the model work out who it is, and write that into its persona."""
    first_run_mark = ""
    """Once this file exists, the framework passes over `first_run_file`, even if it makes that anew."""
    own_channels: tuple[str, ...] = ()
    """Those on which only the machine's own user can speak, besides `console`."""

    @property
    def areas(self) -> list[str]:
        return [place for _, place in self.places]

    @property
    def note_folders(self) -> list[str]:
        return [place for area, place in self.places if area in layout.MIND_FOLDERS]

    def place_of(self, path: str) -> str | None:
        inside = ((area, place) for area, place in self.places if f"{path}/".startswith(f"{area}/"))
        return next((place + path.removeprefix(area) for area, place in inside), None)

    def path_at(self, relative: str) -> str | None:
        inside = ((area, place) for area, place in self.places if f"{relative}/".startswith(f"{place}/"))
        return next((area + relative.removeprefix(place) for area, place in inside), None)

    def outside_folders(self, workspace: Path, store: Path) -> dict[str, Path]:
        """The folders of notes that are links to somewhere else. Nobody has asked to share all that is there."""
        targets = {place: system.link_target(workspace / place) for place in self.note_folders}
        return {place: target for place, target in targets.items() if target and not target.is_relative_to(store)}

    def discover(self) -> list[Discovered]:
        return []

    def creation_command(self, name: str) -> list[str]:
        """The framework's own command for an agent that `discover` would find under this name, if it has one."""
        return []

    def may_hold_workspace(self, relative: str) -> bool:
        """Whether another agent's workspace belongs at this place inside this one."""
        return False

    def view(self, relative: str, agent: str) -> View | None:
        return None

    def room_for(self, workspace: Path, relative: str) -> int | None:
        """How many characters of this file the framework loads, if it cuts or refuses a longer one."""
        return None

    def unlisted(self, agent: Agent, names: list[str], name: str, lines: list[str]) -> list[str]:
        """The lines of one of `briefed_files`, less those that the agent has in a list of its own."""
        return lines

    def refusals(self, location: Path, relative: str, data: bytes, shared: bytes) -> list[Problem]:
        """What the framework will not load of this file, or is not given of the shared one."""
        return []

    def stock(self, name: str, data: bytes) -> Stock | None:
        """`name` is that of the shared file, such as SOUL.md."""
        return None

    def names_the_agent(self, profile: str) -> bool:
        """Whether this PROFILE.md has the section in which the framework keeps the agent's own identity."""
        return False

    def old_plugins(self, workspace: Path) -> list[Path]:
        """Those of a hand-made set-up, whose job OneMind's plugin does."""
        return []

    def team_folder(self) -> Path | None:
        """Where the framework's users keep team context of their own, which adoption takes in."""
        return None

    def is_private(self, relative: str) -> bool:
        """Whether this path in a workspace is the framework's own, which no share may write."""
        return False

    def private_folders(self) -> list[Path]:
        return []

    def ships_skill(self, workspace: Path, name: str, skill_file: bytes) -> bool:
        """Whether the framework put it there, and not the agent."""
        return False

    def was_installed(self, workspace: Path, folder: str) -> bool:
        """Whether a hub or an installer put the skill there."""
        return bool(self.from_hubs(workspace, [folder])) or skill_hubs.may_be_a_copy(workspace, folder)

    def from_hubs(self, workspace: Path, folders: Sequence[str]) -> set[str]:
        """Those of these skills that came from a hub, and so from a stranger."""
        return skill_hubs.from_hubs(workspace, folders)

    def loaded_skills(self, workspace: Path) -> Iterable[LoadedSkill]:
        """All that it has, if it opens neither of two with one name."""
        return ()

    def skill_pool(self, workspace: Path) -> Path | None:
        """The folder in which the framework keeps unedited copies of its built-in skills, if it has any."""
        return None

    def release_of_skill(self, skill_file: bytes) -> str:
        """The version that a built-in skill states. Empty for any other."""
        return ""

    def nested_skills(self, workspace: Path) -> list[Path]:
        """Skill folders below the top of `skills`, which adoption moves up so that they can be shared."""
        return []

    def patches(self, agent: Agent, launcher: Launcher) -> list[ConfigPatch]:
        return []

    def imported(self, workspace: Path) -> list[str]:
        """The files that `patches` name because they exist. When that changes, the patches are written anew."""
        return []

    def activity(self, workspace: Path, cursor: int, unfinished: Sequence[int] = ()) -> Activity:
        """The messages after `cursor`, which is 0 at first. The last `Activity` gave it, and `unfinished`."""
        return Activity(cursor)

    def chats_elsewhere(self, workspace: Path) -> list[Path]:
        """Like `chat_records`, but the files and folders outside the workspace."""
        return []

    def last_used(self, workspace: Path) -> float:
        """When its own records of conversations last changed, if `activity` does not read them. Otherwise 0."""
        return 0

    def audience(self, workspace: Path) -> Audience:
        """Who can reach the agent, by the framework's settings. It never raises."""
        return Audience()

    def audience_files(self, workspace: Path) -> list[Path]:
        """The files and folders that `audience` depends on, whether or not they exist."""
        return []

    def machine_file(self, path: str, location: Path) -> bool:
        """Whether the file at `location`, which would be shared as `path`, is a timer, an index or a chat's dump."""
        return False

    def is_direct(self, chat: str) -> bool:
        """Whether this id can only be that of a chat with one person."""
        return False

    def objection(self, attach: Attach) -> str | None:
        """What goes wrong in the framework with this kind of link. It gets mirrors instead."""
        return None

    def switches(self, workspace: Path, door: Door, rescue: Rescue) -> AbstractContextManager[Switches | None]:
        """Raises BlockingIOError while the framework is changing them."""
        return nullcontext()
