import pytest
from cli_runner import write_rows
from paper_values import TEST_X, TEST_Y, paper_network


@pytest.fixture
def sine(tmp_path):
    """The paths of the paper's network at R = 9 and of its test rows."""
    network = paper_network(9)
    network.save(tmp_path / "net.json")
    return tmp_path / "net.json", write_rows(tmp_path / "sine.csv", network, TEST_X, TEST_Y)
