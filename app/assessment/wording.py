"""An assessment in words and rows of text, for the terminal and for the report alike."""

from rbfhil.assessment.failure_rate import SORTS, FailureRate
from rbfhil.assessment.figures import Outcomes
from rbfhil.assessment.result import Assessment
from rbfhil.assessment.subject import MOST_ROWS
from rbfhil.assessment.sums import OUTCOMES
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.estimate import Estimate
from rbfhil.model.support.notation import Table, counted, number, rough, span
from rbfhil.sim.gates.names import PARTS

_FAMILIES = {"ice40": "iCE40", "ecp5": "ECP5"}
_CELLS = ("LUT", "flip-flop", "block RAM", "distributed RAM", "DSP")
_SITES_SHOWN = 2


def core_in_words(assessment: Assessment) -> str:
    cells = zip(assessment.resources, _CELLS, strict=True)
    resources = ", ".join(counted(count, name) for count, name in cells if count)
    protection = assessment.protection
    lanes = counted(assessment.lanes, "lane")
    if protection.announces:
        lanes = f"the protection '{protection.name}', has {lanes} in a datapath,"
    return (
        f"The core has {lanes} and takes "
        f"{counted(assessment.cycles_per_row, 'cycle')} a row. Synthesised for "
        f"{_FAMILIES[assessment.family]}, it has {resources}. Its netlist was simulated on "
        f"{rows_in_words(assessment)}{', with its load port idle' * assessment.loadable}."
        + (f" {rows_left_out(assessment)}" if assessment.rows < assessment.all_rows else "")
    )


def identity_in_words(assessment: Assessment) -> str:
    core = assessment.core
    named = f"The core's Verilog, the module {core.module}, has the SHA-256 {core.digest}."
    if core.fit is None:
        unrouted = f"It was not placed and routed, which {argument('board')} does."
        return f"{named} {assessment.misfit or unrouted}"
    used = ", ".join(f"{value} {name}" for name, value in core.fit.utilisation)
    return (
        f"{named} From place and route for the {core.fit.part.title}, it takes {used}, and "
        f"reaches {core.fit.fmax_mhz:.1f} MHz."
    )


def rows_left_out(assessment: Assessment) -> str:
    """What follows from a sample of the rows, and what would mend it."""
    all_rows = assessment.all_rows
    remedy = f"{argument(rows=all_rows)} covers them all, and takes longer."
    if all_rows > MOST_ROWS:
        remedy = f"An assessment can cover a file of up to {MOST_ROWS:,} rows."
    return f"Any fault might fail on a row left out, so no interval is closed above. {remedy}"


def rows_in_words(assessment: Assessment) -> str:
    rows, all_rows = assessment.rows, assessment.all_rows
    return f"{rows:,} of the {all_rows:,} rows" if rows < all_rows else counted(rows, "row")


def _interval(estimate: Estimate) -> str:
    return span(estimate.interval, rough) or "exact"


def outcome_table(assessment: Assessment) -> Table:
    rows = [
        (
            kind,
            f"{each.sites:,}",
            f"{'all ' * each.exhaustive}{each.injected:,}",
            *map("{:,}".format, each.counts.values()),
        )
        for kind, each in assessment.classes.items()
    ]
    return Table(("class", "sites", "injected", *OUTCOMES), rows)


def _part_cell(part: Outcomes) -> str:
    return rough(part.cross_section.value) if part.sites else "no sites"


def cross_section_table(assessment: Assessment) -> Table:
    classes = assessment.classes.values()
    rows = [(part, *(_part_cell(c.parts[part]) for c in classes)) for part in PARTS]
    rows.append(("whole core", *(rough(c.cross_section.value) for c in classes)))
    rows.append(("95% interval", *(_interval(c.cross_section) for c in classes)))
    if any(c.announced_cross_section.value for c in classes):
        rows.append(("announced", *(rough(c.announced_cross_section.value) for c in classes)))
    return Table(("cross-section", *assessment.classes), rows)


def worst_error_table(assessment: Assessment) -> Table:
    name = assessment.network.output_name
    errors = zip(*(each.worst_errors for each in assessment.classes.values()), strict=True)
    rows = [(name(output), *map(number, row)) for output, row in enumerate(errors)]
    if assessment.protection.announces:
        silent = zip(
            *(each.worst_silent_errors for each in assessment.classes.values()), strict=True
        )
        rows += [(f"{name(at)}, unannounced", *map(number, row)) for at, row in enumerate(silent)]
    return Table(("worst error", *assessment.classes), rows)


def worst_site_table(assessment: Assessment) -> Table:
    rows: list[tuple[str, ...]] = [
        (site.name, site.part, f"{site.failures} of {site.injected}", f"{kind}:{site.injection}")
        for kind, figures in assessment.classes.items()
        for site in figures.worst_sites[:_SITES_SHOWN]
    ]
    return Table(("among the worst sites", "part", "failed", "to replay"), rows)


def environment_in_words(rate: FailureRate, with_clock: bool = True) -> str:
    given, figures = rate.environment, rate.to_dict()
    reloads = "never reloaded, over its first year"
    if given.scrub_hours is not None:
        hours = given.scrub_hours
        time = f"{number(hours)} h" if hours >= 1 else f"{number(3600 * hours)} s"
        reloads = f"reloaded every {time}"
    return (
        f"at {figures['upsets_per_bit_day']:.3g} upsets a bit-day "
        f"({number(figures['fit_per_mbit'])} FIT a Mbit) in flip-flops, memories and LUTs, "
        f"{f'at {given.clock_mhz:g} MHz, ' * with_clock}and {reloads}"
    )


def failure_rate_table(rate: FailureRate) -> Table:
    figures = {
        "failures an hour": rate.failures_per_hour,
        "FIT": rate.fit,
        "share of answers wrong": rate.wrong_answers,
    }
    rows = [
        (name, *(text for s in SORTS for text in (rough(each[s].value), _interval(each[s]))))
        for name, each in figures.items()
    ]
    return Table(("", *(text for sort in SORTS for text in (sort, "95% interval"))), rows)


def cautions(rate: FailureRate) -> list[str]:
    notes = []
    if rate.fit["announced"].high:
        notes.append("Every alarm counts as an announced failure, even if no answer was wrong.")
    if rate.upsets_pile_up:
        notes.append(
            f"About {number(rate.upsets_between_reloads)} upsets strike the core in that time. "
            "Faults were injected one at a time, so harm that needs two is not in these figures."
        )
    return notes
