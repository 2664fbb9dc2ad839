"""Conflicts, and all that `onemind review` lists."""

from dataclasses import dataclass

from onemind_daemon.daemon.news import describe
from onemind_daemon.errors import Refusal
from onemind_daemon.history import resolve
from onemind_daemon.merge.records import short_id
from onemind_daemon.store.review_items import ReviewItem, answers_to
from onemind_daemon.store.summaries import ConflictSide, OpenConflict
from onemind_daemon.tools import reviewing
from onemind_daemon.tools.review_wording import FATES, choices_for, why_listed
from onemind_daemon.web.site import Done, Given, Page, Site, View, address, page_number

_ITEMS = 10
_CHANGED = "It changed while you were looking at it. Nothing was changed.", "Look at it again."


@dataclass(frozen=True)
class _Dispute:
    conflict: OpenConflict
    about: str
    sides: list[tuple[ConflictSide, list[str]]]
    common: set[str]
    can_keep_both: bool

    @classmethod
    def of(cls, question: resolve.Question) -> "_Dispute":
        sides, common = question.sides_in_short()
        conflict = question.conflict
        return cls(
            conflict, describe(conflict), list(zip(conflict.sides, sides, strict=False)), common, question.can_keep_both
        )


def screen(site: Site, given: Given) -> View:
    facts = site.facts_to_review()
    with site.looking() as engine:
        items = [*engine.reader().review_items(engine.clock.now()), *facts]
        everything: list[OpenConflict | ReviewItem] = [*engine.history.conflicts(), *items]
        page = Page.of([each for each in everything if given["id"] in ("", each.id)], page_number(given), _ITEMS)
        disputes = [
            _Dispute.of(resolve.question(engine, each)) for each in page.items if isinstance(each, OpenConflict)
        ]
    words = {"fates": FATES, "why_listed": why_listed, "choices_for": choices_for, "answers_to": answers_to}
    listed = [each for each in page.items if isinstance(each, ReviewItem)]
    return {"page": page, "count": len(everything), "disputes": disputes, "items": listed, "digest": short_id, **words}


def answer(site: Site, given: Given) -> Done:
    (item,) = reviewing.open_items(site.home, given["id"])
    if short_id(item.lines) != given["shown"]:
        raise Refusal(*_CHANGED)
    reviewing.settle(site.home, item.id, given["answer"], shown=item)
    return Done(choices_for(item)[given["answer"]].outcome, address("review", page=given["page"]))


def keep(site: Site, given: Given) -> Done:
    with site.acting() as engine:
        conflict = resolve.find(engine, given["id"])
        if short_id(conflict.sides, conflict.paths) != given["shown"]:
            raise Refusal(*_CHANGED)
        sides = {str(number + 1): [number] for number in range(len(conflict.sides))}
        resolve.resolve(engine, conflict, sides.get(given["keep"]) or resolve.choose(conflict, given["keep"]))
    return Done("Resolved. The other text stays in history.", address("review", page=given["page"]))
