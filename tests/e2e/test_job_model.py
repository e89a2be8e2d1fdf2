"""What the job model has for the sake of qsub's jobs, as any dialect sees it."""

from conftest import until

GRID_ENGINE = {"SGE_ROOT": "/nowhere"}


def test_a_job_fails_at_its_limit_and_the_next_one_adds_to_its_output(pool):
    lines = "output = out\nappend_output = true\n"
    pool.write("out", "earlier\n")
    pool.submit_script("trap 'exit 0' TERM; echo first; await never",
                       f"{lines}hold = true\nallowed_execute_duration = 1\n+TimeLimitEnds = true\nqueue")
    pool.submit_script("echo second", f"{lines}after_failure = 1\nqueue")
    pool.submit_script("true", "after_start = 2\nqueue")
    assert "set 2 has to start first" in pool.run("roost", "why", 3).stdout
    assert "On failure 1\n" in pool.run("roost", "show", 2).stdout
    assert "would then wait for itself" in pool.run("condor_qedit", 1, "RoostAfter", '"3"', status=1).stderr

    pool.run("roost", "release", 1)
    pool.wait()
    assert "it ran past its time limit of 1s" in pool.run("roost", "why", 1).stdout
    assert pool.history("1", "ExitBySignal") == ["true"]
    assert pool.read("out").startswith("earlier\n") and pool.read("out").endswith("second\n")
    assert pool.history("3", "ExitCode") == ["0"]


def test_a_job_from_within_a_job_gets_nothing_of_that_ones_booking(pool):
    pool.configure("NUM_CPUS = 4\nMEMORY = 8192\nMACHINE_RESOURCE_GPUs = 0, 1\n")
    show = "echo ${SGE_HGR_gpu-none} ${PE_HOSTFILE-none}"
    pool.write("inner", f"#!/bin/sh\n{show} >$1\n")
    pool.write("outer", f"#!/bin/sh\n{show} >outer.txt\nqsub -V -cwd -sync y inner qsub.txt\n"
                        "roost run --wait ./inner run.txt\n")
    pool.run("qsub", "-V", "-cwd", "-sync", "y", "-pe", "smp", 1, "-l", "gpu=1", "outer", env=GRID_ENGINE)
    assert pool.read("outer.txt").startswith(("0 /", "1 /"))
    assert pool.read("qsub.txt") == pool.read("run.txt") == "none none\n"


def test_a_script_can_call_itself_and_leaves_nothing_for_the_next_job(pool):
    pool.run("qsub", "-d", pool.dir, stdin='#!/bin/sh\n[ $# = 0 ] && exec "$0" again\necho $1 >said\n')
    pool.run("roost", "wait", 1)
    assert pool.read("said") == "again\n"
    pool.submit_script("find . -type f ! -name '.*.ad'", "should_transfer_files = YES\noutput = found\nqueue")
    pool.wait()
    assert pool.read("found") == "./script0.sh\n"


def test_qalter_makes_a_gang_of_a_waiting_job_only(pool):
    pool.run("qsub", "-h", "-d", pool.dir, stdin="true")
    pool.run("qalter", "-l", "nodes=2", "-N", "renamed", 1)
    assert "2 nodes, each with" in pool.run("roost", "show", 1).stdout
    assert "renamed" in pool.run("roost", "queue").stdout
    pool.submit_script("await never")
    until(lambda: pool.queue("2", "JobStatus") == ["2"])
    assert "while it runs" in pool.run("condor_qedit", 2, "OnDistinctNodes", "true", status=1).stderr
