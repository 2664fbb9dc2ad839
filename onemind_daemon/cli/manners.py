"""demo and completion."""

import signal

import click

from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import say
from onemind_daemon.cli.page import no_open_option, port_option, show_page


@click.command(cls=Command, needs={"--port": "--ui", "--no-open": "--ui"})
@click.option("--ui", "with_page", is_flag=True, help="Open their web page instead, filled with a week of notes.")
@port_option
@no_open_option
def demo(with_page: bool, port: int | None, no_open: bool) -> None:
    """Watch two simulated machines share a memory. It touches nothing of yours."""
    from onemind_daemon.demo import play

    if with_page:
        from onemind_daemon.demo.week import lived_in
        from onemind_daemon.web.site import Site

        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its folder is removed
        with lived_in() as (desk, cloud):
            show_page(Site(desk.home, stand_in=cloud.settle), port, no_open)
    else:
        for line in play():
            say(line)


@click.command(cls=Command)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that lets the Tab key complete commands.

    \b
    bash, in ~/.bashrc:    eval "$(onemind completion bash)"
    zsh, in ~/.zshrc:      eval "$(onemind completion zsh)"
    fish, in config.fish:  onemind completion fish | source
    """
    from click.shell_completion import BashComplete, FishComplete, ZshComplete

    script = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}[shell]
    click.echo(script(click.get_current_context().find_root().command, {}, "onemind", "_ONEMIND_COMPLETE").source())
