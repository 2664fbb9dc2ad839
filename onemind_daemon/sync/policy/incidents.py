"""A mass deletion, a restore or a rollback stays one event until its last file is dealt with, by whichever process.

Otherwise, after a restart in mid-pass, the few files that were left would look like everyday changes.
"""

from pathlib import Path

from onemind_daemon.sync.context import Context, Survey

_WIPES, _RESTORES, _ROLLBACKS = "unfinished/wipes", "unfinished/restores", "unfinished/rollbacks"


def note_wipe(context: Context, folder: Path) -> None:
    context.database.note(_WIPES, context.database.fact(_WIPES, set[str], set()) | {str(folder)})


def is_being_wiped(context: Context, folder: Path) -> bool:
    return str(folder) in context.database.fact(_WIPES, set[str], set())


def note_restore(context: Context, root: Path) -> None:
    context.database.note(_RESTORES, context.database.fact(_RESTORES, set[str], set()) | {str(root)})


def is_being_restored(context: Context, root: Path) -> bool:
    return str(root) in context.database.fact(_RESTORES, set[str], set())


def note_rollback(context: Context, root: Path, survey: Survey) -> None:
    files = {str(location): digest for location, digest in survey.files.items()}
    context.database.note(_ROLLBACKS, _rollbacks(context) | {str(root): files})


def unfinished_rollback(context: Context, root: Path) -> Survey | None:
    files = _rollbacks(context).get(str(root), {})
    return Survey({Path(location): digest for location, digest in files.items()}, is_rollback=True) if files else None


def _rollbacks(context: Context) -> dict[str, dict[str, str]]:
    return context.database.fact(_ROLLBACKS, dict[str, dict[str, str]], {})


def close_all(context: Context) -> None:
    """Once every file has had its look, and none waits for another."""
    context.database.forget(_WIPES)
    context.database.forget(_RESTORES)
    context.database.forget(_ROLLBACKS)
