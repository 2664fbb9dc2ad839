"""Holds the figures that `python benchmarks/recall.py prompts` prints."""

import pytest

from tests.support.labelled_prompts import FIVE_LINES, NOTES, batch, put, score


def scored(host, monkeypatch, notes, name):
    monkeypatch.setenv("HOME", str(host.user))
    host.add("codex", "--framework", "codex")
    put(notes, host.store)
    return score(batch(name), notes, host.home, "codex")


@pytest.mark.parametrize("name", "ab")
def test_each_label_names_one_line(name):
    lines = [line for note in NOTES.values() for line in note]
    labels = [words for prompt in batch(name) for words in prompt.wanted + prompt.outdated]
    assert [words for words in labels if sum(words in line for line in lines) != 1] == []


@pytest.mark.parametrize(
    ("name", "disturbed", "helped", "misled", "unwanted", "first", "in_three"),
    [("a", 0, 48, 0, 19, 52, 56), ("b", 0, 49, 1, 12, 54, 58)],
)
def test_on_one_persons_notes(host, monkeypatch, name, disturbed, helped, misled, unwanted, first, in_three):
    got = scored(host, monkeypatch, NOTES, name)
    assert got.disturbed <= disturbed and got.misled <= misled and got.handed - got.wanted <= unwanted
    assert got.helped >= helped and got.first >= first and got.in_three >= in_three


@pytest.mark.parametrize(("name", "disturbed", "helped"), [("a", 0, 3), ("b", 3, 3)])
def test_on_five_lines_where_every_word_is_rare(host, monkeypatch, name, disturbed, helped):
    got = scored(host, monkeypatch, FIVE_LINES, name)
    assert got.disturbed <= disturbed and got.helped >= helped
