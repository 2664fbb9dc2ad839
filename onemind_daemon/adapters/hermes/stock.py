"""Recognises the SOUL.md with which Hermes seeds a profile."""

from pathlib import Path

from onemind_daemon.adapters import installed
from onemind_daemon.adapters.base import fingerprint
from onemind_daemon.adapters.hermes import program

_KNOWN = {"2765a846e1bb", "82fa3438d86f", "6bc146a50e8f", "36c1f5a2e92c", "731f9a403cdc", "f7f66960df0a"}
"""The texts of hermes_cli/default_soul.py: three of release 0.19.0, and later ones from its repository."""


def is_stock_soul(data: bytes) -> bool:
    if (key := fingerprint(data)) in _KNOWN:
        return True
    return any(key in souls for souls in installed.read_each(program.files("hermes_cli/default_soul.py"), souls_in))


def souls_in(module: Path) -> set[str]:
    """Today's default, and the earlier ones that it lists. The installer for Windows writes them in ASCII."""
    values = (value for name, value in program.constants_in(module).items() if "SOUL" in name)
    texts = [each for value in values for each in (value if isinstance(value, list) else [value])]
    return {
        fingerprint(text.replace("—", dash).encode()) for text in texts if isinstance(text, str) for dash in ("—", "--")
    }
