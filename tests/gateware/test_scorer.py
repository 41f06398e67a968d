"""The scorer against the definitions of its figures, in plain integers."""

import numpy as np
import pytest

from rbfhil.hdl.bench.engine.scorer import Scorer
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.registers import CONTROL, OUTPUTS, RESULTS, TARGETS, TOLERANCES, Control, Results

LARGEST = 2**23 - 1
both_forms = pytest.mark.parametrize("compact", [False, True])


class Bench:
    """Plays the host, the engine and the datapath."""

    def __init__(self, ctx, scorer, spacing):
        self.ctx, self.scorer, self.spacing = ctx, scorer, spacing

    async def write(self, address, words):
        self.ctx.set(self.scorer.host.write, 1)
        for offset, word in enumerate(np.ravel(words).tolist()):
            self.ctx.set(self.scorer.host.address, address + offset)
            self.ctx.set(self.scorer.host.write_data, word)
            await self.ctx.tick()
        self.ctx.set(self.scorer.host.write, 0)

    async def read(self, port, latency, address, count):
        words = []
        for offset in range(count):
            self.ctx.set(self.scorer.host.address, address + offset)
            await self.ctx.tick().repeat(latency)
            words.append(self.ctx.get(port))
        return words

    async def block(self, words, capture):
        """`words` is shaped (trials, rows, outputs). The largest word counts as saturated."""
        ctx, block, output = self.ctx, self.scorer.block, self.scorer.output
        for port, value in ((block.running, 1), (block.capture, capture), (block.start, 1)):
            ctx.set(port, value)
        await ctx.tick()
        ctx.set(block.start, 0)
        _, rows, outputs = words.shape
        for (_, row, index), word in np.ndenumerate(words):
            where = {"row": {"last_row": row == rows - 1}, "last": index == outputs - 1}
            what = {"word": int(word), "saturated": int(word == LARGEST)}
            ctx.set(output, {"valid": 1, "index": index, **where, **what})
            for _ in range(self.spacing):
                await ctx.tick()
                ctx.set(output.valid, 0)
        await ctx.tick().repeat(11 - self.spacing)
        assert not ctx.get(block.draining)
        ctx.set(block.running, 0)


def tally(simulate, compact, words, sound, targets, tolerances, classifier=False):
    """Each output's page of results, after a block that captures `sound` and one of `words`."""
    words, sound = np.array(words), np.array(sound)
    geometry = Geometry(outputs=words.shape[-1], sample_words=32, compact=compact)
    scorer = Scorer(geometry)

    async def scenario(ctx):
        bench = Bench(ctx, scorer, geometry.output_spacing)
        await bench.write(*CONTROL.pack({Control.classifier: classifier}))
        await bench.write(TARGETS.address, targets)
        await bench.write(TOLERANCES.address, tolerances)
        await bench.block(sound[None], capture=1)
        await bench.block(words, capture=0)
        captured = await bench.read(scorer.captured, 1, OUTPUTS.address, sound.size)
        assert captured == (2 * sound).ravel().tolist()
        pages = [RESULTS.address + i * RESULTS.stride for i in range(geometry.outputs)]
        return [
            RESULTS.unpack(await bench.read(scorer.result, 2, page, RESULTS.words))
            for page in pages
        ]

    return simulate(scorer, scenario)


@both_forms
@pytest.mark.parametrize("outputs", [1, 3])
def test_sums_and_worst_cases_are_exact_up_to_the_largest_words(simulate, compact, outputs):
    random = np.random.default_rng(outputs)
    sound, targets, *words = random.integers(-LARGEST, LARGEST, (6, 5, outputs))
    words = np.array(words)
    # The largest errors that there are, which carry out of a square's width, and a tie for worst.
    words[[1, 3], 0], targets[0], sound[0] = LARGEST, -LARGEST - 1, -LARGEST - 1
    pages = tally(simulate, compact, words, sound, targets, [0] * outputs)

    sums = ((words - targets).astype(object) ** 2).sum(axis=(0, 1))
    assert [page[Results.sse] for page in pages] == sums.tolist()
    for page in pages:
        assert (page[Results.worst], page[Results.worst_trial]) == (2**24 - 1, 1)
        assert page[Results.signature] == words.sum() % 2**32
        assert page[Results.saturated] == 2 * outputs


@both_forms
def test_an_inference_is_critical_only_beyond_an_outputs_own_tolerance(simulate, compact):
    masked, tolerable = [[0, 0]], [[5, 0], [-5, 20], [0, -20]]
    critical = [[6, 0], [-6, 0], [0, 21], [6, -21]]
    words = np.add([masked + tolerable + critical + masked], 1000)
    sound = np.full_like(words[0], 1000)
    first, second = tally(simulate, compact, words, sound, sound, [5, 20])

    assert [first[each] for each in (Results.masked, Results.critical, Results.correct)] == [
        2,
        4,
        0,
    ]
    assert (first[Results.worst], second[Results.worst]) == (6, 21)


@both_forms
@pytest.mark.parametrize("outputs", [1, 3])
def test_a_classifier_is_judged_by_its_first_largest_output_or_its_sign(simulate, compact, outputs):
    def classes(values):
        return values.argmax(axis=-1) if outputs > 1 else values[..., 0] > 0

    random = np.random.default_rng(0)
    sound, *words = random.integers(-1, 2, (7, 10, outputs))  # few values, so many ties
    words, labels = np.array(words), random.integers(max(outputs, 2), size=10)
    targets = np.where(np.arange(outputs) == labels[:, None], 50, -50) * (1 if outputs > 1 else -1)
    page, *_ = tally(simulate, compact, words, sound, targets, [9] * outputs, classifier=True)

    assert page[Results.correct] == (classes(words) == labels).sum()
    assert page[Results.critical] == (classes(words) != classes(sound)).sum()
    assert page[Results.masked] == (words == sound).all(axis=-1).sum()
