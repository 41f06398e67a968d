"""A grid gives one row for each cell, and an ordinary table is never taken for one."""

import re

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner

from rbfhil import train
from rbfhil.cli import main
from rbfhil.data import ReadOptions, read_samples, read_training_data
from rbfhil.model.support.errors import InputError

SPEEDS, LOADS = [600, 900, 1400, 2000, 2600], [12.5, 25, 50, 100]
CELLS = [[round(speed / 4000 + load / 800, 4) for load in LOADS] for speed in SPEEDS]
ROWS = [[s, load, CELLS[i][j]] for i, s in enumerate(SPEEDS) for j, load in enumerate(LOADS)]
SHEET = [[None, *LOADS], *([speed, *cells] for speed, cells in zip(SPEEDS, CELLS, strict=True))]
CLEAN = "".join(",".join(str(cell or "") for cell in row) + "\n" for row in SHEET)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
GRID = ReadOptions(grid=True)

FORMS = {
    "clean": CLEAN,
    "named corner": "rpm\\load" + CLEAN,
    "no corner": CLEAN[1:],
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "spaces and a named corner": "rpm / load" + CLEAN.replace(",", " "),
    "spaces and a comment": "#" + CLEAN.replace(",", " "),
    "decimal commas": GERMAN,
    "thousands": GERMAN.replace("1400", "1.400"),
    "titles": "Fan map\nSize,5,4\n\n,load in %,,,\n" + CLEAN,
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()).replace(",600", "rpm,600"),
    "notes below": CLEAN + "Mean,1,2,3,4\n\nMeasured at 20 degrees\n",
    "settings as wide": "Map,fan\nBounds,0,9,3,1\n\nrpm" + CLEAN,
    "settings right above": "Bounds,0,9,3,1\n" + CLEAN,
    "narrow settings": "Bounds,0,9\n600,2600\nrpm" + CLEAN,
    "units": "rpm" + CLEAN.replace("\n", "\n1/min,V,V,V,V\n", 1),
    "blank rows": CLEAN.replace("\n", "\n\n"),
}


def rows_of(path, options=GRID):
    data = read_training_data(path, ["3"], options=options)
    return np.hstack([data.x, data.y]).tolist()


@pytest.mark.parametrize("form", FORMS)
def test_a_grid_is_named_as_one_and_then_read_cell_by_cell(save, form):
    for options in (ReadOptions(), ReadOptions(drop_missing=True)):
        with pytest.raises(InputError, match=r"a grid.*grid=True"):
            rows_of(save(FORMS[form]), options)
    assert rows_of(save(FORMS[form])) == ROWS


def test_a_grid_whose_cells_look_like_its_even_axis_is_named_too(save):
    with pytest.raises(InputError, match="a grid"):
        rows_of(save(",20,40,60,80\n1,22,45,58,71\n2,30,52,66,80\n3,38,57,75,86\n"), ReadOptions())


def test_a_number_in_the_corner_is_no_value(save):
    assert rows_of(save("0" + CLEAN)) == ROWS


def test_a_grid_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Fan map"], [], *([None, *row] for row in SHEET)]:
        book.active.append(row)
    book.active["H3"] = "load in %"
    book.save(tmp_path / "map.xlsx")
    with pytest.raises(InputError, match="a grid"):
        rows_of(tmp_path / "map.xlsx", ReadOptions())
    assert rows_of(tmp_path / "map.xlsx") == ROWS


@pytest.mark.parametrize("gap", ["", "-", "NaN"])
@pytest.mark.parametrize("holes", [(2, 3), (0, 1), (18, 19), (4, 5, 6, 7)])
def test_an_empty_cell_is_a_missing_value(save, gap, holes):
    cells = [gap if n in holes else str(row[2]) for n, row in enumerate(ROWS)]
    lines = [",".join([str(s), *cells[4 * n : 4 * n + 4]]) for n, s in enumerate(SPEEDS)]
    path = save("\n".join([CLEAN.splitlines()[0], *lines]))
    with pytest.raises(InputError, match="a grid"):
        rows_of(path, ReadOptions())
    with pytest.raises(InputError, match=rf"{len(holes)} of 20 rows.*\(row {holes[0] // 4 + 2}\)"):
        rows_of(path)
    kept = rows_of(path, ReadOptions(grid=True, drop_missing=True))
    assert kept == [row for n, row in enumerate(ROWS) if n not in holes]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",25,", ",25 %,"), "Row 1 .* lacks a number"),
        (CLEAN.replace(",25,", ",,"), "Row 1 .* lacks a number"),
        ("a,b,y\n1,2,3\n4,5,6\n7,8,9\n", "Row 1 .* lacks a number"),
        ("a,y\n1,2\n3,4\n", "holds no grid"),
        (CLEAN + "3000,1,2,3,4,5\n", "not in row 7"),
        (CLEAN + CLEAN, "another grid starts in row 7"),
    ],
)
def test_what_is_no_single_grid_is_refused(save, text, message):
    with pytest.raises(InputError, match=message):
        rows_of(save(text))


@pytest.mark.parametrize(
    "above",
    [
        "Steps,1,2,3,4\nrpm",
        "Steps,1,2,3,4\n\n0",
        "Bounds,0,9,3,1\n0",
        "1,2,3,4,5\nrpm",
        "9,1,5,2,7\n0",
    ],
)
def test_an_axis_in_doubt_is_a_question_with_a_remedy(save, above):
    path = save(above + CLEAN)
    with pytest.raises(InputError, match="values may be in row 1") as refusal:
        rows_of(path)
    skip = int(re.search(r"skip_rows=(\d+)", str(refusal.value))[1])
    assert rows_of(path, ReadOptions(grid=True, skip_rows=skip)) == ROWS


@pytest.mark.parametrize(("above", "delimiter"), [("", ","), ("", " "), ("Steps,1,2,3,4\n", ",")])
@pytest.mark.parametrize("corner", ["rpm,", ",", ""])
@pytest.mark.parametrize("unit", ["{} bar", "{}%", "T{}"])
def test_an_axis_with_units_is_refused_for_them(save, above, corner, delimiter, unit):
    top = corner + ",".join(map(unit.format, LOADS))
    path = save((above + top + CLEAN[CLEAN.index("\n") :]).replace(",", delimiter))
    with pytest.raises(InputError, match="without units") as refusal:
        rows_of(path)
    assert "skip_rows" not in str(refusal.value)


def test_a_size_above_a_grid_without_a_corner_is_a_question(save):
    path = save("3,2\n40,70\n1,0.1,0.2\n2,0.2,0.4\n3,0.3,0.5\n")
    with pytest.raises(InputError, match=r"in row 1 .* or in row 2 .*skip_rows=1"):
        rows_of(path)
    assert rows_of(path, ReadOptions(grid=True, skip_rows=1))[:2] == [[1, 40, 0.1], [1, 70, 0.2]]


def test_an_axis_of_words_is_not_to_be_skipped(save):
    with pytest.raises(InputError, match=r"lacks a number.* Correct it\.$"):
        rows_of(save("rpm,idle,low,half,full" + CLEAN[CLEAN.index("\n") :]))


def test_a_line_of_numbers_above_a_table_may_be_a_note(save):
    table = [[speed, *cells] for speed, cells in zip(SPEEDS, CELLS, strict=True)]
    path = save("2 16 64 128\n" + "".join(" ".join(map(str, row)) + "\n" for row in table))
    with pytest.raises(InputError, match=r"grid=True.*skip_rows=1"):
        read_training_data(path, ["5"])
    data = read_training_data(path, ["5"], options=ReadOptions(skip_rows=1))
    assert np.hstack([data.x, data.y]).tolist() == table
    # A grid could not feed a network of four inputs, so there is nothing to ask.
    network = train(data.x, data.y, units=2, inputs=data.inputs, outputs=data.outputs)
    assert np.hstack(read_samples(path, network)).tolist() == table


def test_arrays_are_no_grid(tmp_path):
    np.save(tmp_path / "map.npy", CELLS)
    with pytest.raises(InputError, match="Only text files and workbooks"):
        rows_of(tmp_path / "map.npy")


@pytest.mark.parametrize("seed", range(40))
def test_an_ordered_table_that_lacks_its_first_cell_is_no_grid(save, seed):
    random = np.random.default_rng(seed)
    shape = random.integers(6, 30), random.integers(3, 7)
    values = (random.uniform(0.5, 1.5, shape).cumsum(axis=0) + 10 * np.arange(shape[1])).round(2)
    text = "\n".join(",".join(map(str, row)) for row in values)
    data = read_training_data(
        save(text[text.index(",") :]), ["1"], options=ReadOptions(drop_missing=True)
    )
    assert np.hstack([data.y, data.x]).tolist() == values[1:].tolist()


@pytest.mark.parametrize(
    ("top", "target", "options", "count"),
    [
        ("0,12.5,25,50,100", "1", {}, 6),
        ("rpm,12.5,25,50,100", "rpm", {}, 5),
        ("rpm,12.5,25,50,100", "1", {"header": True}, 5),
        (",12.5,25,50,100", "1", {"header": False, "drop_missing": True}, 5),
        ("a,b,c,d,e\n,12.5,25,50,100", "1", {"drop_missing": True}, 5),
    ],
)
def test_a_table_stays_one(save, top, target, options, count):
    path = save(top + CLEAN[CLEAN.index("\n") :])
    y = read_training_data(path, [target], options=ReadOptions(**options)).y
    assert y.ravel().tolist() == [0, *SPEEDS][-count:]


def test_the_other_commands_read_a_grid_as_they_read_its_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map.csv").write_text(GERMAN)
    np.savetxt("rows.csv", ROWS, delimiter=",")

    def output(command):
        result = CliRunner().invoke(main, command)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    output("train map.csv --grid -t 3 --method plain --units 3 -o net.json")
    expected = output("predict net.json rows.csv --on float")
    assert len(expected.splitlines()) == 21
    for flags in ("", "--drop-missing"):
        assert output(f"predict net.json map.csv --on float --grid {flags}") == expected
