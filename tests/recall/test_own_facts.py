"""Who a remembered fact is credited to."""

import pytest

from onemind_daemon.tools.facts import with_fact
from tests.support.command import Pair, write
from tests.support.mishaps import holding
from tests.support.world import read

HERMES = "## Noted by hermes\n- Has a cat <!-- hermes:3fa91c07 -->"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (HERMES, f"- new\n\n{HERMES}"),
        (f"- old\n\n{HERMES}", f"- old\n- new\n\n{HERMES}"),
        (f"# Memory\n{HERMES}\n\n## Noted by health", f"# Memory\n- new\n\n{HERMES}\n\n## Noted by health"),
        (f"{HERMES}\n\n## Home\n- old", f"{HERMES}\n\n## Home\n- old\n- new"),
        (f"```\n{HERMES}\n```", f"```\n{HERMES}\n```\n- new"),
    ],
)
def test_a_new_fact_is_not_put_under_hermess_name(before, after):
    assert with_fact(before.split("\n"), "new", "") == after.split("\n")


def test_the_user_corrects_the_memory_in_their_own_name(hosts):
    pair = Pair(hosts, {"MEMORY.md": "- Lives in Lisbon\n- Edits in vim\n"})
    desk = pair.desk
    desk.run("team", "write", "health", "- Sleeps badly", "--agent", "ann")
    desk.run("remember", "Lives in Porto", "--replaces", "Lisbon"), desk.run("retract", "vim")
    desk.run("remember", "Has a balcony"), desk.run("remember", "Sleeps well", "--replaces", "Sleeps badly")
    pair.settle()
    assert pair.agreed("MEMORY.md") == "- Lives in Porto\n- Has a balcony\n"
    assert {(line["machine"], line["agent"] or "") for line in pair.laptop.json("blame", "MEMORY.md")} == {("desk", "")}
    assert "Sleeps well" in read(pair.bob / "team-context/health.md") and pair.laptop.json("conflicts") == []


def test_the_users_token_is_refused(host):
    write(host.store / "MEMORY.md", "- Lives in Lisbon\n"), host.run("sync")
    token = "ghp_" + "aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5"
    for words in ([token], [token, "--replaces", "Lisbon"], ["Deploys", "--section", token]):
        assert "a token or a key" in host.refused("remember", *words)
    assert holding(host.store, token) == [] and "--agent" in host.refused("remember", "Uses tabs", "--project")
