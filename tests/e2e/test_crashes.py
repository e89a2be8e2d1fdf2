"""kill -9 of the pool's own processes. ROOST_CRASH_ROUNDS sets the length of the random runs."""

import os
import random
import signal
import threading
import time
from collections import Counter

import pytest
from conftest import process_state, until

ROUNDS = int(os.environ.get("ROOST_CRASH_ROUNDS", "2"))
DAEMONS = ["roostd", "roost-keeper", "roost-worker"]


@pytest.mark.parametrize("victims", [["roostd"], ["roost-keeper"], DAEMONS], ids="+".join)
def test_a_running_job_carries_on_and_its_status_is_collected(pool, victims):
    pool.submit_script("echo $$ >> runs; await go; exit 5")
    job = int(until(lambda: pool.read("runs")))
    assert pool.kill(*victims)
    pool.write("go", "")
    until(lambda: not process_state(job))
    pool.wait()
    assert pool.history("ExitCode", "NumJobStarts") == ["5 1"]
    assert pool.events("1.0") == "000 001 006 005"


def test_a_job_can_be_removed_by_a_later_daemon_and_keeper(pool):
    pool.submit_script("echo $$ >> runs; await go")
    job = int(until(lambda: pool.read("runs")))
    pool.kill(*DAEMONS)
    pool.run("condor_rm", 1)
    pool.wait()
    assert not process_state(job)


def test_a_spare_supervisor_takes_the_next_job_and_its_death_costs_none(pool):
    def supervisor_of_a_job():
        pool.run("roost", "run", "--wait", "sh", "-c", "echo $PPID >parent")
        return int(pool.read("parent"))

    first = supervisor_of_a_job()
    assert supervisor_of_a_job() == first
    until(lambda: pool.processes("roost-spare") == [first])
    pool.kill("roost-spare")
    assert supervisor_of_a_job() != first


@pytest.mark.parametrize("victims", [["roost-run"], [*DAEMONS, "roost-run"]], ids="+".join)
def test_a_job_whose_supervisor_dies_is_ended_before_it_runs_again(pool, victims):
    pool.submit_script("""
        [ -e pids ] && { for pid in $(cat pids); do grep -s State: /proc/$pid/status; done > seen; exit 0; }
        setsid sleep 1000 & echo $! $$ > pids; wait""")
    until(lambda: pool.read("pids") and "001" in pool.events("1.0"))
    pool.kill(*victims)
    pool.wait()
    assert all("zombie" in line for line in pool.read("seen").splitlines())
    assert pool.events("1.0") == "000 001 004 001 006 005"


def test_the_script_of_a_lost_run_does_not_go_on_to_its_next_line(pool):
    pool.configure("NUM_CPUS = 20")
    pool.submit_script("[ -e began.$1 ] && exit; sh -c 'touch began.$0; exec sleep 1000' $1; touch went-on",
                       "arguments = $(Process)\nqueue 20")
    until(lambda: len(list(pool.dir.glob("began.*"))) == 20)
    pool.kill("roost-run")
    pool.wait()
    assert not (pool.dir / "went-on").exists()


def test_a_reused_record_does_not_pass_for_the_outcome_of_its_new_run(pool):
    pool.submit_script("[ $1 = 1 ] && exit 7; echo $$ >> runs; await go", "arguments = $(Process)\nqueue 2")
    job = int(until(lambda: pool.read("runs")))
    until(lambda: "005" in pool.events("1.1"))
    records = pool.home / "state/runs"
    pool.kill(*DAEMONS, "roost-run")
    os.kill(job, signal.SIGKILL)
    # As after a power cut that kept a rename, and lost what was written since.
    (records / "2").replace(records / "1")
    pool.write("go", "")
    pool.wait()
    assert sorted(pool.history("ProcId", "ExitCode", "NumJobStarts")) == ["0 0 2", "1 7 1"]
    until(lambda: not os.listdir(records))


def test_a_daemon_that_a_job_needs_is_not_one_of_that_jobs_processes(pool):
    pool.submit_script(
        "touch started; await go; condor_q && touch asked; await end", "getenv = true\nqueue")
    until((pool.dir / "started").exists)
    pool.kill("roostd")
    pool.write("go", "")
    until((pool.dir / "asked").exists)
    daemon = pool.processes("roostd")
    pool.write("end", "")
    pool.wait()
    assert pool.processes("roostd") == daemon


def test_a_job_that_ends_its_own_supervisor_is_not_run_for_ever(pool):
    pool.submit_script("kill $PPID; sleep 1000")
    until(lambda: "012" in pool.events("1.0"))
    assert pool.queue("NumJobStarts") == ["5"]


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("victims", [["roostd"], DAEMONS], ids="+".join)
def test_every_acknowledged_job_runs_once_wherever_the_kills_fall(pool, victims, seed):
    sets, size = 12, 15
    chance = random.Random(seed)
    kills = []
    pool.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # The check at exit does not survive being killed.

    def under_fire(command):
        """The kills are bounded by commands and not by time, so a slow machine still makes progress."""
        def kill_twice():
            for _ in range(2):
                time.sleep(chance.uniform(0, 0.05))
                kills.extend(pool.kill(*chance.sample(victims, chance.randint(1, len(victims)))))

        killer = threading.Thread(target=kill_twice)
        killer.start()
        try:
            return command()
        finally:
            killer.join()

    pool.write("job.sh", "#!/bin/sh\necho $1 >> runs\nexit $2\n")
    pool.run("condor_q")
    text = f"""executable = job.sh
        arguments = $(Cluster).$(Process) $(Process)
        log = job.log
        queue {size}"""
    assert [under_fire(lambda: pool.submit(text)) for _ in range(sets)] == list(range(1, sets + 1))
    for _ in range(sets):
        under_fire(lambda: pool.queue("ProcId"))
    pool.wait()

    jobs = [f"{cluster + 1}.{proc}" for cluster in range(sets) for proc in range(size)]
    assert kills and Counter(pool.read("runs").split()) == Counter(jobs)
    assert Counter(line.replace(" ", ".") for line in pool.history("ClusterId", "ExitCode")) == Counter(jobs)
    for job in jobs:
        # A keeper that dies between a run's record and its fork leaves a run that never was: an 004 alone.
        events = pool.events(job) if victims == ["roostd"] else pool.events(job).replace("000 004", "000")
        assert events == "000 001 006 005", job


def test_the_death_of_a_supervisor_spares_a_daemon_that_its_job_has_started(pool):
    pool.submit_script("[ -e pid ] && exit; touch began; await ask; condor_q; echo $PPID > pid; await never",
                       "getenv = true\nqueue")
    until((pool.dir / "began").exists)
    pool.kill("roostd")
    pool.write("ask", "")
    supervisor = int(until(lambda: pool.read("pid")))
    daemons = pool.processes("roostd")
    os.kill(supervisor, signal.SIGKILL)
    until(lambda: "005" in pool.events("1.0"))
    assert pool.processes("roostd") == daemons
