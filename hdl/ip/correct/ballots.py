"""All that passes between the correcting core's channels, and from them to its last voters."""

from amaranth import signed
from amaranth.lib import data, wiring

from rbfhil.hdl.ip.checks import checked_outputs
from rbfhil.hdl.ip.correct.healer import healer_ballots
from rbfhil.hdl.ip.correct.schedule import Schedule
from rbfhil.hdl.ip.correct.status import STATUS
from rbfhil.hdl.ip.correct.voting import ballot
from rbfhil.hdl.ip.loading.lite import REPLY
from rbfhil.hdl.ip.loading.loader import LOADER_STATE
from rbfhil.hdl.ip.watchdog import watchdog_layout
from rbfhil.hdl.layouts import answer_layout
from rbfhil.hdl.lib.pipeline import counter_bits

#: With fewer, two channels that are wrong in different bits would often seem to agree.
_PARITIES = 5


def pins_layout(design: Schedule) -> data.StructLayout:
    """What a channel would put on the ports.

    The word's width is even, so that its sign fills an odd number of the port's bits, and a fault
    in the sign's voter shows in the parity.
    """
    bits = design.geometry.format.output_bits
    transfer = {"word": signed(bits + bits % 2), "tlast": 1, "user": design.user_layout}
    pins = {"ready": 1, "valid": 1, "transfer": data.StructLayout(transfer)}
    pins |= {"checks": checked_outputs(design)}
    return data.StructLayout(pins | ({"reply": REPLY} if design.loadable else {}))


def control_layout(design: Schedule) -> data.StructLayout:
    geometry, pointer = design.geometry, design.place_bits + 1
    control = {
        # Rows are numbered as they come: the one being received, the next to be answered, and the
        # one that is being sent. The last to be started is kept inverted, so all begin at zero.
        **dict.fromkeys(("filling", "not_started", "due", "leaving"), pointer),
        # A row of one beat has nothing to carry from one to the next.
        "beat": (geometry.beats - 1).bit_length(),
        **dict.fromkeys(("padding", "bad_row", "out_of_range"), int(geometry.beats > 1)),
        # The cycles until a row may start.
        "timer": counter_bits(max(design.row_cycles, design.head_start + 1)),
        "running": 1,
        # A dispute sets `flush`. Its row is then `waiting` to start, and `refereed` to its end.
        **dict.fromkeys(("flush", "waiting", "refereed"), 1),
        "next_output": (geometry.outputs - 1).bit_length(),
        "offering": 1,
    }
    watchdog = {"watchdog": watchdog_layout(design)} if design.checked_ports else {}
    return data.StructLayout(control | watchdog)


def ballots(design: Schedule) -> dict[str, wiring.Member]:
    return healer_ballots(design) | {
        "control": ballot(control_layout(design)),
        "parities": ballot(_PARITIES),
        "answer": ballot(answer_layout(design.geometry)),
        "with_referee": ballot(1),
        "status": ballot(STATUS),
        "strayed": ballot(1),
        **({"load": ballot(LOADER_STATE)} if design.loadable else {}),
    }
