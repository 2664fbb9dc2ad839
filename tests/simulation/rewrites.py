"""Two agents edit a note as language models do: they correct, condense, reorder and restyle one another's lines.

    python -m tests.simulation.rewrites 5000     counts how that many saves of each kind come out

In `turns`, Ann reads Bob's latest version and saves, so the file must be her save. In `stale`, she saves a copy from
before his additions, and both must keep their work. Each is played where the system says who opened a file and where
it does not, in English and in Chinese.
"""

import random
import re
import sys
from collections import Counter
from dataclasses import dataclass
from itertools import product

from tests.support.turns import Note


@dataclass(frozen=True)
class Language:
    syllables: tuple[str, ...]
    name: re.Pattern
    shapes: tuple[str, ...]
    things: tuple[str, ...]
    states: tuple[str, ...]
    reworded: str
    condensed: str

    def new_name(self, rng):
        if self.syllables[0].isascii():
            return "".join(rng.choices(self.syllables, k=4)).title() + "x"
        return "".join(rng.sample(self.syllables, 3))


_GIVEN_NAMES = "赵钱孙李周吴郑王冯陈褚卫蒋沈韩杨朱秦尤许何吕施张孔曹严华金魏陶姜戚谢邹喻柏窦章云苏潘葛奚范彭郎鲁韦昌"
ENGLISH = Language(
    tuple(a + b for a in "bdfklmnprstv" for b in "aeiou"),
    re.compile(r"\b[A-Z][a-z]{7}x\b"),
    (
        "{name} is allergic to {thing}",
        "The user likes {thing}, says {name}",
        "Ask {name} before ordering {thing}",
        "{name} owes us an answer about the {thing}",
        "Decided with {name}: no more {thing}",
        "{name} 负责 {thing} 的采购",
    ),
    ("peanuts", "jazz", "penicillin", "printer ink", "night trains", "oat milk", "sales figures", "firewood"),
    ("waiting for the quote", "accepted, work starts soon", "done and paid", "on hold until spring", "cancelled"),
    "Note on {names}: {state}",
    "In short: {names}",
)
CHINESE = Language(
    tuple(_GIVEN_NAMES),
    re.compile(f"[{_GIVEN_NAMES}]{{3}}"),
    (
        "{name}对{thing}过敏",
        "用户喜欢{thing}，这是{name}说的",
        "订购{thing}之前先问{name}",
        "{name}还欠我们关于{thing}的答复",
        "和{name}商定：不再要{thing}",
        "{name}负责{thing}的采购",
    ),
    ("花生", "爵士乐", "青霉素", "打印墨水", "夜班火车", "燕麦奶", "销售数字", "木柴"),
    ("等待报价", "已接受，即将开工", "已完成并付款", "暂停到春天", "已取消"),
    "关于{names}：{state}",
    "简而言之：{names}",
)
ADDING = ("append", "insert")
ANY = (*ADDING, "replace", "reword", "delete", "condense", "move", "restyle", "status")


class Writer:
    """Facts resemble one another, and each has a name of its own to trace it by."""

    def __init__(self, rng, language):
        self._rng, self._language, self._names = rng, language, set()

    def fact(self):
        rng, language = self._rng, self._language
        while (name := language.new_name(rng)) in self._names:
            pass
        self._names.add(name)
        return "- " + rng.choice(language.shapes).format(name=name, thing=rng.choice(language.things))

    def first(self):
        lines = ["# Notes", "", "Last updated: 2026-03-01", f"Status: {self._language.states[0]}"]
        for heading in ("People", "Work", "Home"):
            lines += ["", f"## {heading}", *(self.fact() for _ in range(self._rng.randint(4, 7)))]
        return "\n".join(lines) + "\n"

    def edit(self, text, kinds, recent=()):
        """One to three changes, which favour the `recent` lines."""
        rng, language, lines = self._rng, self._language, text.splitlines()
        for kind in rng.choices(kinds, k=rng.randint(1, 3)):
            facts = [i for i, line in enumerate(lines) if language.name.search(line)]
            newest = [i for i in facts if lines[i] in recent]
            at = rng.choice(newest if newest and rng.random() < 0.7 else facts)
            if kind in ADDING:
                lines.insert(len(lines) if kind == "append" else at + 1, self.fact())
            elif kind == "replace":
                lines[at] = self.fact()
            elif kind == "reword":
                names = ", ".join(language.name.findall(lines[at]))
                lines[at] = "- " + language.reworded.format(names=names, state=rng.choice(language.states))
            elif kind == "delete":
                del lines[at]
            elif kind == "condense" and at - 1 in facts:
                names = "; ".join(language.name.findall(f"{lines[at - 1]} {lines[at]}"))
                lines[at - 1 : at + 1] = ["- " + language.condensed.format(names=names)]
            elif kind == "move":
                lines.insert(rng.choice(facts), lines.pop(at))
            elif kind == "restyle":
                lines = [re.sub(r"^- ", "* ", line) for line in lines]
            elif kind == "status":
                date, state = rng.randint(1, 28), rng.choice(language.states[1:])
                lines[2:4] = [f"Last updated: 2026-04-{date:02}", f"Status: {state}"]
        return "\n".join(lines) + "\n"


def verdict(seed, is_stale, knows_opening, language, tell=lambda *_: None):
    rng = random.Random(seed)
    writer = Writer(rng, language)
    note = Note(first := writer.first(), knows_opening=knows_opening)
    note.save("bob", writer.edit(note.read("bob"), ADDING if is_stale else ANY))
    if rng.random() < 0.5:
        note.save("bob", writer.edit(note.read("bob"), ADDING))
    newest, base = note.text, first if is_stale else note.read("ann")
    save = writer.edit(base, ANY, set(base.splitlines()) - set(first.splitlines()))
    result, is_listed = note.save("ann", save), bool(note.document.doubts())
    tell(first, newest, save, result, note.doubted())

    names, saved = Counter(language.name.findall(result)), set(language.name.findall(save))
    unseen = set(language.name.findall(newest)) - set(language.name.findall(base))
    if saved - names.keys() or (unseen - names.keys() and not is_listed):
        return "lost"
    if unseen - names.keys():
        return "dropped and listed"
    if note.document.conflicts():
        return "needless conflict"
    if max(names.values()) > 1:
        return "listed in two wordings" if is_listed else "doubled"
    if (names.keys() - saved - unseen and is_stale) or (result != save and not is_stale and not is_listed):
        return "undone"
    return "listed" if is_listed else "right"


def verdicts(saves, *kind):
    return Counter(verdict(seed, *kind) for seed in range(saves))


if __name__ == "__main__":
    for language, is_stale, knows_opening in product((ENGLISH, CHINESE), (False, True), (True, False)):
        kind = ["English" if language is ENGLISH else "Chinese", "stale" if is_stale else "turns"]
        counts = verdicts(int(sys.argv[1]), is_stale, knows_opening, language)
        print(*kind, "opening known" if knows_opening else "opening unknown", dict(counts.most_common()), sep=", ")
