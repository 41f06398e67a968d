"""The kinds of campaign, one record for each.

The command line's choices, the report, an exported core's test vectors and the gateware's aims all
follow from these records. This module imports no NumPy, so that `rbfhil --help` stays quick.
"""

from dataclasses import dataclass
from enum import IntEnum

#: What becomes of a bit that is hit: whether it is cleared, and whether it is then flipped.
BIT_FAULTS = {"flip": (False, True), "stuck-at-0": (True, False), "stuck-at-1": (True, True)}
#: The sorts of stored word, as `by_role` names them.
ROLES = ("centers", "gammas", "weights", "biases")


class Pattern(IntEnum):
    """How a trial gets its faults. The model and the kernel know all, and the gateware five."""

    #: The user lists each trial's faults, if any.
    GIVEN = 0
    #: One site after another.
    EACH_SITE = 1
    #: One lane after another, with all the units that it serves.
    EACH_LANE = 2
    #: Every word may drift or open, and every unit may stick.
    DRAWN_WORDS = 3
    #: Every bit may be hit.
    DRAWN_BITS = 4
    #: In place of those two where hits are rare: one strike or more. The host gives them to a chip.
    STRIKES = 5


@dataclass(frozen=True)
class FaultKind:
    """A kind of campaign. Unless it hits bits or sticks units, it opens the word that it hits."""

    name: str
    #: Its number in the gateware's `kind` register.
    code: int
    pattern: Pattern
    #: The words that it hits. A unit's output is filed under its gamma.
    roles: tuple[str, ...]
    #: Its heading in the report.
    title: str
    #: Its faults in a phrase. `faults_in_words` fills the braces.
    phrase: str
    hits_bits: bool = False
    #: How many of the levels +1, -1 and 0 a unit or lane is stuck at, in turn.
    levels: int = 0

    @property
    def is_random(self) -> bool:
        return self.pattern in (Pattern.DRAWN_WORDS, Pattern.DRAWN_BITS)

    @property
    def is_single(self) -> bool:
        """Whether each trial hits one site."""
        return self.pattern is Pattern.EACH_SITE

    @property
    def hits_lanes(self) -> bool:
        return self.pattern is Pattern.EACH_LANE

    @property
    def drifts(self) -> bool:
        return self.pattern is Pattern.DRAWN_WORDS

    @property
    def unused_settings(self) -> list[str]:
        """Those that change nothing in its trials, by their names in `Rates`, `Campaign`, `run`."""
        used = {
            **dict.fromkeys(("drift", "open", "stuck"), self.drifts),
            "ber": self.pattern is Pattern.DRAWN_BITS,
            "bit_fault": self.hits_bits,
            **dict.fromkeys(("seed", "condition_on_hit", "precision"), self.is_random),
        }
        return [name for name in used if not used[name]]

    @property
    def takes_faults(self) -> bool:
        """Whether it needs faults from the user, in the `Campaign`'s field of its name."""
        return self.pattern is Pattern.GIVEN and bool(self.roles)


KINDS = {
    kind.name: kind
    for kind in (
        FaultKind("none", 0, Pattern.GIVEN, (), "No faults", "no faults"),
        FaultKind(
            "single-weight",
            code=1,
            pattern=Pattern.EACH_SITE,
            roles=("weights",),
            title="One open weight",
            phrase="each output weight open (read as zero), in turn",
        ),
        FaultKind(
            "single-neuron",
            code=2,
            pattern=Pattern.EACH_SITE,
            roles=("gammas",),
            title="One stuck unit",
            phrase="each unit's output stuck at +1 and at -1, in turn",
            levels=2,
        ),
        FaultKind(
            "single-bit",
            code=3,
            pattern=Pattern.EACH_SITE,
            roles=ROLES,
            title="One flipped bit",
            phrase="each stored bit {hit}, in turn",
            hits_bits=True,
        ),
        FaultKind(
            "single-lane",
            code=4,
            pattern=Pattern.EACH_LANE,
            roles=("gammas",),
            title="One stuck lane",
            phrase="each of {lanes} stuck at +1, -1 and 0, in turn",
            levels=3,
        ),
        FaultKind(
            "universal",
            code=5,
            pattern=Pattern.DRAWN_WORDS,
            roles=("centers", "weights"),
            title="Many faults at once",
            phrase="at random, weights and centres drift by {drift}, {open} of them are open, "
            "and {stuck} of units stick",
        ),
        FaultKind(
            "bit-errors",
            code=6,
            pattern=Pattern.DRAWN_BITS,
            roles=ROLES,
            title="Random bit flips",
            phrase="each stored bit {hit} at random, with probability {ber:g}",
            hits_bits=True,
        ),
        FaultKind("chosen", 7, Pattern.GIVEN, ROLES, "Chosen faults", "{chosen} at once"),
        # The host writes each trial's faults, so to the gateware these are chosen faults too.
        FaultKind("custom", 7, Pattern.GIVEN, ROLES, "Custom trials", "{custom}, as listed"),
    )
}
NONE, CHOSEN = KINDS["none"], KINDS["chosen"]
