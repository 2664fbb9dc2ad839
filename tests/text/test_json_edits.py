"""Editing settings that people write by hand."""

import json
import random
import re
from unittest import mock

import pytest

from onemind_daemon.text import lenient_json
from onemind_daemon.text.json_edits import drop, put, updated
from onemind_daemon.text.lenient_json import parse_object


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        '{"a": 1}',
        "{ a: 'x', }",
        '{\n\t"a": [1, 2] // why\n}\n',
        "// top\n{\n  a: 0x1F, /* } */\n  b: {\n    // nothing yet\n  },\n}\n",
        '{\n    "b": {\n        "url": "http://x/*y*/"\n        /* later */\n    }\n}',
        "{n: NaN, a: 'it\\'s \\\n\\ud83d\\ude00', b: {c: .5}}",
    ],
)
def test_dropping_undoes_putting(text):
    edited = put(text, ("b", "ours"), value := {"args": ["C:\\é", '"']})
    assert parse_object(edited, foreign=True)["b"]["ours"] == value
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
        assert parse_object(edited, foreign=True) == {key: key for key in "abde" if key != gone}
        assert edited.count(" c,") == text.count(" c,")


@pytest.mark.parametrize("text", ["[]", "{a: b}", "{a: 1 b: 2}", "{a: 'x}", "{} {}", "{ /* open", "{a:" * 5000])
def test_broken_text_is_refused(text):
    with pytest.raises(ValueError, match="line 1"):
        put(text, ["x"], True)


AGENTS = """{
  "agents": [
    // at work
    {"name": "ann", "attach": "mirror"}, // since May
    {
      "name": "bob", // the old one
      "folder": "~/b"
    },
    {"name": "cy"}
  ]
}
"""


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("", {"a": 1}, '{\n  "a": 1\n}\n'),
        ("// later", {"a": 1}, '// later\n{\n  "a": 1\n}\n'),
        ("{a: 0x10, b: 1, c: 1.50}", {"a": 16, "b": True, "c": 1.5}, "{a: 0x10, b: true, c: 1.50}"),
        ('{"a": ["x", "y"]}', {"a": ("w", "x", "z", "y")}, '{"a": ["w", "x", "z", "y"]}'),
        ('{"a": ["x", "y", "z"]}', {"a": ["y"]}, '{"a": ["y"]}'),
        ('{"a": 1, "a": 1}', {"a": 2}, '{"a": 2, "a": 2}'),
        ('```json\n{"a": [1 /* one */]}\n```', {"a": 2}, '```json\n{"a": /* one */ 2}\n```'),
        ("{a: [\n 1, // x\n // y\n 3\n]}", {"a": [1, 2, 3]}, "{a: [\n 1, // x\n 2,\n // y\n 3\n]}"),
        (
            AGENTS,
            {"agents": [{"name": "bob", "folder": "~/b", "attach": "mirror"}, {"name": "cy"}]},
            AGENTS.replace('{"name": "ann", "attach": "mirror"}, ', "").replace(
                'b"\n', 'b",\n      "attach": "mirror"\n'
            ),
        ),
        (
            AGENTS,
            {"agents": [{"name": "ann", "attach": "auto"}, {"name": "cy"}]},
            re.sub(r"\{\n +.name.: .bob., (.*)\n.*\n.*", r"\1", AGENTS).replace("mirror", "auto"),
        ),
    ],
)
def test_an_update_touches_only_what_changed(text, value, expected):
    assert updated(text, value) == expected


def any_value(chance, depth, kind=None):
    kind = kind or chance.choice([dict, list, str] if depth else [str])
    if kind is dict:
        return {key: any_value(chance, depth - 1) for key in chance.sample("abcdé", chance.randrange(5))}
    if kind is list:
        return [any_value(chance, depth - 1) for _ in range(chance.randrange(5))]
    return chance.choice(["x", "// y", "/* '", 0, 1, True, None, -2.5])


def changed(chance, value):
    if chance.random() < 0.1:
        return any_value(chance, 2)
    if isinstance(value, dict):
        kept = {key: changed(chance, child) for key, child in value.items() if chance.random() < 0.8}
        return kept | (any_value(chance, 1, dict) if chance.random() < 0.3 else {})
    if isinstance(value, list):
        value = [changed(chance, child) for child in value if chance.random() < 0.8]
        for _ in range(chance.choice([0, 0, 1, 2])):
            value.insert(chance.randint(0, len(value)), any_value(chance, 1))
    return value


def typed_by_hand(chance, value):
    """With numbered comments in every kind of gap."""
    tokens = re.findall(r'"[^"]*"|[][{}:,]|[^][{}:,\s]+', json.dumps(value))
    gaps = ["", "", " ", "\n  ", " // #N, '\n", '/* #N ]" */', "\n /* #N\n // */\n"]
    text = ""
    for number, token in enumerate(["", *tokens]):
        text += "," * (token in ("]", "}") and tokens[number - 2] not in "[{" and chance.random() < 0.3)
        text += token + chance.choice(gaps).replace("N", str(number))
    return text


def test_any_update_gives_the_value_and_keeps_every_comment_in_order():
    for seed in range(3000):
        chance = random.Random(seed)
        old = {"all": any_value(chance, 3), **any_value(chance, 2, dict)}
        text, new = typed_by_hand(chance, old), {key: changed(chance, value) for key, value in old.items()}
        edited = updated(text, new)
        assert json.dumps(parse_object(edited), sort_keys=True) == json.dumps(new, sort_keys=True), seed
        assert re.findall(r"#\d+", edited) == re.findall(r"#\d+", text), seed
        assert (updated(text, old), updated(edited, new)) == (text, edited), seed


def test_a_thousand_changes_read_the_text_a_few_times():
    def skills(on):
        return {"skills": {f"s{number}": {"enabled": on} for number in range(1000)}}

    text = "// mine\n" + json.dumps(skills(False), indent=2)
    with mock.patch.object(lenient_json, "_Reader", wraps=lenient_json._Reader) as reader:
        assert updated(text, skills(True)) == text.replace("false", "true")
    assert 0 < reader.call_count <= 3
