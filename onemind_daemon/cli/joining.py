"""up and init."""

from pathlib import Path

import click

from onemind_daemon.adoption.arrival import Arrival, arrival_of, wait_for_store
from onemind_daemon.adoption.connections import connect
from onemind_daemon.adoption.machine import DEFAULT_STORE, choose_identity, join_store
from onemind_daemon.adoption.plan import Planner
from onemind_daemon.adoption.slips import slip_in
from onemind_daemon.adoption.sync_clients import carrier_of, is_store, is_yet_to_be_pinned, synced_folders
from onemind_daemon.cli import adopting
from onemind_daemon.cli.command import Command
from onemind_daemon.cli.keyboard import number_up_to
from onemind_daemon.cli.offering import make_offers
from onemind_daemon.cli.output import confirm, counted, has_terminal, plain, print_problems, say, some_of, yes_option
from onemind_daemon.cli.progress import progress_bar
from onemind_daemon.cli.questions import NEEDS, Questions, answer_flags
from onemind_daemon.cli.running import run_in_foreground
from onemind_daemon.cli.service import install_service
from onemind_daemon.daemon.presence import daemon_status
from onemind_daemon.disk import cloud
from onemind_daemon.local.setup import Setup
from onemind_daemon.service import control, service_for
from onemind_daemon.store.home import Home, absolute, portable
from onemind_daemon.store.machines import all_machines
from onemind_daemon.store.settings import Identity, SettingsFile

_store_argument = click.argument("store", required=False, type=click.Path(path_type=Path))
_machine_option = click.option(
    "--machine", metavar="NAME", help="The name by which your other machines know this one. Default: its host name."
)


@click.command(cls=Command, needs=NEEDS)
@_store_argument
@_machine_option
@yes_option("Carry out the plan without asking. The options below answer its questions.")
@click.option(
    "--service/--foreground",
    "as_service",
    default=None,
    help="Run in the background from login on, or here until Ctrl-C. At a terminal, the default is to ask.",
)
@click.option("--no-wait", is_flag=True, help="Go ahead although the sync client is still downloading the store.")
@answer_flags
def up(
    store: Path | None, machine: str | None, yes: bool, as_service: bool | None, no_wait: bool, questions: Questions
) -> None:
    """Set this machine up, take in its agents, and start OneMind.

    STORE is the folder for the shared memory. Choose one that a sync client carries; the default, ~/OneMind, serves
    only this machine. You see a plan before anything changes. Run it again at any time to start OneMind.
    """
    home, questions.may_ask = Home.find(), not yes and has_terminal()
    store = _as_meant(store, questions.may_ask) if store else _offer_folders(home, may_ask=not yes)
    identity = choose_identity(home, store, machine, questions.agent)
    if as_service:
        service_for(home).require_installable()
    before = Setup(home) if home.identity.exists() else None
    if not no_wait and not (before and before.agents and before.identity.store == identity.store):
        _wait_for(identity.store)
    if not before or before.identity.store != identity.store:
        say(_whose(identity.store))
    plan = Planner(home, identity, questions).plan()
    adopting.show_plan(plan, home)
    if not plan.is_empty or (before and before.identity != identity):
        confirm(yes)
    if not before or before.identity != identity:
        with progress_bar("Reading the store"):
            join_store(home, identity)
    for agent in Setup(home).agents:  # after an upgrade, or a framework's reinstallation
        print_problems(connect(home, agent))
    adopting.carry_out(plan, home)
    if not Setup(home).agents:
        say("", "No agents were found on this machine.", adopting.NO_AGENTS)
    if not (plan.is_empty and before and before.agents):  # a mere restart is no time for that
        adopting.show_absent(plan)
    make_offers(home, questions.may_ask)
    if not before:
        _mention_syncthing(identity.store)
        _offer_to_pin(identity.store, questions.may_ask)
    adopting.show_to_do(home)
    _keep_running(home, as_service, questions.may_ask)


@click.command(cls=Command)
@_store_argument
@_machine_option
def init(store: Path | None, machine: str | None) -> None:
    """Create or join a store, or say where it has moved.

    Unlike `onemind up`, it takes in no agents and starts nothing. STORE is the folder for the shared memory. Without
    it, you are offered the folders that sync clients carry here, and ~/OneMind.
    """
    home = Home.find()
    if store and not absolute(store).exists():
        store = _as_meant(store, has_terminal())
    identity = choose_identity(home, store or _offer_folders(home, may_ask=True), machine)
    before = SettingsFile(home.identity, Identity).load()
    missing = arrival_of(identity.store).missing
    with progress_bar("Reading the store"):
        join_store(home, identity)
    say(f"This machine is {identity.machine}, and its store is {identity.store}.")
    if before and before != identity:
        say(f"Until now it was {before.machine}, and its store was {before.store}.")
    if missing:
        say(f"Parts of it have not arrived yet: {some_of(missing)}. Let it download before you add an agent.")
    say("Next, `onemind up` finds your agents, or `onemind agent add NAME --workspace DIR` adds one.")
    _mention_syncthing(identity.store)


def _as_meant(store: Path, may_ask: bool) -> Path:
    if not (slip := slip_in(absolute(store))):
        return store
    if not may_ask:
        raise slip.refusal("`onemind init` takes it as it is") if absolute(store).exists() else slip.refusal()
    return slip.meant if click.confirm(plain(f"{slip.cause} Use {portable(slip.meant)}?"), default=True) else store


def _whose(store: Path) -> str:
    if machines := sorted({machine.card.name for machine in all_machines(store)}):
        return f"This machine joins the store of {', '.join(machines)}, in {portable(store)}."
    carrier = carrier_of(store)
    reach = f"{carrier} takes it to your other machines" if carrier else "No sync client was seen to carry that folder"
    return f"This will be a new store, in {portable(store)}. {reach}."


def _offer_folders(home: Home, may_ask: bool) -> Path | None:
    """Nothing goes into a synced folder unless a person has chosen it."""
    if home.identity.exists() or not (folders := synced_folders()):
        return None
    choices = {folder.store: folder.client for folder in folders}
    choices.setdefault(absolute(DEFAULT_STORE), "this machine only")
    stores = sorted(choices, key=lambda store: not is_store(store))
    lines = [f"{portable(store)}  ({choices[store]}{', has a store' if is_store(store) else ''})" for store in stores]
    if not (may_ask and has_terminal()):
        say(f"The store will be {DEFAULT_STORE}. `onemind init FOLDER` moves it to any of these:")
        say(*(f"  {line}" for line in lines), "")
        return None
    say("Where shall the store be?", *(f"  {number}  {line}" for number, line in enumerate(lines, 1)))
    return stores[number_up_to(len(stores)) - 1]


def _wait_for(store: Path) -> None:
    if not (missing := arrival_of(store).missing):
        return
    say(f"The store is still arriving: {counted(len(missing), 'part')} to come, such as {missing[0]}.")
    say("Waiting, and changing nothing meanwhile. Ctrl-C is safe; --no-wait goes ahead without them.")
    with progress_bar("Downloading") as show:

        def advance(arrival: Arrival) -> None:
            show(arrival.here, arrival.here + len(arrival.missing))

        if missing := wait_for_store(store, advance):
            say(f"Nothing more is coming. Going ahead without {some_of(missing)}; what comes later is merged then.")


def _mention_syncthing(store: Path) -> None:
    if carrier_of(store) == "Syncthing":
        say("Syncthing carries the store. `onemind syncthing on` makes edits travel in about a second, not ten,")
        say("and lets OneMind tell you of Syncthing's errors.")


def _offer_to_pin(store: Path, may_ask: bool) -> None:
    question = "\nAlways keep the store on this device, so that it works offline?"
    if is_yet_to_be_pinned(store) and (not may_ask or click.confirm(question, default=True)):
        try:
            cloud.client.pin(store)
        except OSError as error:
            say(f'That failed: {error.strerror}. Choose "Always keep on this device" in the menu of {store}.')
        else:
            say("The store is always kept on this device.")


def _keep_running(home: Home, as_service: bool | None, may_ask: bool) -> None:
    service, daemon = service_for(home), daemon_status(home)
    is_usable = not service.obstacle() and (service.is_installed() or not service.file.exists())
    if as_service is None and is_usable:
        question = "\nKeep OneMind running in the background, and start it at login?"
        as_service = service.is_installed() or (may_ask and click.confirm(question, default=True))
    is_settled = not as_service or (service.is_installed() and service.is_current())
    if home.daemon_alive() and not daemon.outdated and is_settled:
        say("OneMind is already running.")
    elif as_service:
        install_service(service)
    else:
        if daemon.outdated:
            control.stop_daemon(home)
        run_in_foreground(home)
