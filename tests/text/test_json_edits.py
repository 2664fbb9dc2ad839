"""Editing settings that people write by hand."""

import json
import random

import pytest

from onemind_daemon.text import json5
from onemind_daemon.text.json_edits import drop, put


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        '{"a": 1}',
        "{ a: 'x', }",
        '{\n\t"a": [1, 2] // why\n}\n',
        "// top\n{\n  a: 0x1F, /* } */\n  b: {\n    // nothing yet\n  },\n}\n",
        '{\n    "b": {\n        "url": "http://x/*y*/"\n        /* later */\n    }\n}',
        "{a: NaN, a: 'it\\'s \\\n\\ud83d\\ude00', b: {c: .5}}",
    ],
)
def test_dropping_undoes_putting(text):
    edited = put(text, ("b", "ours"), value := {"args": ["C:\\é", '"']})
    assert json5.load(edited)["b"]["ours"] == value
    assert put(edited, ("b", "ours"), value) == edited
    assert drop(edited, ("b", "ours")) == text


def test_plain_json_stays_plain_and_in_its_own_indentation():
    before = {"a": {"b": ["x"]}}
    edited = put(put(json.dumps(before, indent=4), ("a", "b", 1), "y"), ("c", "d"), [True])
    assert edited == json.dumps({"a": {"b": ["x", "y"]}, "c": {"d": [True]}}, indent=4)


def test_any_member_can_go_and_every_comment_stays():
    chance, gaps = random.Random(1), ["", " ", "\n  ", " // c,\n", "/* c, */"]
    for _ in range(500):
        tokens = ["{", *(token for key in "abd" for token in (f"{key}: '{key}'", ","))][: chance.choice([6, 7])]
        text = "".join(token + chance.choice(gaps) for token in tokens) + "}"
        edited = drop(put(text, ["e"], "e"), [gone := chance.choice("abde")])
        assert json5.load(edited) == {key: key for key in "abde" if key != gone}
        assert edited.count(" c,") == text.count(" c,")


@pytest.mark.parametrize("text", ["[]", "{a: b}", "{a: 1 b: 2}", "{a: 'x}", "{} {}", "{ /* open", "{a:" * 5000])
def test_broken_text_is_refused(text):
    with pytest.raises(ValueError, match="line 1"):
        put(text, ["x"], True)
