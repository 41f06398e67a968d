"""The core that announces faults: two whole cores in step, and a comparator."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from rbfhil.hdl.ip.checks import checked_outputs, make_checks
from rbfhil.hdl.ip.detect.channel import Channel
from rbfhil.hdl.ip.isolation import add_channel
from rbfhil.hdl.ip.loading.lite import REPLY, heard, pins_of
from rbfhil.hdl.ip.spec import POWER_UP_CYCLES, CoreSpec
from rbfhil.hdl.lib.memory import is_shallow
from rbfhil.model.faults.protection import DETECT


class DetectingSpec(CoreSpec):
    """Describes a `DetectingCore`, which is as fast as one of its two copies."""

    protection = DETECT
    status = (("alarm", 1),)
    checks = "out_of_range", "untrusted", "parity"
    control_cells = 300

    @property
    def seals_rows(self) -> bool:
        """A buffer that is too deep for flip-flops may have address pins on a shared constant."""
        return self.checked_ports or not is_shallow(self.row_buffer_depth(self.row_places))

    @property
    def kept_registers(self) -> dict[str, int]:
        counts = {"age": POWER_UP_CYCLES, "rows_inside": self.rows_in_flight}
        return {name: most.bit_length() for name, most in counts.items()}

    def gateware(self) -> wiring.Component:
        return DetectingCore(self)


class DetectingCore(wiring.Component):
    """The first copy drives the ports, and the second checks it.

    A word is `untrusted` if the copies differ on it. Once they have differed on a handshake they
    may hold different rows, so every word is. The same goes for a reply of the load port, after
    which they may hold different networks, and for a copy's suspicion. `alarm` rises with the
    first, until a reset. It is also high from a commit that only one passes, until the next.
    """

    def __init__(self, design: CoreSpec) -> None:
        self._design = design
        super().__init__(design.all_ports)

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._design
        copies = speaker, checker = Channel(design, 0), Channel(design, 1)
        for number, copy in enumerate(copies):
            add_channel(m, design, self, number, copy)
        for name in (name for name, port in design.ports.items() if port.flow == Out):
            m.d.comb += getattr(self, name).eq(getattr(speaker, name))

        said, due = (Cat(c.m_axis_tdata, c.m_axis_tlast, c.m_axis_tuser) for c in copies)
        shown, expected = (Cat(c.s_axis_tready, c.m_axis_tvalid) for c in copies)
        out_of_step, alarmed, untrusted = Signal(), Signal(), Signal()
        # The copies' sign bits have one driver each, so comparing them once is enough.
        differ = (said ^ due)[: design.geometry.format.output_bits].any()
        differ |= (said ^ due)[len(self.m_axis_tdata) :].any()
        astray = (shown != expected) | speaker.suspicious | checker.suspicious
        with m.If(astray):
            m.d.sync += out_of_step.eq(1)
        m.d.sync += alarmed.eq(alarmed | untrusted)
        damaged = self._join_the_loaders(m, copies, alarmed, out_of_step) if design.loadable else 0
        user = design.user_layout(self.m_axis_tuser)
        m.d.comb += [
            untrusted.eq(out_of_step | astray | differ & speaker.m_axis_tvalid),
            user.untrusted.eq(untrusted),
            user.parity.eq(design.user_layout(checker.m_axis_tuser).parity ^ untrusted),
            self.alarm.eq(alarmed | untrusted | damaged),
        ]
        if design.checked_ports:
            self._check_the_ports(m, copies)
        return m

    def _join_the_loaders(
        self, m: Module, copies: tuple[Channel, Channel], alarmed: Value, out_of_step: Signal
    ) -> Value:
        """Returns whether an image is damaged."""
        speaker, checker = copies
        damaged = speaker.damaged | checker.damaged
        for copy, other in (copies, copies[::-1]):
            m.d.comb += [copy.alarm.eq(alarmed | damaged), copy.seconded.eq(other.passed)]
        with m.If(heard(pins_of(speaker, REPLY)) != heard(pins_of(checker, REPLY))):
            m.d.sync += out_of_step.eq(1)
        return damaged

    def _check_the_ports(self, m: Module, copies: tuple[Channel, Channel]) -> None:
        """The checks come from the copy that does not drive the ports."""
        design, (speaker, checker) = self._design, copies
        checks = pins_of(self, checked_outputs(design), prefix="")
        shown, user = design.user_layout(self.m_axis_tuser), Signal(design.user_layout)
        m.d.comb += user.eq(checker.m_axis_tuser)
        m.d.comb += [user.untrusted.eq(shown.untrusted), user.parity.eq(shown.parity)]
        names = "s_axis_tready", "m_axis_tvalid", "m_axis_tdata", "m_axis_tlast"
        outputs = {name: getattr(checker, name) for name in names}
        m.d.comb += make_checks(checks, **outputs, m_axis_tuser=user.as_value())
        m.d.comb += checks.heartbeat.eq(speaker.heartbeat & checker.heartbeat)
