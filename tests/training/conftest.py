import logging

import pytest

from rbfhil.model.training.columns import TRAINING_LOG


@pytest.fixture
def messages(caplog, monkeypatch):
    """What training tells its user."""
    said = []
    handler = logging.Handler()
    handler.emit = lambda record: said.append(record.getMessage())
    monkeypatch.setattr(logging.getLogger(TRAINING_LOG), "handlers", [handler])
    caplog.set_level(logging.INFO, TRAINING_LOG)
    return said
