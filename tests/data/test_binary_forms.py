"""Workbooks, and the forms that store whole columns."""

import base64
import datetime
import json

import numpy as np
import openpyxl
import polars as pl
import pytest
from scipy.io import savemat

from rbfhil.data import ReadOptions, read_training_data
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.limits import LIMITS

ROWS = [["a", "b", "y"], [0.123456789012345, 1e-30, 1], [1.234, 2, 2.5], [-3, 1e22, 4]]
X, Y = [row[:2] for row in ROWS[1:]], [row[2:] for row in ROWS[1:]]


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return write


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": ROWS},
        {"data": ROWS[1:]},
        {"notes": [["Measured on the bench"], ["Run", 2]], "data": ROWS},
        {"data": [["Results"], [], *([None, None, *row] for row in ROWS)]},
        {"data": [[str(cell) for cell in row] for row in ROWS]},
        {"data": [*ROWS[:2], [*ROWS[2], None, "check this"], ROWS[3]]},
    ],
    ids=["clean", "no header", "cover sheet", "title and margin", "numbers as text", "side note"],
)
def test_a_workbook_gives_its_numbers_in_full(workbook, sheets):
    data = read_training_data(workbook(**sheets), ["3"])
    assert (data.x.tolist(), data.y.tolist()) == (X, Y)


def test_one_of_several_sheets_is_chosen_by_option(workbook):
    path = workbook(first=[["a", "y"], [1, 2], [3, 4]], second=ROWS)
    with pytest.raises(InputError, match=r"'first', 'second'.*ReadOptions.sheet"):
        read_training_data(path, ["y"])
    for sheet in ("Second", "3"):
        assert read_training_data(path, ["y"], options=ReadOptions(sheet=sheet)).x.tolist() == X
    with pytest.raises(InputError, match="no sheet 'third'"):
        read_training_data(path, ["y"], options=ReadOptions(sheet="third"))


def test_decimal_commas_in_text_cells_leave_real_numbers_alone(workbook):
    path = workbook(data=[["a", "y"], ["1,5", 1], [1.234, 2], ["2,5", 3]])
    with pytest.raises(InputError, match=r"ReadOptions\.decimal"):
        read_training_data(path, ["y"])
    data = read_training_data(path, ["y"], options=ReadOptions(decimal=","))
    assert data.x[:, 0].tolist() == [1.5, 1.234, 2.5]


def test_a_gap_is_named_by_its_row_in_the_sheet(workbook):
    with pytest.raises(InputError, match=r"column 'b' \(row 7\)"):
        read_training_data(workbook(data=[[], [], *ROWS, [1, "#DIV/0!", 2]]), ["y"])


def test_dates_are_no_inputs_and_truth_values_are_categories(workbook):
    rows = [[datetime.datetime(2024, 1, 1 + day // 2), day > 1, day] for day in range(4)]
    data = read_training_data(workbook(data=[["day", "on", "y"], *rows]), ["y"])
    assert [column.label for column in data.inputs] == ["on=False", "on=True"]


def test_a_cut_workbook_is_refused(workbook, save):
    with pytest.raises(InputError, match="not a workbook"):
        read_training_data(save(workbook(data=ROWS).read_bytes()[:900]), ["y"])


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_arrays_become_columns(tmp_path, write):
    write(tmp_path / "d.npz", x=X, kind=["p", "q", "p"], y=Y, seed=3)
    data = read_training_data(tmp_path / "d.npz", ["y"])
    assert [column.label for column in data.inputs] == ["x1", "x2", "kind=p", "kind=q"]
    assert (data.x[:, :2].tolist(), data.y.tolist()) == (X, Y)


def test_a_single_array_has_numbered_columns_and_records_have_names(tmp_path):
    np.save(tmp_path / "plain.npy", np.array(ROWS[1:]))
    assert read_training_data(tmp_path / "plain.npy", ["3"]).x.tolist() == X
    np.save(tmp_path / "records.npy", np.rec.fromrecords(ROWS[1:], names=ROWS[0]))
    assert read_training_data(tmp_path / "records.npy", ["y"]).x.tolist() == X


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.array([{}, {}, {}]), "only pickle could load"),
        (np.ones(2), "'x' has 2, 'y' has 3"),
        (np.ones((3, 2, 2)), r"shape \(3, 2, 2\)"),
        (np.ones(3, complex), "complex128"),
        (np.array([1, np.inf, 3]), r"column 'x' \(row 2\)"),
        (np.ones(101), "limit of 100"),
    ],
)
def test_unusable_arrays_are_refused(tmp_path, monkeypatch, x, message):
    monkeypatch.setitem(LIMITS, "rows", 100)
    np.savez(tmp_path / "d.npz", x=x, y=Y)
    with pytest.raises(InputError, match=message):
        read_training_data(tmp_path / "d.npz", ["y"])


def test_a_cut_npz_file_is_refused(tmp_path, save):
    np.savez(tmp_path / "d.npz", x=X, y=Y)
    with pytest.raises(InputError, match="not a NumPy file"):
        read_training_data(save((tmp_path / "d.npz").read_bytes()[:200]), ["y"])


ARFF = """% A comment
@RELATION demo
@attribute 'air speed' numeric
@attribute gear {1,2}
@attribute y {ok,worn}
@data
0.5,1,ok
?,2,ok
1.5,2,worn
2.5,?,worn
"""


def test_arff_gives_the_names_and_the_categories_that_it_declares(save):
    data = read_training_data(save(ARFF), ["y"], options=ReadOptions(drop_missing=True))
    assert [column.label for column in data.inputs] == ["air speed", "gear=1", "gear=2"]
    assert (data.x.tolist(), data.classes) == ([[0.5, 1, 0], [1.5, 0, 1]], ("ok", "worn"))


@pytest.mark.parametrize("in_struct", [False, True])
def test_matlab_variables_become_columns(tmp_path, in_struct):
    kinds = np.array(["p", "qq", "p"], object)
    variables = {"x": X, "kind": kinds, "y": np.ravel(Y), "rate": 50, "note": "run 2"}
    savemat(tmp_path / "d.mat", {"run": variables} if in_struct else variables, do_compression=True)
    data = read_training_data(tmp_path / "d.mat", ["y"])
    assert [column.label for column in data.inputs] == ["x1", "x2", "kind=p", "kind=qq"]
    assert (data.x[:, :2].tolist(), data.y.tolist()) == (X, Y)


def test_parquet_columns_keep_their_names_but_a_pandas_index_is_none(tmp_path):
    frame = pl.DataFrame(ROWS[1:], dict.fromkeys(ROWS[0], pl.Float64), orient="row")
    extra = {"on": [True, False, True], "day": [datetime.date(2024, 1, 5)] * 3}
    frame.hstack(pl.DataFrame(extra | {"__index_level_0__": [7, 2, 4]})).write_parquet(
        tmp_path / "d.parquet"
    )
    data = read_training_data(tmp_path / "d.parquet", ["y"])
    assert [column.label for column in data.inputs] == ["a", "b", "on=false", "on=true"]
    assert (data.x[:, :2].tolist(), data.y.tolist()) == (X, Y)


@pytest.mark.parametrize("cell", [datetime.timedelta, lambda n: [n, n], lambda n: bytes([255, n])])
def test_a_parquet_column_that_is_no_input_does_not_spoil_the_file(tmp_path, cell):
    columns = {"other": [cell(n) for n in range(3)], "a": [1.5, 0, 7], "y": [1.0, 2.5, 4]}
    pl.DataFrame(columns).write_parquet(tmp_path / "d.parquet")
    data = read_training_data(tmp_path / "d.parquet", ["3"])
    assert (data.x.tolist(), data.y.tolist()) == ([[1.5], [0], [7]], Y)


@pytest.mark.parametrize(
    ("contents", "form"),
    [
        (b"MATLAB 5.0 MAT-file", "a MATLAB"),
        (b"PAR1\x15\0\0", "a Parquet"),
        (ARFF + "1,3,ok\n", "an ARFF"),
    ],
)
def test_a_damaged_file_is_refused_by_its_form(save, contents, form):
    with pytest.raises(InputError, match=f"not {form} file that can be read"):
        read_training_data(save(contents), ["y"])


def test_arff_values_may_be_quoted_anywhere_and_in_any_way(save):
    text = (
        "@relation r\n@attribute x real\n@attribute day date yyyyMMdd\n@attribute note string\n"
        "@attribute y {off, 'half on', \"it's, é\"}\n@data\n"
        "1,20310203,a,off\n% a comment\n2, 20310204, 'b,c', 'half on' % why\n"
        "3\t20310205\td\t\"it's, é\"\n4,20310206,e,'it\\'s, é',\n"
    )
    data = read_training_data(save(text), ["y"])
    assert (data.x.tolist(), data.classes) == ([[1], [2], [3], [4]], ("half on", "it's, é", "off"))
    assert data.y.argmax(axis=1).tolist() == [2, 0, 1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "1,2,ok,7\n", "line 11 has 4 values for 3"),
        (ARFF + "1,2\n", "line 11 has 2 values for 3"),
        (ARFF + "{0 1, 2 ok}\n", "line 11 is a sparse row"),
        (ARFF.partition("0.5")[0], "no rows"),
    ],
    ids=["long", "short", "sparse", "none"],
)
def test_arff_rows_must_have_a_value_for_each_attribute(save, text, message):
    with pytest.raises(InputError, match=message):
        read_training_data(save(text), ["y"])


FIT, CHECK = {"x": X, "y": Y}, {"x": [[7, 8], [9, 10], [1, 1]], "y": [5, 6, 7]}


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({"fit": FIT, "check": CHECK}, ("fit", "check")),
        ({**FIT, "check": CHECK}, ("workspace", "check")),
        ({"all": {"fit": FIT, "check": CHECK}}, ("all.fit", "all.check")),
        ({"fit": {"part": FIT}, "check": CHECK}, ("fit.part", "check")),
        ({**FIT, "old": {"check": CHECK}}, ("workspace", "old.check")),
        ({"run": np.array([FIT, CHECK], object)}, ("run(1)", "run(2)")),
    ],
)
def test_two_matlab_structs_are_a_question(tmp_path, variables, names):
    savemat(path := tmp_path / "d.mat", variables)
    with pytest.raises(InputError, match=r"ReadOptions\.sheet") as refusal:
        read_training_data(path, ["y"])
    for name, struct in zip(names, (FIT, CHECK), strict=True):
        assert repr(name) in str(refusal.value)
        data = read_training_data(path, ["y"], options=ReadOptions(sheet=name))
        assert data.x.tolist() == struct["x"]


def test_a_struct_within_the_matlab_table_is_named_and_left_out(tmp_path, said):
    savemat(tmp_path / "d.mat", {"run": {**FIT, "offsets": CHECK}})
    assert read_training_data(tmp_path / "d.mat", ["y"]).x.tolist() == X
    assert "'run.offsets.x'" in said.text


def test_matlab_structs_that_make_one_table_are_no_question(tmp_path, said):
    settings = {"y": 3, "unset": [], "filter": {"taps": [1, 2]}}
    savemat(tmp_path / "d.mat", {"cause": {"x": X}, "effect": {"y": Y}, "rig": settings})
    data = read_training_data(tmp_path / "d.mat", ["y"])
    assert (data.x.tolist(), data.y.tolist()) == (X, Y)
    assert "'rig.y', 'rig.unset', 'rig.filter.taps'" in said.text


@pytest.mark.parametrize("empty", ["", np.zeros((0, 0))])
def test_an_empty_matlab_cell_is_a_missing_value(tmp_path, empty):
    kinds = np.array(["p", None, "qq"], object)
    kinds[1] = empty
    savemat(tmp_path / "d.mat", {"x": X, "y": kinds})
    with pytest.raises(InputError, match=r"column 'y' \(row 2\)"):
        read_training_data(tmp_path / "d.mat", ["y"])
    data = read_training_data(tmp_path / "d.mat", ["y"], options=ReadOptions(drop_missing=True))
    assert (data.x.tolist(), data.classes) == (X[::2], ("p", "qq"))


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Enum(["2", "4"])])
def test_parquet_categories_may_be_numbers(tmp_path, dtype):
    notes = {"columns": [{"field_name": "gear", "pandas_type": "categorical"}]}
    frame = pl.DataFrame({"gear": pl.Series(["4", "2", "4"]).cast(dtype), "y": np.ravel(Y)})
    metadata = {"pandas": json.dumps(notes)} if dtype == pl.Int64 else None
    frame.write_parquet(tmp_path / "d.parquet", metadata=metadata)
    data = read_training_data(tmp_path / "d.parquet", ["y"])
    assert [column.label for column in data.inputs] == ["gear=2", "gear=4"]
    assert data.x.tolist() == [[0, 1], [1, 0], [0, 1]]


@pytest.mark.parametrize(
    "dtype", [pl.Extension("pandas.period", pl.Int64, '{"freq": "M"}'), pl.Duration("ms")]
)
def test_a_parquet_column_that_cannot_be_read_is_named_and_left_out(tmp_path, said, dtype):
    odd = pl.Series([2**62, 1, 2])
    odd = odd.cast(dtype) if dtype == pl.Duration else odd.ext.to(dtype)
    pl.DataFrame({"odd": odd, "a": [1.5, 0, 7], "y": np.ravel(Y)}).write_parquet(tmp_path / "d.pq")
    data = read_training_data(tmp_path / "d.pq", ["3"])
    assert (data.x.tolist(), data.y.tolist()) == ([[1.5], [0], [7]], Y)
    assert "'odd' as empty" in said.text


def test_a_parquet_file_may_have_any_time_zone(tmp_path, save):
    times = pl.Series([1, 2, 3]).cast(pl.Datetime("ms", "Israel"))
    pl.DataFrame({"at": times, "a": [1.5, 0, 7], "y": np.ravel(Y)}).write_parquet(tmp_path / "d.pq")
    # Polars cannot write such an offset, so it is put into the file's stored schema.
    schema = pl.read_parquet_metadata(tmp_path / "d.pq")["ARROW:schema"].encode()
    assert b"Israel" in base64.b64decode(schema)
    offset = base64.b64encode(base64.b64decode(schema).replace(b"Israel", b"+05:30"))
    data = read_training_data(save((tmp_path / "d.pq").read_bytes().replace(schema, offset)), ["y"])
    assert (data.x.tolist(), data.y.tolist()) == ([[1.5], [0], [7]], Y)
