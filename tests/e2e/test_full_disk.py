"""A personal pool whose home, or an event log, is on a small disk that fills."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest
from conftest import until

FULL = "/state is full"


class Disk:
    """A tmpfs in a mount namespace, in which the pool's commands run from now on."""

    def __init__(self, pool, folder):
        script = 'mount -t tmpfs -o size=16m tmpfs "$0"; echo; read -r _'
        self.holder = subprocess.Popen(["unshare", "--mount", "sh", "-ec", script, folder],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline()
        self.path = Path(f"/proc/{self.holder.pid}/root{folder}")
        start, enter = pool.start, ["nsenter", f"--mount=/proc/{self.holder.pid}/ns/mnt"]
        pool.start = lambda *argv, **options: start(*enter, "env", f"--chdir={pool.dir}", *argv, **options)

    def fill(self, but=0):
        with (self.path / "filler").open("ab", buffering=0) as filler:
            with contextlib.suppress(OSError):
                while True:
                    filler.write(bytes(1 << 16))
            filler.truncate(filler.tell() - but)

    def empty(self):
        (self.path / "filler").unlink()


@pytest.fixture
def mount(pool):
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("a disk of its own takes root and a mount namespace")
    disks = []
    yield lambda folder: disks.append(Disk(pool, folder)) or disks[-1]
    pool.close()
    del pool.start
    for disk in disks:
        disk.holder.communicate(b"\n")


@pytest.fixture
def disk(pool, mount):
    disk = mount(pool.home)
    (disk.path / "roost.conf").write_text("NUM_CPUS = 1\nMEMORY = 1024\nCOUNT_OUTSIDERS = false\n")
    return disk


def refused(pool):
    """Submits until the disk's last room is gone, and returns the error and how many sets got in."""
    pool.write("held.sub", "executable = /bin/true\nhold = true\nqueue\n")
    for accepted in range(1000):
        if (result := pool.run("condor_submit", "held.sub", status=None)).returncode != 0:
            return result.stderr, accepted
    pytest.fail("the full disk took every submit")


def test_changes_are_refused_queries_work_and_all_resumes_unaided(pool, disk):
    pool.submit_script("echo $1 >> runs; await go; touch ended$1; exit 7", "arguments = $(Process)\nqueue 2")
    until(lambda: pool.events("1.0") == "000 001")
    daemon, waiter = pool.processes("roostd"), pool.start("condor_wait", "job.log")
    disk.fill()
    error, accepted = refused(pool)
    assert f"{pool.home}{FULL}" in error
    for command in (["condor_release", 1], ["roost", "doctor"], ["roost", "why", "1.1"], ["roost", "status"]):
        said = pool.run(*command, status=None)
        assert FULL in said.stdout + said.stderr, command

    pool.write("go", "")
    until(lambda: not pool.processes("roost-run"))
    assert pool.queue(1, "JobStatus") == ["2", "1"] and pool.read("runs") == "0\n"
    disk.empty()
    assert waiter.wait() == 0
    assert pool.history("ExitCode") == ["7", "7"] and pool.read("runs") == "0\n1\n"
    assert pool.events("1.0") == pool.events("1.1") == "000 001 006 005"
    assert len(pool.queue("ClusterId")) == accepted
    assert pool.submit("executable = /bin/true\nqueue\n") == accepted + 2
    assert pool.processes("roostd") == daemon


def test_jobs_can_be_cancelled_and_held_and_the_machine_drained_and_that_lasts(pool, disk):
    pool.submit_script("await go", "queue 3")
    until(lambda: pool.events("1.0") == "000 001")
    disk.fill()
    assert "can be cancelled" in refused(pool)[0]
    for command in (["condor_rm", "1.1"], ["condor_hold", "1.0"], ["roost", "drain"]):
        disk.fill()
        pool.run(*command)
    until(lambda: not pool.processes("roost-run"))
    pool.kill("roostd")
    disk.empty()
    assert pool.queue(1, "ProcId", "JobStatus") == ["0 5", "2 1"]
    until(lambda: pool.events("1.0") == "000 001 004 012" and pool.events("1.1") == "000 009")
    assert "Jobs start again" in pool.run("roost", "resume").stdout


def test_a_cancel_that_is_too_large_for_the_ballast_is_refused(pool, disk):
    pool.submit("executable = /bin/true\nhold = true\nqueue 40\n")
    pool.run("condor_qedit", 1, "Note", f'"{"x" * 100_000}"')
    disk.fill()
    refused(pool)
    assert FULL in pool.run("roost", "cancel", *(f"1.{proc}" for proc in range(0, 40, 2)), status=1).stderr
    disk.empty()
    until(lambda: pool.run("condor_rm", 1, status=None).returncode == 0)


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_daemon_that_starts_on_the_full_disk_answers_and_heals(pool, disk, is_killed):
    pool.submit_script("echo $1 >> runs; await go", "arguments = $(Process)\nqueue 2")
    until(lambda: pool.events("1.0") == "000 001")
    if is_killed:
        pool.kill("roostd")  # Which leaves the write-ahead log to be recovered.
    pool.run("roost", "stop")
    disk.fill()
    pool.write("go", "")
    until(lambda: not pool.processes("roost-run"))
    disk.fill()
    assert pool.queue("JobStatus") == ["2", "1"]
    assert FULL in refused(pool)[0]
    disk.empty()
    until(lambda: pool.events("1.1").endswith("005"))
    assert pool.read("runs") == "0\n1\n" and pool.events("1.0") == "000 001 006 005"


def test_jobs_may_book_the_space_that_returns(pool, disk):
    pool.run("condor_q")
    pool.run("roost", "stop")
    disk.fill(but=512 << 10)
    assert int(pool.run("condor_status", "-af", "Disk").stdout) <= 512
    disk.empty()
    until(lambda: int(pool.run("condor_status", "-af", "Disk").stdout) > 8000)


def test_a_submit_that_does_not_fit_leaves_the_disk_no_fuller(pool, disk):
    pool.run("condor_q")
    disk.fill(but=1 << 20)
    pool.write("items", "".join(f"{number:0100}\n" for number in range(30000)))
    pool.write("large.sub", "executable = /bin/true\narguments = $(Item)\nhold = true\nqueue from items\n")
    assert FULL in pool.run("condor_submit", "large.sub", status=1).stderr
    until(lambda: pool.run("roost", "run", "--", "true", status=None).returncode == 0)


def test_a_log_on_a_full_disk_gets_each_record_once(pool, mount):
    (pool.dir / "logs").mkdir()
    disk = mount(pool.dir / "logs")
    pool.submit("executable = /bin/true\nlog = logs/job.log\nhold = true\nqueue 40\n")
    disk.fill()
    pool.run("condor_release", 1)
    pool.run("roost", "wait", 1)
    assert "No space left" in (pool.home / "roostd.log").read_text()
    pool.kill("roost-worker")
    disk.empty()
    log = disk.path / "job.log"
    until(lambda: pool.read(log).count("Normal termination") == 40)
    assert {pool.events(f"1.{proc}", log) for proc in range(40)} == {"000 013 001 006 005"}
