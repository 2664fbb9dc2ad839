"""Gemini CLI. A missing import is an error at every start, so memory, which may come later, is in the briefing."""

import os
from pathlib import Path

from onemind_daemon.adapters.patches import ConfigPatch
from onemind_daemon.adapters.terminal import MIND, TerminalAgent
from onemind_daemon.adapters.terminal.entries import JsonServer
from onemind_daemon.store import layout


class Gemini(TerminalAgent):
    framework = "gemini"
    title = "Gemini CLI"
    usual_home = "~/.gemini"
    signs_of_use = ("settings.json", "GEMINI.md", "installation_id")
    prompt_event = "BeforeAgent"
    hook_timeout = 10_000
    briefed_files = ("PROFILE.md", "MEMORY.md")

    def chosen_home(self) -> Path | None:
        return Path(above, ".gemini") if (above := os.environ.get("GEMINI_CLI_HOME")) else None

    def instruction_files(self, home: Path) -> list[Path]:
        return [home / "GEMINI.md"]

    def loading(self, home: Path) -> list[str]:
        return [f"@./{MIND}/{name}" for name in layout.CHARACTER_FILES if (home / MIND / name).is_file()]

    def server(self, home: Path, command: list[str]) -> ConfigPatch:
        return JsonServer(home / "settings.json", command)
