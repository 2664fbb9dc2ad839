"""All that OneMind knows about each agent framework."""

import os
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onemind_daemon.adapters.audience import Audience
    from onemind_daemon.adapters.base import Adapter

_CLASSES = {
    "generic": "base.Adapter",
    "qwenpaw": "qwenpaw.QwenPaw",
    "hermes": "hermes.Hermes",
    "openclaw": "openclaw.OpenClaw",
    "claude-code": "terminal.claude_code.ClaudeCode",
    "codex": "terminal.codex.Codex",
    "gemini": "terminal.gemini.Gemini",
}


@cache
def _load(framework: str) -> "Adapter":
    module, _, name = _CLASSES[framework].rpartition(".")
    adapter: Adapter = getattr(import_module(f"{__name__}.{module}"), name)()
    return adapter


class _Adapters(Mapping[str, "Adapter"]):
    """Each is imported when it is first used, so that a command pays only for this machine's frameworks."""

    def __getitem__(self, framework: str) -> "Adapter":
        return _load(framework)

    def __contains__(self, framework: object) -> bool:
        return framework in _CLASSES

    def __iter__(self) -> Iterator[str]:
        return iter(_CLASSES)

    def __len__(self) -> int:
        return len(_CLASSES)


ADAPTERS = _Adapters()


_SIGNS = {"agent.json": "qwenpaw", "config.yaml": "hermes", "../openclaw.json": "openclaw"}
"""A framework's workspace may have been attached as a plain folder. Its channels are open all the same."""


def audience_of(framework: str, workspace: Path) -> "Audience":
    if framework != "generic":
        return ADAPTERS[framework].audience(workspace)
    guesses = (ADAPTERS[name].audience(workspace) for sign, name in _SIGNS.items() if os.path.exists(workspace / sign))
    return next(
        (each for each in guesses if each.open and not each.is_unreadable), ADAPTERS[framework].audience(workspace)
    )


def audience_files_of(framework: str, workspace: Path) -> list[Path]:
    signs = [workspace / sign for sign in _SIGNS if "/" not in sign]
    return signs if framework == "generic" else ADAPTERS[framework].audience_files(workspace)
