"""Each user's event logs are written by a worker that is that user."""

import os
import signal

from conftest import until

LIFE = "000 001 006 005"


def run_a_job(user):
    number = user.submit_script("true")
    user.wait()
    return user.events(f"{number}.0")


def test_a_link_planted_as_a_log_gains_nothing(machine):
    bob = machine.bob
    secret = machine.alice.write("notes", "alice's\n")
    targets = [secret, "/etc/passwd", "/var/lib/roost/system-pool", "/var/lib/roost/state/new"]
    bob.submit("executable = /bin/true\nlog = $(Process).log\nhold = true\nqueue 4\n")
    for proc, target in enumerate(targets):
        bob.run("ln", "-sf", target, f"{proc}.log")
    before = [machine.path(target).read_bytes() for target in targets[:3]]
    bob.run("condor_release", 1)
    bob.run("roost", "wait", 1)
    until(lambda: machine.journal().count("Permission denied; its records are dropped") >= 4)
    assert [machine.path(target).read_bytes() for target in targets[:3]] == before
    assert not machine.path(targets[3]).exists()


def test_a_stopped_worker_stalls_only_its_user_and_not_the_daemons_end(machine):
    alice, bob = machine.alice, machine.bob
    assert run_a_job(bob) == LIFE
    worker, = machine.processes("roost-worker", bob)
    os.kill(worker, signal.SIGSTOP)
    stuck = bob.start("condor_submit", "job.sub")
    until(lambda: len(machine.root.history("ClusterId")) == 2)
    assert run_a_job(alice) == LIFE
    assert stuck.poll() is None and bob.events("2.0") == ""

    machine.restart("roostd")
    assert run_a_job(alice) == LIFE
    os.kill(worker, signal.SIGCONT)
    until(lambda: bob.events("2.0").endswith("005"))
    machine.stop("roostd")
    assert bob.events("1.0") == bob.events("2.0") == LIFE


def test_a_backlog_of_many_pages_is_written_once_whichever_worker_gets_to_it(machine):
    bob, jobs = machine.bob, 600

    def queued():
        return len(machine.root.run("condor_q", "-allusers", "-af", "ProcId").stdout.split())

    bob.submit(f"executable = /bin/true\nlog = job.log\nhold = true\nqueue {jobs}\n")
    for ending in (signal.SIGCONT, signal.SIGKILL):
        worker, = machine.processes("roost-worker", bob)
        os.kill(worker, signal.SIGSTOP)
        notes = "x" * 990
        bob.write("wordy.sub", f"executable = /bin/true\nlog = job.log\nhold = true\n"
                               f"submit_event_notes = $(Process){notes}\nqueue {jobs}\n")
        expected = queued() + 4 * jobs
        submits = [bob.start("condor_submit", "wordy.sub") for _ in range(4)]
        until(lambda: queued() == expected)
        os.kill(worker, ending)
        assert [submit.wait() for submit in submits] == [0] * 4
        assert bob.read("job.log").count("Job submitted") == expected


def test_a_pipe_that_nobody_reads_stalls_nothing(machine):
    bob = machine.bob
    bob.submit("executable = /bin/true\nlog = pipe\nhold = true\nqueue\n")
    bob.run("sh", "-c", "rm pipe; mkfifo pipe")
    bob.run("condor_release", 1)
    bob.run("roost", "wait", 1)
    assert run_a_job(bob) == run_a_job(machine.alice) == LIFE


def test_the_records_of_an_account_that_is_gone_wait_for_its_return(machine):
    bob, passwd = machine.bob, machine.path("/etc/passwd")
    bob.submit("executable = /bin/true\nlog = job.log\nhold = true\nqueue\n")
    accounts = passwd.read_text()
    passwd.write_text(accounts.replace("bob:", "gone:"))
    machine.restart("roostd")
    machine.admin.run("condor_rm", 1)
    until(lambda: machine.journal().count("bob: the worker has died or could not start") >= 2)
    assert run_a_job(machine.alice) == LIFE and bob.events("1.0") == "000"
    passwd.write_text(accounts)
    until(lambda: bob.events("1.0") == "000 009")
