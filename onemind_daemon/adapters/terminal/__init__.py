"""Coding agents in a terminal. Each one's home folder is its workspace, with the shared mind in `onemind/`."""

import os
from abc import ABC, abstractmethod
from pathlib import Path

from onemind_daemon.adapters.base import Adapter, Discovered, View
from onemind_daemon.adapters.patches import ConfigPatch, Launcher
from onemind_daemon.adapters.terminal.entries import Block, Hook, Hooks
from onemind_daemon.adapters.terminal.memory_view import MemoryView
from onemind_daemon.adapters.terminal.shells import Shell
from onemind_daemon.store import layout
from onemind_daemon.store.home import absolute
from onemind_daemon.store.settings import Agent

MIND = "onemind"

_INSTRUCTIONS = """\
# OneMind, for {title}
<!-- OneMind rewrites this block. Keep your own text outside it. -->
You share memory and skills with the user's other agents. Your copy is in `{folder}`,
with daily notes in `memory/` and each owner's domain in `team-context/`.
Save lasting facts with the `remember` tool of the `onemind` server, which needs no write access to that folder.
To correct a fact, give `remember` the old one as `replaces`. To tidy a file, use `memory_read` and `memory_write`.
Look in `skill_catalog` before you conclude that you lack a skill."""


class TerminalAgent(Adapter, ABC):
    places = (
        *((area, f"{MIND}/{area}") for area in (*layout.TOP_FILES, *layout.MIND_FOLDERS)),
        (layout.SKILLS, layout.SKILLS),
    )
    is_coding = True
    title: str
    usual_home: str
    signs_of_use: tuple[str, ...]
    """Other programs make the folder too, if only to put a skill in it."""
    hooks_file = "settings.json"
    prompt_event = "UserPromptSubmit"
    hook_timeout = 10
    """Ten seconds, in the unit of its settings."""
    shell_on_windows = Shell.POWERSHELL

    @abstractmethod
    def chosen_home(self) -> str | Path | None:
        """Where the environment has moved it."""

    @abstractmethod
    def server(self, home: Path, command: list[str]) -> ConfigPatch: ...

    @abstractmethod
    def instruction_files(self, home: Path) -> list[Path]: ...

    @abstractmethod
    def loading(self, home: Path) -> list[str]:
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
        return [self.home(), absolute(self.usual_home)]

    def patches(self, agent: Agent, launcher: Launcher) -> list[ConfigPatch]:
        opening = _INSTRUCTIONS.format(title=self.title, folder=f"{agent.workspace}/{MIND}")
        body = "\n".join([opening, *self.loading(agent.folder)])
        shell = self.shell_on_windows if os.name == "nt" else Shell.SH
        return [
            *(Block(file, self.framework, body) for file in self.instruction_files(agent.folder)),
            self.server(agent.folder, launcher.command("mcp", "--agent", agent.name)),
            Hooks(agent.folder / self.hooks_file, self.hooks(agent, launcher), shell),
        ]

    def hooks(self, agent: Agent, launcher: Launcher) -> list[Hook]:
        return [
            Hook("SessionStart", launcher.command("brief", "--agent", agent.name, "--hook")),
            Hook(self.prompt_event, launcher.command("hook", "--event-of", agent.name), self.hook_timeout),
        ]
