import logging

import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def write(contents, encoding="utf-8"):
        path = tmp_path / "data.csv"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode(encoding))
        return path

    return write


@pytest.fixture
def said(caplog, monkeypatch):
    """The log, also after a command has sent it elsewhere."""
    monkeypatch.setattr(logging.getLogger("rbfhil"), "propagate", True)
    caplog.set_level(logging.INFO, "rbfhil")
    return caplog
