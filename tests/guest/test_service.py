"""The installed service: starting, restarting, upgrading and rebooting, with jobs running."""

import os
import signal
from pathlib import Path

import pytest

from conftest import process_state, until

from .machine import DAEMONS, SETTINGS, UNITS, start_job, system


def finish(user, job):
    """Lets a job of start_job end, and checks that it ran once and well."""
    user.write("go", "")
    user.wait()
    assert user.history(job, "ExitCode", "NumJobStarts", "Owner") == [f"0 1 {user.name}"]
    assert len(user.read("pids").split()) == 1


@pytest.mark.any_cgroup
def test_jobs_outlive_a_restart_of_each_daemon_and_an_upgrade(guest, tmp_path):
    jobs = {user: start_job(user) for user in (guest.alice, guest.bob)}
    holder = guest.show("roost-jobs", "MainPID")

    def replaces(units, action):
        before = [guest.show(unit, "MainPID") for unit in units]
        action()
        assert all(guest.show(unit, "MainPID") not in (pid, "0") for unit, pid in zip(units, before))
        assert guest.show("roost-jobs", "MainPID") == holder
        assert all(process_state(pid) for _, pid in jobs.values())
        assert guest.root.run("condor_q", "-allusers", "-af", "JobStatus").stdout.split() == ["2", "2"]

    for daemon in DAEMONS:
        replaces([daemon], lambda: guest.systemctl("restart", daemon))
    replaces(DAEMONS, lambda: guest.systemctl("restart", "roost*", status=None))
    SETTINGS.write_text("HasScratch = true\n")
    replaces(DAEMONS, lambda: guest.install(guest.next_release(tmp_path)))
    assert system("dpkg-query", "--show", "--showformat=${Version}", "roost").endswith("+next")
    assert SETTINGS.read_text() == "HasScratch = true\n"

    for user, (job, _) in jobs.items():
        finish(user, job)
    assert guest.alice.run("roost", "run", "--wait", "--", "id", "-un").stdout == "alice\n"


@pytest.mark.long
def test_a_stopped_pool_says_so_and_its_jobs_carry_on(guest):
    job, pid = start_job(guest.alice)
    guest.systemctl("stop", "roost")
    for command in [("condor_q",), ("roost", "run", "--", "true")]:
        assert "systemctl start roost" in guest.bob.run(*command, status=1).stderr
    assert system("pgrep", "--exact", "roostd", status=1) == ""
    assert process_state(pid)

    guest.systemctl("start", "roost")
    finish(guest.alice, job)


@pytest.mark.long
def test_a_broken_setting_is_in_the_journal_and_is_not_tried_again_and_again(guest):
    SETTINGS.write_text("NUM_CPUS = many words\n")
    guest.systemctl("restart", "roost", status=1)
    until(lambda: guest.show("roost", "ActiveState") == "failed")
    assert guest.show("roost", "ExecMainStatus") == "78"
    until(lambda: "NUM_CPUS = many words" in guest.journal("roost.service"))


@pytest.mark.long
def test_reload_reads_the_settings(guest):
    SETTINGS.write_text("NUM_CPUS = 3\n")
    guest.systemctl("reload", "roost")
    until(lambda: guest.alice.run("condor_status", "-af", "TotalCpus").stdout.split() in (["3"], ["3.0"]))


@pytest.mark.long
@pytest.mark.parametrize("daemon", DAEMONS)
def test_a_daemon_that_is_killed_comes_back(guest, daemon):
    job, _ = start_job(guest.alice)
    killed = guest.show(daemon, "MainPID")
    os.kill(int(killed), signal.SIGKILL)
    until(lambda: guest.show(daemon, "MainPID") != killed and guest.show(daemon, "SubState") == "running")
    finish(guest.alice, job)


@pytest.mark.long
def test_the_pool_heals_when_the_jobs_unit_is_killed(guest):
    _, pid = start_job(guest.alice)
    guest.systemctl("kill", "--signal=KILL", "roost-jobs")
    until(lambda: not process_state(pid))
    inside = guest.bob.run("roost", "run", "--wait", "--", "cat", "/proc/self/cgroup").stdout
    assert "/roost.slice/roost-jobs.service/" in inside


@pytest.mark.long
def test_a_job_outlives_the_idle_process_of_its_unit(guest):
    job, _ = start_job(guest.alice)
    os.kill(int(guest.show("roost-jobs", "MainPID")), signal.SIGTERM)
    until(lambda: guest.show("roost-jobs", "MainPID") == "0")
    finish(guest.alice, job)


@pytest.mark.long
@pytest.mark.any_cgroup
def test_a_job_has_no_part_of_the_daemons_sandbox_and_yields_to_people(guest):
    _, pid = start_job(guest.alice)
    status = Path(f"/proc/{pid}/status").read_text()
    assert "NoNewPrivs:\t0" in status and "Seccomp:\t0" in status
    assert os.readlink(f"/proc/{pid}/ns/mnt") == os.readlink("/proc/1/ns/mnt")
    assert "NoNewPrivs:\t1" in Path(f"/proc/{guest.show('roost', 'MainPID')}/status").read_text()

    assert ":/roost.slice/" in Path(f"/proc/{pid}/cgroup").read_text()
    new = Path("/sys/fs/cgroup/roost.slice/cpu.weight")
    old = Path("/sys/fs/cgroup/cpu/roost.slice/cpu.shares")
    assert new.read_text() == "20\n" if new.exists() else old.read_text() == f"{1024 * 20 // 100}\n"


@pytest.mark.long
@pytest.mark.any_cgroup
def test_jobs_that_a_shutdown_interrupts_run_again(guest):
    jobs = {user: start_job(user) for user in (guest.alice, guest.bob)}
    guest.alice.submit_script("true", "hold = true\nqueue")

    # A conflict stops the units just as shutdown.target does, RefuseManualStop or not.
    system("systemd-run", "--wait", "--quiet", f"--property=Conflicts={' '.join(UNITS)}",
           f"--property=After={' '.join(UNITS)}", "true")
    until(lambda: not any(process_state(pid) for _, pid in jobs.values()))
    stops = [line.split() for line in guest.journal().splitlines() if "Stopping roost" in line][-3:]
    assert [unit for line in stops for unit in UNITS if unit in line] == list(UNITS)

    guest.systemctl("start", "roost")
    for user, (job, _) in jobs.items():
        until(lambda: len(user.read("pids").split()) == 2)
        user.write("go", "")
        user.run("condor_wait", "job.log", job)
        assert user.history(job, "ExitCode", "NumJobStarts") == ["0 2"]
    assert guest.alice.queue("JobStatus") == ["5"]
