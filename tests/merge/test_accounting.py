"""Whether history has a file's bytes. No file is replaced without a yes."""

import json

import pytest

from onemind_daemon.history.forget import forget
from onemind_daemon.merge.records import Stamp, digest_of
from onemind_daemon.merge.writes import Source, Write
from onemind_daemon.store.erasure import RETENTION_DAYS

SECRET = "tulip-walrus"
PATHS = ["memory/note.md", "memory/run.sh", "memory/scan.bin"]


@pytest.fixture
def machine(world):
    return world.machine("a")


def document(machine, path):
    return machine.engine.history.document(path)


def text(path, middle):
    return f"- stays{chr(0) * path.endswith('.bin')}\n- {middle}\n- stays as well\n".encode()


def saved(machine, path, data):
    machine.save(machine.store / path, data)
    machine.sync()
    return document(machine, path).merged


def expire(machine):
    for days in (RETENTION_DAYS + 2, 2):
        machine.world.time += days * 86_400
        machine.sync()


@pytest.mark.parametrize("path", PATHS)
def test_a_replaced_version_is_accounted_for_until_it_expires(machine, path):
    old, new = text(path, "an old worry"), text(path, "all is well")
    first = saved(machine, path, old)
    stamp = Stamp(digest_of(old), (machine.store / path).stat().st_mtime_ns)
    copy = Write(old, (), Source.COPY, "", stamp, stamp.mtime_ns)
    second = saved(machine, path, new)
    for expired in (False, True):
        file = document(machine, path)
        for version in (first, file.capture_copy(copy)):
            assert (file.accounts_for(old, version), file.has_expired(version)) == (not expired, expired)
        assert file.accounts_for(new, second) and not file.has_expired(second)
        assert not file.accounts_for(new, first)
        expire(machine)


@pytest.mark.parametrize("path", PATHS)
def test_a_new_conflict_copy_is_accounted_for(machine, path):
    saved(machine, path, text(path, "one thing"))
    file, data = document(machine, path), text(path, "quite another")
    assert file.accounts_for(data, file.capture_copy(Write(data, (), Source.COPY, "", Stamp(digest_of(data), 1), 1)))


@pytest.mark.parametrize("path", PATHS)
def test_what_was_forgotten_need_not_be_kept(machine, path):
    version = saved(machine, path, data := text(path, SECRET))
    if path.endswith(".bin"):  # it is never altered, so only a version that was replaced can go
        saved(machine, path, text(path, "nothing of note"))
    forget(machine.engine, SECRET, ())
    file = document(machine, path)
    assert SECRET.encode() not in file.content(version)
    assert file.accounts_for(data, version) and not file.has_expired(version)
    assert not file.accounts_for(data + b"- more\n", version)
    assert not file.accounts_for(data.replace(b"as well", b"too"), version)


def test_forgotten_keys_of_the_manifest_need_not_be_kept(machine):
    path, manifest = "manifest.json", {"version": 1, "first": SECRET, "other": 1}
    saved(machine, path, json.dumps(manifest))
    version = saved(machine, path, data := json.dumps(manifest | {"second": SECRET}).encode())
    forget(machine.engine, SECRET, ())
    file = document(machine, path)
    assert file.accounts_for(data, version) and not file.has_expired(version)
    assert not file.accounts_for(data.replace(b'"other": 1', b'"other": 2'), version)
    assert not file.accounts_for(data.replace(b"{", b'{"more": 1, '), version)
    assert not file.accounts_for(b"{ torn", version)


def test_a_blob_that_has_not_arrived_accounts_for_nothing(machine):
    version = saved(machine, "memory/scan.bin", data := b"\0a scan")
    for blob in machine.world.root.rglob(digest_of(data)):
        blob.unlink()
    file = document(machine, "memory/scan.bin")
    assert file.holds(data, version) and not file.accounts_for(data, version) and not file.has_expired(version)
