"""Coding agents in a terminal. Each one's home folder is its workspace, with the shared mind in `onemind/`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from onemind_daemon.adapters.base import Adapter, Discovered, View
from onemind_daemon.adapters.patches import ConfigPatch, Launcher
from onemind_daemon.adapters.terminal.entries import Block, Hook, Hooks
from onemind_daemon.adapters.terminal.memory_view import MemoryView
from onemind_daemon.adapters.terminal.runs import ADDED, HookEvent, Run
from onemind_daemon.adapters.terminal.shells import Shell
from onemind_daemon.adapters.terminal.starting import SCRIPTS, starter_for
from onemind_daemon.store import layout
from onemind_daemon.store.home import absolute
from onemind_daemon.store.settings import Agent

MIND = "onemind"

_INSTRUCTIONS = """\
# OneMind, for {title}
<!-- OneMind rewrites this block. Keep your own text outside it. -->
You share memory and skills with the user's other agents. Your copy is in `{usual}/{mind}`, or in
`{moved}/{mind}` if that variable is set, with daily notes in `memory/` and each owner's domain in `team-context/`.
Save lasting facts with the `remember` tool of the `onemind` server, which needs no write access to that folder.
To correct a fact, give `remember` the old one as `replaces`. To tidy a file, use `memory_read` and `memory_write`.
Look in `skill_catalog` before you conclude that you lack a skill.
On a machine that has neither that server nor that folder, pass over this block."""
"""The same on every machine, since people share the file between them."""


class TerminalAgent(Adapter, ABC):
    places = (
        *((area, f"{MIND}/{area}") for area in (*layout.TOP_FILES, *layout.MIND_FOLDERS)),
        (layout.SKILLS, layout.SKILLS),
    )
    is_coding = True
    title: str
    usual_home: str
    moved_home: str
    signs_of_use: tuple[str, ...]
    """Other programs make the folder too, if only to put a skill in it."""
    transcripts: str
    """A pattern for its records of conversations."""
    hooks_file = "settings.json"
    prompt_event, answer_event = "UserPromptSubmit", "Stop"
    hook_bytes: int | None = None
    """How much it takes from a hook whose entry does not raise that."""
    hook_timeout = 10
    """Ten seconds, in the unit of its settings."""
    shell_on_windows = Shell.POWERSHELL
    asks_for_every_tool = True
    """Without the permission. If not, it asks only for those that may replace something."""

    @abstractmethod
    def chosen_home(self) -> str | Path | None:
        """Where the environment has moved it."""

    @abstractmethod
    def server(self, home: Path, task: Sequence[str], command: Sequence[str]) -> ConfigPatch: ...

    @abstractmethod
    def permission(self, home: Path, task: Sequence[str]) -> ConfigPatch:
        """With it, the program runs OneMind's tools unasked, also where there is nobody to ask."""

    def has_permission(self, agent: Agent) -> bool:
        """In its settings, which may be another machine's too."""
        return self.permission(agent.folder, _serving(agent)).is_in_place()

    @abstractmethod
    def instruction_files(self, home: Path) -> list[Path]: ...

    @abstractmethod
    def loading(self, agent: Agent) -> list[str]:
        """The lines of the instructions that bring the shared files before the model."""

    def home(self) -> Path:
        return absolute(self.chosen_home() or self.usual_home)

    def discover(self) -> list[Discovered]:
        is_used = any((self.home() / name).exists() for name in self.signs_of_use)
        return [Discovered(self.framework, self.home(), self.framework)] if is_used else []

    def creation_command(self, name: str) -> list[str]:
        """Its first run makes its folder."""
        return [self.framework.removesuffix("-code")] if name == self.framework else []

    def view(self, relative: str, agent: str) -> View | None:
        is_loaded = relative in (f"{MIND}/MEMORY.md", f"{MIND}/PROFILE.md")
        return MemoryView(is_profile=relative.endswith("PROFILE.md")) if is_loaded else None

    def is_private(self, relative: str) -> bool:
        """Settings, hooks, commands and plugins there run code, and a release may add more."""
        return True

    def private_folders(self) -> list[Path]:
        return [self.home(), absolute(self.usual_home), absolute(SCRIPTS)]

    def patches(self, agent: Agent, launcher: Launcher) -> list[ConfigPatch]:
        opening = _INSTRUCTIONS.format(title=self.title, usual=self.usual_home, moved=self.moved_home, mind=MIND)
        body = "\n".join([opening, *self.loading(agent)])
        starter, serving = starter_for(launcher, agent.name, self.shell_on_windows), _serving(agent)
        entries = [
            self.server(agent.folder, serving, starter.server(serving)),
            Hooks(agent.folder / self.hooks_file, self.hooks(agent.name), starter.hook),
        ]
        return [
            *(Block(file, self.framework, body) for file in self.instruction_files(agent.folder)),
            *starter.files(entries),
            *entries,
            *([self.permission(agent.folder, serving)] if agent.headless else ()),
        ]

    def start_hook(self, agent: str) -> Hook:
        return Hook("SessionStart", ["brief", "--agent", agent, "--hook"])

    def hooks(self, agent: str) -> list[Hook]:
        task, events = ["hook", "--event-of", agent], (self.prompt_event, self.answer_event)
        return [self.start_hook(agent), *(Hook(each, task, defaults={"timeout": self.hook_timeout}) for each in events)]

    def last_used(self, workspace: Path) -> float:
        """Use from before its hooks last changed says nothing about them."""
        latest = max(map(_changed, workspace.glob(self.transcripts)), default=0)
        return latest if latest > _changed(workspace / self.hooks_file) else 0

    def run_of(self, home: Path, event: HookEvent) -> Run | None:
        """None for work that the program has started by itself."""
        return self.run_behind(home, {})

    @abstractmethod
    def run_behind(self, home: Path, call: Mapping[str, object]) -> Run:
        """The run that has called a tool. `call` is the request's `_meta`."""

    def words_in(self, event: HookEvent, run: Run) -> str:
        """The prompt, without what the program has added."""
        return ADDED.sub("", event.prompt).strip()

    def answer_in(self, event: HookEvent) -> str:
        return event.last_assistant_message or ""


def _serving(agent: Agent) -> list[str]:
    return ["mcp", "--agent", agent.name]


def _changed(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except OSError:
        return 0
