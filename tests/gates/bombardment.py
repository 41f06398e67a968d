"""Upset after upset in a core's Verilog, for longer than a netlist's simulation could run."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from rbfhil.hdl.ip.choice import core_spec
from rbfhil.hdl.ip.loading.register_map import FIRST_WORD, REGISTER_BYTES, STATUS, PortRegister
from rbfhil.model.numbers.quantise import quantise

_NAME = r"(\\\S+ |\w+)"
_REGISTER = re.compile(rf"^  reg (?:signed )?(?:\[(\d+):0\] )?{_NAME}(?: \[(\d+):0\])?;", re.M)
_INSTANCE = re.compile(rf"^ *(?:\(\*.*\*\) )?{_NAME} +{_NAME} *\($|^\(\*.*\*\) (\w+) (\w+)\(", re.M)
#: The bench's wire for each port that a core may have.
_WIRES = {
    **{"s_axis_tvalid": "offering", "s_axis_tready": "ready", "s_axis_tlast": "transfer[0]"},
    **{"s_axis_tdata": "transfer[WIDTH-1:1]", "m_axis_tvalid": "valid", "m_axis_tlast": "last"},
    **{"m_axis_tready": "sink_ready", "m_axis_tdata": "answer", "m_axis_tuser": "user"},
    **{"alarm": "alarm", "failed": "failed", "s_axil_awvalid": "writing"},
    **{"s_axil_wvalid": "writing", "s_axil_wready": "write_taken", "s_axil_wstrb": "4'hf"},
    **{"s_axil_awaddr": "address", "s_axil_wdata": "value", "s_axil_bready": "1'b1"},
    **{"s_axil_arvalid": "reading", "s_axil_arready": "read_taken", "s_axil_araddr": "address"},
    **{"s_axil_rvalid": "has_read", "s_axil_rready": "1'b1", "s_axil_rdata": "status"},
}


class Ending(NamedTuple):
    upsets: int
    exact_words: int
    loads: int
    #: How often the core announced a fault, and was reset for it.
    announced: int
    #: "survived", "wrong word", "alarm", "hung", "load refused" or "slow to heal".
    reason: str


def stored_bits(verilog, top):
    """The path, width and depth of each register and memory. A register's depth is 0."""
    modules = dict(re.findall(rf"^module {_NAME}(.*?)^endmodule", verilog, re.M | re.S))

    def below(module, path):
        for top_bit, name, last in _REGISTER.findall(modules[module]):
            yield f"{path}.{name}", int(top_bit or 0) + 1, int(last or -1) + 1
        for groups in _INSTANCE.findall(modules[module]):
            kind, name = filter(None, groups)
            yield from below(kind, f"{path}.{name}")

    return list(below(top, "core"))


class Strikes(NamedTuple):
    """For each upset: the cycles since the one before, and its place among `stored_bits`."""

    delays: np.ndarray
    stores: np.ndarray
    words: np.ndarray
    bits: np.ndarray


class Target:
    """Draws upsets for a core. Half hit registers and half memories, each bit with equal chance."""

    def __init__(self, core):
        self.stores, self._random = stored_bits(core.verilog, core.module), np.random.default_rng(0)
        self._paths, self._widths, self._depths = map(np.array, zip(*self.stores, strict=True))

    def anywhere(self, upsets, spacing, within=""):
        """`within` is a pattern for the paths."""
        widths = self._widths * [bool(re.search(within, path)) for path in self._paths]
        sizes = [
            size for size in (widths * self._depths, widths * (self._depths == 0)) if size.any()
        ]
        hit = self._random.choice(
            len(widths), upsets, p=sum(s / s.sum() / len(sizes) for s in sizes)
        )
        words, bits = (self._random.integers(n[hit]) for n in (np.maximum(self._depths, 1), widths))
        return Strikes(np.full(upsets, spacing), hit, words, bits)

    def in_bursts(self, upsets, spacing, rest, length=500):
        """Each burst stays within one channel, and the next comes after a `rest`."""
        bursts = [
            self.anywhere(length, spacing, f"channel_{n % 3}") for n in range(upsets // length)
        ]
        for burst in bursts:
            burst.delays[0] = rest
        return Strikes(*map(np.concatenate, zip(*bursts, strict=True)))

    def in_pairs(self, pairs, spacing):
        """Every other pair hits the same bit in two channels, where rows and answers wait."""
        strikes = self.anywhere(2 * pairs, spacing)
        waiting = r"\.(rows|tags|queue|answer_due_\d+)$"
        twins = self.anywhere(len(strikes.stores[::4]), spacing, r"channel_0" + waiting)
        numbers = {path: number for number, path in enumerate(self._paths)}
        for pair, (_, store, word, bit) in enumerate(zip(*twins, strict=True)):
            for turn, channel in enumerate(self._random.permutation(3)[:2]):
                path = self._paths[store].replace("channel_0", f"channel_{channel}")
                for column, value in zip(strikes[1:], (numbers[path], word, bit), strict=True):
                    column[4 * pair + turn] = value
        return strikes


def negated(design):
    """Another network for a loadable core, with the same scales."""
    quantised = design.quantised
    network = replace(quantised.network, weights=-quantised.network.weights)
    return core_spec(quantise(network, quantised.format.bits, max_rounding=1e9), **design.options)


def bombard(core, strikes, other=None, longest_rest=0, may_announce=False, times_healing=False):
    """Stream the core's rows, and invert one bit after another, until something goes wrong.

    A loadable core is loaded with the `other` network and its own in turn. Both streams rest now
    and then, for up to `longest_rest` cycles. A core that `may_announce` a fault is then reset.
    With `times_healing`, `failed` must fall within the healing time.
    """
    workload, design = core.workload(), core.design
    z, _ = core.campaign.sample_words(range(core.campaign.samples))
    designs = design, other or design
    transfers = workload.transfers.reshape(-1, workload.transfers.shape[-1])
    loads = [word for each in designs for word in (*each.contents.words, each.contents.checksum)]
    lines = np.column_stack(strikes).tolist()
    stores = stored_bits(core.verilog, core.module)
    settings = _layout(design) | {
        "UPSETS": len(lines),
        "WIDTH": transfers.shape[1],
        "ROWS": workload.rows,
        "PATIENCE": workload.patience + design.start_cycles,
        "LONGEST_REST": longest_rest,
        "MAY_ANNOUNCE": may_announce,
        "TIMES_HEALING": times_healing,
        "SWEEP": design.sweep_cycles,
    }
    files = {
        "core.v": [core.verilog],
        "settings.vh": [f"localparam [31:0] {name} = {int(n)};" for name, n in settings.items()],
        "core.vh": [_instance(core)],
        "inversions.vh": [_inversion(number, *store) for number, store in enumerate(stores)],
        "strikes.hex": ["{:08x}{:04x}{:04x}{:04x}".format(*line) for line in (*lines, lines[0])],
        "transfers.bin": ["".join(map(str, each[::-1])) for each in transfers],
        "expected.hex": [
            f"{w % 2**32:x}" for d in designs for w in d.quantised.infer(z)[0].ravel()
        ],
        "loads.hex": [f"{word:x}" for word in loads * design.loadable],
    }
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text("\n".join(text) + "\n")
        build = "verilator --binary -O3 -Wno-fatal -Wno-BLKANDNBLK --top-module bench core.v"
        for command in ([*build.split(), Path(__file__).with_suffix(".v")], ["obj_dir/Vbench"]):
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr[-3000:]
    *counts, reason = re.search(r"(\d+) (\d+) (\d+) (\d+) (.+)", done.stdout).groups()
    return Ending(*map(int, counts), reason.strip())


def _layout(design):
    flags = {name.upper(): field.offset for name, field in design.user_layout}
    return {"UNTRUSTED": 0, **flags} | {
        "USER": design.user_layout.size,
        "PROTECTED": design.protection.announces,
        "BEATS": design.geometry.beats,
        "OUTPUTS": design.geometry.outputs,
        "HEALING": design.healing_cycles or 1,
        "WORDS": len(design.contents.words) * design.loadable,
        "FIRST_WORD": REGISTER_BYTES * FIRST_WORD,
        "COMMIT": REGISTER_BYTES * PortRegister.commit.value,
        "STATUS": REGISTER_BYTES * PortRegister.status.value,
        "BUSY": STATUS["busy"].offset,
        "WHOLE": STATUS["whole"].offset,
    }


def _instance(core):
    wires = {name: wire for name, wire in _WIRES.items() if name in core.design.all_ports}
    ports = ", ".join(f".{name}({wire})" for name, wire in wires.items())
    return f"{core.module} core(.aclk(clock), .aresetn(running), {ports});"


def _inversion(number, path, width, depth):
    target = f"{path}[word]" if depth else path
    return f"{number}: {target} <= {target} ^ {width}'d1 << bit_number;"
