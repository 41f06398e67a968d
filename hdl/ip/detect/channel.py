"""One of the detecting core's two channels: a plain core that also watches itself."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.ip.checks import listen
from rbfhil.hdl.ip.isolation import SUPPLIES, isolate
from rbfhil.hdl.ip.loading.loader import Loader
from rbfhil.hdl.ip.loading.self_test import as_tested
from rbfhil.hdl.ip.plain import PlainCore
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.hdl.ip.watchdog import keep_watch, watchdog_layout


class Channel(PlainCore):
    """It is `suspicious` of a fault that could hit both channels alike.

    With a load port, it reports their `alarm`. A commit fails unless the other channel has
    `seconded` that it `passed`, and if the two differ on that, one's image is `damaged`.
    """

    def __init__(self, design: CoreSpec, number: int) -> None:
        self._number = number
        ports = design.inputs | SUPPLIES | {"suspicious": Out(1)}
        if design.loadable:
            ports |= {"alarm": In(1), "passed": Out(1), "seconded": In(1), "damaged": Out(1)}
        if design.checked_ports:
            ports["heartbeat"] = Out(1)
        super().__init__(design, **ports)

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._design
        isolate(m, self)
        heard = listen(m, design, self)
        datapath, loader, awake, misread, traffic = self._build(m, heard)
        suspicious = awake & datapath.implausible | heard.garbled | misread
        if design.checked_ports:
            watchdog = Signal(watchdog_layout(design))
            keep_watch(m, design, watchdog, watchdog, traffic)
            m.d.comb += [self.heartbeat.eq(watchdog.beat), datapath.tick.eq(watchdog.beat)]
        m.d.comb += self.suspicious.eq(suspicious)
        if loader is not None:
            m.d.comb += [loader.alarm.eq(self.alarm), loader.seconded.eq(self.seconded)]
            m.d.comb += self.passed.eq(loader.passed)
            with m.If(loader.now.progress.judging):
                m.d.sync += self.damaged.eq(self.passed != self.seconded)
        return m

    def _as_stored(self, m: Module, copied: Any, loader: Loader) -> Any:
        return as_tested(m, copied, loader.now.progress.tested, self._number)
