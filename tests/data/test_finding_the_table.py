"""Whatever stands around a table, it gives its own numbers or a message with a working remedy."""

import random
import re
from itertools import product

import numpy as np
import pytest

from rbfhil.data import ReadOptions, read_training_data
from rbfhil.model.support.errors import InputError

TABLE = [[round(0.25 * n, 2), n % 5 + 0.5, round(3 - 0.1 * n, 1)] for n in range(12)]
# A bar stands for the delimiter.
PREAMBLES = [
    "",
    "Bench results",
    "Thermal run 7, second try",
    "2024 results",
    "# channel 1",
    "# made by the logger on the night shift",
    "% exported 2024-01-05",
    "Rate|1000",
    "Gain|2.5|dB",
    "Samples|24|24",
    "Operator|Müller",
    "Date|2024-01-05",
    "b1 = 1 10 1.07",
    "Observations: 24",
    '"TOA5"|"Station"|"CR1000"|"1"|"OS"|"CPU:p.CR1"|"1"|"Hourly"',
    "***End_of_Header***",
    "-----",
]
UNITS = [["s", "°C", "V", "m/s", "kg"], ["[s]", "[K]", "[V]", "[1]", "[%]"], ["Avg"] * 5]
FOOTERS = ["", "# end", "Source: the bench", "-----", "End of run 7", "(24 rows)"]
SUMMARIES = ["Mean", "Std", "Total (all)", "max"]
CAUSES = "may be a header|two tables|columns, but|decimal|is not a number"


def lines_of(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def wrapped_table(seed):
    """A file's bytes, its numbers, its target's name or number, and the rows above the header."""
    choose = random.Random(seed)
    delimiter, decimal = choose.choice([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."])
    width, labelled = choose.randint(2, 5), choose.random() < 0.3
    values = np.random.default_rng(seed).uniform(-99, 99, (choose.randint(6, 40), width)).round(2)

    def row(cells, label):
        return delimiter.join([label] * labelled + list(cells))

    def numbers(values):
        return [str(value).replace(".", decimal) for value in values]

    above = [line.replace("|", delimiter) for line in choose.choices(PREAMBLES, k=seed % 7)]
    names = ["time", "temperature", "voltage", "speed", "mass"][:width]
    units = [row(unit[:width], "id") for unit in choose.sample(UNITS, choose.randint(0, 3))]
    header = [row(names, "sample"), *units] if choose.random() < 0.75 else []
    body = [row(numbers(cells), f"s{number}") for number, cells in enumerate(values)]
    summaries = [
        delimiter.join([label, *numbers(values.mean(axis=0).round(2)[1 - labelled :])])
        for label in choose.sample(SUMMARIES, choose.randint(0, 2))
    ]
    lines = above + header + body + summaries + choose.sample(FOOTERS, choose.randint(0, 2))
    text = choose.choice(["\n", "\r\n"]).join(lines)
    encoding = choose.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
    target = names[-1] if header and choose.random() < 0.5 else str(width + labelled)
    return text.encode(encoding), values, target, len(above), labelled


def outcome(save, seed):
    """Whether the file was read unaided. If not, skipping the preamble must be enough."""
    contents, values, target, above, labelled = wrapped_table(seed)
    for skip in (0, above):
        try:
            data = read_training_data(
                save(contents),
                [target],
                ignore=["1"] * labelled,
                options=ReadOptions(skip_rows=skip),
            )
        except InputError as error:
            refusal = str(error)
        else:
            assert np.hstack([data.x, data.y]).tolist() == values.tolist(), seed
            return skip == 0
        assert re.search(CAUSES, refusal), (seed, refusal)
    raise AssertionError((seed, refusal))


@pytest.mark.slow
def test_a_wrapped_table_gives_its_numbers_or_the_cause(save):
    assert np.mean([outcome(save, seed) for seed in range(200)]) > 0.9


@pytest.mark.parametrize(
    ("above", "delimiter", "names"),
    [
        ("Run\n\nData: 1 Response (y)\nb1 = 1 10 1.07\nRows: 12\n\nData:  a b y\n", " ", "aby"),
        ("Samples\t12\t12\nDelta\t0.1\t0.1\n***End***\na\tb\ty\tComment\n", "\t", "aby"),
        ('"T","Site","CR","1","OS"\n"a","b","y"\n"TS","Deg C","V"\n"","Avg","Min"\n', ",", "aby"),
        ("".join(f"gain{n},{n}\n" for n in range(90)) + "a,b,y\n", ",", "aby"),
        ("# step 1, 2\nmode=fast\n" * 400 + "a,b,y\n", ",", "aby"),
        ("# Columns: a b y\n", " ", "aby"),
        ("# channel 3 raw\n", " ", None),
        ("# a b y\n# taken at night, twice\n", " ", None),
        ("# taken at night\n", " ", None),
        ("12 3\n", " ", None),
    ],
    ids=[
        "report",
        "instrument",
        "logger",
        "long",
        "longer",
        "comment",
        "number",
        "far",
        "prose",
        "sizes",
    ],
)
def test_the_header_is_found_without_its_names(save, above, delimiter, names):
    data = read_training_data(save(above + lines_of(TABLE, delimiter)), ["3"])
    assert np.hstack([data.x, data.y]).tolist() == TABLE
    found = [column.name for column in data.inputs + data.outputs]
    assert found == list(names or ["column 1", "column 2", "column 3"])


@pytest.mark.parametrize(
    ("label", "below", "rows"),
    [
        ("s{}".format, "Mittelwert,1,2,3\n", 12),
        ("abcdefghijkl".__getitem__, "Mean,1,2,3\nCV,1,2,3\n", 12),
        ("abcdefghijkl".__getitem__, "Total (all),1,2,3\n", 12),
        ("abcdefghijkl".__getitem__, "Max,1,2,3\nNora,1,2,3\n", 14),
        (lambda n: ("min", "max")[n % 2], "max,1,2,3\n", 13),
    ],
)
def test_summaries_are_told_from_rows_with_labels(save, label, below, rows):
    text = "name,a,b,y\n" + lines_of([label(n), *row] for n, row in enumerate(TABLE)) + below
    assert len(read_training_data(save(text), ["y"]).y) == rows


@pytest.mark.parametrize(
    "between", ["\n\n# name: b\n# rows: 2\n", "p,q,r\n", "\na,b,y\n", "\nSecond run\n"]
)
@pytest.mark.parametrize(("upper", "lower"), [(TABLE, TABLE[:3]), (TABLE[:2], TABLE)])
def test_two_tables_are_a_question(save, between, upper, lower):
    path = save("a,b,y\n" + lines_of(upper) + between + lines_of(lower))
    with pytest.raises(InputError, match="two tables") as refusal:
        read_training_data(path, ["3"])
    skip = int(re.search(r"skip_rows=(\d+)", str(refusal.value))[1])
    data = read_training_data(path, ["3"], options=ReadOptions(skip_rows=skip))
    assert np.hstack([data.x, data.y]).tolist() == lower


@pytest.mark.parametrize("order", [1, -1])
def test_tables_of_two_shapes_are_a_question_too(save, order):
    tables = ["a,b,y\n" + lines_of(TABLE), "p,y\n1,2\n3,4\n"][::order]
    with pytest.raises(InputError, match="two tables"):
        read_training_data(save("\n".join(tables)), ["y"])


def test_a_second_header_in_a_comment_starts_a_second_table(save):
    rows = lines_of(TABLE, " ")
    assert len(read_training_data(save(f"# a b y\n{rows}" * 2), ["y"]).y) == 24
    with pytest.raises(InputError, match="two tables"):
        read_training_data(save(f"# a b y\n{rows}# p q r\n{rows}"), ["y"])


@pytest.mark.parametrize("first", ["red,1,2,look\n" * 2, "red,1,,\n" * 2, "red,,,\n"])
def test_first_rows_of_another_shape_are_still_data(save, first):
    path = save("kind,a,y,note\n" + first + "red,1,2,\nblue,3,4,\n" * 5)
    options = ReadOptions(drop_missing=True)
    data = read_training_data(path, ["2"], ignore=["y"], options=options)
    assert (data.outputs[0].name, len(data.y)) == ("a", 10 + first.count("1"))


def test_rows_keep_their_numbers_below_a_preamble_that_is_skipped(save):
    path = save('"odd\n' + "1;2;3;4\n" * 700 + "a,y\n1,2\n3,\n")
    with pytest.raises(InputError, match=r"'y' \(row 704\)"):
        read_training_data(path, ["y"], options=ReadOptions(skip_rows=701))


def test_a_column_number_means_that_column_whatever_the_header_holds(save):
    path, options = save("3,1,2020\n" + lines_of(TABLE)), ReadOptions(header=True)
    for target, column in (("1", 0), ("3", 2), ("2020", 2)):
        y = read_training_data(path, [target], options=options).y
        assert y[:, 0].tolist() == [row[column] for row in TABLE]


LABELS = {
    "none": None,
    "stamps": "20310203:{:04}".format,
    "ids": "s{}".format,
    "categories": lambda n: ("red", "blue")[n % 2],
}
BELOW = {
    "markup": "</log>\n\n<plot>\n" + "".join(f"line{n}=dotted\n" for n in range(900)) + "</plot>\n",
    "settings": "[plot]\n" + "".join(f"line{n},{n}\n" for n in range(450)),
    "spaced settings": "[plot]\n" + "".join(f"line{n} = {n}000\n" for n in range(450)),
    "legend": "\na: at the inlet\nb: the valve (0 = shut, 1 = open)\n\nRig log, 2031-2032\n",
    "legend at once": "b: the valve (0 = shut, 1 = open)\n1) first, then second\n",
    "numbered legend": "\n0 = shut, 1 = open\n2031-02-03, by the night shift\n",
    "JSON": '{"rig":"B","gains":[1,2,3]}\n',
}


def labelled(label, rows):
    return lines_of([label(n), *row] if label else row for n, row in enumerate(rows))


@pytest.mark.parametrize("below", BELOW)
@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize("repeats", [1, 50])
def test_nothing_below_the_table_is_data(save, label, below, repeats):
    label, rows = LABELS[label], TABLE * repeats
    path = save("tag," * bool(label) + "a,b,y\n" + labelled(label, rows) + BELOW[below])
    data = read_training_data(path, ["y"], ignore=["tag"] * bool(label))
    assert np.hstack([data.x, data.y]).tolist() == rows


@pytest.mark.parametrize("last", ["s12,,,", "s12,1,,", "s12,1,2,OVLD", "s12,1.2.3,2,3"])
def test_a_flawed_last_row_is_still_data(save, last):
    path = save("tag,a,b,y\n" + labelled(LABELS["ids"], TABLE) + last.replace(",,,", ",NA,NA,NA"))
    with pytest.raises(InputError, match=r"[Rr]ow 14"):
        read_training_data(path, ["y"])


def test_ids_that_change_their_style_make_no_summaries(save):
    rows = TABLE * 10
    path = save("part,a,b,y\n" + labelled(lambda n: n if n < 80 else f"C{n}", rows))
    data = read_training_data(path, ["y"], ignore=["part"])
    assert np.hstack([data.x, data.y]).tolist() == rows


def test_words_in_columns_of_numbers_make_no_title_of_a_known_label(save):
    path = save("size,doors,seats,y\n" + "low,2,4,1\nhigh,4,2,2\nlow,5more,more,3\n" * 4)
    options = ReadOptions(categorical=("doors", "seats"), drop_missing=True)
    assert read_training_data(path, ["y"], options=options).y.ravel().tolist() == [1, 2, 3] * 4


@pytest.mark.parametrize(
    ("header", "label", "summary"),
    [
        (",,a,b,y", lambda n: ",", ",7,rest,00:00:30,00:09:00"),
        (",,a,b,y", lambda n: ",", "3,0.5,0.25"),
        ("a,b,y", None, "00:00:30,rest,done"),
        ("tag,a,b,y", "s{}".format, "Mean,1,2,3"),
    ],
)
def test_summaries_between_the_rows_are_named_and_left_out_on_request(save, header, label, summary):
    lines = labelled(label, TABLE).splitlines()
    path = save("\n".join([header, *lines[:4], summary, *lines[4:8], summary, *lines[8:]]))
    with pytest.raises(InputError, match=r"rows 6, 11, as by summaries.*drop_missing=True"):
        read_training_data(path, ["y"])
    data = read_training_data(path, ["y"], options=ReadOptions(drop_missing=True))
    assert np.hstack([data.x, data.y]).tolist() == TABLE


@pytest.mark.parametrize("mark", ["!", "#", "*", ";", "--"])
def test_a_comment_with_a_word_for_each_cell_is_no_header(save, mark):
    path = save(f"{mark} sweep two\n{mark} a b y\n{mark} port one\n" + lines_of(TABLE, " "))
    data = read_training_data(path, ["y"])
    assert [column.name for column in data.inputs] == ["a", "b"]
    assert np.hstack([data.x, data.y]).tolist() == TABLE
    assert read_training_data(path, ["3"]).outputs[0].name == "column 3"


@pytest.mark.parametrize(
    ("names", "delimiter"), [("a b y", ","), ("# a b y", ";"), ("a,b,y", "\t"), ('"a b y"', " ")]
)
def test_the_names_may_be_split_otherwise_than_the_data(save, names, delimiter):
    data = read_training_data(save(f"{names}\n" + lines_of(TABLE, delimiter)), ["y"])
    assert [column.name for column in data.inputs] == ["a", "b"]
    assert np.hstack([data.x, data.y]).tolist() == TABLE


def test_a_table_of_categories_below_one_of_numbers_is_a_question(save):
    path = save("a,b,y\n" + lines_of(TABLE) + "\nkind,y\nred,1\nblue,2\nred,3\nblue,4\n")
    with pytest.raises(InputError, match="two tables"):
        read_training_data(path, ["y"])


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("period", [2, 5])
@pytest.mark.parametrize(
    ("flag", "delimiter"),
    [*product(["!", "#", "%", "//"], " ,"), ("! late", ","), ("# late", ";"), ("% fat", "\t")],
)
def test_a_row_of_the_tables_shape_is_data_whatever_it_opens_with(
    save, flag, delimiter, period, header
):
    flags = ["fine" if n % period == 1 else flag for n in range(len(TABLE))]
    rows = [[label, *row] for label, row in zip(flags, TABLE, strict=True)]
    rows.insert(7, [f"{flag.split()[0]} valve opened by hand"])
    path = save(lines_of([["state", "a", "b", "y"]] * header + rows, delimiter))
    data = read_training_data(path, ["4"])
    assert np.hstack([data.x[:, 2:], data.y]).tolist() == TABLE
    flagged = [source.category for source in data.inputs].index(flag)
    assert data.x[:, flagged].tolist() == [label == flag for label in flags]


@pytest.mark.parametrize("delimiter", " ,")
@pytest.mark.parametrize(
    "cells", ["red 1 2 3", "red NA 2 3", "red \N{MINUS SIGN}1 \N{MINUS SIGN}2 3"]
)
@pytest.mark.parametrize("at", [0, 6, 12])
def test_a_single_row_flagged_with_a_bang_is_data(save, delimiter, cells, at):
    rows = [["fine", "blue", *row] for row in TABLE]
    rows.insert(at, ["!", *cells.split()])
    path = save(lines_of([["state", "hue", "a", "b", "y"], *rows], delimiter))
    y = read_training_data(path, ["y"], ignore=["a"]).y
    assert y.ravel().tolist() == [float(row[-1]) for row in rows]


@pytest.mark.parametrize(
    ("label", "comment", "at", "delimiter"),
    [
        ("2031-02-{:02}".format, "# 2031-01-31,1,2,3", 0, ","),
        ("red old".format, "# gain 1 2 3", 5, " "),
        ("red".format, "! red 1 2 3", 5, " "),
        (None, "! port 1", 5, " "),
        (None, "! 1 2 3", 5, " "),
        (None, "! warm, at last", 5, ","),
    ],
)
def test_a_comment_with_numbers_is_still_a_comment(save, label, comment, at, delimiter):
    rows = [[*(label(n + 1).split() if label else ()), *row] for n, row in enumerate(TABLE)]
    names = ["tag", "age"][: len(rows[0]) - 3]
    rows.insert(at, [comment])
    data = read_training_data(save(lines_of([[*names, *"aby"], *rows], delimiter)), ["y"])
    assert np.hstack([data.x, data.y]).tolist() == TABLE


@pytest.mark.parametrize("count", [60, 499, 3000])
@pytest.mark.parametrize("delimiter", ", ;")
@pytest.mark.parametrize("setting", ["tap {0},{0}", "tap{0} = {0}.5", "tap{0};{0};7"])
def test_the_names_find_the_table_below_a_long_list_of_settings(save, setting, delimiter, count):
    settings = "".join(setting.format(n) + "\n" for n in range(count))
    path = save(settings + lines_of([[*"aby"], *TABLE], delimiter))
    data = read_training_data(path, ["y"])
    assert np.hstack([data.x, data.y]).tolist() == TABLE
