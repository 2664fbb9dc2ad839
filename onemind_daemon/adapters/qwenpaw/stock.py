"""Recognises the files that QwenPaw ships, in all their languages, from releases 1.1.0 to 2.2.2 and the installed one.

To add a release, add `fingerprint` of each file in `_NAMES` under `qwenpaw/agents/md_files`.
Those in the subfolders `qa` and `local` are specialists.
"""

from collections import ChainMap
from pathlib import Path

from onemind_daemon.adapters import installed
from onemind_daemon.adapters.base import Stock, fingerprint
from onemind_daemon.store import layout

_NAMES = (*layout.TOP_FILES, "CONTACTS.md", "HEARTBEAT.md", "MAIL_TRIAGE.md")
_TEMPLATES = """
03cba35a01b2 0887da5b1e3c 11cd0344b5c6 19908ffb2d0b 22e9f9cd432d 3b40f9b7c034 4a3f0638fe30 52bb22587c68 578419aa9fbb
5b776d1debd4 6197fbd290e8 6b1af04f0d56 6da1cb358b16 727f4a640b92 820c9d7c13bd 84340929b9aa 8b7f331515f2 99b2bdd26374
aa8f695d0a6d abe28f8906fd cf55aff45281 d2d633ec0c76 d835188f0acf db9699a36b72 df04ec6b9923 e4cf76664be9 f479ea9ae5e6
f9ecd3b3681d fe217fc21d3d 04f98e0416fc 0d9d65552d66 2063ee3d5225 6db8009febef 7a0dfa143527 a07059c21e32 bcbeb1500d7e
c0c56f4a8d70 c2644ab3981e ece28e46e6d5 f699e760395a
"""
_SPECIALISTS = """
0531b0e3aa82 08f9b7eee3e3 1855ab3a3d20 1d008fd25480 2005ca4511a3 213ac763f9f4 2f41b2d11818 3aad96e977ee 4568b9616650
54c7f76926e8 59ff3e49ad1e 7b32c4eb3d07 997d53916140 a1179e109990 aa337facb9a7 aa94b2fcbd20 c4efbeddff2b d2eee36216ef
ee888f3a5b03 f21d5d9a2496
"""
_STOCK = dict.fromkeys(_TEMPLATES.split(), Stock.TEMPLATE) | dict.fromkeys(_SPECIALISTS.split(), Stock.SPECIALIST)


def stock_of(name: str, data: bytes) -> Stock | None:
    return _STOCK.get(key := fingerprint(data)) or _installed().get(key) if name in _NAMES else None


def _installed() -> ChainMap[str, Stock]:
    """A rebuilt machine may have a QwenPaw that is newer than this list, or get one while the daemon runs."""
    environments = [Path.home() / ".qwenpaw/venv", *(each.parent for each in installed.folders_of_command("qwenpaw"))]
    folders = (each / "qwenpaw/agents/md_files" for each in installed.python_packages(environments))
    return ChainMap(*installed.read_each(folders, _texts_in))


def _texts_in(folder: Path) -> dict[str, Stock]:
    files = (file for file in folder.rglob("*.md") if file.name in _NAMES)
    return {fingerprint(f.read_bytes()): Stock.TEMPLATE if f.parents[1] == folder else Stock.SPECIALIST for f in files}
