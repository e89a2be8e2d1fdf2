"""Installing, removing and purging the Debian packages."""

import grp
import os
import pwd
from pathlib import Path

import pytest

from conftest import process_state, until

from .machine import DATA, SETTINGS, UNITS, start_job, system

PACKAGES = ("roost-condor", "roost-qsub", "roost")


def states(guest):
    return guest.systemctl("is-active", *UNITS, status=None).split()


def test_once_it_is_installed_everyone_can_submit(bare_guest):
    guest = bare_guest
    guest.purge()
    guest.install()
    assert states(guest) == ["active"] * 3
    assert guest.systemctl("is-enabled", "roost") == "enabled\n"
    assert grp.getgrnam("roost-admin").gr_mem == []
    assert os.stat(f"/proc/{guest.show('roost', 'MainPID')}").st_uid == pwd.getpwnam("roost").pw_uid
    assert all(line.startswith("#") for line in SETTINGS.read_text().splitlines() if line)

    for user in (guest.alice, guest.bob):
        assert user.run("roost", "run", "--wait", "--", "id", "-un").stdout == f"{user.name}\n"
    assert system("pgrep", "--exact", "roostd").split() == [guest.show("roost", "MainPID")]
    until(lambda: " roostd[" in guest.journal("roost.service"))


@pytest.mark.long
def test_two_users_run_the_example_sweep(guest):
    sweeps = []
    for user in (guest.alice, guest.bob):
        user.run("cp", "-r", "/usr/share/doc/roost/examples/ising", ".")
        sweeps.append(user.start("ising/run"))
    guest.allow(minutes=40)
    for sweep in sweeps:
        out, err = sweep.communicate()
        assert "The magnet gives way between" in out, out + err
    assert sorted(guest.root.history("Owner")) == ["alice"] * 16 + ["bob"] * 16


@pytest.mark.long
@pytest.mark.any_cgroup
def test_removal_ends_jobs_and_keeps_the_queue_until_purge(guest):
    guest.configure("HasScratch = true\n")
    job, pid = start_job(guest.alice)

    system("dpkg", "--remove", *PACKAGES)
    assert not process_state(pid)
    assert states(guest) == ["inactive"] * 3
    assert not (DATA / "system-pool").exists()

    guest.install()
    assert SETTINGS.read_text().startswith("HasScratch = true\n")
    until(lambda: len(guest.alice.read("pids").split()) == 2)
    assert guest.alice.queue("ClusterId", "JobStatus") == [f"{job} 2"]

    kept = guest.bob.write("kept/data", "precious")
    scratch = guest.alice.run("roost", "run", "--wait", "--", "sh", "-c", "echo $_CONDOR_SCRATCH_DIR").stdout
    assert scratch.startswith(f"{DATA}/scratch/alice/")
    guest.alice.run("sh", "-ec", f"cd {DATA}/scratch/alice; mkdir -p a/b; ln -s {kept.parent} a; chmod 0 a")
    guest.purge()
    assert [path for path in (DATA, SETTINGS.parent, Path("/var/lib/roost-keeper")) if path.exists()] == []
    assert kept.read_text() == "precious"


@pytest.mark.long
def test_a_policy_against_starting_services_is_obeyed(bare_guest):
    guest = bare_guest
    guest.purge()
    policy = Path("/usr/sbin/policy-rc.d")
    policy.write_text("#!/bin/sh\nexit 101\n")
    policy.chmod(0o755)
    try:
        guest.install()
    finally:
        policy.unlink()
    assert states(guest) == ["inactive"] * 3
    assert "systemctl start roost" in guest.alice.run("roost", "queue", status=1).stderr

    guest.systemctl("start", "roost")
    assert states(guest) == ["active"] * 3
    guest.alice.run("roost", "run", "--wait", "--", "true")
