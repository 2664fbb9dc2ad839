"""Lines that can be traced through any edit, and the edits that agents make to them.

A line reads `- echo TOPICS noted ID`. A rewording keeps its topics, and gets an id of its own.
"""

import re

_ID = re.compile(r"noted ([0-9a-f]{10})")
ANY = ("add", "add", "add", "reword", "delete", "condense", "move", "restyle", "replace all")
IN_SUBSTANCE = tuple(kind for kind in ANY if kind != "restyle")


def ids_in(*texts):
    return [found for text in texts for found in _ID.findall(text or "")]


def listed_in(doubts):
    """The ids of all lines that these doubts put before a person."""
    return set(ids_in(*(line.text for d in doubts for line in (*d.kept, *d.dropped, *d.ignored, *d.applied))))


class Wordings:
    def __init__(self, random):
        self._random = random
        self.written = set()

    def _word(self):
        return f"{self._random.getrandbits(40):010x}"

    def new_line(self, *sources):
        topics = [topic for line in sources for topic in line.split()[2:-2]] or [self._word()]
        self.written.add(name := self._word())
        return f"- echo {' '.join(topics)} noted {name}"

    def edited(self, lines, kinds=ANY):
        """Never the same, and never empty."""
        random, new, before = self._random, list(lines), set(self.written)
        for kind in random.choices(kinds, k=random.randint(1, 2)) if lines else ():
            at = random.randrange(len(new))
            if kind == "add":
                new.insert(random.choice([at, len(new), len(new)]), self.new_line())
            elif kind == "reword":
                new[at] = self.new_line(new[at])
            elif kind == "delete" and len(new) > 1:
                del new[at]
            elif kind == "condense":
                new[at : at + 2] = [self.new_line(*new[at : at + 2])]
            elif kind == "move":
                new.insert(random.randrange(len(new)), new.pop(at))
            elif kind == "restyle":
                new = [{"-": "*", "*": "-"}[line[0]] + line[1:] for line in new]
            elif kind == "replace all":
                new = [self.new_line()]
        self.written = before.union(set(ids_in(*new)) - set(ids_in(*lines)))  # some were reworded again at once
        return new if new != list(lines) else [*new, self.new_line()]
