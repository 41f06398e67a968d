"""The check signals beside a core's streams. Each bit makes the ones in a byte odd."""

from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Value
from amaranth.lib import data
from amaranth.lib.wiring import Out

from rbfhil.hdl.ip.isolation import read_once
from rbfhil.hdl.ip.spec import CHECK, CoreSpec
from rbfhil.hdl.lib.arithmetic import parity_of_bytes
from rbfhil.hdl.lib.pipeline import flagged


class Heard(NamedTuple):
    """The inputs of both streams, as a channel is to act on them."""

    valid: Value
    fields: data.View
    tlast: Value
    sink_ready: Value
    #: What the sender gives as the parity of all `fields`, if it gives any.
    parity: Value | None = None
    #: Whether a check failed, a cycle ago.
    garbled: Value = Const(0)


def listen(m: Module, design: CoreSpec, core: Any) -> Heard:
    """With checked ports, a channel acts on the checks, and holds the other wires to those."""
    fields = design.transfer_layout(core.s_axis_tdata)
    if not design.checked_ports:
        return Heard(core.s_axis_tvalid, fields, core.s_axis_tlast, core.m_axis_tready)
    checks = core.s_axis_tvalidchk, core.s_axis_tlastchk, core.m_axis_treadychk
    valid, tlast, sink_ready = read_once(m, Cat(checks), "handshakes")
    handshakes = (valid != core.s_axis_tvalid) | (sink_ready != core.m_axis_tready)
    payload = Cat(
        tlast ^ core.s_axis_tlast, parity_of_bytes(core.s_axis_tdata) ^ core.s_axis_tdatachk
    )
    garbled = flagged(m, Cat(handshakes, valid & payload.any()), "garbled").any()
    return Heard(valid, fields, tlast, sink_ready, (~core.s_axis_tdatachk).xor(), garbled)


def checked_outputs(design: CoreSpec) -> data.StructLayout:
    """The stream outputs' check signals, and the heartbeat."""
    ports = design.check_ports.items()
    return data.StructLayout({name: port.shape for name, port in ports if port.flow == Out})


def make_checks(checks: Any, **outputs: Value) -> list[Any]:
    """The statements that drive the `checks` of the ports that are named."""
    return [checks[name + CHECK].eq(parity_of_bytes(value)) for name, value in outputs.items()]
