"""Telling a persona, which says who one agent is, from notes about the user."""

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.store import layout, signed_entries
from onemind_daemon.text.encoding import decode


def describes_the_agent(name: str, *versions: bytes) -> bool:
    """A profile is about the user, and is merged, unless it says who the agent is in some framework's way."""
    if name != "PROFILE.md":
        return name in layout.PERSONA_FILES
    texts = [decode(version)[0] for version in versions]
    if any(map(signed_entries.are_only_entries, texts)):
        return False
    return any(adapter.names_the_agent(text) for adapter in ADAPTERS.values() for text in texts)


def identity_section(profile: list[str]) -> slice:
    """The lines of a PROFILE.md that say who the agent is. A last line end is no part of them."""
    headings = [(at, len(line) - len(line.lstrip("#"))) for at, line in enumerate(profile) if line.startswith("#")]
    for start, level in headings:
        if any(adapter.names_the_agent(profile[start]) for adapter in ADAPTERS.values()):
            ends = (at for at, other in headings if at > start and other <= level)
            return slice(start, next(ends, len(profile) - (not profile[-1])))
    return slice(0, 0)
