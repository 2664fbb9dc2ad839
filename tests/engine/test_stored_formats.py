"""What each released format stored opens whole."""

import json
import shutil
import tarfile
import time
from pathlib import Path

import pytest

from tests.privacy.scenes import OPEN_CHANNEL
from tests.support import dreams
from tests.support.command import write
from tests.support.mishaps import days_later
from tests.support.stored_formats import report
from tests.support.world import read


@pytest.fixture(params=["format-1", "format-2"])
def stored(request, hosts, monkeypatch):
    desk = hosts()
    with tarfile.open(Path(__file__).parents[1] / f"data/{request.param}.tar.gz") as archive:
        archive.extractall(desk.user.parent, filter="tar")
        gap = time.time() - archive.getmember("expected.json").mtime - 60
    days_later(monkeypatch, -gap / 86_400)  # or its old text would have expired by now
    return desk, json.loads(read(desk.user.parent / "expected.json"))


def test_the_store_and_the_local_state_open_whole(stored):
    desk, expected = stored
    assert {key: found for key, found in report(desk).items() if key in expected} == expected
    assert not list(desk.home.glob("earlier-*"))
    assert read(desk.user / "hermes/memories/MEMORY.md") == "has a cat\n§\npacking:\nboots"
    write(file := desk.user / "ann/MEMORY.md", read(file) + "- written by this version\n")
    desk.run("sync", expect=1)
    assert read(desk.store / "MEMORY.md") == bytes.fromhex(expected["files"]["MEMORY.md"]).decode() + read(file)[-26:]
    assert desk.json("skills", "update")[0]["name"] == "pdf"


def test_the_journal_alone_gives_every_file(stored, hosts):
    (desk, expected), new = stored, hosts("new")
    shutil.copytree(desk.store / "_onemind", new.store / "_onemind")
    found = report(new.init())
    assert [found[key] for key in ("files", "log", "conflicts")] == [
        expected[key] for key in ("files", "log", "conflicts")
    ]


def with_a_digest(desk):
    """Makes `ann` a QwenPaw. The release neither shared its digest nor kept an original of it."""
    settings = json.loads(read(desk.home / "agents.json"))
    next(agent for agent in settings["agents"] if agent["name"] == "ann")["framework"] = "qwenpaw"
    write(desk.home / "agents.json", json.dumps(settings))
    return write(desk.user / "ann" / dreams.NODE, text := dreams.node("The user drinks green tea.")), text


def digests_in(desk):
    return [read(file) for file in desk.store.glob(dreams.stored("ann@*"))]


@pytest.mark.parametrize("stored", ["format-1"], indirect=True)
def test_a_digest_from_before_the_upgrade_is_shared_and_outlasts_restoring_the_originals(stored):
    desk, _ = stored
    file, text = with_a_digest(desk)
    desk.run("sync", expect=1)
    assert digests_in(desk) == [text] and "its digest is shared" in desk.run("status", expect=1).stdout
    desk.run("agent", "remove", "ann", "--restore-originals")
    assert read(file) == text


@pytest.mark.parametrize("stored", ["format-1"], indirect=True)
def test_an_agent_that_the_upgrade_closes_has_its_digest_again_once_the_user_answers(stored):
    desk, _ = stored
    file, text = with_a_digest(desk)
    write(desk.user / "ann/agent.json", OPEN_CHANNEL)
    desk.run("sync", expect=1)
    assert not file.exists() and not (desk.store / "digest").exists()
    desk.run("agent", "access", "ann", "only-you")
    assert [read(file)] == digests_in(desk) == [text]
