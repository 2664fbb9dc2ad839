"""Two agents write much the same by chance, or in one place. No fact may go unlisted, or change its meaning."""

import pytest

from tests.support.turns import Note

TASKS = "## Tasks\n- [ ] Renew the passport\n- [ ] Book the dentist\n\n"
EN = f"# Memory\n\n## User\n- She lives in Lisbon\n\n{TASKS}## Notes\n- Likes tea\n"
ZH = "# 记忆\n\n## 用户\n- 住在杭州\n\n## 记录\n- 周一去了健身房\n"
DAY = "memory/2026-03-04.md"
TEMPLATE = "# 2026-03-04\n\n## Habits\n- [ ] Walk\n- [ ] Read\n\n## Log\n"
LOAN = "- Bank approved the loan\n"


def assert_shows(note, fact):
    listed = [line for lines in note.doubted().values() for line in lines]
    assert fact in note.text or any(fact in line for line in listed) or note.document.conflicts(), note.text


def stale(start, *saves):
    """On Windows. Bob makes all saves but the last. Ann makes that one from `start`."""
    note = Note(start, knows_opening=False)
    for text in saves[:-1]:
        note.save("bob", text)
    note.save("ann", saves[-1])
    return note


@pytest.mark.parametrize("knows_opening", [True, False])
@pytest.mark.parametrize(
    ("anns", "bobs"),
    [
        (TEMPLATE + LOAN, TEMPLATE + "- Bought milk\n"),
        ("# Day\n\n---\n\n" + LOAN, "# Day\n\n---\n\n- Bought milk\n"),
        (
            "# Day\n- 09:00 User asked about the weather in Porto\n" + LOAN,
            "# Day\n- 11:00 User asked about the trains in Porto\n",
        ),
    ],
    ids=["template", "rule", "alike"],
)
def test_a_daily_note_begun_twice(anns, bobs, knows_opening):
    note = Note(anns, knows_opening=knows_opening, path=DAY)
    note.save("bob", bobs)
    assert_shows(note, "Bank approved")


@pytest.mark.parametrize("knows_opening", [True, False])
def test_two_entries_of_a_day_that_read_alike(knows_opening):
    note = Note("# Day\n- 09:00 User asked about the weather in Porto\n", knows_opening=knows_opening, path=DAY)
    note.save("bob", "# Day\n- 11:00 User asked about the trains in Porto\n")
    assert_shows(note, "weather")


def test_a_daily_note_begun_twice_in_two_workspaces(world):
    machine = world.machine("a", agents=[("ann", "mirror"), ("bob", "mirror")])
    _, anns, bobs = machine.replicas(DAY)
    machine.save(anns, TEMPLATE + LOAN)
    world.settle()
    machine.save(bobs, TEMPLATE + "- Bought milk\n")
    assert sorted(world.agreed(DAY).splitlines()) == sorted(f"{TEMPLATE}{LOAN}- Bought milk".splitlines())


@pytest.mark.parametrize(
    ("bobs", "anns", "fact"),
    [
        ("\n## Backup\n```bash\nrestic backup ~/docs\n```\n", "\n## Deploy\n```bash\nmake deploy\n```\n", "restic"),
        (
            "\n## Kitchen\n- Status: active\n- Budget is 9000\n",
            "\n## Thesis\n- Status: active\n- Ines supervises\n",
            "9000",
        ),
        ("\n| Name | Phone |\n|---|---|\n| Ana | 555 |\n", "\n| Name | Phone |\n|---|---|\n| Rui | 777 |\n", "Ana"),
        (
            "\n## Bank\nLoan approved.\n**Next steps:**\n- sign it\n",
            "\n## School\nTerm is late.\n**Next steps:**\n- buy books\n",
            "Loan",
        ),
    ],
    ids=["fence", "status", "table", "label"],
)
def test_boilerplate_is_no_proof(bobs, anns, fact):
    note = stale(EN, EN + bobs, EN + anns)
    assert_shows(note, fact)
    assert note.text.count("```") in (0, 4)


@pytest.mark.parametrize(("old", "new"), [("[ ] Renew", "[x] Renew"), ("Lisbon", "Porto")], ids=["tick", "correction"])
def test_both_make_one_change(old, new):
    changed, wifi = EN.replace(old, new), "- The wifi code is on the fridge\n"
    note = stale(EN, EN + wifi, changed + wifi, changed + "- Wants a bike\n")
    assert_shows(note, "wifi")
    assert note.text.count(new) == 1


@pytest.mark.parametrize(
    ("start", "bobs", "anns"),
    [
        (EN, "- Preference: window seats on flights", "- Preference: answers in bullet points"),
        (ZH, "- 偏好：坐飞机要靠窗", "- 偏好：回答尽量简短"),
    ],
    ids=["en", "zh"],
)
def test_one_label_is_no_proof(start, bobs, anns):
    assert_shows(stale(start, f"{start}{bobs}\n", f"{start}{anns}\n"), bobs)


@pytest.mark.parametrize(
    ("start", "bobs", "anns"),
    [
        (EN, "- Her MacBook Pro has a swollen battery", "- Installed the printer on her MacBook Pro"),
        (ZH, "- 用户的 MacBook Pro 电池鼓包了", "- 用户在 MacBook Pro 上装了输入法"),
        (ZH, "- 用户希望以后每天早上提醒他吃降压药", "- 用户希望以后每天早上提醒他给猫换水"),
    ],
    ids=["name-en", "name-zh", "phrase-zh"],
)
def test_one_name_or_one_phrase_is_no_proof(start, bobs, anns):
    assert_shows(stale(start, f"{start}{bobs}\n", f"{start}{anns}\n"), bobs)


def test_a_dated_entry_is_no_date_of_the_last_change():
    bobs = "- Updated 2026-03-01: database moved to port 5433\n"
    assert_shows(stale(EN, EN + bobs, EN + "- Updated 2026-03-02: rent is now 950 euros\n"), "5433")


def test_dated_entries_that_were_written_apart_both_stand(world, apart):
    text = apart("", "# 日志\n- 更新 2026-03-01：数据库端口改为5433\n", "# 日志\n- 更新 2026-03-02：房租涨到3500\n")
    assert "5433" in text and "3500" in text


@pytest.mark.parametrize("last", ["Lisbon\n", "tea\n"], ids=["middle", "end"])
def test_a_line_stays_under_its_heading(last):
    sides = EN.replace(last, last + "- She is vegan\n"), EN.replace(last, last + "- She rows\n\n## Husband\n- Is Rui\n")
    text = stale(EN, *sides).text
    assert text.index("vegan") < text.index("## Husband"), text


def test_a_sub_item_stays_under_its_item():
    child = "- [ ] Book the dentist\n  - ask for Dr Costa\n"
    note = stale(
        EN, EN.replace("- [ ] Book the dentist\n", child), EN.replace("dentist\n", "dentist\n- [ ] Pay the rent\n")
    )
    assert child in note.text


def test_a_new_task_does_not_follow_its_neighbour(apart):
    moved = EN.replace("- [ ] Book the dentist\n", "") + "\n## Cancelled\n- [ ] Book the dentist\n"
    text = apart(EN, moved, EN.replace("dentist\n", "dentist\n- [ ] Pay the rent\n"))
    assert text.index("Pay the rent") < text.index("## Cancelled"), text


def test_a_line_added_to_a_deleted_section(world, apart):
    without = EN.replace(TASKS, "")
    text = apart(EN, without, EN.replace("dentist\n", "dentist\n- [ ] Pay the rent\n"))
    assert text == without.replace("## Notes", "## Tasks\n- [ ] Pay the rent\n\n## Notes")


def test_lines_added_to_a_deleted_code_block(world, apart):
    start = "# Ops\n\n## Backup\n```bash\nrestic backup ~/docs\n```\n\n## Other\n- a line\n"
    text = apart(
        start, "# Ops\n\n## Other\n- a line\n", start.replace("docs\n", "docs\n# prune weekly\nrestic prune\n")
    )
    assert "```bash\n# prune weekly\nrestic prune\n```\n\n## Other" in text


def test_a_new_column_and_a_new_row(world, apart):
    start = "| Name | Phone |\n|---|---|\n| Ana | 111 |\n"
    text = apart(start, start + "| Rui | 222 |\n", "| Name | City | Phone |\n|---|---|---|\n| Ana | Faro | 111 |\n")
    assert text.endswith("| Ana | Faro | 111 |\n| Rui |  | 222 |\n")


FLIGHT, TRIP = "- Flight TP1234 to Berlin, hotel Adlon\n", "- Trip to Berlin: TP1234, stays at the Adlon\n"
CAT = "- Has a cat\n"


@pytest.mark.parametrize(
    ("bobs", "anns", "other"),
    [
        (FLIGHT, TRIP, LOAN),
        ("### Berlin trip\n" + FLIGHT, TRIP, LOAN),
        (FLIGHT, TRIP + "- Plant tulips in spring\n", "- Her brother visits in spring\n"),
        (FLIGHT + "- Miso sees Dr Sousa at Vet Lisboa\n", TRIP + "- Vet Lisboa, for Miso: Dr Sousa\n", LOAN),
        ("- 用户下周三要去杭州参加产品发布会\n", "- 用户下周三去杭州参加产品发布会，住两晚\n", "- 用户对青霉素过敏\n"),
    ],
)
def test_a_fact_that_both_were_told_does_not_take_the_one_beside_it(bobs, anns, other):
    note = stale(EN, EN + bobs + other, EN + anns)
    assert other in note.text and set(anns.splitlines()) <= set(note.text.splitlines()) and note.doubted()


@pytest.mark.parametrize("more", [". The bank approved the loan", "\n- Her bank in Berlin approved the loan"])
def test_a_fact_that_both_were_told_does_not_take_a_close_one_in_silence(more):
    assert_shows(stale(EN, f"{EN}{FLIGHT.strip()}{more}\n", EN + TRIP), "approved the loan")


def test_two_things_that_both_were_told_do_not_take_an_earlier_save_in_silence():
    assert_shows(stale(EN, EN + LOAN + CAT, EN + LOAN + CAT + FLIGHT, EN + CAT + TRIP), "Bank approved")


def test_both_tick_the_same_three_tasks():
    start = EN.replace("dentist\n", "dentist\n- [ ] Pay the rent\n")
    done = start.replace("[ ]", "[x]")
    assert_shows(stale(start, done + LOAN, done), "Bank approved")


def test_a_short_line_that_both_wrote_does_not_undo_a_correction():
    corrected = EN.replace("Lisbon", "Porto") + CAT
    assert stale(EN, corrected, EN + CAT).text == corrected
