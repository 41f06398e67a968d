"""The host and the virtual board, through a real terminal, over a line that misbehaves."""

import os
from collections import Counter
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from cables import Cable, noise
from networks import every_campaign, random_case, reference_tally
from paper_values import paper_network

from rbfhil.boards import port as ports
from rbfhil.boards.board import load_board
from rbfhil.boards.fitting.choice import fit_geometry
from rbfhil.boards.port import open_port
from rbfhil.hdl import registers
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.host import link as link_host
from rbfhil.hdl.host.driver import Driver
from rbfhil.hdl.link.protocol import CYCLES_PER_TICK, FLAG, PAGE_WORDS, PAUSE
from rbfhil.hdl.registers import CONTROL, LENGTHS, SOUND, Command, Control
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import trial_blocks
from rbfhil.model.support.errors import DeviceError, InputError
from rbfhil.paper.sine import sine_test_set
from rbfhil.sim.virtual_board import SimulatedBoard, serving

PAPER = paper_network(9)
X, Y = (rows[::10] for rows in sine_test_set())
QUEUEING = Geometry(lanes=2, slots=32, outputs=2, sample_words=16, queue=True)


def new_board(geometry=None):
    return SimulatedBoard(geometry or fit_geometry(PAPER, load_board("icebreaker")))


def new_cable(geometry=None):
    return Cable(new_board(geometry))


@contextmanager
def connected(cable):
    with serving(cable) as port, open_port(port) as bus:
        yield bus


def assert_right_sums(driver, campaign, trials=12, blocks=3):
    blocks = trial_blocks(campaign.trial_range[:trials], blocks)
    tally = driver.tally(campaign, blocks, range(campaign.samples))
    assert tally.differences(reference_tally(campaign, blocks)) == []


def start_endless_block(bus):
    bus.write(*CONTROL.pack({Control.trials: 2**23, Control.command: Command.LOAD | Command.RUN}))
    bus.read(SOUND.address, 1)  # a write waits for a read


@pytest.fixture
def campaign():
    return Campaign(PAPER, X, Y)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(link_host, "_PATIENCE", (0.2,) * 3)


@pytest.mark.slow
def test_words_cross_pages_and_look_like_flags():
    words = [0x7E7E, 0x7D7D, 0x7D5E, 0, 0xFFFF]
    with connected(new_cable(QUEUEING)) as bus:
        bus.write(SOUND.address + PAGE_WORDS - 2, words)
        assert bus.read(SOUND.address + PAGE_WORDS - 2, len(words)) == words


@pytest.mark.slow
def test_campaigns_are_right_with_one_byte_in_a_thousand_damaged_each_way():
    damage = Counter()
    cable = new_cable()
    cable.to_board, cable.to_host = noise("out", damage), noise("back", damage)
    with connected(cable) as bus:
        while len(damage) < 6:  # until every sort of damage has struck in both directions
            driver = Driver(bus)
            for campaign in every_campaign(PAPER, X, Y, lanes=2):
                assert_right_sums(driver, campaign)
        assert bus.retries


@pytest.mark.slow
def test_a_write_that_is_sent_again_is_not_carried_out_again(campaign):
    """A second command would stop the block that the first has started."""
    cable = new_cable()
    with connected(cable) as bus:
        driver = Driver(bus)
        assert_right_sums(driver, campaign, trials=1)
        pause = FLAG * 16  # the board is deaf while it replies
        cable.to_board = lambda data: data and data + pause + data
        assert_right_sums(driver, campaign, trials=60, blocks=1)


def test_a_reset_in_mid_run_is_an_error_and_the_next_run_works(campaign):
    cable = new_cable()
    with connected(cable) as bus:
        driver = Driver(bus)
        assert_right_sums(driver, campaign, trials=1)
        old_board, reset_at = cable.board, cable.board.cycles + 20_000
        restarted = new_board()

        def reset_once_running(data):
            if old_board.cycles > reset_at:
                cable.board = restarted
            return data

        cable.to_board = reset_once_running
        with pytest.raises(DeviceError, match="was reset"):
            driver.tally(campaign, trial_blocks(range(10_000), 1), range(campaign.samples))
        assert_right_sums(Driver(bus), campaign)


def test_the_next_host_takes_over_from_one_that_was_interrupted(campaign):
    with serving(new_cable()) as port:
        with open_port(port) as bus:
            assert_right_sums(Driver(bus), campaign, trials=1)
            start_endless_block(bus)
        terminal = os.open(port, os.O_WRONLY | os.O_NOCTTY)
        os.write(terminal, FLAG + b"half a frame\x7d")
        os.close(terminal)
        with open_port(port) as bus:
            assert_right_sums(Driver(bus), campaign)


@pytest.mark.parametrize("lost", [0, 1, 2])
def test_writes_that_go_together_keep_their_order_when_one_is_lost(lost):
    cable = new_cable()
    with connected(cable) as bus:

        def lose_one(data):
            if not data:
                return data
            cable.to_board, frames = lambda data: data, data.split(PAUSE)
            assert len(frames) == 4
            return PAUSE.join(frames[:lost] + frames[lost + 1 :])

        cable.to_board = lose_one
        for count in (3, 2, 1):
            bus.write(SOUND.address, [count] * count)
        assert (bus.read(SOUND.address, 3), bus.retries) == ([1, 2, 3], 1)


def test_a_reset_between_two_requests_is_named(request):
    cable = new_cable()
    with connected(cable) as bus:
        bus.read(SOUND.address, 1)
        while bus._sequence % 32 != 7:  # a fresh board would take 0 or 1 as its turn
            bus.read(SOUND.address, 1)
        request.getfixturevalue("impatient")
        cable.board = new_board()
        with pytest.raises(DeviceError, match="was reset"):
            bus.read(SOUND.address, 1)


@pytest.mark.slow
@pytest.mark.parametrize("classifier", [False, True])
def test_queued_blocks_give_the_right_sums_in_few_round_trips(classifier, monkeypatch):
    case = random_case(0, inputs=1, outputs=2, groups=2, rows=3, classifier=classifier)
    with connected(new_cable(QUEUEING)) as bus:
        driver, waits = Driver(bus), []
        monkeypatch.setattr(bus, "wait", lambda cycles, wait=bus.wait: waits.append(wait(cycles)))
        for faults in ("universal", "single-bit"):
            assert_right_sums(driver, Campaign(*case, faults), trials=190, blocks=64 + 9)
        assert len(waits) == 2 * 3  # the fault-free outputs, a full queue, and the rest
        apart = np.delete(trial_blocks(range(40), 20), 9, axis=0)
        campaign = Campaign(*case, "single-bit")
        found = driver.tally(campaign, apart, range(3))
        assert found.differences(reference_tally(campaign, apart)) == []


@pytest.mark.slow
def test_the_next_host_empties_a_queue_that_was_left_running(campaign):
    with serving(new_cable(QUEUEING)) as port:
        with open_port(port) as bus:
            assert_right_sums(Driver(bus), campaign, trials=1)
            bus.write(LENGTHS.address, [1, *[2**23] * 63])
            bus.write(*CONTROL.pack({Control.queued: 64}))
            with pytest.raises(DeviceError, match="still busy"):
                bus.wait(0)
        with open_port(port) as bus:
            assert_right_sums(Driver(bus), campaign, trials=20, blocks=10)


def test_a_bitstream_of_an_older_protocol_must_be_built_again(monkeypatch):
    with connected(new_cable()) as bus:
        monkeypatch.setattr(registers, "PROTOCOL_VERSION", registers.PROTOCOL_VERSION + 1)
        with pytest.raises(DeviceError, match="Build and flash the design again"):
            Driver(bus)


def test_a_block_that_outlasts_its_cycles_is_an_error_but_not_before():
    cable = new_cable()
    with connected(cable) as bus:
        start_endless_block(bus)
        started = cable.board.cycles
        with pytest.raises(DeviceError, match="still busy"):
            bus.wait(CYCLES_PER_TICK // 2)
        assert cable.board.cycles - started > CYCLES_PER_TICK // 2


def test_a_board_that_loses_power_while_busy_is_an_error(request):
    cable = new_cable()
    with connected(cable) as bus:
        start_endless_block(bus)
        request.getfixturevalue("impatient")
        cable.to_host = lambda data: b""
        with pytest.raises(DeviceError, match="has stopped answering"):
            bus.wait(10**12)


def test_an_unplugged_cable_is_an_error():
    with ExitStack() as plugged:
        with open_port(plugged.enter_context(serving(new_cable()))) as bus:
            start_endless_block(bus)
            plugged.close()
            with pytest.raises(DeviceError, match="is lost"):
                bus.wait(10**12)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda sent: b"", "does not answer"),
        (lambda sent: sent, "is not an rbfhil bitstream"),
        (lambda sent: b"~login: ", "is not an rbfhil bitstream"),
    ],
    ids=["silent", "echo", "chatter"],
)
def test_another_device_on_the_port_is_an_error(answer, message):
    device = SimpleNamespace(activity=False, run=lambda sent, byte_times: answer(sent))
    with pytest.raises(DeviceError, match=message), connected(device):
        pass


def test_a_port_in_use_is_left_alone():
    with serving(new_cable()) as port, open_port(f"{port}@115200"):
        with pytest.raises(DeviceError, match="another program has it open"), open_port(port):
            pass


def test_a_file_is_not_taken_for_a_port(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    for path, message in ((notes, "not a serial port"), (tmp_path / "absent", "no such port")):
        with pytest.raises(DeviceError, match=message), open_port(str(path)):
            pass
    assert notes.read_text() == "mine"


def test_without_a_port_the_usb_ones_are_listed_and_none_is_opened(monkeypatch):
    found = [
        SimpleNamespace(device="/dev/ttyS0", description="n/a", vid=None),
        SimpleNamespace(device="/dev/ttyUSB1", description="iCEBreaker", vid=0x0403),
    ]
    monkeypatch.setattr(ports, "comports", lambda: found)
    monkeypatch.delattr(ports.serial, "Serial")
    with pytest.raises(InputError, match=r"ports: /dev/ttyUSB1 \(iCEBreaker\)\."), open_port(None):
        pass
