"""The register map, defined once for the gateware, the driver and the docs."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, IntFlag
from typing import Any

ADDRESS_BITS = 24
DATA_BITS = 32
MAGIC = int.from_bytes(b"RBFH", "little")
#: What stands in its place in the harness of an exported core.
HARNESS_MAGIC = int.from_bytes(b"RBFC", "little")
#: Raise it with any change to this map, or to the meaning of a word.
PROTOCOL_VERSION = 3

#: The address bits above these pick a region.
REGION_BITS = 20
SESSION_BITS = 16
#: The most blocks that a design with a queue takes at once.
QUEUED_BLOCKS = 64


class Command(IntFlag):
    """The flags of `Control.command`. Writing none stops a run after the trials under way."""

    #: Copy the sound words into the lanes, with the faults of the present kind.
    LOAD = 1
    #: Run the samples and score them. With LOAD, for each trial; without, once.
    RUN = 2
    #: Write the output words into `OUTPUTS`.
    CAPTURE = 4


class Register(Enum):
    """A handle on a register. A subclass lists one region's registers, in the order of addresses.

    Each is given as its meaning and, if it is wider than the bus, its number of words, of which
    the lowest comes first. Its `value` is then its offset in the region.
    """

    meaning: str
    words: int

    def __new__(cls, meaning: str, words: int = 1) -> Register:
        register = object.__new__(cls)
        register._value_ = sum(earlier.words for earlier in cls.__members__.values())
        register.meaning, register.words = meaning, words
        return register

    @property
    def offsets(self) -> range:
        return range(self.value, self.value + self.words)


class Identity(Register):
    """What the design is, for the host to read."""

    magic = "The bytes `RBFH`."
    protocol = "The version of this map."
    bits = "The word size."
    lanes = "The lanes."
    inputs_per_cycle = "The columns of a beat."
    slots = "The units that a lane can hold."
    inputs = "The most inputs."
    outputs = "The most outputs."
    sample_words = "The depth of `INPUTS`, `TARGETS` and `OUTPUTS`."
    compact = "1 if the generator and the squarer are folded."
    simulated = "0 only in a design that was built for a physical board."
    protect = "0 for `none`, 1 for `detect` and 2 for `correct`."
    queue = "1 if the design can queue blocks."


class Control(Register):
    """The network's shape, the campaign and the command, for the host to write."""

    session = "Any 16 bits but 0. A reset clears them."
    last_slot = "`(units - 1) // lanes`."
    last_lane = "`(units - 1) % lanes`."
    last_beat = "`(inputs - 1) // inputs_per_cycle`."
    last_column = "`(inputs - 1) % inputs_per_cycle`."
    last_output = "`outputs - 1`."
    last_phase = "The cycles of a slot, less one."
    last_site = "The stored words, less one."
    bias_shift = "How far a bias word is shifted left."
    last_unit = "`units - 1`, which is a referee's last slot."
    head_start = "The cycles by which a referee starts each row before the other channels."
    classifier = "1 to compare classes too."
    seed = "The generator's key."
    threshold = "A draw below this opens a word or hits a bit. 33 bits.", 2
    stuck_threshold = "A draw below this sticks a unit. 33 bits.", 2
    clears = "1 if a bit error clears its bit."
    flips = "1 if a bit error then flips its bit."
    last_row = "The rows in the sample memories, less one."
    kind = "The campaign."
    fault_target = "Which of the sites, units or lanes that the campaign hits."
    fault_drift = "The relative drift, with 14 fraction bits."
    fault_clear = "The bits to clear after the drift. All of them open a word."
    fault_flip = "The bits to flip after that."
    fault_stuck = "At a gamma's site: 1, 2 or 3 sticks the unit at +1, -1 or 0."
    trial = "The first trial's number, for the generator."
    trials = "The trials of the block."
    command = "1 loads, 2 runs, 4 captures; add them up. 0 stops."
    queued = "Loads and runs this many blocks of consecutive trials, as `LENGTHS` lists them."


#: The fault-injection registers, in the order of the fields of `fault_layout`.
FAULT = tuple(register for register in Control if register.name.startswith("fault_"))


class Results(Register):
    """One output's page of the last block's tally."""

    sse = "This output's sum of squared errors.", 3
    worst = "This output's largest distance from `OUTPUTS`, in an inference that is not flagged."
    worst_trial = "The first trial with that distance, counted from the block's."
    masked = "Inferences with all outputs equal to `OUTPUTS`."
    critical = "Inferences beyond a tolerance, or with a changed class."
    saturated = "Output words and drifted words that saturated."
    signature = "The sum of all output words, modulo 2^32."
    correct = "Inferences with the true class."
    flagged = "Inferences with an untrusted word, which are neither masked nor critical."
    session = "As written. It comes last, so it vouches for the words before it."


@dataclass(frozen=True)
class Region:
    """A part of the address space. It holds `registers`, or else a plain array of words.

    A region that is only read may share its addresses with one that is only written.
    """

    name: str
    number: int
    access: str
    meaning: str
    registers: tuple[Register, ...] = ()

    @property
    def address(self) -> int:
        return self.number << REGION_BITS

    @property
    def words(self) -> int:
        return sum(register.words for register in self.registers)

    @property
    def stride(self) -> int:
        """Where the registers repeat for each output, they do so every `stride` words."""
        return 1 << (self.words - 1).bit_length()

    def pack(self, values: Mapping[Any, int]) -> tuple[int, list[int]]:
        """The address and the words of one write to some registers, which must be neighbours."""
        words = {
            offset: (int(value) >> DATA_BITS * word) % 2**DATA_BITS
            for register, value in values.items()
            for word, offset in enumerate(register.offsets)
        }
        return self.address + min(words), [words[i] for i in range(min(words), max(words) + 1)]

    def unpack(self, words: Any) -> dict[Register, Any]:
        """Each register's value, from the words that were read at `address`."""
        return {
            register: sum(words[at] << DATA_BITS * i for i, at in enumerate(register.offsets))
            for register in self.registers
        }


IDENTITY = Region("IDENTITY", 0, "read", "What the design is.", tuple(Identity))
CONTROL = Region(
    "CONTROL", 1, "write", "The settings. While busy, write only `command`.", tuple(Control)
)
RESULTS = Region(
    "RESULTS", 2, "read", "The last block's tally: 16 words an output.", tuple(Results)
)
LENGTHS = Region("LENGTHS", 2, "write", "The trials of each queued block.")
TALLIES = Region(
    "TALLIES", 3, "read", "`RESULTS` of the queued blocks: each of its words for 64 blocks in turn."
)
INPUTS = Region("INPUTS", 3, "write", "Input words by beat, each padded to a power of two columns.")
TARGETS = Region("TARGETS", 4, "write", "Target words, row after row.")
OUTPUTS = Region(
    "OUTPUTS", 5, "read", "Captured words by row, for judging trials: doubled, plus 1 if flagged."
)
TOLERANCES = Region("TOLERANCES", 6, "write", "One tolerance for each output.")
DRIFTS = Region("DRIFTS", 7, "write", "The 256 halves of a drift to draw from.")
SOUND = Region("SOUND", 8, "read, write", "Each site's sound word. It takes all higher addresses.")

MAP = (
    IDENTITY,
    CONTROL,
    RESULTS,
    LENGTHS,
    TALLIES,
    INPUTS,
    TARGETS,
    OUTPUTS,
    TOLERANCES,
    DRIFTS,
    SOUND,
)


def beat_stride(inputs_per_cycle: int) -> int:
    """The addresses in `INPUTS` from one beat to the next."""
    return 1 << (inputs_per_cycle - 1).bit_length()
