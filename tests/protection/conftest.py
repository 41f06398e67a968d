import pytest
from loading.exports import export_all_but_the_core
from protection.directed import BITS, INPUTS, OUTPUTS


@pytest.fixture(scope="session")
def exported_networks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    export_all_but_the_core(folder, INPUTS, OUTPUTS, BITS)
    return folder
