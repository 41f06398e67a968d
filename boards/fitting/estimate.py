"""What a geometry will take of a part, worked out without synthesis."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

from rbfhil.boards.board import Resources
from rbfhil.boards.families.family import Family
from rbfhil.hdl.bench.engine.channels import SPARE_WORDS
from rbfhil.hdl.bench.engine.queue import tally_words
from rbfhil.hdl.bench.engine.scorer import tallies_in_block_ram
from rbfhil.hdl.datapath.storage import storage_plan
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import output_layout
from rbfhil.hdl.link.protocol import BUFFER_BYTES
from rbfhil.hdl.registers import DATA_BITS, QUEUED_BLOCKS
from rbfhil.model.faults.draws import DRIFT_INDEX_BITS
from rbfhil.model.numbers.formats import DEFAULT_BITS, DRIFT_BITS, power_tables

_LUT_RAM_DEPTH = 16
_CELLS_FOR_EACH_BIT = 2  # one to hold it and one to pick it out


class _Memories(NamedTuple):
    copies: int
    depth: int
    width: int
    #: Some must be block RAM. Others are read without a clock, and so cannot be.
    in_blocks: bool | None = None


def estimate(geometry: Geometry, family: Family) -> Resources:
    costs = family.cell_costs
    lane = costs.lane + costs.further_column * (geometry.inputs_per_cycle - 1)
    shared = costs.compact_base if geometry.compact else costs.base
    shared += costs.several_outputs * (geometry.outputs > 1)
    shared += costs.site_bit * geometry.sites.total.bit_length()
    shared += costs.further_channel * (len(geometry.channels) - 1) + costs.queue * geometry.queue
    # About half of the shared logic, such as the generator and the link, ignores the word size.
    scale = geometry.bits / DEFAULT_BITS
    lanes = geometry.protection.total_lanes(geometry.lanes)
    cells, rams = shared * (1 + scale) / 2 + lanes * lane * scale, 0

    for copies, depth, width, in_blocks in _memories(geometry):
        blocks = min(ceil(depth / d) * ceil(width / w) for d, w in family.ram_shapes)
        rows = ceil(depth / _LUT_RAM_DEPTH) if family.has_lut_ram else depth
        in_cells = rows * width * _CELLS_FOR_EACH_BIT
        if in_blocks is None:
            in_blocks = in_cells > blocks * family.cells_worth_a_ram
        if in_blocks:
            rams += copies * blocks
        else:
            cells += copies * in_cells
    return Resources(cells=ceil(cells), dsps=geometry.multipliers, rams=rams)


def _memories(geometry: Geometry) -> Iterator[_Memories]:
    bits, word, protection = geometry.bits, geometry.format.output_bits, geometry.protection
    columns, outputs = geometry.inputs_per_cycle, geometry.outputs

    yield _Memories(1, BUFFER_BYTES, 8)
    yield _Memories(2, 2**DRIFT_INDEX_BITS, DRIFT_BITS)
    yield _Memories(1, geometry.sites.total, bits, in_blocks=True)
    yield _Memories(columns, geometry.sample_words, bits)
    yield _Memories(1, geometry.sample_words, word)
    yield _Memories(1, geometry.sample_words, word + protection.announces)
    for channel in geometry.channels:
        for stored in storage_plan(channel, votes_on_bias=protection.votes_on_bias):
            yield _Memories(stored.count, stored.depth, stored.width, stored.in_block_ram or None)
    if geometry.queue:
        yield _Memories(1, QUEUED_BLOCKS, geometry.count_bits, in_blocks=True)
        yield _Memories(1, tally_words(geometry), DATA_BITS)
    tables = power_tables(geometry.format)
    for table in (tables.coarse, tables.correction):
        yield _Memories(
            protection.total_lanes(geometry.lanes), len(table), int(table.max()).bit_length()
        )
    if outputs > 1 and protection.announces:
        yield _Memories(1, outputs + SPARE_WORDS, output_layout(geometry).size)
    if outputs > 1:
        depth = 2 ** (outputs - 1).bit_length()
        for tally in (2 * word, geometry.count_bits, word + geometry.count_bits):
            yield _Memories(1, depth, tally, in_blocks=tallies_in_block_ram(geometry, tally))
        tolerance_and_sums = word + protection.channels * (2 * bits + geometry.units.bit_length())
        yield _Memories(1, depth, tolerance_and_sums, in_blocks=False)
