"""Tells what a person switched in the framework from what it did by itself. Nothing here reads or changes anything.

The framework rebuilds all entries on a reset, and one entry if its SKILL.md was missing for a moment.
"""

from msgspec import Struct

from onemind_daemon.adapters.base import Settings, Switches
from onemind_daemon.sync.layout.workspace import Noted, SkillBook


class Times(Struct, frozen=True):
    """Of a SKILL.md; 0 if there is none."""

    changed: int = 0
    modified: int = 0


class Toggles(Struct, frozen=True):
    """By folder."""

    chosen: dict[str, bool]
    lost_settings: dict[str, Settings]
    """Without them, a skill would come back on for all channels, and lack its keys."""


def toggles(book: SkillBook, switches: Switches, times: dict[str, Times]) -> Toggles:
    found, enabled, settings = Toggles({}, {}), switches.enabled, switches.settings
    for folder, (was_on, changed) in book.asserted.items():
        noted, now = book.noted.get(folder, Noted()), times[folder]
        # An edit changes both times. A file that was only moved away and back keeps the time of its text.
        was_away = now.changed != changed and (bool(noted.as_json) or now.modified == noted.modified)
        is_off_unasked = was_away and not enabled.get(folder) and folder not in settings
        if switches.was_reset or folder not in enabled or is_off_unasked:
            if noted.as_json and folder not in settings and now.changed:
                # After an edit, it may be another skill, or a person may have cleared its keys. A limit does no harm.
                is_same = switches.was_reset or now.modified == noted.modified
                found.lost_settings[folder] = noted.settings if is_same else limit_in(noted.settings)
        elif enabled[folder] != was_on:
            found.chosen[folder] = not was_on
    return found


def limit_in(settings: Settings) -> Settings:
    """The part that keeps a skill to some channels."""
    return {key: value for key, value in settings.items() if key == "channels"}
