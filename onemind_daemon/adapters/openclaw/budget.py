"""How much of a file OpenClaw puts into the prompt. Of a longer one it drops the middle."""

import contextlib
from pathlib import Path

from onemind_daemon.adapters.audience import SETTINGS_FAULTS
from onemind_daemon.adapters.openclaw import config
from onemind_daemon.text.encoding import javascript_length

_IN_ORDER = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md", "MEMORY.md")
_DEFAULTS = {"bootstrapMaxChars": 20_000, "bootstrapTotalMaxChars": 60_000}
_OF_USER = 4_000
"""No setting raises it."""


def room_for(workspace: Path, wanted: str) -> int:
    """Each file has a limit, and gets no more than those before it have left of the total."""
    each, left = _limits(workspace)
    room = {name: min(each, _OF_USER) if name == "USER.md" else each for name in _IN_ORDER}
    for name in _IN_ORDER[: _IN_ORDER.index(wanted)]:
        with contextlib.suppress(OSError):
            text = (workspace / name).read_bytes().decode(errors="replace") if (workspace / name).is_file() else ""
            left -= min(room[name], javascript_length(text.rstrip()))
    return max(min(room[wanted], left), 0)


def _limits(workspace: Path) -> list[int]:
    chosen = dict(_DEFAULTS)
    with contextlib.suppress(*SETTINGS_FAULTS, OverflowError):
        for settings in config.settings_of_agent(workspace):
            numbers = {key: settings[key] for key in _DEFAULTS if type(settings.get(key)) in (int, float)}
            chosen |= {key: int(number) for key, number in numbers.items() if number > 0}
    return list(chosen.values())
