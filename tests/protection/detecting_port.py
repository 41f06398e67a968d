"""cocotb tests of the load port of `detect`. Each loads the network that it needs."""

from loading.host import FIRST_WORD, Export
from protection.bench import CHANNELS, FIRST, Bench, flags, scenario

from rbfhil.hdl.ip.loading.register_map import HASH_WORDS

SECOND = Export("second")


@scenario
async def a_reply_on_which_the_ports_differ_raises_an_alarm_that_outlasts_a_load(dut):
    bench = await Bench.running(dut)
    for channel in CHANNELS:
        await bench.load(FIRST)
        await bench.upset(bench.channel(channel).copier.image[HASH_WORDS], 1)
        assert not await bench.status("alarm")
        assert await bench.read(FIRST_WORD) == [FIRST.words[0] ^ (channel == 0)]
        assert await bench.status("alarm")
        await bench.load(SECOND)
        assert await bench.status("alarm")
        assert all(flags(await bench.run(bench.rows(2, SECOND)), "untrusted"))
        await bench.reset()
        await bench.assert_exact(bench.rows(2, SECOND), SECOND)


@scenario
async def another_commit_mends_an_upset_in_a_lane(dut):
    bench = await Bench.running(dut)
    await bench.load(SECOND)
    rows = bench.telling_rows(SECOND)
    await bench.upset(bench.first_weight(0), 1 << 7)
    assert any(flags(await bench.run(rows), "untrusted"))
    assert await bench.status("alarm")
    assert await bench.commit(SECOND.checksum)
    await bench.reset()
    await bench.assert_exact(rows, SECOND)


@scenario
async def a_reset_and_a_load_mend_an_upset_during_a_load(dut):
    bench = await Bench.running(dut)
    for channel in CHANNELS:
        await bench.write(FIRST_WORD, *SECOND.words)
        await bench.upset(bench.channel(channel).copier.image[9], 1)
        assert not await bench.commit(SECOND.checksum)
        assert await bench.status("alarm")
        await bench.reset()
        assert [await bench.status("whole"), await bench.status("alarm")] == [0, 1]
        await bench.load(SECOND)
        await bench.assert_exact(bench.telling_rows(SECOND), SECOND)
