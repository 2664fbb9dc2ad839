"""`up --agent NAME`. Every container's Hermes is called `hermes`, so the user says who this one is."""

import shlex

from onemind_daemon.adapters.base import Discovered
from onemind_daemon.adoption.machine import check_name
from onemind_daemon.errors import Refusal
from onemind_daemon.local.newcomers import usable_name
from onemind_daemon.store.settings import Agent


def the_one_named(name: str, found: list[Discovered], attached: list[Agent]) -> list[Discovered]:
    """The agent that has this name, or else the only one. Empty if it is attached. Any others are left alone."""
    check_name(name, "an agent")
    by_hand = f"onemind agent add {shlex.quote(name)} --workspace DIR --framework F --access LEVEL"
    if name != usable_name(name):
        raise Refusal(f"{name} is too long. Nothing was changed.", "Use up to 48 characters.")
    if any(agent.name == name and agent.folder.exists() for agent in attached):
        return []
    if len(meant := [each for each in found if usable_name(each.name) == name] or found) != 1:
        cause = f"This machine has {', '.join(each.name for each in meant) or 'no agent that OneMind can find'}"
        raise Refusal(f"{cause}, so it is not clear which is {name}. Nothing was changed.", f"Run `{by_hand}`.")
    for old in (agent.name for agent in attached if agent.folder == meant[0].workspace):
        remedy = f"Give that name, or run `onemind agent rename {shlex.join([old, name])}`."
        raise Refusal(f"This machine's agent is attached as {old}. Nothing was changed.", remedy)
    return [Discovered(name, meant[0].workspace, meant[0].framework)]
