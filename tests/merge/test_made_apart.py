"""Two machines change one note without knowing of each other, or begin it so."""

import pytest

from onemind_daemon.history import resolve
from tests.merge.conftest import FILE
from tests.support.world import read

MEMORY = """# Memory

## User
- The user's name is Marta Silva
- She lives in Lisbon, in the Alfama district
- She is allergic to peanuts

## Work
- She works at Acme as a data engineer
- Her manager is Tom Becker
- She is going to Berlin on 12 May
"""
SHORT = "# Memory\n\n## User\n- {}\n\n## Work\n- {}\n"
CONDENSED = SHORT.format("Marta Silva; Lisbon (Alfama); no peanuts", "Acme, under Tom Becker; Berlin 12 May")
OTHERWISE = SHORT.format("Marta Silva of Alfama, allergic to peanuts", "At Acme with Tom Becker. To Berlin on 12 May")


@pytest.mark.parametrize(
    ("start", "anns", "bobs", "merged"),
    [
        ("- a b\n- c d\n", "* a b\n* c d\n", "- a b\n", "* a b\n"),
        ("- a b\n- c d\n", "* a b\n* c d\n", "- a b\n- c e\n", "* a b\n- c e\n"),
        ("- a b\n- c d\n- e f\n", "* a b\n* c d\n* e f\n", "- c d\n- e f\n- a b\n", "* c d\n* e f\n{} a b\n"),
        ("1. one\n2. two\n3. three\n", "1. two\n2. three\n", "1. one\n2. two\n", "1. two\n"),
        ("|a|b|\n|-|-|\n|1|2|\n|3|4|\n", "| a | b |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n", "|a|b|\n|-|-|\n|3|4|\n",
         "| a | b |\n|---|---|\n| 3 | 4 |\n"),
        ("- a b  \n- c d\n", "- a b\n- c d\n", "- c d\n", "- c d\n"),
        ("Last updated: 2026-03-01\n", "Last updated: 2026-03-12\n", "Last updated: 2026-03-09\n",
         "Last updated: 2026-03-12\n"),
        ("_Last updated: 1 March 2026_\n", "_Last updated: 2 April 2026_\n", "_Last updated: March 9th, 2026_\n",
         "_Last updated: 2 April 2026_\n"),
        ("Last updated: May 5, 2026 9:00 AM\n", "Last updated: May 5, 2026 3:00 PM\n",
         "Last updated: May 5, 2026 11:00 AM\n", "Last updated: May 5, 2026 3:00 PM\n"),
        ("最后更新：2026年3月1日\n", "最后更新：2026年3月9日\n", "最后更新：2026年3月12日\n",
         "最后更新：2026年3月12日\n"),
        ("---\nupdated: 2026-03-01\n---\n", "---\nupdated: 2026-03-05\n---\n", "---\nupdated: 2026-03-04\n---\n",
         "---\nupdated: 2026-03-05\n---\n"),
        ("# Car\n\n- red\n", "# Car\nLast updated: 2026-03-09\n\n- red\n", "# Car\nLast updated: 2026-03-05\n\n- red\n",
         "# Car\nLast updated: 2026-03-09\n\n- red\n"),
        ("# Car\n\n- red\n", "# Car\n\n- red\n\n_Updated 2026-03-05_\n", "# Car\n\n- red\n\n_Updated 2026-03-09_\n",
         "# Car\n\n- red\n\n_Updated 2026-03-09_\n"),
    ],
)  # fmt: skip
def test_form_is_not_content(world, apart, start, anns, bobs, merged):
    assert apart(start, anns, bobs) in (merged.format("-"), merged.format("*"))
    assert not world.conflicts()


@pytest.mark.parametrize(
    ("anns", "bobs"),
    [
        ("- owns a kayak\n", "- owns a kayak\n- sails on Sundays\n"),
        ("- sails on Sundays\n- owns a red kayak\n", "- owns a red kayak\n- rows\n"),
        ("- owns a kayak\n", "* owns a kayak\n"),
        ("\n## Pets\n- a cat\n", "\n## Pets\n- a dog\n"),
        ("\n## Pets\n\n- a cat\n", "- rows\n\n## Pets\n\n- a cat\n\n## Boats\n\n- a kayak\n"),
        ("\n## Pets\n- a cat\n", "- rows\n"),
        ("- rows\n", "\n## Pets\n- a cat\n"),
        ("- 有一条皮划艇\n", "- 有一条皮划艇\n- 周日出海\n"),
    ],
)
def test_what_both_added_stands_once_and_under_its_heading(world, apart, anns, bobs):
    def placed(text):
        lines = text.replace("* ", "- ").splitlines()
        headings = [next((h for h in reversed(lines[: i + 1]) if h.startswith("#")), "") for i in range(len(lines))]
        return [pair for pair in zip(headings, lines, strict=True) if pair[1]]

    merged = apart(MEMORY, MEMORY + anns, MEMORY + bobs)
    assert sorted(placed(merged)) == sorted({*placed(MEMORY + anns), *placed(MEMORY + bobs)})
    assert "\n\n\n" not in merged
    assert not world.conflicts()


@pytest.mark.parametrize(
    "entries",
    [
        ("- sold the car\n  updated: 2026-03-05\n", "- bought a bicycle\n  updated: 2026-03-09\n"),
        ("- Last changed 2026-03-05 (water filter)\n", "- Last changed 2026-03-09 (smoke alarm battery)\n"),
        ("| Updated 2026-03-05 | rent is now 950 |\n", "| Updated 2026-03-09 | the landlord has changed |\n"),
        ("- Changed 2026-03-05: oil\n", "- Changed 2026-03-09: tyre\n"),
        ("- Updated 2026-03-05: 82 kg\n", "- Updated 2026-03-09: 81 kg\n"),
    ],
)
def test_two_new_entries_each_keep_their_date(apart, entries):
    merged = apart("# Log\n", *("# Log\n" + entry for entry in entries))
    assert all(entry in merged for entry in entries)


def test_two_values_of_a_field_are_a_conflict_though_the_line_beside_it_has_changed_too(world, apart):
    header = "Last updated: 2026-04-0{}\nStatus: {}\n"
    values = ("waiting for the quote", "accepted, work starts soon", "done and paid")
    assert apart(*(header.format(day, value) for day, value in enumerate(values, 1))).count("Last updated") == 1
    assert len(world.conflicts()) == 1


@pytest.mark.parametrize("swap", [False, True])
def test_a_line_does_not_pass_to_the_section_that_took_the_place_of_its_own(apart, swap):
    page = "# Projects\n\n### {}\n\n### Thesis\n- write chapter two\n".format
    kitchen, tiles = "Kitchen\n- Status: waiting for the quote\n- phone the plumber", "\n- tiles come from Aveiro"
    garden = "Garden\n- Status: an idea\n- measure the lawn"
    merged = apart(page(kitchen), *[page(garden), page(kitchen + tiles)][:: -1 if swap else 1])
    sections = {section.strip() for section in merged.split("### ")}
    assert {garden, "Kitchen" + tiles} <= sections


def test_one_line_under_two_headings_is_two_lines(apart):
    start, line = "## Shop\n- open\n## Book\n- begun\n", "- waiting for the customer\n"
    assert apart(start, start.replace("open\n", f"open\n{line}"), start + line).count(line) == 2


@pytest.mark.parametrize("kept", [0, 1])
def test_two_rewrites_are_one_conflict_and_either_can_be_chosen(world, apart, kept):
    new = "\n## Trips\n- The hotel is the Adlon\n"
    merged = apart(MEMORY, CONDENSED + new, OTHERWISE)
    assert merged in (CONDENSED + new, OTHERWISE + new)
    (conflict,) = world.conflicts()
    resolve.resolve(world.machines[kept].engine, conflict, resolve.choose(conflict, "ab"[kept]))
    assert (world.agreed(FILE), world.conflicts()) == ((CONDENSED, OTHERWISE)[kept] + new, [])


@pytest.mark.parametrize(
    "bobs", [MEMORY.replace("12 May", "19 May"), MEMORY.replace("- Her manager is Tom Becker\n", "")]
)
def test_choosing_a_correction_over_a_rewrite_gives_its_whole_passage(world, apart, bobs):
    merged = apart(MEMORY, CONDENSED, bobs)
    assert set(merged.splitlines()) == {*CONDENSED.splitlines(), *set(bobs.splitlines()) - set(MEMORY.splitlines())}
    (conflict,) = world.conflicts()
    resolve.resolve(world.machines[0].engine, conflict, resolve.choose(conflict, "b"))
    assert world.agreed(FILE) == CONDENSED.partition("## Work")[0] + "".join(bobs.partition("## Work")[1:])


def test_editing_the_version_that_is_shown_loses_nothing_of_the_other(world, apart):
    shown, machine = apart(MEMORY, CONDENSED, OTHERWISE), world.machines[0]
    machine.save(machine.replicas(FILE)[1], edited := shown.replace("12 May", "13 May") + "- rows\n")
    assert world.agreed(FILE) == edited
    (conflict,) = world.conflicts()
    assert sorted("13 May" in side.text for side in conflict.sides) == [False, True]


TEMPLATE = "---\ntags: daily\n---\n# Wednesday\n\nMood:\n\n## Habits\n- [ ] stretch\n- [ ] read\n\n## Log\n"
FILLED = TEMPLATE.replace("[ ] stretch", "[x] stretch").replace("Mood:", "Mood: good") + "- walked to the mill\n"


@pytest.mark.parametrize("texts", [(TEMPLATE, FILLED), (FILLED, TEMPLATE)])
def test_an_untouched_template_adds_nothing(world, apart, texts):
    assert (apart("", *texts), world.conflicts()) == (FILLED, [])


PAGE = "# Memory\n\n## Projects\n\n### {}\n\n- Status: active\n\n## People\n\n| Name | Role |\n|---|---|\n| {} |\n"
SHOP, BOOK = PAGE.format("Shop", "Rui | plumber"), PAGE.format("Book", "Ines | editor")
BOTH = SHOP.replace("\n## People", "\n### Book\n\n- Status: active\n\n## People") + "| Ines | editor |\n"


def adopted(world, versions, newcomer):
    machine = world.machine("a", agents=[("ann", "mirror")])
    for text in versions:
        machine.save(machine.replicas(FILE)[1], text)
        machine.sync()
    machine.save(world.root / "a/bob" / FILE, newcomer)
    machine.add("bob")
    return world.agreed(FILE)


@pytest.mark.parametrize("versions", [[SHOP], ["# Memory\n", SHOP]], ids=["written at once", "grown"])
def test_joining_two_memories_keeps_each_line_under_its_headings(world, versions):
    assert adopted(world, versions, BOOK) == BOTH


def test_two_memories_begun_on_two_machines_join_likewise(apart):
    swapped = BOOK.replace("\n## People", "\n### Shop\n\n- Status: active\n\n## People") + "| Rui | plumber |\n"
    assert apart("", SHOP, BOOK) in (BOTH, swapped)


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        ("# A\n\n## X\n- one\n", "# B\n\n## X\n- two\n", "# A\n# B\n\n## X\n- one\n- two\n"),
        ("- one\n\n## X\n- x\n", "- two\n- one\n", "- one\n- two\n\n## X\n- x\n"),
        ("## X\n- x\n", "- two\n", "- two\n## X\n- x\n"),
        ("- Rui\n  - calls\n- Ana\n", "- Ana\n  - calls\n- Rui\n  - pays\n",
         "- Rui\n  - calls\n  - pays\n- Ana\n  - calls\n"),
        ("## A\n### N\n- a\n## B\n- b\n", "## B\n### N\n- a\n", "## A\n### N\n- a\n## B\n- b\n### N\n- a\n"),
        ("## A\n```\nx\n```\n", "## A\n```\ny\n```\n", "## A\n```\nx\n```\n```\ny\n```\n"),
    ],
)  # fmt: skip
def test_more_ways_to_join(world, first, second, joined):
    assert adopted(world, [first], second) == joined
    assert read(world.root / "a/bob" / FILE) == joined


@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize("other", ["## Garden\n- water the ferns\n", "- water the ferns\n"])
def test_frontmatter_stays_on_top_of_a_file_that_was_begun_apart(apart, other, swap):
    front = "---\ntags: [trip]\n---\n"
    texts = [f"{front}Booked the night train.\n", other]
    merged = apart(None, *(texts[::-1] if swap else texts))
    assert merged.startswith(front) and "night train" in merged and "water the ferns" in merged


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_line_of_the_last_shared_section_stays_above_a_section_that_only_one_memory_has(apart, is_swapped):
    sides = ["# Memory\n\n## User\n- Rows\n", "# Memory\n\n## Pets\n- A cat\n\n## User\n- Is vegan\n"]
    text = apart("", *(sides[::-1] if is_swapped else sides))
    assert sorted(text.partition("## User\n")[2].partition("\n\n")[0].splitlines()) == ["- Is vegan", "- Rows"]
