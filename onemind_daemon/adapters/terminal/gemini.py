"""Gemini CLI. In a folder that is not trusted it runs no hook and no server, so its instructions import the memory."""

import contextlib
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import Struct

from onemind_daemon.adapters.base import View
from onemind_daemon.adapters.patches import ConfigPatch
from onemind_daemon.adapters.terminal import MIND, TerminalAgent
from onemind_daemon.adapters.terminal.entries import Hook, JsonServer, JsonTrust
from onemind_daemon.adapters.terminal.memory_view import MemoryView
from onemind_daemon.adapters.terminal.processes import arguments_at_a_terminal
from onemind_daemon.adapters.terminal.runs import HookEvent, Run
from onemind_daemon.store import layout
from onemind_daemon.store.settings import Agent
from onemind_daemon.text.encoding import decode

_IMPORTED = (*layout.PERSONA_FILES, "MEMORY.md")
_PROGRAM = re.compile(r"(?:^|/)gemini(?:\.js)?$|/gemini-cli/")
_WITHOUT_A_SCREEN = re.compile(r"(?s)-[a-z]*p(=.*)?|--(prompt|acp|experimental-acp)(=.*)?")
_FILES = re.compile(r"(?s)\n?--- Content from referenced files ---.*")
_STEERING = re.compile(r"(?s)User steering update:\s*<user_input>(.*)</user_input>")


class _Typed(Struct, rename="camel"):
    session_id: str = ""
    message: str = ""


class Gemini(TerminalAgent):
    framework = "gemini"
    title = "Gemini CLI"
    usual_home = "~/.gemini"
    moved_home = "$GEMINI_CLI_HOME/.gemini"
    signs_of_use = ("settings.json", "GEMINI.md", "installation_id")
    transcripts = "tmp/*/chats/session-*"
    why_hooks_are_skipped = "It runs no hooks in a folder that is not trusted: trust yours with /permissions."
    prompt_event, answer_event = "BeforeAgent", "AfterAgent"
    hook_timeout = 10_000
    briefed_files = ("PROFILE.md", "MEMORY.md")
    loaded_files = (f"{MIND}/MEMORY.md", f"{MIND}/PROFILE.md")

    def chosen_home(self) -> Path | None:
        return Path(above, ".gemini") if (above := os.environ.get("GEMINI_CLI_HOME")) else None

    def instruction_files(self, home: Path) -> list[Path]:
        return [home / "GEMINI.md"]

    def imported(self, workspace: Path) -> list[str]:
        """A missing import is an error at every start."""
        return [name for name in _IMPORTED if (workspace / MIND / name).is_file()]

    def loading(self, agent: Agent) -> list[str]:
        return [
            "In a folder that the user has not trusted, you have none of these tools. Tell them so when you need one.",
            f"There, save a fact with the shell: `onemind remember 'THE FACT' --agent {shlex.quote(agent.name)}`.",
            "Add `--project` for a fact about the repository that you are working in.",
            *(f"@./{MIND}/{name}" for name in self.imported(agent.folder)),
        ]

    def unlisted(self, agent: Agent, names: list[str], name: str, lines: list[str]) -> list[str]:
        """The briefing has a file only until the instructions import it."""
        with contextlib.suppress(OSError, ValueError):
            if f"@./{MIND}/{name}" in decode((agent.folder / "GEMINI.md").read_bytes())[0].split("\n"):
                return []
        return lines

    def view(self, relative: str, agent: str) -> View | None:
        is_imported = relative in (f"{MIND}/{name}" for name in _IMPORTED)
        return MemoryView(relative.endswith("PROFILE.md"), escapes_handles=True) if is_imported else None

    def server(self, home: Path, task: Sequence[str], command: Sequence[str]) -> ConfigPatch:
        return JsonServer(home / "settings.json", task, command)

    def permission(self, home: Path, task: Sequence[str]) -> ConfigPatch:
        return JsonTrust(home / "settings.json", task)

    def hooks(self, agent: str) -> list[Hook]:
        """Without a name, it shows the whole command while a hook runs."""
        return [replace(hook, defaults={**hook.defaults, "name": "OneMind"}) for hook in super().hooks(agent)]

    def run_behind(self, home: Path, call: Mapping[str, object]) -> Run:
        """It tells neither a hook nor a server, so this is its own test, made from outside."""
        is_ci = "true" in (os.environ.get("CI"), os.environ.get("GITHUB_ACTIONS"))
        words = None if is_ci else arguments_at_a_terminal(_PROGRAM)
        return Run(words is not None and not any(map(_WITHOUT_A_SCREEN.fullmatch, words)))

    def words_in(self, event: HookEvent, run: Run) -> str:
        """A hook is given the text that a command stands for, and that of the files which the prompt names."""
        words = super().words_in(event, run)
        if steering := _STEERING.match(words):
            return steering[1].strip()
        typed = _last_typed(event) if run.is_attended else ""
        return typed if typed.startswith("/") else _FILES.sub("", words)

    def answer_in(self, event: HookEvent) -> str:
        return "" if event.prompt_response == "[no response text]" else event.prompt_response


def _last_typed(event: HookEvent) -> str:
    with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
        log = Path(event.transcript_path or "").parent.with_name("logs.json")
        entries = reversed(msgspec.json.decode(log.read_bytes(), type=list[_Typed]))
        return next((entry.message for entry in entries if entry.session_id == event.session_id), "")
    return ""
