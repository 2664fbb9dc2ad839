"""The three laws: a save stands as written, what its writer never had stays, and a doubt shows."""

import pytest

from tests.simulation import rewrites
from tests.support.turns import Note

START = "# Memory\n\n- tea: green\n- lives in Lisbon\n- ships releases on Mondays\n"
CAT, BIKE = "- Has a cat\n", "- cycles to the office\n"
DOG = "- walks the neighbour's dog on Sundays\n"


def played(bobs, save, was_read=True, start=START, **options):
    note = Note(start, **options)
    for text in bobs:
        note.read("bob")
        note.save("bob", text)
    if was_read:
        note.read("ann")
    result = note.save("ann", save)
    assert not note.document.conflicts()
    return result, note.doubted()


@pytest.mark.parametrize(
    ("bobs", "save"),
    [
        ([START + BIKE, START + BIKE + DOG], START + "- takes the tram\n" + DOG),
        ([START + BIKE + CAT + "- Sails\n"], START + CAT + "- Sails\n"),
        ([START + "- her hotel is the Adlon in Berlin, room 412\n"], START + "- for Berlin: Adlon 412\n"),
        ([START + CAT + "- her hotel is the Adlon in Berlin, room 412\n"], START + CAT + "- for Berlin: Adlon 412\n"),
        ([START + CAT], START + BIKE + CAT),
        ([START + "- 用户下周三要去杭州参加产品发布会\n"], START + "- 下周三去杭州参加产品发布会，住两晚\n"),
        ([START.replace("Lisbon", "Porto")], START.replace("Lisbon", "Porto, by the river")),
        ([START.replace("- ", "* ")], START.replace("- tea: green\n", "")),
        ([START.replace("- tea: green\n", "")], START.replace("- tea: green\n", CAT)),
    ],
)
def test_a_save_that_shows_what_it_was_made_from_stands_as_written(bobs, save):
    assert played(bobs, save) == (save, {})


@pytest.mark.parametrize(
    ("bobs", "anns"),
    [
        (BIKE + CAT, CAT),
        (BIKE + CAT, "- takes the tram\n" + CAT),
        ("- her hotel is the Adlon in Berlin\n", "- left a scarf at the Adlon in Berlin\n"),
        ("- Deadline: 1 May\n", "- Deadline: end of June\n"),
        ("- status: waiting for the quote\n", "- status: done and paid\n"),
        ("- 状态：等待报价\n", "- 状态：已完成\n"),
    ],
)
def test_a_save_that_may_share_a_little_by_chance_stands_and_lists_what_goes(bobs, anns):
    assert played([START + bobs], START + anns) == (START + anns, {"dropped": bobs.splitlines()[:1]})


def test_a_short_line_of_a_version_that_nothing_opened_takes_nothing_with_it():
    assert played([START + BIKE + CAT], START + CAT, was_read=False) == (START + BIKE + CAT, {})


@pytest.mark.parametrize(
    ("bobs", "anns"),
    [
        ("- Her daughter Ana is allergic to penicillin", "- Her son Rui is allergic to penicillin"),
        ("- Ana owes us an answer about the sales figures", "- Rui owes us an answer about the sales figures"),
        ("- 王小明对青霉素过敏", "- 李雷对青霉素过敏"),
        ("- 用户喜欢咖啡", "- 用户买了咖啡机"),
        ("- Berlin trip on 12 May", "- book a hotel in Berlin"),
        ("- 2026-03-04: bought bread", "- 2026-03-04: called the bank"),
        ("- TODO: call the bank", "- TODO: buy bread"),
        ("- Dentist on Monday at 10:00", "- Gym on Monday at 10:00"),
        ("## 2026-03-04\n- bought bread", "## 2026-03-04\n- called the bank"),
    ],
)
@pytest.mark.parametrize("was_opened", [False, True])
def test_an_addition_that_only_resembles_an_unseen_one_keeps_it(bobs, anns, was_opened):
    result, doubted = played([f"{START}{bobs}\n"], f"{START}{anns}\n", was_opened)
    assert sorted(result.removeprefix(START).splitlines()) == sorted({*bobs.splitlines(), *anns.splitlines()})
    assert doubted == ({"kept": bobs.splitlines()[-1:]} if was_opened else {})


def test_one_shared_name_does_not_take_the_other_new_facts_with_it():
    adlon = "- her hotel is the Adlon\n"
    result, doubted = played([START + adlon + CAT + BIKE], START + "- loves the Adlon\n")
    assert sorted(result.removeprefix(START).splitlines()) == sorted(f"- loves the Adlon\n{CAT}{BIKE}".splitlines())
    assert doubted == {"kept": [CAT.strip(), BIKE.strip()], "dropped": [adlon.strip()]}


@pytest.mark.parametrize(
    ("bobs", "anns"),
    [
        ("- Deadline: 1 May", "- Deadline: end of June"),
        ("- 截止日期：五月一日", "- 截止日期：六月底"),
        ("- Never delete from Backblaze unasked", "- Lessons\n  - copy each video to Backblaze\n  - check the times"),
    ],
)
def test_a_key_or_a_name_in_another_section_stands_for_no_unseen_line(bobs, anns):
    note = "## Kitchen\n- ask for a quote\n{}\n## Thesis\n- write chapter two\n{}".format
    result, doubted = played([note(bobs + "\n", "")], note("", anns + "\n"), start=note("", ""))
    assert (result, doubted) == (note(bobs + "\n", anns + "\n"), {"kept": [bobs]})


def test_two_reports_that_share_a_line_both_stay():
    same = "- The nightly backup finished without errors\n"
    bobs = f"## Desk\n{same}- disk is nearly full\n- printer needs ink\n- two updates wait\n\n"
    anns = f"\n## Laptop\n{same}- battery is worn\n"
    result, doubted = played([bobs + START], START + anns)
    assert set(result.splitlines()) == set((bobs + START + anns).splitlines())
    assert "- printer needs ink" in doubted["kept"]


def test_two_names_of_three_prove_nothing():
    bobs, anns = "- The OpenAI API key is in 1Password", "- The GitHub API token is in 1Password"
    _, doubted = played([f"{START}{bobs}\n"], f"{START}{anns}\n")
    assert list(doubted.values()) == [[bobs]]


def test_taking_out_the_newest_addition_stands_and_is_listed():
    assert played([START + CAT], START) == (START, {"dropped": [CAT.strip()]})


def test_an_unchanged_copy_removes_nothing_that_nobody_opened():
    assert played([START + CAT], START, was_read=False) == (START + CAT, {})


def test_a_line_rewritten_twice_never_stands_in_two_wordings():
    save = START.replace("green", "mint") + CAT
    assert played([START.replace("green", "black")], save) == (save, {"dropped": ["- tea: black"]})


@pytest.mark.parametrize("new_fact", ["", CAT])
@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Last updated: 2026-04-0{}\nStatus: {}\n", ("waiting for the quote", "accepted, work starts soon", "paid")),
        ("_Last updated: May {}, 2026_\n**Next:** {}\n", ("phone the plumber about the sink", "tiles", "pay")),
        ("| day | {}1 |\n| Rui | {} |\n", ("912 000 111", "964 555 777", "210 444 000")),
        ("最后更新：2026年4月{}日\n负责人：{}\n", ("暂时还没有找到合适的人", "王小明", "邻居家的大女儿")),
    ],
)
def test_fields_that_both_have_changed_keep_one_value(header, values, new_fact):
    first, bobs, anns = (header.format(day, value) + "\n" + START for day, value in enumerate(values, 1))
    result, doubted = played([bobs + new_fact], anns, start=first)
    assert result == anns + new_fact
    assert bobs.splitlines()[1] in doubted["dropped"]


def test_a_stale_save_does_not_bring_back_a_deleted_line_in_silence():
    without = START.replace("- lives in Lisbon\n", "")
    assert played([without], START + CAT) == (without + CAT, {"ignored": ["- lives in Lisbon"]})


def test_a_new_fact_that_took_a_lines_place_survives_a_stale_rewrite_of_that_line():
    result, doubted = played([START.replace("- lives in Lisbon\n", CAT)], START.replace("Lisbon", "Faro") + BIKE)
    assert all(line in result for line in (CAT, BIKE, "Faro"))
    assert doubted == {"kept": [CAT.strip()]}


def test_the_same_save_again_settles_a_doubt_and_spares_what_came_since():
    note, save = Note(START, knows_opening=False), START + BIKE
    note.save("bob", START + CAT)
    assert CAT in note.save("ann", save)
    note.save("bob", note.read("bob") + "- plays chess\n")
    assert note.save("ann", save) == save + "- plays chess\n"
    assert note.doubted() == {"kept": ["- plays chess"]}


def test_appending_without_reading_doubles_nothing():
    assert played([START + CAT + "\n---\n"], START + CAT + "\n---\n" + BIKE, False) == (
        START + CAT + "\n---\n" + BIKE,
        {},
    )


@pytest.mark.parametrize(("path", "knows_opening"), [("memory/list.md", True), ("memory/2026-03-04.md", False)])
def test_beginning_a_note_that_another_agent_has_just_begun_keeps_both(path, knows_opening):
    note = Note(f"# Today\n\n{CAT}", knows_opening=knows_opening, path=path)
    assert note.save("bob", f"# Today\n\n{BIKE}") == f"# Today\n\n{CAT}{BIKE}"


@pytest.mark.parametrize("language", [rewrites.ENGLISH, rewrites.CHINESE], ids=["English", "Chinese"])
def test_rewrites_by_language_models(language):
    assert rewrites.verdicts(60, True, True, language).keys() == {"right"}
    assert rewrites.verdicts(60, True, False, language).keys() <= {"listed", "dropped and listed"}
    turns = rewrites.verdicts(120, False, False, language)
    assert turns["right"] >= 96
    # Chinese has no capitals, so a name that is carried into a summary can pass for a common word.
    assert turns.keys() <= {"right", "listed", *["listed in two wordings"] * (language is rewrites.CHINESE)}


@pytest.mark.parametrize("read_at", [3, 17, 40])
def test_a_save_from_far_behind_loses_nothing_that_came_after_its_reading(read_at):
    note = Note("# Notes\n- The user lives in Lisbon\n", knows_opening=False)
    facts = [f"- Invoice {1000 + number} has been paid" for number in range(120)]
    for number, fact in enumerate(facts):
        note.save("bob", f"{note.text}{fact}\n")
        if number == read_at:
            buffer = note.read("ann")
    result = note.save("ann", buffer.replace("Lisbon", "Porto"))
    assert result.splitlines() == ["# Notes", "- The user lives in Porto", *facts]


def test_moving_a_line_is_no_way_of_taking_back_an_unseen_save():
    note = Note("# Notes\n- Likes green tea\n- Has a cat\n- Plays the cello\n", knows_opening=False)
    note.save("bob", "# Notes\n- Likes green tea\n- Has a cat\n- Plays the cello on Sundays\n- Allergic to nuts\n")
    assert "Allergic to nuts" in note.save("ann", "# Notes\n- Plays the cello\n- Likes green tea\n- Has a cat\n")


@pytest.mark.parametrize(
    ("old", "bobs", "anns"),
    [
        ("## Funds (12)\n", "## Funds (13)\n", "## Savings\n"),
        tuple(f"> 更新: 2026-03-29 {hour}:00 | 压缩: {hour}次\n" for hour in (14, 15, 16)),
    ],
)
def test_a_heading_or_a_date_that_both_have_changed_is_no_doubt(old, bobs, anns):
    assert played([bobs + START], anns + START, start=old + START) == (anns + START, {})
