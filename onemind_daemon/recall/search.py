"""Recall's front: a question goes in, and passages come out."""

import contextlib
import math
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

from onemind_daemon.bridge.channels import bridge_for
from onemind_daemon.local.reader import Reader
from onemind_daemon.recall.conversations import bridge_as_it_is, follow_conversations
from onemind_daemon.recall.index import CONVERSATION, Index
from onemind_daemon.recall.notes import follow_notes
from onemind_daemon.recall.own_notes import OWN_NOTE, follow_own_notes
from onemind_daemon.recall.question import Question
from onemind_daemon.recall.ranking import Found, Ranking
from onemind_daemon.recall.sight import Asker, Sight
from onemind_daemon.store import layout, search_index
from onemind_daemon.store.database import is_corruption

Answer = TypeVar("Answer")

_PATIENCE_S, _EMBEDDING_S = 3600, 5


@dataclass(frozen=True)
class Hit:
    path: str
    """For what was said, `chat:` with its channel and chat."""
    line: int
    """0 for what was said."""
    heading: str
    text: str
    agent: str
    machine: str
    time: float
    own: bool
    """False for what was said in a chat with other people."""
    place: tuple[str, int]
    """Neighbours have the same text here, and consecutive numbers."""

    @property
    def day(self) -> date:
        return date.fromtimestamp(max(self.time, 86_400))  # Windows knows no day before 1970


def search(reader: Reader, question: Question, asker: Asker, limit: int, only_look: bool = False) -> list[Hit]:
    """The best first. If it is to `only_look`, it writes nothing but the index."""
    if not (only_look or asker.only) and not reader.home.daemon_alive():
        with contextlib.suppress(OSError, sqlite3.OperationalError), bridge_for(reader):
            pass  # it takes in what was said meanwhile, unless the disk is full

    def rank(index: Index, sight: Sight) -> list[Hit]:
        ranking = Ranking(index, sight, question)
        ranking.allow_for_typos()
        if name := reader.setup.identity.search_model:
            from onemind_daemon.recall.nearness import Cosines, embed_new, model_named

            embed_new(index, model_named(name), _EMBEDDING_S)
            ranking.nearness = Cosines(index, model_named(name), question.text)
        best = ranking.best(limit + 1)
        echoes = {each for each in best if each.source.startswith(CONVERSATION) and sight.is_being_answered(each.line)}
        return [hit_of(found, sight) for found in best if found not in echoes][:limit]

    return _with_any_index(reader, asker, rank)


def search_by_words(reader: Reader, question: Question, asker: Asker, limit: int) -> list[Hit]:
    def rank(index: Index, sight: Sight) -> list[Hit]:
        return [hit_of(found, sight) for found in Ranking(index, sight, question).best(limit)]

    return _with_any_index(reader, asker, rank)


def learn_meanings(reader: Reader) -> None:
    """Of all passages at once. A search spends only a few seconds on that."""
    from onemind_daemon.recall.nearness import embed_new, model_named

    model = model_named(reader.setup.identity.search_model or "")
    with_index(reader, Asker(), lambda index, _: embed_new(index, model, math.inf))


def with_index(
    reader: Reader, asker: Asker, work: Callable[[Index, Sight], Answer], patience_s: float = _PATIENCE_S
) -> Answer:
    """Brings the index up to date first, and starts a damaged one afresh."""
    try:
        return _use(Index(reader.home, patience_s), reader, asker, work)
    except sqlite3.DatabaseError as error:
        if not is_corruption(error):
            raise
    search_index.discard(reader.home.root, search_index.RECALL)
    return _use(Index(reader.home, patience_s), reader, asker, work)


def _with_any_index(reader: Reader, asker: Asker, work: Callable[[Index, Sight], Answer]) -> Answer:
    """If the disk is full or cannot be written, with one that is made in memory for this search."""
    try:
        return with_index(reader, asker, work)
    except sqlite3.OperationalError:
        return _use(Index(reader.home, _PATIENCE_S, in_memory=True), reader, asker, work)


def _use(index: Index, reader: Reader, asker: Asker, work: Callable[[Index, Sight], Answer]) -> Answer:
    with contextlib.closing(index), bridge_as_it_is(reader) as bridge:
        outdated = follow_notes(index, reader)
        if asker.own_folder:
            follow_own_notes(index, reader, asker.own_folder)
        follow_conversations(index, bridge)
        return work(index, Sight(bridge, asker, outdated))


def hit_of(found: Found, sight: Sight) -> Hit:
    path, line, text, is_own = found.source, found.line, found.text, True
    if path.startswith(CONVERSATION) and (said := sight.conversation(path)):
        path, line, is_own = f"chat:{said.channel}/{said.chat}".removesuffix("/"), 0, bool(said.own)
        text = f"someone else: {text.removeprefix('user: ')}" if text.startswith("user: ") and not is_own else text
    elif path.startswith(OWN_NOTE):
        path = layout.HERE + path.partition("/")[2]
    agent = sight.bridge.reader.manifest.name_of(found.agent)
    return Hit(path, line, found.heading, text, agent, found.machine, found.time, is_own, (found.source, found.place))
