"""The cross-sections of the paper's network before and after hardening, at equal throughput.

Run `python bench/cross_sections.py`. It takes a few minutes.
"""

import click

from rbfhil import Campaign, assess, harden
from rbfhil.cli.output import print_table
from rbfhil.model.support.notation import rough, span
from rbfhil.paper.sine import sine_network, sine_test_set, sine_training_set

#: Each takes five cycles a row: the method, the redundancy and the lanes.
_DESIGNS = {
    "unhardened, 9 units": ("paper", 0, 2),
    "tuned, 9 units": ("tuned", 0, 2),
    "the paper's rule, 18 units": ("paper", 9, 4),
    "tuned, 18 units": ("tuned", 9, 4),
}


@click.command()
@click.option("--injections", default=200_000, help="The most of each class.")
def main(injections):
    training = sine_training_set()
    plain = sine_network()
    for family in ("ice40", "ecp5"):
        table = []
        for name, (method, redundancy, lanes) in _DESIGNS.items():
            network = harden(plain, *training, redundancy, method)
            campaign = Campaign(network, *sine_test_set(), lanes=lanes)
            found = assess(campaign, family, injections=injections)
            sections = [each.cross_section for each in found.classes.values()]
            cells = (
                f"{rough(each.value)} ({span(each.interval, rough) or 'exact'})"
                for each in sections
            )
            table.append((name, found.cycles_per_row, *found.resources[:2], *cells))
        print_table(("design", "cycles", "LUTs", "flip-flops", *found.classes), table, family)


if __name__ == "__main__":
    main()
