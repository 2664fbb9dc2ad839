"""The user's word that a chat is theirs alone."""

from typing import Any

from onemind_daemon.bridge import topic
from onemind_daemon.bridge.channels import Bridge, bridge_for
from onemind_daemon.bridge.chats import BACKGROUND, CONSOLE, STRATA, Chat, adapter_of, is_local
from onemind_daemon.bridge.overview import known_chats
from onemind_daemon.errors import Refusal
from onemind_daemon.sync.engine import Engine


def declare_own(engine: Engine, chat: Chat, undo: bool = False, force: bool = False) -> list[str]:
    """Returns what came of it, in sentences. `force` accepts a channel that has not been seen."""

    def change(manifest: dict[str, Any]) -> None:
        rules = manifest.setdefault("bridge", {})
        others = [other for other in rules.get("own_chats", []) if other != chat.name]
        rules["own_chats"] = others if undo else [*others, chat.name]

    engine.catch_up(())
    with bridge_for(engine.reader()) as bridge:
        if undo:
            _require_listed(bridge, chat)
        elif _is_covered(bridge, chat):
            return [f"{chat.name} counts as yours already. Nothing was changed."]
        elif not (force and chat.channel):
            _require_seen(bridge, chat.channel)
    engine.edit_manifest(change)
    with bridge_for(engine.reader()) as bridge:
        topic.follow(bridge)
        remaining, is_seen = _still_own(bridge, chat), _is_seen(bridge, chat)
    if not undo:
        unseen = "No chat with that id has been seen yet; `onemind bridge status` lists the ids."
        return [f"{chat.name} counts as yours, on every machine.", *[unseen] * (not is_seen)]
    if not remaining:
        return [f"{chat.name} no longer counts as yours, on every machine."]
    return [
        f"Took {chat.name} off the list. These still count as yours: {', '.join(remaining)}.",
        "Each is listed by itself, or is a direct chat of an agent that only you talk to.",
    ]


def _is_covered(bridge: Bridge, chat: Chat) -> bool:
    """Whether it is the user's already, for every agent."""
    return _is_always_own(bridge, chat) or not {chat.channel, chat.name}.isdisjoint(bridge.rules.own_chats)


def _require_seen(bridge: Bridge, channel: str) -> None:
    """A misspelt channel would be accepted, and change nothing."""
    reader = bridge.reader
    seen = {event.channel for event in bridge.stream.channels()} | {chat.channel for chat in bridge.seen.times}
    seen.update(*(adapter_of(reader, agent.name).audience(agent.folder).channels for agent in reader.setup.agents))
    if channel not in (*seen, *BACKGROUND):
        known = f"It has seen {', '.join(sorted(seen))}. " if seen else ""
        remedy = f"{known}Send a message there first, or add --force."
        raise Refusal(f"OneMind has seen no channel named {channel}. Nothing was changed.", remedy)


def _is_seen(bridge: Bridge, chat: Chat) -> bool:
    return not chat.id or any((each.channel, each.chat) == (chat.channel, chat.id) for each in known_chats(bridge))


def _require_listed(bridge: Bridge, chat: Chat) -> None:
    """Only what `bridge own` has said can be taken back."""
    listed = bridge.rules.own_chats
    if _is_always_own(bridge, chat):
        cause = f"{chat.channel} always counts as yours: only someone at the machine can speak there."
        remedy = "If others use an agent there, make it skills-only."
    elif chat.id and chat.channel in listed:
        cause = f"All of {chat.channel} counts as yours."
        remedy = f"Run `onemind bridge own {chat.channel} --undo`, and then name the chats that are."
    elif chat.name not in listed:
        cause = f"You have not said that {chat.name} is yours."
        remedy = f"You have for: {', '.join(listed) or 'none'}. See `onemind bridge status`."
    else:
        return
    raise Refusal(f"{cause} Nothing was changed.", remedy)


def _still_own(bridge: Bridge, chat: Chat) -> list[str]:
    """The chats under that name which count as the user's for another reason."""
    known = (Chat("", each.channel, each.chat) for each in known_chats(bridge) if each.own)
    names = {each.name for each in known} | set(bridge.rules.own_chats)
    return sorted(name for name in names if f"{name}/".startswith(f"{chat.name}/"))


def _is_always_own(bridge: Bridge, chat: Chat) -> bool:
    agents = bridge.reader.manifest.agents
    is_a_frameworks = any(is_local(bridge.reader, Chat(agent, chat.channel)) for agent in agents)
    return chat.channel in (CONSOLE, STRATA) or is_a_frameworks
