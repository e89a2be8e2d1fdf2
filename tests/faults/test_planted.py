from pathlib import Path

import pytest
from planted import FAULTS


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.suite)
def test_each_fault_still_has_its_place_in_the_source(fault):
    assert (Path(__file__).parents[2] / fault.file).read_text().count(fault.sound) == 1
