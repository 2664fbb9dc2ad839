"""What a person adds to manifest.json stays there: comments, and keys that OneMind does not know."""

import json
import random
import re

import pytest

from onemind_daemon.merge.diff.grammar import JSON_KEYS
from onemind_daemon.text.lenient_json import parse_object
from tests.support.command import Pair, write, write_skill
from tests.support.mishaps import without_key
from tests.support.world import read
from tests.text.test_json_edits import any_value, typed_by_hand

COMMENTED = """// ----
// our agents
// ----
{
  "version": 1,
  "agents": { // two so far
    /* ann does
       the accounts */
    "ann": {
      "skills": [
        "pdf", // for invoices
        "news"
      ],
      "desk": {
        "floor": 3
      } // ours
    }
    // bob comes later
  },
  "shares": [
    {
      "from": "config/tools.json", // see http://wiki
      "to": "{WORKSPACE}/tools.json"
    }
  ]
}
// the end
"""
NEWS = '"news"'


@pytest.fixture
def pair(hosts):
    skills = {
        f"skills/{name}/SKILL.md": f"---\nname: {name}\ndescription: d\n---\n" for name in ("pdf", "news", "maps")
    }
    return Pair(hosts, skills | {"manifest.json": COMMENTED, "config/tools.json": "{}"})


def swap(host, old, new):
    file = host.store / "manifest.json"
    assert old in read(file)
    write(file, read(file).replace(old, new, 1))
    host.run("sync")


def agreed(pair):
    pair.settle()
    (text,) = {read(host.store / "manifest.json") for host in (pair.desk, pair.laptop)}
    assert (pair.conflicts(), pair.desk.problems(), pair.laptop.problems()) == ([], "", "")
    return without_key(text)


def test_comments_and_unknown_keys_outlast_every_command_that_edits_the_manifest(host):
    write(file := host.store / "manifest.json", COMMENTED)
    write(host.store / "config/tools.json", "{}")
    for name in ("pdf", "news", "maps"):
        write_skill(host.store, name)
    host.add("ann")
    host.run("skills", "enable", "maps", "--agent", "ann")
    assert without_key(read(file)) == COMMENTED.replace(NEWS, f'{NEWS},\n        "maps"')
    host.run("skills", "disable", "pdf", "--agent", "ann")
    assert '"skills": [\n        // for invoices\n        "news"' in read(file)
    for command in (
        ("skills", "fork", "news", "--agent", "ann"),
        ("skills", "remove", "maps"),
        ("bridge", "own", "telegram", "--force"),
        ("agent", "add", "ann", "--workspace", host.user / "ann", "--access", "read-only"),
        ("agent", "remove", "ann"),
    ):
        host.run(*command)
        assert re.findall(r"/[/*] .*", read(file)) == re.findall(r"/[/*] .*", COMMENTED)
        assert parse_object(read(file))["agents"]["ann"]["desk"] == {"floor": 3}
    assert host.problems() == ""


def test_a_comment_reaches_the_other_machine_changes_there_and_once_deleted_stays_deleted(pair):
    before = agreed(pair)
    swap(pair.laptop, "for invoices", "for bills")
    assert agreed(pair) == before.replace("for invoices", "for bills")
    swap(pair.desk, " // for bills", "")
    pair.laptop.run("skills", "enable", "maps", "--agent", "ann")
    assert agreed(pair) == before.replace(" // for invoices", "").replace(NEWS, f'{NEWS},\n        "maps"')
    ids = [entry["id"] for entry in pair.laptop.json("log", "manifest.json")]
    assert any("for bills" in pair.laptop.run("diff", "manifest.json", "--from", id).stdout for id in ids)


def test_the_same_comment_from_two_machines_stands_once_and_different_ones_both_stand(pair):
    for host in (pair.desk, pair.laptop):
        swap(host, NEWS, f"// daily\n        {NEWS} // says {host.name}")
    text = agreed(pair)
    assert [text.count(comment) for comment in ("// daily\n", "// says desk\n", "// says laptop\n")] == [1, 1, 1]
    pair.desk.run("skills", "enable", "maps", "--agent", "ann")
    assert agreed(pair).count("//") == text.count("//")


def test_a_comment_outlasts_a_member_that_another_machine_removes_meanwhile(pair):
    swap(pair.desk, NEWS, f"{NEWS} // daily")
    pair.laptop.run("skills", "disable", "news", "--agent", "ann")
    assert '"pdf" // for invoices\n        // daily\n      ]' in (text := agreed(pair))
    swap(pair.laptop, "        // daily\n", "")
    assert agreed(pair) == text.replace("        // daily\n", "")


def test_a_comment_whose_member_is_gone_is_not_written_anew_by_other_changes(pair):
    swap(pair.desk, NEWS, f"{NEWS} // daily")
    pair.laptop.run("skills", "disable", "news", "--agent", "ann")
    agreed(pair)
    swap(pair.desk, "// daily", "")
    pair.laptop.run("skills", "enable", "maps", "--agent", "bob")
    assert "daily" not in agreed(pair)


def test_a_conflict_copys_comments_are_merged_in_and_it_brings_back_no_deleted_one(pair):
    before = agreed(pair)
    swap(pair.desk, " // ours", "")
    pair.settle()
    copy = pair.desk.store / "manifest.sync-conflict-20260101-120000-ABCDEFG.json"
    write(copy, before.replace(NEWS, f"{NEWS} // from the phone"))
    assert agreed(pair) == before.replace(NEWS, f"{NEWS} // from the phone").replace(" // ours", "")
    assert not copy.exists()


def has_equal_items(value):
    """They have one name, so their comments gather at the first of them."""
    children = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    return (children is value and any(value.count(item) > 1 for item in value)) or any(map(has_equal_items, children))


def test_any_choice_of_lines_prints_every_comment_and_prints_the_same_again():
    for seed in range(500):
        chance = random.Random(seed)
        texts = [typed_by_hand(chance, any_value(chance, 3, dict)).replace("#", f"#{side}") for side in (1, 2)]
        one, other = map(JSON_KEYS.split, texts)
        assert JSON_KEYS.split(JSON_KEYS.join(one)) == one or has_equal_items(parse_object(texts[0])), seed
        assert sorted(re.findall(r"#\d+", JSON_KEYS.join(one))) == sorted(re.findall(r"#\d+", texts[0])), seed
        lines = [line for line in dict.fromkeys(one + other) if chance.random() < 0.8]
        text = JSON_KEYS.join(lines)
        assert sorted(re.findall(r"#\d+", text)) == sorted(re.findall(r"#\d+", "".join(lines))), seed
        plain = JSON_KEYS.join([line for line in lines if not line.startswith("//")])
        assert plain == json.dumps(parse_object(text), indent=2, ensure_ascii=False) + "\n", seed
        assert JSON_KEYS.join(JSON_KEYS.split(text)) == text, seed


@pytest.mark.parametrize(
    "text", ['"policy": "flag",', '// x\n"policy": "flag",', '/* */ "policy": "flag", /* */', "/*"]
)
def test_a_record_cannot_pass_off_anything_else_as_a_comment(text):
    lines = [f"// {json.dumps([['version'], 'above', text, 0])}", "// [", '["version"]\t1']
    assert JSON_KEYS.join(lines) == '{\n  "version": 1\n}\n'
