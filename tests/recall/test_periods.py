import random
from datetime import date

import pytest

from onemind_daemon.recall.periods import dated, day_in

TODAY = date(2026, 3, 11)  # a Wednesday


@pytest.mark.parametrize(
    ("question", "first", "after"),
    [
        ("What did I do yesterday?", "2026-03-10", "2026-03-11"),
        ("the day before yesterday", "2026-03-09", "2026-03-10"),
        ("pricing last month", "2026-02-01", "2026-03-01"),
        ("Last Week", "2026-03-02", "2026-03-09"),
        ("this year", "2026-01-01", "2027-01-01"),
        ("the trip in May", "2025-05-01", "2025-06-01"),
        ("in March", "2026-03-01", "2026-04-01"),
        ("last March", "2025-03-01", "2025-04-01"),
        ("in May last year", "2025-05-01", "2025-06-01"),
        ("on 7th of May, 2023", "2023-05-07", "2023-05-08"),
        ("on Feb 29", "2024-02-29", "2024-03-01"),
        ("December 2024", "2024-12-01", "2025-01-01"),
        ("in 2024", "2024-01-01", "2025-01-01"),
        ("2025-12-31", "2025-12-31", "2026-01-01"),
        ("three days ago", "2026-03-08", "2026-03-09"),
        ("a month ago", "2026-02-01", "2026-03-01"),
        ("last Wednesday", "2026-03-04", "2026-03-05"),
        ("in the last 3 days", "2026-03-08", "2026-03-12"),
        ("我昨天做了什么", "2026-03-10", "2026-03-11"),
        ("上个月的定价", "2026-02-01", "2026-03-01"),
        ("上上个月", "2026-01-01", "2026-02-01"),
        ("五月去了哪里", "2025-05-01", "2025-06-01"),
        ("去年十二月二十五号", "2025-12-25", "2025-12-26"),
        ("2024年5月", "2024-05-01", "2024-06-01"),
        ("在2024年", "2024-01-01", "2025-01-01"),
        ("上周五", "2026-03-06", "2026-03-07"),
        ("两个月前", "2026-01-01", "2026-02-01"),
        ("最近十天", "2026-03-01", "2026-03-12"),
    ],
)
def test_a_time_in_a_question_is_understood(question, first, after):
    period = dated(question, TODAY).periods[0]
    assert (str(period.first), str(period.after)) == (first, after)


@pytest.mark.parametrize("question", ["May I see it", "the march of ants", "port 2024", "31 February", "住了三个月"])
def test_other_words_are_no_time(question):
    assert dated(question, TODAY).periods == ()


def test_no_mix_of_such_words_fails():
    words = ["in", "May", "last", "0", "99", "999", "0000", "9999", "2024", "-", "/", "year", "years", "ago", "past"]
    words += ["月", "年", "日", "十", "两", "前", "上", "周", "最近", "3", "a", "ſep", "ago", " ", " ", " "]
    chance, understood = random.Random(1), 0
    for _ in range(20_000):
        for period in dated("".join(chance.choices(words, k=6)), TODAY).periods:
            understood += period.bounds[0] < period.bounds[1]
    assert understood > 500


def test_a_name_gives_its_day():
    names = "memory/2026-01-02.md", "memory/2026-01-02/trip.md", "memory/20260102-call.md", "2026年1月2日"
    assert set(map(day_in, names)) == {date(2026, 1, 2)}
    assert day_in("memory/2026-13-45.md") is day_in("memory/plan-2026.md") is None
