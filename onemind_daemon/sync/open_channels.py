"""An agent that strangers can reach is skills-only until the user decides. The manifest says so, for all machines."""

from collections.abc import Collection, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from onemind_daemon.adapters import audience_files_of, audience_of
from onemind_daemon.store.layout import MANIFEST
from onemind_daemon.store.manifest import Access, Manifest
from onemind_daemon.store.names import entry_in
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync import manifest_edits
from onemind_daemon.sync.context import Context


def close_agents(context: Context, manifest: Manifest) -> bool:
    """Returns whether it has changed the manifest."""
    found = list(_open_agents(context, manifest))
    for name, channel in found:
        manifest_edits.edit(context, partial(close, name, channel))
        context.timers.wake(MANIFEST, 0)
        context.log("closed", agent=name, channel=channel)
    return bool(found)


def close(agent: str, channel: str, content: dict[str, Any]) -> None:
    entry = entry_in(content, agent)
    entry.update(access=Access.SKILLS_ONLY.value, open_channel=channel)


def _open_agents(context: Context, manifest: Manifest) -> Iterator[tuple[str, str]]:
    if not context.journal.count_records(MANIFEST):
        return  # the user's answer may be in a manifest that has yet to be read
    for agent in (agent for agent in context.agents if manifest.entry(agent.name).is_undecided):
        if channel := audience_of(agent.framework, agent.folder).surely_open:
            yield agent.name, channel


def may_have_changed(context: Context, hints: Collection[Path]) -> bool:
    files = (file for agent in context.agents for file in settings_of(agent))
    return any(file in hints or any(hint.parent == file for hint in hints) for file in files)


@cache
def settings_of(agent: Agent) -> list[Path]:
    return audience_files_of(agent.framework, agent.folder)
