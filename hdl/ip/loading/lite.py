"""The handshakes of an AXI4-Lite subordinate."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.lib.arithmetic import gated
from rbfhil.hdl.registers import DATA_BITS

PREFIX = "s_axil_"
OKAY, SLVERR = 0b00, 0b10
#: All that a `LitePort` must remember from one cycle to the next, but for the word that was read.
HANDSHAKES = data.StructLayout(
    dict.fromkeys(("wready", "bvalid", "write_failed", "arready", "rvalid"), 1)
)


def lite_ports(address_bits: int) -> dict[str, wiring.Member]:
    """A core's pins, channel by channel."""
    pins = {"awvalid": In(1), "awready": Out(1), "awaddr": In(address_bits)}
    pins |= {"wvalid": In(1), "wready": Out(1), "wdata": In(DATA_BITS), "wstrb": In(DATA_BITS // 8)}
    pins |= {"bvalid": Out(1), "bready": In(1), "bresp": Out(2)}
    pins |= {"arvalid": In(1), "arready": Out(1), "araddr": In(address_bits)}
    pins |= {"rvalid": Out(1), "rready": In(1), "rdata": Out(DATA_BITS), "rresp": Out(2)}
    return {PREFIX + name: member for name, member in pins.items()}


def _bundle(address_bits: int, flow: wiring.Flow) -> data.StructLayout:
    pins = lite_ports(address_bits).items()
    return data.StructLayout({n.removeprefix(PREFIX): p.shape for n, p in pins if p.flow == flow})


def request_layout(address_bits: int) -> data.StructLayout:
    """The pins that the host drives."""
    return _bundle(address_bits, In)


#: The pins that the core drives.
REPLY = _bundle(0, Out)


def pins_of(core: Any, bundle: data.StructLayout, prefix: str = PREFIX) -> Any:
    """A `core`'s own pins, gathered as a `bundle` such as a request or a reply."""
    return bundle(Cat(getattr(core, prefix + name) for name, _ in bundle))


def heard(reply: Any) -> Value:
    """As much of a reply as the host takes notice of."""
    handshakes = reply.awready, reply.wready, reply.bvalid, reply.arready, reply.rvalid
    answer = gated(Cat(reply.rdata, reply.rresp), reply.rvalid)
    return Cat(*handshakes, gated(reply.bresp, reply.bvalid), answer)


class LitePort(wiring.Component):
    """Turns each transaction of `request` into a pulse on `write` or `read`, and gives its `reply`.

    A write is `asked` for until it `may_write`, and a read waits for `may_read`. `write_ok` counts
    in the pulse's cycle, and `read_ok` and `read_data` in the next. The host's address and data are
    not copied, since it must hold them until they are acknowledged, which is after the pulse. The
    port acts on `now`, which is its `own` state or a vote on that.
    """

    def __init__(self, address_bits: int) -> None:
        ports = {"request": In(request_layout(address_bits)), "reply": Out(REPLY)}
        ports |= {"may_write": In(1), "write": Out(1), "write_ok": In(1), "asked": Out(1)}
        ports |= {"may_read": In(1), "read": Out(1), "read_ok": In(1), "read_data": In(DATA_BITS)}
        super().__init__(ports | {"own": Out(HANDSHAKES), "now": In(HANDSHAKES)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        request, reply, now, own = self.request, self.reply, self.now, self.own
        word, read_failed = Signal(DATA_BITS, name="word"), Signal(name="read_failed")
        running = ~ResetSignal()
        m.d.comb += [
            self.asked.eq(request.awvalid & request.wvalid & ~now.wready & ~now.bvalid),
            self.write.eq(self.asked & self.may_write),
            self.read.eq(request.arvalid & self.may_read & ~now.arready & ~now.rvalid),
            reply.awready.eq(now.wready),
            reply.wready.eq(now.wready),
            reply.bvalid.eq(now.bvalid & running),
            reply.bresp.eq(Mux(now.write_failed, SLVERR, OKAY)),
            reply.arready.eq(now.arready),
            reply.rvalid.eq(now.rvalid & running),
            reply.rdata.eq(word),
            reply.rresp.eq(Mux(read_failed, SLVERR, OKAY)),
        ]
        m.d.sync += [
            own.wready.eq(self.write),
            own.write_failed.eq(Mux(self.write, ~self.write_ok, now.write_failed)),
            own.bvalid.eq(now.wready | now.bvalid & ~request.bready),
            own.arready.eq(self.read),
            own.rvalid.eq(now.arready | now.rvalid & ~request.rready),
        ]
        with m.If(now.arready):
            m.d.sync += [word.eq(self.read_data), read_failed.eq(~self.read_ok)]
        return m
