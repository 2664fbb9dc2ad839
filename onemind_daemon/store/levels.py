"""The levels of access, and what each gets and gives."""

from enum import Flag, StrEnum, auto

from onemind_daemon.store.layout import is_team_context


class _Right(Flag):
    GETS_MEMORY = auto()
    GIVES_MEMORY = auto()
    GETS_TEAM = auto()
    GIVES_TEAM = auto()


class Access(StrEnum):
    """Every level gets its enabled skills. "Memory" is all else but team context: notes, persona, chats, any skill."""

    FULL = "full"
    READ_ONLY = "read-only"
    TEAM_ONLY = "team-only"
    SKILLS_ONLY = "skills-only"

    @property
    def gets_memory(self) -> bool:
        return _Right.GETS_MEMORY in _RIGHTS[self]

    @property
    def gets_team(self) -> bool:
        return _Right.GETS_TEAM in _RIGHTS[self]

    def gets(self, path: str) -> bool:
        return self.gets_team if is_team_context(path) else self.gets_memory

    def gives(self, path: str) -> bool:
        return (_Right.GIVES_TEAM if is_team_context(path) else _Right.GIVES_MEMORY) in _RIGHTS[self]

    def limited_to(self, other: "Access") -> "Access":
        """The widest level that neither of the two forbids. For read-only and team-only, that is skills-only."""
        return next(level for level, rights in _RIGHTS.items() if rights in _RIGHTS[self] & _RIGHTS[other])


_RIGHTS = {  # the widest first
    Access.FULL: _Right.GETS_MEMORY | _Right.GIVES_MEMORY | _Right.GETS_TEAM | _Right.GIVES_TEAM,
    Access.READ_ONLY: _Right.GETS_MEMORY | _Right.GETS_TEAM,
    Access.TEAM_ONLY: _Right.GETS_TEAM | _Right.GIVES_TEAM,
    Access.SKILLS_ONLY: _Right(0),
}
