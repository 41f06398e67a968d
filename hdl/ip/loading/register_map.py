"""The load port's map, defined once for the gateware, the C header and the data sheet."""

from amaranth.lib import data

from rbfhil.hdl.registers import Register

MAGIC = int.from_bytes(b"RBFL", "little")
#: Raise it with any change to this map or its words that an earlier host could not bear.
VERSION = 1
REGISTER_BYTES = 4
#: The window on the network's words starts here, counted in registers.
FIRST_WORD = 16
#: An interconnect decodes no less than 4 KiB.
_FEWEST_ADDRESS_BITS = 12


class PortRegister(Register):
    """The host writes `commit` and `self_test`, reads the others, and does both to `scales`."""

    magic = "The bytes `RBFL`."
    version = "The version of this map."
    bits = "The word size."
    units = "The hidden units, with all copies."
    inputs = "The inputs of a row."
    outputs = "The outputs of a row."
    classes = "The classes of a classifier, or else 0."
    word_count = "The words of a network."
    commit_cycles = "The most clock cycles that a commit takes."
    status = "The state of the load, and of the protection."
    corrections = "The output `corrections`, or 0 in a core without it."
    commit = "Write the network's checksum here, after its words."
    identity = "The checksum of the network that runs, or 0 while the core is not `whole`."
    self_test = "Write 1 + n to invert a stored bit in channel n of a protected core, and 0 to end."
    scales = "This and the next: a hash of the network's scales, which is loaded with its words.", 2


#: The image keeps `scales` just before the words, so the two make one window.
FIRST_STORED = PortRegister.scales.value
HASH_WORDS = FIRST_WORD - FIRST_STORED

#: A network suits a core if they agree on all of these.
SHAPE = (
    PortRegister.version,
    PortRegister.bits,
    PortRegister.units,
    PortRegister.inputs,
    PortRegister.outputs,
    PortRegister.classes,
)

_STATUS_FIELDS = {
    "whole": (1, "The core holds a whole network, and takes rows."),
    "busy": (1, "A commit is under way. The core refuses writes until it ends."),
    "occupied": (1, "A row, a part of one or an answer is still inside the core."),
    "alarm": (1, "The output `alarm`, or 0 in a core without it."),
    "failed": (3, "The output `failed`, or 0 in a core without it."),
    "identified": (1, "Always 1. A core with a 0 here lacks the registers from `identity` on."),
}
STATUS = data.StructLayout({name: bits for name, (bits, _) in _STATUS_FIELDS.items()})
STATUS_MEANINGS = {name: meaning for name, (_, meaning) in _STATUS_FIELDS.items()}


def address_bits(words: int) -> int:
    """The width of a byte address, in a core whose network has so many `words`."""
    return max((REGISTER_BYTES * (FIRST_WORD + words) - 1).bit_length(), _FEWEST_ADDRESS_BITS)
