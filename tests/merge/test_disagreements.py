"""Which saves that were made apart are a conflict, and which only look like one."""

import pytest

from onemind_daemon.merge.records import Stamp, digest_of
from onemind_daemon.merge.verdicts import settle
from onemind_daemon.merge.writes import Candidate, Source, Write
from tests.support.turns import Note

HOME, ORDER = "- Marta lives in Lisbon, in Alfama\n", "- Call Rui about order 4711\n"
BOSS = "- Her manager is Tom Becker\n"
CAT, TRIP = "- Her cat Miso sees Dr Sousa\n", "- Flight TP532 goes to Berlin\n"
SUMMARY = "- Home: Lisbon (Alfama); ask Rui re 4711\n"


class Saves:
    """Each names its base, so none has seen another unless it says so."""

    def __init__(self, *lines):
        self.document = Note(self._text(lines)).document
        self.start = self.document.merged

    def _text(self, lines):
        return "# Notes\n" + "".join(lines)

    def on(self, base, *lines):
        self.document.capture(Write(self._text(lines).encode(), [Candidate(base)], agent="ann"))
        return self.document.weave.writes[-1].version

    def found_in_the_store(self, base, *lines):
        data = self._text(lines).encode()
        stamp = Stamp(digest_of(data), len(self.document.history.records))
        self.document.capture(Write(data, [Candidate(base)], Source.UNKNOWN, stamp=stamp, mtime_ns=stamp.mtime_ns))

    @property
    def lines(self):
        return set(self.document.content(self.document.merged).decode().splitlines(keepends=True)[1:])

    @property
    def conflicts(self):
        return [{side.text + "\n" for side in conflict.sides} for conflict in self.document.conflicts()]


def test_two_new_facts_where_a_deleted_line_stood_are_no_conflict():
    saves = Saves(HOME, ORDER)
    saves.on(saves.start, HOME, CAT)
    saves.on(saves.start, HOME, TRIP)
    assert (saves.lines, saves.conflicts) == ({HOME, CAT, TRIP}, [])


@pytest.mark.parametrize(
    ("anns", "bobs"),
    [
        ("- Moved to Porto\n", "- Based in Berlin\n"),
        ("- Moved to Porto, Ribeira\n", "- Moved to Berlin, Mitte\n"),
        ("- Moved to Porto, Ribeira\n", "- Marta lives in Lisbon, in Graça\n"),
        ("- Marta has left for Porto, Ribeira\n", "- Based in Berlin, Mitte\n"),
    ],
)
def test_two_corrections_are_a_conflict_though_they_keep_no_name(anns, bobs):
    saves = Saves(HOME, ORDER)
    saves.on(saves.start, anns, ORDER)
    saves.on(saves.start, bobs, ORDER)
    assert saves.conflicts == [{anns, bobs}]


@pytest.mark.parametrize("was_flagged", [False, True])
def test_a_new_fact_where_a_summary_stood_does_not_inherit_its_conflict(was_flagged):
    saves = Saves(HOME, ORDER, BOSS)
    condensed = saves.on(saves.start, SUMMARY, BOSS)
    if was_flagged:
        saves.on(saves.start, HOME, BOSS)
        assert saves.conflicts
    saves.on(condensed, CAT, BOSS)
    if not was_flagged:
        saves.on(saves.start, HOME, BOSS)
    assert (saves.lines, saves.conflicts) == ({CAT, BOSS}, [])


@pytest.mark.parametrize("bobs", [(), ("- The invoice 5820 is late\n",)], ids=["deleted", "corrected"])
def test_a_correction_does_not_stand_for_the_deleted_line_above_it(bobs):
    first, second = "- The invoice 5820 is open\n", "- The invoice 4711 is sent\n"
    saves, corrected = Saves(first, second), "- The invoice 4711 is paid\n"
    saves.on(saves.start, corrected)
    saves.on(saves.start, *bobs, second)
    assert (saves.lines, saves.conflicts) == ({corrected, *bobs}, [])


def test_a_line_that_a_verdict_brought_back_still_has_its_rivals():
    saves, reworded = Saves(HOME, ORDER, BOSS), "- Order 4711 is with Rui\n"
    saves.on(saves.start, SUMMARY, BOSS)
    saves.on(saves.start, ORDER, BOSS)
    (conflict,) = saves.document.conflicts()
    settle(saves.document, conflict, [side for side in conflict.sides if side.text + "\n" == ORDER])
    saves.on(saves.document.merged, late := "- Call Rui about order 4711, it is late\n", BOSS)
    saves.on(saves.start, HOME, reworded, BOSS)
    assert {late, reworded} in saves.conflicts


def test_a_summary_from_a_phone_is_one_conflict_with_another():
    saves, other = Saves(HOME, ORDER, BOSS), "- In Alfama, Lisbon. Rui has 4711\n"
    saves.found_in_the_store(saves.start, SUMMARY, BOSS)
    saves.on(saves.start, other, BOSS)
    assert saves.conflicts == [{SUMMARY, other}]


def test_a_phone_can_reword_a_line_that_was_only_found_in_the_store():
    saves, reworded = Saves(HOME), "- Berlin, by TP532\n"
    saves.found_in_the_store(saves.start, HOME, CAT, TRIP)
    saves.found_in_the_store(saves.document.merged, HOME, CAT, reworded)
    assert saves.lines == {HOME, CAT, reworded}
