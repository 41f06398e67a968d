"""The design around a core with checked ports. It makes and tests the checks, and has no faults."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import invert, or_, xor

from rbfhil.hdl.ip.spec import CHECK, CYCLES_OF_REST
from rbfhil.sim.gates.cells.builder import Builder, Draft
from rbfhil.sim.gates.netlist import ONE, ZERO, Cell, Netlist, Nets

#: An output that is high with the core's own alarm, and whenever the neighbour finds a fault.
ANNOUNCED = "announced"


class _Faultless(Builder):
    def _add_sites(self, kind: str, member: str, width: int, targets: Sequence[int]) -> None:
        pass


def add_neighbour(draft: Draft, netlist: Netlist) -> dict[str, Nets]:
    """Returns `ANNOUNCED`, which without checked ports is just any alarm."""
    if "heartbeat" not in netlist.outputs:
        return {ANNOUNCED: netlist.outputs.get("alarm", [ZERO])}
    driven = {port: nets for port, nets in netlist.inputs.items() if port.endswith(CHECK)}
    announced = {ANNOUNCED: [next(draft.nets)]}
    seen = {p: nets for p, nets in (netlist.inputs | netlist.outputs).items() if p not in driven}
    gates = _Faultless(draft, Cell("", "", {}, seen, driven | announced), 0, "", ("aclk",))
    any_of = partial(reduce, partial(gates.gate, or_))

    def checks_of(port: str) -> Nets:
        name = port.removesuffix(CHECK)
        bits = gates.bus(name, len(seen[name]))
        sums = (reduce(partial(gates.gate, xor), bits[n : n + 8]) for n in range(0, len(bits), 8))
        return [gates.gate(invert, each) for each in sums]

    for port in driven:
        gates.drive(port, *checks_of(port))
    faults = [gates.pin("alarm"), _missed_beat(gates)]
    for port in (port for port in netlist.outputs if port.endswith(CHECK)):
        is_handshake = port.removesuffix(CHECK).endswith(("valid", "ready"))
        counts = ONE if is_handshake else gates.pin("m_axis_tvalid")
        for given, due in zip(gates.bus(port, len(seen[port])), checks_of(port), strict=True):
            faults.append(gates.gate(lambda a, b, c: (a ^ b) & c, given, due, counts))
    gates.drive(ANNOUNCED, any_of(faults))
    return announced


def _missed_beat(gates: Builder) -> int:
    beat = gates.pin("heartbeat")
    before, *age = gates.register("", 1 + CYCLES_OF_REST)
    gates.load([before, *age], [beat, ONE, *age[:-1]], ONE, ZERO)
    return gates.gate(lambda a, b, is_due: ~(a ^ b) & is_due, beat, before, age[-1])
