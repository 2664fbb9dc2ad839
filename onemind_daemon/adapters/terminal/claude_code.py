"""Claude Code."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from onemind_daemon.adapters.patches import ConfigPatch
from onemind_daemon.adapters.terminal import MIND, TerminalAgent
from onemind_daemon.adapters.terminal.entries import AllowRule, Hook, JsonServer
from onemind_daemon.adapters.terminal.runs import Run
from onemind_daemon.adapters.terminal.shells import Shell
from onemind_daemon.store import layout
from onemind_daemon.store.home import absolute
from onemind_daemon.store.settings import Agent

_STATE = ".claude.json"
_FRONT_ENDS = ("cli", "claude-vscode", "claude-desktop")
"""`claude -p` is `sdk-cli`, also when an interactive session has started it."""


class ClaudeCode(TerminalAgent):
    framework = "claude-code"
    title = "Claude Code"
    usual_home = "~/.claude"
    moved_home = "$CLAUDE_CONFIG_DIR"
    transcripts = "projects/*/*.jsonl"
    signs_of_use = ("settings.json", "CLAUDE.md", "projects", "history.jsonl", _STATE)
    loaded_files = (f"{MIND}/MEMORY.md", f"{MIND}/PROFILE.md")
    shell_on_windows = Shell.NONE
    """It would choose Git's bash or PowerShell, and no quoting suits both."""

    def chosen_home(self) -> str | None:
        return os.environ.get("CLAUDE_CONFIG_DIR")

    def instruction_files(self, home: Path) -> list[Path]:
        return [home / "CLAUDE.md"]

    def loading(self, agent: Agent) -> list[str]:
        """It passes over an import that is missing. In a linked file, `./` is the folder that the link leads to."""
        home = "."
        if agent.folder == absolute(self.usual_home):
            home = self.usual_home
        elif (agent.folder / "CLAUDE.md").is_symlink():
            home = agent.workspace.replace("\\", "/").replace(" ", "\\ ")
        return [f"@{home}/{MIND}/{name}" for name in (*layout.PERSONA_FILES, "MEMORY.md")]

    def server(self, home: Path, task: Sequence[str], command: Sequence[str]) -> ConfigPatch:
        """The file is inside a home that was chosen, even if that is the usual one, and otherwise beside it."""
        is_chosen = home != absolute(self.usual_home) or (self.chosen_home() and home == self.home())
        return JsonServer((home if is_chosen else absolute("~")) / _STATE, task, command)

    def permission(self, home: Path, task: Sequence[str]) -> ConfigPatch:
        return AllowRule(home / "settings.json")

    def hooks(self, agent: str) -> list[Hook]:
        task, patience = ["hook", "--before-edit-by", agent], {"timeout": self.hook_timeout}
        return [*super().hooks(agent), Hook("PreToolUse", task, defaults=patience, tools="Write|Edit")]

    def run_behind(self, home: Path, call: Mapping[str, object]) -> Run:
        is_front_end = os.environ.get("CLAUDE_CODE_ENTRYPOINT") in _FRONT_ENDS
        return Run(is_front_end and os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0")

    def private_folders(self) -> list[Path]:
        return [*super().private_folders(), absolute(f"~/{_STATE}")]
