"""QwenPaw. Version 2.2 skips symlinked prompt files and cannot edit linked skills, so it gets real files."""

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from onemind_daemon.adapters import skill_hubs
from onemind_daemon.adapters.activity import Activity
from onemind_daemon.adapters.audience import Audience, audience_from
from onemind_daemon.adapters.base import Discovered, Stock, Switches, View
from onemind_daemon.adapters.distiller import Distiller
from onemind_daemon.adapters.patches import ConfigPatch, Launcher, plugin_files
from onemind_daemon.adapters.qwenpaw import audience, chats, dream, skill_json
from onemind_daemon.adapters.qwenpaw.daily_note import DailyNote
from onemind_daemon.adapters.qwenpaw.old_plugins import old_plugins
from onemind_daemon.adapters.qwenpaw.stock import stock_of
from onemind_daemon.disk.door import Door
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import absolute
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.settings import Agent, Attach
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.lenient_json import parse_object

_DAILY_NOTE = re.compile(r"memory/(\d{4}-\d\d-\d\d)\.md")
_INTERESTS = re.compile(r"memory/\d{4}-\d\d-\d\d/interests\.yaml")
"""Each agent's nightly job writes its own, to choose what to bring up unasked."""
_IDENTITY_SECTION = re.compile(r"^#+ *(Identity|Identitas|身份|Личность)\s*$", re.MULTILINE)
_BUILT_IN = re.compile(rb"""(?m)^[ \t]*builtin_skill_version:[ \t"']*([\w.+-]+)""")
_PRIVATE = re.compile(
    r"(agent|skill|chats|jobs)\.json|history\.db.*|credentials\.yaml|bootstrap\.md|mem_\w+"
    r"|sessions|state|checkpoints|drivers|media|resource|tool_results|dialog",
    re.IGNORECASE,
)


def working_dir() -> Path:
    legacy = absolute("~/.copaw")
    return absolute(os.environ.get("QWENPAW_WORKING_DIR") or (legacy if legacy.exists() else "~/.qwenpaw"))


def _working_dir_of(workspace: Path) -> Path:
    return workspace.parent.parent if workspace.parent.name == "workspaces" else working_dir()


class QwenPaw(Distiller):
    framework = "qwenpaw"
    first_step = "Restart QwenPaw, then send it a message."
    first_run_file, first_run_mark = "BOOTSTRAP.md", ".bootstrap_completed"
    switches_file = skill_json.NAME
    activity_files = (chats.CHATS, chats.HISTORY, f"{chats.HISTORY}-wal")
    chat_records = (chats.CHATS, f"{chats.HISTORY}*", "sessions", "dialog", "tool_results", "checkpoints", "mem_*")
    own_digest = "digest"

    def discover(self) -> list[Discovered]:
        """By the registry: a workspace may be anywhere, and a deleted agent's folder stays behind."""
        registry = working_dir() / os.environ.get("QWENPAW_CONFIG_FILE", "config.json")
        try:
            profiles = parse_object(decode(registry.read_bytes())[0]).get("agents", {}).get("profiles", {})
            folders = {name: absolute(profile["workspace_dir"]) for name, profile in profiles.items()}
        except FileNotFoundError:
            return []
        except (OSError, ValueError, LookupError, AttributeError, TypeError) as error:
            remedy = "Correct it, or name each agent with `onemind agent add`."
            raise Refusal(f"QwenPaw's list of agents, {registry}, cannot be read ({error}).", remedy) from None
        return [
            Discovered(self.framework if name == "default" else name, folder, self.framework)
            for name, folder in sorted(folders.items(), key=lambda item: item[0] != "default")
            if folder.is_dir()
        ]

    def creation_command(self, name: str) -> list[str]:
        if name == self.framework:
            return ["qwenpaw", "init"]
        return ["qwenpaw", "agents", "create", "--name", name, "--agent-id", name]

    def view(self, relative: str, agent: str) -> View | None:
        return DailyNote(match[1]) if (match := _DAILY_NOTE.fullmatch(relative)) else None

    def daily_folder(self, workspace: Path) -> str | None:
        return dream.daily_folder(workspace)

    def is_distilled(self, path: str) -> bool:
        return bool(dream.INPUT.fullmatch(path))

    def links_in(self, text: str) -> list[str]:
        return dream.links_in(text)

    def stock(self, name: str, data: bytes) -> Stock | None:
        return stock_of(name, data)

    def names_the_agent(self, profile: str) -> bool:
        return bool(_IDENTITY_SECTION.search(profile))

    def ships_skill(self, workspace: Path, name: str, skill_file: bytes) -> bool:
        return bool(self.release_of_skill(skill_file))

    def was_installed(self, workspace: Path, folder: str) -> bool:
        return (self.skill_pool(workspace) / folder).is_dir() or super().was_installed(workspace, folder)

    def from_hubs(self, workspace: Path, folders: Sequence[str]) -> set[str]:
        """Also from a zip file, and by way of its pool."""
        records = (skill_hubs.entries_in(root / skill_json.NAME) for root in (workspace, self.skill_pool(workspace)))
        entries = (entry for record in records for entry in record.items())
        noted = {name for name, entry in entries if isinstance(entry, dict) and entry.get("installed_from")}
        return noted.intersection(folders) | super().from_hubs(workspace, folders)

    def skill_pool(self, workspace: Path) -> Path:
        return _working_dir_of(workspace) / "skill_pool"

    def release_of_skill(self, skill_file: bytes) -> str:
        return stated[1].decode() if (stated := _BUILT_IN.search(skill_file)) else ""

    def is_private(self, relative: str) -> bool:
        return bool(_PRIVATE.fullmatch(relative.partition("/")[0]))

    def private_folders(self) -> list[Path]:
        folders = dict.fromkeys([working_dir(), absolute("~/.qwenpaw"), absolute("~/.copaw")])
        return [*folders, *(folder.with_name(f"{folder.name}.secret") for folder in folders)]

    def patches(self, agent: Agent, launcher: Launcher) -> list[ConfigPatch]:
        """One plugin serves all the agents of a working folder."""
        folder = _working_dir_of(agent.folder)
        return plugin_files(self.framework, folder / "plugins/onemind", launcher) if folder.is_dir() else []

    def old_plugins(self, workspace: Path) -> list[Path]:
        return old_plugins(_working_dir_of(workspace) / "plugins")

    def activity(self, workspace: Path, cursor: int, unfinished: Sequence[int] = ()) -> Activity:
        return chats.read_activity(workspace, cursor, unfinished)

    def audience(self, workspace: Path) -> Audience:
        return audience_from(audience.admitted, workspace)

    def audience_files(self, workspace: Path) -> list[Path]:
        return audience.files(workspace)

    def machine_file(self, path: str, location: Path) -> bool:
        return bool(_INTERESTS.fullmatch(path))

    def is_direct(self, chat: str) -> bool:
        return bool(chats.DIRECT.fullmatch(chat))

    def objection(self, attach: Attach) -> str | None:
        return "QwenPaw 2.2 leaves symlinked files out of its prompt" if attach is Attach.SYMLINK else None

    def switches(self, workspace: Path, door: Door, rescue: Rescue) -> AbstractContextManager[Switches]:
        return skill_json.opened(workspace, door, rescue)
