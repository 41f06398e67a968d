"""Faults that a person names, and their translation into the fault-injection registers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

from rbfhil.model.faults.protection import REFEREE, Protection
from rbfhil.model.network import Network
from rbfhil.model.numbers.fault_words import STUCK_CODES
from rbfhil.model.numbers.formats import DRIFT_FRACTION_BITS
from rbfhil.model.numbers.sites import (
    BIAS_COPIES,
    bias_site,
    center_site,
    gamma_site,
    sites_of,
    weight_site,
)
from rbfhil.model.support.arguments import argument, whole_number
from rbfhil.model.support.errors import InputError

Site = Literal["center", "gamma", "weight", "bias", "unit", "lane"]
Effect = Literal["open", "drift", "flip", "stuck"]

_EFFECTS = {
    "center": ("open", "drift", "flip", "stuck"),
    "weight": ("open", "drift", "flip", "stuck"),
    "gamma": ("flip", "stuck"),
    "bias": ("flip", "stuck"),
    "unit": ("stuck",),
    "lane": ("stuck",),
}
#: The fields that say where a fault is.
PLACES = {
    "center": ("group", "copy", "index"),
    "weight": ("group", "copy", "index"),
    "gamma": ("group", "copy"),
    "unit": ("group", "copy"),
    "bias": ("copy", "index"),
    "lane": ("index",),
}
_LARGEST_DRIFT = 1.9


@dataclass(frozen=True)
class Fault:
    """One fault, for a campaign of the kind `chosen` or `custom`. Everything is numbered from 0.

    Args:
        site: What is hit: a stored "center", "gamma", "weight" or "bias", or the output of a
            "unit" or of every unit in a "lane".
        effect: "open" reads as zero, "drift" scales, "flip" inverts a bit, and "stuck" holds a
            bit or an output at one level.
        group: The group of the unit that is hit.
        copy: Which copy of that group, or of the bias.
        index: The input of a centre, the output of a weight or bias, or the lane.
        bit: The bit of a stored word that flips or sticks.
        value: The relative drift, or the stuck level of a bit (0, 1) or an output (-1, 0, 1).
        channel: Which of a protected core's datapaths is hit; by default the first. The referee
            is channel 2.

    Example:
        >>> print(Fault("weight", "flip", group=2, bit=15))
        group 2 copy 0, weight to output 0: bit 15 flipped
    """

    site: Site
    effect: Effect
    group: int = 0
    copy: int = 0
    index: int = 0
    bit: int | None = None
    value: float | None = None
    channel: int | None = None

    def __post_init__(self) -> None:
        if self.site not in _EFFECTS:
            raise InputError(f"A fault's site is one of {', '.join(_EFFECTS)}, not {self.site!r}.")
        if self.effect not in _EFFECTS[self.site]:
            effects = ", ".join(_EFFECTS[self.site])
            raise InputError(f"A {self.site} fault is one of {effects}, not {self.effect!r}.")
        name = f"A {self.site} fault '{self.effect}'"
        given = [key for key in ("bit", "channel") if getattr(self, key) is not None]
        for key in ("group", "copy", "index", *given):
            object.__setattr__(self, key, whole_number(key, getattr(self, key)))
        place = PLACES[self.site]
        for key in ("group", "copy", "index"):
            if getattr(self, key) and key not in place:
                raise InputError(f"A {self.site} is placed by {' and '.join(place)}, not by {key}.")
        in_a_bit = self.effect in ("flip", "stuck") and self.site not in ("unit", "lane")
        if in_a_bit != (self.bit is not None):
            raise InputError(f"{name} {'needs a' if in_a_bit else 'takes no'} bit.")
        if self.effect == "drift":
            if not isinstance(self.value, Real) or not abs(float(self.value)) <= _LARGEST_DRIFT:
                raise InputError(f"{name} needs a value within ±{_LARGEST_DRIFT}.")
        elif self.effect == "stuck":
            levels = (0, 1) if in_a_bit else (-1, 0, 1)
            if self.value not in levels:
                raise InputError(f"{name} needs one of the values {levels}.")
        elif self.value is not None:
            raise InputError(f"{name} takes no value.")

    def __str__(self) -> str:
        unit = f"group {self.group} copy {self.copy}"
        place = {
            "center": f"{unit}, centre for input {self.index}",
            "gamma": f"{unit}, gamma",
            "weight": f"{unit}, weight to output {self.index}",
            "bias": f"bias of output {self.index}, copy {self.copy}",
            "unit": f"{unit}, hidden output",
            "lane": f"lane {self.index}, hidden output",
        }[self.site]
        value = self.value or 0
        effect = {
            "open": "open",
            "drift": f"drifted by {value:+.2%}",
            "flip": "flipped",
            "stuck": f"stuck at {value:{'+' if value and self.bit is None else ''}.0f}",
        }[self.effect]
        channel = "" if self.channel is None else f"channel {self.channel}, "
        return f"{channel}{place}: {'' if self.bit is None else f'bit {self.bit} '}{effect}"


def checked_faults(chosen: Any, what: str = "'chosen'") -> tuple[Fault, ...]:
    """`chosen` as a tuple, if it is a flat list in which no fault comes twice."""
    faults = tuple(chosen) if isinstance(chosen, Iterable) else None
    if faults is None or not all(isinstance(fault, Fault) for fault in faults):
        raise InputError(
            f"{what} must be one flat list of Fault, all present at once. "
            "The campaign 'custom' takes a list of such lists."
        )
    alike = [replace(fault, channel=None) if fault.channel == 0 else fault for fault in faults]
    if len(set(alike)) < len(alike):
        fault, count = Counter(alike).most_common(1)[0]
        raise InputError(
            f"The fault '{fault}' is listed {count} times. A fault is either present or "
            "absent, so list it once."
        )
    return faults


def register_words(
    fault: Fault, network: Network, bits: int, lanes: int, protection: Protection
) -> tuple[list[int], tuple[int, ...]]:
    """The sites that `fault` hits, and the drift, clear, flip and stuck words for each of them."""
    sites, value = _sites_hit(fault, network, bits, lanes, protection), fault.value or 0
    sites = [(fault.channel or 0) * sites_of(network).total + site for site in sites]
    if fault.bit is not None:
        clears, flips = fault.effect == "stuck", fault.effect == "flip" or value == 1
        return sites, (0, clears << fault.bit, int(flips) << fault.bit, 0)
    if fault.effect == "open":
        return sites, (0, 2**bits - 1, 0, 0)
    if fault.effect == "drift":
        return sites, (round(float(value) * 2**DRIFT_FRACTION_BITS), 0, 0, 0)
    return sites, (0, 0, 0, STUCK_CODES[int(value)])


def _sites_hit(
    fault: Fault, network: Network, bits: int, lanes: int, protection: Protection
) -> list[int]:
    """Their numbers within the fault's channel."""

    def within(what: str, number: int, count: int) -> int:
        if not 0 <= number < count:
            raise InputError(f"Cannot inject '{fault}': the {what} must be from 0 to {count - 1}.")
        return number

    sites = sites_of(network)
    within("bit", fault.bit or 0, bits)
    if fault.channel and not protection.announces:
        raise InputError(f"Cannot inject '{fault}': it needs {argument('protect')}.")
    if within("channel", fault.channel or 0, protection.channels) == REFEREE:
        lanes = 1
        if fault.site == "lane" and fault.index:
            raise InputError(f"Cannot inject '{fault}': the referee has one lane.")
    if fault.site == "lane":
        lane = within("lane", fault.index, min(lanes, sites.units))
        return [gamma_site(sites, unit) for unit in range(lane, sites.units, lanes)]
    if fault.site == "bias":
        output = within("output", fault.index, sites.outputs)
        if fault.copy and not protection.votes_on_bias:
            raise InputError(f"Cannot inject '{fault}': this core stores each bias once a channel.")
        return [bias_site(sites, output, within("copy", fault.copy, BIAS_COPIES))]
    group = within("group", fault.group, network.groups)
    unit = int(network.copies[:group].sum()) + within("copy", fault.copy, network.copies[group])
    if fault.site == "center":
        return [center_site(sites, unit, within("input", fault.index, sites.inputs))]
    if fault.site == "weight":
        return [weight_site(sites, unit, within("output", fault.index, sites.outputs))]
    return [gamma_site(sites, unit)]
