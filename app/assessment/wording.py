"""An assessment in words and rows of text, for the terminal and for the report alike."""

from rbfhil.assessment.figures import Outcomes
from rbfhil.assessment.result import Assessment
from rbfhil.assessment.subject import MOST_ROWS
from rbfhil.assessment.sums import OUTCOMES
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.estimate import Estimate
from rbfhil.model.support.notation import Table, counted, number, ranged, rough, span
from rbfhil.sim.gates.names import PARTS

_FAMILIES = {"ice40": "iCE40", "ecp5": "ECP5"}
_CELLS = ("LUT", "flip-flop", "block RAM", "distributed RAM", "DSP")
_SITES_SHOWN = 2
CHECKED_PORTS = "The design around it is taken to test its check signals and its heartbeat."
NO_CERTIFICATE = "These figures come from a simulation, and certify nothing."


def core_in_words(assessment: Assessment) -> str:
    cells = zip(assessment.resources, _CELLS, strict=True)
    resources = ", ".join(counted(count, name) for count, name in cells if count)
    protection = assessment.protection
    netlist = "netlist" if assessment.die is None else "routed netlist"
    lanes = counted(assessment.lanes, "lane")
    if protection.announces:
        lanes = f"the protection '{protection.name}', has {lanes} in a datapath,"
    return (
        f"The core has {lanes} and takes "
        f"{counted(assessment.cycles_per_row, 'cycle')} a row. Synthesised for "
        f"{_FAMILIES[assessment.family]}, it has {resources}. Its {netlist} was simulated on "
        f"{rows_in_words(assessment)}{', with its load port idle' * assessment.loadable}."
        + f" {CHECKED_PORTS}" * assessment.core.spec.checked_ports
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


def interval_cell(estimate: Estimate) -> str:
    return span(estimate.interval, rough) or "exact"


def outcome_table(assessment: Assessment) -> Table:
    is_routed = assessment.die is not None
    rows = [
        (
            kind,
            f"{each.sites:,}",
            f"{'all ' * each.exhaustive}{each.injected:,}",
            *map("{:,}".format, each.counts.values()),
            *[f"{each.doubts['silent']:,}"] * is_routed,
        )
        for kind, each in assessment.classes.items()
    ]
    return Table(("class", "sites", "injected", *OUTCOMES, *["doubtful"] * is_routed), rows)


def _part_cell(part: Outcomes) -> str:
    return rough(part.cross_section.value) if part.sites else "no sites"


def cross_section_table(assessment: Assessment) -> Table:
    classes = assessment.classes.values()
    parts = (part for part in PARTS if any(c.parts[part].sites for c in classes))
    rows = [(part, *(_part_cell(c.parts[part]) for c in classes)) for part in parts]
    rows.append(("whole core", *(rough(c.cross_section.value) for c in classes)))
    rows.append(("95% interval", *(interval_cell(c.cross_section) for c in classes)))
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


def routing_in_words(assessment: Assessment) -> str:
    """What the figures of a routed core need to be understood."""
    words = (
        "A fault is doubtful if its effect is not known, and one that it might have fails the core "
        "silently. It counts towards the high end of an interval."
    )
    if (routing := assessment.classes.get("routing")) and routing.searched:
        words += (
            f" A search tried {routing.searched:,} routing faults on a few rows, and found "
            f"{routing.found_by_search:,} that fail the core silently."
        )
    return words


def worst_net_table(assessment: Assessment) -> Table:
    rows: list[tuple[str, ...]] = [
        (net.name, net.part, rough(net.failing), f"{net.failures:,}", net.replay)
        for net in (assessment.die.worst_nets if assessment.die else ())
    ]
    return Table(("worst nets", "part", "failing bits", "failures seen", "to replay"), rows)


def neighbours_in_words(assessment: Assessment) -> str:
    """Nothing, unless they were tried."""
    if (tried := assessment.pairs.get("neighbours")) is None:
        return ""
    found = (
        f"Of {tried.injected:,} pairs of neighbouring configuration bits that were upset together, "
        f"{tried.silent:,} failed the core silently where neither bit does so alone."
    )
    if (factor := assessment.neighbours) is None:
        return found
    return (
        f"{found} Such a double upset fails it {rough(factor.value)} times as often as a single "
        f"one ({ranged(factor)}). No failure rate counts double upsets."
    )


def coverage_in_words(assessment: Assessment) -> str:
    if assessment.die is None:
        return (
            "No fault is injected into the routing bits, which are most of an FPGA's "
            f"configuration, nor into its clocks or the modes of its cells. "
            f"{argument('board')} adds those."
        )
    estimate = (
        " On the iCE40, each switch counts for its documented number of bits, so the figures for "
        "routing and modes are an estimate."
    )
    return (
        "The faults strike this one routing of the core. Your own design's will differ, and its "
        "pins, its PLL and the FPGA's configuration logic are not covered."
        f"{estimate * assessment.die.is_estimate}"
    )
