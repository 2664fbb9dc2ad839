"""Hermes's config.yaml, and the plugin's entry in it. The user's comments and layout stay."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from onemind_daemon.adapters.patches import ConfigPatch
from onemind_daemon.text.encoding import decode, with_line_end

PLUGIN = "onemind"

_SECTION = f"plugins:\n  enabled:\n    - {PLUGIN}\n"


@dataclass(frozen=True)
class EnabledPlugin(ConfigPatch):
    def added_to(self, text: str) -> str:
        def add(config: Any) -> None:
            config["plugins"] = plugins = config.get("plugins") or {}
            plugins["enabled"] = plugins.get("enabled") or []
            plugins["enabled"].insert(0, PLUGIN)  # at the end it would come after the next key's comment

        if PLUGIN in _enabled(text):
            return text
        if "plugins" not in load(text) and not text.lstrip().startswith("{"):
            return _checked(text, with_line_end(text) + _SECTION)
        return _edited(text, add)

    def taken_from(self, text: str) -> str:
        if PLUGIN not in _enabled(text):
            return text
        if f"\n{text}".endswith(f"\n{_SECTION}"):
            return text.removesuffix(_SECTION)
        return _edited(text, lambda config: config["plugins"]["enabled"].remove(PLUGIN))


def load(text: str) -> dict[str, Any]:
    """As Hermes reads it."""
    import yaml

    try:
        config = yaml.safe_load(text) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise _not_yaml(error) from None
    if not isinstance(config, dict):
        raise ValueError("it is not a list of keys")
    return config


def _not_yaml(error: Exception) -> ValueError:
    """The library's own message quotes the line, which may hold a key."""
    mark = getattr(error, "problem_mark", None)
    return ValueError(f"line {mark.line + 1} is not valid YAML" if mark else "it is not valid YAML")


def settings_of(home: Path) -> dict[str, Any]:
    """Every pass asks, and parsing is slow."""
    try:
        return _parsed((home / "config.yaml").read_bytes())
    except FileNotFoundError:
        return {}


@lru_cache(maxsize=64)
def _parsed(data: bytes) -> dict[str, Any]:
    return load(decode(data)[0])


def _enabled(text: str) -> list[object]:
    plugins = load(text).get("plugins") or {}
    enabled = (plugins.get("enabled") or []) if isinstance(plugins, dict) else None
    if not isinstance(enabled, list):
        raise ValueError("plugins.enabled is not a list")
    return enabled


def _edited(text: str, change: Callable[[Any], object]) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.util import load_yaml_guess_indent

    editor, output = YAML(), io.StringIO()
    editor.preserve_quotes, editor.width = True, 10_000
    try:
        _, indent, offset = load_yaml_guess_indent(text)
        editor.indent(mapping=max(2, (indent or 2) - (offset or 0)), sequence=indent, offset=offset)
        change(config := editor.load(text))
        editor.dump(config, output)
    except YAMLError as error:
        raise _not_yaml(error) from None
    return _checked(text, output.getvalue())


def _checked(before: str, after: str) -> str:
    if load(before) | {"plugins": None} != load(after) | {"plugins": None}:
        raise ValueError("editing it would change other settings")
    return after
