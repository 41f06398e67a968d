"""Summaries among the rows are never trained on, and no honest label is lost as one."""

import numpy as np
import pytest

from rbfhil import train
from rbfhil.data import ReadOptions, read_samples, read_training_data
from rbfhil.model.support.errors import InputError

READINGS = [[n * 0.75, 20 - n * n / 8] for n in range(15)]
STAGES = ["soak", "ramp", "hold"]
DROP = ReadOptions(drop_missing=True)
LABELS = {
    "stages": lambda n: STAGES[n // 5],
    "shuffled": lambda n: STAGES[n % 3],
    "dates": lambda n: f"2031-0{1 + n // 5}-1{n % 5}",
    "numbers": lambda n: n / 2,
    "ids": "probe-{}".format,
    "names": lambda n: "abcdefghijklmno"[n] * 3,
}


def with_summaries(kind, summary):
    """Rows 7, 13 and 19 are labelled by `summary`, and each follows five readings."""
    lines = ["tag,a,y"]
    for n, (a, y) in enumerate(READINGS):
        lines.append(f"{LABELS[kind](n)},{a},{y}")
        if n % 5 == 4:
            lines.append(summary.format(stage=STAGES[n // 5], number=n // 5 + 1) + ",6,9")
    return "\n".join(lines)


def readings(data):
    return np.hstack([data.x[:, -1:], data.y]).tolist()


def network_for(data):
    return train(data.x, data.y, units=2, inputs=data.inputs, outputs=data.outputs)


@pytest.mark.parametrize(
    ("kind", "summary"),
    [
        ("stages", "{stage} Total"),
        ("stages", "{stage} Max"),
        ("stages", "Average of {stage}"),
        ("stages", "Mean"),
        ("stages", "Median:"),
        ("dates", "Month {number} total"),
        ("dates", "Sum for the month"),
        ("numbers", "Lap {number} avg"),
        ("numbers", "{number} Total"),
        ("ids", "Batch {number} mean"),
    ],
)
def test_summaries_are_refused_by_row_or_dropped_on_request(save, said, kind, summary):
    path = save(with_summaries(kind, summary))
    with pytest.raises(InputError, match=r"rows 7, 13(, 19)?, as by summaries.*drop_missing=True"):
        read_training_data(path, ["y"])
    data = read_training_data(path, ["y"], options=DROP)
    assert readings(data) == READINGS
    assert "summaries in rows 7, 13" in said.text
    assert read_samples(path, network_for(data), options=DROP)[1].tolist() == data.y.tolist()


def test_a_summarys_label_may_stand_right_of_empty_cells(save):
    lines = with_summaries("stages", "{stage} Total").splitlines()
    path = save("\n".join(f"{'' if 'Total' in line else 'rig'},{line}" for line in lines))
    assert readings(read_training_data(path, ["y"], ignore=["rig"], options=DROP)) == READINGS


@pytest.mark.parametrize(
    ("kind", "label"),
    [
        ("stages", "Total harmonic"),
        ("stages", "Stage total"),
        ("shuffled", "Mean"),
        ("names", "Subtotal"),
        ("ids", "Total so far"),
    ],
)
def test_a_label_in_doubt_is_a_question_that_either_answer_settles(save, kind, label):
    path = save(with_summaries(kind, label))
    for options in (ReadOptions(), DROP):
        with pytest.raises(InputError, match=rf"rows 7, 13, 19.*'{label}'.*categorical"):
            read_training_data(path, ["y"], options=options)
    dropping = ReadOptions(missing=(label,), drop_missing=True)
    assert readings(read_training_data(path, ["y"], options=dropping)) == READINGS
    keeping = ReadOptions(categorical=("tag",))
    for ignore in ([], ["tag"]):
        data = read_training_data(path, ["y"], ignore=ignore, options=keeping)
        assert len(data.y) == len(read_samples(path, network_for(data))[1]) == 18


def test_a_label_that_the_network_knows_is_data(save):
    path = save(with_summaries("stages", "Mean"))
    data = read_training_data(path, ["y"], options=ReadOptions(categorical=("1",)))
    assert len(read_samples(path, network_for(data), options=DROP)[1]) == 18


@pytest.mark.parametrize(
    "label",
    [
        lambda n: "Total harmonic" if n % 4 == 3 else "ripple",
        lambda n: ("mean wind", "gust", "lull")[n % 3],
        lambda n: ("poor", "average", "good")[n // 5],
        lambda n: ("min", "mean", "max")[n % 3],
        lambda n: f"Pump {n // 2}" + " Max" * (n % 2),
        lambda n: f"{n} min" if n % 5 == 2 else f"{n} s",
    ],
)
def test_a_category_with_the_word_of_a_summary_is_data(save, label):
    path = save("tag,a,y\n" + "".join(f"{label(n)},{a},{y}\n" for n, (a, y) in enumerate(READINGS)))
    assert readings(read_training_data(path, ["y"], ignore=["tag"], options=DROP)) == READINGS
