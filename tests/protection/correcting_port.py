"""cocotb tests of the load port of `correct`. Each loads any network that it needs."""

import cocotb
from cocotb.triggers import RisingEdge
from loading.host import FIRST_WORD, REGISTERS, SWEEP_CYCLES, Export
from protection.bench import (
    CHANNELS,
    FIRST,
    HEALING_CYCLES,
    Bench,
    contents,
    flags,
    model_words,
    scenario,
    values,
)

SECOND = Export("second")


async def begin_a_row_and_a_load(bench, row):
    bench.source.send_nowait(bench.transfers(row))
    await RisingEdge(bench.dut.s_axis_tvalid)
    bench.source.pause = True
    await bench.write(FIRST_WORD, FIRST.words[0])


@scenario
async def a_load_that_begins_during_an_audit_is_no_fault(dut):
    """It comes first, since it needs a buffer with places that were never written."""
    bench = await Bench.running(dut)
    await bench.assert_exact(bench.telling_rows()[:1])
    await bench.load(FIRST)
    await bench.assert_no_fault_was_seen()


@scenario
async def an_upset_in_the_ports_state_is_gone_a_cycle_later(dut):
    bench = await Bench.running(dut)
    await bench.load(FIRST)
    await bench.assert_each_bit_is_outvoted("loader.progress")
    await bench.assert_each_bit_is_outvoted("loader.port.own")


@scenario
async def an_upset_in_a_reply_is_outvoted(dut):
    bench = await Bench.running(dut)
    answers = bench.bus.read_if.r_channel
    for channel in CHANNELS:
        await bench.reset()
        answers.pause = True
        reading = cocotb.start_soon(bench.read(REGISTERS["magic"]))
        await bench.cycles(12)
        await bench.upset(bench.channel(channel).loader.port.word, 1)
        answers.pause = False
        assert await reading == [int.from_bytes(b"RBFL", "little")]
        await bench.cycles(4)
        assert [await bench.status("failed"), await bench.status("alarm")] == [1 << channel, 0]


@scenario
async def an_image_heals_during_a_load_and_a_lane_heals_to_the_new_network(dut):
    bench = await Bench.running(dut)
    image = bench.channel(0).healer.image
    await bench.write(FIRST_WORD, *SECOND.words)
    end = len(image) - 4  # the checksum takes four words of ten bits
    await bench.upset(image[end - 1], 1)
    await bench.cycles(SWEEP_CYCLES + 2)
    assert contents(image)[end - len(SECOND.words) : end] == SECOND.words
    assert await bench.commit(SECOND.checksum)
    await bench.upset(bench.first_weight(0), 1 << 7)
    await bench.cycles(SWEEP_CYCLES + 6)
    await bench.assert_exact(bench.telling_rows(SECOND), SECOND)
    # That was for the image: a lane that had not healed would have had rows run again.
    assert await bench.read(REGISTERS["corrections"]) == [1]


@scenario
async def the_status_shows_the_alarm_and_the_count_and_a_load_clears_neither(dut):
    bench = await Bench.running(dut)
    for channel in (0, 2):
        await bench.upset(bench.channel(channel).control__own, 1)
        await bench.cycles(6)
    assert [await bench.status("alarm"), await bench.status("failed")] == [1, 0b101]
    await bench.load(SECOND)
    assert await bench.status("alarm")
    assert await bench.read(REGISTERS["corrections"]) == [2]


@scenario
async def the_same_upset_in_two_images_of_a_loaded_network_raises_the_alarm(dut):
    bench = await Bench.running(dut)
    await bench.load(SECOND)
    for channel in (0, 2):
        image = bench.channel(channel).healer.image
        await bench.upset(image[len(image) - 9], 1)
    await bench.cycles(2 * SWEEP_CYCLES + 6)
    assert dut.alarm.value
    await bench.reset()
    assert not await bench.status("whole")
    await bench.load(FIRST)
    await bench.assert_exact(bench.telling_rows())


@scenario
async def an_upset_that_meets_a_load_leaves_failed_within_the_healing_time(dut):
    bench = await Bench.running(dut)
    await bench.load(FIRST)
    # This row begins before the load, and meets the lane that the load has kept from healing.
    await begin_a_row_and_a_load(bench, row := bench.telling_rows()[1])
    await bench.upset(bench.first_weight(0), 1 << 7)
    await bench.cycles(HEALING_CYCLES)
    bench.source.pause = False
    assert values(await bench.words(1)) == model_words(row[None]).tolist()
    assert bench.health() == {"alarm": 0, "failed": 0, "corrections": 1}
    assert await bench.commit(FIRST.checksum)


@scenario
async def a_row_that_ends_early_in_a_load_is_not_marked(dut):
    bench = await Bench.running(dut)
    await bench.load(FIRST)
    await begin_a_row_and_a_load(bench, row := bench.telling_rows()[1])
    await bench.cycles(SWEEP_CYCLES - 20)
    bench.source.pause = False
    words = await bench.words(1)
    assert values(words) == model_words(row[None]).tolist()
    assert not any(flags(words, "bad_row"))
    assert await bench.commit(FIRST.checksum)


@scenario
async def a_row_that_waits_on_lanes_that_a_load_keeps_from_healing_is_marked(dut):
    bench = await Bench.running(dut)
    await bench.load(FIRST)
    rows = bench.telling_rows()
    await begin_a_row_and_a_load(bench, rows[1])
    await bench.upset(bench.first_weight(0), 1 << 7)
    await bench.cycles(2 * SWEEP_CYCLES)
    await bench.upset(bench.first_weight(1), 1 << 7)
    bench.source.pause = False
    words = await bench.words(1)
    assert values(words) != model_words(rows[1:2]).tolist()
    assert all(flags(words, "bad_row"))
    assert await bench.commit(FIRST.checksum)
    assert not any(flags(await bench.run(rows), "bad_row"))
