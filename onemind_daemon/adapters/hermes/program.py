"""Where Hermes is installed, and what its source says."""

import ast
import os
import sys
from pathlib import Path

from onemind_daemon.adapters import installed
from onemind_daemon.store.home import absolute

PROFILES = "profiles"
_CHECKOUTS = ("~/.hermes/hermes-agent", "/usr/local/lib/hermes-agent", "/opt/hermes")


def root_folder() -> Path:
    usual = Path(os.environ.get("LOCALAPPDATA", "~"), "hermes") if sys.platform == "win32" else "~/.hermes"
    folder = absolute(os.environ.get("HERMES_HOME") or usual)
    return folder.parent.parent if folder.parent.name == PROFILES else folder


def files(relative: str) -> list[Path]:
    """Where that file of its source may be, the likeliest first. Its installer makes a checkout, with a venv inside."""
    environments = [folder.parent for folder in installed.folders_of_command("hermes")]
    checkouts = [*(each.parent for each in environments), root_folder() / "hermes-agent", *map(absolute, _CHECKOUTS)]
    return [folder / relative for folder in (*installed.python_packages(environments), *checkouts)]


def constants_in(module: Path) -> dict[str, object]:
    """Its texts, and lists of them. Whatever only running it would tell is None."""
    found: dict[str, object] = {}
    for statement in ast.parse(module.read_bytes()).body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                found[name] = _value_of(value, found)
    return found


def _value_of(node: ast.expr | None, known: dict[str, object]) -> object:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name) | ast.FormattedValue(ast.Name(name)):
            return known.get(name)
        case ast.Tuple(items) | ast.List(items):
            return [_value_of(item, known) for item in items]
        case ast.BinOp(left, ast.Add(), right):
            return _joined([left, right], known)
        case ast.JoinedStr(parts):
            return _joined(parts, known)
    return None


def _joined(parts: list[ast.expr], known: dict[str, object]) -> str | None:
    texts = [text for part in parts if isinstance(text := _value_of(part, known), str)]
    return "".join(texts) if len(texts) == len(parts) else None
