"""Two agents write about one project, or to one pattern. Neither passage is a rewording of the other."""

import pytest

from onemind_daemon.merge.writes import Candidate, Write
from tests.support.turns import Note

START = "# Memory\n\n## User\n- She lives in Lisbon\n\n## Log\n- The shop opened\n"
MOVED = (
    "- Moved the Postgres database from Heroku to Hetzner\n- Nginx answers on port 8443\n"
    "- Rui rotates the passwords quarterly\n- Downtime lasted twelve minutes\n"
)
BILLED = (
    "- Hetzner charged twice for the Postgres volume, Heroku sent nothing\n- Asked support about a refund\n"
    "- The Nginx certificate for 8443 expires soon\n- Ines wants invoices sorted by supplier\n"
)
REPORT = "- Mailbox was checked\n- Calendar was checked\n- Weather report was delivered\n"


def stale(start, bobs, anns, names_base=False):
    note = Note(start, knows_opening=False)
    base = note.document.merged
    note.save("bob", bobs)
    if names_base:
        note.document.capture(Write(anns.encode(), [Candidate(base)], agent="ann"))
    else:
        note.save("ann", anns)
    assert not note.document.conflicts()
    return note


@pytest.mark.parametrize("names_base", [False, True])
@pytest.mark.parametrize(
    ("bobs", "anns"),
    [
        (f"\n## Migration\n{MOVED}", f"\n## Bills\n{BILLED}"),
        (MOVED, BILLED),
        ("- Postgres runs at Hetzner, after months of outages and slow replies\n", f"\n## Bills\n{BILLED}"),
        (
            "\n## 迁移\n- 把 Postgres 从 Heroku 搬到了 Hetzner\n- 停机十二分钟\n- 每个季度换一次密码\n",
            "\n## 账单\n- Hetzner 的 Postgres 多扣了钱，Heroku 没有\n- 已经申请退款\n- 发票按供应商整理\n",
        ),
        ("\n## Desk\n- The backup ran well\n- Disk is full\n", "\n## Laptop\n- The backup ran well\n- Fan is loud\n"),
        (f"\n## 2026-03-05\n{REPORT}- Met Tom\n", f"\n## 2026-03-06\n{REPORT}"),
        ("\n### 09:00 检查\n- 心跳正常，没有新消息\n", "\n### 10:00 检查\n- 心跳正常，没有新消息\n"),
        ("- 2026-03-05: wrote a GitHub hook in Python\n", "- 2026-03-06: GitHub dropped her Python version\n"),
        ("\n```sh\ncd ~/projects/the-shop\nmake deploy\n```\n", "\n```sh\ncd ~/projects/the-shop\nnpm test\n```\n"),
        ("- Last changed 3 March 2026: the boiler's filter\n", "- Last changed 9 April 2026: the wifi password\n"),
        ("- Updated marketing 2025\n", "- Updated decks 2026\n"),
        ("- 3月5日：用 Python 写了 GitHub 脚本\n", "- 3月6日：GitHub 上的 Python 项目被人点赞\n"),
    ],
)
def test_both_passages_stand_whole(bobs, anns, names_base):
    note = stale(START, START + bobs, START + anns, names_base)
    assert note.text in (START + bobs + anns, START + anns + bobs)
    assert list(note.doubted()) == ([] if names_base else ["kept"])


@pytest.mark.parametrize("line", ["- Her Postgres is at Hetzner", "- She uses Postgres, Nginx and Hetzner"])
def test_a_passage_elsewhere_that_has_a_lines_names_does_not_take_it_in_silence(line):
    note = stale(START, START.replace("Lisbon\n", f"Lisbon\n{line}\n"), START + BILLED)
    assert list(note.doubted().values()) == [[line]]


@pytest.mark.parametrize(
    "anns",
    [
        f"\n## Hosting\n{MOVED}",
        "\n## Hosting\n- Postgres: from Heroku to Hetzner, Nginx on 8443\n- Rui rotates passwords\n"
        "- Downtime: twelve minutes\n",
    ],
    ids=["renamed", "condensed"],
)
def test_a_section_under_another_title_stands_as_written(anns):
    note = stale(START, f"{START}\n## Migration\n{MOVED}", START + anns)
    assert (note.text, note.doubted()) == (START + anns, {})


def test_a_few_facts_in_other_words_do_not_take_the_next_one_in_silence():
    anns = "\n## Hosting\n- Postgres: from Heroku to Hetzner, Nginx on 8443\n- Rui rotates passwords\n"
    note = stale(START, f"{START}\n## Migration\n{MOVED}", START + anns)
    assert note.text == START + anns and "- Downtime lasted twelve minutes" in note.doubted()["dropped"]


@pytest.mark.parametrize(
    ("old", "new"),
    [("- Status: active", "- Status: done"), ("- [ ] Send the invoice", "- [x] Send the invoice")],
)
def test_one_change_in_two_sections_is_two_changes(old, new):
    text = "## Kitchen\n{}\n- Ask the plumber\n\n## Thesis\n{}\n- Ask Ines\n".format
    note = stale(text(old, old), text(new, old), text(old, new))
    assert (note.text, note.doubted()) == (text(new, new), {"kept": [new], "ignored": [old]})


def test_a_line_deleted_in_one_section_does_not_return_in_silence_for_its_twin_in_another():
    text, line = "## Kitchen\n{}- Ask the plumber\n\n## Thesis\n{}- Ask Ines\n".format, "- Waiting for money\n"
    note = stale(text(line, line), text("", line), text(line, ""))
    assert note.text == text("", "") or note.doubted()


def test_a_new_date_in_one_section_does_not_stand_for_that_of_another():
    text, bobs = "## Filter\n- Last changed: {}\n\n## Oil\n- Castrol\n{}".format, "- Last changed: January 2026\n"
    assert stale(text("March 2025", ""), text("March 2025", bobs), text("May 2026", "")).text == text("May 2026", bobs)


def test_sorting_new_notes_into_their_section_leaves_none_in_two_wordings():
    seats = "- Prefers window seats\n"
    bobs = f"- Her cat Miso sees Dr Sousa at VetLux\n- Flight TP123 to Oslo\n- New boss is Karl Berg of Acme\n{seats}"
    anns = f"{seats}- Cat Miso (vet: Dr Sousa, VetLux)\n- For Oslo: TP123\n- Boss: Karl Berg (Acme)\n"
    start = START + "- The till was repaired\n"
    note = stale(start, start + bobs, save := start.replace("Lisbon\n", f"Lisbon\n{anns}"))
    assert (note.text, note.doubted()) == (save, {})


def test_one_line_of_a_new_passage_in_another_section_does_not_take_the_passage_with_it():
    start, line = START + "- The till was repaired\n", "- Downtime lasted twelve minutes\n"
    anns = start.replace("Lisbon\n", f"Lisbon\n{line}")
    assert stale(start, start + MOVED, anns).text == anns + MOVED


def test_a_whole_code_block_shows_what_a_save_was_made_from():
    save = f"{START}\n```\nrestic backup --one-file-system ~/docs\n```\n- Ask Rui\n"
    note = stale(START, save.replace("Ask Rui", "Likes tea"), save)
    assert (note.text, note.doubted()) == (save, {})


def test_a_new_section_that_has_moved_whole_shows_its_version():
    page = "# Memory\n\n## Facts\n- lives in Lisbon\n{}\n## Log\n- started\n- paused\n- went on\n- finished\n{}".format
    section = "\n### Boiler\n- serviced by Duarte every spring\n"
    others = "- has a cat\n- plays the cello\n- dislikes olives\n"
    note = Note(page("", ""), knows_opening=False)
    note.save("bob", page(others + section, ""))
    note.read("ann")
    assert (note.save("ann", page("", section)), note.doubted()) == (page("", section), {})


def test_the_same_part_in_two_new_reports_shows_nothing():
    page = "# Memory\n\n## Kitchen\n- tiles ordered\n{}\n## Thesis\n- chapter two\n- chapter three\n{}".format
    part = "\n#### Checks\n- the backup ran\n- the disk has room\n- no mail is waiting\n"
    bobs = "\n### Plumber\n- came on time\n- wants cash\n- returns in spring\n- left a wrench\n" + part
    note = Note(page("", ""), knows_opening=False)
    note.save("bob", page(bobs, ""))
    assert "- wants cash" in note.save("ann", page("", "\n### Examiner\n- likes the draft\n" + part))
