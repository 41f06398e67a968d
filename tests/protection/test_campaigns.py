"""Campaigns on protected cores."""

import json
from dataclasses import replace

import numpy as np
import pytest
from amaranth import Signal
from amaranth.sim import Simulator
from cli_runner import assert_refused, rbfhil, write_rows
from networks import random_case
from paper_values import paper_network
from scipy.stats import binom

from rbfhil import (
    Campaign,
    Fault,
    InputError,
    On,
    Rates,
    compare,
    fault_table,
    fit_geometry,
    load_board,
    predict,
    repair,
    replay,
    run,
    virtual_board,
)
from rbfhil.hdl.datapath.datapath import Datapath
from rbfhil.hdl.ip.choice import core_spec
from rbfhil.model.backends.fixed import FixedBackend
from rbfhil.model.numbers.arithmetic import apply_fault, vote
from rbfhil.model.numbers.sites import by_role
from rbfhil.paper.sine import sine_test_set

PAPER, X, Y = paper_network(9), *(rows[::10] for rows in sine_test_set())
SINGLE = "single-weight", "single-neuron", "single-bit", "single-lane"
each_protection = pytest.mark.parametrize("protect", ["detect", "correct"])


@pytest.fixture(scope="module")
def board():
    geometry = fit_geometry(PAPER, load_board("ulx3s-85f"), lanes=2, protect="correct")
    with virtual_board(geometry) as port:
        yield On("board", port=port)


@pytest.fixture
def files(tmp_path):
    PAPER.save(tmp_path / "net.json")
    return tmp_path / "net.json", write_rows(tmp_path / "sine.csv", PAPER, X, Y)


@pytest.mark.parametrize("on", ["fixed", "rtl", pytest.param("board", marks=pytest.mark.slow)])
def test_the_correcting_core_masks_every_single_fault(on, request):
    on = request.getfixturevalue("board") if on == "board" else on
    # Each channel has 18 units of three words, and a bias. Two have two lanes, and the referee one.
    for faults, trials in zip(SINGLE, (3 * 18, 3 * 18 * 2, 3 * 55 * 16, 5 * 3), strict=True):
        plain = Campaign(PAPER, X, Y, faults, lanes=2)
        result = run(replace(plain, protect="correct"), on)
        assert (result.trials, result.outcomes["masked"].value) == (trials, 1)
        assert result.sites_x_added_mse == 0
        assert run(plain).outcomes["critical"].value > 0


@pytest.mark.parametrize("faults", SINGLE)
def test_the_detecting_core_flags_just_what_a_single_fault_changes(faults):
    plain = Campaign(PAPER, X, Y, faults)
    before, after = run(plain), run(replace(plain, protect="detect"))
    assert after.trials == 2 * before.trials
    shares = {name: rate.value for name, rate in after.outcomes.items()}
    masked = before.outcomes["masked"].value
    assert shares == pytest.approx(
        {"masked": masked, "tolerable": 0, "flagged": 1 - masked, "critical": 0}
    )
    assert after.worst.error == 0
    # Only the first channel's words are sent.
    assert after.mse == pytest.approx((before.mse + before.fault_free_mse) / 2)


@each_protection
def test_two_channels_with_the_same_fault_go_unannounced(protect):
    stuck = Fault("unit", "stuck", value=1)
    twice = [replace(stuck, channel=channel) for channel in (0, 1)]
    plain = run(Campaign(PAPER, X, Y, "chosen", chosen=[stuck]))
    result = run(Campaign(PAPER, X, Y, "chosen", chosen=twice, protect=protect))
    assert result.outcomes["flagged"].value == 0
    assert (result.sse, result.outcomes["critical"]) == (plain.sse, plain.outcomes["critical"])


def test_a_flagged_row_has_no_say_in_any_outputs_worst_error():
    """Both channels spoil the first output alike, and only one of them the second."""
    case = random_case(1, inputs=1, outputs=2, groups=1, rows=3, most_copies=1)
    alike = [Fault("weight", "open", channel=channel) for channel in (0, 1)]
    silent = Campaign(*case, "chosen", chosen=alike, protect="detect")
    flagged = replace(silent, chosen=[*alike, *(Fault("bias", "flip", 0, c, 1, 9) for c in (0, 1))])
    assert 0 < run(silent).worst.error == pytest.approx(replay(silent, 0).to_dict()["worst_error"])
    assert run(flagged).worst.error == replay(flagged, 0).to_dict()["worst_error"] == 0
    assert run(flagged).outcomes["flagged"].value == 1


def test_a_verdict_says_how_much_is_flagged_and_can_limit_it(files):
    command = "campaign", *files, "--protect", "detect", "--trials", 500, "--max-critical", "1%"
    met = rbfhil(*command, "--max-flagged", "100%")
    assert (met.exit_code, rbfhil(*command).exit_code) == (0, 1)
    assert "100% of the answers were flagged" in " ".join(met.stdout.split())
    missed = rbfhil(*command, "--max-flagged", "50%", "--json")
    answers = {f["limits"]: f["answer"] for f in json.loads(missed.stdout)["verdict"]["findings"]}
    assert (missed.exit_code, answers) == (1, {"max_critical": "met", "max_flagged": "missed"})


def test_rare_hits_on_the_correcting_core_come_two_or_more_at_a_time():
    campaign = Campaign(PAPER, X, Y, "bit-errors", Rates(ber=2e-4), 100_000, protect="correct")
    weighted, plain = (run(replace(campaign, condition_on_hit=each)) for each in (True, False))
    assert weighted.campaign.is_conditioned
    assert weighted.outcomes["flagged"].value == pytest.approx(
        plain.outcomes["flagged"].value, rel=0.05
    )
    # Two hits come with the square of the rate.
    low, lower = (run(replace(campaign, rates=Rates(ber=ber))) for ber in (1e-9, 1e-12))
    assert low.added_mse_interval.low > 0
    assert low.added_mse == pytest.approx(1e6 * lower.added_mse, rel=0.01)


@each_protection
def test_rare_hits_count_every_stored_bit_once(protect):
    campaign = Campaign(PAPER, X, Y, "bit-errors", Rates(ber=1e-6), protect=protect)
    bits = 16 * {"detect": 2 * 57, "correct": 3 * 55}[protect]
    fewest = {"detect": 1, "correct": 2}[protect]
    assert campaign.hit_chance == pytest.approx(binom.sf(fewest - 1, bits, 1e-6), rel=1e-3)
    hits = np.count_nonzero(campaign.fault_words(np.arange(20_000)).flip, axis=0)
    assert np.count_nonzero(hits) == bits // 16


@pytest.mark.slow
@each_protection
def test_the_exported_core_answers_as_the_campaign_does(protect, monkeypatch):
    """Each of its datapaths is made with a trial's faulty words, and takes no healing."""
    case = random_case(1, inputs=1, outputs=2, groups=3, rows=12, most_copies=1)
    settings = {"bits": 8, "lanes": 2, "max_rounding": 1e9, "protect": protect}
    campaign = Campaign(*case, "bit-errors", Rates(ber=0.02), **settings)
    quantised, rows = campaign.quantised, range(campaign.samples)
    sound = FixedBackend().answers(campaign.without_faults(), 0, rows).outputs
    for trial in campaign.trial_range:  # find one with flagged, masked and silently wrong rows
        expected = FixedBackend().answers(campaign, trial, rows)
        wrong, flagged = (expected.outputs != sound).any(axis=1), expected.flagged
        if min(map(np.sum, (wrong & flagged, ~wrong & ~flagged, wrong & ~flagged))) > 1:
            break
    else:
        pytest.fail("No trial has every outcome.")
    masks = np.reshape(campaign.trial_faults(trial)[:3], (3, -1, campaign.sites.total))
    words = apply_fault(quantised.words, *masks, quantised.format)
    if protect == "detect":
        biases = by_role(campaign.sites, words).biases
        biases[..., 0] = vote(*np.moveaxis(biases, -1, 0))
    networks = iter(replace(quantised, words=each) for each in words)

    class Damaged(Datapath):
        def __init__(self, *sizes, network, **options):
            super().__init__(*sizes, network=next(networks), **options)

        def elaborate(self, platform):
            self.store = Signal.like(self.store)
            return super().elaborate(platform)

    for module in ("ip.plain", "ip.correct.channel"):
        monkeypatch.setattr(f"rbfhil.hdl.{module}.Datapath", Damaged)
    design = core_spec(quantised, 2, 1, False, protect)
    core, sent = design.gateware(), []

    async def stream(ctx):
        ctx.set(core.m_axis_tready, 1)
        for word in campaign.sample_words(rows)[0].ravel().tolist():
            ctx.set(core.s_axis_tdata, word)
            ctx.set(core.s_axis_tvalid, 1)
            await ctx.tick().until(core.s_axis_tready)
            ctx.set(core.s_axis_tvalid, 0)
            answer = core.m_axis_tdata.as_signed(), design.user_layout(core.m_axis_tuser).untrusted
            for _ in range(2):
                sent.append(await ctx.tick().sample(*answer).until(core.m_axis_tvalid))

    simulator = Simulator(core)
    simulator.add_clock(1e-6)
    simulator.add_testbench(stream)
    simulator.run()
    words, untrusted = np.reshape(sent, (-1, 2, 2)).transpose(2, 0, 1)
    np.testing.assert_equal((words, untrusted.any(axis=1)), tuple(expected))


@each_protection
@pytest.mark.parametrize("faults", ["universal", "bit-errors", "single-lane"])
def test_the_faults_that_a_replay_names_do_the_same_when_chosen(protect, faults):
    campaign = Campaign(PAPER, X, Y, faults, Rates(ber=0.01), protect=protect)
    trial = replay(campaign, min(campaign.possible_trials, 30) - 1)
    assert max(fault.channel for fault in trial.faults) == campaign.protection.channels - 1
    room = campaign.largest_drift
    again = replay(replace(campaign, faults="chosen", chosen=trial.faults, drift_headroom=room), 0)
    np.testing.assert_array_equal(again.outputs, trial.outputs)
    np.testing.assert_array_equal(again.outcomes, trial.outcomes)


def test_each_line_of_the_table_names_its_channel():
    for faults in ("single-bit", "single-lane"):
        campaign = Campaign(PAPER, X, Y, faults, protect="correct")
        for line in (
            fault_table(campaign).gather_every(97 if faults == "single-bit" else 1).rows(named=True)
        ):
            (fault,) = replay(campaign, line["trial"]).faults
            assert (line["channel"], line["index"] or 0) == (fault.channel, fault.index)
            assert line["flagged"] == 0


def test_a_result_file_replays_on_rtl_with_its_protection(files, tmp_path):
    options = "--protect", "correct", "--lanes", 2, "--faults", "bit-errors", "--ber", 0.003
    ran = rbfhil("campaign", *files, *options, "--trials", 1, "-o", tmp_path / "r.json", "--json")
    figures = json.loads(ran.stdout)
    trial = json.loads(rbfhil("replay", tmp_path / "r.json", "--on", "rtl", "--json").stdout)
    assert (figures["protect"], trial["protect"], trial["equals_model"]) == ("correct",) * 2 + (
        True,
    )
    assert trial["flagged"] == figures["flagged_rate"] * len(X) > 0
    assert json.loads((tmp_path / "r.json").read_text())["version"] == 2
    assert "flagged when no two" in " ".join(rbfhil("replay", tmp_path / "r.json").stdout.split())


def test_a_checkpoint_of_another_protection_is_refused(tmp_path):
    for saved, asked in (("none", "detect"), ("detect", "none")):
        run(Campaign(PAPER, X, Y, trials=5, protect=saved), checkpoint=tmp_path / saved)
        with pytest.raises(InputError, match="differs in protect"):
            run(Campaign(PAPER, X, Y, trials=5, protect=asked), checkpoint=tmp_path / saved)


def test_compare_reaches_the_channels(files):
    options = "--protect", "correct", "--lanes", 2, "--faults", "directed", "--faults", "single-bit"
    report = json.loads(rbfhil("compare", *files, *options, "--trials", 9, "--json").stdout)
    assert report["equal"]
    assert "every way for channels to differ" in [check["aim"] for check in report["checks"]]


@pytest.mark.slow
def test_a_protected_board_passes_compare_and_refuses_another_protection(board):
    comparison = compare(Campaign(PAPER, X, Y, protect="correct"), board, seconds=60, trials=16)
    assert comparison.equal
    assert "a full queue" in [check.aim for check in comparison.checks]
    np.testing.assert_array_equal(predict(PAPER, X, board), predict(PAPER, X))
    with pytest.raises(InputError, match="built with protect='correct'"):
        run(Campaign(PAPER, X, Y), board)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--protect", "detect", "--on", "float"], ["compares the bits", "--on fixed"]),
        (["--protect", "detect", "--on", "exact"], ["compares the bits"]),
        (["--protect", "correct", "--repair", "DATA"], ["either the repair or the protection"]),
    ],
)
def test_what_cannot_be_protected_is_refused(files, options, words):
    options = [files[1] if option == "DATA" else option for option in options]
    assert_refused(rbfhil("campaign", *files, *options), *words)
    with pytest.raises(InputError, match="either the repair"):
        repair(Campaign(PAPER, X, Y, protect="detect"))


@pytest.mark.parametrize(
    ("protect", "fault", "message"),
    [
        ("none", Fault("unit", "stuck", value=1, channel=1), "it needs 'protect'"),
        ("detect", Fault("unit", "stuck", value=1, channel=2), "channel must be from 0 to 1"),
        ("correct", Fault("lane", "stuck", index=1, value=1, channel=2), "referee has one lane"),
        ("correct", Fault("bias", "flip", copy=1, bit=0), "stores each bias once"),
    ],
)
def test_a_fault_in_a_part_that_the_core_lacks_is_refused(protect, fault, message):
    with pytest.raises(InputError, match=message):
        run(Campaign(PAPER, X, Y, "chosen", chosen=[fault], protect=protect))


def test_a_fault_without_a_channel_is_that_of_the_first():
    stuck = Fault("unit", "stuck", value=1)
    with pytest.raises(InputError, match="listed 2 times"):
        Campaign(PAPER, X, Y, "chosen", chosen=[stuck, replace(stuck, channel=0)], protect="detect")
