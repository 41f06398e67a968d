"""What the data sheet asks of the design around a core: to make its checks, and to test them."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib.wiring import In

from rbfhil.hdl.bench.harness.registers import SEEN
from rbfhil.hdl.ip.spec import CHECK, CYCLES_OF_REST, CoreSpec
from rbfhil.hdl.lib.arithmetic import parity_of_bytes
from rbfhil.hdl.lib.pipeline import flagged


def watch(m: Module, spec: CoreSpec, core: Any) -> Any:
    """What `core` does amiss or announces in this cycle, as far as its ports alone can tell."""
    sights, valid = Signal(SEEN, name="sights"), core.m_axis_tvalid
    user, sign = spec.user_layout(core.m_axis_tuser), spec.geometry.format.output_bits - 1
    filling = core.m_axis_tdata[sign:]
    flaws = [valid & filling.any() & ~filling.all()]
    m.d.comb += sights.withdrawn.eq(flagged(m, valid & ~core.m_axis_tready, "stalled") & ~valid)
    if "parity" in spec.checks:
        flaws.append(valid & Cat(core.m_axis_tdata, core.m_axis_tlast, user).xor())
    if "untrusted" in spec.checks:
        m.d.comb += sights.untrusted.eq(valid & user.untrusted)
    if spec.checked_ports:
        flaws += _wrong_checks(m, spec, core)
        m.d.comb += sights.missed_beat.eq(_missed_beat(m, core))
    failed = Cat(sights[name] for name, _ in SEEN if name.startswith("failed"))
    m.d.comb += [
        sights.malformed.eq(Cat(flaws).any()),
        sights.alarm.eq(getattr(core, "alarm", 0)),
        failed.eq(getattr(core, "failed", 0)),
    ]
    return sights


def _wrong_checks(m: Module, spec: CoreSpec, core: Any) -> list[Value]:
    """Drive the input checks, and test each of the others."""
    wrong = []
    for name, port in spec.check_ports.items():
        if (signal := name.removesuffix(CHECK)) == name:
            continue
        check, due = getattr(core, name), parity_of_bytes(getattr(core, signal))
        if port.flow == In:
            m.d.comb += check.eq(due)
        else:
            counts = 1 if signal.endswith(("valid", "ready")) else core.m_axis_tvalid
            wrong.append((check != due) & counts)
    return wrong


def _missed_beat(m: Module, core: Any) -> Value:
    age = Signal(CYCLES_OF_REST, name="age")
    m.d.sync += age.eq(Cat(1, age) & (~core.reset).replicate(len(age)))
    return age[-1] & (core.heartbeat == flagged(m, core.heartbeat, "last_beat"))
