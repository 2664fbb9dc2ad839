"""Which code in skills this machine's coding agents may have. None of it is in the store, or comes from there."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from onemind_daemon.disk import own_files
from onemind_daemon.store.database import Database
from onemind_daemon.store.home import Home


class Answers(Struct):
    """allowed-code.json: what a person has said yes to. It outlasts the database."""

    skills: dict[str, set[str]] = {}
    """The ids of commands and scripts."""
    version: int = 1

    @classmethod
    def load(cls, home: Home) -> "Answers":
        with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(home.allowed_code.read_bytes(), type=cls)
        return cls()


def allow(home: Home, skill: str, ids: Iterable[str]) -> None:
    """Hold the work lock."""
    (answers := Answers.load(home)).skills.setdefault(skill, set()).update(ids)
    own_files.write(home.allowed_code, msgspec.json.encode(answers, order="deterministic"), 0o600)


class CodeBook(Struct):
    """What is remembered about the code in one coding agent's skills."""

    had: dict[str, set[str]] = {}
    """By skill, the ids of what its folder has held. The agent wrote that there, or it came after a yes."""
    unchecked: set[str] = set()
    """The folders that were there before this book, so that their code may have come with no yes."""
    waiting: set[str] = set()
    neighbours: dict[str, set[str]] = {}
    """By skill, the other folders whose scripts it runs."""

    @classmethod
    def load(cls, database: Database, workspace: Path) -> "CodeBook | None":
        key = _key(workspace)
        return database.fact(key, cls, cls()) if database.has_fact(key) else None

    def save(self, database: Database, workspace: Path) -> None:
        database.note(_key(workspace), self)

    def allowed_in(self, skill: str, answers: Answers) -> set[str]:
        return self.had.get(skill, set()) | answers.skills.get(skill, set())


def _key(workspace: Path) -> str:
    return f"code in {workspace}"
