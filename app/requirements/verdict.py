"""Figures set against their limits, and the answer that they give together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, inf, log10
from typing import Any, Literal

from rbfhil.model.network import Network
from rbfhil.model.support.estimate import Estimate
from rbfhil.model.support.notation import Brief, Table, number, percent, span
from rbfhil.requirements.requirement import SHARES

Answer = Literal["met", "undecided", "missed"]
#: From best to worst. The worst of its findings is a verdict's answer.
ANSWERS: tuple[Answer, ...] = ("met", "undecided", "missed")
NO_EVIDENCE = "No fault was injected, so there is no evidence. Choose faults that can strike."
#: An estimate of the work that would decide leaves this much room for chance.
_ROOM = 1.2
_KEYS = (
    *("faults", "limits", "figure", "limit", "value", "low", "high"),
    *("where", "to_decide", "answer", "margin"),
)


@dataclass(frozen=True)
class Finding:
    """One figure set against its limit.

    Attributes:
        faults: The kind of campaign, or the class of faults in the core.
        limits: The limit of the `Requirement` that applies, such as "max_error".
        figure: What was measured, in words.
        limit: That limit's value.
        found: The figure, whose `value`, `low` and `high` are also the finding's own. It reaches
            over a 95% interval where faults were drawn at random, and otherwise over all that the
            faults not tried allow. `high` may be infinite.
        where: The fault that gave a worst figure.
        to_decide: What would decide a finding that is undecided.
    """

    faults: str
    limits: str
    figure: str
    limit: float
    found: Estimate
    where: str = ""
    to_decide: str = ""

    @property
    def value(self) -> float:
        return self.found.value

    @property
    def low(self) -> float:
        return self.found.low

    @property
    def high(self) -> float:
        return self.found.high

    @property
    def answer(self) -> Answer:
        if self.high <= self.limit:
            return "met"
        return "missed" if self.low > self.limit else "undecided"

    @property
    def margin(self) -> float:
        """The room left below the limit if it is met, and minus the least excess if missed."""
        ends = {"met": self.high, "missed": self.low, "undecided": self.limit}
        return self.limit - ends[self.answer]

    def show(self, value: float) -> str:
        """`value` in this figure's own form."""
        return percent(value) if self.limits in SHARES else number(value)

    @property
    def range_in_words(self) -> str:
        if self.high == inf:
            return f"{self.show(self.low)} or more"
        return span(self.found.interval, self.show) or "exact"

    @property
    def answer_in_words(self) -> str:
        """The answer, and by how much."""
        if self.answer == "undecided":
            return self.answer
        by = self.show(abs(self.margin))
        # Points of the percentage, and not a part of the limit.
        by = by.replace("%", " point" if by == "1%" else " points")
        by = "at least " * (self.low != self.high) + by
        return f"met, with {by} to spare" if self.answer == "met" else f"missed by {by}"

    def decided_by(self, remedy: str) -> Finding:
        """With `remedy` as what would decide it, if it is undecided."""
        return replace(self, to_decide=remedy) if self.answer == "undecided" else self

    def between(self, low: float, high: float) -> Finding:
        return replace(self, found=Estimate.between(self.value, low, high))

    def unproven(self, reason: str) -> Finding:
        """For a figure that could be far higher than its evidence shows."""
        return self.between(self.low, 1.0 if self.limits in SHARES else inf).decided_by(reason)

    def draws_needed(self, draws: int) -> float:
        """About how many random faults in all would decide it, if the figure stays as it is."""
        gap = self.limit - self.value
        if not gap:
            return inf
        shrinkage = ((self.high if gap > 0 else self.low) - self.value) / gap
        # An interval narrows with the root of the draws, but with the draws if nothing has failed.
        needed = _ROOM * draws * max(1, shrinkage) ** (2 if self.value else 1)
        step = 10 ** max(0, floor(log10(needed)) - 1)
        return int(ceil(needed / step) * step)

    def to_dict(self) -> dict[str, Any]:
        figures = {key: getattr(self, key) for key in _KEYS}
        return figures | {"high": None if self.high == inf else self.high}


@dataclass(frozen=True, repr=False)
class Verdict(Brief):
    """Whether a requirement is met, as `judge` returns it. It is true only if it is met.

    Attributes:
        findings: Each figure against its limit, with its own `answer` and `margin`.
        tried: A phrase for each set of faults that was tried.
        terms: Sentences on the rows and the definitions that the answer holds for.
    """

    findings: tuple[Finding, ...]
    tried: tuple[str, ...]
    terms: tuple[str, ...]

    @property
    def covers(self) -> list[str]:
        """Sentences that say which faults and rows the answer holds for."""
        return [f"It covers {'; '.join(self.tried)}.", *self.terms]

    @property
    def answer(self) -> Answer:
        """One of "met", "missed" and "undecided": the worst answer of any finding."""
        return max((each.answer for each in self.findings), key=ANSWERS.index)

    def __bool__(self) -> bool:
        return self.answer == "met"

    @property
    def remedies(self) -> list[str]:
        """What would decide the findings that are undecided."""
        return list(dict.fromkeys(each.to_decide for each in self.findings if each.to_decide))

    @property
    def notes(self) -> list[str]:
        """Where each limit is missed, and what would decide the others."""
        missed = [f for f in self.findings if f.answer == "missed" and f.where]
        return [f"{each.faults}, {each.figure}: {each.where}." for each in missed] + self.remedies

    def summary(self) -> tuple[str, Table]:
        rows = [
            (
                *(each.faults, each.figure, each.show(each.limit), each.show(each.value)),
                *(each.range_in_words, each.answer_in_words),
            )
            for each in self.findings
        ]
        header = "faults", "figure", "limit", "found", "could be", "answer"
        return f"The requirement is {self.answer}.", Table(header, rows)

    def to_dict(self) -> dict[str, Any]:
        """What a command's `--json` prints as `verdict`."""
        findings = [each.to_dict() for each in self.findings]
        return {"answer": self.answer, "findings": findings, "covers": self.covers}


def together(verdicts: Sequence[Verdict]) -> Verdict:
    """One verdict on several bodies of evidence."""
    sentences = [sentence for each in verdicts for sentence in each.terms]
    # A sentence that several share comes once, after the last of them.
    terms = tuple(dict.fromkeys(reversed(sentences)))[::-1]
    tried = tuple(phrase for each in verdicts for phrase in each.tried)
    return Verdict(tuple(f for each in verdicts for f in each.findings), tried, terms)


def limited_outputs(
    network: Network, limits: Sequence[float], errors: Sequence[float]
) -> Iterator[tuple[int, str, float]]:
    """The output that each error limit judges, with its name. One for all judges the worst."""
    outputs = [errors.index(max(errors))] if len(limits) == 1 else range(len(limits))
    for output, limit in zip(outputs, limits, strict=True):
        yield output, network.output_name(output), limit
