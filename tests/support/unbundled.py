"""For tests that name every skill that they expect, whatever ships with OneMind."""

import pytest

from onemind_daemon.catalog import shelf


@pytest.fixture(autouse=True)
def no_bundled_skills(monkeypatch, tmp_path):
    monkeypatch.setattr(shelf, "BUNDLED", tmp_path / "bundled")
