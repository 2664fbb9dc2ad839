"""What every screen and every action is given, and gives back."""

import contextlib
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar
from urllib.parse import urlencode

from onemind_daemon.catalog.catalog import Catalog
from onemind_daemon.local.reader import Reader, reader_for
from onemind_daemon.store.home import Home
from onemind_daemon.store.review_items import ReviewItem
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.session import engine_for
from onemind_daemon.tools.reviewing import facts_as_last_synced

Item = TypeVar("Item")

Given = defaultdict[str, str]
"""A query's or a form's fields. A missing one is empty."""
View = dict[str, object]
"""What a template is filled with."""
_LAST_PAGE = 100_000


@dataclass
class Site:
    home: Home
    stand_in: Callable[[], object] | None = None
    """In the demo, it does the work of the daemons and the sync client after each action."""
    _facts: tuple[object, list[ReviewItem]] = field(default_factory=lambda: (None, []))

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.home)

    def facts_to_review(self) -> list[ReviewItem]:
        """Finding them reads every note, so they are kept until something is saved."""
        with self.reader() as reader:
            position = reader.journal_position
        if self._facts[0] != position:
            self._facts = position, facts_as_last_synced(self.home)
        return self._facts[1]

    def reader(self) -> contextlib.AbstractContextManager[Reader]:
        return reader_for(self.home)

    def looking(self) -> contextlib.AbstractContextManager[Engine]:
        """For a screen, which must change nothing. So it shows the store as the last pass left it."""
        return engine_for(self.home)

    @contextlib.contextmanager
    def acting(self) -> Iterator[Engine]:
        with engine_for(self.home) as engine:
            engine.sync_unless_busy()
            yield engine


@dataclass(frozen=True)
class Done:
    said: str
    go: str = ""
    """The screen to show next. Without one, the present screen is loaded again."""


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: Sequence[Item]
    number: int
    has_more: bool

    @classmethod
    def of(cls, everything: Sequence[Item], number: int, size: int) -> "Page[Item]":
        return cls(everything[(number - 1) * size : number * size], number, len(everything) > number * size)


def page_number(given: Given, name: str = "page") -> int:
    text = given[name]
    return min(max(int(text), 1), _LAST_PAGE) if text.isascii() and text.isdigit() and len(text) < 9 else 1


def address(screen: str, /, *layers: Mapping[str, object], **fields: object) -> str:
    """Relative, so that it keeps the secret. Of the fields in several `layers`, the last counts."""
    query = urlencode({name: value for name, value in ChainMap(fields, *map(dict, layers[::-1])).items() if value})
    return f"./{screen}?{query}" if query else f"./{screen}"
