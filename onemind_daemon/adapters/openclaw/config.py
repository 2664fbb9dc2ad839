"""openclaw.json: where each agent's workspace is, and the plugin's entry."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onemind_daemon.adapters.audience import SETTINGS_FAULTS
from onemind_daemon.adapters.patches import ConfigPatch
from onemind_daemon.store.home import absolute
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.json_edits import drop, put, value_at
from onemind_daemon.text.lenient_json import parse_object

NAME = "openclaw.json"
PLUGIN = "onemind"
MAIN = "main"

_ENTRY, _ALLOWED = ("plugins", "entries", PLUGIN), ("plugins", "allow")


def state_folder() -> Path:
    profile = os.environ.get("OPENCLAW_PROFILE") or "default"
    name = ".openclaw" if profile == "default" else f".openclaw-{profile}"
    usual = Path(os.environ.get("OPENCLAW_HOME") or "~", name)
    return absolute(os.environ.get("OPENCLAW_STATE_DIR") or usual)


def file_in(state: Path) -> Path:
    chosen = os.environ.get("OPENCLAW_CONFIG_PATH")
    return absolute(chosen) if chosen and state == state_folder() else state / NAME


def state_of(workspace: Path) -> Path:
    return next((folder for folder in workspace.parents if (folder / NAME).exists()), state_folder())


def settings(state: Path) -> dict[str, Any]:
    return _read(file, []) if (file := file_in(state)).exists() else {}


def files_of(state: Path) -> list[Path]:
    """openclaw.json, and the files that it includes, as far as they can be read."""
    files: list[Path] = []
    with contextlib.suppress(*SETTINGS_FAULTS):
        _read(file_in(state), files)
    return list(dict.fromkeys(files))


def _agents(config: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By id. Without a list of agents there is one."""
    listed = {entry["id"]: entry for entry in value_at(config, ("agents", "list"), [])}
    return {id.lower(): entry for id, entry in (value_at(config, ("agents", "entries"), {}) or listed).items()} or {
        MAIN: {}
    }


def default_agents(config: dict[str, Any]) -> set[str]:
    """Where none is marked, releases differ on whether it is the first or `main`."""
    agents = _agents(config)
    return {id for id, entry in agents.items() if entry.get("default")} or {next(iter(agents)), MAIN}


def workspaces(state: Path) -> dict[str, Path]:
    """By agent id."""
    return _workspaces(settings(state), state)


def _workspaces(config: dict[str, Any], state: Path) -> dict[str, Path]:
    entries = _agents(config)
    root = value_at(config, ("agents", "defaults", "workspace"), "")

    def workspace(id: str, entry: dict[str, Any]) -> str | Path:
        if chosen := value_at(entry, ["workspace"], ""):
            return str(chosen)
        if len(entries) == 1 or entry.get("default"):
            return root or os.environ.get("OPENCLAW_WORKSPACE_DIR") or state / "workspace"
        return Path(root, id) if root else state / f"workspace-{id}"

    return {id: absolute(os.path.expandvars(workspace(id, entry))) for id, entry in entries.items()}


def settings_of_agent(workspace: Path) -> list[dict[str, Any]]:
    """The defaults for all agents, and then its own entry."""
    config = settings(state := state_of(workspace))
    own = (_agents(config)[id] for id, folder in _workspaces(config, state).items() if folder == workspace)
    return [value_at(config, ("agents", "defaults"), {}), *own]


def agent_folders(workspace: Path) -> list[Path]:
    """Where the agents with that workspace keep their sessions."""
    config = settings(state := state_of(workspace))
    return [
        absolute(os.path.expandvars(value_at(_agents(config)[id], ["agentDir"], "") or state / "agents" / id / "agent"))
        for id, folder in _workspaces(config, state).items()
        if folder == workspace
    ]


def _read(file: Path, opened: list[Path]) -> dict[str, Any]:
    opened.append(file)
    return dict(_with_includes(parse_object(decode(file.read_bytes())[0], foreign=True), file.parent, opened))


def _with_includes(value: Any, folder: Path, opened: list[Path]) -> Any:
    if not isinstance(value, dict):
        return value
    names = value.get("$include", [])
    merged: Any = {}
    for name in [names] if isinstance(names, str) else names:
        merged = _merged(merged, _read(folder / name, opened))
    return _merged(
        merged, {key: _with_includes(inner, folder, opened) for key, inner in value.items() if key != "$include"}
    )


def _merged(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _merged(earlier.get(key), value) for key, value in later.items()}
    return earlier + later if isinstance(earlier, list) and isinstance(later, list) else later


@dataclass(frozen=True)
class EnabledPlugin(ConfigPatch):
    """An entry that is there already stays as it is: the user may have switched the plugin off."""

    def added_to(self, text: str) -> str:
        config = parse_object(text, foreign=True)
        if not value_at(config, _ENTRY, {}):
            text = put(text, _ENTRY, {"enabled": True, "hooks": {"allowConversationAccess": True}})
        allowed = value_at(config, _ALLOWED, [])
        return put(text, (*_ALLOWED, len(allowed)), PLUGIN) if allowed and PLUGIN not in allowed else text

    def taken_from(self, text: str) -> str:
        config = parse_object(text, foreign=True)
        if value_at(config, _ENTRY, {}):
            text = drop(text, _ENTRY)
        allowed = value_at(config, _ALLOWED, [])
        is_one_of_several = PLUGIN in allowed and len(allowed) > 1  # an empty list would allow every plugin
        return drop(text, (*_ALLOWED, allowed.index(PLUGIN))) if is_one_of_several else text
