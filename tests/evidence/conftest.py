import pytest
from cli_runner import write_rows
from networks import random_case


@pytest.fixture
def case():
    return random_case(3, inputs=2, outputs=2, groups=4, rows=20)


@pytest.fixture
def files(case, tmp_path):
    """The paths of `case`'s network and data."""
    case[0].save(tmp_path / "net.json")
    return tmp_path / "net.json", write_rows(tmp_path / "data.csv", *case)
