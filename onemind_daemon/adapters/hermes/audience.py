"""Whom Hermes's gateway lets in: nobody, but for allow lists, paired people and the flags that allow all."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onemind_daemon.adapters.audience import ANYONE, Admitted, is_on, people_in, settings_in
from onemind_daemon.adapters.hermes.config import load
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.json_edits import value_at

_PAIRING_FOLDERS, _APPROVED = ("platforms/pairing", "pairing"), "-approved.json"
_EVERY_PLATFORM = "gateway"
_CREDENTIALS = {
    "bluebubbles": "BLUEBUBBLES_SERVER_URL",
    "dingtalk": "DINGTALK_CLIENT_ID",
    "discord": "DISCORD_BOT_TOKEN",
    "email": "EMAIL_ADDRESS",
    "feishu": "FEISHU_APP_ID",
    "matrix": "MATRIX_HOMESERVER",
    "mattermost": "MATTERMOST_TOKEN",
    "qqbot": "QQ_APP_ID",
    "signal": "SIGNAL_ACCOUNT",
    "slack": "SLACK_BOT_TOKEN",
    "sms": "TWILIO_ACCOUNT_SID",
    "telegram": "TELEGRAM_BOT_TOKEN",
    "wecom": "WECOM_BOT_ID",
    "wecom_callback": "WECOM_CALLBACK_CORP_ID",
    "weixin": "WEIXIN_TOKEN",
    "whatsapp": "WHATSAPP_ENABLED",
    "whatsapp_cloud": "WHATSAPP_CLOUD_ACCESS_TOKEN",
    "yuanbao": "YUANBAO_APP_ID",
}
"""The variable that turns each platform on."""
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export +)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(.*?)(?:\s#.*)?$)""", re.M)
_GRANT = re.compile(
    r"(\w+?)_((?:dm_|group_)?allow(?:ed_users|_from)|allow_all_users|allowed_roles|group_allowed_chats)"
)
"""A variable or a key, in lower case, that lets someone in: its platform, and what it grants."""
_WHOLE_GROUPS = {("qqbot", "group_allowed_users"), ("signal", "group_allowed_users")}
"""In spite of their names, these list groups."""


def files(home: Path) -> list[Path]:
    """A pairing folder changes when its first person is approved."""
    folders = [home / folder for folder in _PAIRING_FOLDERS]
    return [home / ".env", home / "config.yaml", home / "gateway.json", *folders, *_pairing_files(home)]


def admitted(home: Path) -> Admitted:
    """A platform that lets someone in counts as on, since its token may come from the gateway's own environment."""
    variables, sections = _variables(home), list(_sections(home))
    found: defaultdict[str, set[str]] = defaultdict(set)
    found.update({name: set() for name, key in _CREDENTIALS.items() if variables.get(key, "false") != "false"})
    found.update({name: set() for name, section in sections if is_on(section.get("enabled"))})
    settings = [*variables.items()]
    settings += [(f"{name}_{key}", value) for name, section in sections for key, value in _flattened(section)]
    for key, value in settings:
        if match := _GRANT.fullmatch(key.lower()):
            name = "qqbot" if match[1] == "qq" else match[1]
            if people := _granted(name, match[2], value):
                found[name] |= people
    for file in _pairing_files(home):
        if people := people_in(settings_in(file)):
            found[file.name.removesuffix(_APPROVED)] |= people
    everywhere = found.pop(_EVERY_PLATFORM, set())
    if everywhere and not found:
        return {_EVERY_PLATFORM: everywhere}
    return {name: people | everywhere for name, people in found.items()}


def _granted(platform: str, grant: str, value: Any) -> set[str]:
    if grant == "allow_all_users":
        return {ANYONE} if is_on(value) else set()
    people = people_in(value)
    names_groups = grant in ("allowed_roles", "group_allowed_chats") or (platform, grant) in _WHOLE_GROUPS
    is_group_id = platform == "telegram" and any(person.startswith("-") for person in people)
    return {ANYONE} if people and (names_groups or is_group_id) else people


def _pairing_files(home: Path) -> list[Path]:
    return [file for folder in _PAIRING_FOLDERS for file in sorted((home / folder).glob(f"*{_APPROVED}"))]


def _text(file: Path) -> str:
    try:
        return decode(file.read_bytes())[0]
    except FileNotFoundError:
        return ""


def _variables(home: Path) -> dict[str, str]:
    assigned = {name: "".join(values).strip() for name, *values in _ASSIGNMENT.findall(_text(home / ".env"))}
    return {name: value for name, value in assigned.items() if value}


def _sections(home: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each platform's settings, from all the places where Hermes looks for them."""
    config = load(_text(home / "config.yaml"))
    for holder in (config, value_at(config, ["gateway"], {}), settings_in(home / "gateway.json")):
        usual = {name: holder.get(name) for name in _CREDENTIALS}
        for name, section in (*usual.items(), *value_at(holder, ["platforms"], {}).items()):
            if isinstance(section, dict):
                yield name, section
    # Hermes puts plain top-level keys into its environment.
    yield from ((_EVERY_PLATFORM, {key[8:]: value}) for key, value in config.items() if str(key)[:8] == "GATEWAY_")


def _flattened(section: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Also the keys under `extra`, and those of single groups."""
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _flattened(value)
        else:
            yield str(key), value
