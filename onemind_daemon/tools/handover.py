"""A conversation, for another agent to go on with: its goal, its outcome and its last exchanges."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from msgspec.structs import replace

from onemind_daemon.bridge import topic
from onemind_daemon.bridge.channels import Bridge, bridge_for
from onemind_daemon.bridge.chats import Chat
from onemind_daemon.bridge.conversations import Conversation, is_one_sitting
from onemind_daemon.bridge.events import Event, shortened, shown
from onemind_daemon.bridge.speech import follows_up
from onemind_daemon.bridge.topic import Note, Topic
from onemind_daemon.bridge.unread import by_turns, is_news_in, within
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import Reader
from onemind_daemon.recall.index import Index
from onemind_daemon.recall.question import question_of
from onemind_daemon.recall.ranking import Ranking
from onemind_daemon.recall.search import Hit, search_by_words, with_index
from onemind_daemon.recall.sight import Asker, Sight
from onemind_daemon.recall.terms import terms_of_note, terms_of_question
from onemind_daemon.store.clock import iso_time

_PAGE, _LONGEST_GOAL, _LONGEST_OUTCOME, _ELSEWHERE = 6000, 1000, 1500, 2000
"""In characters."""
_AROUND_A_MESSAGE = 180
_MOST_LISTED, _MOST_RELATED, _MOST_NOTES = 30, 4, 3
_HITS, _RECENT_EVENTS = 200, 600


@dataclass(frozen=True)
class Handover:
    topic: Topic
    conversation: Conversation | None = None
    goal: str = ""
    outcome: str = ""
    exchanges: list[Event] = field(default_factory=list)
    next_page: int = 0
    """The one with earlier exchanges, if there is any."""
    related: list[Conversation] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    elsewhere: list[Event] = field(default_factory=list)

    def shown(self) -> dict[str, object]:
        id = self.conversation and self.conversation.id
        return {
            **(listed(self.conversation) if self.conversation else {"id": None}),
            "topic": self.topic.title or None,
            "last_activity": iso_time(self.topic.last_activity) if self.topic.title else None,
            "goal": self.goal,
            "outcome": self.outcome,
            "conclusions": self.topic.conclusions,
            "more": {"topic": id, "page": self.next_page} if self.next_page else None,
            "related": list(map(listed, self.related)),
            "notes": self.notes,
            "events": shown(sorted([*self.exchanges, *self.elsewhere], key=lambda event: event.time)),
        }


def listed(conversation: Conversation) -> dict[str, object]:
    last = conversation.last
    about = {name: getattr(last, name) for name in ("agent", "machine", "channel", "project", "branch")}
    return {"id": conversation.id, "topic": conversation.topic, "last_activity": iso_time(last.time), **about}


def recent_conversations(reader: Reader, chat: Chat, words: str = "", most: int = _MOST_LISTED) -> list[Conversation]:
    """In the order in which `hand_over` would choose among them."""
    return [conversation for conversation, _ in _candidates(reader, chat, words.strip())[0][:most]]


def hand_over(reader: Reader, chat: Chat, words: str = "", page: int = 1) -> Handover:
    """`words` name a topic, or are a conversation's id. Without them it is the latest, first of the chat's project."""
    candidates, notes = _candidates(reader, chat, words := words.strip())
    conversation, matching = candidates[0] if candidates else (None, [])
    if words:
        if not conversation:
            return Handover(Topic(), notes=notes)
        related = [other for other, _ in candidates[1 : 1 + _MOST_RELATED]]
        return dataclasses.replace(handover_of(conversation, matching, page), related=related, notes=notes)
    with bridge_for(reader) as bridge:
        is_here = conversation and chat.project and conversation.last.project == chat.project
        if is_here or (conversation and page > 1):
            return handover_of(candidates[0][0], [], page)
        notes, elsewhere = topic.recent_notes(bridge), _elsewhere(bridge, chat, conversation)
        latest = topic.latest_topic(bridge, chat, conversation, notes)
    if conversation and latest.source:
        return dataclasses.replace(handover_of(conversation, [], page), notes=notes, elsewhere=elsewhere)
    earlier = _pages(conversation.events)[0] if conversation else []
    return Handover(latest, notes=notes, elsewhere=[*elsewhere, *earlier])


def pick(reader: Reader, id: str) -> Conversation:
    """A bare "continue" then leads to it, on every machine, until something newer is said."""
    with bridge_for(reader) as bridge:
        bridge.pick(conversation := named(bridge.conversations(Chat("")), id))
        topic.follow(bridge)
    return conversation


def named(conversations: list[Conversation], id: str) -> Conversation:
    if conversation := next((each for each in conversations if each.id == id), None):
        return conversation
    raise Refusal(f"There is no conversation {id}. It may have expired.", "See `onemind continue --list`.")


def _candidates(reader: Reader, chat: Chat, words: str) -> tuple[list[tuple[Conversation, list[Event]]], list[Note]]:
    """Each conversation with those of its events that are on the topic, the best first. And the notes that are."""
    with bridge_for(reader) as bridge:
        if chat.agent:
            bridge.require_own(chat)
        known = bridge.conversations(chat)
    if chat.project and known and known[0].active != known[0].picked:  # the user's pick leads everywhere
        known.sort(key=lambda each: each.last.project != chat.project)
    if (chosen := [each for each in known if words in ("", each.id)]) or not words:
        return [(conversation, []) for conversation in chosen], []
    grades, notes = _search(reader, chat, words)
    graded = [(each, [event for event in each.events if event.id in grades]) for each in known]
    found = [(each, matching) for each, matching in graded if matching]
    found.sort(key=lambda pair: -max(grades[event.id] for event in pair[1]))
    return found, notes


def _search(reader: Reader, chat: Chat, words: str) -> tuple[dict[str, float], list[Note]]:
    """By an event's id, how much of the topic it has. Events that have all of it are equal, so the latest wins."""
    question = question_of(words)

    def in_chats(index: Index, sight: Sight) -> dict[str, float]:
        ranking, grades = Ranking(index, sight, question), dict[str, float]()
        whole = sum(map(ranking.weight, question.terms))
        for found in ranking.best(_HITS):
            has = {*found.terms.split(), *found.context.split()}.intersection(question.terms)
            grade = round(sum(map(ranking.weight, has)) / whole, 1) if whole else 1
            if (has or not whole) and (event := sight.bridge.stream.at(found.line)):
                grades[event.id] = max(grade, grades.get(event.id, 0))
        return grades

    of_chats = Asker(
        chat.agent, chat.channel, hears=lambda event: bool(event.own), wants_notes=False, project=chat.project
    )
    hits = search_by_words(reader, question, Asker(chat.agent, chat.channel, hears=lambda _: False), _MOST_NOTES)
    notes = [Note(hit.path, str(hit.day), hit.text) for hit in hits if _mentions(hit, question.terms)]
    return with_index(reader, of_chats, in_chats), notes


def _mentions(hit: Hit, terms: Sequence[str]) -> bool:
    """Recall also finds the lines around a match. In a list of facts those are about something else."""
    return not terms or not set(terms).isdisjoint(terms_of_note(f"{hit.path} {hit.heading} {hit.text}"))


def handover_of(conversation: Conversation, matching: list[Event], page: int) -> Handover:
    """The goal is the first request on the topic, and the outcome the last answer before the chat went on."""
    events, part = conversation.events, _on_the_topic(conversation, matching)
    pages = _pages(events)
    if page > len(pages):
        raise Refusal(f"That conversation has no page {page}.", f"It has {len(pages)}; the first has the latest.")
    if part is not conversation and page == 1:
        page = next(number for number, each in enumerate(pages, 1) if part.last.id in (event.id for event in each))
    goal = shortened(part.goal or conversation.goal, _LONGEST_GOAL)
    outcome = shortened(part.answers[-1].text, _LONGEST_OUTCOME) if part.answers else ""
    about = topic.topic_of(part if part.requests else conversation)
    return Handover(about, conversation, goal, outcome, pages[page - 1], page + 1 if page < len(pages) else 0)


def _on_the_topic(conversation: Conversation, matching: list[Event]) -> Conversation:
    """From the request that brought it up to the last answer on it."""
    events = conversation.events
    if not matching or is_one_sitting(conversation.last):
        return conversation
    start, end = events.index(matching[0]), events.index(matching[-1]) + 1
    if matching[0].role == "agent":
        start = conversation.opening_of(matching[0])
    while end < len(events) and not _is_a_new_subject(events[end], events[start:end]):
        end += 1
    return Conversation(events[start:end])


def _is_a_new_subject(event: Event, before: list[Event]) -> bool:
    """A request that has no word of the last exchanges, and does not follow them up."""
    if event.role == "agent" or follows_up(event, before[-1]):
        return False
    return set(terms_of_question(event.text)).isdisjoint(terms_of_note(" ".join(e.text for e in before[-4:])))


def _pages(events: list[Event]) -> list[list[Event]]:
    """The latest first. A message is whole on its page, unless it is longer than one."""
    pages: list[list[Event]] = [[]]
    room = _PAGE
    for event in reversed(events):
        for start in reversed(range(0, len(event.text) or 1, _PAGE)):
            part = replace(event, text=event.text[start : start + _PAGE])
            if (size := len(part.text) + _AROUND_A_MESSAGE) > room and pages[-1]:
                pages.append([])
                room = _PAGE
            pages[-1].insert(0, part)
            room -= size
    return pages


def _elsewhere(bridge: Bridge, chat: Chat, conversation: Conversation | None) -> list[Event]:
    """Excerpts of what else was said lately."""
    here = {event.id for event in conversation.events} if conversation else set()
    recent = islice(bridge.heard_by(chat, bridge.stream.newest_first()), _RECENT_EVENTS)
    others = (event.as_excerpt for event in recent if event.id not in here and is_news_in(chat, event))
    cut = (replace(event, text=shortened(event.text, _ELSEWHERE // 2)) for event in others)  # `bridge record` is whole
    return within(by_turns(cut), _ELSEWHERE, lambda event: len(event.text) + _AROUND_A_MESSAGE)
