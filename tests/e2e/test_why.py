"""Why a job waits: `roost why`, `roost queue` and `condor_q -analyze`."""

import getpass
import json
import re

import pytest
from conftest import until

USER = getpass.getuser()


def block(pool, *flags):
    """Queues a job that runs until the file `go` exists, and returns its id."""
    script = "until [ -e go ]; do sleep 0.05; done"
    return pool.run("roost", "run", *flags, "--", "sh", "-c", script).stdout.strip()


def why(pool, *job):
    return json.loads(pool.run("roost", "why", "--json", *job).stdout)


def await_start(pool, job):
    until(lambda: why(pool, job)["state"] == "running")


def test_the_first_line_says_what_is_short_who_holds_it_and_when(pool):
    await_start(pool, block(pool, "--cpus", 3, "--time", "30m"))
    block(pool, "--cpus", 4)
    lines = pool.run("roost", "why").stdout.splitlines()
    assert re.fullmatch(
        rf"Job 2\.0 is waiting: it needs 4 CPUs, and the machine has 1 free while {USER}'s job 1\.0 holds 3; "
        r"it has the reservation, and should start in about (2\d|30)m \(at \d\d:\d\d\)\.", lines[0])
    assert any(re.match(r"  On .*: not enough free CPUs: .* 4, and can have 1", line) for line in lines)
    assert lines[-2:] == ["To start it now, ask for 1 CPU:", "  condor_qedit 2.0 RequestCpus 1"]

    found = why(pool, "2")
    assert found["obstacle"] == {"kind": "in_use", "subject": "Cpus", "wanted": 4, "available": 1}
    assert found["holders"] == [{"owner": USER, "jobs": 1, "amount": 3, "largest": "1.0"}]
    assert found["expected_start"] and not found["is_guess"]
    for view in ([], ["--jobs"]):
        assert "needs 4 CPUs, 1 free" in pool.run("roost", "queue", *view).stdout
    for flag in ("-analyze", "-better-analyze"):
        analysis = pool.run("condor_q", flag, "2.0").stdout
        assert lines[0].partition("about")[0] in analysis and "\n".join(lines[1:]) in analysis


@pytest.mark.parametrize("has_history", [False, True])
def test_a_time_that_rests_on_no_similar_job_is_called_a_guess(pool, has_history):
    if has_history:
        pool.run("roost", "run", "--wait", "true")
    await_start(pool, block(pool, "--cpus", 4))
    found = why(pool, block(pool))
    assert found["is_guess"] and "at a guess" in found["sentence"] and found["remedy"] is None


@pytest.mark.parametrize("lines, kind, never, words", [
    ("request_memory = 4G", "in_use", False, "it needs 4G of memory, and the machine has 2G free"),
    ("request_memory = 2049", "in_use", False, "has 2048M free"),
    ("request_cpus = 64\nrequest_memory = 100G", "too_little", True, "the machine has 4"),
    ("requirements = Memory > 0 && Arch == \"it's\"", "requirements", True, "requirement Arch == \"it's\""),
    ("deferral_time = time() + 86400", "deferred", False, "deferral_time has not come"),
])
def test_the_pasted_remedy_starts_the_job(pool, lines, kind, never, words):
    await_start(pool, block(pool, "--memory", "6G"))
    pool.submit_script("await go", f"{lines}\nqueue")
    found = why(pool, "2.0")
    assert (found["obstacle"]["kind"], found["never"]) == (kind, never)
    assert words in found["sentence"] and ("can never start" in found["sentence"]) == never
    assert found["failing_clause"] == ("Arch == \"it's\"" if kind == "requirements" else None)
    pool.run("sh", "-c", pool.run("roost", "why", "2.0").stdout.splitlines()[-1])
    await_start(pool, "2.0")


def test_a_job_behind_the_reservation_is_told_the_time_limit_that_lets_it_in(pool):
    await_start(pool, block(pool, "--cpus", 2, "--time", "1h"))
    block(pool, "--cpus", 4)
    found = why(pool, block(pool, "--time", "5h"))
    assert f"might delay {USER}'s job 2.0" in found["sentence"] and "time limit" in found["remedy"]["change"]
    pool.run("sh", "-c", found["remedy"]["command"])
    await_start(pool, "3.0")


def test_a_set_that_holds_itself_back_is_told_how_to_let_one_more_run(pool):
    pool.submit_script("await go", "max_materialize = 1\nqueue 3")
    await_start(pool, "1.0")
    remedy = why(pool, "1")["remedy"]
    assert remedy["change"] == "allow 2 jobs at once"
    pool.run("sh", "-c", remedy["command"])
    await_start(pool, "1.1")


def test_start_is_quoted_for_a_machine_of_several_slots(pool):
    pool.configure("NUM_CPUS = 4\nNUM_SLOTS = 2\nSTART = TARGET.IsWelcome\n")
    assert "START = TARGET.IsWelcome" in why(pool, block(pool))["advice"]["change"]


def test_a_missing_gpu_is_never_mended_by_asking_for_none(pool):
    found = why(pool, block(pool, "--gpus", 99))
    assert "it asks for 99 GPUs" in found["sentence"] and found["never"]
    assert "RequestGPUs 0" not in json.dumps(found["remedy"])


def test_it_answers_for_jobs_that_do_not_wait(pool):
    assert "no jobs yet" in pool.run("roost", "why", status=1).stderr
    pool.run("roost", "run", "--wait", "true")
    pool.run("roost", "run", "--wait", "false", status=1)
    await_start(pool, block(pool))
    pool.run("roost", "hold", "--reason", "red\x1b[31m", block(pool, "--cpus", 4))
    first_lines = [pool.run("roost", "why", job).stdout.splitlines()[0] for job in "1234"]
    patterns = ["succeeded after", "failed after .*: exit status 1", "is running on", r"is held .*red\\x1b"]
    for line, pattern in zip(first_lines, patterns):
        assert re.match(rf"Job \d\.0 {pattern}", line)
    pool.run("sh", "-c", pool.run("roost", "why").stdout.splitlines()[-1])
    assert why(pool, "4")["state"] == "waiting"
    assert "there is no job 9" in pool.run("roost", "why", "9", status=1).stderr


def test_a_set_is_answered_for_by_its_first_waiting_job(pool):
    block(pool, "--name", "sweep", "--range", "1..1000")
    await_start(pool, "1.3")
    out = pool.run("roost", "why", "sweep").stdout
    assert out.startswith("Job 1.4 is waiting") and f"{USER}'s job 1.0 and 3 more hold 4" in out
    assert "4 running, 996 waiting" in out
    assert why(pool, "1.104")["jobs_ahead"] == 100
    reasons = [job["reason"] for job in json.loads(pool.run("roost", "queue", "--json", "1.3-5").stdout)]
    assert reasons == [None, "needs 1 CPU, none free; has the reservation", "needs 1 CPU, none free"]


def test_a_dependency_is_followed_to_the_job_that_is_stuck(pool):
    block(pool, "--hold")
    block(pool, "--after", "1")
    found = why(pool, block(pool, "--after", "2"))
    assert "job 2.0 has to finish first" in found["sentence"]
    assert [sentence[:15] for sentence in found["waits_for"]] == ["Job 2.0 is wait", "Job 1.0 is held"]


def test_the_warning_at_submit_names_the_fix_that_fits_its_cause(pool):
    def warning(lines):
        return pool.run("condor_submit", "-", stdin=f"executable = /bin/true\n{lines}\nqueue\n").stderr

    assert "ask for less" in warning("request_cpus = 64")
    assert "change `requirements`" in warning('requirements = OpSys == "WINDOWS"')


def follow_advice(pool, job):
    pool.run(*why(pool, job)["advice"]["command"].split())


def test_a_job_that_ran_out_of_time_is_offered_more(pool):
    for line in "allowed_execute_duration = 1", "allowed_job_duration = 1":
        job = pool.submit_script("await go", f"{line}\nqueue")
        until(lambda: why(pool, job)["state"] == "held")
        assert why(pool, job)["advice"]["command"] == f"roost release --time 2s {job}.0"
        pool.run("roost", "release", "--time", "1h", job)
        assert pool.queue(job, "AllowedExecuteDuration", "AllowedJobDuration") == ["3600 undefined"]
        until(lambda: "in 2 starts" in why(pool, job)["sentence"])
    pool.write("go", "")
    pool.wait()


def test_a_job_that_fell_with_its_dependency_is_retried_with_it(pool):
    first = pool.run("roost", "run", "--", "test", "-e", "mended").stdout.strip()
    second = pool.run("roost", "run", "--after", first, "--", "true").stdout.strip()
    pool.run("roost", "wait", second, status=1)
    pool.write("mended", "")
    follow_advice(pool, second)
    pool.run("roost", "wait", second)


def test_a_job_that_will_release_itself_says_so(pool):
    job = pool.submit_script("true", "hold = true\nperiodic_release = time() - QDate > 9999\nqueue")
    assert "its periodic_release" in why(pool, job)["sentence"]


def test_a_machine_without_cpus_names_the_setting(pool):
    pool.configure("NUM_CPUS = 0")
    assert "roost invite" in pool.run("roost", "run", "--", "true").stderr
    assert "NUM_CPUS = 0" in why(pool)["sentence"]


def test_the_ids_that_torques_qsub_prints_are_understood(pool):
    for flags, first_job in ([], "1.0"), (["-t", "1-2"], "2.0"):
        printed = pool.run("qsub", "-h", *flags, stdin="true\n").stdout.strip()
        assert why(pool, printed)["id"] == first_job


@pytest.mark.parametrize("command, text, status, hint", [
    ("qsub", "#!/bin/sh\n#SBATCH -c 4\ntrue\n", 0, "Slurm's"),
    ("qsub", "executable = /bin/true\nqueue\n", 0, "condor_submit"),
    ("condor_submit", "#PBS -N x\ncd work\n", 1, "`qsub`"),
    ("condor_submit", "JOB a a.sub\n", 1, "`condor_submit_dag`"),
])
def test_a_file_for_another_command_draws_a_hint(pool, command, text, status, hint):
    pool.write("file", text)
    assert hint in pool.run(command, "file", status=status).stderr
