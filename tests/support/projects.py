"""Clones, and the records that coding agents keep of their work in them."""

import itertools
import json
import os
import re

from tests.support.command import write
from tests.support.world import read

SHOP, SSH, HTTPS = "example.com/acme/shop", "git@example.com:acme/shop.git", "https://example.com/acme/shop"
IN_STORE = "project-memory/example.com+acme+shop"
INDEX = "- [Queue](queue.md): why not Celery\n"
QUEUE = "---\nname: queue\ndescription: why not Celery\n---\nCelery was dropped for a table in Postgres.\n"
_numbers = itertools.count(1)


def clone(folder, remote=SSH):
    """With the files of git's that say what it is."""
    write(folder / ".git/HEAD", "ref: refs/heads/main\n")
    os.utime(write(folder / ".git/description", ""), (next(_numbers),) * 2)
    return set_remote(folder, remote)


def set_remote(folder, remote):
    write(folder / ".git/config", f'[remote "origin"]\n\turl = {remote}\n' if remote else "[core]\n")
    return folder


def worktree(main, folder):
    write(main / f".git/worktrees/{folder.name}/HEAD", "ref: refs/heads/cart\n")
    write(main / f".git/worktrees/{folder.name}/commondir", "../..\n")
    write(folder / ".git", f"gitdir: {main}/.git/worktrees/{folder.name}\n")
    return folder


def claude_in(home, directory):
    """A session there. Returns the memory folder, if that is a main checkout."""
    folder = home / "projects" / re.sub("[^A-Za-z0-9]", "-", str(directory))
    lines = [{"type": "queue-operation"}, {"type": "user", "cwd": str(directory)}]
    write(folder / f"{next(_numbers)}.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    return folder / "memory"


def gemini_in(home, directory, name):
    names = json.loads(read(home / "projects.json") or '{"projects": {}}')["projects"]
    write(home / "projects.json", json.dumps({"projects": names | {str(directory): name}}))
    write(home / "tmp" / name / ".project_root", str(directory))
    return home / "tmp" / name / "memory"


def with_notes(folder):
    write(folder / "MEMORY.md", INDEX), write(folder / "queue.md", QUEUE)
    return folder


def run_in(host, directory, *words, **options):
    home, host.user = host.user, directory
    try:
        return host.run(*words, expect=None, **options)
    finally:
        host.user = home
