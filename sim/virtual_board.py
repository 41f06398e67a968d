"""A board's whole design but its PLL, compiled, with its UART pins on a pseudo-terminal."""

import ctypes
import os
import select
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from threading import Event

from rbfhil.boards import top
from rbfhil.hdl.bench.design import Design, on_the_bus
from rbfhil.hdl.link.uart import BITS_PER_BYTE, MIN_CYCLES_PER_BIT
from rbfhil.model.support.files import digest
from rbfhil.model.support.sources import source_digest
from rbfhil.sim.cxxrtl.compiler import compile_design
from rbfhil.sim.tools import require_unix

_LOOP = Path(__file__).parent / "cxxrtl" / "uart_loop.cc"
_BYTE_TIMES_AT_ONCE = 16
#: Few enough that replies keep coming while the host's requests are worked through.
_BYTES_AT_ONCE = 512
_IDLE_SECONDS = 0.05


class SimulatedBoard:
    """A board in CXXRTL. Its UART is by default the fastest, so that few cycles go to the link."""

    def __init__(self, design: Design, cycles_per_bit: int = MIN_CYCLES_PER_BIT) -> None:
        held = on_the_bus(design)
        self._library = compile_design(
            lambda: top.System(design, cycles_per_bit),
            digest(held.key, source_digest(top.__name__)),
            _LOOP,
            {"CYCLES_PER_BIT": cycles_per_bit},
            held.verilog,
        )
        self._library.board_open.restype = ctypes.c_void_p
        self._board = ctypes.c_void_p(self._library.board_open())
        self._cycles_per_byte = cycles_per_bit * BITS_PER_BYTE
        #: The clock cycles so far.
        self.cycles = 0

    @property
    def activity(self) -> bool:
        """Whether the LED of that name is lit."""
        return bool(self._library.board_activity(self._board))

    def run(self, sent: bytes, byte_times: int) -> bytes:
        """Put `sent` on the rx pin, for `byte_times` or as long as it takes; return tx's bytes."""
        byte_times = max(byte_times, len(sent))
        heard = ctypes.create_string_buffer(byte_times + 1)
        length = self._library.board_run(self._board, sent, len(sent), byte_times, heard)
        self.cycles += byte_times * self._cycles_per_byte
        return heard.raw[:length]

    def close(self) -> None:
        self._library.board_close(self._board)


@contextmanager
def virtual_board(geometry: Design) -> Iterator[str]:
    """Simulate a board for the length of a `with` block, which gets the name of its serial port.

    `geometry` is the size of the design for campaigns, from `fit_geometry`, or else a `Core`. Use
    it just as a physical board, with `On("board", port=port)`.
    """
    require_unix("The virtual board")
    with closing(SimulatedBoard(geometry)) as board, serving(board) as port:
        yield port


@contextmanager
def serving(board: SimulatedBoard) -> Iterator[str]:
    import tty  # Windows has none

    with ExitStack() as stack:
        # The host's end stays open here too, so the terminal outlives each host that uses it.
        board_end, host_end = os.openpty()
        for end in (board_end, host_end):
            stack.callback(os.close, end)
        tty.setraw(host_end)
        os.set_blocking(board_end, False)

        stop = Event()
        relay = stack.enter_context(ThreadPoolExecutor(1)).submit(_relay, board, board_end, stop)
        stack.callback(relay.result)
        stack.callback(stop.set)
        yield os.ttyname(host_end)


def _relay(board: SimulatedBoard, terminal: int, stop: Event) -> None:
    while not stop.is_set():
        # With its LED dark the board has nothing to do, so its clock can rest.
        readable, _, _ = select.select([terminal], [], [], 0 if board.activity else _IDLE_SECONDS)
        sent = os.read(terminal, _BYTES_AT_ONCE) if readable else b""
        if heard := board.run(sent, len(sent) + _BYTE_TIMES_AT_ONCE):
            with suppress(BlockingIOError):  # as on a wire, what nobody reads is lost
                os.write(terminal, heard)
