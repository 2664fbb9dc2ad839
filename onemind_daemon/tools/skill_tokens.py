"""Erases a token that stands in the recorded source of a skill, whenever the user changes that skill."""

from collections.abc import Sequence

from onemind_daemon.catalog import addresses, recorded_tokens
from onemind_daemon.history.forget import forget
from onemind_daemon.sync.engine import Engine


def erase_recorded_tokens(engine: Engine, names: Sequence[str]) -> list[str]:
    """Returns what the user is to be told."""
    said = []
    for source in recorded_tokens.remove(engine, names):
        forget(engine, source, ())
        erased = f"The address of {addresses.public(source)} was recorded with a query or login, which is now erased."
        said.append(f"{erased} If that held a token, change it: your sync provider may keep old versions.")
    return said
