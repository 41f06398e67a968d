"""A lane whose products take turns on one multiplier, which makes it a few times slower."""

from dataclasses import dataclass
from itertools import count

from rbfhil.hdl.datapath.lane import lane_timing
from rbfhil.hdl.geometry import Geometry, Shape
from rbfhil.model.numbers.sites import Sites


@dataclass(frozen=True)
class FoldedGeometry(Geometry):
    """Its slots last until no two products ask for the multiplier in the same cycle."""

    folded = True

    @property
    def lane_multipliers(self) -> int:
        """The further inputs of a beat keep their own."""
        return self.inputs_per_cycle

    @property
    def largest_shape(self) -> Shape:
        return super().largest_shape._replace(last_phase=self._slot_cycles - 1)

    def shape(self, sites: Sites, bias_shift: int = 0) -> Shape:
        return super().shape(sites, bias_shift)._replace(last_phase=self._slot_cycles - 1)

    @property
    def _slot_cycles(self) -> int:
        timing = lane_timing(self)
        turns = [timing.columns - beat for beat in range(self.beats)] + [timing.scaling]
        turns += [timing.load_hidden + output for output in range(self.outputs)]
        return next(n for n in count(len(turns)) if len({t % n for t in turns}) == len(turns))
