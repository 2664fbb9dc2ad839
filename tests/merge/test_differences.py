"""A big text that is stored as differences: what it costs, and that it comes back exactly or not at all."""

import hashlib
import json
import random
from itertools import count

import msgspec
import pytest

from onemind_daemon.merge import differences
from onemind_daemon.merge.diff.spans import shared_spans
from onemind_daemon.merge.records import Difference, Kind, Record, Version, digest_of
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.merge.whole.document import WholeDocument


def entry(n):
    fields = {"level": "info", "source": "the same long boilerplate " * 4, "n": n}
    return json.dumps(fields | {"id": hashlib.sha256(b"%d" % n).hexdigest()[:12]}).encode() + b"\n"


LOG = b"".join(map(entry, range(2000)))


class Blobs(dict):
    def keep(self, data):
        self[digest_of(data)] = data

    find, digests = dict.get, dict.keys


class File:
    def __init__(self, *versions):
        self.blobs, self.lines, ids = Blobs(), [], count()

        def pen(record):
            record.id = f"{next(ids):014x}"
            self.lines.append(msgspec.json.encode(record))

        self.document = WholeDocument("memory/log.jsonl", pen, self.blobs)
        for data in versions:
            self.document.overwrite(data)

    @property
    def size(self):
        return sum(map(len, [*self.lines, *self.blobs.values()]))

    def elsewhere(self):
        document = WholeDocument(self.document.path, None, self.blobs)
        for line in self.lines:
            document.add(msgspec.json.decode(line, type=Record))
        return document


def scattered(data, times):
    pieces = [data[start : start + len(data) // times] for start in range(0, len(data), len(data) // times)]
    return b"".join(piece.replace(b"info", b"warning", 1) for piece in pieces)


CHANGES = {
    "an append": (LOG, LOG + entry(-1)),
    "an edit in the middle": (LOG, LOG.replace(entry(1000), entry(-1))),
    "scattered edits": (LOG, scattered(LOG, 12)),
    "one long line": (LOG.replace(b"\n", b","), scattered(LOG.replace(b"\n", b","), 12)),
    "CRLF": (LOG.replace(b"\n", b"\r\n"), scattered(LOG.replace(b"\n", b"\r\n"), 12)),
    "a log that drops its head": (LOG, LOG[LOG.index(entry(700)) :] + entry(-1)),
    "a line that moves far": (LOG, LOG.replace(entry(3), b"").replace(entry(1001), entry(3) + entry(1001))),
    "lines that are all alike": (b"ok\n" * 99_999, b"first\n" + b"ok\n" * 50_000 + b"no\n" + b"ok\n" * 49_999 + b"."),
    "half a character": ("日本語".encode() * 9000, ("日本語" * 4000 + "旦本誟" + "日本語" * 4999).encode()),
    **{
        codec: (f"\ufeff{'😀日' * 9000}".encode(codec), f"\ufeff{'😀日' * 4000}😁旦🨀{'😀日' * 5000}".encode(codec))
        for codec in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
    },
    "a file that is stored inline": (LOG[:20_000], LOG[:20_000] + entry(-1)),
    "many MB": (big := b"".join(map(entry, range(60_000))), scattered(big, 12)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_costs_about_its_size(change):
    old, new = CHANGES[change]
    file = File(old)
    before = file.size
    file.document.overwrite(new)
    assert file.size - before < 800
    assert file.elsewhere().content(file.document.merged) == new


def test_the_search_is_bounded_in_a_text_of_nearly_one_letter():
    class Counting(bytes):
        searched = 0

        def find(self, needle, start, stop):
            found = super().find(needle, start, stop)
            self.searched += (stop if found < 0 else found) - start
            return found

    def sprinkled(chance):
        data = bytearray(b"a" * 10**7)
        for place in chance.sample(range(len(data)), 10_000):
            data[place] = ord("b")
        return data

    old, new = Counting(sprinkled(random.Random(1))), bytes(sprinkled(random.Random(2)))
    spans = shared_spans(old, new)
    assert old.searched < 30 * len(old)
    assert spans and all(old[i : i + size] == new[j : j + size] for j, i, size in spans)


def test_a_thousand_edits_in_one_save_cost_little_each():
    file = File(LOG, new := scattered(LOG, 1000))
    assert len(file.lines[1]) < 1000 * 40
    assert file.elsewhere().content(file.document.merged) == new


@pytest.mark.parametrize(
    "versions", [(LOG, LOG[::-1]), (LOG, LOG + b"\0"), (LOG + b"\xff", LOG), (LOG[:999], LOG[:998])]
)
def test_other_text_binary_and_small_files_are_stored_in_full(versions):
    document = File(*versions).elsewhere()
    assert not any(record.difference for record in document.history.records.values())
    assert document.content(document.merged) == versions[1]


def test_chains_stay_short_and_full_copies_in_proportion():
    file = File(data := LOG[:20_000])
    for n in range(2000):
        file.document.overwrite(data := data[10:] + b"%9d\n" % n)
    document = file.elsewhere()
    longest = max(map(document.contents.chain, document.history.records.values()), key=len)
    assert sum(differences._cost(link.difference) for link in longest[1:]) <= 2 * len(data)
    assert file.size < 2000 * 400
    assert document.content(document.merged) == data


def test_a_log_that_only_grows_is_stored_in_full_once_and_an_append_reads_no_chain(monkeypatch):
    file, joins, joined = File(data := LOG[:5000]), [], differences._joined
    monkeypatch.setattr(differences, "_joined", lambda a, b: joins.append(1) or joined(a, b))
    for n in range(500):
        file.document.overwrite(data := data + entry(n))
    assert len(joins) <= 500
    assert sum(not record.difference for record in file.document.history.records.values()) == 1
    assert file.elsewhere().content(file.document.merged) == data


def test_a_chain_of_thousands_is_read_in_few_steps(monkeypatch):
    file, data, sizes = File(LOG), LOG, []
    for n in range(3000):
        parts, data = ((0, len(data)), f"{n}\n"), data + b"%d\n" % n
        difference = Difference(base := file.document.history.heads[0], parts)
        digest = digest_of(data) if n == 2999 else str(n)
        file.document.append(Record(kind=Kind.EDIT, replaces=(base,), difference=difference, digest=digest))
    joined = differences._joined
    monkeypatch.setattr(differences, "_joined", lambda a, b: sizes.append(len(a) + len(b)) or joined(a, b))
    assert file.elsewhere().content(file.document.merged) == data
    assert sum(sizes) < 5 * 3000


DAMAGE = {
    "beyond the end": {"parts": ((0, len(LOG) + 1),)},
    "negative": {"parts": ((-5, 10),)},
    "backwards": {"parts": ((10, 5),)},
    "huge": {"parts": ((0, 10**18),)},
    "other text": {"parts": ((0, len(LOG)), "something else\n")},
    "an unknown encoding": {"codec": "rot13"},
    "no parts": {"parts": ()},
    "an unknown base": {"base": "nobody"},
    "itself": {"base": f"{1:014x}"},
    "a circle": {"base": f"{2:014x}"},
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_difference_gives_no_file_and_the_next_save_stands_alone(damage):
    file = File(LOG, LOG + b"one\n", LOG + b"one\ntwo\n")
    document = file.elsewhere()
    document.pen = file.document.pen
    _, second, third = document.history.records.values()
    second.difference = msgspec.structs.replace(second.difference, **DAMAGE[damage])
    for record in (second, third):
        with pytest.raises(ContentMissing):
            document.saved(record)
    assert not document.accounts_for(LOG + b"one\ntwo\n", document.merged)
    document.overwrite(LOG + b"three\n")
    assert document.content(document.merged) == LOG + b"three\n"


def test_a_difference_cannot_multiply_its_base():
    document = File(LOG).document
    bomb = Difference(document.history.heads[0], ((0, len(LOG)),) * 2)
    with pytest.raises(ContentMissing):
        document.saved(document.append(Record(kind=Kind.EDIT, difference=bomb, digest=digest_of(LOG * 2))))


def test_a_version_waits_for_its_base():
    file = File(LOG, LOG + b"one\n")
    file.blobs.clear()
    with pytest.raises(ContentMissing):
        file.document.content(file.document.merged)
    file.blobs.keep(LOG)
    assert file.document.content(file.document.merged) == LOG + b"one\n"


@pytest.mark.parametrize("seed", range(40))
def test_every_version_comes_back_exactly(seed):
    chance = random.Random(seed)
    alphabet = chance.choice(["ab\n", "aé日😀\r\n", 'abcdefghij {}"\\\n', "日旦旧"])

    def typed(most):
        return "".join(chance.choices(alphabet, k=chance.randrange(most)))

    texts = [typed(300) * chance.randrange(20) + typed(30_000)]
    for _ in range(30):
        text = texts[-1] if chance.random() < 0.9 else chance.choice(texts)
        for _ in range(chance.choice([1, 1, 3, 20])):
            start, source = (chance.choice([0, len(text), *chance.choices(range(len(text) + 1), k=4)]) for _ in "ab")
            new = chance.choice(["", typed(5), typed(400), text[source : source + 300]])
            text = text[:start] + new + text[start + chance.choice([0, 1, 50, 400]) :]
        texts.append(text)
    file, versions = File(), []
    for text in texts:
        file.document.overwrite(text.encode())
        versions.append(Version(file.document.history.heads, written=True))
    document = file.elsewhere()
    assert [document.content(version).decode() for version in versions] == texts
    assert all(digest_of(data) == record.digest for record, data in document.contents.read_all())
