"""syncthing on and off."""

from pathlib import Path

import click

from onemind_daemon.cli.output import print_problems, say
from onemind_daemon.disk import own_files
from onemind_daemon.local.setup import Setup
from onemind_daemon.store.home import Home, absolute


@click.group()
def syncthing() -> None:
    """Have the local Syncthing send each change at once."""


@syncthing.command()
@click.option("--config", metavar="DIR", type=click.Path(path_type=Path), help="Where Syncthing's config.xml is.")
def on(config: Path | None) -> None:
    """Use its API, over loopback only. Its key stays in this machine's own folder, and its settings as they are."""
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
    """Stop using its API, and forget its key."""
    own_files.remove(Home.find().syncthing)
    say("OneMind leaves Syncthing alone.")
