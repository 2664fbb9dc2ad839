"""Short storms over the real Unison and rclone. `python -m tests.storms` runs longer ones."""

import pytest

from tests.storms.storm import Storm

pytestmark = pytest.mark.real


@pytest.mark.parametrize("client", ["unison", "bisync"])
def test_a_storm_keeps_every_edit_once_and_leaves_no_conflict_copy(tmp_path, client):
    # While the machines are apart both change MEMORY.md, so the client has to make conflict copies.
    result = Storm(client, edits=30, seconds=6, partition=True).run(root := tmp_path.resolve())
    assert not result.faults, str(result)
    assert any("merged conflict copy" in log.read_text("utf-8") for log in root.glob("m?/onemind/**/*.log*"))
