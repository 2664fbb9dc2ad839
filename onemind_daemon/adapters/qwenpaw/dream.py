"""What QwenPaw's nightly job, Auto-Dream, reads, and how the files that it writes name their sources."""

import posixpath
import re
from pathlib import Path

from onemind_daemon.adapters.audience import SETTINGS_FAULTS, settings_in
from onemind_daemon.text.json_edits import value_at

INPUT = re.compile(r"memory/\d{4}-\d\d-\d\d(/.+)?\.md")
_WIKILINK = re.compile(r"\[\[([^\[\]|#\n]++)[^\[\]\n]*+\]\]")
"""Such as `[[memory/2026-01-02/trip.md#Hotel|the booking]]`."""


def daily_folder(workspace: Path) -> str | None:
    keys = ["running", "reme_light_memory_config", "daily_dir"]
    try:
        return _as_path(value_at(settings_in(workspace / "agent.json"), keys, "memory"))
    except SETTINGS_FAULTS:
        return None


def links_in(text: str) -> list[str]:
    return [_as_path(target) for target in _WIKILINK.findall(text)]


def _as_path(written: str) -> str:
    return posixpath.normpath(written.strip().replace("\\", "/"))
