"""Codex. Its instructions cannot import a file, so memory reaches it through the briefing."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from onemind_daemon.adapters.patches import ConfigPatch
from onemind_daemon.adapters.terminal import TerminalAgent
from onemind_daemon.adapters.terminal.codex_rollouts import rollout_of, run_in
from onemind_daemon.adapters.terminal.entries import Hook
from onemind_daemon.adapters.terminal.runs import HookEvent, Run
from onemind_daemon.adapters.terminal.toml_entries import TomlApproval, TomlServer
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.store.home import absolute
from onemind_daemon.store.settings import Agent

_MOST_BYTES, _BYTES_IN_A_TOKEN = 32_000, 4
"""Room for a briefing in any script."""
_AFTER_EDITORS_CONTEXT = "## My request for Codex:"


class Codex(TerminalAgent):
    framework = "codex"
    title = "Codex"
    usual_home = "~/.codex"
    moved_home = "$CODEX_HOME"
    signs_of_use = ("config.toml", "AGENTS.md", "auth.json", "sessions")
    transcripts = "sessions/*/*/*/rollout-*"
    first_step = "In Codex, trust OneMind's three hooks with /hooks, then start a new session."
    hooks_file = "hooks.json"
    hook_bytes = 10_000
    asks_for_every_tool = False
    briefed_files = ("PROFILE.md", "MEMORY.md")

    def chosen_home(self) -> str | None:
        return os.environ.get("CODEX_HOME")

    def instruction_files(self, home: Path) -> list[Path]:
        """An override hides AGENTS.md, unless it is empty."""
        usual, override = home / "AGENTS.md", home / "AGENTS.override.md"
        found = look(absolute(override))
        return [usual, override] if isinstance(found, Found) and found.data.strip() else [usual]

    def loading(self, agent: Agent) -> list[str]:
        """The start hook is silent until the user has trusted it."""
        return [
            "When a conversation starts, read SOUL.md and AGENTS.md in that folder, if they exist, and follow them.",
            "Unless a briefing has quoted them to you, read PROFILE.md and MEMORY.md there too.",
        ]

    def server(self, home: Path, task: Sequence[str], command: Sequence[str]) -> ConfigPatch:
        return TomlServer(home / "config.toml", task, command)

    def permission(self, home: Path, task: Sequence[str]) -> ConfigPatch:
        return TomlApproval(home / "config.toml", task)

    def start_hook(self, agent: str) -> Hook:
        """Codex cuts what is past its limit, and saves the whole where all can read it. So both sides are told."""
        task = ["brief", "--bytes", str(_MOST_BYTES), "--agent", agent, "--hook"]
        return Hook("SessionStart", task, {"additionalContextLimit": _MOST_BYTES // _BYTES_IN_A_TOKEN})

    def run_of(self, home: Path, event: HookEvent) -> Run | None:
        if event.transcript_path is None:  # `--ephemeral`, or the agent that tidies its memories, in its home
            return None if home in absolute(event.cwd).parents else Run(is_off_the_record=True)
        return run_in(event.transcript_path)

    def run_behind(self, home: Path, call: Mapping[str, object]) -> Run:
        """One server may serve several threads. A subagent's calls bear the session of the thread that started it."""
        rollout = rollout_of(home, str(call.get("sessionId", "")))
        return (run_in(rollout) if rollout else None) or Run()

    def words_in(self, event: HookEvent, run: Run) -> str:
        return super().words_in(event, run).rpartition(_AFTER_EDITORS_CONTEXT)[2].strip()
