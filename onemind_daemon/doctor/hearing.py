"""Whether each agent's plugin or hooks really run. A framework may skip them in silence."""

from collections.abc import Iterator

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.bridge.chats import CONSOLE, HEADLESS
from onemind_daemon.bridge.upkeep import bridge_on_trial
from onemind_daemon.doctor.findings import Finding, Patient, ok, skipped, warning
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store.clock import ago
from onemind_daemon.store.manifest import Access

_LEEWAY_S = 6 * 3600
"""A turn may take that long after its briefing."""
_FIRST_PROMPT_S = 60
"""A session that was in use for so long has had a prompt. Codex may trust one of our hooks and not another."""


def briefings(patient: Patient) -> Iterator[Finding]:
    if not patient.setup.agents:
        yield skipped("It needs an agent.")
    with reader_for(patient.home) as reader, bridge_on_trial(reader) as bridge:
        here = [event for event in bridge.stream.channels() if event.machine == bridge.machine]
        for agent in patient.setup.agents:
            adapter, briefed = ADAPTERS[agent.framework], bridge.last_briefed(agent.name)
            heard = max((event.time for event in here if event.agent == agent.name), default=0)
            fetched = f"last fetched a briefing {ago(briefed)}" if briefed else "has never fetched a briefing"
            message = f"{agent.name} {fetched}, and {f'was last heard {ago(heard)}' if heard else 'was never heard'}."
            used = adapter.last_used(agent.folder) or (heard if adapter.activity_files else 0)
            is_recorded = reader.manifest.entry(agent.name).access is Access.FULL
            is_recorded &= bridge.rules.covers(agent.name, CONSOLE) and bridge.rules.covers(agent.name, HEADLESS)
            in_touch = max(briefed, heard) if adapter.is_coding else briefed  # only its hooks can make it heard
            is_unheard = is_recorded and used > max(heard + _LEEWAY_S, briefed + _FIRST_PROMPT_S)
            if used > (in_touch + _LEEWAY_S if briefed else 0) or (adapter.is_coding and is_unheard):
                remedy = adapter.first_step or adapter.why_hooks_are_skipped
                yield warning(f"{message} It was in use {ago(used)}, so it may be skipping OneMind's part.", remedy)
            else:
                yield ok(message)
