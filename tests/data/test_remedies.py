"""Each remedy that a refusal suggests is run, just as the message words it."""

import math
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from rbfhil.cli import main
from rbfhil.data import read_training_data

ROWS = "".join(f"{n / 4},{np.sin(n / 4):.4f}\n" for n in range(24))
TABLE = "x,y\n" + ROWS
FAR = TABLE + "6.5,-200\n7,-200\n"
TRAIN = "train data.csv -t 2 --method plain --units 3 -o new.json"
#: A flag, with its value where the message spells that out.
FLAG = r"--[a-z-]+(?: (?:-?\d\w*|[A-Z]+\b|'.'|[.,](?= |$)))?"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, text=None):
    if text is not None:
        Path("data.csv").write_text(text, encoding="utf-8")
    return CliRunner().invoke(main, shlex.split(command))


def remedies(message):
    """Flags that stand side by side make one remedy."""
    return re.findall(rf"{FLAG}(?: {FLAG})*", message)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (FAR, 2),
        (TABLE + "7,\n8,1\n", 1),
        (TABLE + "\n# second\n" + ROWS, 1),
        ("1,2,3\n4,5,6\n\n" + TABLE, 1),
        ("Rate,1000\n" + ROWS, 2),
        ("0,1,2\n" + ROWS.replace("\n", ",1\n"), 2),
        ("x;y\n1,200;1\n3,400;2\n", 2),
        ("x,y,z\n1,2,3\n4,5,OVLD\n7,8,9\n2,3,5\n", 3),
        ("z,y\n" + "".join(f"{n}.5,{n}\n" for n in range(600)) + "7x,1\n", 1),
    ],
    ids=lambda value: repr(value[:12]) if isinstance(value, str) else "",
)
def test_every_flag_that_a_refusal_of_training_names_settles_it(text, count):
    refusal = run(TRAIN, text)
    assert refusal.exit_code == 2
    found = remedies(refusal.stderr)
    assert len(found) == count
    values = {"--ignore": "z", "--categorical": "z"}
    for remedy in found:
        result = run(f"{TRAIN} " + " ".join(f"{f} {values.get(f, '')}" for f in remedy.split()))
        assert result.exit_code == 0, (remedy, result.stderr)


def test_names_that_do_not_fit_the_columns_can_be_passed_over():
    refusal = run(TRAIN.replace("-t 2", "-t y"), "time in s y\n" + ROWS.replace(",", " "))
    [remedy] = remedies(refusal.stderr)
    assert run(f"{TRAIN} {remedy}").exit_code == 0


def test_harden_stops_at_far_values_but_scoring_does_not():
    run(TRAIN, TABLE)
    harden = "harden new.json data.csv -R 2 --method paper -o hard.json"
    refusal = run(harden, FAR)
    assert refusal.exit_code == 2
    assert [run(f"{harden} {flags}").exit_code for flags in remedies(refusal.stderr)] == [0, 0]
    assert len(run("predict new.json data.csv --on float").stdout.splitlines()) == 27


def test_the_header_that_a_failed_match_by_position_asks_for_settles_it():
    run(TRAIN, ROWS)
    refusal = run("predict new.json data.csv --on float", "90\n91\n")
    [name] = re.findall(r"header with the names '(.*)'", refusal.stderr)
    assert run("predict new.json data.csv --on float", f"{name}\n90\n91\n").exit_code == 0


@pytest.mark.parametrize(("targets", "empty"), [("-t y --ignore z", '""'), ("-t y -t z", ",")])
def test_predictions_line_up_with_the_rows_of_the_file(targets, empty):
    run(TRAIN.replace("-t 2", targets), "x,y,z\n" + ROWS.replace("\n", ",1\n"))
    predict = "predict new.json data.csv --on float"
    header, first, second = run(predict, "x,note\n1,a\n2,b\n").stdout.splitlines()
    gappy = "x,note\n,\n1,a\n-200,b\n,\n2,c\nNA,d\n"
    lines = run(f"{predict} --missing -200 --drop-missing", gappy).stdout.splitlines()
    assert lines == [header, empty, first, empty, empty, second, empty]


PAIRS = [[n / 4, round(math.sin(n / 4), 4)] for n in range(24)]
OTHER = "x,y\n9,1\n8,2\n7,4\n"
MAP = "30,40\n1,5,6\n2,7,8\n4,9,9\n"
CELLS = [[1, 30, 5], [1, 40, 6], [2, 30, 7], [2, 40, 8], [4, 30, 9], [4, 40, 9]]
NAMED = [[1, 6, 5], [2, 8, 7], [4, 9, 9]]


@pytest.mark.parametrize(
    ("text", "target", "results"),
    [
        (FAR, "y", [[*PAIRS, [6.5, -200], [7, -200]], PAIRS]),
        (TABLE + "7,\n", "y", [PAIRS]),
        (TABLE + "7,OVLD\n", "y", [PAIRS, None]),
        (TABLE.replace("\n1.0,", "\n0:30,rest\n1.0,"), "y", [PAIRS]),
        (OTHER + "\n" + TABLE, "y", [PAIRS]),
        (OTHER + "\n" + OTHER + "Mean,2\n\nRun 3\nx,y\n[s],[V]\n" + ROWS, "y", [PAIRS]),
        ("1,2,3\n4,5,6\n\n" + OTHER + "\n" + TABLE, "y", [PAIRS]),
        (OTHER + "Second run,at night\n" + ROWS, "2", [PAIRS]),
        (OTHER + "Second run,at night\n" + ROWS, "y", []),
        (TABLE + "\np,q\n1,2\n3,4\n", "y", []),
        ("Rate,1000\n" + ROWS, "2", [PAIRS, PAIRS]),
        ("time in s y\n" + ROWS.replace(",", " "), "y 2", [PAIRS]),
        ("x;y\n1,200;1\n3,400;2\n", "y", [[[1200, 1], [3400, 2]], [[1.2, 1], [3.4, 2]]]),
        ("," + MAP, "3", [CELLS]),
        ("k," + MAP, "3 3 2", [CELLS, NAMED]),
        (",3,4\n1,1,1\n\n," + MAP, "3 --grid", [CELLS]),
        ("Map A\n,3,4\n1,1,1\nMap B\n," + MAP, "3 --grid", [CELLS]),
        (",30 %,40\n1,5,6\n2,7,8\n", "3 --grid", []),
        ("a,b,c\n0," + MAP, "3 --grid", [CELLS]),
    ],
    ids=lambda value: repr(value[:12]) if isinstance(value, str) else "",
)
def test_every_remedy_gives_the_right_rows(monkeypatch, text, target, results):
    """`target` lists the column for each run in turn, and its last serves for the rest."""
    targets, _, grid = target.partition(" --")
    targets, seen = targets.split(), []

    def read(*args, **keywords):
        seen.append(read_training_data(*args, **keywords))
        return seen[-1]

    monkeypatch.setattr("rbfhil.read_training_data", read)

    def train(step, flags=""):
        column = targets[min(step, len(targets) - 1)]
        return run(TRAIN.replace("-t 2", f"-t {column} {grid and '--grid'} {flags}"), text)

    refusal = train(0)
    assert refusal.exit_code == 2
    for step, (remedy, rows) in enumerate(zip(remedies(refusal.stderr), results, strict=True), 1):
        result = train(step, remedy.replace("--categorical", "--categorical y"))
        assert result.exit_code == 0, (remedy, result.stderr)
        if rows:
            assert np.hstack([seen[-1].x, seen[-1].y]).tolist() == rows, remedy
