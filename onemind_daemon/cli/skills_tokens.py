"""Erases a token that stands in the recorded source of a skill, whenever a command changes that skill."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from onemind_daemon.sync.engine import Engine


def erase_recorded_tokens(engine: "Engine", names: Sequence[str]) -> None:
    from onemind_daemon.catalog import addresses, recorded_tokens
    from onemind_daemon.cli.output import plain
    from onemind_daemon.history.forget import forget

    for source in recorded_tokens.remove(engine, names):
        forget(engine, source, ())
        erased = f"The address of {addresses.public(source)} was recorded with a query or login, which is now erased."
        click.echo(
            plain(f"{erased} If that held a token, change it: your sync provider may keep old versions."), err=True
        )
