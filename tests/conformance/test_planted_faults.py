"""A default `compare` finds each of these faults, planted alone in a copy of the gateware."""

import json
import subprocess
import sys

import pytest
from cli_runner import write_rows
from networks import random_case
from paper_values import paper_network
from planting import GATEWARE, copy_gateware, file_holding, plant

from rbfhil.paper.sine import sine_test_set

#: A sound piece of the source, and what takes its place.
ON_THE_PAPERS_NETWORK = {
    "seed unwired": ("generator.seed.eq(self._seed)", "generator.seed.eq(0)"),
    "seed without its top bit": ("self._seed = Signal(32)", "self._seed = Signal(31)"),
    "14-bit trial number": ("self._trial = Signal(32)", "self._trial = Signal(14)"),
    "no carry into the trial's top half": (
        "self._trial.eq(self._trial + 1)",
        "self._trial[:16].eq(self._trial + 1)",
    ),
    "14-bit count of trials": (
        "remaining = Signal(self._geometry.count_bits)",
        "remaining = Signal(14)",
    ),
    "32-bit threshold": ("flips = Signal(33), Signal(33)", "flips = Signal(32), Signal(33)"),
    "32-bit stuck threshold": ("flips = Signal(33), Signal(33)", "flips = Signal(33), Signal(32)"),
    "wrapping in place of saturation": ("output.word.eq(word)", "output.word.eq(rounded)"),
    "saturation at the top only": ("top.any() & ~top.all()", "top.any() & ~sign"),
    "saturation not counted": ("output.saturated.eq(saturated)", "output.saturated.eq(0)"),
    "word voter": (
        "vote(*words)",
        "__import__('amaranth').Mux(words[0] == words[1], words[0], words[2])",
    ),
    "bias shift without its top bit": (
        "voted << self.shape.bias_shift",
        "voted << self.shape.bias_shift[:3]",
    ),
    "short sum": ("2 * geometry.bits + tree_levels(geometry.units)", "2 * geometry.bits + 5"),
    "last slot lost": ("step.slot.eq(slot)", "step.slot.eq(Mux(slot.all(), 0, slot))"),
    "last lane never idle": (
        "(shape.last_lane < number) if number else 0",
        "(shape.last_lane < number) if 0 < number < 3 else 0",
    ),
    "one wrong table entry": (
        "len(table), table.tolist()",
        "len(table), [*table.tolist()[:-1], int(table[-1]) ^ 1]",
    ),
    "far rows wrap around": ("far | scaled[fmt.bits :].any()", "far"),
    "difference without its top bit": (
        "abs(difference)[: self._geometry.bits]",
        "abs(difference)[: self._geometry.bits - 1]",
    ),
    "drift truncated": ("Cat(1, sound[-2])", "Cat(0, sound[-2])"),
    "8-bit fault target": ("counted) == fault.target", "counted[:8]) == fault.target[:8]"),
    "9-bit row address": ("address.eq(following)", "address.eq(following[:9])"),
    "critical at the tolerance": ("deviation > tolerances.word", "deviation >= tolerances.word"),
    "zero as the second class": ("(word > 0) == (target > 0)", "(word >= 0) == (target > 0)"),
    "carries of the sum lost": ('total[-1], "carry"', 'total[-1] & 0, "carry"'),
}
ON_A_WIDER_NETWORK = {
    "unused inputs counted": ("gated(size, self.columns[column])", "size"),
    "short distance": (
        "2 * bits + (self._geometry.inputs - 1).bit_length()",
        "2 * bits",
    ),
    "the last of tied classes wins": ("flag.eq(value > best)", "flag.eq(value >= best)"),
}
IN_THE_CORRECTING_CORE = {
    "referee's last slot lost": ("eq(self.destination.unit)", "eq(self.destination.unit[:-1])"),
    "second channel's lanes numbered as the first's": (
        "first_lane + Mux(now.channel == REFEREE, 0, place.lane)",
        "Mux(now.channel == REFEREE, first_lane, place.lane)",
    ),
    "flagged words judged": ("Mux(flagged[2], sound, word)", "word"),
}
PLANTED = ON_THE_PAPERS_NETWORK | ON_A_WIDER_NETWORK | IN_THE_CORRECTING_CORE
#: The clock stands still, so that a busy machine runs the checks that an idle one does.
RUN_WITH_OTHER_GATEWARE = (
    "import sys, rbfhil; rbfhil.__path__.insert(0, sys.argv.pop(1)); "
    "from rbfhil.comparison import sizing; sizing.perf_counter = lambda: 0; "
    "from rbfhil.cli import main; main()"
)


def compare_with(folder, wide, protect="none"):
    network, x, y = paper_network(9), *sine_test_set()
    if wide:
        network, x, y = random_case(0, inputs=4, outputs=2, groups=4, rows=50)
    network.save(folder / "net.json")
    files = folder / "net.json", write_rows(folder / "rows.csv", network, x, y)
    command = [sys.executable, "-c", RUN_WITH_OTHER_GATEWARE, folder, "compare", *files, "--json"]
    finished = subprocess.run([*command, "--protect", protect], capture_output=True, text=True)
    assert finished.stdout, finished.stderr
    return finished.returncode, json.loads(finished.stdout)


@pytest.fixture
def gateware(tmp_path):
    return copy_gateware(tmp_path)


def test_each_fault_still_has_its_place_in_the_source():
    assert all(file_holding(sound, GATEWARE) for sound, _ in PLANTED.values())


@pytest.mark.slow
@pytest.mark.parametrize(("wide", "protect"), [(False, "none"), (True, "none"), (False, "correct")])
@pytest.mark.in_ci("False-none")
def test_the_sound_copy_passes(gateware, wide, protect):
    status, report = compare_with(gateware.parent, wide, protect)
    assert (status, report["equal"], report["not_run"]) == (0, True, [])


@pytest.mark.slow
@pytest.mark.parametrize("name", PLANTED)
@pytest.mark.in_ci("seed without its top bit", "one wrong table entry")
def test_a_planted_fault_is_found(gateware, name):
    plant(gateware, *PLANTED[name])

    protect = "correct" if name in IN_THE_CORRECTING_CORE else "none"
    status, report = compare_with(gateware.parent, name in ON_A_WIDER_NETWORK, protect)

    assert (status, report["equal"]) == (1, False)
