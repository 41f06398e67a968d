"""The back end `float`: double precision, with the same faults as the hardware draws."""

from collections.abc import Iterator

import numpy as np

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import Answers, Tally, score
from rbfhil.model.faults.draws import single_fault
from rbfhil.model.numbers.fault_words import STUCK_LEVELS
from rbfhil.model.numbers.formats import DRIFT_FRACTION_BITS
from rbfhil.model.numbers.sites import by_role
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Floats, Ints

_VALUES_AT_ONCE = 1 << 19


def refuse_hardware_faults(campaign: Campaign, backend: str) -> None:
    if campaign.protection.announces:
        needed = "A protected core compares the bits of words"
    elif campaign.needs_hardware:
        needed = f"These {campaign.faults} faults exist only in bits or lanes"
    else:
        return
    raise InputError(
        f"{needed}, which '{backend}' does not have. Use {argument(on='fixed')} or an RTL back end."
    )


class FloatBackend:
    def tally(self, campaign: Campaign, blocks: Ints, rows: range) -> Tally:
        total = Tally.empty(blocks, campaign.sites.outputs, bit_exact=False)
        trials = np.concatenate([np.arange(*block) for block in blocks])
        samples = FloatRows(campaign, rows)
        targets = campaign.y[rows.start : rows.stop]
        classifier = campaign.network.classes is not None
        for batch, outputs in samples.faulty_outputs(trials):
            judged_by = samples.fault_free, targets, campaign.tolerances, classifier
            total.absorb(score(batch, outputs, *judged_by, bit_exact=False))
        return total

    def answers(self, campaign: Campaign, trial: int, rows: range) -> Answers:
        _, outputs = next(FloatRows(campaign, rows).faulty_outputs(np.array([trial])))
        return Answers.trusted(outputs[0])


class FloatRows:
    """Some rows of a campaign, with what their trials have in common."""

    def __init__(self, campaign: Campaign, rows: range) -> None:
        refuse_hardware_faults(campaign, "float")
        network = campaign.network
        x = campaign.x[rows.start : rows.stop]
        self.campaign = campaign
        self.group = network.unit_groups
        weights = network.weights * network.output_scales / network.copies[:, None]
        self.weights = weights[self.group]
        self.z = network.scale_inputs(x)
        self.gammas = network.gammas[self.group, None]
        self.hidden = network.hidden(self.z).T[self.group]
        self.sound_sums = self.hidden.T @ self.weights
        self.rounding = 1e-12 * np.abs(self.weights).sum(axis=0)
        self.fault_free = network.predict(x)

    def faulty_outputs(self, trials: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Batches of trials, each with its outputs shaped (trials, rows, outputs)."""
        sites, kind = self.campaign.sites, self.campaign.kind
        if kind.is_single and "centers" not in kind.roles:
            change, values = self._one_term_changed, len(self.z) * sites.outputs
        else:
            change, values = self._all_terms_changed, max(len(self.z) * sites.units, sites.total)
        step = max(1, _VALUES_AT_ONCE // values)
        for start in range(0, len(trials), step):
            batch = trials[start : start + step]
            yield batch, self.fault_free + change(batch)

    def _one_term_changed(self, trials: Ints) -> Floats:
        campaign, sites = self.campaign, self.campaign.sites
        site, _, _, stuck = single_fault(campaign.fault_model, campaign.exposed_sites, trials)
        unit, field = np.divmod(site, sites.per_unit)
        hidden, weights = self.hidden[unit], self.weights[unit]
        if not campaign.kind.levels:
            weights = weights * (np.arange(sites.outputs) == field[:, None] - sites.inputs - 1)
        # An open weight has the code 0, whose level is 0: its term is gone.
        step = np.take(STUCK_LEVELS, np.reshape(stuck, (-1, 1))) - hidden
        return np.asarray(step[:, :, None] * weights[:, None, :])

    def faulty_units(self, trials: Ints) -> tuple[Floats, Floats]:
        """Hidden outputs (trials, units, rows), and weights' gains (trials, units, outputs)."""
        network, sites = self.campaign.network, self.campaign.sites
        faults = self.campaign.fault_words(trials)
        factors = by_role(sites, (1 + faults.drift / 2**DRIFT_FRACTION_BITS) * (faults.clear == 0))
        stuck = by_role(sites, faults.stuck).gammas

        # All exponents are one matrix product, taken about the rows' mean so that little cancels.
        origin = self.z.mean(axis=0)
        z, centers = self.z - origin, network.centers[self.group] * factors.centers - origin
        squares = (centers**2).sum(axis=2, keepdims=True)
        terms = self.gammas * np.concatenate(
            [2 * centers, -squares, -np.ones_like(squares)], axis=2
        )
        rows = np.vstack([z.T, np.ones(len(z)), (z**2).sum(axis=1)])
        hidden = terms.reshape(-1, len(rows)) @ rows
        hidden = np.exp(hidden, out=hidden).reshape(len(trials), sites.units, -1)
        hidden[stuck > 0] = np.take(STUCK_LEVELS, stuck[stuck > 0])[:, None]
        return hidden, factors.weights

    def _all_terms_changed(self, trials: Ints) -> Floats:
        hidden, gains = self.faulty_units(trials)
        change: Floats = hidden.mT @ (self.weights * gains) - self.sound_sums
        change[np.abs(change) < self.rounding] = 0  # or no inference would ever count as masked
        return change
