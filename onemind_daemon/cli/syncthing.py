"""syncthing on and off."""

from pathlib import Path

import click

from onemind_daemon.cli.command import Group
from onemind_daemon.cli.output import print_problems, say
from onemind_daemon.disk import own_files
from onemind_daemon.local.setup import Setup
from onemind_daemon.store.home import Home, absolute


@click.group(cls=Group)
def syncthing() -> None:
    """Have Syncthing send each change at once, if it carries the store."""


@syncthing.command()
@click.option(
    "--config",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The folder of Syncthing's config.xml, if it is not found.",
)
def on(config: Path | None) -> None:
    """Tell Syncthing of each change, and report its errors.

    OneMind talks only to the Syncthing on this machine. It keeps Syncthing's API key in its own folder, and changes
    none of its settings.
    """
    from onemind_daemon.adoption.syncthing_config import read_config, usual_configs
    from onemind_daemon.cli.reports import describe_syncthing
    from onemind_daemon.daemon.syncthing import Syncthing
    from onemind_daemon.local.reader import reader_for

    store = Setup(home := Home.find()).identity.store
    found = Syncthing.carrying(store, [read_config(absolute(config))] if config else usual_configs())
    with reader_for(home) as reader:
        standstills, _, status = found.examine(store, reader.machine_id)
    found.save(home)
    say(f"OneMind now asks Syncthing at {found.address} to scan each change.", f"It is {describe_syncthing(status)}.")
    print_problems(standstills)


@syncthing.command()
def off() -> None:
    """Stop talking to Syncthing, and forget its API key."""
    was_on = (settings := Home.find().syncthing).exists()
    own_files.remove(settings)
    say("OneMind leaves Syncthing alone" + (", and has forgotten its API key." if was_on else ", as it did before."))
