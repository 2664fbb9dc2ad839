"""What an undo makes of lines that others have touched since. Each letter is a line, and a capital a heading."""

import random

import pytest

from onemind_daemon.history.choosing import all_saves, by_id
from onemind_daemon.history.undo import Undo

PATH = "memory/note.md"


def text(letters):
    def line(word):
        if word == "_":
            return ""
        if word.isupper():
            return f"## {word}"
        return f"{'*' if '*' in word else '-'} {word[0] * 14}{' too' * word.count('+')}"

    return "".join(f"{line(word)}\n" for word in letters.split()).encode()


@pytest.fixture
def engine(world):
    return world.machine("desk", agents=[("ann", "mirror")]).engine


def save(engine, data, agent):
    (document := engine.document(PATH)).overwrite(data, agent)
    engine.spread([PATH])
    return next(record.id for record in reversed(document.history.records.values()) if record.agent == agent)


def undo(engine, *ids):
    saves = all_saves(engine)
    chosen = {save for id in ids for save in by_id(engine, saves, id)}
    plan = Undo(engine, saves, [save for save in saves if save in chosen])
    return plan.outcome().left, plan.carry_out()


def content(engine):
    return (document := engine.document(PATH)).content(document.merged)


@pytest.mark.parametrize(
    ("before", "anns", "bobs", "wanted", "left"),
    [
        ("a b c", "a c", "x a c y", "x a b c y", 0),
        ("a b c d", "a c d", "c d", "b c d", 0),
        ("a b c", "a c", "a+ c", "a+ b c", 0),
        ("a b c d e", "b c d a e", "b c x d a e", "a b c x d e", 0),
        ("a b c d e", "b c d a e", "b c d a+ e", "a+ b c d e", 0),
        ("a b c d e f", "b c a d e f", "b c d e f a", "b c d e f a", 1),
        ("a b c d e f", "a c d e f", "c d e f a", "b c d e f a", 0),
        ("A a b B c d e", "A a B c d e", "B c d e A a", "B c d e A a b", 0),
        ("a b", "a+ b", "x a+ b", "x a b", 0),
        ("a b", "a+ b", "a++ b", "a++ b", 1),
        ("a b", "a+ b", "b", "b", 1),
        ("a b", "a b c", "a* b* c*", "a* b*", 0),
        ("a b", "a* b*", "a* b* c", "a b c", 0),
        ("a b c d", "b c d a", "b* c* d* a*", "a* b* c* d*", 0),
        ("a b", "a b c", "a b", "a b", 0),
        ("a b c", "a c", "a c b", "a c b", 0),
        ("a _ B b", "a", "a _ B b", "a _ B b", 0),
        ("a _ B b", "a", "a _ C c", "a _ B b _ C c", 0),
        ("a", "a _ B b", "a _ B b c", "a _ B c", 1),
        (None, "a b", "a b c", "c", 0),
        ("A _ a", None, "A _ b", "A _ a b", 0),
        ("a b", "a", None, None, 1),
    ],
)
def test_what_bob_did_since_stays(engine, before, anns, bobs, wanted, left):
    if before:
        save(engine, text(before), "cat")
    wrong = save(engine, anns and text(anns), "ann")
    save(engine, bobs and text(bobs), "bob")
    assert len(undo(engine, wrong)[0]) == left
    assert content(engine) == (wanted and text(wanted))


def edited(dice, lines, fresh):
    lines = list(lines)
    for _ in range(dice.randint(1, 3)):
        at, to, size = dice.randrange(len(lines) + 1), dice.randrange(len(lines) + 1), dice.randint(1, 3)
        match dice.choice(["add", "add", "delete", "rewrite", "move", "restyle"]):
            case "add":
                lines[at:at] = [dice.choice(["", "- short", f"## Part {next(fresh)}", f"- fact number {next(fresh)}"])]
            case "delete":
                del lines[at : at + size]
            case "rewrite":
                lines[at : at + 1] = [f"{line} and {next(fresh)}" for line in lines[at : at + 1]]
            case "restyle":
                lines[at : at + size] = [line.translate({45: "*", 42: "-"}) for line in lines[at : at + size]]
            case "move":
                block, lines[at : at + size] = lines[at : at + size], []
                lines[to:to] = block
    return lines


@pytest.mark.parametrize("seed", range(50))
def test_undoing_the_latest_saves_gives_the_earlier_file_and_can_be_undone(engine, seed):
    dice, fresh = random.Random(seed), iter(range(1000))
    lines, texts, ids = [f"- fact number {next(fresh)}" for _ in range(8)], [None], []
    while len(ids) < 6:
        lines = edited(dice, lines, fresh)
        data = None if dice.random() < 0.1 else "".join(f"{line}\n" for line in lines).encode()
        if data != texts[-1] and (data is None or data.strip()):
            texts.append(data)
            ids.append(save(engine, data, "ann"))
    count = dice.randint(1, 6)
    left, act = undo(engine, *ids[-count:])
    assert (left, content(engine)) == ([], texts[-count - 1])
    if act:
        assert (undo(engine, act)[0], content(engine)) == ([], texts[-1])
        for id, earlier in zip(ids[::-1], texts[-2::-1], strict=True):
            assert (undo(engine, id)[0], content(engine)) == ([], earlier)
