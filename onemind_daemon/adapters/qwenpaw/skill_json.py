"""A workspace's skill.json. Only `enabled` is ours; the rest, which may hold secrets, stays as it is."""

import contextlib
import errno
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onemind_daemon.disk import settings_files, system
from onemind_daemon.disk.reading import Found, Link, Unreadable, look
from onemind_daemon.disk.settings_files import Rescue
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.lenient_json import Unparsable, parse_object

NAME = "skill.json"

_MARK = "managed_by"
"""QwenPaw keeps unknown top-level keys, and loses them when it starts the file afresh."""


@contextlib.contextmanager
def opened(workspace: Path, rescue: Rescue) -> Iterator["SkillJson"]:
    with system.locked(workspace / f".{NAME}.lock"):
        yield SkillJson(workspace / NAME, rescue)


class SkillJson:
    def __init__(self, path: Path, rescue: Rescue) -> None:
        self._path, self._rescue = path, rescue
        found = self._look()
        self._on_disk = found.data if found else None
        self._content = self._parse(found)
        self._unchanged = json.dumps(self._content)
        self._skills: dict[str, Any] = self._content["skills"]
        self.was_reset = _MARK not in self._content
        self.enabled = {name: bool(entry.get("enabled")) for name, entry in self._skills.items()}

    def _look(self) -> Found | None:
        found = look(self._path)
        if isinstance(found, Link | Unreadable):
            raise OSError(errno.EIO, "it is not a readable file")
        if found and found.in_flux:
            raise BlockingIOError
        return found

    def _parse(self, found: Found | None) -> dict[str, Any]:
        if found:
            with contextlib.suppress(Unparsable):
                content = parse_object(decode(found.data)[0])
                skills = content.setdefault("skills", {})
                if isinstance(skills, dict) and all(isinstance(entry, dict) for entry in skills.values()):
                    return content
            self._rescue(self._path, found.data)
        return {"schema_version": "workspace-skill-manifest.v1", "version": 0, "skills": {}}

    def carry_over(self, old: str, new: str) -> None:
        if old in self._skills and new not in self._skills:
            self._skills[new] = self._skills.pop(old)
            self.enabled[new] = self.enabled.pop(old)

    def save(self, enabled: dict[str, bool]) -> None:
        for name, on in enabled.items():
            if on != self.enabled.get(name, False):
                self._skills.setdefault(name, {})["enabled"] = on
        if self._skills:
            self._content[_MARK] = "onemind"
        if json.dumps(self._content) != self._unchanged:
            version = self._content.get("version")
            self._content["version"] = max(version + 1 if isinstance(version, int) else 0, int(time.time() * 1000))
            self._write(json.dumps(self._content, indent=2, ensure_ascii=False).encode())

    def _write(self, data: bytes) -> None:
        """A person's editor does not take the lock. If it has saved meanwhile, we start over."""
        settings_files.recover(self._path, self._rescue)
        found = self._look()
        is_as_read = (found.data if found else None) == self._on_disk
        if not (is_as_read and settings_files.replace_if_unchanged(self._path, found, data, self._rescue, 0o600)):
            raise BlockingIOError
        self._on_disk = data
