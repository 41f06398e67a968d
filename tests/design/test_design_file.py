"""What a design file may say, and what `design` answers without any place and route."""

import json
import tomllib

import numpy as np
import pytest
from cli_runner import assert_refused, rbfhil

LEAST = 'data = "rows.csv"\ntarget = "y"\nboard = "ulx3s-25f"\nwithin = 0.2\n'
UPSETS = '[upsets]\nrate = "75FIT/Mbit"\n'


@pytest.fixture
def design(tmp_path):
    x = np.linspace(0, 3, 40)
    noisy = np.c_[x, np.sin(x) + np.random.default_rng(0).normal(0, 0.01, len(x))]
    np.savetxt(tmp_path / "rows.csv", noisy, "%.5f", ",", header="x,y", comments="")

    def run(text, *options, encoding="utf-8"):
        (tmp_path / "needs.toml").write_text(text, encoding=encoding)
        return rbfhil("design", tmp_path / "needs.toml", "-o", tmp_path / "out", *options)

    return run


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (LEAST.replace("within = 0.2\n", ""), "within: Field required"),
        (LEAST + "rows_per_sec = 1", "rows_per_sec: Extra inputs"),
        (LEAST + "[reading]\ndrop_mising = true", "reading.drop_mising"),
        (LEAST.replace("0.2", "0,2"), "not TOML"),
        (LEAST.replace("0.2", "-1"), "greater than 0"),
        (LEAST.replace("0.2", "true"), "valid number"),
        (LEAST.replace("0.2", "nan"), "within"),
        (LEAST.replace("0.2", "[1, 2]"), "2 limits"),
        (LEAST.replace('"y"', '"z"'), "'z'"),
        (LEAST.replace("rows.csv", "gone.csv"), "gone.csv"),
        (LEAST.replace("ulx3s-25f", "ulx4"), "There is no board"),
        (LEAST.replace("ulx3s-25f", "arty-a7"), "Vivado"),
        (LEAST + UPSETS + "max_alarm_fit = 1", "upsets.max_fit: Field required"),
        (LEAST + UPSETS.replace("FIT/Mbit", " a lot") + "max_fit = 1", "75 a lot"),
        (LEAST + UPSETS + "max_fit = 1\nmax_error = [1, 2]", "2 limits"),
        (LEAST + UPSETS + "max_fit = 1\nrows_per_second = 5", "`rows_per_second` must stand above"),
    ],
)
def test_a_mistake_is_named_before_any_work(design, tmp_path, text, words):
    assert_refused(design(text), words)
    assert not list(tmp_path.glob("out/*"))


def test_a_remedy_for_the_data_names_a_key_that_works(design, tmp_path):
    with (tmp_path / "rows.csv").open("a") as rows:
        rows.write("1.5,\n1.6,1.0\n")
    hopeless = LEAST + "rows_per_second = 1e12\n"
    assert_refused(design(hopeless), "`reading.drop_missing")
    assert design(hopeless + "reading.drop_missing = true", encoding="utf-8-sig").exit_code == 1


def test_an_accuracy_out_of_reach_says_what_was_reached(design, tmp_path):
    result = design(LEAST.replace("0.2", "0.001"), "--json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["met"], found["binding"]) == (1, False, "within")
    assert "a worst error of" in found["obstacle"]
    offered = LEAST.replace("within = 0.2", found["obstacle"].split("`")[3])
    assert "`rows_per_second` is what" in design(offered + "\nrows_per_second = 1e12").stdout
    assert not list(tmp_path.glob("out/*"))


def test_a_rate_out_of_reach_offers_the_fastest_that_fits(design):
    result = design(LEAST + "rows_per_second = 1e9", "--json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["binding"], found["files"]) == (1, "rows_per_second", {})
    assert not any(each["tried"] for each in found["candidates"])
    # A row a cycle, a little below the board's usual clock.
    assert 65e6 < tomllib.loads(found["obstacle"].split("`")[3])["rows_per_second"] < 82e6


@pytest.mark.slow
def test_a_board_that_cannot_be_assessed_is_not_offered(design):
    text = LEAST.replace("ulx3s-25f", "icebreaker").replace("0.2", "0.04")
    result = design(f"{text}rows_per_second = 3e7\n{UPSETS}max_fit = 1e-4\nmax_alarm_fit = 0.01")
    assert result.exit_code == 1
    assert 'board = "ulx3s' in " ".join(result.stdout.split())


@pytest.mark.parametrize("name", ["assessment.json", "report.html", "core/rbf_core.v"])
def test_a_users_own_file_is_left_alone(design, tmp_path, name):
    (own := tmp_path / "out" / name).parent.mkdir(parents=True)
    own.write_text("mine")
    assert_refused(design(LEAST), "is in the way")
    assert own.read_text() == "mine"
