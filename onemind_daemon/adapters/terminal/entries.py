"""Our parts of a terminal agent's own files: a block of instructions, the MCP server, the hooks and a permission."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from onemind_daemon.adapters.patches import ConfigPatch
from onemind_daemon.adapters.terminal.shells import ends_with, starts_onemind
from onemind_daemon.text.json_edits import Keys, drop, put, value_at
from onemind_daemon.text.lenient_json import parse_object

SERVER = "onemind"
_HOOKS_TASK = re.compile(r" --hook(?: \|\| exit 1)?$| hook --")


def _setting(text: str, keys: Keys, default: Any) -> Any:
    return value_at(parse_object(text, foreign=True), keys, default)


def appended(text: str, part: str) -> str:
    """After an empty line. The text ends as it did, with a line end or without."""
    if not text:
        return f"{part}\n"
    return f"{text}\n{part}\n" if text.endswith("\n") else f"{text}\n\n{part}"


def closed_up(before: str, after: str) -> str:
    """The text around a part that is taken out. Undoes `appended`."""
    if before.endswith("\n\n") and after[:2] in ("", "\n", "\n\n"):
        return before[:-2] + after
    return before + after.removeprefix("\n")


@dataclass(frozen=True)
class Block(ConfigPatch):
    """Named for its framework, because people link several frameworks' instructions to one file."""

    framework: str
    body: str

    def added_to(self, text: str) -> str:
        block = f"{self._marker('begin')}\n{self.body}\n{self._marker('end')}"
        if span := self._span(text):
            return text[: span[0]] + block + text[span[1] :]
        return appended(text, block)

    def taken_from(self, text: str) -> str:
        if not (span := self._span(text)):
            return text
        return closed_up(text[: span[0]], text[span[1] :])

    def _marker(self, which: str) -> str:
        return f"<!-- onemind:{self.framework} {which} -->"

    def _span(self, text: str) -> tuple[int, int] | None:
        begin, end = self._marker("begin"), self._marker("end")
        if begin not in text and end not in text:
            return None
        if not text.count(begin) == text.count(end) == 1 or text.index(end) < text.index(begin):
            raise ValueError(f"it must have one {begin} followed by one {end}, or neither")
        return text.index(begin), text.index(end) + len(end)


@dataclass(frozen=True)
class _InJson(ConfigPatch):
    """Removal takes along whatever held nothing but our part, unless the user had it there, empty."""

    def _empty_in(self, text: str, *places: tuple[str, ...]) -> list[str]:
        ways = {place[:depth] for place in places for depth in range(1, len(place) + 1)}
        return sorted(".".join(way) for way in ways if _at(text, way) in ({}, []))

    def _dropped(self, text: str, keys: Keys) -> str:
        after = drop(text, keys)
        for way in (keys[:depth] for depth in (2, 1) if depth < len(keys)):
            if ".".join(map(str, way)) in self.theirs and _at(after, way) is None:
                return put(text, way, type(_at(text, way))())
        return after


def _at(text: str, keys: Keys) -> object:
    value: Any = parse_object(text, foreign=True)
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


@dataclass(frozen=True)
class Server(ConfigPatch):
    """What the user has added to the entry, such as a timeout, stays when it is brought up to date."""

    task: Sequence[str]
    """The command's last words. They are the same whichever installation wrote the entry."""
    command: Sequence[str] = ()

    @property
    def _launch(self) -> dict[str, object]:
        return {"command": self.command[0], "args": list(self.command[1:])}

    def _holds_ours(self, entry: dict[str, Any]) -> bool:
        words = list(map(str, value_at(entry, ["args"], [])))
        line = words[-1] if words[:1] == ["-c"] else f" {shlex.join(words)}"
        return starts_onemind(line) and ends_with(line, self.task)

    def _require_free(self, entry: dict[str, Any]) -> None:
        if entry and not self._holds_ours(entry):
            raise ValueError(f"it has an MCP server named {SERVER} that OneMind did not write for this agent")

    def _require_ours(self, entry: dict[str, Any]) -> None:
        if not self._holds_ours(entry):
            raise ValueError("it lacks OneMind's MCP server")


_IN_JSON = ("mcpServers", SERVER)


@dataclass(frozen=True)
class JsonServer(Server, _InJson):
    def added_to(self, text: str) -> str:
        self._require_free(entry := _setting(text, _IN_JSON, {}))
        if not entry:
            return put(text, _IN_JSON, self._launch)
        for key, value in self._launch.items():
            text = put(text, (*_IN_JSON, key), value)
        return text

    def taken_from(self, text: str) -> str:
        return self._dropped(text, _IN_JSON) if self._holds_ours(_setting(text, _IN_JSON, {})) else text

    def theirs_in(self, text: str) -> list[str]:
        return self._empty_in(text, _IN_JSON[:1])


@dataclass(frozen=True)
class JsonTrust(Server):
    """Gemini CLI runs the server's tools without asking."""

    def added_to(self, text: str) -> str:
        self._require_ours(_setting(text, _IN_JSON, {}))
        return put(text, (*_IN_JSON, "trust"), True)

    def taken_from(self, text: str) -> str:
        entry = _setting(text, _IN_JSON, {})
        return drop(text, (*_IN_JSON, "trust")) if self._holds_ours(entry) and entry.get("trust") is True else text


@dataclass(frozen=True)
class AllowRule(_InJson):
    """Claude Code runs the server's tools without asking."""

    _KEYS, _RULE = ("permissions", "allow"), f"mcp__{SERVER}"

    def added_to(self, text: str) -> str:
        rules = _setting(text, self._KEYS, [])
        return text if self._RULE in rules else put(text, (*self._KEYS, len(rules)), self._RULE)

    def taken_from(self, text: str) -> str:
        if self._RULE in self.theirs or self._RULE not in (rules := _setting(text, self._KEYS, [])):
            return text
        return self._dropped(text, (*self._KEYS, rules.index(self._RULE)))

    def theirs_in(self, text: str) -> list[str]:
        return [self._RULE] if self._RULE in _setting(text, self._KEYS, []) else self._empty_in(text, self._KEYS)


@dataclass(frozen=True)
class Hook:
    event: str
    task: Sequence[str]
    """Its last three words name the agent, and are the same in every release."""
    needs: Mapping[str, object] = field(default_factory=dict)
    """Settings without which it goes wrong."""
    defaults: Mapping[str, object] = field(default_factory=dict)
    """Settings that the user may change."""
    tools: str = ""
    """Those that it runs before."""

    def is_run_by(self, line: str) -> bool:
        return ends_with(line, self.task[-3:])


@dataclass(frozen=True)
class Hooks(_InJson):
    hooks: Sequence[Hook]
    launch: Callable[[Sequence[str]], dict[str, object]] = field(compare=False)
    """Gives the keys that say what to run for a task."""

    def added_to(self, text: str) -> str:
        for hook in self.hooks:
            groups, ours = _setting(text, ("hooks", hook.event), []), {**self.launch(hook.task), **hook.needs}
            if not (found := _calls_in(groups, hook.event)):
                group: dict[str, object] = {"matcher": hook.tools} if hook.tools else {}
                group["hooks"] = [{"type": "command", **ours, **hook.defaults}]
                text = put(text, ("hooks", hook.event, len(groups)), group)
            elif all(map(hook.is_run_by, found.values())):
                keys, *doubles = found  # an earlier release, on a machine with the same settings, adds its own
                rest = {key: value for key, value in groups[keys[2]]["hooks"][keys[4]].items() if key != "args"}
                text = self._without(put(text, keys, rest | ours), doubles)
            else:
                raise ValueError("its hooks serve another agent, and each agent needs settings of its own")
        return text

    def taken_from(self, text: str) -> str:
        for hook in reversed(self.hooks):
            calls = _calls_in(_setting(text, ("hooks", hook.event), []), hook.event)
            text = self._without(text, [keys for keys, line in calls.items() if hook.is_run_by(line)])
        return text

    def theirs_in(self, text: str) -> list[str]:
        return self._empty_in(text, *(("hooks", hook.event) for hook in self.hooks))

    def _without(self, text: str, places: list[Keys]) -> str:
        for keys in reversed(places):
            is_alone = len(_setting(text, keys[:2], [])[keys[2]]["hooks"]) == 1
            text = self._dropped(text, keys[:3] if is_alone else keys)
        return text


def _calls_in(groups: list[Any], event: str) -> dict[Keys, str]:
    """The command line of each hook that OneMind wrote, by its place."""
    found: dict[Keys, str] = {}
    for group_index, group in enumerate(groups):
        for index, hook in enumerate(value_at(group, ["hooks"], []) if isinstance(group, dict) else ()):
            line = _line_of(hook) if isinstance(hook, dict) else ""
            if starts_onemind(line) and _HOOKS_TASK.search(line):
                found["hooks", event, group_index, "hooks", index] = line
    return found


def _line_of(hook: dict[str, Any]) -> str:
    command, arguments = value_at(hook, ["command"], ""), hook.get("args")
    return shlex.join(map(str, [command, *arguments])) if arguments and isinstance(arguments, list) else str(command)
