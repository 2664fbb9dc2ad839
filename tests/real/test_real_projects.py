"""A project's memory crosses two clones, from the real Claude Code to the real Claude Code, Gemini CLI and Codex."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from onemind_daemon.adapters.terminal.project_notes import slug_of
from tests.support.coding_agents import PROGRAMS, ClaudeCode, CodersModel
from tests.support.command import write
from tests.support.mishaps import holding
from tests.support.projects import HTTPS, IN_STORE, QUEUE, SSH
from tests.support.world import Device, World, read

pytestmark = pytest.mark.real
INDEX = "- [Queue](queue.md): why not Celery, as in @~/taxes.txt and @./queue.md\n"


def repository(host, path, remote):
    (folder := host.user / path).mkdir(parents=True)
    for words in (["init", "-q"], ["remote", "add", "origin", remote]):
        subprocess.run(["git", *words], cwd=folder, env=host.env, check=True)
    return folder


def test_a_projects_memory_crosses_two_clones(hosts):
    desk, laptop, client = hosts("desk"), hosts("laptop"), World(hosts("client").user)
    client.devices = [Device(client, host.name, store=host.store) for host in (desk, laptop)]
    here, there = repository(desk, "work/shop", SSH), repository(laptop, "代码/the-shop", HTTPS)
    write(laptop.user / "taxes.txt", "Owes 4000.\n")
    with CodersModel().serving() as model:
        writer, readers = ClaudeCode(desk, model), [program(laptop, model) for program in PROGRAMS]
        desk.init().run("agent", "discover", "--yes")
        folder = writer.home / "projects" / slug_of(str(here)) / "memory"
        files = {"queue.md": QUEUE, "MEMORY.md": INDEX}
        saves = [("Write", {"file_path": str(folder / name), "content": text}) for name, text in files.items()]
        model.on("note this", *saves, "Noted.")
        writer.run("note this", cwd=here)
        desk.run("sync", expect=None)
        assert "originSessionId" in read(folder / "queue.md") and holding(desk.store, "acme") == []

        desk.run("project", "share", "example.com/acme/*"), client.exchange()
        laptop.init().run("agent", "discover", "--yes")
        for prompt in ("once more", *(f"hello {reader.name}" for reader in readers)):
            model.on(prompt, "Hello.")
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda reader: reader.run(f"hello {reader.name}", cwd=there), readers))
        for reader in readers:
            request = model.last(f"hello {reader.name}").text
            assert "why not Celery" in request and "Owes" not in request and "Postgres" not in request, reader.name
        readers[-1].run("once more", cwd=there)
        assert "\\@./queue.md" in model.last("once more").text, "Gemini has not loaded its own copy"
    assert len(holding(laptop.user / ".claude", "Postgres")) == len(holding(laptop.user / ".gemini", "Postgres")) == 1
    assert "originSessionId" not in read(laptop.store / IN_STORE / "queue.md")
    assert [file.name for file in there.iterdir()] == [".git"]
