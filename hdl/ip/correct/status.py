"""What the correcting core reports of its own health."""

from typing import Any

from amaranth import Module, Mux, Value
from amaranth.lib import data

from rbfhil.hdl.ip.correct.schedule import CHANNELS, CORRECTIONS_BITS
from rbfhil.hdl.ip.correct.voting import voted_registers
from rbfhil.hdl.lib.arithmetic import gated
from rbfhil.model.numbers.arithmetic import vote

#: `failed` is the channels outvoted in this sweep of the healers or the last, `lately` in this one.
STATUS = data.StructLayout(
    {"alarm": 1, "failed": CHANNELS, "lately": CHANNELS, "corrections": CORRECTIONS_BITS}
)


def keep_status(
    m: Module,
    port: Any,
    strayed: Value,
    dispute: Value,
    outvoted: Value,
    swept: Value,
    heals: Value,
) -> Any:
    """`outvoted` names datapaths. `strayed` names the channels with any other fault.

    Unless a datapath `heals`, as it does not during a load, its being outvoted again does not keep
    it `failed`. Returns the voted status.
    """
    now, own = voted_registers(m, port, "status")
    # Two faulty channels can outvote the sound one, which then seems to be a second to fail.
    two_failed = vote(*(outvoted | strayed | now.failed))
    blamed = gated(outvoted, heals) | strayed
    m.d.sync += [
        own.alarm.eq(now.alarm | two_failed),
        own.lately.eq(blamed | Mux(swept, 0, now.lately)),
        own.failed.eq(blamed | Mux(swept, now.lately, now.failed)),
    ]
    counted = (dispute | strayed.any()) & ~now.corrections.all()
    m.d.sync += own.corrections.eq(now.corrections + counted)
    return now
