"""What the manifest lets an agent do through a command or a tool. With no path, the question is about the memory."""

from onemind_daemon.errors import Refusal
from onemind_daemon.store.manifest import Manifest


def require_reader(manifest: Manifest, agent: str, path: str = "") -> None:
    _require(manifest, agent, manifest.entry(agent).access.gets(path))


def require_writer(manifest: Manifest, agent: str, path: str = "") -> None:
    _require(manifest, agent, manifest.entry(agent).access.gives(path))


def require_agent(manifest: Manifest, agent: str) -> None:
    if manifest.name_of(agent) not in manifest.agents:
        raise Refusal(f"There is no agent named {agent}.", f"The store has: {', '.join(manifest.agents) or 'none'}.")


def _require(manifest: Manifest, agent: str, is_allowed: bool) -> None:
    require_agent(manifest, agent)
    if not is_allowed:
        cause = f"{agent} has {manifest.entry(agent).access.value} access."
        raise Refusal(cause, "If that is wrong, the user can change it with `onemind agent access`.")
