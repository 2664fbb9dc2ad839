"""service install, uninstall, start, stop, restart and logs."""

import contextlib
import json
from pathlib import Path

import click

from onemind_daemon.cli.command import Group
from onemind_daemon.cli.output import print_json, say
from onemind_daemon.errors import HOW_TO_START, Refusal
from onemind_daemon.local.setup import Setup
from onemind_daemon.service import control, service_for, this_platform
from onemind_daemon.service.base import Service
from onemind_daemon.store.clock import local_time, seconds_of
from onemind_daemon.store.home import Home


@click.group(cls=Group)
def service() -> None:
    """Start and stop OneMind in the background, and read its log."""


@service.command()
@click.option("--print", "only_print", is_flag=True, help="Only print the file that would be installed.")
@click.option(
    "--platform", type=click.Choice(["linux", "macos", "windows"]), help="With --print, show another system's file."
)
def install(only_print: bool, platform: str | None) -> None:
    """Run OneMind in the background, now and from each login on."""
    home = Home.find()
    chosen = service_for(home, platform)
    if only_print:
        click.echo(chosen.definition().encode(), nl=False)
    elif platform not in (None, this_platform()):
        raise Refusal(f"This system is {this_platform()}, not {platform}.", "Add --print to see the definition.")
    else:
        Setup(home)  # refuses if this machine has no store yet
        install_service(chosen)


def install_service(chosen: Service) -> None:
    _mention(control.install(chosen))
    say(f"OneMind is running in the background, and starts at login ({chosen.file}).")
    if advice := chosen.advice():
        say(advice)


def _mention(copy: Path | None) -> None:
    if copy:
        say(f"The service's definition was edited, or is an earlier installation's. It is kept as {copy}.")


@service.command()
def uninstall() -> None:
    """Stop OneMind, and no longer start it at login. Agents stay attached."""
    chosen = service_for(Home.find())
    if chosen.is_installed():
        _mention(control.uninstall(chosen))
        say(f"The service is removed ({chosen.file}). OneMind no longer starts at login.")
    else:
        say("The service was not installed.")


@service.command()
def start() -> None:
    """Start the installed service, and wait until it has synced once."""
    control.start(service_for(Home.find()))
    say("OneMind is running.")


@service.command()
def stop() -> None:
    """Stop OneMind, wherever it runs. The service starts again at the next login."""
    control.stop(service_for(Home.find()))
    say(f"OneMind is stopped. {HOW_TO_START}")


@service.command()
def restart() -> None:
    """Stop the service and start it again, as after an upgrade."""
    chosen = service_for(Home.find())
    if chosen.is_installed() and not chosen.is_current():
        _mention(control.install(chosen))
    else:
        control.restart(chosen)
    say("OneMind is running.")


@service.command()
@click.option(
    "--lines",
    "-n",
    type=click.IntRange(0),
    metavar="N",
    default=50,
    show_default=True,
    help="Show this many past events.",
)
@click.option("--follow", "-f", is_flag=True, help="Keep printing new events, until Ctrl-C.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list; with --follow, one object to a line.")
def logs(lines: int, follow: bool, as_json: bool) -> None:
    """Show what OneMind has been doing, and why it stopped if it did."""
    from onemind_daemon.daemon.logs import read_log

    home = Home.find()
    if not home.identity.exists():  # a broken one may be the very thing that the log tells of
        Setup(home)  # refuses, since this machine has no store yet
    events = read_log(home.log, lines, follow)
    if as_json and not follow:
        print_json(list(events))
        return
    with contextlib.suppress(KeyboardInterrupt):
        for event in events:
            if as_json:
                click.echo(json.dumps(event))
            else:
                say(_line(event))
    if not (as_json or home.log.exists()):
        say(f"OneMind has not run on this machine yet. {HOW_TO_START}")
    chosen = service_for(home)
    if not (as_json or home.daemon_alive()) and chosen.is_installed() and (output := chosen.output()):
        say("", "The service is not running. It last printed:", *output.splitlines())


def _line(event: dict[str, object]) -> str:
    moment, name = seconds_of(event.pop("timestamp", "")), event.pop("event", "")
    time = f"{local_time(moment)}:{int(moment) % 60:02}"
    return "  ".join([time, str(name), *(f"{key}={value}" for key, value in event.items() if value != "")])
