import pytest

from tallybayes.files.formats import text


@pytest.fixture
def save(tmp_path):
    """Write text or bytes, exactly as given, and return the path."""

    def save(content, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few hundred rows span many batches."""
    monkeypatch.setattr(text, "BLOCK_BYTES", 256)
