"""A quick scenario finds each of these faults, planted alone in a copy of the gateware."""

import shutil
import subprocess
import sys
from typing import NamedTuple
from xml.etree import ElementTree

import pytest
from planting import GATEWARE, copy_gateware, file_holding, plant
from protection.directed import (
    CORRECT,
    DETECT,
    LOADABLE,
    LOADABLE_CORRECT,
    LOADABLE_DETECT,
    Core,
)

from rbfhil.model.support.errors import ToolError


class Planted(NamedTuple):
    """A `sound` piece of the source, what takes its place, and the `scenario` that must fail."""

    sound: str
    faulty: str
    core: Core
    scenario: str


PLANTED = {
    "detect's alarm tied low": Planted(
        "self.alarm.eq(alarmed | untrusted | damaged)",
        "self.alarm.eq(0)",
        DETECT,
        "a_word_on_which_the_channels_differ_is_untrusted_and_raises_the_alarm",
    ),
    "differing handshakes forgotten": Planted(
        "m.If(astray)",
        "m.If(0)",
        DETECT,
        "after_channels_differ_on_tvalid_every_word_is_untrusted",
    ),
    "correct's alarm tied low": Planted(
        "alarm.eq(now.alarm | two_failed)",
        "alarm.eq(0)",
        CORRECT,
        "two_failed_channels_raise_the_alarm_until_a_reset",
    ),
    "control registers not voted": Planted(
        'self.control, "control")',
        'self.control, "control"); now = own',
        CORRECT,
        "an_upset_in_the_control_is_gone_a_cycle_later",
    ),
    "image not healed": Planted(
        "write(m, image, unless_reset(now.writing),",
        "write(m, image, 0,",
        CORRECT,
        "an_upset_in_an_image_is_outvoted_healed_and_then_forgotten",
    ),
    "image taken from one channel": Planted(
        'majority(m, self.image, "word")',
        "self.image.all[0]",
        CORRECT,
        "an_upset_in_an_image_is_outvoted_healed_and_then_forgotten",
    ),
    "lanes not healed": Planted(
        "valid.eq(~no_store)",
        "valid.eq(0)",
        CORRECT,
        "every_memory_of_a_datapath_heals_in_one_sweep",
    ),
    "referee ignored": Planted(
        "vote(*answers)",
        "answers[0]",
        CORRECT,
        "the_referee_outvotes_a_stuck_weight_and_each_rerun_is_counted",
    ),
    "corrections stuck": Planted(
        "now.corrections + counted",
        "now.corrections",
        CORRECT,
        "the_referee_outvotes_a_stuck_weight_and_each_rerun_is_counted",
    ),
    "failed never raised": Planted(
        "failed.eq(blamed | Mux(swept, now.lately, now.failed))",
        "failed.eq(0)",
        CORRECT,
        "the_referee_outvotes_a_stuck_weight_and_each_rerun_is_counted",
    ),
    "correct's parity without bad_row": Planted(
        "tag.as_value().xor()",
        "tag.tlast ^ tag.out_of_range",
        CORRECT,
        "words_have_even_parity_whatever_their_flags",
    ),
    "ports driven by one channel": Planted(
        "vote(*(Value.cast(channel.pins) for channel in channels))",
        "channels[0].pins",
        CORRECT,
        "an_upset_in_a_waiting_word_is_outvoted_as_it_leaves",
    ),
    "images without a checksum": Planted(
        "self._spoilt(m, now, word)",
        "0",
        CORRECT,
        "the_same_upset_in_two_images_raises_the_alarm_even_after_a_reset",
    ),
    "one place audited": Planted(
        "self._position + step",
        "0",
        CORRECT,
        "the_referee_is_audited_on_each_of_several_sources_that_take_turns",
    ),
    "unhealed lanes trusted": Planted(
        "Cat(1, now.unhealed)",
        "0",
        LOADABLE_CORRECT,
        "a_row_that_waits_on_lanes_that_a_load_keeps_from_healing_is_marked",
    ),
    "referee never audited": Planted(
        "call_referee | audit, [*faults, failed]",
        "call_referee, faults",
        CORRECT,
        "a_lasting_fault_in_the_referee_shows_without_any_dispute",
    ),
    "queue written with no row due": Planted(
        "output.valid & (now.due != now.filling)",
        "output.valid",
        CORRECT,
        "a_false_answer_does_not_overwrite_a_full_queue",
    ),
    "rows without parity": Planted(
        "self.checked_ports or self.geometry.beats > 1",
        "False",
        CORRECT,
        "the_same_upset_in_two_halves_of_a_waiting_row_raises_the_alarm",
    ),
    "products not checked": Planted(
        "Cat(multipliers.doubts).any()",
        "0",
        DETECT,
        "a_multiplier_that_is_wrong_in_both_channels_raises_the_alarm",
    ),
    "blame kept up during a load": Planted(
        "gated(outvoted, heals)",
        "outvoted",
        LOADABLE_CORRECT,
        "an_upset_that_meets_a_load_leaves_failed_within_the_healing_time",
    ),
    "loaded images not checked again": Planted(
        '"misreplied"), loader.spoilt]',
        '"misreplied")]',
        LOADABLE_CORRECT,
        "the_same_upset_in_two_images_of_a_loaded_network_raises_the_alarm",
    ),
    "replies not compared": Planted(
        "heard(pins_of(checker, REPLY))",
        "heard(pins_of(speaker, REPLY))",
        LOADABLE_DETECT,
        "a_reply_on_which_the_ports_differ_raises_an_alarm_that_outlasts_a_load",
    ),
    "port's state not voted": Planted(
        'majority(m, self.load, "load")',
        "self.load.own",
        LOADABLE_CORRECT,
        "an_upset_in_the_ports_state_is_gone_a_cycle_later",
    ),
    "checksum ignored": Planted("checksum.crc == 0", "1", LOADABLE, "a_spoilt_load_is_never_whole"),
    "byte strobes ignored": Planted(
        " & request.wstrb.all()", "", LOADABLE, "a_bad_access_is_refused_and_changes_nothing"
    ),
    "rows taken during a load": Planted(
        "now.whole | now.intact & self.rows.begun",
        "now.whole | now.intact",
        LOADABLE,
        "a_second_network_loads_into_the_running_core",
    ),
}
RUN_WITH_OTHER_GATEWARE = (
    "import sys, rbfhil; rbfhil.__path__.insert(0, sys.argv.pop(1)); "
    "from rbfhil.cli import main; main()"
)


def export_from_the_copy(core, folder):
    command = [sys.executable, "-c", RUN_WITH_OTHER_GATEWARE, folder, *core.export_command(folder)]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


@pytest.fixture
def gateware(tmp_path, exported_networks):
    return copy_gateware(shutil.copytree(exported_networks, tmp_path / "exports"))


@pytest.mark.parametrize("name", PLANTED)
def test_the_fault_still_has_its_place_in_the_source(name):
    assert file_holding(PLANTED[name].sound, GATEWARE)


@pytest.mark.slow
@pytest.mark.parametrize(
    "core", dict.fromkeys(fault.core for fault in PLANTED.values()), ids=lambda core: core.options
)
@pytest.mark.in_ci("--protect detect")
def test_each_scenario_passes_alone_on_the_sound_copy(gateware, core):
    export_from_the_copy(core, gateware.parent)
    for scenario in sorted({fault.scenario for fault in PLANTED.values() if fault.core == core}):
        core.simulate(gateware.parent, scenario)


@pytest.mark.slow
@pytest.mark.parametrize("name", PLANTED)
@pytest.mark.in_ci("detect's alarm tied low", "products not checked")
def test_a_planted_fault_fails_an_assertion(gateware, name):
    sound, faulty, core, scenario = PLANTED[name]
    plant(gateware, sound, faulty)
    export_from_the_copy(core, gateware.parent)

    with pytest.raises(ToolError, match="simulation failed"):
        core.simulate(gateware.parent, scenario)

    (failure,) = ElementTree.parse(gateware.parent / "results.xml").iter("failure")
    assert failure.get("type") == "AssertionError", failure.get("message")
