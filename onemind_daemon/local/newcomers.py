"""The agents that this machine's frameworks have, and that nobody has decided on."""

import contextlib
import re

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.base import Discovered
from onemind_daemon.errors import Refusal
from onemind_daemon.local.other_homes import why_taken
from onemind_daemon.local.setup import Setup
from onemind_daemon.store.home import absolute
from onemind_daemon.store.originals import Originals
from onemind_daemon.store.settings import Agent, Agents, SettingsFile


def usable_name(name: str) -> str:
    return re.sub(r"[^\w.@ -]+", "-", name).strip("-. @")[:48].rstrip(". ")


def newcomers(setup: Setup) -> list[Discovered]:
    """Not one that is attached, skipped, was removed, or belongs to another store."""
    known, originals = SettingsFile(setup.home.agents, Agents).load() or Agents(), Originals(setup.home.originals)
    settled = {*known.skipped, *map(absolute, known.skipped.values()), *(agent.folder for agent in known.agents)}
    found: list[Discovered] = []
    for adapter in ADAPTERS.values():
        with contextlib.suppress(Refusal, OSError):  # `up` says what is wrong with a framework's list
            found += (each for each in adapter.discover() if settled.isdisjoint((each.name, each.workspace)))
    found = [each for each in found if not originals.was_detached(usable_name(each.name))]
    return [each for each in found if not why_taken(setup.home, Agent(each.name, str(each.workspace), each.framework))]
