import gc
import os
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Builds are kept between runs, but out of the user's own cache.
os.environ.setdefault("RBFHIL_CACHE", str(Path(__file__).parents[1] / "build" / "test-cache"))

# As the command does. Sweeping for garbage would be half of the time that Amaranth takes.
gc.set_threshold(200_000)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as `thorough` the cases of a test that its `in_ci` does not name."""
    for item in items:
        named = item.get_closest_marker("in_ci")
        if named and not any(fnmatchcase(item.callspec.id, case) for case in named.args):
            item.add_marker("thorough")
