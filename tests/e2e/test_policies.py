"""Exits, retries, holds and time limits."""

import pytest
from conftest import until

COUNT_RUNS = "echo run >> runs; runs=$(wc -l < runs); echo attempt $runs"


def held(pool, *attributes):
    until(lambda: "012" in pool.events("1.0"))
    return pool.queue(*attributes)[0]


def test_exit_codes_and_signals_reach_the_history(pool):
    pool.submit_script('[ $1 = 0 ] && exit 3; kill -SEGV $$', "arguments = $(Process)\nqueue 2")
    pool.wait()
    assert sorted(pool.history("ProcId", "JobStatus", "ExitBySignal", "ExitCode", "ExitSignal")) == [
        "0 4 false 3 undefined", "1 4 true undefined 11"]


@pytest.mark.parametrize("lines, runs", [
    ("max_retries = 2", 3),
    ("max_retries = 9\nretry_until = 4", 4),
    ("max_retries = 9\nretry_until = ExitCode > 4", 5),
    ("max_retries = 9\nsuccess_exit_code = 2", 2),
    ("on_exit_remove = ExitCode == 3", 3),
])
def test_a_job_runs_again_as_its_file_says_and_keeps_each_attempts_output(pool, lines, runs):
    pool.write("out", "from an earlier submit\n")
    pool.submit_script(f"{COUNT_RUNS}; exit $runs", f"output = out\n{lines}\nqueue")
    pool.wait()
    assert pool.read("out").splitlines() == [f"attempt {run + 1}" for run in range(runs)]
    assert pool.history("NumJobStarts", "ExitCode") == [f"{runs} {runs}"]


def test_on_exit_hold_gives_its_reason(pool):
    pool.submit_script("exit 1", "on_exit_hold = ExitCode != 0\nqueue")
    assert held(pool, "HoldReasonCode", "HoldReason") == (
        "3 The job attribute OnExitHold expression 'ExitCode != 0' evaluated to TRUE")


def test_periodic_policies_release_and_remove(pool):
    pool.submit_script(f"{COUNT_RUNS}; [ $runs = 1 ] && exit 1; touch second; sleep 1000", """
        on_exit_hold = ExitCode =!= 0
        periodic_release = NumJobStarts < 2
        periodic_remove = NumJobStarts == 2 && JobStatus == 2
        queue""")
    pool.wait()
    assert pool.events("1.0") == "000 001 006 012 013 001 009"
    assert "PeriodicRemove" in pool.history("RemoveReason")[0]


@pytest.mark.parametrize("limit, code", [("allowed_job_duration", 46), ("allowed_execute_duration", 47)])
def test_a_time_limit_holds_the_job(pool, limit, code):
    pool.submit_script("sleep 1000", f"{limit} = 1\nqueue")
    assert held(pool, "HoldReasonCode") == str(code)
    assert pool.events("1.0") == "000 001 012"


@pytest.mark.parametrize("lost, codes", [("script0.sh", "6 2"), ("results", "7 2"), ("input", "8 2")])
def test_what_goes_missing_after_the_submit_holds_the_job_until_it_is_back(pool, lost, codes):
    pool.write("input", "data")
    pool.write("results/keep", "")
    pool.submit_script("cat", "input = input\noutput = results/out\nhold = true\nqueue")
    (pool.dir / lost).rename(pool.dir / "aside")
    pool.run("condor_release", 1)
    assert held(pool, "HoldReasonCode", "HoldReasonSubCode") == codes

    (pool.dir / "aside").rename(pool.dir / lost)
    pool.run("condor_release", 1)
    pool.wait()
    assert pool.read("results/out") == "data"


def test_requirements_and_start_are_honoured(pool):
    pool.configure('Room = "attic"\nSTARTD_ATTRS = Room\nSTART = TARGET.Blessed =?= true\n')
    pool.submit_script("true", """
        requirements = Room == "$(room)"
        +Blessed = $(blessed)
        queue room, blessed from (
          cellar, true
          attic, false
          attic, true
        )""")
    until(lambda: pool.history("ProcId"))
    assert pool.queue("ProcId", "JobStatus") == ["0 1", "1 1"]
