"""Blank lines and rules all read alike. Each stands once, and between the lines that it was meant to part."""

import pytest

from tests.merge.conftest import FILE

CAT, BIKE, PIANO = "- has a cat called Miso\n", "- cycles to the office\n", "- is learning the piano\n"
GARDEN, FACTS, RULE = "- grows tomatoes on the roof\n", "## Facts\n- lives in Lisbon\n", "\n---\n\n"
BACKUP = "## Backup\n```\nrestic backup ~/notes\n```\n"
LOG = "## Log\n- started in March\n- moved to Lisbon in May\n- began at Acme in June\n- met Rui\n- met Ana\n- met Tom\n"


def test_two_saves_that_each_move_lines_past_a_rule_leave_one_rule(apart):
    start, moved = FACTS + RULE + CAT + BIKE + LOG, FACTS + CAT + BIKE + RULE
    merged = apart(start, moved + PIANO + LOG, moved + GARDEN + LOG)
    assert merged in (moved + PIANO + GARDEN + LOG, moved + GARDEN + PIANO + LOG)


def test_a_section_that_both_move_and_add_to_keeps_one_blank_line(apart):
    end = "## End\n"
    merged = apart(f"{BACKUP}\n{LOG}{end}", f"{LOG}{BACKUP}{CAT}\n{end}", f"{LOG}{BACKUP}{BIKE}\n{end}")
    assert sorted(merged.splitlines()) == sorted(f"{LOG}{BACKUP}{CAT}{BIKE}\n{end}".splitlines())


def test_a_conflict_copy_that_has_a_blank_line_elsewhere_adds_none(world):
    desk = world.machine("desk", agents=[("ann", "mirror")])
    desk.save(desk.store / FILE, f"{BACKUP}{CAT}\n{LOG}")
    desk.sync()
    desk.save(desk.store / FILE.replace(".md", ".sync-conflict-20260101-000000-ABCDEFG.md"), f"{LOG}{BACKUP}\n{BIKE}")
    assert world.agreed(FILE).splitlines().count("") == 1


def test_a_new_paragraph_does_not_take_the_blank_line_of_one_that_both_delete(apart):
    first, gone, last, new = "Marta lives in Lisbon.\n", "She is in Berlin.\n", "She works at Acme.\n", "Rui is ill.\n"
    kept = f"{first}\n{last}"
    assert apart(f"{first}\n{gone}\n{last}", f"{kept}\n{new}", kept) == f"{kept}\n{new}"


@pytest.mark.parametrize("gap", ["\n", RULE])
@pytest.mark.parametrize("new", ["She works at Acme.\n\nRui is ill.\n\n", f"{CAT}{BIKE}\n", GARDEN])
def test_a_passage_that_is_kept_out_of_a_new_subsection_keeps_its_separators(apart, gap, new):
    above, hobbies = FACTS + gap, f"### Hobbies\n{PIANO}\n"
    assert apart(above + LOG, above + new + LOG, above + hobbies + LOG) == above + new + hobbies + LOG
