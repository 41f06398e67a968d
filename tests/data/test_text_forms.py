"""However a table is saved as text, it reads as the same numbers or is refused with the cause."""

import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbfhil.data import ReadOptions, read_training_data
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.limits import LIMITS

HEADER = "a,b,y\n"
BODY = "1.5,1200,-0.25\n2,30,0.5\n4.75,2500,1e-3\n-8,7,12\n"
CLEAN = HEADER + BODY
X = [[1.5, 1200], [2, 30], [4.75, 2500], [-8, 7]]
Y = [[-0.25], [0.5], [0.001], [12]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SPACED = CLEAN.replace(",", " ")

FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": SPACED,
    "aligned": "  " + CLEAN.replace(",", "    ").replace("\n", " \n "),
    "spaces and quotes": SPACED.replace("a b y", '"a"  "b"  "y"'),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "quoted decimal commas": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands by point": GERMAN.replace("1200", "1.200").replace("2500", "2.500"),
    "thousands by space": GERMAN.replace("1200", "1\N{NO-BREAK SPACE}200"),
    "thousands by comma": CLEAN.replace("1200", '"1,200"'),
    "typeset minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "stray spaces": CLEAN.replace(",", " , "),
    "spaces around quotes": CLEAN.replace("a,b,y", '"a" , "b" , "y" '),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "margin": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "title": "Bench results\n\n" + CLEAN,
    "padded title": "Bench results,,\n,,\n" + CLEAN,
    "title that starts with a number": "2024 results\n" + CLEAN,
    "title with a comma": "Bench results, run 2\n" + CLEAN,
    "title as wide as the table": "Bench results, second run, by night\n\n" + CLEAN,
    "title over spaces": "Results of run 2 on the bench\n" + SPACED,
    "title over decimal commas": "Messung 1,5 kV\n" + GERMAN,
    "title with a stray quote": '"Bench" results\n' + CLEAN,
    "quote left open above": '"Bench results\n' + CLEAN,
    "quote left open below": CLEAN + '"The end\n',
    "JSON above": '{"rig":"B","gains":[{"low":1,"unit":"V"}]}\n' + CLEAN,
    "XML above": '<?xml version="1.0"?>\n<rig name="B"/>\n' + CLEAN,
    "very wide line above": "k," * 5000 + "k\n\n" + CLEAN,
    "names in one cell": '"  a   b   y"\n' + BODY,
    "dashes for units": HEADER + "-,-,-\n" + BODY,
    "dashes for units over spaces": SPACED.replace("y\n", "y\n- - -\n"),
    "comments after a bang": "! rig\n! " + SPACED.replace("2 30", "! again\n2 30"),
    "comments after a star": "* rig\n* " + SPACED,
    "points in a note below commas": GERMAN + "".join(f"v{n};1.{n}\n" for n in range(12)),
    "settings above": "Rate,1000\nDate,2024-01-05\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "comments": "# made by hand\n" + CLEAN.replace("2,30", "# again, 2\n2,30") + "# end\n",
    "header as a comment": "# " + CLEAN,
    "header as a comment over spaces": "# run 2 of 7 in all\n# " + SPACED,
    "units": HEADER + "mm,kg,V\n" + BODY,
    "units in brackets": HEADER + "[mm],,[V]\n" + BODY,
    "header again": CLEAN.replace("4.75", HEADER + "4.75"),
    "total": CLEAN + "Total,3737,12.251\n",
    "count below": CLEAN + "4 rows written\n",
    "footnote": CLEAN + "\nSource: the bench\n",
}


@pytest.mark.parametrize("target", ["y", "3"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(save, form, target):
    data = read_training_data(save(FORMS[form]), [target])
    assert (data.x.tolist(), data.y.tolist()) == (X, Y)
    assert [column.name for column in data.inputs + data.outputs] == ["a", "b", "y"]


@pytest.mark.parametrize("title", ["", "Bench results\n", "# taken from the bench\n"])
@pytest.mark.parametrize("form", ["clean", "tabs", "aligned", "decimal commas"])
def test_without_a_header_the_first_row_is_data(save, form, title):
    data = read_training_data(save(title + FORMS[form].split("\n", 1)[1]), ["3"])
    assert (data.x.tolist(), data.y.tolist()) == (X, Y)
    assert [column.name for column in data.inputs] == ["column 1", "column 2"]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings(save, encoding):
    data = read_training_data(save("T (°C),Größe µm,y\n" + BODY, encoding), ["y"])
    assert [column.name for column in data.inputs] == ["T (°C)", "Größe µm"]
    assert data.x.tolist() == X


@pytest.mark.parametrize("label", ["故障", "é", "Ж", "µ±"])
def test_valid_utf8_is_utf8_however_few_its_letters(save, label):
    rows = "".join(f"{n / 7:.2f},{(label, 'ok')[n % 2]},{n / 9:.3f}\n" for n in range(60))
    assert read_training_data(save("a,y,b\n" + rows), ["y"]).classes == ("ok", label)


def test_another_code_page_is_named_by_option(save, said):
    path = save("Длина,Ширина,y\n" + BODY, "cp1251")
    assert read_training_data(path, ["y"]).x.tolist() == X
    assert "ReadOptions.encoding" in said.text
    named = read_training_data(path, ["y"], options=ReadOptions(encoding="cp1251"))
    assert named.inputs[0].name == "Длина"


def test_an_accent_far_down_decides_the_encoding(save):
    path = save("x,y\n" + "0.123456789,tea\n" * 20_000 + "1,café\n")
    assert read_training_data(path, ["y"]).classes == ("café", "tea")


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("title", "row 1 above"),
        ("units", "row 2 above"),
        ("comments", "row 1 above it; row 4 within it; row 8 below it"),
        ("header again", "row 4 within"),
        ("total", "row 6 below"),
    ],
)
def test_skipped_rows_are_named(save, said, form, message):
    read_training_data(save(FORMS[form]), ["y"])
    assert message in said.text


def test_a_number_in_a_title_does_not_choose_the_delimiter(save):
    data = read_training_data(save("Run 2\nkind,y\nred,p\nblue,q\nred,q\n"), ["y"])
    assert data.y.tolist() == [[-1], [1], [1]]


def test_a_clean_file_reads_without_a_word(save, said):
    read_training_data(save(CLEAN), ["y"])
    assert not said.text


@pytest.mark.parametrize(
    ("text", "settled", "x"),
    [
        ("a;y\n1,200;1\n3,400;2\n", {"decimal": ","}, [1.2, 3.4]),
        ("a;y\n1,200;1\n3,400;2\n", {"decimal": "."}, [1200, 3400]),
        ("a;y\n1.200;1\n340;2\n", {"decimal": ","}, [1200, 340]),
        ("a;y\n0,5;1\n1.234;2\n2,5;3\n", {"decimal": ","}, [0.5, 1234, 2.5]),
        ("0,1,2\n5,6,7\n4,3,9\n", {"header": True}, [5, 4]),
        ("0,1,2\n5,6,7\n4,3,9\n", {"header": False}, [0, 5, 4]),
        ("day,2020,2021\nd1,5,1\nd2,4,2\nd3,4,3\n", {"header": True}, [1, 2, 3]),
        ("t,2020\n5,6\n4,3\n", {"header": True}, [5, 4]),
        ("Run A\n1,5\n2,7\n", {"delimiter": ","}, [1, 2]),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(save, text, settled, x):
    [(name, value)] = settled.items()
    with pytest.raises(InputError, match=rf"ReadOptions(\.{name}|\({name}={value!r}\))"):
        read_training_data(save(text), ["2"])
    data = read_training_data(save(text), ["2"], options=ReadOptions(**settled))
    assert data.x[:, 0].tolist() == x


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "empty"),
        ("\n \n", "no data"),
        (HEADER, "no rows"),
        (CLEAN + "1,2,5,3\n", "3 columns, but not in row 6"),
        (CLEAN + "1,2,3\n" * 600 + "1,2,3,,4\n", "3 columns, but not in row 606"),
        (SPACED + "1 2\n3 4 5\n", "3 columns, but not in row 6"),
        ("b,y\n" + BODY, "names 2 columns, but the rows below have 3"),
        ("a long name b y\n" + BODY.replace(",", " "), "names 5 columns"),
        (CLEAN.replace("2,30", '"2,30'), "Row 3 has a quote"),
        (CLEAN + '"1,2,3\n', "Row 6 has a quote"),
        ('"a,x" ' + CLEAN[2:], "Row 1 has a quote"),
        (CLEAN.replace("a,b", "a,a"), "Columns 1, 2 share the name 'a'"),
        ("1 1:0.5 3:-1\n-1 2:0.25\n", "LIBSVM"),
        ('[{"a": 1, "y": 2}]', "JSON"),
        ("<table>\n<tr><td>1</td></tr>\n</table>\n", "XML"),
        ("a;y\n" + "7;1\n" * 600 + "1.234;2\n", "'1.234' may start the decimals"),
        (b"MATLAB 7.3 MAT-file\0\0", "MATLAB 7.3"),
        (gzip.compress(CLEAN.encode(), mtime=0), "gzip"),
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "HDF5"),
        (bytes(range(256)) * 9, "not a text file"),
        (",".join(["1"] * 5000), "5,000 columns are more than the limit"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_a_damaged_file_is_refused_with_the_cause(save, contents, message):
    with pytest.raises(InputError, match=rf"data\.csv: .*{message}"):
        read_training_data(save(contents), ["y"])


@pytest.mark.parametrize("encoding", ["ascii", "no-such-thing", "hex"])
def test_a_wrong_encoding_is_refused(save, encoding):
    with pytest.raises(InputError, match=r"ReadOptions\.encoding"):
        read_training_data(save("é" + CLEAN), ["y"], options=ReadOptions(encoding=encoding))


@pytest.mark.parametrize("rows", [11, 2000])
def test_rows_past_the_limit_are_refused(save, monkeypatch, rows):
    monkeypatch.setitem(LIMITS, "rows", 10)
    assert len(read_training_data(save(HEADER + "1,2,3\n" * 10), ["y"]).x) == 10
    with pytest.raises(InputError, match="limit of 10"):
        read_training_data(save(HEADER + "1,2,3\n" * rows), ["y"])


def test_quoted_cells_keep_delimiters_and_quotes(save):
    path = save('x,y\n1,"a, b"\n2,"say ""c"""\n3,5" disk\n4,"two\nlines"\n')
    assert read_training_data(path, ["y"]).classes == ('5" disk', "a, b", 'say "c"', "two lines")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    shape=st.tuples(st.integers(1, 700), st.integers(2, 6)),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    header=st.booleans(),
)
def test_numbers_read_back_to_the_bit(tmp_path_factory, seed, shape, marks, quoting, header):
    random = np.random.default_rng(seed)
    values = random.normal(size=shape) * 10.0 ** random.integers(-20, 20, shape[1])
    text = io.StringIO()
    writer = csv.writer(text, delimiter=marks[0], quoting=quoting)
    writer.writerows([list("abcdef")[: shape[1]]] * header)
    writer.writerows([repr(v).replace(".", marks[1]) for v in row] for row in values.tolist())
    path = tmp_path_factory.mktemp("forms") / "data.txt"
    path.write_bytes(text.getvalue().encode())
    data = read_training_data(path, ["1"])
    np.testing.assert_array_equal(np.hstack([data.y, data.x]), values)
