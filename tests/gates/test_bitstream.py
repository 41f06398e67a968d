"""The bits of a routed ECP5, against the bitstream that ecppack writes for it."""

import shutil

import numpy as np
import pytest
from gates.cores import tiny

from rbfhil.boards.board import load_part
from rbfhil.boards.families.family import flow_of
from rbfhil.boards.fitting.core import flow_for
from rbfhil.sim.gates.effects import Effect
from rbfhil.sim.gates.routed.design import is_port_alone
from rbfhil.sim.gates.routed.ecp5 import fabric_of
from rbfhil.sim.gates.routed.ecp5_bits import multiplexers_in_use
from rbfhil.sim.gates.routed.trellis import labels_in, offsets, type_of

pytestmark = pytest.mark.slow

#: Frames, their bits, and the bits that pad each, from Lattice's guide to configuration.
DIES = {"ulx3s-25f": (7562, 592, 0), "ulx3s-45f": (9470, 846, 2)}


def packed(folder, board, scratch):
    """The configuration's bits, shaped (frames, bits)."""
    shutil.copy(folder / "rbfhil.config", scratch)
    flow_of(load_part(board)).pack.tool.run(["rbfhil.config", "plain.bit"], scratch)
    stream, (frames, bits, padding) = (scratch / "plain.bit").read_bytes(), DIES[board]
    # The last frame comes first, from its last bit down. A checksum and a spare byte follow each.
    command, size = b"\x82\x91" + frames.to_bytes(2), (bits + padding) // 8
    data = np.frombuffer(stream, np.uint8, frames * (size + 3), stream.index(command) + 4)
    return np.unpackbits(data.reshape(frames, -1)[:, :size], axis=1)[::-1, ::-1][:, :bits]


@pytest.fixture(
    scope="module",
    params=[
        ("none", "ulx3s-25f"),
        ("correct", "ulx3s-25f"),
        ("none", "ulx3s-45f"),
    ],
    ids=str,
)
def routed(request, tmp_path_factory):
    protect, board = request.param
    core = tiny(protect=protect)
    folder, _ = flow_for(core.verilog, "rbf_core", load_part(board))[0].place_and_route()
    fabric = fabric_of(folder, core.netlist)
    for placed in fabric.design.cells:
        (fabric.port if is_port_alone(placed) else fabric.cell)(placed)
    return core.routed(board), fabric, packed(folder, board, tmp_path_factory.mktemp("pack"))


def test_every_multiplexer_in_use_has_the_bits_that_it_is_taken_to_have(routed):
    core, fabric, bitstream = routed
    modes, checked = {*map(tuple, core.netlist.configuration.addresses["mode"].tolist())}, 0
    for tile, sink, pattern in multiplexers_in_use(fabric):
        for label in labels_in(pattern, *type_of(tile).multiplexers[sink].values()):
            frame, bit = offsets(label)
            address = tile.frame + frame, tile.bit + bit
            # A carry takes over the bit that otherwise selects the wide multiplexer.
            if not (sink.name.startswith("F") and address in modes and label not in pattern):
                assert bitstream[address] == (label in pattern), (tile, sink, label)
                checked += 1
    assert checked > len(core.netlist.configuration.bits["routing"]) * 0.95


def test_a_bit_that_opens_is_set_and_one_that_bridges_is_clear(routed):
    core, _, bitstream = routed
    bits, addresses = (
        each["routing"]
        for each in (core.netlist.configuration.bits, core.netlist.configuration.addresses)
    )
    levels = bitstream[tuple(addresses.T)]
    assert levels[bits.effects.kinds == Effect.HIGH].all()
    assert not levels[bits.effects.kinds == Effect.BRIDGE].any()


def test_every_table_bit_is_where_it_is_taken_to_be(routed):
    core, _, bitstream = routed
    sites = core.job().circuit.sites["lut"]
    tables = [core.netlist.cells[group.cell].parameters["INITVAL"][::-1] for group in sites.groups]
    # The bitstream holds them inverted.
    stored = 1 - bitstream[tuple(core.netlist.configuration.addresses["lut"].T)]
    assert "".join(map(str, stored)) == "".join(tables)


def test_no_bit_is_a_site_twice(routed):
    addresses = np.concatenate(list(routed[0].netlist.configuration.addresses.values()))
    assert len(np.unique(addresses, axis=0)) == len(addresses)
