"""The lab stories, with their files as people write them."""

import pytest
from conftest import until

SWEEP = """\
universe                = vanilla
executable              = a.out
arguments               = in$(Process).txt
initialdir              = work/run$(Process)
transfer_input_files    = in$(Process).txt
should_transfer_files   = IF_NEEDED
when_to_transfer_output = ON_EXIT
log                     = sweep.log
request_GPUs            = 1
queue 100
"""


def lay_out_sweep(pool, text):
    pool.configure("NUM_CPUS = 12\nMEMORY = 65536\nMACHINE_RESOURCE_GPUs = CUDA0, CUDA1\n")
    pool.write("sweep/train.condor", text)
    # mkdir fails if another job has the card.
    pool.write("a.out", f"""#!/bin/sh -e
        mkdir {pool.dir}/$CUDA_VISIBLE_DEVICES
        until [ -e {pool.dir}/go ]; do sleep 0.02; done
        cp "$1" out.txt
        rmdir {pool.dir}/$CUDA_VISIBLE_DEVICES""")
    for number in range(100):
        pool.write(f"work/run{number}/in{number}.txt", f"input {number}")


def test_1a_a_sweep_runs_each_job_in_its_folder_and_never_two_on_one_gpu(pool):
    lay_out_sweep(pool, SWEEP)
    assert "100 job(s) submitted to cluster 1." in pool.run("condor_submit", "sweep/train.condor").stdout
    assert "100 jobs; 0 completed, 0 removed, 98 idle, 2 running" in pool.run("condor_q").stdout
    assert pool.run("condor_status").stdout.count("Claimed   Busy") == 2

    pool.write("go", "")
    pool.run("roost", "wait", 1)
    for number in range(100):
        assert pool.read(f"work/run{number}/out.txt") == f"input {number}"
        assert pool.events(f"1.{number}", f"work/run{number}/sweep.log") == "000 001 006 005"


def test_1c_a_blank_in_a_name_gets_the_file_the_line_and_the_fix(pool):
    lay_out_sweep(pool, SWEEP.replace("request_GPUs", "request GPUs"))
    error = pool.run("condor_submit", "sweep/train.condor", status=1).stderr
    assert "sweep/train.condor:9" in error and "request_GPUs" in error
    assert pool.queue("ProcId") == []


def test_1e_the_parallel_universe_on_one_machine_means_independent_threaded_jobs(pool):
    pool.configure("NUM_CPUS = 12\n")
    pool.submit_script(
        "mkdir alone && echo $OMP_NUM_THREADS && rmdir alone",
        "universe = parallel\nmachine_count = 1\nrequest_cpus = 12\noutput = out.$(Process)\nqueue 100")
    pool.wait()
    assert {pool.read(f"out.{number}") for number in range(100)} == {"12\n"}
    assert pool.history("ExitCode") == ["0"] * 100


@pytest.mark.parametrize("requests, at_once", [
    ("request_memory = 10000", 6),
    ("request_disk = 250000", 4),
    ("request_disk = 200000\nrequest_memory = 10000", 5),
    ("request_disk = 100000\nrequest_memory = 10000\nrequest_cpus = 6", 5),
])
def test_3a_3b_memory_and_disk_bound_how_many_run(pool, requests, at_once):
    pool.configure("NUM_CPUS = 32\nMEMORY = 65536\nDISK = 1000000\n")
    pool.submit_script("touch started.$1; await go", f"arguments = $(Process)\n{requests}\nqueue 12")
    until(lambda: len(list(pool.dir.glob("started.*"))) >= at_once)
    assert pool.queue("JobStatus") == ["2"] * at_once + ["1"] * (12 - at_once)
    pool.write("go", "")
    pool.run("roost", "wait")


def test_4c_a_plus_at_the_end_of_a_rank_is_pointed_at(pool):
    pool.write("job.sub", """\
executable = /bin/true
+CpuIntensity = 90
+GpuIntensity = 0
+IOIntensity = 10
rank = (WantCpuIntensive =?=True) * CpuIntensity + \\
       (WantGpuIntensive =?=True) * GpuIntensity + \\
       (WantIOIntensive =?=True) * IOIntensity +
queue
""")
    place, line, marker, *_ = pool.run("condor_submit", "job.sub", status=1).stderr.strip().splitlines()
    assert "job.sub:7" in place
    assert marker.index("^") == line.rindex("+")
    assert pool.queue("ProcId") == []
