"""Plugins with which people share skills and conversations by hand. OneMind's does their job."""

import contextlib
import re
from pathlib import Path

_SIGNS = re.compile(rb"(?i)skills?[_-]catalog|channel[_-]bridge|current_context\.md|machine_identity")


def old_plugins(plugins: Path) -> list[Path]:
    folders = (file.parent for file in sorted(plugins.glob("*/plugin.json")))
    return [each for each in folders if each.name != "onemind" and each.suffix != ".disabled" and _has_sign(each)]


def _has_sign(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        files = (folder / "plugin.json", *folder.glob("*.py"))
        return bool(_SIGNS.search(folder.name.encode(errors="replace"))) or any(
            _SIGNS.search(f.read_bytes()) for f in files
        )
    return False
