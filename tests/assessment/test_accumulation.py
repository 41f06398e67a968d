"""The model of two faults, against cores in which upsets pile up until a scrub."""

from dataclasses import replace

import numpy as np
import pytest
from gates.baselines import three_with_a_voter
from gates.cores import tiny
from scipy.stats import binomtest

from rbfhil import assess_core
from rbfhil.export.core import make_core
from rbfhil.sim.gates.grades import Outcome
from rbfhil.sim.gates.job import Faults
from rbfhil.sim.gates.sites import MEDIA

pytestmark = pytest.mark.slow


def piled_up(job, upsets, cores):
    """The outcomes of cores whose configuration takes so many upsets on average, one by one."""
    random, circuit = np.random.default_rng(1), job.circuit
    bits = np.concatenate(
        [circuit.first_site(k) + np.arange(len(circuit.sites[k])) for k in MEDIA["configuration"]]
    )
    counts, outcomes = np.bincount(random.poisson(upsets, cores)), []
    apart = 2 * len(job.window) + 4 * job.workload.latency
    for count, runs in enumerate(counts[1:], 1):
        cycles = np.tile(job.window.start + apart * np.arange(count), (runs, 1))
        outcomes += [
            *job.grade(Faults(None, random.choice(bits, (runs, count)), cycles))["outcome"]
        ]
    return np.array(outcomes + [Outcome.MASKED] * counts[0])


def correcting():
    """With few bits its tables are short, and so are the sweeps that each fault waits for."""
    core, options = tiny(protect="correct", bits=9), {"bits": 9, "max_rounding": 1e9}
    return core, make_core(core.campaign.network, lanes=1, protect="correct", **options)


def triplicated():
    core = three_with_a_voter(tiny())
    plain = make_core(core.campaign.network, lanes=1)
    return core, replace(plain, verilog=core.verilog, module=core.module)


@pytest.mark.parametrize(
    ("design", "sort", "outcomes"),
    [
        (correcting, "announced", [Outcome.FLAGGED]),
        (triplicated, "silent", [Outcome.CRITICAL, Outcome.HUNG]),
    ],
)
@pytest.mark.in_ci("triplicated-silent-outcomes1")
def test_the_failure_rate_is_that_of_cores_in_which_upsets_pile_up(design, sort, outcomes):
    """One upset comes between two scrubs, and each design outvotes nearly any one."""
    (core, exported), cores = design(), 60_000
    rows = {"x": core.campaign.x, "tolerance": core.campaign.tolerance}
    found = assess_core(exported, **rows, board="ulx3s-25f", injections=30_000, jobs=1)
    bits = sum(found.classes[kind].sites for kind in MEDIA["configuration"])
    rate = found.failure_rate(f"1e-20,configuration={1 / bits}/h", scrub="1h")
    model = rate.failures_per_hour[sort].mapped(lambda each: -np.expm1(-each))

    failed = int(np.isin(piled_up(core.routed().job(), 1, cores), outcomes).sum())

    assert model.value == pytest.approx(failed / cores, rel=0.2)
    low, high = binomtest(failed, cores).proportion_ci(0.999)
    assert model.low < high
    assert low < model.high
    assert rate.meetings_per_hour[sort].value > 0.6 * model.value
