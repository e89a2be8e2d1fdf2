"""The reservation, caps, dependencies, queues and accounts, on the real daemon."""

import json
import re

import pytest
from conftest import until


def run(pool, *words, **options):
    return pool.run("roost", "run", *words, **options)


def gated(pool, gate, *flags):
    """Queues a job that runs until the file `gate` exists, and returns its id."""
    return run(pool, *flags, "--", "sh", "-c", f"until [ -e {gate} ]; do sleep 0.05; done").stdout.strip()


def report(pool, *words):
    return json.loads(pool.run("roost", *words, "--json").stdout)


def state(pool, job):
    return report(pool, "show", job)["state"]


def await_state(pool, job, wanted="running"):
    until(lambda: state(pool, job) == wanted)


def obstacle(pool, job):
    return report(pool, "why", job)["obstacle"]["kind"]


def test_2a_a_stream_of_small_jobs_cannot_starve_a_wide_one(pool):
    gated(pool, "go{}", "--range", "0..3", "--time", "1h")
    await_state(pool, "1.3")
    wide = gated(pool, "wide", "--cpus", 4)
    for proc in range(4):
        small = gated(pool, "small", "--time", "5h")
        pool.write(f"go{proc}", "")
        await_state(pool, f"1.{proc}", "succeeded")
        assert obstacle(pool, small) == ("reserved" if proc < 3 else "in_use")
    assert state(pool, wide) == "running"
    pool.write("wide", "")
    await_state(pool, small)


def test_2a_a_short_job_backfills_and_a_long_one_does_not(pool):
    await_state(pool, gated(pool, "go", "--cpus", 2, "--time", "1h"))
    wide = gated(pool, "go", "--cpus", 4)
    long, short = gated(pool, "go", "--time", "3h"), gated(pool, "go", "--time", "10m")
    await_state(pool, short)
    assert report(pool, "why", wide)["has_reservation"] and obstacle(pool, long) == "reserved"


@pytest.mark.parametrize("line, words", [
    ("max_jobs_per_machine = 2", "its set may run 2 jobs on a machine"),  # story 3c
    ("max_materialize = 2", "its set may run 2 jobs at once"),
    ("concurrency_limits = Matlab:2", "the concurrency limit matlab is 4"),
])
def test_a_cap_holds_a_set_back_and_leaves_the_cores_to_others(pool, line, words):
    pool.configure("NUM_CPUS = 4\nMATLAB_LIMIT = 4\n")
    pool.write("job.sh", "#!/bin/sh\nuntil [ -e go ]; do sleep 0.05; done\n")
    pool.write("job.sub", f"executable = job.sh\n{line}\nmax_idle = 5\nqueue 6\n")
    assert pool.run("roost", "submit", "job.sub").stderr == ""
    run(pool, "--cpus", 2, "--wait", "true")
    assert report(pool, "show", "1")["counts"]["running"] == 2
    assert words in report(pool, "why", "1")["sentence"]
    pool.write("go", "")
    pool.run("roost", "wait", "1")


@pytest.mark.parametrize("flag, kind", [("--max-running", "cap"), ("--max-per-machine", "jobs_per_machine")])
def test_flags_set_the_same_caps(pool, flag, kind):
    gated(pool, "go", "--range", "1..3", flag, 1)
    await_state(pool, "1.0")
    assert obstacle(pool, "1.1") == kind
    assert flag in run(pool, flag, 0, "true", status=1).stderr


def test_a_nice_job_lets_later_ones_pass(pool):
    await_state(pool, gated(pool, "first", "--cpus", 4))
    nice, plain = gated(pool, "go", "--nice", "--cpus", 4), gated(pool, "go", "--cpus", 4)
    pool.write("first", "")
    await_state(pool, plain)
    assert state(pool, nice) == "waiting"
    pool.write("go", "")
    pool.run("roost", "wait")


def test_a_chain_runs_in_order_across_a_crash(pool):
    run(pool, "--name", "prepare", "--", "sh", "-c", "until [ -e go ]; do sleep 0.05; done; echo made >input")
    assert "warning" in run(pool, "--after", "prepare", "-i", "input", "-o", "copy", "cat").stderr
    pool.write("job.sub", "executable = /bin/cat\narguments = copy\noutput = last\nafter = 2\nqueue\n")
    pool.run("roost", "submit", "--after", "1", "job.sub")
    pool.kill("roostd")
    assert [obstacle(pool, job) for job in "23"] == ["dependency"] * 2
    assert re.search(r"After +2 1\.0\n", pool.run("roost", "show", "3").stdout)
    pool.write("go", "")
    pool.run("roost", "wait")
    assert pool.read("last") == "made\n"


def test_a_failure_cancels_the_chain_and_every_command_says_so(pool):
    run(pool, "--", "sh", "-c", "until [ -e go ]; do sleep 0.05; done; test -e mended")
    run(pool, "--after", "1", "true")
    run(pool, "--after", "2", "true")
    run(pool, "--after-any", "3", "true")
    await_state(pool, "1")
    pool.run("roost", "stop")
    pool.write("go", "")
    assert "its dependency 2.0 failed" in pool.run("roost", "wait", status=1).stderr
    assert [state(pool, job) for job in "1234"] == ["failed", "cancelled", "cancelled", "succeeded"]
    for command in ("show", "history", "why"):
        assert "its dependency 1.0 failed" in pool.run("roost", command, "2").stdout
    pool.run("roost", "stop")
    assert "its dependency 1.0 failed" in run(pool, "--wait", "--after", "1", "true", status=125).stderr

    pool.write("mended", "")
    pool.run("roost", "retry", "--cancelled", "1", "2", "3")
    pool.run("roost", "wait", "3")


def test_a_job_may_wait_for_several_sets_that_have_all_finished(pool):
    for _ in range(3):
        run(pool, "--wait", "true")
    run(pool, "--after", "1,2", "--after-any", "3", "--wait", "true")
    assert state(pool, "4") == "succeeded"


def test_each_job_may_wait_for_its_counterpart(pool):
    gated(pool, "go{}", "--range", "0..1")
    pool.submit("executable = /bin/true\nafter = 1.$(Process)\nqueue 2")
    pool.write("go1", "")
    pool.run("roost", "wait", "2.1")
    assert obstacle(pool, "2.0") == "dependency"


@pytest.mark.parametrize("line, words", [
    ("after = 7", "there is no job 7 to wait for"),
    ("after_any = 1.$(Process)", "there is no job 1.1 to wait for"),
    ("after = 2", "job 2.0 cannot wait for 2"),
    ("after = first", "`first` names no jobs"),
    ("max_jobs_per_machine = 0", "1 or more"),
])
def test_a_bad_line_is_refused_at_its_place(pool, line, words):
    run(pool, "true")
    pool.write("job.sub", f"executable = /bin/true\n{line}\nqueue 2\n")
    error = pool.run("condor_submit", "job.sub", status=1).stderr
    assert words in error and "job.sub:2" in error


@pytest.mark.parametrize("job", ["7", "1.5", "nameless", ""])
def test_a_flag_that_names_no_job_is_refused(pool, job):
    run(pool, "true")
    run(pool, "--after", job, "true", status=1)
    assert run(pool, "true").stdout == "2.0\n"


def test_a_file_may_have_a_macro_of_its_own_called_after(pool):
    pool.submit("executable = /bin/echo\narguments = $(before) $(after)\noutput = out\n"
                "queue before,after from (\na b\n)")
    pool.run("roost", "wait")
    assert pool.read("out") == "a b\n"


QUEUES = """NUM_CPUS = 4
MEMORY = 8192
QUEUE_short = max_time=1h max_cpus=2 default_memory=1G default_time=10m
QUEUE_long = default_cpus=2
DEFAULT_QUEUE = short
"""


def test_a_queue_fills_in_what_a_job_leaves_out(pool):
    pool.configure(QUEUES)
    run(pool, "--hold", "true")
    run(pool, "--hold", "--memory", "2G", "--time", "5m", "true")
    run(pool, "--hold", "--queue", "LONG", "true")
    pool.submit("executable = /bin/true\nhold = true\nRequestCpus = 1\nqueue\nbatch_queue = long\nqueue")
    memory = "RequestMemory >= 1024 ? RequestMemory : 0"
    assert pool.queue("RequestCpus", memory, "AllowedExecuteDuration") == [
        "1 1024 600", "1 2048 300", "2 0 undefined", "1 1024 600", "1 0 undefined"]


@pytest.mark.parametrize("flags, words", [
    (["--queue", "shrot"], "did you mean `short`?"),
    (["--queue", "gpu"], "the pool's queues are"),
    (["--cpus", 3], "it asks for 3 CPUs, and its queue allows a job 2"),
    (["--time", "2h"], "its queue allows a job 1h00m"),
])
def test_what_a_queue_cannot_take_is_refused(pool, flags, words):
    pool.configure(QUEUES)
    assert words in run(pool, *flags, "true", status=1).stderr
    assert report(pool, "queue") == []


def test_a_queue_name_only_warns_in_a_pool_without_queues(pool):
    assert "warning" not in run(pool, "--queue", "gpu", "--wait", "true").stderr


def test_userprio_rises_with_use_and_can_be_reset(pool):
    def priority():
        return float(pool.run("condor_userprio", "-allusers", "-af", "Priority").stdout)

    assert re.search(r"@\S+ +500\.00 +1000\.00 +0 ", pool.run("condor_userprio", "-allusers").stdout)
    await_state(pool, gated(pool, "go", "--cpus", 2))
    assert priority() >= 2500
    assert "WeightedResourcesUsed = 2.0" in pool.run("condor_userprio", "-long").stdout
    assert "Start Time" in pool.run("condor_userprio", "-usage").stdout
    pool.write("go", "")
    pool.run("roost", "wait")
    assert 500 < priority() < 2500
    pool.run("condor_userprio", "-resetusage", pool.run("condor_userprio", "-af", "Name").stdout.strip())
    assert priority() == 500
    assert "no user" in pool.run("condor_userprio", "-resetusage", "nobody", status=1).stderr
    assert "SHARE_<user>" in pool.run("condor_userprio", "-setfactor", "a", "2", status=1).stderr
