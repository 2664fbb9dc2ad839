"""`skill_catalog`, the tool through which agents use the catalog. Its replies are sized for a prompt."""

from pathlib import Path

from onemind_daemon.catalog.catalog import Catalog, body_of
from onemind_daemon.catalog.skill import Filter, Listing, category_named
from onemind_daemon.errors import Refusal
from onemind_daemon.local.setup import Setup
from onemind_daemon.store import layout, skill_folders
from onemind_daemon.store.home import Home

DESCRIPTION = """\
Search the skill catalog that all of this user's agents share. When a task may have a skill, look in this order: \
1. your own enabled skills; 2. this catalog; 3. only then the internet. To borrow a skill, read the file at its \
`path`, or call again with its name as `query` and `detail` true. That needs no install, config edit or restart.
query: what you want to do, in your own words, or a skill's name. Empty lists the first 20, enabled ones first.
category: installed, distilled (or sop), reference (or resource), root, or enabled. Empty means all.
detail: also return the body of the best matches.
A skill whose `trust` is "unknown" was installed from a source that the user has not vouched for."""

_MATCHES, _DETAILED, _LISTED = 8, 3, 20
_LONGEST_DESCRIPTION = 300
_MOST_TAGS, _LONGEST_LABEL = 8, 120
_BODIES = 16_000
"""Characters in all, of which the best match takes what it needs first."""


class SkillCatalog:
    def __init__(self, home: Home, agent: str) -> None:
        self._home, self._agent, self._catalog = home, agent, Catalog(home, agent)

    def __call__(
        self, query: str = "", category: str = "", detail: bool = False, *, only_enabled: bool = False
    ) -> list[dict[str, object]]:
        """With `only_enabled`, and for an agent with no memory, nothing is lent and no path leads into the store."""
        if not (isinstance(query, str) and isinstance(category, str) and isinstance(detail, bool)):
            raise Refusal("`query` and `category` must be text, and `detail` true or false.", "Call the tool again.")
        only = Filter(category_named(category), only_enabled=only_enabled)
        if query := query.strip():
            found = self._catalog.search(query, only, _DETAILED if detail else _MATCHES)
        else:
            found = self._catalog.first(only, _DETAILED if detail else _LISTED)
        workspace = self._workspace() if only_enabled or self._catalog.has_only_enabled else None
        homes = skill_folders.homes(self._catalog.manifest().entry(self._agent))
        if not detail:
            return [_brief(listing, workspace, homes) for listing in found]
        if found and found[0].name == query:
            del found[1:]
        replies, room = [], _BODIES
        for listing in found:
            body = body_of(listing)
            replies.append(
                _brief(listing, workspace, homes)
                | {"body": _cut(body, room, "… [cut: the rest is in the file at `path`]")}
            )
            room = max(0, room - len(body))
        return replies

    def _workspace(self) -> Path:
        """For an agent of another machine, paths are relative to its workspace."""
        return next((agent.folder for agent in Setup(self._home).agents if agent.name == self._agent), Path())


def _brief(listing: Listing, workspace: Path | None, homes: dict[str, str]) -> dict[str, object]:
    folder = homes.get(listing.name, listing.name)
    brief: dict[str, object] = {
        "name": listing.name,
        "description": _cut(listing.description, _LONGEST_DESCRIPTION),
        "category": listing.category,
        "enabled": listing.enabled,
        "path": str(workspace / layout.skill_file(folder)) if workspace else listing.path,
        "tags": [_cut(tag, _LONGEST_LABEL) for tag in listing.tags[:_MOST_TAGS]],
        "installed_from": listing.installed_from and _cut(listing.installed_from, _LONGEST_LABEL),
        "trust": listing.trust.value,
    }
    return brief | {"problem": listing.problem} if listing.problem else brief


def _cut(text: str, length: int, mark: str = "…") -> str:
    return text if len(text) <= length else text[:length] + mark
