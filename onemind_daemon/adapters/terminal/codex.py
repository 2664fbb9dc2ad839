"""Codex. Its instructions cannot import a file, so memory reaches it through the briefing."""

import os
from pathlib import Path

from onemind_daemon.adapters.patches import ConfigPatch
from onemind_daemon.adapters.terminal import TerminalAgent
from onemind_daemon.adapters.terminal.entries import TomlServer
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.store.home import absolute


class Codex(TerminalAgent):
    framework = "codex"
    title = "Codex"
    usual_home = "~/.codex"
    signs_of_use = ("config.toml", "AGENTS.md", "auth.json", "sessions")
    first_step = "In Codex, trust OneMind's hook with /hooks, then start a new session."
    hooks_file = "hooks.json"
    briefed_files = ("PROFILE.md", "MEMORY.md")

    def chosen_home(self) -> str | None:
        return os.environ.get("CODEX_HOME")

    def instruction_files(self, home: Path) -> list[Path]:
        """An override hides AGENTS.md, unless it is empty."""
        usual, override = home / "AGENTS.md", home / "AGENTS.override.md"
        found = look(absolute(override))
        return [usual, override] if isinstance(found, Found) and found.data.strip() else [usual]

    def loading(self, home: Path) -> list[str]:
        """The start hook is silent until the user has trusted it."""
        return [
            "When a conversation starts, read SOUL.md and AGENTS.md in that folder, if they exist, and follow them.",
            "Unless a briefing has quoted them to you, read PROFILE.md and MEMORY.md there too.",
        ]

    def server(self, home: Path, command: list[str]) -> ConfigPatch:
        return TomlServer(home / "config.toml", command)
