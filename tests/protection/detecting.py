"""cocotb tests of `detect`. They share one simulation, so each leaves the memories sound."""

import cocotb
import numpy as np
from loading.host import SETTLE
from protection.bench import CHANNELS, Bench, flags, model_words, scenario, values

BIT = 1 << 7


@scenario
async def a_word_on_which_the_channels_differ_is_untrusted_and_raises_the_alarm(dut):
    bench = await Bench.running(dut)
    rows = bench.telling_rows()
    sound, faulty = model_words(rows), model_words(rows, flipped=BIT)
    spoilt = sound != faulty
    assert spoilt.any()
    assert not spoilt[0]
    for channel in CHANNELS:
        await bench.upset(bench.first_weight(channel), BIT)
        words = await bench.run(rows)
        assert values(words) == (sound if channel else faulty).tolist()
        assert flags(words, "untrusted") == spoilt.tolist()
        assert [word.alarm for word in words] == np.maximum.accumulate(spoilt).tolist()
        await bench.upset(bench.first_weight(channel), BIT)
        await bench.reset()
        await bench.assert_exact(rows)


@scenario
async def channels_that_differ_only_on_a_flag_are_untrusted(dut):
    bench = await Bench.running(dut)
    rows = bench.telling_rows()
    await bench.upset(bench.channel(1).buffer.clipped_before, 1)
    words = await bench.run(rows[:2])
    assert values(words) == model_words(rows[:2]).tolist()
    assert flags(words, "untrusted") == [1, 1, 0, 0]
    assert dut.alarm.value


async def assert_distrusts_all_after_an_upset(bench, register, bits):
    rows = bench.telling_rows()[:2]
    await bench.assert_exact(rows)
    await bench.upset(register, bits)
    assert bench.dut.alarm.value
    words = await bench.run(rows)
    assert all(flags(words, "untrusted"))
    assert all(word.even for word in words)
    await bench.reset()
    await bench.assert_exact(rows)


@scenario
async def after_channels_differ_on_tvalid_every_word_is_untrusted(dut):
    bench = await Bench.running(dut)
    await assert_distrusts_all_after_an_upset(bench, bench.channel(1).queue.r_rdy, 1)


@scenario
async def after_channels_differ_on_tready_every_word_is_untrusted(dut):
    bench = await Bench.running(dut)
    # Once this count has ended, an upset of its top bit closes the input for just one cycle.
    age = bench.channel(1).age
    await bench.cycles(2 ** len(age) - int(age.value))
    await assert_distrusts_all_after_an_upset(bench, age, 1 << len(age) - 1)


@scenario
async def the_same_upset_in_two_waiting_words_shows_in_the_parity(dut):
    bench = await Bench.running(dut)
    bench.sink.pause = True
    bench.send(bench.telling_rows()[:1])
    await bench.cycles(SETTLE)
    for channel in CHANNELS:
        await bench.upset(bench.channel(channel).queue.storage[1], 1)
    bench.sink.pause = False
    assert [word.even for word in await bench.words(1)] == [True, False]


@scenario
async def a_multiplier_that_is_wrong_in_both_channels_raises_the_alarm(dut):
    bench = await Bench.running(dut)
    for channel in CHANNELS:
        product = bench.channel(channel).datapath.lane_1.square_0
        cocotb.start_soon(bench.upset(product, 1))
    await bench.cycles(4)
    assert dut.alarm.value
