"""The rules of the source that import-linter cannot see."""

import ast
import re
from pathlib import Path

import pytest

import onemind_daemon

SOURCE = Path(onemind_daemon.__file__).parent
MODULES = {file.relative_to(SOURCE).as_posix(): file.read_text("utf-8") for file in SOURCE.rglob("*.py")}

METHODS = {"write_text", "write_bytes", "unlink", "rename", "rmdir", "touch", "truncate", "symlink_to", "hardlink_to"}
FUNCTIONS = re.compile(
    r"os\.(replace|renames?|unlink|remove|removedirs|rmdir|f?truncate|link|symlink|open)|shutil\.(move|rmtree|copy\w*)"
    r"|system\.(exchange|rename_if_free|link_folder)"
)
MAY_WRITE = {
    "disk/door.py": "the door",
    "disk/swap.py": "its mechanism",
    "disk/system.py": "its system calls, and lock files",
    "disk/reading.py": "opens files for reading only",
    "disk/own_files.py": "import-linter lists who may use it",
    "daemon/logs.py": "appends to the log",
    "keeper.py": "appends to the service's output",
    "catalog/git.py": "works in a temporary folder",
    "demo/__init__.py": "plays the user in a temporary folder",
    "demo/stage.py": "plays the sync client there",
}


def writes_in(source):
    """The calls that replace, move or remove a file without the door."""
    found = []
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        name = ast.unparse(call.func)
        owner, _, method = name.rpartition(".")
        if re.search(r"(^|\.)_?(door|own_files)$|^Door\(\)$", owner):
            continue
        modes = [
            word.value for word in (*call.args[:2], *(k.value for k in call.keywords)) if isinstance(word, ast.Constant)
        ]
        opens_to_write = method == "open" and any(re.fullmatch(r"[rbt]*[wax+][bt+]*", str(mode)) for mode in modes)
        replaces_a_path = owner and method == "replace" and len(call.args) == 1 and not call.keywords
        if FUNCTIONS.fullmatch(name) or (owner and method in METHODS) or opens_to_write or replaces_a_path:
            found.append(ast.unparse(call))
    imports = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom))
    bare = (f"{(node.module or '').rpartition('.')[2]}.{each.name}" for node in imports for each in node.names)
    return found + list(filter(FUNCTIONS.fullmatch, bare))


def test_only_the_door_replaces_moves_or_removes_a_file():
    writers = {name: calls for name, source in MODULES.items() if (calls := writes_in(source))}
    assert {name: calls for name, calls in writers.items() if name not in MAY_WRITE} == {}
    assert writers.keys() == MAY_WRITE.keys()


@pytest.mark.parametrize(
    "line",
    [
        "path.write_text('')",
        "(a / b).unlink()",
        "draft.replace(path)",
        "os.replace(a, b)",
        "shutil.rmtree(a)",
        "open(path, 'rb+')",
        "path.open(mode='w')",
        "from os import remove",
    ],
)
def test_that_check_sees_each_way_to_write(line):
    assert writes_in(line)


def follows_the_locale(call):
    """Whether it reads or writes text, and names no encoding."""
    owner, _, method = (name := ast.unparse(call.func)).rpartition(".")
    options = {keyword.arg for keyword in call.keywords}
    if "encoding" in options:
        return False
    if method in ("read_text", "write_text"):
        return len(call.args) == (method == "write_text")
    if name in ("open", "os.fdopen") or (method == "open" and owner not in ("os", "Database", "gzip")):
        return not any(isinstance(word, ast.Constant) and "b" in str(word.value) for word in call.args[:2])
    return name == "sys.stdin.read" or (owner == "subprocess" and bool(options & {"text", "errors"}))


def test_no_text_is_read_or_written_in_the_locales_encoding():
    calls = (node for source in MODULES.values() for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    found = {ast.unparse(call) for call in calls if follows_the_locale(call)}
    assert found == set()


def test_only_history_and_the_rescue_folder_issue_proof():
    issuers = {name for name, source in MODULES.items() if re.search(r"(?<!class )\bKept\(", source)}
    assert issuers == {"store/journal.py", "store/rescue.py"}


def test_only_the_owners_of_tables_speak_sql():
    speakers = {name for name, source in MODULES.items() if re.search(r"\b(SELECT|INSERT|UPDATE|DELETE) [\w*]", source)}
    with_databases_of_their_own = ("store/", "bridge/stream.py", "catalog/", "adapters/", "recall/", "search/")
    assert [name for name in speakers if not name.startswith(with_databases_of_their_own)] == []
