"""What the manifest lets an agent do through a command or a tool."""

from onemind_daemon.errors import Refusal
from onemind_daemon.store.manifest import Access, Manifest


def require_reader(manifest: Manifest, agent: str) -> None:
    _require(manifest, agent, Access.FULL, Access.READ_ONLY)


def require_writer(manifest: Manifest, agent: str) -> None:
    _require(manifest, agent, Access.FULL)


def require_agent(manifest: Manifest, agent: str) -> None:
    _require(manifest, agent, *Access)


def _require(manifest: Manifest, agent: str, *allowed: Access) -> None:
    if manifest.name_of(agent) not in manifest.agents:
        raise Refusal(f"There is no agent named {agent}.", f"The store has: {', '.join(manifest.agents) or 'none'}.")
    if (access := manifest.entry(agent).access) not in allowed:
        raise Refusal(f"{agent} has {access.value} access.", "Change its `access` in manifest.json if that is wrong.")
