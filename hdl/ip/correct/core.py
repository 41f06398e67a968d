"""The core that corrects faults: three channels, and a vote on each of its outputs."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring

from rbfhil.hdl.ip.checks import checked_outputs
from rbfhil.hdl.ip.correct.ballots import ballots, control_layout, pins_layout
from rbfhil.hdl.ip.correct.channel import Channel
from rbfhil.hdl.ip.correct.schedule import CHANNELS, Schedule
from rbfhil.hdl.ip.correct.status import STATUS
from rbfhil.hdl.ip.correct.voting import majority
from rbfhil.hdl.ip.isolation import add_channel
from rbfhil.hdl.ip.loading.lite import REPLY, pins_of
from rbfhil.model.numbers.arithmetic import vote


class CorrectingSpec(Schedule):
    """Describes a `CorrectingCore`."""

    @property
    def kept_registers(self) -> dict[str, int]:
        voted = {"control": control_layout(self), "walk": self.walk.layout, "status": STATUS}
        return {f"{name}__own": layout.size for name, layout in voted.items()}

    def gateware(self) -> wiring.Component:
        return CorrectingCore(self)


class CorrectingCore(wiring.Component):
    """Joins the channels to each other and to the ports.

    The last voters are the only logic outside them. A fault there shows in a word's parity, and the
    channels raise `alarm` when they see it.
    """

    def __init__(self, design: Schedule) -> None:
        self._design = design
        super().__init__(design.all_ports)

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._design
        channels = [Channel(design, number) for number in range(CHANNELS)]
        pins = Signal(pins_layout(design))
        m.d.comb += pins.eq(vote(*(Value.cast(channel.pins) for channel in channels)))
        for number, channel in enumerate(channels):
            add_channel(m, design, self, number, channel)
            m.d.comb += channel.shown.eq(pins)
            for name in ballots(design):
                m.d.comb += getattr(channel, name).all.eq(
                    Cat(getattr(c, name).own for c in channels)
                )

        status = majority(m, channels[0].status, "status")
        m.d.comb += [
            self.s_axis_tready.eq(pins.ready),
            self.m_axis_tvalid.eq(pins.valid),
            self.m_axis_tdata.eq(pins.transfer.word),
            self.m_axis_tlast.eq(pins.transfer.tlast),
            self.m_axis_tuser.eq(pins.transfer.user),
            pins_of(self, checked_outputs(design), prefix="").eq(pins.checks),
            self.alarm.eq(status.alarm),
            self.failed.eq(status.failed),
            self.corrections.eq(status.corrections),
        ]
        if design.checked_ports:
            # One fault can spoil two voters, which a parity misses, and `alarm` would come late.
            objected = vote(*(channel.objects for channel in channels))
            m.d.comb += self.heartbeat.eq(pins.checks.heartbeat ^ objected)
        if design.loadable:
            m.d.comb += pins_of(self, REPLY).eq(pins.reply)
        return m
