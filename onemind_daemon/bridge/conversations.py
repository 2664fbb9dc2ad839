"""Events as conversations, each with what it is about and what came of it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from onemind_daemon.bridge.events import Event, one_line, shortened
from onemind_daemon.merge.records import short_id

_PAUSE_S = 3 * 3600
"""A messenger's chat lasts for years. After such a pause, a new conversation begins in it."""
_LONGEST_TOPIC, _LONGEST_SMALL_TALK = 240, 120
_SMALL_TALK = """a about ahead all amazing and any anytime appreciate appreciated are at awesome back been before
bye can carry chat cheers continue continuing conversation cool could d did discussing do doing done earlier else
evening excellent fantastic fine for from get glad go going good goodbye got great happy have hello help helpful
helps here hey hi how i is it just keep know last later left let lets ll looks lot love lovely m many me morning
much need nice night no nope not now of off ok okay on our perfect pick please pleasure problem proceed re really
resume right s see so sounds stopped super sure talking thank thanks that the then there this thx time to topic ty
up us very was we welcome were what where will with wonderful working works would wow yeah yep yes yesterday you
your"""
_SMALL_WORDS = frozenset(_SMALL_TALK.split())
_SMALL_CHINESE = (
    "继续|接着|刚才|之前|上次|我们|咱们|话题|对话|谢谢|多谢|感谢|辛苦|不客气|不用|没问题|明白|知道|收到|可以|非常|再见|"
    "晚安|早上|哪里|哪儿|[的了吧啊呀呢吗哦嗯好太棒行对是你您我请聊说到哪做很真谢]"
)


def has_substance(event: Event) -> bool:
    """Thanks, a greeting or a bare "continue" is no topic and no outcome. "Continue with my tax return" is one."""
    if not event.text or len(event.text) > _LONGEST_SMALL_TALK:
        return event.has_text
    text = event.text.lower() if event.text.isascii() else re.sub(_SMALL_CHINESE, " ", event.text.lower())
    return any(word not in _SMALL_WORDS and not (word.isdigit() and len(word) < 2) for word in re.findall(r"\w+", text))


@dataclass(frozen=True)
class Conversation:
    events: list[Event]
    """Oldest first."""
    picked: float = 0
    """When the user last chose to continue it."""

    @property
    def id(self) -> str:
        return short_id(self.events[0].id)[:8]

    @property
    def last(self) -> Event:
        return self.events[-1]

    @property
    def active(self) -> float:
        return max(self.last.time, self.picked)

    @cached_property
    def requests(self) -> list[Event]:
        """What the user has asked for, or an agent has left word of."""
        return [event for event in self.events if event.role != "agent" and has_substance(event)]

    @cached_property
    def answers(self) -> list[Event]:
        """Without those that only return the user's thanks."""
        found, is_thanked = [], False
        for event in self.events:
            if event.role == "user":
                is_thanked = not has_substance(event) and bool(
                    re.search("(?i)thank|thx|cheers|bye|谢|再见", event.text)
                )
            elif event.text and has_substance(event) and not (is_thanked and event.role == "agent"):
                found.append(event)
        return found

    @property
    def topic(self) -> str:
        """A chat keeps its first title, so the latest request counts too."""
        if not self.requests:
            return ""
        latest = self.requests[-1]
        text = shortened(one_line(latest.text), _LONGEST_TOPIC)
        return ": ".join(filter(None, [text] if text.startswith(latest.title) else [latest.title, text]))


def conversations_in(newest_first: Iterable[Event]) -> list[Conversation]:
    """The user's own that are about something, the latest first."""
    runs: dict[object, list[list[Event]]] = defaultdict(list)
    ordered, picks = [], dict[str, float]()
    for event in (event for event in newest_first if event.own and (event.has_text or event.picks)):
        if event.picks:
            picks.setdefault(event.picks, event.time)
            continue
        same = runs[event.conversation, event.session, event.project]
        is_one_sitting = event.session and not event.chat  # in a terminal, however long it lasts
        if not same or (same[-1][-1].time - event.time > _PAUSE_S and not is_one_sitting):
            same.append([])
            ordered.append(same[-1])
        same[-1].append(event)
    found = (Conversation(run[::-1], picks.get(Conversation(run[-1:]).id, 0)) for run in ordered)
    return sorted((each for each in found if each.requests), key=lambda each: -each.active)
