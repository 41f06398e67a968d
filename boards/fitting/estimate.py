"""What a design will take of a part, worked out without synthesis."""

from collections.abc import Iterable, Iterator
from math import ceil

from rbfhil.boards.board import Resources
from rbfhil.boards.families.family import Family
from rbfhil.hdl.bench.engine.channels import SPARE_WORDS
from rbfhil.hdl.bench.engine.queue import tally_words
from rbfhil.hdl.bench.engine.scorer import tallies_in_block_ram
from rbfhil.hdl.datapath.storage import Memories, datapath_memories
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.hdl.layouts import output_layout
from rbfhil.hdl.link.protocol import BUFFER_BYTES
from rbfhil.hdl.registers import DATA_BITS, QUEUED_BLOCKS
from rbfhil.model.faults.draws import DRIFT_INDEX_BITS
from rbfhil.model.numbers.formats import DEFAULT_BITS, DRIFT_BITS

#: For a load port or the fault registers.
_PORT_CELLS = 600
#: The most that synthesis makes of a multiplier that is too wide for one.
_WIDE_DSPS = 4
_LUT_RAM_DEPTH = 16
_CELLS_FOR_EACH_BIT = 2  # one to hold it and one to pick it out


def estimate(geometry: Geometry, family: Family) -> Resources:
    costs = family.cell_costs
    lane = costs.of_lane(geometry.inputs_per_cycle)
    shared = costs.compact_base if geometry.compact else costs.base
    shared += costs.several_outputs * (geometry.outputs > 1)
    shared += costs.site_bit * geometry.sites.total.bit_length()
    shared += costs.further_channel * (len(geometry.channels) - 1) + costs.queue * geometry.queue
    # About half of the shared logic, such as the generator and the link, ignores the word size.
    scale = geometry.bits / DEFAULT_BITS
    lanes = geometry.protection.total_lanes(geometry.lanes)
    cells = shared * (1 + scale) / 2 + lanes * lane * scale
    return _with_memories(cells, geometry.multipliers, _memories(geometry), family)


def estimate_core(spec: CoreSpec, family: Family) -> Resources:
    """The same for an exported core."""
    costs, geometry = family.cell_costs, spec.geometry
    lane = costs.of_lane(geometry.inputs_per_cycle)
    channel = spec.control_cells + _PORT_CELLS * (spec.loadable or spec.fault_registers)
    cells = spec.total_lanes * lane + spec.protection.channels * channel
    dsps = fewest_dsps(spec, family) * (_WIDE_DSPS if geometry.bits > family.multiplier_bits else 1)
    return _with_memories(cells * geometry.bits / DEFAULT_BITS, dsps, spec.memories(), family)


def fewest_dsps(spec: CoreSpec, family: Family) -> int:
    """Exact, unless the words are wider than the family's multipliers."""
    return ceil(spec.multipliers / (2 if spec.geometry.bits <= family.half_multiplier_bits else 1))


def _with_memories(
    cells: float, dsps: int, memories: Iterable[Memories], family: Family
) -> Resources:
    rams = 0
    for copies, depth, width, in_blocks in memories:
        blocks = min(ceil(depth / d) * ceil(width / w) for d, w in family.ram_shapes)
        rows = ceil(depth / _LUT_RAM_DEPTH) if family.has_lut_ram else depth
        in_cells = rows * width * _CELLS_FOR_EACH_BIT
        if in_blocks is None:
            in_blocks = in_cells > blocks * family.cells_worth_a_ram
        if in_blocks:
            rams += copies * blocks
        else:
            cells += copies * in_cells
    return Resources(cells=ceil(cells), dsps=dsps, rams=rams)


def _memories(geometry: Geometry) -> Iterator[Memories]:
    bits, word, protection = geometry.bits, geometry.format.output_bits, geometry.protection
    columns, outputs = geometry.inputs_per_cycle, geometry.outputs

    yield Memories(1, BUFFER_BYTES, 8)
    yield Memories(2, 2**DRIFT_INDEX_BITS, DRIFT_BITS)
    yield Memories(1, geometry.sites.total, bits, in_blocks=True)
    yield Memories(columns, geometry.sample_words, bits)
    yield Memories(1, geometry.sample_words, word)
    yield Memories(1, geometry.sample_words, word + protection.announces)
    for channel in geometry.channels:
        yield from datapath_memories(channel, votes_on_bias=protection.votes_on_bias)
    if geometry.queue:
        yield Memories(1, QUEUED_BLOCKS, geometry.count_bits, in_blocks=True)
        yield Memories(1, tally_words(geometry), DATA_BITS)
    if outputs > 1 and protection.announces:
        yield Memories(1, outputs + SPARE_WORDS, output_layout(geometry).size)
    if outputs > 1:
        depth = 2 ** (outputs - 1).bit_length()
        for tally in (2 * word, geometry.count_bits, word + geometry.count_bits):
            yield Memories(1, depth, tally, in_blocks=tallies_in_block_ram(geometry, tally))
        tolerance_and_sums = word + protection.channels * (2 * bits + geometry.units.bit_length())
        yield Memories(1, depth, tolerance_and_sums, in_blocks=False)
