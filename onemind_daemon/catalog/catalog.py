"""The catalog, as one agent sees it. It only reads the store."""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from onemind_daemon.catalog import addresses, lending, ranking
from onemind_daemon.catalog.following import Follower
from onemind_daemon.catalog.shelf import is_reference, key_of, name_of
from onemind_daemon.catalog.skill import Filter, Listing, Skill, Trust
from onemind_daemon.errors import Refusal
from onemind_daemon.local.setup import Setup
from onemind_daemon.search.ranking import Scores, best_first
from onemind_daemon.search.words import terms
from onemind_daemon.store import layout, search_index
from onemind_daemon.store.database import is_corruption
from onemind_daemon.store.home import Home
from onemind_daemon.store.manifest import Manifest

if TYPE_CHECKING:
    from onemind_daemon.catalog.meaning import Meanings

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

EVERYTHING = Filter()
_LONGEST_QUERY = 1000
_INSTALLED = "installed"


def _up_to_date(
    method: Callable[Concatenate["Catalog", Arguments], Answer],
) -> Callable[Concatenate["Catalog", Arguments], Answer]:
    """Catches up with the store first, and starts a damaged index afresh."""

    @wraps(method)
    def call(catalog: "Catalog", /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Answer:
        with catalog._lock:
            try:
                catalog._catch_up()
                return method(catalog, *arguments, **options)
            except sqlite3.DatabaseError as error:
                if not is_corruption(error):
                    raise
            catalog._start_afresh()
            return method(catalog, *arguments, **options)

    return call


class Catalog:
    """Keep one for many calls, from any thread.

    With an agent it leaves out what that agent may not borrow. Without one it is the user's view, of every skill,
    and `enabled` means for any agent.
    """

    def __init__(self, home: Home, agent: str | None = None) -> None:
        self._home, self._agent = home, agent
        self._follower = Follower(home, Setup(home).identity.store)
        self._lock = threading.Lock()
        self._manifest = Manifest()
        self._enabled: set[str] = set()
        self._is_coding = False
        self._model = ""
        self._meanings: Meanings | None = None

    def close(self) -> None:
        self._follower.index.sql.close()

    @property
    def store(self) -> Path:
        return self._follower.store

    @property
    def has_only_enabled(self) -> bool:
        """Whether its agent could borrow nothing, at the last call."""
        return bool(self._agent) and not self._manifest.entry(self._agent or "").access.gets_memory

    @_up_to_date
    def manifest(self) -> Manifest:
        return self._manifest

    @_up_to_date
    def listed(self, only: Filter = EVERYTHING) -> list[Listing]:
        return list(self._admitted(self._follower.index.skills(), only))

    @_up_to_date
    def first(self, only: Filter, limit: int) -> list[Listing]:
        """Enabled ones come first."""
        by_use = sorted(self._follower.index.skills(), key=lambda skill: not self._is_enabled(skill))
        return list(islice(self._admitted(by_use, only), limit))

    @_up_to_date
    def search(self, query: str, only: Filter = EVERYTHING, limit: int = 10) -> list[Listing]:
        """A skill whose very name is the query comes first."""
        query = query[:_LONGEST_QUERY].encode(errors="replace").decode().strip()
        named = [self._id_of(name) for name in (query, "-".join(query.lower().split()))]

        def best(exhaustive: bool) -> list[Listing]:
            ranked = best_first(self._scores(terms(query), query, exhaustive))
            return list(islice(self._admitted(self._skills([*named, *ranked]), only), limit))

        found = best(exhaustive=False)
        return found if len(found) == limit else best(exhaustive=True)

    @_up_to_date
    def find(self, name: str) -> Listing:
        return self._listing(self._named(name))

    @_up_to_date
    def similar(self, name: str, only: Filter = EVERYTHING, limit: int = 10) -> list[Listing]:
        return list(islice(self._admitted(self._skills(self._like(self._named(name))), only), limit))

    @_up_to_date
    def suggest(self, only: Filter = EVERYTHING, limit: int = 10) -> list[tuple[Listing, str]]:
        """Skills that are not enabled, each with the enabled one that it is most like."""
        votes: Scores = defaultdict(float)
        closest: dict[int, tuple[int, str]] = {}
        for skill in self._skills(map(self._id_of, sorted(self._enabled))):
            for place, id in enumerate(self._like(skill)[:50]):
                votes[id] += 1 / (place + 2)
                closest[id] = min(closest.get(id, (place, skill.name)), (place, skill.name))
        suggestions = (
            (listing, closest[id][1])
            for id in best_first(votes)
            for listing in self._admitted(self._skills([id]), only)
            if not listing.enabled
        )
        return list(islice(suggestions, limit))

    @_up_to_date
    def not_lent(self, listings: Iterable[Listing]) -> list[str]:
        """The names of those that some agent of this machine cannot borrow until a person says yes."""
        coders, index = lending.coding_agents(Setup(self._home)), self._follower.index
        return [
            each.name
            for each in listings
            if not lending.may_lend(each, self._manifest, index)
            or not all(lending.may_run(each, self._home, coder, is_borrowed=True) for coder in coders)
        ]

    def _catch_up(self) -> None:
        setup = Setup(self._home)
        if setup.identity.store != self._follower.store:
            self.close()
            self._follower = Follower(self._home, setup.identity.store)
        if (model := setup.identity.search_model or "") != self._model:
            self._model, self._meanings = model, None
        self._follower.catch_up()
        self._manifest = manifest = self._follower.manifest(for_agent=bool(self._agent))
        known = {*manifest.agents, *manifest.renamed, *(agent.name for agent in setup.agents)}
        if self._agent and self._agent not in known:
            raise unknown("agent", self._agent, known)
        if self._agent:
            self._is_coding = any(name in lending.coding_agents(setup) for name in manifest.names_of(self._agent))
        agents = [self._agent] if self._agent else manifest.agents
        self._enabled = {name for agent in agents for name in manifest.entry(agent).skills}

    def _start_afresh(self) -> None:
        self.close()
        search_index.discard(self._home.root, search_index.CATALOG)
        self._follower, self._meanings = Follower(self._home, self._follower.store), None
        self._catch_up()

    def _scores(self, wanted: list[str], text: str, exhaustive: bool = False) -> Scores:
        scores = ranking.by_words(self._follower.index.sql, wanted, exhaustive)
        if not self._model or not text:
            return scores
        from onemind_daemon.catalog.meaning import Meanings

        self._meanings = self._meanings or Meanings(self._model)
        return self._meanings.fused(self._follower.index, text, scores, exhaustive)

    def _like(self, skill: Skill) -> list[int]:
        own = self._follower.index.id_of(skill.key) or 0
        wanted = ranking.telling_terms(self._follower.index.sql, own)
        return [id for id in best_first(self._scores(wanted, f"{skill.name}: {skill.description}")) if id != own]

    def _id_of(self, name: str) -> int | None:
        keys = (key for place in (name, f"{layout.RESOURCE}/{name}") for key in (key_of(place), place))
        return next((self._follower.index.id_of(key) for key in keys if key in self._follower.shelf.stamps), None)

    def _named(self, name: str) -> Skill:
        keys = self._follower.shelf.stamps
        ids = [self._id_of(name), *(self._follower.index.id_of(key) for key in keys if name_of(key) == name)]
        if skill := next((each for each in self._skills(ids) if any(self._admitted([each], EVERYTHING))), None):
            return skill
        raise unknown("skill", name, {each.name for each in self._admitted(self._follower.index.skills(), EVERYTHING)})

    def _skills(self, ids: Iterable[int | None]) -> Iterator[Skill]:
        return filter(None, (self._follower.index.skill(id) for id in dict.fromkeys(ids) if id is not None))

    def _admitted(self, skills: Iterable[Skill], only: Filter) -> Iterator[Listing]:
        listings = filter(only.admits, map(self._listing, filter(self._is_visible, skills)))
        return filter(self._may_have, listings)  # last, since it may read the skill's files

    def _may_have(self, listing: Listing) -> bool:
        if not self._agent:
            return True
        is_given = listing.enabled or (
            not self.has_only_enabled and lending.may_lend(listing, self._manifest, self._follower.index)
        )
        is_borrowed = not listing.enabled
        return is_given and (not self._is_coding or lending.may_run(listing, self._home, self._agent, is_borrowed))

    def _is_enabled(self, skill: Skill) -> bool:
        return skill.name in self._enabled and not is_reference(skill.key)

    def _is_visible(self, skill: Skill) -> bool:
        is_anothers = self._agent and skill.private_to not in ("", *self._manifest.names_of(self._agent))
        return not is_anothers and not self._manifest.ignores(f"{layout.SKILLS}/{skill.key}")

    def _listing(self, skill: Skill) -> Listing:
        return Listing(
            skill.name,
            skill.description,
            _INSTALLED if self._is_known_as_installed(skill) else skill.category,
            self._is_enabled(skill),
            self._follower.shelf.file_of(skill.key),
            skill.tags,
            skill.installed_from and addresses.public(skill.installed_from),
            self._trust_in(skill),
            skill.capabilities,
            skill.problem,
        )

    def _is_known_as_installed(self, skill: Skill) -> bool:
        """Whatever its own text says. A hub's skill has no marker, since it must keep its bytes."""
        return skill.name in self._manifest.accepted_findings and not is_reference(skill.key)

    def _trust_in(self, skill: Skill) -> Trust:
        if not skill.installed_from:
            if self._is_known_as_installed(skill):
                return Trust.UNKNOWN
            return Trust.DISTILLED if skill.category == Trust.DISTILLED else Trust.OWN
        patterns, source = self._manifest.trusted_sources, addresses.public(skill.installed_from).lower()
        is_trusted = any(fnmatchcase(source, pattern.lower()) for pattern in patterns)
        return Trust.TRUSTED if is_trusted else Trust.UNKNOWN


def body_of(listing: Listing) -> str:
    """Read from the file, and so never stale."""
    from onemind_daemon.catalog.reader import read_skill

    return read_skill(listing.name, Path(listing.path))[1]


def unknown(kind: str, name: str, known: Iterable[str]) -> Refusal:
    names = sorted(known)
    close = get_close_matches(name, names, 3) or names[:10]
    remedy = f"Did you mean one of these: {', '.join(close)}?" if close else f"The store has no {kind}s yet."
    return Refusal(f"There is no {kind} named {name}. Nothing was changed.", remedy)
