"""Which lines are taken for repeated or rival facts."""

import sys

import pytest

from onemind_daemon.store.signed_entries import signed
from tests.support.fact_pairs import BATCHES, findings_in, score


@pytest.mark.parametrize("batch", BATCHES, ids=lambda batch: batch.stem)
@pytest.mark.parametrize("label", ["rival", "repeat"])
def test_nine_in_ten_of_the_listed_pairs_are_real_and_half_of_the_real_are_listed(batch, label):
    right, listed, real = score(batch, label)
    assert right >= 0.9 * listed and right >= 0.5 * real > 0


def found(memory, **notes):
    files = {"MEMORY.md": memory} | {f"memory/{name}.md": text for name, text in notes.items()}
    return [(finding.kind, sorted(fact.line for fact in finding.facts)) for finding in findings_in(files)]


def test_a_fact_that_is_repeated_three_times_is_one_finding():
    lines = ["* **Prefers short answers**", "- Prefers short answers", signed("User prefers short answers.", "hermes")]
    memory = f"# Marta's log\n\n{lines[1]}\n\n## Noted by hermes\n{lines[2]}\n"
    assert found(memory, preferences=lines[0]) == [("duplicate", lines)]


def test_two_agents_views_of_the_user_are_no_records():
    memory = "- Timezone: Europe/Lisbon\n- Editor: vim\n- Timezone: Europe/Berlin\n- Editor: Zed\n"
    assert [kind for kind, _ in found(memory)] == ["contradiction"] * 2


NOTHING = {
    "sections of one name": "## Bug\n- Status: open\n\n## Bug\n- Status: fixed\n",
    "a long list": "".join(f"- The limit is {n} MB\n- About {word}\n" for n, word in enumerate("vwxyz")),
    "a fence inside a fence": "````md\n```yaml\n- port: 80\n- port: 81\n```\n````\n",
    "a comment": "<!--\n- Editor: vim\n- Editor: Zed\n-->\n",
    "frontmatter": "---\nowner: ann\n---\nowner: bob\n",
    "a wrapped sentence": "- Use the old router when\nthe power is out\n- Light a candle when\nthe power is out\n",
    "a line with lines below it": "- Editor: vim\n  - for notes\n- Editor: Zed\n  - for code\n",
    "a quotation": "> Editor: vim\n> Editor: Zed\n",
    "struck out": "- ~~Editor: vim~~\n- Editor: Zed\n",
    "blanks in a form": "- Name: (not known yet)\n- Name: Marta\n- TBD\n- TBD\n",
    "forgotten text": "- The PIN is [forgotten]\n- The PIN is [forgotten]\n",
    "remarks on a name": "- Ana: vegetarian\n- Ask first\n- Ana: designer\n",
    "the same in Chinese": "- 小王：不吃辣\n- 先问再做\n- 小王：爱喝茶\n",
    "a bare qualifier": "- Default: JSON\n- Default: CSV\n",
    "signs": "- Keep it at -5 degrees\n- Keep it at 5 degrees\n- Needs x < y\n- Needs x > y\n",
    "dates of change": "Last updated: 2026-03-01\n\nLast updated: 2026-04-01\n",
}


@pytest.mark.parametrize("memory", NOTHING.values(), ids=NOTHING)
def test_these_hold_no_rivals(memory):
    assert found(memory) == []


@pytest.mark.parametrize("path", ["digest/paw@desk/personal.md", "agents/paw/MEMORY.md", "skills/notes/SKILL.md"])
def test_other_files_hold_no_facts(path):
    assert findings_in({path: "- User prefers short answers\n" * 2}) == []


def test_a_note_with_a_date_in_its_header_is_a_log():
    assert found("- Editor: vim\n", notes="---\ndate: 2026-03-01\n---\n- Editor: Zed\n") == []
    assert found("- Editor: vim\n", notes="---\ntags: tools\n---\n- Editor: Zed\n") != []


@pytest.mark.parametrize(
    "piece", ["1", "1 ", "1.", "A ", "一", "a: ", "*", "<!--", "is ", "(", "-", " ", "May ", "\ud7ff"]
)
def test_odd_lines_are_only_text(piece):
    lines = (
        f"- Size: {piece * count}{end}\n- It is {piece * count}{end}\n" for count in (1, 50, 20_000) for end in "x2"
    )
    assert ("duplicate", ["- Likes tea"] * 2) in found("- Likes tea\n- Likes tea\n" + "".join(lines))


def calls_for(notes):
    """Notes that are all alike are the worst case for comparing pairs."""
    lines = "- The limit is {0} MB\n- Status: step {0}\n- Prefers short answers\n- 日志保留{0}天\n"
    files = {f"memory/topic{n}.md": lines.format(n) for n in range(notes)}
    files["MEMORY.md"], calls = "".join(files.values()), []
    sys.setprofile(lambda *_: calls.append(None))
    try:
        assert findings_in(files)
    finally:
        sys.setprofile(None)
    return len(calls)


def test_ten_times_the_notes_are_ten_times_the_work():
    assert calls_for(300) < 12 * calls_for(30)
