"""Frames on the serial line, for the host and for the gateware.

A frame is a flag, the body, the body's CRC-32 and a flag, with flags inside escaped as in HDLC.
Whatever the line did to one frame, the next flag starts afresh.
"""

import re
import zlib
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.uart import RECEIVED_BYTES, Receiver, Transmitter

FLAG = b"\x7e"
_ESCAPE = b"\x7d"
_ESCAPED_BIT = 5
_CRC_BYTES = 4

#: What a frame adds to its body, escapes aside.
FRAME_OVERHEAD = _CRC_BYTES + 2 * len(FLAG)


def frame(body: bytes) -> bytes:
    contents = body + _crc(body)
    for special in (_ESCAPE, FLAG):
        contents = contents.replace(special, _ESCAPE + _flipped(special))
    return FLAG + contents + FLAG


def unframe(between_flags: bytes) -> bytes | None:
    """The body, or None if the frame is damaged."""
    contents = re.sub(
        re.escape(_ESCAPE) + b"(.)", lambda pair: _flipped(pair[1]), between_flags, flags=re.DOTALL
    )
    body, crc = contents[:-_CRC_BYTES], contents[-_CRC_BYTES:]
    return body if crc == _crc(body) else None


def _crc(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CRC_BYTES, "little")


def _flipped(byte: bytes) -> bytes:
    return bytes([byte[0] ^ 1 << _ESCAPED_BIT])


class Framer(wiring.Component):
    """Frames over a UART. It is deaf while it sends, so one CRC serves both directions.

    `received` carries a frame's body and CRC as they come. Then `ended` pulses, and with it
    `intact` if the CRC was right. A frame is sent from the first byte on `reply` to the `last`.
    """

    def __init__(self, cycles_per_bit: int) -> None:
        self._cycles_per_bit = cycles_per_bit
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "received": Out(RECEIVED_BYTES),
                "ended": Out(1),
                "intact": Out(1),
                "reply": In(stream.Signature(data.StructLayout({"byte": 8, "last": 1}))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._cycles_per_bit)
        m.submodules.transmitter = transmitter = Transmitter(self._cycles_per_bit)
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=1).create()
        m.d.comb += [receiver.pin.eq(self.rx), self.tx.eq(transmitter.pin)]

        byte = Signal(8, reset_less=True)  # just received, or about to be sent
        m.d.comb += self.received.payload.eq(byte)
        for pulse in (crc.start, self.received.valid, self.ended, self.intact):
            m.d.sync += pulse.eq(0)

        # A byte lasts 80 cycles or more on the line, so the CRC can take it a bit at a time.
        bit = Signal(range(8))
        m.d.comb += crc.data.eq(byte.bit_select(bit, 1))
        with m.If(crc.valid):
            m.d.sync += [bit.eq(bit + 1), crc.valid.eq(bit != 7)]

        unsent, delimits = Signal(), Signal()
        needs_escape = ~delimits & byte.matches(FLAG[0], _ESCAPE[0])
        m.d.comb += [
            transmitter.bytes.valid.eq(unsent),
            transmitter.bytes.payload.eq(Mux(needs_escape, _ESCAPE[0], byte)),
        ]
        with m.If(unsent & transmitter.bytes.ready):
            m.d.sync += unsent.eq(needs_escape)
            m.d.sync += byte[_ESCAPED_BIT].eq(~byte[_ESCAPED_BIT])

        def send(value: Any, is_flag: bool = False) -> None:
            m.d.sync += [byte.eq(value), unsent.eq(1), delimits.eq(is_flag), crc.start.eq(is_flag)]

        heard, escaped = receiver.bytes.payload, Signal()
        crc_bytes_sent = Signal(range(_CRC_BYTES))
        with m.FSM():
            with m.State("listen"):
                with m.If(receiver.bytes.valid):
                    m.d.sync += byte.eq(heard ^ escaped << _ESCAPED_BIT)
                    m.d.sync += escaped.eq(heard == _ESCAPE[0])
                    with m.If(heard == FLAG[0]):
                        m.d.sync += [self.ended.eq(1), self.intact.eq(crc.match_detected)]
                        m.d.sync += crc.start.eq(1)
                    with m.Elif(heard != _ESCAPE[0]):
                        m.d.sync += [self.received.valid.eq(1), crc.valid.eq(1)]
                with m.If(self.reply.valid):
                    m.next = "open"
            with m.State("open"), m.If(~crc.valid):
                send(FLAG[0], is_flag=True)
                m.next = "body"
            with m.State("body"):
                m.d.comb += self.reply.ready.eq(~unsent)
                with m.If(~unsent & self.reply.valid):
                    send(self.reply.payload.byte)
                    m.d.sync += crc.valid.eq(1)
                    with m.If(self.reply.payload.last):
                        m.next = "crc"
            with m.State("crc"), m.If(~unsent):
                send(crc.crc.word_select(crc_bytes_sent, 8))
                m.d.sync += crc_bytes_sent.eq(crc_bytes_sent + 1)
                with m.If(crc_bytes_sent == _CRC_BYTES - 1):
                    m.next = "close"
            with m.State("close"), m.If(~unsent):
                send(FLAG[0], is_flag=True)
                m.next = "drain"
            with m.State("drain"), m.If(~unsent):
                m.next = "listen"
        return m
