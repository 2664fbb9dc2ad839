"""The API of a Syncthing on this machine. It is used only after `onemind syncthing on`, and only over loopback."""

import http.client
import ipaddress
import ssl
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, urlencode, urlsplit

import msgspec
from msgspec import Struct

from onemind_daemon.adoption.syncthing_config import SyncthingConfig
from onemind_daemon.daemon.presence import SyncthingStatus
from onemind_daemon.disk import own_files
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home
from onemind_daemon.store.settings import Version1, parse
from onemind_daemon.text.lenient_json import Unparsable

Answer = TypeVar("Answer")

_AGAIN = "Run `onemind syncthing on` again, or `onemind syncthing off`."
_ANSWER_S, _SCAN_S = 2.0, 30.0


class _Device(Struct):
    deviceID: str
    name: str = ""


class _Folder(Struct):
    devices: list[_Device]
    paused: bool = False


class _Connection(Struct):
    connected: bool


class _Connections(Struct):
    connections: dict[str, _Connection]


class _System(Struct):
    myID: str


class _Progress(Struct, rename="camel"):
    state: str
    need_total_items: int = 0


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
        certificate = config.file.with_name("https-cert.pem").read_text() if config.tls else ""
        return cls(config.address, config.key, config.folders[folder], str(folder), certificate)

    @classmethod
    def load(cls, home: Home, store: Path) -> "Syncthing | None":
        """None unless the user has opted in."""
        try:
            syncthing = parse(home.syncthing.read_bytes(), cls)
        except FileNotFoundError:
            return None
        except (OSError, Unparsable) as error:
            raise Refusal(f"{home.syncthing.name} cannot be read: {error}.", _AGAIN) from None
        if not store.is_relative_to(syncthing.folder):
            raise Refusal(f"The store has left Syncthing's folder {syncthing.folder}.", _AGAIN)
        return syncthing

    def save(self, home: Home) -> None:
        own_files.write(home.syncthing, msgspec.json.format(msgspec.json.encode(self)) + b"\n", 0o600)

    def scan(self, locations: Iterable[Path]) -> None:
        inside = sorted({location.relative_to(self.folder).as_posix() for location in locations})
        parts = [] if "." in inside else [("sub", part) for part in inside]
        self._request("POST", "db/scan", [("folder", self.folder_id), *parts], _SCAN_S)

    def status(self) -> SyncthingStatus:
        folder = self._get(f"config/folders/{quote(self.folder_id, safe='')}", _Folder)
        names = {each.deviceID: each.name or each.deviceID[:7] for each in self._get("config/devices", list[_Device])}
        links = self._get("system/connections", _Connections).connections
        others = {device.deviceID for device in folder.devices} - {self._get("system/status", _System).myID}
        online = {device for device in others if device in links and links[device].connected}
        progress = _Progress("paused") if folder.paused else self._get("db/status", _Progress, folder=self.folder_id)
        connected, disconnected = (sorted(names.get(id, id) for id in ids) for ids in (online, others - online))
        return SyncthingStatus(progress.state, progress.need_total_items, connected, disconnected)

    def _get(self, endpoint: str, shape: type[Answer], **query: str) -> Answer:
        try:
            return msgspec.json.decode(self._request("GET", endpoint, list(query.items()), _ANSWER_S), type=shape)
        except msgspec.DecodeError as error:
            raise Refusal(f"What answers at {self.address} is not Syncthing: {error}.", _AGAIN) from None

    def _request(self, method: str, endpoint: str, query: list[tuple[str, str]], patience_s: float) -> bytes:
        """With http.client, which knows no proxy and follows no redirect, so the key cannot leave the machine."""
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
            raise Refusal(f"Syncthing does not answer at {self.address}: {reason}.", f"Start it. {_AGAIN}") from None
        if response.status != http.HTTPStatus.OK:
            raise Refusal(f"Syncthing turned the request down: {response.status} {response.reason}.", _AGAIN)
        return body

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
