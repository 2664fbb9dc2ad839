"""One entry of the catalog, and the ways to choose among entries."""

from enum import StrEnum

from msgspec import Struct

from onemind_daemon.errors import Refusal


class Trust(StrEnum):
    OWN = "own"
    DISTILLED = "distilled"
    TRUSTED = "trusted"
    """Installed from a source that the manifest trusts."""
    UNKNOWN = "unknown"


class Skill(Struct, frozen=True):
    """What its own file says. A loose article in skills/resource/ is one too."""

    key: str
    """Its file, from skills/."""
    name: str
    category: str
    description: str = ""
    tags: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()
    installed_from: str | None = None
    private_to: str = ""
    problem: str | None = None
    """Why it cannot be read."""
    is_away: bool = False
    """It may become readable without changing, as a cloud placeholder does."""


class Listing(Struct, frozen=True):
    """A skill, as one agent sees it."""

    name: str
    description: str
    category: str
    enabled: bool
    path: str
    tags: tuple[str, ...]
    installed_from: str | None
    trust: Trust
    capabilities: tuple[str, ...]
    problem: str | None

    @property
    def is_a_hubs(self) -> bool:
        """Its hub would not update it after an edit."""
        return self.trust is Trust.UNKNOWN and not self.installed_from


ENABLED = "enabled"
CATEGORIES = ("installed", "distilled", "reference", "root", ENABLED)
_OTHER_NAMES = {"sop": "distilled", "resource": "reference", "own": "root", "all": ""}


def category_named(word: str) -> str:
    word = word.strip().lower()
    category = _OTHER_NAMES.get(word, word)
    if category and category not in CATEGORIES:
        raise Refusal(
            f"There is no category named {word!r}.", f"Use one of: {', '.join(map(kind_in_words, CATEGORIES))}."
        )
    return category


def kind_in_words(category: str) -> str:
    """`root` stays the value in JSON, but tells a person nothing."""
    return "own" if category == "root" else category


class Filter(Struct, frozen=True):
    category: str = ""
    tags: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()
    trust: tuple[str, ...] = ()
    """Any one of these will do, whereas all tags and capabilities are required."""
    only_enabled: bool = False

    def admits(self, listing: Listing) -> bool:
        return (
            (listing.enabled if self.category == ENABLED else self.category in ("", listing.category))
            and (listing.enabled or not self.only_enabled)
            and _includes(listing.tags, self.tags)
            and _includes(listing.capabilities, self.capabilities)
            and (not self.trust or listing.trust in self.trust)
        )


def _includes(held: tuple[str, ...], wanted: tuple[str, ...]) -> bool:
    return not wanted or set(map(str.casefold, wanted)) <= set(map(str.casefold, held))
