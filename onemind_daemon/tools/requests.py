"""Offers each agent its tools, and carries out their calls."""

import inspect
import json
import re
from typing import Any

import msgspec

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.base import Adapter
from onemind_daemon.bridge.chats import Chat
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store.access import require_agent, require_reader, require_writer
from onemind_daemon.store.home import Home
from onemind_daemon.store.limits import present_name
from onemind_daemon.store.manifest import AgentEntry
from onemind_daemon.store.review_items import ItemKind
from onemind_daemon.store.secret_lines import lines_with, secrets_in, without_lines
from onemind_daemon.store.waiting import WaitingSave
from onemind_daemon.tools.caller import Caller
from onemind_daemon.tools.definitions.conversations import BridgeCatchup, BridgeRecord, ContinueTopic
from onemind_daemon.tools.definitions.facts import Remember, Retract
from onemind_daemon.tools.definitions.files import MemoryRead, MemoryWrite
from onemind_daemon.tools.definitions.finding import MemorySearch, SkillCatalog
from onemind_daemon.tools.definitions.request import Request
from onemind_daemon.tools.definitions.runs import Strata
from onemind_daemon.tools.definitions.team import TeamList, TeamRead, TeamWrite
from onemind_daemon.tools.holding import Save, hold
from onemind_daemon.tools.scope import scope_of

_GEMINIS_OWN = "wait_for_previous"
"""Gemini CLI adds this parameter to every tool, for its own use, and passes it on."""
_FOR_MODELS: tuple[type[Request], ...] = (
    SkillCatalog,
    MemorySearch,
    Remember,
    Retract,
    MemoryRead,
    MemoryWrite,
    TeamList,
    TeamRead,
    TeamWrite,
    ContinueTopic,
    BridgeCatchup,
    BridgeRecord,
    Strata,
)
TOOLS = {tool.name: tool for tool in _FOR_MODELS}
_REQUESTS = {request.name: request for request in Request.__subclasses__()}
"""Also those that no model calls, since they may be waiting for a yes."""


def _offered(entry: AgentEntry) -> list[type[Request]]:
    if entry.access.gets_memory:
        return list(TOOLS.values())
    if entry.access.gets_team:
        return [SkillCatalog, MemorySearch, MemoryRead, MemoryWrite, TeamList, TeamRead, TeamWrite]
    return [SkillCatalog, MemorySearch, MemoryRead] if entry.sees else [SkillCatalog]


def descriptions(entry: AgentEntry) -> list[dict[str, Any]]:
    offered = _offered(entry)
    found = [{"name": tool.name, "description": inspect.getdoc(tool), "parameters": _schema(tool)} for tool in offered]
    adapter = ADAPTERS.get(entry.framework)
    is_chat_agent = adapter and not adapter.is_coding and adapter.framework != Adapter.framework
    return list(map(_without_projects, found)) if is_chat_agent else found


def _without_projects(tool: dict[str, Any]) -> dict[str, Any]:
    """They come last in a description."""
    tool["parameters"]["properties"].pop("project", None)
    return tool | {"description": re.split(r"\nproject[:/]", tool["description"])[0]}


def _schema(tool: type[Request]) -> dict[str, Any]:
    schema = msgspec.json.schema(tool)["$defs"][tool.__name__]
    return {key: schema[key] for key in ("type", "properties", "required")}


def call(caller: Caller, name: str, arguments: dict[str, Any]) -> str:
    """The answer as JSON. Models often send null for what they leave out, and "true" for true."""
    if name not in TOOLS:
        raise Refusal(f"There is no tool named {name}.", f"Use one of {', '.join(TOOLS)}.")
    with reader_for(caller.home) as reader:
        caller = caller.under_present_name(reader.manifest)
        if TOOLS[name] is not SkillCatalog:
            require_agent(reader.manifest, caller.agent)
        if TOOLS[name] not in _offered(reader.manifest.entry(caller.agent)):
            require_reader(reader.manifest, caller.agent)
        scope = scope_of(reader, caller.chat)
    given = {key: value for key, value in arguments.items() if value is not None and key != _GEMINIS_OWN}
    try:
        request = msgspec.convert(given, TOOLS[name], strict=False)
    except msgspec.ValidationError as error:
        from onemind_daemon.text.shapes import fault_in

        raise Refusal(
            f"{fault_in(given, TOOLS[name], error).reason}. Nothing was changed.", f"Call {name} again."
        ) from None
    request = request.placed(caller)
    if scope and not (scope.has_team and request.saves_team_context()):
        answer = request.answer_within(caller, scope)
    else:
        answer = _answer_keeping_secrets_back(request, caller)
    return json.dumps(msgspec.to_builtins(answer), ensure_ascii=False, separators=(",", ":"))


def _answer_keeping_secrets_back(request: Request, caller: Caller) -> object:
    """As with a file, the rest of a save travels."""
    if secrets_in(getattr(request, "section", "")):
        raise Refusal("That heading holds a token or a key. Nothing was changed.", "Choose another.")
    text: str = getattr(request, "text", None) or ""
    if not secrets_in(text) or not (target := request.as_addition(caller, text)):
        return request.answer(caller)
    with reader_for(caller.home) as reader:
        shared = reader.text(target[0])
        require_writer(reader.manifest, caller.agent, target[0])
    if not (secrets := [secret for secret in secrets_in(text) if secret.value not in shared]):
        return request.answer(caller)
    rest, lines = without_lines(text, secrets), lines_with(text, secrets)
    answer = msgspec.structs.replace(request, text=rest).answer(caller) if rest.strip() else {}
    path, later = request.as_addition(caller, "\n".join(lines)) or target
    held = hold(caller, Save(path, later.shown(lines), later.name, msgspec.structs.asdict(later)), ItemKind.SECRET)
    return msgspec.to_builtins(answer) | held


def accept(home: Home, save: WaitingSave) -> None:
    """Carries out a call that has waited for the user's yes."""
    caller = Caller(home, Chat(present_name(home, save.agent)), origin=save.chat if save.kind is ItemKind.CHAT else "")
    request = msgspec.convert(save.arguments, _REQUESTS[save.tool], strict=False)
    # A yes to a chat's save, in which a token was masked, is no yes to that token.
    request.answer(caller) if save.kind is ItemKind.SECRET else _answer_keeping_secrets_back(request, caller)
