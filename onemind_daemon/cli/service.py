"""service install, uninstall, start, stop, restart and logs."""

import contextlib
import json
from pathlib import Path

import click

from onemind_daemon.cli.output import print_json, say
from onemind_daemon.errors import Refusal
from onemind_daemon.local.setup import Setup
from onemind_daemon.service import control, service_for, this_platform
from onemind_daemon.service.base import Service
from onemind_daemon.store.home import Home


@click.group()
def service() -> None:
    """Run the daemon in the background, from login on."""


@service.command()
@click.option("--print", "only_print", is_flag=True, help="Print the definition, and change nothing.")
@click.option("--platform", type=click.Choice(["linux", "macos", "windows"]), help="Default: this system.")
def install(only_print: bool, platform: str | None) -> None:
    """Install the service and start it. Safe to repeat."""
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
    """Stop the service and remove it. Agents stay attached."""
    chosen = service_for(Home.find())
    if chosen.is_installed():
        _mention(control.uninstall(chosen))
        say("The service is removed.")
    else:
        say("The service was not installed.")


@service.command()
def start() -> None:
    """Start the service, and wait for its first pass."""
    control.start(service_for(Home.find()))
    say("OneMind is running.")


@service.command()
def stop() -> None:
    """Stop the daemon, also one in the foreground. The service starts again at the next login."""
    control.stop(service_for(Home.find()))
    say("OneMind is stopped.")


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
@click.option("--lines", "-n", type=click.IntRange(0), default=50, show_default=True, help="How many past events.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing new events, until Ctrl-C.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list; with --follow, one object to a line.")
def logs(lines: int, follow: bool, as_json: bool) -> None:
    """Show the daemon's log and, if the service is down, what it last printed."""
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
    chosen = service_for(home)
    if not (as_json or home.daemon_alive()) and chosen.is_installed() and (output := chosen.output()):
        say("", "The service is not running. It last printed:", *output.splitlines())


def _line(event: dict[str, object]) -> str:
    time, name = str(event.pop("timestamp", ""))[:19], event.pop("event", "")
    return "  ".join([f"{time}Z", str(name), *(f"{key}={value}" for key, value in event.items() if value != "")])
