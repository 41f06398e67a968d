import gc
import os
from pathlib import Path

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
