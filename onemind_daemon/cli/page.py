"""ui."""

import contextlib
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import say
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.web.site import Site

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="Serve the page on this port. 0 picks a free one."
)
no_open_option = click.option("--no-open", is_flag=True, help="Only print the address, and start no browser.")
_UNATTENDED_S = 600


@click.command(cls=Command)
@port_option
@no_open_option
@click.option("--notified-of", "screen", hidden=True, help="The screen that a notification leads to.")
def ui(port: int | None, no_open: bool, screen: str | None) -> None:
    """Open a web page on which you can read and correct everything.

    It is served to this machine alone, until Ctrl-C. Its address holds a secret, so do not pass that on.
    """
    from onemind_daemon.web.site import Site

    if not (home := Home.find()).daemon_alive():
        with synced_engine():  # no screen syncs
            pass
    show_page(Site(home), port, no_open, screen)


def show_page(site: "Site", port: int | None, no_open: bool, screen: str | None = None) -> None:
    """One that a notification has opened has no terminal, so it ends by itself once its window is closed."""
    from onemind_daemon.web.server import serve

    def announce(address: str) -> None:
        say(address, "Press Ctrl-C to stop.")

    with contextlib.suppress(KeyboardInterrupt):
        serve(site, port, announce, None if no_open else screen or "", 0 if screen is None else _UNATTENDED_S)
