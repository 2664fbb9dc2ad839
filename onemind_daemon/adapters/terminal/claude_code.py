"""Claude Code."""

import os
from pathlib import Path

from onemind_daemon.adapters.patches import ConfigPatch, Launcher
from onemind_daemon.adapters.terminal import MIND, TerminalAgent
from onemind_daemon.adapters.terminal.entries import Hook, JsonServer
from onemind_daemon.adapters.terminal.shells import Shell
from onemind_daemon.store import layout
from onemind_daemon.store.home import absolute
from onemind_daemon.store.settings import Agent

_STATE = ".claude.json"


class ClaudeCode(TerminalAgent):
    framework = "claude-code"
    title = "Claude Code"
    usual_home = "~/.claude"
    signs_of_use = ("settings.json", "CLAUDE.md", "projects", "history.jsonl", _STATE)
    loaded_files = (f"{MIND}/MEMORY.md", f"{MIND}/PROFILE.md")
    shell_on_windows = Shell.NONE
    """It would choose Git's bash or PowerShell, and no quoting suits both."""

    def chosen_home(self) -> str | None:
        return os.environ.get("CLAUDE_CONFIG_DIR")

    def instruction_files(self, home: Path) -> list[Path]:
        return [home / "CLAUDE.md"]

    def loading(self, home: Path) -> list[str]:
        """It passes over an import that is missing."""
        return [f"@./{MIND}/{name}" for name in (*layout.PERSONA_FILES, "MEMORY.md")]

    def server(self, home: Path, command: list[str]) -> ConfigPatch:
        """The file is inside a home that was chosen, even if that is the usual one, and otherwise beside it."""
        is_chosen = home != absolute(self.usual_home) or (self.chosen_home() and home == self.home())
        return JsonServer((home if is_chosen else absolute("~")) / _STATE, command)

    def hooks(self, agent: Agent, launcher: Launcher) -> list[Hook]:
        before_edit = Hook(
            "PreToolUse", launcher.command("hook", "--before-edit-by", agent.name), self.hook_timeout, "Write|Edit"
        )
        return [*super().hooks(agent, launcher), before_edit]

    def private_folders(self) -> list[Path]:
        return [*super().private_folders(), absolute(f"~/{_STATE}")]
