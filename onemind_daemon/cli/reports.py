"""status and conflicts."""

import contextlib
import json
import sys
import time
from pathlib import Path

import click
import msgspec

from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import counted, json_option, print_json, print_problems, print_table, say, who
from onemind_daemon.cli.sizes import size_lines
from onemind_daemon.daemon.presence import SyncthingStatus
from onemind_daemon.daemon.status import AgentStatus, MachineStatus, Status, read_status
from onemind_daemon.errors import HOW_TO_START
from onemind_daemon.store.clock import ago, iso_time, seconds_of
from onemind_daemon.store.home import Home
from onemind_daemon.store.machines import all_machines

_WATCH_EVERY_S = 1.0
_FILES_ARE = {"hardlink": "hard links", "symlink": "symlinks"}
_IN_STEP = {"ok": "yes", "behind": "not yet", "broken": "no"}
_TO_REVIEW = {
    "skill": "edit of a skill",
    "chat": "save from a chat with others",
    "grant": "wider access",
    "code": "skill that runs commands",
}
NO_CONFLICTS = "No open conflicts. `onemind review` has the smaller questions."


@click.command(cls=Command)
@click.option("--watch", "-w", is_flag=True, help="Show it again whenever it changes, until Ctrl-C.")
@json_option
def status(watch: bool, as_json: bool) -> None:
    """Show whether OneMind is running, and whether anything needs you.

    It lists the store, your machines, this machine's agents, and each problem with its remedy.
    """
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


def _has_left(state: Status) -> bool:
    if state.agents or state.daemon.running or any(machine.this for machine in state.machines):
        return False
    return any(each.retired and each.card.name == state.machine for each in all_machines(Path(state.store.path)))


def _print_status(state: Status) -> None:
    store = state.store
    if _has_left(state):
        say("OneMind was taken off this machine, and syncs nothing here. To come back, run `onemind up`.")
        say(f"The store is still in {store.path}.")
        print_problems(state.problems)
        return
    waiting = f", {store.waiting} still to sync" if store.waiting else ""
    daemon = f"running (pid {state.daemon.pid})" if state.daemon.running else f"stopped. {HOW_TO_START}"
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
        kinds = ", ".join(f"{_TO_REVIEW.get(kind, kind)}: {count}" for kind, count in sorted(state.to_review.items()))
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
    rows = [
        (
            a.name,
            a.framework,
            _FILES_ARE.get(a.attach, "copies"),
            _IN_STEP[a.links],
            a.level,
            a.files,
            len(a.skills),
            a.workspace,
        )
        for a in agents
    ]
    print_table(("Agent", "Framework", "Files are", "In step", "Access", "Files", "Skills", "Workspace"), rows)
    say(*(f"{agent.name} has copies instead of links: {agent.fallback}." for agent in agents if agent.fallback))


@click.command(cls=Command)
@json_option
def conflicts(as_json: bool) -> None:
    """List the places where agents disagree.

    Two agents may have rewritten the same line, for example. Both texts are kept until you choose one with
    `onemind resolve`.
    """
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
        say("Settle them with `onemind resolve`." if found else NO_CONFLICTS)
    sys.exit(1 if found else 0)
