"""The numbering of fault sites, which is also the order of the stored parameters.

Units are numbered group by group, copy by copy. Each has its centre's coordinates, its gamma and
its output weights. The three copies of each output's bias come after the last unit. In a protected
core the numbers go on from one channel to the next.
"""

from typing import NamedTuple

from rbfhil.model.network import Network
from rbfhil.model.numbers.arithmetic import Value

BIAS_COPIES = 3


class Sites(NamedTuple):
    """The size of a network, and the site numbers that follow from it."""

    units: int
    inputs: int
    outputs: int
    per_unit: int
    first_bias: int
    total: int


class ByRole(NamedTuple):
    """One value for each site, sorted by what the site stores. Leading axes are kept."""

    centers: Value  # (..., units, inputs)
    gammas: Value  # (..., units)
    weights: Value  # (..., units, outputs)
    biases: Value  # (..., outputs, copies)


def site_layout(units: int, inputs: int, outputs: int) -> Sites:
    per_unit = inputs + 1 + outputs
    first_bias = units * per_unit
    return Sites(units, inputs, outputs, per_unit, first_bias, first_bias + BIAS_COPIES * outputs)


def sites_of(network: Network) -> Sites:
    return site_layout(network.units, len(network.inputs), len(network.outputs))


def center_site(sites: Sites, unit: Value, input_number: Value) -> Value:
    return unit * sites.per_unit + input_number


def gamma_site(sites: Sites, unit: Value) -> Value:
    """A unit's stuck output is filed under this site too."""
    return unit * sites.per_unit + sites.inputs


def weight_site(sites: Sites, unit: Value, output: Value) -> Value:
    return gamma_site(sites, unit) + 1 + output


def bias_site(sites: Sites, output: Value, copy: Value) -> Value:
    return sites.first_bias + BIAS_COPIES * output + copy


def by_role(sites: Sites, values: Value) -> ByRole:
    """Split an array shaped (..., sites) by role. The parts are views, so they can be written."""
    lead = values.shape[:-1]
    units = values[..., : sites.first_bias].reshape(*lead, sites.units, sites.per_unit)
    biases = values[..., sites.first_bias :].reshape(*lead, sites.outputs, BIAS_COPIES)
    inputs = sites.inputs
    return ByRole(units[..., :inputs], units[..., inputs], units[..., inputs + 1 :], biases)
