"""The paper's experiment on the float model, the fixed model and the RTL, side by side."""

from dataclasses import dataclass, replace
from math import ceil

from rbfhil.comparison import Check, check_campaign
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.result import Result
from rbfhil.model.hardening.harden import harden
from rbfhil.model.network import Network
from rbfhil.model.support.types import Progress, no_progress
from rbfhil.paper.device import opening_device
from rbfhil.paper.sine import MEASURES, REDUNDANCIES, sine_network, sine_test_set, sine_training_set
from rbfhil.running.backends import On
from rbfhil.running.campaigns import run
from rbfhil.running.runner import Runner

#: The most time that the RTL should spend on one campaign.
_SECONDS_EACH = 0.3
_PRECISION = 0.01
REPAIR_TRIALS = 1000
_DESIGNS = [(method, redundancy) for method in ("paper", "tuned") for redundancy in REDUNDANCIES]


@dataclass(frozen=True)
class ModelMeasurement:
    method: str
    redundancy: int
    #: E, Ew, Eo or Ea.
    measure: str
    exact: float
    #: The models' own figures, over all rows and over `trials`. `float` is slow, so it runs only
    #: on the paper's own networks.
    float_mse: float | None
    fixed_mse: float
    trials: int


@dataclass(frozen=True)
class Measurement(ModelMeasurement):
    #: The RTL, with the fixed model beside it on the same trials and rows.
    rtl: Check


@dataclass(frozen=True)
class ModelResults:
    """The part of an `Experiment` that needs no RTL. Each measurement has its campaign."""

    networks: dict[tuple[str, int], Network]
    measurements: dict[ModelMeasurement, Campaign]
    repaired: dict[tuple[str, int], Result]


@dataclass(frozen=True)
class Experiment:
    backend: str
    #: By method and redundancy.
    networks: dict[tuple[str, int], Network]
    measurements: tuple[Measurement, ...]
    #: Ea of each network on the fixed model, with every trial repaired from the training points.
    repaired: dict[tuple[str, int], Result]

    @property
    def equal(self) -> bool:
        return all(each.rtl.mismatch is None for each in self.measurements)


def paper_experiment(on: str | On = "rtl", *, progress: Progress = no_progress) -> Experiment:
    """Repeat the experiment of Xu and Hu (2001) on a network that approximates a sine.

    The network is hardened by the paper's rule and by tuning, and each result is measured on the
    models and checked against the simulator or board `on`. `progress` is called with the work
    done and the total.
    """
    with opening_device(on) as device:
        models = measure_models(lambda done, total: progress(done, 2 * total))
        return check_device(device(), models, lambda done, total: progress(total + done, 2 * total))


def measure_models(progress: Progress = no_progress) -> ModelResults:
    plain, training, test = sine_network(), sine_training_set(), sine_test_set()
    networks, measurements, repaired = {}, {}, {}
    for done, design in enumerate(_DESIGNS):
        progress(done * len(MEASURES), len(_DESIGNS) * len(MEASURES))
        method, redundancy = design
        network = networks[design] = harden(plain, *training, redundancy, method)
        repaired[design] = run(Campaign(network, *test, trials=REPAIR_TRIALS, repair=training))
        for measure, faults in MEASURES.items():
            campaign = _sized(Campaign(network, *test, faults))
            exact, fixed = (run(campaign, model).mse for model in ("exact", "fixed"))
            floating = run(campaign, "float").mse if method == "paper" else None
            trials = len(campaign.trial_range)
            found = ModelMeasurement(method, redundancy, measure, exact, floating, fixed, trials)
            measurements[found] = campaign
    return ModelResults(networks, measurements, repaired)


def check_device(
    device: Runner, models: ModelResults, progress: Progress = no_progress
) -> Experiment:
    measurements = []
    for done, (on_models, campaign) in enumerate(models.measurements.items()):
        progress(done, len(models.measurements))
        rtl = check_campaign(device, device.settle(campaign), _SECONDS_EACH)
        measurements.append(Measurement(**vars(on_models), rtl=rtl))
    return Experiment(device.kind.name, models.networks, tuple(measurements), models.repaired)


def _sized(campaign: Campaign) -> Campaign:
    """With enough trials for a 95% interval of about `_PRECISION`, judged from a first run."""
    if not campaign.kind.is_random:
        return campaign
    pilot = run(campaign)
    spread = 2 * (pilot.mse_stderr or 0) / pilot.mse
    return replace(campaign, trials=1000 * ceil(pilot.trials * (spread / _PRECISION) ** 2 / 1000))
