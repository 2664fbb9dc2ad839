"""Events as conversations, each with what it is about and what came of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from onemind_daemon.bridge.events import Event, one_line, shortened
from onemind_daemon.bridge.speech import follows_up, has_substance, is_pleasantry, only_asks_to_continue
from onemind_daemon.merge.records import short_id

_PAUSE_S = 3 * 3600
"""A messenger's chat lasts for years. After such a pause, a new conversation begins in it."""
_LONGEST_TOPIC = 240


@dataclass(frozen=True)
class Conversation:
    events: list[Event]
    """Oldest first."""
    picked: float = 0
    """When the user last chose to continue it."""
    earlier_goal: str = ""
    """If it began with a bare "continue", the goal of the conversation that it went on with."""

    @property
    def id(self) -> str:
        return _id_of(self.events)

    @property
    def last(self) -> Event:
        return self.events[-1]

    @property
    def active(self) -> float:
        """Small talk does not count. Otherwise "continue" would lead to the very chat in which it is said."""
        return max([self.picked, *(event.time for event in (*self.requests[-1:], *self.answers[-1:]))])

    @cached_property
    def requests(self) -> list[Event]:
        """What the user has asked for, or an agent has left word of."""
        return [event for event in self.events if event.role != "agent" and has_substance(event)]

    @cached_property
    def answers(self) -> list[Event]:
        """Without pleasantries."""
        found, said = [], None
        for at, event in enumerate(self.events):
            if event.role == "user":
                said = event, self.events[max(at - 1, 0)]
            elif event.text and (not is_pleasantry(event, *said) if said and event.role else has_substance(event)):
                found.append(event)
        return found

    @property
    def is_about_something(self) -> bool:
        return bool(self.requests) or (only_asks_to_continue(self.events[0]) and any(map(has_substance, self.answers)))

    @property
    def goal(self) -> str:
        return self.earlier_goal or (self.requests[0].text if self.requests else "")

    @property
    def topic(self) -> str:
        """A chat keeps its first title, so the latest request counts too. "Yes, book it" comes after its subject."""
        if self.requests:
            latest = self.requests[-1]
            subject = self.goal if is_one_sitting(latest) else self.events[self.opening_of(latest)].text
            texts = [latest.text] if subject == latest.text else [subject, latest.text]
        else:
            latest = (self.answers or self.events)[-1]
            texts = [self.goal or latest.text]
        text = " … ".join(shortened(one_line(each), _LONGEST_TOPIC // len(texts)) for each in texts if each)
        return ": ".join(filter(None, [text] if text.startswith(latest.title) else [latest.title, text]))

    def opening_of(self, event: Event) -> int:
        """The place of the request that brought up the subject of this event."""
        events, opening = self.events, self.events.index(event)
        for at in range(opening, -1, -1):
            if events[at].role != "agent" and has_substance(events[at]):
                opening = at
                if at and not follows_up(events[at], events[at - 1]):
                    break
        return opening


def is_one_sitting(event: Event) -> bool:
    """A session in a terminal is one conversation on one topic, however long it lasts."""
    return bool(event.session) and not event.chat


def conversations_in(newest_first: Iterable[Event]) -> list[Conversation]:
    """The user's own that are about something, the latest first."""
    events = [event for event in newest_first if event.own]
    picks = {event.picks: event.time for event in reversed(events) if event.picks}
    found, goals = [], dict[str, str]()
    for run in _runs([event for event in reversed(events) if event.has_text]):
        # In a project, "continue" leads to that project's latest. Elsewhere it is not known where it has led.
        project = run[0].project
        earlier_goal = goals.get(project, "") if project and only_asks_to_continue(run[0]) else ""
        if (conversation := Conversation(run, picks.get(_id_of(run), 0), earlier_goal)).is_about_something:
            found.append(conversation)
            goals[project] = conversation.goal
    return sorted(found, key=lambda each: each.active)[::-1]


def _runs(events: list[Event]) -> list[list[Event]]:
    """The events of each conversation, in the order in which those began."""
    runs, latest = list[list[Event]](), dict[object, list[Event]]()
    for event in events:
        run = latest.get(place := (event.conversation, event.session or event.project))
        if not run or (event.time - run[-1].time > _PAUSE_S and not is_one_sitting(event)):
            run = latest[place] = []
            runs.append(run)
        run.append(event)
    return runs


def _id_of(events: list[Event]) -> str:
    return short_id(events[0].id)[:8]
