"""How a hook's command is written for whatever runs it."""

import re
import shlex
import subprocess
from collections.abc import Sequence
from enum import Enum, auto

_NEVER_BLOCKING = " || exit 1"
_THROUGH_A_SCRIPT = re.compile(r"(?:\|\||exec) sh .*/libexec/.*\.sh'? ")
_QUOTE_TO_POWERSHELL = re.compile("['\u2018-\u201b]")


def hook_calling(script: str, task: Sequence[str]) -> str:
    """Without the script, as on a machine without OneMind, it does nothing. Any status above 1 may block a prompt."""
    return f"test ! -f {script} || sh {script} {shlex.join(task)}{_NEVER_BLOCKING}"


def server_calling(script: str, task: Sequence[str]) -> str:
    return f"exec sh {script} {shlex.join(task)}"


def starts_onemind(line: str) -> bool:
    """Through a script or directly, whichever installation wrote it."""
    return " -m onemind_daemon " in line or bool(_THROUGH_A_SCRIPT.search(line))


class Shell(Enum):
    """On Windows."""

    POWERSHELL = auto()
    NONE = auto()

    def launch(self, words: Sequence[str]) -> dict[str, object]:
        """The keys of a hook that say what to run."""
        if self is Shell.NONE:
            return {"command": words[0], "args": list(words[1:])}
        line = _for_powershell(words)
        return {"command": f"& {line}" if line.startswith("'") else line}  # without the &, a quoted word is only text


def _for_powershell(words: Sequence[str]) -> str:
    """Plain words stay bare, so that cmd can run the line too. Codex falls back on that."""
    slashed = (word.replace("\\", "/") for word in words)
    return " ".join(word if re.fullmatch(r"[\w/:.-]+", word) else _quoted(word) for word in slashed)


def _quoted(word: str) -> str:
    return "'" + _QUOTE_TO_POWERSHELL.sub(r"\g<0>\g<0>", word) + "'"


def ends_with(line: str, words: Sequence[str]) -> bool:
    """In the quoting of any shell. What stands before them need not be valid in any."""
    endings = tuple(f" {join(words)}" for join in (shlex.join, _for_powershell, subprocess.list2cmdline))
    return line.removesuffix(_NEVER_BLOCKING).endswith(endings)
