"""The state that a job's process starts in, and how it is brought to an end."""

import os
import pwd
import resource
import signal

import pytest
from conftest import process_state, until

THREAD_COUNTS = """CUBACORES GOMAXPROCS JULIA_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS OMP_NUM_THREADS
    OMP_THREAD_LIMIT OPENBLAS_NUM_THREADS PYTHON_CPU_COUNT ROOT_MAX_THREADS TF_LOOP_PARALLEL_ITERATIONS
    TF_NUM_THREADS""".split()
OTHER_VARIABLES = """PATH HOME USER CUDA_VISIBLE_DEVICES GPU_DEVICE_ORDINAL _CONDOR_AssignedGPUs
    NVIDIA_VISIBLE_DEVICES TMPDIR TMP TEMP _CONDOR_SCRATCH_DIR APPTAINER_CACHEDIR SINGULARITY_CACHEDIR
    _CONDOR_JOB_IWD _CONDOR_SLOT BATCH_SYSTEM _CONDOR_JOB_AD _CONDOR_MACHINE_AD ROOST_NODE
    OMPI_MCA_orte_set_default_slots OMPI_MCA_hwloc_base_binding_policy
    PRTE_MCA_prte_set_default_slots PRTE_MCA_hwloc_default_binding_policy""".split()


def output_of(pool, lines, **options):
    (pool.dir / "job.log").unlink(missing_ok=True)
    pool.submit(f"output = out\nlog = job.log\n{lines}\nqueue\n", **options)
    pool.wait()
    return pool.read("out")


def environment_of(pool, lines="", **options):
    printed = output_of(pool, f"executable = /usr/bin/env\n{lines}", **options)
    return dict(line.split("=", 1) for line in printed.splitlines())


def pids_in(pool, name, count):
    until(lambda: pool.read(name).count("\n") == count)
    return [int(pid) for pid in pool.read(name).split()]


def test_the_environment_is_the_listed_variables_and_no_more(pool):
    variables = environment_of(pool, "request_cpus = 3", env={"SECRET": "1"})
    assert sorted(variables) == sorted(THREAD_COUNTS + OTHER_VARIABLES)
    assert {variables[name] for name in THREAD_COUNTS} == {"3"}
    account = pwd.getpwuid(os.geteuid())
    assert (variables["USER"], variables["HOME"]) == (account.pw_name, account.pw_dir)
    assert variables["CUDA_VISIBLE_DEVICES"] == "10000"


def test_a_job_may_choose_its_threads_but_not_its_cards(pool):
    pool.configure("MACHINE_RESOURCE_GPUs = 2\nMACHINE_RESOURCE_Scopes = north, south\n")
    variables = environment_of(
        pool, "getenv = true\nenvironment = \"A='x y' CUDA_VISIBLE_DEVICES=7\"\n"
        "request_gpus = 2\nrequest_scopes = 1",
        env={"A": "shell", "B": "$$(Name)", "OMP_NUM_THREADS": "9"})
    assert (variables["A"], variables["B"], variables["OMP_NUM_THREADS"]) == ("x y", "$$(Name)", "9")
    assert (variables["CUDA_VISIBLE_DEVICES"], variables["_CONDOR_AssignedScopes"]) == ("0,1", "north")


def test_a_job_submitted_by_a_job_gets_its_own_threads_and_scratch(pool):
    pool.run("roost", "run", "--wait", "--", "roost", "run", "--cpus", 2, "--output", "out", "--",
             "sh", "-c", "env; echo REAL_TMPDIR=$(realpath $TMPDIR)")
    pool.run("roost", "wait")
    variables = dict(line.split("=", 1) for line in pool.read("out").splitlines())
    assert variables["OMP_NUM_THREADS"] == "2"
    assert variables["REAL_TMPDIR"] == variables["_CONDOR_SCRATCH_DIR"] + "/tmp"


def test_sockets_fit_in_the_temporary_folder_however_deep_the_scratch_folder_lies(pool):
    deep = pool.dir / ("deep" * 30)
    deep.mkdir()
    pool.configure(f"EXECUTE = {deep}\n")
    code = "import multiprocessing, os; multiprocessing.Manager(); print(os.environ['TMPDIR'])"
    folder = pool.run("roost", "run", "--wait", "--", "/usr/bin/python3", "-c", code).stdout.strip()
    assert folder.startswith("/") and not os.path.lexists(folder)


def test_slot_macros_come_from_the_slot(pool):
    macros = "$$(Memory) $$([RequestMemory*2]) $$(No:none)"
    lines = f"executable = /bin/echo\nrequest_memory = 300\narguments = {macros}"
    assert output_of(pool, lines) == "300 600 none\n"
    pool.submit("executable = /bin/echo\narguments = $$(Nothing)\nqueue")
    assert "Cannot expand $$ expression (Nothing)" in until(lambda: pool.queue("HoldReason"))[0]


def test_a_job_has_its_submitters_state_and_nothing_of_whoever_started_the_daemon(pool):
    def odd_shell():
        os.umask(0o077)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        resource.setrlimit(resource.RLIMIT_NOFILE, (99, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    def submitters_shell():
        os.umask(0o027)
        os.nice(3)
        resource.setrlimit(resource.RLIMIT_NOFILE, (321, 400))

    with open(os.devnull) as stray:
        pool.run("condor_q", preexec_fn=odd_shell, pass_fds=[stray.fileno()])
    lines = "executable = /bin/cat\narguments = /proc/self/status /proc/self/limits"
    printed = output_of(pool, lines, preexec_fn=submitters_shell)
    facts = {" ".join(line.split()) for line in printed.splitlines()}
    assert {"Umask: 0027", "Max open files 321 400 files", f"SigIgn: {0:016}", f"SigBlk: {0:016}"} <= facts
    assert (pool.dir / "out").stat().st_mode & 0o777 == 0o640
    assert int(output_of(pool, "executable = /usr/bin/nice", preexec_fn=submitters_shell)) == os.nice(0) + 3
    assert output_of(pool, "executable = /bin/ls\narguments = /proc/self/fd").split() == ["0", "1", "2", "3"]
    lines = "executable = /bin/grep\narguments = Cpus_allowed: /proc/self/status"
    mask = int(output_of(pool, lines).split()[1].replace(",", ""), 16)
    assert mask.bit_count() >= len(os.sched_getaffinity(0))


def test_a_pool_that_a_tight_shell_started_is_started_again_for_a_freer_one(pool):
    def with_hard_limits(files, seconds):
        def lower():
            resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        return dict(preexec_fn=lower)

    pool.submit_script("echo $$ >> runs; await go", **with_hard_limits(200, 900))
    until(lambda: pool.read("runs"))
    waiter = pool.start("condor_wait", "job.log", **with_hard_limits(200, 900))
    show = ["roost", "run", "--wait", "--", "sh", "-c", "ulimit -n"]
    assert "limit on open files" in pool.run(*show, **with_hard_limits(300, 800)).stderr
    assert pool.run(*show, **with_hard_limits(300, 900)).stdout == "300\n"
    pool.write("go", "")
    assert waiter.communicate()[0] == "All jobs done.\n"
    assert len(pool.read("runs").split()) == 1


@pytest.mark.parametrize("ending", ["exit 0", "kill -9 $$", "exec sleep 1000"])
def test_the_scratch_folder_goes_however_the_job_ends(pool, ending):
    pool.submit_script(
        f"mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a; echo $_CONDOR_SCRATCH_DIR > where; {ending}")
    scratch = until(lambda: pool.read("where").strip())
    if "sleep" in ending:
        pool.run("condor_rm", 1)
    pool.wait()
    assert not os.path.exists(scratch)


def test_removal_asks_every_process_and_waits_for_them(pool):
    pool.write("child.sh", """#!/bin/sh
        trap 'touch asked; until [ -e go ]; do sleep 0.02; done; touch saved; exit' TERM
        touch ready
        while :; do sleep 0.02; done""")
    pool.submit_script("setsid ./child.sh & wait", "job_max_vacate_time = 1000\nqueue")
    until((pool.dir / "ready").exists)
    pool.run("condor_rm", 1)
    until((pool.dir / "asked").exists)
    assert pool.queue("JobStatus") == ["3"]
    pool.write("go", "")
    pool.wait()
    assert (pool.dir / "saved").exists()
    assert pool.events("1.0") == "000 001 004 009"


def test_removal_leaves_no_descendant_however_it_hides(pool):
    pool.submit_script("""
        trap '' TERM
        (setsid env -i sleep 1000 & echo $! >> pids)
        sleep 1000 & echo $! >> pids; kill -STOP $!
        echo $$ >> pids; wait""", "job_max_vacate_time = 1\nqueue")
    pids = pids_in(pool, "pids", 3)
    pool.run("condor_rm", 1)
    pool.wait()
    assert not any(map(process_state, pids))


def test_a_job_that_is_stuck_opening_its_input_can_be_removed(pool):
    os.mkfifo(pool.dir / "pipe")
    pool.submit_script("cat", "input = pipe\nqueue")
    until(lambda: "001" in pool.events("1.0"))
    pool.run("condor_rm", 1)
    pool.wait()
    assert pool.history("JobStatus") == ["3"]


@pytest.mark.parametrize("mischief", [
    "touch a tmp/b; ln .job.ad $HERE/link", "chmod 755 . tmp", "rm -r tmp; ln -s $HERE tmp", "rm -r $PWD"])
def test_a_job_finds_nothing_of_the_one_before(pool, mischief):
    pool.configure("NUM_CPUS = 1\n")
    pool.submit_script(f"""
        HERE=$PWD; cd $_CONDOR_SCRATCH_DIR
        find . -printf '%p %y %m %n\\n' | sort > $HERE/found.$1
        grep -c ^ProcId .job.ad >> $HERE/found.$1
        [ $1 = 1 ] || {{ {mischief}; python3 -c 'b"x" * 200_000_000'; }}
        """, "arguments = $(Process)\nqueue 2")
    pool.wait()
    assert pool.read("found.0") == pool.read("found.1") != ""
    assert int(pool.history("1.1", "MemoryUsage")[0]) < 150 < int(pool.history("1.0", "MemoryUsage")[0])


def test_background_processes_end_with_the_job(pool):
    pool.submit_script("(setsid sleep 1000 & echo $! > pids)")
    pool.wait()
    assert not process_state(pids_in(pool, "pids", 1)[0])


def test_suspension_stops_the_whole_job(pool):
    pool.submit_script("setsid sleep 1000 & echo $! >> pids; echo $$ >> pids; wait")
    pids = pids_in(pool, "pids", 2)
    pool.run("condor_suspend", 1)
    until(lambda: set(map(process_state, pids)) == {"T"})
    pool.run("condor_continue", 1)
    until(lambda: set(map(process_state, pids)) == {"S"})


def test_remote_initialdir_moves_the_program_and_none_of_its_files(pool):
    (pool.dir / "elsewhere").mkdir()
    pool.submit_script("pwd -P", f"remote_initialdir = {pool.dir}/elsewhere\noutput = where\nqueue")
    pool.wait()
    assert pool.read("where") == f"{pool.dir.resolve()}/elsewhere\n"
