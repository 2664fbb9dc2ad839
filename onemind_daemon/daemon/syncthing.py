"""The API of a Syncthing on this machine. It is used only after `onemind syncthing on`, and only over loopback."""

import contextlib
import http.client
import ipaddress
import re
import ssl
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, urlencode, urlsplit

import msgspec
from msgspec import Struct

from onemind_daemon.adoption.syncthing_config import Sharing, SyncthingConfig
from onemind_daemon.daemon.presence import SyncthingStatus
from onemind_daemon.daemon.syncthing_settings import standstills_in_settings
from onemind_daemon.disk import own_files
from onemind_daemon.errors import Refusal, Standstill
from onemind_daemon.store import layout
from onemind_daemon.store.clock import seconds_of
from onemind_daemon.store.home import Home
from onemind_daemon.store.settings import Version1, parse
from onemind_daemon.text.lenient_json import Unparsable

Answer = TypeVar("Answer")

_AGAIN = "Run `onemind syncthing on` again, or `onemind syncthing off`."
_BUSY_S, _SILENT_S, _SCAN_S = 2.0, 10.0, 30.0
"""How long to wait for its progress, which can be done without; for its settings and connections; and for a scan."""
STUCK_AFTER_S = 900.0
_PASSING = re.compile(
    "try again later|pull: no such file|shortcut file.*no such file"
    "|no connected device|went away|connection closed|deleted on a remote device"
)
"""Errors of a file that changed or went, of a device that was switched off, and of a deleted folder with leftovers."""
_REMOTE_STATES = {
    "paused": ("has paused the store's folder", "Resume the folder in Syncthing there."),
    "notSharing": ("has not accepted the store's folder", "Add it in Syncthing there, or stop sharing it here."),
}


class _Device(Struct):
    deviceID: str
    name: str = ""
    paused: bool = False


class _Folder(Struct):
    devices: list[_Device]
    type: str
    paused: bool = False


class _Connection(Struct, rename="camel"):
    connected: bool
    started_at: str = ""


class _Connections(Struct):
    connections: dict[str, _Connection]


class _Progress(Struct, rename="camel"):
    state: str
    need_total_items: int = 0
    error: str = ""
    pull_errors: int = 0


class _Completion(Struct, rename="camel"):
    remote_state: str = ""
    need_items: int = 0


class _Failure(Struct):
    path: str
    error: str


class _Failures(Struct):
    errors: list[_Failure] | None = None


class _Needed(Struct):
    name: str
    modified: str


class _Needs(Struct):
    files: list[_Needed] | None = None


class _Slow(Refusal):
    """It runs, but is too busy to answer."""


class Syncthing(Struct, frozen=True):
    """As it is kept in syncthing.json."""

    address: str
    key: str
    folder_id: str
    folder: str
    certificate: str = ""
    """The only one that is trusted, if the API uses TLS."""
    version: Version1 = 1

    @classmethod
    def carrying(cls, store: Path, configs: list[SyncthingConfig]) -> "Syncthing":
        above = ((config, folder) for folder in (store, *store.parents) for config in configs)
        config, folder = next(((config, folder) for config, folder in above if folder in config.folders), (None, store))
        if config is None:
            remedy = "Share it in Syncthing first. If Syncthing's config.xml is in an unusual place, add --config DIR."
            raise Refusal(f"No Syncthing on this machine was found to carry {store}.", remedy)
        if not (config.address and config.key):
            raise Refusal(f"Syncthing's API is switched off in {config.file}.", "Enable its GUI, with an API key.")
        certificate = config.file.with_name("https-cert.pem").read_text("utf-8") if config.tls else ""
        return cls(config.address, config.key, config.folders[folder], str(folder), certificate)

    @classmethod
    def load(cls, home: Home, store: Path) -> "Syncthing | None":
        """None unless the user has opted in."""
        try:
            syncthing = parse(home.syncthing.read_bytes(), cls)
        except FileNotFoundError:
            return None
        except (OSError, Unparsable) as error:
            from onemind_daemon.store.failures import cause_of

            raise Refusal(f"{home.syncthing.name} cannot be read: {cause_of(error)}.", _AGAIN) from None
        if not store.is_relative_to(syncthing.folder):
            raise Refusal(f"The store has left Syncthing's folder {syncthing.folder}.", _AGAIN)
        return syncthing

    def save(self, home: Home) -> None:
        own_files.write(home.syncthing, msgspec.json.format(msgspec.json.encode(self)) + b"\n", 0o600)

    def scan(self, locations: Iterable[Path]) -> None:
        inside = sorted({location.relative_to(self.folder).as_posix() for location in locations})
        parts = [] if "." in inside else [("sub", part) for part in inside]
        self._request("POST", "db/scan", [("folder", self.folder_id), *parts], _SCAN_S)

    def examine(self, store: Path, machine_id: str) -> tuple[list[Standstill], list[str], SyncthingStatus]:
        """The standstills, the kinds of them that cannot be told now, and its state. Raises Refusal."""
        body, own_id = self._request("GET", f"config/folders/{quote(self.folder_id, safe='')}", [], _SILENT_S)
        folder, devices = self._decode(body, _Folder), self._get("config/devices", list[_Device], _SILENT_S)
        members = {device.deviceID for device in folder.devices} - {own_id}
        others = {each.deviceID: each.name or each.deviceID[:7] for each in devices if each.deviceID in members}
        paused = sum(each.paused for each in devices if each.deviceID in members)
        sharing = Sharing(folder.type, folder.paused, len(others), paused)
        found = list(standstills_in_settings(Path(self.folder), sharing, store, machine_id))
        links = self._get("system/connections", _Connections, _SILENT_S).connections
        online = {id: links[id] for id in others if id in links and links[id].connected}
        inside = store.relative_to(self.folder)
        progress, asked = _Progress("paused" if folder.paused else "busy"), set[str]()
        with contextlib.suppress(_Slow):  # as in a long scan
            if not folder.paused:
                progress = self._get("db/status", _Progress, folder=self.folder_id)
                found += self._faults(progress, inside)
                asked.add("")
                for id, link in online.items():
                    completion = self._get("db/completion", _Completion, folder=self.folder_id, device=id)
                    # A device that has just connected, or has just gone, is "unknown", and may still have its fault.
                    if completion.remote_state != "unknown":
                        own_folder = inside / layout.MACHINES / machine_id
                        found += self._faults_of_device(id, others[id], link, completion, own_folder)
                        asked.add(id)
        unknown = [f"syncthing/device/{id}" for id in others if id not in asked]
        unknown += [] if "" in asked else ["syncthing/error"]
        connected, disconnected = (sorted(map(others.__getitem__, ids)) for ids in (online, others.keys() - online))
        return found, unknown, SyncthingStatus(progress.state, progress.need_total_items, connected, disconnected)

    def _faults(self, progress: _Progress, store: Path) -> Iterator[Standstill]:
        if progress.state == "error":
            message = f"Syncthing has stopped the store's folder: {progress.error}."
            yield Standstill(self.folder, message, "Remove the cause, and rescan it in Syncthing.", "syncthing/error")
        elif progress.pull_errors:
            failures = self._get("folder/errors", _Failures, folder=self.folder_id).errors or ()
            if ours := [f for f in failures if Path(f.path).is_relative_to(store) and not _PASSING.search(f.error)]:
                more = f", nor {len(ours) - 1} more" if len(ours) > 1 else ""
                message = f"Syncthing cannot sync {ours[0].path}{more}: {ours[0].error}."
                remedy = "Free some space." if " space" in ours[0].error else "See the Failed Items in Syncthing."
                yield Standstill(self.folder, message, remedy, "syncthing/error")

    def _faults_of_device(
        self, id: str, name: str, link: _Connection, completion: _Completion, own_folder: Path
    ) -> Iterator[Standstill]:
        kind, long_ago = f"syncthing/device/{id}", time.time() - STUCK_AFTER_S
        if completion.remote_state in _REMOTE_STATES:
            fault, remedy = _REMOTE_STATES[completion.remote_state]
            yield Standstill(self.folder, f"Syncthing on {name} {fault}.", remedy, kind)
        elif completion.need_items and 0 < seconds_of(link.started_at) < long_ago:
            needed = self._get("db/remoteneed", _Needs, folder=self.folder_id, device=id, perpage="200").files or ()
            # This machine's own files are never put back with an old time, so that tells how long they have waited.
            if any(own_folder in Path(file.name).parents and seconds_of(file.modified) < long_ago for file in needed):
                message = f"Syncthing on {name} is connected, but does not fetch this machine's edits."
                remedy = "Look at the folder there: it may be Send Only, stopped, or out of space."
                yield Standstill(self.folder, message, remedy, kind)

    def _get(self, endpoint: str, shape: type[Answer], patience_s: float = _BUSY_S, /, **query: str) -> Answer:
        return self._decode(self._request("GET", endpoint, list(query.items()), patience_s)[0], shape)

    def _decode(self, body: bytes, shape: type[Answer]) -> Answer:
        try:
            return msgspec.json.decode(body, type=shape)
        except msgspec.DecodeError:
            raise Refusal(f"What answers at {self.address} is not Syncthing.", _AGAIN) from None

    def _request(
        self, method: str, endpoint: str, query: list[tuple[str, str]], patience_s: float
    ) -> tuple[bytes, str]:
        """The answer, and the id of its device.

        With http.client, which knows no proxy and follows no redirect, so the key cannot leave the machine.
        """
        host, port = loopback(self.address)
        try:
            connection = (
                http.client.HTTPSConnection(host, port, timeout=patience_s, context=self._trust())
                if self.certificate
                else http.client.HTTPConnection(host, port, timeout=patience_s)
            )
            try:
                connection.request(method, f"/rest/{endpoint}?{urlencode(query)}", headers={"X-API-Key": self.key})
                response = connection.getresponse()
                body = response.read()
            finally:
                connection.close()
        except (OSError, ValueError, http.client.HTTPException) as error:
            reason = error if isinstance(error, OSError) else type(error).__name__  # the others may quote the key
            refusal = _Slow if isinstance(error, TimeoutError) else Refusal
            remedy = "Start it. If it runs, run `onemind syncthing on` again, or `onemind syncthing off`."
            raise refusal(f"Syncthing does not answer at {self.address}: {reason}.", remedy) from None
        if response.status == http.HTTPStatus.NOT_FOUND and endpoint.startswith("config/folders"):
            raise Refusal(f"Syncthing no longer has the folder {self.folder}.", f"Share it there again. {_AGAIN}")
        if response.status != http.HTTPStatus.OK:
            raise Refusal(f"Syncthing turned the request down: {response.status} {response.reason}.", _AGAIN)
        return body, response.getheader("X-Syncthing-Id", "")

    def _trust(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False  # it is made out to the host's name, and we call by number
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.load_verify_locations(cadata=self.certificate)
        return context


def loopback(address: str) -> tuple[str, int]:
    """No name is ever looked up. An API that listens everywhere is called over loopback."""
    try:
        parts = urlsplit(f"//{address}")
        host = parts.hostname or "localhost"
        number = ipaddress.ip_address({"localhost": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host))
        if number.is_loopback and parts.port:
            return str(number), parts.port
    except ValueError:
        pass
    cause = f"Syncthing's API is at {address}, and OneMind sends its key only to a port on loopback."
    raise Refusal(cause, "Set Syncthing's GUI address to 127.0.0.1 and a port.")
