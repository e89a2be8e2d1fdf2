"""Overflow onto a real Slurm and a real HTCondor, when the cluster or the controller fails."""

import os
import signal

import pytest
from campus import campus, on_htcondor, on_slurm  # noqa: F401
from conftest import until

# Its first run waits to be interrupted, and its second ends at once.
TWICE = "echo run >>/tmp/runs; [ $(wc -l </tmp/runs) = 2 ] || await /tmp/never"


def runs(campus):  # noqa: F811
    ledger = campus.path("/tmp/runs")
    return len(ledger.read_text().split()) if ledger.exists() else 0


def assert_ran_again_for_nothing(pool):
    pool.wait()
    assert pool.history("ExitCode", "NumJobStarts", "NumJobCompletions") == ["0 2 1"]
    assert "012" not in pool.events("1.0")


@pytest.mark.parametrize("fault", ["cancel", "preempt"])
def test_a_job_waits_again_when_its_allocation_is_taken_away(campus, fault):  # noqa: F811
    pool = campus.outside()
    pool.overflow("--max", 1)
    pool.submit_script(TWICE, "max_retries = 0\nqueue")
    until(lambda: runs(campus) == 1)
    first, = campus.running()
    getattr(campus, fault)(first)
    assert_ran_again_for_nothing(pool)
    assert first not in campus.jobs() and campus.submitted() == 2


@pytest.mark.long
def test_a_job_waits_again_when_its_allocations_time_is_up(campus):  # noqa: F811
    pool = campus.outside()
    pool.overflow("--max", 1, "--time", "1m")
    pool.submit_script(TWICE, "max_retries = 0\nqueue")
    assert_ran_again_for_nothing(pool)


@pytest.mark.long
def test_a_job_is_not_given_up_until_the_engine_says_so(campus):  # noqa: F811
    pool = campus.outside()
    pool.overflow("--max", 2)
    pool.submit_script(TWICE, "max_retries = 0\nqueue")
    until(lambda: runs(campus) == 1)
    first, = campus.running()
    campus.wrap(campus.LIST, 'echo "the controller does not answer" >&2; exit 1')
    campus.cancel(first)
    until(lambda: "does not answer" in pool.run("roost", "overflow", "list").stdout)
    assert pool.queue("JobStatus") == ["2"] and runs(campus) == 1
    campus.wrap(campus.LIST, 'real "$@"')
    assert_ran_again_for_nothing(pool)


@pytest.mark.long
def test_refused_submits_pause_the_outlet_with_the_clusters_words(campus):  # noqa: F811
    pool = campus.inside()
    pool.overflow()
    words = campus.refuse_submits()
    pool.submit_script("true")
    until(lambda: pool.outlet()["state"] == "paused")
    for command in ["overflow", "list"], ["status"], ["why", 1]:
        assert words in " ".join(pool.run("roost", *command).stdout.split())
    assert pool.queue("JobStatus") == ["1"] and campus.submitted() == 0


def test_a_killed_controller_finds_its_allocation_and_its_job_again(campus):  # noqa: F811
    pool = campus.outside()
    pool.overflow("--idle", "5s")
    pool.submit_script("echo run >>/tmp/runs; await /tmp/go; echo done >result")
    until(lambda: runs(campus) == 1)
    assert pool.kill("roostd", "roost-link")
    campus.path("/tmp/go").touch()
    pool.run("roost", "status")
    pool.wait()
    assert pool.read("result") == "done\n" and runs(campus) == 1
    until(lambda: not campus.jobs())
    assert campus.submitted() == 1


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_controller_killed_during_a_submit_leaks_nothing(campus, moment):  # noqa: F811
    """The submit outlives the controller. The cluster is full, so no agent can call to say that it exists."""
    pool = campus.outside()
    blocker = campus.occupy()
    pool.overflow("--max", 1)
    stall = "touch /tmp/stalled; until [ -e /tmp/go ]; do sleep 0.05; done"
    campus.wrap(campus.SUBMIT, f'{stall}; real "$@"' if moment == "before" else f'real "$@"; {stall}')
    pool.submit_script("true")
    until(campus.path("/tmp/stalled").exists)
    assert pool.kill("roostd")
    pool.run("roost", "status")
    campus.path("/tmp/go").touch()
    job, = until(campus.jobs)
    until(lambda: any(job.startswith(known["cluster_job"] or "?") for known in pool.outlet()["allocations"]))

    campus.cancel(blocker)
    pool.wait()
    pool.run("roost", "overflow", "remove", "campus")
    until(lambda: not campus.jobs())
    assert campus.submitted() == 1 + 1


@pytest.mark.long
def test_an_agent_with_no_controller_and_no_work_gives_its_allocation_back(campus):  # noqa: F811
    pool = campus.outside()
    pool.overflow("--idle", "5s")
    pool.submit_script("echo run >>/tmp/runs; await /tmp/go")
    until(lambda: runs(campus) == 1)
    assert pool.kill("roostd", "roost-link")
    campus.path("/tmp/go").touch()
    until(lambda: not campus.jobs() and not campus.agents())
    assert not pool.processes("roostd")
    pool.run("roost", "status")
    pool.wait()
    assert pool.history("ExitCode") == ["0"]


@on_slurm
def test_an_allocation_is_known_under_any_name(campus):  # noqa: F811
    pool = campus.outside()
    pool.overflow()
    campus.wrap("sbatch", 'job=$(real "$@") && scontrol update job="$job" name=renamed && echo "$job"')
    pool.submit_script("echo run >>/tmp/runs; await /tmp/never")
    until(lambda: runs(campus) == 1)
    assert campus.submitted() == 1
    pool.run("roost", "overflow", "remove", "campus")
    campus.wrap("sbatch", 'real "$@"')
    pool.overflow("--cpus", 1)
    pool.run("roost", "overflow", "remove", "--force", "--wait", "campus")
    assert campus.jobs() == {} and not campus.run("find", "/home/alice", "-path", "*roost*", "-type", "f")


@on_slurm
def test_a_job_ends_with_the_agent_even_if_the_cluster_loses_track_of_it(campus):  # noqa: F811
    pool = campus.outside()
    pool.overflow("--max", 1)
    pool.submit_script(f"exec 9>/tmp/lock; flock 9; {TWICE}", "max_retries = 0\nqueue")
    until(lambda: runs(campus) == 1)
    agents = [int(entry.name) for entry in campus.processes()
              if (entry / "comm").read_text().startswith(("agent-", "roost-tenant"))]
    assert len(agents) == 2
    for blow in signal.SIGSTOP, signal.SIGKILL:
        for pid in agents:
            os.kill(pid, blow)
    assert_ran_again_for_nothing(pool)


@on_htcondor
def test_another_login_nodes_queue_is_not_taken_for_ours(campus):  # noqa: F811
    pool = campus.outside()
    pool.overflow()
    campus.wrap("condor_config_val", "echo ap2")
    pool.submit_script("true")
    assert "queue of ap2" in until(lambda: pool.outlet()["trouble"]) and campus.submitted() == 0


@on_slurm
def test_a_program_that_the_cluster_lacks_is_named(campus):  # noqa: F811
    pool = campus.outside("NUM_CPUS = 1")
    pool.overflow()
    program = pool.write("../tool", "#!/bin/sh\n").resolve()
    pool.run("roost", "run", "--", "sleep", 1000)  # So that the next goes abroad, and then waits for the lab.
    pool.run("roost", "run", "--overflow", "--", program)
    until(lambda: f"could not start on campus-1: Failed to execute '{program}'"
          in pool.run("roost", "why", 2).stdout)
