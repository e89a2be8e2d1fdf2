"""Torque's qdel, qhold, qrls, qalter, qmove, qsig and qrerun, on jobs of any dialect."""

from conftest import until
from test_torque_qsub import finish, qsub


def states(pool, *jobs):
    return "".join(pool.queue(*jobs, "JobStatus"))


def test_qdel(pool):
    array = qsub(pool, "true", "-h", "-t", "1-6")
    pool.submit_script("true", "hold = true\nqueue 3")
    pool.run("qdel", "1[2].server", "2[0]")
    pool.run("qdel", "-t", "4-5,9", "-m", "not needed", array)
    assert pool.queue("ProcId") == ["0", "2", "5", "1", "2"]
    assert pool.history("1.3", "RemoveReason")[0].startswith("not needed")

    assert "nonexistent job id: 9." in pool.run("qdel", "9", "1[1]", status=153).stderr
    assert "nonexistent job id: 1[7]." in pool.run("qdel", "1[7]", status=153).stderr
    assert "invalid state for job - COMPLETE 1[1]." in pool.run("qdel", "1[1]", status=170).stderr
    assert "illegally formed" in pool.run("qdel", "1.2", status=1).stderr
    assert "Usage: qdel" in pool.run("qdel", status=2).stderr
    assert pool.queue("ProcId") == ["2", "5", "1", "2"]

    stubborn = [qsub(pool, "trap '' TERM; echo up; await never", "-K", "500") for _ in range(2)]
    until(lambda: pool.read("STDIN.o3") and pool.read("STDIN.o4"))
    pool.run("qdel", *stubborn)
    pool.run("qdel", "-W", "1", stubborn[0])
    until(lambda: states(pool, *stubborn) == "3")
    pool.run("qdel", "-p", stubborn[1])
    pool.run("qdel", "all")
    finish(pool)


def test_holds(pool):
    running = qsub(pool, "echo run; await go", "-l", "ncpus=4")
    array = qsub(pool, "true", "-t", "0-2")
    until(lambda: pool.read("STDIN.o1"))
    pool.run("qhold", "-t", "1-2", array)
    pool.run("qhold", "-h", "o", "2[2]")
    assert states(pool) == "2155"
    pool.run("qrls", array)
    assert states(pool) == "2115"
    pool.run("qalter", "-h", "n", array)
    assert states(pool) == "2111"
    assert "-h" in pool.run("qhold", "-h", "x", array, status=2).stderr

    assert "runs on" in pool.run("qhold", running).stderr
    assert states(pool, running) == "2"
    pool.run("qrerun", running)
    until(lambda: states(pool) == "5")
    pool.write("go", "")
    pool.run("qrls", "ALL")
    finish(pool)
    assert pool.read("STDIN.o1") == "run\nrun\n"
    assert "Request invalid for state" in pool.run("qhold", running, status=170).stderr
    assert "Unknown Job Id" in pool.run("qrls", "9", status=153).stderr


def test_qalter_and_qmove(pool):
    pool.configure("NUM_CPUS = 4\nMEMORY = 8192\nQUEUE_a = nodes=*\nQUEUE_b = nodes=*\n")
    gate = qsub(pool, "await go", "-l", "walltime=1:00:00")
    array = qsub(pool, 'echo "$PBS_JOBNAME ${PBS_JOBID%%.*} $PBS_QUEUE $PBS_NP $PBS_WALLTIME $A $B" >&2',
                 "-t", "5-6", "-q", "a", "-vA=1", "-l", "nodes=1:ppn=2:missing,pmem=100mb")
    other = pool.submit_script("echo $A $N", "environment = N=$(Process)\nhold = true\nqueue 2")
    pool.run("qalter", "-W", f"depend=afterok:{gate}", "-N", "it's", "-v", "B=x y", array)
    pool.run("qalter", "-l", "nodes=1:ppn=3,walltime=99", "-j", "oe", "-o", "new", "-p", "3", array)
    pool.run("qalter", "-v", "A=2", "2[6]")
    pool.run("qmove", "b@server", array)
    assert "Unknown queue" in pool.run("qmove", "c", array, status=172).stderr
    assert pool.queue(2, "RequestCpus", "RequestMemory", "JobPrio", "JobStatus") == ["3 300 3 1"] * 2
    pool.run("qalter", "-l", "mem=1gb", "-o", "other", "-v", "A=3", "-r", "n", "-h", "n", other)

    until(lambda: states(pool, gate) == "2")
    assert "while job running" in pool.run("qalter", "-l", "mem=1gb", gate, status=169).stderr
    assert "-S" in pool.run("qalter", "-S", "/bin/sh", gate, status=2).stderr
    pool.run("qalter", "-l", "walltime=2:00:00", "-N", "renamed", gate)
    assert pool.queue(gate, "AllowedExecuteDuration", "JobBatchName") == ["7200 renamed"]
    pool.run("qalter", "-l", "walltime=0", gate)
    assert pool.queue(gate, "AllowedExecuteDuration") == ["0"]
    pool.write("go", "")
    finish(pool)
    assert pool.read("new-5") + pool.read("new-6") == "it's-5 2[5] b 3 99 1 x y\nit's-6 2[6] b 3 99 2 x y\n"
    assert (pool.read("other-1"), pool.history(other, "RequestMemory")) == ("3 1\n", ["1024"] * 2)


def test_a_changed_job_has_the_cards_that_qsub_would_give_it(pool):
    pool.configure("NUM_CPUS = 4\nMACHINE_RESOURCE_GPUs = 0 1\nQUEUE_cpu = max_gpus=0\n"
                   "QUEUE_gpu = properties=gpu\n")
    job = qsub(pool, "echo $PBS_QUEUE $CUDA_VISIBLE_DEVICES", "-h", "-q", "gpu", "-l", "nodes=1:ppn=2")
    for command, cards in [("qalter -l mem=200mb", 1), ("qalter -l nodes=1", 1), ("qmove cpu", 0),
                           ("qmove gpu", 1), ("qmove batch", 0), ("qalter -l nodes=1:gpus=2", 2),
                           ("qalter -l nodes=1:GPU", 1), ("qalter -l mem=300mb", 1)]:
        pool.run(*command.split(), job)
        assert pool.queue("RequestGPUs") == [str(cards)], command
    pool.run("qrls", job)
    finish(pool)
    assert pool.read("STDIN.o1") == "batch 0\n"


def test_qsig_and_qrerun(pool):
    job = qsub(pool, "trap 'echo usr1' USR1; echo up; await go", "-r", "n", "-o", "out")
    held = qsub(pool, "true", "-h")
    until(lambda: pool.read("out"))
    pool.run("qsig", "-s", "USR1", job)
    until(lambda: pool.read("out") == "up\nusr1\n")
    pool.run("qsig", "-s", "suspend", job)
    assert states(pool, job) == "7"
    pool.run("qsig", "-s", "resume", job)
    pool.run("qsig", "-s", "0", job)
    assert "illegal signal" in pool.run("qsig", "-s", "SIGNOPE", job, status=167).stderr
    for command in ("qsig", "qrerun"):
        assert "invalid state for job - HELD" in pool.run(command, held, status=170).stderr

    assert "not rerunnable" in pool.run("qrerun", job, status=192).stderr
    pool.run("qrerun", "-f", job)
    until(lambda: pool.read("out") == "up\nusr1\nup\n")
    pool.run("qsig", job)
    until(lambda: pool.history(job, "ExitSignal") == ["15"])
    pool.write("go", "")
    pool.run("qrerun", job)
    until(lambda: pool.history(job, "ExitCode") == ["0"])


def test_a_job_that_is_not_rerunnable_ends_with_its_run(pool):
    qsub(pool, "echo up; await never", "-r", "n", "-o", "out")
    until(lambda: pool.read("out"))
    pool.kill("roost-run")
    finish(pool)
    assert pool.read("out") == "up\n"
