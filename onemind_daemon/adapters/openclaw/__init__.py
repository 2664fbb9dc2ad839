"""OpenClaw. It refuses links, so it gets real files.

Its tools come from a plugin: an MCP server would be offered to all its agents and in all their chats, under one name.
"""

from pathlib import Path

from onemind_daemon.adapters.audience import Audience, audience_from
from onemind_daemon.adapters.base import Adapter, Discovered, Stock
from onemind_daemon.adapters.openclaw import audience, budget, config, sessions
from onemind_daemon.adapters.openclaw.machine_files import is_machine_file
from onemind_daemon.adapters.openclaw.stock import stock_of
from onemind_daemon.adapters.patches import ConfigPatch, Launcher, plugin_files
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.home import absolute
from onemind_daemon.store.settings import Agent, Attach

_PRIVATE = ("boot.md", "bootstrap.md", "heartbeat.md", "hooks")


class OpenClaw(Adapter):
    framework = "openclaw"
    first_step = "Restart OpenClaw's gateway, then send it a message."
    first_run_file = "BOOTSTRAP.md"
    places = tuple((area, "USER.md" if area == "PROFILE.md" else place) for area, place in Adapter.places)
    loaded_files = ("MEMORY.md", "USER.md")
    search_tool = "shared_memory_search"

    def room_for(self, workspace: Path, relative: str) -> int | None:
        return budget.room_for(workspace, relative) if relative in ("MEMORY.md", "USER.md") else None

    def discover(self) -> list[Discovered]:
        try:
            folders = config.workspaces(config.state_folder())
        except (OSError, ValueError, LookupError, AttributeError, TypeError, RecursionError) as error:
            cause = f"OpenClaw's list of agents, {config.file_in(config.state_folder())}, cannot be read ({error})."
            raise Refusal(cause, "Correct it, or name each agent with `onemind agent add`.") from None
        return [
            Discovered(self.framework if id == config.MAIN else id, folder, self.framework)
            for id, folder in sorted(folders.items(), key=lambda item: item[0] != config.MAIN)
            if folder.is_dir()
        ]

    def creation_command(self, name: str) -> list[str]:
        return ["openclaw", "setup"] if name == self.framework else ["openclaw", "agents", "add", name]

    def may_hold_workspace(self, relative: str) -> bool:
        """Further agents' workspaces are made inside `agents.defaults.workspace`."""
        return relative != "." and "/" not in relative and relative not in self.areas

    def stock(self, name: str, data: bytes) -> Stock | None:
        return stock_of(data) if name in layout.PERSONA_FILES else None

    def is_private(self, relative: str) -> bool:
        """These are run without anyone asking."""
        return relative.partition("/")[0].casefold() in _PRIVATE

    def private_folders(self) -> list[Path]:
        return [config.state_folder(), absolute("~/.openclaw")]

    def patches(self, agent: Agent, launcher: Launcher) -> list[ConfigPatch]:
        """One plugin serves all the agents of a state folder."""
        if not (state := config.state_of(agent.folder)).is_dir():
            return []
        plugin = plugin_files(self.framework, state / "extensions" / config.PLUGIN, launcher)
        return [*plugin, config.EnabledPlugin(config.file_in(state))]

    def chats_elsewhere(self, workspace: Path) -> list[Path]:
        return sessions.records(workspace)

    def last_used(self, workspace: Path) -> float:
        return sessions.last_spoken(workspace)

    def audience(self, workspace: Path) -> Audience:
        return audience_from(audience.admitted, workspace)

    def audience_files(self, workspace: Path) -> list[Path]:
        return audience.files(workspace)

    def machine_file(self, path: str, location: Path) -> bool:
        return is_machine_file(path, location)

    def objection(self, attach: Attach) -> str | None:
        is_link = attach in (Attach.SYMLINK, Attach.HARDLINK)
        return "OpenClaw leaves linked files out of its prompt" if is_link else None
