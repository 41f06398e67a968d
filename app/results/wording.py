"""Campaigns and their figures in words, for the terminal and for the report alike."""

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.result import Result
from rbfhil.model.campaign.tolerance import Tolerant, tolerances_of
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.notation import counted, number, percent
from rbfhil.running.rounds import fewest_trials_needed

REPAIR_ASSUMES = (
    "A repair assumes faults that last, a host that holds rows with their targets, and weights "
    "that can still be written."
)


def faults_in_words(campaign: Campaign) -> str:
    rates = campaign.rates
    hit = "flipped" if campaign.bit_fault == "flip" else campaign.bit_fault.replace("-", " ")
    lanes = counted(campaign.protection.total_lanes(campaign.lanes_in_use), "lane")
    shares = {"drift": rates.drift, "open": rates.open, "stuck": 2 * rates.stuck}
    words = {name: percent(share) for name, share in shares.items()}
    words["chosen"] = counted(len(campaign.chosen), "fault")
    words["custom"] = counted(len(campaign.given_trials), "set") + " of faults"
    return campaign.kind.phrase.format(hit=hit, lanes=lanes, ber=rates.ber, **words)


def conditioning_in_words(campaign: Campaign) -> str:
    """What a reader must know of a conditioned campaign."""
    hits = "two hits, the fewest that can do harm," if campaign.protection.referee else "one hit"
    return (
        f"The chance that a trial holds at least {hits} is {percent(campaign.hit_chance)}, so "
        "only such trials were run. The MSEs and shares are weighted by that chance, and hold for "
        "all trials."
    )


def repair_in_words(campaign: Campaign) -> str:
    """What a reader must know of a campaign that repairs its trials."""
    learnt = campaign.calibration
    which = "none of which is scored"
    if shared := len({row.tobytes() for row in learnt.x} & {row.tobytes() for row in campaign.x}):
        which = f"of which {shared:,} {'is' if shared == 1 else 'are'} also scored"
    rows = counted(learnt.samples, "row")
    return f"Each trial is first repaired from {rows}, {which}. {REPAIR_ASSUMES}"


def protection_in_words(campaign: Campaign) -> str:
    """What a reader must know of a campaign on a protected core."""
    protection = campaign.protection
    flagged = "no two of them agree on a word" if protection.referee else "they differ on a word"
    return (
        f"The core has the protection '{protection.name}'. Faults strike each of its "
        f"{protection.channels} channels, and last for their trial. An inference is flagged when "
        f"{flagged}, and then has no other outcome. The MSE counts every word that is sent, and "
        "the worst error only those that are not flagged."
    )


def critical_in_words(judged: Tolerant) -> str:
    """Completes "An inference is critical when ..."."""
    changed = [] if judged.network.classes is None else ["its class changes"]
    if judged.tolerance is None and changed:
        return changed[0]
    limits = tolerances_of(judged).tolist()
    limit = number(limits[0]) if len(set(limits)) == 1 else "its own tolerance"
    return " or ".join([*changed, f"an output moves by more than {limit}"])


def cautions(result: Result) -> list[str]:
    """What a reader of the figures must not miss."""
    campaign, notes = result.campaign, []
    if result.is_partial:
        notes.append(
            f"Only {result.trials:,} of {campaign.possible_trials:,} trials were run, from trial "
            f"{campaign.first_trial} on. They say nothing of the rest."
        )
    if result.worse_than_mean and result.fault_free_mse > campaign.baseline_mse:
        notes.append("Even without faults, the network does worse than predicting the mean.")
    elif result.worse_than_mean:
        notes.append("These faults make the network worse than predicting the mean.")
    elif names := [each.name for each in result.by_output if each.worse_than_mean]:
        notes.append(f"The error is worse than that of predicting the mean for {', '.join(names)}.")
    if result.unrepaired is not None:
        pairs = zip(result.by_output, result.unrepaired.by_output, strict=True)
        if names := [after.name for after, before in pairs if after.mse > before.mse]:
            notes.append(
                f"On these rows, repair raised the error of {', '.join(names)}. The damage "
                "happened to suit them, or the repair needs rows more like these."
            )
    if result.saturated:
        notes.append(
            f"{counted(result.saturated, 'output word')} saturated, so the errors would be larger "
            "in a wider format."
        )
    if not result.precision_reached and result.is_sampled:
        needed = fewest_trials_needed(result)
        remedy = f"Allow more with {argument('trials')}, or ask for less."
        if needed > campaign.possible_trials:
            remedy = "It would take more trials than a seed has: ask for less."
        elif needed > result.trials:
            remedy = f"It takes at least {needed:,}. {remedy}"
        notes.append(
            f"The precision of {percent(result.wanted_precision or 0)} was not reached in "
            f"{counted(result.trials, 'trial')}. {remedy}"
        )
    return notes
