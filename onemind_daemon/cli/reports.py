"""status and conflicts."""

import sys
from datetime import UTC, datetime

import click
import msgspec

from onemind_daemon.cli.output import counted, json_option, print_json, print_problems, print_table, say
from onemind_daemon.daemon.status import AgentStatus, iso_time, read_status
from onemind_daemon.store.home import Home


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the daemon, the store, the machines, the agents, and any problems."""
    state = read_status(Home.find())
    if as_json:
        print_json(msgspec.to_builtins(state) | {"conflicts": len(state.conflicts)})
    else:
        store = state.store
        waiting = f", {store.waiting} on their way" if store.waiting else ""
        daemon = f"running (pid {state.daemon.pid})" if state.daemon.running else "stopped; start it with `onemind run`"
        say(f"Daemon  {daemon}")
        say(f"Store   {store.path} ({counted(store.files, 'file') + waiting if store.reachable else 'missing'})", "")
        rows = [(m.name, "this machine" if m.this else _ago(m.last_heard)) for m in state.machines]
        print_table(("Machine", "Last heard"), rows)
        say("")
        print_agents(state.agents)
        say("")
        print_problems(state.problems) if state.problems else say("No problems.")
    sys.exit(1 if state.problems else 0)


def print_agents(agents: list[AgentStatus]) -> None:
    if not agents:
        say("No agents. Run `onemind agent discover`, or `onemind agent add NAME --workspace DIR`.")
        return
    rows = [(a.name, a.framework, a.attach, a.links, a.access, a.files, len(a.skills), a.workspace) for a in agents]
    print_table(("Agent", "Framework", "Attach", "Links", "Access", "Files", "Skills", "Workspace"), rows)
    say(*(f"{agent.name} has mirrors instead of links: {agent.fallback}." for agent in agents if agent.fallback))


def _ago(time: str) -> str:
    minutes = int((datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds() // 60)
    for unit, size in (("day", 1440), ("hour", 60), ("minute", 1)):
        if minutes >= size:
            return f"{counted(minutes // size, unit)} ago"
    return "just now"


@click.command()
@json_option
def conflicts(as_json: bool) -> None:
    """List the open conflicts. Every side of each is kept."""
    found = msgspec.to_builtins(read_status(Home.find()).conflicts)
    for side in (side for conflict in found for side in conflict["sides"]):
        side["time"] = iso_time(side["time"])
    if as_json:
        print_json(found)
    elif not found:
        say("No open conflicts.")
    for conflict in found if not as_json else ():
        say(f"{conflict['id']}  {conflict['kind']}  {conflict['path']}")
        for side in conflict["sides"]:
            who = "/".join(filter(None, (side["machine"], side["agent"])))
            say(f"    {who}, {_ago(side['time'])}: {(side['text'] or '')[:200]}".rstrip(": "))
    sys.exit(1 if found else 0)
