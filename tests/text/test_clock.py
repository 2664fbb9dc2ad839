"""Times as people read them."""

import time

import pytest

from onemind_daemon.store.clock import ago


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
