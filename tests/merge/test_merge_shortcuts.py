"""The shortcuts for unedited files and everyday edits give exactly what all of history gives."""

import random
from itertools import count, product

import pytest

from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.graph import Graph
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.lines.resolution import Resolution, ResolvedWeave
from onemind_daemon.merge.records import Kind, Record, Stamp, digest_of
from onemind_daemon.merge.whole.document import WholeDocument
from onemind_daemon.merge.writes import Candidate, Source, Write

PIECES = ["", "---", "name: x", "# Title", "## Part", "```", "- done", "text", "  - nested", "tags: a"]


def document(ids):
    def pen(record):
        record.id = f"{next(ids):06}"

    return LineDocument("MEMORY.md", pen, None, MARKDOWN)


def test_an_unedited_file_reads_as_its_weave_does():
    chance = random.Random(1)
    for _ in range(1000):
        header = ["---", "name: x", "tags: a", "---"] * chance.randrange(2)
        text = MARKDOWN.join(header + chance.choices(PIECES, k=chance.randrange(12))).encode()
        note = document(count())
        version = note.capture(Write(text, source=chance.choice(list(Source))))
        assert note.content(version) == note.content(note.merged) == text
        assert MARKDOWN.join(note.versions.get(note.merged).lines).encode() == text


def edited(chance, lines, fresh):
    at = chance.randrange(len(lines) + 1)
    match chance.choice(
        ["add", "add", "plain", "delete", "rewrite", "rewrite", "move"] if at < len(lines) else ["add"]
    ):
        case "add":
            lines.insert(at, f"- a new fact, number {next(fresh)}")
        case "plain":
            lines[at:at] = chance.choices(PIECES, k=2)
        case "delete":
            del lines[at]
        case "rewrite":
            lines[at] += f" and {next(fresh)}"
        case "move":
            lines.insert(chance.randrange(len(lines)), lines.pop(at))
    return lines


def resolved_afresh(note, version):
    weave, horizon = ResolvedWeave(note.history), note.history.horizon(version.heads)
    weave.extend([record for record in note.history.records.values() if note.history.within(horizon, record)])
    return Resolution(weave)


@pytest.mark.parametrize("seed", range(40))
def test_an_advanced_resolution_equals_a_fresh_one(seed, monkeypatch):
    advanced, advance = [], Resolution.advance
    monkeypatch.setattr(Resolution, "advance", lambda self, record: advanced.append(advance(self, record)))
    chance, ids = random.Random(seed), count()
    notes = [document(ids), document(ids)]
    for _ in range(80):
        note, other = chance.sample(notes, 2)
        if chance.random() < 0.3:
            for record in list(other.history.records.values()):
                note.add(record)
        elif chance.random() < 0.02 and note.history.records:
            note.remove(note.merged, "")
        else:
            base = chance.choice([note.merged] * 4 + note.recent_versions()[:2])
            lines = MARKDOWN.split((note.content(base) or b"").decode())
            for _ in range(chance.randint(1, 3)):
                lines = edited(chance, lines, ids)
            note.capture(Write(MARKDOWN.join(lines).encode(), [Candidate(base)] if base.heads else []))
        kept, fresh = note.weave.resolve(), resolved_afresh(note, note.merged)
        assert (kept.lines, kept.dead, kept.exists, kept.overruled) == (
            fresh.lines,
            fresh.dead,
            fresh.exists,
            fresh.overruled,
        )
        assert [rival[0] for rival in kept.rival_rewrites()] == [rival[0] for rival in fresh.rival_rewrites()]
    assert advanced
    for version in [*reversed(note.recent_versions()), *chance.choices(note.recent_versions(), k=20)]:
        assert note.versions.weave_at(version).resolve().lines == resolved_afresh(note, version).lines


@pytest.mark.parametrize("seed", range(40))
def test_what_stands_of_a_whole_file_is_the_same_step_by_step_as_all_at_once(seed):
    chance, ids = random.Random(seed), count()
    scripts = [WholeDocument("run.sh", document(ids).pen, None) for _ in range(3)]
    for _ in range(80):
        script, other = chance.sample(scripts, 2)
        data = f"echo {chance.randrange(4)}".encode()
        stamp, base = (
            Stamp(digest_of(data), chance.randrange(9)),
            chance.choice([script.merged, *script.recent_versions()[:1]]),
        )
        match chance.choice(["deliver", "deliver", "put", "remove", *Source, Source.LOCAL, Source.LOCAL]):
            case "deliver":
                for record in list(other.history.records.values()):
                    script.add(record)
            case "put":
                script.announce(Stamp(digest_of(script.content(script.merged) or b""), stamp.mtime_ns))
            case "remove":
                script.remove(base, "")
            case source:
                script.capture(Write(data, [Candidate(base)], source, stamp=stamp))
        newcomer = WholeDocument("run.sh", None, None)
        for record in script.history.records.values():
            newcomer.add(record)
        assert script.content(script.merged) == newcomer.content(script.merged)
        assert script.conflicts() == newcomer.conflicts()


@pytest.mark.parametrize("seed", range(10))
def test_chains_answer_as_the_ancestors_do(seed):
    chance, history, ancestors = random.Random(seed), Graph(), {}
    for name in map(str, range(60)):
        parents = chance.sample(list(ancestors)[-5:], min(len(ancestors), chance.choice([0, 1, 1, 1, 2])))
        ancestors[name] = {name}.union(*(ancestors[parent] for parent in parents))
        history.add(Record(id=name, kind=Kind.EDIT, parents=tuple(parents)))
    for number, record in enumerate(history.records.values(), 1):
        assert history.knows_all_before(record) == (len(ancestors[record.id]) == number)
    for later, earlier in product(history.records.values(), repeat=2):
        assert history.knows(later, earlier) == (earlier.id in ancestors[later.id])
        between = history.up_to([later.id], beyond=history.horizon([earlier.id]))
        assert [record.id for record in between] == sorted(ancestors[later.id] - ancestors[earlier.id], key=int)
