"""What a core does about a fault of its own. Model, gateware, estimates and data sheet read it."""

from dataclasses import dataclass

from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError

#: The referee's number among the channels.
REFEREE = 2


@dataclass(frozen=True)
class Protection:
    """One way to build a core, and what it promises."""

    name: str
    #: One sentence for the data sheet.
    promise: str
    #: How many datapaths compute every row.
    datapaths: int = 1
    #: Whether a further datapath, with one lane, settles the rows on which those differ.
    referee: bool = False

    @property
    def announces(self) -> bool:
        """Whether the core can tell that it is wrong, and so has an alarm."""
        return self.datapaths > 1

    @property
    def channels(self) -> int:
        """All datapaths, the referee included. Each has its own stored words."""
        return self.datapaths + self.referee

    @property
    def votes_on_bias(self) -> bool:
        """Whether a channel keeps three copies of a bias. One will do where others outvote it."""
        return not self.referee

    @property
    def fewest_harmful(self) -> int:
        """With fewer faults than these, every answer is right and none is flagged."""
        return 1 + self.referee

    @property
    def masks(self) -> bool:
        """Whether a single fault changes no answer."""
        return self.fewest_harmful > 1

    def total_lanes(self, lanes: int) -> int:
        """The lanes of the whole core, if each full datapath has `lanes`."""
        return self.datapaths * lanes + self.referee


UNPROTECTED = Protection("none", "A fault can give a wrong answer, with no sign.")
DETECT = Protection("detect", "A single fault's wrong or missing answer is announced.", 2)
CORRECT = Protection("correct", "A single fault is outvoted, and memories heal.", 2, referee=True)
PROTECTIONS = {each.name: each for each in (UNPROTECTED, DETECT, CORRECT)}


def protection_named(protect: str) -> Protection:
    """The `Protection` that a caller's argument `protect` names."""
    if protect not in list(PROTECTIONS):
        choices = ", ".join(PROTECTIONS)
        raise InputError(f"{argument('protect')} must be one of {choices}, not {protect!r}.")
    return PROTECTIONS[protect]
