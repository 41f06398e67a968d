"""cocotb tests of what either protection adds to the words of a sound core."""

import numpy as np
from loading.host import COLUMNS
from protection.bench import FIRST, Bench, flags, model_words, scenario, values


@scenario
async def words_have_even_parity_whatever_their_flags(dut):
    bench = await Bench.running(dut)
    bench.stall(bench.source, bench.sink)
    low, high = FIRST.model.trained_range
    rows = np.array([low, high, low - [1, 0, 0], high + np.array([0, 0, 1]), low, high])
    bench.send(rows[:-1])
    bench.source.send_nowait(bench.transfers(rows[-1])[:1])
    rows[-1, COLUMNS:] = 0  # as the core fills a row that ends early
    words = await bench.words(len(rows))
    assert values(words) == model_words(rows).tolist()
    assert flags(words, "out_of_range")[::2] == [0, 0, 1, 1, 0, 0]
    assert flags(words, "bad_row")[::2] == [0, 0, 0, 0, 0, 1]
    assert all(word.even for word in words)
    assert not any(flags(words, "untrusted"))
    assert not dut.alarm.value
