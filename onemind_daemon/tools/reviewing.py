"""Listing and settling every kind of item in `review`, for whatever shows them to a person. No agent is given this."""

import time

from onemind_daemon.errors import Refusal
from onemind_daemon.history import review
from onemind_daemon.history.entries import blame
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store.home import Home
from onemind_daemon.store.review_items import DOUBT, Answer, ReviewItem, answers_to
from onemind_daemon.store.waiting import Waiting
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.session import engine_for
from onemind_daemon.upkeep import answers
from onemind_daemon.upkeep.items import findings_in_store, items_for


def open_items(home: Home, id: str | None = None) -> list[ReviewItem]:
    """Saves come first and then facts, each oldest first. With an id, or the beginning of one, just that item."""
    if home.daemon_alive() and id is None:  # it keeps the files current
        with reader_for(home) as reader:
            return [*reader.review_items(time.time()), *facts_as_last_synced(home)]
    with engine_for(home) as engine:
        engine.sync_unless_busy()
        return [*_saves(engine), *_facts(engine)] if id is None else [_find(engine, id)]


def facts_as_last_synced(home: Home) -> list[ReviewItem]:
    """It changes nothing, and the daemon need not wait while the notes are read."""
    with reader_for(home) as reader:
        findings = findings_in_store(reader)
    if not findings:
        return []
    with engine_for(home) as engine:
        return items_for(engine, findings, blame)


def settle(home: Home, id: str, answer: str, shown: ReviewItem | None = None) -> ReviewItem:
    """Takes one of `answers_to` the item, and returns it. One that has changed since it was `shown` is refused."""
    with engine_for(home) as engine:
        engine.sync_unless_busy()
        item = _find(engine, id)
        if shown and not item.is_about_facts and any(line not in shown.lines for line in item.lines):
            # Facts need no such check: their item's id changes with them.
            raise Refusal("It changed while you were looking at it.", "Run `onemind review` again.")
        if answer not in (tuple(Answer) if item.kind == DOUBT else answers_to(item)):
            remedy = f"Answer {' or '.join(answers_to(item))}."
            raise Refusal(f"{answer} is no answer to {item.id}. Nothing was changed.", remedy)
        if item.is_about_facts:
            answers.settle(engine, item, answer)
            return item
        if not (save := Waiting(home).saves().get(item.id)):
            review.settle(engine, item, Answer(answer))
            return item
    if answer == Answer.ACCEPT:
        from onemind_daemon.tools import requests  # it brings all the tools with it

        requests.accept(home, save)
    Waiting(home).remove(item.id)
    return item


def _saves(engine: Engine) -> list[ReviewItem]:
    return engine.reader().review_items(engine.clock.now())


def _facts(engine: Engine) -> list[ReviewItem]:
    return items_for(engine, findings_in_store(engine.reader()), blame)


def _find(engine: Engine, wanted: str) -> ReviewItem:
    if any(item.id == wanted for item in _saves(engine)):  # then no note need be read
        return review.find(engine, wanted)
    return review.one_of([*_saves(engine), *_facts(engine)], wanted)
