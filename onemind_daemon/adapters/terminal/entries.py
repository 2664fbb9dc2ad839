"""Our parts of a terminal agent's own files: a block of instructions, the MCP server and the hooks."""

import re
import shlex
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from onemind_daemon.adapters.patches import ConfigPatch
from onemind_daemon.adapters.terminal.shells import Shell, ends_with
from onemind_daemon.text.json_edits import Keys, drop, put, value_at
from onemind_daemon.text.lenient_json import parse_object

_SERVER = "onemind"
_OUR_TABLE = re.compile(rf"^[ \t]*\[mcp_servers\.{_SERVER}[.\]].*(?:(?:\s|#.*)*+(?!\[).+)*", re.MULTILINE)
"""From its header to its last line that is not a comment."""


def _setting(text: str, keys: Keys, default: Any) -> Any:
    return value_at(parse_object(text, foreign=True), keys, default)


def _appended(text: str, part: str) -> str:
    """After an empty line. The text ends as it did, with a line end or without."""
    if not text:
        return f"{part}\n"
    return f"{text}\n{part}\n" if text.endswith("\n") else f"{text}\n\n{part}"


def _closed_up(before: str, after: str) -> str:
    """The text around a part that is taken out. Undoes `_appended`."""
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
        return _appended(text, block)

    def taken_from(self, text: str) -> str:
        if not (span := self._span(text)):
            return text
        return _closed_up(text[: span[0]], text[span[1] :])

    def _marker(self, which: str) -> str:
        return f"<!-- onemind:{self.framework} {which} -->"

    def _span(self, text: str) -> tuple[int, int] | None:
        begin, end = self._marker("begin"), self._marker("end")
        if begin not in text and end not in text:
            return None
        if not text.count(begin) == text.count(end) == 1 or text.index(end) < text.index(begin):
            raise ValueError(f"it must have one {begin} followed by one {end}, or neither")
        return text.index(begin), text.index(end) + len(end)


def _task_of(command: Sequence[str]) -> list[str]:
    """What follows `--home DIR`. It is the same whichever installation wrote the entry."""
    return list(command[command.index("--home") + 2 :])


@dataclass(frozen=True)
class _Server(ConfigPatch):
    """What the user has added to the entry, such as a timeout, stays when it is brought up to date."""

    command: Sequence[str]

    @property
    def _launch(self) -> dict[str, object]:
        return {"command": self.command[0], "args": list(self.command[1:])}

    def _holds_ours(self, entry: dict[str, Any]) -> bool:
        words, task = value_at(entry, ["args"], []), _task_of(self.command)
        return "onemind_daemon" in words and words[-len(task) :] == task

    def _require_free(self, entry: dict[str, Any]) -> None:
        if entry and not self._holds_ours(entry):
            raise ValueError(f"it has an MCP server named {_SERVER} that OneMind did not write for this agent")


@dataclass(frozen=True)
class JsonServer(_Server):
    _KEYS = ("mcpServers", _SERVER)

    def added_to(self, text: str) -> str:
        self._require_free(entry := _setting(text, self._KEYS, {}))
        if not entry:
            return put(text, self._KEYS, self._launch)
        for key, value in self._launch.items():
            text = put(text, (*self._KEYS, key), value)
        return text

    def taken_from(self, text: str) -> str:
        return drop(text, self._KEYS) if self._holds_ours(_setting(text, self._KEYS, {})) else text


@dataclass(frozen=True)
class TomlServer(_Server):
    _KEYS = ("mcp_servers", _SERVER)

    def added_to(self, text: str) -> str:
        import tomlkit

        self._require_free(entry := value_at(tomllib.loads(text), self._KEYS, {}))
        if entry | self._launch == entry:
            return text
        document: Any = tomlkit.parse(text)
        if entry:
            document["mcp_servers"][_SERVER].update(self._launch)
        elif isinstance(servers := document.get("mcp_servers"), tomlkit.items.InlineTable):
            servers[_SERVER] = self._launch
        else:  # tomlkit would put it between another table and the comment above that
            table = tomlkit.dumps({"mcp_servers": {_SERVER: self._launch}})
            return self._checked(text, _appended(text, table.strip()), self._launch)
        return self._checked(text, tomlkit.dumps(document), entry | self._launch)

    def taken_from(self, text: str) -> str:
        import tomlkit

        if not self._holds_ours(value_at(tomllib.loads(text), self._KEYS, {})):
            return text
        if (edited := _without_our_tables(text)) == text:
            document: Any = tomlkit.parse(text)
            del document["mcp_servers"][_SERVER]
            edited = tomlkit.dumps(document)
        return self._checked(text, edited, None)

    def _checked(self, before: str, after: str, entry: object) -> str:
        old, new = tomllib.loads(before), tomllib.loads(after)
        old.setdefault("mcp_servers", {}).pop(_SERVER, None)
        if new.setdefault("mcp_servers", {}).pop(_SERVER, None) != entry or old != new:
            raise ValueError("editing it would change other settings")
        return after


def _without_our_tables(text: str) -> str:
    """tomlkit would take along the comments after a table, which belong to whatever follows."""
    while table := _OUR_TABLE.search(text):
        text = _closed_up(text[: table.start()], text[table.end() :])
    return text


@dataclass(frozen=True)
class Hook:
    event: str
    command: Sequence[str]
    timeout: int = 0
    """For one that must not hold the agent up."""
    tools: str = ""
    """Those that it runs before."""

    def group(self, shell: Shell) -> dict[str, object]:
        hook = {"type": "command", **shell.launch(self.command), **({"timeout": self.timeout} if self.timeout else {})}
        return {"matcher": self.tools, "hooks": [hook]} if self.tools else {"hooks": [hook]}

    def is_run_by(self, line: str) -> bool:
        return ends_with(line, _task_of(self.command))


@dataclass(frozen=True)
class Hooks(ConfigPatch):
    hooks: Sequence[Hook]
    shell: Shell

    def added_to(self, text: str) -> str:
        for hook in self.hooks:
            groups = _setting(text, ("hooks", hook.event), [])
            if not (found := _calls_in(groups, hook.event)):
                text = put(text, ("hooks", hook.event, len(groups)), hook.group(self.shell))
            elif all(map(hook.is_run_by, found.values())):
                keys = next(iter(found))
                rest = {key: value for key, value in groups[keys[2]]["hooks"][keys[4]].items() if key != "args"}
                text = put(text, keys, rest | self.shell.launch(hook.command))
            else:
                raise ValueError("its hooks serve another agent, and each agent needs settings of its own")
        return text

    def taken_from(self, text: str) -> str:
        for hook in reversed(self.hooks):
            groups = _setting(text, ("hooks", hook.event), [])
            for keys, line in reversed(_calls_in(groups, hook.event).items()):
                if hook.is_run_by(line):
                    text = drop(text, keys if len(groups[keys[2]]["hooks"]) > 1 else keys[:3])
        return text


def _calls_in(groups: list[Any], event: str) -> dict[Keys, str]:
    """The command line of each hook that OneMind wrote, by its place."""
    found: dict[Keys, str] = {}
    for group_index, group in enumerate(groups):
        for index, hook in enumerate(value_at(group, ["hooks"], []) if isinstance(group, dict) else ()):
            line = _line_of(hook) if isinstance(hook, dict) else ""
            if " -m onemind_daemon " in line and (line.endswith(" --hook") or " hook --" in line):
                found["hooks", event, group_index, "hooks", index] = line
    return found


def _line_of(hook: dict[str, Any]) -> str:
    command, arguments = value_at(hook, ["command"], ""), hook.get("args")
    return shlex.join(map(str, [command, *arguments])) if arguments and isinstance(arguments, list) else str(command)
