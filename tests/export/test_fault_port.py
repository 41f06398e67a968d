"""What the fault port does beyond the trials that the exported testbench replays."""

import numpy as np
from amaranth.sim import Simulator
from paper_values import paper_network

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.ip.plain import PlainSpec
from rbfhil.model.numbers.fault_words import FaultWords
from rbfhil.model.numbers.quantise import quantise
from rbfhil.model.numbers.sites import weight_site


def test_commands_replace_each_other_and_report_a_saturated_drift():
    network = paper_network(0)
    quantised = quantise(network)
    core = PlainSpec(Geometry.for_network(network, lanes=1), quantised, True).gateware()
    z = quantised.encode_inputs(np.array([[1.6]]))
    largest = weight_site(quantised.sites, 1, 0)

    def model(flip):
        faults = FaultWords.sound(quantised.sites.total)
        faults.flip[largest] = flip
        return quantised.infer(z, faults)[0].item() % 2**32

    async def offer(ctx, valid, ready):
        ctx.set(valid, 1)
        await ctx.tick().until(ready)
        ctx.set(valid, 0)

    async def output_after(ctx, **command):
        for name in ("restore", "target", "drift", "flip"):
            ctx.set(getattr(core, f"fault_{name}"), command.get(name, 0))
        await offer(ctx, core.fault_valid, core.fault_ready)
        await offer(ctx, core.s_axis_tvalid, core.s_axis_tready)
        return (await ctx.tick().sample(core.m_axis_tdata).until(core.m_axis_tvalid))[0]

    async def scenario(ctx):
        ctx.set(core.s_axis_tdata, z.item())
        ctx.set(core.m_axis_tready, 1)
        assert await output_after(ctx, target=largest, flip=0x100) == model(0x100)
        assert await output_after(ctx, target=largest, flip=0x200) == model(0x200)
        assert await output_after(ctx, target=quantised.sites.total, flip=1) == model(0x200)
        assert await output_after(ctx, target=largest) == model(0)
        assert not ctx.get(core.fault_saturated)
        to_full_scale = quantised.words[largest] ^ quantised.format.one
        assert await output_after(ctx, target=largest, drift=2**14) == model(to_full_scale)
        assert ctx.get(core.fault_saturated)
        assert await output_after(ctx, restore=1, target=largest, flip=1) == model(0)
        assert not ctx.get(core.fault_saturated)
        finished.append(True)

    finished = []
    simulator = Simulator(core)
    simulator.add_clock(1e-6)
    simulator.add_testbench(scenario)
    simulator.run_until(2e-3)
    assert finished
