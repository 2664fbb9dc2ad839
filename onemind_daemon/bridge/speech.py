"""What a message does in a conversation, going by its words in English and Chinese. These are heuristics."""

import re

from onemind_daemon.bridge.events import Event

_LONGEST_SMALL_TALK, _LONGEST_REPLY = 120, 60
_SMALL_TALK = """a about afternoon again ahead all alright amazing and any anytime appreciate appreciated are at awesome
back been before brilliant bunch bye can carry chat cheers continue continuing conversation cool could d day did
discussing do doing done earlier else evening exactly excellent fantastic fine for from get glad go going good goodbye
got great haha happy have hello help helped helpful helps here hey hi how i is it job just keep know last later left let
lets ll looks lot love lovely m makes many me morning much need needed nice night no nope not now of off oh ok okay on
our perfect pick please pleasure problem proceed re really resume right s see sense so soon sounds stopped super sure
talk talking thank thanks that the then there this thx time to today tomorrow topic ty up us very wanted was we weekend
welcome well were what where will with wonderful work worked working works would wow yeah yep yes yesterday you your"""
_SMALL_WORDS = frozenset(_SMALL_TALK.split())
_SMALL_CHINESE = (
    "继续|接着|刚才|之前|上次|我们|咱们|话题|对话|谢谢|多谢|感谢|辛苦|麻烦|不客气|不用|没问题|明白|知道|收到|可以|非常|完美|"
    "不错|再见|明天见|拜拜|晚安|早上|哪里|哪儿|[的了吧啊呀呢吗哦嗯啦哈好太棒行对是你您我请聊说到哪做很真谢]"
)
_COURTESY = r"(?i)thank|bye|\b(thx|ty|cheers|hello|hi|hey|morning|evening|night)\b|谢|辛苦|见|拜拜|晚安|早上|[你您]好"
_CONTINUE = r"(?i)continu|resume|left off|where were we|(carry|go) on|keep going|继续|接着"
_CONSENT = rf"{_CONTINUE}|\b(yes|yeah|yep|sure|ahead|proceed|do it)\b|可以|[行是对]"
_PLEASANT = r"(?i)welcome|glad|pleasure|anytime|不客气|高兴"
_OFFERS_MORE = r"(?i)\b(else|other|help)\b|还有|其他|别的|帮[你您]的"
_POINTS_BACK = r"(?i)\b(it|that|this|them|those|one|instead|too|also|then|yes|no|ok|okay)\b|那|这|它|就|也|再"


def has_substance(event: Event) -> bool:
    """Thanks, a greeting or a bare "continue" has none. "Continue with my tax return" has."""
    if not event.text or len(event.text) > _LONGEST_SMALL_TALK:
        return event.has_text
    text = event.text.lower() if event.text.isascii() else re.sub(_SMALL_CHINESE, " ", event.text.lower())
    return any(word not in _SMALL_WORDS and not (word.isdigit() and len(word) < 2) for word in re.findall(r"\w+", text))


def only_asks_to_continue(said: Event) -> bool:
    return said.role == "user" and not has_substance(said) and bool(re.search(_CONTINUE, said.text))


def follows_up(said: Event, before: Event) -> bool:
    """Whether the user stays on the subject, as with "book it", or with "Tuesday" after "Which day?"."""
    is_reply = _waits_for_a_reply(before) and len(said.text) <= _LONGEST_REPLY and not _question_in(said)
    return said.role == "user" and (is_reply or not has_substance(said) or bool(re.search(_POINTS_BACK, said.text)))


def is_pleasantry(answer: Event, said: Event, before: Event) -> bool:
    """Whether the agent only returns what the user `said`, as it does thanks. "Yes, thanks" sets it to work."""
    if has_substance(said):
        return False
    sounds_so = bool(re.search(_PLEASANT, answer.text))
    if _waits_for_a_reply(before) or re.search(_CONSENT, said.text):
        return sounds_so and not has_substance(answer)
    return sounds_so or not has_substance(answer) or bool(re.search(_COURTESY, said.text))


def _waits_for_a_reply(event: Event) -> bool:
    """As "Shall I book it?" does, and "Anything else?" does not."""
    return event.role == "agent" and bool(question := _question_in(event)) and not re.search(_OFFERS_MORE, question)


def _question_in(event: Event) -> str:
    """Its last sentence, if that is one."""
    return re.split(r"[.!\n。！]", event.text[-200:])[-1] if event.text.endswith(("?", "？", "吗")) else ""
