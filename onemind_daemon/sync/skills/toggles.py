"""Tells what a person switched in the framework from what it did by itself. Nothing here reads or changes anything.

The framework rebuilds all entries on a reset, and one entry if its SKILL.md was missing for a moment.
"""

from msgspec import Struct

from onemind_daemon.adapters.base import Switches
from onemind_daemon.sync.layout.workspace import Noted, SkillBook


class Times(Struct, frozen=True):
    """Of a SKILL.md; 0 if there is none."""

    changed: int = 0
    modified: int = 0


class Toggles(Struct, frozen=True):
    """By folder."""

    chosen: dict[str, bool]
    lost: dict[str, bool]
    """Those whose entry the framework has dropped or rebuilt. False if a person may have cleared it instead."""


def toggles(book: SkillBook, switches: Switches, times: dict[str, Times]) -> Toggles:
    found, enabled, settings = Toggles({}, {}), switches.enabled, switches.settings
    for folder, (was_on, changed) in book.asserted.items():
        noted, now = book.noted.get(folder, Noted()), times[folder]
        if noted.gone_at and not now.changed:
            continue  # still missing
        # An edit changes both times. A file that was only moved away and back keeps the time of its text.
        was_away = bool(noted.gone_at) or (now.changed != changed and now.modified == noted.modified)
        is_blank = not enabled.get(folder) and folder not in settings
        is_sure = switches.was_reset or folder not in enabled or (is_blank and was_away)
        if is_sure or (is_blank and noted.as_json and now.changed != changed):
            if now.changed:
                found.lost[folder] = is_sure
        elif enabled[folder] != was_on:
            found.chosen[folder] = not was_on
    return found
