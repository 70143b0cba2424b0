import pytest


@pytest.fixture(autouse=True)
def in_own_directory(tmp_path, monkeypatch):
    """Paths in these tests are relative, and so are those that the command prints."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
