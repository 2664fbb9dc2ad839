"""What the user is told of files that are online only."""

from onemind_daemon.disk import cloud
from onemind_daemon.disk.downloads import downloads
from onemind_daemon.disk.reading import Unreadable, reason_of
from onemind_daemon.errors import Problem, Refusal, Standstill
from onemind_daemon.store.layout import MANIFEST

KIND = "online only"
"""Of the standstill."""
STALLED_S = 30.0
"""If no file comes for this long, the sync client is taken to hang."""


def problem_of_downloads() -> Problem | None:
    """One for all that this process is waiting for. It is a Standstill if they do not come."""
    if not (waiting := downloads.waiting()):
        return None
    first = next((each for each in waiting if each.error), waiting[0])
    which = "This file is" if len(waiting) == 1 else f"This file and {len(waiting) - 1:,} more are"
    if not first.error and downloads.stalled_for() < STALLED_S:
        return Problem(str(first.path), f"{which} online only, and being downloaded.", how_to_pin())
    why = reason_of(first.error) if first.error else "the sync client does not answer"
    message = f"{which} online only, and cannot be downloaded: {why}. Nothing was lost."
    return Standstill(str(first.path), message, f"Go online, and start the sync client. {how_to_pin()}", KIND)


def manifest_out_of_reach(found: Unreadable) -> Refusal:
    cause = f"{MANIFEST} says who may see what, and cannot be read: {found.reason}. Nothing was changed."
    return Refusal(cause, "Make sure that the sync client is online, then try again.")


def how_to_pin() -> str:
    if cloud.client.can_pin:
        return "`onemind doctor --fix` keeps the store on this device."
    return 'To keep the store on this device, choose "Keep Downloaded" or the like in its folder\'s menu.'
