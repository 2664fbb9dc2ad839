"""A workspace's skill.json. Only `enabled` is ours; the rest, which may hold secrets, stays as it is."""

import contextlib
import errno
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onemind_daemon.adapters.base import Settings
from onemind_daemon.disk.door import Door, Overtaken
from onemind_daemon.disk.reading import Found, Link, Unreadable, look
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.text.encoding import decode, require_text
from onemind_daemon.text.json_edits import updated
from onemind_daemon.text.lenient_json import Unparsable, parse_object

NAME = "skill.json"

_MARK = "managed_by"
"""QwenPaw keeps unknown top-level keys, and loses them when it starts the file afresh."""
_ALL_CHANNELS = ["all"]
_SETTINGS = ("channels", "preload", "tags", "installed_from")


@contextlib.contextmanager
def opened(workspace: Path, door: Door, rescue: Rescue) -> Iterator["SkillJson"]:
    with door.locked(workspace / f".{NAME}.lock"):
        yield SkillJson(workspace / NAME, door, rescue)


class SkillJson:
    def __init__(self, path: Path, door: Door, rescue: Rescue) -> None:
        self._path, self._door, self._rescue = path, door, rescue
        door.recover(path, rescue.keep)
        self._found = self._look()
        sound = _parsed(self._found)
        self._is_sound = sound is not None
        self._content = sound or {"schema_version": "workspace-skill-manifest.v1", "version": 0, "skills": {}}
        self._unchanged = json.dumps(self._content)
        self._skills: dict[str, Any] = self._content["skills"]
        self.was_reset = _MARK not in self._content

    @property
    def enabled(self) -> dict[str, bool]:
        return {name: bool(entry.get("enabled")) for name, entry in self._entries()}

    @property
    def settings(self) -> dict[str, Settings]:
        return {name: settings for name, entry in self._entries() if (settings := _settings_in(entry))}

    def _entries(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """A malformed one counts as missing, as it does for QwenPaw, which mends it."""
        return ((name, entry) for name, entry in self._skills.items() if isinstance(entry, dict))

    def _entry(self, name: str) -> dict[str, Any]:
        if not isinstance(entry := self._skills.get(name), dict):
            entry = self._skills[name] = {}
        return entry

    def _look(self) -> Found | None:
        found = look(self._path)
        if isinstance(found, Link | Unreadable):
            raise OSError(errno.EIO, "it is not a readable file")
        if found and found.in_flux:
            raise BlockingIOError
        return found

    def limit_in(self, settings: Settings) -> Settings:
        return {key: value for key, value in settings.items() if key == "channels"}

    def give(self, name: str, settings: Settings) -> None:
        if settings:
            self._entry(name).update(settings)

    def carry_over(self, old: str, new: str, remembered: Settings) -> None:
        entry, own = dict(self._entries()).get(old, remembered), self.settings.get(new, {})
        if entry and own.items() <= entry.items():
            self._skills.pop(old, None)
            self.give(new, entry)

    def save(self, enabled: dict[str, bool]) -> None:
        before = self.enabled
        for name, on in enabled.items():
            if on != before.get(name, False):
                self._entry(name)["enabled"] = on
        if self._skills:
            self._content[_MARK] = "onemind"
        if json.dumps(self._content) != self._unchanged:
            version = self._content.get("version")
            self._content["version"] = max(version + 1 if isinstance(version, int) else 0, int(time.time() * 1000))
            self._write()

    def _write(self) -> None:
        """A person's editor does not take the lock. If it has saved meanwhile, we start over."""
        text, style = decode(self._found.data if self._found and self._is_sound else b"")
        keep = self._rescue.keep_recent if self._is_sound else self._rescue.keep
        try:
            self._door.edit(self._path, self._found, data := style.encode(updated(text, self._content)), keep, 0o600)
        except Overtaken:
            raise BlockingIOError from None
        self._found, self._is_sound, self._unchanged = self._look(), True, json.dumps(self._content)
        if not self._door.is_idle and not (self._found and self._found.data == data):
            raise BlockingIOError


def _settings_in(entry: dict[str, Any]) -> Settings:
    """An edit in the console leaves a `config`, if only an empty one."""
    chosen = (key for key in _SETTINGS if entry.get(key) and entry[key] != _ALL_CHANNELS)
    return {key: entry[key] for key in (*chosen, "config") if key in entry}


def _parsed(found: Found | None) -> dict[str, Any] | None:
    with contextlib.suppress(Unparsable):
        content = parse_object(require_text(found.data if found else b""), foreign=True)
        if found and isinstance(content.setdefault("skills", {}), dict):
            return content
    return None
