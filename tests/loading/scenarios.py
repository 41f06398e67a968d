"""cocotb tests of a core that was exported for the network `first`. They share one simulation."""

import ctypes

import cocotb
import numpy as np
from cocotb.task import bridge
from cocotb.triggers import FallingEdge, RisingEdge
from cocotbext.axi import AxiResp
from loading.host import (
    BEATS,
    COMMIT_CYCLES,
    FIRST_WORD,
    FOLDER,
    PROTECT,
    REGISTERS,
    SETTLE,
    SWEEP_CYCLES,
    Export,
    Host,
)

FIRST, SECOND, REPAIRED, OTHER_SHAPE = map(Export, ("first", "second", "repaired", "other_shape"))
SMALLER = Export("smaller")
scenario = cocotb.test(timeout_time=5, timeout_unit="ms")


async def running(dut, export=None):
    host = Host(dut)
    await host.reset()
    if export:
        await host.load(export)
    return host


@scenario
async def the_core_starts_with_its_own_network(dut):
    host = await running(dut)
    assert await host.read(FIRST_WORD, len(FIRST.words)) == FIRST.words
    assert {name: (await host.read(REGISTERS[name]))[0] for name in FIRST.shape} == FIRST.shape
    assert await host.status("whole")
    await host.assert_runs(FIRST)


@scenario
async def a_second_network_loads_into_the_running_core(dut):
    host = await running(dut, FIRST)
    host.stall_the_bus()
    host.stall(host.sink)
    host.send(z := host.rows(80, FIRST))
    answers = await host.receive(5)
    assert await host.status("occupied")
    await host.write(FIRST_WORD, SECOND.words[0])
    await host.cycles(SETTLE)
    old = len(z) - host.source.count() - 1  # the source holds one more row on offer
    assert 5 < old < 60
    await host.load(SECOND)
    assert await host.read(FIRST_WORD, len(SECOND.words)) == SECOND.words
    answers += await host.receive(len(z) - 5)
    assert answers == FIRST.answers(z[:old]) + SECOND.answers(z[old:])
    # Healing has come round by now, and must have kept the new network.
    await host.cycles(COMMIT_CYCLES)
    await host.assert_runs(SECOND, 20)
    await host.assert_no_fault_was_seen()


@scenario
async def a_repaired_network_loads(dut):
    host = await running(dut, REPAIRED)
    await host.assert_runs(REPAIRED)


@scenario
async def a_commit_in_a_full_stream_spoils_no_row(dut):
    host = await running(dut, FIRST)
    for delay in range(BEATS + 1):
        host.send(z := host.rows(30, FIRST))
        await host.cycles(20 + delay)
        assert await host.commit(FIRST.checksum)
        assert await host.receive(len(z)) == FIRST.answers(z)
    await host.assert_no_fault_was_seen()


@scenario
async def a_load_does_not_wait_for_a_stalled_sink(dut):
    host = await running(dut, FIRST)
    host.sink.pause = True
    host.send(z := host.rows(50, FIRST))
    await host.cycles(3 * SETTLE)
    old = len(z) - host.source.count() - 1
    await host.load(SECOND)
    assert await host.status("occupied")
    host.sink.pause = False
    assert await host.receive(len(z)) == FIRST.answers(z[:old]) + SECOND.answers(z[old:])
    assert not await host.status("occupied")


async def begin_a_row(host, row):
    host.send([row])
    await RisingEdge(host.dut.s_axis_tvalid)
    host.source.pause = True
    await host.cycles(10)
    assert await host.status("occupied")


def after_a_long_load(rows):
    """The old network's answers. A core that heals marks them, since its lanes have not."""
    return [each._replace(bad_row=PROTECT == "correct") for each in FIRST.answers(rows)]


@cocotb.skipif(BEATS == 1)
@scenario
async def a_row_that_has_begun_ends_under_the_old_network_or_is_marked(dut):
    host = await running(dut, FIRST)
    z = host.rows(2, FIRST)
    await begin_a_row(host, z[0])
    await host.write(FIRST_WORD, *SECOND.words)
    await host.cycles(COMMIT_CYCLES)
    host.source.pause = False
    assert await host.receive(1) == after_a_long_load(z[:1])
    assert await host.commit(SECOND.checksum)

    await begin_a_row(host, z[1])
    await host.write(FIRST_WORD, *FIRST.words)
    assert not await host.commit(SECOND.checksum)
    host.source.pause = False
    await host.cycles(SETTLE)
    assert host.sink.empty()
    assert await host.commit(FIRST.checksum)
    assert (await host.receive(1))[0].bad_row
    await host.assert_runs(FIRST)
    await host.assert_no_fault_was_seen()


@cocotb.skipif(BEATS == 1)
@scenario
async def a_row_that_ends_just_as_the_commit_comes_meets_no_new_word(dut):
    host = await running(dut)
    torn = []
    for delay in range(12):
        await host.load(FIRST)
        # A commit ends with a sweep of the healers, so they are about to copy this long before.
        about_to_copy = host.cycle - 2 * len(FIRST.words) - 16
        await begin_a_row(host, *(z := host.rows(1, FIRST)))
        await host.write(FIRST_WORD, *SECOND.words)
        await host.cycles(1 + int(about_to_copy - host.cycle) % SWEEP_CYCLES)
        host.bus.write_if.w_channel.pause = True
        committing = cocotb.start_soon(host.commit(SECOND.checksum))
        for cycle in range(12):
            host.source.pause, host.bus.write_if.w_channel.pause = cycle < delay, cycle < 3
            await host.cycles(1)
        assert await committing
        torn.append(host.sink.empty())
        answers = await host.receive(1)
        assert answers[0].bad_row if torn[-1] else answers == after_a_long_load(z)
    assert torn == sorted(torn)
    assert set(torn) == {False, True}


async def assert_halted(host):
    host.send(host.rows(1, SECOND))
    await host.cycles(SETTLE)
    assert host.sink.empty()
    assert not await host.status("whole")
    assert not await host.status("occupied")


@scenario
async def a_spoilt_load_is_never_whole(dut):
    host = await running(dut)
    words = SECOND.words
    gap = next(n for n in range(9, len(words)) if FIRST.words[n] != words[n] != words[n + 1])
    before, after = words[:gap], words[gap + 2 :]
    assert len(OTHER_SHAPE.words) == len(words)
    for written, checksum in (
        ([], SECOND.checksum),
        (words[:-1], SECOND.checksum),
        (words[:-1], FIRST.checksum),
        ([*before, FIRST.words[gap], words[gap + 1], *after], SECOND.checksum),
        ([*before, words[gap + 1], *after], SECOND.checksum),
        ([*before, words[gap + 1], words[gap], *after], SECOND.checksum),
        ([words[0] ^ 1, *words[1:]], SECOND.checksum),
        (words, SECOND.checksum ^ 2**31),
        (OTHER_SHAPE.words, OTHER_SHAPE.checksum),
    ):
        await host.load(FIRST)
        if written:
            await host.write(FIRST_WORD, *written)
        assert not await host.commit(checksum)
        await assert_halted(host)
        await host.assert_no_fault_was_seen()
        await host.reset()
    await host.load(SECOND)
    await host.assert_runs(SECOND)


@scenario
async def a_reset_runs_no_half_of_a_load_and_loses_no_commit(dut):
    host = await running(dut, FIRST)
    await host.write(FIRST_WORD, *SECOND.words[:10])
    await host.reset()
    await assert_halted(host)
    await host.reset()
    for number, delay in enumerate(np.linspace(1, COMMIT_CYCLES, 6).astype(int).tolist()):
        export = (SECOND, FIRST)[number % 2]
        await host.write(FIRST_WORD, *export.words)
        await host.write(REGISTERS["commit"], export.checksum)
        await host.cycles(delay)
        await host.reset()
        assert await host.status("whole")
        await host.assert_runs(export)
        await host.assert_no_fault_was_seen()


@scenario
async def a_bad_access_is_refused_and_changes_nothing(dut):
    host = await running(dut, FIRST)
    past_the_end = FIRST_WORD + 4 * len(FIRST.words)
    for address in (past_the_end, 2**12 - 4):
        await host.write(address, 1, response=AxiResp.SLVERR)
        assert await host.read(address, response=AxiResp.SLVERR) == [0]
    await host.write(REGISTERS["status"], 0, response=AxiResp.SLVERR)
    await host.write(REGISTERS["identity"], 0, response=AxiResp.SLVERR)
    await host.read(REGISTERS["commit"], response=AxiResp.SLVERR)
    if PROTECT == "none":
        await host.write(REGISTERS["self_test"], 0, response=AxiResp.SLVERR)
    for address in (FIRST_WORD, REGISTERS["commit"]):
        assert (await host.bus.write(address, b"\x01\x01\x01")).resp == AxiResp.SLVERR
    assert await host.status("whole")

    await host.write(REGISTERS["commit"], FIRST.checksum)
    await host.write(past_the_end - 4, ~FIRST.words[-1] & 0xFF, response=AxiResp.SLVERR)
    await host.write(REGISTERS["commit"], 0, response=AxiResp.SLVERR)
    assert await host.read(FIRST_WORD, len(FIRST.words)) == FIRST.words
    await host.assert_runs(FIRST)


@scenario
async def address_and_data_come_in_either_order_while_reads_go_on(dut):
    host = await running(dut, FIRST)
    for number, late in enumerate((host.bus.write_if.aw_channel, host.bus.write_if.w_channel)):
        late.pause = True
        writing = cocotb.start_soon(host.write(FIRST_WORD + 4 * number, 77 + number))
        assert await host.read(FIRST_WORD + 4 * number, 3) == FIRST.words[number:][:3]
        late.pause = False
        await writing
    writing = cocotb.start_soon(host.write(FIRST_WORD + 8, *SECOND.words[2:]))
    while not writing.done():
        assert await host.read(FIRST_WORD, 2) == [77, 78]
    assert await host.read(FIRST_WORD, len(FIRST.words)) == [77, 78, *SECOND.words[2:]]


@cocotb.skipif(PROTECT != "correct")
@scenario
async def a_word_is_read_and_written_wherever_the_healers_are(dut):
    host = await running(dut)
    host.stall_the_bus()
    for word in range(250):
        address = FIRST_WORD + 4 * int(host.random.integers(3))
        await host.write(address, word)
        assert await host.read(address) == [word]
    await host.assert_no_fault_was_seen()


@scenario
async def the_c_loader_loads_and_refuses(dut):
    host = await running(dut, FIRST)
    firmware, flaw = ctypes.CDLL(str(FOLDER / "firmware.so")), {}
    firmware.outcome.restype = ctypes.c_char_p
    read, write = host.c_bus(flaw)

    @bridge
    def call(verb, export):
        network = ctypes.c_void_p.in_dll(firmware, export.name)
        return firmware.outcome(
            ("verify", "load", "running").index(verb), network, read, write
        ).decode()

    firmware.start()
    assert await call("verify", FIRST) == "OK"
    assert await call("verify", SECOND) == "DIFFERENT"
    assert await call("load", OTHER_SHAPE) == "WRONG_SHAPE"
    await host.assert_runs(FIRST)
    flaw[FIRST_WORD + 8] = 1
    assert await call("load", SECOND) == "NOT_WHOLE"
    flaw.clear()
    await host.write(REGISTERS["commit"], 0)  # which the loader must wait out
    assert await call("load", SECOND) == "OK"
    await host.assert_runs(SECOND)
    assert [await call("running", each) for each in (FIRST, SECOND)] == ["DIFFERENT", "OK"]
    for verb in ("load", "verify", "running"):
        assert await call(verb, SMALLER) == "OK"
    await host.assert_runs(SMALLER)
    assert await call("running", SECOND) == "DIFFERENT"


@scenario
async def the_identity_is_the_checksum_of_what_runs(dut):
    host = await running(dut, FIRST)
    assert await host.read(REGISTERS["identity"]) == [FIRST.checksum]
    await host.write(FIRST_WORD, *SECOND.words)
    assert await host.read(REGISTERS["identity"]) == [0]
    assert await host.commit(SECOND.checksum)
    assert await host.read(REGISTERS["identity"]) == [SECOND.checksum]
    await host.reset()
    assert await host.read(REGISTERS["identity"]) == [SECOND.checksum]


async def set_the_self_test(host, value):
    await host.write(REGISTERS["self_test"], value)
    limit = host.cycle + COMMIT_CYCLES
    while host.cycle <= limit and await host.status("busy"):
        pass
    assert await host.status("whole")


@cocotb.skipif(PROTECT == "none")
@scenario
async def a_self_test_starts_and_ends_in_a_full_stream(dut):
    host = await running(dut, FIRST)
    host.send(z := host.rows(150, FIRST))
    await set_the_self_test(host, 0)
    await set_the_self_test(host, 2)
    answers, due = await host.receive(len(z)), FIRST.answers(z)
    if PROTECT == "detect":
        assert [each._replace(untrusted=0) for each in answers] == due, "Channel 0 speaks."
        assert [answers[0].untrusted, answers[-1].untrusted, dut.alarm.value] == [0, 1, 1]
    else:
        assert [answers, dut.alarm.value, dut.failed.value] == [due, 0, 0b010]
    await host.write(REGISTERS["self_test"], 1, response=AxiResp.SLVERR)
    await host.reset()
    await host.assert_runs(FIRST)
    await host.assert_no_fault_was_seen()


@cocotb.skipif(PROTECT != "correct")
@scenario
async def one_self_test_after_another_never_blames_two_channels(dut):
    host = await running(dut, FIRST)
    await set_the_self_test(host, 1)
    await host.write(REGISTERS["self_test"], 2, response=AxiResp.SLVERR)  # though no row has told
    await set_the_self_test(host, 0)
    host.send(z := host.rows(20, FIRST))
    await set_the_self_test(host, 2**32 - 2)
    assert await host.receive(len(z)) == FIRST.answers(z)
    assert [dut.alarm.value, dut.failed.value] == [0, 0b010]


@cocotb.skipif(PROTECT == "none")
@scenario
async def the_status_shows_an_upset_in_the_image(dut):
    host = await running(dut, FIRST)
    channel = dut.body.channel_1
    image = channel.healer.image if PROTECT == "correct" else channel.copier.image
    word = image[len(image) - 9]  # one of the network's, before the checksum
    word.value = int(word.value) ^ 1
    if PROTECT == "correct":
        while not dut.failed.value:
            await FallingEdge(dut.aclk)
    assert await host.read(FIRST_WORD, len(FIRST.words)) == FIRST.words
    seen = [await host.status("alarm"), await host.status("failed")]
    seen += await host.read(REGISTERS["corrections"])
    assert seen == ([0, 0b010, 1] if PROTECT == "correct" else [1, 0, 0])
