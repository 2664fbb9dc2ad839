"""`forget` takes the text and nothing else, from every copy, and the text stays out."""

import hashlib
import json
import random
import shutil
import sqlite3

import pytest

from onemind_daemon.history.forget import allow, forget, phrases_of
from onemind_daemon.store.forgotten import Forgotten
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.scrubbing import scrubbed
from onemind_daemon.store.waiting import Waiting, WaitingSave
from onemind_daemon.sync.sweep import Sweep
from tests.privacy.scenes import MEMORY
from tests.support.command import Pair, wait_until, write, write_skill
from tests.support.mishaps import call, holding
from tests.support.world import files_in, read

SECRET = "tulip-walrus"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
BASE = "# Memory\n\n- lives in Lisbon\n- likes green tea\n"
WIFI, GONE = f"- the wifi key is {SECRET}\n", "- the wifi key is [forgotten]\n"
NOTE, SCRIPT = "memory/note.md", "memory/run.sh"


@pytest.fixture
def two(world):
    """Both know the secret, from MEMORY.md."""
    desk = world.machine("desk", agents=[("ann", "mirror")])
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    desk.save(desk.workspaces["ann"] / "MEMORY.md", BASE + WIFI)
    world.settle()
    return desk, laptop, desk.workspaces["ann"], laptop.workspaces["bob"]


@pytest.fixture
def ann(host):
    write(host.store / "MEMORY.md", BASE + WIFI)
    return host.add("ann")


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


def warnings(host):
    return {warning["path"]: warning["remedy"] for warning in host.json("status")["warnings"]}


# It is exact


@pytest.mark.parametrize(
    ("secret", "text", "result"),
    [
        ("482913", "code:482913. (482913) _482913_ PIN-482913", "code:#. (#) _#_ PIN-#"),
        ("482913", "9148291307 a482913 482913b 51.482913 482913.5", None),
        ("482913", "门禁密码是482913，电话9148291307", "门禁密码是#，电话9148291307"),
        ("482913", r"one\n482913\ttwo ?q=pin%20482913", r"one\n#\ttwo ?q=pin%20#"),
        ("张伟", "我的医生张伟说", "我的医生#说"),
        ("张伟", r'{"name": "\u5f20\u4f1f\u8bf4"}', r'{"name": "#\u8bf4"}'),
        ("Lisbon", "Lisbon's Lisboners lisbon Lisbonö", "#'s Lisboners # Lisbonö"),
        ("Łódź", "ŁÓDŹ, łódź, Lodz", "#, #, Lodz"),
        ("Οδός", "İ ΟΔΌΣ ẞ οδός", "İ # ẞ #"),
        ("Рим", r'РИМ "\u0440\u0438\u043c"', '# "#"'),
        ("café", "cafe\u0301 cafés", "# cafés"),
        ("cafe", "cafe\u0301", None),
        ("p@ss!", "p@ss!word", "#word"),
        ("abab", "ababab abab", "ababab #"),
        ("ten] x", "[forgotten] x", None),
    ],
)
def test_only_whole_tokens_go(secret, text, result):
    wanted = (result or text).replace("#", "[forgotten]")
    assert scrubbed(phrases_of([secret]), "a.txt", text.encode()).decode() == wanted


def test_json_stays_json():
    data = scrubbed(phrases_of(["482913"]), "a.json", b'{"pin": 482913, "note": "a \\" 482913"}')
    assert json.loads(data) == {"pin": "[forgotten]", "note": 'a " [forgotten]'}


def test_a_longer_number_stays_in_the_file_in_history_and_in_the_bridge(host, ann):
    plumber = "the plumber is on 9148291307"
    write(ann / "MEMORY.md", f"{BASE}- the door code is 482913\n- {plumber}\n")
    write(ann / NOTE, f"- {plumber}\n")
    host.run("sync")
    host.run("bridge", "record", plumber, "--agent", "ann")
    assert f"{NOTE} has it only inside a longer word" in host.run("forget", "482913").stdout
    assert read(ann / "MEMORY.md") == f"{BASE}- the door code is [forgotten]\n- {plumber}\n"
    assert host.json("blame", "MEMORY.md")[-1]["id"] == host.json("log", "MEMORY.md", "--agent", "ann")[0]["id"]
    assert any("bridge" in name for name in holding(host.store, plumber))


@pytest.mark.parametrize("name", ["memory/scan.bin", "memory/.scan.bin"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le"])
def test_a_binary_file_is_named_and_never_altered(host, ann, name, codec):
    write(ann / name, data := b"\x89\0\1" + f" {SECRET} ".encode(codec) + b"\xff")
    host.run("sync")
    assert "scan.bin could not be changed: it is binary" in host.run("forget", SECRET, expect=1).stdout
    assert (ann / name).read_bytes() == data and str(ann / name) in warnings(host)
    (ann / name).unlink()
    host.run("sync")
    host.run("forget", SECRET)
    assert not any(data in each for each in contents(host.user).values()) and not warnings(host)


def test_a_rule_of_the_manifest_is_named_and_stays_in_force(host, ann):
    write(host.store / "manifest.json", json.dumps({"version": 1, "ignore": [f"memory/{SECRET}/"]}))
    host.run("sync")
    write(ann / f"memory/{SECRET}/note.md", "- the biopsy is on the 9th\n")
    assert "manifest.json has it in a rule" in host.run("forget", SECRET, expect=1).stdout
    host.run("sync")
    assert not holding(host.store, "biopsy") and read(ann / "MEMORY.md") == BASE + GONE


def test_a_file_with_it_in_its_name_is_named(host, ann):
    write(ann / f"memory/{SECRET}.md", "- a note\n")
    host.run("sync")
    assert "memory/[forgotten].md has it in its name" in host.run("forget", SECRET, expect=1).stdout


def test_a_placeholder_whose_value_it_is_stays_in_its_template(host, ann):
    identity = json.loads(read(file := host.home / "machine_identity.json"))
    write(file, json.dumps(identity | {"placeholders": identity["placeholders"] | {"WIFI": SECRET}}))
    write(host.store / "config/net.yaml", "key: {WIFI}\n")
    share = {"from": "config/net.yaml", "to": "{WORKSPACE}/net.yaml", "render": True}
    write(host.store / "manifest.json", json.dumps({"version": 1, "shares": [share]}))
    host.run("sync")
    assert f"{file} has it in a setting" in host.run("forget", SECRET, expect=1).stdout
    host.run("sync")
    assert (read(host.store / "config/net.yaml"), read(ann / "net.yaml")) == ("key: {WIFI}\n", f"key: {SECRET}\n")


# It shows, and asks


def test_a_dry_run_shows_what_would_go_and_writes_nothing(host, ann):
    host.run("bridge", "record", f"try {SECRET}", "--agent", "ann")
    write(ann / "memory/.env", f"KEY={SECRET}\n")
    write(ann / NOTE, f"- not yet synced: {SECRET}\n")
    before = contents(host.user)
    shown = host.run("forget", SECRET, "--dry-run").stdout
    assert host.json("forget", SECRET, "--dry-run")["history"] == {"MEMORY.md": 1}
    assert contents(host.user) == before and SECRET not in shown
    for part in (GONE, "KEY=[forgotten]", "not yet synced", "1 line from the history of MEMORY.md", "1 event"):
        assert part in shown


@pytest.mark.parametrize(("options", "keys", "line"), [((), "n\n", WIFI), ((), "y\n", GONE), (("--yes",), "", GONE)])
def test_at_a_terminal_it_asks(host, ann, options, keys, line):
    shown = host.at_a_terminal("forget", SECRET, *options, keys=keys)
    assert ("Go ahead?" in shown) == (GONE.strip() in shown) == (not options)
    assert read(ann / "MEMORY.md") == BASE + line
    assert (host.home / "forgotten.json").exists() == (line == GONE)


def test_a_pin_is_not_erased_unseen(host, ann):
    write(ann / NOTE, "- PIN 4471\n")
    assert "--dry-run" in host.refused("forget", "4471")
    host.run("forget", "4471", "--yes")
    assert read(ann / NOTE) == "- PIN [forgotten]\n"


# It sticks


@pytest.mark.parametrize("attach", ["mirror", "symlink"])
@pytest.mark.parametrize("secret", [SECRET, TOKEN])
def test_a_stale_save_loses_the_secret_and_nothing_else(world, attach, secret):
    desk = world.machine("desk", agents=[("ann", "mirror"), ("bob", attach)])
    ann, bob = desk.workspaces.values()
    desk.save(ann / "MEMORY.md", BASE + WIFI.replace(SECRET, secret))
    desk.sync()
    stale = read(bob / "MEMORY.md")
    forget(desk.engine, secret, ())
    desk.save(bob / "MEMORY.md", stale + "- keeps bees\n", by_rename=True)
    desk.sync()
    assert not holding(world.root, secret) and not world.conflicts()
    assert sorted(read(ann / "MEMORY.md").splitlines()) == sorted(f"{BASE}{GONE}- keeps bees".splitlines())


def test_a_token_goes_from_its_writers_file_whether_or_not_it_ever_travelled(world, two):
    desk, _, ann, _ = two
    desk.append(ann / "MEMORY.md", f"- deploy with {TOKEN}\n- keeps bees\n")
    stale = read(ann / "MEMORY.md")
    world.settle()
    forget(desk.engine, TOKEN, ())
    for _ in range(2):
        assert not holding(desk.home.root.parent, TOKEN)
        assert world.agreed("MEMORY.md") == stale.replace(TOKEN, "[forgotten]")
        assert not holding(world.root, TOKEN) and not desk.engine.reader().review_items(0)
        desk.save(ann / "MEMORY.md", stale)
        desk.sync()


def test_a_stale_save_does_not_delete_what_came_before_the_forget(world, two):
    desk, laptop, ann, bob = two
    desk.append(ann / "MEMORY.md", "- has a cat\n")
    world.settle()
    forget(desk.engine, SECRET, ())
    world.settle()
    laptop.save(bob / "MEMORY.md", "- keeps bees\n" + BASE + WIFI)
    assert world.agreed("MEMORY.md") == f"- keeps bees\n{BASE}{GONE}- has a cat\n"


@pytest.mark.parametrize("path", [NOTE, SCRIPT])
@pytest.mark.parametrize("is_cache_lost", [False, True])
def test_a_later_save_to_any_file_on_any_machine_never_reaches_the_store(world, two, path, is_cache_lost):
    desk, laptop, _, bob = two
    forget(desk.engine, SECRET, ())
    world.settle()
    if is_cache_lost:
        laptop.stop()
        for part in laptop.home.root.glob("state.db*"):
            part.unlink()
    laptop.save(bob / path, f"log in with {SECRET} today\n")
    laptop.sync()
    assert not holding(world.root, SECRET)
    assert world.agreed(path) == "log in with [forgotten] today\n"


@pytest.mark.parametrize("path", [NOTE, SCRIPT])
@pytest.mark.parametrize("first", ["journal", "plain", None])
@pytest.mark.parametrize("ever_had_it", [True, False])
def test_a_note_that_the_forgetting_machine_never_saw(world, two, path, first, ever_had_it):
    desk, laptop, ann, bob = two
    secret = SECRET if ever_had_it else "otter-quince"
    desk.append(ann / "MEMORY.md", f"- the shed opens with {secret}\n")
    desk.sync()
    laptop.save(bob / path, f"log in with {secret} today\n")
    laptop.sync()
    write(bob / "memory/.env", f"KEY={secret}\n")
    forget(desk.engine, secret, ())
    world.deliver(laptop, desk, first)
    desk.step()
    assert not holding(ann, secret)
    assert world.agreed(path) == "log in with [forgotten] today\n"
    assert not holding(world.root, secret) and not world.conflicts()


def test_a_late_machines_edit_of_a_script_keeps_all_but_the_secret(world, two):
    desk, laptop, ann, bob = two
    desk.save(ann / SCRIPT, script := f"login {SECRET}\n")
    world.settle()
    laptop.save(bob / SCRIPT, script + "make backup\n")
    laptop.sync()
    forget(desk.engine, SECRET, ())
    world.settle()
    sides = {side.text for conflict in world.conflicts() for side in conflict.sides}
    assert "login [forgotten]\nmake backup\n" in {world.held(SCRIPT), *sides}
    assert not holding(world.root, SECRET)


def test_a_held_write_keeps_all_but_the_secret(host, ann):
    bob = host.add("bob")
    host.run("team", "write", "billing", "--agent", "ann", stdin="- invoices go out on Monday\n")
    write(file := bob / "team-context/billing.md", read(file) + f"- the portal takes {SECRET}\n- and euros\n")
    host.run("sync", expect=1)
    host.run("forget", SECRET)
    (conflict,) = host.json("conflicts")
    assert conflict["sides"][-1]["text"].endswith("takes [forgotten]\n- and euros\n")
    assert not holding(host.user, SECRET)


def test_a_conflict_copy_does_not_bring_it_back(world, two):
    desk, *_ = two
    forget(desk.engine, SECRET, ())
    world.settle()
    desk.save(desk.store / "MEMORY.sync-conflict-20260101-101010-ABCDEFG.md", BASE + WIFI + "- keeps bees\n")
    assert sorted(world.agreed("MEMORY.md").splitlines()) == sorted(f"{BASE}{GONE}- keeps bees".splitlines())
    assert not holding(world.root, SECRET)


def test_tools_and_chats_do_not_bring_it_back(host, ann):
    host.run("forget", SECRET)
    call(host, "ann", "remember", text=f"the shed opens with {SECRET}")
    host.run("bridge", "record", f"was it {SECRET} again", "--agent", "ann")
    assert not holding(host.user, SECRET) and "shed opens with [forgotten]" in read(ann / "MEMORY.md")
    assert holding(host.store, "was it [forgotten] again")


def test_a_new_skill_does_not_bring_it_back(world, two):
    desk, _, ann, _ = two
    forget(desk.engine, SECRET, ())
    world.settle()
    write_skill(ann, "mail", f"Log in with {SECRET}.")
    desk.sync()
    assert not holding(world.root, SECRET) and "with [forgotten]." in read(desk.store / "skills/mail/SKILL.md")


def test_an_entry_of_hermes_stays_its_own_and_bears_no_hash_of_the_secret(host, ann):
    write(host.user / ".hermes/config.yaml", "model: x\n")
    own = write(host.user / ".hermes/memories/MEMORY.md", stale := f"the safe opens with {SECRET}")
    host.run("agent", "discover", "--yes")
    host.run("forget", SECRET)
    assert read(own) == "the safe opens with [forgotten]"
    write(own, f"{stale}\n§\nkeeps bees")
    host.run("sync")
    assert read(own) == "the safe opens with [forgotten]\n§\nkeeps bees"
    text = read(ann / "MEMORY.md")
    assert text.count("safe opens") == 1 and hashlib.sha256(stale.encode()).hexdigest()[:8] not in text
    host.run("forget", "hermes", expect=None)
    assert "- keeps bees\n" in read(ann / "MEMORY.md")


@pytest.mark.parametrize("seed", [0, 15, 17, 24, 39, 63])
def test_whatever_the_order_of_events_only_the_secret_goes(world, seed):
    chance, written = random.Random(seed), {"MEMORY.md": [], NOTE: []}
    machines = [world.machine(name, agents=[(f"{name}-agent", "mirror")]) for name in ("a", "b", "c")]
    world.keeps_conflict_copies = True
    for path in written:
        machines[0].save(machines[0].store / path, BASE)
    world.settle()
    moment = chance.randrange(30)
    for turn in range(30):
        machine, other = chance.sample(machines, 2)
        if turn == moment:
            forget(machine.engine, SECRET, ())
        elif chance.random() < 0.4:
            line = f"- {chance.getrandbits(40):x} {chance.choice([SECRET, 'plain'])} {chance.getrandbits(40):x}"
            machine.append(machine.replicas(path := chance.choice(list(written)))[1], f"{line}\n")
            written[path].append(line.replace(SECRET, "[forgotten]"))
            machine.sync()
        else:
            pair = chance.sample([machines[0], chance.choice(machines[1:])], 2)
            world.deliver(*pair, chance.choice(["journal", "plain", None]))
            chance.choice([pair[1].step, pair[1].sync, other.sync])()
    for path, lines in written.items():
        assert sorted(world.agreed(path).splitlines()) == sorted([*BASE.splitlines(), *lines])
    assert not holding(world.root, SECRET) and not world.conflicts()


def test_a_late_machines_chat_is_erased(hosts):
    pair = Pair(hosts, {"MEMORY.md": BASE})
    pair.laptop.run("bridge", "record", f"the safe opens with {SECRET}", "--agent", "bob")
    pair.desk.run("forget", SECRET)
    pair.settle()
    assert not holding(pair.desk.user.parent, SECRET)


def test_a_running_daemon_keeps_it_out(host, ann):
    host.start()
    host.run("forget", SECRET)
    write(ann / NOTE, WIFI)
    wait_until(lambda: read(ann / NOTE) == read(host.store / NOTE) == GONE)
    host.stop()
    assert not holding(host.user, SECRET)


def test_the_store_gets_no_digest_of_it_and_no_save_that_was_yet_to_be_recorded(world):
    desk = world.machine("desk", agents=[("ann", "mirror")])
    desk.save(desk.workspaces["ann"] / SCRIPT, text := f"login {SECRET}\n")
    forget(desk.engine, SECRET, ())
    digests = [hashlib.sha256(each.encode()).hexdigest()[:14] for each in (SECRET, text)]
    for clue in (*digests, *(phrase.digest for phrase in desk.engine.forgotten.phrases.known)):
        assert not holding(desk.store, clue)
    assert not holding(desk.home.root, digests[0]) and world.agreed(SCRIPT) == "login [forgotten]\n"


# The words can be used again


def test_status_says_what_was_taken_out_and_how_to_use_the_words_again(host, ann):
    host.run("forget", "Lisbon")
    assert not warnings(host)
    write(ann / NOTE, "- flies to Lisbon\n")
    host.run("sync")
    assert "--allow" in warnings(host)[NOTE] and read(ann / NOTE) == "- flies to [forgotten]\n"
    assert "not keeping that text out" in host.refused("forget", "--allow", "Madrid")
    host.run("forget", "--allow", "Lisbon")
    write(ann / "MEMORY.md", BASE + WIFI)
    host.run("sync")
    assert read(host.store / "MEMORY.md") == BASE + WIFI and not warnings(host)


@pytest.mark.parametrize("heard_between", [True, False])
def test_allowing_holds_on_every_machine_until_the_next_forget(world, two, heard_between):
    desk, laptop, _, bob = two
    forget(desk.engine, SECRET, ())
    if heard_between:
        world.settle()
    allow(laptop.engine if heard_between else desk.engine, SECRET)
    world.settle()
    laptop.save(bob / NOTE, WIFI)
    assert (world.agreed(NOTE), world.agreed("MEMORY.md")) == (WIFI, BASE + GONE)
    forget(desk.engine, SECRET, ())
    world.settle()
    laptop.save(bob / SCRIPT, WIFI)
    laptop.sync()
    assert not holding(world.root, SECRET)


def test_a_damaged_list_is_reported(host, ann):
    write(host.home / "forgotten.json", "{ torn")
    assert "forgotten.json" in host.problems()
    host.run("forget", SECRET)
    assert not host.problems()


# Every copy


def test_every_copy_on_this_machine(host):
    write(host.store / "manifest.json", json.dumps({"version": 1, "ignore": ["memory/private/"]}))
    write(host.user / "ann/MEMORY.md", BASE + WIFI).chmod(0o640)
    write_skill(host.user / "ann", "mail")
    ann, cy, shop = (
        host.add("ann"),
        host.add("cy", "--access", "read-only"),
        host.add("shop", "--access", "skills-only"),
    )
    names = ("skills/mail/.env", "memory/private/a.md", "memory/.draft", "MEMORY.md.bak")
    files = [root / name for root in (ann, host.store) for name in names]
    files += [shop / NOTE, cy / NOTE, host.store / ".stversions/MEMORY~1.md", host.home / "current_context.md"]
    files += [host.home / "originals/rescued/.~onemind-half"]
    for file in files:
        write(file, WIFI)
    write(cy / "MEMORY.md", read(cy / "MEMORY.md") + f"- cy tried {SECRET}\n")
    log = write(host.home / "onemind.log.1", json.dumps({"event": f"failed on\n{SECRET}"}))
    write(host.home / "blobs" / hashlib.sha256(WIFI.encode()).hexdigest()[:32], WIFI)
    outside = write(ann / "projects/todo.md", WIFI)
    (ann / "memory/.link").symlink_to(outside)
    host.run("sync", expect=None)
    shutil.copy(host.home / "state.db", earlier := host.home / "earlier-1-state.db")
    host.run("forget", SECRET)
    assert holding(host.user, SECRET) == ["ann/memory/.link", "ann/projects/todo.md"]
    assert {read(file) for file in files} == {GONE}
    assert read(cy / "MEMORY.md") == f"{BASE}{GONE}- cy tried [forgotten]\n"
    assert json.loads(read(log))
    assert (host.home / "originals/agents/ann/MEMORY.md").stat().st_mode & 0o777 == 0o640
    assert sqlite3.connect(earlier).execute("SELECT count(*) FROM records").fetchone()[0]


def test_a_line_that_is_listed_for_review_no_longer_quotes_it(world, two):
    desk, _, ann, _ = two
    desk.append(ann / "MEMORY.md", f"- {SECRET} deploys with {TOKEN}\n")
    world.settle()
    forget(desk.engine, SECRET, ())
    assert not holding(desk.home.root, SECRET) and f"[forgotten] deploys with {TOKEN}" in read(ann / "MEMORY.md")


def test_a_later_adoption_keeps_no_copy(host, ann):
    host.run("forget", SECRET)
    write(host.user / "bob" / NOTE, WIFI)
    assert read(host.add("bob") / NOTE) == GONE and not holding(host.user, SECRET)


def test_saves_that_wait_for_review_stay_readable(world, two):
    desk, *_ = two
    for number in (1, 2):
        text = f"{number}\n{SECRET} chat"
        save = WaitingSave(agent="ann", chat="", time=0, path=NOTE, lines=[text], tool="x", arguments={"chat": text})
        Waiting(desk.home).add(save)
        if number == 1:
            forget(desk.engine, f"{SECRET}\nchat", ())
    saves = sorted(save.arguments["chat"] for save in Waiting(desk.home).saves().values())
    assert saves == [f"{number}\n[forgotten] [forgotten]" for number in (1, 2)] and not holding(desk.home.root, SECRET)


def test_a_daemon_finishes_a_forget_that_was_interrupted_at_its_start(world, two):
    desk, *_ = two
    Forgotten(desk.home).add([SECRET])
    assert world.agreed("MEMORY.md") == BASE + GONE and not holding(world.root, SECRET)


def test_a_crash_in_the_middle_is_finished_by_the_next_pass(world, two, monkeypatch):
    desk, _, ann, _ = two
    Rescue(desk.home).keep(ann / NOTE, WIFI.encode())
    write(ann / "memory/.env", WIFI)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Sweep, "_erase", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        forget(desk.engine, SECRET, ())
    desk.stop()
    world.settle()
    assert not holding(world.root, SECRET)


def test_a_workspace_that_was_away_is_searched_when_it_is_back(host, ann):
    write(ann / "memory/.env", WIFI)
    away = ann.rename(host.user / "away")
    assert f"{ann} is away" in host.run("forget", SECRET).stdout
    away.rename(ann)
    host.run("sync")
    assert not holding(host.user, SECRET)


def test_a_read_only_hidden_file_is_named_and_erased_once_it_is_writable(host, ann):
    (file := write(ann / "memory/.env", WIFI)).chmod(0o400)
    assert host.json("forget", SECRET)["still_in"] == [str(file)]
    file.chmod(0o600)
    host.run("sync")
    assert read(file) == GONE


def test_forgetting_one_private_key_leaves_another_whole(host):
    def key(body):
        return "-----BEGIN OPENSSH " + f"PRIVATE KEY-----\n{HEAD}\n{body}\n-----END OPENSSH " + "PRIVATE KEY-----\n"

    HEAD = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW"
    leaked, other = key("Qx7" * 20), key("Zk4" * 20)
    write(host.store / "MEMORY.md", MEMORY + leaked)
    ann = host.add("ann")
    file = write(write_skill(ann, "backup").with_name("id_ed25519"), other)
    host.run("sync")
    host.run("forget", stdin=leaked, expect=None)
    assert read(file) == other


def test_a_script_must_look_before_it_forgets_lines_that_also_stand_apart(host):
    write(host.store / "MEMORY.md", "region: eu-west\npass: tulip-walrus\n")
    write(host.store / "memory/other.md", "region: eu-west\n")
    host.run("sync")
    assert "memory/other.md" in host.run("forget", stdin="region: eu-west\npass: tulip-walrus\n", expect=2).stderr
    assert holding(host.store / "memory", "eu-west")


@pytest.mark.parametrize("match_case", [False, True])
def test_other_cases_go_and_stay_out_on_every_machine_unless_the_case_is_to_match(world, two, match_case):
    desk, laptop, _, bob = two
    forget(desk.engine, "Lisbon", (), match_case)
    world.settle()
    laptop.save(bob / NOTE, "- Lisbon, lisbon, LISBON\n"), laptop.sync()
    assert read(laptop.store / NOTE) == "- [forgotten], " + (
        "lisbon, LISBON\n" if match_case else "[forgotten], [forgotten]\n"
    )


def test_the_preview_marks_other_cases(host, ann):
    write(ann / NOTE, "- Rose called\n- the price rose\n")
    assert "called\n    - the price [forgotten]  (in another case)" in host.run("forget", "Rose", "--dry-run").stdout
    host.run("forget", "Rose", "--match-case", "--yes")
    assert read(ann / NOTE) == "- [forgotten] called\n- the price rose\n"


def test_a_script_does_not_erase_another_case_unseen(host, ann):
    write(ann / NOTE, text := "- Summer called\n- away all summer\n")
    assert "--match-case" in host.refused("forget", "Summer") and read(ann / NOTE) == text
    host.run("forget", "Summer", "--match-case")
    assert read(ann / NOTE) == "- [forgotten] called\n- away all summer\n"
