"""cocotb tests of `correct`. They share one simulation, so each leaves the memories healed."""

from itertools import combinations

import numpy as np
from cocotb.triggers import RisingEdge
from loading.host import SETTLE, SWEEP_CYCLES
from protection.bench import (
    CHANNELS,
    HEALING_CYCLES,
    Bench,
    contents,
    flags,
    model_words,
    scenario,
    values,
)

BIT, OTHER_BIT = 1 << 7, 1 << 6
#: A sweep, and the few cycles in which its last word reaches a lane or the status.
ONE_SWEEP = SWEEP_CYCLES + 6


@scenario
async def the_referee_outvotes_a_stuck_weight_and_each_rerun_is_counted(dut):
    bench = await Bench.running(dut)
    rows = bench.telling_rows()
    spoilt_rows = (model_words(rows) != model_words(rows, flipped=BIT)).sum()
    assert 0 < spoilt_rows < len(rows)
    for channel in (0, 1):
        with bench.stuck(bench.first_weight(channel), BIT):
            await bench.assert_exact(rows)
        assert bench.health() == {"alarm": 0, "failed": 1 << channel, "corrections": spoilt_rows}
        await bench.cycles(ONE_SWEEP)
        await bench.reset()
        assert bench.health() == {"alarm": 0, "failed": 0, "corrections": 0}


@scenario
async def a_word_on_which_no_two_agree_is_untrusted_and_raises_the_alarm(dut):
    bench = await Bench.running(dut)
    rows = bench.telling_rows()[:3]
    a, b, c = (model_words(rows, flipped=bits) for bits in (BIT, OTHER_BIT, 0))
    with bench.stuck(bench.first_weight(0), BIT), bench.stuck(bench.first_weight(1), OTHER_BIT):
        words = await bench.run(rows)
    assert values(words) == (a & b | b & c | c & a).tolist()
    assert flags(words, "untrusted") == [0, 0, 1, 0, 0, 0]
    assert all(word.even for word in words)
    assert words[2].alarm
    await bench.cycles(ONE_SWEEP)


@scenario
async def every_memory_of_a_datapath_heals_in_one_sweep(dut):
    bench = await Bench.running(dut)
    await bench.cycles(ONE_SWEEP)  # which clears the bits that pad each word
    memories = {}
    for channel in CHANNELS:
        datapath = bench.channel(channel).datapath
        lane = datapath.lane_0 if channel == 2 else datapath.lane_1
        stored = datapath.biases, lane.centers_0, lane.centers_1, lane.gammas, lane.weights
        for memory in (lane.coarse, lane.correction, *(each.words for each in stored)):
            memories[memory._path] = memory[0]
    sound = {path: int(word.value) for path, word in memories.items()}
    for word in memories.values():
        await bench.upset(word, 1)
    await bench.cycles(ONE_SWEEP)
    assert {path: int(word.value) for path, word in memories.items()} == sound
    await bench.assert_exact(bench.telling_rows())
    assert bench.health() == {"alarm": 0, "failed": 0, "corrections": 0}


@scenario
async def an_upset_in_an_image_is_outvoted_healed_and_then_forgotten(dut):
    bench = await Bench.running(dut)
    images = [bench.channel(channel).healer.image for channel in CHANNELS]
    sound = contents(images[0])
    for channel, image in enumerate(images):
        await bench.upset(image[len(image) - 1 - 9 * channel], BIT)
        await bench.cycles(ONE_SWEEP)
        assert [contents(each) for each in images] == [sound] * 3
        assert bench.health() == {"alarm": 0, "failed": 1 << channel, "corrections": channel + 1}
        await bench.cycles(HEALING_CYCLES - ONE_SWEEP)
        assert bench.health() == {"alarm": 0, "failed": 0, "corrections": channel + 1}
    await bench.assert_exact(bench.telling_rows())


@scenario
async def the_same_upset_in_two_images_raises_the_alarm_even_after_a_reset(dut):
    bench = await Bench.running(dut)
    images = [bench.channel(channel).healer.image for channel in CHANNELS]
    for place in (0, len(images[0]) - 1):
        await bench.cycles(SWEEP_CYCLES // 2)
        for image in images[1:]:
            await bench.upset(image[place], BIT)
        await bench.cycles(2 * ONE_SWEEP)
        assert len({int(image[place].value) % (2 * BIT) for image in images}) == 1
        assert dut.alarm.value
        await bench.reset()
        await bench.cycles(ONE_SWEEP)
        assert dut.alarm.value
        for image in images:
            image[place].value = int(image[place].value) ^ BIT
        await bench.cycles(2 * ONE_SWEEP)
        await bench.reset()
    await bench.assert_exact(bench.telling_rows())


@scenario
async def a_lasting_fault_in_the_referee_shows_without_any_dispute(dut):
    bench = await Bench.running(dut)
    rows = bench.telling_rows()[[1] * 60]
    # The weights from unit 0 to each output in turn.
    for output in range(2):
        with bench.stuck(bench.channel(2).datapath.lane_0.weights.words[output], BIT):
            await bench.assert_exact(rows)
        assert dut.failed.value == 0b100
        await bench.cycles(HEALING_CYCLES)
        await bench.assert_exact(rows)
        assert dut.failed.value == 0


@scenario
async def the_referee_is_audited_on_each_of_several_sources_that_take_turns(dut):
    bench = await Bench.running(dut)
    with bench.stuck(bench.channel(2).datapath.lane_0.weights.words[0], BIT):
        for sources in (2, 3, 4):
            for telling in range(sources):
                await bench.reset()
                rows = bench.telling_rows()[[int(n == telling) for n in range(sources)]]
                for _ in range(8):
                    await bench.assert_exact(np.tile(rows, (48 // sources, 1)))
                    if dut.failed.value != 0:
                        break
                assert dut.failed.value == 0b100, (sources, telling)
    await bench.cycles(HEALING_CYCLES)


@scenario
async def a_false_answer_does_not_overwrite_a_full_queue(dut):
    bench = await Bench.running(dut)
    rows = bench.telling_rows()[[1, 3] * 12]
    bench.sink.pause = True
    bench.send(rows)
    for channel in (0, 1):
        await bench.cycles(HEALING_CYCLES)
        await bench.upset(bench.channel(channel).answer_due_3, 1)
    await bench.cycles(SETTLE)
    bench.sink.pause = False
    assert values(await bench.words(len(rows))) == model_words(rows).tolist()


@scenario
async def the_same_upset_in_two_halves_of_a_waiting_row_raises_the_alarm(dut):
    bench = await Bench.running(dut)
    row = bench.telling_rows()[1]
    bench.source.send_nowait(bench.transfers(row))
    await RisingEdge(dut.s_axis_tvalid)
    bench.source.pause = True
    for channel in (0, 1):
        await bench.cycles(HEALING_CYCLES)
        await bench.upset(bench.channel(channel).rows[0], BIT)
    bench.source.pause = False
    words = await bench.words(1)
    assert values(words) != model_words(row[None]).tolist()
    assert words[0].alarm


@scenario
async def the_same_upset_in_two_waiting_tags_shows_in_the_parity(dut):
    bench = await Bench.running(dut)
    bench.sink.pause = True
    bench.send(bench.telling_rows()[:2])
    for channel in (1, 2):
        await bench.cycles(HEALING_CYCLES)
        await bench.upset(bench.channel(channel).tags[1], 0b10)
    bench.sink.pause = False
    words = await bench.words(2)
    assert flags(words, "bad_row") == [0, 0, 1, 1]
    assert [word.even for word in words] == [True, True, False, False]


@scenario
async def an_upset_in_the_control_is_gone_a_cycle_later(dut):
    bench = await Bench.running(dut)
    await bench.assert_each_bit_is_outvoted("control__own")


@scenario
async def an_upset_in_the_healers_walk_is_gone_a_cycle_later(dut):
    bench = await Bench.running(dut)
    await bench.assert_each_bit_is_outvoted("healer.walk__own")


@scenario
async def an_upset_in_the_status_is_gone_a_cycle_later(dut):
    bench = await Bench.running(dut)
    await bench.assert_each_bit_is_outvoted("status__own", blamed=False)


@scenario
async def an_upset_in_a_waiting_word_is_outvoted_as_it_leaves(dut):
    bench = await Bench.running(dut)
    rows = bench.telling_rows()[:2]
    for channel in CHANNELS:
        await bench.reset()
        bench.sink.pause = True
        bench.send(rows)
        await bench.cycles(SETTLE // 2)
        # The first word is on offer already, and the second still in the queue.
        await bench.upset(bench.channel(channel).queue[1], 1)
        bench.sink.pause = False
        assert values(await bench.words(len(rows))) == model_words(rows).tolist()
        await bench.cycles(4)
        assert bench.health() == {"alarm": 0, "failed": 1 << channel, "corrections": 1}


@scenario
async def two_failed_channels_raise_the_alarm_until_a_reset(dut):
    bench = await Bench.running(dut)
    for first, second in combinations(CHANNELS, 2):
        await bench.reset()
        for channel in (first, second):
            assert not dut.alarm.value
            await bench.upset(bench.channel(channel).control__own, 1)
            await bench.cycles(10)
        assert bench.health() == {"alarm": 1, "failed": 1 << first | 1 << second, "corrections": 2}
    await bench.cycles(HEALING_CYCLES)
    assert bench.health() == {"alarm": 1, "failed": 0, "corrections": 2}
    await bench.reset()
    await bench.assert_exact(bench.telling_rows())


@scenario
async def corrections_stop_at_their_largest_value(dut):
    bench = await Bench.running(dut)
    # Counting up to here would take too long. The count fills the register's top bits.
    for status in (bench.channel(channel).status__own for channel in CHANNELS):
        status.value = 65_534 << len(status) - len(dut.corrections)
    for expected in (65_534, 65_535, 65_535):
        await bench.cycles(6)
        assert dut.corrections.value == expected
        await bench.upset(bench.channel(0).control__own, 1)
