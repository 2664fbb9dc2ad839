"""Writes a small store and two machines' local state, with one of everything that is stored.

    python -m tests.support.stored_formats tests/data/format-2.tar.gz

Run it once for each new format. Never write an existing one again: every later version must open it as it is.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.command import COMMAND, Host, Pair, write, write_skill
from tests.support.mishaps import call, set_in_manifest, without_key
from tests.support.world import files_in


def report(host):
    """What a person sees, without what depends on the place or the time of day."""

    def each(command, *keys):
        listed = host.json(*command)
        return [[entry[key] for key in keys] for entry in (listed if isinstance(listed, list) else listed["events"])]

    def content(name):
        data = (host.store / name).read_bytes()
        return without_key(data.decode()).encode() if name == "manifest.json" else data

    versions = each(["log"], "id", "path", "machine", "agent", "action")
    shown = {
        "files": {name: content(name).hex() for name in files_in(host.store) if name[0] != "_"},
        "log": versions,
        "versions": [
            host.run("show", path, "--at", id, expect=None).stdout
            for id, path, *_ in versions
            if "." in path and "bin" not in path
        ],
        "conflicts": each(["conflicts"], "id", "path", "kind"),
        "team": each(["team", "list"], "domain", "owner"),
        "agents": each(["agent", "list"], "name", "framework", "access", "skills"),
        "skills": each(["skills", "list", "--category", "installed"], "name", "enabled"),
        "runs": each(["strata", "list"], "topic", "phase", "coordinator"),
        "unread": each(["bridge", "catchup", "--agent", "ann"], "text"),
        "topic": host.json("continue", "--agent", "ann")["topic"],
        "manifest": json.loads(content("manifest.json")),
    }
    if host.command is COMMAND:  # the release has neither
        shown["review"] = each(["review"], "id", "kind", "path", "answers")
        shown["conversations"] = each(["continue", "--list"], "id", "topic", "project")
    return shown


def live(hosts):
    memory = "# Memory\n\n- lives in Lisbon\n- the key is tulip-walrus\n"
    pair = Pair(hosts, {"MEMORY.md": memory, "memory/gone.md": "- a note that goes\n"})
    desk, laptop = pair.desk, pair.laptop
    set_in_manifest(desk, bridge={"keep_days": 3650}, ignore=["memory/private/**"])
    write(desk.user / "hermes/memories/MEMORY.md", "has a cat\n§\npacking:\nboots")
    desk.add("hermes", "--framework", "hermes")
    shutil.rmtree(desk.user / "hermes/plugins")  # it names this installation
    write(pair.ann / "memory/long.md", "".join(f"- line {number} of a long note\n" for number in range(200)))
    write(pair.ann / "memory/scan.bin", b"\0binary").chmod(0o755)
    (pair.ann / "memory/gone.md").unlink()
    desk.run("skills", "install", write_skill(desk.user / "source", "pdf").parent, "--agent", "ann")
    desk.run("team", "write", "health", "Slept well.", "--agent", "ann")
    desk.run("strata", "start", "Hives", "--shared", "--agent", "ann")
    desk.run("bridge", "catchup", "--agent", "ann")
    pair.settle()
    if pair.desk.command is COMMAND:
        add_what_format_2_brought(pair)
    desk.run("forget", "tulip-walrus")
    laptop.run("bridge", "record", "booked the night train", "--agent", "bob", "--channel", "telegram")
    pair.settle()
    for folder, town in ((pair.ann, "Porto"), (pair.bob, "Faro")):
        write(folder / "MEMORY.md", (folder / "MEMORY.md").read_text().replace("Lisbon", town))
    write(pair.bob / "team-context/health.md", "a trespass\n")
    pair.settle()
    return desk


def add_what_format_2_brought(pair):
    """A doubt, an undo, a move, an answer about facts, what waits for a yes, and whole messages in a project."""
    desk, hobbies = pair.desk, "- collects stamps\n- owns a kayak\n- plays the oboe\n"
    write(pair.ann / "memory/hobbies.md", hobbies), write(pair.ann / "memory/log.jsonl", '{"n": 1}\n')
    write(pair.ann / "memory/shop.md", "- Refunds are accepted for 14 days\n"), pair.settle()
    write(pair.bob / "memory/hobbies.md", f"{hobbies}- passport expires in March\n")
    write(pair.bob / "memory/shop.md", "- Refunds are accepted for 14 days\n- Refunds are accepted for 30 days\n")
    pair.settle()
    write(
        pair.ann / "memory/hobbies.md",
        (pair.ann / "memory/hobbies.md").read_text() and "- collects stamps\n- plays the oboe\n",
    )
    write(pair.ann / "memory/log.jsonl", '{"n": 1}\n{"n": 2}\n')
    (pair.ann / "memory/long.md").rename(pair.ann / "memory/longer.md")
    (rivals,) = [item for item in desk.json("review") if item["kind"] == "contradiction"]
    desk.run("review", rivals["id"], "--answer", "leave")
    desk.run("remember", "is a wizard", "--agent", "ann")
    desk.run("undo", desk.json("log", "MEMORY.md")[0]["id"])
    call(desk, "ann", "remember", "telegram", text="a stranger's wish")
    desk.run("bridge", "keep", "whole"), desk.add("codex", "--framework", "codex")
    write(desk.user / ".git/HEAD", "ref: refs/heads/main\n")
    write(desk.user / ".git/config", '[remote "origin"]\nurl = https://example.com/acme/shop\n')
    desk.run("bridge", "record", "mended the cart", "--agent", "codex")
    shutil.rmtree(desk.user / ".git")
    for name in ("config.toml", "hooks.json", "AGENTS.md"):  # they name this installation
        (desk.user / "codex" / name).unlink()
    pair.settle()
    assert {item["kind"] for item in desk.json("review")} == {"doubt", "chat"}
    assert {"move", "undo"} <= {entry["action"] for entry in desk.json("log")}


def main(archive):
    def anonymous(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if member.issym() else member

    with tempfile.TemporaryDirectory() as folder, tarfile.open(archive, "x:gz") as packed:
        desk = live(lambda name: Host(Path(folder).resolve(), name))
        packed.add(desk.user, "desk", filter=anonymous)
        packed.add(write(Path(folder, "expected.json"), json.dumps(report(desk))), "expected.json", filter=anonymous)


if __name__ == "__main__":
    main(sys.argv[1])
