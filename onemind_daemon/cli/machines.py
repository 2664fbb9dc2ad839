"""machine list and retire, and eject."""

import click

from onemind_daemon.cli.command import Command, Group
from onemind_daemon.cli.leaving import ORIGINALS_OR_NOTES, notes_option, wants_notes_taken
from onemind_daemon.cli.output import confirm, counted, json_option, print_json, say, yes_option
from onemind_daemon.cli.reports import print_machines
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.daemon.status import machine_statuses
from onemind_daemon.local.reader import reader_for
from onemind_daemon.local.setup import Setup
from onemind_daemon.store import layout
from onemind_daemon.store.blobs import kept_by
from onemind_daemon.store.clock import ago
from onemind_daemon.store.home import Home
from onemind_daemon.store.machines import all_machines


@click.group(cls=Group)
def machine() -> None:
    """List the machines that share the store, or retire one."""


@machine.command("list")
@json_option
def list_machines(as_json: bool) -> None:
    """List the machines, and when each was last heard from."""
    with reader_for(Home.find()) as reader:
        machines = machine_statuses(all_machines(reader.store), reader.machine_id)
    if as_json:
        print_json(machines)
    else:
        print_machines(machines)


@machine.command()
@click.argument("name")
def retire(name: str) -> None:
    """Stop waiting for a machine that is gone.

    NAME is its name or its id, from `onemind machine list`. This machine takes over its history. If it ever runs
    again, it takes part again, and has lost nothing.
    """
    from onemind_daemon.adoption import leaving

    with synced_engine() as engine:
        gone = leaving.other_machine(engine.store, engine.members.id, name)
        leaving.retire(engine, gone)
    say(f"Retired {gone.card.name}, last heard from {ago(gone.last_heard)}. Its history is kept by this machine.")
    if count := len(kept_by(engine.store / layout.MACHINES / gone.id)):
        say(f"That is without {counted(count, 'old version')} of big files, which only {gone.card.name} has.")


@click.command(cls=Command, excludes=ORIGINALS_OR_NOTES)
@yes_option()
@click.option(
    "--restore-originals", is_flag=True, help="Put back the files that each agent had before it was attached."
)
@notes_option
def eject(yes: bool, restore_originals: bool, take_notes: bool | None) -> None:
    """Take OneMind off this machine, and keep all of your data."""
    from onemind_daemon.adoption import leaving
    from onemind_daemon.service import control, service_for

    setup = Setup(home := Home.find())
    files = "the files that it had at first" if restore_originals else "real files"
    say("OneMind stops, and its service is removed.")
    say(*(f"{agent.name} keeps {files}, and loses OneMind's plugin, hooks and tools." for agent in setup.agents))
    say("The store and the other machines keep everything.")
    names = [] if restore_originals else [agent.name for agent in setup.agents]
    is_taking = bool(names) and wants_notes_taken(home, names, take_notes, by_default=False, may_ask=not yes)
    confirm(yes)
    control.stop_daemon(home)
    control.uninstall(service_for(home))
    leaving.detach_all(home, restore_originals, is_taking)
    sole_copies = [*home.originals.glob("earlier/*-before-restore-*"), *home.originals.glob("rescued")]
    sole_copies += {file.parent for file in home.waiting.glob("*.json")}
    if leaving.sign_off(home):
        say("", f"Done. {home.root} holds settings, caches and the agents' originals.")
    else:
        say(
            "", f"Done, but the store could not be reached. Keep {home.root}: it may hold changes that the store lacks."
        )
    if any(home.old_versions.glob("*")):
        say(f"Keep {home.old_versions} if you may want old versions of big files: the store does not have them.")
    say(*(f"Keep {folder}: it may hold text that is nowhere else." for folder in sole_copies))
    say(f"The store is still in {setup.identity.store}. You can uninstall the package, or come back with `onemind up`.")
