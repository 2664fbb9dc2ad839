"""Times as people read them."""

import time

import pytest

from onemind_daemon.store.clock import ago, parse_time, seconds_of


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (-1e300, "just now"),
        (30, "just now"),
        (61, "a minute ago"),
        (7300, "2 hours ago"),
        (92 * 86_400, "3 months ago"),
    ],
)
def test_an_age_is_rounded_to_one_unit(seconds, words):
    assert ago(time.time() - seconds) == words


def test_a_time_from_a_broken_clock_still_has_an_age():
    assert ago(-1e300).endswith(" years ago")


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("yesterday", "2026-01-13"),
        ("Last  Week", "2026-01-05"),
        ("last month", "2025-12-01"),
        ("3 days ago", "2026-01-11T15:30"),
        ("an hour ago", "2026-01-14T14:30"),
        ("2026-01-02T15:04", "2026-01-02T15:04"),
    ],
)
def test_a_time_as_a_person_types_it(text, meant):
    assert parse_time(text, seconds_of("2026-01-14T15:30")) == seconds_of(meant)
