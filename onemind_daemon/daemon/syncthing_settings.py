"""What Syncthing's settings show: with several of them it carries nothing, and calls its folder up to date."""

from collections.abc import Iterator
from pathlib import Path

from onemind_daemon.adoption.syncthing_config import Sharing, usual_configs
from onemind_daemon.adoption.syncthing_ignores import FILE, line_that_ignores
from onemind_daemon.errors import Standstill
from onemind_daemon.store import layout
from onemind_daemon.store.machines import CARD

_ONE_WAY = {
    "receiveonly": "Receive Only, so no edit leaves this machine",
    "sendonly": "Send Only, so no edit reaches this machine",
    "receiveencrypted": "Receive Encrypted, so no edit leaves this machine",
}
_SAMPLES = (CARD, f"{layout.JOURNALS[-1]}/1-a.jsonl", f"{layout.JOURNALS[-1]}/1-a.jsonl.gz", "blobs/a")
"""One of each kind of file in which this machine's edits travel."""


def standstills_in_files(folder: Path, store: Path, machine_id: str) -> list[Standstill]:
    """What can be told without the API, which only `onemind syncthing on` allows."""
    configs = [config for config in usual_configs() if folder in config.sharing]
    running = next((config for config in configs if not config.is_stopped()), None)
    if configs and not running:
        remedy = f"Start it. If it no longer carries the store, delete {folder / '.stfolder'}."
        return [Standstill(str(folder), "Syncthing is not running.", remedy, "syncthing")]
    sharing = running.sharing[folder] if running else Sharing()
    return list(standstills_in_settings(folder, sharing, store, machine_id))


def standstills_in_settings(folder: Path, sharing: Sharing, store: Path, machine_id: str) -> Iterator[Standstill]:
    def standstill(kind: str, message: str, remedy: str) -> Standstill:
        return Standstill(str(folder), message, remedy, f"syncthing/{kind}")

    if sharing.is_paused:
        yield standstill("paused", "The store's folder is paused in Syncthing.", "Resume it there.")
    if way := _ONE_WAY.get(sharing.type):
        # "Revert Local Changes" is the button that Syncthing offers, and it would delete what was saved here.
        remedy = "Set its Folder Type to Send & Receive. Do not revert or override the changes."
        yield standstill("one way", f"Syncthing's folder is {way}.", remedy)
    if sharing.devices == 0:
        message = "Syncthing shares the store's folder with no other device."
        yield standstill("no devices", message, "Add your other machines under the folder's Sharing.")
    elif sharing.devices == sharing.paused_devices:
        message = "Every device that shares the store's folder is paused in Syncthing."
        yield standstill("devices paused", message, "Resume them there.")
    own = (store.relative_to(folder) / layout.MACHINES / machine_id).as_posix()
    if line := line_that_ignores(folder, [f"{own}/{sample}" for sample in _SAMPLES]):
        message = f"Syncthing leaves out the store or its history, because of the line `{line}` in {FILE}."
        pattern = f"!/{store.relative_to(folder).as_posix()}" if store != folder else f"!/{layout.OWN}"
        yield standstill("ignored", message, f"Remove that line from {folder / FILE}, or put `{pattern}` above it.")
