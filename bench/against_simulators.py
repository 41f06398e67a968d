"""`cxxrtl` against Icarus, against a sample-feeding testbench, and against bare Verilator."""

import ctypes
import json
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cases import trials_per_second
from feeding_testbench import JOB_VARIABLE

from rbfhil import On
from rbfhil.cli.output import print_table
from rbfhil.hdl import layouts
from rbfhil.hdl.datapath.datapath import Datapath, latency
from rbfhil.hdl.host.driver import Driver
from rbfhil.hdl.tools.verilog import core_verilog, to_verilog
from rbfhil.model.backends.fixed import FixedBackend
from rbfhil.model.faults.decoding import locate_sites
from rbfhil.model.numbers.arithmetic import apply_fault
from rbfhil.model.support.files import cached, digest
from rbfhil.running.devices import device_for
from rbfhil.sim.cocotb import runner as cocotb_runner
from rbfhil.sim.cxxrtl.bus import LOOP, CompiledBus, loop_defines
from rbfhil.sim.tools import VERILATOR

_DEVICE = Path(__file__).resolve().with_name("verilated_device.h")


def _driver_rate(driver, campaign, rows, goal_seconds):
    """Inferences a second on one core, with the network and the rows already loaded."""

    def run_trials(trials):
        return driver.tally(campaign, np.array([[0, trials]]), rows)

    assert run_trials(1).differences(FixedBackend().tally(campaign, np.array([[0, 1]]), rows)) == []
    return len(rows) * trials_per_second(run_trials, goal_seconds, first=2)


def _free_running_verilator(geometry):
    source = core_verilog(geometry)

    def build(folder):
        defines = loop_defines(lambda port: port.replace("__", "___05F"))
        lines = [f"#define {name} {value}" for name, value in defines.items()]
        (folder / "loop.cc").write_text(
            "\n".join([*lines, f'#include "{_DEVICE}"', f'#include "{LOOP}"'])
        )
        VERILATOR.run(
            [
                *("--cc", "--exe", "--build", "-j", "0", "--prefix", "Vtop", "-Mdir", folder),
                *("-O3", "--x-assign", "fast", "--x-initial", "0", "-Wno-fatal", "-Wno-lint"),
                *("-CFLAGS", "-fPIC -fno-semantic-interposition", "-LDFLAGS", "-shared"),
                *("-MAKEFLAGS", "OPT_FAST=-O2 CXX=c++ LINK=c++ AR=ar"),
                *("-o", "design.so", source, folder / "loop.cc"),
            ]
        )

    key = digest(*(path.read_bytes() for path in (source, _DEVICE, LOOP)))
    return closing(CompiledBus(ctypes.CDLL(cached("bench", key, build) / "design.so")))


def _stores(campaign, geometry, trial):
    """The datapath's `store` port for each site of a trial."""
    quantised, faults = campaign.quantised, campaign.trial_faults(trial)
    words = apply_fault(quantised.words, *faults[:3], quantised.format) % 2**geometry.bits
    layout = layouts.store_layout(geometry)
    for site, word in enumerate(words.tolist()):
        role, _, copy, index, _ = (a.item() for a in locate_sites(campaign.network, np.array(site)))
        slot, lane = divmod(site // campaign.sites.per_unit % campaign.sites.units, geometry.lanes)
        index, column = (
            divmod(index, geometry.inputs_per_cycle) if role == "center" else (index, copy)
        )
        place = {"role": layouts.Role[role.upper()], "lane": lane, "slot": slot}
        place |= {"index": index, "column": column}
        store = {"valid": 1, "place": place, "word": word, "stuck": int(faults.stuck[site])}
        yield layout.const(store).as_bits()


def _feeding_rate(campaign, geometry, rows, trials):
    """Only the simulation is timed; working out the faulty words comes free."""
    sites, quantised = campaign.sites, campaign.quantised
    shape, cycles = geometry.shape(sites), geometry.inference_cycles(sites)
    z = campaign.sample_words(rows)[0].reshape(len(rows), -1, geometry.inputs_per_cycle)
    packed = [
        [layouts.beat_layout(geometry).const(beat).as_bits() for beat in row] for row in z.tolist()
    ]
    job = {
        "shape": layouts.shape_layout(geometry)
        .const(shape._asdict() | {"bias_shift": quantised.bias_shift})
        .as_bits(),
        "stores": [list(_stores(campaign, geometry, trial)) for trial in range(trials)],
        "z": [beat for row in packed for beat in row * (shape.last_slot + 1)],
        "offered": (len(rows) - 1) * cycles + 1,
        "drain": latency(geometry) + 4,
    }
    with TemporaryDirectory() as name:
        source, path = Path(name, "datapath.v"), Path(name, "job.json")
        source.write_text(to_verilog(Datapath(geometry, banks=1), "datapath"))
        path.write_text(json.dumps(job))
        design = cocotb_runner.build("icarus", [source], "datapath")
        design.test("feeding_testbench", Path(name), {JOB_VARIABLE: str(path)})
        result = json.loads(path.read_text())
    words = [layouts.output_layout(geometry).from_bits(bits).word for bits in result["outputs"]]
    expected = [FixedBackend().answers(campaign, trial, rows).outputs for trial in range(trials)]
    np.testing.assert_array_equal(words, np.ravel(expected))
    return trials * len(rows) / result["seconds"]


def report(cases):
    table = []
    for case in cases:
        campaign = case.campaign()
        device = device_for(On("cxxrtl"), campaign)
        geometry = device.geometry
        rows = range(min(campaign.samples, geometry.chunk_rows(campaign.sites)))
        with device.open() as driver:
            ours = _driver_rate(driver, campaign, rows, 1)
        with _free_running_verilator(geometry) as bus:
            limit = _driver_rate(Driver(bus), campaign, rows, 1)
        icarus = feeding = None
        # One trial of the large network would take Icarus several minutes.
        if case.name != "large":
            with device_for(On("icarus"), campaign).open() as driver:
                icarus = _driver_rate(driver, campaign, rows, 3)
            feeding = _feeding_rate(
                campaign, geometry, rows, trials=30 if case.name == "small" else 2
            )
        others = icarus, feeding, limit
        ratios = (rate and f"{ours / rate:.3g}x" for rate in others)
        table.append((case.name, *(rate and round(rate) for rate in (ours, *others)), *ratios))
    names = "icarus", "feeding testbench", "bare Verilator"
    header = "network", "cxxrtl", *names, *(f"over {name}" for name in names)
    print_table(header, table, "Faulty inferences a second in RTL, universal faults, one core")
