"""The `lab` fixture: see lab.py, and network.py for the faults that a host's `box` offers.

    head, n1, n2 = lab.cluster(2)       # each has the methods of the `pool` fixture
    n1.box.cut_off()
"""

import signal

import pytest
from conftest import PATIENCE

from . import network
from .lab import Lab


@pytest.fixture
def lab():
    if not network.is_possible():
        pytest.skip("a network of its own takes root and namespaces")
    lab = Lab()
    signal.signal(signal.SIGALRM, lab.give_up)
    signal.alarm(3 * PATIENCE)
    yield lab
    signal.alarm(0)
    lab.close()
