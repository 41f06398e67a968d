"""The core that announces faults: two whole cores in step, and a comparator."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from rbfhil.hdl.ip.loading.lite import REPLY, heard, pins_of
from rbfhil.hdl.ip.plain import PlainCore
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.model.faults.protection import DETECT


class DetectingSpec(CoreSpec):
    """Describes a `DetectingCore`, which is as fast as one of its two copies."""

    protection = DETECT
    status = (("alarm", 1),)
    checks = "out_of_range", "untrusted", "parity"
    control_cells = 300

    def gateware(self) -> wiring.Component:
        return DetectingCore(self)


class DetectingCore(wiring.Component):
    """The first copy drives the ports, and the second checks it.

    A word is `untrusted` if the copies differ on it. Once they have differed on a handshake they
    may hold different rows, so every word is. The same goes for a reply of the load port, after
    which they may hold different networks. `alarm` rises with the first, until a reset.
    """

    def __init__(self, design: CoreSpec) -> None:
        self._design = design
        super().__init__(design.all_ports)

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._design
        m.submodules.channel_0 = speaker = PlainCore(design, replica=True)
        m.submodules.channel_1 = checker = PlainCore(design, replica=True)
        for name, member in design.ports.items():
            port = getattr(self, name)
            if member.flow == In:
                m.d.comb += [getattr(copy, name).eq(port) for copy in (speaker, checker)]
            else:
                m.d.comb += port.eq(getattr(speaker, name))

        copies = speaker, checker
        said, due = (Cat(c.m_axis_tdata, c.m_axis_tlast, c.m_axis_tuser) for c in copies)
        shown, expected = (Cat(c.s_axis_tready, c.m_axis_tvalid) for c in copies)
        out_of_step, alarmed, untrusted = Signal(), Signal(), Signal()
        # The copies' sign bits have one driver each, so comparing them once is enough.
        differ = (said ^ due)[: design.geometry.format.output_bits].any()
        differ |= (said ^ due)[len(self.m_axis_tdata) :].any()
        with m.If(shown != expected):
            m.d.sync += out_of_step.eq(1)
        if design.loadable:
            m.d.comb += [speaker.alarm.eq(alarmed), checker.alarm.eq(alarmed)]
            with m.If(heard(pins_of(speaker, REPLY)) != heard(pins_of(checker, REPLY))):
                m.d.sync += out_of_step.eq(1)
        user = design.user_layout(self.m_axis_tuser)
        m.d.comb += [
            untrusted.eq(out_of_step | (shown != expected) | differ & speaker.m_axis_tvalid),
            user.untrusted.eq(untrusted),
            user.parity.eq(due.xor() ^ untrusted),
            self.alarm.eq(alarmed | untrusted),
        ]
        m.d.sync += alarmed.eq(self.alarm)
        return m
