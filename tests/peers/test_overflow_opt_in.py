"""The ways to let a job overflow, and what a submit and `roost why` say of it."""

import json

from campus import campus, on_slurm  # noqa: F401
from conftest import until

# flake8: noqa: F811


def why(pool, job):
    return json.loads(pool.run("roost", "why", "--json", job).stdout)


@on_slurm
def test_every_way_to_opt_in_takes_a_job_to_an_allocation(campus):
    pool = campus.inside("NUM_CPUS = 1")
    pool.overflow("--max", 1)
    pool.write("job.sh", "#!/bin/sh\n")
    wide = "executable = job.sh\nrequest_cpus = 2\n"
    pool.write("wide.sub", wide + "queue\n")
    pool.write("inner.dag", "JOB a wide.sub\n")
    pool.write("outer.dag", "SUBDAG EXTERNAL inner inner.dag\n")
    pool.write("vars.dag", 'JOB a wide.sub\nVARS ALL_NODES My.WantOverflow="true"\n')
    grid_engine = ["env", "SGE_ROOT=/nowhere"]

    assert "an allocation of campus would take it" in pool.run("condor_submit", "wide.sub").stderr
    found = why(pool, "1")
    assert found["never"] and not found["may_overflow"] and found["overflow"][0]["would_take"]
    assert campus.submitted() == 0
    pool.run("sh", "-c", found["advice"]["command"])
    pool.run("qsub", "-l", "ncpus=2", "job.sh")
    pool.run("qalter", "-l", "overflow=true", "2")
    pool.run(*grid_engine, "qsub", "-pe", "smp", "2", "job.sh")
    pool.run(*grid_engine, "qalter", "-l", "overflow", "3")
    for command in (["roost", "run", "--overflow", "--cpus", 2, "true"],
                    ["roost", "submit", "--overflow", "wide.sub"],
                    ["condor_submit", "-append", "+WantOverflow = ProcId == 0", "wide.sub"],
                    ["qsub", "-l", "ncpus=2,overflow=true", "job.sh"],
                    [*grid_engine, "qsub", "-pe", "smp", "2", "-l", "overflow=true", "job.sh"],
                    ["roost", "submit", "--overflow", "outer.dag"],
                    ["condor_submit_dag", "vars.dag"]):
        assert "warning" not in pool.run(*command).stderr.lower()
    until(lambda: not pool.queue("ClusterId"))
    ends = [line for line in pool.history("JobUniverse", "ExitCode", "LastRemoteHost")
            if line.startswith("5")]
    assert len(ends) == 10 and all(" 0 " in line and "@campus-" in line for line in ends)


@on_slurm
def test_a_job_is_told_what_keeps_it_from_an_allocation(campus):
    pool = campus.inside("NUM_CPUS = 1")

    def warning(*flags):
        return pool.run("roost", "run", "--hold", "--overflow", *flags, "true").stderr

    assert "you have added no cluster" in warning()
    pool.overflow("--memory", "200M")
    assert "not enough time left" in warning("--time", "10m")
    assert "an allocation of campus has 2" in warning("--cpus", 3)
    assert "warning" not in warning("--cpus", 2, "--time", "5m")
    pool.write("quoted.sub", 'executable = /bin/true\n+WantOverflow = "true"\nqueue\n')
    assert "must be true or false" in pool.run("condor_submit", "quoted.sub").stderr
    assert "true or false" in pool.run("qsub", "-l", "overflow=perhaps", stdin="true", status=None).stderr

    campus.occupy()
    pool.run("roost", "release", "4")
    until(lambda: "is pending as Slurm job" in why(pool, "4")["sentence"])
    assert why(pool, "4")["obstacle"]["kind"] == "allocation"
    assert "Overflow to campus: an allocation would take it" in pool.run("condor_q", "-analyze", "4").stdout
    pool.run("roost", "overflow", "pause", "campus")
    assert why(pool, "4")["advice"]["command"] == "roost overflow resume campus"
