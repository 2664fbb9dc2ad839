"""Hermes. Each profile is an agent, and its home folder is its workspace."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from onemind_daemon.adapters.activity import Activity
from onemind_daemon.adapters.audience import SETTINGS_FAULTS, Audience, audience_from
from onemind_daemon.adapters.base import Adapter, Discovered, LoadedSkill, Stock, View
from onemind_daemon.adapters.hermes import audience, scanner, sessions, skills
from onemind_daemon.adapters.hermes.config import PLUGIN, EnabledPlugin, settings_of
from onemind_daemon.adapters.hermes.memory import EntryList, entries_in
from onemind_daemon.adapters.hermes.program import PROFILES, root_folder
from onemind_daemon.adapters.hermes.soul import Soul
from onemind_daemon.adapters.hermes.stock import is_stock_soul
from onemind_daemon.adapters.patches import ConfigPatch, Launcher, plugin_files
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.errors import Problem
from onemind_daemon.store import layout
from onemind_daemon.store.home import absolute
from onemind_daemon.store.settings import Agent
from onemind_daemon.text.encoding import decode

_PROFILE_NAME = re.compile("[a-z0-9][a-z0-9_-]{0,63}")
_LISTS = {"memories/MEMORY.md": ("memory_char_limit", 2200), "memories/USER.md": ("user_char_limit", 1375)}
"""The key of each one's budget under `memory` in config.yaml, and its default."""


class Hermes(Adapter):
    framework = "hermes"
    first_step = "Restart Hermes, and its gateway if you run one, then send it a message."
    places = (
        ("MEMORY.md", "memories/MEMORY.md"),
        ("PROFILE.md", "memories/USER.md"),
        *((area, area) for area in ("SOUL.md", layout.TEAM, layout.SKILLS)),
    )
    skill_archive = skills.ARCHIVE
    loaded_files = tuple(_LISTS)
    briefed_files = ("PROFILE.md", "MEMORY.md")
    activity_files = (sessions.DATABASE, f"{sessions.DATABASE}-wal")
    chat_records = (f"{sessions.DATABASE}*", "sessions", "logs")
    own_channels = ("cli", "tui", "desktop", "acp")

    def discover(self) -> list[Discovered]:
        root = root_folder()
        is_used = any((root / name).exists() for name in ("config.yaml", "SOUL.md", sessions.DATABASE))
        found = [Discovered(self.framework, root, self.framework)] if is_used else []
        for folder in sorted(root.glob(f"{PROFILES}/*/")):
            if folder.is_dir() and _PROFILE_NAME.fullmatch(folder.name):
                found.append(Discovered(folder.name, absolute(folder), self.framework))
        return found

    def creation_command(self, name: str) -> list[str]:
        return ["hermes", "setup"] if name == self.framework else ["hermes", "profile", "create", name]

    def may_hold_workspace(self, relative: str) -> bool:
        return relative.startswith(f"{PROFILES}/")

    def view(self, relative: str, agent: str) -> View | None:
        return EntryList(agent) if relative in _LISTS else Soul() if relative == "SOUL.md" else None

    def room_for(self, workspace: Path, relative: str) -> int | None:
        if relative not in _LISTS:
            return None
        key, default = _LISTS[relative]
        try:
            room = int((settings_of(workspace).get("memory") or {}).get(key, default))
        except (*SETTINGS_FAULTS, OverflowError):
            return None
        return room if room > 0 else None

    def unlisted(self, agent: Agent, names: list[str], name: str, lines: list[str]) -> list[str]:
        found = look(agent.folder / (self.place_of(name) or name))
        return EntryList(*names).lacking(lines, found.data if isinstance(found, Found) else b"")

    def refusals(self, location: Path, relative: str, data: bytes, shared: bytes) -> list[Problem]:
        if relative in _LISTS:
            return scanner.objections_to_entries(location, entries_in(data))
        return scanner.objections_to_soul(location, decode(data)[0], decode(shared)[0]) if relative == "SOUL.md" else []

    def stock(self, name: str, data: bytes) -> Stock | None:
        return Stock.TEMPLATE if name == "SOUL.md" and is_stock_soul(data) else None

    def team_folder(self) -> Path:
        return absolute(root_folder() / layout.TEAM)

    def is_private(self, relative: str) -> bool:
        """Settings, hooks and plugins there run code, and a release may add more."""
        return not relative.startswith("workspace/")

    def private_folders(self) -> list[Path]:
        return [root_folder(), absolute("~/.hermes")]

    def ships_skill(self, workspace: Path, name: str, skill_file: bytes) -> bool:
        return name in skills.managed(workspace)

    def from_hubs(self, workspace: Path, folders: Sequence[str]) -> set[str]:
        return skills.from_its_hub(workspace).intersection(folders) | super().from_hubs(workspace, folders)

    def nested_skills(self, workspace: Path) -> list[Path]:
        return skills.in_categories(workspace)

    def loaded_skills(self, workspace: Path) -> Iterable[LoadedSkill]:
        return skills.loaded(workspace)

    def patches(self, agent: Agent, launcher: Launcher) -> list[ConfigPatch]:
        plugin = plugin_files(self.framework, agent.folder / "plugins" / PLUGIN, launcher)
        return [*plugin, EnabledPlugin(agent.folder / "config.yaml")]

    def audience(self, workspace: Path) -> Audience:
        return audience_from(audience.admitted, workspace)

    def audience_files(self, workspace: Path) -> list[Path]:
        return audience.files(workspace)

    def activity(self, workspace: Path, cursor: int, unfinished: Sequence[int] = ()) -> Activity:
        return sessions.read_activity(workspace, cursor)
