"""The generator against Random123's known answer, and against the model's Threefry."""

import numpy as np
import pytest

from rbfhil.hdl.bench.engine.generator import Generator
from rbfhil.model.faults.generator import threefry

LATENCY = 25
both_forms = pytest.mark.parametrize("folded", [False, True])


def draw(simulate, folded, seed, counters):
    """The cycle in which each counter went in, and the cycle, words and tag of each answer."""
    generator = Generator(folded)

    async def scenario(ctx):
        ctx.set(generator.seed, seed)
        taken, answers = [], []
        for cycle in range(5 * len(counters) + 2 * LATENCY):
            offered = len(taken) < len(counters)
            ctx.set(generator.counters.valid, offered)
            if offered:
                first, second = counters[len(taken)]
                words = {"first": (first + seed) % 2**32, "second": second, "tag": second % 2}
                ctx.set(generator.counters.payload, words)
                taken += [cycle] * ctx.get(generator.counters.ready)
            if ctx.get(generator.random.valid):
                words = ctx.get(generator.random.payload)
                answers.append((cycle, words.first, words.second, words.tag))
            await ctx.tick()
        return taken, answers

    return simulate(generator, scenario)


@both_forms
def test_the_known_answer_comes_after_25_cycles(simulate, folded):
    assert draw(simulate, folded, 0, [(0, 0)]) == ([0], [(LATENCY, 0x6B200159, 0x99BA4EFE, 0)])


@both_forms
@pytest.mark.parametrize("seed", [0x9E3779B9, 2**32 - 1])
def test_a_stream_of_counters_is_answered_in_order_at_the_stated_rate(simulate, folded, seed):
    counters = np.random.default_rng(0).integers(2**32, size=(12, 2))
    taken, answers = draw(simulate, folded, seed, counters.tolist())

    assert taken == [i // 5 * LATENCY + i % 5 if folded else i for i in range(12)]
    expected = np.add(taken, LATENCY), *threefry(seed, 0, *counters.T), counters[:, 1] % 2
    np.testing.assert_array_equal(answers, np.column_stack(expected))
