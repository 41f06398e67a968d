"""A back end with the design that it is to run, as a value that any worker can open."""

from dataclasses import dataclass

from rbfhil.hdl.geometry import Geometry
from rbfhil.model.campaign import Campaign
from rbfhil.running.backends import On
from rbfhil.running.openers import Opened


@dataclass(frozen=True)
class Device:
    """All that a worker needs to open a back end. A model has no geometry, and a board its own."""

    on: On
    geometry: Geometry | None = None

    @property
    def design(self) -> Geometry:
        assert self.geometry is not None
        return self.geometry

    def open(self) -> Opened:
        kind = self.on.kind
        assert kind.opener is not None
        return kind.opener(self.geometry, **{name: getattr(self.on, name) for name in kind.takes})


def device_for(on: On, campaign: Campaign) -> Device:
    """The device for `campaign`, with a design that holds its network if `on` needs one made."""
    if on.kind.design == "fitted":
        from rbfhil.boards.board import load_board
        from rbfhil.boards.fitting.choice import fit_geometry

        board = load_board(str(on.board))
        sizes = campaign.bits, campaign.lanes
        return Device(on, fit_geometry(campaign.network, board, *sizes, protect=campaign.protect))
    return Device(on, _simulated_geometry(campaign) if on.kind.design == "simulated" else None)


def _simulated_geometry(campaign: Campaign) -> Geometry:
    """Sizes are rounded up, so that one compiled simulator serves many networks."""

    def rounded(count: int, least: int = 1) -> int:
        return max(least, 1 << (count - 1).bit_length())

    sites, lanes = campaign.sites, campaign.lane_count
    return Geometry(
        campaign.bits,
        lanes,
        inputs_per_cycle=min(rounded(sites.inputs), 8),
        slots=rounded(-(-sites.units // lanes), least=128 // rounded(lanes)),
        inputs=rounded(sites.inputs),
        outputs=rounded(sites.outputs),
        sample_words=1024,
        protect=campaign.protect,
    )
