"""The oracle lets a conflict pass only if a line was changed twice."""

import random

import pytest

from onemind_daemon.merge.writes import Candidate, Write
from tests.simulation.laws import Laws
from tests.support.turns import Note

START = ["# Notes"]


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


@pytest.mark.parametrize("rolled_back", ["its lines", "another line", "nothing"])
def test_a_summary_has_a_rival_only_if_an_old_copy_took_out_its_lines(rolled_back):
    laws = Laws(random.Random(0), START)
    present = [*START, *laws.new_note(), *laws.new_note()]
    laws.changes = lambda: {laws.condense: 1}
    laws.edit(condensed := present.copy())
    document = Note(text_of(present)).document
    base = Candidate(document.merged)
    for lines in (condensed, START):
        document.capture(Write(text_of(lines).encode(), [base], agent="ann"))

    if rolled_back == "its lines":
        laws.roll_back(text_of(START), text_of(present))
        laws.check(document)
        return
    if rolled_back == "another line":
        laws.roll_back(text_of(present), text_of([*present, laws.unique_line()]))
    with pytest.raises(AssertionError, match="no line was changed twice"):
        laws.check(document)
