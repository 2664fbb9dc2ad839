"""Short storms over real sync clients, a real mount and Wine. `python -m tests.storms` runs longer ones."""

import pytest

from tests.storms.storm import Storm

pytestmark = pytest.mark.real


@pytest.mark.parametrize("client", ["unison", "bisync"])
def test_a_storm_keeps_every_edit_once_and_leaves_no_conflict_copy(tmp_path, client):
    # While the machines are apart both change MEMORY.md, so the client has to make conflict copies.
    result = Storm(client, edits=30, seconds=6, partition=True).run(root := tmp_path.resolve())
    assert not result.faults, str(result)
    assert any("merged conflict copy" in log.read_text("utf-8") for log in root.glob("m?/onemind/**/*.log*"))


def weather(tmp_path, client, **options):
    result = Storm(client, edits=30, seconds=6, **options).run(tmp_path.resolve())
    assert not result.faults, str(result)


def test_a_nas_doubles_nothing(tmp_path):
    weather(tmp_path, "sshfs", attach=("mirror", "mirror"))


def test_windows_and_linux_share_a_store(tmp_path):
    weather(tmp_path, "one-folder", hosts=("native", "wine"), attach=("mirror",))


def test_files_that_are_evicted_at_random_lose_nothing(tmp_path):
    weather(tmp_path, "lossy", hosts=("on-demand", "on-demand"))
