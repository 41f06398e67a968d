"""The limits that a design must keep under faults."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation

from rbfhil.model.campaign.tolerance import Tolerant, checked_tolerance
from rbfhil.model.faults.protection import Protection
from rbfhil.model.network import Network
from rbfhil.model.support.arguments import argument, check_number
from rbfhil.model.support.errors import InputError

#: The limits that are shares, with the outcome that each limits.
SHARES = {"max_critical": "critical", "max_flagged": "flagged", "max_failing": "failing"}
#: The limits on failure rates, with the sort of failure that each limits.
RATES = {"max_fit": "silent", "max_alarm_fit": "announced"}


@dataclass(frozen=True)
class Requirement:
    """The limits that a design must keep under faults. `judge` says whether it does.

    Args:
        max_critical: The largest share of a campaign's answers that may be critical, as 0.001 or
            "0.1%".
        max_error: The furthest that a fault may move an output from its fault-free value, in the
            data's units. Give one limit, a list in the outputs' order, or a dict by their names.
            Unless the campaign has a `tolerance`, this is also what makes an answer critical.
        max_fit: The most silent failures of the whole core in a thousand million hours.
        max_flagged: The largest share that a protected core may flag, given as `max_critical` is.
            With it, the other limits count only what is not flagged. Without it, a campaign's
            flagged answers might all be wrong.
        max_failing: The largest share of an assessment's faults, in each class, that may fail the
            core silently.
        max_alarm_fit: As `max_fit`, for the failures that the core announces.

    Example:
        >>> Requirement(max_critical="0.1%", max_error=0.5).max_critical
        0.001
    """

    max_critical: float | str | None = None
    max_error: float | Sequence[float] | Mapping[str, float] | None = None
    max_fit: float | None = None
    max_flagged: float | str | None = None
    max_failing: float | str | None = None
    max_alarm_fit: float | None = None

    def __post_init__(self) -> None:
        if all(limit is None for limit in vars(self).values()):
            names = " or ".join(map(argument, vars(self)))
            raise InputError(f"A requirement needs a limit: {names}.")
        for name in SHARES:
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, _share(name, getattr(self, name)))
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 1)
        for name, limit in self.rates.items():
            check_number(name, limit)

    @property
    def shares(self) -> dict[str, float]:
        """Those of `SHARES` that were given."""
        return {name: getattr(self, name) for name in SHARES if getattr(self, name) is not None}

    @property
    def rates(self) -> dict[str, float]:
        """Those of `RATES` that were given."""
        return {name: getattr(self, name) for name in RATES if getattr(self, name) is not None}

    def only(self, *names: str) -> Requirement | None:
        """With no limits but those of these `names`, or None if it has none of them."""
        kept = {name: getattr(self, name) for name in names}
        return Requirement(**kept) if any(each is not None for each in kept.values()) else None

    def error_limits(self, network: Network) -> tuple[float, ...]:
        """`max_error` as no limit, one for all of `network`'s outputs, or one for each."""
        if self.max_error is None:
            return ()
        limits = checked_tolerance(self.max_error, network, "max_error")
        return limits if isinstance(limits, tuple) else (limits,)

    def check_limits_something(self, protection: Protection) -> None:
        given = [name for name, limit in vars(self).items() if limit is not None]
        if set(given) <= {"max_flagged", "max_alarm_fit"} and not protection.announces:
            raise InputError(
                f"A plain core flags nothing, so {argument(given[0])} alone would say nothing "
                f"of its faults. Add another limit, or make a core with {argument('protect')}."
            )

    def applied_to[Judged: Tolerant](self, campaign: Judged) -> Judged:
        """A `campaign`, or the like, with `max_error` as its tolerance, unless it has its own."""
        if self.max_error is None or campaign.tolerance is not None:
            return campaign
        return replace(campaign, tolerance=self.error_limits(campaign.network))  # type: ignore[type-var]


def _share(name: str, text: str) -> float:
    """A bare 0.1 could mean 0.1% or 10%, so only zero may go without its sign."""
    try:
        # In floating point, 0.7 / 100 falls short of 7 in 1,000.
        percentage = Decimal(text.removesuffix("%"))
        if 0 <= percentage <= 100 and (text.endswith("%") or not percentage):
            return float(percentage / 100)
    except InvalidOperation:
        pass
    raise InputError(
        f"{argument(name)} takes a percentage with its sign, such as 0.1%, not {text!r}."
    )
