"""The load port's registers, and the rule that a core takes rows only with a whole network."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.ip.loading.contents import Contents
from rbfhil.hdl.ip.loading.image import image_signature
from rbfhil.hdl.ip.loading.lite import HANDSHAKES, REPLY, LitePort, request_layout
from rbfhil.hdl.ip.loading.register_map import (
    FIRST_STORED,
    MAGIC,
    REGISTER_BYTES,
    STATUS,
    PortRegister,
    address_bits,
)
from rbfhil.hdl.ip.loading.self_test import TESTED_BITS
from rbfhil.hdl.ip.loading.settings import Settings, settings_signature
from rbfhil.hdl.lib.arithmetic import below, gated
from rbfhil.hdl.lib.memory import constant_at
from rbfhil.hdl.lib.pipeline import counter_bits, flagged
from rbfhil.hdl.registers import DATA_BITS
from rbfhil.model.faults.protection import Protection

#: The image is `whole` from a commit that passes until the next write. The datapath stays `intact`
#: for longer, until a commit has waited for its rows. A commit ends by `copying` the image and
#: `judging` its checksum, and then leaves the loader `idle`. A reset leaves it in a commit, until
#: whose end it is not `answering`. A write of the checksum takes a turn for each `part` of it.
_STEPS = "whole", "intact", "idle", "copying", "judging", "answering"
#: `unhealed` gains a one at each pass of a healer that must leave the lanes alone.
_COUNTS = {"part": 2, "tested": TESTED_BITS, "unhealed": 2}
_PROGRESS = data.StructLayout(dict.fromkeys(_STEPS, 1) | _COUNTS)
#: What the loaders of several channels must agree on.
LOADER_STATE = data.StructLayout({"port": HANDSHAKES, "progress": _PROGRESS})

#: Between a loader and the rows of its core.
ROWS = wiring.Signature(
    {
        # A part of a row has come; a row is being taken or computed; anything is inside the core.
        "begun": In(1),
        "moving": In(1),
        "occupied": In(1),
        # The core may take a transfer. The row that has begun will end under another network, or
        # on lanes that have long gone without healing.
        "admit": Out(1),
        "torn": Out(1),
    }
)


class Loader(wiring.Component):
    """Serves the host's `request` from the `image`, and holds back `rows` while that is not whole.

    No step waits for either stream, so a commit ends within `commit_cycles`. The loader acts on
    `now`, which is its `own` state or a vote on that. Its other registers last for one read or one
    pass, whose outcome goes through that vote too.

    `passed` is what it makes of the checksum, and a commit fails unless that is `seconded`. The
    image is `spoilt` if a later pass of a healer finds the checksum wrong.
    """

    def __init__(
        self,
        geometry: Geometry,
        contents: Contents,
        commit_cycles: int,
        checks_range: bool,
        protection: Protection,
    ) -> None:
        self._contents, self._commit_cycles, self._protection = contents, commit_cycles, protection
        self._settings = Settings(geometry, contents, checks_range)
        self._address_bits = address_bits(len(contents.words))
        ports = {"request": In(request_layout(self._address_bits)), "reply": Out(REPLY)}
        ports |= {"image": Out(image_signature(contents)), "rows": Out(ROWS)}
        ports |= {"settings": Out(settings_signature(geometry))}
        ports |= {"alarm": In(1), "failed": In(STATUS["failed"].width)}
        ports |= {"corrections": In(DATA_BITS), "own": Out(LOADER_STATE), "now": In(LOADER_STATE)}
        super().__init__(ports | {"passed": Out(1), "seconded": In(1, init=1), "spoilt": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m, image, request, now = Module(), self.image, self.request, self.now.progress
        m.submodules.port = port = LitePort(self._address_bits)
        m.submodules.settings = settings = self._settings
        wiring.connect(m, settings.values, wiring.flipped(self.settings))

        to_write, to_read = (_register_at(each) for each in (request.awaddr, request.araddr))
        to_word, to_commit = self._is_word(to_write), to_write == PortRegister.commit.value
        my_turn = now.answering & image.free & ~image.turn_to_read
        to_test = (to_write == PortRegister.self_test.value) & self._may_test()
        accepted = port.asked & port.write_ok & my_turn
        written = accepted & ~to_test
        is_last_part, index_of_part, part = self._checksum_part()
        m.d.comb += [
            port.request.eq(request),
            self.reply.eq(port.reply),
            port.now.eq(self.now.port),
            self.own.port.eq(port.own),
            port.may_write.eq(my_turn & (is_last_part | ~to_commit | ~port.write_ok)),
            port.may_read.eq(now.answering & image.free & image.turn_to_read),
            port.write_ok.eq((to_word | to_commit | to_test) & request.wstrb.all() & now.idle),
            image.index.eq(Mux(image.turn_to_read, to_read, to_write) - FIRST_STORED),
            image.read.eq(port.read & self._is_word(to_read)),
            image.write.eq(written),
            image.new_word.eq(Mux(to_commit, part, request.wdata)),
            image.copying.eq(now.copying),
            image.whole.eq(now.whole),
            settings.write.eq(image.take_setting),
            settings.number.eq(image.setting),
            settings.word.eq(image.word),
            self.rows.admit.eq(now.whole | now.intact & self.rows.begun),
            self.rows.torn.eq((~now.intact | now.unhealed[-1]) & self.rows.begun),
        ]
        with m.If(to_commit & ~image.turn_to_read):
            m.d.comb += image.index.eq(index_of_part)
        self._answer_reads(m, port, to_read, self._check_the_image(m))
        own = self._follow_the_load(m, written, written & to_commit, is_last_part)
        with m.If(accepted & to_test):
            # A commit brings the bit in or out, after the rows inside have laid their blame.
            m.d.sync += [own.tested.eq(request.wdata), own.whole.eq(0), own.idle.eq(0)]
        return m

    def _may_test(self) -> Value:
        """A test must not add a fault to another, or to another test, but it may always end."""
        if not self._protection.announces:
            return Const(0)
        is_sound = ~self.alarm & ~self.failed.any() & (self.now.progress.tested == 0)
        return self.now.progress.whole & (is_sound | (self.request.wdata[:TESTED_BITS] == 0))

    def _checksum_part(self) -> tuple[Value, Value, Value]:
        """Of the host's checksum: whether the present part is the last, its index, and its word."""
        contents, bits = self._contents, len(self.image.word)
        shifts, filled = contents.checksum_shifts, Cat(Const(0, bits), self.request.wdata)
        number = self.now.progress.part[: counter_bits(len(shifts))]
        indices = range(len(contents.stored), len(contents.image))
        parts = Cat(filled[bits + shift :][:bits] for shift in shifts)
        index = constant_at(number, indices, self.image.index.shape())
        return number == len(shifts) - 1, index, parts.word_select(number, bits)

    def _is_word(self, register: Value) -> Value:
        first, last = (
            Const(FIRST_STORED + n, len(register)) for n in (0, len(self._contents.stored) - 1)
        )
        return ~below(register, first) & ~below(last, register)

    def _answer_reads(self, m: Module, port: LitePort, register: Value, checksum: Value) -> None:
        status, now = Signal(STATUS, name="now"), self.now.progress
        m.d.comb += [status.whole.eq(now.whole), status.busy.eq(~now.idle)]
        m.d.comb += [status.alarm.eq(self.alarm), status.failed.eq(self.failed)]
        m.d.comb += [status.occupied.eq(self.rows.occupied), status.identified.eq(1)]
        readable: dict[PortRegister, Any] = {
            PortRegister.magic: MAGIC,
            **self._contents.shape,
            PortRegister.word_count: len(self._contents.words),
            PortRegister.commit_cycles: self._commit_cycles,
            PortRegister.status: status,
            PortRegister.corrections: self.corrections,
            PortRegister.identity: gated(checksum, now.whole),
        }
        with m.If(self._is_word(register)):
            m.d.comb += [port.read_data.eq(self.image.word), port.read_ok.eq(1)]
        for each, value in readable.items():
            with m.Elif(register == each.value):
                m.d.comb += [port.read_data.eq(value), port.read_ok.eq(1)]

    def _check_the_image(self, m: Module) -> Value:
        """Returns the checksum of the words that last went to the datapath."""
        image, whole = self.image, self.now.progress.whole
        m.submodules.checksum = checksum = self._contents.crc.create()
        m.d.comb += [
            checksum.start.eq(image.at_start),
            checksum.valid.eq(image.passing),
            checksum.data.eq(image.word),
            self.passed.eq(checksum.crc == 0),
            self.spoilt.eq(flagged(m, image.at_end & whole, "swept") & ~self.passed),
        ]
        identity = Signal(DATA_BITS, name="identity", reset_less=True)
        with m.If(image.at_checksum):
            m.d.sync += identity.eq(checksum.crc)
        return identity

    def _follow_the_load(
        self, m: Module, written: Value, part_written: Value, is_last_part: Value
    ) -> Any:
        """Returns the loader's own registers."""
        image, now, own = self.image, self.now.progress, Signal(_PROGRESS, name="progress")
        m.d.comb += self.own.progress.eq(own)
        m.d.sync += [own.eq(now), own.judging.eq(0)]
        with m.If(written):
            m.d.sync += own.whole.eq(0)
        if self._protection.masks:
            with m.If(now.whole):
                m.d.sync += own.unhealed.eq(0)
            with m.Elif(image.at_start):
                m.d.sync += own.unhealed.eq(Cat(1, now.unhealed))
        with m.If(part_written):
            m.d.sync += [
                own.part.eq(Mux(is_last_part, 0, now.part + 1)),
                own.idle.eq(~is_last_part),
            ]
        with m.If(now.judging):
            passed = self.passed & self.seconded
            m.d.sync += [own.whole.eq(passed), own.intact.eq(passed)]
            m.d.sync += [own.idle.eq(1), own.answering.eq(1)]
        with m.Elif(now.copying):
            m.d.sync += [own.copying.eq(~image.at_end), own.judging.eq(image.at_end)]
        with m.Elif(~now.idle & now.intact):
            m.d.sync += own.intact.eq(self.rows.moving)
        with m.Elif(~now.idle):
            m.d.sync += own.copying.eq(image.at_start)
        return own


def _register_at(address: Value) -> Value:
    return address[(REGISTER_BYTES - 1).bit_length() :]
