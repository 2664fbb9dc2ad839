"""The words in which a person is asked about an item of `review`, at a terminal and on the page."""

from typing import NamedTuple

from onemind_daemon.store.review_items import Answer, Fate, ItemKind, ReviewItem, keeping

FATES = {
    Fate.KEPT: "The save lacks this, and it was kept:",
    Fate.DROPPED: "The save lacks this, and it was dropped:",
    Fate.IGNORED: "Another save had deleted or moved this. This one has it as before, which was ignored:",
    Fate.APPLIED: "Another save had deleted or moved this. This one has it as before, which was applied:",
}
_WHY_HELD: dict[str, str] = {
    ItemKind.SECRET: "This looks like a token or a key, so it stays with its writer. Accept it to share it:",
    ItemKind.SKILL: "Others can talk to this agent, so this stays its own. Accept it to share it:",
    ItemKind.CHAT: "Others may be in that chat, so this is not saved yet. Accept it to save it, or leave it out:",
    ItemKind.GRANT: "The manifest came to share more, and nobody was seen to ask for it. Accept it to allow it:",
    ItemKind.CODE: "This would run unasked in a coding agent. Accept it to let this machine's coding agents have it:",
}
_IN_THE_STORE = "This looks like a token or a key, and it is in the store. `onemind forget` erases it:"
_ABOUT_FACTS: dict[str, str] = {
    ItemKind.DUPLICATE: "These say the same:",
    ItemKind.CONTRADICTION: "These seem to disagree:",
}
_ANSWERS = {
    Answer.LEAVE: ("l", "leave it as it is", "Left as it is."),
    Answer.ACCEPT: ("a", "accept it", "Accepted."),
    Answer.AS_WRITTEN: ("w", "take the save as written", "Took the save as written."),
    Answer.BRING_BACK: ("b", "bring back what it dropped", "Brought back what it dropped."),
}


class Choice(NamedTuple):
    key: str
    prompt: str
    outcome: str


def why_listed(item: ReviewItem) -> str:
    """For any item but a doubt, whose lines have their `FATES`."""
    return _ABOUT_FACTS.get(item.kind) or (_WHY_HELD[item.kind] if item.is_held else _IN_THE_STORE)


def choices_for(item: ReviewItem) -> dict[str, Choice]:
    """By their answers."""
    if not item.is_about_facts:
        return {answer: Choice(*words) for answer, words in _ANSWERS.items()}
    all_of_them = "both" if len(item.lines) == 2 else "all"
    choices = {keeping(n): Choice(str(n), f"keep only {n}", f"Kept only {n}.") for n in range(1, len(item.lines) + 1)}
    return choices | {Answer.LEAVE: Choice("l", f"leave {all_of_them}", f"Left {all_of_them} as they are.")}
