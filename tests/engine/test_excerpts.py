"""An agent whose framework would cut the shared memory gets an excerpt, and its saves harm nothing that it lacks."""

import json
import random
import re
from collections import Counter

import pytest

from onemind_daemon.adoption import agents
from onemind_daemon.adoption.renaming import rename_agent
from onemind_daemon.disk.door import Door
from onemind_daemon.merge.diff.excerpts import restored
from onemind_daemon.text.encoding import javascript_length
from tests.support.world import read

LIMIT = 1500
NOTICE = "shared_memory_search finds the rest"


def fact(who, n):
    return f"- {who} knows {n}: {random.Random(f'{who}{n}').randbytes(12).hex()}\n"


def section(who, title, numbers):
    return f"\n## {title}\n" + "".join(fact(who, n) for n in numbers)


class Scene:
    """Ann runs in OpenClaw. Bob's framework loads all of a file."""

    def __init__(self, world, bobs=40):
        self.m = m = world.machine("a")
        self.allow(LIMIT)
        self.ann, self.bob, self.shared = (m.store.parent / name / "MEMORY.md" for name in ("ann", "bob", "store"))
        parts = (section("bob", f"Topic {n}", range(n, n + 8)) for n in range(0, bobs, 8))
        m.save(self.bob, "# Memory\n" + "".join(parts))
        m.save(self.ann, "# Memory\n" + section("ann", "Garden", range(6)) + section("ann", "Kitchen", range(6, 12)))
        m.add("bob")
        self.attach()

    def attach(self):
        self.m.add("ann", framework="openclaw", access="only-you")

    def allow(self, limit, **more):
        entry = {"workspace": str(self.m.store.parent / "ann"), "bootstrapMaxChars": limit}
        settings = {"agents": {"defaults": {"bootstrapMaxChars": 99, **more}, "entries": {"ann": entry}}}
        self.m.save(self.m.store.parent / "openclaw.json", json.dumps(settings))

    def access(self, level):
        self.m.engine.edit_manifest(lambda content: content["agents"]["ann"].update(access=level))
        self.m.sync()

    def save(self, path, text):
        self.m.save(path, text, by_rename=True)
        self.m.sync()

    def lose_database(self):
        self.m.stop()
        for file in self.m.home.root.glob("state.db*"):
            file.unlink()

    def detach(self):
        self.m.stop()
        agents.detach(self.m.home, "ann", restore_originals=False)


@pytest.fixture
def s(world):
    return Scene(world)


def facts_in(text, who=""):
    return [line for line in text.splitlines(keepends=True) if f"{who} knows " in line]


def test_a_file_that_fits_is_whole_until_it_outgrows_the_limit_and_again_once_it_fits(world):
    s = Scene(world, bobs=8)
    short = read(s.shared)
    assert read(s.ann) == short
    s.save(s.bob, short + section("bob", "More", range(100, 140)))
    assert NOTICE in read(s.ann)
    assert LIMIT - 100 < len(read(s.ann)) <= LIMIT
    assert len(facts_in(read(s.ann), "ann")) == 12
    s.save(s.bob, short + fact("bob", 200))
    assert read(s.ann) == read(s.shared)
    assert not s.m.problems()


def test_its_own_new_facts_push_out_those_of_others_and_the_newest_of_those_stay(s):
    s.save(s.bob, read(s.bob).replace(fact("bob", 39), fact("bob", 39) + fact("bob", 99)))
    for n in range(20, 30):
        s.save(s.ann, read(s.ann) + fact("ann", n).replace(":", " 🙂🙂🙂:"))
        assert javascript_length(read(s.ann)) <= LIMIT
    assert facts_in(read(s.ann), "ann") == facts_in(read(s.shared), "ann")
    assert fact("bob", 99) in read(s.ann)
    assert len(facts_in(read(s.shared))) == 12 + 40 + 11
    assert not list(s.m.home.originals.glob("rescued/**/*.md"))


def test_a_fact_stays_its_own_when_another_corrects_it(s):
    s.save(s.bob, read(s.bob).replace("ann knows 3:", "ann knows 3 well:"))
    s.save(s.bob, read(s.bob) + section("bob", "More", range(100, 140)))
    assert "ann knows 3 well:" in read(s.ann)


def test_its_facts_stay_its_own_under_a_new_name(s):
    s.save(s.ann, read(s.ann) + fact("ann", 70))
    rename_agent(s.m.engine, "ann", "anna")
    s.m.sync()
    s.save(s.bob, read(s.bob) + section("bob", "More", range(100, 140)))
    assert fact("ann", 70) in read(s.ann)


def test_the_limits_follow_the_settings_and_the_files_that_load_first(s):
    s.allow(9000)
    s.m.sync()
    assert read(s.ann) == read(s.shared)
    s.allow(9000, bootstrapTotalMaxChars=3000)
    s.m.save(s.ann.with_name("IDENTITY.md"), "x" * 2000)
    s.m.sync()
    assert 900 < len(read(s.ann)) <= 1000
    s.allow(9000)
    s.save(s.bob.with_name("PROFILE.md"), "# User\n" + section("bob", "Habits", range(150)))
    assert 3900 < len(read(s.ann.with_name("USER.md"))) <= 4000


def test_it_can_delete_and_correct_what_it_sees_of_others(s):
    before, (first, second, *_) = read(s.shared), facts_in(read(s.ann), "bob")
    s.save(s.ann, read(s.ann).replace(first, "").replace(second, second.replace("knows", "knew")))
    assert read(s.shared) == before.replace(first, "").replace(second, second.replace("knows", "knew"))


def test_a_second_save_from_one_buffer_deletes_nothing_that_the_first_made_room_for(s):
    buffer = read(s.ann)
    for n in range(6):
        buffer = buffer.replace(fact("ann", n), "")
    s.save(s.ann, buffer)
    assert len(facts_in(read(s.ann), "bob")) > len(facts_in(buffer, "bob"))
    s.save(s.ann, buffer + fact("ann", 50))
    assert len(facts_in(read(s.shared), "bob")) == 40


@pytest.mark.parametrize("level", ["full", "read-only"])
def test_a_line_that_it_sees_once_is_not_deleted_where_it_is_hidden(s, level):
    s.save(s.bob, read(s.bob) + "".join(f"\n## Order {n}\n- Status: waiting for the vendor\n" for n in range(40)))
    before = read(s.shared)
    s.access(level)
    s.save(s.ann, read(s.ann).replace(fact("ann", 2), fact("ann", 2) + fact("ann", 70)))
    s.access("full")
    assert read(s.shared) == before.replace(fact("ann", 2), fact("ann", 2) + fact("ann", 70))


@pytest.mark.parametrize("alike", ["### Bookings", "- Status: waiting for the confirmation"])
def test_a_new_section_stays_apart_from_a_hidden_one_of_the_same_shape(s, alike):
    s.save(s.bob, read(s.bob) + f"\n## Oslo\n{alike}\n- Hotel Bristol, two nights in May\n")
    s.save(s.bob, read(s.bob) + section("bob", "More", range(100, 140)))
    before, rome = read(s.shared), f"\n---\n\n## Rome\n{alike}\n- Pensione Bella, a week in June\n"
    assert "Oslo" not in read(s.ann)
    s.save(s.ann, read(s.ann) + rome)
    assert read(s.shared) == before + rome


def test_a_line_can_be_corrected_to_what_a_hidden_one_says(s):
    s.save(s.bob, read(s.bob) + "\n## Oslo\n- Status: booked and paid in full\n")
    s.save(s.bob, read(s.bob) + section("bob", "More", range(100, 140)))
    s.save(s.ann, read(s.ann) + "\n## Rome\n- Status: waiting for the hotel\n- Pensione Bella in June\n")
    before, change = read(s.shared), ("waiting for the hotel", "booked and paid in full")
    s.save(s.ann, read(s.ann).replace(*change))
    assert read(s.shared) == before.replace(*change)


def test_a_line_that_many_hidden_sections_have_can_be_added_to_its_own(s):
    line = "- Status: booked and paid in full\n"
    s.save(s.bob, read(s.bob) + f"\n## Oslo\n{line}\n## Bergen\n{line}")
    s.save(s.bob, read(s.bob) + section("bob", "More", range(100, 140)))
    before, change = read(s.shared), (fact("ann", 2), fact("ann", 2) + line)
    s.save(s.ann, read(s.ann).replace(*change))
    assert read(s.shared) == before.replace(*change)


@pytest.mark.parametrize("where", ["shared", "bob"])
def test_an_excerpt_that_is_saved_over_the_whole_file_only_adds(s, where):
    before = read(s.shared)
    s.save(getattr(s, where), read(s.ann) + fact("ann", 70))
    assert read(s.shared).replace(fact("ann", 70), "") == before != read(s.shared) == read(s.bob)


def test_a_new_fact_does_not_follow_a_hidden_one_that_was_copied_in_before_it(s):
    before = read(s.shared)
    found = next(line for line in facts_in(before) if line not in read(s.ann))
    s.save(s.ann, read(s.ann).replace(fact("ann", 2), fact("ann", 2) + found + fact("ann", 70)))
    assert read(s.shared) == before.replace(fact("ann", 2), fact("ann", 2) + fact("ann", 70))


def test_what_it_writes_about_the_notice_or_behind_it_is_shared(s):
    line = "- OneMind shows only part of this file, so search first\n"
    s.save(s.ann, read(s.ann).replace("-->\n", f"-->{fact('ann', 70)}") + line)
    assert line in read(s.shared)
    assert f"\n{fact('ann', 70)}" in read(s.shared)


def test_deleting_or_emptying_an_excerpt_takes_nothing_from_the_others(s):
    before, excerpt = read(s.shared), read(s.ann)
    s.ann.unlink()
    s.m.sync()
    assert (read(s.shared), read(s.ann)) == (before, excerpt)
    s.save(s.ann, "\n")
    assert (read(s.shared), read(s.ann)) == (before, excerpt)
    assert len(s.m.conflicts()) == 1


def test_a_read_only_agent_keeps_its_private_lines_in_its_excerpt(s):
    before = read(s.shared)
    s.access("read-only")
    s.save(s.ann, read(s.ann).replace(fact("ann", 0), "") + fact("ann", 70))
    for n in (100, 140):
        s.save(s.bob, read(s.bob) + (more := section("bob", f"More {n}", range(n, n + 40))))
        before += more
    assert read(s.shared) == before
    assert len(read(s.ann)) <= LIMIT
    assert (fact("ann", 70) in read(s.ann), fact("ann", 0) in read(s.ann)) == (True, False)
    s.access("full")
    assert facts_in(read(s.shared), "bob") == facts_in(before, "bob")
    assert fact("ann", 70) in read(s.shared)


def test_a_skills_only_agent_keeps_its_own_lines_and_gets_its_excerpt_back(s):
    before = read(s.shared)
    s.access("skills-only")
    assert (facts_in(read(s.ann)), NOTICE in read(s.ann)) == (facts_in(before, "ann"), False)
    s.save(s.ann, read(s.ann) + fact("ann", 70))
    s.access("full")
    assert sorted(facts_in(read(s.shared))) == sorted([*facts_in(before), fact("ann", 70)])
    assert NOTICE in read(s.ann)


def test_a_new_memory_after_the_shared_one_was_deleted_brings_nothing_back(s):
    s.shared.unlink()
    s.m.sync()
    assert read(s.ann) is None
    s.save(s.ann, fact("ann", 70))
    assert read(s.shared) == fact("ann", 70)


@pytest.mark.parametrize("change", ["own version", "framework"])
def test_a_last_save_of_an_excerpt_that_ends_deletes_nothing(s, change):
    s.save(s.bob.with_name("PROFILE.md"), "# User\n" + section("bob", "Habits", range(50)))
    before, file = read(s.shared), s.ann
    if change == "framework":
        s.m.stop()
        s.m.swap(s.m.home.agents, '"openclaw"', '"generic"')
    else:
        before, file = read(s.shared.with_name("PROFILE.md")), s.ann.with_name("USER.md")
        s.m.engine.document("agents/ann/PROFILE.md").overwrite(b"# Ann's own\n")
    s.save(file, read(file) + fact("ann", 70))
    after = read(s.shared if change == "framework" else s.shared.with_name("PROFILE.md"))
    assert after.replace(fact("ann", 70), "") == before != after


def test_a_secret_stays_in_the_excerpt_and_the_rest_of_the_save_travels(s):
    before, secret = read(s.shared), f"- token ghp_{'aB3dE6gH9jK2' * 3}\n"
    s.save(s.ann, read(s.ann).replace(fact("ann", 2), fact("ann", 2) + secret + fact("ann", 80)))
    assert read(s.shared) == before.replace(fact("ann", 2), fact("ann", 2) + fact("ann", 80))
    s.save(s.bob, read(s.bob) + fact("bob", 81))
    assert secret in read(s.ann)
    assert fact("bob", 81) in read(s.ann)
    assert len(read(s.ann)) <= LIMIT


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("#A a #B b c", "#A a (x) #B b c (#H) (y)"),
        ("#A a #N n #B b", "#A a (x) #N n #B b (#H) (y)"),
        ("#B b #A a", "#A a (x) #B b (#H) (y)"),
        ("#B b", "#A (x) #B b (#H) (y)"),
        ("#A a #B b #H z", "#A a (x) #B b (#H) z (y)"),
        ("#A #N a #B b", "#A (x) #N a #B b (#H) (y)"),
        ("#N a b", "#A (x) (#H) (y) #N a b"),
        ("#A a #B b x", "#A a (x) #B b (#H) (y)"),
    ],
)
def test_hidden_lines_keep_their_headings_and_stand_once(edited, expected):
    def lines(text):
        words = text.replace("(", "").replace(")", "").split()
        return [f"## {word[1] * 9}" if word[0] == "#" else f"- {word * 14}" for word in words]

    result = restored(lines("#A a x #B b #H y"), {2, 5, 6}, lines(edited))
    assert headings_of(result) == headings_of(lines(expected))
    assert Counter(result) == Counter(lines(expected))


def headings_of(lines):
    found, heading = {}, ""
    for line in lines:
        heading = line if line.startswith("#") else heading
        found[line] = heading
    return found


class Crash(BaseException):
    pass


class Story:
    """Ann saves from buffers of any age, while the file grows and shrinks and things happen to her machine."""

    def __init__(self, world, seed, monkeypatch):
        self.random, self.s, self.monkeypatch = random.Random(seed), Scene(world, bobs=16), monkeypatch
        self.count, self.limit = 1000, LIMIT
        self.reads()

    def new(self, who):
        self.count += 1
        return fact(who, self.count)

    def reads(self):
        self.buffer = read(self.s.ann)
        self.left_out = set(facts_in(read(self.s.shared))) - set(facts_in(self.buffer))

    def bob_adds(self):
        lines = read(self.s.bob).splitlines(keepends=True)
        at = self.random.randrange(3, len(lines) + 1)
        lines[at:at] = [self.new("bob") for _ in range(self.random.choice([1, 2, 15]))]
        self.s.m.save(self.s.bob, "".join(lines))

    def bob_deletes(self):
        text = read(self.s.bob)
        for line in self.random.sample(known := facts_in(text, "bob"), min(len(known) // 2, 9)):
            text = text.replace(line, "")
        self.s.save(self.s.bob, text)

    def limit_changes(self):
        self.limit = self.random.choice([1100, LIMIT, 2000, 9000])
        self.s.allow(self.limit)

    def ann_saves(self):
        """Nothing that her buffer lacks may go, move or double, and what she adds arrives."""
        s, text, new = self.s, self.buffer, self.new("ann")
        s.m.sync()
        before, mishap = read(s.shared), self.random.choice([None] * 5 + ["database", "detach", "lowered"])
        match self.random.choice(["append", "delete", "reorder", "rewrite"]):
            case "delete":
                for line in self.random.sample(known := facts_in(text), min(4, len(known) // 2)):
                    text = text.replace(line, "")
            case "reorder":
                head, *sections = re.split(r"(?m)^(?=## )", text)
                text = "".join([head, *self.random.sample(sections, len(sections))])
            case "rewrite":
                text = f"# Memory\n\n## Tidied {self.count}\n" + "".join(facts_in(text)[::-1])
        if mishap == "database":
            s.lose_database()
        elif mishap == "detach":
            s.detach()
        elif mishap == "lowered":
            s.access("read-only")
        s.m.save(s.ann, text + new, by_rename=self.random.random() < 0.5)
        if mishap == "detach":
            s.attach()
        elif mishap == "lowered":
            s.m.sync()
            s.access("full")
        s.m.sync()
        after, unseen = read(s.shared), [line for line in facts_in(before) if line not in self.buffer]
        assert set(unseen) <= set(facts_in(after))
        was, now = (headings_of(each.splitlines(keepends=True)) for each in (before, after))
        left_out = [line for line in unseen if line in self.left_out]
        assert [now[line] for line in left_out] == [was[line] for line in left_out]
        assert [line for line in facts_in(after) if line in left_out] == left_out
        assert new in after
        assert max(Counter(line for line in after.splitlines() if line).values()) == 1
        assert NOTICE not in after
        self.buffer = text + new

    def crashes(self):
        swap, after = Door.swap, self.random.random() < 0.5

        def fatal(door, location, *more):
            if location != self.s.ann:
                return swap(door, location, *more)
            after and swap(door, location, *more)
            raise Crash

        self.bob_adds()
        with self.monkeypatch.context() as patch:
            patch.setattr(Door, "swap", fatal)
            try:
                self.s.m.sync()
            except Crash:
                self.s.m.stop()
        self.reads()

    def run(self, steps):
        acts = [self.reads, self.bob_adds, self.ann_saves] * 2 + [self.bob_deletes, self.limit_changes, self.crashes]
        for _ in range(steps):
            (act := self.random.choice(acts))()
            print(act.__name__)
            self.s.m.sync()
            shown, shared = read(self.s.ann), read(self.s.shared)
            assert facts_in(shown, "ann") == facts_in(shared, "ann")
            assert shown == shared if len(shared) <= self.limit else set(facts_in(shown)) <= set(facts_in(shared))


@pytest.mark.parametrize("seed", range(6))
def test_no_save_harms_what_its_writer_was_not_shown(world, seed, monkeypatch):
    Story(world, seed, monkeypatch).run(30)
