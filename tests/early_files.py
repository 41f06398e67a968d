"""Checking the files of earlier releases, and making those that tests/released does not hold."""

import json

import pytest


def assert_holds(found, expected):
    """Every stored key keeps its value, though later releases may add keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for one, other in zip(found, expected, strict=True):
            assert_holds(one, other)
    else:
        assert found == (pytest.approx(expected) if isinstance(expected, float) else expected)


def as_version_1(checkpoint, **campaign):
    """Rewrite a checkpoint in place. `campaign` adds to what it records of its campaign."""
    document = json.loads(checkpoint.read_text())
    identity = document["identity"] | campaign
    del identity["tolerances"]
    kept = {key: document[key] for key in ("format", "state", "state_digest")}
    checkpoint.write_text(json.dumps(kept | {"version": 1, "campaign": identity}))


def edit_result(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))
