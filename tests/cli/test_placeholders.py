"""Setting a placeholder, and what agents are told of the values."""

import json

from tests.support.command import write
from tests.support.mishaps import holding, set_in_manifest
from tests.support.world import read

KEY = "/k9Xw2Lq8Zr4Tn6Vb1Mc3Hd5"


def test_status_names_a_missing_value_and_one_command_sets_it(host):
    ann = host.add("ann")
    write(host.store / "config/tools.json", '{"root": "{PROJECTS}/site", "maps": "{MAPS}"}\n')
    set_in_manifest(host, shares=[{"from": "config/tools.json", "to": "{WORKSPACE}/tools.json", "render": True}])
    host.run("sync", expect=1)
    assert "`onemind placeholder set PROJECTS VALUE`" in host.run("status", expect=1).stdout
    assert "{MAPS}" in host.run("placeholder", "set", "PROJECTS", "~/work").stdout
    assert not (ann / "tools.json").exists()

    host.run("placeholder", "set", "{MAPS}", stdin=f"{KEY}\n")
    assert json.loads(read(ann / "tools.json")) == {"root": f"{host.user}/work/site", "maps": KEY}
    assert {"name": "MAPS", "value": None} in host.json("placeholder", "list")
    assert not holding(host.store, KEY)
    assert "{MAPS}" in host.run("placeholder", "unset", "MAPS").stdout
    assert KEY in read(ann / "tools.json")
    assert "onemind init" in host.refused("placeholder", "set", "CLOUD", "/elsewhere")


def test_the_briefing_gives_the_folders_that_shared_text_names_and_only_to_the_user(host):
    host.add("ann")
    for name, value in {"PROJECTS": "/srv/work", "UNUSED": "/srv/unused", "MAPS": KEY, "PIN": "4711"}.items():
        host.run("placeholder", "set", name, value)
    write(host.store / "MEMORY.md", "- Reports go to {CLOUD}/reports, code to {PROJECTS}. Use {MAPS} and {PIN}.\n")
    host.run("sync")
    told = [line for line in host.run("brief", "--agent", "ann").stdout.splitlines() if line.startswith("> {")]
    assert told == [f"> {{CLOUD}} is {host.store}", "> {PROJECTS} is /srv/work"]
    assert "/srv/work" not in host.run("brief", "--agent", "ann", "--channel", "telegram", "--chat", "-100").stdout
