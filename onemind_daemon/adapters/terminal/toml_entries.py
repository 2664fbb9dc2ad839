"""Our MCP server in Codex's config.toml. That may be TOML 1.1, which tomlkit reads and `tomllib` does not."""

import re
from dataclasses import dataclass
from typing import Any

from onemind_daemon.adapters.terminal.entries import SERVER, Server, appended, closed_up
from onemind_daemon.text.json_edits import value_at

_OUR_HEADER = re.compile(rf"^[ \t]*\[mcp_servers\.{SERVER}\].*\n", re.MULTILINE)
_OUR_TABLE = re.compile(rf"^[ \t]*\[mcp_servers\.{SERVER}[.\]].*(?:(?:\s|#.*)*+(?!\[).+)*", re.MULTILINE)
"""From its header to its last line that is not a comment."""
_INLINE_SERVERS = re.compile(r"^[ \t]*mcp_servers[ \t]*=[ \t]*\{", re.MULTILINE)
_GRACE = "mcp_optional_startup_grace_ms"
"""By default Codex waits one second for a server, and then has the model answer without its tools. It would wait for
one that is `required`, but would then not start on a machine without OneMind."""
_OUR_GRACE = f"{_GRACE} = 5000  # so that OneMind's tools are there for the first prompt\n"


def _parsed(text: str) -> Any:
    import tomlkit

    try:
        return tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
        line = getattr(error, "line", None)
        raise ValueError(f"line {line} is not valid TOML" if line else "it is not valid TOML") from None


def _entry_in(text: str) -> Any:
    return value_at(_parsed(text).unwrap(), ("mcp_servers", SERVER), {})


@dataclass(frozen=True)
class TomlServer(Server):
    """It edits the text itself wherever tomlkit would move a comment or a comma."""

    def added_to(self, text: str) -> str:
        if _GRACE in _parsed(text := self._with_entry(text)):
            return text
        top = text.find("\n") + 1 if text.startswith("#:schema") else 0
        return text[:top] + _OUR_GRACE + text[top:]

    def _with_entry(self, text: str) -> str:
        import tomlkit

        self._require_free(entry := _entry_in(text))
        if entry:
            return _with_keys(text, self._launch)
        if servers := _INLINE_SERVERS.search(text):
            (inline := tomlkit.inline_table()).update(self._launch)
            ours = f"{SERVER} = {inline.as_string()}{', ' if _parsed(text).get('mcp_servers') else ''}"
            return _checked(text, text[: servers.end()] + ours + text[servers.end() :], self._launch)
        table = tomlkit.dumps({"mcp_servers": {SERVER: self._launch}})
        return _checked(text, appended(text, table.strip()), self._launch)

    def taken_from(self, text: str) -> str:
        if not self._holds_ours(_entry_in(text)):
            return text
        edited = text = text.replace(_OUR_GRACE, "", 1)
        document = _parsed(text)
        while table := _OUR_TABLE.search(edited):
            edited = closed_up(edited[: table.start()], edited[table.end() :])
        if edited == text and _INLINE_SERVERS.search(text):
            ours = re.escape(f"{SERVER} = {document['mcp_servers'][SERVER].as_string()}")
            edited = re.sub(rf"(?<=\{{){ours}(, )?", "", text, count=1)
        if edited == text:
            del document["mcp_servers"][SERVER]
            edited = document.as_string()
        return _checked(text, edited, None)


@dataclass(frozen=True)
class TomlApproval(Server):
    """Codex runs the server's tools without asking."""

    _KEY, _VALUE = "default_tools_approval_mode", "approve"

    def added_to(self, text: str) -> str:
        self._require_ours(_entry_in(text))
        return _with_keys(text, {self._KEY: self._VALUE})

    def taken_from(self, text: str) -> str:
        if not self._holds_ours(entry := _entry_in(text)) or entry.pop(self._KEY, None) != self._VALUE:
            return text
        del (document := _parsed(text))["mcp_servers"][SERVER][self._KEY]
        return _checked(text, document.as_string(), entry)


def _with_keys(text: str, keys: dict[str, object]) -> str:
    import tomlkit

    if (entry := _entry_in(text)) | keys == entry:
        return text
    if (header := _OUR_HEADER.search(text)) and entry.keys().isdisjoint(keys):
        return _checked(text, text[: header.end()] + tomlkit.dumps(keys) + text[header.end() :], entry | keys)
    (document := _parsed(text))["mcp_servers"][SERVER].update(keys)
    return _checked(text, document.as_string(), entry | keys)


def _checked(before: str, after: str, entry: object) -> str:
    old, new = _parsed(before).unwrap(), _parsed(after).unwrap()
    old.setdefault("mcp_servers", {}).pop(SERVER, None)
    if new.setdefault("mcp_servers", {}).pop(SERVER, None) != entry or old != new:
        raise ValueError("editing it would change other settings")
    return after
