"""Nodes whose clocks are wrong, by libfaketime."""

import time

import pytest

from .ledger import Ledger
from .links import ASAN_BESIDE_FAKETIME, FAKETIME


@pytest.mark.skipif(not FAKETIME, reason="libfaketime is not installed")
@pytest.mark.parametrize("hours", [3, -400 * 24])
@pytest.mark.parametrize("only_the_calendar", "10")
def test_a_wrong_clock_is_shown_and_breaks_nothing(lab, hours, only_the_calendar):
    head = lab.controller("NUM_CPUS = 0")
    n1 = lab.host("n1")
    n1.env |= {"LD_PRELOAD": str(FAKETIME), "NO_FAKE_STAT": "1",
               "FAKETIME": f"{hours:+}h", "FAKETIME_DONT_FAKE_MONOTONIC": only_the_calendar,
               "ASAN_OPTIONS": n1.env["ASAN_OPTIONS"] + ASAN_BESIDE_FAKETIME}
    began = int(time.time())
    n1.run(*lab.invitation())
    ledger = Ledger(lab, n1)
    ledger.submit("allowed_job_duration = 3600\nqueue")
    assert ledger.finish() == {"1.0": "n1"}
    assert round(lab.standing(n1)["clock_skew"] / 3600) == hours
    times = head.history("1.0", "QDate", "JobCurrentStartExecutingDate", "CompletionDate")[0].split()
    assert {round((int(at) - began) / 3600) for at in times} == {0}
