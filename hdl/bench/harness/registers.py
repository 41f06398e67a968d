"""The harness's register map, defined once for its gateware, its driver and the docs."""

from amaranth.lib import data

from rbfhil.hdl import registers
from rbfhil.hdl.registers import Region, Register

#: Raise it with any change to this map, or to the meaning of a word.
PROTOCOL_VERSION = 1
#: A word is gathered from four bytes in turn.
READ_LATENCY = 5
DIGEST_DIGITS = 16


class Badge(Register):
    """What the design is, for the host to read."""

    magic = "The bytes `RBFC`."
    protocol = "The version of this map."
    simulated = "0 only in a design that was built for a physical board."
    digest = "The first 16 digits of the core's SHA-256.", 2


class Order(Register):
    """The next job, for the host to write."""

    transfers = "How many transfers, writes or reads go to the core."
    due = "How many words or replies are due from it."
    address = "The first register of the load port to write or read."
    job = "Its bits say what to do, and writing it starts the job."


class Report(Register):
    """How the last job went."""

    received = "The words or replies that came."
    cycles = "The clock cycles that it took."
    seen = "Its bits say what the core has done, since a reset or a job that forgets."


JOBS = {
    "rows": "Stream the transfers in `INPUTS`, with TLAST on the last, and keep the answers.",
    "stalls": "Leave gaps, and stall the answers or replies, also until the core is full.",
    "write": "Write the words in `INPUTS` to consecutive registers of the load port.",
    "read": "Read consecutive registers, and keep their words as answers.",
    "rest": "Let the core run by itself for long enough to start, or to heal.",
    "reset": "First reset the core.",
    "forget": "First clear `seen`.",
}
JOB = data.StructLayout(dict.fromkeys(JOBS, 1))

#: Each bit ends the sentence "The core ...".
SIGHTS = {
    "refused": "refused an access to its load port",
    "surplus": "offered a word too many",
    "withdrawn": "withdrew a word that it had offered",
    "malformed": "gave a wrong parity, check signal or sign",
    "missed_beat": "missed a heartbeat",
    "untrusted": "marked a word as untrusted",
    "alarm": "raised its alarm",
    **{f"failed_{number}": f"showed channel {number} as failed" for number in range(3)},
}
SEEN = data.StructLayout(dict.fromkeys(SIGHTS, 1))

BADGE = Region("BADGE", registers.IDENTITY.number, "read", "What the design is.", tuple(Badge))
ORDER = Region("ORDER", registers.CONTROL.number, "write", "The next job.", tuple(Order))
REPORT = Region("REPORT", 2, "read", "How the last job went.", tuple(Report))
INPUTS = Region("INPUTS", 3, "write", "Transfers, each padded to a power of two bytes.")
ANSWERS = Region("ANSWERS", 4, "read", "The first byte of each answer, then the second, and so on.")
MAP = BADGE, ORDER, REPORT, INPUTS, ANSWERS
