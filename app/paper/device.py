"""The experiment's simulator or board, which is compiled while the models run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rbfhil.comparison import open_device
from rbfhil.hdl.tools.background import in_background
from rbfhil.model.campaign import Campaign
from rbfhil.paper.sine import sine_network, sine_test_set
from rbfhil.running.backends import On
from rbfhil.running.runner import Runner
from rbfhil.sim.tools import COMPILER


@contextmanager
def opening_device(on: str | On) -> Iterator[Callable[[], Runner]]:
    """Yield a function that waits until `on` is ready. What is missing is refused at once."""
    campaign = Campaign(sine_network(), *sine_test_set())
    with open_device(on) as device:

        def start() -> None:
            with device.lend(campaign):
                pass

        # Only `cxxrtl` is slow to build and then belongs to no thread or process.
        if device.on.backend != "cxxrtl":
            start()
            yield lambda: device
            return
        COMPILER.require()
        with in_background(start) as wait:

            def when_ready() -> Runner:
                wait()
                return device

            yield when_ready
