"""Whom QwenPaw lets in. A channel that is on is open to anyone, unless its access control is on too."""

from pathlib import Path
from typing import Any

from onemind_daemon.adapters.audience import ANYONE, Admitted, is_on, people_in, settings_in
from onemind_daemon.text.json_edits import value_at

_AGENT, _APPROVED = "agent.json", "access_control.json"
_ONE_GATE = ("imessage", "mattermost", "mqtt", "sip", "voice", "xiaoyi")
"""These mark no message as a group's, so the rule for direct messages decides for all."""
_CAN_BE_MUTED = ("matrix", "slack")
"""Every channel has the keys `dm_disabled` and `group_disabled`, but only these heed them."""


def files(workspace: Path) -> list[Path]:
    return [workspace / _AGENT, workspace / _APPROVED]


def admitted(workspace: Path) -> Admitted:
    found = {}
    for name, channel in value_at(settings_in(workspace / _AGENT), ["channels"], {}).items():
        if name != "console" and channel and is_on(channel.get("enabled")):
            found[name] = _people(workspace, name, channel)
    return found


def _people(workspace: Path, name: str, channel: dict[str, Any]) -> set[str]:
    policies = {_policy(name, channel, kind) for kind in (("dm",) if name in _ONE_GATE else ("dm", "group"))}
    if policies - {"allowlist", "disabled"}:
        return {ANYONE}
    if "allowlist" not in policies:
        return set()
    approved = settings_in(workspace / _APPROVED).get(name, {}).get("whitelist")
    return people_in(approved) | people_in(channel.get("allow_from")) | people_in(channel.get("group_allow_from"))


def _policy(name: str, channel: dict[str, Any], kind: str) -> str:
    """`dm_policy` and `group_policy` are the older keys, and give way to the newer ones."""
    older = channel.get(f"{kind}_policy")
    if name in _CAN_BE_MUTED and is_on(channel.get(f"{kind}_disabled", older == "disabled")):
        return "disabled"
    return "allowlist" if is_on(channel.get(f"access_control_{kind}", older == "allowlist")) else "open"
