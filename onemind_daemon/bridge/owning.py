"""Whether `bridge own` would do what it says."""

from onemind_daemon.bridge.channels import Bridge
from onemind_daemon.bridge.chats import BACKGROUND, CONSOLE, STRATA, Chat, adapter_of, is_local
from onemind_daemon.bridge.overview import known_chats
from onemind_daemon.errors import Refusal


def is_covered(bridge: Bridge, chat: Chat) -> bool:
    """Whether it is the user's already, for every agent."""
    return _is_always_own(bridge, chat) or not {chat.channel, chat.name}.isdisjoint(bridge.rules.own_chats)


def require_seen(bridge: Bridge, channel: str) -> None:
    """A misspelt channel would be accepted, and change nothing."""
    reader = bridge.reader
    seen = {event.channel for event in bridge.stream.channels()} | {chat.channel for chat in bridge.seen.times}
    seen.update(*(adapter_of(reader, agent.name).audience(agent.folder).channels for agent in reader.setup.agents))
    if channel not in (*seen, *BACKGROUND):
        known = f"It has seen {', '.join(sorted(seen))}. " if seen else ""
        remedy = f"{known}Send a message there first, or add --force."
        raise Refusal(f"OneMind has seen no channel named {channel}. Nothing was changed.", remedy)


def is_seen(bridge: Bridge, chat: Chat) -> bool:
    return not chat.id or any((each.channel, each.chat) == (chat.channel, chat.id) for each in known_chats(bridge))


def require_listed(bridge: Bridge, chat: Chat) -> None:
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


def still_own(bridge: Bridge, chat: Chat) -> list[str]:
    """The chats under that name which count as the user's for another reason."""
    known = (Chat("", each.channel, each.chat) for each in known_chats(bridge) if each.own)
    names = {each.name for each in known} | set(bridge.rules.own_chats)
    return sorted(name for name in names if f"{name}/".startswith(f"{chat.name}/"))


def _is_always_own(bridge: Bridge, chat: Chat) -> bool:
    agents = bridge.reader.manifest.agents
    is_a_frameworks = any(is_local(bridge.reader, Chat(agent, chat.channel)) for agent in agents)
    return chat.channel in (CONSOLE, STRATA) or is_a_frameworks
