"""The failure rate, against figures worked by hand and against a simulated timeline."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from rbfhil import InputError
from rbfhil.assessment.environment import Environment
from rbfhil.assessment.failure_rate import Exposure
from rbfhil.assessment.figures import ClassFigures, Outcomes
from rbfhil.assessment.pairs import PairFigures, neighbours_factor
from rbfhil.assessment.shares import share_of
from rbfhil.assessment.sums import ANSWER_COUNTS, DOUBTS
from rbfhil.model.support.estimate import Estimate
from rbfhil.sim.gates.names import PARTS
from rbfhil.sim.gates.pairs import sort_name
from rbfhil.sim.gates.sites import MEDIA

ROWS, ROW_CYCLES, MANY = 10, 5, 10**12


def tried_in_full(sites, silent=0, announced=0, outvoted=0, unseen=0, **answers):
    def outcomes(share):
        sections = (Estimate.exact(share * each) for each in (silent, announced))
        harmless = share * outvoted, share * unseen
        return Outcomes(
            share * sites, share * sites, sites, {}, *sections, dict.fromkeys(DOUBTS, 0), *harmless
        )

    parts = {part: outcomes(part == "lanes") for part in PARTS}
    counts = dict.fromkeys(ANSWER_COUNTS, 0) | answers
    return ClassFigures(*vars(outcomes(1)).values(), sites, parts, (), (), (), (), counts)


#: 100 flip-flops spoil two answers once. 300 memory bits spoil 4 rows in 10 from then on. 50 LUT
#: bits spoil all of them, though the core says so, and 600 routing bits do so silently.
CLASSES = {
    "flip-flop": tried_in_full(1000, silent=100, unseen=900, once_silent=200),
    "memory": tried_in_full(8000, silent=300, lasting_silent=1200),
    "lut": tried_in_full(1000, announced=50, unseen=950, lasting_announced=500),
    "stuck-at": tried_in_full(9999, silent=9999, lasting_silent=99990),
    "routing": tried_in_full(9000, silent=600, outvoted=1950, unseen=6450, lasting_silent=6000),
    "mode": tried_in_full(1000),
}


def pairs(**shares):
    """So many were tried that the shares are as good as exact. They go by the first upset."""
    return {
        sort_name(a, b): PairFigures(MANY, MANY, int(shares.get(a, 0) * MANY), 0, 0, 0, None)
        for a, b in product(MEDIA, MEDIA)
    }


def rate_at(upset_rate, scrub=None, clock_mhz=50, reload=None, **changes):
    environment = Environment.of(upset_rate, scrub, clock_mhz, reload)
    exposure = Exposure(CLASSES, pairs(), environment, ROWS, ROW_CYCLES, is_protected=True)
    return replace(exposure, **changes).failure_rate()


def test_figures_worked_by_hand():
    rate = rate_at("2.4e-7 per bit-day", reload="2 h")  # 1e-8 a bit-hour
    assert rate.failures_per_hour["silent"].value == pytest.approx(1000e-8)
    assert rate.mttf_hours["silent"].value == pytest.approx(1e5)
    assert rate.fit["announced"].value == pytest.approx(500)
    once = 200e-8 / (3600 * 10e6)
    assert rate.wrong_answers["silent"].value == pytest.approx(720e-8 * 1 + once, rel=1e-5)
    assert rate.upsets_between_reloads == pytest.approx(4e-4)


@pytest.mark.parametrize("upsets", [0.5, 3, 20])
def test_an_alarm_clears_the_upsets_that_raised_it(upsets):
    """Three upsets in ten are harmful, any two of those raise the alarm, and each alarm reloads."""
    flagging = {s: PairFigures(MANY, MANY, 0, 0, MANY * 9 // 100, 0, None) for s in pairs()}
    given = f"1e-20,configuration={upsets / 11_000}/h"
    rate = rate_at(given, "1h", pairs=flagging).meetings_per_hour["announced"]
    alarms = np.random.default_rng(0).poisson(0.3 * upsets, 2_000_000) // 2
    assert rate.value == pytest.approx(alarms.mean(), rel=0.02)
    assert rate.low < alarms.mean() < rate.high


def test_the_table_for_an_fmeda_worked_by_hand():
    parts = rate_at("1e6FIT/Mbit").parts  # 1 FIT a bit
    assert list(parts) == ["lanes", "whole core"]
    figures = parts["lanes"].to_dict()
    names = "upsets", "safe", "latent", "corrected", "announced", "silent"
    assert [figures[f"{n}_fit"] for n in names] == pytest.approx(
        [20_000, 8600, 8400, 1950, 50, 1000]
    )
    assert figures["diagnostic_coverage"] == pytest.approx(2 / 3)
    assert rate_at("1e6FIT/Mbit", is_protected=False).parts["lanes"].latent == 0


def test_the_shares_of_a_part_add_up_however_few_faults_met_it():
    lucky = CLASSES | {"mode": tried_in_full(1000, outvoted=3000, unseen=1000)}
    part = rate_at("1e6FIT/Mbit", classes=lucky).parts["lanes"]
    assert (part.upsets, part.corrected) == pytest.approx((20_000, 1950 + 750))
    assert (part.safe, part.latent) == pytest.approx((8600, 7400 + 250))


def test_a_low_end_from_a_sliver_of_a_failure_is_zero():
    assert share_of(1, 1500, 10**6, sampled_rows=2).interval == (0, 1)


def test_each_medium_has_its_own_rate():
    rates = {"configuration": "1e6FIT/Mbit", "memory": "1e7FIT/Mbit", "flip-flop": "1e8FIT/Mbit"}
    texts = (
        "1e6FIT/Mbit,memory=1e7FIT/Mbit, Flip-flop = 1e8FIT/Mbit",
        ",".join(map("=".join, rates.items())),
    )
    for given in (rates, *texts):
        assert rate_at(given).fit["silent"].value == pytest.approx(600 + 3000 + 10_000)
    in_logic = rate_at(rates, memory_media=("memory", "configuration")).fit["silent"]
    assert in_logic.low == pytest.approx(600 + 300 + 10_000)


def test_a_scrubber_mends_the_configuration_alone():
    scrubbed = rate_at("1e-9/h", scrub="2h", reload="200h").wrong_answers["silent"]
    assert scrubbed.value == pytest.approx(600e-9 * 1 + 120e-9 * 100, rel=1e-3)
    assert scrubbed.high == pytest.approx(720e-9 * 100, rel=1e-2)
    assert rate_at("1e-9/h", scrub="2h").wrong_answers["silent"].value > 40 * scrubbed.value


def test_a_slow_clock_makes_the_answers_spoilt_once_count():
    rate = rate_at("2.4e-7/bit-day", reload="0.1ms", clock_mhz=5e-6)  # one answer a second
    assert rate.wrong_answers["silent"].value == pytest.approx(200e-8 / 3600, rel=1e-3)


def test_damage_piles_up_as_in_a_simulated_timeline():
    random, hours, per_bit_hour = np.random.default_rng(0), 100, 1e-4
    # Each of 4,000 cores is looked at once, at a random time since its reload.
    upsets = random.poisson(300 * per_bit_hour * random.uniform(0, hours, 4000))
    wrong = [(random.random((count, ROWS)) < 0.4).any(axis=0).mean() for count in upsets]
    rate = rate_at(f"1e-20,memory={per_bit_hour}/h", reload=f"{hours}h")
    assert rate.wrong_answers["silent"].value == pytest.approx(np.mean(wrong), abs=0.015)


def test_upsets_meet_as_in_a_simulated_timeline():
    random, cores, hours, per_bit_hour = np.random.default_rng(0), 20_000, 3, 1e-4
    arrivals = random.poisson(11_000 * per_bit_hour * hours, cores)
    earlier = np.concatenate([np.arange(count) for count in arrivals])
    failures = (random.binomial(earlier, 0.05) > 0).sum() / cores / hours
    rate = rate_at(f"1e-20,configuration={per_bit_hour}/h", "3h", pairs=pairs(configuration=0.05))
    assert rate.meetings_per_hour["silent"].value == pytest.approx(failures, rel=0.04)


def test_memory_that_heals_counts_for_its_healing_time_only():
    def meetings(**changes):
        rate = rate_at("1e-12/h", reload="100h", pairs=pairs(memory=0.5), **changes)
        return rate.meetings_per_hour["silent"].value

    assert meetings() == pytest.approx(8000e-12 * 50 * 0.5 * 20_000e-12, abs=0)
    assert meetings(healing_cycles=50e6 * 3600) == pytest.approx(meetings() / 50, abs=0)


def test_the_high_end_has_no_cliff_and_never_passes_the_rate_of_all_upsets():
    highs = [
        rate_at("1e-7/bit-day", reload=f"{days}d", pairs=pairs(configuration=0.05))
        .fit["silent"]
        .high
        for days in np.geomspace(1, 1e6, 300)
    ]
    steps = np.divide(highs[1:], highs[:-1])
    assert steps.min() >= 1
    assert steps.max() < 1.07
    assert highs[-1] == pytest.approx(20_000 * 1e-7 / 24 * 1e9)


def test_neighbours_are_twice_as_bad_but_for_what_they_do_together():
    tried = PairFigures(1000, MANY, MANY // 5, 0, 0, MANY // 10, None)
    assert neighbours_factor(tried, Estimate.exact(100)).value == pytest.approx(
        2 + (100 - 50) / 100
    )
    assert neighbours_factor(tried, Estimate.between(0, 0, 5)) is None


@pytest.mark.parametrize(
    "text",
    [
        *(2.4e-8, "2.4e-8", "2.4E-8 upsets/bit/day", "2.4e-8/day", "2.4e-8 errors/(bit day)"),
        *("1e6FIT/Mbit", "1000000 fit per Mb", "1e-9/h", "1e-9 per bit-hour", "8.766e-6/bit/yr"),
        *(f"{1e-9 / 3600}{unit}" for unit in ("/s", "/bit-s", " per bit per second", "/bit/sec")),
    ],
)
def test_rates_as_people_write_them(text):
    assert Environment.of(text, None, 50).upsets_per_bit_hour == pytest.approx(
        dict.fromkeys(MEDIA, 1e-9)
    )


@pytest.mark.parametrize("text", [7200, "7200s", "120 min", "2h", "2 hours", "7.2e6 ms"])
def test_times_as_people_write_them(text):
    assert Environment.of(1e-7, text, 50).scrub_hours == pytest.approx(2)


@pytest.mark.parametrize(
    ("rate", "scrub"),
    [
        (75, None),
        ("75 FIT", None),
        (0, None),
        (-1e-7, None),
        ("nan", None),
        *((f"1e-12{unit}", None) for unit in ("s", "/bit", "/bits", "-7", "/device/day", "/m")),
        ("75 FIT/MB", None),
        *((text, None) for text in ("memory=1e-7", "1e-7,ram=1e-7", "1e-7,2e-7,memory=1e-7")),
        *((text, None) for text in ("1,5e-7", "1e-7,memory=", {"memory": 1e-7}, {})),
        *((1e-7, scrub) for scrub in ("2m", "2/day", "10 per hour", "1/s", "1ss", "5-")),
        (1e-7, 0),
    ],
)
def test_what_is_unclear_is_refused(rate, scrub):
    with pytest.raises(InputError):
        Environment.of(rate, scrub, 50)
