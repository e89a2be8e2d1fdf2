"""condor_history, from the pool's store and from files."""

import json

import pytest
from conftest import until

HEADER = " ID     OWNER          SUBMITTED   RUN_TIME     ST COMPLETED   CMD            "


@pytest.fixture
def done(pool):
    """Jobs 1.0 to 1.2 exited with their numbers, in that order, and then 2.0 was removed."""
    pool.submit_script("exit $1", "arguments = $(ProcId)\nrequest_cpus = 4\nqueue 3")
    pool.wait()
    pool.submit("executable = /bin/true\nlog = job.log\nhold = true\nqueue")
    pool.run("condor_rm", "2")
    pool.wait()
    return pool


def ids(pool, *words):
    return pool.run("condor_history", *words, "-af", 'strcat(ClusterId, ".", ProcId)').stdout.split()


def test_an_empty_history(pool):
    assert pool.run("condor_history").stdout == HEADER + "\n"
    assert pool.run("condor_history", "-af", "ProcId").stdout == ""
    assert json.loads(pool.run("condor_history", "-json").stdout) == []


def test_the_table_is_newest_first_with_the_state_in_field_six(done):
    header, *lines = done.run("condor_history").stdout.splitlines()
    assert header == HEADER
    assert [(row[0], row[5]) for row in map(str.split, lines)] == [
        ("2.0", "X"), ("1.2", "C"), ("1.1", "C"), ("1.0", "C")]
    assert lines[1].endswith("/script0.sh 2")


def test_whole_ads(done):
    assert "\nExitCode = 2\n" in done.run("condor_history", "-long", "1.2").stdout
    out = done.run("condor_history", "1", "-jsonl", "-attributes", "ExitCode").stdout
    assert [json.loads(line) for line in out.splitlines()] == [{"ExitCode": code} for code in (2, 1, 0)]


def test_order_limits_and_horizons(done):
    assert ids(done, "-forwards") == ["1.0", "1.1", "1.2", "2.0"]
    assert ids(done, "-limit", "1") == ["2.0"]
    assert ids(done, "-match", "1", "-constraint", "ExitCode < 2") == ["1.1"]
    assert ids(done, "-since", "1.1") == ["2.0", "1.2"]
    assert ids(done, "1", "-since", "ExitCode == 0") == ["1.2", "1.1"]
    assert ids(done, "1", "-scanlimit", "2") == ["1.2"]
    assert len(ids(done, "-completedsince", "1")) == 4
    assert ids(done, "-completedsince", "99999999999") == []


def test_a_history_file_of_htcondors(pool):
    pool.write("history", "".join(f"ClusterId = 8\nProcId = {proc}\n*** Offset = 0\n" for proc in range(2)))
    assert ids(pool, "-file", "history") == ["8.1", "8.0"]
    assert pool.processes() == []


def test_an_event_log_tells_how_each_job_ended(pool):
    pool.submit_script('[ "$1" = 0 ] && exit 3; [ "$1" = 1 ] && kill -9 $$; await go',
                       "arguments = $(ProcId)\nqueue 3")
    until(lambda: "005" in pool.events("1.0") and "005" in pool.events("1.1") and "001" in pool.events("1.2"))
    pool.run("condor_hold", "-subcode", "7", "1.2")
    until(lambda: "012" in pool.events("1.2"))
    out = pool.run("condor_history", "-userlog", "job.log",
                   "-af:j", "JobStatus", "ExitCode", "ExitSignal", "HoldReasonSubCode").stdout
    assert out.splitlines() == [
        "1.0 4 3 undefined undefined", "1.1 4 undefined 9 undefined", "1.2 5 undefined undefined 7"]
    assert pool.run("condor_q", "-userlog", "job.log", "-hold", "-af", "ProcId").stdout == "2\n"
    pool.write("unended.log", pool.read("job.log").rstrip())
    whole, unended = (pool.run("condor_history", "-userlog", log, "-af", "ProcId", "JobStatus").stdout
                      for log in ("job.log", "unended.log"))
    assert unended == whole
