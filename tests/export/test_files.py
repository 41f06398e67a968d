"""What export writes, what it leaves alone, and how it treats users' names."""

import json
import re
from dataclasses import replace
from pathlib import Path

import cli_runner
import numpy as np
import pytest
from exported import HOSTILE, assert_passes
from networks import random_case
from paper_values import paper_network

import rbfhil
from rbfhil import InputError, export_core


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    (folder / "top.v").write_text("mine")
    export_core(paper_network(0), folder, lanes=1)
    return folder


def test_the_command_takes_its_vectors_from_data(tmp_path):
    paper_network(0).save(tmp_path / "net.json")
    (tmp_path / "data.csv").write_text("x\n1\n2\n3\n")
    paths = [tmp_path / name for name in ("net.json", "data.csv", "core")]
    result = cli_runner.rbfhil("export", *paths[:2], "-o", paths[2], "--json")
    summary = json.loads(result.stdout)
    assert (summary["test_rows"], summary["cycles_per_row"]) == (3 + 6, 3)
    assert Path(summary["verilog"]).is_file()
    for text in contents(tmp_path / "core").values():
        for place in (tmp_path, Path(rbfhil.__file__).parent):
            assert str(place).encode() not in text
        assert not re.search(rb"\.py\b|\.cc\b", text)


def test_exporting_again_replaces_only_our_files(folder):
    before = contents(folder)
    export_core(paper_network(1), folder, lanes=1)
    changed = contents(folder)
    assert changed.keys() == before.keys()
    assert changed["rbf_core.v"] != before["rbf_core.v"]
    export_core(paper_network(0), folder, lanes=1)
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "top"}, "top.v is in the way"),
        ({"name": "../core"}, "cannot name a module"),
        ({"name": "core\n"}, "cannot name a module"),
        ({"name": "module"}, "keyword"),
        ({"name": "logic"}, "keyword"),
        ({"lanes": 0}, "'lanes' must be"),
        ({"inputs_per_cycle": -1}, "'inputs_per_cycle' must be"),
        ({"rows": 10**9}, "limit"),
        ({"bits": 40}, "8 to 20 bits"),
        ({"x": [[1.0], [1e6]]}, "Row 2 of those in use: input 'x'"),
        ({"x": [[np.nan]]}, "Row 1"),
        ({"x": [[1.0], [1.0, 2.0]]}, "must be numbers"),
    ],
)
def test_a_refusal_leaves_the_folder_as_it_was(folder, options, message):
    before = contents(folder)
    with pytest.raises(InputError, match=message):
        export_core(paper_network(1), folder, **{"lanes": 1} | options)
    assert contents(folder) == before


def test_a_full_disk_leaves_the_folder_as_it_was(folder, monkeypatch):
    before, write_text = contents(folder), Path.write_text

    def fail_on_the_last(path, *arguments, **options):
        if path.name.endswith("_expected.hex"):
            raise OSError("No space left on device")
        return write_text(path, *arguments, **options)

    monkeypatch.setattr(Path, "write_text", fail_on_the_last)
    with pytest.raises(OSError, match="No space"):
        export_core(paper_network(1), folder, lanes=1)
    assert contents(folder) == before


def test_names_stay_plain_text(tmp_path):
    network, _, _ = random_case(1, 4, 4, 2, 1, classifier=True)
    plain = export_core(network, tmp_path / "plain", lanes=1, rows=2)
    named = replace(
        network,
        inputs=tuple(replace(c, name=n) for c, n in zip(network.inputs, HOSTILE, strict=True)),
        outputs=tuple(replace(column, name=HOSTILE[0]) for column in network.outputs),
        classes=HOSTILE,
    )
    core = export_core(named, tmp_path / "named", lanes=1, rows=2)
    assert_passes(core)

    verilog = core.verilog.read_text(encoding="ascii")
    without_comments = [re.sub(r"//.*", "", v) for v in (verilog, plain.verilog.read_text())]
    assert without_comments[0] == without_comments[1]
    assert tuple(map(json.loads, re.findall(r"^// class \d: (.*)", verilog, re.M))) == HOSTILE

    sheet = core.data_sheet.read_text(encoding="utf-8")
    assert [line.count("|") for line in sheet.splitlines()] == [
        line.count("|") for line in plain.data_sheet.read_text().splitlines()
    ]
    assert tuple(map(json.loads, re.findall(r'^\| \d \| `("[^`]*")` \|$', sheet, re.M))) == HOSTILE
    assert "Größe (m²)" in sheet


def test_the_data_sheet_gives_the_words_of_one_hot_inputs(tmp_path):
    network, _, _ = random_case(1, 3, 1, 2, 1)
    colours = [rbfhil.Input("colour", 0.25, 0.5, 0, 1, category) for category in ("red", "")]
    core = export_core(replace(network, inputs=(network.inputs[0], *colours)), tmp_path, lanes=1)
    step = json.loads(core.scales.read_text())["inputs"][1]["step"]
    words = f"{round(0.75 / step)} | {round(-0.25 / step)} |"
    sheet = core.data_sheet.read_text()
    assert f'| 1 | `"colour"` | `"red"` | {words}' in sheet
    assert f'| 2 | `"colour"` | `""` | {words}' in sheet
