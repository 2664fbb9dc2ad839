"""Seeded fuzzing of the parsers that are our own. FUZZ_ROUNDS=100000 makes a long run of it."""

import contextlib
import json
import os
import random

import pytest

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.adapters.hermes.memory import EntryList
from onemind_daemon.adapters.qwenpaw.daily_note import DailyNote
from onemind_daemon.merge.diff.grammar import JSON_KEYS
from onemind_daemon.store import conflict_names, masking, placeholders, secrets, skill_header, team_header
from onemind_daemon.store.lenient_yaml import OverLimit
from onemind_daemon.store.manifest import NewerFormat, parse_manifest
from onemind_daemon.strata import outputs
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.lenient_json import Unparsable
from tests.support.strata_script import OUTPUTS, verdict
from tests.support.world import read

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1500"))
HEADER = (
    "---\nname: pdf\ndescription: >-\n  Use when: x\nowner: ann\nmetadata:\n  tags: [a, b]\n---\n# Body\n- {HOME}\n"
)
MANIFEST = '{"version": 1, "agents": {"a": {"skills": ["x"], "access": "full"}}, "ignore": ["a/**"], "bridge": {}} // c'
COMMENTED = '// a\n{ // b\n"x": [1, /* c */ {"z": 1, // d\n"y": []}\n// e\n], /* f\n */ "w": {/* g */}}\n/* h */'
SPLINTERS = [*"\n\r\t\0:-#'\"[]{}&*!|>%\\/,§ ", "\ufeff", "---\n", "周", "1e999", "null", "<!-- ", " -->", "&a ", "*a"]


def mutated(chance, text):
    data = bytearray(text.encode())
    for _ in range(chance.randint(1, 6)):
        start = chance.randrange(len(data) + 1)
        stop = start + chance.choice([0, 0, 1, 5, 40])
        splinter = chance.choice(SPLINTERS).encode() * chance.choice([1, 1, 1, 300])
        data[start:stop] = chance.choice([splinter, splinter, b"", chance.randbytes(2), data[start:stop] * 2])
    return bytes(data)


def manifest(data):
    with contextlib.suppress(Unparsable, NewerFormat):
        parse_manifest(data)
        lines = JSON_KEYS.split(decode(data)[0])
        assert JSON_KEYS.split(JSON_KEYS.join(lines)) == lines


def skill(data):
    with contextlib.suppress(OverLimit):
        skill_header.read(decode(data)[0]).items("tags")
        if edited := skill_header.with_metadata(data, {"distilled": "true"}):
            assert skill_header.read(decode(edited)[0]).marker("distilled")


def team_file(data):
    assert team_header.value_of(team_header.with_values(data, "bob", 0), team_header.OWNER) == "bob"


def views(data):
    for view in (EntryList("hermes"), DailyNote("2026-01-02")):
        view.to_shared(data, LastGiven(HEADER.encode()))
        assert view.to_shared(view.to_local(data, None, LastGiven(None)), LastGiven(data)) == data


def texts(data):
    text = decode(data)[0]
    masking.masked(text), secrets.unmistakable(text), conflict_names.suspect(f"{text[:200]} conflict")
    for suffix in (".json", ".toml", ".yaml"):
        placeholders.render(text, {"HOME": "a: 'b'"}, suffix)


def worker_output(data):
    for role in outputs.Role:
        list(outputs.faults(role, decode(data)[0]))
    list(outputs.false_citations(decode(data)[0], []))


@pytest.mark.parametrize(
    ("parser", "sample"),
    [
        (manifest, MANIFEST),
        (manifest, COMMENTED),
        (skill, HEADER),
        (team_file, HEADER),
        (views, HEADER + "<!-- notes:auto -->\nx\n<!-- /notes:auto -->\na\n§\nb"),
        (texts, HEADER + "password is x"),
        (worker_output, OUTPUTS["researcher"] + verdict("FIX") + "`a/b.py:3`"),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_a_parser_answers_or_refuses(parser, sample):
    chance = random.Random(1)
    for _ in range(ROUNDS):
        parser(mutated(chance, sample))


def test_records_with_odd_fields_stop_nothing(world):
    a, chance = world.machine("a"), random.Random(1)
    ann = a.add("ann")
    for text in ("# T\n- one line\n- two lines\n", "# T\n- two lines\n- one line, mended\n", "# T\n- two lines\n"):
        for name in ("sample.md", "sample.txt"):
            a.save(ann / "memory" / name, text)
        a.sync()
    lines = [line for file in sorted(a.store.rglob("*.jsonl")) for line in read(file).splitlines() if "sample" in line]
    for number in range(ROUNDS // 10):
        records = json.loads(f"[{','.join(lines)}]".replace("sample", f"copy{number}"))
        ids = [record["id"] for record in records]
        odd = {
            "kind": ["edit", "seen", "remove", "fix", "hold", "verdict", "forget", "claim", "put", "mode"],
            "parents": [[], ids[:1], ids],
            "base": [[[], True], [ids[-1:], True], [["nobody"], False], [ids, False]],
            "clock": [-1, 0, 2**70],
            "time": [-1e300, 1e300],
            "runs": [[], [{"id": "r", "lines": []}], [{"id": "r", "lines": ["a\nb"], "after": "r.0", "rank": 9}]],
            "deleted": [{"nowhere.0": "r.0"}],
            "moved": [{"r.0": "r.0"}],
            "confirmed": [{ids[0]: ["x"]}],
            "replaces": [["nobody"], ids],
            "erased": [ids],
            "digest": ["", "../x"],
            "stamp": [["d", -(2**70)]],
        }
        for field in chance.choices(list(odd), k=3):
            chance.choice(records)[field] = chance.choice(odd[field])
        text = "".join(f"{json.dumps(record)}\n" for record in records)
        for id in ids:
            text = text.replace(id, f"{number}-{id}")
        a.save(a.store / f"_onemind/machines/other/journal/1-{number}.jsonl", text)
    a.save(ann / "MEMORY.md", "- still flowing\n")
    assert world.agreed("MEMORY.md") == "- still flowing\n"
