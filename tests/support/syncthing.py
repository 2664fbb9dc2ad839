"""Two real Syncthing instances on loopback, with everything that could talk to the outside switched off."""

import contextlib
import http.client
import json
import os
import shutil
import socket
import subprocess
import xml.etree.ElementTree as ET

import pytest

from tests.support.world import files_in

OPTIONS = {
    "globalAnnounceEnabled": "false",
    "localAnnounceEnabled": "false",
    "announceLANAddresses": "false",
    "relaysEnabled": "false",
    "natEnabled": "false",
    "stunKeepaliveStartS": "0",
    "urAccepted": "-1",
    "crashReportingEnabled": "false",
    "autoUpgradeIntervalH": "0",
    "startBrowser": "false",
    "reconnectionIntervalS": "5",
}


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def set_text(parent, tag, text):
    for old in parent.findall(tag):
        parent.remove(old)
    ET.SubElement(parent, tag).text = text


@contextlib.contextmanager
def syncing(root, folders, watcher_delay_s=1, api=None):
    """Yields the instances' own folders. `api` is "http" or "https"; without it the API is off."""
    binary = shutil.which(os.environ.get("SYNCTHING", "syncthing"))
    if not binary:
        pytest.skip("Syncthing is not installed: put it on PATH, or set SYNCTHING")
    env = {"HOME": str(root), "STNOUPGRADE": "1", "STNODEFAULTFOLDER": "1"}
    root.mkdir(exist_ok=True)
    homes = [root / f"syncthing{number}" for number in range(len(folders))]
    usage = subprocess.run([binary, "generate", "--help"], env=env, capture_output=True, text=True, check=True).stdout
    no_probing = [flag for flag in ("--no-port-probing", "--skip-port-probing") if flag in usage]
    for home in homes:
        subprocess.run([binary, "generate", f"--home={home}", *no_probing], env=env, capture_output=True, check=True)
    ids = [ET.parse(home / "config.xml").find("device").get("id") for home in homes]
    ports = free_ports(2 * len(ids))
    addresses = {device: f"tcp://127.0.0.1:{ports.pop()}" for device in ids}
    with contextlib.ExitStack() as stack:
        for home, folder, own in zip(homes, folders, ids, strict=True):
            configure(home / "config.xml", folder, own, addresses, watcher_delay_s, api, ports.pop())
            log = stack.enter_context(open(home / "output.log", "wb"))
            command = [binary, "serve", f"--home={home}", "--no-browser", "--no-restart"]
            process = stack.enter_context(subprocess.Popen(command, env=env, stdout=log, stderr=log))
            stack.callback(process.terminate)
        yield homes


def have_same_files(one, other):
    """Syncthing keeps its own temporary file for a day, if the file that it was fetching came or went meanwhile."""
    ours, theirs = ([name for name in files_in(top) if ".syncthing." not in name] for top in (one, other))
    return ours == theirs


def ask(home, method, endpoint, body=None):
    """Does what a person would do in that instance's GUI."""
    gui = ET.parse(home / "config.xml").find("gui")
    with contextlib.closing(http.client.HTTPConnection(gui.findtext("address"), timeout=60)) as connection:
        connection.request(
            method, f"/rest/{endpoint}", body and json.dumps(body), {"X-API-Key": gui.findtext("apikey")}
        )
        answer = (response := connection.getresponse()).read()
    assert response.status == 200, answer
    return json.loads(answer or "null")


def configure(file, folder, own, addresses, watcher_delay_s, api, api_port):
    (folder / ".stfolder").mkdir(parents=True, exist_ok=True)
    tree = ET.parse(file)
    config = tree.getroot()
    for old in config.findall("folder") + config.findall("device"):
        config.remove(old)
    for tag, text in (OPTIONS | {"listenAddress": addresses[own]}).items():
        set_text(config.find("options"), tag, text)
    config.find("gui").attrib |= {"enabled": str(bool(api)).lower(), "tls": str(api == "https").lower()}
    set_text(config.find("gui"), "address", f"127.0.0.1:{api_port}")
    watching = {"fsWatcherEnabled": "true", "fsWatcherDelayS": str(watcher_delay_s), "rescanIntervalS": "3600"}
    shared = ET.SubElement(config, "folder", id="shared", path=str(folder), type="sendreceive", **watching)
    set_text(shared, "maxConflicts", "10")
    set_text(shared, "pullerPauseS", "2")  # by default a file that changed while being fetched waits for minutes
    for number, (device, address) in enumerate(addresses.items()):
        ET.SubElement(shared, "device", id=device)
        set_text(ET.SubElement(config, "device", id=device, name=f"device{number}"), "address", address)
    tree.write(file)
