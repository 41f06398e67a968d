"""Upset after upset in a core's Verilog, for longer than a netlist's simulation could run."""

import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

_NAME = r"(\\\S+ |\w+)"
_REGISTER = re.compile(rf"^  reg (?:signed )?(?:\[(\d+):0\] )?{_NAME}(?: \[(\d+):0\])?;", re.M)
_INSTANCE = re.compile(rf"^ *(?:\(\*.*\*\) )?{_NAME} +{_NAME} *\($|^\(\*.*\*\) (\w+) (\w+)\(", re.M)


class Ending(NamedTuple):
    upsets: int
    exact_words: int
    #: "survived", "wrong word", "alarm" or "hung".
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


def bombard(core, upsets, spacing):
    """Stream the core's rows, and invert a random bit every `spacing` cycles, until one tells.

    Half of the upsets hit registers and half hit memories, every bit of each with equal chance.
    """
    workload, top = core.workload(), re.findall(r"^module (\w+)", core.verilog, re.M)[-1]
    stores, random = stored_bits(core.verilog, top), np.random.default_rng(0)
    _, widths, depths = map(np.array, zip(*stores, strict=True))
    chances = sum(bits / bits.sum() / 2 for bits in (widths * depths, widths * (depths == 0)))
    hit = random.choice(len(stores), upsets, p=chances)
    words, bits = random.integers(np.maximum(depths[hit], 1)), random.integers(widths[hit])
    transfers = workload.transfers.reshape(-1, workload.transfers.shape[-1])
    files = {
        "core.v": core.verilog,
        "strikes.hex": "\n".join(map("{:04x}{:04x}{:04x}".format, hit, words, bits, strict=True)),
        "transfers.bin": "\n".join("".join(map(str, each[::-1])) for each in transfers),
        "expected.hex": "\n".join(f"{word % 2**32:x}" for word in workload.expected.ravel()),
        "bench.v": _BENCH.format(
            top=top,
            alarm=".alarm(alarm)," * ("alarm" in core.netlist.outputs),
            upsets=upsets,
            spacing=spacing,
            transfers=len(transfers),
            width=transfers.shape[1],
            words=workload.expected.size,
            patience=workload.patience + 1000,
            cases="\n".join(_inversion(number, *store) for number, store in enumerate(stores)),
        ),
    }
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text + "\n")
        build = "verilator --binary -Wno-fatal -Wno-BLKANDNBLK --top-module bench bench.v core.v"
        for command in (build.split(), ["obj_dir/Vbench"]):
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr[-3000:]
    count, exact, reason = re.search(r"(\d+) (\d+) (.+)", done.stdout).groups()
    return Ending(int(count), int(exact), reason.strip())


def _inversion(number, path, width, depth):
    target = f"{path}[word]" if depth else path
    return f"      {number}: {target} <= {target} ^ {width}'d1 << place;"


_BENCH = """
module bench;
  reg clock = 0;
  always #1 clock = !clock;
  reg [47:0] strikes [0:{upsets}-1];
  reg [{width}-1:0] transfers [0:{transfers}-1];
  reg [31:0] expected [0:{words}-1];
  initial $readmemh("strikes.hex", strikes);
  initial $readmemb("transfers.bin", transfers);
  initial $readmemh("expected.hex", expected);

  integer sent = 0, received = 0, quiet = 0, upsets = 0, wait_left = 1000;
  wire ready, valid, alarm;
  wire [31:0] answer;
  wire [{width}-1:0] transfer = transfers[sent];
  {top} core(.aclk(clock), .aresetn(1'b1), {alarm} .s_axis_tvalid(1'b1), .s_axis_tready(ready),
    .s_axis_tlast(transfer[0]), .s_axis_tdata(transfer[{width}-1:1]),
    .m_axis_tvalid(valid), .m_axis_tready(1'b1), .m_axis_tdata(answer));

  task stop(input [127:0] reason);
    begin $display("%0d %0d %0s", upsets, received, reason); $finish; end
  endtask

  always @(posedge clock) begin
    if (ready) sent <= (sent + 1) % {transfers};
    if (valid) received <= received + 1;
    quiet <= valid ? 0 : quiet + 1;
    if (valid && answer != expected[received % {words}]) stop("wrong word");
    else if (alarm) stop("alarm");
    else if (quiet > {patience}) stop("hung");
    wait_left <= wait_left == 0 ? {spacing} - 1 : wait_left - 1;
  end

  wire [15:0] store, word, place;
  assign {{store, word, place}} = strikes[upsets];
  wire strike = !clock && wait_left == 0;
  always @(posedge strike) begin
    if (upsets == {upsets}) stop("survived");
    else upsets <= upsets + 1;
    case (store)
{cases}
    endcase
  end
endmodule
"""
