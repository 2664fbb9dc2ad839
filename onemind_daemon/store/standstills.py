"""The standstills that the daemon has announced. They are in a file, since the database may be what is broken."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterable

import msgspec
from msgspec import Struct

from onemind_daemon.disk import own_files
from onemind_daemon.errors import Standstill
from onemind_daemon.store.home import Home

GAVE_UP = "gave up"
"""The event with which a daemon that fails ends its log."""

_RESTART_TAKES_S = 60


class Episode(Struct, frozen=True):
    """One standstill, from its announcement to that of its end."""

    standstill: Standstill
    since: float
    ended: float = 0
    is_lifting: bool = False
    """Its cause has gone, but not yet for long enough to say that it is over."""
    relapses: int = 0
    """How often in a row it came back soon after its end."""


def read_episodes(home: Home) -> dict[str, Episode]:
    """The last of each kind."""
    try:
        return msgspec.json.decode(home.standstills.read_bytes(), type=dict[str, Episode])
    except (OSError, msgspec.DecodeError, UnicodeError):
        return {}


def keep_episodes(home: Home, episodes: dict[str, Episode]) -> None:
    with contextlib.suppress(OSError):  # a full disk must still be announced
        own_files.write(home.standstills, msgspec.json.encode(episodes), 0o600)


def is_hidden(kind: str, found: Iterable[Standstill], unknown: Collection[str]) -> bool:
    """Whether nobody can tell now if it is over. While `store` is missing, `store/unwritable` cannot be seen."""
    return kind in unknown or kind.startswith(tuple(f"{above}/" for above in (*unknown, *(s.kind for s in found))))


def standstills_for_agents(
    home: Home, of_last_pass: Callable[[], list[Standstill]]
) -> tuple[list[Standstill], set[str]]:
    """Those that last, and the kinds that cannot be called over."""
    episodes = [episode for episode in read_episodes(home).values() if not episode.ended]
    if home.daemon_file.exists() and home.daemon_alive():
        lasting = [episode.standstill for episode in episodes if not episode.is_lifting]
    else:
        lasting = [*{each.kind: each for each in of_last_pass()}.values(), *_stop_of_daemon(home)]
    return lasting, {each.kind for each in (*lasting, *(episode.standstill for episode in episodes))}


def _gave_up(home: Home) -> bool:
    """A service that fails at each start may keep its log from falling silent."""
    return f'"event": "{GAVE_UP}"'.encode() in home.log.read_bytes().rstrip().rpartition(b"\n")[2]


def _stop_of_daemon(home: Home) -> list[Standstill]:
    """Only the agents can tell of it. Where no daemon has ever run, there is no log, and none is missed."""
    with contextlib.suppress(OSError):
        if time.time() - home.log.stat().st_mtime > _RESTART_TAKES_S or _gave_up(home):
            message = "OneMind's daemon is not running, so files are synced only by commands."
            return [Standstill(str(home.root), message, "The user can start it with `onemind up`.", "stopped")]
    return []
