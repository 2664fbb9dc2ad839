"""Claude Code's Write refuses a file that changed after it was read, and its Edit patches the file on disk."""

import msgspec
from msgspec import Struct

from onemind_daemon.local.reader import reader_for
from onemind_daemon.store.home import Home
from onemind_daemon.tools.file_changes import Change, Edit
from onemind_daemon.tools.file_tools import FileTools


class _Arguments(Struct):
    file_path: str = ""
    content: str | None = None
    old_string: str = ""
    new_string: str = ""
    replace_all: bool = False


class _PreToolUse(Struct):
    tool_input: _Arguments


def announce_edit(home: Home, name: str, event: bytes) -> None:
    """So both stand on the version that the file holds now."""
    given = msgspec.json.decode(event, type=_PreToolUse, strict=False).tool_input
    change = Change(given.file_path, given.content, [Edit(given.old_string, given.new_string, given.replace_all)])
    with reader_for(home) as reader:
        if agent := reader.local(name):
            FileTools(reader, agent, session="", call=str(change)).announce_on_newest(change)
