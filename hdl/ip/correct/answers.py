"""When a channel starts a row, and how it judges the datapaths' answers to it."""

from typing import Any, NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value

from rbfhil.hdl.datapath.datapath import latency
from rbfhil.hdl.ip.correct.schedule import CHANNELS, Schedule
from rbfhil.hdl.layouts import answer_layout, output_layout
from rbfhil.hdl.lib.arithmetic import stepped
from rbfhil.hdl.lib.pipeline import delays, flagged
from rbfhil.model.faults.protection import REFEREE
from rbfhil.model.numbers.arithmetic import vote


class Verdict(NamedTuple):
    #: The majority of the datapaths' words, a cycle after each is due.
    output: Any
    #: With a row's last word, if the row stands.
    accepted: Value
    #: The datapaths that stand alone on a refereed word.
    outvoted: Value


def start_rows(m: Module, design: Schedule, now: Any, own: Any) -> tuple[Value, Value]:
    """Start rows as they come, and after a dispute go back.

    Returns when the full datapaths are to start, and when the referee is.
    """
    following = stepped(~now.not_started)
    start = (now.timer == 0) & Mux(now.refereed, now.waiting, following != now.filling)
    with m.If(now.flush):
        m.d.sync += [own.not_started.eq(~now.due), own.timer.eq(design.head_start)]
        m.d.sync += [own.running.eq(0), own.waiting.eq(1), own.refereed.eq(1)]
    with m.Elif(now.timer != 0):
        m.d.sync += own.timer.eq(~stepped(~now.timer))
    with m.Else():
        m.d.sync += [own.running.eq(start), own.waiting.eq(0)]
        with m.If(start):
            m.d.sync += own.timer.eq(design.row_cycles - 1)
        with m.If(start & ~now.refereed):
            m.d.sync += own.not_started.eq(~following)
    return start, now.waiting & (now.timer == design.head_start)


def judge(m: Module, design: Schedule, channel: Any, number: int, now: Any, own: Any) -> Verdict:
    """Accept each row, or dispute it.

    The full datapaths give their words a cycle early, and each channel takes its own copies. So it
    votes on the very bits that it compares, whatever the wires between the channels do.
    """
    *early, of_referee = map(Value.cast, channel.answer.all)
    answers = [*(flagged(m, each, f"answer_{n}") for n, each in enumerate(early)), of_referee]
    output = _time_answers(m, design, now, answer_layout(design.geometry)(vote(*answers)))
    checked = output.valid & ~now.flush
    # Bit k is for the two channels other than k. The referee's word only decides whom to blame,
    # so each of the others compares its own with it, once for all. One that has died disagrees.
    if number != REFEREE:
        m.d.sync += channel.with_referee.own.eq(answers[number] == of_referee)
    against = ~channel.with_referee.all.as_value()
    differ = Cat(against[1], against[0], flagged(m, answers[0] != answers[1], "differ"))
    dispute = checked & differ[REFEREE] & ~now.refereed
    accepted = checked & output.last & ~dispute
    m.d.sync += [own.flush.eq(dispute), own.due.eq(stepped(now.due, accepted))]
    with m.If(accepted):
        m.d.sync += own.refereed.eq(0)
    alone = Cat(differ[k - 1] & differ[k - 2] for k in range(CHANNELS))
    return Verdict(output, accepted, Mux(checked & now.refereed, alone, 0))


def _time_answers(m: Module, design: Schedule, now: Any, agreed: Any) -> Any:
    geometry = design.geometry
    last_beat = now.running & (now.timer == design.row_cycles // geometry.slots - geometry.beats)
    on_their_way = delays(m, last_beat, latency(geometry), "answer_due", reset=True)
    output, first = Signal(output_layout(geometry)), on_their_way[-1]
    index = Mux(first, 0, output.index + 1)
    m.d.sync += [
        output.valid.eq(first | output.valid & ~output.last),
        output.index.eq(index),
        output.last.eq(index == geometry.outputs - 1 if geometry.outputs > 1 else 1),
        output.word.eq(agreed.word),
        output.saturated.eq(agreed.saturated),
    ]
    with m.If(now.flush):
        m.d.sync += [each.eq(0) for each in (*on_their_way[1:], output.valid)]
    return output
