"""status and conflicts."""

import contextlib
import json
import sys
import time

import click
import msgspec

from onemind_daemon.cli.output import counted, json_option, print_json, print_problems, print_table, say, who
from onemind_daemon.cli.sizes import size_lines
from onemind_daemon.daemon.presence import SyncthingStatus
from onemind_daemon.daemon.status import AgentStatus, MachineStatus, Status, read_status
from onemind_daemon.store.clock import ago, iso_time, seconds_of
from onemind_daemon.store.home import Home

_WATCH_EVERY_S = 1.0


@click.command()
@click.option("--watch", "-w", is_flag=True, help="Show it again whenever it changes, until Ctrl-C.")
@json_option
def status(watch: bool, as_json: bool) -> None:
    """Show the daemon, the store, the machines, the agents, and any problems."""
    state = read_status(home := Home.find())
    if watch:
        with contextlib.suppress(KeyboardInterrupt):
            _watch(home, state, as_json)
        return
    print_json(_as_json(state)) if as_json else _print_status(state)
    sys.exit(1 if state.problems else 0)


def _watch(home: Home, state: Status, as_json: bool) -> None:
    shown = None
    while True:
        if (picture := (state, [ago(seconds_of(machine.last_heard)) for machine in state.machines])) != shown:
            if as_json:
                click.echo(json.dumps(_as_json(state)))
            else:
                click.clear()
                _print_status(state)
                say("")
            shown = picture
        time.sleep(_WATCH_EVERY_S)
        state = read_status(home)


def _as_json(state: Status) -> object:
    return msgspec.to_builtins(state) | {"conflicts": len(state.conflicts)}


def _print_status(state: Status) -> None:
    store = state.store
    waiting = f", {store.waiting} on their way" if store.waiting else ""
    daemon = f"running (pid {state.daemon.pid})" if state.daemon.running else "stopped; start it with `onemind up`"
    syncthing = f": {describe_syncthing(state.syncthing)}" if state.syncthing else ""
    say(f"Daemon   {daemon}")
    say(f"Store    {store.path} ({counted(store.files, 'file') + waiting if store.reachable else 'missing'})")
    if state.progress:
        say(f"Syncing  {state.progress.done:,} of {state.progress.total:,} files; commands and small edits go first")
    say(*size_lines(store.size))
    say(f"Carrier  {store.carrier or 'no sync client was recognised'}{syncthing}", "")
    print_machines(state.machines)
    say("")
    print_agents(state.agents)
    say("")
    print_problems([*state.warnings, *state.problems])
    if not state.warnings and not state.problems:
        say("Changes wait for the daemon, or for `onemind sync`." if store.unsynced else "No problems.")
    if state.doubts:
        say(f"{counted(state.doubts, 'doubt')} about what a save meant; see `onemind review`.")
    if state.to_review:
        kinds = ", ".join(f"{kind}: {count}" for kind, count in sorted(state.to_review.items()))
        say(f"{counted(sum(state.to_review.values()), 'item')} to decide on ({kinds}); see `onemind review`.")


def describe_syncthing(about: SyncthingStatus) -> str:
    parts = [about.state, f"connected to {', '.join(about.connected) or 'no device'}"]
    if about.connected and about.disconnected:
        parts.append(f"not to {', '.join(about.disconnected)}")
    if about.to_download:
        parts.append(f"{counted(about.to_download, 'file')} to download")
    return ", ".join(parts)


def print_machines(machines: list[MachineStatus]) -> None:
    rows = [
        (m.name, "this machine" if m.this else ago(seconds_of(m.last_heard)), m.state, m.version, m.id)
        for m in machines
    ]
    print_table(("Machine", "Last heard", "State", "Version", "Id"), rows)


def print_agents(agents: list[AgentStatus]) -> None:
    if not agents:
        say("No agents. Run `onemind agent discover`, or `onemind agent add NAME --workspace DIR`.")
        return
    rows = [(a.name, a.framework, a.attach, a.links, a.access, a.files, len(a.skills), a.workspace) for a in agents]
    print_table(("Agent", "Framework", "Attach", "Links", "Access", "Files", "Skills", "Workspace"), rows)
    say(*(f"{agent.name} has mirrors instead of links: {agent.fallback}." for agent in agents if agent.fallback))


@click.command()
@json_option
def conflicts(as_json: bool) -> None:
    """List the open conflicts. Every side of each is kept."""
    from onemind_daemon.daemon.news import describe

    found = read_status(Home.find()).conflicts
    if as_json:
        listed = msgspec.to_builtins(found)
        for side in (side for conflict in listed for side in conflict["sides"]):
            side["time"] = iso_time(side["time"])
        print_json(listed)
    else:
        for conflict in found:
            say(f"{conflict.id}  {conflict.kind}  {describe(conflict)}")
            for side in conflict.sides:
                if side.text and "\n" not in side.text:
                    say(f"    {who(side.machine, side.agent)}, {ago(side.time)}: {side.text[:200]}")
        say("Settle them with `onemind resolve`." if found else "No open conflicts.")
    sys.exit(1 if found else 0)
