"""condor_rm, condor_hold, condor_release, condor_suspend, condor_continue, condor_prio and condor_qedit."""

import getpass

import pytest
from conftest import until

USER = getpass.getuser()
WAITING = "executable = /bin/true\nrequirements = false\n"


@pytest.fixture
def waiting(pool):
    pool.submit(WAITING + "queue 3")
    pool.submit(WAITING + "queue 2")
    return pool


@pytest.mark.parametrize("jobs, message, states", [
    (["1.1", "2.0"], "Job 1.1 {0}\nJob 2.0 {0}\n", "15151"),
    (["1"], "All jobs in cluster 1 have been {0}\n", "55511"),
    ([USER], f'All jobs of user "{USER}" have been {{0}}\n', "55555"),
    (["-all"], "All jobs have been {0}\n", "55555"),
    (["-const", "ProcId == 1"], "All jobs matching constraint (ProcId == 1) have been {0}\n", "15115"),
    (["2", "-const", "ProcId == 1"], "All jobs matching constraint (ProcId == 1) have been {0}\n", "11115"),
])
def test_each_way_to_name_jobs(waiting, jobs, message, states):
    assert waiting.run("condor_hold", *jobs).stdout == message.format("held")
    assert "".join(waiting.queue("JobStatus")) == states
    assert waiting.run("condor_release", *jobs).stdout == message.format("released")
    assert "".join(waiting.queue("JobStatus")) == "11111"
    assert waiting.run("condor_rm", *jobs).stdout == message.format("marked for removal")
    assert waiting.history("JobStatus") == ["3"] * states.count("5")


@pytest.mark.parametrize("words, complaint", [
    (["condor_rm", "999.0"], "Job 999.0 not found"),
    (["condor_rm", "1.3"], "Job 1.3 not found"),
    (["condor_rm", "999"], "Couldn't find/remove all jobs in cluster 999"),
    (["condor_rm", "nobody"], "Couldn't find/remove all jobs of user \"nobody\""),
    (["condor_rm", "-const", "false"], "Couldn't find/remove all jobs matching constraint (false)"),
    (["condor_rm", "-forcex", "1.0"], "Job 1.0 not in `X' state to be forcibly removed"),
    (["condor_release", "1.0"], "Job 1.0 not held to be released"),
    (["condor_suspend", "1.0"], "Job 1.0 not running to be suspended"),
    (["condor_continue", "1.0"], "Job 1.0 not running to be continued"),
    (["condor_rm"], "You did not specify any jobs"),
    (["condor_rm", ""], "is not a job"),
    (["condor_rm", "1", "1.0-2"], "is not a job"),
    (["condor_rm", "0"], "Couldn't find/remove all jobs in cluster 0"),
    (["condor_rm", "-all", "1"], "-all does not go with"),
    (["condor_rm", "-const", "("], "parse error"),
    (["condor_rm", "-const", ""], "parse error"),
    (["condor_rm", "-name", "elsewhere.example", "-all"], "only the pool on this machine"),
])
def test_a_refusal_changes_nothing(waiting, words, complaint):
    result = waiting.run(*words, status=1)
    assert (complaint in result.stderr, result.stdout) == (True, "")
    assert waiting.queue("JobStatus") == ["1"] * 5


def test_one_bad_id_does_not_stop_the_others(waiting):
    waiting.run("condor_hold", "1.0")
    result = waiting.run("condor_hold", "-totals", "1.0", "9.0", "1.1", status=1)
    assert result.stdout.splitlines() == [
        "1 Succeeded, 0 Failed, 1 Not Found, 1 Bad Status, 0 Already Done, 0 Permission Denied",
        "Job 1.1 held"]
    assert result.stderr == "Job 1.0 already held\nJob 9.0 not found\n"


def test_clearing_an_empty_queue_is_no_error(pool):
    assert "no jobs in the queue" in pool.run("condor_rm", "-all").stderr
    assert "no jobs in the queue" in pool.run("condor_rm", USER).stderr


def test_reasons_are_recorded(waiting):
    waiting.run("condor_hold", "1.0")
    waiting.run("condor_hold", "1.1", "-reason", "disk is full", "-subcode", "28")
    assert waiting.queue("1.0", "1.1", "HoldReasonCode", "HoldReasonSubCode", "HoldReason") == [
        f"1 0 via condor_hold (by user {USER})", f"1 28 disk is full (by user {USER})"]
    waiting.run("condor_rm", "-const", "ClusterId == 2", "-reason", "gave up")
    assert waiting.history("RemoveReason") == [f"gave up (by user {USER})"] * 2


@pytest.mark.parametrize("jobs", ["1.0", "1"])
def test_forcex_succeeds_on_a_job_that_has_just_gone_as_parsl_needs(waiting, jobs):
    waiting.run("condor_rm", jobs)
    assert "removed locally" in waiting.run("condor_rm", "-forcex", jobs).stdout


def test_forcex_kills_a_job_that_will_not_stop(pool):
    pool.submit_script("trap '' TERM; echo up > up; await go", "job_max_vacate_time = 600\nqueue")
    until(lambda: pool.read("up"))
    pool.run("condor_rm", "1.0")
    assert pool.queue("JobStatus") == ["3"]
    assert pool.run("condor_rm", "1.0").stderr == "Job 1.0 already marked for removal\n"
    pool.run("condor_rm", "-forcex", "1.0")
    pool.wait()
    assert pool.history("JobStatus") == ["3"]


def test_suspend_and_continue(pool):
    pool.submit_script("echo up > up; await go")
    until(lambda: pool.read("up"))
    assert pool.run("condor_suspend", "1.0").stdout == "Job 1.0 suspended\n"
    assert pool.queue("JobStatus") == ["7"]
    assert pool.run("condor_continue", "1").stdout == "All jobs in cluster 1 have been continued\n"
    pool.write("go", "")
    pool.wait()
    assert pool.history("ExitCode") == ["0"]


def test_removal_by_constraint_catches_jobs_that_start_meanwhile(pool):
    pool.submit("executable = /bin/true\nlog = job.log\nqueue 20000")
    pool.run("condor_rm", "-constraint", "ProcId >= 0")
    assert set(pool.queue("JobStatus")) <= {"3"}


def test_priorities_are_set_and_stepped(waiting):
    for words in (["-p", "5", "1"], ["-2", "1.1", "2.0"], ["+1", "-a"], ["-p", "-7", "2.1"], ["+1", "99.0"]):
        assert waiting.run("condor_prio", *words).stdout == ""
    assert waiting.queue("JobPrio") == ["6", "4", "6", "-1", "-7"]
    for words in (["1"], ["+1"], ["-p", "high", "1"]):
        waiting.run("condor_prio", *words, status=1)


def test_edits_take_each_form(waiting):
    assert waiting.run("condor_qedit", "1", "2.1", "A", "-1", 'B=ProcId == 1').stdout == (
        'Set attribute "A" for 4 matching jobs.\nSet attribute "B" for 4 matching jobs.\n')
    waiting.write("edits", 'C = "x\\y"\n')
    waiting.run("condor_qedit", "-constraint", "B", "-edits", "edits")
    assert 'Can Set attribute "A" for 5' in waiting.run("condor_qedit", "-dry-run", USER, "A", "9").stdout
    assert waiting.queue("A", "C") == [
        "-1 undefined", "-1 x\\y", "-1 undefined", "undefined undefined", "-1 x\\y"]


def test_an_edit_lets_a_waiting_job_run(pool):
    pool.submit("executable = /bin/true\nlog = job.log\nrequest_memory = 100G\nqueue")
    assert "did you mean RequestMemory" in pool.run("condor_qedit", "1.0", "request_memory", "100").stderr
    pool.run("condor_qedit", "1.0", "RequestMemory", "100")
    pool.wait()
    assert pool.history("MemoryProvisioned") == ["100"]


@pytest.mark.parametrize("words, complaint", [
    (["1", "A", "1", "RequestMemory", "4GB"], "parse error in the value for RequestMemory"),
    (["1", "A", "1", "Owner", '"eve"'], 'immutable attribute "Owner"'),
    (["1", "A", "1", "a b", "1"], "cannot be an attribute's name"),
    (["1", "A"], "a value is missing"),
    (["1"], "name an attribute"),
    (["99.0", "A", "1"], "no job in the queue matches"),
    (["-const", "false", "A", "1"], "no job in the queue matches"),
])
def test_a_bad_edit_sets_nothing(waiting, words, complaint):
    assert complaint in waiting.run("condor_qedit", *words, status=1).stderr
    assert waiting.queue("A") == ["undefined"] * 5
