"""Finding synced folders, and the guards around Syncthing's key. test_real_nudging.py runs Syncthing itself."""

import json
import socket

import pytest

from onemind_daemon.daemon.syncthing import loopback
from onemind_daemon.errors import Refusal
from tests.support.command import write
from tests.support.world import read

SYNCTHING = """<configuration>
<folder id="x" path="{}"/><gui enabled="{}"><address>{}</address><apikey>k</apikey></gui>
</configuration>"""
CLIENTS = {
    "Syncthing": ("work/同步", ".local/state/syncthing/config.xml", SYNCTHING.format("{}", "false", "")),
    "Dropbox": ("disk/Box", ".dropbox/info.json", '{{"personal": {{"path": "{}"}}}}'),
    "Nextcloud": ("disk/next", ".config/Nextcloud/nextcloud.cfg", "[Accounts]\n0\\Folders\\1\\localPath={}/\n"),
    "OneDrive": ("Library/CloudStorage/OneDrive-Personal", "unrelated", ""),
    "iCloud": ("Library/Mobile Documents/com~apple~CloudDocs", "unrelated", ""),
    "Google Drive": ("Library/CloudStorage/GoogleDrive-me@example.com/My Drive", "unrelated", ""),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_init_offers_each_clients_folder_and_status_names_the_client(hosts, client):
    host, (place, settings, text) = hosts(), CLIENTS[client]
    (folder := host.user / place).mkdir(parents=True)
    write(host.user / settings, text.format(folder))
    if client == "Syncthing":
        (folder / ".stfolder").mkdir()
    assert f"1  ~/{place}/OneMind  ({client})" in host.at_a_terminal("init", keys="1\n")
    assert (folder / "OneMind/manifest.json").exists()
    assert f"Carrier  {client}" in host.run("status").stdout


def test_a_store_that_exists_is_offered_first_under_any_name(hosts):
    host = hosts()
    (host.user / "Dropbox").mkdir()
    hosts("old", store=host.user / "Nextcloud/Brain").init()
    assert "1  ~/Nextcloud/Brain  (Nextcloud, has a store)" in host.at_a_terminal("init", keys="\n")
    assert len(host.json("machine", "list")) == 2


def test_without_a_terminal_nothing_goes_into_a_synced_folder_and_broken_settings_do_no_harm(hosts):
    host = hosts()
    (host.user / "Dropbox").mkdir()
    for settings, text in {
        ".dropbox/info.json": '{"personal": {"path": 3}}',
        ".config/syncthing/config.xml": "<",
    }.items():
        write(host.user / settings, text)
    assert "~/Dropbox/OneMind" in host.run("init").stdout
    assert not list((host.user / "Dropbox").iterdir())
    assert host.json("status")["store"]["carrier"] is None


def test_only_a_number_on_loopback_is_ever_called():
    for host, called in {
        "127.0.0.1": "127.0.0.1",
        "localhost": "127.0.0.1",
        "0.0.0.0": "127.0.0.1",
        "[::]": "::1",
    }.items():
        assert loopback(f"{host}:5") == (called, 5)
    for address in (
        "192.0.2.1:5",
        "nas.invalid:5",
        "127.0.0.1.invalid:5",
        "127.0.0.1:5@192.0.2.1:5",
        "/run/st.sock",
        "",
    ):
        with pytest.raises(Refusal):
            loopback(address)


def test_an_address_that_is_not_loopback_is_refused_before_any_connection(host, monkeypatch):
    def forbidden(*_, **__):
        raise AssertionError("a connection was attempted")

    for name in ("socket", "create_connection", "getaddrinfo"):
        monkeypatch.setattr(socket, name, forbidden)  # the command runs in a fork of this process
    config = write(host.user / "st/config.xml", SYNCTHING.format(host.store, "true", "192.0.2.1:5"))
    assert "loopback" in host.refused("syncthing", "on", "--config", config.parent)
    assert not (host.home / "syncthing.json").exists()
    edited = {"address": "192.0.2.1:5", "key": "k", "folder_id": "x", "folder": str(host.store)}
    write(host.home / "syncthing.json", json.dumps(edited))
    host.run("sync")
    assert "loopback" in host.problems()
    write(host.home / "syncthing.json", json.dumps(edited | {"version": 2}))
    assert "cannot be read" in host.problems()
    host.run("syncthing", "off")
    assert (host.problems(), read(host.home / "syncthing.json")) == ("", None)


def test_syncthing_on_says_what_is_missing(host):
    assert "No Syncthing" in host.refused("syncthing", "on")
    assert "cannot be read" in host.refused("syncthing", "on", "--config", "nowhere")
    write(host.user / ".config/syncthing/config.xml", SYNCTHING.format(host.user, "false", ""))
    assert "switched off" in host.refused("syncthing", "on")
