"""The tables of `rbfhil assess`."""

from typing import TYPE_CHECKING

import click

from rbfhil.cli.output import print_table, print_text
from rbfhil.model.support.notation import Table

if TYPE_CHECKING:
    from rbfhil.assessment.failure_rate import FailureRate
    from rbfhil.assessment.result import Assessment


def _table(table: Table) -> None:
    if table.rows:
        click.echo()
        print_table(*table)


def print_assessment(assessment: Assessment) -> None:
    from rbfhil.assessment import wording
    from rbfhil.results.wording import critical_in_words

    print_text(wording.core_in_words(assessment))
    print_text(wording.identity_in_words(assessment))
    _table(wording.outcome_table(assessment))
    click.echo()
    print_text(
        f"An answer is critical when {critical_in_words(assessment)}. A cross-section is "
        "the number of sites at which a fault fails the core unannounced: critical or hung."
    )
    for table in (wording.cross_section_table, wording.worst_error_table, wording.worst_site_table):
        _table(table(assessment))


def print_failure_rate(rate: FailureRate | None) -> None:
    from rbfhil.assessment import wording
    from rbfhil.model.campaign.coverage import OUTSIDE_ASSESSMENT

    click.echo()
    if rate is None:
        click.echo("Give --upset-rate for a failure rate.")
    else:
        print_text(f"The failure rate, {wording.environment_in_words(rate)}:")
        _table(wording.failure_rate_table(rate))
        click.echo()
        for caution in wording.cautions(rate):
            print_text(caution)
    print_text(OUTSIDE_ASSESSMENT)
