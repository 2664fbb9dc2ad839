"""What each agent gets and is told, and changing that."""

from onemind_daemon.adapters.base import Adapter
from onemind_daemon.adoption.access import Level
from onemind_daemon.adoption.agents import change_access
from onemind_daemon.bridge.chats import CONSOLE, Chat, adapter_of, is_own
from onemind_daemon.bridge.overview import known_chats
from onemind_daemon.bridge.owning import declare_own
from onemind_daemon.bridge.upkeep import bridge_on_trial
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import Reader
from onemind_daemon.store import layout
from onemind_daemon.store.access import require_agent
from onemind_daemon.store.manifest import Access, AgentEntry
from onemind_daemon.tools import briefing, reach, requests
from onemind_daemon.tools.scope import scope_of
from onemind_daemon.web.site import Done, Given, Page, Site, View, address, page_number

_FILES, _CHATS = 20, 10
_LEVELS = {
    Level.ONLY_YOU: "All memory, notes and skills. Its direct chats are yours.",
    Level.FULL: "The same, but if others can reach it, a chat is yours only once you say so.",
    Level.READ_ONLY: "It reads everything, and shares nothing that it writes.",
    Level.TEAM_ONLY: "Team context and its skills. Its memory stays its own.",
    Level.SKILLS_ONLY: "Only its skills. For an agent that other people talk to.",
}


def screen(site: Site, given: Given) -> View:
    with site.reader() as reader, bridge_on_trial(reader) as bridge:  # a copy, so that no event is marked read
        manifest = reader.manifest
        if not (name := manifest.name_of(given["name"] or next(iter(manifest.agents), ""))):
            return {"agents": {}}
        require_agent(manifest, name)
        chats = [
            each for each in known_chats(bridge) if manifest.name_of(each.agent) == name and each.channel != CONSOLE
        ]
        channel, id = given["channel"] or CONSOLE, given["chat"]
        is_direct = any(each.own for each in chats if (each.channel, each.chat) == (channel, id))
        chat, local, entry = Chat(name, channel, id, is_direct), reader.local(name), manifest.entry(name)
        adapter = adapter_of(reader, name)
        return {
            "agents": manifest.agents,
            "name": name,
            "entry": entry,
            "about": reach.described(entry),
            "level": _level_of(entry),
            "levels": _LEVELS,
            "local": local,
            "chat": chat,
            "is_own": is_own(reader, chat),
            "knows_its_chats": adapter.framework != Adapter.framework and not adapter.is_coding,
            "owns_direct_chats": (local or entry.only_you) and reader.is_only_yours(name),
            "chats": Page.of(chats, page_number(given, "chats"), _CHATS),
            "listed": manifest.bridge.own_chats,
            "briefing": briefing.brief(bridge, chat),
            "waiting": {item.skill for item in reader.waiting_code()} if local and adapter.is_coding else (),
            "tools": [tool["name"] for tool in requests.descriptions(entry)],
            "notes": Page.of(_notes_in(reader, chat), page_number(given), _FILES),
        }


def _notes_in(reader: Reader, chat: Chat) -> list[tuple[str, str]]:
    """Each with how the agent gets it in that chat."""
    local, scope = reader.local(chat.agent), scope_of(reader, chat)
    held = {path for path in reader.files_of(local) if not layout.skill_of(path)} if local else set()
    opened = {p for p in reach.notes_open_to(reader, reader.manifest, chat.agent) if not scope or scope.allows(p)}
    closed = held - opened if scope and not scope.is_own_chat else set()
    ways = dict.fromkeys(opened, "by its tools" if local else "on its machine")
    ways |= dict.fromkeys(held, "in its workspace")
    return sorted((ways | dict.fromkeys(closed, "in its workspace, and closed to OneMind's tools here")).items())


def _level_of(entry: AgentEntry) -> Level:
    return Level.ONLY_YOU if entry.only_you and entry.access is Access.FULL else Level(entry.access.value)


def _asked_for(given: Given) -> tuple[Level, list[str]]:
    if given["level"] not in _LEVELS:
        raise Refusal(f"There is no level {given['level']}. Nothing was changed.", f"Use {', '.join(Level)}.")
    reach.require_patterns(sees := [line.strip() for line in given["sees"].splitlines() if line.strip()])
    return Level(given["level"]), sees


def access_preview(site: Site, given: Given) -> View:
    with site.reader() as reader:
        require_agent(reader.manifest, given["name"])
        return {"shift": reach.shift_of(reader, reader.manifest.name_of(given["name"]), *_asked_for(given))}


def change(site: Site, given: Given) -> Done:
    with site.acting() as engine:
        require_agent(engine.manifest, name := engine.manifest.name_of(given["name"]))
        change_access(engine, name, *_asked_for(given))
        return Done(f"{name} {reach.described(engine.manifest.entry(name))}.", address("agents", name=name))


def own(site: Site, given: Given) -> Done:
    with site.looking() as engine:
        return Done(" ".join(declare_own(engine, Chat("", given["channel"], given["chat"]), bool(given["undo"]))))
