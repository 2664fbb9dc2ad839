"""Erases a token that stands in the recorded source of a skill, whenever a command changes that skill."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from onemind_daemon.sync.engine import Engine


def erase_recorded_tokens(engine: "Engine", names: Sequence[str]) -> None:
    from onemind_daemon.cli.output import plain
    from onemind_daemon.tools import skill_tokens

    for line in skill_tokens.erase_recorded_tokens(engine, names):
        click.echo(plain(line), err=True)
