"""Edits as agents make them, and an oracle that holds the three laws and forgives nothing else.

1. As written: a line that a save took out is gone, and no line is doubled.
2. Unseen stays: every other line that was written is there.
3. Doubt shows: each exception is named in an open doubt or conflict.
"""

from collections import Counter, defaultdict
from itertools import combinations

WORDS = "apple bridge candle delta ember fjord garnet harbor island juniper kettle lantern meadow nickel 会议 纪要"


def plain(line):
    return "- " + line[2:] if line.startswith("* ") else line


class Laws:
    """Each method that takes `lines` edits that buffer, and notes what its writer meant."""

    def __init__(self, random, start):
        self.random = random
        self.written, self._old = Counter(start), set()
        self.notes, self.sections = {}, []
        """The lines that agents may change, each with the marks that trace its facts; and what they may move whole."""
        self.removed, self.overruled, self.upheld = set(), set(), set()
        """Taken out by a save; and by a person's verdict, or kept by one."""
        self._rolled_back = set()
        """Taken out by a person who accepted an old copy."""
        self._in_place_of = {}
        """For each new line, those that the same save took out."""
        self._saves = []
        self.heirs = defaultdict(list)
        """For each line that was taken out, what each save put in its place: a line, or None."""

    def changes(self):
        return {
            self.add_note: 5,
            self.add_section: 2,
            self.delete: 2,
            self.correct: 1,
            self.reword: 1,
            self.condense: 1,
            self.move_note: 1,
            self.move_section: 0.5,
            self.restyle: 0.5,
        }

    def edit(self, lines):
        """One to three changes. Returns their names."""
        changes, self._old = self.changes(), set(self.written)
        chosen = self.random.choices(list(changes), list(changes.values()), k=self.random.choice([1, 1, 1, 2, 3]))
        before = set(map(plain, lines))
        for change in chosen:
            change(lines)
        after = set(map(plain, lines))
        self._saves.append(after)
        self._in_place_of |= dict.fromkeys(after - before, before - after)
        return [change.__name__ for change in chosen]

    def _words(self):
        return " ".join(self.random.sample(WORDS.split(), 2))

    def _mark(self):
        return f"{self.random.getrandbits(36):09x}0"

    def unique_line(self):
        return f"- {self._mark()} {self._words()} {self._mark()}"

    def _write(self, line, marks):
        self.written[line] += 1
        self.notes[line] = marks
        return line

    def new_note(self):
        line = self.unique_line()
        return [self._write(line, (line.split()[1], line.split()[-1]))]

    def new_section(self):
        self.sections.append(section := [f"###{self.unique_line()[1:]}", "", "```", self.unique_line(), "```", ""])
        self.written.update(section)
        return section

    def _place(self, lines, block):
        starts = [i for i, line in enumerate(lines) if line.startswith("## ") or plain(line) in self.notes]
        at = self.random.choice([*starts, len(lines), len(lines)])
        lines[at:at] = block

    def _some_notes(self, lines, count=1):
        """By index. Agents favour what is new."""
        found = Counter(map(plain, lines))
        present = [note for note in self.notes if found[note] == 1 and note in self._old]
        chosen = (
            present[-count:] if self.random.random() < 0.4 else self.random.sample(present, min(count, len(present)))
        )
        return sorted(list(map(plain, lines)).index(note) for note in chosen) if len(chosen) == count else []

    def _replace(self, lines, indexes, text=None):
        olds = [plain(lines[i]) for i in indexes]
        new = [self._write(text, sum((self.notes[old] for old in olds), ()))] if text else []
        self.removed.update(olds)
        for old in olds:
            self.heirs[old].append(text)
        for i in reversed(indexes):
            lines[i : i + 1] = new if i == indexes[0] else []

    def add_note(self, lines):
        self._place(lines, self.new_note())

    def add_section(self, lines):
        self._place(lines, self.new_section())

    def delete(self, lines):
        if at := self._some_notes(lines):
            self._replace(lines, at)

    def correct(self, lines):
        if at := self._some_notes(lines):
            self._replace(lines, at, f"{plain(lines[at[0]])} (checked {self._mark()})")

    def reword(self, lines):
        if at := self._some_notes(lines):
            self._replace(lines, at, f"- on {', '.join(self.notes[plain(lines[at[0]])])}: {self._mark()}")

    def condense(self, lines):
        if at := self._some_notes(lines, 2):
            marks = (mark for i in at for mark in self.notes[plain(lines[i])])
            self._replace(lines, at, f"- in short {self._mark()}, {'; '.join(marks)}")

    def move_note(self, lines):
        if at := self._some_notes(lines):
            self._place(lines, [lines.pop(at[0])])

    def move_section(self, lines):
        section = self.random.choice(self.sections or [[None]])
        if section[0] in lines and lines[(at := lines.index(section[0])) : at + len(section)] == section:
            del lines[at : at + len(section)]
            self._place(lines, section)

    def restyle(self, lines):
        mark = "- " if any(line.startswith("* ") for line in lines) else "* "
        lines[:] = [mark + line[2:] if plain(line) in self.notes else line for line in lines]

    def decide(self, kept, others):
        """A person has settled a conflict."""
        self.upheld.update(chosen := Counter(map(plain, kept.splitlines())))
        self.overruled.update(line for text in others for line in Counter(map(plain, text.splitlines())) - chosen)

    def roll_back(self, old, present):
        """A person has accepted an old copy, which changes the file as a save would."""
        self._rolled_back |= set(map(plain, present.splitlines())) - set(map(plain, old.splitlines()))

    def check(self, document):
        found = Counter(map(plain, document.content(document.merged).decode().splitlines()))
        doubts, conflicts = document.doubts(), document.conflicts()
        texts = [{plain(line) for side in c.sides for line in (side.text or "").splitlines()} for c in conflicts]
        disputed = [lines for conflict, lines in zip(conflicts, texts, strict=True) if conflict.kind != "reset"]
        # A save that is held as an old copy is shown beside the file as it is.
        in_conflict = set().union(*disputed, *(lines ^ found.keys() for lines in texts if lines not in disputed))

        def listed(*fates):
            return {plain(line.text) for doubt in doubts for fate in fates for line in getattr(doubt, fate)}

        # A doubt shows a code block by its words. Its fences and blank lines go and come back with them.
        frames = Counter(line for section in self.sections if section[3] in listed("dropped") for line in section[1:])
        absent = (self.written - frames - found).keys() - self.removed - self.overruled
        assert not (lost := absent - in_conflict - listed("dropped")), f"lost: {lost}"
        present = found.keys() & self.removed - self.upheld
        assert not (back := present - in_conflict - listed("kept", "applied")), f"brought back: {back}"
        assert not (doubled := found - self.written), f"doubled: {doubled}"
        for old, heirs in self.heirs.items():
            for rivals in combinations((heir for heir in heirs if heir in found), 2):
                is_open = in_conflict.issuperset(rivals) or listed("kept").intersection(rivals)
                is_written = any(save.issuperset(rivals) for save in self._saves)
                assert is_open or is_written or self.upheld.intersection(rivals), f"unflagged: {old} stands as {rivals}"
        contested = {old for old, heirs in self.heirs.items() if len(heirs) > 1}
        # Only against a rewording, since a mere deletion may be that of the old copy itself.
        contested |= {old for old in self._rolled_back if any(self.heirs.get(old, ()))}
        for lines in disputed:
            assert self._forebears(lines) & contested, f"flagged, though no line was changed twice: {lines}"

    def _forebears(self, lines):
        found = set(lines)
        while more := set().union(*(self._in_place_of.get(line, ()) for line in found)) - found:
            found |= more
        return found
