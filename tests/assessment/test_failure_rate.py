"""The failure rate, against figures worked by hand and against a simulated timeline."""

import numpy as np
import pytest

from rbfhil import InputError
from rbfhil.assessment.failure_rate import Environment, failure_rate
from rbfhil.assessment.figures import ClassFigures
from rbfhil.assessment.sums import ANSWER_COUNTS
from rbfhil.model.support.estimate import Estimate

ROWS, ROW_CYCLES = 10, 5


def tried_in_full(sites, silent=0, announced=0, **answers):
    sections = map(Estimate.exact, (silent, announced))
    counts = dict.fromkeys(ANSWER_COUNTS, 0) | answers
    return ClassFigures(sites, sites, {}, *sections, sites, {}, (), (), (), counts)


#: 100 flip-flops spoil two answers once. 300 memory bits spoil 4 rows in 10 from then on, and 50
#: LUT bits spoil all of them, though the core says so.
CLASSES = {
    "flip-flop": tried_in_full(1000, silent=100, once_silent=200),
    "memory": tried_in_full(8000, silent=300, lasting_silent=1200),
    "lut": tried_in_full(1000, announced=50, lasting_announced=500),
    "stuck-at": tried_in_full(9999, silent=9999, lasting_silent=99990),
}


def rate_at(upset_rate, scrub=None, clock_mhz=50):
    return failure_rate(CLASSES, ROWS, ROW_CYCLES, Environment.of(upset_rate, scrub, clock_mhz))


def test_figures_worked_by_hand():
    rate = rate_at("2.4e-7 per bit-day", "2 h")  # 1e-8 a bit-hour
    assert rate.failures_per_hour["silent"].value == pytest.approx(400e-8)
    assert rate.fit["announced"].value == pytest.approx(500)
    once = 200e-8 / (3600 * 10e6)
    assert rate.wrong_answers["silent"].value == pytest.approx(120e-8 * 1 + once, rel=1e-5)
    assert rate.upsets_between_reloads == pytest.approx(2e-4)
    assert not rate.upsets_pile_up


def test_a_slow_clock_makes_the_answers_spoilt_once_count():
    rate = rate_at("2.4e-7/bit-day", "1ms", clock_mhz=5e-6)  # one answer a second
    assert rate.wrong_answers["silent"].value == pytest.approx(200e-8 / 3600, rel=1e-3)


def test_damage_piles_up_as_in_a_simulated_timeline():
    random, hours, per_bit_hour = np.random.default_rng(0), 100, 1e-4
    # Each of 4,000 cores is looked at once, at a random time since its reload.
    upsets = random.poisson(300 * per_bit_hour * random.uniform(0, hours, 4000))
    wrong = [(random.random((count, ROWS)) < 0.4).any(axis=0).mean() for count in upsets]
    rate = rate_at(f"{24 * per_bit_hour}/bit-day", f"{hours}h")
    assert rate.wrong_answers["silent"].value == pytest.approx(np.mean(wrong), abs=0.015)
    assert rate.upsets_pile_up


@pytest.mark.parametrize(
    "text",
    [
        *(2.4e-8, "2.4e-8", "2.4E-8 upsets/bit/day", "2.4e-8/day", "2.4e-8 errors/(bit day)"),
        *("1e6FIT/Mbit", "1000000 fit per Mb", "1e-9/h", "1e-9 per bit-hour", "8.766e-6/bit/yr"),
        *(f"{1e-9 / 3600}{unit}" for unit in ("/s", "/bit-s", " per bit per second", "/bit/sec")),
    ],
)
def test_rates_as_people_write_them(text):
    assert Environment.of(text, None, 50).upsets_per_bit_hour == pytest.approx(1e-9)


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
        *((1e-7, scrub) for scrub in ("2m", "2/day", "10 per hour", "1/s", "1ss", "5-")),
        (1e-7, 0),
    ],
)
def test_what_is_unclear_is_refused(rate, scrub):
    with pytest.raises(InputError):
        Environment.of(rate, scrub, 50)
