"""OpenClaw's own record of its sessions. It shows that the agent is in use, also when our plugin does not run."""

import contextlib
import sqlite3
from pathlib import Path

from onemind_daemon.adapters.audience import SETTINGS_FAULTS
from onemind_daemon.adapters.openclaw import config

_DATABASE = "openclaw-agent.sqlite"
# The file's own time would not do: each heartbeat writes to it.
_LAST_SPOKEN_MS = """SELECT max(last_interaction_at) FROM session_nodes
    WHERE session_key NOT LIKE '%:cron:%' AND session_key NOT LIKE '%:subagent:%'
    AND session_key NOT LIKE '%:heartbeat'"""


def records(workspace: Path) -> list[Path]:
    """The database also has the index of the notes. Earlier releases kept transcripts in a folder."""
    folders = []
    with contextlib.suppress(*SETTINGS_FAULTS):
        folders = config.agent_folders(workspace)
    return [at for each in folders for at in (each / _DATABASE, each / f"{_DATABASE}-wal", each.parent / "sessions")]


def last_spoken(workspace: Path) -> float:
    """When someone last wrote to the agent. 0 if the record does not say."""
    times = [0.0]
    with contextlib.suppress(*SETTINGS_FAULTS):
        for path in filter(Path.exists, (folder / _DATABASE for folder in config.agent_folders(workspace))):
            with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=0.2)) as database:
                times.append((database.execute(_LAST_SPOKEN_MS).fetchone()[0] or 0) / 1000)
    return max(times)
